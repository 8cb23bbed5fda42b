//! `coverage` on real crates, beside `cargo llvm-cov`.

use std::collections::BTreeMap;
use std::path::Path;

use crate::real;
use crate::timing::{cargo, header, output, pair, seconds, tool};

pub fn coverage() {
    header();
    for project in real::ALL {
        let copy = project.unpack(project.name);
        let ours = || seconds(&mut tool(&copy, &format!("coverage {}", project.flags)));
        let theirs = || {
            seconds(&mut cargo(
                &copy,
                &format!("llvm-cov --lcov --output-path target/peer.info {}", project.flags),
            ))
        };
        let after_edit = || {
            project.edit(&copy);
            ours()
        };
        pair(&format!("{}: after a one-line edit", project.name), after_edit, theirs);
        pair(&format!("{}: with nothing changed", project.name), ours, theirs);
        let report = || seconds(&mut cargo(&copy, "llvm-cov report"));
        pair(&format!("{}: `gaps`", project.name), || seconds(&mut tool(&copy, "gaps")), report);
        let line = lines(&copy, "reports/lcov.info")
            .into_iter()
            .max_by_key(|(_, count)| *count)
            .map(|((file, line), _)| format!("why {file}:{line}"))
            .unwrap();
        pair(&format!("{}: `why`", project.name), || seconds(&mut tool(&copy, &line)), report);
    }
}

/// Compares line by line. A count that also differs between two of the peer's runs depends on chance.
pub fn agreement() {
    println!(
        "| crate | lines | covered on one side only | other counts | of those, unsteady in the peer |\n|---|--:|--:|--:|--:|"
    );
    for project in real::ALL {
        let copy = project.unpack(project.name);
        output(&mut tool(&copy, &format!("coverage --include-tests {}", project.flags)));
        let mut ours = lines(&copy, "reports/lcov.info");
        let peer = |_| {
            output(&mut cargo(
                &copy,
                &format!("llvm-cov --lcov --output-path target/peer.info {}", project.flags),
            ));
            lines(&copy, "target/peer.info")
        };
        let runs: Vec<_> = (0..4).map(peer).collect();
        let theirs = &runs[0];
        ours.retain(|(file, _), _| theirs.keys().any(|(reported, _)| reported == file));
        let state = |lines: &BTreeMap<_, u64>, key| lines.get(key).map(|count| *count > 0);
        let keys: std::collections::BTreeSet<_> = ours.keys().chain(theirs.keys()).collect();
        let (apart, alike): (Vec<_>, Vec<_>) =
            keys.iter().partition(|key| state(&ours, key) != state(theirs, key));
        let other: Vec<_> = alike
            .into_iter()
            .filter(|key: &&&(String, u32)| ours[**key] != theirs[**key])
            .collect();
        let unsteady =
            other.iter().filter(|key| runs.iter().any(|run| run[***key] != theirs[***key])).count();
        println!(
            "| {} | {} | {} | {} | {unsteady} |",
            project.name,
            keys.len(),
            apart.len(),
            other.len()
        );
    }
}

fn lines(root: &Path, lcov: &str) -> BTreeMap<(String, u32), u64> {
    let (mut file, mut lines) = (String::new(), BTreeMap::new());
    for record in std::fs::read_to_string(root.join(lcov)).unwrap().lines() {
        if let Some(path) = record.strip_prefix("SF:") {
            file = Path::new(path)
                .strip_prefix(root)
                .map_or(path.to_owned(), |path| path.display().to_string());
        } else if let Some((line, count)) =
            record.strip_prefix("DA:").and_then(|rest| rest.split_once(','))
        {
            lines.insert((file.clone(), line.parse().unwrap()), count.parse().unwrap());
        }
    }
    lines
}
