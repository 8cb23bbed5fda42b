//! Code that runs only under some condition, and that condition.

use super::hint::Hint;
use crate::model::span::{Pos, Span};

pub struct Scope {
    pub span: Span,
    /// The part of it to point at: the block, where the span starts within the condition.
    pub body: Span,
    /// Code from here to the span also depends on the condition, such as a pattern's bindings.
    pub lead: Pos,
    /// So does the code from the span to here.
    pub trail: Pos,
    pub kind: ScopeKind,
    pub guard: Option<Guard>,
    /// Whether it only logs, passes on the error of a write, or is part of a panic's message.
    pub low_value: bool,
    /// Whether all that it does is to panic.
    pub only_panics: bool,
    /// The neighbouring range of values, whose fixtures are the best ones to edit.
    pub neighbour: Option<Span>,
    /// The name at the head of an arm's pattern.
    pub variant: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScopeKind {
    Function,
    Closure,
    /// Of an `if` or a `let … else`.
    Branch,
    Arm,
    /// One alternative of an or-pattern.
    Pattern,
    Loop,
    /// The error path of a `?`.
    QuestionMark,
    /// The right side of `&&` or `||`.
    Condition,
    /// What follows something that may leave early.
    Rest,
    /// Code that a macro may or may not evaluate.
    Statement,
}

/// The condition of a [`Scope`].
#[derive(Clone)]
pub struct Guard {
    /// The condition or pattern.
    pub span: Span,
    /// What a pattern is matched against.
    pub subject: Option<Span>,
    pub needs: GuardOutcome,
    /// A test that runs code in here has reached the guard.
    pub reached_in: Span,
    /// Whether any of that code will do. Otherwise only the last that ever ran.
    pub reached_anywhere: bool,
    pub hints: Vec<Hint>,
    /// Whether it looks at an option or at the outside world, rather than at the input.
    pub on_setting: bool,
    /// The names of the functions that it leaves the decision to, where it does nothing else.
    pub asks: Vec<String>,
}

/// What a guard must come to for its scope to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GuardOutcome {
    True,
    False,
    Match,
    /// An `Err` or a `None`.
    Failure,
    Success,
    /// An element, or a value to pass on.
    Item,
    /// Running to its end, without leaving early.
    End,
}
