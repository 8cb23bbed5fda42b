//! The GitHub workflows that `init` writes, played step by step.

use std::fs;
use std::path::PathBuf;

use serde_json::json;

use crate::actions_runner::{Event, Played, Runner};
use crate::forge::Forge;
use crate::sample::{Sample, TOOL, commit, committed, manifest, repository, run};

pub const LIBRARY: &str = "pub fn sign(n: i32) -> String {\n    itoa::Buffer::new().format(n.signum()).to_owned()\n}\n#[test] fn one() { assert_eq!(sign(5), \"1\") }\n#[test] fn other() { assert_eq!(sign(0), \"0\") }\n";
pub const UNTESTED: &str = "pub fn unused() -> u8 {\n    7\n}\n";

/// A server that has goldcov as `o/goldcov`, with a release of its last commit.
pub struct Server(pub Sample);

impl Server {
    pub fn new() -> Self {
        let server =
            Self(Sample::folder(&[("o/goldcov/xtask/Cargo.toml", "rust-version = \"1.0\"")]));
        let script = r#"cp -R "$0/.github" "$0/scripts" "$0/LICENSE" . && git init -q"#;
        run(server
            .0
            .command("sh")
            .current_dir(server.source())
            .args(["-c", script])
            .arg(repository()))
        .exits(0);
        for step in ["add --all", "commit -m tool", "tag -a v0.1.0 -m release"] {
            server.0.git(&format!("-C o/goldcov {step}"));
        }
        fs::create_dir(server.0.root.join("built")).unwrap();
        server.0.script("built/cargo-goldcov", &format!("#!/bin/sh\nexec '{TOOL}' \"$@\"\n"));
        let target = format!("{}-unknown-linux-gnu", std::env::consts::ARCH);
        let mut pack = server.0.command("o/goldcov/scripts/pack");
        run(pack.args(["built", &target]).arg(server.release())).exits(0);
        server
    }

    pub fn source(&self) -> PathBuf {
        self.0.root.join("o/goldcov")
    }

    fn release(&self) -> PathBuf {
        self.source().join("releases/download/v0.1.0")
    }

    /// A repository with a workspace in `rust`, and with what `init` writes for these arguments.
    pub fn project(&self, arguments: &str, files: &[(&str, &str)]) -> Sample {
        let package = manifest("sample", "[dependencies]\nitoa = \"1\"\n");
        let sample = committed(Sample::folder(
            &[&[("rust/Cargo.toml", package.as_str()), ("rust/src/lib.rs", LIBRARY)], files]
                .concat(),
        ));
        // So that the server answers for GitHub's own address.
        let mut init = sample.tool(&format!("init --manifest-path rust/Cargo.toml {arguments}"));
        let setting = format!("url.file://{}/.insteadOf", self.0.root.display());
        init.envs([
            ("GIT_CONFIG_COUNT", "1"),
            ("GIT_CONFIG_KEY_0", &setting),
            ("GIT_CONFIG_VALUE_0", "https://github.com/"),
        ]);
        run(&mut init).exits(0).never_says("cannot be reached");
        commit(&sample);
        sample
    }
}

const ON_GITHUB: &str = "--workflows github --source https://github.com/o/goldcov";

fn push() -> Event {
    Event { name: "push", reference: "refs/heads/main".to_owned(), payload: json!({}) }
}

/// Pushes a version of the library to the branch of request 7, and merges that as GitHub does.
fn request(sample: &Sample, forge: &Forge, library: &str) -> Event {
    sample.git(if sample.git("branch --list topic").is_empty() {
        "switch -c topic"
    } else {
        "switch topic"
    });
    sample.write("rust/src/lib.rs", library);
    let (head, base) = (commit(sample), sample.git("rev-parse main"));
    for step in [
        "switch --detach main",
        "merge --no-ff topic -m merge",
        "update-ref refs/pull/7/merge HEAD",
        "switch main",
    ] {
        sample.git(step);
    }
    forge.state().head = Some(head.clone());
    let payload = json!({ "pull_request": { "number": 7, "head": { "sha": head }, "base": { "sha": base } } });
    Event { name: "pull_request", reference: "refs/pull/7/merge".to_owned(), payload }
}

#[track_caller]
fn passing(played: Played) -> String {
    assert!(played.passed, "{}", played.log);
    played.log
}

#[test]
fn a_push_to_main_serves_each_push_to_a_request_and_one_comment_results() {
    let server = Server::new();
    let elsewhere =
        format!("--workflows github --partitions 2 --source file://{}", server.source().display());
    for arguments in [ON_GITHUB, &elsewhere] {
        let (sample, forge) = (server.project(arguments, &[]), Forge::start(true));
        let mut runner = Runner::new(&sample, &forge, &server.0.root);
        let first = passing(runner.play("goldcov.yml", &push()));
        assert_eq!(
            (
                first.matches("Downloaded cargo-goldcov").count(),
                first.matches("Compiling itoa").count()
            ),
            (1, 1),
            "{first}"
        );

        let mut later = passing(
            runner.play("goldcov.yml", &request(&sample, &forge, &format!("{UNTESTED}{LIBRARY}"))),
        );
        assert!(
            forge.own_comments()[0].starts_with("**3 of 3 changed lines untested"),
            "{:?}",
            forge.own_comments()
        );
        let tested =
            format!("{UNTESTED}{LIBRARY}#[test] fn used() {{ assert_eq!(unused(), 7) }}\n");
        later += &passing(runner.play("goldcov.yml", &request(&sample, &forge, &tested)));
        for needless in ["Measuring the base", "Downloaded cargo-goldcov", "Compiling itoa"] {
            assert!(!later.contains(needless), "{later}");
        }
        let [comment] = &forge.own_comments()[..] else { panic!("{:?}", forge.own_comments()) };
        assert!(
            comment.starts_with("**3 of 3 changed lines covered") && comment.contains("0 missed"),
            "{comment}"
        );
    }
}

#[test]
fn a_lone_shard_is_merged() {
    let server = Server::new();
    let forge = Forge::start(true);
    let sample = server.project(&format!("{ON_GITHUB} --partitions 2"), &[]);
    sample.replace(".github/workflows/goldcov.yml", "shard: [1, 2]", "shard: [1]");
    sample.replace(".github/workflows/goldcov.yml", "shards: 2", "shards: 1");
    commit(&sample);
    let mut runner = Runner::new(&sample, &forge, &server.0.root);
    passing(runner.play("goldcov.yml", &push()));
    assert!(runner.artifact("goldcov-reports-default").join("coverage.json").exists());
}

#[test]
fn on_enterprise_server_the_comment_works_and_a_job_that_needs_artifacts_says_so() {
    let server = Server::new();
    let forge = Forge::start(true);
    let sample = server.project(ON_GITHUB, &[]);
    let mut runner = Runner::new(&sample, &forge, &server.0.root);
    runner.is_enterprise = true;
    passing(runner.play("goldcov.yml", &request(&sample, &forge, &format!("{UNTESTED}{LIBRARY}"))));
    assert_eq!(forge.own_comments().len(), 1);

    let update = runner.play("goldcov-update.yml", &Event { name: "workflow_dispatch", ..push() });
    assert!(!update.passed);
    assert!(update.log.contains("job 'update' needs artifacts"), "{}", update.log);
}

#[test]
fn the_fork_job_comments_from_the_artifact_and_passes_without_one() {
    let (server, forge) = (Server::new(), Forge::start(true));
    let sample = server.project(ON_GITHUB, &[]);
    let mut runner = Runner::new(&sample, &forge, &server.0.root);
    for (library, comments) in [("does not build", 0), (&format!("{UNTESTED}{LIBRARY}"), 1)] {
        forge.state().read_only = true;
        assert_eq!(
            runner.play("goldcov.yml", &request(&sample, &forge, library)).passed,
            comments == 1
        );
        forge.state().read_only = false;
        let payload = json!({ "workflow_run": {
            "id": runner.runs, "event": "pull_request", "head_sha": forge.state().head, "head_branch": "topic",
            "head_repository": { "full_name": "fork/r" },
        } });
        let log = passing(
            runner.play("goldcov-fork.yml", &Event { name: "workflow_run", payload, ..push() }),
        );
        assert_eq!(
            (forge.own_comments().len(), log.contains("There is no report")),
            (comments, comments == 0),
            "{log}"
        );
    }
}

#[test]
fn the_update_job_patches_the_goldens_of_insta_and_expect_test() {
    let (server, forge) = (Server::new(), Forge::start(true));
    let tests = r#"#[test] fn file() { insta::assert_snapshot!("named", "new") }
#[test] fn inline() { expect_test::expect!["old"].assert_eq("new") }"#;
    let package = manifest(
        "sample",
        "[dev-dependencies]\ninsta = { version = \"1\", default-features = false }\nexpect-test = \"1\"\n",
    );
    let sample =
        server.project(ON_GITHUB, &[("rust/Cargo.toml", &package), ("rust/src/lib.rs", tests)]);
    let mut runner = Runner::new(&sample, &forge, &server.0.root);
    passing(runner.play("goldcov-update.yml", &Event { name: "workflow_dispatch", ..push() }));
    sample.git(&format!(
        "apply {}",
        runner.artifact("goldens-patch-default").join("goldens.patch").display()
    ));
    assert!(sample.read("rust/src/snapshots/sample__named.snap").ends_with("new\n"));
    assert!(!sample.read("rust/src/lib.rs").contains("old"));
}

#[test]
fn the_tool_is_of_the_harnesss_commit_and_is_built_unless_its_checksum_is_right() {
    let (server, project) = (Server::new(), Sample::folder(&[("rust-toolchain.toml", "")]));
    let released = server.0.git("-C o/goldcov rev-parse HEAD");
    server.0.git("-C o/goldcov commit --allow-empty -m later");
    let url = format!("file://{}", server.source().display());
    project.write("Cargo.lock", format!("[[package]]\r\nname = \"goldcov\"\r\nversion = \"0.1.0\"\r\nsource = \"git+{url}?branch=main#{released}\"\r\n"));
    // It only says how it was called.
    project.write("fake/.keep", "");
    project.script("fake/cargo", "#!/bin/sh\nif [ $1 = install ]; then echo \"cargo $*, with $(ls)\"; else echo continuous-mode; fi\n");
    let install = |folder: &str| {
        let mut script = project.command(server.source().join("scripts/install").to_str().unwrap());
        script
            .args(["into", ".", folder])
            .envs([("GOLDCOV_SOURCE", url.as_str()), ("GOLDCOV_REVISION", "HEAD")]);
        run(script.env(
            "PATH",
            format!("{}/fake:{}", project.root.display(), std::env::var("PATH").unwrap()),
        ))
        .exits(0)
    };
    install("good").says(&format!("Downloaded cargo-goldcov {released}"));
    for archive in fs::read_dir(server.release()).unwrap().map(|entry| entry.unwrap().path()) {
        if archive.extension().unwrap() == "gz" {
            fs::write(archive, "something else").unwrap();
        }
    }
    install("good").never_says("cargo");
    install("bad")
        .says("does not match its checksum")
        .says(&format!("--git {url} --rev {released}"))
        .never_says("rust-toolchain");
    assert!(!project.exists("bad/bin/cargo-goldcov"));
}

#[test]
fn submodules_and_lfs_are_fetched_where_the_project_has_them() {
    let server = Server::new();
    let workflow = |files| server.project(ON_GITHUB, files).read(".github/workflows/goldcov.yml");
    let [plain, rich] =
        [&[][..], &[(".gitmodules", ""), ("data/.gitattributes", "*.bin filter=lfs")]]
            .map(workflow);
    for option in ["submodules: recursive", "lfs: true"] {
        assert!(rich.contains(option) && !plain.contains(option), "{option}");
    }
}
