//! A document as terminal text. The colours are removed later where they are not wanted.

use anstyle::AnsiColor;
use tabled::settings::object::Columns;
use tabled::settings::style::HorizontalLine;
use tabled::settings::{Alignment, Padding};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::doc::{Block, Doc, Labelled, Line, Style, Table};
use crate::support::ui::printable;

/// Names are cut to this before a column of figures is dropped.
const NARROWEST_NAME: usize = 24;
const GUTTER: usize = 2;

impl Doc {
    /// With a `width`, tables are made to fit it.
    pub fn to_terminal(&self, width: Option<usize>) -> String {
        let mut out = String::new();
        let (mut after_heading, label_width) = (true, self.label_width());
        for block in &self.blocks {
            if !after_heading && !matches!(block, Block::Diff(_)) {
                out.push('\n');
            }
            after_heading = matches!(block, Block::Heading(_));
            let rows = match block {
                Block::Heading(text) => vec![heading(text)],
                Block::Lines(lines) => lines.iter().map(line).collect(),
                Block::Entry(head, details) => entry(head, details, label_width),
                Block::Folded(_, content) => {
                    content.to_terminal(width).lines().map(str::to_owned).collect()
                }
                Block::Diff(text) => text.lines().map(diff_line).collect(),
                Block::Table(rows) => {
                    table(rows, width).lines().map(|row| row.trim_end().to_owned()).collect()
                }
            };
            out.extend(rows.into_iter().map(|row| row + "\n"));
        }
        out
    }

    /// That of the longest label, so that all details line up.
    fn label_width(&self) -> usize {
        let of_block = |block: &Block| match block {
            Block::Entry(_, details) => details.iter().map(|(label, _)| label.len()).max(),
            _ => None,
        };
        self.blocks.iter().filter_map(of_block).max().unwrap_or(0)
    }
}

fn heading(text: &Line) -> String {
    let mut bold = text.clone();
    for (style, _) in bold.0.iter_mut().filter(|(style, _)| *style == Style::Plain) {
        *style = Style::Strong;
    }
    line(&bold)
}

fn entry(head: &Line, details: &[Labelled], label_width: usize) -> Vec<String> {
    let (mut rows, dim) = (vec![line(head)], anstyle::Style::new().dimmed());
    for (label, detail) in details {
        rows.push(format!("   {dim}{label:<label_width$}{dim:#}  {}", line(detail)));
    }
    rows
}

fn diff_line(row: &str) -> String {
    let look = match row.chars().next() {
        Some('-') => AnsiColor::Red.on_default(),
        Some('+') => AnsiColor::Green.on_default(),
        Some('@') => AnsiColor::Cyan.on_default(),
        _ => anstyle::Style::new(),
    };
    format!("   {look}{}{look:#}", printable(row))
}

fn line(line: &Line) -> String {
    let piece = |(style, text): &(Style, String)| {
        let quote = if *style == Style::Code && line.0.len() > 1 { "`" } else { "" };
        let look = match style {
            Style::Plain => anstyle::Style::new(),
            Style::Dim => anstyle::Style::new().dimmed(),
            Style::Strong => anstyle::Style::new().bold(),
            Style::Alarm => AnsiColor::Red.on_default().bold(),
            Style::Name | Style::Place(..) => AnsiColor::Cyan.on_default(),
            Style::Code => AnsiColor::Yellow.on_default(),
        };
        format!("{quote}{look}{}{look:#}{quote}", printable(text))
    };
    line.0.iter().map(piece).collect()
}

fn table(table: &Table, width: Option<usize>) -> String {
    let names: Vec<String> = table.rows.iter().map(|(name, _)| printable(&name.plain())).collect();
    let widest_name =
        names.iter().map(|name| name.width()).max().unwrap_or(0).max(table.header[0].width());
    let column_width = |column: usize| {
        table
            .rows
            .iter()
            .filter_map(|(_, cells)| cells.get(column))
            .map(|cell| cell.width())
            .fold(table.header[column + 1].width(), usize::max)
            + GUTTER
    };
    let mut figures: Vec<usize> = (0..table.header.len() - 1).map(column_width).collect();
    let room = |figures: &[usize]| width.unwrap_or(usize::MAX).saturating_sub(figures.iter().sum());
    while figures.len() > 1 && room(&figures) < widest_name.min(NARROWEST_NAME) {
        figures.pop();
    }

    let mut builder = tabled::builder::Builder::default();
    builder.push_record(
        table.header[..=figures.len()].iter().map(|title| line(&Line::new().strong(title))),
    );
    for (name, (styled, cells)) in names.iter().zip(&table.rows) {
        let name = if name.width() <= room(&figures) {
            line(styled)
        } else {
            line(&Line::new().name(shorten(name, room(&figures))))
        };
        builder.push_record(std::iter::once(name).chain(cells.iter().take(figures.len()).cloned()));
    }
    let mut table = builder.build();
    table.with(tabled::settings::Style::empty().horizontals([(1, HorizontalLine::new('─'))]));
    table
        .with(Padding::zero())
        .modify(Columns::new(1..), (Alignment::right(), Padding::new(GUTTER, 0, 0, 0)))
        .to_string()
}

/// Cuts the middle out of `name`, since both ends tell names apart.
fn shorten(name: &str, width: usize) -> String {
    fn take(chars: impl Iterator<Item = char>, width: usize) -> Vec<char> {
        let fits = |used: &mut usize, c: char| {
            *used += c.width().unwrap_or(0);
            (*used <= width).then_some(c)
        };
        chars.scan(0, fits).collect()
    }
    let (head, tail) = (
        take(name.chars(), width / 3),
        take(name.chars().rev(), width.saturating_sub(width / 3 + 1)),
    );
    head.into_iter().chain(['…']).chain(tail.into_iter().rev()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(width: Option<usize>) -> String {
        let row = |name: &str| {
            (Line::new().name(name), vec!["12".to_owned(), "100.0%".to_owned(), "3".to_owned()])
        };
        let mut doc = Doc::default();
        doc.table(Table {
            header: vec!["File", "Lines", "Covered", "Missed"],
            rows: vec![row("src/日本語/とても長いファイルの名前.rs"), row("src/\x1b[2Jlib.rs")],
        });
        anstream::adapter::strip_str(&doc.to_terminal(width)).to_string()
    }

    #[test]
    fn tables_align_with_wide_characters_and_fit() {
        for (width, expected) in [(None, 62), (Some(50), 50), (Some(40), 40), (Some(20), 20)] {
            let text = shown(width);
            let widths: Vec<_> = text.lines().map(UnicodeWidthStr::width).collect();
            assert!(
                widths.iter().all(|each| *each == widths[0])
                    && (expected - 2..=expected).contains(&widths[0]),
                "{widths:?}\n{text}"
            );
        }
        assert!(shown(None).contains("src/␛[2Jlib.rs"));
    }
}
