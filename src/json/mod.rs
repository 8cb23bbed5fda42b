//! JSON that keeps every number and string as it was written, and paths into it.
//!
//! `serde_json::Value` would round long numbers and drop repeated keys, unless it were given
//! features that also change how the code under test behaves.

mod floats;

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;
use serde::de::IgnoredAny;

use floats::KeepFloats;
pub use floats::PLACEHOLDERS as FLOAT_PLACEHOLDERS;

/// Deeper JSON is refused, since everything here recurses.
const MAX_DEPTH: usize = 512;

#[derive(Clone, Debug, PartialEq)]
pub enum Json {
    /// The source text of a string, a number, `true`, `false` or `null`.
    Leaf(String),
    /// A masked value, with its mask's name. It is given its number as it is written.
    Numbered(String, String),
    Array(Vec<Json>),
    /// Sorted by key, which is source text too.
    Object(Vec<(String, Json)>),
}

impl Json {
    pub fn of(value: &(impl Serialize + ?Sized)) -> Result<Self, String> {
        let text = serde_json::to_string(&KeepFloats(value)).map_err(|error| error.to_string())?;
        Ok(Self::parse(&text)?.remove(0))
    }

    /// Reads one value, or several in a row as in JSON Lines.
    pub fn parse(text: &str) -> Result<Vec<Self>, String> {
        static TOKEN: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*"|[\[\]{}]|[-+.0-9a-zA-Z]+"#).unwrap());
        serde_json::Deserializer::from_str(text)
            .into_iter::<IgnoredAny>()
            .try_for_each(|value| value.map(drop))
            .map_err(|error| error.to_string())?;
        // The text is valid, so commas and colons say nothing.
        let mut open = vec![Vec::new()];
        for token in TOKEN.find_iter(text).map(|token| token.as_str()) {
            let value = match token {
                "[" | "{" if open.len() > MAX_DEPTH => {
                    return Err(format!("it is nested deeper than the limit of {MAX_DEPTH}"));
                }
                "[" | "{" => {
                    open.push(Vec::new());
                    continue;
                }
                "]" => Self::Array(open.pop().unwrap_or_default()),
                "}" => {
                    let mut items = open.pop().unwrap_or_default().into_iter();
                    let mut fields: Vec<_> =
                        std::iter::from_fn(|| Some((items.next()?.compact(), items.next()?)))
                            .collect();
                    fields.sort_by_cached_key(|(key, _)| unquote(key));
                    Self::Object(fields)
                }
                leaf => Self::Leaf(leaf.to_owned()),
            };
            open.last_mut().expect("brackets are balanced").push(value);
        }
        Ok(open.remove(0))
    }

    /// Indented, with a newline at the end.
    pub fn to_text(&self) -> String {
        self.write(&mut |_, _| String::new()) + "\n"
    }

    /// On one line.
    pub fn compact(&self) -> String {
        if let Self::Leaf(text) = self {
            text.clone()
        } else {
            self.to_text().lines().map(str::trim_start).collect()
        }
    }

    /// A string's content, or any other value's text.
    pub fn plain(&self) -> String {
        unquote(&self.compact())
    }

    /// Indented, with `label` giving the placeholder for a mask's name and a value.
    pub fn write(&self, label: &mut dyn FnMut(&str, &str) -> String) -> String {
        let mut out = String::new();
        self.write_into(&mut out, 0, label);
        out
    }

    fn write_into(
        &self,
        out: &mut String,
        depth: usize,
        label: &mut dyn FnMut(&str, &str) -> String,
    ) {
        let (brackets, items): (_, Vec<_>) = match self {
            Self::Leaf(text) => return out.push_str(text),
            Self::Numbered(name, value) => {
                return out.push_str(&format!("\"{}\"", label(name, value)));
            }
            Self::Array(items) => (['[', ']'], items.iter().map(|item| (None, item)).collect()),
            Self::Object(fields) => {
                (['{', '}'], fields.iter().map(|(key, item)| (Some(key), item)).collect())
            }
        };
        out.push(brackets[0]);
        for (index, (key, item)) in items.iter().enumerate() {
            out.extend([if index == 0 { "\n" } else { ",\n" }, &"  ".repeat(depth + 1)]);
            out.extend(key.iter().flat_map(|key| [key, ": "]));
            item.write_into(out, depth + 1, label);
        }
        if !items.is_empty() {
            out.extend(["\n", &"  ".repeat(depth)]);
        }
        out.push(brackets[1]);
    }

    pub fn children(&mut self) -> Vec<&mut Self> {
        match self {
            Self::Array(items) => items.iter_mut().collect(),
            Self::Object(fields) => fields.iter_mut().map(|(_, item)| item).collect(),
            Self::Leaf(_) | Self::Numbered(..) => Vec::new(),
        }
    }

    /// Adds the path of each value inside this one, which is itself at `path`.
    pub fn add_paths(&self, path: &str, paths: &mut BTreeSet<String>) {
        let children: Vec<_> = match self {
            Self::Array(items) => items.iter().map(|item| (format!("{path}[]"), item)).collect(),
            Self::Object(fields) => fields
                .iter()
                .map(|(key, item)| (format!("{path}.{}", unquote(key)), item))
                .collect(),
            Self::Leaf(_) | Self::Numbered(..) => return,
        };
        for (path, child) in children {
            child.add_paths(&path, paths);
            paths.insert(path);
        }
    }

    /// Whether both mean the same, however their strings and numbers are spelled.
    pub fn equals(&self, other: &Self) -> bool {
        let number = |text: &str| text.parse::<f64>().ok().filter(|number| number.abs() < 9e15);
        match (self, other) {
            (Self::Leaf(a), Self::Leaf(b)) if a.starts_with('"') && b.starts_with('"') => {
                unquote(a) == unquote(b)
            }
            (Self::Leaf(a), Self::Leaf(b)) => {
                a == b || number(a).is_some_and(|a| Some(a) == number(b))
            }
            (Self::Array(a), Self::Array(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.equals(b))
            }
            (Self::Object(a), Self::Object(b)) => {
                a.len() == b.len()
                    && a.iter()
                        .zip(b)
                        .all(|(a, b)| unquote(&a.0) == unquote(&b.0) && a.1.equals(&b.1))
            }
            _ => false,
        }
    }
}

fn unquote(text: &str) -> String {
    serde_json::from_str(text).unwrap_or_else(|_| text.to_owned())
}

/// `.items[].id`, `.items[0]`, `.*.id`, `..id` at any depth, or `["odd key"]`. A leading `$` is allowed.
#[derive(Clone, Debug)]
pub struct JsonPath {
    pub text: String,
    steps: Vec<Step>,
}

#[derive(Clone, Debug)]
enum Step {
    Key(String),
    Index(usize),
    Each,
    AnyDepth,
}

impl JsonPath {
    pub fn parse(text: &str) -> Result<Self, String> {
        static STEP: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"^(?:\.?\[(\d*|\*|"(?:[^"\\]|\\.)*")\]|\.([^.\[\]\s]+))"#).unwrap()
        });
        let rooted = text.strip_prefix('$').unwrap_or(text);
        let rooted = if rooted.is_empty() || rooted.starts_with(['.', '[']) {
            rooted.to_owned()
        } else {
            format!(".{rooted}")
        };
        let (mut rest, mut steps) = (if rooted == "." { "" } else { &rooted }, Vec::new());
        while !rest.is_empty() {
            if rest.starts_with("..") {
                steps.push(Step::AnyDepth);
                rest = &rest[1..];
            }
            let step = STEP.captures(rest).ok_or_else(|| {
                format!("bad JSON path `{text}` at `{rest}`; write it like `.items[].id`")
            })?;
            steps.push(
                match (step.get(1).map(|inner| inner.as_str()), step.get(2).map(|key| key.as_str()))
                {
                    (Some("" | "*"), _) | (_, Some("*")) => Step::Each,
                    (Some(inner), _) => {
                        inner.parse().map_or_else(|_| Step::Key(unquote(inner)), Step::Index)
                    }
                    (None, key) => Step::Key(key.unwrap_or_default().to_owned()),
                },
            );
            rest = &rest[step[0].len()..];
        }
        Ok(Self { text: text.to_owned(), steps })
    }

    pub fn depth(&self) -> usize {
        self.steps.len()
    }

    /// Calls `visit` for each value at this path, inner ones first.
    pub fn visit(&self, json: &mut Json, visit: &mut dyn FnMut(&mut Json)) {
        follow(&self.steps, json, visit);
    }
}

fn follow(steps: &[Step], json: &mut Json, visit: &mut dyn FnMut(&mut Json)) {
    let Some((step, rest)) = steps.split_first() else { return visit(json) };
    match (step, json) {
        (Step::Key(key), Json::Object(fields)) => fields
            .iter_mut()
            .filter(|(name, _)| unquote(name) == *key)
            .for_each(|(_, item)| follow(rest, item, visit)),
        (Step::Index(index), Json::Array(items)) => {
            items.get_mut(*index).into_iter().for_each(|item| follow(rest, item, visit))
        }
        (Step::Each, json) => {
            json.children().into_iter().for_each(|item| follow(rest, item, visit))
        }
        (Step::AnyDepth, json) => {
            for item in json.children().into_iter() {
                follow(steps, item, visit);
            }
            follow(rest, json, visit);
        }
        _ => {}
    }
}
