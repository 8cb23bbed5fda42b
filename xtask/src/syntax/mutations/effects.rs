//! What a piece of code does beside giving its value, going by its shape alone.

use syn::{BinOp, Expr, Stmt};

use crate::syntax::macros::matches_arguments;
use crate::syntax::names::last_name;
use crate::syntax::shapes::split_guard;

pub const OUTPUT_MACROS: [&str; 5] = ["format", "write", "writeln", "print", "println"];

/// Methods that change nothing, in every type that has them by custom.
const GETTERS: [&str; 6] = ["len", "is_empty", "is_some", "is_none", "is_ok", "is_err"];

/// Whether the expression plainly changes nothing.
pub fn only_reads(expr: &Expr) -> bool {
    match expr {
        Expr::Lit(_) | Expr::Path(_) => true,
        Expr::Paren(inner) => only_reads(&inner.expr),
        Expr::Cast(cast) => only_reads(&cast.expr),
        Expr::Field(field) => only_reads(&field.base),
        Expr::Unary(unary) => only_reads(&unary.expr),
        Expr::Index(index) => only_reads(&index.expr) && only_reads(&index.index),
        Expr::Binary(binary) => {
            !assigns(binary.op) && only_reads(&binary.left) && only_reads(&binary.right)
        }
        Expr::MethodCall(call) => {
            GETTERS.iter().any(|name| call.method == name) && only_reads(&call.receiver)
        }
        Expr::Macro(call) => matches_arguments(&call.mac).is_some_and(|(subject, pattern)| {
            only_reads(&subject) && split_guard(&pattern).1.is_none()
        }),
        _ => false,
    }
}

pub fn assigns(operator: BinOp) -> bool {
    use BinOp::*;
    matches!(
        operator,
        AddAssign(_)
            | SubAssign(_)
            | MulAssign(_)
            | DivAssign(_)
            | RemAssign(_)
            | BitXorAssign(_)
            | BitAndAssign(_)
            | BitOrAssign(_)
            | ShlAssign(_)
            | ShrAssign(_)
    )
}

/// Whether it logs or asserts.
fn is_low_value_macro(mac: &syn::Macro) -> bool {
    let name = last_name(&mac.path);
    let logs =
        ["trace", "debug", "info", "warn", "error", "log", "event", "dbg", "eprint", "eprintln"];
    name.contains("assert") || logs.contains(&name.as_str())
}

/// Whether the call's arguments are only a capacity or the message of a panic, or whether it only frees memory.
pub fn is_low_value_call(expr: &Expr) -> bool {
    let name = match expr {
        Expr::MethodCall(call) => {
            let is_message = |argument: &Expr| {
                matches!(
                    argument,
                    Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(_), .. }) | Expr::Reference(_)
                )
            };
            if call.method == "expect" || call.method == "expect_err" {
                return call.args.iter().all(is_message);
            }
            call.method.to_string()
        }
        Expr::Call(call) => match &*call.func {
            Expr::Path(callee) => last_name(&callee.path),
            _ => return false,
        },
        _ => return false,
    };
    is_about_capacity(&name)
        || ["reserve", "reserve_exact", "try_reserve", "shrink_to_fit", "drop"]
            .contains(&name.as_str())
}

pub fn is_about_capacity(name: &str) -> bool {
    name.contains("capacity")
}

/// Whether all that the block does is to log, assert or set a capacity.
pub fn is_low_value_block(block: &syn::Block) -> bool {
    let is_low_value = |statement: &Stmt| match statement {
        Stmt::Macro(call) => is_low_value_macro(&call.mac),
        Stmt::Expr(Expr::Macro(call), _) => is_low_value_macro(&call.mac),
        Stmt::Expr(expr, _) => is_housekeeping(expr),
        _ => false,
    };
    !block.stmts.is_empty() && block.stmts.iter().all(is_low_value)
}

/// Whether leaving the expression out would change only how much memory is held.
pub fn is_housekeeping(expr: &Expr) -> bool {
    is_low_value_call(expr)
        && !matches!(expr, Expr::MethodCall(call) if call.method.to_string().starts_with("expect"))
}
