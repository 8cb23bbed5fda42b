//! A golden's content before and after a change.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;
use goldcov::tool::secrets::REDACTED;

use crate::support::redact;
use crate::syntax::{InlineSnapshot, inline_snapshots};

/// A golden's content before and after. `None` where it does not exist.
pub struct Revision {
    pub path: Utf8PathBuf,
    pub old: Option<Vec<u8>>,
    pub new: Option<Vec<u8>>,
    /// Whether either is known to hold a declared secret, which this process may not know.
    pub holds_secret: bool,
}

impl Revision {
    /// insta rewrites a snapshot's header and the space at its end, and compares neither.
    pub fn without_insta_header(mut self) -> Self {
        let is_snapshot = self.path.extension() == Some("snap");
        for side in [&mut self.old, &mut self.new].into_iter().flatten().filter(|_| is_snapshot) {
            let text = String::from_utf8_lossy(side).replace("\r\n", "\n");
            if let Some((_, body)) =
                text.strip_prefix("---\n").and_then(|rest| rest.split_once("\n---\n"))
            {
                *side = format!("{}\n", body.trim_end()).into_bytes();
            }
        }
        self
    }

    /// For a Rust file, its inline snapshots that changed, each with the path `file:line`.
    pub fn of_inline_snapshots(&self) -> Vec<Self> {
        let mut by_function = BTreeMap::<_, [Vec<InlineSnapshot>; 2]>::new();
        for (side, source) in [&self.old, &self.new].into_iter().enumerate() {
            for snapshot in
                inline_snapshots(&String::from_utf8_lossy(source.as_deref().unwrap_or_default()))
            {
                by_function.entry(snapshot.function.clone()).or_default()[side].push(snapshot);
            }
        }
        let mut revisions = Vec::new();
        for [mut old, mut new] in by_function.into_values() {
            new.retain(|snapshot| {
                match old.iter().position(|before| before.text == snapshot.text) {
                    Some(same) => {
                        old.remove(same);
                        false
                    }
                    None => true,
                }
            });
            for index in 0..old.len().max(new.len()) {
                let sides = [old.get(index), new.get(index)];
                let line = sides[1].or(sides[0]).map_or(0, |snapshot| snapshot.line);
                let [old, new] =
                    sides.map(|side| side.map(|snapshot| snapshot.text.clone().into()));
                let path = format!("{}:{line}", self.path).into();
                revisions.push(Self { path, old, new, holds_secret: self.holds_secret });
            }
        }
        revisions
    }

    pub fn is_change(&self) -> bool {
        self.old != self.new
    }

    /// Why its text must not be shown or compared word by word, if there is a reason.
    pub fn opacity(&self) -> Option<Opacity> {
        let sides = || self.old.iter().chain(&self.new);
        let placeholders = |side: &Option<Vec<u8>>| {
            side.as_ref().map(|bytes| memchr::memmem::find_iter(bytes, REDACTED).count())
        };
        // A secret that is masked now, and was not before, stands in the old text.
        let is_newly_masked =
            self.old.is_some() && placeholders(&self.new) > placeholders(&self.old);
        if self.holds_secret || is_newly_masked || sides().any(|side| redact::holds_secret(side)) {
            Some(Opacity::Secret)
        } else if sides().any(|side| is_lfs_pointer(side)) {
            Some(Opacity::LfsPointer)
        } else {
            None
        }
    }

    /// A bounded diff, or why there is none.
    pub fn diff(&self) -> String {
        let [old, new] = [&self.old, &self.new].map(|side| side.as_deref().unwrap_or_default());
        match self.opacity() {
            Some(Opacity::Secret) => {
                "(the text may hold a secret, so no diff is shown)\n".to_owned()
            }
            Some(Opacity::LfsPointer) => {
                "(the text is in Git LFS and has not been fetched, so no diff is shown)\n"
                    .to_owned()
            }
            None => goldcov::tool::diff(old, new),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Opacity {
    Secret,
    LfsPointer,
}

/// Whether `bytes` only stand for content that is kept in Git LFS.
pub fn is_lfs_pointer(bytes: &[u8]) -> bool {
    bytes.len() < 1024 && bytes.starts_with(b"version https://git-lfs.github.com/spec/")
}

/// A golden that only moved, with its fixture, has nothing to review.
pub fn without_renames(mut goldens: Vec<Revision>) -> Vec<Revision> {
    let mut balance = BTreeMap::<Vec<u8>, [usize; 2]>::new();
    let lone = |golden: &Revision| match (&golden.old, &golden.new) {
        (Some(content), None) => Some((content.clone(), 0)),
        (None, Some(content)) => Some((content.clone(), 1)),
        _ => None,
    };
    for (content, side) in goldens.iter().filter_map(lone) {
        balance.entry(content).or_default()[side] += 1;
    }
    goldens.retain(|golden| {
        lone(golden).is_none_or(|(content, _)| balance[&content][0] != balance[&content][1])
    });
    goldens
}

/// A snapshot of insta's less its header, and anything else as it is.
pub fn insta_body(bytes: &[u8]) -> &[u8] {
    const END: &[u8] = b"\n---\n";
    let has_header =
        [&b"---\nsource: "[..], b"---\nexpression: "].iter().any(|start| bytes.starts_with(start));
    match memchr::memmem::find(bytes, END) {
        Some(end) if has_header => &bytes[end + END.len()..],
        _ => bytes,
    }
}
