//! What the environment says about this CI job.

use anyhow::{Context, Result};
use serde_json::Value;

#[derive(clap::ValueEnum, Clone, Copy, PartialEq, Eq)]
#[value(rename_all = "lower")]
pub enum Forge {
    GitHub,
    GitLab,
}

pub struct Job {
    pub forge: Forge,
    /// The API's address, with no `/` at its end.
    pub api: String,
    /// `owner/name`, or GitLab's project id.
    pub repository: String,
    /// The address of a file is this, a commit and a path.
    pub blobs: Option<String>,
    pub request: Option<u64>,
    /// The last commit of the request's own branch.
    pub head: Option<String>,
    /// A revision whose merge base with the head is the request's base.
    pub target: Option<String>,
    /// Rises with each pipeline.
    pub run: Option<u64>,
    /// In a job that follows another workflow, what that one ran on. Its reports were made by
    /// code that anyone could have written.
    pub follows: Option<Branch>,
}

pub struct Branch {
    /// `owner/name`, which may be a fork's.
    pub repository: String,
    pub name: String,
}

impl Job {
    /// Whether this is GitHub's job that ran the tests, which can write a step summary and annotations.
    pub fn has_step_summary(&self) -> bool {
        self.forge == Forge::GitHub && self.follows.is_none()
    }

    /// `None` outside CI.
    pub fn from_env() -> Result<Option<Self>> {
        if let Some(repository) =
            var("GITHUB_REPOSITORY").or_else(|| var("GITHUB_EVENT_PATH").map(|_| String::new()))
        {
            return github(repository).map(Some);
        }
        Ok(var("CI_PROJECT_ID")
            .or_else(|| var("CI_MERGE_REQUEST_DIFF_BASE_SHA").map(|_| String::new()))
            .map(gitlab))
    }
}

fn github(repository: String) -> Result<Job> {
    let read = |path: String| {
        (|| anyhow::Ok(serde_json::from_slice(&std::fs::read(&path)?)?))()
            .with_context(|| format!("cannot read the event in {path}"))
    };
    let event: Value = var("GITHUB_EVENT_PATH").map(read).transpose()?.unwrap_or_default();
    let text = |pointer| event.pointer(pointer).and_then(Value::as_str).map(str::to_owned);
    let server = var("GITHUB_SERVER_URL").unwrap_or("https://github.com".to_owned());
    Ok(Job {
        forge: Forge::GitHub,
        api: var("GITHUB_API_URL").unwrap_or("https://api.github.com".to_owned()),
        blobs: (!repository.is_empty()).then(|| format!("{server}/{repository}/blob")),
        repository,
        request: event["pull_request"]["number"].as_u64().or(event["number"].as_u64()),
        head: text("/pull_request/head/sha").or(text("/workflow_run/head_sha")),
        target: text("/pull_request/base/sha")
            .or(var("GITHUB_BASE_REF").map(|branch| format!("origin/{branch}"))),
        run: event["workflow_run"]["id"].as_u64().or_else(|| var("GITHUB_RUN_ID")?.parse().ok()),
        follows: event.get("workflow_run").map(|_| Branch {
            repository: text("/workflow_run/head_repository/full_name").unwrap_or_default(),
            name: text("/workflow_run/head_branch").unwrap_or_default(),
        }),
    })
}

fn gitlab(project: String) -> Job {
    let open = open_gitlab_request();
    // A branch's pipeline is not told where its request aims.
    let default_branch =
        open.and(var("CI_DEFAULT_BRANCH")).map(|branch| format!("origin/{branch}"));
    Job {
        forge: Forge::GitLab,
        api: var("CI_API_V4_URL").unwrap_or_default(),
        // A pipeline may run in a fork, while the request is in the project that it aims at.
        repository: var("CI_MERGE_REQUEST_PROJECT_ID").unwrap_or(project),
        blobs: var("CI_PROJECT_URL").map(|project| format!("{project}/-/blob")),
        request: var("CI_MERGE_REQUEST_IID").and_then(|number| number.parse().ok()).or(open),
        // The first of each pair is set only when the pipeline is of the merged result.
        head: var("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA").or(var("CI_COMMIT_SHA")),
        target: var("CI_MERGE_REQUEST_TARGET_BRANCH_SHA")
            .or(var("CI_MERGE_REQUEST_DIFF_BASE_SHA"))
            .or(default_branch),
        run: var("CI_PIPELINE_ID").and_then(|number| number.parse().ok()),
        follows: None,
    }
}

/// In the pipeline of another branch than the default one, the first request from it into its own project.
fn open_gitlab_request() -> Option<u64> {
    let (listed, project) = (var("CI_OPEN_MERGE_REQUESTS")?, var("CI_PROJECT_PATH")?);
    if var("CI_COMMIT_BRANCH") == var("CI_DEFAULT_BRANCH") {
        return None;
    }
    listed
        .split(',')
        .find_map(|request| request.strip_prefix(&project)?.strip_prefix('!')?.parse().ok())
}

fn var(name: &str) -> Option<String> {
    Some(std::env::var(name).ok()?.trim().trim_end_matches('/').to_owned())
        .filter(|value| !value.is_empty())
}
