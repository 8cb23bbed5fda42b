//! A diff for people: bounded, with changed words and invisible characters marked.

use std::fmt::Write;
use std::time::{Duration, Instant};

use similar::{ChangeTag, DiffOp, TextDiff};

/// Matches a terminal's control sequences (CSI and OSC), and the character set reset of `tput sgr0`.
pub const TERMINAL_ESCAPE: &str =
    r"(?-u:\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|\x1b\(B)";

const CONTEXT: usize = 3;
const MAX_LINES: usize = 80;
/// Of a run of removed lines, so that the added ones after it are seen too.
const MAX_RUN: usize = 20;
const MAX_WIDTH: usize = 200;
/// The words of a longer line are not compared, since that takes many times its size in memory.
const MAX_MARKED_LINE: usize = 4 << 20;

/// Shows how `new` differs from `old`. Changed words stand in `[-…-]` and `{+…+}`.
pub fn render(old: &[u8], new: &[u8]) -> String {
    match (std::str::from_utf8(old), std::str::from_utf8(new)) {
        (Ok(old), Ok(new)) => of_text(old, new),
        _ => of_text(&escape(old, true), &escape(new, true)),
    }
}

/// The start of an output.
pub fn excerpt(bytes: &[u8]) -> String {
    let text = std::str::from_utf8(bytes).map_or_else(|_| escape(bytes, true), str::to_owned);
    let mut out: String = text
        .lines()
        .take(MAX_RUN)
        .map(|line| format!("  {}", visible(&shorten(line), false)).trim_end().to_owned() + "\n")
        .collect();
    match text.lines().count() {
        0 => out += "  (empty)\n",
        lines if lines > MAX_RUN => out += &format!("  … and {} more lines\n", lines - MAX_RUN),
        _ => {}
    }
    out
}

/// Spells out backslashes, control characters and what is not UTF-8, so that no two inputs look
/// alike. Tabs and newlines stay, and so does the CR of a CRLF unless the input is `binary`.
pub fn escape(bytes: &[u8], binary: bool) -> String {
    let mut out = String::new();
    for chunk in bytes.utf8_chunks() {
        for (at, c) in chunk.valid().char_indices() {
            match c {
                '\r' if !binary && chunk.valid()[at..].starts_with("\r\n") => out.push(c),
                '\t' | '\n' => out.push(c),
                _ if c == '\\' || c.is_ascii_control() => {
                    write!(out, "{}", (c as u8).escape_ascii()).unwrap()
                }
                _ => out.push(c),
            }
        }
        write!(out, "{}", chunk.invalid().escape_ascii()).unwrap();
    }
    out
}

fn of_text(old: &str, new: &str) -> String {
    let deadline = Instant::now() + Duration::from_secs(1);
    // Not `diff_lines`, which would also end a line at a lone CR.
    let old: Vec<_> = old.split_inclusive('\n').collect();
    let new: Vec<_> = new.split_inclusive('\n').collect();
    let diff = TextDiff::configure().deadline(deadline).diff_slices(&old, &new);

    let mut lines = Vec::new();
    let mut hidden = 0;
    for hunk in diff.grouped_ops(CONTEXT) {
        if lines.len() >= MAX_LINES {
            hidden += hunk.iter().map(changed_lines).sum::<usize>();
            continue;
        }
        lines.push(format!("@@ line {} @@", hunk[0].old_range().start + 1));
        for op in hunk {
            let (removed, added) = (&old[op.old_range()], &new[op.new_range()]);
            if lines.len() >= MAX_LINES {
                hidden += changed_lines(&op);
            } else if let DiffOp::Equal { .. } = op {
                lines.extend(removed.iter().map(|line| show(' ', &[(false, line)])));
            } else {
                for (sign, own, other) in [('-', removed, added), ('+', added, removed)] {
                    for (index, line) in own.iter().take(MAX_RUN).enumerate() {
                        lines.push(show(
                            sign,
                            &words(sign, line, other.get(index).copied(), deadline),
                        ));
                    }
                    if own.len() > MAX_RUN {
                        lines.push(format!("{sign} … and {} more lines", own.len() - MAX_RUN));
                    }
                }
            }
        }
    }
    if hidden > 0 {
        lines.push(format!("… and {hidden} more changed lines"));
    }
    lines.join("\n") + "\n"
}

fn changed_lines(op: &DiffOp) -> usize {
    if let DiffOp::Equal { .. } = op { 0 } else { op.old_range().len() + op.new_range().len() }
}

/// The one of `names` that is most like `typed`, to offer in place of a name that matched nothing.
pub fn nearest<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    names.into_iter().min_by_key(|name| strsim::damerau_levenshtein(typed, name))
}

/// Splits text into words, numbers (with their decimals), escapes and single other characters.
pub fn tokens(text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let in_word = |at: usize, c: char| {
            let decimal = first.is_ascii_digit()
                && c == '.'
                && rest[at + 1..].starts_with(|c: char| c.is_ascii_digit());
            c.is_alphanumeric() || c == '_' || decimal || at == 0 && c == '\\'
        };
        let end =
            rest.char_indices().find(|&(at, c)| !in_word(at, c)).map_or(rest.len(), |(at, _)| at);
        let (token, tail) = rest.split_at(end.max(first.len_utf8()));
        tokens.push(token);
        rest = tail;
    }
    tokens
}

/// The pieces of `line`, each with whether it differs from the line's counterpart.
fn words<'a>(
    sign: char,
    line: &'a str,
    other: Option<&'a str>,
    deadline: Instant,
) -> Vec<(bool, &'a str)> {
    let Some(other) = other else { return vec![(false, line)] };
    if line.len().max(other.len()) > MAX_MARKED_LINE {
        return vec![(false, line)];
    }
    let (own, other) = (tokens(line), tokens(other));
    let (old, new, skipped) = if sign == '-' {
        (&own, &other, ChangeTag::Insert)
    } else {
        (&other, &own, ChangeTag::Delete)
    };
    let diff = TextDiff::configure().deadline(deadline).diff_slices(old, new);
    let mut pieces: Vec<(bool, std::ops::Range<usize>)> = Vec::new();
    let mut at = 0;
    for change in diff.iter_all_changes().filter(|change| change.tag() != skipped) {
        let (changed, end) = (change.tag() != ChangeTag::Equal, at + change.value().len());
        match pieces.last_mut() {
            Some((last, range)) if *last == changed => range.end = end,
            _ => pieces.push((changed, at..end)),
        }
        at = end;
    }
    // Marks help only where something is left unmarked.
    if pieces.iter().all(|(changed, range)| *changed || line[range.clone()].trim().is_empty()) {
        return vec![(false, line)];
    }
    pieces.into_iter().map(|(changed, range)| (changed, &line[range])).collect()
}

fn show(sign: char, pieces: &[(bool, &str)]) -> String {
    let ends_line = pieces.last().is_some_and(|(_, text)| text.ends_with('\n'));
    let (open, close) = if sign == '-' { ("[-", "-]") } else { ("{+", "+}") };
    let mut out = String::new();
    for (index, &(changed, text)) in pieces.iter().enumerate() {
        let text = text.strip_suffix('\n').unwrap_or(text);
        let last = pieces[index + 1..].iter().all(|(_, rest)| *rest == "\n");
        if out.len() > 4 * MAX_WIDTH {
            out.push('…');
            break;
        }
        let text = visible(&shorten(text), sign != ' ' && (last || changed));
        if changed && !text.is_empty() {
            write!(out, "{open}{text}{close}").unwrap();
        } else {
            out.push_str(&text);
        }
    }
    if out.is_empty() && sign != ' ' {
        out.push('␊');
    }
    let note = if ends_line { "" } else { "\n\\ no newline at the end" };
    format!("{sign} {out}").trim_end_matches(' ').to_owned() + note
}

/// Keeps both ends of a long piece, since the change is next to one of them.
fn shorten(text: &str) -> String {
    let (head, tail) =
        (text.char_indices().nth(MAX_WIDTH / 2), text.char_indices().nth_back(MAX_WIDTH / 2));
    match (head, tail) {
        (Some((head, _)), Some((tail, _))) if head < tail => {
            format!("{}…{}", &text[..head], &text[tail..])
        }
        _ => text.to_owned(),
    }
}

/// Spells out what a terminal would hide or obey; with `trailing`, the spaces at the end too.
pub fn visible(text: &str, trailing: bool) -> String {
    let body = if trailing { text.trim_end_matches(' ') } else { text };
    let mut out = String::new();
    for c in body.chars() {
        match c {
            '\t' => out.push('→'),
            '\0'..='\x1f' => out.extend(char::from_u32(0x2400 + u32::from(c))),
            ' '..='~' => out.push(c),
            // Unicode's spaces, format characters and unassigned points, but not combining marks.
            _ if c.is_whitespace() || format!("a{c}").escape_debug().nth(1) == Some('\\') => {
                write!(out, "{}", c.escape_unicode()).unwrap()
            }
            _ => out.push(c),
        }
    }
    out + &"·".repeat(text.len() - body.len())
}
