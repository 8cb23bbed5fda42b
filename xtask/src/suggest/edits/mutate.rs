//! Edits of an input: by token, line, group and number. None is particular to a language.

use std::ops::Range;

use fastrand::Rng;

use super::MAX_INPUT;
use super::pieces::{characters, elements, groups, is_number, is_word, lines, spliced, tokens};

const PAIRS: [(&str, &str); 6] =
    [("(", ")"), ("[", "]"), ("{", "}"), ("\"", "\""), ("'", "'"), ("<", ">")];
const BLANKS: [&str; 8] = [" ", " ", "\n", "\n", "\n\n", "\t", "    ", "\r\n"];
const NUMBERS: [&str; 12] = [
    "0",
    "1",
    "2",
    "-1",
    "10",
    "100",
    "256",
    "0.5",
    "1e9",
    "65536",
    "4294967296",
    "18446744073709551616",
];
const RARE: [&str; 8] = ["é", "日", "😀", "\u{a0}", "\u{feff}", "\0", "\r", "\x1b"];

/// What an edit may put in.
pub struct Material<'a> {
    /// The guard's own values, and the literals near it.
    pub values: &'a [Vec<u8>],
    pub nearby: &'a [Vec<u8>],
    /// The literals of the whole source.
    pub dictionary: &'a [Vec<u8>],
    /// Another input, to take pieces of.
    pub donor: &'a [u8],
    pub is_text: bool,
}

/// One to a few edits. A text stays valid UTF-8.
pub fn mutate(input: &[u8], material: &Material, rng: &mut Rng) -> Vec<u8> {
    let mut bytes = input.to_vec();
    let (mut wanted, mut attempts) = ([1, 1, 1, 2, 2, 3, 4, 6][rng.usize(..8)], 0);
    while wanted > 0 && attempts < 32 {
        attempts += 1;
        let valid = |edited: &Vec<u8>| {
            *edited != bytes
                && edited.len() <= MAX_INPUT
                && (!material.is_text || str::from_utf8(edited).is_ok())
        };
        if let Some(edited) = edit(&bytes, material, rng).filter(valid) {
            (bytes, wanted) = (edited, wanted - 1);
        }
    }
    bytes
}

/// The first things to try: each value in place of each token of its own sort, then between tokens.
pub fn with_values(input: &[u8], values: &[Vec<u8>], limit: usize) -> Vec<Vec<u8>> {
    let tokens = tokens(input);
    let is_alike = |token: &[u8], value: &[u8]| {
        (is_number(token), is_word(token)) == (is_number(value), is_word(value))
    };
    let replaced = tokens.iter().flat_map(|token| {
        values
            .iter()
            .filter(|value| is_alike(&input[token.clone()], value))
            .map(move |value| (token.clone(), value))
    });
    let places = [0, input.len()].into_iter().chain(tokens.iter().skip(1).map(|token| token.start));
    let inserted = places.flat_map(|at| values.iter().map(move |value| (at..at, value)));
    let whole = values.iter().map(|value| (0..input.len(), value));
    // A number may be a limit on length or depth.
    let lengths = values
        .iter()
        .filter_map(|value| str::from_utf8(value).ok()?.parse::<usize>().ok())
        .filter(|length| (3..1 << 16).contains(length))
        .max();
    let repeated = lengths.into_iter().flat_map(|length| {
        ["a", "(", "[", "a ", "\n"].map(|unit| [unit.repeat(length + 1).as_bytes(), input].concat())
    });
    replaced
        .take(limit)
        .chain(whole)
        .chain(inserted.take(limit))
        .map(|(range, value)| spliced(input, range, value))
        .chain(repeated)
        .collect()
}

fn edit(bytes: &[u8], material: &Material, rng: &mut Rng) -> Option<Vec<u8>> {
    let pieces = if rng.u8(..4) == 0 { characters(bytes) } else { tokens(bytes) };
    let at = pieces.get(rng.usize(..=pieces.len())).map_or(bytes.len(), |piece| piece.start);
    let (here, some) = (at..at, stretch(&pieces, rng).unwrap_or(0..0));
    let donated = |rng: &mut Rng| Some(&material.donor[stretch(&tokens(material.donor), rng)?]);
    let of_sort = |is: fn(&[u8]) -> bool, rng: &mut Rng| {
        pick(tokens(bytes).into_iter().filter(|token| is(&bytes[token.clone()])).collect(), rng)
    };
    Some(match rng.u8(..100) {
        0..14 => spliced(bytes, here, &word(material, rng)),
        14..17 => spliced(bytes, here, &[b" ", &word(material, rng)[..], b" "].concat()),
        17..25 => spliced(bytes, pick(pieces, rng)?, &word(material, rng)),
        25..31 => spliced(
            bytes,
            of_sort(is_word, rng)?,
            &(0..8).map(|_| word(material, rng)).find(|word| is_word(word))?,
        ),
        31..39 => spliced(bytes, some, b""),
        39..42 => bytes[..at].to_vec(),
        42..44 => bytes[at..].to_vec(),
        44..51 => spliced(bytes, here, donated(rng)?),
        51..55 => spliced(bytes, some, donated(rng)?),
        55..58 => spliced(bytes, if rng.bool() { here } else { some }, material.donor),
        58..61 => spliced(bytes, here, &bytes[some]),
        61..66 => spliced(bytes, here, BLANKS[rng.usize(..BLANKS.len())].as_bytes()),
        66..70 => spliced(
            bytes,
            if rng.bool() { here } else { pick(pieces, rng)? },
            &[rng.u8(b' '..=b'~')],
        ),
        70..74 => {
            let number = of_sort(is_number, rng)?;
            spliced(bytes, number.clone(), &other_number(&bytes[number], material, rng))
        }
        74..78 => {
            let twice = word(material, rng);
            let (open, close) = PAIRS
                .get(rng.usize(..2 * PAIRS.len()))
                .map_or((&twice[..], &twice[..]), |(open, close)| {
                    (open.as_bytes(), close.as_bytes())
                });
            spliced(bytes, some.clone(), &[open, &bytes[some], close].concat())
        }
        78..86 => edit_lines(bytes, material, rng)?,
        86..96 => edit_structure(bytes, material, rng)?,
        // A limit on length or depth takes many repetitions. Most are few, since long inputs are slow.
        96..98 => {
            let stated = material
                .values
                .iter()
                .filter_map(|value| str::from_utf8(value).ok()?.parse::<usize>().ok())
                .max()
                .filter(|_| rng.bool());
            let most = if rng.u8(..64) == 0 { 17 } else { 6 };
            let times = stated.map_or(1 << rng.u8(1..most), |stated| stated.saturating_add(1));
            let unit = if rng.bool() { bytes[some.clone()].to_vec() } else { word(material, rng) };
            spliced(
                bytes,
                some.start..some.start,
                &(times.checked_mul(unit.len())? <= MAX_INPUT).then(|| unit.repeat(times))?,
            )
        }
        _ if material.is_text => spliced(bytes, here, RARE[rng.usize(..RARE.len())].as_bytes()),
        _ => edit_bytes(bytes, material, rng),
    })
    .map(|edited| {
        if material.is_text || rng.u8(..3) > 0 { edited } else { edit_bytes(bytes, material, rng) }
    })
}

fn edit_lines(bytes: &[u8], material: &Material, rng: &mut Rng) -> Option<Vec<u8>> {
    let all = lines(bytes);
    let (line, start) = (
        pick(all.clone(), rng)?,
        all.get(rng.usize(..=all.len())).map_or(bytes.len(), |line| line.start),
    );
    let ended = |line: &[u8]| {
        [
            if start == bytes.len() && !bytes.ends_with(b"\n") { &b"\n"[..] } else { b"" },
            line.strip_suffix(b"\n").unwrap_or(line),
            b"\n",
        ]
        .concat()
    };
    let prefix = [word(material, rng), b" ".repeat(rng.usize(..2))].concat();
    Some(match rng.u8(..6) {
        0 => spliced(bytes, line, b""),
        1 => spliced(bytes, start..start, &ended(&bytes[line])),
        2 | 3 => {
            spliced(bytes, start..start, &ended(&material.donor[pick(lines(material.donor), rng)?]))
        }
        4 => spliced(bytes, line.start..line.start, &prefix),
        _ => all.into_iter().flat_map(|line| [&prefix, &bytes[line]].concat()).collect(),
    })
}

/// Edits that keep brackets and quotes balanced, so that a parser in front lets the input through.
fn edit_structure(bytes: &[u8], material: &Material, rng: &mut Rng) -> Option<Vec<u8>> {
    let values = |bytes: &[u8]| {
        [
            groups(bytes),
            tokens(bytes)
                .into_iter()
                .filter(|token| is_number(&bytes[token.clone()]) || is_word(&bytes[token.clone()]))
                .collect(),
        ]
        .concat()
    };
    let list = |rng: &mut Rng| pick(elements(bytes), rng);
    Some(match rng.u8(..8) {
        0 | 1 => spliced(
            bytes,
            pick(values(bytes), rng)?,
            &material.donor[pick(values(material.donor), rng)?],
        ),
        2 => {
            let group = pick(groups(bytes), rng)?;
            spliced(
                bytes,
                group.start + 1..group.end - 1,
                &if rng.bool() { word(material, rng) } else { Vec::new() },
            )
        }
        3 => spliced(
            bytes,
            pick(values(bytes), rng)?,
            [&b"true"[..], b"false", b"null", b"\"\"", b"[]", b"{}", b"0"][rng.usize(..7)],
        ),
        4 => {
            let (element, separator) = list(rng)?;
            let with_separator = if bytes[element.end] == separator {
                element.start..element.end + 1
            } else {
                element.start - usize::from(bytes[element.start - 1] == separator)..element.end
            };
            spliced(bytes, with_separator, b"")
        }
        sort => {
            let (element, separator) = list(rng)?;
            let added = if sort == 5 {
                &bytes[element.clone()]
            } else {
                &material.donor[pick(elements(material.donor), rng)?.0]
            };
            let separator =
                if bytes[element.clone()].trim_ascii().is_empty() { &[][..] } else { &[separator] };
            spliced(bytes, element.start..element.start, &[added, separator].concat())
        }
    })
}

/// Overwrites or inserts a byte, or a number in binary.
fn edit_bytes(bytes: &[u8], material: &Material, rng: &mut Rng) -> Vec<u8> {
    let number =
        str::from_utf8(&word(material, rng)).ok().and_then(|text| text.parse::<i128>().ok());
    let number = number.unwrap_or_else(|| rng.u8(..).into());
    let mut new = number.to_le_bytes()[..[1, 1, 2, 4, 8][rng.usize(..5)]].to_vec();
    if rng.bool() {
        new.reverse();
    }
    let at = rng.usize(..=bytes.len());
    spliced(bytes, at..if rng.u8(..4) == 0 { at } else { bytes.len().min(at + new.len()) }, &new)
}

fn word(material: &Material, rng: &mut Rng) -> Vec<u8> {
    let sources = [material.values, material.nearby, material.dictionary];
    let source =
        sources[[0, 0, 1, 1, 2, 2][rng.usize(..6)]..].iter().find(|words| !words.is_empty());
    match source {
        Some(words) => words[rng.usize(..words.len())].clone(),
        None => vec![rng.u8(b' '..=b'~')],
    }
}

fn other_number(old: &[u8], material: &Material, rng: &mut Rng) -> Vec<u8> {
    let old =
        str::from_utf8(old).ok().and_then(|text| text.parse::<i64>().ok()).map_or(0, i128::from);
    match rng.u8(..4) {
        0 => [old + 1, old - 1, -old, old * 10, old / 2][rng.usize(..5)].to_string().into(),
        1 => NUMBERS[rng.usize(..NUMBERS.len())].into(),
        _ => {
            let any = rng.u16(..).to_string().into();
            (0..8).map(|_| word(material, rng)).find(|word| is_number(word)).unwrap_or(any)
        }
    }
}

pub fn pick<T>(mut items: Vec<T>, rng: &mut Rng) -> Option<T> {
    (!items.is_empty()).then(|| items.swap_remove(rng.usize(..items.len())))
}

/// A few pieces in a row, most often one or two.
pub fn stretch(pieces: &[Range<usize>], rng: &mut Rng) -> Option<Range<usize>> {
    let first = rng.usize(..pieces.len().max(1));
    let longest = 1usize << rng.u8(..5);
    let last = (first + rng.usize(..longest)).min(pieces.len().checked_sub(1)?);
    Some(pieces[first].start..pieces[last].end)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn text_stays_text_and_a_seed_fixes_the_result(input in "[a-c0-9é日(){},;\" \n]{0,20}", donor in "[x語\\[\\],]{0,8}", seed: u64) {
            let dictionary = [vec![0xff], "ß".into(), "512".into()];
            let material = Material { values: &dictionary, nearby: &[], dictionary: &dictionary, donor: donor.as_bytes(), is_text: true };
            let [first, second] = [0, 1].map(|_| mutate(input.as_bytes(), &material, &mut fastrand::Rng::with_seed(seed)));
            prop_assert!(str::from_utf8(&first).is_ok());
            prop_assert_eq!(first, second);
        }
    }
}
