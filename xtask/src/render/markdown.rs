//! A document as Markdown, in which no text of the user's can act as markup, mention or command.

use super::doc::{Block, Doc, Line, Style, Table};
use crate::ui::printable;

impl Doc {
    pub fn to_markdown(&self) -> String {
        let block = |block: &Block| match block {
            Block::Heading(heading) => format!("#### {}\n", line(heading)),
            Block::Lines(lines) if lines.len() == 1 => line(&lines[0]) + "\n",
            Block::Lines(lines) => lines.iter().map(|each| format!("- {}\n", line(each))).collect(),
            Block::Entry(head, details) => {
                details.iter().fold(format!("- {}\n", line(head)), |out, (label, detail)| {
                    out + &format!("  - {label}: {}\n", line(detail))
                })
            }
            Block::Table(rows) => table(rows),
            Block::Diff(text) => diff(text),
        };
        self.blocks.iter().map(block).collect::<Vec<_>>().join("\n")
    }
}

fn line(line: &Line) -> String {
    let piece = |(style, text): &(Style, String)| match style {
        Style::Plain => plain(text),
        Style::Strong | Style::Alarm => format!("**{}**", plain(text)),
        Style::Name | Style::Code => code(text),
    };
    line.0.iter().map(piece).collect()
}

fn plain(text: &str) -> String {
    let text = printable(text);
    let mut out = String::new();
    for (at, c) in text.char_indices() {
        let word_follows = text[at + c.len_utf8()..]
            .starts_with(|next: char| !next.is_whitespace() && !",.;)".contains(next));
        if "\\`*_[]<>|~&$#".contains(c) || at == 0 && "/-+=".contains(c) {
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
    let pad = if text.is_empty() || text.starts_with(['`', ' ']) || text.ends_with(['`', ' ']) {
        " "
    } else {
        ""
    };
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

fn table(table: &Table) -> String {
    let mut out = format!(
        "| {} |\n|:--|{}\n",
        table.header.join(" | "),
        "--:|".repeat(table.header.len() - 1)
    );
    for (name, cells) in &table.rows {
        // A table is split into cells before code spans are seen.
        let name = line(name).replace('|', "\\|");
        out += &format!("| {name} | {} |\n", cells.join(" | "));
    }
    out
}
