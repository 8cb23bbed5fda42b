//! A run: files, regions, tests, and which test ran which region. Plain data with no I/O.

mod lines;
mod merge;

use std::ops::Range;

use camino::{Utf8Path, Utf8PathBuf};
use roaring::RoaringBitmap;

use crate::span::{Pos, Span};
pub use lines::Line;
pub use merge::{merge, sum_functions};

/// An index into [`Run::regions`].
pub type RegionId = u32;
/// A set of [`RegionId`]s.
pub type Regions = RoaringBitmap;

/// The form in which to keep a test's regions. Runs are several times slower to join and subtract,
/// so only a large set is compressed into them.
pub fn for_keeping(mut regions: Regions) -> Regions {
    regions.remove_run_compression();
    if regions.serialized_size() > 16 << 10 {
        regions.optimize();
    }
    regions
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Run {
    pub grain: Grain,
    /// Sorted by path.
    pub files: Vec<File>,
    /// Those of each file in turn, in [`Span::nesting`] order, and no span twice.
    pub regions: Vec<Region>,
    /// Sorted by name, and no name twice.
    pub tests: Vec<Test>,
    pub origin: Origin,
    /// What a reader should know about how it was measured.
    pub notes: Vec<String>,
}

/// What a region is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Grain {
    /// A piece of code with its own count, as the compiler divides it.
    #[default]
    Regions,
    /// A whole line, which is all that LCOV has.
    Lines,
}

/// What was measured.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Origin {
    pub commit: Option<String>,
    /// Whether tracked files differed from that commit.
    pub dirty: bool,
    /// The arguments of `coverage` that chose the code and the tests.
    pub flags: Vec<String>,
    /// The share of the tests, where not all ran.
    pub partition: Option<Partition>,
}

/// Share `index` (from 1) of `count`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Partition {
    pub index: u32,
    pub count: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct File {
    /// Relative to the root, with `/`. Imported files outside the root keep their own path.
    pub path: Utf8PathBuf,
    /// Of the source as it was measured, where it could be read.
    pub digest: Option<String>,
    pub regions: Range<RegionId>,
    /// Sorted by span. Closures are part of the function around them.
    pub functions: Vec<Function>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Region {
    pub span: Span,
    /// Executions, over all tests and all instantiations.
    pub count: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    pub name: String,
    pub span: Span,
    pub calls: u64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Test {
    pub name: String,
    /// The test binary, as `package/target`.
    pub binary: String,
    pub outcome: Outcome,
    /// Whether it passed while holding its output to a golden.
    pub golden: bool,
    pub fixture: Option<Fixture>,
    /// The goldens and snapshots that it used.
    pub goldens: Vec<SizedFile>,
    /// How many values its masks replaced.
    pub masked: u64,
    pub regions: Regions,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Outcome {
    #[default]
    Passed,
    Failed,
    Crashed,
    TimedOut,
    /// It passed, but its profile was missing or damaged.
    Unmeasured,
}

/// The input behind a test of a suite.
#[derive(Clone, Debug, PartialEq)]
pub struct Fixture {
    pub suite: String,
    pub input: SizedFile,
    pub command: bool,
    pub holds_secret: bool,
}

/// A file and its size.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SizedFile {
    pub path: Utf8PathBuf,
    pub bytes: u64,
}

impl Run {
    pub fn file(&self, path: &Utf8Path) -> Option<&File> {
        self.files
            .binary_search_by(|file| file.path.as_path().cmp(path))
            .ok()
            .map(|index| &self.files[index])
    }

    pub fn file_of(&self, id: RegionId) -> &File {
        &self.files[self.files.partition_point(|file| file.regions.end <= id)]
    }

    pub fn regions_of(&self, file: &File) -> &[Region] {
        &self.regions[file.regions.start as usize..file.regions.end as usize]
    }

    /// The regions of `file` that start within `span`.
    pub fn regions_in(&self, file: &File, span: Span) -> Range<RegionId> {
        let regions = self.regions_of(file);
        let id = |pos| {
            file.regions.start + regions.partition_point(|region| region.span.start < pos) as u32
        };
        id(span.start)..id(span.end.max(span.start))
    }

    /// Adds a file after the last one. Its regions must be in order.
    pub fn push_file(
        &mut self,
        path: Utf8PathBuf,
        digest: Option<String>,
        regions: impl IntoIterator<Item = Region>,
        functions: Vec<Function>,
    ) {
        let start = self.regions.len() as RegionId;
        self.regions.extend(regions);
        self.files.push(File {
            path,
            digest,
            regions: start..self.regions.len() as RegionId,
            functions,
        });
    }

    /// The run less some of its files.
    pub fn without(self, is_dropped: impl Fn(&File) -> bool) -> Self {
        if !self.files.iter().any(&is_dropped) {
            return self;
        }
        let mut kept = Self { files: Vec::new(), regions: Vec::new(), ..self.clone() };
        let mut new_ids = vec![None; self.regions.len()];
        for file in self.files.iter().filter(|file| !is_dropped(file)) {
            file.regions
                .clone()
                .zip(kept.regions.len() as RegionId..)
                .for_each(|(old, new)| new_ids[old as usize] = Some(new));
            kept.push_file(
                file.path.clone(),
                file.digest.clone(),
                self.regions_of(file).iter().copied(),
                file.functions.clone(),
            );
        }
        for test in &mut kept.tests {
            test.regions = test.regions.iter().filter_map(|id| new_ids[id as usize]).collect();
        }
        kept
    }

    pub fn covered(&self) -> Regions {
        let ids = (0..).zip(&self.regions).filter(|(_, region)| region.count > 0).map(|(id, _)| id);
        Regions::from_sorted_iter(ids).expect("ascending")
    }

    pub fn golden(&self) -> Regions {
        roaring::MultiOps::union(
            self.tests.iter().filter(|test| test.golden).map(|test| &test.regions),
        )
    }

    /// The regions that exactly one test runs.
    pub fn run_once(&self) -> Regions {
        let (mut some, mut several) = (Regions::new(), Regions::new());
        for test in &self.tests {
            several |= &some & &test.regions;
            some |= &test.regions;
        }
        some - several
    }

    pub fn failed(&self) -> impl Iterator<Item = &Test> {
        self.tests.iter().filter(|test| test.outcome != Outcome::Passed)
    }
}

impl Partition {
    /// Whether the test at this position, from 0, is in the share.
    pub fn takes(self, position: u32) -> bool {
        position % self.count == self.index - 1
    }
}

impl File {
    /// The innermost function around `pos`.
    pub fn function_at(&self, pos: Pos) -> Option<&Function> {
        let before = &self.functions
            [..self.functions.partition_point(|function| function.span.start <= pos)];
        // Few functions hold many others, and code outside all functions must not cost a full scan.
        before.iter().rev().take(32).find(|function| function.span.contains(pos))
    }
}

impl Test {
    /// The size of its input or, where it has none, of its goldens.
    pub fn size(&self) -> Option<u64> {
        let goldens = self.goldens.iter().map(|golden| golden.bytes).reduce(u64::saturating_add);
        self.fixture.as_ref().map(|fixture| fixture.input.bytes).or(goldens)
    }
}

/// A short fingerprint of some content.
pub fn digest(bytes: &[u8]) -> String {
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(bytes))
}

impl Outcome {
    /// What follows a test's name.
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Crashed => "crashed",
            Self::TimedOut => "timed out",
            Self::Unmeasured => "left no readable profile",
        }
    }
}
