//! Finding the tests that keep each other out by a lock, which works only within one process.

use std::collections::HashSet;
use std::sync::LazyLock;

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use regex::Regex;

use super::mentions::with_their_users;

/// Those of the crates serial_test and sequential-test.
const ATTRIBUTES: [&str; 2] = ["serial", "sequential"];
/// A lock around nothing guards something outside the process, such as a file or a port.
const EMPTY_LOCKS: [&str; 2] = ["Mutex<()>", "RwLock<()>"];
/// So may any other lock, in code that reaches outside the process.
const ALL_LOCKS: [&str; 2] = ["Mutex", "RwLock"];

/// The functions and modules of one test binary that take such a lock.
#[derive(Default)]
pub struct SerialItems {
    names: HashSet<String>,
    /// Whether a macro makes such tests, under names that cannot be known.
    any_name: bool,
}

/// A static, a type alias or a struct.
struct Declaration {
    is_static: bool,
    name: String,
    /// Its type or its fields, with no spaces.
    holds: String,
}

impl SerialItems {
    /// `sources` are the texts of all the binary's files.
    pub fn of(sources: &[String]) -> Self {
        let mut items = Self::default();
        let has_any = |words: &[&str]| {
            sources.iter().any(|source| words.iter().any(|word| source.contains(word)))
        };
        let reaches_out = has_any(&ALL_LOCKS) && sources.iter().any(|source| may_share(source));
        let locks = if reaches_out { ALL_LOCKS } else { EMPTY_LOCKS };
        if !has_any(&locks) && !sources.iter().any(|source| may_have_attribute(source)) {
            return items;
        }
        let mut declarations = Vec::new();
        for source in sources {
            super::with_tokens(source, |tokens| items.read(tokens, &mut declarations));
        }
        items.names.extend(static_locks(&declarations, &locks));
        items.names = with_their_users(items.names, sources);
        items
    }

    pub fn has(&self, test: &str) -> bool {
        self.any_name || test.split("::").any(|part| self.names.contains(part))
    }

    fn read(&mut self, tokens: TokenStream, declarations: &mut Vec<Declaration>) {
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
                (TokenTree::Ident(keyword), _)
                    if keyword == "static" || keyword == "type" || keyword == "struct" =>
                {
                    declarations.extend(Declaration::of(&tokens[index..]))
                }
                (TokenTree::Group(group), _) => self.read(group.stream(), declarations),
                _ => {}
            }
        }
    }
}

/// Whether the source has a call that writes a file, opens a port or starts a program.
pub fn may_share(source: &str) -> bool {
    static CALLS: LazyLock<Regex> = LazyLock::new(|| {
        let files = r"fs::(write|copy|rename)|File::(create|options)|OpenOptions|(create|remove)_(dir|file)";
        Regex::new(&format!(r"{files}|::bind\(|::connect\(|Command::|cargo_bin|trycmd|trybuild"))
            .expect("valid")
    });
    CALLS.is_match(source)
}

fn may_have_attribute(source: &str) -> bool {
    let is_whole_word =
        |(at, word): (usize, &str)| source[at + word.len()..].starts_with([']', '(', ')', ',']);
    ATTRIBUTES.iter().any(|name| source.match_indices(name).any(is_whole_word))
}

/// It may stand in a path or in a `cfg_attr`.
fn names_attribute(attribute: TokenStream) -> bool {
    attribute.into_iter().any(|token| match token {
        TokenTree::Ident(name) => ATTRIBUTES.iter().any(|known| name == known),
        TokenTree::Group(arguments) => names_attribute(arguments.stream()),
        _ => false,
    })
}

impl Declaration {
    /// `tokens` start at its keyword.
    fn of(tokens: &[TokenTree]) -> Option<Self> {
        /// The lifetime `'static` looks like the keyword, and nothing need end what follows it.
        const MAX_TOKENS: usize = 32;
        let is_static = tokens[0].to_string() == "static";
        let mut words = Vec::new();
        for token in tokens[1..].iter().take(MAX_TOKENS) {
            let word = token.to_string();
            if word == ";" || is_static && word == "=" {
                break;
            }
            words.push(word.replace(' ', ""));
            if matches!(token, TokenTree::Group(fields) if fields.delimiter() == Delimiter::Brace) {
                break;
            }
        }
        // A static's name may follow `mut` or lazy_static's `ref`.
        let name_end = if is_static { words.iter().position(|word| word == ":")? } else { 1 };
        let (start, rest) = words.split_at_checked(name_end)?;
        Some(Self { is_static, name: start.last()?.clone(), holds: rest.concat() })
    }
}

/// The names of the statics that hold one of `locks`, also through aliases and structs.
fn static_locks(declarations: &[Declaration], locks: &[&str]) -> Vec<String> {
    let holds_a_lock = |each: &&Declaration| locks.iter().any(|lock| each.holds.contains(lock));
    let (mut found, mut others): (Vec<_>, Vec<_>) = declarations.iter().partition(holds_a_lock);
    let mut statics = Vec::new();
    while let Some(holder) = found.pop() {
        if holder.is_static {
            statics.push(holder.name.clone());
            continue;
        }
        let is_outside_a_name = |c: char| !c.is_alphanumeric() && c != '_';
        found.extend(others.extract_if(.., |each| {
            each.holds.split(is_outside_a_name).any(|word| word == holder.name)
        }));
    }
    statics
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
        check(
            "type T = Mutex<()>; static L: T = x(); macro_rules! hold { () => { L.lock() } } fn b() { hold!() }",
            &["b"],
        );
    }

    #[test]
    fn any_lock_does_so_in_code_that_writes_files() {
        check("static N: Mutex<u8> = x(); fn b() { N.lock(); fs::write(p, t) } fn a() {}", &["b"]);
        check(
            "struct S { m: RwLock<u8> } static N: S = x(); fn b() { N.hold(); fs::write(p, t) }",
            &["b"],
        );
    }
}
