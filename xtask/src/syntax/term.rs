//! Constant expressions, and their values.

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
    Binary(Operator, Box<[Term; 2]>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    Div,
    Shl,
    Shr,
    BitOr,
    Pow,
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
    pub(super) fn unlike(taken: &[Self]) -> Option<Self> {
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
    pub(super) fn evaluate(&self, tables: &[&Constants], budget: &mut u32) -> Option<Self> {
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

    pub(super) fn step(&self, step: i128) -> Option<Self> {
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

fn integer_result(operator: Operator, a: i128, b: i128) -> Option<i128> {
    match operator {
        Operator::Add => a.checked_add(b),
        Operator::Sub => a.checked_sub(b),
        Operator::Mul => a.checked_mul(b),
        Operator::Div => a.checked_div(b),
        Operator::Shl => a.checked_mul(2i128.checked_pow(b.try_into().ok()?)?),
        Operator::Shr => a.checked_shr(b.try_into().ok()?),
        Operator::BitOr => Some(a | b),
        Operator::Pow => a.checked_pow(b.try_into().ok()?),
    }
}

fn float_result(operator: Operator, a: f64, b: f64) -> Option<f64> {
    match operator {
        Operator::Add => Some(a + b),
        Operator::Sub => Some(a - b),
        Operator::Mul => Some(a * b),
        Operator::Div => Some(a / b),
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
