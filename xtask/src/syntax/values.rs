//! Constants, and the values on both sides of a comparison with one.

use std::collections::HashMap;

/// A constant expression. Names are resolved later, since they may be defined in any file.
#[derive(Clone, Debug, PartialEq)]
pub enum Term {
    Integer(i128),
    Float(f64),
    Char(char),
    Byte(u8),
    Text(String),
    Bytes(Vec<u8>),
    Name(String),
    Cast(Box<Term>, String),
    /// With `<` and `>` for the shifts, and `p` for a power.
    Binary(char, Box<[Term; 2]>),
}

/// What a guard does with a constant.
#[derive(Clone, Debug)]
pub enum Hint {
    /// The outcome changes between the value before it and it.
    StartsAt(Term),
    /// The outcome changes between it and the value after it.
    EndsAt(Term),
    /// As `StartsAt`, at the end of a range that leaves it out.
    EndsBefore(Term),
    /// It is compared with `==` or `!=`.
    Equals(Term),
    /// It is looked for.
    Is(Term),
    /// The guard takes what these others leave.
    Beyond(Vec<Hint>),
    /// The gap needs a value that is none of these.
    Unlike(Vec<Hint>),
}

/// Named constants. A name with two different values stands for nothing.
#[derive(Default)]
pub struct Constants<'a>(HashMap<&'a str, Option<&'a Term>>);

impl<'a> FromIterator<&'a (String, Term)> for Constants<'a> {
    fn from_iter<I: IntoIterator<Item = &'a (String, Term)>>(constants: I) -> Self {
        let mut table = HashMap::new();
        for (name, term) in constants {
            table
                .entry(name.as_str())
                .and_modify(|known: &mut Option<_>| *known = known.filter(|known| *known == term))
                .or_insert(Some(term));
        }
        Self(table)
    }
}

impl Hint {
    /// Adds the other side to constants that must not match. A boundary has both sides already.
    pub fn for_match(mut hints: Vec<Self>, matches: bool) -> Vec<Self> {
        if !matches && !hints.is_empty() && !hints.iter().any(Self::is_boundary) {
            hints.push(Self::Unlike(hints.clone()));
        }
        hints
    }

    pub fn is_boundary(&self) -> bool {
        match self {
            Self::StartsAt(_) | Self::EndsAt(_) | Self::EndsBefore(_) => true,
            Self::Beyond(others) => others.iter().any(Self::is_boundary),
            Self::Equals(_) | Self::Is(_) | Self::Unlike(_) => false,
        }
    }

    pub fn map(self, change: impl FnOnce(Term) -> Term) -> Self {
        match self {
            Self::StartsAt(term) => Self::StartsAt(change(term)),
            Self::EndsAt(term) => Self::EndsAt(change(term)),
            Self::Equals(term) => Self::Equals(change(term)),
            other => other,
        }
    }

    /// The values to try, lowest first. Names are looked up in each table in turn.
    pub fn values(&self, tables: &[&Constants]) -> Vec<Term> {
        let around = |term: &Term, steps: &[i128]| {
            let Some(value) = term.evaluate(tables, &mut 256) else { return Vec::new() };
            steps.iter().filter_map(|&step| value.step(step)).collect()
        };
        match self {
            Self::StartsAt(term) | Self::EndsBefore(term) => around(term, &[-1, 0]),
            Self::EndsAt(term) => around(term, &[0, 1]),
            Self::Equals(term) => {
                let mut values = around(term, &[0, 1]);
                values.truncate(if let Some(Term::Integer(_)) = values.first() { 2 } else { 1 });
                values
            }
            Self::Is(term) => around(term, &[0]),
            Self::Unlike(others) => {
                let taken: Vec<_> = others
                    .iter()
                    .filter_map(|other| other.values(tables).into_iter().next())
                    .collect();
                Term::unlike(&taken).into_iter().collect()
            }
            Self::Beyond(others) => {
                // Each bound as the number that is inside its arm.
                let inside = |other: &Self| match (other, other.values(tables).as_slice()) {
                    (Self::StartsAt(_), [.., Term::Integer(first)]) => Some((Some(*first), None)),
                    (Self::Is(_), [Term::Integer(only)]) => Some((Some(*only), Some(*only))),
                    (_, [Term::Integer(last), ..]) => Some((None, Some(*last))),
                    _ => None,
                };
                let bounds: Vec<_> = others.iter().filter_map(inside).collect();
                let is_open =
                    |last: &i128| !bounds.iter().any(|(first, _)| *first == last.checked_add(1));
                // `0..=9` leaves a bound of 0 that is not an end.
                let ends = bounds
                    .iter()
                    .filter_map(|(_, last)| *last)
                    .filter(|last| *last != 0 || bounds.len() == 1 || !self.is_boundary());
                ends.filter(is_open)
                    .min()
                    .map(|last| around(&Term::Integer(last), &[0, 1]))
                    .unwrap_or_default()
            }
        }
    }
}

impl Term {
    pub fn of_literal(literal: &syn::Lit) -> Option<Self> {
        Some(match literal {
            syn::Lit::Int(number) => Self::Integer(number.base10_parse().ok()?),
            syn::Lit::Float(number) => Self::Float(number.base10_parse().ok()?),
            syn::Lit::Char(c) => Self::Char(c.value()),
            syn::Lit::Byte(byte) => Self::Byte(byte.value()),
            syn::Lit::Str(text) => Self::Text(text.value()),
            syn::Lit::ByteStr(bytes) => Self::Bytes(bytes.value()),
            _ => return None,
        })
    }

    /// An integer type's limit, or a name written as constants are.
    pub fn of_path(path: &syn::Path) -> Option<Self> {
        let mut names = path.segments.iter().rev().map(|segment| segment.ident.to_string());
        let name = names.next()?;
        match (names.next().as_deref().and_then(integer_range), name.as_str()) {
            (Some(range), "MIN") => Some(Self::Integer(*range.start())),
            (Some(range), "MAX") => Some(Self::Integer(*range.end())),
            (Some(_), _) => None,
            (None, _) => (!name.contains(char::is_lowercase)).then_some(Self::Name(name)),
        }
    }

    /// Whether it has few enough parts. Variables that build on each other could double it each time.
    pub fn is_small(&self) -> bool {
        fn size(term: &Term) -> usize {
            match term {
                Term::Binary(_, operands) => operands.iter().map(size).sum(),
                Term::Cast(inner, _) => 1 + size(inner),
                _ => 1,
            }
        }
        size(self) <= 32
    }

    /// As it would stand in an input.
    pub fn bytes(&self) -> Option<Vec<u8>> {
        Some(match self {
            Self::Integer(number) => number.to_string().into(),
            Self::Float(number) => number.to_string().into(),
            Self::Char(c) => c.to_string().into(),
            Self::Byte(byte) => vec![*byte],
            Self::Text(text) => text.clone().into(),
            Self::Bytes(bytes) => bytes.clone(),
            Self::Name(_) | Self::Cast(..) | Self::Binary(..) => return None,
        })
    }

    /// As it would stand in Rust.
    pub fn literal(&self) -> Option<String> {
        Some(match self {
            Self::Integer(number) => number.to_string(),
            Self::Float(number) => format!("{number:?}"),
            Self::Char(c) => format!("{c:?}"),
            Self::Byte(byte) => format!("b'{}'", byte.escape_ascii()),
            Self::Text(text) => format!("{text:?}"),
            Self::Bytes(bytes) => format!("b\"{}\"", bytes.escape_ascii()),
            Self::Name(_) | Self::Cast(..) | Self::Binary(..) => return None,
        })
    }

    /// A plain value of the first one's type that equals none of them.
    fn unlike(taken: &[Self]) -> Option<Self> {
        let first = taken.first()?;
        let mut choices = (b'a'..=b'z').zip(1..).filter_map(|(letter, step)| match first {
            Self::Char(_) => Some(Self::Char(letter.into())),
            Self::Byte(_) => Some(Self::Byte(letter)),
            Self::Text(_) => Some(Self::Text(char::from(letter).into())),
            Self::Bytes(_) => Some(Self::Bytes(vec![letter])),
            number => number.step(step),
        });
        choices.find(|choice| !taken.contains(choice))
    }

    /// `budget` bounds the work on constants that refer to each other.
    fn evaluate(&self, tables: &[&Constants], budget: &mut u32) -> Option<Self> {
        *budget = budget.checked_sub(1)?;
        match self {
            Self::Name(name) => (*tables.iter().find_map(|table| table.0.get(name.as_str()))?)?
                .evaluate(tables, budget),
            Self::Cast(inner, ty) => match (inner.evaluate(tables, budget)?, integer_range(ty)) {
                (Self::Integer(number), Some(range)) => {
                    range.contains(&number).then_some(Self::Integer(number))
                }
                (Self::Integer(number), None) if ty.starts_with('f') => {
                    Some(Self::Float(number as f64))
                }
                (Self::Float(number), Some(_)) => Some(Self::Integer(number as i128)),
                (other, _) => Some(other),
            },
            Self::Binary(operator, operands) => {
                match (operands[0].evaluate(tables, budget)?, operands[1].evaluate(tables, budget)?)
                {
                    (Self::Integer(a), Self::Integer(b)) => {
                        integer_result(*operator, a, b).map(Self::Integer)
                    }
                    (Self::Float(a), Self::Float(b)) => {
                        float_result(*operator, a, b).map(Self::Float)
                    }
                    (Self::Integer(0), Self::Float(b)) => {
                        float_result(*operator, 0.0, b).map(Self::Float)
                    }
                    _ => None,
                }
            }
            value => Some(value.clone()),
        }
    }

    fn step(&self, step: i128) -> Option<Self> {
        match self {
            _ if step == 0 => Some(self.clone()),
            // Past the end of a type there is nothing to try.
            Self::Integer(number)
                if step > 0
                    && [u32::MAX.into(), u64::MAX.into(), i64::MAX.into()].contains(number) =>
            {
                None
            }
            Self::Integer(number) => number.checked_add(step).map(Self::Integer),
            // One more decimal, which reads well and differs as an `f32` too.
            Self::Float(number) => {
                let decimals =
                    number.to_string().split_once('.').map_or(0, |(_, decimals)| decimals.len())
                        + 1;
                format!("{:.decimals$}", number + step as f64 * 0.1f64.powi(decimals as i32))
                    .parse()
                    .ok()
                    .map(Self::Float)
            }
            Self::Char(c) => char::from_u32(u32::try_from(i128::from(u32::from(*c)) + step).ok()?)
                .map(Self::Char),
            Self::Byte(byte) => u8::try_from(i128::from(*byte) + step).ok().map(Self::Byte),
            _ => None,
        }
    }
}

fn integer_result(operator: char, a: i128, b: i128) -> Option<i128> {
    match operator {
        '+' => a.checked_add(b),
        '-' => a.checked_sub(b),
        '*' => a.checked_mul(b),
        '/' => a.checked_div(b),
        '<' => a.checked_mul(2i128.checked_pow(b.try_into().ok()?)?),
        '>' => a.checked_shr(b.try_into().ok()?),
        '|' => Some(a | b),
        'p' => a.checked_pow(b.try_into().ok()?),
        _ => None,
    }
}

fn float_result(operator: char, a: f64, b: f64) -> Option<f64> {
    match operator {
        '+' => Some(a + b),
        '-' => Some(a - b),
        '*' => Some(a * b),
        '/' => Some(a / b),
        _ => None,
    }
}

fn integer_range(ty: &str) -> Option<std::ops::RangeInclusive<i128>> {
    let (sign, width) = ty.split_at_checked(1)?;
    let bits = match width {
        "size" => usize::BITS,
        "8" | "16" | "32" | "64" => width.parse().ok()?,
        _ => return None,
    };
    match sign {
        "u" => Some(0..=(1 << bits) - 1),
        "i" => Some(-(1 << (bits - 1))..=(1 << (bits - 1)) - 1),
        _ => None,
    }
}
