//! What searches have shown of each gap. It holds for as long as the gap's function stays the same.

use std::collections::{BTreeMap, HashMap, HashSet};

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use crate::model::report::{Gap, GapClass, GapSearch};
use crate::model::span::Pos;
use crate::workspace::sources::{Sources, source_digest};

/// By file, and by a key for the gap within it.
#[derive(Serialize, Deserialize, Default)]
pub struct Evidence(BTreeMap<Utf8PathBuf, BTreeMap<String, GapSearch>>);

struct Keys<'a> {
    sources: &'a Sources,
    /// By file and the index of a function.
    digests: HashMap<(Utf8PathBuf, usize), String>,
}

impl Evidence {
    pub fn files(&self) -> impl Iterator<Item = &Utf8Path> {
        self.0.keys().map(AsRef::as_ref)
    }

    pub fn add<'a>(
        &mut self,
        searched: impl Iterator<Item = (&'a Gap, GapSearch)>,
        sources: &Sources,
    ) {
        let mut keys = Keys::new(sources);
        for (gap, search) in searched.filter(|(_, search)| search.entered || search.runs > 0) {
            if let Some(key) = keys.of(gap) {
                let known = self.0.entry(gap.file.clone()).or_default().entry(key).or_default();
                known.runs += search.runs;
                known.entered |= search.entered;
            }
        }
    }

    /// Forgets all that is not about one of `gaps`.
    pub fn keep_only<'a>(&mut self, gaps: impl Iterator<Item = &'a Gap>, sources: &Sources) {
        let mut keys = Keys::new(sources);
        let current: HashSet<_> = gaps.filter_map(|gap| keys.of(gap)).collect();
        for of_file in self.0.values_mut() {
            of_file.retain(|key, _| current.contains(key));
        }
        self.0.retain(|_, of_file| !of_file.is_empty());
    }

    /// Gives each gap what is known of it, and moves those that resisted down the list.
    pub fn apply(&self, gaps: &mut [Gap], sources: &Sources) {
        let mut keys = Keys::new(sources);
        for gap in &mut *gaps {
            gap.search =
                self.0.get(&gap.file).and_then(|of_file| of_file.get(&keys.of(gap)?)).copied();
        }
        while pass_on_resistance(gaps) {}
        gaps.sort_by_key(|gap| gap.class().max(GapClass::Unknown));
    }
}

/// A gap that is behind one that resisted cannot be entered either. Says whether there was such a gap.
fn pass_on_resistance(gaps: &mut [Gap]) -> bool {
    let resisted = gaps.iter().filter(|gap| gap.class() == GapClass::Resisted);
    let by_place: HashMap<_, _> =
        resisted.map(|gap| ((gap.file.clone(), gap.line), gap.search)).collect();
    let mut has_passed = false;
    for gap in gaps.iter_mut().filter(|gap| {
        gap.class() == GapClass::Input && gap.search.is_none_or(|search| !search.entered)
    }) {
        if let Some(search) =
            gap.behind.as_ref().and_then(|place| by_place.get(&(place.file.clone(), place.line)))
        {
            (gap.search, has_passed) = (*search, true);
        }
    }
    has_passed
}

impl<'a> Keys<'a> {
    fn new(sources: &'a Sources) -> Self {
        Self { sources, digests: HashMap::new() }
    }

    /// The digest of its function, and its place within that.
    fn of(&mut self, gap: &Gap) -> Option<String> {
        let source = self.sources.get(&gap.file)?;
        let syntax = source.syntax.as_ref()?;
        let index = syntax.function_at(Pos { line: gap.line, column: gap.column })?;
        let span = syntax.functions[index].span;
        let digest = self
            .digests
            .entry((gap.file.clone(), index))
            .or_insert_with(|| source_digest(source.text.slice(span)));
        Some(format!("{digest}+{}:{}", gap.line - span.start.line, gap.column))
    }
}
