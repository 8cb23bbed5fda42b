//! Seeded properties of merging, and of writing a run and reading it back.

use std::collections::BTreeMap;

use proptest::collection::{btree_map, btree_set, vec};
use proptest::prelude::*;

use crate::analysis::summary;
use crate::collect::{coverage_json, import};
use crate::model::run::{
    Fixture, Function, Granularity, Outcome, Region, Run, SizedFile, Test, TestId, merge,
};
use crate::model::span::Span;
use crate::output;
use crate::workspace::sources::Sources;

fn count() -> impl Strategy<Value = u64> {
    prop_oneof![Just(0), 1..5u64, Just(u64::MAX)]
}

fn any_run() -> impl Strategy<Value = Run> {
    let regions = btree_map((1..12u32, 1..4u32, 0..3u32), count(), 1..8);
    let tests = btree_map("[a-cé\"]", (any::<bool>(), btree_set(0..24u32, 0..6)), 0..4);
    (btree_map("(src/)?[ab é]x\\.rs", regions, 1..4), tests).prop_map(|(files, tests)| {
        let mut run = Run::default();
        for (path, regions) in files
            .into_iter()
            .map(|(path, regions)| (camino::Utf8PathBuf::from(path.trim()), regions))
            .collect::<BTreeMap<_, _>>()
        {
            let mut regions: Vec<_> = regions
                .into_iter()
                .map(|((line, column, height), count)| Region {
                    span: Span::new(line, column, line + height, 9),
                    count,
                })
                .collect();
            regions.sort_by_key(|region| region.span.nesting());
            let function = Function {
                name: "<A as B>::f".into(),
                span: Span::lines(1, 20),
                calls: regions[0].count,
            };
            run.secret_files.insert(path.clone());
            run.push_file(path, None, regions, vec![function]);
        }
        for (name, (golden, ids)) in tests {
            let input = SizedFile { path: format!("in/{name}").into(), bytes: 3 };
            let fixture = golden.then(|| Fixture {
                suite: Some("s".into()),
                input: input.clone(),
                goldens: vec![input.clone()],
                command: false,
                holds_secret: true,
            });
            let regions: crate::model::run::Regions = ids
                .into_iter()
                .filter(|&id| run.regions.get(id as usize).is_some_and(|region| region.count > 0))
                .collect();
            let outcome = if golden { Outcome::Passed } else { Outcome::TimedOut };
            run.tests.push(Test {
                opened: Vec::new(),
                golden_diff: None,
                place: None,
                id: TestId::from_label("p/lib".into(), &name),
                label: name,
                duration: None,
                part_of: golden.then(|| TestId::from_label("p/lib".into(), "each_file")),
                outcome,
                golden,
                fixture,
                other_goldens: if golden { Vec::new() } else { vec![input] },
                masked: 2,
                validator_regions: regions.iter().step_by(3).collect(),
                regions,
            });
        }
        run
    })
}

fn merged(runs: &[&Run]) -> Run {
    merge(runs.iter().map(|run| (String::new(), (*run).clone())).collect()).unwrap()
}

fn counts(run: &Run) -> BTreeMap<(String, Span), u64> {
    run.files
        .iter()
        .flat_map(|file| {
            run.regions_of(file)
                .iter()
                .map(|region| ((file.path.to_string(), region.span), region.count))
        })
        .collect()
}

/// Each test's name with each place that it ran.
fn attribution(run: &Run) -> std::collections::BTreeSet<(String, String, Span)> {
    run.tests
        .iter()
        .flat_map(|test| {
            test.regions.iter().map(|id| {
                (
                    test.label.clone(),
                    run.file_of(id).path.to_string(),
                    run.regions[id as usize].span,
                )
            })
        })
        .collect()
}

fn line_counts(run: &Run) -> BTreeMap<(String, u32), u64> {
    run.files
        .iter()
        .flat_map(|file| {
            run.lines(file)
                .into_iter()
                .map(|line| ((file.path.to_string(), line.number), line.count))
        })
        .collect()
}

fn sum<K: Ord>(parts: impl IntoIterator<Item = BTreeMap<K, u64>>) -> BTreeMap<K, u64> {
    let mut total = BTreeMap::new();
    for (key, count) in parts.into_iter().flatten() {
        total
            .entry(key)
            .and_modify(|sum: &mut u64| *sum = sum.saturating_add(count))
            .or_insert(count);
    }
    total
}

fn lcov(run: &Run) -> String {
    let mut text = Vec::new();
    output::lcov::write(&mut text, run).unwrap();
    String::from_utf8(text).unwrap()
}

fn read_lcov(text: &[u8]) -> anyhow::Result<Run> {
    import::lcov::read(text, |name| Some(name.into()))
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn merging_adds_counts_and_keeps_attribution_in_any_order(a in any_run(), b in any_run(), c in any_run()) {
        for whole in [merged(&[&a, &b, &c]), merged(&[&c, &merged(&[&b, &a])])] {
            prop_assert_eq!(counts(&whole), sum([&a, &b, &c].map(counts)));
            prop_assert_eq!(attribution(&whole), [&a, &b, &c].into_iter().flat_map(attribution).collect());
        }
    }

    #[test]
    fn a_saved_run_reads_back_the_same(measured in any_run(), other in any_run()) {
        let by_line = merged(&[&measured, &read_lcov(lcov(&other).as_bytes()).unwrap()]);
        prop_assert_eq!(by_line.granularity, Granularity::Lines);
        for run in [measured, by_line] {
            let (report, mut json) = (summary::report(&run, &Sources::default()), Vec::new());
            coverage_json::write(&mut json, &report, &run).unwrap();
            prop_assert_eq!(coverage_json::read_run(json.as_slice()).unwrap(), run);
            prop_assert_eq!(serde_json::json!(coverage_json::read_report(json.as_slice()).unwrap()), serde_json::json!(report));
        }
    }

    #[test]
    fn joined_lcov_files_add_up_however_they_were_saved(runs in vec(any_run(), 1..4), ending in "\n|\r\n| \n\n", mark in "\u{feff}?") {
        let text: String = runs.iter().map(|run| mark.clone() + &lcov(run).replace('\n', &ending)).collect();
        prop_assert_eq!(line_counts(&read_lcov(text.as_bytes()).unwrap()), sum(runs.iter().map(line_counts)));
    }

    #[test]
    fn lcov_that_is_cut_within_a_section_is_refused(run in any_run(), cut: prop::sample::Index) {
        let text = lcov(&run);
        let kept = &text.as_bytes()[..cut.index(text.len())];
        prop_assert_eq!(read_lcov(kept).is_ok(), kept.trim_ascii_end().ends_with(b"end_of_record"));
    }
}
