//! `coverage` on real crates, beside `cargo llvm-cov`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::real;
use crate::timing::{cargo, header, output, pair, seconds, tool};

pub fn coverage() {
    header();
    for project in real::ALL {
        let copy = project.committed();
        let ours = || seconds(&mut tool(&copy, &format!("coverage {}", project.flags)));
        let theirs = || {
            seconds(&mut cargo(
                &copy,
                &format!("llvm-cov --lcov --output-path target/peer.info {}", project.flags),
            ))
        };

        pair(&format!("{}: with nothing changed", project.name), ours, theirs);
        let report = || seconds(&mut cargo(&copy, "llvm-cov report"));
        pair(&format!("{}: `gaps`", project.name), || seconds(&mut tool(&copy, "gaps")), report);
        let line = lines(&copy, "reports/lcov.info")
            .into_iter()
            .max_by_key(|(_, count)| *count)
            .map(|((file, line), _)| format!("why {file}:{line}"))
            .unwrap();
        pair(&format!("{}: `why`", project.name), || seconds(&mut tool(&copy, &line)), report);
        // From a saved run, which also reads it, finds the gaps and writes the other reports.
        let html = || {
            seconds(&mut tool(&copy, "coverage --from reports/coverage.json --out target/again"))
        };
        pair(&format!("{}: writing the HTML", project.name), html, || {
            seconds(&mut cargo(&copy, "llvm-cov report --html"))
        });
        std::fs::remove_dir_all(copy.join(".git")).unwrap();
        pair(&format!("{}: with nothing changed, outside git", project.name), ours, theirs);
    }
}

/// After a one-line edit, beside no coverage at all.
pub fn after_edit() {
    header();
    for project in [real::RNIX, real::SIMILAR, real::PULLDOWN, real::FULL_MOON] {
        let copy = project.committed();
        let after_edit = |mut command| {
            project.edit(&copy);
            seconds(&mut command)
        };
        for (flags, peer) in [
            (project.flags, "test"),
            (project.flags, "llvm-cov --lcov --output-path target/peer.info"),
            (&project.flags.replace("--tests", ""), "test"),
        ] {
            pair(
                &format!("{}: `coverage {flags}`, beside `cargo {peer}`", project.name),
                || after_edit(tool(&copy, &format!("coverage {flags}"))),
                || after_edit(cargo(&copy, &format!("{peer} {flags}"))),
            );
        }
    }
}

/// With the base cached, beside the same run with no base.
pub fn base() {
    header();
    for project in real::ALL {
        let copy = project.committed();
        project.edit(&copy);
        let time =
            |base: &str| seconds(&mut tool(&copy, &format!("coverage {base} {}", project.flags)));
        pair(
            &format!("{}: `--base`, beside no base", project.name),
            || time("--base HEAD"),
            || time(""),
        );
    }
}

/// Compares line by line, over several runs of each side, since hash maps make some counts vary.
pub fn agreement() {
    println!(
        "| crate | lines | vary between runs of one side | steady, and differ |\n|---|--:|--:|--:|"
    );
    for project in real::ALL {
        let copy = project.unpack(project.name);
        let measure = |command: &mut std::process::Command, lcov| {
            output(command);
            lines(&copy, lcov)
        };
        let ours: Vec<_> = (0..8)
            .map(|_| {
                measure(
                    &mut tool(&copy, &format!("coverage --include-tests {}", project.flags)),
                    "reports/lcov.info",
                )
            })
            .collect();
        let theirs: Vec<_> = (0..8)
            .map(|_| {
                measure(
                    &mut cargo(
                        &copy,
                        &format!(
                            "llvm-cov --lcov --output-path target/peer.info {}",
                            project.flags
                        ),
                    ),
                    "target/peer.info",
                )
            })
            .collect();
        let reported: BTreeSet<_> = theirs[0].keys().map(|(file, _)| file).collect();
        let keys: BTreeSet<_> = ours[0]
            .keys()
            .chain(theirs[0].keys())
            .filter(|(file, _)| reported.contains(file))
            .collect();
        let varies = |key: &&&(String, u32)| {
            [&ours, &theirs]
                .iter()
                .any(|runs| runs.iter().any(|run| run.get(**key) != runs[0].get(**key)))
        };
        let differing: Vec<_> = keys
            .iter()
            .filter(|key| !varies(key) && ours[0].get(**key) != theirs[0].get(**key))
            .collect();
        println!(
            "| {} | {} | {} | {} {differing:?} |",
            project.name,
            keys.len(),
            keys.iter().filter(varies).count(),
            differing.len()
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
