//! Grouping changed goldens by the edits that they share. It does no I/O.

use std::collections::{BTreeMap, HashMap};

use goldcov::internal::tokens;
use rayon::prelude::*;
use similar::{Algorithm, DiffOp, capture_diff_slices};

use super::revision::{Opacity, Revision};
use crate::report::{Change, Edit, EditGroup};
use crate::run::digest;

const SHOWN_EDITS: usize = 20;
const SHOWN_LENGTH: usize = 120;
const LITERALS: [&str; 9] = ["true", "false", "null", "none", "nil", "yes", "no", "on", "off"];
/// Stands for spaces within a line, which change whenever a column is realigned.
const PADDING: &str = "(padding)";
const MIXED_LINE_ENDS: &str = "(mixed line ends)";

/// With how often each occurs. A rename counts once however often it does, but a value that
/// changes in one place more is one more change.
type Edits = BTreeMap<Edit, usize>;

/// Groups with a changed number come first, and then the smallest. A golden with one edit more
/// than the others is in a group of its own. So is each new or removed one.
pub fn group<'a>(revisions: impl IntoParallelIterator<Item = &'a Revision>) -> Vec<EditGroup> {
    let keyed = |revision: &'a Revision| match (&revision.old, &revision.new) {
        (Some(old), Some(new)) => {
            ((Change::Changed, edits(old, new, revision.opacity()), None), revision)
        }
        (None, new) => (
            (Change::Added, Edits::new(), Some((&revision.path, new.as_deref().map(digest)))),
            revision,
        ),
        (_, None) => ((Change::Removed, Edits::new(), Some((&revision.path, None))), revision),
    };
    let mut members: BTreeMap<_, Vec<&Revision>> = BTreeMap::new();
    for (key, revision) in revisions.into_par_iter().map(keyed).collect::<Vec<_>>() {
        members.entry(key).or_default().push(revision);
    }
    let mut uses = HashMap::<&Edit, usize>::new();
    for ((_, edits, _), members) in &members {
        edits.keys().for_each(|edit| *uses.entry(edit).or_default() += members.len());
    }
    let mut groups = Vec::new();
    for ((change, edits, alone), members) in &members {
        let times = edits;
        let mut edits: Vec<_> = edits.keys().collect();
        edits.sort_by_key(|edit| (!edit.number, edit.new == PADDING, uses[edit]));
        let rank = (
            !edits.first().is_some_and(|edit| edit.number),
            *change,
            edits.first().map(|edit| uses[edit]),
            members.len(),
            std::cmp::Reverse(times.values().sum::<usize>()),
        );
        let size = |side: fn(&Revision) -> &Option<Vec<u8>>| {
            members
                .iter()
                .filter_map(|revision| side(revision).as_ref())
                .map(|bytes| bytes.len() as u64)
                .sum()
        };
        let group = EditGroup {
            id: digest(
                &serde_json::to_vec(&(change, Vec::from_iter(times), alone)).expect("plain data"),
            )[..8]
                .to_owned(),
            change: *change,
            more_edits: edits.len().saturating_sub(SHOWN_EDITS) as u64,
            edits: edits.into_iter().take(SHOWN_EDITS).map(for_show).collect(),
            goldens: members.iter().map(|revision| revision.path.clone()).collect(),
            diff: members[0].diff(),
            bytes: (size(|revision| &revision.old), size(|revision| &revision.new)),
        };
        groups.push((rank, group));
    }
    groups.sort_by(|a, b| (a.0, &a.1.goldens).cmp(&(b.0, &b.1.goldens)));
    groups.into_iter().map(|(_, group)| group).collect()
}

fn for_show(edit: &Edit) -> Edit {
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
    }
}

fn edits(old: &[u8], new: &[u8], opacity: Option<Opacity>) -> Edits {
    let whole = |what: &str| {
        let [old, new] = [old, new].map(|bytes| format!("({what} {:.8})", digest(bytes)));
        Edits::from([(Edit { after: None, old, new, number: false }, 1)])
    };
    match opacity {
        Some(Opacity::Secret) => return whole("text with a secret"),
        Some(Opacity::LfsPointer) => return whole("text in Git LFS"),
        None => {}
    }
    let (Ok(old), Ok(new)) = (str::from_utf8(old), str::from_utf8(new)) else {
        return whole("binary");
    };
    let mut edits = Edits::new();
    let (old_ends, new_ends) = (line_ends(old), line_ends(new));
    if let Some((old, new)) = old_ends.zip(new_ends).filter(|(old, new)| old != new) {
        edits.insert(
            Edit { after: None, old: old.to_owned(), new: new.to_owned(), number: false },
            1,
        );
    }
    // Where a side has both kinds, each CR is compared like any other character.
    let is_mixed = [old_ends, new_ends].contains(&Some(MIXED_LINE_ENDS));
    let [old, new] =
        [old, new].map(|text| if is_mixed { text.to_owned() } else { text.replace("\r\n", "\n") });
    let [old, new] = [&old, &new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    for op in capture_diff_slices(Algorithm::Myers, &old, &new)
        .iter()
        .filter(|op| !matches!(op, DiffOp::Equal { .. }))
    {
        let (old, new) = (&old[op.old_range()], &new[op.new_range()]);
        if old.len() == new.len() {
            old.iter().zip(new).for_each(|(old, new)| within(old, new, &mut edits));
        } else {
            within(&old.concat(), &new.concat(), &mut edits);
        }
    }
    edits
}

/// `None` for text with no line end.
fn line_ends(text: &str) -> Option<&'static str> {
    match (text.matches("\r\n").count(), text.matches('\n').count()) {
        (_, 0) => None,
        (0, _) => Some("(LF line ends)"),
        (crlf, all) if crlf == all => Some("(CRLF line ends)"),
        _ => Some(MIXED_LINE_ENDS),
    }
}

/// Adds the word edits between two stretches of lines.
fn within(old: &str, new: &str, edits: &mut Edits) {
    let (old, new) = (signed_tokens(old), signed_tokens(new));
    let ops = capture_diff_slices(Algorithm::Myers, &old, &new);
    for op in ops.iter().filter(|op| !matches!(op, DiffOp::Equal { .. })) {
        let (removed, added) = (&old[op.old_range()], &new[op.new_range()]);
        let line =
            old[..op.old_range().start].iter().rev().take_while(|token| **token != "\n").take(40);
        let is_blank = |tokens: &[&str]| tokens.iter().all(|token| token.starts_with(' '));
        let is_indent = line.clone().all(|token| token.trim().is_empty() || *token == "|");
        if is_blank(removed)
            && is_blank(added)
            && !is_indent
            && !removed.is_empty()
            && !added.is_empty()
        {
            edits.insert(
                Edit {
                    after: None,
                    old: PADDING.to_owned(),
                    new: PADDING.to_owned(),
                    number: false,
                },
                1,
            );
            continue;
        }
        let number = !removed.is_empty() && !added.is_empty() && numbers(removed) != numbers(added);
        // `enabled: true` to `false` and `admin: true` to `false` are different edits.
        let is_value = line
            .clone()
            .find(|token| !token.trim_matches([' ', '"', '\'']).is_empty())
            .is_some_and(|token| [":", "="].contains(token));
        let is_value = is_value
            || number
            || removed
                .iter()
                .chain(added)
                .any(|token| LITERALS.contains(&token.to_lowercase().as_str()));
        let name =
            line.clone().find(|token| token.starts_with(char::is_alphabetic)).filter(|_| is_value);
        // Padding next to a changed word goes with it.
        let text = |tokens: &[&str]| {
            if is_blank(removed) || is_blank(added) {
                tokens.concat()
            } else {
                tokens.concat().trim_matches(' ').to_owned()
            }
        };
        let times = edits
            .entry(Edit {
                after: name.map(|name| (*name).to_owned()),
                old: text(removed),
                new: text(added),
                number,
            })
            .or_default();
        *times = if is_value && !removed.is_empty() && !added.is_empty() { *times + 1 } else { 1 };
    }
}

fn numbers<'a>(tokens: &[&'a str]) -> Vec<&'a str> {
    tokens
        .iter()
        .copied()
        .filter(|token| token.trim_start_matches('-').starts_with(|c: char| c.is_ascii_digit()))
        .collect()
}

/// With a minus sign as part of its number, and a run of spaces as one token.
fn signed_tokens(text: &str) -> Vec<&str> {
    let mut joined: Vec<&str> = Vec::new();
    let mut end = 0;
    for token in tokens(text) {
        end += token.len();
        let continues = |last: &&mut &str| {
            **last == "-" && token.starts_with(|c: char| c.is_ascii_digit())
                || last.starts_with(' ') && token == " "
        };
        match joined.last_mut().filter(continues) {
            Some(last) => *last = &text[end - token.len() - last.len()..end],
            None => joined.push(token),
        }
    }
    joined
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
