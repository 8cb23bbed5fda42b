//! Building the workspace's crates with LLVM's counters in them.

use std::path::PathBuf;

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use cargo_metadata::{Metadata, Target};

use super::hooks::Hooks;
use super::macro_profiles;
use super::show_env::llvm_cov_env;
use super::source_names::SourceNames;
use super::tools::Tools;
use crate::exec::build::{Build, Builder};
use crate::support::digest::digest;
use crate::support::exit::tool_failure;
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
    /// Its target folder.
    pub folder: Utf8PathBuf,
    pub source_names: SourceNames,
    /// What cargo needs in its environment to go on with this build.
    pub env: Vec<(String, String)>,
    /// Those that proc macros left while they ran in the compiler.
    pub compile_time_profiles: Vec<PathBuf>,
    /// A file that is there once this toolchain's `llvm-cov` has agreed with goldcov's reader of profiles.
    pub agreement: Utf8PathBuf,
    /// Where a program that is started with an empty environment writes its profile. With `None`,
    /// that is its current folder.
    pub stray_profiles: Option<Utf8PathBuf>,
    /// Whether its programs log the files that they open, and can serve forks.
    pub has_hooks: bool,
    /// Where its programs log what they depend on, while that file exists.
    pub watch_log: Option<Utf8PathBuf>,
    /// What links the hooks into a program.
    pub hook_flags: Vec<String>,
}

struct Instrumentation {
    /// For cargo.
    env: Vec<(String, String)>,
    stray_profiles: Option<Utf8PathBuf>,
    has_hooks: bool,
    watch_log: Option<Utf8PathBuf>,
    hook_flags: Vec<String>,
}

pub fn build(builder: &Builder, tools: &Tools) -> Result<InstrumentedBuild> {
    let Builder { project, metadata, work, .. } = builder;
    let target = builder.target()?;
    let Instrumentation { mut env, stray_profiles, has_hooks, watch_log, hook_flags } =
        instrumentation(project, metadata, tools, work, target.triple())?;
    let (variable, file) = PROFILE_VARIABLE;
    let profile = work.scratch().join("build").join(file).into_string();
    env.extend(
        [variable, macro_profiles::BUILD_PROFILE_VAR]
            .map(|name| (name.to_owned(), profile.clone())),
    );
    let failure = || tool_failure!("cannot use {}", work.build());
    macro_profiles::discard_tests_builds(&work.build()).with_context(failure)?;
    let build = builder.build(&env)?;
    let compile_time_profiles =
        macro_profiles::profiles_of(&build, &work.build()).with_context(failure)?;
    let readers = format!("{} {} {:?}", env!("CARGO_PKG_VERSION"), tools.version, tools.llvm.cov);
    let agreement = work.build().join(format!("llvm-cov-agrees-{}", digest(readers.as_bytes())));
    let rustflags = tools.cargo_config.rustflags(&target)?.unwrap_or_default();
    Ok(InstrumentedBuild {
        build,
        folder: work.build(),
        source_names: SourceNames::new(&project.root, &rustflags.flags),
        env,
        compile_time_profiles,
        agreement,
        stray_profiles,
        has_hooks,
        watch_log,
        hook_flags,
    })
}

/// Asks cargo-llvm-cov for its flags, adds goldcov's, and empties the build folder if they have changed.
fn instrumentation(
    project: &Project,
    metadata: &Metadata,
    tools: &Tools,
    work: &WorkFolder,
    target: &str,
) -> Result<Instrumentation> {
    let mut env = llvm_cov_env(project, metadata, tools, work)?;
    let hooks = Hooks::of(target, tools.cargo_config.host_triple()?, &tools.version, work);
    if hooks.watch_and_fork {
        env.push(("GOLDCOV_ROOT".to_owned(), project.root.join("").into()));
    }
    let flags = value_of(FLAGS_VAR, &mut env)?;
    add_linker_flags(flags, &page_alignment(target));
    add_linker_flags(flags, &hooks.linker_flags);

    let has_macros =
        metadata.packages.iter().flat_map(|package| &package.targets).any(Target::is_proc_macro);

    // Cargo does not see a rustc wrapper or the flags that it adds, so it would not rebuild for new ones.
    let (stamp, mut setup) = (work.build().join("goldcov-flags"), flags.clone());
    if has_macros {
        setup += &macro_profiles::wrapper_version();
    }
    if work.lender.is_some() || std::fs::read_to_string(&stamp).ok().as_ref() != Some(&setup) {
        let failure = || tool_failure!("cannot write to {}", work.build());
        empty(&work.build())
            .and_then(|()| target_folder::create(&work.build()))
            .with_context(failure)?;
        // The flags are only for the workspace's own crates, and the build cleans those of another checkout.
        if let Some(lender) = &work.lender {
            target_folder::copy_build(&lender.build(), &work.build()).with_context(failure)?;
        }
        hooks.compile(project, tools)?;
        std::fs::write(&stamp, setup).with_context(failure)?;
    }
    // These follow from the compiled hooks, so the stamp need not have them.
    let for_imports = hooks.flags_for_imports()?;
    add_linker_flags(flags, &for_imports);
    if has_macros {
        let wrapper = value_of("RUSTC_WRAPPER", &mut env)?;
        *wrapper = macro_profiles::wrapper(project, tools, &work.build(), wrapper)?.into();
    }
    Ok(Instrumentation {
        env,
        stray_profiles: hooks.stray_profiles,
        has_hooks: hooks.watch_and_fork,
        watch_log: hooks.watch_log,
        hook_flags: [hooks.linker_flags, for_imports].concat(),
    })
}

fn add_linker_flags(rustflags: &mut String, linker_flags: &[String]) {
    rustflags.extend(linker_flags.iter().map(|flag| format!("\x1f-Clink-arg={flag}")));
}

/// That of a variable that cargo-llvm-cov sets.
fn value_of<'a>(variable: &str, env: &'a mut [(String, String)]) -> Result<&'a mut String> {
    let (_, value) = env.iter_mut().find(|(name, _)| name == variable).context(tool_failure!(
        "this cargo-llvm-cov passes its flags in a way that goldcov does not know. Upgrade cargo-goldcov"
    ))?;
    Ok(value)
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
