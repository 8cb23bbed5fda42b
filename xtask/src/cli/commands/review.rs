//! `review`, `accept` and `reject`

use std::io::IsTerminal;

use anyhow::Result;
use serde_json::json;

use crate::cli::args::{self, Format};
use crate::cli::context::Context;
use crate::cli::review_dialogue::converse;
use crate::cli::stdout::{print, terminal_width};
use crate::output::Detail;
use crate::output::review::{decisions, left_out, listing};
use crate::review::pending;
use crate::review::queue::{Decisions, groups, select};
use crate::support::exit::Exit;

pub fn review(context: &Context, args: &args::Review) -> Result<Exit> {
    let found = pending::find(&context.project, &context.reports().path)?;
    let chosen = select(&context.project, &found.waiting, &args.which)?;
    let groups = groups(&chosen);
    let interactive = context.format == Format::Table
        && std::io::stdin().is_terminal()
        && std::io::stdout().is_terminal();
    if interactive && !groups.is_empty() {
        let decided = converse(&context.project, &groups)?;
        let mut doc = decisions(&decided);
        left_out(&mut doc, &chosen, found.insta);
        return print(&doc.to_terminal(terminal_width())).map(|()| exit(&decided));
    }
    let edits: Vec<_> = groups.iter().map(|group| &group.edits).collect();
    let outdated = chosen.iter().filter(|waiting| waiting.outdated_by.is_some());
    let outdated: Vec<_> = outdated.map(|waiting| &waiting.revision.path).collect();
    context.print(&json!({ "groups": edits, "outdated": outdated }), || {
        listing(
            &chosen,
            &groups,
            found.insta,
            if args.which.is_empty() { Detail::Brief } else { Detail::All },
        )
    })?;
    Ok(Exit::Done)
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
    context.print(&decided, || decisions(&decided))?;
    Ok(exit(&decided))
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
    context.print(&decided, || decisions(&decided))?;
    Ok(Exit::Done)
}
