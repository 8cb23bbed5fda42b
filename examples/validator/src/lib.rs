//! Writes a Markdown table, with a fault that its golden does not show.

/// Turns lines of `command: purpose` into a table.
///
/// The fault: a `|` in a cell is not escaped, so Markdown starts a new cell there and drops the last.
pub fn table(listing: &str) -> String {
    let mut table = "| command | purpose |\n|---|---|\n".to_owned();
    for (command, purpose) in listing.lines().filter_map(|line| line.split_once(": ")) {
        table += &format!("| {command} | {purpose} |\n");
    }
    table
}
