//! Making an input small and plain while it keeps doing what it did.

use std::collections::HashSet;
use std::ops::Range;

use anyhow::Result;

use super::pieces::{characters, elements, groups, is_number, is_word, lines, spliced, tokens};

const SHORT_INPUT_TOKENS: usize = 16;

/// Its length, and more for what looks like noise.
fn weight(bytes: &[u8]) -> usize {
    let odd = |byte: &u8| match byte {
        b'a' | b'1' | b' ' => 8,
        b'\n' | b'0'..=b'9' | b'b'..=b'z' | b'A'..=b'Z' => 9,
        b'!'..=b'~' => 10,
        0x80.. => 14,
        _ => 40,
    };
    bytes.iter().map(odd).sum()
}

/// How bad an input is to read: its weight, and more if it looks cut off.
pub fn cost(bytes: &[u8]) -> usize {
    let count = |wanted: u8| bytes.iter().filter(|&&byte| byte == wanted).count();
    let unbalanced = [(b'(', b')'), (b'[', b']'), (b'{', b'}')]
        .iter()
        .filter(|(open, close)| count(*open) != count(*close))
        .count()
        + count(b'"') % 2;
    let loose_ends = usize::from(bytes.first().is_some_and(u8::is_ascii_whitespace))
        + usize::from(bytes.ends_with(b" "));
    weight(bytes) + 12 * (unbalanced + loose_ends)
}

/// The cheapest input found that `keeps`, which gives `None` once it may not be asked any more.
pub fn shrink(input: Vec<u8>, keeps: impl FnMut(&[u8]) -> Result<Option<bool>>) -> Result<Vec<u8>> {
    shrink_by(cost, input, keeps)
}

/// As [`shrink`], for an input that need not look whole, since it will not be a fixture.
pub fn shrink_fully(
    input: Vec<u8>,
    keeps: impl FnMut(&[u8]) -> Result<Option<bool>>,
) -> Result<Vec<u8>> {
    shrink_by(weight, input, keeps)
}

fn shrink_by(
    cost: fn(&[u8]) -> usize,
    input: Vec<u8>,
    keeps: impl FnMut(&[u8]) -> Result<Option<bool>>,
) -> Result<Vec<u8>> {
    let mut shrinker =
        Shrinker { cost, best: input, tried: HashSet::new(), keeps, exhausted: false };
    loop {
        let before = cost(&shrinker.best);
        shrinker.delete(lines)?;
        shrinker.replace(|bytes| {
            groups(bytes)
                .into_iter()
                .rev()
                .map(|group| (0..bytes.len(), bytes[group].to_vec()))
                .take(8)
                .collect()
        })?;
        shrinker.replace(|bytes| {
            elements(bytes)
                .into_iter()
                .rev()
                .flat_map(|(element, _)| {
                    [element.start..element.end + 1, element.start - 1..element.end]
                })
                .map(|range| (range, Vec::new()))
                .take(64)
                .collect()
        })?;
        shrinker.delete(tokens)?;
        shrinker.replace(simpler)?;
        shrinker.delete(characters)?;
        if cost(&shrinker.best) == before {
            shrinker.replace(two_cuts)?;
        }
        if shrinker.exhausted || cost(&shrinker.best) == before {
            return Ok(shrinker.best);
        }
    }
}

type Replacements = Vec<(Range<usize>, Vec<u8>)>;

/// For a short input: it less any one stretch of tokens, or less any two tokens, which may need each other.
fn two_cuts(bytes: &[u8]) -> Replacements {
    let (tokens, mut cuts) = (tokens(bytes), Vec::new());
    if tokens.len() > SHORT_INPUT_TOKENS {
        return cuts;
    }
    for (index, first) in tokens.iter().enumerate() {
        for last in tokens[index + 1..].iter().rev() {
            cuts.push((first.start..last.end, Vec::new()));
            cuts.push((first.start..last.end, bytes[first.end..last.start].to_vec()));
        }
    }
    cuts
}

/// `a` for a word or an odd character, `1` for a number, and either for a whole group.
fn simpler(bytes: &[u8]) -> Replacements {
    let plain = |token: Range<usize>| match &bytes[token.clone()] {
        text if is_number(text) => Some((token, b"1".to_vec())),
        text if text[0].is_ascii_whitespace() => Some((token, b" ".to_vec())),
        text if is_word(text) || !text[0].is_ascii_graphic() || bytes.len() < 40 => {
            Some((token, b"a".to_vec()))
        }
        _ => None,
    };
    // Only cheaper where the input would otherwise start or end with a space.
    let ends = [0, bytes.len()].map(|at| (at..at, b"a".to_vec()));
    let inside = |group: Range<usize>| {
        [
            (group.clone(), b"1".to_vec()),
            (group.clone(), bytes[group.start + 1..group.end - 1].to_vec()),
        ]
    };
    groups(bytes)
        .into_iter()
        .rev()
        .take(32)
        .flat_map(inside)
        .chain(tokens(bytes).into_iter().filter_map(plain).take(200))
        .chain(ends)
        .collect()
}

struct Shrinker<F> {
    cost: fn(&[u8]) -> usize,
    best: Vec<u8>,
    tried: HashSet<u64>,
    keeps: F,
    exhausted: bool,
}

impl<F: FnMut(&[u8]) -> Result<Option<bool>>> Shrinker<F> {
    fn attempt(&mut self, range: Range<usize>, new: &[u8]) -> Result<bool> {
        let candidate = spliced(&self.best, range, new);
        let stays_text =
            || str::from_utf8(&candidate).is_ok() || str::from_utf8(&self.best).is_err();
        if self.exhausted
            || (self.cost)(&candidate) >= (self.cost)(&self.best)
            || !stays_text()
            || !self.tried.insert(xxhash_rust::xxh3::xxh3_64(&candidate))
        {
            return Ok(false);
        }
        let kept = (self.keeps)(&candidate)?;
        self.exhausted = kept.is_none();
        if kept == Some(true) {
            self.best = candidate;
        }
        Ok(kept == Some(true))
    }

    /// Deletes runs of pieces, halving their length down to one.
    fn delete(&mut self, split: fn(&[u8]) -> Vec<Range<usize>>) -> Result<()> {
        let mut pieces = split(&self.best);
        let mut length = pieces.len().next_power_of_two() / 2;
        while length > 0 && !self.exhausted {
            let (mut start, mut misses) = (0, 0);
            // A long input that must stay long is one piece repeated, and a few tries show that.
            while start < pieces.len() && !self.exhausted && (pieces.len() < 200 || misses < 4) {
                if self.attempt(
                    pieces[start].start..pieces[(start + length).min(pieces.len()) - 1].end,
                    b"",
                )? {
                    pieces = split(&self.best);
                } else {
                    (start, misses) = (
                        start + if length == 2 && pieces.len() < 24 { 1 } else { length },
                        misses + 1,
                    );
                }
            }
            length /= 2;
        }
        Ok(())
    }

    fn replace(&mut self, propose: fn(&[u8]) -> Replacements) -> Result<()> {
        'again: while !self.exhausted {
            for (range, new) in propose(&self.best) {
                if self.attempt(range, &new)? {
                    continue 'again;
                }
            }
            break;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(input: &str, keeps: fn(&str) -> bool, expected: &str) {
        let shrunk =
            shrink(input.into(), |bytes| Ok(Some(keeps(str::from_utf8(bytes).unwrap())))).unwrap();
        assert_eq!(String::from_utf8(shrunk).unwrap(), expected);
    }

    #[test]
    fn what_matters_stays_and_the_rest_becomes_plain() {
        let is_large = |text: &str| {
            text.lines()
                .filter_map(|line| line.split_once(' ')?.1.parse::<u64>().ok())
                .any(|size| size >= 1 << 30)
        };
        check("x 1\nvidéo.mp4 1073741824\n\0junk", is_large, "a 1073741824");
        check(
            "let x = /* 日本 \u{1}",
            |text| text.split_once("/*").is_some_and(|(_, rest)| !rest.is_empty()),
            "/*a",
        );
        let has_flag = |text: &str| {
            serde_json::from_str::<serde_json::Value>(text).is_ok_and(|json| json["on"] == true)
        };
        check(r#"{"list": [1, {"b": 2}], "on": true, "z": "text"}"#, has_flag, r#"{"on":true}"#);
    }
}
