//! The binaries' coverage mappings, decoded once: which counters give which region's count.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex};

use camino::{Utf8Path, Utf8PathBuf};
use llvm_profparser::coverage::coverage_mapping::read_object_file;
use llvm_profparser::coverage::{Counter, CounterType, ExprKind, Expression, RegionKind};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::profile::{Profile, Unreadable, word};
use super::table::{FunctionSpans, Table};
use crate::run::RegionId;
use crate::span::Span;

const BLOCK: usize = 1024;

/// How often each region ran. A region may appear more than once.
pub type Hits = Vec<(RegionId, u64)>;

/// The functions of all binaries, each held once however many binaries link it.
pub struct Mappings {
    functions: Vec<Mapped>,
    objects: Vec<Object>,
}

#[derive(PartialEq, Eq, Hash)]
struct Mapped {
    spans: FunctionSpans,
    /// One for each span.
    counters: Vec<Counter>,
    expressions: Vec<(ExprKind, Counter, Counter)>,
}

struct Object {
    path: Utf8PathBuf,
    /// The hashes of the names of all its instrumented functions.
    names: FxHashSet<u64>,
    /// Indices into [`Mappings::functions`], by the hashes of name and structure.
    functions: FxHashMap<(u64, u64), usize>,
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

    /// Keeps only what gives the counts of the table's regions.
    pub fn into_decoder(self, table: &Table) -> Decoder {
        let formulas =
            self.functions.into_par_iter().map(|function| Formula::new(function, table)).collect();
        Decoder { formulas, objects: self.objects, layouts: Mutex::default() }
    }
}

/// Turns profiles into hits.
pub struct Decoder {
    /// `None` for a function with no region that counts.
    formulas: Vec<Option<Formula>>,
    objects: Vec<Object>,
    /// By a profile's name, length and fingerprint.
    layouts: Mutex<FxHashMap<LayoutKey, Option<Arc<Layout>>>>,
}

type Opened = (File, Arc<Layout>);
type LayoutKey = (OsString, u64, Vec<u8>);

/// Where one binary's profiles keep the counters that matter.
pub struct Layout {
    pub binary: Utf8PathBuf,
    /// The bytes of a profile that hold its counters.
    counters: Range<usize>,
    /// The bytes of each function's counters, and the index of its formula. In order.
    functions: Vec<(Range<usize>, usize)>,
}

impl Layout {
    /// Fills `counters` from a profile of this layout.
    pub fn read(&self, profile: &mut File, counters: &mut Vec<u8>) -> io::Result<()> {
        counters.resize(self.counters.len(), 0);
        profile.seek(SeekFrom::Start(self.counters.start as u64))?;
        profile.read_exact(counters)
    }
}

impl Decoder {
    pub fn is_instrumented(&self, binary: &Utf8Path) -> bool {
        self.objects.iter().any(|object| object.path == binary && !object.names.is_empty())
    }

    /// Opens a profile. Its layout is `None` if no known binary wrote it. Only the first profile of
    /// each binary is read whole, since most of one is the same every time.
    pub fn open(&self, path: &Path) -> io::Result<Result<Option<Opened>, Unreadable>> {
        let (mut file, mut bytes) = (File::open(path)?, Vec::with_capacity(4096));
        file.by_ref().take(4096).read_to_end(&mut bytes)?;
        let key = (
            path.file_name().unwrap_or_default().to_owned(),
            file.metadata()?.len(),
            Profile::fingerprint(&bytes).unwrap_or_default().to_vec(),
        );
        let known = self.layouts.lock().unwrap().get(&key).cloned();
        let layout = match known {
            Some(layout) => layout,
            None => {
                file.read_to_end(&mut bytes)?;
                match Profile::parse(&bytes) {
                    Ok(profile) => self
                        .layouts
                        .lock()
                        .unwrap()
                        .entry(key)
                        .or_insert_with(|| self.layout(&profile))
                        .clone(),
                    Err(reason) => return Ok(Err(reason)),
                }
            }
        };
        Ok(Ok(layout.map(|layout| (file, layout))))
    }

    fn layout(&self, profile: &Profile) -> Option<Arc<Layout>> {
        let fitting = self
            .objects
            .iter()
            .filter(|object| profile.records().all(|record| object.names.contains(&record.key.0)));
        let object = fitting.min_by_key(|object| object.names.len())?;
        let function = |record: super::profile::Record| {
            Some((
                record.counters,
                *object
                    .functions
                    .get(&record.key)
                    .filter(|&&index| self.formulas[index].is_some())?,
            ))
        };
        let mut functions: Vec<_> = profile.records().filter_map(function).collect();
        functions.sort_unstable_by_key(|(bytes, _)| bytes.start);
        functions.dedup();
        Some(Arc::new(Layout {
            binary: object.path.clone(),
            counters: profile.counters.clone(),
            functions,
        }))
    }

    /// Adds what ran between two states of a profile's counters. With no `before`, all that ran.
    pub fn hits(&self, layout: &Layout, before: Option<&[u8]>, after: &[u8], hits: &mut Hits) {
        let mut values = Vec::new();
        let mut rest = layout.functions.as_slice();
        // Most of a large binary's counters stand still, so they are passed over a block at a time.
        let is_still = |bytes: Range<usize>| match before {
            Some(before) => before[bytes.clone()] == after[bytes],
            None => after[bytes].chunks(BLOCK).all(|chunk| *chunk == [0; BLOCK][..chunk.len()]),
        };
        while let Some((bytes, formula)) = rest.first() {
            let block = bytes.start..after.len().min(bytes.end.max(bytes.start + BLOCK));
            if is_still(block.clone()) {
                rest = &rest[rest.partition_point(|(bytes, _)| bytes.end <= block.end).max(1)..];
                continue;
            }
            rest = &rest[1..];
            if is_still(bytes.clone()) {
                continue;
            }
            let (old, new) = (before.map(|before| &before[bytes.clone()]), &after[bytes.clone()]);
            let counter = |index: usize| match index * 8 < new.len() {
                true => word(new, index * 8)
                    .wrapping_sub(old.map_or(0, |old| word(old, index * 8)))
                    .cast_signed(),
                false => 0,
            };
            self.formulas[*formula].as_ref().expect("layouts hold no others").evaluate(
                counter,
                &mut values,
                hits,
            );
        }
    }
}

/// A function's counter expressions, ordered so that each comes after those that it uses.
struct Formula {
    expressions: Vec<(ExprKind, Counter, Counter)>,
    order: Vec<usize>,
    regions: Vec<(RegionId, Counter)>,
}

impl Formula {
    fn new(function: Mapped, table: &Table) -> Option<Self> {
        let regions: Vec<_> = function
            .spans
            .iter()
            .zip(function.counters)
            .filter_map(|((file, span), counter)| Some((table.id(file, *span)?, counter)))
            .collect();
        let expressions = function.expressions;
        let expression = |counter: Counter| {
            Some(counter.id as usize).filter(|&index| {
                matches!(counter.kind, CounterType::Expression(_)) && index < expressions.len()
            })
        };
        let (mut order, mut seen) = (Vec::new(), vec![false; expressions.len()]);
        let mut stack: Vec<_> = regions
            .iter()
            .filter_map(|(_, counter)| Some((expression(*counter)?, false)))
            .collect();
        while let Some((index, operands_done)) = stack.pop() {
            if operands_done {
                order.push(index);
            } else if !std::mem::replace(&mut seen[index], true) {
                stack.push((index, true));
                let (_, left, right) = expressions[index];
                stack.extend(
                    [left, right]
                        .into_iter()
                        .filter_map(expression)
                        .map(|operand| (operand, false)),
                );
            }
        }
        (!regions.is_empty()).then_some(Self { expressions, order, regions })
    }

    fn evaluate(&self, counter: impl Fn(usize) -> i64, values: &mut Vec<i64>, hits: &mut Hits) {
        values.resize(self.expressions.len(), 0);
        let value = |operand: Counter, values: &[i64]| match operand.kind {
            CounterType::Zero => 0,
            CounterType::ProfileInstrumentation => counter(operand.id as usize),
            CounterType::Expression(_) => values.get(operand.id as usize).copied().unwrap_or(0),
        };
        for &index in &self.order {
            let (kind, left, right) = self.expressions[index];
            let (left, right) = (value(left, values), value(right, values));
            values[index] = if kind == ExprKind::Add {
                left.wrapping_add(right)
            } else {
                left.wrapping_sub(right)
            };
        }
        // A count goes below zero where a panic or an exit left a function halfway.
        hits.extend(
            self.regions
                .iter()
                .map(|&(id, counter)| (id, value(counter, values)))
                .filter(|&(_, count)| count > 0)
                .map(|(id, count)| (id, count.cast_unsigned())),
        );
    }
}
