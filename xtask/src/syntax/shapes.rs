//! What a piece of code plainly does, going by its shape alone.

use syn::{Expr, Pat, Stmt};

use super::outline::last_name;

const PANICS: &[&str] = &["unreachable", "panic", "unimplemented", "todo", "debug_assert"];

/// An arm's pattern, and its `if`.
pub fn split_guard(pattern: &Pat) -> (&Pat, Option<&Expr>) {
    if let Pat::Guard(guarded) = pattern {
        (&guarded.pat, Some(&guarded.guard))
    } else {
        (pattern, None)
    }
}

/// Whether the block plainly never comes to its end.
pub fn diverges(block: &syn::Block) -> bool {
    let leaves = |mac: &syn::Macro| {
        ["bail", "unreachable", "panic", "unimplemented", "todo"]
            .contains(&last_name(&mac.path).as_str())
    };
    match block.stmts.last() {
        Some(Stmt::Expr(Expr::Return(_) | Expr::Break(_) | Expr::Continue(_), _)) => true,
        Some(Stmt::Expr(Expr::Call(call), _)) => {
            let Expr::Path(syn::ExprPath { path, .. }) = &*call.func else { return false };
            path.segments.len() > 1 && ["exit", "abort"].contains(&last_name(path).as_str())
        }
        Some(Stmt::Expr(Expr::Macro(call), _)) => leaves(&call.mac),
        Some(Stmt::Macro(call)) => leaves(&call.mac),
        _ => false,
    }
}

pub fn only_panics(expr: &Expr) -> bool {
    match expr {
        Expr::Macro(call) => PANICS.contains(&last_name(&call.mac.path).as_str()),
        Expr::Block(block) => block_only_panics(&block.block),
        _ => false,
    }
}

pub fn block_only_panics(block: &syn::Block) -> bool {
    match block.stmts.as_slice() {
        [Stmt::Macro(call)] => PANICS.contains(&last_name(&call.mac.path).as_str()),
        [Stmt::Expr(expr, _)] => only_panics(expr),
        _ => false,
    }
}

/// Whether `expr` writes formatted text, which fails only if the destination does.
pub fn is_formatting(expr: &Expr) -> bool {
    match expr {
        Expr::Macro(call) => ["write", "writeln"].contains(&last_name(&call.mac.path).as_str()),
        Expr::MethodCall(call) => ["write_str", "write_char", "write_fmt", "fmt", "pad"]
            .iter()
            .any(|name| call.method == name),
        Expr::Call(call) => {
            matches!(&*call.func, Expr::Path(callee) if last_name(&callee.path) == "fmt")
        }
        _ => false,
    }
}
