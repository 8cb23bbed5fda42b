//! A run: files, regions, tests, and which test ran which region. Plain data with no I/O.

mod lines;
mod merge;
mod reads;
mod regions;
mod test;

use std::collections::BTreeSet;
use std::ops::Range;

use camino::{Utf8Path, Utf8PathBuf};

use super::report::Reason;
use super::span::{Pos, Span};
pub use lines::{LineCoverage, find_line, tally_lines};
pub use merge::{merge, sum_functions};
pub use reads::{Conditions, Reads};
pub use regions::{Hits, RegionId, Regions, add_hits, compact, regions_hit, sum_hits};
pub use test::{Fixture, Outcome, SizedFile, Test, TestId, ambiguous_labels};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Run {
    pub granularity: Granularity,
    /// Sorted by path.
    pub files: Vec<MeasuredFile>,
    /// Those of each file in turn, in [`Span::nesting`] order, and no span twice.
    pub regions: Vec<Region>,
    /// Sorted by label.
    pub tests: Vec<Test>,
    pub info: RunInfo,
    /// What a reader should know about how it was measured.
    pub notes: Vec<String>,
    /// Sentences on code that ran and is not counted, so that a line may be shown as untested wrongly.
    pub uncounted: Vec<String>,
    /// How many tests did not run because they are marked as ignored.
    pub ignored: u64,
    /// By file and place.
    pub without_data: Vec<CodeWithoutData>,
    /// `None` where that is not known, as for LCOV.
    pub reads: Option<Reads>,
    /// Those of each shard that it was merged from or, for a shard, its own.
    pub conditions: Vec<Conditions>,
    /// The sources, inputs and goldens that hold a declared secret, or may have held one before.
    pub secret_files: BTreeSet<Utf8PathBuf>,
    /// Whether this process ran its tests, and so can hide their secrets wherever they are.
    pub knows_secrets: bool,
}

/// Product code that is in no figure: a function, a call of a macro, or a file outside the root.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CodeWithoutData {
    pub file: Utf8PathBuf,
    pub span: Span,
    /// Where its body starts.
    pub body: Pos,
    pub name: String,
    pub reason: Reason,
    /// How many of its lines have code and no count.
    pub lines: u64,
}

/// What a region is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Granularity {
    /// A piece of code with its own count, as the compiler divides it.
    #[default]
    Regions,
    /// A whole line, which is all that LCOV has.
    Lines,
}

/// What was measured.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RunInfo {
    pub commit: Option<String>,
    /// Whether tracked files differed from that commit.
    pub dirty: bool,
    /// The arguments of `coverage` that chose the code and the tests.
    pub flags: Vec<String>,
    /// The part of the tests that ran, where not all did.
    pub shard: Option<Shard>,
    /// Whether the project may have doctests that were not run.
    pub without_doctests: bool,
}

/// Part `index` (from 1) of `count` equal parts of the tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    pub index: u32,
    pub count: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct MeasuredFile {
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

impl Run {
    pub fn file(&self, path: &Utf8Path) -> Option<&MeasuredFile> {
        self.files
            .binary_search_by(|file| file.path.as_path().cmp(path))
            .ok()
            .map(|index| &self.files[index])
    }

    pub fn test(&self, label: &str) -> Option<&Test> {
        self.test_index(label).map(|index| &self.tests[index])
    }

    pub fn test_index(&self, label: &str) -> Option<usize> {
        self.tests.binary_search_by(|test| test.label.as_str().cmp(label)).ok()
    }

    pub fn test_with_id(&self, id: &TestId) -> Option<&Test> {
        let labelled = [self.test(id.short_label()), self.test(&id.long_label())];
        labelled.into_iter().flatten().find(|test| test.id == *id)
    }

    pub fn set_tests(&mut self, mut tests: Vec<Test>) {
        tests.sort_by(|a, b| a.label.cmp(&b.label));
        self.tests = tests;
    }

    pub fn file_of(&self, id: RegionId) -> &MeasuredFile {
        &self.files[self.files.partition_point(|file| file.regions.end <= id)]
    }

    pub fn regions_of(&self, file: &MeasuredFile) -> &[Region] {
        &self.regions[file.regions.start as usize..file.regions.end as usize]
    }

    /// The regions of `file` that start within `span`.
    pub fn regions_in(&self, file: &MeasuredFile, span: Span) -> Range<RegionId> {
        let regions = self.regions_of(file);
        let id = |pos| {
            file.regions.start + regions.partition_point(|region| region.span.start < pos) as u32
        };
        id(span.start)..id(span.end.max(span.start))
    }

    /// `regions`, and all the others of the functions that they are in.
    pub fn whole_functions(&self, regions: &Regions) -> Regions {
        let mut whole = regions.clone();
        for id in regions {
            let file = self.file_of(id);
            if let Some(function) = file.function_at(self.regions[id as usize].span.start) {
                whole.insert_range(self.regions_in(file, function.span));
            }
        }
        whole
    }

    /// The input files of those of these tests that have one.
    pub fn inputs_of(&self, labels: &[String]) -> Vec<Utf8PathBuf> {
        labels
            .iter()
            .filter_map(|label| Some(self.test(label)?.fixture.as_ref()?.input.path.clone()))
            .collect()
    }

    /// Whether the function at `span`, whose body starts at `body`, has regions for its code. Where an
    /// attribute macro has replaced the body, only its braces are left with any.
    pub fn has_data(&self, file: &MeasuredFile, span: Span, body: Pos) -> bool {
        if self.granularity == Granularity::Lines {
            return !self.regions_in(file, Span::lines(span.start.line, span.end.line)).is_empty();
        }
        let closing_brace = Pos { column: span.end.column.saturating_sub(1), ..span.end };
        self.regions_in(file, span)
            .any(|id| ![body, closing_brace].contains(&self.regions[id as usize].span.start))
    }

    /// The code around `pos` that has no data, if there is any.
    pub fn code_without_data_at(&self, path: &Utf8Path, pos: Pos) -> Option<&CodeWithoutData> {
        let first = self.without_data.partition_point(|code| code.file.as_path() < path);
        let of_file = self.without_data[first..].iter().take_while(|code| code.file == path);
        of_file.filter(|code| code.span.contains(pos)).last()
    }

    /// The inputs and goldens of all its tests.
    pub fn files_of_tests(&self) -> impl Iterator<Item = &Utf8Path> {
        self.tests.iter().flat_map(Test::files).map(|file| file.path.as_path())
    }

    /// Adds a file after the last one. Its regions must be in order.
    pub fn push_file(
        &mut self,
        path: Utf8PathBuf,
        digest: Option<String>,
        regions: impl IntoIterator<Item = Region>,
        functions: Vec<Function>,
    ) -> &mut MeasuredFile {
        let start = self.regions.len() as RegionId;
        self.regions.extend(regions);
        let regions = start..self.regions.len() as RegionId;
        self.files.push_mut(MeasuredFile {
            path,
            digest,
            regions,
            functions,
            excluded: BTreeSet::new(),
        })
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

impl Shard {
    /// Whether the test at this position, from 0, is in the shard.
    pub fn takes(self, position: u32) -> bool {
        position % self.count == self.index - 1
    }
}

impl MeasuredFile {
    /// The innermost function around `pos`.
    pub fn function_at(&self, pos: Pos) -> Option<&Function> {
        let before = &self.functions
            [..self.functions.partition_point(|function| function.span.start <= pos)];
        // Few functions hold many others, and code outside all functions must not cost a full scan.
        before.iter().rev().take(32).find(|function| function.span.contains(pos))
    }
}
