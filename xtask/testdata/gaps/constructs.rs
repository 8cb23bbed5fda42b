//! One gap of each kind. The tests at the end stand for fixtures.

use std::fmt;
use std::num::ParseIntError;

const KIB: u64 = 1 << 10;
const LIMIT: u64 = 4 * KIB;

pub fn early_return(n: u64) -> String {
    if n <= LIMIT {
        return "small".to_owned();
    }
    let scaled = scale(n);
    format!("{scaled} KiB")
}

fn scale(n: u64) -> u64 {
    round(n) / KIB
}

fn round(n: u64) -> u64 {
    n + KIB / 2
}

pub fn missing_else(items: &mut Vec<u8>) {
    if items.len() > 1 {
        items.pop();
    }
}

pub fn ranges(n: u32) -> u8 {
    match n {
        0..10 => 1,
        10..=99 => 2,
        _ => 3,
    }
}

pub fn words(word: &str, count: Option<u8>) -> u8 {
    match (word, count) {
        ("all", _) => 0,
        ("some", Some(n)) if n > 3 => n,
        ("none" | "nil", _) => 1,
        ("", None) => unreachable!("checked by the caller"),
        _ => 2,
    }
}

pub enum Shape {
    Square(u8),
    Circle(u8),
}

pub fn alternatives(shape: Shape) -> u8 {
    match shape {
        Shape::Square(size) | Shape::Circle(size) => size,
    }
}

pub fn question(text: &str) -> Result<u32, ParseIntError> {
    let n: u32 = text.parse()?;
    Ok(n)
}

pub fn always_fails(text: &str) -> Result<u32, ParseIntError> {
    let n: u32 = text.parse()?;
    Ok(n + 1)
}

pub fn chain(a: u8, text: &str) -> u8 {
    if a == 7 && text.starts_with("0x") {
        return 1;
    }
    u8::from(text.is_ascii() || a > 200)
}

pub fn let_else(text: &str) -> char {
    let Some(first) = text.chars().next() else {
        return '?';
    };
    first
}

pub fn loops(items: &[u8]) -> u8 {
    let mut sum = 0;
    for item in items {
        sum += item;
    }
    while sum > b'z' {
        sum -= 1;
    }
    sum
}

pub fn closure(text: &str) -> Result<u8, String> {
    text.parse().map_err(|error| format!("bad number: {error}"))
}

pub fn wide(c: char) -> &'static str {
    let (_é, _日本) = ("é", "日本"); if c == '語' { "あり" } else { "なし" }
}

pub fn mismatches(byte: u8, word: &str) -> u32 {
    let mut total = 0;
    if byte != b'\n' { total += 1 } else { total += 2 }
    if !word.starts_with('a') { total += 3 } else { total += 4 }
    if word == "ab" { total + 5 } else { total }
}

pub fn nested(n: u32, upper: bool) -> u32 {
    let mut total = n;
    if n > 5 {
        total += if n == 77 { 1 } else { 2 };
    }
    if upper {
        total += if n == 88 { 3 } else { 4 };
    }
    total
}

pub struct Options {
    pub upper: bool,
}

pub fn setting(text: &str, options: &Options) -> String {
    if options.upper { text.to_uppercase() } else { text.to_owned() }
}

pub struct Stack(Vec<u8>);

impl Stack {
    pub fn len(&self) -> usize {
        self.0.len()
    }
}

/// This `len` is the slice's, so it leads nowhere near the one above.
pub fn namesake(items: &[u8]) -> usize {
    if items.is_empty() { 0 } else { items.len() }
}

impl fmt::Debug for Stack {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Stack")
    }
}

impl fmt::Display for Stack {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.0.len())?;
        f.write_str(" items")
    }
}

macro_rules! clamp {
    ($name:ident, $ty:ty) => {
        pub fn $name(n: $ty) -> $ty {
            if n > 100 { 100 } else { n }
        }
    };
}
clamp!(clamp_byte, u8);

pub fn only_unit_tested(n: i8) -> i8 {
    if n < -5 { -5 } else { n }
}

pub enum Fault {
    Empty,
    TooLong,
    Legacy,
}

pub fn fault(text: &str) -> Fault {
    if text.len() >= 80 { Fault::TooLong } else { Fault::Empty }
}

pub fn describe(fault: Fault) -> &'static str {
    match fault {
        Fault::Empty => "empty",
        Fault::TooLong => "too long",
        Fault::Legacy => "nothing makes this",
    }
}

pub fn bands(n: u8) -> u8 {
    match n {
        0..=9 => 1,
        20..=29 => 2,
        200..=255 => 3,
        _ => 4,
    }
}

pub fn arithmetic(n: u64) -> u8 {
    let a = if n + 10 > 800 { 1 } else { 0 };
    let b = if n & 0x80 != 0 { 1 } else { 0 };
    let c = if n as f64 / 2.0 >= 999.5 { 1 } else { 0 };
    a + b + c
}

pub fn exits(n: u32) -> u32 {
    if n < 10 {
        return 0;
    } else if n < 300 {
        return 1;
    }
    n + 1
}

impl Stack {
    fn abs(&self) -> u8 {
        0
    }

    fn top(&self) -> u8 {
        1
    }
}

fn is_odd(n: u8) -> bool {
    n % 2 == 1
}

pub fn receivers(stack: &Stack, n: i8) -> bool {
    n == 3 && [n.abs() as u8, stack.top()].into_iter().all(is_odd)
}

#[cfg(test)]
mod golden {
    use super::*;

    #[test]
    fn one_digit() {
        ranges(1);
    }

    #[test]
    fn two_digits() {
        ranges(10);
        early_return(1);
    }

    #[test]
    fn the_rest() {
        missing_else(&mut vec![1, 2]);
        words("all", None);
        words("some", Some(1));
        alternatives(Shape::Square(1));
        question("1").unwrap();
        always_fails("x").unwrap_err();
        chain(1, "a");
        let_else("a");
        loops(&[]);
        closure("1").unwrap();
        wide('a');
        nested(1, false);
        mismatches(b'\n', "ab");
        setting("a", &Options { upper: false });
        namesake(&[]);
        Stack(vec![]).to_string();
        clamp_byte(1);
        let _ = (bands(1), bands(200), arithmetic(1), exits(1), exits(10));
        receivers(&Stack(vec![]), 1);
        describe(fault(""));
    }
}

#[test]
fn unit() {
    only_unit_tested(1);
    nested(6, true);
}
