//! `comment`, against the stand-in forges.

use serde_json::json;

use crate::delta::assert_inert;
use crate::forge::{Fault, Forge, TOKEN, bot};
use crate::sample::{Ran, Sample, commit, committed, run};

/// A repository with a report on one new, untested line.
fn reported() -> Sample {
    let sample = committed(Sample::folder(&[]));
    sample.write("a, b.c", "int x;\n");
    sample.write("in.info", "SF:a, b.c\nDA:1,0\nend_of_record\n");
    sample.run("coverage --from in.info --base main").exits(0);
    sample
}

/// Runs `comment` in a job for request 7 at `head`.
fn job(sample: &Sample, forge: &Forge, head: &str, arguments: &str) -> Ran {
    sample.write(
        "event.json",
        json!({ "pull_request": { "number": 7, "head": { "sha": head } } }).to_string(),
    );
    in_job(sample, forge, head, arguments)
}

fn in_job(sample: &Sample, forge: &Forge, head: &str, arguments: &str) -> Ran {
    let mut command = sample.tool(&format!("comment {arguments}"));
    command.env("NO_PROXY", "127.0.0.1");
    if forge.github {
        command
            .env("GITHUB_API_URL", format!("{}/api/v3", forge.address))
            .env("GITHUB_SERVER_URL", "https://forge.example");
        command.envs([
            ("GITHUB_TOKEN", TOKEN),
            ("GITHUB_REPOSITORY", "o/r"),
            ("GITHUB_EVENT_PATH", "event.json"),
            ("GITHUB_STEP_SUMMARY", "summary.md"),
        ]);
    } else {
        command.env("CI_API_V4_URL", format!("{}/api/v4", forge.address));
        command.envs([
            ("GITLAB_TOKEN", TOKEN),
            ("CI_PROJECT_ID", "1"),
            ("CI_MERGE_REQUEST_IID", "7"),
            ("CI_COMMIT_SHA", head),
        ]);
    }
    run(&mut command).never_says(TOKEN)
}

#[test]
fn one_comment_for_each_id_is_kept_among_many_others() {
    for forge in [true, false].map(Forge::start) {
        let sample = reported();
        let shown = job(&sample, &forge, "abc", "--dry-run").exits(0).stdout;
        assert!(
            shown.starts_with("**1 of 1 changed line untested.**") && forge.state().log.is_empty()
        );
        // A person who pasted the marker, and GitLab's own note about an edit.
        let others = || {
            (0..120).map(|n| {
                (
                    if n == 0 { format!("system {}", bot(false)) } else { "someone".to_owned() },
                    shown.clone(),
                )
            })
        };
        forge.state().comments.extend(others());
        job(&sample, &forge, "abc", "").exits(0).says("Posted");
        forge.state().comments.extend(others());
        job(&sample, &forge, "abc", "").exits(0).says("up to date");
        assert_eq!(forge.own_comments(), [shown.as_str()]);

        sample.write("reports/comment.md", "second");
        job(&sample, &forge, "abc", "").exits(0).says("Updated");
        job(&sample, &forge, "abc", "--id 'mac --> os'").exits(0).says("Posted");
        assert_eq!(
            forge
                .own_comments()
                .iter()
                .map(|body| body.starts_with("second\n") && body.matches("-->").count() == 1)
                .collect::<Vec<_>>(),
            [true, true]
        );
        assert!(
            forge
                .state()
                .comments
                .iter()
                .all(|(author, body)| author == bot(forge.github) || *body == shown)
        );
    }
}

#[test]
fn errors_are_retried_and_nothing_is_posted_twice() {
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs().to_string();
    let faults = [
        (true, "POST", Fault::FailAfter),
        (false, "POST", Fault::Hang),
        (true, "POST", Fault::Refuse(500, vec![])),
        (false, "GET", Fault::Refuse(503, vec![])),
        (false, "POST", Fault::Refuse(429, vec![("Retry-After", "1".into())])),
        (
            true,
            "POST",
            Fault::Refuse(
                403,
                vec![("x-ratelimit-remaining", "0".into()), ("x-ratelimit-reset", now)],
            ),
        ),
    ];
    let sample = reported();
    for (github, request, fault) in faults {
        let forge = Forge::start(github);
        forge.state().faults.push_back((request, fault));
        job(&sample, &forge, "abc", "--timeout 2s").exits(0).says("trying again");
        assert_eq!(forge.own_comments().len(), 1);
    }
}

#[test]
fn retries_and_waiting_are_bounded() {
    let (sample, forge) = (reported(), Forge::start(false));
    forge
        .state()
        .faults
        .extend((0..9).map(|_| ("GET", Fault::Refuse(429, vec![("Retry-After", "0".into())]))));
    job(&sample, &forge, "abc", "").exits(3).says("after 4 attempts");
    assert_eq!(forge.state().log.len(), 4);
    forge.state().faults =
        [("GET", Fault::Refuse(429, vec![("Retry-After", "3600".into())]))].into();
    job(&sample, &forge, "abc", "").exits(3).says("would pass the limit");
    forge.state().faults = [("POST", Fault::Refuse(403, vec![]))].into();
    job(&sample, &forge, "abc", "").exits(3).says("403 Forbidden refused for <token>");
}

#[test]
fn the_token_follows_no_link_or_redirect_to_another_host() {
    let (sample, forge, other) = (reported(), Forge::start(true), Forge::start(true));
    forge.state().faults.push_back((
        "GET /api/v3/repos",
        Fault::Refuse(307, vec![("Location", format!("{}/api/v3/user", other.address))]),
    ));
    job(&sample, &forge, "abc", "").exits(3).says("not its own host");
    forge.state().comments = vec![("someone".to_owned(), String::new()); 101];
    forge.state().link_host = Some(other.address.clone());
    job(&sample, &forge, "abc", "").exits(3).says("not its own host");
    assert!(other.state().log.is_empty() && forge.own_comments().is_empty());
}

#[test]
fn an_older_commit_never_overwrites_a_newer_one() {
    for forge in [true, false].map(Forge::start) {
        let sample = reported();
        let (older, newer) = (commit(&sample), commit(&sample));
        job(&sample, &forge, &newer, "").exits(0);
        job(&sample, &forge, &older, "").exits(0).says("is of the newer commit");
        // After a forced push, the earlier commit is the request's head again.
        forge.state().head = Some(older.clone());
        job(&sample, &forge, &older, "").exits(0).says("Updated");
        job(&sample, &forge, "f00d", "").exits(0).says("is of the newer commit");
        assert!(forge.own_comments()[0].contains(&older));
    }
}

#[test]
fn a_read_only_token_still_gives_the_summary_and_annotations() {
    let (sample, forge) = (reported(), Forge::start(true));
    forge.state().read_only = true;
    job(&sample, &forge, "abc", "")
        .exits(0)
        .says("the token is read-only")
        .says("::warning file=a%2C b.c,line=1,endLine=1,title=Untested::No test runs this.");
    assert_eq!(sample.read("summary.md").trim_end(), sample.read("reports/comment.md").trim_end());
}

#[test]
fn the_artifact_of_a_fork_is_only_data() {
    let (sample, forge) = (reported(), Forge::start(true));
    let hostile = "\n/close @all #1 <img src=x> [a](https://evil.example) ![b](c) `` | *d* $e$ www.evil.example";
    let mut report =
        serde_json::from_str::<serde_json::Value>(&sample.read("reports/coverage.json")).unwrap();
    for pointer in [
        "/delta/base",
        "/delta/withheld",
        "/delta/gaps/0/source",
        "/delta/gaps/0/function",
        "/delta/files/0/file",
    ] {
        *report.pointer_mut(pointer).unwrap() = hostile.repeat(2000).into();
    }
    report["delta"]["gaps"][0]["file"] = "../../../../evil/repo/x".into();
    report["delta"]["patch"] = json!({ "total": u64::MAX, "covered": 1, "golden": u64::MAX });
    (report["notes"], report["number"]) = (json!(vec![hostile; 5000]), json!(6));
    report["tests"]["failed"] = json!([{ "name": hostile, "outcome": hostile }]);
    sample.write("artifact/coverage.json", report.to_string());
    sample.write("artifact/comment.md", "@all written by the fork");
    let event = json!({ "workflow_run": { "id": 1, "head_sha": "abc", "head_branch": "topic", "head_repository": { "full_name": "fork/r" }, "pull_requests": [] } });
    sample.write("event.json", event.to_string());

    forge.state().head = Some("moved-on".into());
    in_job(&sample, &forge, "", "--out artifact")
        .exits(0)
        .says("no open pull request is at that commit");
    forge.state().head = Some("abc".into());
    in_job(&sample, &forge, "", "--out artifact").exits(0).says("Posted a comment on request 7");
    assert_inert(&forge.own_comments()[0]);
}

#[test]
fn if_needed_starts_no_comment_for_nothing_but_updates_an_earlier_one() {
    for forge in [true, false].map(Forge::start) {
        let (sample, old) = (
            committed(Sample::folder(&[("old.c", "int y;\n")])),
            "SF:old.c\nDA:1,1\nend_of_record\n",
        );
        sample.write("new.c", "int x;\n");
        sample.write("base.info", old);
        let report = |hits: u32| {
            sample.write("in.info", format!("{old}SF:new.c\nDA:1,{hits}\nend_of_record\n"));
            sample.run("coverage --from in.info --base main --base-from base.info").exits(0);
            job(&sample, &forge, "abc", "--if-needed").exits(0)
        };
        report(1).says("there is nothing to act on");
        assert!(forge.own_comments().is_empty());
        report(0).says("Posted");
        report(1).says("Updated");
        assert!(forge.own_comments()[0].starts_with("**1 of 1 changed line covered"));
    }
}
