//! Adding runs together.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};

use super::{File, Function, FunctionWithoutData, Grain, Outcome, Region, RegionId, Run, Test};
use crate::span::Span;

/// Sums the counts of named runs and keeps their attribution. Counts saturate.
///
/// Runs of different commits or sources, and an incomplete set of shares, are refused.
pub fn merge(mut runs: Vec<(String, Run)>) -> Result<Run> {
    check_origins(&runs)?;
    if runs.len() == 1 {
        return Ok(runs.remove(0).1);
    }
    let mut merged = Run::default();
    if runs.iter().any(|(_, run)| run.grain == Grain::Lines) {
        merged.grain = Grain::Lines;
        runs = runs.into_iter().map(|(name, run)| (name, by_line(run))).collect();
    }
    let mut files: BTreeMap<_, Vec<(usize, &File)>> = BTreeMap::new();
    for (index, (_, run)) in runs.iter().enumerate() {
        run.files.iter().for_each(|file| files.entry(&file.path).or_default().push((index, file)));
    }
    let mut new_ids: Vec<Vec<RegionId>> =
        runs.iter().map(|(_, run)| vec![0; run.regions.len()]).collect();
    for (path, versions) in files {
        let mut digests = versions
            .iter()
            .filter_map(|(index, file)| Some((&runs[*index].0, file.digest.as_ref()?)));
        let first = digests.next();
        if let Some(((one, _), (other, _))) =
            first.and_then(|first| Some((first, digests.find(|next| next.1 != first.1)?)))
        {
            bail!(
                "{one} and {other} measured different versions of {path}, so they cannot be merged"
            );
        }
        let mut all: Vec<_> = versions
            .iter()
            .flat_map(|&(index, file)| file.regions.clone().map(move |id| (index, id as usize)))
            .collect();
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
        let functions = sum_functions(
            versions.iter().flat_map(|(_, file)| file.functions.iter().cloned()).collect(),
        );
        let file = merged.push_file(
            path.clone(),
            first.map(|(_, digest)| digest.clone()),
            regions,
            functions,
        );
        file.excluded.extend(versions.iter().flat_map(|(_, version)| &version.excluded));
    }

    let mut tests: BTreeMap<String, Test> = BTreeMap::new();
    let mut without_data = BTreeSet::new();
    for ((_, run), new_ids) in runs.into_iter().zip(new_ids) {
        for mut test in run.tests {
            test.renumber(|regions| regions.iter().map(|id| new_ids[id as usize]).collect());
            if let Some(earlier) = tests.remove(&test.name) {
                let for_output = &*test.output_regions() | &*earlier.output_regions();
                test.regions |= earlier.regions;
                test.validator_regions = &test.regions - for_output;
                test.golden &= earlier.golden;
                if earlier.outcome != Outcome::Passed {
                    test.outcome = earlier.outcome;
                }
            }
            tests.insert(test.name.clone(), test);
        }
        without_data.extend(run.without_data);
        merged.secret_files.extend(run.secret_files);
        for note in run.notes {
            if !merged.notes.contains(&note) {
                merged.notes.push(note);
            }
        }
        if run.origin != Default::default() {
            merged.origin = super::Origin {
                partition: None,
                dirty: merged.origin.dirty || run.origin.dirty,
                ..run.origin
            };
        }
    }
    merged.tests = tests.into_values().collect();
    // One run may have compiled what another left out.
    without_data.retain(|function: &FunctionWithoutData| {
        merged
            .file(&function.file)
            .is_none_or(|file| !merged.has_data(file, function.span, function.body))
    });
    merged.without_data = without_data.into_iter().collect();
    Ok(merged)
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

fn check_origins(runs: &[(String, Run)]) -> Result<()> {
    let mut commits =
        runs.iter().filter_map(|(name, run)| Some((name, run.origin.commit.as_ref()?)));
    if let Some((one, first)) = commits.next()
        && let Some((other, second)) = commits.find(|(_, commit)| *commit != first)
    {
        bail!(
            "{one} is of commit {first:.12} and {other} is of {second:.12}; merge runs of one commit"
        );
    }
    let shares: Vec<_> = runs
        .iter()
        .filter_map(|(name, run)| Some((name, run.origin.partition?, &run.origin.flags)))
        .collect();
    // Several sets of shares may be merged at once, such as one for each set of features.
    let mut sets: BTreeMap<_, BTreeMap<u32, &String>> = BTreeMap::new();
    for (name, share, args) in shares {
        if let Some(earlier) =
            sets.entry((share.count, args)).or_default().insert(share.index, name)
        {
            bail!(
                "{earlier} and {name} are both share {}/{}; pass each share once",
                share.index,
                share.count
            );
        }
    }
    for ((count, _), present) in sets {
        if let Some(missing) = (1..=count).find(|index| !present.contains_key(index)) {
            let name = present.values().next().expect("a set has a member");
            bail!(
                "{name} is one share of {count}, and share {missing}/{count} is missing; pass each with --from"
            );
        }
    }
    Ok(())
}

/// The same run with one region for each line.
fn by_line(run: Run) -> Run {
    if run.grain == Grain::Lines {
        return run;
    }
    let mut coarse = Run {
        grain: Grain::Lines,
        origin: run.origin.clone(),
        notes: run.notes.clone(),
        without_data: run.without_data.clone(),
        secret_files: run.secret_files.clone(),
        ..Run::default()
    };
    let mut lines_of: Vec<Vec<RegionId>> = vec![Vec::new(); run.regions.len()];
    for file in &run.files {
        let lines = run.lines(file);
        for (new_id, line) in (coarse.regions.len() as RegionId..).zip(&lines) {
            line.regions().for_each(|id| lines_of[id as usize].push(new_id));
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
