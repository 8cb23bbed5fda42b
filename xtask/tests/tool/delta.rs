//! `coverage --base`, on real git repositories.

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::{Value, json};

use crate::reviewing::{invoices, rename_with_a_bug};
use crate::sample::{Sample, column, commit, committed, manifest, only, run};

const SIGN: &str = "pub fn sign(n: i32) -> &'static str {\n    if n < 0 {\n        \"minus\"\n    } else {\n        \"plus\"\n    }\n}\n";
const BOTH: &str =
    "#[test]\nfn minus() { sample::sign(-1); }\n#[test]\nfn plus() { sample::sign(1); }\n";
const PLUS: &str = "#[test]\nfn plus() { sample::sign(1); }\n";

fn signs(tests: &str) -> Sample {
    committed(Sample::package(&[("src/lib.rs", SIGN), ("tests/it.rs", tests)]))
}

#[track_caller]
fn delta(sample: &Sample) -> Value {
    sample.json("coverage --base main")["delta"].take()
}

/// The patch as covered and total, then the lost and the gained lines.
fn figures(delta: &Value) -> Value {
    json!([
        [delta["patch"]["covered"], delta["patch"]["total"]],
        column(&delta["lost"], "line"),
        column(&delta["gained"], "line")
    ])
}

#[test]
fn moving_and_reformatting_change_nothing() {
    let functions: Vec<_> = ["a", "b"].map(|name| format!("pub fn {name}(n: u8) -> u8 {{\n    let twice = n * 2;\n    let more = twice + 1;\n    if more > 9 {{ more - 9 }} else {{ more }}\n}}\n")).into();
    let sample = committed(Sample::package(&[
        ("src/lib.rs", &functions.concat()),
        ("tests/it.rs", "#[test] fn t() { sample::a(1); }"),
    ]));
    let reflowed = functions.concat().replace(
        "{ more - 9 } else { more }",
        "{\n        more - 9\n    } else {\n        more\n    }",
    );
    let in_module = format!(
        "mod inner {{\n{}}}\npub use inner::*;\n",
        functions.concat().lines().map(|line| format!("    {line}\r\n")).collect::<String>()
    );
    for source in [
        "// note\n".repeat(10) + &functions.concat(),
        format!("{}{}", functions[1], functions[0]),
        reflowed,
        in_module,
    ] {
        sample.write("src/lib.rs", &source);
        assert_eq!(figures(&delta(&sample)), json!([[0, 0], [], []]), "{source}");
        assert_eq!(
            sample.read("reports/comment.md").lines().filter(|line| !line.is_empty()).count(),
            2
        );
    }
}

#[test]
fn a_moved_file_is_one_renamed_row() {
    let half_tested: String = (0..10)
        .map(|n| format!("pub fn f{n}() -> u8 {{\n    let n = {n};\n    n + 1\n}}\n"))
        .collect();
    let test = "#[test] fn t() { use sample::m::*; f0(); f1(); f2(); f3(); f4(); }";
    let sample = committed(Sample::package(&[
        ("src/lib.rs", "pub mod m;"),
        ("src/m.rs", &half_tested),
        ("tests/it.rs", test),
    ]));
    sample.remove("src/m.rs");
    sample.write(
        "src/m/mod.rs",
        half_tested.replace("let n = 0;", "let n = 0;\n    let n = n * 2;\n    let n = n * 3;"),
    );
    let delta = delta(&sample);
    assert_eq!(figures(&delta), json!([[2, 2], [], []]));
    assert_eq!(
        (column(&delta["files"], "file"), column(&delta["files"], "renamed_from")),
        (json!(["src/m/mod.rs"]), json!(["src/m.rs"]))
    );
    assert!((delta["points"].as_f64().unwrap() - (100.0 * 22.0 / 42.0 - 50.0)).abs() < 1e-9);
}

#[test]
fn odd_paths_and_git_settings_change_no_result_and_the_repository_is_untouched() {
    let files = [
        ("src/lib.rs", "#[path = \"a b.rs\"] pub mod m;"),
        ("src/a b.rs", "pub fn a() {}\n"),
        ("doc/é.md", "one"),
        ("tests/it.rs", "#[test] fn t() { sample::m::a() }"),
    ];
    let sample = committed(Sample::package(&files));
    sample.write("doc/é.md", "stashed");
    sample.git("stash");
    sample.write("doc/é.md", "staged");
    sample.git("add doc");
    sample.write("src/a b.rs", "pub fn a() {}\npub fn b() {}\n");
    for setting in [
        "diff.noprefix true",
        "diff.external false",
        "diff.renames false",
        "color.ui always",
        "core.autocrlf true",
        "core.quotePath true",
        "diff.relative true",
        "status.showUntrackedFiles no",
    ] {
        sample.git(&format!("config {setting}"));
    }
    let state = || (sample.all_text(".git"), sample.all_text("doc"), sample.all_text("src"));
    let before = state();
    assert_eq!(figures(&delta(&sample)), json!([[0, 1], [], []]));
    assert!(state() == before);
}

#[test]
fn a_job_finds_its_base_and_links_to_the_commit_that_it_measured() {
    let sample = committed(Sample::package(&[
        ("src/lib.rs", &format!("// top\n{SIGN}")),
        ("tests/it.rs", BOTH),
    ]));
    let stale_target = sample.git("rev-parse HEAD");
    sample.git("checkout -b topic");
    sample.write("src/lib.rs", format!("// top\n{SIGN}{}pub fn added() {{}}\n", "\n".repeat(11)));
    let head = commit(&sample);
    sample.git("checkout main");
    sample.replace("src/lib.rs", "// top\n", "pub fn on_main() {}\n\n\n\n\n// top\n");
    let target = commit(&sample);
    sample.git("checkout --detach");
    sample.git("merge --no-ff topic -m merge");
    let merge = sample.git("rev-parse HEAD");
    let job = |sample: &Sample, arguments: &str| {
        sample.write("target/event.json", json!({ "pull_request": { "number": 7, "head": { "sha": head }, "base": { "sha": stale_target } } }).to_string());
        run(sample.tool(arguments).envs([
            ("GITHUB_REPOSITORY", "o/r"),
            ("GITHUB_SERVER_URL", "https://forge.example"),
            ("GITHUB_EVENT_PATH", "target/event.json"),
        ]))
    };
    let delta = job(&sample, "coverage --format json").exits(0).json()["delta"].take();
    assert_eq!((figures(&delta), &delta["base"]), (json!([[0, 1], [], []]), &json!(target)));
    assert!(
        sample
            .read("reports/comment.md")
            .contains(&format!("(https://forge.example/o/r/blob/{merge}/src/lib.rs#L25)"))
    );
    // Annotations land on the request's own commit. With no token, that is all that happens.
    job(&sample, "comment")
        .exits(2)
        .says("::warning file=src/lib.rs,line=20,endLine=20,")
        .says("GITHUB_TOKEN is not set");

    let shallow = Sample::folder(&[]);
    shallow.git(&format!("clone --depth 1 file://{} .", sample.root.display()));
    assert!(
        job(&shallow, "coverage --format json")
            .exits(0)
            .says("git fetch --deepen=1")
            .json()
            .get("delta")
            .is_none()
    );
    job(&shallow, "coverage --base origin/main").exits(2).says("git fetch --unshallow");
    shallow.git(&format!("fetch --deepen=1 origin {merge}"));
    assert_eq!(
        job(&shallow, "coverage --format json").exits(0).json()["delta"]["base"],
        json!(target)
    );
}

#[test]
fn a_workspace_below_the_top_is_matched_and_foreign_paths_are_an_error() {
    let sample = committed(Sample::folder(&[
        ("rust/Cargo.toml", &manifest("sample", "")),
        ("rust/src/lib.rs", SIGN),
        ("rust/tests/it.rs", BOTH),
    ]));
    sample.write("base.info", "SF:/elsewhere/rust/src/lib.rs\nDA:3,1\nend_of_record\n");
    sample.write("rust/src/lib.rs", format!("pub fn new() {{}}\n{SIGN}"));
    let report = sample.json("coverage --base main --manifest-path rust/Cargo.toml");
    assert_eq!(
        (figures(&report["delta"]), &report["prefix"]),
        (json!([[0, 1], [], []]), &json!("rust"))
    );

    sample.write("head.info", "SF:src/lib.rs\nDA:1,1\nDA:4,0\nend_of_record\n");
    assert_eq!(
        figures(
            &sample.json("coverage --from head.info --base main --base-from base.info")["delta"]
        ),
        json!([[1, 1], [4], []])
    );
    sample.write("head.info", "SF:source/main.c\nDA:1,1\nend_of_record\n");
    sample
        .run("coverage --from head.info --base main")
        .exits(2)
        .says("no path in the coverage, such as source/main.c, matches");
}

#[test]
fn a_path_dependency_beside_the_repository_is_there_for_the_base_too() {
    let mut sample =
        Sample::folder(&[("dep/Cargo.toml", &manifest("dep", "")), ("dep/src/lib.rs", "")]);
    sample.root.push("app");
    sample.write("Cargo.toml", manifest("sample", "[dependencies]\ndep = { path = \"../dep\" }"));
    [("src/lib.rs", SIGN), ("tests/it.rs", PLUS)]
        .iter()
        .for_each(|(path, text)| sample.write(path, text));
    let sample = committed(sample);
    sample.write("tests/it.rs", BOTH);
    assert_eq!(
        delta(&sample)["gained"],
        json!([{ "file": "src/lib.rs", "line": 3, "tests": ["minus"], "more_tests": 0, "deleted_tests": 0 }])
    );
    assert!(sample.exists("../dep/Cargo.toml"));
}

#[test]
fn a_deleted_fixture_is_named_and_a_hollow_test_is_no_longer_golden() {
    let suite =
        r#"Suite::text("s", "in/*.txt", |input: &str| losses::sign(input.parse().unwrap()))"#;
    let sample = Sample::with_harness(
        "losses",
        suite,
        &[("src/lib.rs", SIGN), ("in/minus.txt", "-1"), ("in/plus.txt", "1")],
    );
    sample.test("1", "").exits(0);
    let sample = committed(sample);
    ["in/minus.txt", "in/minus.txt.golden"].iter().for_each(|path| sample.remove(path));
    let lost = delta(&sample);
    assert_eq!(
        lost["lost"],
        json!([{ "file": "src/lib.rs", "line": 3, "tests": ["s::minus.txt"], "more_tests": 0, "deleted_tests": 1 }])
    );
    assert_eq!(
        (column(&lost["goldens"], "change"), &lost["no_longer_golden"]),
        (json!(["removed"]), &json!([]))
    );
    sample
        .run("coverage --base main --fail-on-lost")
        .exits(4)
        .says("src/lib.rs:3 was run by s::minus.txt")
        .never_says("Measuring");

    sample.write("tests/hollow.rs", "#[test] fn hollow() { losses::sign(-1); }");
    let hollow = sample.json("coverage --base main --fail-on-lost")["delta"].take();
    assert_eq!((&hollow["lost"], &hollow["no_longer_golden"]), (&json!([]), &lost["lost"]));
}

#[test]
fn a_failed_test_or_a_foreign_base_gives_a_reason_and_no_false_lines() {
    let withheld = |delta: &Value, reason: &str| {
        assert!(delta["withheld"].as_str().unwrap().contains(reason), "{delta}");
        assert_eq!(
            (&delta["lost"], &delta["gained"], &delta["points"]),
            (&json!([]), &json!([]), &Value::Null)
        );
    };
    let (sample, failing) = (signs(BOTH), BOTH.replace("sample::sign(-1);", "panic!()"));
    sample.run("coverage --out target/first").exits(0);
    sample.write("tests/it.rs", &failing);
    withheld(
        &sample.run("coverage --base main --fail-on-lost --format json").exits(1).json()["delta"],
        "not every test ran and passed",
    );
    commit(&sample);
    sample.write("tests/it.rs", BOTH);
    withheld(&delta(&sample), "minus failed in the base");
    withheld(
        &sample.json("coverage --base main --base-from target/first/coverage.json")["delta"],
        "the saved base is of commit",
    );
    withheld(
        &sample.json("coverage --base main~1 --base-from target/first/coverage.json -- plus")["delta"],
        "the base was measured with",
    );
}

#[test]
fn only_a_base_that_was_asked_for_must_build() {
    let sample = signs("not Rust");
    sample.write("tests/it.rs", BOTH);
    sample.run("coverage --base main").exits(3).says("cannot measure the base");
    sample.run("coverage --base nowhere").exits(2).says("git knows no commit `nowhere`");
    sample.run("coverage --fail-on-lost").exits(2).says("need --base");
    run(sample.tool("coverage").envs([
        ("CI_PROJECT_ID", "1"),
        ("CI_MERGE_REQUEST_DIFF_BASE_SHA", &sample.git("rev-parse HEAD")),
    ]))
    .exits(0)
    .says("Not compared with the base: cannot measure the base");
}

#[test]
fn the_cache_follows_the_configuration_and_survives_damage() {
    let sample = signs(BOTH);
    sample.write("tests/it.rs", PLUS);
    let lost = |ran: crate::sample::Ran| column(&ran.exits(0).json()["delta"]["lost"], "line");
    let again = || sample.run("coverage --base main --format json");
    assert_eq!(
        (lost(again().says("Measuring")), lost(again().never_says("Measuring"))),
        (json!([3]), json!([3]))
    );
    let cached = std::fs::read_dir(sample.root.join("target/goldcov/base-runs"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    sample.replace(cached.to_str().unwrap(), ",1]", ",0]");
    assert_eq!(lost(again().says("is damaged")), json!([3]));
    sample.write("goldcov.toml", "golden-tests = [\"*\"]");
    assert_eq!(again().says("Measuring").json()["delta"]["before"]["golden"], 5);
}

#[test]
fn changed_code_that_was_never_compiled_is_not_measured() {
    let sample = signs(BOTH);
    sample.write(
        "src/lib.rs",
        format!("{SIGN}#[cfg(any())]\nmod gated;\npub mod types;\n#[cfg(test)]\nmod checks;\n"),
    );
    [
        ("src/gated.rs", "pub fn f() {}"),
        ("src/types.rs", "pub struct A;"),
        ("src/checks.rs", "fn t() {}"),
        ("examples/e.rs", "fn main() {}"),
    ]
    .iter()
    .for_each(|(path, text)| sample.write(path, text));
    assert_eq!(delta(&sample)["not_measured"], json!(["src/gated.rs"]));
    assert!(
        sample
            .read("reports/comment.md")
            .contains("- `src/gated.rs:1` in `f` was not compiled in this build\n")
    );
    assert!(
        sample
            .read("reports/comment.md")
            .starts_with("**1 changed line not measured, 4 lines of declarations added.**\n")
    );
}

#[test]
fn thousands_of_files_with_hostile_names_give_one_short_and_inert_comment() {
    let sample = committed(Sample::folder(&[]));
    let nasty = if cfg!(unix) { "`@all|<b>x](y) *z* #1 " } else { "`@all #1" };
    let names: Vec<_> = (0..3000).map(|n| format!("{nasty}{n}.c")).collect();
    names
        .iter()
        .for_each(|name| sample.write(name, format!("/merge ``` @team <img src=x> {name}\n")));
    sample.write(
        "head.info",
        names.iter().map(|name| format!("SF:{name}\nDA:1,0\nend_of_record\n")).collect::<String>(),
    );
    sample.run("coverage --from head.info --base main").exits(0);
    let comment = sample.read("reports/comment.md");
    assert!(
        comment.len() < 65_536 && comment.starts_with("**3000 of 3000 changed lines untested.**\n")
    );
    assert!(comment.contains("and 2995 more gaps") && comment.contains("with 2950 files left out"));
    assert_inert(&comment);
    let cells = Parser::new_ext(&comment, Options::all())
        .filter(|event| matches!(event, Event::Code(name) if names.contains(&name.to_string())))
        .count();
    assert_eq!(cells, 50);
    let mut xml = quick_xml::Reader::from_file(sample.root.join("reports/cobertura.xml")).unwrap();
    let is_line = |event: quick_xml::events::Event| {
        (event != quick_xml::events::Event::Eof).then_some(
            matches!(event, quick_xml::events::Event::Empty(tag) if tag.contains("hits=\"0\"")),
        )
    };
    assert_eq!(
        std::iter::from_fn(|| is_line(xml.read_event_into(&mut Vec::new()).unwrap()))
            .filter(|is| *is)
            .count(),
        3000
    );
}

/// Parsed as a forge would parse it, nothing in the comment mentions, embeds or commands.
#[track_caller]
pub fn assert_inert(comment: &str) {
    assert!(!comment.lines().any(|line| line.trim_start().starts_with('/')), "{comment}");
    for event in pulldown_cmark::TextMergeStream::new(Parser::new_ext(
        comment,
        Options::ENABLE_TABLES | Options::ENABLE_MATH | Options::ENABLE_STRIKETHROUGH,
    )) {
        match event {
            Event::Text(text) => assert!(
                !["@all", "@team", "#1", "://"].iter().any(|live| text.contains(live)),
                "{text}"
            ),
            Event::Html(html) | Event::InlineHtml(html) => assert!(
                ["<details>", "</details>", "<!-- goldcov"].iter().any(|own| html.starts_with(own)),
                "{html}"
            ),
            Event::Start(Tag::Link { dest_url, .. }) => assert!(
                dest_url.starts_with("https://forge.example/o/r/blob/") && !dest_url.contains(".."),
                "{dest_url}"
            ),
            Event::Start(Tag::Image { .. } | Tag::Emphasis) => panic!("{comment}"),
            _ => {}
        }
    }
}

#[test]
fn a_mass_change_of_goldens_shows_the_one_number_first() {
    let sample = committed(invoices("masses"));
    rename_with_a_bug(&sample);
    sample.replace("src/lib.rs", "    format!", "    if input.starts_with('-') {\n        return \"a refund\".to_owned();\n    }\n    format!");
    sample.test("1", "").exits(0);
    let delta = delta(&sample);
    assert_eq!(column(&delta["goldens"], "goldens")[0], json!(["in/10.txt.golden"]));
    assert_eq!(delta["goldens"][1]["goldens"].as_array().unwrap().len(), 63);
    assert_eq!(
        only(&delta["gaps"], "guard", "input.starts_with('-')")["candidates"][0],
        "bills::01.txt"
    );
    let comment = sample
        .read("reports/comment.md")
        .replace(&sample.git("rev-parse --short=8 HEAD"), "1a2b3c4d");
    goldcov::assert_golden!("testdata/delta/comment.golden", comment);
    let shown: String = comment
        .split("\n<details>")
        .next()
        .unwrap()
        .lines()
        .map(|line| format!("> {line}").trim_end().to_owned() + "\n")
        .collect();
    let readme = std::fs::read_to_string(crate::sample::repository().join("README.md"))
        .unwrap()
        .replace("\r\n", "\n");
    assert!(readme.contains(&shown), "the README should show:\n{shown}");
}

#[test]
fn a_snapshots_header_is_no_edit_and_a_lone_dull_region_is_named() {
    let library = "pub fn show(out: &mut String) -> std::fmt::Result {\n    use std::fmt::Write;\n    write!(out, \"warning\")?;\n    Ok(())\n}\n#[test] fn shows() { show(&mut String::new()).unwrap(); }\n";
    let snapshot = |line: u32, body: &str| {
        format!("---\nsource: src/lib.rs\nassertion_line: {line}\n---\n{body}")
    };
    let sample = Sample::package(&[("src/lib.rs", library)]);
    for (name, body) in [("a", "warning: a\n\n"), ("b", "warning: b\n"), ("c", "note\n")] {
        sample.write(format!("{name}.snap"), snapshot(1, body));
    }
    let sample = committed(sample);
    sample.replace("src/lib.rs", "warning", "warn");
    for (line, name, body) in [(2, "a", "warn: a\n"), (3, "b", "warn: b\n"), (4, "c", "note\n")] {
        sample.write(format!("{name}.snap"), snapshot(line, body));
    }
    let goldens = delta(&sample)["goldens"].take();
    assert_eq!(column(&goldens, "goldens"), json!([["a.snap", "b.snap"]]));
    assert_eq!(column(&goldens[0]["edits"], "new"), json!(["warn"]));
    let comment = sample.read("reports/comment.md");
    assert!(comment.contains("1 region untested in 1 changed line"), "{comment}");
    assert!(comment.contains("`src/lib.rs:3` in `show`"), "{comment}");
}

#[test]
fn a_brace_whose_else_never_ran_is_neither_lost_nor_gained_by_an_edit_of_its_block() {
    let code = |block: &str| {
        format!(
            "pub fn add(all: &mut Vec<u8>, n: Option<u8>) {{\n    if let Some(n) = n {{\n{block}\n    }}\n    all.push(0);\n}}\n#[test] fn t() {{ for n in [0, 1] {{ add(&mut vec![], Some(n)); }} }}\n"
        )
    };
    let blocks = ["all.push(n);", "match n {\n0 => { all.push(9); }\n_ => { all.push(n); }\n}"];
    for [before, after] in [blocks, [blocks[1], blocks[0]]] {
        let sample = committed(Sample::package(&[("src/lib.rs", &code(before))]));
        sample.write("src/lib.rs", code(after));
        let delta = delta(&sample);
        assert_eq!((&delta["lost"], &delta["gained"]), (&json!([]), &json!([])));
    }
}
