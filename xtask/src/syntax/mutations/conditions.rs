//! Mutations of conditions, comparisons and logical operators.

use syn::visit::{self, Visit};
use syn::{BinOp, Expr};

use super::effects::{is_low_value_block, only_reads};
use super::walk::Finder;
use super::{Form, MutationKind, Operands};
use crate::model::span::Span;
use crate::syntax::shapes::{block_only_panics, only_panics};

/// What an `&&` or `||` is an operand of, with no parentheses between.
#[derive(Clone, Copy, PartialEq)]
enum Parent {
    And,
    Other,
}

impl Finder<'_> {
    pub fn branch(&mut self, branch: &syn::ExprIf) {
        let otherwise = branch.else_branch.as_ref().map(|(_, other)| &**other);
        let asserts = block_only_panics(&branch.then_branch) || otherwise.is_some_and(only_panics);
        let only_logs = otherwise.is_none() && is_low_value_block(&branch.then_branch);
        if !asserts && !only_logs {
            self.condition(&branch.cond, &[true, false]);
        }
        self.visit_block(&branch.then_branch);
        if let Some(otherwise) = otherwise {
            self.visit_expr(otherwise);
        }
    }

    /// Forces a condition or a guard to each of `values`, and visits it.
    pub fn condition(&mut self, condition: &Expr, values: &[bool]) {
        if binds(condition) {
            return self.chain(condition, values);
        }
        let span = self.span(condition);
        if matches!(condition, Expr::Lit(_)) || self.code(span).contains("cfg!") {
            return;
        }
        for &value in values {
            let form = Form::Forced { condition: span, value, only_reads: only_reads(condition) };
            let hints = self.outline.hints(condition, !value);
            self.add(MutationKind::Condition, span, value.to_string(), form).hints = hints;
        }
        // Inverting it would show nothing that forcing it both ways does not.
        match condition {
            Expr::Unary(not) => self.visit_expr(&not.expr),
            Expr::Binary(equality) if matches!(equality.op, BinOp::Eq(_) | BinOp::Ne(_)) => {
                self.with_numbers_kept(|this| visit::visit_expr_binary(this, equality))
            }
            _ => self.visit_expr(condition),
        }
    }

    /// A condition with a `let` has no value as a whole, so its other operands are forced one by one.
    fn chain(&mut self, condition: &Expr, values: &[bool]) {
        match condition {
            Expr::Let(binding) => self.visit_expr(&binding.expr),
            Expr::Binary(both) if binds(condition) => {
                self.chain(&both.left, values);
                self.chain(&both.right, values);
            }
            operand => self.condition(operand, values),
        }
    }

    pub fn negation(&mut self, negation: &Expr) {
        let expr = self.span(negation);
        let Expr::Unary(not) = negation else { return };
        if self.outline.term(&not.expr).is_none() {
            self.add(MutationKind::Negation, self.span(&not.op), "", Form::Inverted { expr });
            self.visit_expr(&not.expr);
        }
    }

    pub fn binary(&mut self, binary: &syn::ExprBinary) {
        let Operands { whole, operator } = self.operands(binary);
        match binary.op {
            BinOp::And(_) | BinOp::Or(_) => return self.connective(binary, Parent::Other),
            BinOp::Lt(_) => self.boundary(binary, "<="),
            BinOp::Le(_) => self.boundary(binary, "<"),
            BinOp::Gt(_) => self.boundary(binary, ">="),
            BinOp::Ge(_) => self.boundary(binary, ">"),
            BinOp::Eq(_) => drop(self.add(
                MutationKind::Negation,
                operator,
                "!=",
                Form::Inverted { expr: whole },
            )),
            BinOp::Ne(_) => drop(self.add(
                MutationKind::Negation,
                operator,
                "==",
                Form::Inverted { expr: whole },
            )),
            _ => return self.arithmetic(binary),
        }
        // A comparison's own mutation stands for that of its limit.
        self.with_numbers_kept(|this| visit::visit_expr_binary(this, binary));
    }

    pub fn operands(&self, binary: &syn::ExprBinary) -> Operands {
        Operands {
            whole: self.span(&binary.left).join(self.span(&binary.right)),
            operator: self.span(&binary.op),
        }
    }

    fn boundary(&mut self, binary: &syn::ExprBinary, mutated: &'static str) {
        let (operands, hints) =
            (self.operands(binary), self.outline.hints(&Expr::Binary(binary.clone()), true));
        // `x as u8 < y` would open a list of types.
        if mutated == "<" && self.code(self.span(&binary.left)).rsplit(' ').nth(1) == Some("as") {
            return;
        }
        let added = if only_reads(&binary.right) || self.outline.term(&binary.left).is_some() {
            let form = Form::Comparison { operands, mutated };
            Some(self.add(MutationKind::Boundary, operands.operator, mutated, form))
        } else {
            self.add_to_copy(MutationKind::Boundary, operands.whole, operands.operator, mutated)
        };
        if let Some(mutation) = added {
            mutation.hints = hints;
        }
    }

    /// The two operators differ in precedence, so the edit gets parentheses where it would regroup others.
    fn connective(&mut self, binary: &syn::ExprBinary, parent: Parent) {
        let (operands, is_and) = (self.operands(binary), matches!(binary.op, BinOp::And(_)));
        let Operands { whole, operator } = operands;
        let left = self.span(&binary.left);
        let (span, replacement) = if is_and && parent == Parent::And {
            (whole, format!("({})", self.edited(whole, operator, "||")))
        } else if is_and {
            (operator, "||".to_owned())
        } else if matches!(&*binary.left, Expr::Binary(inner) if matches!(inner.op, BinOp::Or(_))) {
            let rest = self.edited(Span { start: left.end, end: whole.end }, operator, "&&");
            (whole, format!("({}){rest}", self.code(left)))
        } else {
            (operator, "&&".to_owned())
        };
        if !self.code(whole).contains("cfg!") {
            self.add(MutationKind::Logic, span, replacement, Form::Connective { operands, is_and });
        }
        for operand in [&*binary.left, &*binary.right] {
            match operand {
                Expr::Binary(inner) if matches!(inner.op, BinOp::And(_) | BinOp::Or(_)) => {
                    self.connective(inner, if is_and { Parent::And } else { Parent::Other })
                }
                _ => self.visit_expr(operand),
            }
        }
    }
}

/// Whether the condition has a `let`.
pub fn binds(condition: &Expr) -> bool {
    match condition {
        Expr::Let(_) => true,
        Expr::Binary(both) => {
            matches!(both.op, BinOp::And(_)) && (binds(&both.left) || binds(&both.right))
        }
        _ => false,
    }
}
