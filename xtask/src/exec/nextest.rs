//! What a project's nextest configuration says its tests need: to run alone, or after a script.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use camino::Utf8Path;
use serde::Deserialize;
use toml::Value;

use super::filterset::Filter;

pub const CONFIG_PATH: &str = ".config/nextest.toml";

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "kebab-case")]
struct Config {
    test_groups: BTreeMap<String, Group>,
    profile: BTreeMap<String, Profile>,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "kebab-case")]
struct Group {
    max_threads: Option<Value>,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "kebab-case")]
struct Profile {
    test_threads: Option<Value>,
    overrides: Vec<Override>,
    scripts: Vec<ScriptRule>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct ScriptRule {
    filter: Option<String>,
    /// The name of a script, or a list of them.
    setup: Option<Value>,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "kebab-case")]
struct Override {
    filter: Option<String>,
    test_group: Option<String>,
    threads_required: Option<Value>,
}

/// A script that nextest runs before some tests.
pub struct SetupScript {
    name: String,
    pub filter: Filter,
}

impl SetupScript {
    /// For a test that failed without it.
    pub fn advice(&self) -> String {
        format!(
            "nextest runs the setup script `{}` of {CONFIG_PATH} first, and neither `cargo test` nor goldcov does. \
             If the tests need it, run it yourself, and export the variables that it writes to NEXTEST_ENV.",
            self.name
        )
    }
}

/// `None` if there is no such file.
fn read(root: &Utf8Path) -> Result<Option<Config>> {
    let path = root.join(CONFIG_PATH);
    if !path.exists() {
        return Ok(None);
    }
    let parse = || anyhow::Ok(toml::from_str(&std::fs::read_to_string(&path)?)?);
    parse().map(Some).with_context(|| format!("cannot read {path}"))
}

/// Those of any profile. They serve only as advice, so a file that cannot be read has none.
pub fn setup_scripts(root: &Utf8Path) -> Vec<SetupScript> {
    let config = read(root).ok().flatten().unwrap_or_default();
    let mut filters = BTreeMap::<&str, Vec<String>>::new();
    for rule in config.profile.values().flat_map(|profile| &profile.scripts) {
        let names = match &rule.setup {
            Some(Value::Array(names)) => names.as_slice(),
            one => one.as_slice(),
        };
        for name in names.iter().filter_map(Value::as_str) {
            let filter = rule.filter.as_deref().unwrap_or("all()");
            filters.entry(name).or_default().push(format!("({filter})"));
        }
    }
    let script = |(name, filters): (&str, Vec<String>)| SetupScript {
        name: name.to_owned(),
        filter: Filter::parse(&filters.join(" | ")),
    };
    filters.into_iter().map(script).collect()
}

/// The filters of the tests that nextest would not run `jobs` at a time, in any profile.
pub fn serial_filters(root: &Utf8Path, jobs: usize) -> Result<Vec<Filter>> {
    let Some(config) = read(root)? else { return Ok(Vec::new()) };
    let number = |value: &Option<Value>| value.as_ref().and_then(Value::as_integer);
    let mut filters = Vec::new();
    if config.profile.get("default").is_some_and(|profile| number(&profile.test_threads) == Some(1))
    {
        filters.push(Filter::parse("all()"));
    }
    for setting in config.profile.values().flat_map(|profile| &profile.overrides) {
        let group = setting.test_group.as_ref().and_then(|name| config.test_groups.get(name));
        let is_limited = group
            .and_then(|group| number(&group.max_threads))
            .is_some_and(|most| most < jobs as i64);
        let is_heavy =
            setting.threads_required.is_some() && number(&setting.threads_required) != Some(1);
        if is_limited || is_heavy {
            filters.push(Filter::parse(setting.filter.as_deref().unwrap_or("all()")));
        }
    }
    Ok(filters)
}
