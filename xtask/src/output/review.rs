//! What waits for review, and what was decided, in words.

use camino::Utf8Path;
use goldcov::tool::protocol::Outdated;

use super::doc::Detail;
use super::{Doc, Line, golden_edits, suggestion};
use crate::model::report::LeftToDo;
use crate::review::pending::PendingItem;
use crate::review::queue::{Decisions, ReviewGroup, Unfinished};
use crate::support::units::count;

const EDITS_AT_A_GLANCE: usize = 8;

/// Every group of `chosen`. `insta` is the number of files with pending inline snapshots.
pub fn listing(chosen: &[&PendingItem], groups: &[ReviewGroup], insta: u64, detail: Detail) -> Doc {
    let mut doc = Doc::default();
    let members = groups.iter().flat_map(|group| &group.members);
    let suggestions = members.clone().filter(|item| item.suggestion().is_some()).count() as u64;
    let goldens = count(members.count() as u64 - suggestions, "pending golden");
    let of_goldens =
        groups.iter().filter(|group| group.members.iter().any(|item| item.suggestion().is_none()));
    doc.line(match (of_goldens.count() as u64, suggestions) {
        (0, 0) => "Nothing to review.".to_owned(),
        (0, _) => format!("{}.", count(suggestions, "suggestion")),
        (number, 0) => format!("{goldens} in {}.", count(number, "group")),
        (number, _) => format!(
            "{goldens} in {}, and {}.",
            count(number, "group"),
            count(suggestions, "suggestion")
        ),
    });
    for group in groups {
        show(&mut doc, group, detail);
    }
    doc.lines(caution(chosen));
    left_out(&mut doc, chosen, insta);
    if let Some(first) = groups.first() {
        let command = |verb| Line::new().command(format_args!("{verb} {}", first.edits.id));
        let next = Line::new().strong("Next:").text(" ").then(command("accept"));
        let next = next.text(" or ").code("reject").text(". ").then(command("review"));
        doc.line(next.text(" shows each diff of a group."));
    }
    doc
}

/// The group at `index`, with the keys that decide on it.
pub fn question(groups: &[ReviewGroup], index: usize, detail: Detail) -> Doc {
    let (mut doc, group) = (Doc::default(), &groups[index]);
    doc.heading(format!("Group {} of {}", index + 1, groups.len()));
    show(&mut doc, group, detail);
    doc.lines(caution(&group.members));
    let accept = match group.members.len() {
        1 => "accept  ".to_owned(),
        number => format!("accept all {number}  "),
    };
    let with_key =
        |line: Line, choice: &str| line.strong(format!("[{}]", &choice[..1])).text(&choice[1..]);
    let edits: &[&str] =
        if group.members[0].suggestion().is_some() { &["name  ", "input  "] } else { &[] };
    let choices = [&[&accept, "reject  ", "skip  ", "expand  "], edits, &["quit"]].concat();
    doc.line(choices.into_iter().fold(Line::new(), with_key));
    doc
}

pub fn decisions(decisions: &Decisions) -> Doc {
    let mut doc = Doc::default();
    let lacks_golden = |path: &Utf8Path| {
        decisions
            .unfinished
            .iter()
            .any(|each| each.left_to_do == LeftToDo::Goldens && each.golden == path)
    };
    let written: Vec<_> =
        decisions.accepted.iter().copied().filter(|path| !lacks_golden(path)).collect();
    for (verb, noun, paths) in [
        ("Accepted", "golden", &written),
        ("Added", "input", &decisions.added),
        ("Rejected", "golden", &decisions.rejected),
    ] {
        if !paths.is_empty() {
            let head = Line::new().strong(format!("{verb} {}:", count(paths.len() as u64, noun)));
            doc.line(head.text(" ").some_names(paths, 3));
        }
    }
    if decisions.ran_update {
        doc.line("Read the new goldens and run the tests: nothing past the comparison with a golden has been checked.");
    }
    if !decisions.left_in_copy.is_empty() {
        let line =
            Line::from("The command also changed these in its copy, and yours are as they were: ");
        doc.line(line.some_names(&decisions.left_in_copy, 3));
    }
    doc.lines(decisions.outdated.iter().zip(&decisions.outdated_by).map(|(path, reason)| {
        let line = Line::new().alarm("Not accepted:").text(" ").name(path);
        line.then(since(reason, "Run the tests again or, for a suggestion, search again."))
    }));
    doc.lines(decisions.unfinished.iter().map(left_to_do));
    if doc.blocks.is_empty() {
        doc.line("Nothing was changed.");
    }
    if decisions.suggestions_left > 0 {
        let left = Line::from(format!(
            "{} left waiting. To add their inputs: ",
            count(decisions.suggestions_left, "suggestion")
        ));
        doc.line(left.command("accept --suggestions"));
    }
    doc
}

fn left_to_do(Unfinished { input, golden, like, left_to_do, failure, .. }: &Unfinished) -> Line {
    let line = Line::new().alarm("Left to do:");
    match left_to_do {
        LeftToDo::Goldens => line
            .text(" write ")
            .name(golden)
            .text(", or the tests fail. If a command of yours writes goldens, name it as ")
            .code("update-command")
            .text(" in goldcov.toml."),
        LeftToDo::Failure => line.text(" adapt a test to ").name(input).text(". ").names(*failure),
        LeftToDo::Test => line
            .text(" make a test read ")
            .name(input)
            .text(", as one reads ")
            .name(like)
            .text(". If a macro lists the files, a rebuild of the test may do."),
    }
}

/// What is pending, but cannot be accepted here.
pub fn left_out(doc: &mut Doc, chosen: &[&PendingItem], insta: u64) {
    doc.lines(chosen.iter().filter_map(|waiting| outdated_line(waiting)));
    if insta > 0 {
        doc.line(
            Line::from(format!("insta has pending inline snapshots in {}: ", count(insta, "file")))
                .code("cargo insta review"),
        );
    }
}

/// A group with the diff of one member or of each.
fn show(doc: &mut Doc, group: &ReviewGroup, detail: Detail) {
    let ReviewGroup { edits: group, members } = group;
    if let Some(suggestion) = members[0].suggestion() {
        return suggestion::add(
            doc,
            Line::new().strong(&group.id).text(" suggestion "),
            suggestion,
            detail,
        );
    }
    let head = Line::new().strong(&group.id).text(" ").then(golden_edits::head(group));
    doc.entry(head, golden_edits::details(group, detail.limit(EDITS_AT_A_GLANCE)));
    for waiting in members.iter().take(detail.limit(1)) {
        let title = if members.len() > 1 {
            format!("@@ {}\n", waiting.revision.path)
        } else {
            String::new()
        };
        doc.diff(title + &waiting.revision.diff());
    }
}

fn caution(shown: &[&PendingItem]) -> Option<Line> {
    shown.iter().find_map(|waiting| waiting.suggestion()).map(|_| suggestion::CAUTION.into())
}

fn outdated_line(waiting: &PendingItem) -> Option<Line> {
    let advice = match waiting.suggestion() {
        Some(_) => "Reject it, or search again.",
        None => "Run the tests again.",
    };
    let line = Line::new().alarm("Outdated:").text(" ").name(&waiting.revision.path);
    Some(line.then(since(waiting.outdated_by.as_ref()?, advice)))
}

/// The end of a sentence about an outdated output. `after_a_change` is what to do if a file has changed.
fn since(reason: &Outdated, after_a_change: &str) -> Line {
    match reason {
        Outdated::Changed(path) => Line::from(", since ")
            .name(path.display())
            .text(format!(" has changed. {after_a_change}")),
        Outdated::Untraced(path) => Line::from(", since no record was found of what ")
            .name(path.display())
            .text(" was built from. Run the tests through cargo, or write the golden with ")
            .code("UPDATE_GOLDEN=1")
            .text("."),
    }
}
