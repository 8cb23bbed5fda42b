//! Cutting an input into pieces, knowing no language: tokens, lines, and balanced groups.

use std::ops::Range;

/// Words, numbers and single other characters or, if it is not UTF-8, bytes.
pub fn tokens(bytes: &[u8]) -> Vec<Range<usize>> {
    match str::from_utf8(bytes) {
        Ok(text) => ranges(goldcov::tool::tokens(text).into_iter().map(str::len)),
        Err(_) => (0..bytes.len()).map(|at| at..at + 1).collect(),
    }
}

/// Characters or, if it is not UTF-8, bytes.
pub fn characters(bytes: &[u8]) -> Vec<Range<usize>> {
    str::from_utf8(bytes)
        .map_or_else(|_| tokens(bytes), |text| ranges(text.chars().map(char::len_utf8)))
}

pub fn lines(bytes: &[u8]) -> Vec<Range<usize>> {
    ranges(bytes.split_inclusive(|&byte| byte == b'\n').map(<[u8]>::len))
}

fn ranges(lengths: impl Iterator<Item = usize>) -> Vec<Range<usize>> {
    lengths.scan(0, |at, length| Some(std::mem::replace(at, *at + length)..*at)).collect()
}

/// What stands in matching brackets or double quotes, with them.
pub fn groups(bytes: &[u8]) -> Vec<Range<usize>> {
    let (mut open, mut groups) = (Vec::<usize>::new(), Vec::new());
    for (at, byte) in bytes.iter().enumerate() {
        match (open.last().map(|&start| bytes[start]), byte) {
            (Some(b'('), b')') | (Some(b'['), b']') | (Some(b'{'), b'}') | (Some(b'"'), b'"') => {
                groups.extend(open.pop().map(|start| start..at + 1))
            }
            (Some(b'"'), _) => {}
            (_, b'(' | b'[' | b'{' | b'"') => open.push(at),
            _ => {}
        }
    }
    groups
}

/// The elements of each bracketed list, without their separators, and the separator of each.
pub fn elements(bytes: &[u8]) -> Vec<(Range<usize>, u8)> {
    let (mut open, mut elements, mut quoted) = (Vec::<(usize, u8)>::new(), Vec::new(), false);
    for (at, &byte) in bytes.iter().enumerate() {
        match byte {
            b'"' => quoted = !quoted,
            _ if quoted => {}
            b'(' | b'[' | b'{' => open.push((at + 1, b',')),
            b',' | b';' => elements.extend(
                open.last_mut().map(|last| (std::mem::replace(last, (at + 1, byte)).0..at, byte)),
            ),
            b')' | b']' | b'}' => {
                elements.extend(open.pop().map(|(start, separator)| (start..at, separator)))
            }
            _ => {}
        }
    }
    elements
}

/// `bytes` with `new` in place of `range`.
pub fn spliced(bytes: &[u8], range: Range<usize>, new: &[u8]) -> Vec<u8> {
    [&bytes[..range.start], new, &bytes[range.end..]].concat()
}

pub fn is_number(token: &[u8]) -> bool {
    token.strip_prefix(b"-").unwrap_or(token).first().is_some_and(u8::is_ascii_digit)
}

pub fn is_word(token: &[u8]) -> bool {
    token.first().is_some_and(u8::is_ascii_alphabetic)
}
