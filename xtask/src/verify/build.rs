//! One build that holds every mutant that compiles.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticSpan};

use super::copy::ProjectCopy;
use super::plan::{Plan, SiteId};
use super::splice::{PROBE, Spliced, splice};
use crate::collect::llvm::tools::Tools;
use crate::exec::build::{Build, Builder, CompileErrors};
use crate::support::digest::digest;
use crate::support::exit::tool_failure;
use crate::support::paths::normalize;
use crate::support::subprocess::stdout;
use crate::support::ui;
use crate::workspace::project::Project;

const PROBE_SOURCE: &str = include_str!("../../hook/probe.rs");

/// After this many builds, the mutants that are still in doubt are left untried.
const MAX_BUILDS: usize = 60;

type Sites = BTreeSet<SiteId>;

pub struct MutatedBuild {
    pub build: Build,
    /// What cargo needs in its environment to go on with this build.
    pub env: Vec<(String, String)>,
    pub built: Sites,
    pub unbuilt: Sites,
}

/// Builds `wanted`, less the sites that the compiler's errors point at. Where they point at none, the
/// sites are added group by group, and a group that fails is split.
pub fn build(
    project: &Project,
    builder: &Builder,
    tools: &Tools,
    plan: &Plan,
    wanted: Sites,
    copy: &mut ProjectCopy,
) -> Result<MutatedBuild> {
    let env = flags(project, builder, tools)?;
    let (mut built, mut unbuilt) = (Sites::new(), Sites::new());
    let (mut groups, mut ever_built) = (vec![wanted], false);
    for round in 1.. {
        let mut group = groups.pop().unwrap_or_default();
        if round >= MAX_BUILDS {
            (groups, group) = (Vec::new(), Sites::new());
        }
        let files = put_into(copy, project, plan, &(&built | &group))?;
        let errors = match builder.build(&env) {
            Ok(build) if groups.is_empty() => {
                built.extend(group);
                return Ok(MutatedBuild { build, env, built, unbuilt });
            }
            Ok(_) => {
                built.extend(group);
                ever_built = true;
                continue;
            }
            Err(error) => error.downcast::<CompileErrors>()?,
        };
        if group.is_empty() {
            ui::say(&errors.printed);
            bail!(tool_failure!(
                "the project does not build in {}, its copy, for the reason above",
                copy.root
            ));
        }

        let blame = Blame { plan, files: &files, root: &copy.root, errors: &errors.diagnostics };
        let (guilty, suspects) = (&blame.guilty() & &group, blame.suspects(&group));
        if !guilty.is_empty() {
            groups.push(&group - &guilty);
            unbuilt.extend(guilty);
        } else if suspects.is_none() && !ever_built {
            groups.extend([group, Sites::new()]);
        } else if group.len() == 1 {
            unbuilt.extend(group);
        } else {
            let part =
                suspects.unwrap_or_else(|| group.iter().copied().take(group.len() / 2).collect());
            groups.extend([part.clone(), &group - &part]);
        }
    }
    unreachable!("the last round returns")
}

/// Makes the copy have these sites, and returns its text of each of the plan's files.
pub fn put_into(
    copy: &mut ProjectCopy,
    project: &Project,
    plan: &Plan,
    sites: &Sites,
) -> Result<Vec<Spliced>> {
    let mut by_file = BTreeMap::<usize, Vec<_>>::new();
    for &id in sites {
        by_file.entry(plan.sites[id].file).or_default().push((id, &plan.sites[id].kind));
    }
    let mut files = Vec::new();
    for (index, file) in plan.files.iter().enumerate() {
        let spliced = splice(&file.text, by_file.remove(&index).unwrap_or_default());
        copy.edit(project, &file.path, spliced.text.clone());
        files.push(spliced);
    }
    copy.update()?;
    Ok(files)
}

/// Finds the sites that the errors of one build are about.
struct Blame<'a> {
    plan: &'a Plan,
    files: &'a [Spliced],
    root: &'a Utf8Path,
    errors: &'a [Diagnostic],
}

impl<'a> Blame<'a> {
    /// The sites whose own text has an error.
    fn guilty(&self) -> Sites {
        let mut guilty = Sites::new();
        for (file, span) in self.places(self.spans().filter(|span| span.is_primary)) {
            let (start, end) = (span.byte_start as usize, span.byte_end as usize);
            let own = self.files[file]
                .added
                .iter()
                .find(|(bytes, _)| bytes.start <= start && end <= bytes.end);
            guilty.extend(own.map(|(_, site)| *site));
        }
        guilty
    }

    /// Some of `group` but not all: those that an error touches, or else those in a function that has one.
    fn suspects(&self, group: &Sites) -> Option<Sites> {
        let (mut touched, mut nearby) = (Sites::new(), Sites::new());
        for (file, span) in self.places(self.spans()) {
            let added = &self.files[file].added;
            let starts_in =
                added.iter().filter(|(bytes, _)| bytes.contains(&(span.byte_start as usize)));
            touched.extend(starts_in.map(|(_, site)| *site));
            for (_, site) in added {
                let function = self.plan.sites[*site].function;
                if (function.start.line..=function.end.line).contains(&(span.line_start as u32)) {
                    nearby.insert(*site);
                }
            }
        }
        [&touched & group, &nearby & group]
            .into_iter()
            .find(|some| !some.is_empty() && some.len() < group.len())
    }

    /// Each span, or the call of the macro that it is in, with the index of its file in the plan.
    fn places(
        &self,
        spans: impl Iterator<Item = &'a DiagnosticSpan>,
    ) -> impl Iterator<Item = (usize, &'a DiagnosticSpan)> {
        let outwards_from = |span| {
            std::iter::successors(Some(span), |span: &&DiagnosticSpan| {
                Some(&span.expansion.as_ref()?.span)
            })
        };
        spans.filter_map(move |span| {
            outwards_from(span).find_map(|call| Some((self.file_of(call)?, call)))
        })
    }

    fn spans(&self) -> impl Iterator<Item = &'a DiagnosticSpan> {
        self.errors.iter().flat_map(|error| &error.spans)
    }

    fn file_of(&self, span: &DiagnosticSpan) -> Option<usize> {
        let path = normalize(&self.root.join(&span.file_name));
        let path = path.strip_prefix(self.root).ok()?;
        self.plan.files.binary_search_by(|file| file.path.as_path().cmp(path)).ok()
    }
}

/// The user's own flags for rustc and rustdoc, and those that give every crate the probe.
fn flags(project: &Project, builder: &Builder, tools: &Tools) -> Result<Vec<(String, String)>> {
    let (target, config) = (builder.target()?, builder.cargo_config);
    let probe = compile_probe(project, builder, tools, target.triple())?;
    let own = [
        format!("--extern={PROBE}={probe}"),
        format!("-Ldependency={}", probe.with_file_name("")),
        "--cap-lints=allow".to_owned(),
        "-Cdebuginfo=0".to_owned(),
    ];
    let mut env = Vec::new();
    for (variable, flags) in [
        ("CARGO_ENCODED_RUSTFLAGS", config.rustflags(&target)?),
        ("CARGO_ENCODED_RUSTDOCFLAGS", config.rustdocflags(&target)?),
    ] {
        let mut flags = flags.unwrap_or_default();
        flags.flags.extend(own.clone());
        env.push((variable.to_owned(), flags.encode()?));
    }
    Ok(env)
}

/// Its folder is named by all that it is made from, so that cargo rebuilds when that changes.
fn compile_probe(
    project: &Project,
    builder: &Builder,
    tools: &Tools,
    target: &str,
) -> Result<Utf8PathBuf> {
    let compiler = stdout(tools.rustc(project).arg("-vV"))?;
    let folder = builder
        .work
        .path
        .join(format!("probe-{}", digest([PROBE_SOURCE, &compiler, target].concat().as_bytes())));
    let (source, library) =
        (folder.join(format!("{PROBE}.rs")), folder.join(format!("lib{PROBE}.rlib")));
    if !library.exists() {
        goldcov::tool::write_atomically(source.as_ref(), PROBE_SOURCE.as_bytes())
            .with_context(|| tool_failure!("cannot write {source}"))?;
        let mut rustc = tools.rustc(project);
        rustc.args(["--edition=2021", "--crate-type=rlib", "-Copt-level=2", "--target", target]);
        stdout(rustc.args(["--out-dir", folder.as_str(), source.as_str()]))?;
    }
    Ok(library)
}
