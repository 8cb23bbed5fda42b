//! A run: files, regions, tests, and which test ran which region. Plain data with no I/O.

mod lines;
mod merge;

use std::borrow::Cow;
use std::collections::BTreeSet;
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
    /// By file and place.
    pub without_data: Vec<FunctionWithoutData>,
    /// The sources, inputs and goldens that hold a declared secret, or may have held one before.
    pub secret_files: BTreeSet<Utf8PathBuf>,
    /// Whether this process ran its tests, and so can hide their secrets wherever they are.
    pub knows_secrets: bool,
}

/// A function of the product for whose body rustc made no regions.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FunctionWithoutData {
    pub file: Utf8PathBuf,
    pub span: Span,
    /// Where its body starts.
    pub body: Pos,
    pub name: String,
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
    /// The lines with code that comments in the source leave out.
    pub excluded: BTreeSet<u32>,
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
    /// Those of the regions that only its validators ran, which its golden does not pin.
    pub validator_regions: Regions,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Outcome {
    #[default]
    Passed,
    Failed,
    Crashed,
    TimedOut,
    /// It failed in one run, and passed in another.
    Flaky,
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

    pub fn test(&self, name: &str) -> Option<&Test> {
        self.test_index(name).map(|index| &self.tests[index])
    }

    pub fn test_index(&self, name: &str) -> Option<usize> {
        self.tests.binary_search_by(|test| test.name.as_str().cmp(name)).ok()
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

    /// Whether the function at `span`, whose body starts at `body`, has regions for its code. Where an
    /// attribute macro has replaced the body, only its braces are left with any.
    pub fn has_data(&self, file: &File, span: Span, body: Pos) -> bool {
        if self.grain == Grain::Lines {
            return !self.regions_in(file, Span::lines(span.start.line, span.end.line)).is_empty();
        }
        let closing_brace = Pos { column: span.end.column.saturating_sub(1), ..span.end };
        self.regions_in(file, span)
            .any(|id| ![body, closing_brace].contains(&self.regions[id as usize].span.start))
    }

    /// Adds a file after the last one. Its regions must be in order.
    pub fn push_file(
        &mut self,
        path: Utf8PathBuf,
        digest: Option<String>,
        regions: impl IntoIterator<Item = Region>,
        functions: Vec<Function>,
    ) -> &mut File {
        let start = self.regions.len() as RegionId;
        self.regions.extend(regions);
        let regions = start..self.regions.len() as RegionId;
        self.files.push_mut(File { path, digest, regions, functions, excluded: BTreeSet::new() })
    }

    /// The run less some of its files.
    pub fn without(mut self, is_dropped: impl Fn(&Utf8Path) -> bool) -> Self {
        let dropped = self
            .files
            .iter()
            .filter(|file| is_dropped(&file.path))
            .flat_map(|file| file.regions.clone())
            .collect();
        self.without_data.retain(|function| !is_dropped(&function.file));
        let mut run = self.without_regions(&dropped);
        run.files.retain(|file| !is_dropped(&file.path));
        run
    }

    /// The run less some regions, and less the functions that had only those.
    pub fn without_regions(mut self, dropped: &Regions) -> Self {
        if dropped.is_empty() {
            return self;
        }
        let new_id = |id: RegionId| id - dropped.range_cardinality(..id) as RegionId;
        let mut files = std::mem::take(&mut self.files);
        for file in &mut files {
            let mut functions = std::mem::take(&mut file.functions);
            functions.retain(|function| {
                let regions = self.regions_in(file, function.span);
                regions.is_empty() || !dropped.contains_range(regions)
            });
            file.functions = functions;
            file.regions = new_id(file.regions.start)..new_id(file.regions.end);
        }
        self.files = files;
        let numbered = (0..).zip(self.regions);
        self.regions =
            numbered.filter(|(id, _)| !dropped.contains(*id)).map(|(_, region)| region).collect();
        for test in &mut self.tests {
            test.renumber(|regions| (regions - dropped).iter().map(new_id).collect());
        }
        self
    }

    pub fn covered(&self) -> Regions {
        let ids = (0..).zip(&self.regions).filter(|(_, region)| region.count > 0).map(|(id, _)| id);
        Regions::from_sorted_iter(ids).expect("ascending")
    }

    pub fn golden(&self) -> Regions {
        let pinned: Vec<_> =
            self.tests.iter().filter(|test| test.golden).map(Test::output_regions).collect();
        roaring::MultiOps::union(pinned.iter().map(AsRef::as_ref))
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
    /// Its regions, less those that only its validators ran.
    pub fn output_regions(&self) -> Cow<'_, Regions> {
        if self.validator_regions.is_empty() {
            Cow::Borrowed(&self.regions)
        } else {
            Cow::Owned(&self.regions - &self.validator_regions)
        }
    }

    /// Carries its regions over to another numbering.
    pub fn renumber(&mut self, convert: impl Fn(&Regions) -> Regions) {
        if !self.validator_regions.is_empty() {
            self.validator_regions = convert(&self.regions) - convert(&self.output_regions());
        }
        self.regions = convert(&self.regions);
    }

    /// What its binary calls it. `None` if it is the whole binary.
    pub fn name_in_binary(&self) -> Option<&str> {
        let plain = self.name.strip_suffix(&format!(" ({})", self.binary)).unwrap_or(&self.name);
        (self.name != self.binary).then_some(plain)
    }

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
            Self::Flaky => "is flaky: it both failed and passed",
            Self::Unmeasured => "left no readable profile",
        }
    }
}
