//! The regions that count, numbered.

use std::collections::BTreeMap;
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use rustc_hash::FxHashMap;

use super::exclusions::without_marked_lines;
use super::llvm::decoder::SNAPSHOT;
use super::llvm::mapping::FunctionSpans;
use super::without_data;
use crate::model::run::{Function, Hits, Region, RegionId, Regions, Run};
use crate::model::span::{Pos, Span, Text};
use crate::syntax::snapshot_calls;
use crate::workspace::project::Project;
use crate::workspace::roles::SourceRoles;
use crate::workspace::sources::{self, Source, Sources};

pub struct RegionTable {
    /// With every count at zero, and no tests.
    pub run: Run,
    /// Indices into the run's files, by the compiler's names. One file may have several.
    files: FxHashMap<Arc<str>, usize>,
    /// The places where test code asserts a snapshot, by the compiler's names of their files.
    snapshot_calls: FxHashMap<Arc<str>, Vec<Pos>>,
    /// The regions at those places, where test code counts too.
    counted_snapshots: Regions,
}

impl RegionTable {
    /// Also reads those of the functions' source files that are not yet in `sources`.
    pub fn new<'a>(
        project: &Project,
        roles: &SourceRoles,
        sources: &mut Sources,
        functions: impl Iterator<Item = &'a FunctionSpans>,
    ) -> Self {
        let mut paths: FxHashMap<Arc<str>, Option<Utf8PathBuf>> = FxHashMap::default();
        let mut by_path: BTreeMap<Utf8PathBuf, (Vec<Span>, Vec<Span>)> = BTreeMap::new();
        for function in functions {
            for part in function.chunk_by(|a, b| a.0 == b.0) {
                let path = paths
                    .entry(Arc::clone(&part[0].0))
                    .or_insert_with_key(|file| roles.path_of(project, Utf8Path::new(&**file)));
                if let Some(path) = path {
                    let (spans, extents) = by_path.entry(path.clone()).or_default();
                    spans.extend(part.iter().map(|(_, span)| *span));
                    extents.extend(part.iter().map(|(_, span)| *span).reduce(Span::join));
                }
            }
        }
        sources.load(project, by_path.keys().map(Utf8PathBuf::as_path));

        let mut run = Run::default();
        for (path, (mut spans, extents)) in by_path {
            let source = sources.get(&path);
            spans.retain(|span| roles.counts(source, span.start));
            spans.sort_unstable_by_key(|span| span.nesting());
            spans.dedup();
            if !spans.is_empty() {
                let functions = list_functions(source, &spans, extents);
                run.push_file(
                    path,
                    source.map(|source| source.digest.clone()),
                    spans.into_iter().map(|span| Region { span, count: 0 }),
                    functions,
                );
            }
        }
        // First, since a function whose statements are all marked would then look as if it had no data.
        let run = without_data::set_aside(project, roles, sources, run);
        let run = without_marked_lines(run, sources);
        let index =
            |path: Utf8PathBuf| run.files.binary_search_by(|file| file.path.cmp(&path)).ok();
        let mut calls = FxHashMap::default();
        for (file, path) in &paths {
            let Some(text) = sources::read(project, Utf8Path::new(&**file)) else { continue };
            let source = path.as_ref().and_then(|path| sources.get(path));
            let mut places: Vec<_> =
                snapshot_calls(&Text::new(&text)).iter().map(|call| call.at).collect();
            // The product's own code may have a macro of such a name.
            places
                .retain(|pos| roles.include_tests || path.is_none() || !roles.counts(source, *pos));
            calls.insert(Arc::clone(file), places);
        }
        let files =
            paths.into_iter().filter_map(|(file, path)| Some((file, index(path?)?))).collect();
        let mut table =
            Self { run, files, snapshot_calls: calls, counted_snapshots: Regions::new() };
        for (name, &index) in &table.files {
            let ids = table.run.files[index].regions.clone();
            let asserting: Regions = ids
                .filter(|&id| table.asserts_snapshot(name, table.run.regions[id as usize].span))
                .collect();
            table.counted_snapshots |= asserting;
        }
        table
    }

    /// Of a region that counts. One that does not, but asserts a snapshot, gets [`SNAPSHOT`].
    pub fn id(&self, file: &str, span: Span) -> Option<RegionId> {
        let id = self.counted_id(file, span);
        if id.is_none() && self.asserts_snapshot(file, span) { Some(SNAPSHOT) } else { id }
    }

    /// Takes [`SNAPSHOT`] out of `hits`, and says whether they show that a snapshot was asserted.
    pub fn take_snapshots(&self, hits: &mut Hits) -> bool {
        let length = hits.len();
        hits.retain(|(id, _)| *id != SNAPSHOT);
        hits.len() < length || hits.iter().any(|(id, _)| self.counted_snapshots.contains(*id))
    }

    fn asserts_snapshot(&self, file: &str, span: Span) -> bool {
        let Some(calls) = self.snapshot_calls.get(file) else { return false };
        // rustc may give a region only to an argument of the macro, or to the variable before it.
        let first = calls.partition_point(|call| call.line < span.start.line);
        calls.get(first).is_some_and(|call| call.line <= span.end.line)
    }

    fn counted_id(&self, file: &str, span: Span) -> Option<RegionId> {
        let file = &self.run.files[*self.files.get(file)?];
        let index = self
            .run
            .regions_of(file)
            .binary_search_by_key(&span.nesting(), |region| region.span.nesting())
            .ok()?;
        Some(file.regions.start + index as RegionId)
    }

    /// A count of zero for each region.
    pub fn zeros(&self) -> Vec<u64> {
        vec![0; self.run.regions.len()]
    }

    /// The run, with a count for each region.
    pub fn with_counts(&self, counts: &[u64]) -> Run {
        let mut run = self.run.clone();
        for (region, count) in run.regions.iter_mut().zip(counts) {
            region.count = *count;
        }
        for (file, blank) in run.files.iter_mut().zip(&self.run.files) {
            for function in &mut file.functions {
                function.calls = self
                    .run
                    .regions_in(blank, function.span)
                    .next()
                    .map_or(0, |entry| counts[entry as usize]);
            }
        }
        run
    }
}

/// The source's functions that have regions or, where it cannot be parsed, the compiler's.
fn list_functions(
    source: Option<&Source>,
    regions: &[Span],
    mut extents: Vec<Span>,
) -> Vec<Function> {
    if let Some(syntax) = source.and_then(|source| source.syntax.as_ref()) {
        let indices: std::collections::BTreeSet<_> =
            regions.iter().filter_map(|span| syntax.function_at(span.start)).collect();
        return indices
            .into_iter()
            .map(|index| &syntax.functions[index])
            .map(|item| Function { name: item.title(), span: item.span, calls: 0 })
            .collect();
    }
    extents.sort_unstable_by_key(|span| span.nesting());
    extents.dedup_by(|inner, outer| outer.contains(inner.start));
    let name = |span: Span| {
        let after = source?.text.line(span.start.line).split_once("fn ")?.1;
        after.split(|c: char| !c.is_alphanumeric() && c != '_').next().map(str::to_owned)
    };
    extents
        .into_iter()
        .map(|span| Function {
            name: name(span).unwrap_or_else(|| "(unnamed)".to_owned()),
            span,
            calls: 0,
        })
        .collect()
}
