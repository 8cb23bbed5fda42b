//! Ending the processes that take too much memory.
//!
//! A thread looks at what each really holds. The system's own limit counts what a process has only reserved, which
//! a sanitizer or a virtual machine does by the terabyte, and macOS refuses to set it. Windows has no limit here.

use std::collections::HashMap;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use goldcov::tool::ProcessGroup;

/// Linux is asked directly. Elsewhere each look starts `ps`.
const BETWEEN_LOOKS: Duration =
    Duration::from_millis(if cfg!(target_os = "linux") { 50 } else { 200 });

/// For each process group that is watched, what is set when a member is ended.
type Groups = Mutex<HashMap<i32, Arc<AtomicBool>>>;

/// Holds for each process of the groups that it is told of, for as long as a clone of it lasts.
#[derive(Clone)]
pub struct MemoryLimit {
    pub bytes: u64,
    groups: Arc<Groups>,
}

/// A process, and the memory that it holds.
#[cfg_attr(not(unix), allow(dead_code))]
struct Resident {
    process: i32,
    group: i32,
    bytes: u64,
}

impl MemoryLimit {
    pub fn new(bytes: u64) -> Self {
        let groups = Arc::default();
        let watched = Arc::downgrade(&groups);
        std::thread::spawn(move || keep_watch(&watched, bytes));
        Self { bytes, groups }
    }

    /// Applies it to what `group` starts from now on. `was_exceeded` is set before a member is ended.
    pub fn apply_to(&self, group: &mut ProcessGroup, was_exceeded: Arc<AtomicBool>) {
        let spawn = group.spawner.take().unwrap_or_else(|| Arc::new(Command::spawn));
        let groups = Arc::clone(&self.groups);
        group.spawner = Some(Arc::new(move |command| {
            let child = spawn(command)?;
            if let Some(group) = system::group_of(child.id() as i32) {
                groups.lock().unwrap().insert(group, Arc::clone(&was_exceeded));
            }
            Ok(child)
        }));
    }
}

fn keep_watch(groups: &Weak<Groups>, limit: u64) {
    while let Some(groups) = groups.upgrade() {
        std::thread::sleep(BETWEEN_LOOKS);
        let watched: Vec<i32> = groups.lock().unwrap().keys().copied().collect();
        let residents = system::residents(&watched);
        let mut groups = groups.lock().unwrap();
        // The number of a group that has ended may be given to a stranger.
        let has_ended = |group: &i32| !residents.iter().any(|each| each.group == *group);
        groups.retain(|group, _| !watched.contains(group) || !has_ended(group));
        for resident in residents.iter().filter(|resident| resident.bytes > limit) {
            groups[&resident.group].store(true, Ordering::Relaxed);
            system::kill(resident.process);
        }
    }
}

#[cfg(unix)]
mod system {
    use rustix::process::{Pid, Signal, getpgid, kill_process};

    use super::Resident;

    pub fn group_of(process: i32) -> Option<i32> {
        Some(getpgid(Some(Pid::from_raw(process)?)).ok()?.as_raw_pid())
    }

    pub fn kill(process: i32) {
        // It may have ended by itself.
        let _ = Pid::from_raw(process).map(|process| kill_process(process, Signal::KILL));
    }

    /// The members of `groups`.
    #[cfg(target_os = "linux")]
    pub fn residents(groups: &[i32]) -> Vec<Resident> {
        let resident = |entry: std::fs::DirEntry| {
            let process = entry.file_name().to_str()?.parse().ok()?;
            // SAFETY: the call takes a number and returns one. rustix's own panics on the kernel's threads.
            #[allow(unsafe_code)]
            let group = unsafe { libc::getpgid(process) };
            if !groups.contains(&group) {
                return None;
            }
            // Its numbers count pages: all that are reserved, those that are held, and of those the ones of files.
            let sizes = std::fs::read_to_string(entry.path().join("statm")).ok()?;
            let mut pages = sizes.split(' ').skip(1).flat_map(str::parse::<u64>);
            let own_pages = pages.next()?.saturating_sub(pages.next()?);
            Some(Resident { process, group, bytes: own_pages * rustix::param::page_size() as u64 })
        };
        std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(resident).collect()
    }

    #[cfg(not(target_os = "linux"))]
    pub use listed_by_ps as residents;

    #[cfg(any(test, not(target_os = "linux")))]
    pub fn listed_by_ps(groups: &[i32]) -> Vec<Resident> {
        let resident = |line: &str| {
            let mut numbers = line.split_whitespace().flat_map(str::parse::<i32>);
            let process = numbers.next()?;
            let group = numbers.next().filter(|group| groups.contains(group))?;
            let kibibytes = u64::try_from(numbers.next()?).ok()?;
            Some(Resident { process, group, bytes: kibibytes << 10 })
        };
        let mut ps = std::process::Command::new("ps");
        ps.args(["-A", "-o", "pid=", "-o", "pgid=", "-o", "rss="]);
        let listing = crate::support::subprocess::stdout(&mut ps).unwrap_or_default();
        listing.lines().filter_map(resident).collect()
    }

    #[cfg(test)]
    mod tests {
        use super::*;

        #[test]
        fn ps_lists_this_process_with_the_memory_that_it_holds() {
            const HELD: usize = 64 << 20;
            let held = std::hint::black_box(vec![1u8; HELD]);
            let own = std::process::id() as i32;
            let members = listed_by_ps(&[group_of(own).unwrap()]);
            let found = members.iter().find(|member| member.process == own).unwrap();
            assert!(found.bytes >= held.len() as u64, "{}", found.bytes);
        }
    }
}

#[cfg(not(unix))]
mod system {
    pub fn group_of(_process: i32) -> Option<i32> {
        None
    }

    pub fn kill(_process: i32) {}

    pub fn residents(_groups: &[i32]) -> Vec<super::Resident> {
        Vec::new()
    }
}
