//! Building the workspace's crates with LLVM's counters in them.

use std::process::Command;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::{Metadata, Package, Target};

use super::tools::Tools;
use crate::exec::build::{Build, Builder};
use crate::support::exit::tool_failure;
use crate::support::subprocess::stdout;
use crate::workspace::project::Project;
use crate::workspace::target_folder;
use crate::workspace::work_folder::{WorkFolder, empty};

/// Where cargo-llvm-cov keeps the flags that its rustc wrapper adds, with 0x1f between them.
const FLAGS_VAR: &str = "__CARGO_LLVM_COV_RUSTC_WRAPPER_RUSTFLAGS";

/// Where a test writes its profiles. With `%m`, all processes of one program add to one file, however
/// many a test starts. Not `%c`: a program that was built without it would complain and write nothing.
pub const PROFILE_VARIABLE: (&str, &str) = ("LLVM_PROFILE_FILE", "%m.profraw");

pub struct InstrumentedBuild {
    pub build: Build,
    /// The folder of the profiles that proc macros left while they ran in the compiler.
    pub compile_time_profiles: Utf8PathBuf,
    /// Where a program that is started with an empty environment writes its profile. With `None`,
    /// that is its current folder.
    pub stray_profiles: Option<Utf8PathBuf>,
}

struct Instrumentation {
    /// For cargo.
    env: Vec<(String, String)>,
    stray_profiles: Option<Utf8PathBuf>,
}

pub fn build(builder: &Builder, tools: &Tools) -> Result<InstrumentedBuild> {
    let Builder { project, metadata, work, .. } = builder;
    let Instrumentation { mut env, stray_profiles } =
        instrumentation(project, tools, work, builder.target()?.triple())?;
    // A proc macro runs only while its users are compiled, so those are compiled on every run.
    builder.clean(&users_of_proc_macros(metadata))?;
    let compile_time_profiles = work.scratch().join("build");
    empty(&compile_time_profiles)?;
    let (variable, file) = PROFILE_VARIABLE;
    env.push((variable.to_owned(), compile_time_profiles.join(file).into()));
    Ok(InstrumentedBuild { build: builder.build(&env)?, compile_time_profiles, stray_profiles })
}

/// The members that are proc macros, or depend on one of the workspace.
fn users_of_proc_macros(metadata: &Metadata) -> Vec<&str> {
    let is_macro = |package: &&Package| package.targets.iter().any(Target::is_proc_macro);
    let macros: Vec<_> =
        metadata.packages.iter().filter(is_macro).map(|package| package.name.as_str()).collect();
    let uses_one = |package: &&Package| {
        let mut local = package.dependencies.iter().filter(|dependency| dependency.path.is_some());
        is_macro(package) || local.any(|dependency| macros.contains(&dependency.name.as_str()))
    };
    metadata.packages.iter().filter(uses_one).map(|package| package.name.as_str()).collect()
}

/// Asks cargo-llvm-cov for its flags, adds goldcov's, and empties the build folder if they have changed.
fn instrumentation(
    project: &Project,
    tools: &Tools,
    work: &WorkFolder,
    target: &str,
) -> Result<Instrumentation> {
    let mut env = show_env(project, tools, work)?;
    let (object, strays) = (work.build().join("default-profile.o"), work.path.join("strays"));
    // The object is for the host, `--wrap` is for ELF, and LLVM reads a `%` as a pattern.
    let redirects = target.contains("-linux-")
        && target == tools.cargo_config.host_triple()?
        && !strays.as_str().contains('%');
    let mut linker_flags = page_alignment(target);
    if redirects {
        linker_flags.extend([object.to_string(), "-Wl,--wrap=__llvm_profile_filename".to_owned()]);
    }
    let (_, flags) = env.iter_mut().find(|(name, _)| name == FLAGS_VAR).context(tool_failure!(
        "this cargo-llvm-cov passes its flags in a way that goldcov does not know. Upgrade cargo-goldcov"
    ))?;
    flags.extend(linker_flags.iter().map(|flag| format!("\x1f-Clink-arg={flag}")));

    // Cargo does not see the flags that a rustc wrapper adds, so it would not rebuild for new ones.
    let stamp = work.build().join("goldcov-flags");
    if std::fs::read_to_string(&stamp).ok().as_ref() != Some(flags) {
        let failure = || tool_failure!("cannot write to {}", work.build());
        empty(&work.build())
            .and_then(|()| target_folder::create(&work.build()))
            .with_context(failure)?;
        if redirects {
            compile_default_profile(
                tools.rustc(project),
                &strays.join("default_%m.profraw"),
                &object,
            )?;
        }
        std::fs::write(&stamp, flags).with_context(failure)?;
    }
    Ok(Instrumentation { env, stray_profiles: redirects.then_some(strays) })
}

fn show_env(project: &Project, tools: &Tools, work: &WorkFolder) -> Result<Vec<(String, String)>> {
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

/// On Apple's targets, a running process can share its counters only if their sections start a page.
fn page_alignment(target: &str) -> Vec<String> {
    if !target.contains("-apple-") {
        return Vec::new();
    }
    ["cnts", "bits", "data"]
        .map(|section| format!("-Wl,-sectalign,__DATA,__llvm_prf_{section},0x4000"))
        .into()
}

/// Makes an object file that replaces the path to which LLVM's runtime writes when it has no
/// `LLVM_PROFILE_FILE`. rustc has no flag for that, and its own is in the program's current folder.
fn compile_default_profile(
    mut rustc: Command,
    profile: &Utf8Path,
    object: &Utf8Path,
) -> Result<()> {
    let bytes = format!("{profile}\0").into_bytes();
    let source = object.with_file_name("default_profile.rs");
    let code = format!(
        "#![no_std]\n#[no_mangle]\npub static __wrap___llvm_profile_filename: [u8; {}] = {bytes:?};\n",
        bytes.len()
    );
    std::fs::write(&source, code).with_context(|| tool_failure!("cannot write {source}"))?;
    stdout(rustc.args([
        "--edition=2021",
        "--crate-type=lib",
        "--emit=obj",
        "-o",
        object.as_str(),
        source.as_str(),
    ]))
    .map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_apples_linker_is_asked_to_align_the_counters() {
        assert!(
            page_alignment("aarch64-apple-darwin")
                .contains(&"-Wl,-sectalign,__DATA,__llvm_prf_cnts,0x4000".to_owned())
        );
        assert!(page_alignment("x86_64-unknown-linux-gnu").is_empty());
    }
}
