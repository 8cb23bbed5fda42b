//! Which functions of a crate may reach which others, going by the names that their bodies mention.

use std::collections::{HashMap, HashSet};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// For each name, the functions that mention it.
type Users = HashMap<String, Vec<String>>;

/// `names`, and the functions and macros in `sources` that mention one of them, themselves or through other functions.
pub fn with_their_users(mut names: HashSet<String>, sources: &[String]) -> HashSet<String> {
    if names.is_empty() {
        return names;
    }
    let mut users = Users::new();
    for source in sources {
        super::with_tokens(source, |tokens| read(tokens, None, &mut users));
    }
    let mut reached: Vec<_> = names.iter().cloned().collect();
    while let Some(name) = reached.pop() {
        let users = users.remove(&name).unwrap_or_default();
        reached.extend(users.into_iter().filter(|user| names.insert(user.clone())));
    }
    names
}

/// `function` is the one that the tokens are in.
fn read(tokens: TokenStream, function: Option<&str>, users: &mut Users) {
    let mut tokens = tokens.into_iter().peekable();
    // The function whose body is yet to come.
    let mut declared: Option<String> = None;
    while let Some(token) = tokens.next() {
        match token {
            TokenTree::Ident(keyword) if keyword == "fn" || keyword == "mod" => {
                let name = tokens.peek().map(ToString::to_string).filter(|_| keyword == "fn");
                declared = name.map(|name| name.trim_start_matches("r#").to_owned());
            }
            TokenTree::Ident(keyword) if keyword == "macro_rules" => {
                declared = tokens.nth(1).map(|name| name.to_string());
            }
            TokenTree::Ident(name) => {
                if let Some(function) = function {
                    users.entry(name.to_string()).or_default().push(function.to_owned());
                }
            }
            TokenTree::Group(group) => {
                let body_of = declared.take_if(|_| group.delimiter() == Delimiter::Brace);
                read(group.stream(), body_of.as_deref().or(function), users);
            }
            _ => {}
        }
    }
}
