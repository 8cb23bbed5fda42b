//! The project's `update-command`. It may rewrite every golden, so it runs in a copy.

use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use goldcov::tool::{read_if_present, write_atomically};

use crate::support::exit::tool_failure;
use crate::support::{paths, ui};
use crate::workspace::copy::ProjectCopy;
use crate::workspace::project::Project;
use crate::workspace::target_folder;
use crate::workspace::work_folder::WorkFolder;

/// Between them, they say where cargo puts all that it builds.
const TARGET_VARS: [&str; 2] = ["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"];

/// Runs `script` in `copy`, and gives `project` those of the `wanted` goldens that it lacks. Returns the
/// other files that the script changed there.
pub fn run(
    script: &str,
    project: &Project,
    copy: &ProjectCopy,
    wanted: &[&Utf8Path],
) -> Result<Vec<Utf8PathBuf>> {
    let work = WorkFolder::claim(&copy.metadata.target_directory, "goldcov/update")?;
    prepare_target(copy, &work)?;
    ui::status("Running", format_args!("{} in a copy of the project", ui::printable(script)));
    run_shell(script, copy, &work.build()).context(tool_failure!("cannot run `update-command`"))?;
    copy.finish()?;

    for path in wanted.iter().filter(|path| project.root.join(path).symlink_metadata().is_err()) {
        let bring = || match read_if_present(copy.project.root.join(path).as_ref())? {
            Some(golden) => write_atomically(project.root.join(path).as_ref(), &golden),
            None => Ok(()),
        };
        bring().with_context(|| tool_failure!("cannot write {path}"))?;
    }
    let differences = copy.differences();
    let changed = differences.keys().filter(|place| place.is_file());
    let changed = changed.map(|place| copy.project.shown(place));
    Ok(changed.filter(|path| path.is_relative() && !wanted.contains(&path.as_path())).collect())
}

/// The script's cargo builds in `work`, where the next run finds what it built, and so does another checkout.
fn prepare_target(copy: &ProjectCopy, work: &WorkFolder) -> Result<()> {
    let target = work.build();
    target_folder::create(&target).with_context(|| tool_failure!("cannot write to {target}"))?;
    for layout in [Vec::new(), vec!["--release".to_owned()]] {
        let mut clean = copy.project.cargo();
        clean.arg("clean").envs(TARGET_VARS.map(|name| (name, &target)));
        let record = work.path.join("checkouts.json");
        target_folder::clean_other_checkouts(&copy.metadata, &record, &layout, clean)?;
    }
    Ok(())
}

fn run_shell(script: &str, copy: &ProjectCopy, target: &Utf8Path) -> std::io::Result<()> {
    // The script may name a program by its path in the usual target folder, which is empty in the copy.
    let usual = copy.place_of(copy.metadata.target_directory.as_ref());
    if let Some(usual) = usual.filter(|usual| !copy.project.root.starts_with(usual)) {
        std::fs::remove_dir_all(&usual)?;
        paths::link(target.as_ref(), &usual)?;
    }
    let mut shell = Command::new("/bin/sh");
    for (name, value) in &copy.project.env {
        match value {
            Some(value) => shell.env(name, value),
            None => shell.env_remove(name),
        };
    }
    shell
        .args(["-c", script])
        .current_dir(&copy.project.root)
        .envs(TARGET_VARS.map(|name| (name, target)))
        .stdin(Stdio::null())
        .stdout(std::io::stderr());
    let mut group = copy.project.group_for_builds();
    // Some tests fail once they have written a golden, so its status says nothing.
    group.spawn(&mut shell)?.wait()?;
    Ok(())
}
