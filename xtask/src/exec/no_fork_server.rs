//! Stands for `fork_server.rs` on a system that cannot fork.

use std::io;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use goldcov::tool::{Finished, Limits};

use crate::workspace::project::Project;

pub enum ForkServer {}

impl ForkServer {
    pub fn start(_: &Project, _: &mut Command, _: Duration) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn run(&mut self, _: &Command, _: Option<&Path>, _: Limits) -> io::Result<Finished> {
        match *self {}
    }

    pub fn is_running(&mut self) -> bool {
        match *self {}
    }
}
