//! What a guard does with a constant, and so which values lie on both sides of it.

use super::{Constants, Term};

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
