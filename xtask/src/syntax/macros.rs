//! Looking inside macros, whose contents are only tokens to the parser.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use syn::punctuated::Punctuated;
use syn::visit::Visit;
use syn::{Expr, Token};

use super::Hint;
use super::names::last_name;
use super::outline::Outline;
use super::scope::{GuardOutcome, ScopeKind};
use super::shapes::split_guard;
use crate::model::span::Span;

impl Outline<'_> {
    /// Most macros in a function take expressions or statements, so those are tried.
    pub fn expression_macro(&mut self, mac: &syn::Macro) {
        self.note_macro_code(mac);
        let name = last_name(&mac.path);
        if let Some((subject, pattern)) = matches_arguments(mac) {
            return self.matches(mac, &subject, &pattern);
        }
        if name == "include" {
            return self.item_macro(mac);
        }
        if (name == "include_str" || name == "include_bytes")
            && let Ok(path) = mac.parse_body::<syn::LitStr>()
        {
            return self.syntax.embeds.push((self.span(mac).start, path.value()));
        }
        let low_value = name.contains("assert")
            || ["trace", "debug", "info", "warn", "error", "log", "panic", "unreachable"]
                .contains(&name.as_str());
        let arguments = self.span(&mac.delimiter.span().join());
        let outer = self.flow.low_value;
        self.flow.low_value |= low_value;
        let expressions = mac.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated);
        if low_value {
            // Its message is evaluated only on failure, or when logging is on.
            self.scope(ScopeKind::Statement, arguments, None);
            for argument in expressions.iter().flatten() {
                self.scope(ScopeKind::Statement, self.span(argument), None);
            }
        }
        if let Ok(expressions) = expressions {
            expressions.iter().for_each(|argument| {
                self.within(self.span(argument).end, |this| this.visit_expr(argument))
            });
        } else if let Ok(statements) = mac.parse_body_with(syn::Block::parse_within) {
            self.within(arguments.end, |this| {
                statements.iter().for_each(|statement| this.visit_stmt(statement))
            });
        }
        self.flow.low_value = outer;
    }

    fn matches(&mut self, mac: &syn::Macro, subject: &Expr, pattern: &syn::Pat) {
        // rustc gives the macro's name the count of one arm: with an `if` the first, else the second.
        let (whole, holds) = (self.span(mac), split_guard(pattern).1.is_some());
        let guard = super::Guard {
            span: whole,
            reached_in: whole,
            hints: Hint::for_match(self.pattern_hints(pattern), holds),
            ..self.outcome(subject, if holds { GuardOutcome::True } else { GuardOutcome::False })
        };
        let scope = self.scope(ScopeKind::Branch, self.span(&mac.path), Some(guard));
        scope.body = whole;
        if holds {
            scope.trail = whole.end;
        }
        self.visit_expr(subject);
        let alternatives = match split_guard(pattern).0 {
            syn::Pat::Or(either) => Some(&either.cases),
            _ => None,
        };
        for pattern in [pattern].into_iter().chain(alternatives.into_iter().flatten()) {
            let guard = super::Guard {
                span: self.span(pattern),
                subject: Some(self.span(subject)),
                hints: self.pattern_hints(pattern),
                ..self.outcome(subject, GuardOutcome::Match)
            };
            self.scope(ScopeKind::Pattern, guard.span, Some(guard));
        }
        self.visit_pat(pattern);
    }

    /// Wrappers such as `cfg_if!` hold items, at the top or within braces.
    pub fn item_macro(&mut self, mac: &syn::Macro) {
        if last_name(&mac.path) != "include" {
            let functions = self.syntax.functions.len();
            self.items_within(mac.tokens.clone());
            // Functions in it are accounted for one by one.
            if self.syntax.functions.len() == functions {
                self.note_macro_code(mac);
            }
        } else if let Ok(path) = mac.parse_body::<syn::LitStr>() {
            self.syntax.includes.push((self.span(mac).start, path.value()));
        }
    }

    fn items_within(&mut self, tokens: TokenStream) {
        if let Ok(file) = syn::parse2::<syn::File>(tokens.clone()) {
            return self.visit_file(&file);
        }
        for token in tokens {
            match token {
                TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
                    self.items_within(group.stream())
                }
                _ => {}
            }
        }
    }

    /// Reads each rule's body as code, with `$name` standing for a name.
    pub fn macro_definition(&mut self, mac: &syn::Macro) {
        let mut after_arrow = false;
        for token in mac.tokens.clone() {
            if let (TokenTree::Group(body), true) = (&token, after_arrow)
                && let Ok(statements) = syn::parse::Parser::parse2(
                    syn::Block::parse_within,
                    without_variables(body.stream()),
                )
            {
                let Span { end, .. } = self.span(&body.span_close());
                self.within(end, |this| {
                    statements.iter().for_each(|statement| this.visit_stmt(statement))
                });
            }
            after_arrow = matches!(&token, TokenTree::Punct(punct) if punct.as_char() == '>');
        }
    }
}

/// Turns `$name` into an identifier with the same span, and `$(…),*` into one repetition.
pub fn without_variables(tokens: TokenStream) -> TokenStream {
    let mut out = Vec::new();
    let mut tokens = tokens.into_iter();
    while let Some(token) = tokens.next() {
        match token {
            TokenTree::Punct(dollar) if dollar.as_char() == '$' => match tokens.next() {
                Some(TokenTree::Ident(mut name)) => {
                    // A variable may be called `$type`.
                    if name != "crate"
                        && syn::parse2::<syn::Ident>(TokenTree::from(name.clone()).into()).is_err()
                    {
                        name = proc_macro2::Ident::new(&format!("{name}_"), name.span());
                    }
                    name.set_span(dollar.span().join(name.span()).unwrap_or(name.span()));
                    out.push(name.into());
                }
                Some(TokenTree::Group(repeated)) => {
                    out.extend(without_variables(repeated.stream()));
                    tokens.find(|token| matches!(token, TokenTree::Punct(punct) if "*+?".contains(punct.as_char())));
                }
                _ => {}
            },
            TokenTree::Group(group) => {
                let mut plain =
                    proc_macro2::Group::new(group.delimiter(), without_variables(group.stream()));
                plain.set_span(group.span());
                out.push(plain.into());
            }
            other => out.push(other),
        }
    }
    out.into_iter().collect()
}

/// The subject and the pattern of a `matches!`.
pub fn matches_arguments(mac: &syn::Macro) -> Option<(Expr, syn::Pat)> {
    let arguments = |input: syn::parse::ParseStream| {
        let subject = input.parse()?;
        input.parse::<Token![,]>()?;
        let mut pattern = syn::Pat::parse_multi_with_leading_vert(input)?;
        if let Some(if_token) = input.parse()? {
            pattern = syn::Pat::Guard(syn::PatGuard {
                attrs: Vec::new(),
                pat: Box::new(pattern),
                if_token,
                guard: input.parse()?,
            });
        }
        input.parse::<Option<Token![,]>>()?;
        Ok((subject, pattern))
    };
    (last_name(&mac.path) == "matches").then(|| mac.parse_body_with(arguments).ok())?
}
