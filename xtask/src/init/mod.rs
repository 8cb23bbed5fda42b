//! Setting a project up. Files are only created or added to, so it can be run again.

mod edit;
mod install_source;
mod plan;
mod suite;
mod workflows;

use anyhow::{Context, Result};
use camino::Utf8Path;

use crate::workspace::config;
use crate::workspace::project::Project;
use crate::workspace::reports_folder::OWN_NAMES;
use edit::{edit_toml, set_key};
pub use install_source::InstallSource;
pub use plan::{Action, Plan};
pub use suite::add_suite;
pub use workflows::add_workflows;

const PENDING_FILES: [&str; 2] = ["*.golden.new", ".*.new.origin"];

/// The alias, the configuration, and git's rules.
pub fn add_basics(plan: &mut Plan, project: &Project) -> Result<()> {
    let root = &project.root;
    add_alias(plan, root)?;
    plan.create(
        root.join(config::FILE_NAME),
        "the settings",
        include_str!("../../templates/goldcov.toml"),
    )?;
    plan.add_lines(
        root.join(".gitignore"),
        "rules for reports and pending files",
        &ignore_rules(root),
    )?;
    plan.add_lines(
        root.join(".gitattributes"),
        "rules that keep fixtures and goldens byte for byte",
        &["*.golden -text".to_owned(), "**/testdata/** -text".to_owned()],
    )
}

fn add_alias(plan: &mut Plan, root: &Utf8Path) -> Result<()> {
    // Where both exist, cargo reads the one with no extension.
    let name =
        if root.join(".cargo/config").is_file() { ".cargo/config" } else { ".cargo/config.toml" };
    let aliases = cargo_config2::Config::load_with_cwd(root)
        .context("cannot read cargo's configuration")?
        .alias;
    let (file, about) = (root.join(name), "the alias `cargo xtask`");
    match aliases.get("xtask") {
        Some(own) if own.list != ["goldcov"] => {
            plan.edit(file, "your own `xtask` alias, so use `cargo goldcov`", |_| Ok(None))
        }
        Some(_) => plan.edit(file, about, |_| Ok(None)),
        None => plan.edit(file, about, |old| {
            edit_toml(old.unwrap_or_default(), |config| {
                set_key(config, "alias", "xtask", "goldcov")
            })
            .map(Some)
        }),
    }
}

fn ignore_rules(root: &Utf8Path) -> Vec<String> {
    // A folder of that name that the project has for itself must not be ignored whole.
    let reports = root.join("reports");
    let is_own =
        |name: &str| OWN_NAMES.iter().any(|own| name.starts_with(own.trim_end_matches(['/', '*'])));
    let is_shared = reports
        .read_dir_utf8()
        .into_iter()
        .flatten()
        .flatten()
        .any(|entry| !is_own(entry.file_name()));
    let names = if is_shared { &OWN_NAMES[..] } else { &[""] };
    let in_reports =
        names.iter().filter(|name| **name != ".gitignore").map(|name| format!("/reports/{name}"));
    in_reports.chain(PENDING_FILES.map(str::to_owned)).collect()
}

/// The way from the folder `from` to `to`, with `/`. Both are absolute.
fn relative(from: &Utf8Path, to: &Utf8Path) -> String {
    let up = from.ancestors().take_while(|folder| !to.starts_with(folder)).count();
    let down = from.ancestors().nth(up).and_then(|shared| to.strip_prefix(shared).ok());
    down.map_or(to.to_string(), |down| {
        std::iter::repeat_n("..", up).chain(down).collect::<Vec<_>>().join("/")
    })
}
