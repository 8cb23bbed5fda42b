//! A first suite, which passes as it is.

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::{Edition, Package};

use super::edit::{appended, with_key};
use super::{Plan, Source};

const INPUT: &str = "Replace this with an input for your code.\n";

pub struct Suite {
    pub file: Utf8PathBuf,
    /// What makes `cargo test` run it, from any folder of the workspace.
    pub arguments: String,
}

/// `is_only` says that the workspace has no other package.
pub fn add_suite(
    plan: &mut Plan,
    package: &Package,
    is_only: bool,
    repository: &Utf8Path,
    source: &Source,
) -> Result<Suite> {
    let suite = |file: &Utf8Path, name: &str| {
        let package = if is_only { String::new() } else { format!("-p {} ", package.name) };
        Suite { file: file.to_owned(), arguments: format!("{package}--test {name}") }
    };
    let folder = package.manifest_path.with_file_name("");
    let runs_suites = |target: &&cargo_metadata::Target| {
        target.is_test()
            && std::fs::read_to_string(&target.src_path)
                .is_ok_and(|text| text.contains("goldcov") && text.contains("Suite::"))
    };
    if let Some(existing) = package.targets.iter().find(runs_suites) {
        plan.edit(existing.src_path.clone(), "a suite", |_| Ok(None))?;
        return Ok(suite(&existing.src_path, &existing.name));
    }
    let is_free = |name: &&str| {
        package.targets.iter().all(|target| target.name != *name)
            && !folder.join(format!("tests/{name}.rs")).exists()
    };
    let name = ["golden", "golden_suite"]
        .into_iter()
        .find(is_free)
        .context("the tests `golden` and `golden_suite` both exist, and neither runs a suite")?;

    plan.edit(package.manifest_path.clone(), "the harness and its test", |old| {
        let mut text = old.unwrap_or_default().to_owned();
        let manifest: toml::Table = text.parse()?;
        // In that edition, naming one test stops cargo from finding the others.
        if package.edition == Edition::E2015
            && !manifest.contains_key("test")
            && manifest.get("package").is_some_and(|package| package.get("autotests").is_none())
        {
            text = with_key(&text, "package", "autotests = true")?;
        }
        if package.dependencies.iter().all(|dependency| dependency.name != "goldcov") {
            text = with_key(&text, "dev-dependencies", &source.dependency(&folder, repository))?;
        }
        let text = appended(&text, &format!("\n[[test]]\nname = \"{name}\"\nharness = false\n"));
        text.parse::<toml::Table>()
            .context("its `test` is an inline array, so add the test there yourself")?;
        Ok(Some(text))
    })?;
    let file = folder.join(format!("tests/{name}.rs"));
    plan.create(
        file.clone(),
        "the suite; call your code in it",
        include_str!("../../templates/golden.rs"),
    )?;
    plan.create(folder.join("testdata/main/first.txt"), "a fixture", INPUT)?;
    plan.create(folder.join("testdata/main/first.txt.golden"), "its golden", INPUT)?;
    Ok(suite(&file, name))
}
