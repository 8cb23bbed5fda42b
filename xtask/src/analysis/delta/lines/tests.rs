use std::io::Write;
use std::ops::Range;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use camino::Utf8Path;
use proc_macro2::{TokenStream, TokenTree};
use proptest::prelude::*;
use proptest::sample::Index;

use super::*;

fn follow_one<'a>(path: &'a str, old: &'a str, new: &'a str) -> Histories<'a> {
    follow(&[Versions { path: path.into(), old: Some(old), new: Some(new) }])
}

/// Each line of `new` as its old number, `+` if new, `~` if reflowed, and `.` if only layout. Then
/// `-N` if N lines were removed.
fn marks(path: &str, old: &str, new: &str) -> String {
    let histories = follow_one(path, old, new);
    let mark = |origin: &LineOrigin| match origin {
        LineOrigin::New => "+".to_owned(),
        LineOrigin::Same(_, line) => line.to_string(),
        LineOrigin::Reflowed(..) => "~".to_owned(),
        LineOrigin::Layout => ".".to_owned(),
    };
    let removed =
        histories.removed.values().filter(|lines| **lines > 0).map(|lines| format!("-{lines}"));
    histories.files[Utf8Path::new(path)]
        .origins
        .iter()
        .map(mark)
        .chain(removed)
        .collect::<Vec<_>>()
        .join(" ")
}

/// For the statements of a function.
#[track_caller]
fn check(old: &str, new: &str, expected: &str) {
    let [old, new] = [old, new].map(|body| format!("fn f() {{ {body}; }}"));
    assert_eq!(marks("a.rs", &old, &new), expected);
}

/// The lines of `new` that count as changed, and how many were removed.
fn changes(old: &str, new: &str) -> (Vec<u32>, u64) {
    let histories = follow_one("a.rs", old, new);
    (histories.files[Utf8Path::new("a.rs")].new_lines().collect(), histories.removed.values().sum())
}

#[test]
fn layout_and_comments_are_no_change() {
    check(
        "if a { b(1, 2) } else { c }",
        "if a {\n    b(\n        1,\n        2,\n    )\n} else {\n    c // why\n\n}",
        "~ ~ ~ ~ ~ ~ ~ . ~",
    );
    assert_eq!(marks("a.rs", "\u{feff}/// One.\r\nfn a() {}\r\n", "/// Two.\nfn a() {}\n"), ". 2");
}

#[test]
fn a_token_added_or_dropped_anywhere_is_a_change() {
    check("f(a, b)", "f(\n    a,\n    c,\n    b,\n)", "~ ~ + ~ ~");
    check("f(\na,\n)", "f(\na,\nb,\n)", "1 2 + 3");
    for (old, new) in [
        ("!ok", "ok"),
        ("x = a + b", "x = a"),
        ("if a && b {}", "if a {}"),
        ("a && b", "a & &b"),
        ("f(\"a b\")", "f(\"a  b\")"),
        ("f(\"//a\", ',')", "f(\"//a\", ';')"),
        ("vec![0; 5]", "vec![0, 5]"),
        ("f((a,))", "f((a))"),
        ("f(|| { a; })", "f(|| { a })"),
        ("m!(a => b,)", "m!(a => b)"),
    ] {
        check(old, new, "+");
    }
}

#[test]
fn nesting_and_order_count() {
    check("\nif c {\na();\nb();\n}\nz()", "\nif c {\na();\n}\nb();\nz()", "1 2 3 5 + 6 -1");
    check("\nv.sort();\nv.dedup();\nw()", "\nv.dedup();\nv.sort();\nw()", "1 + + 4");
    check("\nv.iter()\n.rev()\n.sum()", "\nv.iter()\n.sum()", "1 2 +");
    check("\na();\nb();\nc()", "\na();\nc()", "1 2 4 -1");
}

#[test]
fn an_edit_in_a_string_is_on_its_own_line() {
    check("\"see\nhttp://a\nend\"", "\"see\nhttp://b\nend\"", "1 + 3");
    check("\"a\n\nb\"", "\"a\nb\"", "1 +");
}

#[test]
fn a_method_is_changed_by_a_move_to_another_impl_and_not_by_a_rename() {
    let (one, two) = ("fn one() { 1 }\n", "fn two() { 2 }\n");
    let old = format!("impl A {{\n{one}{two}}}\nimpl B {{\n}}\n");
    assert_eq!(changes(&old, &format!("impl A {{\n{two}}}\nimpl B {{\n{one}}}\n")).0, [5]);
    assert_eq!(changes(&old, &old.replace("impl A", "impl C")).0, [1, 4]);
    let impls = |a: &str, b: &str| format!("impl T for A {{\n{a}}}\nimpl T for B {{\n{b}}}\n");
    assert_eq!(changes(&impls(one, ""), &impls("", one)).0, [4]);
    assert_eq!(changes("fn a() {\nx();\ny()\n}\n", "fn b() {\nx();\ny()\n}\n"), (vec![1], 0));
}

#[test]
fn doc_comments_count_where_a_derive_reads_them() {
    let source = "#[derive(clap::Parser)]\nstruct A {\n/// Help.\na: u8,\n}\n";
    assert_eq!(changes(source, &source.replace("Help", "Other")).0, [3]);
}

#[test]
fn another_language_is_compared_line_by_line() {
    assert_eq!(
        marks("a.py", "if a:\n  b()\n  c()\nd()\ne()\n", "if a:\n  b()\nc()\nd()\n"),
        "1 2 + 4 -1"
    );
}

#[test]
fn a_new_function_does_not_take_the_brace_of_its_neighbour() {
    let (a, b) = ("fn a() {\n    one()\n}\n", "fn b() {\n    two()\n}\n");
    assert_eq!(marks("a.rs", a, &format!("{a}{b}")), "1 2 3 + + +");
    assert_eq!(marks("a.rs", a, &format!("{b}{a}")), "+ + + 1 2 3");
}

const SOURCES: [&str; 5] = [
    include_str!("../../../../testdata/delta/unformatted.rs.txt"),
    include_str!("../../../../testdata/gaps/constructs.rs"),
    include_str!("../../../../testdata/invoices/lib.rs"),
    include_str!("../../../syntax/term.rs"),
    include_str!("../../../../../src/json/floats.rs"),
];

/// `None` if it is not Rust.
fn rustfmt(source: &str, settings: &str) -> Option<String> {
    let mut rustfmt = Command::new("rustfmt")
        .args(["--edition=2024", "--config", settings])
        .current_dir(std::env::temp_dir())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    rustfmt.stdin.take().unwrap().write_all(source.as_bytes()).unwrap();
    let output = rustfmt.wait_with_output().unwrap();
    output.status.success().then(|| String::from_utf8(output.stdout).unwrap())
}

/// The bytes of each token outside doc comments and test code, whose changes are rightly none.
static TOKENS: LazyLock<[Vec<Range<usize>>; 5]> = LazyLock::new(|| {
    fn add(stream: TokenStream, source: &str, ranges: &mut Vec<Range<usize>>) {
        for token in stream {
            match token {
                _ if source[token.span().byte_range()].starts_with("//") => {}
                TokenTree::Group(group) => add(group.stream(), source, ranges),
                other => ranges.push(other.span().byte_range()),
            }
        }
    }
    SOURCES.map(|source| {
        let mut ranges = Vec::new();
        add(source.split("#[cfg(test)]").next().unwrap().parse().unwrap(), source, &mut ranges);
        ranges
    })
});

const OTHER_TOKENS: [&str; 14] =
    [",", ";", "!", "-", "&", "?", "|", "<", "*", "x", "mut", "0", "\"\"", "()"];

proptest! {
    #![proptest_config(crate::seeded())]

    /// A token is replaced, dropped or put in, or a character is put into a string.
    #[test]
    fn no_edit_of_one_token_is_no_change(file in 0..SOURCES.len(), token: Index, other: Index, character: Index, kind in 0..4) {
        let (source, other) = (SOURCES[file], *other.get(&OTHER_TOKENS));
        let is_string = |bytes: &&Range<usize>| source[(*bytes).clone()].starts_with('"');
        let candidates: Vec<_> = TOKENS[file].iter().filter(|bytes| kind < 3 || is_string(bytes)).collect();
        let Range { start, end } = (*token.get(&candidates)).clone();
        let (bytes, new) = match kind {
            0 => (start..end, format!(" {other} ")),
            1 => (start..end, " ".to_owned()),
            2 => (start..start, format!(" {other} ")),
            _ => {
                let at = source.floor_char_boundary(start + 1 + character.index(end - start - 1));
                (at..at, ["x", ",", ";", "}", "//"][character.index(5)].to_owned())
            }
        };
        let edited = [&source[..bytes.start], &new, &source[bytes.end..]].concat();
        // The only edits that may go unseen are those that rustfmt itself undoes or makes.
        if changes(source, &edited) == (Vec::new(), 0) {
            let [before, after] = [source, &edited].map(|text| rustfmt(text, "max_width=100").map(|text| text.replace([' ', '\n'], "").replace(",)", ")")));
            prop_assert!(after.is_none() || before == after, "{:?} for {:?} on line {}", new, &source[bytes], source[..start].lines().count());
        }
    }

    /// Functions are shuffled among three files, some are dropped, and new ones are added.
    #[test]
    fn moving_code_keeps_every_line_with_its_origin(places in prop::collection::vec((0..3usize, 0..5usize, any::<u8>()), 1..12)) {
        let function = |n: usize| format!("fn function_{n}(x: u8) -> u8 {{\n    if x > 1 {{\n        return step_{n}(x);\n    }}\n    x + {n}\n}}\n\n");
        let (mut old, mut new) = ([const { String::new() }; 3], [const { String::new() }; 3]);
        for (n, (from, ..)) in places.iter().enumerate() { old[*from] += &function(n); }
        let mut order: Vec<_> = places.iter().enumerate().collect();
        order.sort_by_key(|(_, (_, _, rank))| *rank);
        for (n, (from, to, _)) in order {
            match to {
                3 => {}
                4 => new[*from] += &(function(n + 100) + &function(n)),
                _ => new[*to] += &function(n),
            }
        }
        let paths = ["0.rs", "1.rs", "2.rs"].map(Utf8Path::new);
        let versions: Vec<_> = (0..3).map(|file| Versions { path: paths[file], old: Some(&old[file]), new: Some(&new[file]) }).collect();
        let histories = follow(&versions);
        for file in 0..3 {
            for (text, origin) in new[file].lines().zip(&histories.files[paths[file]].origins) {
                let existed = old.iter().any(|old| old.lines().any(|line| line == text));
                match origin {
                    LineOrigin::Same(path, line) => prop_assert_eq!(old[path.as_str()[..1].parse::<usize>().unwrap()].lines().nth(*line as usize - 1), Some(text)),
                    LineOrigin::New => prop_assert!(!existed || !text.contains('_'), "{text} was moved, not added"),
                    _ => prop_assert!(existed),
                }
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, ..crate::seeded() })]

    #[test]
    fn a_reformat_by_rustfmt_is_no_change(file in 0..SOURCES.len(), width in 40..160, heuristics in "Max|Off|Default", tabs: bool, commas: bool) {
        let settings = format!("max_width={width},use_small_heuristics={heuristics},hard_tabs={tabs},match_block_trailing_comma={commas}");
        let formatted = rustfmt(SOURCES[file], &settings).unwrap();
        let (lines, removed) = changes(SOURCES[file], &formatted);
        let shown: Vec<_> = lines.iter().map(|line| formatted.lines().nth(*line as usize - 1)).collect();
        prop_assert!(lines.is_empty() && removed == 0, "{shown:#?}, {removed} removed");
    }
}
