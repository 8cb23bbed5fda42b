//! `review`, `accept` and `reject`

use std::io::IsTerminal;

use anyhow::{Result, bail};
use camino::Utf8Path;
use console::{Key, Term};
use serde_json::json;

use super::{Context, print, terminal_width};
use crate::cli::{self, Format};
use crate::exit::Exit;
use crate::goldens::edits::group;
use crate::goldens::pending::{self, Waiting};
use crate::project::current_dir;
use crate::render::{self, Doc, Line, count};
use crate::report::EditGroup;

const EDITS_AT_A_GLANCE: usize = 8;

/// All that is pending.
struct Queue {
    waiting: Vec<Waiting>,
}

/// What was decided.
#[derive(Default, serde::Serialize)]
struct Tally<'a> {
    accepted: Vec<&'a Utf8Path>,
    rejected: Vec<&'a Utf8Path>,
    /// Asked for, but left as they are.
    outdated: Vec<&'a Utf8Path>,
}

pub fn review(context: &Context, args: &cli::Review) -> Result<Exit> {
    let queue = Queue { waiting: pending::find(&context.project, &context.reports()?)? };
    let chosen = queue.select(context, &args.which)?;
    let (groups, outdated) =
        (groups(&chosen), chosen.iter().filter(|waiting| waiting.outdated_by.is_some()));
    let interactive = context.global.format == Format::Table
        && std::io::stdin().is_terminal()
        && std::io::stdout().is_terminal();
    if interactive && !groups.is_empty() {
        let tally = converse(&groups)?;
        let mut doc = tally.describe();
        doc.lines(outdated.map(|waiting| outdated_line(waiting)));
        doc.lines(insta_line(context));
        return print(&doc.to_terminal(terminal_width())).map(|()| Exit::Done);
    }
    let listed: Vec<_> = groups.iter().map(|(group, _)| group).collect();
    context.print(&json!({ "groups": listed, "outdated": outdated.clone().map(|waiting| &waiting.revision.path).collect::<Vec<_>>() }), || {
        let mut doc = Doc::default();
        let total: usize = groups.iter().map(|(_, members)| members.len()).sum();
        doc.line(if groups.is_empty() { "Nothing to review.".to_owned() } else { format!("{} in {}.", count(total as u64, "pending golden"), count(groups.len() as u64, "group")) });
        groups.iter().for_each(|(group, members)| show(&mut doc, group, members, !args.which.is_empty()));
        doc.lines(caution(&chosen));
        doc.lines(outdated.map(|waiting| outdated_line(waiting)));
        doc.lines(insta_line(context));
        if let Some((first, _)) = groups.first() {
            let command = |verb| Line::new().command(format_args!("{verb} {}", first.id));
            doc.line(Line::new().strong("Next:").text(" ").then(command("accept")).text(" or ").code("reject").text(". ").then(command("review")).text(" shows each diff of a group."));
        }
        doc
    })?;
    Ok(Exit::Done)
}

pub fn accept(context: &Context, args: &cli::Decide) -> Result<Exit> {
    decide(context, args, true)
}

pub fn reject(context: &Context, args: &cli::Decide) -> Result<Exit> {
    decide(context, args, false)
}

fn decide(context: &Context, args: &cli::Decide, accept: bool) -> Result<Exit> {
    let queue = Queue { waiting: pending::find(&context.project, &context.reports()?)? };
    let mut tally = Tally::default();
    tally.decide(&queue.select(context, &args.which)?, accept)?;
    context.print(&tally, || tally.describe())?;
    Ok(if tally.outdated.is_empty() || args.all { Exit::Done } else { Exit::BadInput })
}

impl Queue {
    /// What the ids and paths name or, with none, everything. One that names nothing is an error.
    fn select(&self, context: &Context, which: &[String]) -> Result<Vec<&Waiting>> {
        let all: Vec<_> = self.waiting.iter().collect();
        if which.is_empty() {
            return Ok(all);
        }
        let (groups, here) = (groups(&all), current_dir()?);
        let mut chosen = Vec::new();
        for word in which {
            let before = chosen.len();
            let paths = [context.project.relative(&here.join(word)), word.into()];
            let is_named = |waiting: &&&Waiting| {
                paths.iter().any(|path| {
                    waiting.revision.path.starts_with(path)
                        || [
                            format!("{path}.golden").as_str(),
                            path.as_str().trim_end_matches(".new"),
                        ]
                        .contains(&waiting.revision.path.as_str())
                })
            };
            match groups.iter().find(|(group, _)| group.id == *word) {
                Some((_, members)) => chosen.extend(members),
                None => chosen.extend(all.iter().filter(is_named).filter(|_| !word.is_empty())),
            }
            if chosen.len() == before {
                bail!(
                    "nothing pending matches `{word}`. `{} review` lists the groups",
                    crate::ui::invocation()
                );
            }
        }
        chosen.sort_by_key(|waiting: &&Waiting| &waiting.revision.path);
        chosen.dedup_by_key(|waiting| &waiting.revision.path);
        Ok(chosen)
    }
}

/// The groups of those that are not outdated, each with its members.
fn groups<'a>(waiting: &[&'a Waiting]) -> Vec<(EditGroup, Vec<&'a Waiting>)> {
    let current: std::collections::BTreeMap<_, _> = waiting
        .iter()
        .filter(|waiting| waiting.outdated_by.is_none())
        .map(|&waiting| (&waiting.revision.path, waiting))
        .collect();
    let with_members = |group: EditGroup| {
        let members = group.goldens.iter().map(|path| current[path]).collect();
        (group, members)
    };
    group(current.values().map(|waiting| &waiting.revision).collect::<Vec<_>>())
        .into_iter()
        .map(with_members)
        .collect()
}

/// A group with the diff of one member or, `in_full`, of each.
fn show(doc: &mut Doc, group: &EditGroup, members: &[&Waiting], in_full: bool) {
    if let Some(suggestion) = members[0].suggestion() {
        return render::search::suggestion(
            doc,
            Line::new().strong(&group.id).text(" suggestion "),
            suggestion,
            in_full,
        );
    }
    let head = Line::new().strong(&group.id).text(" ").then(render::edits::head(group));
    doc.entry(
        head,
        render::edits::details(group, if in_full { usize::MAX } else { EDITS_AT_A_GLANCE }),
    );
    for waiting in members.iter().take(if in_full { usize::MAX } else { 1 }) {
        let title = if members.len() > 1 {
            format!("@@ {}\n", waiting.revision.path)
        } else {
            String::new()
        };
        doc.diff(title + &waiting.revision.diff());
    }
}

fn caution(shown: &[&Waiting]) -> Option<Line> {
    shown
        .iter()
        .any(|waiting| waiting.suggestion().is_some())
        .then(|| render::search::CAUTION.into())
}

/// insta's pending snapshots are in its own format, so they are left to its own tool.
fn insta_line(context: &Context) -> Option<Line> {
    let files = context.project.files();
    let pending =
        files.filter(|entry| entry.file_name().as_encoded_bytes().ends_with(b".snap.new")).count();
    (pending > 0).then(|| {
        Line::from(format!("insta has {}: ", count(pending as u64, "pending snapshot")))
            .code("cargo insta review")
    })
}

fn outdated_line(waiting: &Waiting) -> Line {
    let line =
        Line::new().alarm("Outdated:").text(" ").name(&waiting.revision.path).text(", since ");
    line.names(&waiting.outdated_by).text(if waiting.suggestion().is_some() {
        " has changed. Reject it, or search again."
    } else {
        " has changed. Run the tests again."
    })
}

/// One key for each group. Each decision takes effect at once, so quitting loses none.
fn converse<'a>(groups: &[(EditGroup, Vec<&'a Waiting>)]) -> Result<Tally<'a>> {
    let (terminal, mut tally) = (Term::stdout(), Tally::default());
    for (number, (group, members)) in (1..).zip(groups) {
        let mut in_full = false;
        let key = loop {
            let mut doc = Doc::default();
            doc.heading(format!("Group {number} of {}", groups.len()));
            show(&mut doc, group, members, in_full);
            doc.lines(caution(members));
            let choice = |key: &str, rest: &str| Line::new().strong(format!("[{key}]")).text(rest);
            let all = if members.len() > 1 {
                format!("ccept all {}  ", members.len())
            } else {
                "ccept  ".to_owned()
            };
            doc.line(
                choice("a", &all)
                    .then(choice("r", "eject  "))
                    .then(choice("s", "kip  "))
                    .then(choice("e", "xpand  "))
                    .then(choice("q", "uit")),
            );
            print(&(doc.to_terminal(terminal_width()) + "\n"))?;
            match read_choice(&terminal)? {
                'e' => in_full = true,
                key => break key,
            }
        };
        match key {
            'q' => break,
            's' => {}
            _ => tally.decide(members, key == 'a')?,
        }
    }
    Ok(tally)
}

fn read_choice(terminal: &Term) -> Result<char> {
    loop {
        match terminal.read_key()? {
            Key::Char(key) if "arseq".contains(key) => return Ok(key),
            Key::Escape | Key::CtrlC | Key::Char('\x04') => return Ok('q'),
            _ => {}
        }
    }
}

impl<'a> Tally<'a> {
    fn decide(&mut self, chosen: &[&'a Waiting], accept: bool) -> Result<()> {
        for waiting in chosen {
            let list = match accept {
                true if waiting.accept()? => &mut self.accepted,
                true => &mut self.outdated,
                false => waiting.reject().map(|()| &mut self.rejected)?,
            };
            list.push(&waiting.revision.path);
        }
        Ok(())
    }

    fn describe(&self) -> Doc {
        let mut doc = Doc::default();
        for (verb, paths) in [("Accepted", &self.accepted), ("Rejected", &self.rejected)]
            .into_iter()
            .filter(|(_, paths)| !paths.is_empty())
        {
            doc.line(
                Line::new()
                    .strong(format!("{verb} {}:", count(paths.len() as u64, "golden")))
                    .text(" ")
                    .some_names(paths, 3),
            );
        }
        doc.lines(self.outdated.iter().map(|path| {
            Line::new()
                .alarm("Not accepted:")
                .text(" ")
                .name(path)
                .text(", whose input, code or golden has changed since. Run the tests again.")
        }));
        if doc.blocks.is_empty() {
            doc.line("Nothing was changed.");
        }
        doc
    }
}
