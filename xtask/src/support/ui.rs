//! Progress and messages, all on stderr.

use std::fmt::Display;
use std::io::{IsTerminal, Write};
use std::sync::OnceLock;

use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressStyle};

use super::redact;
pub use goldcov::tool::shell_word;

static INVOCATION: OnceLock<&str> = OnceLock::new();

/// How the user starts this tool, for the commands that it suggests.
pub fn invocation() -> &'static str {
    INVOCATION.get().unwrap_or(&"cargo goldcov")
}

pub fn set_invocation(invocation: &'static str) {
    INVOCATION.get_or_init(|| invocation);
}

/// A step, in the style of cargo's own.
pub fn status(verb: &str, message: impl Display) {
    let style = AnsiColor::Green.on_default().bold();
    say(format_args!("{style}{verb:>12}{style:#} {message}"));
}

pub fn warn(message: impl Display) {
    labelled(AnsiColor::Yellow.on_default().bold(), "warning", message);
}

pub fn error(message: impl Display) {
    labelled(AnsiColor::Red.on_default().bold(), "error", message);
}

fn labelled(style: Style, label: &str, message: impl Display) {
    say(format_args!("{style}{label}{style:#}: {message}"));
}

/// A line. With stderr closed there is nobody to tell, so errors are dropped.
pub fn say(message: impl Display) {
    let _ = writeln!(anstream::stderr(), "{}", redact::text(&message.to_string()));
}

/// What another program printed, as it is but for secrets.
pub fn relay(output: &[u8]) {
    let _ = std::io::stderr().write_all(&redact::bytes(output));
}

/// Whether stderr takes colours.
pub fn has_colours() -> bool {
    anstream::AutoStream::choice(&std::io::stderr()) != anstream::ColorChoice::Never
}

/// A bar that shows only in a terminal.
pub fn progress(verb: &'static str, length: u64) -> ProgressBar {
    if !std::io::stderr().is_terminal() {
        return ProgressBar::hidden();
    }
    let style =
        ProgressStyle::with_template("{prefix:>12.cyan.bold} [{bar:25}] {pos}/{len} {wide_msg}");
    ProgressBar::new(length)
        .with_prefix(verb)
        .with_style(style.expect("a valid template").progress_chars("=> "))
}

/// A name or a quote with anything that a terminal would obey spelled out.
pub fn printable(text: &str) -> String {
    goldcov::tool::visible(text, false)
}

/// One line of status that shows only in a terminal, and goes when it is dropped.
pub fn ticker(verb: &'static str) -> ProgressBar {
    progress(verb, 0).with_style(
        ProgressStyle::with_template("{prefix:>12.cyan.bold} {wide_msg}")
            .expect("a valid template"),
    )
}
