//! Where a file declares its tests.

use proc_macro2::{TokenStream, TokenTree};

use crate::model::span::Text;

pub struct TestFunction {
    /// The inline modules around it, and then its name.
    pub path: Vec<String>,
    pub line: u32,
}

/// The functions with an attribute such as `#[test]`, `#[tokio::test]` or `#[rstest]`.
pub fn test_functions(source: &str) -> Vec<TestFunction> {
    let (text, mut found) = (Text::new(source), Vec::new());
    if source.contains("test") {
        super::with_tokens(text.as_str(), |tokens| read(tokens, &text, &[], &mut found));
    }
    found
}

fn read(tokens: TokenStream, text: &Text, modules: &[String], found: &mut Vec<TestFunction>) {
    use TokenTree::{Group, Ident, Punct};
    let (tokens, mut is_test) = (Vec::from_iter(tokens), false);
    let path_of = |name: &proc_macro2::Ident| [modules, &[name.to_string()]].concat();
    for index in 0..tokens.len() {
        match &tokens[index..] {
            [Punct(hash), Group(attribute), ..] if hash.as_char() == '#' => {
                let says_test =
                    |word| matches!(word, Ident(word) if word.to_string().contains("test"));
                is_test |= attribute.stream().into_iter().any(says_test);
            }
            [Ident(keyword), Ident(name), ..] if keyword == "fn" && is_test => {
                let line = text.pos(name.span().byte_range().start).line;
                found.push(TestFunction { path: path_of(name), line });
                is_test = false;
            }
            [Ident(keyword), Ident(name), Group(body), ..] if keyword == "mod" => {
                read(body.stream(), text, &path_of(name), found)
            }
            _ => {}
        }
    }
}
