//! Keeping a tenth of a project's fixtures, and measuring what a search makes up for the rest.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::real::write;
use crate::timing::{cargo, median, output, tool};

const SEEDS: [u32; 3] = [1, 2, 3];

/// The files of one fixture, with their contents.
type Fixture = BTreeMap<PathBuf, Vec<u8>>;

pub struct Project<'a> {
    pub name: &'a str,
    pub root: &'a Path,
    pub flags: &'a str,
    /// Whether a golden shows an error. It is the benchmark's own judgement, and not goldcov's.
    pub is_error: fn(&Path, &str) -> bool,
}

pub fn header() {
    println!(
        "| project | inputs kept | golden regions: kept, all | gained | won back | with no error | suggestions | median size | runs a second |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|--:|");
}

impl Project<'_> {
    /// Prints a row, and returns the runs in a second.
    pub fn win_back(&self) -> f64 {
        let (mut kept, mut dropped) = (0, Vec::new());
        for (number, fixture) in self.fixtures().into_iter().enumerate() {
            if number % 10 == 0 { kept += 1 } else { dropped.push(fixture) }
        }
        self.remove(&dropped);
        let passing = self.with_no_error(&dropped);
        let [few, all, with_passing] =
            [&[][..], &dropped, &passing].map(|added| self.golden_regions(&[added]));

        let trials = SEEDS.map(|seed| {
            let search = self.json(&format!("suggest --golden --max 200 --time 30s --seed {seed}"));
            let before = self.fixtures();
            output(&mut tool(self.root, "accept --suggestions"));
            output(&mut cargo(self.root, &format!("test {}", self.flags)));
            let found: Vec<_> =
                self.fixtures().into_iter().filter(|fixture| !before.contains(fixture)).collect();
            self.remove(&found);
            let found: Vec<_> = found.into_iter().map(renamed).collect();
            let clean = self.with_no_error(&found);
            // What two sets have in common follows from the sizes of each and of their union.
            let share = |new: &[Fixture], old: &[Fixture], with_old: f64| {
                let common =
                    self.golden_regions(&[new]) + with_old - self.golden_regions(&[new, old]) - few;
                100.0 * common / (with_old - few)
            };
            let sizes = search["suggestions"]
                .as_array()
                .unwrap()
                .iter()
                .map(|each| each["input"].as_str().unwrap().len() as f64);
            [
                100.0 * (self.golden_regions(&[&found]) - few) / (all - few),
                share(&found, &dropped, all),
                share(&clean, &passing, with_passing),
                found.len() as f64,
                median(sizes.collect()),
                search["runs"].as_f64().unwrap() / search["seconds"].as_f64().unwrap(),
            ]
        });
        let [gained, won, clean, suggestions, size, rate] = std::array::from_fn(|column| {
            median(trials.iter().map(|trial| trial[column]).collect())
        });
        println!(
            "| {} | {kept} of {} | {few}, {all} | {gained:.1}% | {won:.1}% | {clean:.1}% | {suggestions} | {size} B | {rate:.0} |",
            self.name,
            kept + dropped.len(),
        );
        rate
    }

    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&output(&mut tool(
            self.root,
            &format!("{arguments} --format json {}", self.flags),
        )))
        .unwrap()
    }

    /// In the order of their inputs' paths.
    fn fixtures(&self) -> Vec<Fixture> {
        let mut by_input = BTreeMap::<PathBuf, Fixture>::new();
        for row in self.json("coverage")["fixtures"].as_array().unwrap() {
            let Some(input) = row["input"].as_str() else { continue };
            for path in
                row["goldens"].as_array().unwrap().iter().flat_map(Value::as_str).chain([input])
            {
                by_input
                    .entry(input.into())
                    .or_default()
                    .insert(path.into(), fs::read(self.root.join(path)).unwrap());
            }
        }
        by_input.into_values().collect()
    }

    fn with_no_error(&self, fixtures: &[Fixture]) -> Vec<Fixture> {
        let shows_error = |(path, bytes): (&PathBuf, &Vec<u8>)| {
            (self.is_error)(path, &String::from_utf8_lossy(bytes))
        };
        fixtures.iter().filter(|fixture| !fixture.iter().any(shows_error)).cloned().collect()
    }

    /// With these fixtures added for the while.
    fn golden_regions(&self, added: &[&[Fixture]]) -> f64 {
        let added = added.concat();
        for (path, bytes) in added.iter().flatten() {
            write(self.root.join(path), bytes);
        }
        let regions = self.json("coverage")["totals"]["regions"]["golden"].as_f64().unwrap();
        self.remove(&added);
        regions
    }

    fn remove(&self, fixtures: &[Fixture]) {
        for fixture in fixtures {
            let paths: Vec<_> = fixture.keys().map(|path| self.root.join(path)).collect();
            for path in &paths {
                fs::remove_file(path).unwrap();
            }
            if has_own_folder(fixture) {
                fs::remove_dir_all(paths[0].parent().unwrap()).unwrap();
            }
        }
    }
}

fn has_own_folder(fixture: &Fixture) -> bool {
    fixture.keys().any(|path| path.ends_with("source.lua"))
}

/// The same fixture, with a name and a number that no dropped one has.
fn renamed(fixture: Fixture) -> Fixture {
    let marked =
        |path: &Path| path.with_file_name(format!("9{}", path.file_name().unwrap().display()));
    let has_folder = has_own_folder(&fixture);
    let rename = |path: PathBuf| {
        if has_folder {
            marked(path.parent().unwrap()).join(path.file_name().unwrap())
        } else {
            marked(&path)
        }
    };
    fixture.into_iter().map(|(path, bytes)| (rename(path), bytes)).collect()
}
