//! What happens only in a terminal, in a pseudo-terminal.

use rexpect::process::WaitStatus;
use rexpect::session::{PtySession, spawn_command};

use crate::reviewing::{invoices, rename_with_a_bug};
use crate::sample::Sample;

fn in_terminal(mut command: std::process::Command) -> PtySession {
    command.env("NO_COLOR", "1").env("CARGO_TERM_COLOR", "never");
    spawn_command(command, Some(300_000)).unwrap()
}

/// The exit code, and what was printed that has not been read yet.
fn finish(mut session: PtySession) -> (i32, String) {
    let output = session.exp_eof().unwrap();
    let WaitStatus::Exited(_, code) = session.process.wait().unwrap() else { panic!("{output}") };
    (code, output)
}

#[test]
fn a_case_that_reads_the_terminal_ends_by_its_timeout() {
    let case = "run = ['sh', '-c', 'read x </dev/tty']\ntimeout = '2s'";
    let sample = Sample::with_harness(
        "reading",
        r#"Suite::commands("cli", "cases/*.toml")"#,
        &[("src/lib.rs", ""), ("cases/a.toml", case)],
    );
    for (command, expected) in
        [(sample.cargo("test --test golden"), 101), (sample.tool("coverage"), 1)]
    {
        let (code, output) = finish(in_terminal(command));
        assert!(code == expected && output.contains("timed out after 2s"), "{output}");
    }
}

#[test]
fn a_test_may_change_the_terminals_settings() {
    let test = r#"#[test] fn t() { assert!(std::process::Command::new("sh").args(["-c", "stty -echo </dev/tty"]).status().unwrap().success()) }"#;
    let sample = Sample::package(&[("src/lib.rs", test)]);
    for command in ["coverage --timeout 20s", "test"] {
        let (code, output) = finish(in_terminal(sample.tool(command)));
        assert_eq!(code, 0, "{output}");
    }
}

#[test]
fn review_takes_one_key_for_each_group() {
    let sample = invoices("dialogue");
    rename_with_a_bug(&sample);
    sample.test("0", "").exits(101);
    let answer = |session: &mut PtySession, shown: &str, key: &str| {
        session.exp_string(shown).unwrap();
        session.exp_string("[q]uit").unwrap();
        session.send(key).unwrap();
        session.flush().unwrap();
    };

    let mut session = in_terminal(sample.tool("review"));
    answer(&mut session, "a changed number", "?s");
    answer(&mut session, "63 goldens", "e");
    answer(&mut session, "@@ in/64.txt.golden", "q");
    assert!(finish(session).1.contains("Nothing was changed"));

    let mut session = in_terminal(sample.tool("review"));
    answer(&mut session, "Group 1 of 2", "r");
    answer(&mut session, "Group 2 of 2", "a");
    let (code, output) = finish(session);
    assert!(
        code == 0 && output.contains("Accepted 63 goldens") && output.contains("Rejected 1 golden"),
        "{output}"
    );
    sample.test("0", "").exits(101).says("63 passed; 1 failed");

    // The code changes while the question is on the screen.
    let mut session = in_terminal(sample.tool("review"));
    session.exp_string("Group 1 of 1").unwrap();
    sample.replace("src/lib.rs", "9.99", "10.00");
    answer(&mut session, "in/10.txt.golden", "a");
    let (code, output) = finish(session);
    assert!(code == 2 && output.contains("Not accepted"), "{output}");
}

#[cfg(target_os = "linux")]
#[test]
fn review_lets_one_edit_a_suggestions_input_and_name() {
    let sample = crate::searching::sample("retyping", crate::suggestions::LIBRARY, "", "word");
    sample.json("suggest src/lib.rs:6 --seed 1 --runs 500");
    let mut review = sample.tool("review");
    review.env("VISUAL", sample.script("editor", "#!/bin/sh\nprintf 'so bold' > \"$1\"\n"));
    let mut session = in_terminal(review);
    for (shown, keys) in [
        ("[i]nput", "i"),
        ("<b>so bold</b>", ""),
        ("[q]uit", "n"),
        ("New name: ", "bold_x\r"),
        ("_x.txt", ""),
        ("[q]uit", "a"),
    ] {
        session.exp_string(shown).unwrap();
        session.send(keys).unwrap();
        session.flush().unwrap();
    }
    assert_eq!(finish(session).0, 0);
    assert_eq!(sample.read("in/bold_x.txt"), "so bold");
}
