//! Accounting for every line that a change added or edited: it ran, it did not, or there is a reason
//! why nothing is known.

use std::collections::BTreeSet;

use camino::Utf8Path;

use super::history::{EditSite, History};
use crate::model::report::{Reason, Unmeasured};
use crate::model::run::{Granularity, LineCoverage, MeasuredFile, RegionId, Run, find_line};
use crate::model::span::{Pos, Span};
use crate::syntax::FunctionItem;
use crate::syntax::tree::ItemKind;
use crate::workspace::sources::{Source, may_be_code};

/// The new lines of one file.
#[derive(Default)]
pub struct Patch {
    /// Those with coverage data, in order, each with the regions that decide whether it ran.
    pub measured: Vec<(u32, Vec<RegionId>)>,
    pub unmeasured: Vec<Unmeasured>,
    /// How many only declare a new type, import or module.
    pub declarations: u64,
    /// How many are left out by a comment.
    pub excluded: u64,
}

/// A changed file of the head.
pub struct Changed<'a> {
    pub run: &'a Run,
    pub path: &'a Utf8Path,
    /// `None` if the run has no code in it.
    pub file: Option<&'a MeasuredFile>,
    pub lines: &'a [LineCoverage],
    pub source: Option<&'a Source>,
    pub history: &'a History<'a>,
}

enum Account {
    Measured(Vec<RegionId>),
    Unmeasured(Reason),
    Declaration,
    Excluded,
    /// It is test code, or part of a statement that is counted on another line.
    Nothing,
}

impl Changed<'_> {
    pub fn patch(&self) -> Patch {
        let counted: BTreeSet<_> =
            self.history.new_lines().filter(|number| self.line(*number).is_some()).collect();
        let mut patch = Patch::default();
        for number in self.history.new_lines() {
            let edit = self.history.edits.get(&number);
            let account = match edit {
                _ if self.source.is_some_and(|source| source.excluded.contains(&number)) => {
                    Account::Excluded
                }
                Some(edit) => self.account_for_rust(number, edit, &counted),
                None => self.account_for_text(number),
            };
            match account {
                Account::Measured(regions) => patch.measured.push((number, regions)),
                Account::Unmeasured(reason) => {
                    self.add_unmeasured(&mut patch.unmeasured, number, edit, reason)
                }
                Account::Declaration => patch.declarations += 1,
                Account::Excluded => patch.excluded += 1,
                Account::Nothing => {}
            }
        }
        patch
    }

    fn account_for_text(&self, number: u32) -> Account {
        match self.line(number) {
            Some(line) => Account::Measured(line.regions().collect()),
            None if self.source.is_some_and(|source| !may_be_code(source.text.line(number))) => {
                Account::Nothing
            }
            None if self.path.extension() == Some("rs") => Account::Unmeasured(Reason::Unparsed),
            None => Account::Unmeasured(Reason::NoData),
        }
    }

    /// `counted` has the new lines that the run has a count for.
    fn account_for_rust(&self, number: u32, edit: &EditSite, counted: &BTreeSet<u32>) -> Account {
        let line = self.line(number);
        let syntax = self.source.and_then(|source| source.syntax.as_ref());
        if line.is_none() && syntax.is_some_and(|syntax| syntax.is_test_code(edit.at)) {
            return Account::Nothing;
        }
        if line.is_none()
            && let Some(code) = self.run.code_without_data_at(self.path, edit.at)
        {
            return Account::Unmeasured(code.reason);
        }
        // A region that spans such code would lend it a count that says nothing about it.
        let starts_no_region = self.first_region(Span::lines(number, number)).is_none();
        match edit.item {
            ItemKind::Declaration if starts_no_region && edit.is_addition => {
                return Account::Declaration;
            }
            ItemKind::Declaration if starts_no_region => {
                return Account::Unmeasured(Reason::Declaration);
            }
            ItemKind::Constant if self.first_region(edit.item_span).is_none() => {
                return Account::Unmeasured(Reason::Constant);
            }
            _ => {}
        }
        let no_data = match edit.item {
            ItemKind::Macro => Reason::Macro,
            ItemKind::Unparsed => Reason::Unparsed,
            _ => Reason::NoData,
        };
        if let Some(function) = self.function(edit).filter(|function| !function.is_macro)
            && self.file.is_none_or(|file| !self.run.has_data(file, function.span, function.body))
        {
            let known = self.run.code_without_data_at(self.path, function.body);
            let was_compiled = edit.item != ItemKind::Function
                || self.first_region(function.span).is_some()
                || known.is_some_and(|code| code.reason != Reason::NotCompiled);
            return Account::Unmeasured(if was_compiled { no_data } else { Reason::NotCompiled });
        }
        if edit.gates.iter().any(|gate| self.first_region(*gate).is_none()) {
            return Account::Unmeasured(Reason::NotCompiled);
        }
        // rustc gives no region to a closure such as `|_| Error::Empty`, so its line's count is not its own.
        if edit.conditional.is_some_and(|span| self.first_region(span).is_none()) {
            return Account::Unmeasured(no_data);
        }
        if let Some(line) = line {
            return Account::Measured(line.regions().collect());
        }
        // rustc counts a statement where it starts, so a later line of a string has no count of its own.
        let owner = edit.around.iter().find_map(|span| Some((span, self.first_region(*span)?)));
        match owner.filter(|(span, _)| edit.item == ItemKind::Function || **span != edit.item_span)
        {
            Some((span, _)) if counted.range(span.start.line..=span.end.line).next().is_some() => {
                Account::Nothing
            }
            Some((_, region)) => Account::Measured(vec![region]),
            None if edit.item == ItemKind::Constant => Account::Unmeasured(Reason::Constant),
            None => Account::Unmeasured(no_data),
        }
    }

    fn line(&self, number: u32) -> Option<&LineCoverage> {
        find_line(self.lines, number)
    }

    fn first_region(&self, span: Span) -> Option<RegionId> {
        let span = if self.run.granularity == Granularity::Lines {
            Span::lines(span.start.line, span.end.line)
        } else {
            span
        };
        self.run.regions_in(self.file?, span).next()
    }

    fn function(&self, edit: &EditSite) -> Option<&FunctionItem> {
        let syntax = self.source?.syntax.as_ref()?;
        // A function's attributes come before its span, and its last token is in it.
        let end = edit.item_span.end;
        let inside = if edit.item == ItemKind::Function {
            Pos { column: end.column - 1, ..end }
        } else {
            edit.at
        };
        syntax.function_at(inside).map(|index| &syntax.functions[index])
    }

    /// Lines of one function with one reason are one entry.
    fn add_unmeasured(
        &self,
        entries: &mut Vec<Unmeasured>,
        line: u32,
        edit: Option<&EditSite>,
        reason: Reason,
    ) {
        let function = edit.and_then(|edit| self.function(edit)).map(FunctionItem::title);
        match entries.last_mut() {
            Some(last)
                if last.reason == reason
                    && last.function == function
                    && (function.is_some() || line <= last.end_line + 2) =>
            {
                (last.end_line, last.lines) = (line, last.lines + 1);
            }
            _ => entries.push(Unmeasured {
                file: self.path.to_owned(),
                line,
                end_line: line,
                lines: 1,
                function,
                reason,
            }),
        }
    }
}
