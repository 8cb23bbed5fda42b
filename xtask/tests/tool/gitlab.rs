//! The GitLab template, run by `gitlab-ci-local` in a project that has stages and jobs of its own.

use crate::forge::{Forge, TOKEN};
use crate::sample::{Ran, Sample, commit, repository, run};
use crate::workflows::{LIBRARY, Server, UNTESTED};

/// It has no stage `test`, and only pipelines for branches.
const OWN_PIPELINE: &str = "include:\n  - local: goldcov.gitlab-ci.yml\nstages: [check]\ndefault:\n  before_script: [cd nowhere]\nlint:\n  stage: check\n  before_script: []\n  script: [echo linted]\n";

/// Is on the branch of request 7, which adds a function with no test.
fn project(server: &Server, arguments: &str, own_pipeline: &str) -> Sample {
    let arguments =
        format!("--workflows gitlab --source file://{} {arguments}", server.source().display());
    let sample = server.project(&arguments, &[(".gitlab-ci.yml", own_pipeline)]);
    for step in [
        "remote add origin http://forge.example/o/r.git",
        "update-ref refs/remotes/origin/main main",
        "switch -c topic",
    ] {
        sample.git(step);
    }
    sample.write("rust/src/lib.rs", format!("{UNTESTED}{LIBRARY}"));
    commit(&sample);
    sample
}

fn pipeline(sample: &Sample, forge: &Forge, flags: &[&str], variables: &[&str]) -> Ran {
    let program = repository().join("xtask/tests/gitlab/node_modules/.bin/gitlab-ci-local");
    assert!(program.exists(), "scripts/test installs {}", program.display());
    let mut command = sample.command(program.to_str().unwrap());
    command
        .args([
            "--force-shell-executor",
            "--shell-isolation",
            "--no-artifacts-to-source",
            "--home",
            "home",
        ])
        .args(flags);
    let api = format!("CI_API_V4_URL={}/api/v4", forge.address);
    for variable in [&api, "CI_PROJECT_ID=1", "CI_PROJECT_PATH=o/r", "CI_DEFAULT_BRANCH=main"]
        .iter()
        .chain(variables)
    {
        command.args(["--variable", variable]);
    }
    run(command.env("NO_PROXY", "127.0.0.1").env("NO_COLOR", "1")).exits(0).never_says(TOKEN)
}

#[test]
fn it_joins_a_branchs_pipeline_and_says_why_it_does_not_comment() {
    let (server, forge) = (Server::new(), Forge::start(false));
    let (sample, open) =
        (project(&server, "", OWN_PIPELINE), "CI_OPEN_MERGE_REQUESTS=fork/r!3,o/r!7");
    pipeline(&sample, &forge, &[], &[open])
        .says("linted")
        .says("No comment, since GITLAB_TOKEN is not set");
    pipeline(&sample, &forge, &[], &[open, &format!("GITLAB_TOKEN={TOKEN}")])
        .never_says("Measuring the base");
    assert!(
        forge.own_comments()[0].starts_with("**3 of 3 changed lines untested"),
        "{:?}",
        forge.own_comments()
    );

    // A pipeline of the request's own would be the only one that has to pass.
    pipeline(&sample, &forge, &["--list"], &["CI_PIPELINE_SOURCE=merge_request_event"])
        .never_says("goldcov ");
    pipeline(&sample, &forge, &["goldcov-update"], &[]).says("test result: ok");
}

#[test]
fn it_joins_a_requests_pipeline_in_shards() {
    let (server, forge) = (Server::new(), Forge::start(false));
    let own = format!(
        "{OWN_PIPELINE}workflow:\n  rules:\n    - if: $CI_PIPELINE_SOURCE == \"merge_request_event\"\n"
    );
    let sample = project(&server, "--partitions 2", &own);
    let base = format!("CI_MERGE_REQUEST_DIFF_BASE_SHA={}", sample.git("rev-parse main"));
    let request = [
        "CI_PIPELINE_SOURCE=merge_request_event",
        "CI_MERGE_REQUEST_IID=7",
        &base,
        &format!("GITLAB_TOKEN={TOKEN}"),
    ];
    pipeline(&sample, &forge, &[], &request).says("linted");
    let [comment] = &forge.own_comments()[..] else { panic!("{:?}", forge.own_comments()) };
    assert!(
        comment.starts_with("**3 of 3 changed lines untested") && !comment.contains("Partial"),
        "{comment}"
    );
}
