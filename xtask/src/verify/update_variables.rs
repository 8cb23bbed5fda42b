//! Finding the variables, such as `BLESS=1`, with which a test rewrites its golden where it would otherwise fail.
//!
//! Each project has its own names for them. So they are found by running the test without some of its variables, on
//! goldens that a mutant has made stale.

use std::ffi::OsString;

use anyhow::Result;

/// The fewest of `variables` without which a test fails on stale goldens, and still passes on clean ones. It is empty if
/// there are no such. The two functions run it with no mutant, and without the variables that they are given.
pub fn find(
    variables: &[OsString],
    passes_when_clean: &mut dyn FnMut(&[OsString]) -> Result<bool>,
    fails_when_stale: &mut dyn FnMut(&[OsString]) -> Result<bool>,
) -> Result<Vec<OsString>> {
    let needless = most_that_hold(variables, passes_when_clean)?;
    if !fails_when_stale(&needless)? {
        return Ok(Vec::new());
    }
    let less = |kept: &[OsString]| -> Vec<_> {
        needless.iter().filter(|name| !kept.contains(name)).cloned().collect()
    };
    let innocent = most_that_hold(&needless, &mut |kept| fails_when_stale(&less(kept)))?;
    let guilty = less(&innocent);
    let is_confirmed = passes_when_clean(&guilty)? && fails_when_stale(&guilty)?;
    Ok(if is_confirmed { guilty } else { Vec::new() })
}

/// As many of `names` as `holds` is true of together. They are tried by halves.
fn most_that_hold(
    names: &[OsString],
    holds: &mut dyn FnMut(&[OsString]) -> Result<bool>,
) -> Result<Vec<OsString>> {
    let mut taken = Vec::new();
    let mut untried = vec![names];
    while let Some(part) = untried.pop() {
        let more = [&taken, part].concat();
        if holds(&more)? {
            taken = more;
        } else if part.len() > 1 {
            let (first, second) = part.split_at(part.len() / 2);
            untried.extend([second, first]);
        }
    }
    Ok(taken)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(updating: &[&str], expected: &[&str]) {
        let all = ["A", "BLESS", "C", "NEEDED", "E", "REDO", "G"].map(OsString::from);
        let has = |unset: &[OsString], name: &str| unset.iter().any(|each| each == name);
        let found = find(&all, &mut |unset| Ok(!has(unset, "NEEDED")), &mut |unset| {
            Ok(has(unset, "NEEDED") || updating.iter().all(|name| has(unset, name)))
        });
        assert_eq!(found.unwrap(), expected);
    }

    #[test]
    fn each_variable_that_hides_the_failure_is_found_and_no_other() {
        check(&["BLESS"], &["BLESS"]);
        check(&["BLESS", "REDO"], &["BLESS", "REDO"]);
        check(&["NOT_SET"], &[]);
    }
}
