//! Which code depends on which condition.
//!
//! rustc gives the missing `else` of an `if` a region on the block's closing brace, and the error
//! path of a `?` a region on the `?`. The scopes here are cut to match.

use syn::visit::Visit;
use syn::{BinOp, Expr, Pat, Stmt};

use super::guard::asks;
use super::names::last_name;
use super::outline::Outline;
use super::scope::{GuardOutcome, ScopeKind};
use super::shapes::{
    block_only_panics, diverges, is_writing, loop_counter, only_panics, split_guard,
};
use super::{Guard, Scope};
use crate::model::span::{Pos, Span};

impl Outline<'_> {
    pub fn scope(&mut self, kind: ScopeKind, span: Span, guard: Option<Guard>) -> &mut Scope {
        self.syntax.scopes.push(Scope {
            span,
            body: span,
            lead: span.start,
            trail: span.end,
            kind,
            guard,
            low_value: self.flow.low_value,
            only_panics: false,
            neighbour: None,
            variant: None,
        });
        self.syntax.scopes.last_mut().expect("just pushed")
    }

    /// Visits code in which an early exit skips everything up to `end`.
    pub fn within(&mut self, end: Pos, visit: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.flow.end, end);
        visit(self);
        self.flow.end = outer;
    }

    /// Visits `expr` if it branches, and says whether it did.
    pub fn control_flow(&mut self, expr: &Expr) -> bool {
        match expr {
            Expr::If(branch) => self.branch(branch),
            Expr::Match(choice) => self.arms(choice),
            Expr::While(repeat) => self.guarded_block(
                ScopeKind::Loop,
                &repeat.cond,
                &repeat.body,
                self.block(&repeat.body),
                None,
            ),
            Expr::ForLoop(repeat) => self.for_loop(repeat),
            Expr::Loop(repeat) => {
                self.within(self.block(&repeat.body).end, |this| this.visit_block(&repeat.body))
            }
            Expr::Block(block) if block.label.is_some() => {
                self.within(self.block(&block.block).end, |this| this.visit_block(&block.block))
            }
            Expr::Try(attempt) => self.question_mark(attempt),
            Expr::Binary(binary) if matches!(binary.op, BinOp::And(_) | BinOp::Or(_)) => {
                self.short_circuit(binary)
            }
            Expr::MethodCall(call)
                if call.args.iter().any(|arg| matches!(arg, Expr::Closure(_))) =>
            {
                self.adapter(call)
            }
            Expr::Closure(_) | Expr::Async(_) => self.closure(expr, None),
            _ => return false,
        }
        true
    }

    fn block(&self, block: &syn::Block) -> Span {
        self.span(&block.brace_token.span.join())
    }

    /// From `start` to the end of what an early exit would skip, but at least to `end`.
    fn onwards(&self, start: Pos, end: Pos) -> Span {
        Span { start, end: self.flow.end.max(end) }
    }

    fn branch(&mut self, branch: &syn::ExprIf) {
        let brace = self.span(&branch.then_branch.brace_token.span.close());
        let then = Span { start: self.block(&branch.then_branch).start, end: brace.start };
        let is_ladder = |condition| {
            self.condition(condition, GuardOutcome::True).hints.iter().any(super::Hint::is_boundary)
        };
        let next_step = match branch.else_branch.as_ref().map(|(_, other)| &**other) {
            Some(Expr::If(next)) if is_ladder(&branch.cond) && is_ladder(&next.cond) => {
                Some(self.block(&next.then_branch))
            }
            _ => None,
        };
        let guard = self.condition(&branch.cond, GuardOutcome::False);
        self.guarded_block(ScopeKind::Branch, &branch.cond, &branch.then_branch, then, next_step);

        let other = branch.else_branch.as_ref().map(|(_, other)| &**other);
        let own = other.map_or(brace, |other| self.span(other));
        let span =
            if diverges(&branch.then_branch) { self.onwards(own.start, own.end) } else { own };
        self.scope(ScopeKind::Branch, span, Some(guard)).only_panics =
            other.is_some_and(only_panics);
        if let Some(other) = other {
            // An early exit from an `else if` skips all that the missing `else` leads to.
            self.within(if let Expr::If(_) = other { span.end } else { own.end }, |this| {
                this.visit_expr(other)
            });
        }
    }

    /// A block that runs when all of a chain of `&&` holds.
    fn guarded_block(
        &mut self,
        kind: ScopeKind,
        condition: &Expr,
        body: &syn::Block,
        span: Span,
        neighbour: Option<Span>,
    ) {
        let (lead, locals) = (self.span(condition).start, self.flow.locals.clone());
        let guard = self.condition(condition, GuardOutcome::True);
        self.conjunction(kind, condition, span, lead);
        let scope = self.scope(kind, span, Some(guard));
        (scope.lead, scope.neighbour) = (lead, neighbour);
        scope.only_panics = block_only_panics(body);
        self.within(span.end, |this| this.visit_block(body));
        self.flow.locals = locals;
    }

    /// Makes each later operand of a chain of `&&`, and the `body` after it, depend on those before.
    fn conjunction(&mut self, kind: ScopeKind, condition: &Expr, body: Span, lead: Pos) {
        let last = match condition {
            Expr::Binary(both) if matches!(both.op, BinOp::And(_)) => {
                let guard = self.condition(&both.left, GuardOutcome::True);
                self.conjunction(kind, &both.left, body, lead);
                let scope = self.scope(kind, self.span(&both.right).join(body), Some(guard));
                (scope.lead, scope.body) = (lead, body);
                &both.right
            }
            only => only,
        };
        self.within(self.span(last).end, |this| this.visit_expr(last));
    }

    fn short_circuit(&mut self, binary: &syn::ExprBinary) {
        let needs =
            if let BinOp::And(_) = binary.op { GuardOutcome::True } else { GuardOutcome::False };
        let (guard, right) = (self.condition(&binary.left, needs), self.span(&binary.right));
        self.visit_expr(&binary.left);
        self.scope(ScopeKind::Condition, right, Some(guard));
        self.within(right.end, |this| this.visit_expr(&binary.right));
    }

    fn arms(&mut self, choice: &syn::ExprMatch) {
        let subject = self.span(&choice.expr);
        self.within(subject.end, |this| this.visit_expr(&choice.expr));
        let reached_in = self.span(&choice.brace_token.span.join());
        let on_setting = self.on_setting(&choice.expr);
        let mut previous: Option<(Span, bool)> = None;
        for (index, arm) in choice.arms.iter().enumerate() {
            let (pattern, condition) = split_guard(&arm.pat);
            let (span, body) =
                (self.span(&arm.pat).join(self.span(&arm.body)), self.span(&arm.body));
            let matching = |this: &Self, pattern: &Pat| Guard {
                span: this.span(pattern),
                subject: Some(subject),
                needs: GuardOutcome::Match,
                reached_in,
                reached_anywhere: true,
                hints: this.arm_hints(pattern, &choice.arms[..index]),
                // The arm needs its `if` as much as its pattern.
                on_setting: on_setting || condition.is_some_and(|test| this.on_setting(test)),
                asks: condition.and_then(asks).unwrap_or_default(),
            };
            let guard = matching(self, pattern);
            let numeric = guard.hints.iter().any(super::Hint::is_boundary);
            let neighbour_if =
                |numeric: bool| previous.filter(|&(_, also)| numeric && also).map(|(span, _)| span);
            // A range that a value falls outside of may still run a region of its pattern.
            if condition.is_none() {
                let scope = self.scope(ScopeKind::Arm, body, Some(guard.clone()));
                (scope.lead, scope.body) = (span.start, span);
                scope.only_panics = only_panics(&arm.body);
                scope.neighbour = neighbour_if(numeric);
            }
            let scope = self.scope(ScopeKind::Arm, span, Some(guard));
            scope.only_panics = only_panics(&arm.body);
            scope.variant = match pattern {
                Pat::Path(syn::PatPath { path, .. })
                | Pat::TupleStruct(syn::PatTupleStruct { path, .. })
                | Pat::Struct(syn::PatStruct { path, .. }) => Some(last_name(path)),
                _ => None,
            };
            scope.neighbour = neighbour_if(numeric);
            previous = Some((span, numeric));

            if let Pat::Or(alternatives) = pattern {
                for alternative in &alternatives.cases {
                    let guard = matching(self, alternative);
                    self.scope(ScopeKind::Pattern, guard.span, Some(guard)).neighbour = Some(body);
                }
            }
            let locals = self.flow.locals.clone();
            self.visit_pat(pattern);
            if let Some(condition) = condition {
                let guard = self.condition(condition, GuardOutcome::True);
                self.conjunction(ScopeKind::Arm, condition, body, span.start);
                let scope = self.scope(ScopeKind::Arm, body, Some(guard));
                scope.lead = span.start;
                scope.only_panics = only_panics(&arm.body);
            }
            self.mark_conditions(&arm.attrs, arm);
            let statement = std::mem::replace(&mut self.flow.statement, body.start);
            self.within(body.end, |this| this.visit_expr(&arm.body));
            (self.flow.locals, self.flow.statement) = (locals, statement);
        }
    }

    fn for_loop(&mut self, repeat: &syn::ExprForLoop) {
        let (guard, body, lead) = (
            self.outcome(&repeat.expr, GuardOutcome::Item),
            self.block(&repeat.body),
            self.span(&repeat.pat).start,
        );
        self.within(guard.span.end, |this| this.visit_expr(&repeat.expr));
        self.visit_pat(&repeat.pat);
        self.scope(ScopeKind::Loop, body, Some(guard)).lead = lead;
        let outer = self.flow.counters.len();
        self.flow.counters.extend(loop_counter(repeat));
        self.within(body.end, |this| this.visit_block(&repeat.body));
        self.flow.counters.truncate(outer);
    }

    fn question_mark(&mut self, attempt: &syn::ExprTry) {
        self.visit_expr(&attempt.expr);
        let (mark, guard) = (
            self.span(&attempt.question_token),
            self.outcome(&attempt.expr, GuardOutcome::Failure),
        );
        self.rest(mark.end, Guard { needs: GuardOutcome::Success, ..guard.clone() });
        let is_low_value = is_writing(&attempt.expr, self.flow.fails);
        self.scope(ScopeKind::QuestionMark, mark, Some(guard)).low_value |= is_low_value;
    }

    pub fn let_else(&mut self, local: &syn::Local, init: &syn::LocalInit) {
        let Some((_, otherwise)) = &init.diverge else { return };
        let span = self.span(otherwise);
        let guard = Guard {
            span: Span { start: self.span(&local.let_token).start, end: self.span(&init.expr).end },
            hints: super::Hint::for_match(self.pattern_hints(&local.pat), false),
            ..self.outcome(&init.expr, GuardOutcome::False)
        };
        self.rest(span.end, Guard { needs: GuardOutcome::True, ..guard.clone() });
        self.scope(ScopeKind::Branch, span, Some(guard)).only_panics = only_panics(otherwise);
        self.within(span.end, |this| this.visit_expr(otherwise));
    }

    /// The code after a loop or a choice runs only if that ever comes to its end.
    pub fn after_statement(&mut self, statement: &Stmt, span: Span) {
        let expr = match statement {
            Stmt::Expr(expr, _) => expr,
            Stmt::Local(syn::Local { init: Some(init), .. }) if init.diverge.is_none() => {
                &*init.expr
            }
            _ => return,
        };
        let head = match expr {
            Expr::If(branch) if branch.else_branch.is_some() => {
                self.span(&branch.if_token).join(self.span(&branch.cond))
            }
            Expr::Match(choice) => self.span(&choice.match_token).join(self.span(&choice.expr)),
            Expr::While(repeat) => self.span(&repeat.while_token).join(self.span(&repeat.cond)),
            Expr::ForLoop(repeat) => self.span(&repeat.for_token).join(self.span(&repeat.expr)),
            Expr::Loop(repeat) => self.span(&repeat.loop_token),
            _ => return,
        };
        self.flow.statement = span.start;
        self.rest(
            span.end,
            Guard {
                asks: Vec::new(),
                span: head,
                subject: None,
                needs: GuardOutcome::End,
                reached_in: span,
                reached_anywhere: true,
                hints: Vec::new(),
                on_setting: false,
            },
        );
    }

    fn rest(&mut self, start: Pos, guard: Guard) {
        let lead = self.flow.statement;
        self.scope(ScopeKind::Rest, self.onwards(start, start), Some(guard)).lead = lead;
    }

    /// A method such as `map_err`, whose receiver decides whether its closure is called.
    fn adapter(&mut self, call: &syn::ExprMethodCall) {
        self.visit_expr(&call.receiver);
        for (index, argument) in call.args.iter().enumerate() {
            let guard = match (call.method.to_string().as_str(), index) {
                (
                    "map_err" | "inspect_err" | "or_else" | "ok_or_else" | "unwrap_or_else"
                    | "with_context" | "is_err_and" | "map_or_else",
                    0,
                ) => Some(self.outcome(&call.receiver, GuardOutcome::Failure)),
                ("then", 0) => Some(self.condition(&call.receiver, GuardOutcome::True)),
                (
                    "map" | "map_or" | "map_or_else" | "and_then" | "is_some_and" | "is_none_or"
                    | "is_ok_and" | "filter" | "filter_map" | "flat_map" | "for_each" | "any"
                    | "all" | "find" | "find_map" | "position" | "fold" | "take_while"
                    | "skip_while" | "retain",
                    _,
                ) => Some(self.outcome(&call.receiver, GuardOutcome::Item)),
                _ => None,
            };
            if let Expr::Closure(_) = argument {
                self.closure(argument, guard)
            } else {
                self.visit_expr(argument)
            }
        }
    }

    fn closure(&mut self, closure: &Expr, guard: Option<Guard>) {
        let (span, locals, statement) =
            (self.span(closure), self.flow.locals.clone(), self.flow.statement);
        self.scope(ScopeKind::Closure, span, guard).only_panics =
            matches!(closure, Expr::Closure(closure) if only_panics(&closure.body));
        self.flow.statement = span.start;
        // The closing brace of a block runs on every way out of it.
        let end = if self.text.slice(span).ends_with('}') {
            Pos { column: span.end.column - 1, ..span.end }
        } else {
            span.end
        };
        self.within(end, |this| syn::visit::visit_expr(this, closure));
        (self.flow.locals, self.flow.statement) = (locals, statement);
    }
}
