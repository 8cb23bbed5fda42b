//! Building, listing and running tests. Nothing here knows of coverage or of LLVM.

pub mod binary;
pub mod build;
pub mod events;
pub mod examples;
pub mod executor;
pub mod filterset;
#[cfg_attr(not(unix), path = "no_fork_server.rs")]
mod fork_server;
pub mod forks;
pub mod launch;
pub mod libtest;
pub mod listing;
pub mod nextest;
pub mod options;
pub mod own_exits;
pub mod plain_test;
pub mod retry;
pub mod schedule;
pub mod selection;
pub mod serial;
pub mod shared_state;
mod symbols;
