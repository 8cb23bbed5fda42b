//! Running inputs, in processes that last.

mod pool;
mod subjects;
mod suite_worker;

pub use pool::WorkerPool;
pub use subjects::{Subjects, Undrivable};
