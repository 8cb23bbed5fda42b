//! Building `hook/driver`, and starting a test under it.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use goldcov::tool::protocol::SWITCHES_VAR;
use goldcov::tool::{ProcessGroup, write_atomically};
use regex::Regex;
use tempfile::TempDir;

use super::host::Host;
use crate::collect::llvm::tools::{Tools, hook_version};
use crate::exec::binary::TestBinary;
use crate::exec::executor::Executor;
use crate::model::run::TestId;
use crate::suggest::launcher::Launcher;
use crate::support::exit::tool_failure;
use crate::support::subprocess::stdout;

const LIBRARY: &str = "libgoldcov_driver.so";
const SOURCES: [(&str, &str); 6] = [
    ("lib.rs", include_str!("../../../hook/driver/lib.rs")),
    ("calls.rs", include_str!("../../../hook/driver/calls.rs")),
    ("plan.rs", include_str!("../../../hook/driver/plan.rs")),
    ("server.rs", include_str!("../../../hook/driver/server.rs")),
    ("turn.rs", include_str!("../../../hook/driver/turn.rs")),
    ("view.rs", include_str!("../../../hook/driver/view.rs")),
];

/// What makes each library write its goldens. Under the driver, those go to the overlay.
const UPDATE_VARIABLES: [(&str, &str); 5] = [
    ("INSTA_UPDATE", "always"),
    ("UPDATE_EXPECT", "1"),
    ("UPDATE_GOLDEN", "1"),
    ("UPDATE_GOLDENFILES", "1"),
    ("SNAPSHOTS", "overwrite"),
];

/// How a test is to see the project. All paths are relative to the root.
#[derive(Default)]
pub struct View<'a> {
    pub hosts: &'a [Host],
    pub fixture_files: &'a [Utf8PathBuf],
    pub hidden: &'a [Utf8PathBuf],
    pub added: Vec<(&'a Utf8Path, &'a [u8])>,
    /// Whether the test is not asked to write its goldens.
    pub only_compares: bool,
}

/// A test that has ended under the driver. Its servers last as long as this does.
pub struct Driven {
    /// `None` if it timed out.
    pub status: Option<ExitStatus>,
    root: Utf8PathBuf,
    _group: ProcessGroup,
    pub scratch: TempDir,
}

/// Its folder is named by all that it is made from, so it is built once.
pub fn compile_driver(executor: &Executor, tools: &Tools) -> Result<Utf8PathBuf> {
    let version = hook_version(&SOURCES);
    let library = executor.work.build().join(format!("driver-{version}/{LIBRARY}"));
    if !library.exists() {
        let mut rustc = tools.rustc_for_hook(executor.project, &SOURCES, &library)?;
        rustc.args(["--crate-type=cdylib", "--crate-name=goldcov_driver"]);
        stdout(rustc.args(["-Copt-level=2", "-Cpanic=abort", "-Cstrip=debuginfo"]))?;
    }
    Ok(library)
}

impl Driven {
    /// Runs `test` to its end.
    pub fn run(launcher: &Launcher, test: &TestId, view: &View) -> Result<Self> {
        let (binary, executor) = (launcher.binary(&test.binary)?, &launcher.executor);
        let (scratch, root) = (executor.work.temporary()?, executor.project.root.clone());
        let failure = || tool_failure!("cannot run {}", binary.path);
        let folder = scratch.path().canonicalize().with_context(failure)?;
        view.lay_out(&folder, launcher, binary).with_context(failure)?;

        let mut command = launcher.command(binary, &folder);
        if let Some(name) = &test.name {
            command.args(executor.options.selection.args_for_test(name));
        }
        if !view.only_compares {
            command
                .envs(own_update_variables(binary, &root).iter().map(|name| (name, "1")))
                .envs(UPDATE_VARIABLES);
        }
        command
            .envs([
                ("INSTA_OUTPUT", "none"),
                ("RUST_TEST_NOCAPTURE", "1"),
                ("RUST_TEST_THREADS", "1"),
            ])
            // With this, goldcov's own harness refuses to update.
            .env_remove("CI")
            .env("GOLDCOV_DRIVER", &folder);
        // By its name alone, since the loader would split a path at its spaces.
        let driver =
            launcher.driver.as_deref().and_then(Utf8Path::parent).context("there is no driver")?;
        for (variable, first) in [("LD_PRELOAD", LIBRARY), ("LD_LIBRARY_PATH", driver.as_str())] {
            let own = binary.launch.env.get(OsStr::new(variable));
            let list: Vec<_> =
                [OsStr::new(first)].into_iter().chain(own.map(AsRef::as_ref)).collect();
            command.env(variable, list.join(OsStr::new(":")));
        }
        let log = File::create(folder.join("stderr")).with_context(failure)?;
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log);

        let (mut group, started) = (launcher.process_group(), Instant::now());
        let mut child = group.spawn(&mut command).with_context(failure)?;
        while child.try_wait()?.is_none() && started.elapsed() < executor.options.timeout {
            std::thread::sleep(Duration::from_millis(2));
        }
        let status = child.try_wait()?;
        if status.is_none() {
            group.end(&mut child);
        }
        executor.project.check_guard()?;
        Ok(Self { status, root, _group: group, scratch })
    }

    /// One of the files that the driver logs to, or `stderr`.
    pub fn log(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.scratch.path().join(name)).unwrap_or_default())
            .into_owned()
    }

    /// The overlay's files below the root, with their contents.
    pub fn overlay(&self) -> io::Result<BTreeMap<Utf8PathBuf, Vec<u8>>> {
        let (top, mut files) = (overlay_of(self.scratch.path(), &self.root), BTreeMap::new());
        for entry in ignore::WalkBuilder::new(&top).standard_filters(false).build().flatten() {
            if let Some(path) = entry.path().strip_prefix(&top).ok().and_then(Utf8Path::from_path)
                && entry.file_type().is_some_and(|kind| kind.is_file())
            {
                files.insert(path.to_owned(), fs::read(entry.path())?);
            }
        }
        Ok(files)
    }
}

impl View<'_> {
    /// Writes the plan, and the overlay and the listings that it tells of.
    fn lay_out(&self, scratch: &Path, launcher: &Launcher, binary: &TestBinary) -> io::Result<()> {
        let root = &launcher.executor.project.root;
        let mut plan = format!("binary\0{}\0", binary.path.canonicalize_utf8()?);
        for (_, switches) in launcher.env.iter().filter(|(name, _)| *name == SWITCHES_VAR) {
            plan += &format!("free\0{}\0", Path::new(switches).canonicalize()?.display());
        }
        let mut add = |key: &str, path: &Utf8Path| plan += &format!("{key}\0{}\0", root.join(path));
        for host in self.hosts {
            add("host", &host.input);
            add("entry", host.entry());
            for golden in &host.goldens {
                add("golden", golden);
            }
        }
        for file in self.fixture_files {
            add("fixture", file);
        }

        let overlay = overlay_of(scratch, root);
        let mut changed: BTreeSet<_> =
            self.hidden.iter().filter_map(|path| path.parent()).collect();
        for (path, content) in &self.added {
            write_atomically(&overlay.join(path), content)?;
            changed.extend(path.ancestors().find(|folder| root.join(folder).is_dir()));
        }
        let hidden: BTreeSet<_> = self.hidden.iter().collect();
        for (number, folder) in changed.into_iter().enumerate() {
            add("listing", folder);
            let is_shown = |name: &OsStr| !hidden.contains(&folder.join(&*name.to_string_lossy()));
            let sources = [root.join(folder).into(), overlay.join(folder)];
            write_listing(&scratch.join(format!("listing-{number}")), &sources, is_shown)?;
        }
        fs::write(scratch.join("plan"), plan)
    }
}

/// Fills `listing` with an entry of the same name, kind and size for each one of `folders`.
fn write_listing(
    listing: &Path,
    folders: &[PathBuf],
    is_shown: impl Fn(&OsStr) -> bool,
) -> io::Result<()> {
    fs::create_dir(listing)?;
    for entry in folders.iter().flat_map(fs::read_dir).flatten() {
        let entry = entry?;
        let stand_in = listing.join(entry.file_name());
        match entry.path().metadata() {
            Ok(_) if !is_shown(&entry.file_name()) => {}
            Ok(about) if about.is_dir() => fs::create_dir_all(stand_in)?,
            Ok(about) => File::create(stand_in)?.set_len(about.len())?,
            Err(_) => {}
        }
    }
    Ok(())
}

fn overlay_of(scratch: &Path, root: &Utf8Path) -> PathBuf {
    scratch.join("overlay").join(root.as_str().trim_start_matches('/'))
}

/// The variables that a test's own code reads, and whose names say that they make it write its goldens.
fn own_update_variables(binary: &TestBinary, root: &Utf8Path) -> BTreeSet<String> {
    static READ: LazyLock<Regex> = LazyLock::new(|| {
        let name = r"(?:[A-Z]+_)*(?:UPDATE|BLESS|OVERWRITE|REGEN|REGENERATE)(?:_[A-Z]+)*";
        Regex::new(&format!(r#"\bvar(?:_os)?\(\s*"({name})""#)).expect("valid")
    });
    let mut names = BTreeSet::new();
    for code in binary.sources(root) {
        names.extend(READ.captures_iter(&code).map(|found| found[1].to_owned()));
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_update_job_sets_each_variable_too() {
        let script = include_str!("../../../../scripts/update-goldens");
        for (name, _) in UPDATE_VARIABLES {
            assert!(script.contains(&format!("{name}=")), "{name}");
        }
    }
}
