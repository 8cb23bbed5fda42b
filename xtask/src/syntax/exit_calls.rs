//! Where a file ends the process.

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use crate::model::span::{Pos, Text};

/// The places that call the `exit` of `std::process` or of libc, with a code that may be 0.
pub fn exit_calls(text: &Text) -> Vec<Pos> {
    let mut places = Vec::new();
    if text.as_str().contains("exit") {
        super::with_tokens(text.as_str(), |tokens| read(tokens, text, &mut places));
    }
    places
}

fn read(tokens: TokenStream, text: &Text, places: &mut Vec<Pos>) {
    use TokenTree::{Group, Ident};
    let tokens: Vec<_> = tokens.into_iter().collect();
    for index in 0..tokens.len() {
        match &tokens[index..] {
            [Ident(name), Group(arguments), ..]
                if name == "exit"
                    && arguments.delimiter() == Delimiter::Parenthesis
                    && !arguments.stream().to_string().parse().is_ok_and(|code: i32| code != 0)
                    && may_lead_to_a_call(&tokens[..index]) =>
            {
                places.push(text.pos(name.span().byte_range().start));
            }
            [Group(group), ..] => read(group.stream(), text, places),
            _ => {}
        }
    }
}

fn may_lead_to_a_call(before: &[TokenTree]) -> bool {
    use TokenTree::{Ident, Punct};
    match before {
        [.., Ident(module), Punct(_), Punct(colon)] if colon.as_char() == ':' => {
            module == "process" || module == "libc"
        }
        [.., Punct(dot)] => dot.as_char() != '.',
        [.., Ident(keyword)] => keyword != "fn",
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_calls_of_the_function_that_may_succeed_count() {
        let source = "fn exit() {\nstd::process::exit(0);\nexit(code);\nexit(1);\nspan.exit();\nScope::exit();\n// exit(2)\n}";
        let lines: Vec<_> = exit_calls(&Text::new(source)).iter().map(|at| at.line).collect();
        assert_eq!(lines, [2, 3]);
    }
}
