//! A document that can be shown in a terminal or as Markdown. All escaping is left to those two.

use camino::{Utf8Path, Utf8PathBuf};

use crate::redact;

#[derive(Default, Clone)]
pub struct Doc {
    pub blocks: Vec<Block>,
}

#[derive(Clone)]
pub enum Block {
    Heading(Line),
    /// Lines that belong together.
    Lines(Vec<Line>),
    /// A line, and labelled details under it.
    Entry(Line, Vec<(&'static str, Line)>),
    Table(Table),
    /// Lines that start with `-`, `+` or something else.
    Diff(String),
    /// Hidden behind its title, where the medium can do that.
    Folded(&'static str, Doc),
}

#[derive(Default, Clone)]
pub struct Line(pub Vec<(Style, String)>);

#[derive(Clone, PartialEq)]
pub enum Style {
    Plain,
    Strong,
    Alarm,
    /// A name or a path: the user's text.
    Name,
    /// Source or a command, which needs quotes within a sentence.
    Code,
    /// A name that stands for these lines of this file.
    Place(Utf8PathBuf, u32, u32),
}

/// The first column names the row, and the others hold figures.
#[derive(Clone)]
pub struct Table {
    pub header: Vec<&'static str>,
    pub rows: Vec<(Line, Vec<String>)>,
}

impl Doc {
    pub fn heading(&mut self, line: impl Into<Line>) {
        self.blocks.push(Block::Heading(line.into()));
    }

    pub fn line(&mut self, line: impl Into<Line>) {
        self.lines([line.into()]);
    }

    pub fn lines(&mut self, lines: impl IntoIterator<Item = Line>) {
        let lines: Vec<_> = lines.into_iter().collect();
        self.blocks.extend((!lines.is_empty()).then_some(Block::Lines(lines)));
    }

    pub fn entry(&mut self, head: Line, details: Vec<(&'static str, Line)>) {
        self.blocks.push(Block::Entry(head, details));
    }

    pub fn diff(&mut self, text: String) {
        self.blocks.push(Block::Diff(redact::text(&text).into_owned()));
    }

    pub fn fold(&mut self, title: &'static str, content: Self) {
        self.blocks.extend((!content.blocks.is_empty()).then_some(Block::Folded(title, content)));
    }

    /// The first `limit` of `lines` under a heading, and how many more there are. Nothing if there are none.
    pub fn list(
        &mut self,
        heading: impl Into<Line>,
        lines: impl IntoIterator<Item = Line>,
        limit: usize,
    ) {
        let mut lines = lines.into_iter().peekable();
        if lines.peek().is_some() {
            let shown: Vec<_> = lines.by_ref().take(limit).collect();
            let more = Some(lines.count())
                .filter(|more| *more > 0)
                .map(|more| format!("and {more} more").into());
            self.heading(heading);
            self.lines(shown.into_iter().chain(more));
        }
    }

    pub fn table(&mut self, table: Table) {
        self.blocks.extend((!table.rows.is_empty()).then_some(Block::Table(table)));
    }
}

impl Line {
    pub fn new() -> Self {
        Self::default()
    }

    fn with(mut self, style: Style, text: impl ToString) -> Self {
        self.0.push((style, redact::text(&text.to_string()).into_owned()));
        self
    }

    pub fn text(self, text: impl ToString) -> Self {
        self.with(Style::Plain, text)
    }

    pub fn strong(self, text: impl ToString) -> Self {
        self.with(Style::Strong, text)
    }

    pub fn alarm(self, text: impl ToString) -> Self {
        self.with(Style::Alarm, text)
    }

    pub fn name(self, text: impl ToString) -> Self {
        self.with(Style::Name, text)
    }

    pub fn code(self, text: impl ToString) -> Self {
        self.with(Style::Code, text)
    }

    /// `file:first` or `file:first-last`.
    pub fn place(self, file: &Utf8Path, first: u32, last: u32) -> Self {
        self.with(
            Style::Place(file.to_owned(), first, last),
            if first == last {
                format!("{file}:{first}")
            } else {
                format!("{file}:{first}-{last}")
            },
        )
    }

    /// Names with commas between them.
    pub fn names<T: ToString>(self, names: impl IntoIterator<Item = T>) -> Self {
        names.into_iter().enumerate().fold(self, |line, (index, name)| {
            if index == 0 { line } else { line.text(", ") }.name(name)
        })
    }

    /// The first `limit` names, and how many more there are.
    pub fn some_names<T: ToString>(self, names: &[T], limit: usize) -> Self {
        let line = self.names(names.iter().take(limit).map(T::to_string));
        if names.len() > limit {
            line.text(format!(" and {} more", names.len() - limit))
        } else {
            line
        }
    }

    /// A command of this tool.
    pub fn command(self, arguments: impl std::fmt::Display) -> Self {
        self.code(format!("{} {arguments}", crate::ui::invocation()))
    }

    /// The same, with each place as a plain name.
    pub fn without_links(mut self) -> Self {
        for (style, _) in self.0.iter_mut().filter(|(style, _)| matches!(style, Style::Place(..))) {
            *style = Style::Name;
        }
        self
    }

    pub fn then(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }
}

impl<T: Into<String>> From<T> for Line {
    fn from(text: T) -> Self {
        Self::new().text(text.into())
    }
}
