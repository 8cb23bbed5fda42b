//! Dropping an arm of a `match`, or one alternative of a pattern.

use syn::Pat;
use syn::visit::{self, Visit};

use super::walk::Finder;
use super::{Form, MutationKind};
use crate::model::span::Span;
use crate::syntax::shapes::{only_panics, split_guard};

/// A longer list is a table, and each of its mutants would need a copy of it.
const MAX_ALTERNATIVES: usize = 32;

impl Finder<'_> {
    pub fn arms(&mut self, choice: &syn::ExprMatch) {
        self.visit_expr(&choice.expr);
        // Without one, what is dropped would be missing from the `match`.
        let catch_all = choice.arms.last().filter(|arm| takes_all(&arm.pat));
        for arm in &choice.arms {
            if only_panics(&arm.body) {
                continue;
            }
            self.note_if_conditional(arm);
            let body = self.code(self.span(&arm.body));
            let differs_from_last =
                catch_all.is_some_and(|last| self.code(self.span(&last.body)) != body);
            if let Some(guard) = split_guard(&arm.pat).1 {
                self.condition(guard, &[true, false]);
            } else if differs_from_last {
                self.arm(arm);
            }
            self.text(&arm.body);
            self.visit_expr(&arm.body);
        }
    }

    /// Drops each of its alternatives or, where it has none, all of it.
    fn arm(&mut self, arm: &syn::Arm) {
        if self.alternatives(&arm.pat) > 0 {
            return;
        }
        let (pattern, hints) = (self.span(&arm.pat), self.outline.pattern_hints(&arm.pat));
        let added = self.add(
            MutationKind::Arm,
            self.span(arm),
            "",
            Form::Unmatched { pattern, kept: None },
        );
        (added.lines, added.hints) = (pattern.start.line..=pattern.end.line, hints);
    }

    /// That of a `matches!`.
    pub fn pattern(&mut self, pattern: &Pat) {
        match split_guard(pattern).1 {
            Some(guard) => self.condition(guard, &[true]),
            None => drop(self.alternatives(pattern)),
        }
    }

    /// Returns how many it dropped.
    fn alternatives(&mut self, whole: &Pat) -> usize {
        let mut parts = Parts::default();
        parts.visit_pat(whole);
        let (pattern, mut dropped) = (self.span(whole), 0);
        for list in parts
            .lists
            .iter()
            .filter(|list| !parts.binds && (2..=MAX_ALTERNATIVES).contains(&list.len()))
        {
            for (index, alternative) in list.iter().enumerate() {
                // With the bar before it or, for the first, after it.
                let own = self.span(alternative);
                let span = match index {
                    0 => Span { start: own.start, end: self.span(list[1]).start },
                    _ => Span { start: self.span(list[index - 1]).end, end: own.end },
                };
                let Some(kept) = self.on_one_line(pattern, span, "") else { continue };
                let hints = self.outline.pattern_hints(alternative);
                let added = self.add(
                    MutationKind::Alternative,
                    span,
                    "",
                    Form::Unmatched { pattern, kept: Some(kept) },
                );
                (added.lines, added.hints) = (own.start.line..=own.end.line, hints);
                dropped += 1;
            }
        }
        dropped
    }
}

fn takes_all(pattern: &Pat) -> bool {
    match pattern {
        Pat::Wild(_) => true,
        Pat::Ident(name) => name.subpat.is_none() && is_variable(name),
        _ => false,
    }
}

/// Going by its case, since a constant or a variant is written alike.
fn is_variable(name: &syn::PatIdent) -> bool {
    !name.ident.to_string().starts_with(char::is_uppercase)
}

/// What a pattern is made of.
#[derive(Default)]
struct Parts<'a> {
    /// Of alternatives, at any depth.
    lists: Vec<Vec<&'a Pat>>,
    /// Whether it binds a variable, or may.
    binds: bool,
}

impl<'a> Visit<'a> for Parts<'a> {
    fn visit_pat(&mut self, pattern: &'a Pat) {
        match pattern {
            Pat::Or(either) => self.lists.push(either.cases.iter().collect()),
            Pat::Ident(name) => self.binds |= is_variable(name),
            _ => {}
        }
        visit::visit_pat(self, pattern);
    }
}
