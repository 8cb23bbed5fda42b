//! Mutations of arithmetic, numbers, and the text that output is built from.

use syn::punctuated::Punctuated;
use syn::visit;
use syn::{BinOp, Expr, Lit, Token};

use super::MutationKind;
use super::effects::OUTPUT_MACROS;
use super::walk::Finder;
use crate::syntax::names::last_name;

impl Finder<'_> {
    /// Each operator becomes one of the same precedence, so that the edit regroups nothing.
    pub fn arithmetic(&mut self, binary: &syn::ExprBinary) {
        let mutated = match binary.op {
            BinOp::Add(_) => "-",
            BinOp::Sub(_) => "+",
            BinOp::Mul(_) | BinOp::Rem(_) => "/",
            BinOp::Div(_) => "*",
            BinOp::AddAssign(_) => "-=",
            BinOp::SubAssign(_) => "+=",
            BinOp::MulAssign(_) | BinOp::RemAssign(_) => "/=",
            BinOp::DivAssign(_) => "*=",
            _ => return visit::visit_expr_binary(self, binary),
        };
        let is_constant =
            [&binary.left, &binary.right].iter().all(|side| self.outline.term(side).is_some());
        let joins_text = matches!(
            &*binary.right,
            Expr::Reference(_) | Expr::Lit(syn::ExprLit { lit: Lit::Str(_), .. })
        );
        if !is_constant && !joins_text {
            let operands = self.operands(binary);
            self.add_to_copy(MutationKind::Arithmetic, operands.whole, operands.operator, mutated);
        }
        self.text(&binary.right);
        visit::visit_expr_binary(self, binary);
    }

    /// A number that is not written in decimal is a pattern of bits, and is left alone.
    pub fn number(&mut self, literal: &Lit) {
        let Lit::Int(number) = literal else { return };
        let span = self.span(number);
        let Ok(value) = number.base10_parse::<u64>() else { return };
        if self.keeps_numbers
            || ["0x", "0o", "0b"].iter().any(|base| self.code(span).starts_with(base))
        {
            return;
        }
        let may_be_a_maximum = value >= 127 && value & value.wrapping_add(1) == 0;
        let neighbour = if may_be_a_maximum { value - 1 } else { value + 1 };
        self.add_to_copy(
            MutationKind::Number,
            span,
            span,
            &format!("{neighbour}{}", number.suffix()),
        );
    }

    /// Adds a letter to `expr`, if it is a string literal.
    pub fn text(&mut self, expr: &Expr) {
        if let Some(longer) = self.with_a_letter(expr) {
            let span = self.span(expr);
            self.add_to_copy(MutationKind::Text, span, span, &longer);
        }
    }

    /// Does so where a call makes a `String` of the literal, or adds it to one.
    pub fn text_in_call(&mut self, call: &Expr) {
        match call {
            Expr::MethodCall(call) => match (call.method.to_string().as_str(), call.args.first()) {
                ("to_owned" | "to_string" | "into", None) => self.text(&call.receiver),
                ("push_str" | "write_str" | "pad", Some(text)) => self.text(text),
                _ => {}
            },
            Expr::Call(call)
                if call.args.len() == 1 && self.code(self.span(&call.func)) == "String::from" =>
            {
                self.text(&call.args[0])
            }
            _ => {}
        }
    }

    pub fn format_string(&mut self, mac: &syn::Macro, arguments: &Punctuated<Expr, Token![,]>) {
        if let Some(template) = template_of(mac, arguments)
            && let Some(longer) = self.with_a_letter(template)
        {
            self.add_to_copy(MutationKind::Text, self.span(mac), self.span(template), &longer);
        }
    }

    fn with_a_letter(&self, expr: &Expr) -> Option<String> {
        let Expr::Lit(syn::ExprLit { lit: Lit::Str(_), .. }) = expr else { return None };
        let (text, closing) = self.code(self.span(expr)).rsplit_once('"')?;
        Some(format!("{text}X\"{closing}"))
    }
}

/// The format string of a call of one of [`OUTPUT_MACROS`], if that can stand as an expression.
pub fn template_of<'a>(
    mac: &syn::Macro,
    arguments: &'a Punctuated<Expr, Token![,]>,
) -> Option<&'a Expr> {
    let name = last_name(&mac.path);
    if !OUTPUT_MACROS.contains(&name.as_str())
        || matches!(mac.delimiter, syn::MacroDelimiter::Brace(_))
    {
        return None;
    }
    arguments.iter().nth(if name.starts_with("write") { 1 } else { 0 })
}
