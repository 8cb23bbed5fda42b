//! Reading the profiles that a test left, with a check of the first against LLVM's own tools.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, bail};
use camino::{Utf8Path, Utf8PathBuf};

use super::found_fixtures::add_fixtures;
use super::nested_builds::NestedBuilds;
use super::results::{MeasuredTest, ProfileProblem};
use crate::collect::llvm::decoder::{Decoder, OpenProfile};
use crate::collect::llvm::export::{self, Llvm};
use crate::collect::llvm::instrument::InstrumentedBuild;
use crate::collect::llvm::profile::{CoverageFiles, Unreadable};
use crate::collect::loops::{LOG_FILE, Opens, read_opens};
use crate::collect::region_table::RegionTable;
use crate::exec::binary::TestBinary;
use crate::model::run::{Hits, Outcome, Regions, compact, regions_hit, sum_hits};
use crate::support::exit::tool_failure;
use crate::workspace::project::Project;

thread_local! {
    /// Kept between tests, since a large binary's counters are many pages.
    static COUNTERS: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// Why goldcov's own reader of profiles cannot be used with this toolchain.
#[derive(Debug, thiserror::Error)]
pub enum UnsupportedToolchain {
    #[error("goldcov cannot read the coverage mapping of {0}")]
    Mapping(Utf8PathBuf),
    #[error("this rustc writes profiles in a format that goldcov does not know")]
    ProfileFormat,
    #[error("goldcov cannot match the profile of {0} to its binary")]
    UnmatchedProfile(String),
    #[error("goldcov's profile reader and llvm-cov disagree on this toolchain")]
    Disagreement,
}

/// A build, and what it takes to read the profiles of its binaries.
pub struct DecodedBuild {
    pub instrumented: InstrumentedBuild,
    pub decoder: Decoder,
    pub table: RegionTable,
}

pub struct ProfileReader<'a> {
    pub decoded: &'a DecodedBuild,
    llvm: &'a Llvm,
    nested_builds: NestedBuilds<'a>,
    /// Whether a profile has been held to what `llvm-cov` makes of it.
    is_checked: AtomicBool,
}

impl<'a> ProfileReader<'a> {
    pub fn new(decoded: &'a DecodedBuild, llvm: &'a Llvm) -> Self {
        let nested_builds = NestedBuilds::new(&decoded.instrumented, &decoded.table);
        Self { decoded, llvm, nested_builds, is_checked: AtomicBool::new(false) }
    }

    /// What the workspace's proc macros ran during the build.
    pub fn compile_time(&self) -> Result<Hits> {
        let InstrumentedBuild { build, compile_time_profiles, .. } = &self.decoded.instrumented;
        let mut hits = Hits::new();
        for path in compile_time_profiles {
            if let Ok(mut profile) = self.decoded.decoder.open(path)?
                && build.proc_macros.iter().any(|path| path == profile.binary())
            {
                hits.extend(self.hits(&mut profile)?);
            }
        }
        self.decoded.table.take_snapshots(&mut hits);
        Ok(hits)
    }

    /// Whether bare counters will do, since a whole profile has shown what they mean.
    pub fn takes_counters_of(&self, binary: &TestBinary) -> bool {
        self.is_checked() && self.decoded.decoder.layout_of(&binary.path).is_some()
    }

    /// Gives `measured` the regions in the profiles of the folder `scratch`, and the fixtures that it read.
    pub fn read(
        &self,
        project: &Project,
        binary: &TestBinary,
        scratch: &Path,
        measured: &mut MeasuredTest,
    ) -> Result<()> {
        let (decoder, mut problems) = (&self.decoded.decoder, Vec::new());
        let (mut own, mut ran_programs) = (None, false);
        let CoverageFiles { profiles, counters } = CoverageFiles::in_folder(scratch)?;
        for path in profiles {
            match decoder.open(&path)? {
                Ok(mut profile) => {
                    let hits = self.hits(&mut profile)?;
                    if !hits.is_empty() && !self.is_checked.swap(true, Ordering::Relaxed) {
                        self.cross_check(profile.binary(), path, scratch, &hits)?;
                    }
                    if profile.binary() == binary.path {
                        own = Some(profile);
                    } else {
                        ran_programs |= !hits.is_empty();
                    }
                    measured.hits.extend(hits);
                }
                Err(Unreadable::Damaged) => problems.push(ProfileProblem::Damaged),
                // Once the reader has been checked, an unknown format is that of a foreign program.
                Err(Unreadable::UnknownFormat) if !self.is_checked() => {
                    bail!(UnsupportedToolchain::ProfileFormat)
                }
                Err(Unreadable::UnknownFormat) => problems.push(ProfileProblem::Foreign),
                Err(Unreadable::Foreign) => match self.nested_builds.hits(&path)? {
                    Some(hits) => {
                        ran_programs |= !hits.is_empty();
                        measured.hits.extend(hits);
                    }
                    None => problems.push(ProfileProblem::Foreign),
                },
            }
        }
        for path in counters {
            let Some(mut profile) = decoder.open_counters(&binary.path, &path)? else {
                problems.push(ProfileProblem::Damaged);
                continue;
            };
            measured.hits.extend(self.hits(&mut profile)?);
            own = Some(profile);
        }
        let has_own = own.is_some();
        if !has_own && problems.contains(&ProfileProblem::Foreign) && !self.is_checked() {
            bail!(UnsupportedToolchain::UnmatchedProfile(binary.label()));
        }
        let test = &mut measured.test;
        if !has_own && test.outcome == Outcome::Passed && decoder.is_instrumented(&binary.path) {
            if problems.contains(&ProfileProblem::Damaged) {
                (test.outcome, test.golden) = (Outcome::Unmeasured, false);
            } else {
                problems.push(ProfileProblem::Missing);
            }
        }
        let has_passed = test.outcome == Outcome::Passed;
        test.golden |= self.decoded.table.take_snapshots(&mut measured.hits) && has_passed;
        test.regions = compact(regions_hit(&measured.hits));
        measured.problems = BTreeSet::from_iter(problems);
        if has_passed
            && test.fixture.is_none()
            && let Some(profile) = own
            && let Some(opens) = self.opens(project, scratch, profile)?
        {
            add_fixtures(project, &self.decoded.table.run, &opens, ran_programs, measured);
        }
        Ok(())
    }

    /// What the processes of `binary` itself ran, by what they left in the folder `scratch`.
    pub fn own_regions(&self, binary: &TestBinary, scratch: &Path) -> Result<Regions> {
        let decoder = &self.decoded.decoder;
        let CoverageFiles { profiles, counters } = CoverageFiles::in_folder(scratch)?;
        let mut opened = Vec::new();
        for path in profiles {
            opened.extend(decoder.open(&path)?);
        }
        for path in counters {
            opened.extend(decoder.open_counters(&binary.path, &path)?);
        }
        let mut hits = Hits::new();
        for profile in opened.iter_mut().filter(|profile| profile.binary() == binary.path) {
            hits.extend(self.hits(profile)?);
        }
        self.decoded.table.take_snapshots(&mut hits);
        Ok(regions_hit(&hits))
    }

    /// The files that a test read, given its own profile. `None` if it has left no whole log of any.
    fn opens(
        &self,
        project: &Project,
        scratch: &Path,
        mut profile: OpenProfile,
    ) -> Result<Option<Opens>> {
        let Ok(log) = File::open(scratch.join(LOG_FILE.1)) else { return Ok(None) };
        let mut last = Vec::new();
        profile.read(&mut last)?;
        if !profile.has_counters_as_in_memory() {
            return Ok(None);
        }
        let regions = |before: &[u8], after: &[u8]| {
            let mut hits = Hits::new();
            self.decoded.decoder.hits(&profile, Some(before), after, &mut hits);
            self.decoded.table.take_snapshots(&mut hits);
            regions_hit(&hits)
        };
        let keep = |path: &Utf8Path| {
            let path = path.strip_prefix(&project.root).ok()?;
            let is_tooling = path.starts_with("target")
                || path.ends_with("Cargo.toml")
                || path.iter().any(|name| name.starts_with('.'));
            if is_tooling || project.config.data_files.is_match(path) {
                None
            } else {
                Some(path.to_owned())
            }
        };
        Ok(read_opens(log, &last, regions, keep).ok())
    }

    fn hits(&self, profile: &mut OpenProfile) -> Result<Hits> {
        COUNTERS.with_borrow_mut(|counters| {
            let mut hits = Hits::new();
            profile.read(counters)?;
            self.decoded.decoder.hits(profile, None, counters, &mut hits);
            Ok(hits)
        })
    }

    /// Holds one profile's counts to those that `llvm-cov` gives, unless an earlier run has.
    fn cross_check(
        &self,
        binary: &Utf8Path,
        profile: PathBuf,
        scratch: &Path,
        hits: &Hits,
    ) -> Result<()> {
        let agreement = &self.decoded.instrumented.agreement;
        if agreement.exists() {
            return Ok(());
        }
        let names = &self.decoded.instrumented.source_names;
        let exported = export::export(self.llvm, &[binary], names, &[profile], scratch)?;
        if sum_hits(exported.hits(|file, span| self.decoded.table.id(file, span)))
            != sum_hits(hits.clone())
        {
            bail!(UnsupportedToolchain::Disagreement);
        }
        std::fs::write(agreement, "").with_context(|| tool_failure!("cannot write {agreement}"))
    }

    fn is_checked(&self) -> bool {
        self.is_checked.load(Ordering::Relaxed)
    }
}
