//! A golden's content before and after a change.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;
use goldcov::internal::REDACTED;

/// A golden's content before and after. `None` where it does not exist.
pub struct Revision {
    pub path: Utf8PathBuf,
    pub old: Option<Vec<u8>>,
    pub new: Option<Vec<u8>>,
    /// Whether the old content is known to hold a declared secret.
    pub old_is_secret: bool,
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

    /// Line endings alone are the doing of a checkout, not of a change.
    pub fn is_change(&self) -> bool {
        let text = |side: &Option<Vec<u8>>| {
            Some(str::from_utf8(side.as_ref()?).ok()?.replace("\r\n", "\n"))
        };
        self.old != self.new && text(&self.old).is_none_or(|old| Some(old) != text(&self.new))
    }

    /// A bounded diff. There is none where the old text may hold a secret that is now masked.
    pub fn diff(&self) -> String {
        let [old, new] = [&self.old, &self.new].map(|side| side.as_deref().unwrap_or_default());
        if self.hides_old() {
            return "(the old text holds a secret, so no diff is shown)\n".to_owned();
        }
        goldcov::internal::diff(old, new)
    }

    /// A secret that is masked now, and was not before, stands in the old text.
    pub fn hides_old(&self) -> bool {
        let hidden = |side: &Option<Vec<u8>>| {
            side.as_ref().map(|bytes| memchr::memmem::find_iter(bytes, REDACTED).count())
        };
        self.old_is_secret || self.old.is_some() && hidden(&self.new) > hidden(&self.old)
    }
}

/// A golden that only moved, with its fixture, has nothing to review.
pub fn without_renames(mut goldens: Vec<Revision>) -> Vec<Revision> {
    let mut balance = BTreeMap::<Vec<u8>, [usize; 2]>::new();
    let lone = |golden: &Revision| match (&golden.old, &golden.new) {
        (Some(content), None) => Some((content.clone(), 0)),
        (None, Some(content)) => Some((content.clone(), 1)),
        _ => None,
    };
    goldens
        .iter()
        .filter_map(lone)
        .for_each(|(content, side)| balance.entry(content).or_default()[side] += 1);
    goldens.retain(|golden| {
        lone(golden).is_none_or(|(content, _)| balance[&content][0] != balance[&content][1])
    });
    goldens
}
