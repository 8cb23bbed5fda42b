//! Where source code asserts a snapshot. An inline one opens no file, so only its place shows that it ran.

use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};

use crate::model::span::{Pos, Text};

/// The macros of expect-test and snapbox, which are called with square brackets.
const BRACKETED: [&str; 3] = ["expect", "expect_file", "str"];

pub struct SnapshotCall {
    /// The start of the macro's name.
    pub at: Pos,
    /// Whether it may give its snapshot a name that is computed, and so is not in the source.
    pub computes_name: bool,
}

/// Each call of a snapshot macro of insta, expect-test or snapbox, or of one of this file's own macros
/// that has such a call. In order.
pub fn snapshot_calls(text: &Text) -> Vec<SnapshotCall> {
    let source = text.as_str();
    let mut reader = Reader { text, own_macros: Vec::new(), calls: Vec::new() };
    // Most files need not be split into tokens.
    if ["snapshot", "expect!", "expect_file!", "str!"].iter().any(|mark| source.contains(mark)) {
        super::with_tokens(source, |tokens| reader.read(tokens));
    }
    reader.calls
}

struct Reader<'a> {
    text: &'a Text,
    /// The file's macros that assert a snapshot, and its other names for insta's.
    own_macros: Vec<String>,
    calls: Vec<SnapshotCall>,
}

impl Reader<'_> {
    fn read(&mut self, tokens: TokenStream) {
        use TokenTree::{Group, Ident, Punct};
        let tokens = Vec::from_iter(tokens);
        for (index, token) in tokens.iter().enumerate() {
            match &tokens[index..] {
                [Ident(name), Punct(bang), Group(arguments), ..] if bang.as_char() == '!' => {
                    self.call(name, arguments)
                }
                [Ident(name), Ident(keyword), Ident(alias), ..]
                    if keyword == "as" && is_instas(&name.to_string()) =>
                {
                    self.own_macros.push(alias.to_string())
                }
                _ => {}
            }
            let Group(group) = token else { continue };
            let calls_before = self.calls.len();
            self.read(group.stream());
            if let [.., Ident(keyword), Punct(_), Ident(name)] = &tokens[..index]
                && keyword == "macro_rules"
                && self.calls.len() > calls_before
            {
                self.own_macros.push(name.to_string());
            }
        }
    }

    fn call(&mut self, name: &Ident, arguments: &Group) {
        let spelled = name.to_string();
        let is_bracketed =
            BRACKETED.contains(&spelled.as_str()) && arguments.delimiter() == Delimiter::Bracket;
        if is_bracketed || is_instas(&spelled) || self.own_macros.contains(&spelled) {
            self.calls.push(SnapshotCall {
                at: self.text.pos(name.span().byte_range().start),
                computes_name: computes_name(arguments.stream()),
            });
        }
    }
}

fn is_instas(name: &str) -> bool {
    name.starts_with("assert_") && name.ends_with("snapshot")
}

/// insta takes its first argument for the name if a value follows that, and not redactions or an inline text.
fn computes_name(arguments: TokenStream) -> bool {
    let tokens = Vec::from_iter(arguments);
    let is_comma =
        |token: &TokenTree| matches!(token, TokenTree::Punct(sign) if sign.as_char() == ',');
    let mut arguments = tokens.split(is_comma);
    match (arguments.next(), arguments.next()) {
        (Some([TokenTree::Literal(_)]), _) | (_, None | Some([])) => false,
        (_, Some([TokenTree::Punct(at), ..])) if at.as_char() == '@' => false,
        (_, Some([TokenTree::Group(redactions)])) => redactions.delimiter() != Delimiter::Brace,
        _ => true,
    }
}
