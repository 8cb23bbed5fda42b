//! What `hook/probe.rs` is told, and what it logs.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::plan::SiteId;

/// The variable that names the log, and its name in a test's scratch folder.
pub const LOG_FILE: (&str, &str) = (goldcov::tool::protocol::PROBE_LOG_VAR, "probes");

/// The probe logs a count only from here on, and then each time that it has doubled.
const FIRST_LOGGED_COUNT: u64 = 256;
/// A test hangs if a count is this many times what it was with no mutant, and more than [`SURELY_NO_HANG`].
const HANG_FACTOR: u64 = 100;
const SURELY_NO_HANG: u64 = 50_000;

/// What the processes of one test logged.
#[derive(Default)]
pub struct ProbeLog {
    /// About how often each switch was reached.
    pub hits: HashMap<SiteId, u64>,
    /// The switches whose two sides had different values.
    pub differed: HashSet<SiteId>,
    /// About how many turns the longest loop took.
    pub longest_loop: u64,
    pub hung: bool,
}

impl ProbeLog {
    /// Of the test that had this scratch folder. One that reached no switch has no file.
    pub fn read(scratch: &Path) -> Self {
        let mut log = Self::default();
        for line in std::fs::read_to_string(scratch.join(LOG_FILE.1)).unwrap_or_default().lines() {
            let [event, site, count] = line.split(' ').collect::<Vec<_>>()[..] else { continue };
            let (Ok(site), Ok(count)) = (site.parse(), count.parse::<u64>()) else { continue };
            match event {
                "reached" => {
                    let hits = log.hits.entry(site).or_default();
                    *hits = count.max(*hits);
                }
                "differed" => drop(log.differed.insert(site)),
                "looped" => log.longest_loop = log.longest_loop.max(count),
                _ => log.hung = true,
            }
        }
        log
    }

    pub fn reached(&self, site: SiteId) -> bool {
        self.hits.contains_key(&site)
    }
}

/// The setting that turns a mutant on, for a process that runs the tests that logged `baselines`.
pub fn with_mutant<'a>(
    sites: usize,
    mutant: SiteId,
    baselines: impl Iterator<Item = &'a ProbeLog>,
) -> String {
    let (mut hits, mut turns) = (0u64, 0);
    for log in baselines {
        hits += log.hits.get(&mutant).map_or(0, |hits| FIRST_LOGGED_COUNT.max(*hits));
        turns = log.longest_loop.max(turns);
    }
    let limit = |count: u64| count.saturating_mul(HANG_FACTOR).max(SURELY_NO_HANG);
    format!("{sites} {mutant} {} {}", limit(hits), limit(turns))
}

pub fn with_mutant_and_no_limits(sites: usize, mutant: SiteId) -> String {
    format!("{sites} {mutant}")
}

pub fn with_no_mutant(sites: usize) -> String {
    sites.to_string()
}
