//! The CI workflows, from their templates.

use anyhow::{Result, bail};
use camino::Utf8Path;

use super::{InstallSource, Plan};
use crate::forge::Forge;
use crate::support::ui::{self, shell_word};
use crate::workspace::git;

const ACTION: &str = ".github/actions/goldcov";
/// Within the workspace, as a local action must be, but not among the project's files.
const FETCHED_TO: &str = ".git/goldcov";

macro_rules! template {
    ($path:literal, $name:literal, $about:literal) => {
        ($path, $about, include_str!(concat!("../../templates/", $name)))
    };
}

/// Where a job gets goldcov's action and scripts.
enum Origin {
    /// A folder of the repository, with a `/` at its end unless it is the top.
    Vendored(String),
    Fetched {
        url: String,
        revision: String,
    },
}

/// What the templates are filled in from.
struct Setting<'a> {
    repository: &'a Utf8Path,
    /// The way from there to the root, with a `/` at its end unless it is empty.
    root: String,
    origin: Origin,
    partitions: Option<u32>,
    has_submodules: bool,
    has_lfs: bool,
}

/// They go to the top of `repository`, and work in `root`.
pub fn add_workflows(
    plan: &mut Plan,
    forge: Forge,
    partitions: Option<u32>,
    root: &Utf8Path,
    repository: &Utf8Path,
    source: &InstallSource,
) -> Result<()> {
    let templates: &[_] = match forge {
        Forge::GitHub => &[
            template!(".github/workflows/goldcov.yml", "goldcov.yml", "coverage and the comment"),
            template!(
                ".github/workflows/goldcov-fork.yml",
                "goldcov-fork.yml",
                "the comment for forks"
            ),
            template!(
                ".github/workflows/goldcov-update.yml",
                "goldcov-update.yml",
                "updating goldens by hand"
            ),
        ],
        Forge::GitLab => &[
            template!("goldcov.gitlab-ci.yml", "goldcov.gitlab-ci.yml", "the jobs"),
            template!(".gitlab-ci.yml", "gitlab-ci.yml", "your pipeline, which must include those"),
        ],
    };
    let setting = Setting {
        repository,
        root: as_folder(super::relative(repository, root))?,
        origin: Origin::of(source, repository)?,
        partitions,
        has_submodules: repository.join(".gitmodules").is_file(),
        has_lfs: git::conversion::uses_lfs(repository),
    };
    for (path, about, template) in templates {
        plan.create(repository.join(path), about, &setting.fill_in(template))?;
    }
    Ok(())
}

impl Origin {
    fn of(source: &InstallSource, repository: &Utf8Path) -> Result<Self> {
        let url = match source {
            InstallSource::Folder(folder) if folder.starts_with(repository) => {
                return Ok(Self::Vendored(as_folder(super::relative(repository, folder))?));
            }
            InstallSource::Folder(folder) => folder.to_string(),
            InstallSource::Git(url) => url.clone(),
        };
        if !is_plain(&url) {
            bail!("a workflow cannot hold `{url}` as plain text. Use a source with a plainer name");
        }
        let revision = git::remote_head(repository, &url).unwrap_or_else(|| {
            ui::warn(format_args!("{url} cannot be reached, so the workflows follow its branch `main`. Put a commit in place of that"));
            "main".to_owned()
        });
        Ok(Self::Fetched { url, revision })
    }
}

impl Setting<'_> {
    /// A line such as `#[lfs]` starts a part that is only for some projects, and `#[all]` ends it.
    fn fill_in(&self, template: &str) -> String {
        let (mut text, mut is_wanted) = (String::new(), true);
        for line in template.lines() {
            match line.strip_prefix("#[").and_then(|rest| rest.strip_suffix(']')) {
                Some(part) => is_wanted = self.wants(part),
                None if is_wanted => text.extend([line, "\n"]),
                None => {}
            }
        }
        for (name, value) in self.values() {
            text = text.replace(name, &value);
        }
        text
    }

    fn wants(&self, part: &str) -> bool {
        match part {
            "whole" => self.partitions.is_none(),
            "partitions" => self.partitions.is_some(),
            "submodules" => self.has_submodules,
            "lfs" => self.has_lfs,
            "fetched" => matches!(self.origin, Origin::Fetched { .. }),
            "vendored" => matches!(self.origin, Origin::Vendored(_)),
            "request-pipelines" => self.may_have_request_pipelines(),
            _ => true,
        }
    }

    fn values(&self) -> Vec<(&str, String)> {
        let shards: Vec<_> =
            (1..=self.partitions.unwrap_or(0)).map(|shard| shard.to_string()).collect();
        let from: Vec<_> = shards
            .iter()
            .map(|shard| format!("--from target/shards/{shard}/coverage.json"))
            .collect();
        let mut branches = vec!["main".to_owned(), "master".to_owned()];
        branches.extend(
            git::default_branch(self.repository)
                .filter(|name| is_plain(name) && !branches.contains(name)),
        );
        let mut values = vec![
            ("@CHECKOUT@", self.checkout_step()),
            ("@ACTION@", self.action_steps()),
            ("@ROOT@", self.root.clone()),
            ("@BRANCHES@", branches.join(", ")),
            ("@COUNT@", shards.len().to_string()),
            ("@SHARDS@", shards.join(", ")),
            ("@FROM@", from.join(" ")),
        ];
        match &self.origin {
            Origin::Vendored(folder) => values.push(("@VENDORED@", folder.clone())),
            Origin::Fetched { url, revision } => {
                values.extend([("@SOURCE@", shell_word(url)), ("@REVISION@", revision.clone())])
            }
        }
        values
    }

    fn checkout_step(&self) -> String {
        let mut lines =
            vec!["- uses: actions/checkout@v6", "  with:", "    persist-credentials: false"];
        if self.has_submodules {
            lines.push("    submodules: recursive");
        }
        if self.has_lfs {
            lines.push("    lfs: true");
        }
        as_steps(&lines)
    }

    /// GitHub fetches an action itself only from GitHub.
    fn action_steps(&self) -> String {
        let mut lines = match &self.origin {
            Origin::Vendored(folder) => vec![format!("- uses: ./{folder}{ACTION}")],
            Origin::Fetched { url, revision } => match name_on_github(url) {
                Some(name) => vec![format!("- uses: {name}/{ACTION}@{revision}")],
                None => vec![
                    "- name: Fetch goldcov".to_owned(),
                    "  run: |".to_owned(),
                    format!("    git init --quiet {FETCHED_TO} && cd {FETCHED_TO}"),
                    format!("    git remote add origin {}", shell_word(url)),
                    format!("    git fetch --quiet --depth 1 origin {revision}"),
                    "    git checkout --quiet FETCH_HEAD".to_owned(),
                    format!("- uses: ./{FETCHED_TO}/{ACTION}"),
                ],
            },
        };
        lines.push("  with:".to_owned());
        if !self.root.is_empty() {
            lines.push(format!("    directory: ./{}", self.root.trim_end_matches('/')));
        }
        as_steps(&lines)
    }

    /// False only where the pipeline's own file shows that it has none, and includes no other that might.
    fn may_have_request_pipelines(&self) -> bool {
        let own = std::fs::read_to_string(self.repository.join(".gitlab-ci.yml"))
            .unwrap_or_default()
            .to_lowercase();
        let own = own.replace("goldcov.gitlab-ci.yml", "");
        let includes_more = own.contains("include:")
            && [".yml", ".yaml", "component:"].iter().any(|mark| own.contains(mark));
        own.contains("merge_request")
            || includes_more
            || own.contains("workflow:")
            || own.contains("rules:")
    }
}

/// For a place in a template where a step starts.
fn as_steps(lines: &[impl AsRef<str>]) -> String {
    lines.iter().map(AsRef::as_ref).collect::<Vec<_>>().join("\n      ")
}

/// `owner/name`.
fn name_on_github(url: &str) -> Option<&str> {
    let path =
        url.strip_prefix("https://github.com/").or(url.strip_prefix("ssh://git@github.com/"))?;
    Some(path.trim_end_matches('/').trim_end_matches(".git"))
}

fn as_folder(path: String) -> Result<String> {
    if shell_word(&format!("./{path}")).starts_with('\'') {
        bail!("a workflow cannot hold `./{path}` as plain text. Use a folder with a plainer name");
    }
    Ok(if path.is_empty() { path } else { path + "/" })
}

/// Whether YAML, and GitHub's expressions, leave it as it is.
fn is_plain(text: &str) -> bool {
    [" #", ": ", "${{", "\n", ",", "]", "{"].iter().all(|syntax| !text.contains(syntax))
}
