use std::time::SystemTime;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Mask, Masker};
use crate::secrets::Secret;

const A: &str = "6f1c2a3e-8d4b-4c5a-9e7f-0a1b2c3d4e5f";
const B: &str = "0d9e8f7a-1b2c-4d3e-8f4a-5b6c7d8e9f0a";
const TOKEN: &str = "s3cr3t-token";

/// Masks as on a machine with this home, and with the case in this folder.
fn on_machine(home: &str, folder: &str, masks: &[Mask], secret: &str, text: &str) -> String {
    let secrets = [Secret::new(secret).unwrap()];
    let mut masker = Masker::new(masks, &secrets);
    masker.add_home(home.as_ref());
    masker.add_folder("dir", folder.as_ref());
    String::from_utf8(masker.main_output(text.into()).unwrap()).unwrap()
}

#[track_caller]
fn check(masks: &[Mask], text: &str, expected: &str) {
    let once = on_machine("/home/nao", "/tmp/x1/case", masks, TOKEN, text);
    assert_eq!(once, expected);
    assert_eq!(on_machine("/home/nao", "/tmp/x1/case", masks, TOKEN, &once), once);
}

#[track_caller]
fn unchanged(masks: &[Mask], text: &str) {
    check(masks, text, text);
}

#[cfg(unix)]
#[test]
fn a_folder_is_masked_only_where_it_is_meant() {
    let home = [Mask::home()];
    unchanged(&home, "/home/naoki/data /srv/home/nao /home/nao.bak /home/nao-2");
    unchanged(&[], "/home/nao/x");
    check(
        &home,
        "/home/nao/x, file:///home/nao -I/home/nao \x1b[1m/home/nao. /home/nao/home/nao",
        "<home>/x, file://<home> -I<home> \x1b[1m<home>. <home>/home/nao",
    );
    check(
        &[],
        "'/tmp/x1/case' \"/tmp/x1/case\" /tmp/x1/case: /tmp/x1/case/a",
        "'<dir>' \"<dir>\" <dir>: <dir>/a",
    );
    assert_eq!(
        on_machine("/", "/tmp/x", &home, TOKEN, "/usr/local/bin/app / x"),
        "/usr/local/bin/app / x"
    );
}

#[test]
fn a_secret_is_found_through_colour_and_escaping() {
    check(&[], "a s3cr3t\x1b[0m-token b s3cr3t-\ntoken", "a <redacted> b <redacted>");
    check(&[Mask::color()], "\x1b[31ms3cr3t\x1b[0m-token\x1b(B\x1b[m", "<redacted>");
    let masked =
        on_machine("/h", "/t", &[], "p\"ä ss/1", r#"p\"ä ss/1 p\"\u00e4 ss\/1 p%22%C3%A4+ss%2F1"#);
    assert_eq!(masked, "<redacted> <redacted> <redacted>");
    let forms = [r#"a\\\"b&c"#, "a&quot;b&amp;c", "[97, 34, 98, 38, 99]", "a\"b\n    &c"];
    assert_eq!(
        on_machine("/h", "/t", &[], "a\"b&c", &forms.join(" ")),
        "<redacted> <redacted> [<redacted>] <redacted>"
    );
    assert_eq!(
        on_machine("/h", "/t", &[], "line1\nline2\n", "key: |\n  line1\r\n  line2\n"),
        "key: |\n  <redacted>\n"
    );
}

#[test]
fn a_secret_is_found_in_base64_at_any_offset_and_in_hex() {
    use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
    let secret = "s3cr3t?>>token~~";
    for around in ["@", "a:@", "ab:@", "user:@", "{\"key\":\"@\"}"] {
        let plain = around.replace('@', secret);
        for encoded in [BASE64_STANDARD.encode(&plain), BASE64_URL_SAFE_NO_PAD.encode(&plain)] {
            assert_eq!(
                on_machine("/h", "/t", &[], secret, &format!("Basic {encoded}.")),
                "Basic <redacted>."
            );
        }
    }
    check(&[], "czNjcjN0\nLXRva2Vu 7333637233742D746F6B656E", "<redacted> <redacted>");
    unchanged(&[], &BASE64_STANDARD.encode("s3cr3t-toker"));
}

#[test]
fn the_mask_for_line_ends_leaves_a_lone_cr() {
    check(&[Mask::line_ends()], "a\r\n50%\rdone\r\n", "a\n50%\rdone\n");
}

#[test]
fn only_a_time_near_the_run_is_masked() {
    let (masks, now) = ([Mask::timestamps()], SystemTime::now());
    let at = |hours: u64| {
        humantime::format_rfc3339_millis(now + std::time::Duration::from_secs(hours * 3600))
            .to_string()
    };
    let unix = now.duration_since(std::time::UNIX_EPOCH).unwrap();
    let near = [
        at(0),
        at(9).replace('Z', "+09:00"),
        at(9).replace('Z', "").replace('T', " "),
        unix.as_secs().to_string(),
        unix.as_millis().to_string(),
    ];
    for time in near.iter() {
        check(&masks, &format!("at {time}."), "at <timestamp>.");
    }
    for far in [
        "1970-01-01T00:00:00Z",
        "Thu, 01 Jan 1970 00:00:00 GMT",
        "1234567890",
        &at(1),
        &at(0).replace('Z', "+09:00"),
    ] {
        unchanged(&masks, far);
    }
}

#[test]
fn equal_values_keep_equal_numbers() {
    check(&[Mask::uuids()], &format!("{A} {B} {A}"), "<uuid-1> <uuid-2> <uuid-1>");
    check(&[Mask::uuids()], &format!("{A} {B} {B}"), "<uuid-1> <uuid-2> <uuid-2>");
    check(
        &[Mask::ports()],
        "localhost:40123 port 40123 [::1]:5000 localhost:443 12:3456",
        "localhost:<port-1> port <port-1> [::1]:<port-2> localhost:443 12:3456",
    );
    check(&[Mask::addresses()], "0x7ffd5e8a1b20 0xff 0x00000000", "<address-1> 0xff 0x00000000");
}

#[test]
fn a_custom_mask_leaves_what_its_predicate_refuses() {
    let quick = [Mask::uuids(), Mask::regex("ms", r"(\d+)ms|\d+").when(|ms| ms.len() < 4)];
    check(&quick, &format!("{A} 42ms 60000ms"), "<uuid-1> <ms>ms 60000ms");
    let (bad, line) = (Mask::regex("x", "("), line!());
    let error = crate::Rules::new().mask(bad).masker().err().unwrap();
    assert!(error.starts_with(&format!("{}:{line}:", file!())) && error.contains("bad regex"));
}

#[test]
fn json_is_masked_by_path_and_otherwise_kept_exactly() {
    let masks = [
        Mask::json("..at"),
        Mask::json(".rows[].id").numbered(),
        Mask::round(".score", 2),
        Mask::unordered("$.rows"),
    ];
    let expected = r#"{
  "at": "<number>",
  "big": 123456789012345678901234567890.10,
  "rows": [
    {
      "at": null,
      "id": "<id-1>",
      "n": "a"
    },
    {
      "id": "<id-2>",
      "n": "b"
    }
  ],
  "score": [
    0.33,
    0.00,
    7
  ]
}
"#;
    let rows = [r#"{"n":"a","id":9,"at":null}"#, r#"{"id":3,"n":"b"}"#];
    for rows in [rows.join(","), format!("{},{}", rows[1], rows[0])] {
        check(
            &masks,
            &format!(
                r#"{{"score":[0.3333,-1e-9,7],"rows":[{rows}],"big":123456789012345678901234567890.10,"at":5}}"#
            ),
            expected,
        );
    }
    assert!(Masker::new(&masks, &[]).main_output(b"{".into()).unwrap_err().contains("not JSON"));
}

/// Text made of what masks look for, pieces of that, and what could be taken for a placeholder.
fn awkward_text() -> impl Strategy<Value = String> {
    let pieces = [
        A,
        B,
        TOKEN,
        "s3cr3t",
        "-token",
        "\x1b[0m",
        "\x1b",
        "[1m",
        "/home/nao",
        "/tmp/x1/case",
        "localhost:",
        "8080",
        "0x",
        "deadbeef00",
        "<uuid-1>",
        "<",
        ">",
        " ",
        "\r",
        "\n",
        "é",
        "/",
    ];
    prop::collection::vec(prop::sample::select(pieces.to_vec()), 0..24)
        .prop_map(|pieces| pieces.concat())
}

fn some_masks() -> impl Strategy<Value = Vec<usize>> {
    prop::sample::subsequence((0..7).collect::<Vec<_>>(), 0..=7).prop_shuffle()
}

fn masks(chosen: &[usize]) -> Vec<Mask> {
    static ALL: std::sync::LazyLock<[Mask; 7]> = std::sync::LazyLock::new(|| {
        [
            Mask::color(),
            Mask::uuids(),
            Mask::ports(),
            Mask::addresses(),
            Mask::home(),
            Mask::timestamps(),
            Mask::regex("n", r"\d+").numbered(),
        ]
    });
    chosen.iter().map(|&index| ALL[index].clone()).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 200, ..ProptestConfig::default() })]

    #[test]
    fn masking_twice_equals_masking_once(text in awkward_text(), chosen in some_masks()) {
        let mask = |text: &str| on_machine("/home/nao", "/tmp/x1/case", &masks(&chosen), TOKEN, text);
        let once = mask(&text);
        prop_assert_eq!(mask(&once), once);
    }

    #[test]
    fn no_secret_survives(text in awkward_text(), chosen in some_masks()) {
        let masked = on_machine("/home/nao", "/tmp/x1/case", &masks(&chosen), TOKEN, &text);
        prop_assert!(!masked.replace("\x1b[0m", "").replace("\x1b[1m", "").contains(TOKEN), "{masked:?}");
    }



    #[cfg(unix)]
    #[test]
    fn the_golden_does_not_depend_on_the_machine(template in "(( |'|\n|=)(HOME|DIR)(/a|:| ){1,2}){0,6}", user in "[a-z é]{0,6}[a-z]", temporary in "[a-z0-9]{6}") {
        let golden = |home: &str, folder: &str| on_machine(home, folder, &[Mask::home()], TOKEN, &template.replace("HOME", home).replace("DIR", folder));
        let home = format!("/Users/{user}");
        prop_assert_eq!(golden(&home, &format!("{home}/tmp/{temporary}")), golden("/home/nao", "/tmp/x1/case"));
    }
}
