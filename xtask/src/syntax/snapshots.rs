//! The inline snapshots of insta, expect-test and snapbox, with their texts.

use proc_macro2::{TokenStream, TokenTree};

use crate::model::span::Text;

pub struct InlineSnapshot {
    /// The last function that was declared before it.
    pub function: String,
    pub line: u32,
    /// Without the indentation that it has in the source.
    pub text: String,
}

/// In order. None if the text is not made of Rust's tokens.
pub fn inline_snapshots(source: &str) -> Vec<InlineSnapshot> {
    let (text, mut snapshots) = (Text::new(source), Vec::new());
    if ["@\"", "@r", "expect!", "str!"].iter().any(|mark| source.contains(mark)) {
        super::with_tokens(text.as_str(), |tokens| {
            read(tokens, &text, &mut String::new(), &mut snapshots)
        });
    }
    snapshots
}

fn read(tokens: TokenStream, text: &Text, function: &mut String, found: &mut Vec<InlineSnapshot>) {
    use TokenTree::{Group, Ident, Punct};
    let tokens: Vec<_> = tokens.into_iter().collect();
    for (index, token) in tokens.iter().enumerate() {
        let value = match &tokens[index..] {
            [Ident(keyword), Ident(name), ..] if keyword == "fn" => {
                *function = name.to_string();
                None
            }
            [Punct(comma), Punct(at), literal, ..]
                if comma.as_char() == ',' && at.as_char() == '@' =>
            {
                Some(literal)
            }
            [Ident(name), Punct(bang), brackets @ Group(_), ..]
                if bang.as_char() == '!' && (name == "expect" || name == "str") =>
            {
                Some(brackets)
            }
            _ => None,
        };
        if let Some(value) = value
            && let Some(string) = string_in(value)
        {
            let line = text.pos(value.span().byte_range().start).line;
            found.push(InlineSnapshot { function: function.clone(), line, text: dedent(&string) });
        }
        if let Group(group) = token {
            read(group.stream(), text, function, found);
        }
    }
}

/// The string that a token is, or that is all there is inside its brackets.
fn string_in(token: &TokenTree) -> Option<String> {
    match token {
        TokenTree::Group(group) => match &Vec::from_iter(group.stream())[..] {
            [] => Some(String::new()),
            [only] => string_in(only),
            _ => None,
        },
        _ => syn::parse2::<syn::LitStr>(token.clone().into()).ok().map(|string| string.value()),
    }
}

fn dedent(string: &str) -> String {
    let lines = string.trim_end().lines().skip_while(|line| line.trim().is_empty());
    let indentation = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let common = lines.clone().filter(|line| !line.trim().is_empty()).map(indentation).min();
    lines.flat_map(|line| [line.get(common.unwrap_or(0)..).unwrap_or(""), "\n"]).collect()
}
