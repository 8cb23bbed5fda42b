//! Adding runs together.

use std::collections::BTreeMap;

use anyhow::{Result, bail};

use super::test::{TestId, ambiguous_labels};
use super::{
    CodeWithoutData, Function, Granularity, MeasuredFile, Outcome, Reads, Region, RegionId, Run,
    RunInfo, Shard, Test,
};
use crate::model::span::Span;

/// Sums the counts of named runs and keeps their attribution. Counts saturate.
///
/// Runs of different commits or sources, and an incomplete set of shards, are refused.
pub fn merge(mut runs: Vec<NamedRun>) -> Result<Run> {
    check_commits(&runs)?;
    check_shards(&runs)?;
    if runs.len() == 1 {
        return Ok(runs.remove(0).1);
    }
    let mut merged = Run::default();
    let without_doctests = runs.iter().all(|(_, run)| run.info.without_doctests);
    if runs.iter().any(|(_, run)| run.granularity == Granularity::Lines) {
        merged.granularity = Granularity::Lines;
        runs = runs.into_iter().map(|(name, run)| (name, by_line(run))).collect();
    }
    let new_ids = merge_files(&mut merged, &runs)?;

    let mut tests = BTreeMap::new();
    // Each with the number of runs that lack data for it.
    let mut without_data = BTreeMap::<CodeWithoutData, usize>::new();
    let number_of_runs = runs.len();
    let reads: Option<Vec<_>> = runs.iter_mut().map(|(_, run)| run.reads.take()).collect();
    merged.reads = reads.and_then(|reads| reads.into_iter().reduce(Reads::join));
    for ((_, run), new_ids) in runs.into_iter().zip(new_ids) {
        for mut test in run.tests {
            test.renumber(|regions| regions.iter().map(|id| new_ids[id as usize]).collect());
            if let Some(earlier) = tests.remove(&test.id) {
                absorb(&mut test, earlier);
            }
            tests.insert(test.id.clone(), test);
        }
        for code in run.without_data {
            *without_data.entry(code).or_default() += 1;
        }
        merged.secret_files.extend(run.secret_files);
        merged.conditions.extend(run.conditions);
        merged.ignored = merged.ignored.max(run.ignored);
        add_new(&mut merged.notes, run.notes);
        add_new(&mut merged.uncounted, run.uncounted);
        if run.info != RunInfo::default() {
            merged.info = RunInfo {
                shard: None,
                without_doctests,
                dirty: merged.info.dirty || run.info.dirty,
                ..run.info
            };
        }
    }
    merged.set_tests(with_unique_labels(tests));
    // One run may have compiled what another left out.
    without_data.retain(|code, lacking| {
        let has_data = |file| merged.has_data(file, code.span, code.body);
        *lacking == number_of_runs || !merged.file(&code.file).is_some_and(has_data)
    });
    merged.without_data = without_data.into_keys().collect();
    merged.without_data.dedup_by(|a, b| a.file == b.file && a.span == b.span);
    Ok(merged)
}

fn add_new(sentences: &mut Vec<String>, more: Vec<String>) {
    for sentence in more {
        if !sentences.contains(&sentence) {
            sentences.push(sentence);
        }
    }
}

/// A run, and what to call it in an error.
pub type NamedRun = (String, Run);

/// Adds the files of all `runs` to `merged`. Returns for each run the new id of each of its regions.
fn merge_files(merged: &mut Run, runs: &[NamedRun]) -> Result<Vec<Vec<RegionId>>> {
    let mut files: BTreeMap<_, Vec<(usize, &MeasuredFile)>> = BTreeMap::new();
    for (index, (_, run)) in runs.iter().enumerate() {
        for file in &run.files {
            files.entry(&file.path).or_default().push((index, file));
        }
    }
    let mut new_ids: Vec<_> = runs.iter().map(|(_, run)| vec![0; run.regions.len()]).collect();
    for (path, versions) in files {
        let digest = common_digest(runs, &versions)?;
        let mut all = Vec::new();
        for &(index, file) in &versions {
            all.extend(file.regions.clone().map(|id| (index, id as usize)));
        }
        all.sort_by_key(|&(index, id)| runs[index].1.regions[id].span.nesting());
        let mut regions: Vec<Region> = Vec::new();
        for (index, id) in all {
            let region = runs[index].1.regions[id];
            match regions.last_mut() {
                Some(last) if last.span == region.span => {
                    last.count = last.count.saturating_add(region.count)
                }
                _ => regions.push(region),
            }
            new_ids[index][id] = (merged.regions.len() + regions.len() - 1) as RegionId;
        }
        let functions = versions.iter().flat_map(|(_, file)| file.functions.iter().cloned());
        let file =
            merged.push_file(path.clone(), digest, regions, sum_functions(functions.collect()));
        file.excluded.extend(versions.iter().flat_map(|(_, version)| &version.excluded));
    }
    Ok(new_ids)
}

/// `versions` are one file as several of `runs` have it, each with the index of its run.
fn common_digest(runs: &[NamedRun], versions: &[(usize, &MeasuredFile)]) -> Result<Option<String>> {
    let mut known = versions.iter().filter(|(_, file)| file.digest.is_some());
    let Some((one, first)) = known.next() else { return Ok(None) };
    if let Some((other, _)) = known.find(|(_, file)| file.digest != first.digest) {
        let (one, other, path) = (&runs[*one].0, &runs[*other].0, &first.path);
        bail!("{one} and {other} measured different versions of {path}, so they cannot be merged");
    }
    Ok(first.digest.clone())
}

/// Adds to `test` what the same test did in an earlier run.
fn absorb(test: &mut Test, earlier: Test) {
    let for_output = &*test.output_regions() | &*earlier.output_regions();
    test.regions |= earlier.regions;
    test.validator_regions = &test.regions - for_output;
    test.golden &= earlier.golden;
    if earlier.outcome != Outcome::Passed {
        test.outcome = earlier.outcome;
    }
}

/// Two runs of different binaries may each have a test of one name.
fn with_unique_labels(tests: BTreeMap<TestId, Test>) -> Vec<Test> {
    let (ids, mut tests): (Vec<_>, Vec<_>) = tests.into_iter().unzip();
    let ambiguous = ambiguous_labels(&ids);
    for test in tests.iter_mut().filter(|test| ambiguous.contains(test.id.short_label())) {
        test.label = test.id.long_label();
    }
    tests
}

/// Sorts functions, and adds up those with the same name and start.
pub fn sum_functions(mut functions: Vec<Function>) -> Vec<Function> {
    functions.sort_by(|a, b| (a.span.start, &a.name).cmp(&(b.span.start, &b.name)));
    functions.dedup_by(|next, kept| {
        let same = (next.span.start, &next.name) == (kept.span.start, &kept.name);
        if same {
            kept.calls = kept.calls.saturating_add(next.calls);
            kept.span = kept.span.join(next.span);
        }
        same
    });
    functions
}

fn check_commits(runs: &[NamedRun]) -> Result<()> {
    let mut commits = runs.iter().filter_map(|(name, run)| Some((name, run.info.commit.as_ref()?)));
    if let Some((one, first)) = commits.next()
        && let Some((other, second)) = commits.find(|(_, commit)| *commit != first)
    {
        bail!(
            "{one} is of commit {first:.12} and {other} is of {second:.12}; merge runs of one commit"
        );
    }
    Ok(())
}

/// Several sets of shards may be merged at once, such as one for each set of features.
fn check_shards(runs: &[NamedRun]) -> Result<()> {
    let mut sets: BTreeMap<_, BTreeMap<u32, &String>> = BTreeMap::new();
    for (name, run) in runs {
        let Some(Shard { index, count }) = run.info.shard else { continue };
        if let Some(earlier) = sets.entry((count, &run.info.flags)).or_default().insert(index, name)
        {
            bail!("{earlier} and {name} are both shard {index}/{count}; pass each shard once");
        }
    }
    for ((count, _), present) in sets {
        if let Some(missing) = (1..=count).find(|index| !present.contains_key(index)) {
            let name = present.values().next().expect("a set has a member");
            bail!(
                "{name} is one shard of {count}, and shard {missing}/{count} is missing; pass each with --from"
            );
        }
    }
    Ok(())
}

/// The same run with one region for each line.
fn by_line(run: Run) -> Run {
    if run.granularity == Granularity::Lines {
        return run;
    }
    let mut coarse = Run {
        granularity: Granularity::Lines,
        info: run.info.clone(),
        notes: run.notes.clone(),
        uncounted: run.uncounted.clone(),
        ignored: run.ignored,
        reads: run.reads.clone(),
        without_data: run.without_data.clone(),
        secret_files: run.secret_files.clone(),
        ..Run::default()
    };
    let mut lines_of: Vec<Vec<RegionId>> = vec![Vec::new(); run.regions.len()];
    for file in &run.files {
        let lines = run.lines(file);
        for (new_id, line) in (coarse.regions.len() as RegionId..).zip(&lines) {
            for id in line.regions() {
                lines_of[id as usize].push(new_id);
            }
        }
        let regions = lines
            .iter()
            .map(|line| Region { span: Span::lines(line.number, line.number), count: line.count });
        let functions = file.functions.iter().map(|f| Function {
            span: Span::lines(f.span.start.line, f.span.end.line),
            ..f.clone()
        });
        coarse
            .push_file(file.path.clone(), file.digest.clone(), regions, functions.collect())
            .excluded = file.excluded.clone();
    }
    coarse.tests = run.tests;
    for test in &mut coarse.tests {
        test.renumber(|regions| regions.iter().flat_map(|id| &lines_of[id as usize]).collect());
    }
    coarse
}
