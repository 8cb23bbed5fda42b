//! What a piece of code plainly does, going by its shape alone.

use syn::{Expr, Pat, Stmt};

use super::names::last_name;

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
    block.stmts.last().is_some_and(leaves)
}

/// Whether the code after the statement plainly never runs.
pub fn leaves(statement: &Stmt) -> bool {
    let leaves = |mac: &syn::Macro| {
        ["bail", "unreachable", "panic", "unimplemented", "todo"]
            .contains(&last_name(&mac.path).as_str())
    };
    match statement {
        Stmt::Expr(Expr::Return(_) | Expr::Break(_) | Expr::Continue(_), _) => true,
        Stmt::Expr(Expr::Call(call), _) => {
            let Expr::Path(syn::ExprPath { path, .. }) = &*call.func else { return false };
            path.segments.len() > 1 && ["exit", "abort"].contains(&last_name(path).as_str())
        }
        Stmt::Expr(Expr::Macro(call), _) => leaves(&call.mac),
        Stmt::Macro(call) => leaves(&call.mac),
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

/// What a function's signature says of how it fails.
#[derive(Default, Clone, Copy, PartialEq)]
pub enum Fails {
    /// With a `fmt::Result`.
    Formatting,
    /// With an `io::Result`.
    Io,
    #[default]
    Otherwise,
}

impl Fails {
    pub fn of(output: &syn::ReturnType) -> Self {
        let syn::ReturnType::Type(_, ty) = output else { return Self::Otherwise };
        let syn::Type::Path(syn::TypePath { path, .. }) = &**ty else { return Self::Otherwise };
        match Vec::from_iter(path.segments.iter().map(|segment| &segment.ident))[..] {
            [.., module, name] if module == "fmt" && name == "Result" => Self::Formatting,
            [.., module, name] if module == "io" && name == "Result" => Self::Io,
            _ => Self::Otherwise,
        }
    }
}

/// Whether `expr` only writes output, which fails if the destination does and not for an input.
/// `around` is of the function that it is in.
pub fn is_writing(expr: &Expr, around: Fails) -> bool {
    let name = match expr {
        _ if around == Fails::Formatting => return true,
        Expr::Macro(call) => {
            return ["write", "writeln"].contains(&last_name(&call.mac.path).as_str());
        }
        Expr::MethodCall(call) => call.method.to_string(),
        Expr::Call(call) => match &*call.func {
            Expr::Path(callee) => last_name(&callee.path),
            _ => return false,
        },
        _ => return false,
    };
    let standard = ["write_all", "write_str", "write_char", "write_fmt", "flush", "fmt", "pad"];
    standard.contains(&name.as_str())
        || around == Fails::Io && ["write", "print"].iter().any(|verb| name.starts_with(verb))
}

/// The `i` of `for i in 0..n` or of `for (i, x) in xs.enumerate()`.
pub fn loop_counter(repeat: &syn::ExprForLoop) -> Option<String> {
    let pattern = match (&*repeat.expr, &*repeat.pat) {
        (Expr::Range(_), pattern) => pattern,
        (Expr::MethodCall(call), Pat::Tuple(parts)) if call.method == "enumerate" => {
            parts.elems.first()?
        }
        _ => return None,
    };
    if let Pat::Ident(name) = pattern { Some(name.ident.to_string()) } else { None }
}
