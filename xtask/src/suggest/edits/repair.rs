//! Edits that may turn an input that gives an error into one that does not.
//!
//! A shrunk error is mostly a fragment. So these add to it what sound inputs have, or put it into one.

use fastrand::Rng;

use super::mutate::{pick, stretch};
use super::pieces::{groups, is_number, is_word, spliced, tokens};

/// One to three edits. `sound` is an input that gives no error, and `hints` are what the errors may ask for.
pub fn repair(broken: &[u8], sound: &[u8], hints: &[Vec<u8>], rng: &mut Rng) -> Vec<u8> {
    let mut bytes = broken.to_vec();
    for _ in 0..[1, 1, 2, 2, 3][rng.usize(..5)] {
        bytes = edit(&bytes, sound, hints, rng).unwrap_or(bytes);
    }
    bytes
}

fn edit(bytes: &[u8], sound: &[u8], hints: &[Vec<u8>], rng: &mut Rng) -> Option<Vec<u8>> {
    let (own, theirs) = (tokens(bytes), tokens(sound));
    // An input is most often cut short.
    let at = if rng.bool() { bytes.len() } else { pick(own.clone(), rng)?.start };
    let of_sound = |is_wanted: fn(&[u8]) -> bool, rng: &mut Rng| {
        pick(
            theirs.iter().filter(|token| is_wanted(&sound[(*token).clone()])).cloned().collect(),
            rng,
        )
    };
    let is_sign = |token: &[u8]| token[0].is_ascii_punctuation();
    let is_value = |token: &[u8]| is_word(token) || is_number(token);
    Some(match rng.u8(..if hints.is_empty() { 13 } else { 17 }) {
        0 | 1 => spliced(bytes, at..at, &sound[stretch(&theirs, rng)?]),
        2 => spliced(bytes, at..at, [&b"a"[..], b" a", b" a ", b"1", b"\n"][rng.usize(..5)]),
        3 => spliced(bytes, at..at, &sound[of_sound(is_sign, rng)?]),
        4 => spliced(bytes, at..at, &[&sound[of_sound(is_sign, rng)?], b" a"].concat()),
        5 => spliced(bytes, at..at, &[b" ", &sound[of_sound(is_word, rng)?], b" a"].concat()),
        6 => [bytes, &sound[pick(theirs, rng)?.start..]].concat(),
        7 => [&sound[..pick(theirs, rng)?.end], bytes].concat(),
        8 => spliced(sound, of_sound(is_value, rng)?, bytes),
        9 => spliced(sound, stretch(&theirs, rng)?, &bytes[stretch(&own, rng)?]),
        10 => spliced(bytes, pick(own, rng)?, b""),
        11 => [bytes, &closers(bytes)].concat(),
        12 => spliced(
            bytes,
            at..at,
            &[*pick(b";:=,)]}".iter().collect(), rng)?, b'a'][..rng.usize(1..=2)],
        ),
        _ => {
            let hint = &hints[rng.usize(..hints.len())];
            spliced(bytes, at..at, &[b" ", &hint[..], &b" a"[..rng.usize(1..=2)]].concat())
        }
    })
}

/// What closes the brackets and quotes that are still open at the end.
fn closers(bytes: &[u8]) -> Vec<u8> {
    let closed: Vec<_> =
        groups(bytes).into_iter().flat_map(|group| [group.start, group.end - 1]).collect();
    let open = bytes.iter().enumerate().rev().take(256).filter(|(at, _)| !closed.contains(at));
    open.filter_map(|(_, byte)| Some(b")]}\""[b"([{\"".iter().position(|open| open == byte)?]))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fragment_is_completed_from_a_sound_input() {
        let mut rng = Rng::with_seed(1);
        let tries: Vec<_> = (0..300).map(|_| repair(b"[{a", b"x: y", &[], &mut rng)).collect();
        assert!(tries.contains(&b"[{a}]".to_vec()) && tries.contains(&b"[{a: a".to_vec()));
    }
}
