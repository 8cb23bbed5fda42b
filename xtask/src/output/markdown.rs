//! A document as Markdown, in which no text of the user's can act as markup, mention or command.

use std::collections::HashSet;

use camino::{Utf8Path, Utf8PathBuf};
use goldcov::tool::stays_inside;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::doc::{Block, Doc, Line, Style, Table};
use crate::model::report::Report;
use crate::support::ui::printable;

/// No name or quote is longer, so that a comment's size depends only on its number of rows.
const MAX_PIECE: usize = 400;
const NOT_IN_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// How to link to a line of the commit that was measured.
pub struct Links<'a> {
    /// Up to the root, with a `/` at its end.
    start: String,
    /// GitHub writes `#L1-L2`, and GitLab `#L1-2`.
    range: &'static str,
    /// Their lines are not those of any commit.
    uncommitted: HashSet<&'a Utf8PathBuf>,
}

impl<'a> Links<'a> {
    /// `blobs` is the address to which a commit and a path are added. The report is not trusted.
    pub fn new(blobs: &str, report: &'a Report) -> Option<Self> {
        let commit = report.commit.as_ref().filter(|commit| {
            (7..=64).contains(&commit.len()) && commit.chars().all(|c| c.is_ascii_hexdigit())
        })?;
        let uncommitted = match &report.delta {
            Some(delta) => delta.uncommitted.iter().collect(),
            None if report.dirty => return None,
            None => HashSet::new(),
        };
        let start = format!("{blobs}/{commit}/{}", encode(&report.prefix.join(""))?);
        Some(Self {
            start,
            range: if blobs.ends_with("/-/blob") { "-" } else { "-L" },
            uncommitted,
        })
    }

    fn to(&self, file: &Utf8PathBuf, first: u32, last: u32) -> Option<String> {
        let end = if last > first { format!("{}{last}", self.range) } else { String::new() };
        Some(format!(
            "{}{}#L{first}{end}",
            self.start,
            encode(file).filter(|_| !self.uncommitted.contains(file))?
        ))
    }
}

/// `None` for a path that could lead out of the repository.
fn encode(path: &Utf8Path) -> Option<String> {
    let inside = path.as_str().len() <= MAX_PIECE && stays_inside(path);
    if inside { Some(utf8_percent_encode(path.as_str(), NOT_IN_PATH).to_string()) } else { None }
}

impl Doc {
    pub fn to_markdown(&self, links: Option<&Links>) -> String {
        let line = |each| line(each, links);
        let mut out = String::new();
        for (index, block) in self.blocks.iter().enumerate() {
            let previous = self.blocks[..index].last();
            let continues_list =
                matches!((previous, block), (Some(Block::Entry(..)), Block::Entry(..)));
            if previous.is_some() && !continues_list {
                out.push('\n');
            }
            let after_heading = matches!(previous, Some(Block::Heading(_)));
            out += &match block {
                Block::Heading(heading) => format!("#### {}\n", line(heading)),
                Block::Lines(lines) if lines.len() == 1 && !after_heading => line(&lines[0]) + "\n",
                Block::Lines(lines) => {
                    lines.iter().map(|each| format!("- {}\n", line(each))).collect()
                }
                Block::Entry(head, details) => {
                    let details = details
                        .iter()
                        .map(|(label, detail)| format!("  - {label}: {}\n", line(detail)));
                    format!("- {}\n{}", line(head), details.collect::<String>())
                }
                Block::Table(rows) => table(rows, links),
                Block::Diff(text) => diff(text),
                Block::Folded(title, content) => format!(
                    "<details><summary>{title}</summary>\n\n{}\n</details>\n",
                    content.to_markdown(links)
                ),
            };
        }
        out
    }
}

fn line(line: &Line, links: Option<&Links>) -> String {
    let piece = |(style, text): &(Style, String)| {
        let text = &if text.len() > MAX_PIECE {
            format!("{}…", &text[..text.floor_char_boundary(MAX_PIECE)])
        } else {
            text.clone()
        };
        match style {
            Style::Plain | Style::Dim => plain(text),
            Style::Strong | Style::Alarm => format!("**{}**", plain(text)),
            Style::Name | Style::Code => code(text),
            Style::Place(file, first, last) => links
                .and_then(|links| links.to(file, *first, *last))
                .map_or_else(|| code(text), |address| format!("[{}]({address})", code(text))),
        }
    };
    let text: String = line.0.iter().map(piece).collect();
    // Indented, it would be a code block, or hide what it starts with from the check below.
    let text = text.trim_start();
    if text.starts_with(['/', '-', '+', '=']) { format!("\\{text}") } else { text.to_owned() }
}

fn plain(text: &str) -> String {
    let text = printable(text);
    let mut out = String::new();
    for (at, c) in text.char_indices() {
        let word_follows = text[at + c.len_utf8()..]
            .starts_with(|next: char| !next.is_whitespace() && !",.;)".contains(next));
        if "\\`*_[]<>|~&$#".contains(c) {
            out.push('\\');
        }
        out.push(c);
        // Forges find mentions, references and links after the escapes are gone.
        if "@#!~&$%:".contains(c) && word_follows || c == '.' && text[..at].ends_with("www") {
            out.push('\u{200b}');
        }
    }
    out
}

/// A code span, which neither forge looks into.
fn code(text: &str) -> String {
    let text = printable(text);
    let fence = "`".repeat(longest_backticks(&text) + 1);
    // One space is taken off each end, unless there is nothing but spaces.
    let is_padded = text.starts_with(['`', ' ']) || text.ends_with(['`', ' ']);
    let pad =
        if text.is_empty() || is_padded && !text.trim_matches(' ').is_empty() { " " } else { "" };
    format!("{fence}{pad}{text}{pad}{fence}")
}

fn diff(text: &str) -> String {
    let fence = "`".repeat(longest_backticks(text).max(2) + 1);
    // With the indent, no line starts with GitLab's `/`.
    let rows: String = text
        .lines()
        .map(|row| format!("{}{}\n", if row.starts_with('/') { " " } else { "" }, printable(row)))
        .collect();
    format!("{fence}diff\n{rows}{fence}\n")
}

fn longest_backticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

fn table(table: &Table, links: Option<&Links>) -> String {
    let mut out = format!(
        "| {} |\n|:--|{}\n",
        table.header.join(" | "),
        "--:|".repeat(table.header.len() - 1)
    );
    for (name, cells) in &table.rows {
        // A table is split into cells before code spans are seen.
        let name = line(name, links).replace('|', "\\|");
        out += &format!("| {name} | {} |\n", cells.join(" | "));
    }
    out
}
