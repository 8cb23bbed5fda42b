//! Putting gaps behind others: a function that never ran behind the gap that would call it, and an arm
//! behind the gap that would make its variant.

use std::collections::{HashMap, VecDeque};

use super::GapWithRegions;
use super::calls::{CallResolver, outlines_by_file};
use crate::model::report::{GapKind, Place, Reach};
use crate::model::run::Run;
use crate::model::span::{Pos, Span};
use crate::workspace::sources::Sources;

/// Gives each such function the candidates of that gap, and that gap the function's gain.
/// `gaps` must be ranked, since a function goes to the best of the nearest gaps.
pub fn link(gaps: &mut [GapWithRegions], run: &Run, sources: &Sources) {
    let index = GapIndex::new(gaps);
    let mut links = Links {
        leads_to: vec![Vec::new(); gaps.len()],
        is_waiting: gaps.iter().map(|found| found.gap.kind == GapKind::Function).collect(),
        gaps,
    };
    let at_compile_time = links.add_calls(&index, run, sources);
    links.add_variants(&index, run, sources);
    // What the compiler runs for a constant leaves no count, and no test can change that.
    for &function in &at_compile_time {
        links.gaps[function].gap.reach = Reach::LowValue;
    }
    let roots = (0..links.gaps.len()).filter(|&gap| !links.is_waiting[gap]);
    let (without_candidates, with_candidates) =
        roots.partition(|&root| links.gaps[root].gap.candidates.is_empty());
    for roots in [with_candidates, without_candidates, at_compile_time] {
        links.claim_from(roots);
    }
}

/// For each file, the extent and the index of each of its gaps, in the order of the source.
struct GapIndex(HashMap<usize, Vec<(Span, usize)>>);

impl GapIndex {
    fn new(gaps: &[GapWithRegions]) -> Self {
        let mut by_file = HashMap::<_, Vec<_>>::new();
        for (index, found) in gaps.iter().enumerate() {
            by_file.entry(found.file).or_default().push((found.extent, index));
        }
        for extents in by_file.values_mut() {
            extents.sort_by_key(|(extent, _)| extent.start);
        }
        Self(by_file)
    }

    fn gap_at(&self, file: usize, pos: Pos) -> Option<usize> {
        let extents = self.0.get(&file)?;
        let &(extent, gap) =
            extents[..extents.partition_point(|(extent, _)| extent.start <= pos)].last()?;
        if extent.contains(pos) { Some(gap) } else { None }
    }
}

/// Gaps are named by their indices.
struct Links<'a> {
    gaps: &'a mut [GapWithRegions],
    /// For each gap, those that its code would enter.
    leads_to: Vec<Vec<usize>>,
    /// For each gap, whether it can only be entered through another, and none has claimed it yet.
    is_waiting: Vec<bool>,
}

impl Links<'_> {
    /// Returns the `const fn`s that constants call.
    fn add_calls(&mut self, index: &GapIndex, run: &Run, sources: &Sources) -> Vec<usize> {
        let (resolver, mut at_compile_time) = (CallResolver::new(run, sources), Vec::new());
        for (file, syntax) in outlines_by_file(run, sources) {
            for call in &syntax.calls {
                let caller = index.gap_at(file, call.at);
                let may_be_const =
                    || resolver.namesakes(call).iter().any(|(_, function)| function.is_const);
                if caller.is_none() && !(may_be_const() && syntax.function_at(call.at).is_none()) {
                    continue;
                }
                let Some((home, function)) = resolver.resolve(call, file, syntax) else { continue };
                let Some(callee) = index.gap_at(home, function.span.start) else { continue };
                if self.gaps[callee].gap.kind != GapKind::Function {
                    continue;
                }
                match caller {
                    Some(caller) => self.leads_to[caller].push(callee),
                    None if function.is_const => at_compile_time.push(callee),
                    None => {}
                }
            }
        }
        at_compile_time
    }

    /// An arm for a variant that no running code makes waits for the gap that makes it, if any does.
    fn add_variants(&mut self, index: &GapIndex, run: &Run, sources: &Sources) {
        // For each place that makes the variant, the gap that the place is in.
        let mut makers: HashMap<&str, Vec<Option<usize>>> = sources
            .outlines()
            .flat_map(|syntax| &syntax.variants)
            .map(|name| (name.as_str(), Vec::new()))
            .collect();
        for (file, syntax) in outlines_by_file(run, sources) {
            for call in syntax.calls.iter().filter(|call| !syntax.is_test_code(call.at)) {
                if let Some(makers) = makers.get_mut(call.name.as_str()) {
                    makers.push(index.gap_at(file, call.at));
                }
            }
        }
        for (arm, found) in self.gaps.iter_mut().enumerate() {
            if let Some(makers) = found.variant.as_deref().and_then(|name| makers.get(name))
                && found.gap.reach == Reach::Input
                && makers.iter().all(Option::is_some)
            {
                for &maker in makers.iter().flatten() {
                    self.leads_to[maker].push(arm);
                }
                self.is_waiting[arm] = true;
                found.gap.reach = Reach::Call;
            }
        }
    }

    /// Breadth first, so that each waiting gap goes to the nearest of `roots`.
    fn claim_from(&mut self, roots: Vec<usize>) {
        let mut queue = VecDeque::new();
        for root in roots.into_iter().filter(|&root| self.gaps[root].gap.behind.is_none()) {
            self.is_waiting[root] = false;
            queue.push_back((root, root));
        }
        while let Some((gap, root)) = queue.pop_front() {
            for next in std::mem::take(&mut self.leads_to[gap]) {
                if std::mem::take(&mut self.is_waiting[next]) {
                    self.put_behind(next, root);
                    queue.push_back((next, root));
                }
            }
        }
    }

    fn put_behind(&mut self, gap: usize, root: usize) {
        self.gaps[root].gap.gain += self.gaps[gap].gap.regions;
        let (first, approach) = (self.gaps[root].gap.clone(), self.gaps[root].approach.clone());
        let found = &mut self.gaps[gap];
        found.approach = approach;
        found.gap.behind = Some(Place { file: first.file, line: first.line });
        if !found.gap.generated {
            found.gap.reach = first.reach;
        }
        // An arm keeps the fixtures that reach its own guard.
        if found.gap.kind == GapKind::Function {
            (found.gap.candidates, found.gap.tests) = (first.candidates, first.tests);
            found.gap.inputs = first.inputs;
        }
    }
}
