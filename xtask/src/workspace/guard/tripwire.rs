//! Noticing the first change of the user's files, where the kernel does not prevent it.

use std::path::Path;
use std::sync::Mutex;
use std::time::Instant;

use anyhow::{Result, bail};

use super::Bounds;
use crate::support::exit::tool_failure;
use crate::workspace::watch::{Change, ChangeKind, Watch};

/// After a look, this many times as long must pass before the next, so that looking takes a fifth of the time at most.
const REST_FACTOR: u32 = 4;

pub struct Tripwire(Mutex<State>);

struct State {
    watch: Watch,
    next_look: Instant,
    /// Once there is one, every later check fails too.
    first_change: Option<Change>,
}

impl Tripwire {
    pub fn set(bounds: &Bounds) -> Self {
        let unwatched = bounds.unwatched.clone();
        // An editor keeps git's own files changing.
        let is_skipped = move |path: &Path| {
            path.ends_with(".git") || unwatched.iter().any(|folder| folder == path)
        };
        let watch = Watch::start(&bounds.protected, Box::new(is_skipped));
        Self(Mutex::new(State { watch, next_look: Instant::now(), first_change: None }))
    }

    pub fn check_if_due(&self) -> Result<()> {
        let mut state = self.0.lock().unwrap();
        if state.watch.is_told_of_changes() || Instant::now() >= state.next_look {
            state.look();
        }
        state.verdict()
    }

    pub fn check(&self) -> Result<()> {
        let mut state = self.0.lock().unwrap();
        state.look();
        state.verdict()
    }
}

impl State {
    fn look(&mut self) {
        let started = Instant::now();
        let is_harm =
            |change: &Change| change.kind != ChangeKind::Touched && !is_own_output(&change.path);
        let found = self.watch.changes().into_iter().find(is_harm);
        self.first_change = self.first_change.take().or(found);
        self.next_look = Instant::now() + started.elapsed() * REST_FACTOR;
    }

    fn verdict(&self) -> Result<()> {
        let Some(Change { path, kind }) = &self.first_change else { return Ok(()) };
        let verb = match kind {
            ChangeKind::Added => "made",
            ChangeKind::Removed => "deleted",
            ChangeKind::Modified | ChangeKind::Touched => "changed",
        };
        bail!(tool_failure!(
            "{} was {verb} while a build or tests ran in a copy of the project, so goldcov has stopped. This system cannot \
             keep a test from writing by an absolute path. If that change was your own, run this again",
            path.display()
        ))
    }
}

/// Whether this process's stdout or stderr is redirected to `path`.
fn is_own_output(path: &Path) -> bool {
    use same_file::Handle;
    let own = [Handle::stdout(), Handle::stderr()];
    path.is_file()
        && Handle::from_path(path).is_ok_and(|file| own.iter().flatten().any(|own| *own == file))
}
