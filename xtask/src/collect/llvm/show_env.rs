//! The environment in which cargo-llvm-cov has cargo build.

use anyhow::{Context, Result};
use cargo_metadata::Metadata;
use goldcov::tool::write_atomically;

use super::tools::Tools;
use crate::support::digest::digest;
use crate::support::exit::tool_failure;
use crate::support::subprocess::stdout;
use crate::workspace::project::Project;
use crate::workspace::work_folder::WorkFolder;

/// Each variable that cargo-llvm-cov, cargo or rustup reads has one of these in its name.
const RELEVANT: [&str; 6] = ["CARGO", "RUST", "LLVM", "FLAGS", "PATH", "HOME"];

type Variables = Vec<(String, String)>;

/// Asking starts a dozen processes. So the answer is kept, with a digest of all that they could read.
pub fn llvm_cov_env(
    project: &Project,
    metadata: &Metadata,
    tools: &Tools,
    work: &WorkFolder,
) -> Result<Variables> {
    let mut outer: Vec<_> = std::env::vars_os().collect();
    outer.retain(|(name, _)| {
        RELEVANT.iter().any(|part| name.to_string_lossy().to_uppercase().contains(part))
    });
    outer.sort();
    let inputs = (
        outer,
        &tools.version,
        &tools.wrapper_version,
        &tools.cargo_config,
        metadata,
        project.folder(),
    );
    let (key, file) = (digest(&serde_json::to_vec(&inputs)?), work.path.join("llvm-cov-env.json"));
    let wrapper_is_gone = |(name, value): &(String, String)| {
        name == "RUSTC_WRAPPER" && !std::path::Path::new(value).is_file()
    };
    if let Ok((kept_key, kept)) =
        serde_json::from_slice::<(String, Variables)>(&std::fs::read(&file).unwrap_or_default())
        && kept_key == key
        && !kept.iter().any(wrapper_is_gone)
    {
        return Ok(kept);
    }
    let variables = ask(project, tools, work)?;
    write_atomically(file.as_ref(), &serde_json::to_vec(&(key, &variables))?)
        .with_context(|| tool_failure!("cannot write {file}"))?;
    Ok(variables)
}

fn ask(project: &Project, tools: &Tools, work: &WorkFolder) -> Result<Variables> {
    let mut show = project.cargo();
    show.args(["llvm-cov", "show-env", "--sh", "--continuous-mode"])
        .env("CARGO_TARGET_DIR", work.build())
        // Where it finds none itself, it fails or starts to install them, though it runs neither.
        .envs([("LLVM_COV", &tools.llvm.cov), ("LLVM_PROFDATA", &tools.llvm.profdata)]);
    let words = shlex::split(&stdout(&mut show)?)
        .context(tool_failure!("cannot read the output of `cargo llvm-cov show-env`"))?;
    let variables = words.iter().filter_map(|word| word.split_once('='));
    Ok(variables.map(|(name, value)| (name.to_owned(), value.to_owned())).collect())
}
