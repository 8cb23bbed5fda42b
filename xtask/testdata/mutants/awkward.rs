#![deny(warnings)]
#![forbid(unsafe_code)]
use std::fmt;
use std::time::{Duration, Instant};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind { Word, Digit(u8), Sign(char), End }

pub fn kind(c: char) -> Kind {
    match c {
        'a'..='z'
        // Upper case too.
        | 'A'..='Z' | '_' => Kind::Word,
        '0'..='9' => Kind::Digit(c as u8 - b'0'),
        sign if sign.is_ascii_punctuation()&&sign != '#' => Kind::Sign(sign),
        _ => Kind::End,
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Kind::Digit(0 | 1) => f.write_str("bit"),
            Kind::Digit(n) => write!(f, "é{}", n * 2),
            _ => Ok(()),
        }
    }
}

pub fn steps(mut n: u64) -> u32 {
    let mut steps = 0;
    'outer: loop {
        while n % 2 == 0 {
            n /= 2;
            steps += 1;
        }
        if n <= 1 || steps > 500 && n > 9 || false_for(n) { break 'outer; }
        n = 3 * n + 1;
    }
    return(steps)+0;
}

fn false_for(n: u64) -> bool { matches!(n, 1000 | 1002) }

pub fn joined(mut words: Vec<String>) -> String {
    words.sort();
    let mut out = String::new();
    for word in words {
        if !out.is_empty() { out += ", " }
        out = out + &word;
    }
    out
}

/// With `-`, the first has another type. Without its assignment, the second uses a moved value.
pub fn elapsed(start: Instant, mut text: String) -> (Duration, String) {
    let end = Instant::now() - start;
    let moved = text;
    text = moved.to_uppercase();
    (end, text)
}

pub fn never_run(n: u8) -> u8 { n + 1 }

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kinds() {
        assert_eq!("a17".chars().map(|c| kind(c).to_string()).collect::<String>(), "bité14");
        assert!(kind('+') == Kind::Sign('+') && kind('Z') == Kind::Word);
    }

    #[test]
    fn counts() {
        assert_eq!(steps(6), 6);
    }

    #[test]
    fn joins() {
        assert_eq!(joined(vec!["a".into(), "b".into()]), "a, b");
        elapsed(Instant::now(), String::new());
    }
}
