//! Short names for a suggested fixture, in the style of its neighbours'.

use std::sync::LazyLock;

use regex::Regex;

use crate::analysis::gaps::GapWithRegions;
use crate::model::report::{GapKind, Mutant};

const MAX_WORDS: usize = 3;
const MAX_LENGTH: usize = 28;
/// Words of Rust, and of any parser or printer, that say nothing about an input.
const FILLER: &str = "self return let mut some none err format owned string str the unwrap loop match while for \
    break continue else true false into iter map and not with new get set from has len push pop next peek bump expect \
    parse parser parsing lex lexer tokenize tokenizer consume eat visit write print fmt emit build make try inner impl \
    token tokens node nodes kind syntax state ctx context checkpoint start finish value result clone matches vec \
    box ref data current item items first last any all was are doc docs rule step steps back child children \
    but found process peeked ast crate super simple ascii starts ends contains usize char chars text input output line";

/// For an input of which the code says too little.
const SIGNS: &str = "!bang \"quote #hash $dollar %percent &amp 'tick (paren *star +plus ,comma -dash .dot /slash :colon \
    ;semi <less =equals >greater ?question @at [bracket \\backslash ^caret `backtick {brace |pipe ~tilde";

/// The words that a name may be made of, the most telling first in each list.
#[derive(Default)]
pub struct NameIdeas {
    /// What the code is about.
    topic: Vec<String>,
    /// What tells this case from the others there.
    details: Vec<String>,
    /// The code in lower case. A word of the input that it has too is a keyword.
    code: String,
}

/// How the neighbours' names are written.
struct Style {
    separator: &'static str,
    /// A number that counts them, with its separator, or a word that they all start with.
    prefix: String,
}

impl NameIdeas {
    pub fn of_gap(found: &GapWithRegions) -> Self {
        let gap = &found.gap;
        let guard = gap.guard.as_deref().unwrap_or_default();
        let details = match gap.kind {
            GapKind::Function => Vec::new(),
            GapKind::QuestionMark => {
                [words(guard).into_iter().take(1).collect(), vec!["fails".to_owned()]].concat()
            }
            GapKind::Arm | GapKind::Pattern => [words(guard), literals_first(&gap.source)].concat(),
            _ if found.is_empty => words(guard),
            _ => [literals_first(&gap.source), words(guard)].concat(),
        };
        Self::new(
            gap.function.as_deref().unwrap_or_default(),
            details,
            &[guard, &gap.source].join(" "),
        )
    }

    pub fn of_mutant(mutant: &Mutant) -> Self {
        Self::new(
            &mutant.function,
            [words(&mutant.original), literals_first(&mutant.diff[0])].concat(),
            &mutant.diff[0],
        )
    }

    fn new(function: &str, details: Vec<String>, code: &str) -> Self {
        let topic = words(function.rsplit("::").next().unwrap_or_default());
        Self { topic, details, code: code.to_lowercase() }
    }

    /// Names to try in turn, with no end. A keyword of `input` comes before the other words.
    pub fn names(&self, input: &[u8], neighbours: &[&str]) -> impl Iterator<Item = String> + use<> {
        let topic = &self.topic[..self.topic.len().min(MAX_WORDS - 1)];
        let (input, is_break) =
            (String::from_utf8_lossy(input).to_lowercase(), |c: char| !c.is_ascii_alphabetic());
        let keyword = input
            .split(is_break)
            .find(|word| word.len() > 1 && self.code.split(is_break).any(|own| own == *word));
        let mut details = Vec::<String>::new();
        add_new(
            &mut details,
            topic,
            keyword.map(str::to_owned).into_iter().chain(self.details.clone()),
        );
        // Signs only make up for too few words, or tell two names apart.
        let room = details.len().clamp(2 - topic.len(), (MAX_WORDS - topic.len()).min(2));
        add_new(&mut details, topic, input.chars().take(20).filter_map(name_of_sign));

        let style = Style::of(neighbours);
        let with = |details: &[String]| style.write(&[topic, details].concat());
        let first = with(&details[..room.min(details.len())]);
        let others: Vec<_> = details.chunks(1).skip(room).take(3).map(with).collect();
        let separator = style.separator;
        [first.clone()]
            .into_iter()
            .chain(others)
            .chain((2..).map(move |number| format!("{first}{separator}{number}")))
    }
}

impl Style {
    fn of(names: &[&str]) -> Self {
        static NUMBERED: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^(\d{1,9})([-_.])").expect("valid"));
        static CAMEL_CASE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new("[a-z][A-Z]").expect("valid"));
        let bare: Vec<_> = names.iter().map(|name| NUMBERED.replace(name, "")).collect();
        let with = |has: &dyn Fn(&str) -> bool| bare.iter().filter(|name| has(name)).count();
        let counts = [
            ("", with(&|name| CAMEL_CASE.is_match(name))),
            ("-", with(&|name| name.contains('-'))),
            ("_", with(&|name| name.contains('_'))),
        ];
        let (separator, _) =
            counts.into_iter().max_by_key(|(_, count)| *count).expect("there are three");

        let numbered: Vec<_> = names.iter().filter_map(|name| NUMBERED.captures(name)).collect();
        let highest = numbered
            .iter()
            .filter_map(|found| Some((found[1].parse::<u64>().ok()?, found)))
            .max_by_key(|(number, _)| *number);
        // `test_` for `test_a`, and `test` for `test1`.
        let shared = names.first().and_then(|name| {
            let end = name.find(|c: char| !c.is_ascii_alphabetic()).filter(|&end| end > 0)?;
            let is_counted = name[end..].starts_with(|c: char| c.is_ascii_digit());
            if is_counted { Some((&name[..end], 2)) } else { Some((name.get(..=end)?, 3)) }
        });
        let prefix = match (highest, shared) {
            (Some((number, found)), _) if 2 * numbered.len() > names.len() => {
                format!("{:0width$}{}", number + 1, &found[2], width = found[1].len())
            }
            (_, Some((start, least)))
                if names.len() >= least && names.iter().all(|name| name.starts_with(start)) =>
            {
                if start.ends_with(char::is_alphabetic) {
                    format!("{start}{separator}")
                } else {
                    start.to_owned()
                }
            }
            _ => String::new(),
        };
        Self { separator, prefix }
    }

    fn write(&self, words: &[String]) -> String {
        let Some((first, rest)) = words.split_first() else {
            return format!("{}case", self.prefix);
        };
        let mut name: String = first.chars().take(MAX_LENGTH).collect();
        for word in rest {
            if name.len() + word.len() < MAX_LENGTH {
                name += &match self.separator {
                    "" => word[..1].to_uppercase() + &word[1..],
                    separator => format!("{separator}{word}"),
                };
            }
        }
        self.prefix.clone() + &name
    }
}

fn add_new(details: &mut Vec<String>, topic: &[String], words: impl Iterator<Item = String>) {
    for word in words {
        if !topic.contains(&word) && !details.contains(&word) {
            details.push(word);
        }
    }
}

fn name_of_sign(sign: char) -> Option<String> {
    SIGNS.split(' ').find_map(|named| named.strip_prefix(sign)).map(str::to_owned)
}

/// The words of its strings, and then the others.
fn literals_first(code: &str) -> Vec<String> {
    static PLACEHOLDER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\{[^}]*\}|\\.").expect("valid"));
    let strings = code.split('"').skip(1).step_by(2);
    strings.flat_map(|text| words(&PLACEHOLDER.replace_all(text, " "))).chain(words(code)).collect()
}

/// In lower case, and with `ParseError` as two.
fn words(text: &str) -> Vec<String> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new("[A-Z][a-z]+(?:[A-Z](?-u:\\b))?|[A-Z]+|[a-z]+").expect("valid")
    });
    let words = WORD.find_iter(text).map(|word| word.as_str().to_lowercase());
    words
        .filter(|word| word.len() > 2 && !FILLER.split_whitespace().any(|filler| filler == word))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(input: &str, neighbours: &[&str], expected: [&str; 2]) {
        let ideas = NameIdeas::new("Parser::parse_pattern", words("TOKEN_ELLIPSIS"), "T![if]");
        assert_eq!(ideas.names(input.as_bytes(), neighbours).take(2).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn a_name_is_written_as_its_neighbours_are() {
        check("a", &["apply"], ["pattern_ellipsis", "pattern_ellipsis_2"]);
        check("a", &["flow-map", "root"], ["pattern-ellipsis", "pattern-ellipsis-2"]);
        check("a", &["flowMap"], ["patternEllipsis", "patternEllipsis2"]);
        check("a", &["0009_a_b", "0041_c"], ["0042_pattern_ellipsis", "0042_pattern_ellipsis_2"]);
        check("a", &["t_a", "t_b", "t_c"], ["t_pattern_ellipsis", "t_pattern_ellipsis_2"]);
        check("a", &["test1", "test2"], ["test_pattern_ellipsis", "test_pattern_ellipsis_2"]);
        check("noise if", &[], ["pattern_if_ellipsis", "pattern_if_ellipsis_2"]);
    }
}
