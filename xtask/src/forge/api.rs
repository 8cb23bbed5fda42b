//! The few calls that the bot makes, on either forge.

use std::time::Duration;

use anyhow::{Context, Result};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use ureq::http::Method;

use super::http::{Client, Denied};
use super::{Forge, Job};
use crate::support::exit::tool_failure;

pub struct Api<'a> {
    pub(super) client: Client,
    job: &'a Job,
    /// The address of the repository.
    repository: String,
}

pub struct Comment {
    pub id: u64,
    pub body: String,
}

impl<'a> Api<'a> {
    pub fn new(job: &'a Job, timeout: Duration) -> Result<Self> {
        let (variable, header, advice, repository) = match job.forge {
            Forge::GitHub => (
                "GITHUB_TOKEN",
                ("authorization", "Bearer "),
                "Give the step `GITHUB_TOKEN: ${{ github.token }}` in its `env`",
                format!("repos/{}", job.repository),
            ),
            Forge::GitLab => (
                "GITLAB_TOKEN",
                ("private-token", ""),
                "Set it to an access token with the `api` scope; CI_JOB_TOKEN cannot post",
                format!("projects/{}", encode(&job.repository)),
            ),
        };
        let token = std::env::var(variable)
            .ok()
            .filter(|token| !token.trim().is_empty())
            .with_context(|| format!("{variable} is not set. {advice}"))?;
        Ok(Self {
            client: Client::new(&job.api, header, token.trim(), timeout)?,
            job,
            repository: format!("{}/{repository}", job.api),
        })
    }

    /// The name under which the token's comments appear.
    pub fn own_name(&self) -> Result<String> {
        match self.client.send(Method::GET, &format!("{}/user", self.job.api), None) {
            Ok(user) => name(user.body())
                .map(str::to_owned)
                .context(tool_failure!("the forge does not say whose token this is")),
            Err(error) if error.is::<Denied>() && self.job.forge == Forge::GitHub => {
                Ok("github-actions[bot]".to_owned())
            }
            Err(error) => Err(error),
        }
    }

    /// The open pull request whose head is this commit of this branch. It is asked of the forge,
    /// since the event has no number for a fork and an artifact could name any.
    pub fn find_request(
        &self,
        repository: &str,
        branch: &str,
        commit: &str,
    ) -> Result<Option<u64>> {
        let owner = repository.split('/').next().unwrap_or_default();
        let open = self.client.list(&format!(
            "{}/pulls?state=open&per_page=100&head={}:{}",
            self.repository,
            encode(owner),
            encode(branch)
        ))?;
        let is_it = |request: &&Value| {
            request["head"]["repo"]["full_name"] == repository
                && request["head"]["ref"] == branch
                && request["head"]["sha"] == commit
        };
        Ok(open.iter().find(is_it).and_then(|request| request["number"].as_u64()))
    }

    /// The request's last commit, if the forge will say.
    pub fn head_of(&self, request: u64) -> Option<String> {
        let (kind, pointer) = if self.job.forge == Forge::GitHub {
            ("pulls", "/head/sha")
        } else {
            ("merge_requests", "/sha")
        };
        let about = self
            .client
            .send(Method::GET, &format!("{}/{kind}/{request}", self.repository), None)
            .ok()?;
        about.body().pointer(pointer)?.as_str().map(str::to_owned)
    }

    /// Oldest first.
    pub fn comments_by(&self, author: &str, request: u64) -> Result<Vec<Comment>> {
        let all = self.client.list(&format!("{}?per_page=100", self.thread(request)))?;
        let own = all.iter().filter(|comment| {
            comment["system"] != true
                && name(&comment["user"]).or(name(&comment["author"])) == Some(author)
        });
        let mut own: Vec<_> = own
            .filter_map(|comment| {
                Some(Comment {
                    id: comment["id"].as_u64()?,
                    body: comment["body"].as_str()?.to_owned(),
                })
            })
            .collect();
        own.sort_by_key(|comment| comment.id);
        // A page can repeat an item when one is added meanwhile.
        own.dedup_by_key(|comment| comment.id);
        Ok(own)
    }

    pub fn create(&self, request: u64, body: &str) -> Result<()> {
        self.client
            .send(Method::POST, &self.thread(request), Some(&json!({ "body": body })))
            .map(drop)
    }

    pub fn edit(&self, request: u64, id: u64, body: &str) -> Result<()> {
        let method = if self.job.forge == Forge::GitHub { Method::PATCH } else { Method::PUT };
        self.client
            .send(method, &self.comment(request, id), Some(&json!({ "body": body })))
            .map(drop)
    }

    pub fn delete(&self, request: u64, id: u64) -> Result<()> {
        self.client.send(Method::DELETE, &self.comment(request, id), None).map(drop)
    }

    fn thread(&self, request: u64) -> String {
        match self.job.forge {
            Forge::GitHub => format!("{}/issues/{request}/comments", self.repository),
            Forge::GitLab => format!("{}/merge_requests/{request}/notes", self.repository),
        }
    }

    fn comment(&self, request: u64, id: u64) -> String {
        match self.job.forge {
            Forge::GitHub => format!("{}/issues/comments/{id}", self.repository),
            Forge::GitLab => format!("{}/{id}", self.thread(request)),
        }
    }
}

fn name(user: &Value) -> Option<&str> {
    user["login"].as_str().or(user["username"].as_str())
}

fn encode(text: &str) -> String {
    const RESERVED: &percent_encoding::AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, RESERVED).to_string()
}
