//! Finding the tests that keep each other out by a lock, which works only within one process.

use std::collections::HashSet;

use proc_macro2::{TokenStream, TokenTree};

use super::mentions::with_their_users;

/// Those of the crates serial_test and sequential-test.
const ATTRIBUTES: [&str; 2] = ["serial", "sequential"];
/// A lock around nothing guards something outside the process, such as a file or a port.
const LOCKS: [&str; 2] = ["Mutex<()>", "RwLock<()>"];

/// The functions and modules of one test binary that take such a lock.
#[derive(Default)]
pub struct SerialItems {
    names: HashSet<String>,
    /// Whether a macro makes such tests, under names that cannot be known.
    any_name: bool,
}

impl SerialItems {
    /// `sources` are the texts of all the binary's files.
    pub fn of(sources: &[String]) -> Self {
        let mut items = Self::default();
        if !sources.iter().any(|source| may_have_some(source)) {
            return items;
        }
        for source in sources {
            super::with_tokens(source, |tokens| items.read(tokens));
        }
        items.names = with_their_users(items.names, sources);
        items
    }

    pub fn has(&self, test: &str) -> bool {
        self.any_name || test.split("::").any(|part| self.names.contains(part))
    }

    fn read(&mut self, tokens: TokenStream) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        let mut has_attribute = false;
        for (index, token) in tokens.iter().enumerate() {
            match (token, tokens.get(index + 1)) {
                (TokenTree::Punct(hash), Some(TokenTree::Group(attribute)))
                    if hash.as_char() == '#' =>
                {
                    has_attribute |= names_attribute(attribute.stream());
                }
                (TokenTree::Ident(keyword), Some(next)) if keyword == "fn" || keyword == "mod" => {
                    let name = next.to_string().trim_start_matches("r#").to_owned();
                    if std::mem::take(&mut has_attribute) {
                        self.any_name |= !matches!(next, TokenTree::Ident(_));
                        self.names.insert(name);
                    }
                }
                (TokenTree::Ident(keyword), _) if keyword == "static" => {
                    self.names.extend(lock_name(&tokens[index + 1..]))
                }
                (TokenTree::Group(group), _) => self.read(group.stream()),
                _ => {}
            }
        }
    }
}

fn may_have_some(source: &str) -> bool {
    let is_whole_word =
        |(at, word): (usize, &str)| source[at + word.len()..].starts_with([']', '(', ')', ',']);
    ATTRIBUTES.iter().any(|name| source.match_indices(name).any(is_whole_word))
        || LOCKS.iter().any(|lock| source.contains(lock))
}

/// It may stand in a path or in a `cfg_attr`.
fn names_attribute(attribute: TokenStream) -> bool {
    attribute.into_iter().any(|token| match token {
        TokenTree::Ident(name) => ATTRIBUTES.iter().any(|known| name == known),
        TokenTree::Group(arguments) => names_attribute(arguments.stream()),
        _ => false,
    })
}

/// The name of the static that `tokens` go on to declare, if it is such a lock.
fn lock_name(tokens: &[TokenTree]) -> Option<String> {
    let declaration: Vec<_> =
        tokens.iter().take(32).map(ToString::to_string).take_while(|token| token != "=").collect();
    let colon = declaration.iter().position(|token| token == ":")?;
    let (name, written_type) = (declaration[..colon].last()?, declaration[colon..].concat());
    LOCKS.iter().any(|lock| written_type.contains(lock)).then(|| name.clone())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(source: &str, expected: &[&str]) {
        let items = SerialItems::of(&[source.to_owned()]);
        let serial: Vec<_> =
            ["a", "b", "m::c", "a::case_1"].into_iter().filter(|test| items.has(test)).collect();
        assert_eq!(serial, expected);
    }

    #[test]
    fn attributes_mark_functions_and_modules() {
        check("#[test] #[serial] fn a() {} #[test] fn b() {}", &["a", "a::case_1"]);
        check("#[serial_test::serial(db)] mod m { fn c() {} } fn b() { serial(1) }", &["m::c"]);
        check("#[cfg_attr(unix, serial)] async fn b() {}", &["b"]);
        check(
            "macro_rules! t { ($n:ident) => { #[serial] fn $n() {} } }",
            &["a", "b", "m::c", "a::case_1"],
        );
    }

    #[test]
    fn a_lock_marks_the_tests_that_reach_it() {
        check(
            "static L: Mutex<()> = Mutex::new(()); fn hold() { L.lock(); } fn b() { hold(); } fn a() {}",
            &["b"],
        );
        check(
            "lazy_static! { static ref L: Mutex<()> = x(); } mod m { fn c() { L.lock(); } }",
            &["m::c"],
        );
        check("static N: Mutex<u8> = x(); static L: Mutex<()> = x(); fn b() { N.lock(); }", &[]);
    }
}
