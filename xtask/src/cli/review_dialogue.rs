//! `review` in a terminal.

use anyhow::Result;
use console::{Key, Term};

use super::stdout::{print, terminal_width};
use crate::output::Detail;
use crate::output::review::question;
use crate::review::queue::{Decisions, ReviewGroup};
use crate::workspace::project::Project;

/// One key for each group. Each decision takes effect at once, so quitting loses none.
pub fn converse<'a>(project: &Project, groups: &[ReviewGroup<'a>]) -> Result<Decisions<'a>> {
    let (terminal, mut decisions) = (Term::stdout(), Decisions::default());
    for (index, group) in groups.iter().enumerate() {
        let mut detail = Detail::Brief;
        let key = loop {
            print(&(question(groups, index, detail).to_terminal(terminal_width()) + "\n"))?;
            match read_choice(&terminal)? {
                'e' => detail = Detail::All,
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
