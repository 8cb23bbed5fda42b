//! Dropping a statement, or the whole body of a function.

use syn::{Expr, Stmt};

use super::conditions::binds;
use super::effects::{OUTPUT_MACROS, assigns, is_housekeeping, is_low_value_block};
use super::walk::{Finder, words};
use super::{Form, MutationKind};
use crate::model::span::Span;
use crate::syntax::names::last_name;
use crate::syntax::shapes::{block_only_panics, leaves};

const INTEGERS: [&str; 12] =
    ["u8", "u16", "u32", "u64", "u128", "usize", "i8", "i16", "i32", "i64", "i128", "isize"];

impl Finder<'_> {
    pub fn statement(&mut self, statement: &Stmt) {
        if !self.can_drop(statement) {
            return;
        }
        let span = self.after_attributes(statement);
        // Without the statement, such a variable might have no type, and the edit would not compile.
        let code = self.code(span);
        let gives_a_type =
            words(code).any(|word| self.variables.typed_later.iter().any(|name| name == word));
        // Attributes need a statement to stand on, and one such as `rustfmt::skip` needs its semicolon.
        let has_attributes = span != self.span(statement);
        let replacement = match (gives_a_type, has_attributes) {
            (true, true) => format!("if false {{ {code} }};"),
            (true, false) => format!("if false {{ {code} }}"),
            (false, true) => "();".to_owned(),
            (false, false) => String::new(),
        };
        let added =
            self.add(MutationKind::Statement, span, replacement, Form::Skipped { statement: span });
        if let Stmt::Expr(Expr::If(_), _) = statement {
            added.lines = span.start.line..=span.start.line;
        }
    }

    fn can_drop(&self, statement: &Stmt) -> bool {
        match statement {
            _ if leaves(statement) => false,
            // Its condition cannot be forced.
            Stmt::Expr(Expr::If(branch), _) => {
                binds(&branch.cond)
                    && branch.else_branch.is_none()
                    && !is_low_value_block(&branch.then_branch)
                    && !block_only_panics(&branch.then_branch)
            }
            Stmt::Expr(expr, Some(_)) => self.has_effect(expr),
            // With a format string, its text is mutated instead.
            Stmt::Macro(call) => {
                last_name(&call.mac.path) == "println" && call.mac.tokens.is_empty()
            }
            _ => false,
        }
    }

    fn has_effect(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Try(attempt) => self.has_effect(&attempt.expr),
            Expr::Await(waiting) => self.has_effect(&waiting.base),
            Expr::Call(_) | Expr::MethodCall(_) => !is_housekeeping(expr),
            Expr::Assign(assignment) => {
                let target = self.code(self.span(&assignment.left));
                !self.variables.set_later.iter().any(|name| name == target)
            }
            Expr::Binary(binary) => assigns(binary.op),
            Expr::Macro(call) => {
                OUTPUT_MACROS.contains(&last_name(&call.mac.path).as_str())
                    && !self.code(self.span(call)).contains('"')
            }
            _ => false,
        }
    }

    /// Replaces a body by each of the simplest values of its type.
    pub fn body(&mut self, output: &syn::ReturnType, block: &syn::Block, statements: Span) {
        let values = match output {
            // Only the body says what that type is.
            syn::ReturnType::Type(_, ty)
                if words(self.code(self.span(ty))).any(|word| word == "impl") =>
            {
                return;
            }
            syn::ReturnType::Type(_, ty) => simplest_values(ty),
            syn::ReturnType::Default => vec![String::new()],
        };
        // Dropping its one statement does the same.
        let is_covered = matches!(&block.stmts[..], [only] if self.can_drop(only));
        if is_covered
            || block.stmts.is_empty()
            || is_low_value_block(block)
            || block_only_panics(block)
        {
            return;
        }
        let body = self.span(&block.brace_token.span.join());
        for value in values {
            let code = self.code(body);
            if code[1..code.len() - 1].trim() == value {
                continue;
            }
            let replacement =
                if value.is_empty() { "{}".to_owned() } else { format!("{{ {value} }}") };
            let added = self.add(
                MutationKind::Body,
                body,
                replacement,
                Form::Returned { statements, value },
            );
            added.lines = body.start.line..=body.start.line;
        }
    }
}

/// None for a type that its name says nothing about.
pub fn simplest_values(ty: &syn::Type) -> Vec<String> {
    let path = match ty {
        syn::Type::Tuple(tuple) if tuple.elems.is_empty() => return vec!["()".to_owned()],
        syn::Type::Reference(reference) if reference.mutability.is_none() => {
            let is_text =
                matches!(&*reference.elem, syn::Type::Path(inner) if inner.path.is_ident("str"));
            return if is_text { vec!["\"\"".to_owned()] } else { Vec::new() };
        }
        syn::Type::Path(named) => &named.path,
        _ => return Vec::new(),
    };
    let values: &[&str] = match last_name(path).as_str() {
        "bool" => &["true", "false"],
        "f32" | "f64" => &["0.0"],
        "String" => &["String::new()"],
        "Vec" => &["Vec::new()"],
        "Option" => &["None"],
        "Result" => match first_argument(path) {
            Some(success) => {
                return simplest_values(success)
                    .iter()
                    .map(|value| format!("Ok({value})"))
                    .collect();
            }
            None if path.segments.iter().any(|segment| segment.ident == "fmt") => &["Ok(())"],
            None => &[],
        },
        name if INTEGERS.contains(&name) => &["0"],
        _ => &[],
    };
    values.iter().map(|value| value.to_string()).collect()
}

fn first_argument(path: &syn::Path) -> Option<&syn::Type> {
    let syn::PathArguments::AngleBracketed(list) = &path.segments.last()?.arguments else {
        return None;
    };
    list.args.iter().find_map(|argument| {
        if let syn::GenericArgument::Type(ty) = argument { Some(ty) } else { None }
    })
}
