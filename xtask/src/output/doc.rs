//! A document that can be shown in a terminal or as Markdown. All escaping is left to those two.

use camino::{Utf8Path, Utf8PathBuf};

use crate::support::redact;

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
    Entry(Line, Vec<Labelled>),
    Table(Table),
    /// Lines that start with `-`, `+` or something else.
    Diff(String),
    /// Hidden behind its title, where the medium can do that.
    Folded(&'static str, Doc),
}

#[derive(Default, Clone)]
pub struct Line(pub Vec<(Style, String)>);

/// A line, and the word or two that stand before it.
pub type Labelled = (&'static str, Line);

#[derive(Clone, PartialEq)]
pub enum Style {
    Plain,
    /// What a returning reader can skip.
    Dim,
    Strong,
    Alarm,
    /// A name or a path: the user's text.
    Name,
    /// Source or a command, which needs quotes within a sentence.
    Code,
    /// A name that stands for these lines of this file.
    Place(Utf8PathBuf, u32, u32),
}

/// How much of a result is shown.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    /// As much as fits on a screen.
    Brief,
    All,
}

impl Detail {
    /// How many of some things are shown, if `brief` of them are in a brief result.
    pub fn limit(self, brief: usize) -> usize {
        if self == Self::Brief { brief } else { usize::MAX }
    }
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
        if !lines.is_empty() {
            self.blocks.push(Block::Lines(lines));
        }
    }

    pub fn entry(&mut self, head: Line, details: Vec<Labelled>) {
        self.blocks.push(Block::Entry(head, details));
    }

    pub fn diff(&mut self, text: String) {
        self.blocks.push(Block::Diff(redact::text(&text).into_owned()));
    }

    pub fn fold(&mut self, title: &'static str, content: Self) {
        if !content.blocks.is_empty() {
            self.blocks.push(Block::Folded(title, content));
        }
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
            let mut shown: Vec<_> = lines.by_ref().take(limit).collect();
            if lines.peek().is_some() {
                shown.push(format!("and {} more", lines.count()).into());
            }
            self.heading(heading);
            self.lines(shown);
        }
    }

    pub fn table(&mut self, table: Table) {
        if !table.rows.is_empty() {
            self.blocks.push(Block::Table(table));
        }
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

    pub fn dim(self, text: impl ToString) -> Self {
        self.with(Style::Dim, text)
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

    /// Adds " in" and a function's name, if there is one.
    pub fn in_function(self, function: Option<&str>) -> Self {
        match function {
            Some(name) => self.text(" in ").name(name),
            None => self,
        }
    }

    /// Names with commas between them.
    pub fn names<T: ToString>(mut self, names: impl IntoIterator<Item = T>) -> Self {
        for (index, name) in names.into_iter().enumerate() {
            self = if index == 0 { self.name(name) } else { self.text(", ").name(name) };
        }
        self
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
        self.code(format!("{} {arguments}", crate::support::ui::invocation()))
    }

    /// Its text, with no styles.
    pub fn plain(&self) -> String {
        self.0.iter().map(|(_, text)| text.as_str()).collect()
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
