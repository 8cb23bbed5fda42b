//! `init`

use serde_json::json;

use crate::sample::{Sample, TOOL, column, manifest, repository, run};

fn source() -> String {
    format!("--source {}", shlex::try_quote(repository().to_str().unwrap()).unwrap())
}

#[test]
fn a_new_project_gets_a_passing_suite_and_a_second_run_changes_nothing() {
    let sample = Sample::with_harness(
        "fresh",
        "",
        &[("src/lib.rs", "pub fn f() {}"), (".gitignore", "/target")],
    );
    sample.write(
        "Cargo.toml",
        format!(
            "\u{feff}{}",
            manifest("fresh", "# mine\n[dev-dependencies] # none yet").replace('\n', "\r\n")
        ),
    );
    let arguments = format!("init --suite --workflows gitlab {}", source());
    goldcov::assert_golden!("testdata/init/first.golden", sample.run(&arguments).exits(0).stdout);
    let (manifest, before) = (sample.read("Cargo.toml"), sample.all_text("."));
    assert!(
        manifest.contains("# mine\r\n[dev-dependencies] # none yet\r\ngoldcov = { path = ")
            && !manifest.replace("\r\n", "").contains('\n')
    );
    assert!(sample.read(".gitignore").starts_with("/target\n/reports/\n"));
    assert!(
        column(&sample.json(&arguments), "action")
            .as_array()
            .unwrap()
            .iter()
            .all(|action| action == "kept")
    );
    assert_eq!(sample.all_text("."), before);

    // The alias finds the tool as an installed one is found.
    let path = std::env::join_paths(
        std::path::Path::new(TOOL)
            .parent()
            .map(Into::into)
            .into_iter()
            .chain(std::env::split_paths(&std::env::var_os("PATH").unwrap())),
    );
    let report = run(sample.cargo("xtask coverage --format json").env("PATH", path.unwrap()))
        .exits(0)
        .json();
    assert_eq!(column(&report["fixtures"], "name"), json!(["main::first.txt"]));
}

#[test]
fn what_the_project_has_is_kept() {
    let config = "[alias]\nxtask = \"run -p tasks --\"\n";
    let sample = Sample::package(&[
        ("src/lib.rs", ""),
        (".cargo/config.toml", config),
        ("goldcov.toml", "timeout = \"1s\""),
        ("reports/2026.md", ""),
    ]);
    sample.run("init").exits(0).says("your own `xtask` alias");
    assert_eq!(
        (sample.read(".cargo/config.toml"), sample.read("goldcov.toml")),
        (config.into(), "timeout = \"1s\"".into())
    );
    assert!(sample.read(".gitignore").starts_with("/reports/coverage.json\n"));
    sample.write(".cargo/config.toml", "[alias]\nb = \"build\"\n\n[term]\nquiet = false");
    sample.run("init").exits(0);
    assert_eq!(
        sample.read(".cargo/config.toml"),
        "[alias]\nb = \"build\"\nxtask = \"goldcov\"\n\n[term]\nquiet = false\n"
    );
}

#[test]
fn a_source_must_be_given_and_must_work() {
    let sample = Sample::package(&[("src/lib.rs", "")]);
    let before = sample.all_text(".");
    sample.run("init --suite").exits(2).says("--source");
    sample.run("init --suite --source src").exits(2).says("is not a checkout of goldcov");
    sample
        .run("init --workflows --source https://me:token@forge.example/goldcov")
        .exits(2)
        .never_says("me:token");
    let no_repository = format!("init --suite --source file://{}/none", sample.root.display());
    run(sample
        .tool(&no_repository)
        .env("CARGO_HOME", sample.root.join("target"))
        .env("CARGO_NET_RETRY", "0"))
    .exits(3)
    .says("nothing was changed");
    std::fs::remove_dir_all(sample.root.join("target")).unwrap();
    assert_eq!(sample.all_text("."), before);
}

#[test]
fn workflows_fit_a_workspace_below_the_top_and_this_repository_uses_them() {
    for (forge, file) in
        [("github", ".github/workflows/goldcov.yml"), ("gitlab", "goldcov.gitlab-ci.yml")]
    {
        // No such protocol is allowed, so nothing is fetched.
        let sample = Sample::folder(&[
            ("rust/Cargo.toml", &manifest("sample", "")),
            ("rust/src/lib.rs", ""),
        ]);
        sample.git("init");
        let mut init = sample.tool(&format!("init --manifest-path rust/Cargo.toml --workflows {forge} --partitions 2 --source https://forge.example/goldcov"));
        run(init.env("GIT_ALLOW_PROTOCOL", "file")).exits(0).says("cannot be reached");
        goldcov::assert_golden!(format!("testdata/init/{forge}.yml.golden"), sample.read(file));
    }
    let sample = Sample::folder(&[("Cargo.toml", &manifest("goldcov", "")), ("src/lib.rs", "")]);
    sample.run("init --workflows github --source .").exits(0);
    for name in ["goldcov", "goldcov-fork", "goldcov-update"]
        .map(|name| format!(".github/workflows/{name}.yml"))
    {
        assert_eq!(
            std::fs::read_to_string(repository().join(&name)).unwrap().replace("\r\n", "\n"),
            sample.read(&name)
        );
    }
}

#[test]
fn completions_name_the_commands() {
    for shell in ["bash", "zsh", "fish"] {
        Sample::folder(&[])
            .run(&format!("completions {shell}"))
            .exits(0)
            .says("cargo-goldcov")
            .says("fail-on-lost");
    }
}
