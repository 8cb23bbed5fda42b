//! Applying masks to the outputs of one test.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::{Mask, Secret, Target, paths, time};
use crate::json::Json;

/// One mask can expose work for another, but a real output settles in two or three rounds.
const MAX_ROUNDS: usize = 16;
const OWN_NAMES: [&str; 10] =
    ["root", "dir", "temp", "redacted", "string", "number", "boolean", "array", "object", "id"];

/// Numbers are shared among a test's outputs and never between tests, so no order of tests matters.
pub struct Masker<'a> {
    masks: &'a [Mask],
    secrets: &'a [Secret],
    /// The folders that are always masked, with their names.
    folders: Vec<(&'static str, String)>,
    pub homes: Vec<PathBuf>,
    pub started: SystemTime,
    numbers: HashMap<String, HashMap<String, usize>>,
    /// How many values were replaced.
    pub count: usize,
}

impl<'a> Masker<'a> {
    pub fn new(masks: &'a [Mask], secrets: &'a [Secret]) -> Self {
        let wants_home = masks.iter().any(|mask| matches!(mask.target, Target::Home));
        let homes = wants_home.then(std::env::home_dir).flatten().into_iter().collect();
        Self {
            masks,
            secrets,
            folders: Vec::new(),
            homes,
            started: SystemTime::now(),
            numbers: HashMap::new(),
            count: 0,
        }
    }

    /// Also masks the root of the project.
    pub fn in_project(mut self) -> Self {
        static ROOT: std::sync::LazyLock<Vec<String>> =
            std::sync::LazyLock::new(|| paths::spellings(crate::settings::root()));
        self.folders.extend(ROOT.iter().map(|spelling| ("root", spelling.clone())));
        self
    }

    /// Masks `folder` as `<name>`, ahead of any folder that it is in.
    #[cfg_attr(not(feature = "commands"), allow(dead_code))]
    pub fn add_folder(&mut self, name: &'static str, folder: &Path) {
        self.folders.extend(paths::spellings(folder).into_iter().map(|spelling| (name, spelling)));
    }

    /// For the output that JSON masks are meant for.
    pub fn main_output(&mut self, bytes: Vec<u8>) -> Result<Vec<u8>, String> {
        if !self.masks.iter().any(|mask| {
            matches!(mask.target, Target::Field(_) | Target::Round(..) | Target::Unordered(_))
        }) {
            return Ok(self.text(bytes));
        }
        let mut bytes = bytes;
        for mask in self.masks.iter().filter(|mask| matches!(mask.target, Target::Color(_))) {
            self.apply(mask, &mut bytes);
        }
        let values =
            str::from_utf8(&bytes).map_err(|error| error.to_string()).and_then(Json::parse);
        let mut text = String::new();
        for mut json in values
            .map_err(|error| format!("there are JSON masks, but the output is not JSON: {error}"))?
        {
            self.json(&mut json);
            text += &(json.write(&mut |name, value| self.numbered(name, value)) + "\n");
        }
        Ok(self.text(text.into_bytes()))
    }

    /// Applies all but the JSON masks, until nothing is left for them to do.
    pub fn text(&mut self, mut bytes: Vec<u8>) -> Vec<u8> {
        let mut folders = self.folders.clone();
        for mask in self.masks.iter().filter(|mask| matches!(mask.target, Target::Home)) {
            folders.extend(
                self.homes
                    .iter()
                    .flat_map(|home| paths::spellings(home))
                    .filter(|home| mask.accepts(home))
                    .map(|home| ("home", home)),
            );
        }
        // A folder goes before any that it may be in.
        folders.sort_by_key(|(name, folder)| (std::cmp::Reverse(folder.len()), *name == "home"));
        for _ in 0..MAX_ROUNDS {
            let mut changed = self.hide_secrets(&mut bytes);
            for mask in self.masks.iter().filter(|mask| matches!(mask.target, Target::Color(_))) {
                changed |= self.apply(mask, &mut bytes);
            }
            for (name, folder) in &folders {
                let found = paths::find(&bytes, folder, !matches!(*name, "root" | "home"));
                changed |= self.replace(&mut bytes, found, |_, _| Some(format!("<{name}>")));
            }
            for mask in self.masks.iter().filter(|mask| !matches!(mask.target, Target::Color(_))) {
                changed |= self.apply(mask, &mut bytes);
            }
            if !changed {
                return bytes;
            }
        }
        self.hide_secrets(&mut bytes);
        bytes
    }

    /// Says whether there were any.
    pub fn hide_secrets(&mut self, bytes: &mut Vec<u8>) -> bool {
        let mut secrets: Vec<_> = self.secrets.iter().enumerate().collect();
        secrets.sort_by_key(|(_, secret)| std::cmp::Reverse(secret.length));
        let mut changed = false;
        for (index, secret) in secrets {
            let label = if index == 0 {
                "<redacted>".to_owned()
            } else {
                format!("<redacted-{}>", index + 1)
            };
            let found = secret.pattern.find_iter(bytes).map(|found| found.range()).collect();
            changed |= self.replace(bytes, found, |_, _| Some(label.clone()));
        }
        changed
    }

    fn apply(&mut self, mask: &Mask, bytes: &mut Vec<u8>) -> bool {
        let found = match &mask.target {
            Target::Color(escape) => {
                let std::borrow::Cow::Owned(plain) = escape.replace_all(bytes, &[][..]) else {
                    return false;
                };
                *bytes = plain;
                return true;
            }
            Target::Pattern(pattern) => pattern
                .captures_iter(bytes)
                .map(|groups| {
                    groups.iter().skip(1).flatten().next().unwrap_or(groups.get_match()).range()
                })
                .collect(),
            Target::Timestamps => time::find(bytes, self.started),
            _ => return false,
        };
        self.replace(bytes, found, |this, value| {
            mask.accepts(value).then(|| {
                if mask.numbered {
                    this.numbered(&mask.name, value)
                } else {
                    format!("<{}>", mask.name)
                }
            })
        })
    }

    /// Puts labels in place of those `found` that are not empty and do not cut into a placeholder.
    fn replace(
        &mut self,
        bytes: &mut Vec<u8>,
        found: Vec<Range<usize>>,
        mut label: impl FnMut(&mut Self, &str) -> Option<String>,
    ) -> bool {
        if found.is_empty() {
            return false;
        }
        let placeholders = self.placeholders(bytes);
        let around = |at: usize| {
            placeholders[..placeholders.partition_point(|known| known.start <= at)]
                .last()
                .filter(|known| at < known.end)
        };
        let (mut out, mut done, before) = (Vec::with_capacity(bytes.len()), 0, self.count);
        for range in found {
            let cuts = |at: usize| around(at).is_some_and(|known| known.start < at);
            if range.is_empty()
                || range.start < done
                || cuts(range.start)
                || cuts(range.end)
                || around(range.start) == Some(&range)
            {
                continue;
            }
            if let Some(label) = label(self, &String::from_utf8_lossy(&bytes[range.clone()])) {
                out.extend_from_slice(&bytes[done..range.start]);
                out.extend_from_slice(label.as_bytes());
                done = range.end;
                self.count += 1;
            }
        }
        out.extend_from_slice(&bytes[done..]);
        *bytes = out;
        self.count > before
    }

    /// Where `<name>` and `<name-2>` stand, for the names in use.
    fn placeholders(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        let at = |start: usize| {
            let length = bytes[start + 1..]
                .iter()
                .take(80)
                .position(|&byte| byte == b'>' || byte == b'<')
                .filter(|length| bytes[start + 1 + length] == b'>')?;
            let inner = str::from_utf8(&bytes[start + 1..][..length]).ok()?;
            let known = |name: &str| inner == name || without_number(inner) == name;
            (OWN_NAMES.into_iter().any(known) || self.masks.iter().any(|mask| known(&mask.name)))
                .then_some(start..start + length + 2)
        };
        (0..bytes.len()).filter(|&start| bytes[start] == b'<').filter_map(at).collect()
    }

    fn numbered(&mut self, name: &str, value: &str) -> String {
        let numbers = self.numbers.entry(name.to_owned()).or_default();
        let next = numbers.len() + 1;
        format!("<{name}-{}>", numbers.entry(value.to_owned()).or_insert(next))
    }

    fn json(&mut self, json: &mut Json) {
        for mask in self.masks {
            match &mask.target {
                Target::Field(path) => path.visit(json, &mut |value| self.field(mask, value)),
                Target::Round(path, decimals) => {
                    path.visit(json, &mut |value| self.count += round(value, *decimals))
                }
                _ => {}
            }
        }
        // Inner arrays first, and by what is left once masked, so that no hidden value decides the order.
        let mut unordered: Vec<_> = self
            .masks
            .iter()
            .filter_map(
                |mask| if let Target::Unordered(path) = &mask.target { Some(path) } else { None },
            )
            .collect();
        unordered.sort_by_key(|path| std::cmp::Reverse(path.depth()));
        for path in unordered {
            path.visit(json, &mut |value| {
                if let Json::Array(items) = value {
                    items.sort_by_cached_key(|item| {
                        self.blind(item.write(&mut |name, _| format!("<{name}>")).into_bytes())
                    });
                }
            });
        }
    }

    /// Masked text without the placeholders' numbers, to sort by. It counts for nothing.
    pub fn blind(&self, bytes: Vec<u8>) -> String {
        let (folders, homes) = (self.folders.clone(), self.homes.clone());
        let text = Self { numbers: HashMap::new(), folders, homes, ..*self }.text(bytes);
        String::from_utf8_lossy(&text).split('>').map(without_number).collect::<Vec<_>>().join(">")
    }

    fn field(&mut self, mask: &Mask, value: &mut Json) {
        let text = value.plain();
        let kind = match &*value {
            Json::Leaf(leaf)
                if leaf == "null"
                    || self.placeholders(text.as_bytes()).first() == Some(&(0..text.len())) =>
            {
                return;
            }
            Json::Leaf(leaf) if leaf.starts_with('"') => "string",
            Json::Leaf(leaf) if leaf == "true" || leaf == "false" => "boolean",
            Json::Leaf(_) => "number",
            Json::Array(_) => "array",
            Json::Object(_) => "object",
            Json::Numbered(..) => return,
        };
        if mask.accepts(&text) {
            *value = if mask.numbered {
                Json::Numbered(mask.name.clone(), value.compact())
            } else {
                Json::Leaf(format!("\"<{kind}>\""))
            };
            self.count += 1;
        }
    }
}

fn without_number(label: &str) -> &str {
    label
        .rsplit_once('-')
        .filter(|(_, number)| number.parse::<u32>().is_ok())
        .map_or(label, |(name, _)| name)
}

/// Returns how many floats there were.
fn round(json: &mut Json, decimals: usize) -> usize {
    let Json::Leaf(text) = json else {
        return json.children().into_iter().map(|child| round(child, decimals)).sum();
    };
    let Some(number) = text
        .parse::<f64>()
        .ok()
        .filter(|number| number.is_finite() && text.contains(['.', 'e', 'E']))
    else {
        return 0;
    };
    *text = format!("{number:.decimals$}");
    if text.parse() == Ok(0.0) {
        *text = text.replace('-', "");
    }
    1
}
