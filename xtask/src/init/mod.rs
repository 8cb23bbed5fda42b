//! Setting a project up. Files are only created or added to, so it can be run again.

mod source;
mod suite;
mod workflows;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;

use crate::project::Project;
pub use source::Source;
pub use suite::add_suite;
pub use workflows::add_workflows;

const PENDING_FILES: [&str; 2] = ["*.golden.new", ".*.new.origin"];
const REPORT_FILES: [&str; 8] = [
    "coverage.json",
    "lcov.info",
    "cobertura.xml",
    "comment.md",
    "html/",
    "suggestions/",
    "findings/",
    ".goldcov-*",
];

/// What is to be done to each file. Nothing is written until all of it is known.
#[derive(Default)]
pub struct Plan {
    pub steps: Vec<Step>,
}

#[derive(Serialize)]
pub struct Step {
    pub path: Utf8PathBuf,
    pub action: Action,
    /// What it is for, or why it is left.
    pub about: String,
    #[serde(skip)]
    pub old: Option<String>,
    #[serde(skip)]
    pub new: Option<String>,
}

#[derive(Serialize, Clone, Copy, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    Created,
    Extended,
    Kept,
}

impl Plan {
    /// `change` gets the file's text, or none, and gives the new text, or none to leave it.
    fn edit(
        &mut self,
        path: Utf8PathBuf,
        about: &str,
        change: impl FnOnce(Option<&str>) -> Result<Option<String>>,
    ) -> Result<()> {
        let old = path
            .exists()
            .then(|| std::fs::read_to_string(&path))
            .transpose()
            .with_context(|| format!("cannot read {path}"))?;
        let new = change(old.as_deref())
            .with_context(|| format!("cannot add {about} to {path}"))?
            .filter(|new| Some(new) != old.as_ref());
        let action = match (&old, &new) {
            (_, None) => Action::Kept,
            (None, _) => Action::Created,
            _ => Action::Extended,
        };
        self.steps.push(Step { path, action, about: about.to_owned(), old, new });
        Ok(())
    }

    fn create(&mut self, path: Utf8PathBuf, about: &str, text: &str) -> Result<()> {
        self.edit(path, about, |old| Ok(old.is_none().then(|| text.to_owned())))
    }

    fn add_lines(&mut self, path: Utf8PathBuf, about: &str, lines: &[String]) -> Result<()> {
        self.edit(path, about, |old| {
            let old = old.unwrap_or_default();
            let missing: String = lines
                .iter()
                .filter(|line| {
                    !old.lines().any(|present| present.trim_matches(['\u{feff}', ' ']) == *line)
                })
                .map(|line| format!("{line}\n"))
                .collect();
            Ok((!missing.is_empty()).then(|| appended(old, &missing)))
        })
    }
}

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
    let is_own = |name: &str| {
        REPORT_FILES.iter().any(|own| name.starts_with(own.trim_end_matches(['/', '*'])))
    };
    let is_shared = reports
        .read_dir_utf8()
        .into_iter()
        .flatten()
        .flatten()
        .any(|entry| !is_own(entry.file_name()));
    let names = if is_shared { &REPORT_FILES[..] } else { &[""] };
    let ignored: Vec<_> = names
        .iter()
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

/// `more` after `text`, with the line endings that `text` has.
fn appended(text: &str, more: &str) -> String {
    let more = if text.is_empty() {
        more.trim_start().to_owned()
    } else if text.ends_with('\n') {
        more.to_owned()
    } else {
        format!("\n{more}")
    };
    format!("{text}{}", with_endings_of(text, &more))
}

fn with_endings_of(text: &str, more: &str) -> String {
    if text.contains("\r\n") { more.replace('\n', "\r\n") } else { more.to_owned() }
}

/// TOML with `entry` in `table`, and every byte that it had.
fn with_key(text: &str, table: &str, entry: &str) -> Result<String> {
    let is_header = |line: &&str| {
        line.split('#').next().unwrap_or_default().replace(['\u{feff}', ' ', '\r', '\n'], "")
            == format!("[{table}]")
    };
    let added = match text.split_inclusive('\n').find(is_header) {
        Some(header) => {
            let (before, after) =
                text.split_at(header.as_ptr().addr() - text.as_ptr().addr() + header.len());
            appended(before, &format!("{entry}\n")) + after
        }
        None => appended(text, &format!("\n[{table}]\n{entry}\n")),
    };
    added
        .parse::<toml::Table>()
        .with_context(|| format!("add `{entry}` to its `{table}` yourself"))?;
    Ok(added)
}

/// The way from the folder `from` to `to`, with `/`. Both are absolute.
fn relative(from: &Utf8Path, to: &Utf8Path) -> String {
    let up = from.ancestors().take_while(|folder| !to.starts_with(folder)).count();
    let down = from.ancestors().nth(up).and_then(|shared| to.strip_prefix(shared).ok());
    down.map_or(to.to_string(), |down| {
        std::iter::repeat_n("..", up).chain(down).collect::<Vec<_>>().join("/")
    })
}
