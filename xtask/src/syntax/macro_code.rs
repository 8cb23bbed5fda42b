//! Telling the calls of macros that hold code from those that hold only declarations or data.

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use super::names::last_name;
use super::outline::Outline;
use crate::model::span::Span;

/// These turn their tokens into a value, so code in them is not meant to run here.
const QUOTING_MACROS: [&str; 5] =
    ["stringify", "quote", "quote_spanned", "parse_quote", "parse_quote_spanned"];

/// A call of a macro whose arguments have code. Whether rustc counts that code depends on where the macro puts it.
pub struct MacroCode {
    /// With its `!`.
    pub name: String,
    pub span: Span,
    /// The lines with a sure sign of code: a statement's keyword, the start of a closure, or a call.
    pub code_lines: Vec<u32>,
}

impl Outline<'_> {
    pub fn note_macro_code(&mut self, mac: &syn::Macro) {
        let name = last_name(&mac.path);
        if QUOTING_MACROS.contains(&name.as_str()) {
            return;
        }
        let mut code_lines = Vec::new();
        self.add_code_lines(mac.tokens.clone(), &mut code_lines);
        code_lines.dedup();
        if !code_lines.is_empty() {
            let call = MacroCode { name: name + "!", span: self.span(mac), code_lines };
            self.syntax.macro_code.push(call);
        }
    }

    fn add_code_lines(&self, tokens: TokenStream, lines: &mut Vec<u32>) {
        let tokens = Vec::from_iter(tokens);
        for (index, token) in tokens.iter().enumerate() {
            let before = tokens[..index].last();
            match token {
                TokenTree::Group(_) if is_sign(before, '#') => {}
                TokenTree::Group(group) => self.add_code_lines(group.stream(), lines),
                _ if starts_code(before, token, tokens.get(index + 1)) => {
                    lines.push(self.span(token).start.line);
                }
                _ => {}
            }
        }
    }
}

fn starts_code(before: Option<&TokenTree>, token: &TokenTree, after: Option<&TokenTree>) -> bool {
    let TokenTree::Ident(word) = token else {
        // After an operand, a bar is an operator.
        return is_sign(Some(token), '|') && (before.is_none() || is_sign(before, ','));
    };
    let word = word.to_string();
    let has_arguments = matches!(after, Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::Parenthesis);
    match word.as_str() {
        "let" | "match" | "while" | "return" => true,
        // `cfg_if!` has `if #[cfg(…)]`.
        "if" => !is_sign(after, '#'),
        _ if is_sign(before, '.') => has_arguments,
        // With a capital, it may be a pattern or a type.
        _ => {
            is_sign(before, ':')
                && has_arguments
                && word != "fn"
                && word.starts_with(char::is_lowercase)
        }
    }
}

fn is_sign(token: Option<&TokenTree>, sign: char) -> bool {
    matches!(token, Some(TokenTree::Punct(punct)) if punct.as_char() == sign)
}
