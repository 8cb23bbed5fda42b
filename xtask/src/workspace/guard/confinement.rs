//! Having Linux refuse the writes of the processes that goldcov starts, and of all their children.
//!
//! Landlock binds one thread and whatever that thread starts. So one thread is confined, and it starts every test.
//! The rest of goldcov stays free, and a test takes no longer to start.

use std::io;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::mpsc::{Sender, channel};

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError,
    path_beneath_rules,
};

use super::attributes;

/// Files here, such as `/dev/null`, may be written. None may be made or removed.
const SYSTEM_FILES: [&str; 2] = ["/dev", "/proc"];

pub struct Confinement {
    requests: Sender<Request>,
    thread_id: u32,
    covers_attributes: bool,
}

/// A command to start, and where to send it back with the result.
type Request = (Command, Sender<(Command, io::Result<Child>)>);

impl Confinement {
    /// `None` if the kernel cannot confine. The paths are free of symbolic links.
    pub fn start(writable: Vec<PathBuf>) -> Option<Self> {
        let (requests, queue) = channel::<Request>();
        let (started, start) = channel();
        let allowed = writable.clone();
        std::thread::spawn(move || {
            if restrict_this_thread(&allowed).is_err() {
                return;
            }
            let thread_id = rustix::thread::gettid().as_raw_pid().unsigned_abs();
            started.send((thread_id, attributes::intercept())).expect("its owner waits");
            for (mut command, answer) in queue {
                let child = command.spawn();
                answer.send((command, child)).expect("its owner waits");
            }
        });
        let (thread_id, listener) = start.recv().ok()?;
        let covers_attributes = listener.is_ok();
        if let Ok(listener) = listener {
            std::thread::spawn(move || attributes::supervise(&listener, &writable));
        }
        Some(Self { requests, thread_id, covers_attributes })
    }

    /// Whether it also refuses to change a file's mode, owner or times, which Landlock alone allows.
    pub fn covers_attributes(&self) -> bool {
        self.covers_attributes
    }

    /// Landlock hides the other threads' entries in `/proc` from a confined process.
    pub fn thread_id(&self) -> u32 {
        self.thread_id
    }

    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        let (answer, answered) = channel();
        let lent = std::mem::replace(command, Command::new(""));
        self.requests.send((lent, answer)).expect("the thread lasts as long as this");
        let (returned, child) = answered.recv().expect("the thread answers");
        *command = returned;
        child
    }
}

fn restrict_this_thread(writable: &[PathBuf]) -> Result<(), RulesetError> {
    let writes = AccessFs::from_write(ABI::V3);
    Ruleset::default()
        // Landlock's first version refuses every move between folders, which would fail sound tests.
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_write(ABI::V2))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(writes)?
        .create()?
        .add_rules(path_beneath_rules(writable, writes))?
        .add_rules(path_beneath_rules(SYSTEM_FILES, AccessFs::WriteFile | AccessFs::Truncate))?
        .restrict_self()?;
    Ok(())
}
