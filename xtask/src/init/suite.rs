//! A first suite, which passes as it is.

use anyhow::{Context, Result};
use camino::Utf8Path;
use cargo_metadata::{Edition, Metadata, Package};
use toml_edit::DocumentMut;

use super::edit::{edit_toml, set_key};
use super::plan::FirstSuite;
use super::{InstallSource, Plan};

const INPUT: &str = "Replace this with an input for your code.\n";

/// Adds a suite to `package` of the workspace that `metadata` describes, unless it has one.
pub fn add_suite(
    plan: &mut Plan,
    metadata: &Metadata,
    package: &Package,
    repository: &Utf8Path,
    source: &InstallSource,
) -> Result<FirstSuite> {
    let suite = |file: &Utf8Path, name: &str| {
        let package = if metadata.packages.len() == 1 {
            String::new()
        } else {
            format!("-p {} ", package.name)
        };
        FirstSuite { file: file.to_owned(), arguments: format!("{package}--test {name}") }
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
        let dependency = source.dependency(&folder, repository);
        edit_toml(old.unwrap_or_default(), |manifest| add_test(manifest, package, name, dependency))
            .map(Some)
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

/// Adds the test target `name` to the manifest of `package`, and the harness if it lacks that.
fn add_test(
    manifest: &mut DocumentMut,
    package: &Package,
    name: &str,
    dependency: toml_edit::InlineTable,
) -> Result<()> {
    // In that edition, naming one test stops cargo from finding the others.
    if package.edition == Edition::E2015
        && !manifest.contains_key("test")
        && manifest["package"].get("autotests").is_none()
    {
        set_key(manifest, "package", "autotests", true)?;
    }
    if package.dependencies.iter().all(|dependency| dependency.name != "goldcov") {
        set_key(manifest, "dev-dependencies", "goldcov", dependency)?;
    }
    let test = toml_edit::Table::from_iter([
        ("name", toml_edit::value(name)),
        ("harness", toml_edit::value(false)),
    ]);
    match manifest.entry("test").or_insert_with(toml_edit::array) {
        toml_edit::Item::ArrayOfTables(tests) => tests.push(test),
        other => other
            .as_array_mut()
            .context("its `test` is not an array")?
            .push(test.into_inline_table()),
    }
    Ok(())
}
