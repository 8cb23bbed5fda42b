//! What the switches in a mutated copy of a project call. `verify` compiles this alone, with the project's
//! own compiler, and makes it a dependency of every crate.
//!
//! With no mutant on, it logs which switches a test reaches. With one on, it ends a test that hangs.
//! Under `suggest`, it takes its orders from a file that it shares with the tool, and reports there.

use std::fs::File;
use std::io::Write;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicU8, Ordering::Relaxed};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

/// Counts are looked at only when they reach a power of two from here on.
const FIRST_CHECK: u64 = 256;

/// A loop that is over its limit may still be finite, and then it mostly ends within this time.
const PATIENCE: Duration = Duration::from_millis(100);

/// The bits of a switch's byte in the shared file.
const ON: u8 = 1;
const REACHED: u8 = 2;
const DIFFERED: u8 = 4;

struct State {
    started: Instant,
    /// The switch that is on.
    mutant: Option<usize>,
    max_hits: u64,
    max_turns: u64,
    switches: Vec<Switch>,
    longest_loop: AtomicU64,
    log: File,
}

#[derive(Default)]
struct Switch {
    hits: AtomicU64,
    differed: AtomicBool,
}

/// `None` in a process that does not have the variables.
fn state() -> Option<&'static State> {
    static STATE: OnceLock<Option<State>> = OnceLock::new();
    STATE.get_or_init(State::from_env).as_ref()
}

/// Sets `bit` in the switch's byte of the shared file, and returns that byte. `None` if there is no such file.
fn mark_shared(id: usize, bit: u8) -> Option<u8> {
    static SWITCHES: OnceLock<Option<&[AtomicU8]>> = OnceLock::new();
    let switch = SWITCHES.get_or_init(map_switches).as_ref()?.get(id)?;
    let before = switch.load(Relaxed);
    if before & bit == 0 {
        switch.fetch_or(bit, Relaxed);
    }
    Some(before)
}

#[cfg(all(unix, target_pointer_width = "64"))]
fn map_switches() -> Option<&'static [AtomicU8]> {
    use std::os::fd::AsRawFd;

    extern "C" {
        fn mmap(at: usize, bytes: usize, access: i32, sharing: i32, file: i32, from: i64) -> isize;
    }
    const READ_AND_WRITE: i32 = 3;
    const SHARED: i32 = 1;

    let path = std::env::var_os("GOLDCOV_SWITCHES")?;
    let file = File::options().read(true).write(true).open(path).ok()?;
    let bytes = file.metadata().ok()?.len() as usize;
    // Safety: the mapping is never removed, and the tool never shortens the file.
    unsafe {
        match mmap(0, bytes, READ_AND_WRITE, SHARED, file.as_raw_fd(), 0) {
            -1 => None,
            address => Some(std::slice::from_raw_parts(address as *const AtomicU8, bytes)),
        }
    }
}

#[cfg(not(all(unix, target_pointer_width = "64")))]
fn map_switches() -> Option<&'static [AtomicU8]> {
    None
}

impl State {
    /// `GOLDCOV_MUTANT` has the number of switches and then, if one is on, its number and the two limits.
    fn from_env() -> Option<Self> {
        let words = std::env::var("GOLDCOV_MUTANT").ok()?;
        let mut numbers = words.split(' ').filter_map(|word| word.parse::<u64>().ok());
        let log = std::env::var_os("GOLDCOV_PROBE_LOG")?;
        Some(Self {
            started: Instant::now(),
            switches: (0..numbers.next()?).map(|_| Switch::default()).collect(),
            mutant: numbers.next().map(|number| number as usize),
            max_hits: numbers.next().unwrap_or(u64::MAX),
            max_turns: numbers.next().unwrap_or(u64::MAX),
            longest_loop: AtomicU64::new(0),
            log: File::options().create(true).append(true).open(log).ok()?,
        })
    }

    /// In one write, since other processes add to the same file.
    fn log(&self, event: &str, switch: usize, count: u64) {
        let _ = (&self.log).write_all(format!("{event} {switch} {count}\n").as_bytes());
    }

    fn watched(&self, id: usize) -> Option<&Switch> {
        match self.mutant {
            Some(mutant) if mutant != id => None,
            _ => self.switches.get(id),
        }
    }

    fn end_if_over(&self, count: u64, limit: u64) {
        if count > limit && self.started.elapsed() > PATIENCE {
            self.log("hung", 0, count);
            std::process::abort();
        }
    }
}

fn is_checked(count: u64) -> bool {
    count >= FIRST_CHECK && count.is_power_of_two()
}

/// Whether this switch's mutant is on.
pub fn on(id: usize) -> bool {
    let Some(state) = state() else {
        return mark_shared(id, REACHED).is_some_and(|switch| switch & ON != 0);
    };
    let Some(switch) = state.watched(id) else { return false };
    let hits = switch.hits.fetch_add(1, Relaxed) + 1;
    if hits == 1 || is_checked(hits) {
        state.log("reached", id, hits);
        state.end_if_over(hits, state.max_hits);
    }
    state.mutant.is_some()
}

/// Returns `value`, and notes if the other side of the switch would have had another.
pub fn seen(id: usize, value: bool, other: bool) -> bool {
    if value == other {
        return value;
    }
    mark_shared(id, DIFFERED);
    if let Some(state) = state() {
        if state.watched(id).is_some_and(|switch| !switch.differed.swap(true, Relaxed)) {
            state.log("differed", id, 0);
        }
    }
    value
}

/// One of two values, which have both been computed.
pub fn choose(id: usize, original: bool, mutated: bool) -> bool {
    if on(id) {
        seen(id, mutated, original)
    } else {
        seen(id, original, mutated)
    }
}

/// `value`, or its inverse.
pub fn invert<T: std::ops::Not<Output = T>>(id: usize, value: T) -> T {
    if on(id) {
        !value
    } else {
        value
    }
}

/// Counts one turn of a loop, in a variable that starts at 0 each time that the loop does.
pub fn turn(turns: &mut u64) {
    *turns += 1;
    if let (true, Some(state)) = (is_checked(*turns), state()) {
        if state.longest_loop.fetch_max(*turns, Relaxed) < *turns {
            state.log("looped", 0, *turns);
        }
        state.end_if_over(*turns, state.max_turns);
    }
}
