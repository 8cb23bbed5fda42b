//! Noticing a JSON mask whose path is in none of the outputs, as after a typing mistake.

use std::collections::{BTreeMap, BTreeSet};

use crate::diff::nearest;
use crate::json::Json;
use crate::protocol::MaskUse;

/// The path in `values` that is most like `path`.
pub fn nearest_path(path: &str, values: &[Json]) -> Option<String> {
    let mut paths = BTreeSet::new();
    for value in values {
        value.add_paths("", &mut paths);
    }
    nearest(path, paths.iter().map(String::as_str)).map(str::to_owned)
}

/// A warning for each mask that matched in none of its uses.
pub fn unmatched_masks<'a>(uses: impl IntoIterator<Item = &'a MaskUse>) -> Vec<String> {
    let mut by_mask = BTreeMap::<_, Vec<_>>::new();
    for mask in uses {
        by_mask.entry((&mask.declared_at, &mask.path)).or_default().push(mask);
    }
    let mut warnings = Vec::new();
    for ((declared_at, path), uses) in by_mask {
        if uses.iter().any(|mask| mask.matched) {
            continue;
        }
        let mut warning = format!("The mask `{path}` ({declared_at}) matches nothing.");
        if let Some(other) = nearest(path, uses.iter().filter_map(|mask| mask.nearest.as_deref())) {
            warning += &format!(" The nearest path is `{other}`.");
        }
        warnings.push(warning);
    }
    warnings
}

/// Whether the mask's path is so like one in the output that it is probably mistyped.
pub fn looks_mistyped(mask: &MaskUse) -> bool {
    mask.nearest.as_ref().is_some_and(|other| strsim::damerau_levenshtein(&mask.path, other) <= 2)
}
