//! Stands in for `confinement.rs` on the systems that have no Landlock.

use std::io;
use std::path::PathBuf;
use std::process::{Child, Command};

pub enum Confinement {}

impl Confinement {
    pub fn start(_writable: Vec<PathBuf>) -> Option<Self> {
        None
    }

    pub fn covers_attributes(&self) -> bool {
        match *self {}
    }

    pub fn thread_id(&self) -> u32 {
        match *self {}
    }

    pub fn spawn(&self, _command: &mut Command) -> io::Result<Child> {
        match *self {}
    }
}
