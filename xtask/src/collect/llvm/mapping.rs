//! The binaries' coverage mappings, decoded once: which counters give which region's count.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use camino::{Utf8Path, Utf8PathBuf};
use llvm_profparser::coverage::coverage_mapping::{SectionReadError, read_object_file};
use llvm_profparser::coverage::{
    Counter, CoverageMappingInfo, ExprKind, FunctionRecordV3, RegionKind,
};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::source_names::SourceNames;
use crate::model::span::Span;

/// The regions of one compiled function, each with the absolute path of its file. A `Path` would be many times slower
/// to hash and compare than that text.
pub type FunctionSpans = Vec<(Arc<str>, Span)>;

/// The functions of all binaries, each held once however many binaries link it.
pub struct Mappings {
    pub functions: Vec<MappedFunction>,
    pub objects: Vec<Object>,
}

#[derive(PartialEq, Eq, Hash)]
pub struct MappedFunction {
    pub spans: FunctionSpans,
    /// One for each span.
    pub counters: Vec<Counter>,
    pub expressions: Vec<(ExprKind, Counter, Counter)>,
}

/// A program or a dynamic library.
#[derive(Default)]
pub struct Object {
    pub path: Utf8PathBuf,
    /// The hashes of the names of all its instrumented functions.
    pub names: FxHashSet<u64>,
    /// Indices into [`Mappings::functions`], by the hashes of name and structure.
    pub functions: FxHashMap<(u64, u64), usize>,
}

impl Object {
    /// For how many of a profile's functions, given by their keys, it has the mapping. `None` if it cannot have
    /// written that profile.
    pub fn fit(&self, keys: &[(u64, u64)]) -> Option<usize> {
        if !keys.iter().all(|(name, _)| self.names.contains(name)) {
            return None;
        }
        let mapped = keys.iter().filter(|key| self.functions.contains_key(key)).count();
        // A `#[no_mangle]` function has one name in every build of its crate, and only its structure's hash differs.
        let has_namesake =
            || self.functions.keys().any(|(own, _)| keys.iter().any(|(name, _)| name == own));
        if mapped == 0 && has_namesake() { None } else { Some(mapped) }
    }
}

/// The index of each distinct function.
type Indices = Mutex<FxHashMap<MappedFunction, usize>>;

impl Mappings {
    /// Fails with the path of a binary that `llvm_profparser` cannot read.
    pub fn read(paths: &[&Utf8Path], names: &SourceNames) -> Result<Self, Utf8PathBuf> {
        let indices = Indices::default();
        let read =
            |&path: &&Utf8Path| read_object(path, names, &indices).ok_or_else(|| path.to_owned());
        let objects = paths.par_iter().map(read).collect::<Result<_, _>>()?;
        let mut functions: Vec<_> = indices.into_inner().unwrap().into_iter().collect();
        functions.sort_unstable_by_key(|(_, index)| *index);
        Ok(Self {
            functions: functions.into_iter().map(|(function, _)| function).collect(),
            objects,
        })
    }

    pub fn spans(&self) -> impl Iterator<Item = &FunctionSpans> {
        self.functions.iter().map(|function| &function.spans)
    }
}

fn read_object(path: &Utf8Path, names: &SourceNames, indices: &Indices) -> Option<Object> {
    let mut object = Object { path: path.to_owned(), ..Object::default() };
    // It panics on what it does not expect, and a new rustc must not end the run.
    let info = match std::panic::catch_unwind(|| read_object_file(path.as_std_path(), 10)).ok()? {
        Ok(info) => info,
        // Nothing in it is instrumented.
        Err(error) if matches!(error.downcast_ref(), Some(SectionReadError::MissingSection(_))) => {
            return Some(object);
        }
        Err(_) => return None,
    };
    let files = file_lists(&info, names)?;
    for record in &info.cov_fun {
        let function = mapped_function(
            record,
            files.get(&record.header.filenames_ref).map_or(&[], Vec::as_slice),
        )?;
        let mut indices = indices.lock().unwrap();
        let next = indices.len();
        let index = *indices.entry(function).or_insert(next);
        object.functions.insert((record.header.name_hash, record.header.fn_hash), index);
        object.names.insert(record.header.name_hash);
    }
    object.names.extend(info.prof_names.into_keys());
    Some(object)
}

/// Each list of source files, by the id with which functions refer to it.
fn file_lists(
    info: &CoverageMappingInfo,
    names: &SourceNames,
) -> Option<FxHashMap<u64, Vec<Arc<str>>>> {
    let mut lists = FxHashMap::default();
    for (&id, files) in &info.cov_map {
        // A list starts with the folder in which the compiler ran.
        let folder = files.first()?.to_string_lossy();
        let path = |file: &PathBuf| {
            names.path(Utf8Path::new(&folder), Utf8Path::new(&file.to_string_lossy()))
        };
        lists.insert(id, files.iter().map(path).collect());
    }
    Some(lists)
}

fn mapped_function(record: &FunctionRecordV3, files: &[Arc<str>]) -> Option<MappedFunction> {
    let (mut spans, mut counters) = (Vec::new(), Vec::new());
    for region in record.regions.iter().filter(|region| region.kind == RegionKind::Code) {
        let at = &region.loc;
        let span = Span::new(
            at.line_start as u32,
            at.column_start as u32,
            at.line_end as u32,
            at.column_end as u32,
        );
        spans.push((Arc::clone(files.get(region.file_id)?), span));
        counters.push(region.count);
    }
    let expressions =
        record.expressions.iter().map(|each| (each.kind, each.lhs, each.rhs)).collect();
    Some(MappedFunction { spans, counters, expressions })
}
