//! nextest's filtersets, such as `package(db) & test(/^pg::/)`, as far as they depend on names.
//!
//! nextest's own crate for them needs the whole dependency graph, and a minute to compile. Here,
//! whatever is not understood may match, which costs only speed.

use globset::{Glob, GlobMatcher};
use regex::Regex;

pub enum Filter {
    /// `None` where it cannot be decided.
    Constant(Option<bool>),
    Name(Property, Matcher),
    Not(Box<Filter>),
    And(Box<[Filter; 2]>),
    Or(Box<[Filter; 2]>),
}

#[derive(Clone, Copy)]
pub enum Property {
    Test,
    Package,
    Binary,
    BinaryId,
    Kind,
}

pub enum Matcher {
    Equals(String),
    Contains(String),
    Regex(Regex),
    Glob(GlobMatcher),
}

/// A test, as nextest names its parts.
pub struct Subject<'a> {
    pub test: &'a str,
    pub package: &'a str,
    pub binary: &'a str,
    /// `lib`, `proc-macro`, `test`, `bin`, `bench` or `example`.
    pub kind: &'a str,
}

/// A longer one is not parsed, since the parser recurses.
const MAX_BYTES: usize = 4096;

impl Filter {
    pub fn parse(text: &str) -> Self {
        let mut parser = Parser { rest: text };
        let parsed = if text.len() <= MAX_BYTES { parser.union() } else { None };
        match parsed {
            Some(filter) if parser.rest.trim().is_empty() => filter,
            _ => Self::Constant(None),
        }
    }

    pub fn may_match(&self, subject: &Subject) -> bool {
        self.matches(subject) != Some(false)
    }

    fn matches(&self, subject: &Subject) -> Option<bool> {
        let decided_by = |value: bool, operands: &[Self; 2]| match operands
            .each_ref()
            .map(|operand| operand.matches(subject))
        {
            results if results.contains(&Some(value)) => Some(value),
            [Some(_), Some(_)] => Some(!value),
            _ => None,
        };
        match self {
            Self::Constant(value) => *value,
            Self::Name(property, matcher) => Some(matcher.is_match(&subject.get(*property))),
            Self::Not(inner) => inner.matches(subject).map(|value| !value),
            Self::And(operands) => decided_by(false, operands),
            Self::Or(operands) => decided_by(true, operands),
        }
    }
}

impl Subject<'_> {
    fn get(&self, property: Property) -> String {
        let Self { test, package, binary, kind } = *self;
        match (property, kind) {
            (Property::Test, _) => test.to_owned(),
            (Property::Package, _) | (Property::BinaryId, "lib" | "proc-macro") => {
                package.to_owned()
            }
            (Property::Binary, _) => binary.to_owned(),
            (Property::Kind, _) => kind.to_owned(),
            (Property::BinaryId, "test") => format!("{package}::{binary}"),
            (Property::BinaryId, _) => format!("{package}::{kind}/{binary}"),
        }
    }
}

impl Matcher {
    /// `default` is the sign that applies where `text` starts with none.
    fn parse(text: &str, default: char) -> Option<Self> {
        if let Some(pattern) = text.strip_prefix('/') {
            return Regex::new(&pattern.strip_suffix('/')?.replace(r"\/", "/"))
                .ok()
                .map(Self::Regex);
        }
        let sign = text.chars().next().filter(|first| "=~#".contains(*first));
        let name = &text[sign.map_or(0, char::len_utf8)..];
        match sign.unwrap_or(default) {
            _ if name.contains('\\') => None,
            '=' => Some(Self::Equals(name.to_owned())),
            '~' => Some(Self::Contains(name.to_owned())),
            _ => Some(Self::Glob(Glob::new(name).ok()?.compile_matcher())),
        }
    }

    fn is_match(&self, name: &str) -> bool {
        match self {
            Self::Equals(text) => name == text,
            Self::Contains(text) => name.contains(text),
            Self::Regex(regex) => regex.is_match(name),
            Self::Glob(glob) => glob.is_match(name),
        }
    }
}

struct Parser<'a> {
    rest: &'a str,
}

impl Parser<'_> {
    fn take(&mut self, spellings: &[&str]) -> bool {
        let rest =
            spellings.iter().find_map(|spelling| self.rest.trim_start().strip_prefix(spelling));
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn union(&mut self) -> Option<Filter> {
        let mut filter = self.intersection()?;
        while self.take(&["or", "|", "+"]) {
            filter = Filter::Or(Box::new([filter, self.intersection()?]));
        }
        Some(filter)
    }

    fn intersection(&mut self) -> Option<Filter> {
        let mut filter = self.operand()?;
        loop {
            let next = if self.take(&["and", "&"]) {
                self.operand()?
            } else if self.take(&["-"]) {
                Filter::Not(Box::new(self.operand()?))
            } else {
                return Some(filter);
            };
            filter = Filter::And(Box::new([filter, next]));
        }
    }

    fn operand(&mut self) -> Option<Filter> {
        if self.take(&["not", "!"]) {
            return Some(Filter::Not(Box::new(self.operand()?)));
        }
        if self.take(&["("]) {
            let inner = self.union()?;
            return self.take(&[")"]).then_some(inner);
        }
        let (function, rest) = self.rest.split_once('(')?;
        // A regex may have parentheses of its own.
        let end =
            if rest.trim_start().starts_with('/') { rest.find("/)")? + 1 } else { rest.find(')')? };
        self.rest = &rest[end + 1..];
        let (property, default) = match function.trim() {
            "all" => return Some(Filter::Constant(Some(true))),
            "none" => return Some(Filter::Constant(Some(false))),
            "test" => (Property::Test, '~'),
            "package" => (Property::Package, '#'),
            "binary" => (Property::Binary, '#'),
            "binary_id" => (Property::BinaryId, '#'),
            "kind" => (Property::Kind, '='),
            _ => return Some(Filter::Constant(None)),
        };
        let matcher = Matcher::parse(rest[..end].trim(), default);
        Some(matcher.map_or(Filter::Constant(None), |matcher| Filter::Name(property, matcher)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_filter_matches_unless_it_is_known_not_to() {
        let subject = Subject { test: "db::writes", package: "store", binary: "it", kind: "test" };
        for (filter, expected) in [
            ("test(db::)", true),
            ("test(=db)", false),
            ("test(/^(db|fs)::/) & package(st*)", true),
            ("binary_id(store::it) - test(writes)", false),
            ("kind(lib) or not (binary(#i?) and none())", true),
            ("test(reads) + test(opens) & all()", false),
            ("rdeps(store)", true),
            ("!rdeps(store)", true),
            ("rdeps(store) & test(reads)", false),
            ("test(reads", true),
        ] {
            assert_eq!(Filter::parse(filter).may_match(&subject), expected, "{filter}");
        }
    }
}
