//! `review` in a terminal.

use anyhow::Result;
use camino::Utf8PathBuf;
use console::{Key, Term};

use super::context::Context;
use super::edit_suggestion;
use super::stdout::{print, terminal_width};
use crate::output::Detail;
use crate::output::review::question;
use crate::review::queue::{Decisions, ReviewGroup};
use crate::review::suggestions::StoredSuggestion;
use crate::suggest::Edit;
use crate::support::ui;

/// One key for each group. Each decision takes effect at once, so quitting loses none.
///
/// An edit of a suggestion changes what is waiting. Then this ends early, and returns the goldens that are
/// still to be shown, with the edited one first.
pub fn converse<'a>(
    context: &Context,
    groups: &[ReviewGroup<'a>],
) -> Result<(Decisions<'a>, Vec<Utf8PathBuf>)> {
    let (terminal, mut decisions) = (Term::stdout(), Decisions::default());
    for (index, group) in groups.iter().enumerate() {
        let (mut detail, suggestion) = (Detail::Brief, group.members[0].stored_suggestion());
        let keys = if suggestion.is_some() { "arseniq" } else { "arseq" };
        loop {
            print(&(question(groups, index, detail).to_terminal(terminal_width()) + "\n"))?;
            match (read_choice(&terminal, keys)?, suggestion) {
                ('e', _) => detail = Detail::All,
                (key @ ('n' | 'i'), Some(stored)) => match edit(context, &terminal, key, stored) {
                    Ok(golden) => {
                        let later = groups[index + 1..]
                            .iter()
                            .flat_map(|group| group.edits.goldens.iter().cloned());
                        return Ok((decisions, [golden].into_iter().chain(later).collect()));
                    }
                    Err(error) => ui::error(format_args!("{error:#}")),
                },
                ('a', _) => break decisions.accept(&context.project, &group.members)?,
                ('r', _) => break decisions.reject(&group.members)?,
                ('q', _) => return Ok((decisions, Vec::new())),
                _ => break,
            }
        }
    }
    Ok((decisions, Vec::new()))
}

/// Returns the golden of the edited suggestion.
fn edit(
    context: &Context,
    terminal: &Term,
    key: char,
    stored: &StoredSuggestion,
) -> Result<Utf8PathBuf> {
    let edit = if key == 'n' {
        terminal.write_str("New name: ")?;
        Edit { name: Some(terminal.read_line()?), input: None }
    } else {
        Edit { name: None, input: Some(edit_suggestion::in_editor(&stored.suggestion)?) }
    };
    Ok(edit_suggestion::apply(context, stored, edit)?.golden)
}

fn read_choice(terminal: &Term, keys: &str) -> Result<char> {
    loop {
        match terminal.read_key()? {
            Key::Char(key) if keys.contains(key) => return Ok(key),
            Key::Escape | Key::CtrlC | Key::Char('\x04') => return Ok('q'),
            _ => {}
        }
    }
}
