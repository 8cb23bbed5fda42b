//! Groups of changed goldens, in words.

use super::Line;
use crate::report::{Change, Edit, EditGroup};
use crate::units::{HumanBytes, count};

/// What happened, and to how many goldens.
pub fn head(group: &EditGroup) -> Line {
    let subject = match group.goldens.as_slice() {
        [only] => Line::new().name(only),
        several => Line::new().strong(count(several.len() as u64, "golden")),
    };
    let (before, after) = (HumanBytes(group.bytes.0), HumanBytes(group.bytes.1));
    match group.change {
        Change::Added => subject.text(format!(" is new ({after})")),
        Change::Removed => subject.text(format!(" is removed ({before})")),
        Change::Changed if group.edits.iter().any(|edit| edit.number) => {
            subject.text(" with ").alarm("a changed number").text(format!(" ({before} → {after})"))
        }
        Change::Changed => subject.text(format!(
            " with {} ({before} → {after})",
            count((group.edits.len() as u64).saturating_add(group.more_edits), "edit")
        )),
    }
}

/// Up to `limit` of its edits, and some of its goldens.
pub fn details(group: &EditGroup, limit: usize) -> Vec<(&'static str, Line)> {
    let mut details: Vec<_> = group
        .edits
        .iter()
        .take(limit)
        .map(|each| (if each.number { "number" } else { "edit" }, edit(each)))
        .collect();
    let more = group.more_edits.saturating_add(group.edits.len().saturating_sub(limit) as u64);
    details.extend((more > 0).then(|| ("and", count(more, "more edit").into())));
    if group.goldens.len() > 1 {
        details.push(("in", Line::new().some_names(&group.goldens, 2)));
    }
    details
}

fn edit(edit: &Edit) -> Line {
    let line = match (edit.old.as_str(), edit.new.as_str()) {
        (old, new) if old == new => Line::from("the spaces within a line change"),
        ("", new) => Line::from("adds ").code(new),
        (old, "") => Line::from("removes ").code(old),
        (old, new) => Line::new().code(old).text(" → ").code(new),
    };
    edit.after.iter().fold(line, |line, name| line.text(" after ").code(name))
}
