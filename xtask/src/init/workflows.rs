//! The CI workflows, from their templates.

use anyhow::{Result, bail};
use camino::Utf8Path;

use super::{InstallSource, Plan};
use crate::forge::Forge;

macro_rules! template {
    ($folder:literal, $name:literal, $about:literal) => {
        (concat!($folder, $name), $about, include_str!(concat!("../../templates/", $name)))
    };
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
            template!(".github/workflows/", "goldcov.yml", "coverage and the comment"),
            template!(".github/workflows/", "goldcov-fork.yml", "the comment for forks"),
            template!(".github/workflows/", "goldcov-update.yml", "updating goldens by hand"),
        ],
        Forge::GitLab => {
            &[template!("", "goldcov.gitlab-ci.yml", "the jobs; include it in .gitlab-ci.yml")]
        }
    };
    let (install, prefix) = (source.install(root, repository), super::relative(repository, root));
    if [" #", ": ", "${{", "\n"].iter().any(|syntax| install.contains(syntax))
        || crate::support::ui::shell_word(&format!("./{prefix}")).starts_with('\'')
    {
        bail!(
            "a workflow cannot hold `{install}` and `./{prefix}` as plain text. Use a source and a folder with plainer names"
        );
    }
    let shards: Vec<_> = (1..=partitions.unwrap_or(0)).map(|shard| shard.to_string()).collect();
    let values = [
        ("@ROOT@", if prefix.is_empty() { prefix } else { prefix + "/" }),
        ("@COUNT@", shards.len().to_string()),
        ("@SHARDS@", shards.join(", ")),
        (
            "@FROM@",
            shards
                .iter()
                .map(|shard| format!("--from target/shards/goldcov-shard-{shard}/coverage.json"))
                .collect::<Vec<_>>()
                .join(" "),
        ),
        ("@SOURCE@", install),
    ];
    for (path, about, template) in templates {
        // A line such as `#[whole]` starts a part that is for one kind of workflow, or for all.
        let (mut text, mut part) = (String::new(), "#[all]");
        for line in template.lines() {
            if line.starts_with("#[") {
                part = line;
            } else if part != if partitions.is_some() { "#[whole]" } else { "#[partitions]" } {
                text.extend([line, "\n"]);
            }
        }
        plan.create(
            repository.join(path),
            about,
            &values.iter().fold(text, |text, (name, value)| text.replace(name, value)),
        )?;
    }
    Ok(())
}
