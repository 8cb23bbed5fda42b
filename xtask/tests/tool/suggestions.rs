//! What becomes of a suggestion, and of the gaps that a search has been through.

use serde_json::{Value, json};

use crate::sample::{column, only};
use crate::searching::{inputs, sample};

pub const LIBRARY: &str = r#"pub fn f(text: &str) -> String {
    if text.len() > text.len() + 1 {
        let (first, second) = (text.to_uppercase(), text.to_lowercase());
        return [first, second].concat();
    }
    if text.contains("bold") { return format!("<b>{text}</b>") }
    assert!(!text.ends_with("!?"));
    text.to_owned()
}
"#;

#[test]
fn an_edit_is_checked_again_and_one_that_breaks_the_code_changes_nothing() {
    let sample = sample("editing", LIBRARY, "", "word");
    let search = sample.json("suggest src/lib.rs:6 --seed 1 --runs 500");
    let old = only(&search["suggestions"], "input", "bold")["fixture"].as_str().unwrap();
    sample.write("idea", "what!?");
    sample
        .run(&format!("review {old} --input idea"))
        .exits(2)
        .says("it cannot be a fixture: panicked at src/lib.rs:7");
    sample.run(&format!("review {old} --name ../up")).exits(2).says("cannot name a fixture");
    sample
        .run(&format!("review {old} --name seed"))
        .exits(2)
        .says("already is a fixture of that name");

    sample.write("idea", "a bold move");
    sample
        .run(&format!("review {old} --name strong.txt --input idea"))
        .exits(0)
        .says("in/strong.txt (11B) gains 1 region");
    sample.run("accept --suggestions").exits(0).says("Accepted 1 golden");
    assert_eq!(sample.read("in/strong.txt.golden"), "<b>a bold move</b>");
    sample.test("0", "").exits(0);
}

#[test]
fn what_was_rejected_is_not_offered_again() {
    let sample = sample("rejecting", LIBRARY, "", "word");
    assert_eq!(inputs(&sample.json("suggest --seed 1 --runs 500"), "suggestions"), ["bold"]);
    sample.run("reject --suggestions").exits(0);
    let again = sample.json("suggest --seed 2 --runs 500");
    assert_eq!((&again["suggestions"], &again["regions_rejected"]), (&json!([]), &json!(1)));
    let named = inputs(&sample.json("suggest src/lib.rs:6 --seed 1 --runs 500"), "suggestions");
    assert!(
        matches!(&named[..], [other] if other != "bold" && other.contains("bold")),
        "{named:?}"
    );
}

#[test]
fn a_gap_that_resisted_a_search_stops_leading_until_its_function_changes() {
    let sample = sample("resisting", LIBRARY, "", "word");
    let lines = |report: &Value| column(&report["gaps"], "line");
    assert_eq!(lines(&sample.json("coverage")), json!([3, 6]));
    sample.json("suggest --seed 1 --runs 2000");
    assert_eq!(lines(&sample.json("gaps")), json!([6, 3]));

    sample.write("src/lib.rs", format!("// The function only moves.\n{LIBRARY}"));
    sample
        .run("coverage")
        .says("1 needs a new input, 1 resisted a search")
        .says("has found an input that enters it")
        .says("came near, and none entered it");
    sample.replace("src/lib.rs", "+ 1", "+ 2");
    assert_eq!(lines(&sample.json("coverage")), json!([4, 7]));
}

#[test]
fn an_output_that_is_too_long_to_read_is_flagged() {
    let library = r#"pub fn f(text: &str) -> String {
    if text.contains("all") { "line\n".repeat(900) } else if text.contains("one") { "line".to_owned() } else { String::new() }
}"#;
    let sample = sample("oversized", library, "", "word");
    let search = sample.json("suggest --seed 1 --runs 500");
    assert_eq!(only(&search["suggestions"], "oversized", true)["input"], "all");
    assert_eq!(only(&search["suggestions"], "oversized", false)["input"], "one");
    sample.run("review").says("too much to read with care");
}

#[test]
fn a_search_among_some_of_the_tests_says_so() {
    let library = "pub fn f(text: &str) -> String { text.replace('a', if text.len() > 9 { \"b\" } else { \"c\" }) }";
    let sample = sample("selecting", library, "", "word");
    let note = "The gaps are those of the tests that the arguments select";
    sample.run("suggest --runs 1 --test golden").exits(0).says(note);
    sample.run("suggest --runs 1").exits(0).never_says(note);
}
