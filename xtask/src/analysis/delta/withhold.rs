//! When two runs must not be compared.

use crate::model::report::Report;
use crate::model::run::Run;

/// Any of these would show lines as lost or gained that the change did not touch.
pub fn reason_to_withhold(
    commit: &str,
    head: &Run,
    report: &Report,
    base: Option<&Run>,
    source_has_changed: bool,
) -> Option<String> {
    let Some(base) = base else {
        return Some("there is no Cargo project to measure the base with; pass its coverage with --base-from".to_owned());
    };
    let (ours, theirs) = (&head.info.flags, &base.info.flags);
    Some(match (&base.info.commit, base.failed().next()) {
        (Some(other), _) if other != commit => {
            format!("the saved base is of commit {other:.12}, not of {commit:.12}")
        }
        _ if base.info.dirty => "the saved base was measured with uncommitted changes".to_owned(),
        (_, Some(test)) => format!("{} {} in the base", test.label, test.outcome.phrase()),
        _ if report.partial => "not every test ran and passed".to_owned(),
        _ if !ours.is_empty() && !theirs.is_empty() && ours != theirs => format!(
            "the base was measured with `{}`, and this with `{}`",
            theirs.join(" "),
            ours.join(" ")
        ),
        _ if source_has_changed => "the source has changed since the run".to_owned(),
        _ => return None,
    })
}
