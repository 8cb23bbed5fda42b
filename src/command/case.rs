//! The file of a command case.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::Mask;
use crate::checks::Check;
use crate::files::{shown, stays_inside};
use crate::json::{Json, JsonPath};

const MAX_BYTES: usize = 64 << 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Case {
    pub run: Words,
    #[serde(default)]
    pub stdin: String,
    #[serde(default)]
    pub files: BTreeMap<FileName, String>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    #[serde(default)]
    pub inherit: Vec<String>,
    #[serde(default)]
    pub status: i32,
    #[serde(default = "a_minute", deserialize_with = "duration")]
    pub timeout: Duration,
    #[serde(default)]
    pub secrets: Vec<String>,
    #[serde(default)]
    pub mask: Vec<CaseMask>,
    #[serde(default)]
    require: Vec<String>,
    #[serde(default)]
    require_json: BTreeMap<PathKey, serde_json::Value>,
    #[serde(default)]
    validate: Vec<Words>,
    pub expect_fail: Option<String>,
}

impl Case {
    pub fn parse(bytes: &[u8], path: &Path) -> Result<Self, String> {
        if bytes.len() > MAX_BYTES {
            return Err(format!("{} is larger than the limit of 64 MiB", shown(path)));
        }
        // A multi-line string must not depend on how the file was checked out.
        let text = std::str::from_utf8(bytes)
            .map_err(|error| format!("{} is not UTF-8: {error}", shown(path)))?
            .replace("\r\n", "\n");
        toml::from_str(&text).map_err(|error: toml::de::Error| {
            // The line is not quoted, since it may hold a secret.
            let before = text.get(..error.span().map_or(0, |span| span.start)).unwrap_or_default();
            let (line, column) = (
                before.matches('\n').count() + 1,
                before.rsplit('\n').next().unwrap_or_default().chars().count() + 1,
            );
            format!("{}:{line}:{column}: {}", shown(path), error.message())
        })
    }

    pub fn checks(&self) -> impl Iterator<Item = Check> {
        let values = self.require_json.iter().map(|(path, value)| {
            Check::JsonValue(
                JsonPath::parse(&path.0).expect("checked when read"),
                Json::of(value).expect("a value is JSON"),
            )
        });
        self.require
            .iter()
            .cloned()
            .map(Check::Contains)
            .chain(values)
            .chain(self.validate.iter().map(|words| Check::Program(words.0.clone())))
    }
}

/// A program and its arguments.
#[derive(Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Words(pub Vec<String>);

impl TryFrom<Vec<String>> for Words {
    type Error = &'static str;

    fn try_from(words: Vec<String>) -> Result<Self, Self::Error> {
        if words.is_empty() { Err("the list must start with a program") } else { Ok(Self(words)) }
    }
}

/// A path that stays inside the case's folder.
#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(try_from = "String")]
pub struct FileName(pub String);

impl TryFrom<String> for FileName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        if !name.is_empty() && stays_inside(&name) {
            Ok(Self(name))
        } else {
            Err(format!("`{name}` is not a path inside the case's folder"))
        }
    }
}

#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(try_from = "String")]
struct PathKey(String);

impl TryFrom<String> for PathKey {
    type Error = String;

    fn try_from(path: String) -> Result<Self, String> {
        JsonPath::parse(&path).map(|_| Self(path))
    }
}

/// A mask's name, or a table.
pub struct CaseMask(pub Mask);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct MaskTable {
    regex: Option<String>,
    name: Option<String>,
    json: Option<String>,
    round: Option<u8>,
    #[serde(default)]
    unordered: bool,
    #[serde(default)]
    numbered: bool,
}

impl<'de> Deserialize<'de> for CaseMask {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(MaskVisitor).map(Self)
    }
}

struct MaskVisitor;

impl<'de> Visitor<'de> for MaskVisitor {
    type Value = Mask;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("the name of a mask, or a table with `regex` or `json`")
    }

    fn visit_str<E: Error>(self, name: &str) -> Result<Mask, E> {
        Ok(match name {
            "color" => Mask::color(),
            "line-ends" => Mask::line_ends(),
            "timestamps" => Mask::timestamps(),
            "uuids" => Mask::uuids(),
            "ports" => Mask::ports(),
            "addresses" => Mask::addresses(),
            "home" => Mask::home(),
            _ => {
                return Err(E::unknown_variant(
                    name,
                    &["color", "line-ends", "timestamps", "uuids", "ports", "addresses", "home"],
                ));
            }
        })
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Mask, A::Error> {
        let table = MaskTable::deserialize(serde::de::value::MapAccessDeserializer::new(map))?;
        let mask = match (&table.regex, &table.name, &table.json, table.round, table.unordered) {
            (Some(pattern), name, None, None, false) => {
                Mask::regex(name.as_deref().unwrap_or("masked"), pattern)
            }
            (None, None, Some(path), None, false) => Mask::json(path),
            (None, None, Some(path), Some(decimals), false) => Mask::round(path, decimals),
            (None, None, Some(path), None, true) => Mask::unordered(path),
            _ => {
                return Err(A::Error::custom(
                    "a mask has `regex` and perhaps `name`, or `json` and perhaps one of `round` and `unordered`",
                ));
            }
        };
        match mask.error() {
            Some(error) => Err(A::Error::custom(error)),
            None if table.numbered => Ok(mask.numbered()),
            None => Ok(mask),
        }
    }
}

fn a_minute() -> Duration {
    Duration::from_secs(60)
}

/// Reads a time such as `"90s"`.
pub fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    humantime::parse_duration(&String::deserialize(deserializer)?)
        .map_err(|error| D::Error::custom(format!("{error}; write it as \"90s\" or \"5m\"")))
}
