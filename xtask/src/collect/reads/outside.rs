//! Product code that lies outside the root. goldcov shows and mutates only files inside it, so such code is
//! named in place of being measured.

use std::collections::BTreeMap;
use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::{Metadata, Target};

use super::RepositoryPaths;
use super::build_records::{BuildRecords, CompiledCrate};
use crate::model::report::Reason;
use crate::model::run::{CodeWithoutData, Reads, Run};
use crate::model::span::Span;
use crate::support::paths::{normalize, relative_to};
use crate::workspace::roles::SourceRoles;
use crate::workspace::sources::may_be_code;

/// Adds all such files to `reads`, and those of the packages that count to `run`.
pub(super) fn add(
    run: &mut Run,
    reads: &mut Reads,
    paths: &RepositoryPaths,
    records: &BuildRecords,
    metadata: &Metadata,
    roles: &SourceRoles,
) {
    let project = paths.project;
    let mut left_out = BTreeMap::new();
    for CompiledCrate { artifact, sources } in &records.crates {
        if !is_product(&artifact.target) {
            continue;
        }
        let package = project.relative(&artifact.manifest_path.with_file_name(""));
        let counts = metadata.workspace_members.contains(&artifact.package_id)
            && roles.counts_package(&package);
        for source in sources.iter().filter(|source| source.extension() == Some("rs")) {
            let name = relative_to(&project.root, &normalize(source));
            if paths.is_built(source)
                || project.inside(source).is_some()
                || project.config.excludes(&name)
            {
                continue;
            }
            reads.outside.extend(paths.names(source));
            if counts {
                left_out.insert(name, source);
            }
        }
    }
    run.without_data.extend(left_out.into_iter().filter_map(|(name, path)| whole_file(name, path)));
    run.without_data.sort();
}

fn is_product(target: &Target) -> bool {
    !(target.is_test() || target.is_bench() || target.is_example() || target.is_custom_build())
}

fn whole_file(name: Utf8PathBuf, path: &Utf8Path) -> Option<CodeWithoutData> {
    let text = fs::read_to_string(path).ok()?;
    let lines = text.lines().filter(|line| may_be_code(line)).count() as u64;
    let span = Span::lines(1, text.lines().count() as u32);
    (lines > 0).then(|| CodeWithoutData {
        name: name.to_string(),
        file: name,
        span,
        body: span.start,
        reason: Reason::Outside,
        lines,
    })
}
