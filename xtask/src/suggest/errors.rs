//! Telling an output that reports an error from one that does not, by what the fixtures' outputs are like.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use camino::Utf8Path;
use goldcov::tool::protocol::PinnedOutput;
use memchr::memmem;
use regex::bytes::Regex;

use crate::analysis::revision::insta_body;

/// Words that say so where they name a folder or a fixture.
const FAILING_NAMES: [&str; 14] = [
    "err", "error", "errors", "fail", "fails", "failing", "failure", "failures", "invalid", "bad",
    "broken", "reject", "rejected", "negative",
];

const HINTING_ERRORS: usize = 6;

/// A word that speaks of an error.
static MENTION: LazyLock<Regex> = LazyLock::new(|| {
    let words =
        "error|err|invalid|unexpected|expected|illegal|unterminated|malformed|failed|failure";
    Regex::new(&format!(r"(?i-u)(?:{words})s?")).expect("valid")
});
static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?-u)[A-Za-z_]{3,}").expect("valid"));

struct Mention<'a> {
    /// The word and the signs after it, which tell `errors: []` from `errors: [`. Every digit but 0 is a 1.
    shape: Vec<u8>,
    rest_of_line: &'a [u8],
}

/// A fixture, and what it gave.
pub struct Example<'a> {
    /// Whether its name or its folder's says that it fails.
    pub is_named_failing: bool,
    pub input: &'a [u8],
    pub outputs: &'a [PinnedOutput],
}

/// What was learnt from the fixtures of one suite or loop.
#[derive(Default)]
pub struct ErrorMarks {
    /// The mentions that most sound outputs have too.
    harmless: HashSet<Vec<u8>>,
    /// Where errors are not called that: the words of all failing outputs and of no other.
    words: Vec<Vec<u8>>,
    /// Whether it has only fixtures that are named as failing.
    all_fail: bool,
}

/// `path` is a fixture's or a folder's, from its package on.
pub fn is_named_failing(path: &Utf8Path) -> bool {
    let mut words = path.as_str().split(|c: char| !c.is_ascii_alphabetic());
    words.any(|word| FAILING_NAMES.iter().any(|name| word.eq_ignore_ascii_case(name)))
}

impl ErrorMarks {
    pub fn learn(examples: &[Example]) -> Self {
        let (failing, others): (Vec<_>, Vec<_>) =
            examples.iter().partition(|example| example.is_named_failing);
        let mut times = HashMap::<_, usize>::new();
        for example in &others {
            for mention in
                mentions(example.outputs).map(|mention| mention.shape).collect::<HashSet<_>>()
            {
                *times.entry(mention).or_default() += 1;
            }
        }
        times.retain(|_, times| 2 * *times > others.len());
        let mut marks = Self {
            harmless: times.into_keys().collect(),
            words: Vec::new(),
            all_fail: others.is_empty() && !failing.is_empty(),
        };
        let noticed = failing.iter().filter(|example| marks.count(example.outputs) > 0).count();
        if 2 * noticed < failing.len() {
            marks.words = telling_words(&failing, &others);
        }
        marks
    }

    /// About how many errors the outputs report. A word that only repeats the input counts too, since a
    /// search would otherwise find the inputs that hide their errors behind one.
    pub fn count(&self, outputs: &[PinnedOutput]) -> usize {
        let has_word = |word: &Vec<u8>| {
            outputs.iter().any(|output| memmem::find(insta_body(&output.bytes), word).is_some())
        };
        let is_marked = self.all_fail || !self.words.is_empty() && self.words.iter().all(has_word);
        self.errors_in(outputs).count().max(is_marked.into())
    }

    /// The words and the quoted signs of the first errors, which may say what is missing.
    pub fn hints(&self, outputs: &[PinnedOutput]) -> Vec<Vec<u8>> {
        static HINT: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(?-u)[`'"]([[:punct:]]{1,3}?)[`'"]|([A-Za-z]{2,})"#).expect("valid")
        });
        let mut hints = Vec::new();
        for mention in self.errors_in(outputs).take(HINTING_ERRORS) {
            for found in HINT.captures_iter(mention.rest_of_line) {
                hints.extend(
                    found.get(1).or(found.get(2)).map(|hint| hint.as_bytes().to_ascii_lowercase()),
                );
            }
        }
        hints.sort();
        hints.dedup();
        hints
    }

    fn errors_in<'a>(&self, outputs: &'a [PinnedOutput]) -> impl Iterator<Item = Mention<'a>> {
        mentions(outputs).filter(|mention| !self.harmless.contains(&mention.shape))
    }
}

/// Less those that are part of another word.
fn mentions(outputs: &[PinnedOutput]) -> impl Iterator<Item = Mention<'_>> {
    outputs.iter().flat_map(|output| {
        let text = insta_body(&output.bytes);
        MENTION.find_iter(text).filter_map(move |word| {
            let is_lower = |at: usize| text.get(at).is_some_and(u8::is_ascii_lowercase);
            if is_lower(word.end())
                || is_lower(word.start()) && is_lower(word.start().wrapping_sub(1))
            {
                return None;
            }
            let rest_of_line = text[word.end()..].split(|&byte| byte == b'\n').next()?;
            let signs = rest_of_line
                .iter()
                .take_while(|byte| !byte.is_ascii_alphabetic())
                .filter(|sign| !sign.is_ascii_whitespace());
            let mut shape = word.as_bytes().to_vec();
            shape.extend(
                signs.take(4).map(|&sign| if matches!(sign, b'1'..=b'9') { b'1' } else { sign }),
            );
            Some(Mention { shape, rest_of_line })
        })
    })
}

fn telling_words(failing: &[&Example], others: &[&Example]) -> Vec<Vec<u8>> {
    let words = |example: &&Example| -> HashSet<Vec<u8>> {
        let found =
            example.outputs.iter().flat_map(|output| WORD.find_iter(insta_body(&output.bytes)));
        found
            .map(|word| word.as_bytes().to_vec())
            .filter(|word| memmem::find(example.input, word).is_none())
            .collect()
    };
    let mut telling =
        failing.iter().map(words).reduce(|all, next| &all & &next).unwrap_or_default();
    for example in others {
        telling = &telling - &words(example);
    }
    telling.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each fixture is its folder and its output. `cases` are outputs, with whether they are errors.
    #[track_caller]
    fn check(fixtures: &[(&str, &str)], cases: &[(&str, bool)]) {
        let pinned = |text: &str| [PinnedOutput { name: None, bytes: text.into() }];
        let outputs: Vec<_> = fixtures.iter().map(|(_, output)| pinned(output)).collect();
        let examples = fixtures.iter().zip(&outputs).map(|((folder, _), outputs)| Example {
            is_named_failing: is_named_failing(Utf8Path::new(folder)),
            input: b"",
            outputs,
        });
        let marks = ErrorMarks::learn(&examples.collect::<Vec<_>>());
        for (output, expected) in cases {
            assert_eq!(marks.count(&pinned(output)) > 0, *expected, "{output}");
        }
    }

    #[test]
    fn an_error_is_seen_anywhere_in_an_output_but_not_in_a_longer_word() {
        let cases = [
            ("ROOT\n  TOKEN_ERROR@0..1", true),
            ("ParseError(3)", true),
            ("a cherry, an errand", false),
            ("---\nexpression: result.errors()\n---\nfine", false),
        ];
        check(&[("cases", "ROOT")], &cases);
    }

    #[test]
    fn what_sound_outputs_always_say_is_no_error() {
        let cases = [
            ("\"errors\": []", false),
            ("\"errors\": [\n", true),
            ("errors: 0", false),
            ("errors: 2", true),
        ];
        check(&[("a", "\"errors\": []\nerrors: 0"), ("b", "\"errors\": []\nerrors: 0")], &cases);
    }

    #[test]
    fn errors_with_no_such_word_are_learnt_from_their_folder() {
        let fixtures =
            [("ok", "tree one"), ("bad", "tree Fehler eins"), ("bad", "tree Fehler zwei")];
        check(&fixtures, &[("tree Fehler drei", true), ("tree eins", false)]);
    }
}
