//! The small edits that would each put one bug into a file.

mod arms;
mod conditions;
mod effects;
mod initializers;
pub mod opt_outs;
mod statements;
mod values;
mod walk;

use std::ops::RangeInclusive;

use super::Hint;
use crate::model::span::{Span, Text};
use opt_outs::OptOuts;

/// All that one file offers. Test code is among it, and code that the compiler runs is not.
#[derive(Default)]
pub struct Mutations {
    /// Of two with the same code, the outer one comes first.
    pub mutations: Vec<Mutation>,
    pub loops: Vec<Loop>,
    /// Of two that are nested, the outer one comes first.
    pub bodies: Vec<Body>,
    /// The statements and arms under a `cfg`, which may not have been compiled.
    pub conditional: Vec<Span>,
    pub opt_outs: OptOuts,
}

/// Code that is called, and so can tell when it starts to run.
pub struct Body {
    pub span: Span,
    /// For a closure outside any function, the static or constant that holds it.
    pub closure_of: Option<String>,
    pub entry: Entry,
}

/// Where a statement goes that is to run before all others of a body.
#[derive(Clone, Copy)]
pub enum Entry {
    /// At the start of this, which is a block from its first statement on.
    Statements(Span),
    /// Before this expression, in a new block around both.
    Value(Span),
}

pub struct Loop {
    /// With its label.
    pub whole: Span,
    /// Its block, from the first statement on.
    pub statements: Span,
}

/// Putting `replacement` in place of `span` makes the mutant.
pub struct Mutation {
    pub kind: MutationKind,
    pub span: Span,
    pub replacement: String,
    /// The lines that it is about. For a whole block, that is only the first.
    pub lines: RangeInclusive<u32>,
    /// The constants that its code compares with.
    pub hints: Vec<Hint>,
    pub form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MutationKind {
    Boundary,
    Negation,
    Logic,
    Condition,
    Arithmetic,
    Number,
    Text,
    Statement,
    Arm,
    Alternative,
    Body,
}

/// The parts of a mutation's code, from which a choice at run time can be made. No text here has a line break.
pub enum Form {
    /// An expression, and the one that is evaluated in its place.
    Either { expr: Span, mutated: String },
    /// A comparison whose two operands can be borrowed at once, and its other operator.
    Comparison { operands: Operands, mutated: &'static str },
    /// An expression whose value is inverted.
    Inverted { expr: Span },
    /// A condition that is not evaluated, and the value that it has instead.
    Forced { condition: Span, value: bool, only_reads: bool },
    /// An `&&` that becomes `||`, or the reverse.
    Connective { operands: Operands, is_and: bool },
    /// A statement that is left out.
    Skipped { statement: Span },
    /// A function that returns `value` at once. `statements` is its block from the first statement on.
    Returned { statements: Span, value: String },
    /// A pattern with no guard that now matches nothing, or only what `kept` matches.
    Unmatched { pattern: Span, kept: Option<String> },
}

#[derive(Clone, Copy)]
pub struct Operands {
    pub whole: Span,
    pub operator: Span,
}

impl Mutations {
    /// `None` if the text is not Rust that this version of goldcov can parse.
    pub fn of(text: &Text) -> Option<Self> {
        let find = |tokens| {
            let file = syn::parse2(tokens).ok()?;
            Some(Self { opt_outs: OptOuts::of(&file, text), ..walk::find(&file, text) })
        };
        super::with_tokens(text.as_str(), find).flatten()
    }
}

/// The mutations of `source`, one to a line, as the goldens in `testdata/` hold them.
pub fn describe(source: &str) -> String {
    let text = Text::new(source);
    let mut mutations = Mutations::of(&text).unwrap_or_default().mutations;
    mutations.sort_by_key(|mutation| mutation.span.start);
    let line = |Mutation { kind, span, replacement, .. }: &Mutation| {
        format!("{} {kind:?} `{}` -> `{replacement}`\n", span.start.line, text.quote(*span, 60))
    };
    mutations.iter().map(line).collect()
}
