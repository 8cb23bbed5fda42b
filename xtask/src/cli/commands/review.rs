//! `review`, `accept` and `reject`

use std::io::IsTerminal;

use anyhow::{Result, bail};
use serde_json::json;

use crate::cli::args::{self, Format};
use crate::cli::context::Context;
use crate::cli::edit_suggestion;
use crate::cli::review_dialogue::converse;
use crate::cli::search_setup::read_input;
use crate::cli::stdout::{print, terminal_width};
use crate::output::review::{decisions, left_out, listing};
use crate::output::{Detail, Doc};
use crate::review::pending;
use crate::review::queue::{Decisions, ReviewGroup, groups, select};
use crate::suggest::Edit;
use crate::support::exit::Exit;
use crate::support::ui;

pub fn review(context: &Context, args: &args::Review) -> Result<Exit> {
    let which = if is_edit(args) { vec![edit(context, args)?] } else { args.which.clone() };
    let found = pending::find(&context.project, &context.reports().path)?;
    let chosen = select(&context.project, &found.waiting, &which)?;
    let groups = groups(&chosen);
    if is_interactive(context) && !groups.is_empty() {
        let exit = in_dialogue(context, &groups)?;
        let mut doc = Doc::default();
        left_out(&mut doc, &chosen, found.insta);
        return print(&doc.to_terminal(terminal_width())).map(|()| exit);
    }
    let edits: Vec<_> = groups.iter().map(|group| &group.edits).collect();
    let outdated = chosen.iter().filter(|waiting| waiting.outdated_by.is_some());
    let outdated: Vec<_> = outdated.map(|waiting| &waiting.revision.path).collect();
    let detail = if args.which.is_empty() { Detail::Brief } else { Detail::All };
    context.finish(Exit::Done, &json!({ "groups": edits, "outdated": outdated }), || {
        listing(&chosen, &groups, found.insta, detail)
    })
}

pub fn is_edit(args: &args::Review) -> bool {
    args.name.is_some() || args.input.is_some()
}

pub fn is_interactive(context: &Context) -> bool {
    context.format == Format::Table
        && std::io::stdin().is_terminal()
        && std::io::stdout().is_terminal()
}

/// Returns the path of the edited suggestion.
fn edit(context: &Context, args: &args::Review) -> Result<String> {
    let found = pending::find(&context.project, &context.reports().path)?;
    let chosen = select(&context.project, &found.waiting, &args.which)?;
    let only = if let [only] = chosen[..] { only.stored_suggestion() } else { None };
    let Some(stored) = only else {
        bail!(
            "--name and --input are for one suggestion. `{} review` lists them",
            ui::invocation()
        );
    };
    let edit =
        Edit { name: args.name.clone(), input: args.input.as_deref().map(read_input).transpose()? };
    Ok(edit_suggestion::apply(context, stored, edit)?.fixture.into())
}

fn in_dialogue(context: &Context, shown: &[ReviewGroup]) -> Result<Exit> {
    let (mut decided, remaining) = converse(context, shown)?;
    decided.write_missing_goldens(&context.project, || context.copy())?;
    if remaining.is_empty() || !decided.is_empty() {
        print(&decisions(&decided).to_terminal(terminal_width()))?;
    }
    let Some(edited) = remaining.first() else { return Ok(exit(&decided)) };
    let found = pending::find(&context.project, &context.reports().path)?;
    let waiting: Vec<_> =
        found.waiting.iter().filter(|waiting| remaining.contains(&waiting.revision.path)).collect();
    let mut groups = groups(&waiting);
    groups.sort_by_key(|group| !group.edits.goldens.contains(edited));
    let later = in_dialogue(context, &groups)?;
    Ok(if decided.outdated.is_empty() { later } else { exit(&decided) })
}

pub fn accept(context: &Context, args: &args::Decide) -> Result<Exit> {
    let found = pending::find(&context.project, &context.reports().path)?;
    let mut decided = Decisions::default();
    let mut chosen = select(&context.project, &found.waiting, &args.which)?;
    if args.which.is_empty() {
        chosen.retain(
            |waiting| if waiting.suggestion().is_some() { args.suggestions } else { args.all },
        );
    }
    if args.all && !args.suggestions {
        decided.suggestions_left =
            found.waiting.iter().filter(|waiting| waiting.suggestion().is_some()).count() as u64;
    }
    decided.accept(&context.project, &chosen)?;
    decided.write_missing_goldens(&context.project, || context.copy())?;
    context.finish(exit(&decided), &decided, || decisions(&decided))
}

fn exit(decided: &Decisions) -> Exit {
    if decided.outdated.is_empty() { Exit::Done } else { Exit::BadInput }
}

pub fn reject(context: &Context, args: &args::Decide) -> Result<Exit> {
    let found = pending::find(&context.project, &context.reports().path)?;
    let mut decided = Decisions::default();
    let mut chosen = select(&context.project, &found.waiting, &args.which)?;
    if args.suggestions && !args.all {
        chosen.retain(|waiting| waiting.suggestion().is_some());
    }
    decided.reject(&chosen)?;
    context.finish(Exit::Done, &decided, || decisions(&decided))
}
