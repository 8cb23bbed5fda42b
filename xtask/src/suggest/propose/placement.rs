//! Giving confirmed inputs their files, in the layout of the fixtures that they go beside.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use goldcov::tool::InputGlob;
use goldcov::tool::protocol::{SuiteInfo, WORKER_INPUT_VAR};

use super::confirm::Confirmed;
use super::naming::NameIdeas;
use crate::model::report::{Content, LeftToDo, Suggestion};
use crate::suggest::loops::{NewFixture, rehearse};
use crate::suggest::run::{Subjects, WorkerPool};
use crate::suggest::subject::{SubjectKind, Turn};
use crate::suggest::trial::TrialOutcome;

const MAX_NAMES: usize = 1000;
/// An output with more lines than this will not be read, however short they are.
const MAX_READABLE_LINES: usize = 500;

pub enum Naming {
    Ideas(NameIdeas),
    Given(String),
}

/// Where a new fixture goes, relative to the root.
struct Files {
    name: String,
    input: Utf8PathBuf,
    options: BTreeMap<Utf8PathBuf, Content>,
    goldens: BTreeMap<Utf8PathBuf, Content>,
    /// Those for which the test gave no output.
    unwritten_goldens: Vec<Utf8PathBuf>,
    left_to_do: Option<LeftToDo>,
    failure: Option<String>,
}

struct Placer<'a> {
    subjects: &'a Subjects<'a>,
    /// A loop's fixtures have different names even in different folders, so that their goldens can be told apart.
    names: HashSet<String>,
    paths: HashSet<Utf8PathBuf>,
    /// The names in each folder, with those that have been given out.
    neighbours: HashMap<Utf8PathBuf, Vec<String>>,
}

/// One for each draft, which does not yet say what it gains. An error says why it cannot be a fixture.
pub fn suggestions_of(
    subjects: &Subjects,
    drafts: &[(&Confirmed, Naming)],
) -> Result<Vec<Result<Suggestion, String>>> {
    let (names, paths, neighbours) = Default::default();
    let mut placer = Placer { subjects, names, paths, neighbours };
    let mut placed = drafts
        .iter()
        .map(|(input, naming)| placer.place(input, naming))
        .collect::<Result<Vec<_>>>()?;
    try_in_place(subjects, drafts, &mut placed)?;
    let complete = |((input, _), files): (&(&Confirmed, _), Result<Files, String>)| {
        Ok(suggestion(subjects, input, files?))
    };
    Ok(drafts.iter().zip(placed).map(complete).collect())
}

impl Placer<'_> {
    fn place(&mut self, confirmed: &Confirmed, naming: &Naming) -> Result<Result<Files, String>> {
        let (seed, root) = (&confirmed.input.seed, &self.subjects.project().root);
        let subject = &self.subjects.all[seed.subject];
        let folder =
            subject.turn().map_or(seed.path.parent().unwrap_or(root), |turn| turn.host().folder());
        let neighbours =
            self.neighbours.entry(folder.to_owned()).or_insert_with(|| match subject.turn() {
                Some(turn) => turn.host().peer_names().into_iter().map(str::to_owned).collect(),
                None => stems_in(&root.join(folder), seed.path.extension()),
            });
        let names: Box<dyn Iterator<Item = String>> = match naming {
            Naming::Given(name) => Box::new([name.clone()].into_iter()),
            Naming::Ideas(ideas) => Box::new(ideas.names(
                &confirmed.input.bytes,
                &Vec::from_iter(neighbours.iter().map(String::as_str)),
            )),
        };
        for name in names
            .take(MAX_NAMES)
            .filter(|name| subject.turn().is_none() || !self.names.contains(name))
        {
            let files = match &subject.kind {
                SubjectKind::Suite(info) => in_suite(self.subjects, info, confirmed, name),
                SubjectKind::Loop(turn) => Some(in_loop(root, turn, confirmed, name)?),
            };
            let Some(files) = files.filter(|files| files.paths().all(|path| path.is_relative()))
            else {
                return Ok(Err(
                    "no new file inside the root would match the suite's glob".to_owned()
                ));
            };
            let entry = subject
                .turn()
                .and_then(|turn| turn.host().name.rename(turn.host().entry(), &files.name));
            if files.paths().chain(&entry).all(|path| {
                root.join(path).symlink_metadata().is_err() && !self.paths.contains(path)
            }) {
                self.paths.extend(files.paths().cloned());
                self.names.insert(files.name.clone());
                neighbours.push(files.name.clone());
                return Ok(Ok(files));
            }
        }
        Ok(Err("there already is a fixture of that name".to_owned()))
    }
}

impl Files {
    fn paths(&self) -> impl Iterator<Item = &Utf8PathBuf> {
        let goldens = self.goldens.keys().chain(&self.unwritten_goldens);
        [&self.input].into_iter().chain(self.options.keys()).chain(goldens)
    }
}

fn stems_in(folder: &Utf8Path, extension: Option<&str>) -> Vec<String> {
    let entries = folder
        .read_dir_utf8()
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| entry.path().extension() == extension);
    entries.filter_map(|entry| Some(entry.path().file_stem()?.to_owned())).collect()
}

/// `None` if the suite's glob matches no new file of this name.
fn in_suite(
    subjects: &Subjects,
    info: &SuiteInfo,
    confirmed: &Confirmed,
    name: String,
) -> Option<Files> {
    let (glob, project) = (InputGlob::of(info).ok()?, subjects.project());
    let neighbour = confirmed.input.seed.path.strip_prefix(project.shown(&info.folder)).ok()?;
    let extension =
        neighbour.extension().map(|extension| format!(".{extension}")).unwrap_or_default();
    let by_pattern =
        Utf8Path::new(&info.pattern).file_name()?.replacen('*', &name, 1).replace('*', "");
    let paths = [
        neighbour.with_file_name(format!("{name}{extension}")),
        neighbour.with_file_name(by_pattern),
        neighbour.parent()?.with_file_name(&name).join(neighbour.file_name()?),
    ];
    // A rule such as `{dir}/out.nix` has room for only one input in each folder.
    let fits = |path: &String| {
        path.contains(&name)
            && !path.contains('*')
            && glob.matches(path)
            && (path == neighbour.as_str()
                || glob.goldens.path(path, None) != glob.goldens.path(neighbour.as_str(), None))
    };
    let path = paths.iter().map(|path| path.as_str().replace('\\', "/")).find(fits)?;
    let goldens = confirmed.outputs.iter().map(|output| {
        (
            project.shown(&glob.goldens.path(&path, output.name.as_deref())),
            Content(output.bytes.clone()),
        )
    });
    let (input, goldens) = (project.shown(&info.folder.join(&path)), goldens.collect());
    Some(Files {
        name,
        input,
        options: BTreeMap::new(),
        goldens,
        unwritten_goldens: Vec::new(),
        left_to_do: None,
        failure: None,
    })
}

/// The goldens are what the host's would hold, until a rehearsal shows better.
fn in_loop(root: &Utf8Path, turn: &Turn, confirmed: &Confirmed, name: String) -> Result<Files> {
    let host = turn.host();
    let renamed = |path: &Utf8Path| host.name.rename(path, &name);
    let (mut options, mut goldens) = (BTreeMap::new(), BTreeMap::new());
    for path in &host.options {
        let content =
            std::fs::read(root.join(path)).with_context(|| format!("cannot read {path}"))?;
        options.extend(renamed(path).map(|path| (path, Content(content))));
    }
    for output in &confirmed.outputs {
        let path = output.name.as_deref().map_or(&*host.goldens[0], Utf8Path::new);
        goldens.extend(renamed(path).map(|path| (path, Content(output.bytes.clone()))));
    }
    let input = renamed(&host.input).context("a host's input has its name")?;
    let left_to_do = if turn.goldens.are_written { None } else { Some(LeftToDo::Goldens) };
    let mut unwritten_goldens: Vec<_> =
        host.goldens.iter().filter_map(|path| renamed(path)).collect();
    unwritten_goldens.retain(|path| !turn.goldens.are_written && !goldens.contains_key(path));
    Ok(Files { name, input, options, goldens, unwritten_goldens, left_to_do, failure: None })
}

/// Runs each input under its own path, wherever that could matter.
fn try_in_place(
    subjects: &Subjects,
    drafts: &[(&Confirmed, Naming)],
    placed: &mut [Result<Files, String>],
) -> Result<()> {
    let (mut indices, mut fixtures, mut refusals) = (Vec::new(), Vec::new(), Vec::new());
    for (index, ((confirmed, _), files)) in drafts.iter().zip(&*placed).enumerate() {
        let Ok(files) = files else { continue };
        match &subjects.all[confirmed.input.seed.subject].kind {
            SubjectKind::Suite(info)
                if info.takes_path && !has_same_output_at(subjects, confirmed, &files.input)? =>
            {
                refusals.push((index, format!("its output would be another at {}", files.input)));
            }
            SubjectKind::Loop(turn)
                if turn.goldens.are_written && turn.goldens.complaint.is_none() =>
            {
                indices.push(index);
                fixtures.push(NewFixture {
                    host: turn.host(),
                    name: &files.name,
                    input: (&files.input, &confirmed.content),
                    options: files.options.iter().map(borrowed).collect(),
                    goldens: files.goldens.iter().map(borrowed).collect(),
                    at_first: turn.goldens.at_first,
                });
            }
            _ => {}
        }
    }
    for (index, rehearsed) in
        indices.into_iter().zip(rehearse(&subjects.launcher, subjects.code.run, &fixtures)?)
    {
        let Ok(files) = &mut placed[index] else { continue };
        if let Some(failure) = rehearsed.failure {
            refusals.push((index, failure));
            continue;
        }
        if rehearsed.was_read && !rehearsed.goldens.is_empty() {
            files.goldens.retain(|_, output| output.0.is_empty());
            files
                .goldens
                .extend(rehearsed.goldens.into_iter().map(|(path, bytes)| (path, Content(bytes))));
        }
        if rehearsed.failure_with_any.is_some() {
            (files.left_to_do, files.failure) =
                (Some(LeftToDo::Failure), rehearsed.failure_with_any);
        } else if !rehearsed.was_read {
            files.left_to_do = Some(LeftToDo::Test);
        }
    }
    for (index, files) in placed.iter().enumerate() {
        if files.as_ref().is_ok_and(|files| files.goldens.is_empty()) {
            refusals
                .push((index, "the test writes no golden for it under its own name".to_owned()));
        }
    }
    for (index, reason) in refusals {
        placed[index] = Err(reason);
    }
    Ok(())
}

fn borrowed<'a>((path, content): (&'a Utf8PathBuf, &'a Content)) -> (&'a Utf8Path, &'a [u8]) {
    (path, &content.0)
}

fn has_same_output_at(subjects: &Subjects, confirmed: &Confirmed, path: &Utf8Path) -> Result<bool> {
    let there =
        subjects.launcher.with_variable(WORKER_INPUT_VAR, subjects.project().root.join(path));
    let timeout = there.executor.options.timeout;
    let trial = WorkerPool::of_build(subjects, there, &[]).pin(&confirmed.input, None, timeout)?;
    Ok(trial.outcome == TrialOutcome::Ran(confirmed.outputs.clone()))
}

fn suggestion(subjects: &Subjects, confirmed: &Confirmed, mut files: Files) -> Suggestion {
    let (seed, limit) = (&confirmed.input.seed, subjects.project().config.max_golden_bytes);
    let oversized = files.goldens.values().any(|Content(bytes)| {
        bytes.len() as u64 > limit || memchr::memchr_iter(b'\n', bytes).count() > MAX_READABLE_LINES
    });
    let (golden, output) = files.goldens.pop_first().expect("one with none was refused");
    Suggestion {
        suite: subjects.all[seed.subject].name.clone(),
        fixture: files.input,
        name: files.name,
        beside: seed.path.clone(),
        input: Content(confirmed.content.clone()),
        options: files.options,
        golden,
        output,
        other_goldens: files.goldens,
        unwritten_goldens: files.unwritten_goldens,
        oversized,
        left_to_do: files.left_to_do,
        failure: files.failure,
        flags: subjects.code.run.info.flags.clone(),
        ..Suggestion::default()
    }
}
