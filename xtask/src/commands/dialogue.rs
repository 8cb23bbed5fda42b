//! `review` in a terminal.

use anyhow::Result;
use console::{Key, Term};

use super::{print, terminal_width};
use crate::goldens::queue::{Decisions, Group};
use crate::project::Project;
use crate::render::review::question;

/// One key for each group. Each decision takes effect at once, so quitting loses none.
pub fn converse<'a>(project: &Project, groups: &[Group<'a>]) -> Result<Decisions<'a>> {
    let (terminal, mut decisions) = (Term::stdout(), Decisions::default());
    for (index, group) in groups.iter().enumerate() {
        let mut in_full = false;
        let key = loop {
            print(&(question(groups, index, in_full).to_terminal(terminal_width()) + "\n"))?;
            match read_choice(&terminal)? {
                'e' => in_full = true,
                key => break key,
            }
        };
        match key {
            'a' => decisions.accept(project, &group.members)?,
            'r' => decisions.reject(&group.members)?,
            'q' => break,
            _ => {}
        }
    }
    Ok(decisions)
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
