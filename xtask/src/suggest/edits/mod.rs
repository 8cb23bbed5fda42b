//! Editing inputs with no knowledge of their language: at random, to repair them, and to shrink them.

mod mutate;
mod pieces;
mod repair;
mod shrink;

pub use mutate::{Material, mutate, with_values};
pub use repair::repair;
pub use shrink::{cost, shrink, shrink_fully};

/// A larger fixture makes every edit of it slow, and no suggestion should be as large.
pub const MAX_INPUT: usize = 256 << 10;
