//! Making the paths in cargo's files and in the environment lead where they should from the copy, and finding the
//! files outside the repository that the project names.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use rayon::prelude::*;
use regex::Regex;
use toml_edit::visit_mut::{self, VisitMut};
use toml_edit::{DocumentMut, Formatted, Item, KeyMut};

use super::contents::{Contents, normalize};
use super::entry::{Content, Entry};
use super::folder::Mirror;
use crate::workspace::git;

/// Cargo and rustup look for these in every folder above the project.
const OUTER_SETTINGS: [&str; 4] =
    [".cargo/config.toml", ".cargo/config", "rust-toolchain.toml", "rust-toolchain"];

/// The keys of cargo's files whose values are paths even if they have no slash.
const PATH_KEYS: [&str; 5] = ["path", "paths", "build", "directory", "local-registry"];

/// Adds the settings above `top`, but not those in `cargo_home`, which cargo reads wherever it runs.
pub fn add_outer_settings(contents: &mut Contents, top: &Path, cargo_home: Option<&Path>) {
    let paths =
        top.ancestors().skip(1).flat_map(|above| OUTER_SETTINGS.map(|name| above.join(name)));
    for path in paths.filter(|path| path.parent() != cargo_home) {
        let entry = path.metadata().ok().and_then(|about| Entry::like(&path, &about));
        contents.entries.extend(entry.map(|entry| (path, entry)));
    }
}

/// Asks for each file outside the repository that a string in the Rust below `root` may name, as in
/// `include_str!("../../data")`. A wrong guess only copies a file too many.
pub fn ask_for_named_files(contents: &mut Contents, root: &Path) {
    static UPWARDS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""/?(\.\./[^"\n{*]*)"#).expect("valid"));
    let named_by = |(path, entry): (&PathBuf, &Entry)| {
        let source = entry.read().unwrap_or_default();
        let mut named = Vec::new();
        for found in UPWARDS.captures_iter(&String::from_utf8_lossy(&source)) {
            // It may be meant from its own folder, or from that of its package.
            let folders = path.ancestors().skip(1).take_while(|folder| folder.starts_with(root));
            named.extend(folders.map(|folder| normalize(&folder.join(&found[1]))));
        }
        named
    };
    let is_rust = |path: &Path| path.starts_with(root) && path.extension() == Some("rs".as_ref());
    let sources = contents.entries.par_iter().filter(|(path, _)| is_rust(path));
    let named: Vec<_> = sources.flat_map(named_by).collect();
    for path in named {
        if !contents.roots.iter().any(|root| path.starts_with(root)) {
            contents.ask_for(path);
        }
    }
}

/// Rewrites each manifest and configuration whose paths would lead astray: an absolute one into the repository, or a
/// relative one to something that is not copied, such as a dependency beside the repository.
pub fn relocate_cargo_files(contents: &mut Contents, mirror: &Mirror) {
    let mut rewritten = Vec::new();
    for (path, entry) in &contents.entries {
        let levels_up = if path.ends_with("Cargo.toml") {
            1
        } else if path.ends_with(".cargo/config.toml") || path.ends_with(".cargo/config") {
            2
        } else {
            continue;
        };
        let text = entry.read().and_then(|bytes| String::from_utf8(bytes).ok());
        // Cargo says what is wrong with one that it needs.
        let Some(Ok(mut document)) = text.map(|text| text.parse::<DocumentMut>()) else { continue };
        let base = path.ancestors().nth(levels_up).expect("it has those folders");
        let mut relocator =
            Relocator { contents, mirror, base, key: String::new(), has_changed: false };
        relocator.visit_document_mut(&mut document);
        if relocator.has_changed {
            rewritten.push((path.clone(), document.to_string()));
        }
    }
    for (path, text) in rewritten {
        contents.entries.get_mut(&path).expect("listed").content = Content::Bytes(text.into());
    }
}

struct Relocator<'a> {
    contents: &'a Contents,
    mirror: &'a Mirror,
    /// The real folder from which the file's relative paths start.
    base: &'a Path,
    /// The key of the value that is being visited.
    key: String,
    has_changed: bool,
}

impl Relocator<'_> {
    fn new_place(&self, text: &str) -> Option<PathBuf> {
        let real = normalize(&self.base.join(text));
        if Path::new(text).is_absolute() {
            return self.contents.covers(&real).then(|| self.mirror.place_of(&real));
        }
        let is_outer_file = !self.contents.covers(self.base);
        let is_path = PATH_KEYS.contains(&self.key.as_str()) || is_outer_file && text.contains('/');
        (is_path && !self.contents.covers(&real) && real.exists()).then_some(real)
    }
}

impl VisitMut for Relocator<'_> {
    fn visit_table_like_kv_mut(&mut self, key: KeyMut<'_>, node: &mut Item) {
        key.get().clone_into(&mut self.key);
        visit_mut::visit_table_like_kv_mut(self, key, node);
    }

    fn visit_string_mut(&mut self, node: &mut Formatted<String>) {
        if let Some(place) = self.new_place(node.value()) {
            *node = Formatted::new(place.to_string_lossy().into_owned());
            self.has_changed = true;
        }
    }
}

/// How the environment differs in the copy. Any variable that holds a path into the repository gets that path's place
/// in the copy, whatever its name. `None` removes one.
pub fn environment(contents: &Contents, mirror: &Mirror) -> Vec<(OsString, Option<OsString>)> {
    let mut changes = Vec::new();
    // Tools keep their own files below HOME, which some CI systems set to the checkout.
    for (name, value) in std::env::vars_os().filter(|(name, _)| name != "HOME") {
        let path = Path::new(&value);
        let real = dunce::canonicalize(path).unwrap_or_else(|_| normalize(path));
        let is_list = cfg!(unix) && value.as_encoded_bytes().contains(&b':') && !path.exists();
        if path.is_absolute() && !is_list && contents.covers(&real) {
            changes.push((name, Some(mirror.place_of(&real).into())));
        }
    }
    changes.extend(git::LOCATION_VARS.map(|name| (name.into(), None)));
    // Otherwise even `git status` would count as a test's write to the copy.
    changes.push(("GIT_OPTIONAL_LOCKS".into(), Some("0".into())));
    changes
}
