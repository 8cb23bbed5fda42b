//! Building the workspace's crates with LLVM's counters in them.

use std::path::PathBuf;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::{Metadata, Target};

use super::macro_profiles;
use super::show_env::llvm_cov_env;
use super::tools::Tools;
use crate::exec::build::{Build, Builder};
use crate::support::digest::digest;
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

const HOOKS: [&str; 2] =
    [include_str!("../../../hook/open_hook.rs"), include_str!("../../../hook/fork_hook.rs")];

pub struct InstrumentedBuild {
    pub build: Build,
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
}

struct Instrumentation {
    /// For cargo.
    env: Vec<(String, String)>,
    stray_profiles: Option<Utf8PathBuf>,
    has_hooks: bool,
}

pub fn build(builder: &Builder, tools: &Tools) -> Result<InstrumentedBuild> {
    let Builder { project, metadata, work, .. } = builder;
    let Instrumentation { mut env, stray_profiles, has_hooks } =
        instrumentation(project, metadata, tools, work, builder.target()?.triple())?;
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
    Ok(InstrumentedBuild {
        build,
        env,
        compile_time_profiles,
        agreement,
        stray_profiles,
        has_hooks,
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
    let (object, strays) = (work.build().join("default-profile.o"), work.path.join("strays"));
    // The object is for the host, `--wrap` is for ELF, and LLVM reads a `%` as a pattern.
    let takes_objects = target.contains("-linux-") && target == tools.cargo_config.host_triple()?;
    let redirects = takes_objects && !strays.as_str().contains('%');
    let has_hooks = takes_objects && target.ends_with("-gnu") && cfg!(target_pointer_width = "64");
    // Named by their content, so that a new version changes the flags.
    let hooks =
        HOOKS.map(|code| (code, work.build().join(format!("hook-{}.o", digest(code.as_bytes())))));
    let mut linker_flags = page_alignment(target);
    if has_hooks {
        linker_flags.extend(hooks.iter().map(|(_, object)| object.to_string()));
        linker_flags.extend(["-Wl,--wrap=open64", "-lc"].map(str::to_owned));
        env.push(("GOLDCOV_ROOT".to_owned(), project.root.join("").into()));
    }
    if redirects {
        linker_flags.extend([object.to_string(), "-Wl,--wrap=__llvm_profile_filename".to_owned()]);
    }
    let flags = value_of(FLAGS_VAR, &mut env)?;
    flags.extend(linker_flags.iter().map(|flag| format!("\x1f-Clink-arg={flag}")));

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
        if redirects {
            compile(project, tools, &default_profile(&strays.join("default_%m.profraw")), &object)?;
        }
        for (code, object) in &hooks {
            if has_hooks && !object.exists() {
                compile(project, tools, code, object)?;
            }
        }
        std::fs::write(&stamp, setup).with_context(failure)?;
    }
    if has_macros {
        let wrapper = value_of("RUSTC_WRAPPER", &mut env)?;
        *wrapper = macro_profiles::wrapper(project, tools, &work.build(), wrapper)?.into();
    }
    Ok(Instrumentation { env, stray_profiles: redirects.then_some(strays), has_hooks })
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

/// Source that replaces the path to which LLVM's runtime writes when it has no `LLVM_PROFILE_FILE`.
/// rustc has no flag for that, and its own is in the program's current folder.
fn default_profile(profile: &Utf8Path) -> String {
    let bytes = format!("{profile}\0").into_bytes();
    format!(
        "#![no_std]\n#[no_mangle]\npub static __wrap___llvm_profile_filename: [u8; {}] = {bytes:?};\n",
        bytes.len()
    )
}

fn compile(project: &Project, tools: &Tools, code: &str, object: &Utf8Path) -> Result<()> {
    let source = format!("{}.rs", object.file_stem().unwrap_or_default());
    let mut rustc = tools.rustc_for_hook(project, &[(&source, code)], object)?;
    rustc.args(["--crate-type=lib", "--crate-name=goldcov_hook", "--emit=obj"]);
    stdout(rustc.args(["-Copt-level=2", "-Cpanic=abort", "-Ccodegen-units=1"]))?;
    Ok(())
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
