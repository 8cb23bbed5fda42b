//! Grouping changed goldens by the edits that they share. It does no I/O.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use camino::Utf8PathBuf;
use rayon::prelude::*;

use super::revision::Revision;
use super::word_edits::{Edits, lines_of_blank_edits, word_edits};
use crate::model::report::{Change, Edit, EditGroup};
use crate::support::digest::digest;

const SHOWN_EDITS: usize = 20;
const SHOWN_LENGTH: usize = 120;

/// What the goldens of one group have in common. A new or removed golden also has its path and the
/// digest of its content, which puts it in a group of its own.
type GroupKey<'a> = (Change, Edits, Option<(&'a Utf8PathBuf, Option<String>)>);

/// Groups with a changed number come first, and then the smallest. A golden with one edit more
/// than the others is in a group of its own. So is each new or removed one.
pub fn group<'a>(revisions: impl IntoParallelIterator<Item = &'a Revision>) -> Vec<EditGroup> {
    let keyed: Vec<_> =
        revisions.into_par_iter().map(|revision| (group_key(revision), revision)).collect();
    let mut members: BTreeMap<_, Vec<&Revision>> = BTreeMap::new();
    for (key, revision) in keyed {
        members.entry(key).or_default().push(revision);
    }
    // In how many goldens each edit is.
    let mut uses = HashMap::<&Edit, usize>::new();
    for ((_, edits, _), members) in &members {
        for edit in edits.keys() {
            *uses.entry(edit).or_default() += members.len();
        }
    }
    let mut groups = Vec::new();
    for (key @ (change, times, _), members) in &members {
        let mut edits: Vec<_> = times.keys().collect();
        edits.sort_by_key(|edit| (!edit.number, edit.is_padding(), uses[edit]));
        let changes_number = edits.first().is_some_and(|edit| edit.number);
        let rarity = edits.first().map(|edit| uses[edit]);
        let rank = (
            !changes_number,
            *change,
            rarity,
            members.len(),
            Reverse(times.values().sum::<usize>()),
        );
        groups.push((rank, edit_group(key, &edits, members)));
    }
    groups.sort_by(|a, b| (a.0, &a.1.goldens).cmp(&(b.0, &b.1.goldens)));
    groups.into_iter().map(|(_, group)| group).collect()
}

fn group_key(revision: &Revision) -> GroupKey<'_> {
    match (&revision.old, &revision.new) {
        (Some(old), Some(new)) => (Change::Changed, word_edits(old, new, revision.opacity()), None),
        (None, new) => {
            (Change::Added, Edits::new(), Some((&revision.path, new.as_deref().map(digest))))
        }
        (_, None) => (Change::Removed, Edits::new(), Some((&revision.path, None))),
    }
}

/// `edits` are those of the key, in the order in which to show them.
fn edit_group(
    (change, times, own): &GroupKey,
    edits: &[&Edit],
    members: &[&Revision],
) -> EditGroup {
    let identity = serde_json::to_vec(&(change, Vec::from_iter(times), own)).expect("plain data");
    let size = |side: &Option<Vec<u8>>| side.as_ref().map_or(0, Vec::len) as u64;
    let mut lines = match (&members[0].old, &members[0].new) {
        (Some(old), Some(new)) if edits.iter().any(|edit| edit.is_of_blanks()) => {
            lines_of_blank_edits(old, new)
        }
        _ => BTreeMap::new(),
    };
    EditGroup {
        id: digest(&identity)[..8].to_owned(),
        change: *change,
        more_edits: edits.len().saturating_sub(SHOWN_EDITS) as u64,
        edits: edits
            .iter()
            .copied()
            .take(SHOWN_EDITS)
            .map(|edit| shortened(edit, lines.remove(edit)))
            .collect(),
        goldens: members.iter().map(|revision| revision.path.clone()).collect(),
        diff: members[0].diff(),
        bytes: (
            members.iter().map(|each| size(&each.old)).sum(),
            members.iter().map(|each| size(&each.new)).sum(),
        ),
    }
}

fn shortened(edit: &Edit, line: Option<(u64, String)>) -> Edit {
    let cut = |text: &str| {
        if text.chars().count() > SHOWN_LENGTH {
            text.chars().take(SHOWN_LENGTH).chain(['…']).collect()
        } else {
            text.to_owned()
        }
    };
    Edit {
        after: edit.after.as_deref().map(cut),
        old: cut(&edit.old),
        new: cut(&edit.new),
        number: edit.number,
        line: line.map(|(number, text)| (number, cut(&text))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each group as its size and its edits.
    #[track_caller]
    fn check(pairs: &[(&str, &str)], expected: &[&str]) {
        let revision = |(index, (old, new)): (usize, &(&str, &str))| Revision {
            path: index.to_string().into(),
            old: Some(old.as_bytes().into()),
            new: Some(new.as_bytes().into()),
            holds_secret: false,
        };
        let revisions: Vec<_> = pairs.iter().enumerate().map(revision).collect();
        let edit = |edit: &Edit| {
            format!(
                " {}{}{:?}>{:?}",
                if edit.number { "#" } else { "" },
                edit.after.as_deref().unwrap_or_default(),
                edit.old,
                edit.new
            )
        };
        let groups: Vec<_> = group(&revisions)
            .iter()
            .map(|group| {
                group.goldens.len().to_string() + &group.edits.iter().map(edit).collect::<String>()
            })
            .collect();
        assert_eq!(groups, expected);
    }

    #[test]
    fn a_rename_is_one_edit_wherever_it_stands() {
        check(
            &[
                ("{\"pay\": 1}\n", "{\"due\": 1}\n"),
                ("a\r\nx.pay + pay\r\n", "a\r\nx.due + due\r\n"),
            ],
            &[r#"2 "pay">"due""#],
        );
    }

    #[test]
    fn a_change_of_line_ends_does_not_hide_behind_a_rename() {
        check(
            &[("pay\n", "due\n"), ("pay\r\n", "due\n")],
            &[r#"1 "(CRLF line ends)">"(LF line ends)" "pay">"due""#, r#"1 "pay">"due""#],
        );
    }

    #[test]
    fn an_extra_edit_makes_a_group_of_its_own_and_numbers_come_first() {
        let rename = ("pay: 10.00\n", "due: 10.00\n");
        check(
            &[
                rename,
                rename,
                ("pay: 10.00\nok\n", "due: 10.00\nbad\n"),
                ("pay: 10.00\n", "due: -10.00\n"),
            ],
            &[
                r#"1 #pay"10.00">"-10.00" "pay">"due""#,
                r#"1 "ok">"bad" "pay">"due""#,
                r#"2 "pay">"due""#,
            ],
        );
    }

    #[test]
    fn the_same_values_under_another_name_are_another_edit() {
        let flag = ("on: true\nadmin: true\n", "on: false\nadmin: true\n");
        check(
            &[flag, (flag.0, "on: false\nadmin: false\n")],
            &[r#"1 admin"true">"false" on"true">"false""#, r#"1 on"true">"false""#],
        );
    }

    #[test]
    fn a_value_that_changes_once_more_is_an_extra_change() {
        check(&[("a,10,20\n", "a,11,20\n"), ("a,10,10\n", "a,11,11\n")], &[r#"1 #a"10">"11""#; 2]);
        let flags = "guest true\nadmin true\n";
        check(
            &[(flags, "guest false\nadmin true\n"), (flags, "guest false\nadmin false\n")],
            &[r#"1 admin"true">"false" guest"true">"false""#, r#"1 guest"true">"false""#],
        );
    }

    #[test]
    fn realigned_columns_do_not_split_a_group_but_indentation_does() {
        check(
            &[
                ("a | pay   | b  | c\n", "a | amount | b | c\n"),
                ("a | pay | b    | c\n", "a | amount | b | c\n"),
            ],
            &[r#"2 "pay">"amount" "(padding)">"(padding)""#],
        );
        check(&[("  x\n", "    x\n"), ("  x\n", " x\n")], &[r#"1 "  ">"    ""#, r#"1 "  ">" ""#]);
    }

    #[test]
    fn a_secret_that_is_now_masked_is_not_quoted() {
        let revision = Revision {
            path: "a".into(),
            old: Some(b"key hunter2\n".into()),
            new: Some(b"key <redacted>\n".into()),
            holds_secret: false,
        };
        assert!(!format!("{:?}{}", group([&revision]), revision.diff()).contains("hunter2"));
    }
}
