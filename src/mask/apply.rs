//! Applying masks to the outputs of one test.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;
use std::time::SystemTime;

use super::unmatched::nearest_path;
use super::{Mask, Target, paths, time};
use crate::files::digest;
use crate::json::Json;
use crate::protocol::{MUTANT_VAR, MaskUse};
use crate::secrets::Secret;

/// One mask can expose work for another, but a real output settles in two or three rounds.
const MAX_ROUNDS: usize = 16;
const OWN_NAMES: [&str; 10] =
    ["root", "dir", "temp", "redacted", "string", "number", "boolean", "array", "object", "id"];

/// Numbers are shared among a test's outputs and never between tests, so no order of tests matters.
pub struct Masker<'a> {
    masks: &'a [Mask],
    secrets: &'a [Secret],
    /// Each before any that it may be in.
    folders: Cow<'a, [Folder]>,
    pub started: SystemTime,
    numbers: BTreeMap<String, HashMap<String, usize>>,
    /// How many values were replaced.
    pub count: usize,
    /// Whether each JSON mask found its path.
    pub uses: Vec<MaskUse>,
    /// While mutants are tried, a digest of what each mask has replaced, by its name.
    pub hidden: BTreeMap<String, u64>,
}

/// One spelling of a folder's path, and the name of its placeholder.
#[derive(Clone)]
struct Folder {
    name: &'static str,
    spelling: String,
}

impl<'a> Masker<'a> {
    pub fn new(masks: &'a [Mask], secrets: &'a [Secret]) -> Self {
        Self {
            masks,
            secrets,
            folders: Cow::Borrowed(&[]),
            started: SystemTime::now(),
            numbers: BTreeMap::new(),
            count: 0,
            hidden: BTreeMap::new(),
            uses: Vec::new(),
        }
    }

    /// Also masks the root of the project and, if a mask asks for it, the user's home.
    pub fn in_project(masks: &'a [Mask], secrets: &'a [Secret]) -> Self {
        static ROOT: LazyLock<Vec<Folder>> = LazyLock::new(|| {
            let mut masker = Masker::new(&[], &[]);
            masker.add_folder("root", crate::settings::root());
            masker.folders.into_owned()
        });
        let mut masker = Self { folders: Cow::Borrowed(&ROOT), ..Self::new(masks, secrets) };
        if masker.home_masks().next().is_some() {
            if let Some(home) = crate::settings::home() {
                masker.add_home(&home);
            }
        }
        masker
    }

    /// Masks `folder` as `<name>`, ahead of any folder that it is in.
    pub fn add_folder(&mut self, name: &'static str, folder: &Path) {
        self.add_spellings(name, paths::spellings(folder));
    }

    /// Masks `home` too, if a mask asks for it.
    pub fn add_home(&mut self, home: &Path) {
        let mut spellings = paths::spellings(home);
        spellings.retain(|spelling| self.home_masks().any(|mask| mask.accepts(spelling)));
        self.add_spellings("home", spellings);
    }

    fn home_masks(&self) -> impl Iterator<Item = &Mask> {
        self.masks.iter().filter(|mask| matches!(mask.target, Target::Home))
    }

    fn add_spellings(&mut self, name: &'static str, spellings: Vec<String>) {
        let folders = self.folders.to_mut();
        folders.extend(spellings.into_iter().map(|spelling| Folder { name, spelling }));
        folders.sort_by_key(|folder| (Reverse(folder.spelling.len()), folder.name == "home"));
    }

    /// For the output that JSON masks are meant for.
    pub fn main_output(&mut self, bytes: Vec<u8>) -> Result<Vec<u8>, String> {
        if self.masks.iter().all(|mask| mask.json_path().is_none()) {
            return Ok(self.text(bytes));
        }
        let mut bytes = bytes;
        for mask in self.masks.iter().filter(|mask| matches!(mask.target, Target::Strip(_))) {
            self.apply(mask, &mut bytes);
        }
        let mut values = std::str::from_utf8(&bytes)
            .map_err(|error| error.to_string())
            .and_then(Json::parse)
            .map_err(|error| {
                format!("there are JSON masks, but the output is not JSON: {error}")
            })?;
        self.record_uses(&mut values);
        let mut text = String::new();
        for mut json in values {
            self.json(&mut json);
            text += &(json.write(&mut |name, value| self.numbered(name, value)) + "\n");
        }
        Ok(self.text(text.into_bytes()))
    }

    fn record_uses(&mut self, values: &mut [Json]) {
        for mask in self.masks {
            let Some(path) = mask.json_path() else { continue };
            let mut matched = false;
            for value in values.iter_mut() {
                path.visit(value, &mut |_| matched = true);
            }
            self.uses.push(MaskUse {
                declared_at: mask.declared_at.clone(),
                path: path.text.clone(),
                matched,
                nearest: if matched { None } else { nearest_path(&path.text, values) },
            });
        }
    }

    /// Applies all but the JSON masks, until nothing is left for them to do.
    pub fn text(&mut self, mut bytes: Vec<u8>) -> Vec<u8> {
        let folders = self.folders.clone();
        for _ in 0..MAX_ROUNDS {
            let mut changed = self.hide_secrets(&mut bytes);
            for mask in self.masks.iter().filter(|mask| matches!(mask.target, Target::Strip(_))) {
                changed |= self.apply(mask, &mut bytes);
            }
            for Folder { name, spelling } in folders.iter() {
                let found = paths::find(&bytes, spelling, !matches!(*name, "root" | "home"));
                changed |= self.replace(&mut bytes, found, |_, _| Some(format!("<{name}>")));
            }
            for mask in self.masks.iter().filter(|mask| !matches!(mask.target, Target::Strip(_))) {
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
        if self.secrets.is_empty() {
            return false;
        }
        let mut secrets: Vec<_> = self.secrets.iter().enumerate().collect();
        secrets.sort_by_key(|(_, secret)| Reverse(secret.len()));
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
            Target::Strip(pattern) => {
                let Cow::Owned(plain) = pattern.replace_all(bytes, b"$kept") else {
                    return false;
                };
                *bytes = plain;
                return true;
            }
            Target::Pattern(pattern) => pattern
                .captures_iter(bytes)
                .filter_map(|groups| groups.iter().skip(1).flatten().next().or(groups.get(0)))
                .map(|found| found.range())
                .collect(),
            Target::Timestamps => time::find(bytes, self.started),
            _ => return false,
        };
        self.replace(bytes, found, |this, value| {
            mask.accepts(value).then(|| {
                this.record(mask, value);
                if mask.numbered {
                    this.numbered(&mask.name, value)
                } else {
                    format!("<{}>", mask.name)
                }
            })
        })
    }

    fn record(&mut self, mask: &Mask, value: &str) {
        static IS_WANTED: LazyLock<bool> = LazyLock::new(|| std::env::var_os(MUTANT_VAR).is_some());
        if *IS_WANTED {
            let name = mask.json_path().map_or(&mask.name, |path| &path.text);
            let so_far = self.hidden.entry(name.clone()).or_default();
            *so_far = digest(format!("{so_far} {value}").as_bytes());
        }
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
            let inner = std::str::from_utf8(&bytes[start + 1..][..length]).ok()?;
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
                Target::Round(path, decimals) => path.visit(json, &mut |value| {
                    self.record(mask, &value.compact());
                    self.count += round(value, *decimals);
                }),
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
        unordered.sort_by_key(|path| Reverse(path.depth()));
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
        let folders = self.folders.clone();
        let text = Self {
            numbers: BTreeMap::new(),
            uses: Vec::new(),
            hidden: BTreeMap::new(),
            folders,
            ..*self
        }
        .text(bytes);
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
            self.record(mask, &value.compact());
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
