//! Groups of changed goldens, in words.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;

use super::Line;
use super::doc::Labelled;
use crate::model::report::{Change, Edit, EditGroup};
use crate::support::units::{HumanBytes, count};

/// What happened, and to how many goldens.
pub fn head(group: &EditGroup) -> Line {
    let (subject, have) = match group.goldens.as_slice() {
        [only] => (Line::new().name(only), " has "),
        several => (Line::new().strong(count(several.len() as u64, "golden")), " share "),
    };
    let (before, after) = (HumanBytes(group.bytes.0), HumanBytes(group.bytes.1));
    let size = if group.goldens.len() == 1 { "size" } else { "total size" };
    let sizes = format!(" ({size} {before} → {after})");
    match group.change {
        Change::Added => subject.text(format!(" is new ({after})")),
        Change::Removed => subject.text(format!(" is removed ({before})")),
        Change::Changed if group.changes_a_number() => {
            subject.text(have).alarm("a changed number").text(sizes)
        }
        Change::Changed => {
            let edits = count((group.edits.len() as u64).saturating_add(group.more_edits), "edit");
            subject.text(format!("{have}{edits}{sizes}"))
        }
    }
}

/// Up to `limit` of its edits, and some of its goldens.
pub fn details(group: &EditGroup, limit: usize) -> Vec<Labelled> {
    let mut details = edits(group, limit);
    if group.goldens.len() > 1 {
        details.push(("in", Line::new().some_names(&group.goldens, 2)));
    }
    details
}

/// Up to `limit` of its edits.
pub fn edits(group: &EditGroup, limit: usize) -> Vec<Labelled> {
    let labelled = |each: &Edit| (if each.number { "number" } else { "edit" }, edit(each));
    let mut details: Vec<_> = group.edits.iter().take(limit).map(labelled).collect();
    let more = group.more_edits.saturating_add(group.edits.len().saturating_sub(limit) as u64);
    if more > 0 {
        details.push(("and", count(more, "more edit").into()));
    }
    details
}

/// Each of some goldens, with its size.
pub fn sizes(goldens: &BTreeMap<Utf8PathBuf, u64>) -> Vec<Line> {
    goldens
        .iter()
        .map(|(path, bytes)| Line::new().name(path).text(format!(" {}", HumanBytes(*bytes))))
        .collect()
}

fn edit(edit: &Edit) -> Line {
    let line = match (edit.old.as_str(), edit.new.as_str()) {
        _ if edit.is_padding() => Line::from("the spaces within a line change"),
        _ if edit.is_of_blanks() => return blank_edit(edit),
        ("", new) => Line::from("adds ").code(new),
        (old, "") => Line::from("removes ").code(old),
        (old, new) => Line::new().code(old).text(" → ").code(new),
    };
    match &edit.after {
        Some(name) => line.text(" after the word ").code(name),
        None => line,
    }
}

/// In words, since blanks cannot be seen or counted in a quote.
fn blank_edit(edit: &Edit) -> Line {
    let line = Line::from(match (blanks(&edit.old), blanks(&edit.new)) {
        (old, new) if old.is_empty() => format!("adds {new}"),
        (old, new) if new.is_empty() => format!("removes {old}"),
        (old, new) => format!("from {old} to {new}"),
    });
    match &edit.line {
        Some((number, text)) if text.is_empty() => {
            line.text(format!(", as on line {number} of the output"))
        }
        Some((number, text)) => {
            line.text(format!(", as on line {number} of the output: ")).code(text)
        }
        None => line,
    }
}

/// Such as `1 line break and 4 spaces`.
fn blanks(text: &str) -> String {
    let characters: Vec<_> = text.chars().collect();
    let run = |same: &[char]| {
        let noun = match same[0] {
            ' ' => "space".to_owned(),
            '\t' => "tab".to_owned(),
            '\n' => "line break".to_owned(),
            '\r' => "carriage return".to_owned(),
            other => format!("U+{:04X} character", u32::from(other)),
        };
        count(same.len() as u64, &noun)
    };
    characters.chunk_by(|a, b| a == b).map(run).collect::<Vec<_>>().join(" and ")
}
