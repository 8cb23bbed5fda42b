//! `cargo test` here fails on purpose. `pipe.txt` matches its golden, which looks right and was
//! approved, but the validator reads it as a Markdown renderer would and finds a word missing.

use pulldown_cmark::{Event, Options, Parser};

fn main() -> std::process::ExitCode {
    goldcov::run([goldcov::Suite::text("rows", "testdata/rows/*.txt", validator::table)
        .validate(every_word_is_rendered)])
}

fn every_word_is_rendered(markdown: &str) -> Result<(), String> {
    let text = |event| if let Event::Text(text) = event { Some(text.into_string()) } else { None };
    let rendered: String =
        Parser::new_ext(markdown, Options::ENABLE_TABLES).filter_map(text).collect();
    match markdown.split(|c: char| !c.is_alphanumeric()).find(|word| !rendered.contains(word)) {
        Some(lost) => Err(format!("a reader will never see `{lost}`")),
        None => Ok(()),
    }
}
