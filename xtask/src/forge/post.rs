//! Keeping one comment on a request: never two, and never an older report over a newer one.

use std::time::Duration;

use anyhow::{Result, bail};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::api::{Api, Comment};
use super::http::{ATTEMPTS, Unsure};
use crate::support::exit::tool_failure;

/// The hidden last line of the comment.
pub struct Marker {
    id: String,
    /// The request's commit that was measured.
    commit: Option<String>,
    run: Option<u64>,
}

pub enum Posted {
    Created,
    Edited,
    Unchanged,
    /// There is no comment, and none was wanted.
    Withheld,
    /// The comment is of this newer commit.
    Superseded(String),
}

impl Marker {
    pub fn new(id: &str, commit: Option<String>, run: Option<u64>) -> Self {
        let commit = commit.filter(|commit| commit.chars().all(|c| c.is_ascii_alphanumeric()));
        Self { id: utf8_percent_encode(id, NON_ALPHANUMERIC).to_string(), commit, run }
    }

    pub fn after(&self, text: &str) -> String {
        let (commit, run) = (
            self.commit.as_deref().unwrap_or("none"),
            self.run.map_or("none".to_owned(), |run| run.to_string()),
        );
        format!(
            "{}\n\n<!-- goldcov id={} commit={commit} run={run} -->\n",
            text.trim_end(),
            self.id
        )
    }

    fn of(body: &str) -> Option<Self> {
        let fields = body
            .trim_end()
            .lines()
            .next_back()?
            .strip_prefix("<!-- goldcov ")?
            .strip_suffix(" -->")?;
        let field = |name| fields.split(' ').find_map(|field| field.strip_prefix(name));
        Some(Self {
            id: field("id=")?.to_owned(),
            commit: field("commit=").filter(|commit| *commit != "none").map(str::to_owned),
            run: field("run=").and_then(|run| run.parse().ok()),
        })
    }
}

/// What to do where the request has no comment yet.
#[derive(Clone, Copy, PartialEq)]
pub enum IfFirst {
    Post,
    Withhold,
}

/// `is_ancestor` says whether the first commit is known to come before the second.
pub fn post(
    api: &Api,
    request: u64,
    author: &str,
    marker: &Marker,
    text: &str,
    if_first: IfFirst,
    is_ancestor: impl Fn(&str, &str) -> bool,
) -> Result<Posted> {
    let body = marker.after(text);
    let ours = || -> Result<Vec<(Comment, Marker)>> {
        let marked = |comment: Comment| {
            Marker::of(&comment.body)
                .filter(|found| found.id == marker.id)
                .map(|found| (comment, found))
        };
        Ok(api.comments_by(author, request)?.into_iter().filter_map(marked).collect())
    };
    let is_newer = |theirs: &Marker| match (&marker.commit, &theirs.commit) {
        (Some(ours), Some(other)) if ours != other => match api.head_of(request) {
            Some(head) if head == *ours || head == *other => head == *other,
            _ => {
                is_ancestor(ours, other)
                    || !is_ancestor(other, ours) && marker.run.is_some() && theirs.run > marker.run
            }
        },
        _ => false,
    };
    let mut failure = String::new();
    for attempt in 0..=ATTEMPTS {
        // After a failed attempt the comment may be there all the same, so this always comes first.
        match ours()?.into_iter().next() {
            Some((_, theirs)) if is_newer(&theirs) => {
                return Ok(Posted::Superseded(theirs.commit.unwrap_or_default()));
            }
            Some((comment, _)) if comment.body.trim_end() == body.trim_end() => {
                return Ok(if attempt == 0 { Posted::Unchanged } else { Posted::Created });
            }
            Some((comment, _)) => {
                return api.edit(request, comment.id, &body).map(|()| Posted::Edited);
            }
            None if if_first == IfFirst::Withhold => return Ok(Posted::Withheld),
            None if attempt == ATTEMPTS => break,
            None => {}
        }
        match api.create(request, &body) {
            Ok(()) if attempt == 0 => return Ok(Posted::Created),
            // An earlier attempt may have arrived late.
            Ok(()) => {
                return ours()?
                    .iter()
                    .skip(1)
                    .try_for_each(|(extra, _)| api.delete(request, extra.id))
                    .map(|()| Posted::Created);
            }
            Err(error) => failure = error.downcast::<Unsure>()?.0,
        }
        api.client.wait(Duration::from_secs(1 << attempt.min(2)), &failure)?;
    }
    bail!(tool_failure!("{failure}, after {ATTEMPTS} attempts"))
}
