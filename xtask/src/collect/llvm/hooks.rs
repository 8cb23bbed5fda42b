//! The objects that goldcov links into the workspace's instrumented programs.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use object::{Object, ObjectSymbol};

use super::tools::Tools;
use crate::support::digest::digest;
use crate::support::exit::tool_failure;
use crate::support::subprocess::stdout;
use crate::workspace::project::Project;
use crate::workspace::work_folder::WorkFolder;

const OPEN_HOOK: &str = include_str!("../../../hook/open_hook.rs");
const FORK_HOOK: &str = include_str!("../../../hook/fork_hook.rs");
const WATCH_HOOK: &str = include_str!("../../../hook/watch_hook.rs");
const LISTING_HOOK: &str = include_str!("../../../hook/listing_hook.rs");
/// Starts the name that stands in for a function of std that has no symbol.
const NO_SYMBOL: &str = "goldcov_no_";

/// Those that suit one target.
#[derive(Default)]
pub struct Hooks {
    /// Whether the programs log the files that they open, and can serve forks.
    pub watch_and_fork: bool,
    /// Where a program that is started with an empty environment writes its profile.
    pub stray_profiles: Option<Utf8PathBuf>,
    /// Where the programs log what they depend on, while that file exists.
    pub watch_log: Option<Utf8PathBuf>,
    pub linker_flags: Vec<String>,
    objects: Vec<Hook>,
}

struct Hook {
    code: String,
    object: Utf8PathBuf,
}

impl Hooks {
    /// `toolchain` is its version.
    pub fn of(target: &str, host: &str, toolchain: &str, work: &WorkFolder) -> Self {
        let mut hooks = Self::default();
        // Build scripts and proc macros get the same flags, so an object must suit the host too. `--wrap` is for ELF.
        if target != host || !target.contains("-linux-") {
            return hooks;
        }
        if target.ends_with("-gnu") && cfg!(target_pointer_width = "64") {
            hooks.watch_and_fork = true;
            hooks.add(FORK_HOOK, work);
            hooks.add(OPEN_HOOK, work);
            let log = work.path.join("watched");
            let bytes = format!("{log}\0").into_bytes();
            hooks.add(
                &format!("{WATCH_HOOK}static LOG: [u8; {}] = {bytes:?};\n", bytes.len()),
                work,
            );
            hooks.watch_log = Some(log);
            // It names symbols of this toolchain's std.
            hooks.add(&format!("{LISTING_HOOK}// {toolchain:?}\n"), work);
        }
        let strays = work.path.join("strays");
        // LLVM reads a `%` as a pattern.
        if !strays.as_str().contains('%') {
            hooks.add(&default_profile(&strays.join("default_%m.profraw")), work);
            hooks.linker_flags.push("-Wl,--wrap=__llvm_profile_filename".to_owned());
            hooks.stray_profiles = Some(strays);
        }
        hooks
    }

    /// The object is named by its code, so that a new version changes the flags.
    fn add(&mut self, code: &str, work: &WorkFolder) {
        let object = work.build().join(format!("hook-{}.o", digest(code.as_bytes())));
        self.linker_flags.push(object.to_string());
        self.objects.push(Hook { code: code.to_owned(), object });
    }

    /// Makes the objects that are missing.
    pub fn compile(&self, project: &Project, tools: &Tools) -> Result<()> {
        for Hook { code, object } in self.objects.iter().filter(|hook| !hook.object.exists()) {
            let source = format!("{}.rs", object.file_stem().unwrap_or_default());
            let rustc_to = |output: &Utf8Path| {
                let mut rustc = tools.rustc_for_hook(project, &[(&source, code)], output)?;
                rustc.args(["--crate-type=lib", "--crate-name=goldcov_hook", "--emit=obj"]);
                rustc.args(["-Copt-level=2", "-Cpanic=abort", "-Ccodegen-units=1"]);
                anyhow::Ok(rustc)
            };
            let mut rustc = rustc_to(object)?;
            if code.starts_with(LISTING_HOOK) {
                let probe = object.with_extension("probe.o");
                stdout(rustc_to(&probe)?.arg("--cfg=probe"))?;
                rustc.envs(listing_symbols(&imports_of(&probe)?));
            }
            stdout(&mut rustc)?;
        }
        Ok(())
    }

    /// Flags that tell the linker at its start what the compiled objects call, and which functions they wrap.
    ///
    /// rustc puts them after every library, and GNU ld takes from an archive only what is wanted when it comes to it.
    /// Naming libraries again would not do: which ones, and whether they are static, depends on the target and flags.
    pub fn flags_for_imports(&self) -> Result<Vec<String>> {
        let mut imports = BTreeSet::new();
        for Hook { object, .. } in &self.objects {
            imports
                .extend(imports_of(object).with_context(|| tool_failure!("cannot read {object}"))?);
        }
        // That is how `--wrap` names the function that a hook stands in front of.
        let flag = |symbol: &String| match symbol.strip_prefix("__real_") {
            // std may lack its own functions after link-time optimisation, so they are not asked for.
            Some(wrapped)
                if rustc_demangle::try_demangle(wrapped).is_ok()
                    || wrapped.starts_with(NO_SYMBOL) =>
            {
                format!("-Wl,--wrap={wrapped}")
            }
            Some(wrapped) => format!("-Wl,--wrap={wrapped},-u,{wrapped}"),
            None => format!("-Wl,-u,{symbol}"),
        };
        Ok(imports.iter().map(flag).collect())
    }
}

fn imports_of(object: &Utf8Path) -> Result<Vec<String>> {
    let bytes = std::fs::read(object)?;
    let file = object::File::parse(&*bytes)?;
    let mut names = Vec::new();
    for symbol in file.symbols().filter(ObjectSymbol::is_undefined) {
        names.push(symbol.name()?.to_owned());
    }
    Ok(names)
}

/// The variables that tell `listing_hook.rs` which of its probe's imports are the functions to wrap.
fn listing_symbols(imports: &[String]) -> [(&'static str, String); 2] {
    [("VARS_SYMBOL", "std::env::vars"), ("VARS_OS_SYMBOL", "std::env::vars_os")].map(
        |(variable, path)| {
            let is_it =
                |symbol: &&String| format!("{:#}", rustc_demangle::demangle(symbol)) == path;
            // A function that std has inlined has no symbol.
            let symbol = imports
                .iter()
                .find(is_it)
                .cloned()
                .unwrap_or_else(|| format!("{NO_SYMBOL}{variable}"));
            (variable, symbol)
        },
    )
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
