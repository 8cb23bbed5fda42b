//! Finding the product code that rustc gave no counts, so that it is named and is in no figure.

use camino::Utf8Path;

use crate::model::report::Reason;
use crate::model::run::{CodeWithoutData, LineCoverage, MeasuredFile, Regions, Run, find_line};
use crate::model::span::{Pos, Span};
use crate::syntax::{FunctionItem, MacroCode, ScopeKind, Syntax};
use crate::workspace::project::Project;
use crate::workspace::roles::SourceRoles;
use crate::workspace::sources::{Source, Sources, may_be_code};

/// `run` with its `without_data`, and less the few regions that such functions have. Those of a signature and two
/// braces would show a function as fully covered, whatever its body did.
pub fn set_aside(project: &Project, roles: &SourceRoles, sources: &Sources, run: Run) -> Run {
    let mut found = Vec::new();
    let mut dropped = Regions::new();
    for (path, source) in sources.iter() {
        let Some(syntax) = &source.syntax else { continue };
        let file = run.file(path);
        if file.is_none() && roles.path_of(project, &project.root.join(path)).is_none() {
            continue;
        }
        let counts =
            |pos: Pos| roles.counts(Some(source), pos) && !source.excluded.contains(&pos.line);
        let measured = MeasuredSource { run: &run, path, file, source, syntax };

        let mut in_file = Vec::new();
        for function in syntax.functions.iter().filter(|function| !function.is_macro) {
            if counts(function.span.start) {
                in_file.extend(measured.function_without_data(function, &mut dropped));
            }
        }
        let lines = file.map(|file| run.lines(file)).unwrap_or_default();
        for call in syntax.macro_code.iter().filter(|call| counts(call.span.start)) {
            let is_named = in_file.iter().any(|code| code.span.contains(call.span.start));
            if !is_named {
                in_file.extend(measured.call_without_data(call, &lines));
            }
        }
        found.extend(in_file);
    }
    found.sort();
    let mut run = run.without_regions(&dropped);
    run.without_data = found;
    run
}

/// One Rust file, and what the run has of it.
struct MeasuredSource<'a> {
    run: &'a Run,
    path: &'a Utf8Path,
    /// `None` if the run has no code in it.
    file: Option<&'a MeasuredFile>,
    source: &'a Source,
    syntax: &'a Syntax,
}

impl MeasuredSource<'_> {
    /// Adds the regions that such a function has to `dropped`.
    fn function_without_data(
        &self,
        function: &FunctionItem,
        dropped: &mut Regions,
    ) -> Option<CodeWithoutData> {
        let regions = self.file.map_or(0..0, |file| self.run.regions_in(file, function.span));
        let mut spans = regions.clone().map(|id| self.run.regions[id as usize].span);
        let reason = if regions.is_empty() {
            let is_conditional =
                self.syntax.conditional.iter().any(|span| span.contains(function.body));
            if is_conditional { Reason::NotCompiled } else { Reason::NoData }
        } else if self
            .file
            .is_some_and(|file| !self.run.has_data(file, function.span, function.body))
            || function.has_statements
                && !spans.any(|span| self.counts_body(function, span))
                && !self.is_in_macro_definition(function.body)
        {
            Reason::NoData
        } else {
            return None;
        };
        dropped.insert_range(regions);
        Some(CodeWithoutData {
            file: self.path.to_owned(),
            span: function.span,
            body: function.body,
            name: function.title(),
            reason,
            lines: self.lines_of_code(function.span).count() as u64,
        })
    }

    /// The code in a `macro_rules!` is a template, whose regions depend on what the macro is given.
    fn is_in_macro_definition(&self, pos: Pos) -> bool {
        self.syntax.functions.iter().any(|item| item.is_macro && item.span.contains(pos))
    }

    /// Whether a region counts some of the function's own statements. An attribute macro that moves them into a closure or
    /// an async block leaves regions only for the signature, the braces, and the closures that were written there.
    fn counts_body(&self, function: &FunctionItem, region: Span) -> bool {
        let first = self.syntax.scopes.partition_point(|scope| scope.span.start < function.body);
        let mut around =
            self.syntax.scopes[first..].iter().take_while(|scope| scope.span.start <= region.start);
        let is_in_closure = around
            .any(|scope| scope.kind == ScopeKind::Closure && scope.span.contains(region.start));
        let is_brace = matches!(self.source.text.slice(region), "{" | "}");
        // An older rustc has one region from the signature to the first branch.
        region.end > function.body && !is_brace && !is_in_closure
    }

    /// `counted` has the lines of the file that have a count.
    fn call_without_data(
        &self,
        call: &MacroCode,
        counted: &[LineCoverage],
    ) -> Option<CodeWithoutData> {
        let has_no_count = |number: &u32| find_line(counted, *number).is_none();
        // A closure that is written in the call has counts either way, and a line such as `match` may have none.
        let uncounted = call.code_lines.iter().filter(|line| has_no_count(line)).count();
        if 2 * uncounted <= call.code_lines.len()
            || self.is_in_macro_definition(call.span.start)
            || self.is_switched_off(call.span.start)
        {
            return None;
        }
        Some(CodeWithoutData {
            file: self.path.to_owned(),
            span: call.span,
            body: call.span.start,
            name: call.name.clone(),
            reason: Reason::Macro,
            lines: self.lines_of_code(call.span).filter(has_no_count).count() as u64,
        })
    }

    /// Whether `pos` is in a statement or an arm that a `cfg` has left out. Outside a function, having no regions does
    /// not show that.
    fn is_switched_off(&self, pos: Pos) -> bool {
        let has_regions =
            |span| self.file.is_some_and(|file| !self.run.regions_in(file, span).is_empty());
        let mut around = self.syntax.conditional.iter().filter(|span| span.contains(pos));
        around.any(|span| self.syntax.function_at(span.start).is_some() && !has_regions(*span))
    }

    fn lines_of_code(&self, span: Span) -> impl Iterator<Item = u32> {
        (span.start.line..=span.end.line).filter(|number| {
            may_be_code(self.source.text.line(*number)) && !self.source.excluded.contains(number)
        })
    }
}
