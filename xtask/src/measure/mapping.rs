//! The binaries' coverage mappings, decoded once: which counters give which region's count.

use std::sync::{Arc, Mutex};

use camino::{Utf8Path, Utf8PathBuf};
use llvm_profparser::coverage::coverage_mapping::read_object_file;
use llvm_profparser::coverage::{Counter, ExprKind, Expression, RegionKind};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::table::FunctionSpans;
use crate::span::Span;

/// The functions of all binaries, each held once however many binaries link it.
pub struct Mappings {
    pub functions: Vec<Mapped>,
    pub objects: Vec<Object>,
}

#[derive(PartialEq, Eq, Hash)]
pub struct Mapped {
    pub spans: FunctionSpans,
    /// One for each span.
    pub counters: Vec<Counter>,
    pub expressions: Vec<(ExprKind, Counter, Counter)>,
}

pub struct Object {
    pub path: Utf8PathBuf,
    /// The hashes of the names of all its instrumented functions.
    pub names: FxHashSet<u64>,
    /// Indices into [`Mappings::functions`], by the hashes of name and structure.
    pub functions: FxHashMap<(u64, u64), usize>,
}

impl Mappings {
    /// Fails with the path of a binary that `llvm_profparser` cannot read.
    pub fn read(paths: &[&Utf8Path]) -> Result<Self, Utf8PathBuf> {
        let interned = Mutex::new(FxHashMap::<Mapped, usize>::default());
        let objects = paths.par_iter().map(|&path| {
            // It panics on what it does not expect, and a new rustc must not end the run.
            let info = match std::panic::catch_unwind(|| read_object_file(path.as_std_path(), 10)) {
                Ok(Ok(info)) => info,
                Ok(Err(error)) if error.to_string().starts_with("missing section") => {
                    return Ok(Object {
                        path: path.to_owned(),
                        names: Default::default(),
                        functions: Default::default(),
                    });
                }
                _ => return Err(path.to_owned()),
            };
            let files: FxHashMap<u64, Vec<Arc<Utf8Path>>> = info
                .cov_map
                .keys()
                .map(|&id| {
                    (
                        id,
                        info.get_files_from_id(id)
                            .iter()
                            .map(|file| Utf8Path::new(&*file.to_string_lossy()).into())
                            .collect(),
                    )
                })
                .collect();
            let mut functions = FxHashMap::default();
            for record in info.cov_fun {
                let regions =
                    || record.regions.iter().filter(|region| region.kind == RegionKind::Code);
                let span = |region: &llvm_profparser::coverage::CounterMappingRegion| {
                    let [line, column, end_line, end_column] = [
                        region.loc.line_start,
                        region.loc.column_start,
                        region.loc.line_end,
                        region.loc.column_end,
                    ]
                    .map(|n| n as u32);
                    Some((
                        Arc::clone(files.get(&record.header.filenames_ref)?.get(region.file_id)?),
                        Span::new(line, column, end_line, end_column),
                    ))
                };
                let mapped = Mapped {
                    spans: regions()
                        .map(span)
                        .collect::<Option<_>>()
                        .ok_or_else(|| path.to_owned())?,
                    counters: regions().map(|region| region.count).collect(),
                    expressions: record
                        .expressions
                        .iter()
                        .map(|&Expression { kind, lhs, rhs }| (kind, lhs, rhs))
                        .collect(),
                };
                let mut interned = interned.lock().unwrap();
                let next = interned.len();
                functions.insert(
                    (record.header.name_hash, record.header.fn_hash),
                    *interned.entry(mapped).or_insert(next),
                );
            }
            let names =
                info.prof_names.into_keys().chain(functions.keys().map(|key| key.0)).collect();
            Ok(Object { path: path.to_owned(), names, functions })
        });
        let objects = objects.collect::<Result<_, _>>()?;
        let mut functions: Vec<_> = interned.into_inner().unwrap().into_iter().collect();
        functions.sort_unstable_by_key(|(_, index)| *index);
        Ok(Self { functions: functions.into_iter().map(|(mapped, _)| mapped).collect(), objects })
    }

    pub fn spans(&self) -> impl Iterator<Item = &FunctionSpans> {
        self.functions.iter().map(|function| &function.spans)
    }
}
