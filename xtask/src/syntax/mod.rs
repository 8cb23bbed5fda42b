//! What the source says about control flow, as plain data. It knows nothing of coverage.

mod attributes;
mod control_flow;
mod describe;
mod exit_calls;
mod guard;
mod hint;
mod literals;
mod macro_code;
mod macros;
mod markers;
mod mentions;
pub mod mutations;
mod names;
mod outline;
mod scope;
mod serial;
mod shapes;
mod snapshot_calls;
mod snapshots;
mod term;
mod test_functions;
pub mod tree;

use std::sync::LazyLock;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use crate::model::span::{Pos, Span, Text};
pub use describe::describe;
pub use exit_calls::exit_calls;
pub use hint::Hint;
pub use literals::{Word, may_have_literal, words};
pub use macro_code::MacroCode;
pub use markers::{is_generated, marked_lines};
pub use mentions::with_their_users;
pub use scope::{Guard, GuardOutcome, Scope, ScopeKind};
pub use serial::{SerialItems, may_share};
pub use snapshot_calls::snapshot_calls;
pub use snapshots::{InlineSnapshot, inline_snapshots};
pub use term::{Constants, Term};
pub use test_functions::{TestFunction, test_functions};

/// Deeper source is left unparsed, since the parser recurses. Each token of an unfinished
/// expression counts one, and each open bracket ten.
const MAX_DEPTH: usize = 5000;

/// The outline of one Rust file.
#[derive(Default)]
pub struct Syntax {
    /// In [`Span::nesting`] order.
    pub functions: Vec<FunctionItem>,
    /// In [`Span::nesting`] order. Any two are disjoint or nested.
    pub scopes: Vec<Scope>,
    pub calls: Vec<Call>,
    pub fields: Vec<Field>,
    pub imports: Vec<Import>,
    /// The variants of the enums that only hand-written code can make.
    pub variants: Vec<String>,
    /// Items that exist only in test builds.
    pub test_code: Vec<Span>,
    /// What a build may leave out: items, statements and arms with a `cfg`, and macros with all that is in them.
    pub conditional: Vec<Span>,
    pub modules: Vec<Module>,
    /// Files that `include!` names.
    pub includes: Vec<(Pos, String)>,
    /// Files that `include_str!` and `include_bytes!` name.
    pub embeds: Vec<(Pos, String)>,
    /// In [`Span::nesting`] order.
    pub macro_code: Vec<MacroCode>,
    pub constants: Vec<(String, Term)>,
}

/// A function, or a `macro_rules!` definition, which may hold some.
pub struct FunctionItem {
    pub name: String,
    /// The type or trait that it belongs to.
    pub owner: Option<String>,
    /// The trait that it implements.
    pub implements: Option<String>,
    pub span: Span,
    /// Where its body starts.
    pub body: Pos,
    /// The inline module that it is in.
    pub module: Option<String>,
    pub is_macro: bool,
    /// Whether its body has a statement that is sure to run as part of it, and not in a closure or a macro.
    pub has_statements: bool,
    pub is_const: bool,
    /// Whether it only says how an option or a feature is set.
    pub is_switch: bool,
}

/// A place that calls or names a function, or makes a variant.
pub struct Call {
    pub name: String,
    pub at: Pos,
    pub form: CallForm,
}

pub enum CallForm {
    /// `name(…)` or `Qualifier::name`, with `Self` resolved.
    Path { qualifier: Option<String> },
    /// `variable.name(…)` or `variable.field.name(…)`, where the variable's type is written down.
    Method { owner: String, field: Option<String> },
}

/// A named field of a struct.
pub struct Field {
    pub owner: String,
    pub name: String,
    /// The last name of its type.
    pub ty: String,
}

/// A name that a `use` brings in.
pub struct Import {
    /// `*` for a glob.
    pub name: String,
    /// Whether it is from the standard library.
    pub is_standard: bool,
}

/// A `mod name;` whose content is in another file.
pub struct Module {
    pub at: Pos,
    /// The folders that the inline modules around it add.
    pub folders: Vec<String>,
    pub name: String,
    /// What its `path` attributes say.
    pub paths: Vec<String>,
}

impl Syntax {
    /// `None` if the text is not Rust that this version of goldcov can parse.
    pub fn parse(text: &Text) -> Option<Self> {
        let outline = |tokens| syn::parse2(tokens).ok().map(|file| outline::of(&file, text));
        with_tokens(text.as_str(), outline).flatten()
    }

    pub fn is_test_code(&self, pos: Pos) -> bool {
        let after = self.test_code.partition_point(|span| span.start <= pos);
        after > 0 && self.test_code[after - 1].contains(pos)
    }

    /// The index of the innermost function around `pos`.
    pub fn function_at(&self, pos: Pos) -> Option<usize> {
        let after = self.functions.partition_point(|function| function.span.start <= pos);
        self.functions[..after].iter().rposition(|function| function.span.contains(pos))
    }
}

impl FunctionItem {
    /// As reports name it: `parse`, `Parser::next`, `<Error as Display>::fmt` or `rule!`.
    pub fn title(&self) -> String {
        match (&self.owner, &self.implements) {
            _ if self.is_macro => format!("{}!", self.name),
            (Some(owner), Some(implements)) => format!("<{owner} as {implements}>::{}", self.name),
            (Some(owner), None) => format!("{owner}::{}", self.name),
            (None, _) => self.name.clone(),
        }
    }
}

/// Runs `work` on threads with the stack that the deepest source allowed will take.
pub fn with_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    static POOL: LazyLock<rayon::ThreadPool> = LazyLock::new(|| {
        rayon::ThreadPoolBuilder::new().stack_size(64 << 20).build().expect("threads for parsing")
    });
    if rayon::current_thread_index().is_none() || POOL.current_thread_index().is_some() {
        return POOL.install(work);
    }
    // A worker of another pool would take up its next file while it waits, and so on until its stack ran out.
    std::thread::scope(|scope| scope.spawn(|| POOL.install(work)).join())
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Lends the tokens of a file to `read`. `None` if the text is not made of Rust's tokens, or is nested too deeply.
fn with_tokens<T: Send>(source: &str, read: impl FnOnce(TokenStream) -> T + Send) -> Option<T> {
    let mut source = source.to_owned();
    // Blank out a shebang, so that offsets stay as they are.
    if source.starts_with("#!") && !source[2..].trim_start().starts_with('[') {
        source.replace_range(..2, "//");
    }
    with_deep_stack(|| {
        let tokens = source.parse::<TokenStream>().ok();
        let result = tokens.filter(|tokens| within_nesting_limit(tokens.clone())).map(read);
        // The parser keeps a copy of every text that it has seen on this thread.
        proc_macro2::extra::invalidate_current_thread_spans();
        result
    })
}

fn within_nesting_limit(tokens: TokenStream) -> bool {
    // Each open group, with the depth at its start and at its current token.
    let mut open = vec![(tokens.into_iter().peekable(), 0, 0)];
    while let Some((level, base, depth)) = open.last_mut() {
        *depth += 1;
        if *depth > MAX_DEPTH {
            return false;
        }
        match level.next() {
            Some(TokenTree::Punct(end)) if ",;#".contains(end.as_char()) => *depth = *base,
            Some(TokenTree::Group(group)) => {
                let inner = *depth + 10;
                let goes_on = |next: &TokenTree| {
                    matches!(next, TokenTree::Ident(word) if word == "else")
                        || matches!(next, TokenTree::Punct(sign) if sign.as_char() != '\'')
                };
                if group.delimiter() == Delimiter::Brace && !level.peek().is_some_and(goes_on) {
                    *depth = *base;
                }
                open.push((group.stream().into_iter().peekable(), inner, inner));
            }
            Some(_) => {}
            None => drop(open.pop()),
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use rayon::prelude::*;

    #[test]
    fn a_worker_that_waits_for_the_parser_starts_no_other_file() {
        thread_local!(static IS_WAITING: Cell<bool> = const { Cell::new(false) });
        (0..200).into_par_iter().for_each(|_| {
            assert!(!IS_WAITING.replace(true));
            super::with_deep_stack(|| std::thread::sleep(std::time::Duration::from_micros(100)));
            IS_WAITING.set(false);
        });
    }
}
