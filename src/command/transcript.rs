//! The golden of a command: its status, its output, and what it did to its folder.
//!
//! ```text
//! status: 0
//! --- stdout
//! | each line of content is behind a bar, so none can pass for a heading
//! --- file out/a.txt
//! | text
//! \ no newline at the end
//! ```

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use crate::diff::escape;
use crate::mask::Masker;
use crate::platform::is_executable;

const MAX_FOLDER_BYTES: u64 = 256 << 20;
/// Of the files that a command writes, which all go into its golden.
const MAX_WRITTEN_BYTES: usize = 64 << 20;

/// What is in a folder, by path.
pub type Snapshot = BTreeMap<Vec<u8>, Entry>;

#[derive(PartialEq)]
pub enum Entry {
    File {
        bytes: Vec<u8>,
        executable: bool,
    },
    Link(Vec<u8>),
    Folder,
    /// A pipe or a socket, which must not be read.
    Special,
}

pub fn snapshot(folder: &Path) -> io::Result<Snapshot> {
    let (mut snapshot, mut total) = (Snapshot::new(), 0);
    for entry in walkdir::WalkDir::new(folder).min_depth(1) {
        let entry = entry?;
        let kind = entry.file_type();
        total += entry.metadata()?.len().max(1024);
        if total > MAX_FOLDER_BYTES {
            return Err(io::Error::other("it holds more than the limit of 256 MiB"));
        }
        let content = match () {
            () if kind.is_file() => Entry::File {
                bytes: std::fs::read(entry.path())?,
                executable: is_executable(&entry.path().metadata()?),
            },
            () if kind.is_symlink() => {
                Entry::Link(std::fs::read_link(entry.path())?.into_os_string().into_encoded_bytes())
            }
            () if kind.is_dir() => Entry::Folder,
            () => Entry::Special,
        };
        let parts: Vec<_> = entry
            .path()
            .strip_prefix(folder)
            .expect("walked from there")
            .iter()
            .map(|part| part.as_encoded_bytes())
            .collect();
        snapshot.insert(parts.join(&b'/'), content);
    }
    Ok(snapshot)
}

/// `stdout` is already masked.
pub fn write(
    status: &str,
    stdout: &[u8],
    stderr: Vec<u8>,
    before: &Snapshot,
    after: Snapshot,
    masker: &mut Masker,
) -> Result<String, String> {
    let mut out = format!("status: {status}\n");
    for (name, bytes) in [("stdout", stdout), ("stderr", &masker.text(stderr))]
        .into_iter()
        .filter(|(_, bytes)| !bytes.is_empty())
    {
        section(&mut out, name, bytes);
    }
    // A folder that holds something needs no heading of its own.
    let has_children = |path: &[u8]| {
        let prefix = [path, b"/"].concat();
        after.range(prefix.clone()..).next().is_some_and(|(child, _)| child.starts_with(&prefix))
    };
    let deleted = before.keys().filter(|path| !after.contains_key(*path)).map(|path| (path, None));
    let written = after
        .iter()
        .filter(|(path, entry)| before.get(*path) != Some(entry) && !has_children(path))
        .map(|(path, entry)| (path, Some(entry)));
    let mut changes: Vec<_> = deleted.chain(written).collect();
    fn content(entry: Option<&Entry>) -> &[u8] {
        if let Some(Entry::File { bytes, .. }) = entry { bytes } else { &[] }
    }
    if changes.iter().map(|(_, entry)| content(*entry).len()).sum::<usize>() > MAX_WRITTEN_BYTES {
        return Err("the command wrote more to its folder than the limit of 64 MiB".to_owned());
    }
    // By what is left once masked, so that no hidden value decides the order.
    changes.sort_by_cached_key(|(path, entry)| {
        (masker.blind(path.to_vec()), masker.blind(content(*entry).to_vec()))
    });
    for (path, entry) in changes {
        let name = escape(&masker.text(path.clone()), true).replace('\n', r"\n");
        match entry {
            Some(Entry::File { bytes, executable }) => {
                let kind = if *executable { "executable" } else { "file" };
                section(&mut out, &format!("{kind} {name}"), &masker.text(bytes.clone()))
            }
            Some(Entry::Link(target)) => section(
                &mut out,
                &format!("link {name}"),
                &[&masker.text(target.clone()), &b"\n"[..]].concat(),
            ),
            Some(Entry::Folder) => section(&mut out, &format!("folder {name}"), b""),
            Some(Entry::Special) => section(&mut out, &format!("special file {name}"), b""),
            None => section(&mut out, &format!("deleted {name}"), b""),
        }
    }
    Ok(out)
}

fn section(out: &mut String, heading: &str, bytes: &[u8]) {
    *out += &format!("--- {heading}\n");
    let text = std::str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    let is_plain = |text: &&str| {
        !text
            .replace("\r\n", "\n")
            .contains(|c: char| c.is_ascii_control() && c != '\n' && c != '\t')
    };
    let content = text.filter(is_plain).map(str::to_owned).unwrap_or_else(|| {
        *out += "\\ escaped\n";
        escape(bytes, text.is_none())
    });
    for line in content.split_inclusive('\n') {
        out.extend([if line == "\n" || line == "\r\n" { "|" } else { "| " }, line]);
    }
    if !out.ends_with('\n') {
        *out += "\n\\ no newline at the end\n";
    }
}
