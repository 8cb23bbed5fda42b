//! Asking LLVM's own tools: to check the fast reader against, and to stand in for it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result};
use camino::Utf8Path;
use serde::Deserialize;

use super::mapping::FunctionSpans;
use super::source_names::SourceNames;
use crate::model::run::{Hits, RegionId};
use crate::model::span::Span;
use crate::support::exit::tool_failure;
use crate::support::subprocess::{stdout, stdout_bytes};

/// The paths of the two programs.
pub struct Llvm {
    pub cov: PathBuf,
    pub profdata: PathBuf,
}

/// What `llvm-cov export` says of each function.
pub struct Export(Vec<(FunctionSpans, Vec<u64>)>);

#[derive(Deserialize)]
struct Document {
    data: [Data; 1],
}

#[derive(Deserialize)]
struct Data {
    functions: Vec<Function>,
}

#[derive(Deserialize)]
struct Function {
    filenames: Vec<String>,
    regions: Vec<Region>,
}

/// Two corners, the count, the file, the expanded file and the kind.
type Region = (u32, u32, u32, u32, i128, usize, usize, u32);

/// Reads `profiles` against `objects`, using `folder` for the merged profile.
pub fn export(
    llvm: &Llvm,
    objects: &[&Utf8Path],
    names: &SourceNames,
    profiles: &[PathBuf],
    folder: &Path,
) -> Result<Export> {
    // A binary with no instrumented function writes no profile.
    if profiles.is_empty() {
        return Ok(Export(Vec::new()));
    }
    let merged = folder.join("merged.profdata");
    stdout(
        Command::new(&llvm.profdata)
            .args(["merge", "-sparse", "--failure-mode=all", "-o"])
            .arg(&merged)
            .args(profiles),
    )?;
    let mut command = Command::new(&llvm.cov);
    command.args(["export", "-skip-expansions", "-num-threads=1", "-instr-profile"]).arg(&merged);
    // Otherwise it puts a remapped folder before names that already have it.
    command.args(["-compilation-dir", names.root.as_str()]);
    let json =
        stdout_bytes(command.args(objects.iter().flat_map(|object| ["-object", object.as_str()])))?;
    let Document { data: [data] } = serde_json::from_slice(&json)
        .context(tool_failure!("cannot read the output of `llvm-cov export`"))?;
    let path_of = |file: &String| {
        let file = Utf8Path::new(file);
        names.path(&names.root, file.strip_prefix(&names.root).unwrap_or(file))
    };
    let function = |function: Function| {
        let files: Vec<Arc<str>> = function.filenames.iter().map(path_of).collect();
        let code = function.regions.into_iter().filter(|region| region.7 == 0);
        code.filter_map(|(line, column, end_line, end_column, count, file, ..)| {
            // A count below zero comes out as the largest number.
            let count = if (0..i64::MAX.into()).contains(&count) { count as u64 } else { 0 };
            Some((
                (Arc::clone(files.get(file)?), Span::new(line, column, end_line, end_column)),
                count,
            ))
        })
        .unzip()
    };
    Ok(Export(data.functions.into_iter().map(function).collect()))
}

impl Export {
    pub fn spans(&self) -> impl Iterator<Item = &FunctionSpans> {
        self.0.iter().map(|(spans, _)| spans)
    }

    /// Of the regions that have an id.
    pub fn hits(&self, id_of: impl Fn(&str, Span) -> Option<RegionId>) -> Hits {
        let counted = self
            .0
            .iter()
            .flat_map(|(spans, counts)| spans.iter().zip(counts))
            .filter(|(_, count)| **count > 0);
        counted.filter_map(|((file, span), count)| Some((id_of(file, *span)?, *count))).collect()
    }
}
