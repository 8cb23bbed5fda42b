//! Setting a project up. Files are only created or added to, so it can be run again.

mod edit;
mod plan;
mod source;
mod suite;
mod workflows;

use anyhow::{Context, Result};
use camino::Utf8Path;

use crate::out_folder::OWN_NAMES;
use crate::project::Project;
use edit::with_key;
pub use plan::{Action, Plan};
pub use source::Source;
pub use suite::add_suite;
pub use workflows::add_workflows;

const PENDING_FILES: [&str; 2] = ["*.golden.new", ".*.new.origin"];

/// The alias, the configuration, and git's rules.
pub fn add_basics(plan: &mut Plan, project: &Project) -> Result<()> {
    let root = &project.root;
    // Where both exist, cargo reads the one with no extension.
    let config = Some(root.join(".cargo/config"))
        .filter(|old_name| old_name.is_file())
        .unwrap_or_else(|| root.join(".cargo/config.toml"));
    let aliases = cargo_config2::Config::load_with_cwd(root)
        .context("cannot read cargo's configuration")?
        .alias;
    match aliases.get("xtask") {
        Some(own) if own.list != ["goldcov"] => {
            plan.edit(config, "your own `xtask` alias, so use `cargo goldcov`", |_| Ok(None))?
        }
        known => plan.edit(config, "the alias `cargo xtask`", |old| {
            known
                .is_none()
                .then(|| with_key(old.unwrap_or_default(), "alias", "xtask = \"goldcov\""))
                .transpose()
        })?,
    }
    plan.create(
        root.join(crate::config::FILE_NAME),
        "the settings",
        include_str!("../../templates/goldcov.toml"),
    )?;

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
    let ignored: Vec<_> = names
        .iter()
        .filter(|name| **name != ".gitignore")
        .map(|name| format!("/reports/{name}"))
        .chain(PENDING_FILES.map(str::to_owned))
        .collect();
    plan.add_lines(root.join(".gitignore"), "rules for reports and pending files", &ignored)?;
    plan.add_lines(
        root.join(".gitattributes"),
        "rules that keep fixtures and goldens byte for byte",
        &["*.golden -text".to_owned(), "**/testdata/** -text".to_owned()],
    )
}

/// The way from the folder `from` to `to`, with `/`. Both are absolute.
fn relative(from: &Utf8Path, to: &Utf8Path) -> String {
    let up = from.ancestors().take_while(|folder| !to.starts_with(folder)).count();
    let down = from.ancestors().nth(up).and_then(|shared| to.strip_prefix(shared).ok());
    down.map_or(to.to_string(), |down| {
        std::iter::repeat_n("..", up).chain(down).collect::<Vec<_>>().join("/")
    })
}
