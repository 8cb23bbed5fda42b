//! Sizes, shares and counts, as people read them.

use std::cmp::Ordering;
use std::fmt;

/// A size: `1023B`, `1.0KiB`, `1.5MiB`.
pub struct HumanBytes(pub u64);

impl fmt::Display for HumanBytes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.0 < 1024 {
            return write!(f, "{}B", self.0);
        }
        // The unit is chosen after rounding, so that 1 MiB − 1 is not `1024.0KiB`.
        let in_tenths = |(power, unit): (u32, _)| {
            ((u128::from(self.0) * 10 + (1u128 << (10 * power - 1))) >> (10 * power), unit)
        };
        let mut sizes = (1u32..).zip(["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"]).map(in_tenths);
        let (tenths, unit) =
            sizes.find(|(tenths, _)| *tenths < 10240).expect("a u64 is at most 16 EiB");
        write!(f, "{}.{}{unit}", tenths / 10, tenths % 10)
    }
}

/// A part of a whole, with one decimal. It is 0.0% or 100.0% only when exactly so.
#[derive(Clone, Copy)]
pub struct Percent(pub u64, pub u64);

impl Percent {
    /// In tenths of a percent. `None` for a part of nothing.
    pub fn tenths(self) -> Option<u32> {
        let (part, whole) = (u128::from(self.0), u128::from(self.1));
        let rounded = (part * 1000 + whole / 2).checked_div(whole)?;
        Some(rounded.clamp(u128::from(part > 0), if part < whole { 999 } else { 1000 }) as u32)
    }
}

impl fmt::Display for Percent {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.tenths() {
            Some(tenths) => write!(f, "{}.{}%", tenths / 10, tenths % 10),
            None => f.write_str("-"),
        }
    }
}

/// The change from one share to another, in percentage points. It is the difference of the two as they are shown,
/// and 0.0 only when there is no change.
pub struct PointsChange(pub Percent, pub Percent);

impl PointsChange {
    /// For a sentence.
    pub fn in_words(&self) -> String {
        match (self.tenths(), self.direction()) {
            (Some(0), Ordering::Equal) => "unchanged".to_owned(),
            (Some(0), Ordering::Less) => "down by less than 0.1 percentage points".to_owned(),
            (Some(0), Ordering::Greater) => "up by less than 0.1 percentage points".to_owned(),
            _ => format!("{self} percentage points"),
        }
    }

    fn tenths(&self) -> Option<i64> {
        Some(i64::from(self.1.tenths()?) - i64::from(self.0.tenths()?))
    }

    fn direction(&self) -> Ordering {
        let Self(Percent(before, of_before), Percent(after, of_after)) = *self;
        (u128::from(after) * u128::from(of_before))
            .cmp(&(u128::from(before) * u128::from(of_after)))
    }
}

impl fmt::Display for PointsChange {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.tenths(), self.direction()) {
            (None, _) => f.write_str("-"),
            (Some(0), Ordering::Equal) => f.write_str("0.0"),
            (Some(0), Ordering::Less) => f.write_str("down, under 0.1"),
            (Some(0), Ordering::Greater) => f.write_str("up, under 0.1"),
            (Some(tenths), _) => write!(f, "{:+.1}", tenths as f64 / 10.0),
        }
    }
}

/// `1 test`, `2 tests`.
pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few names, and how many more there are.
pub fn name_some(names: &[String]) -> String {
    let shown = names[..names.len().min(3)].join(", ");
    if names.len() > 3 { format!("{shown} and {} more", names.len() - 3) } else { shown }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_change_unit_after_rounding() {
        let cases = [
            (0, "0B"),
            (1023, "1023B"),
            (1024, "1.0KiB"),
            (1536, "1.5KiB"),
            ((1 << 20) - 52, "1023.9KiB"),
            ((1 << 20) - 1, "1.0MiB"),
            ((1 << 30) - 1, "1.0GiB"),
            (u64::MAX, "16.0EiB"),
        ];
        for (bytes, shown) in cases {
            assert_eq!(HumanBytes(bytes).to_string(), shown);
        }
    }

    #[test]
    fn a_change_is_the_difference_of_the_shares_as_they_are_shown() {
        let cases = [
            (9704, 9696, "down, under 0.1"),
            (9704, 9706, "+0.1"),
            (9700, 9700, "0.0"),
            (9706, 9594, "-1.2"),
        ];
        for (before, after, shown) in cases {
            assert_eq!(
                PointsChange(Percent(before, 10_000), Percent(after, 10_000)).to_string(),
                shown
            );
        }
    }

    #[test]
    fn shares_reach_the_ends_only_when_exact() {
        let cases = [
            (0, 5, "0.0%"),
            (1, 100_000, "0.1%"),
            (2, 3, "66.7%"),
            (99_999, 100_000, "99.9%"),
            (7, 7, "100.0%"),
            (0, 0, "-"),
        ];
        for (part, whole, shown) in cases {
            assert_eq!(Percent(part, whole).to_string(), shown);
        }
    }
}
