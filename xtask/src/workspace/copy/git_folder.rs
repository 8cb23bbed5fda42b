//! The `.git` of the copy: the user's commit, index and references, with no remote and no hook.
//!
//! It borrows the user's objects, which git never deletes from another repository.

use std::path::{Path, PathBuf};

use super::entry::{Content, Entry};
use crate::workspace::git;

/// These are shared by all the work trees of a repository, and the others are each one's own.
const SHARED_FILES: [&str; 5] = ["refs", "packed-refs", "reftable", "shallow", "info"];
const OWN_FILES: [&str; 3] = ["HEAD", "index", "logs/HEAD"];

/// These would lead git out of the copy, or to files that it lacks.
const DROPPED_SETTINGS: [&str; 6] = [
    "core.worktree",
    "core.bare",
    "core.hookspath",
    "core.fsmonitor",
    "extensions.worktreeconfig",
    "extensions.partialclone",
];
/// The copied files have other inodes than the index says, and git need not read them all for that.
const ADDED_SETTINGS: &str = "[core]\n\tcheckStat = minimal\n\ttrustctime = false\n";

/// By their paths from `work_tree` on. Where git cannot read the repository, the folder is empty.
pub fn entries(work_tree: &Path) -> Vec<(PathBuf, Entry)> {
    let top = Path::new(".git");
    let mut entries = vec![(top.to_owned(), Entry::new(Content::Folder))];
    let Some(repository) = git::Repository::at(work_tree) else { return entries };

    // A split index keeps its other half in a file that is named by its content.
    let halves = repository.own.read_dir().into_iter().flatten().flatten();
    let halves = halves.filter_map(|entry| entry.file_name().into_string().ok());
    let halves: Vec<_> = halves.filter(|name| name.starts_with("sharedindex.")).collect();
    let own = OWN_FILES.into_iter().chain(halves.iter().map(String::as_str));
    let files = (SHARED_FILES.into_iter().map(|name| (&repository.shared, name)))
        .chain(own.map(|name| (&repository.own, name)));
    for (folder, name) in files {
        let walk = ignore::WalkBuilder::new(folder.join(name)).standard_filters(false).build();
        for source in walk.flatten().map(ignore::DirEntry::into_path) {
            let path = top.join(source.strip_prefix(folder).expect("it is below"));
            let entry = source.metadata().ok().and_then(|about| Entry::like(&source, &about));
            entries.extend(entry.map(|entry| (path, entry)));
        }
    }

    let objects = repository.shared.join("objects").into_os_string().into_encoded_bytes();
    entries.push((top.join("objects/info/alternates"), Entry::new(Content::Bytes(objects))));
    let config = config(&repository.settings).into_bytes();
    entries.push((top.join("config"), Entry::new(Content::Bytes(config))));
    entries
}

/// Only how files are stored, and who the user is. Other sections may hold a remote's password.
fn config(settings: &[(String, String)]) -> String {
    let mut text = String::new();
    for (key, value) in settings.iter().filter(|(key, _)| !DROPPED_SETTINGS.contains(&&**key)) {
        if let Some((section @ ("core" | "extensions" | "user"), name)) = key.split_once('.') {
            let quoted = value.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n");
            text += &format!("[{section}]\n\t{name} = \"{quoted}\"\n");
        }
    }
    text + ADDED_SETTINGS
}
