//! A document as terminal text. The colours are removed later where they are not wanted.

use anstyle::AnsiColor;
use tabled::settings::object::Columns;
use tabled::settings::style::HorizontalLine;
use tabled::settings::{Alignment, Padding};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::doc::{Block, Doc, Line, Style, Table};
use crate::ui::printable;

/// Names are cut to this before a column of figures is dropped.
const NARROWEST_NAME: usize = 24;
const GUTTER: usize = 2;

impl Doc {
    /// With a `width`, tables are made to fit it.
    pub fn to_terminal(&self, width: Option<usize>) -> String {
        let mut out = String::new();
        let mut after_heading = true;
        for block in &self.blocks {
            if !after_heading && !matches!(block, Block::Diff(_)) {
                out.push('\n');
            }
            after_heading = matches!(block, Block::Heading(_));
            match block {
                Block::Heading(heading) => {
                    let bold = heading.0.iter().map(|(style, text)| {
                        (
                            if *style == Style::Plain { Style::Strong } else { style.clone() },
                            text.clone(),
                        )
                    });
                    out += &(line(&Line(bold.collect())) + "\n");
                }
                Block::Lines(lines) => lines.iter().for_each(|each| out += &(line(each) + "\n")),
                Block::Entry(head, details) => {
                    out += &(line(head) + "\n");
                    let dim = anstyle::Style::new().dimmed();
                    details.iter().for_each(|(label, detail)| {
                        out += &format!("   {dim}{label:<6}{dim:#} {}\n", line(detail))
                    });
                }
                Block::Folded(_, content) => out += &content.to_terminal(width),
                Block::Diff(text) => {
                    for row in text.lines() {
                        let colour = [
                            ('-', AnsiColor::Red),
                            ('+', AnsiColor::Green),
                            ('@', AnsiColor::Cyan),
                        ]
                        .into_iter()
                        .find(|(sign, _)| row.starts_with(*sign));
                        let look =
                            colour.map_or(anstyle::Style::new(), |(_, colour)| colour.on_default());
                        out += &format!("   {look}{}{look:#}\n", printable(row));
                    }
                }
                Block::Table(rows) => table(rows, width)
                    .lines()
                    .for_each(|row| out += &format!("{}\n", row.trim_end())),
            }
        }
        out
    }
}

fn line(line: &Line) -> String {
    let piece = |(style, text): &(Style, String)| {
        let quote = if *style == Style::Code && line.0.len() > 1 { "`" } else { "" };
        let look = match style {
            Style::Plain => anstyle::Style::new(),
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
    let names: Vec<String> = table
        .rows
        .iter()
        .map(|(name, _)| name.0.iter().map(|(_, text)| printable(text)).collect())
        .collect();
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
