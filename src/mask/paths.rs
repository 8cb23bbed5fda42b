//! Finding a folder's path in text, and not the paths that merely look like it.

use std::ops::Range;
use std::path::Path;

/// The ways in which a program may print `folder`. None for the file system's root, which starts every path.
pub fn spellings(folder: &Path) -> Vec<String> {
    let mut spellings = Vec::new();
    for path in [Some(folder.components().collect()), folder.canonicalize().ok()]
        .into_iter()
        .flatten()
        .filter(|path| path.is_absolute() && path.parent().is_some())
    {
        let text = path.to_string_lossy();
        let text = text.trim_start_matches(r"\\?\");
        spellings.extend([text.to_owned(), text.replace('\\', r"\\"), text.replace('\\', "/")]);
    }
    spellings.sort();
    spellings.dedup();
    spellings
}

/// A `unique` folder has a random name, so whatever comes before it, it is meant.
pub fn find(bytes: &[u8], folder: &str, unique: bool) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    // This search is the standard library's own, and so is fast even in an unoptimised build.
    if !bytes.contains(&folder.as_bytes()[0]) {
        return found;
    }
    let mut offset = 0;
    for chunk in bytes.utf8_chunks() {
        let text = chunk.valid();
        if text.contains(folder) {
            let whole = text.match_indices(folder).filter(|(at, _)| {
                (unique || starts_path(&text[..*at])) && ends_name(&text[at + folder.len()..])
            });
            found.extend(whole.map(|(at, _)| offset + at..offset + at + folder.len()));
        }
        offset += text.len() + chunk.invalid().len();
    }
    found
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || "_-".contains(c)
}

fn starts_path(before: &str) -> bool {
    if ["<root>", "<home>", "<dir>", "<temp>"]
        .iter()
        .any(|placeholder| before.ends_with(placeholder))
    {
        return false;
    }
    let after_colour = before.strip_suffix('m').is_some_and(|rest| {
        rest.trim_end_matches(|c: char| c.is_ascii_digit() || c == ';').ends_with("\x1b[")
    });
    let after_flag = before
        .strip_suffix(|c: char| c.is_ascii_uppercase())
        .and_then(|rest| rest.strip_suffix('-'))
        .is_some_and(|rest| !rest.ends_with(is_in_name));
    !before.ends_with(|c| is_in_name(c) || "./~".contains(c))
        || after_colour
        || after_flag
        || ["://", r"\n", r"\t"].iter().any(|end| before.ends_with(end))
}

/// A full stop ends a sentence unless more of a name follows it.
fn ends_name(after: &str) -> bool {
    !after.trim_start_matches('.').starts_with(is_in_name)
}
