//! The tests that a project's nextest configuration keeps from running beside others.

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
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "kebab-case")]
struct Override {
    filter: Option<String>,
    test_group: Option<String>,
    threads_required: Option<Value>,
}

/// The filters of the tests that nextest would not run `jobs` at a time, in any profile.
pub fn serial_filters(root: &Utf8Path, jobs: usize) -> Result<Vec<Filter>> {
    let path = root.join(CONFIG_PATH);
    if !path.exists() {
        return Ok(Vec::new());
    }
    let read = || anyhow::Ok(toml::from_str::<Config>(&std::fs::read_to_string(&path)?)?);
    let config = read().with_context(|| format!("cannot read {path}"))?;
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
