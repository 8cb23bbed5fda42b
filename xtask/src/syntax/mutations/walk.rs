//! One walk over a file, through the code that is worth mutating.

use proc_macro2::TokenTree;
use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Expr, Stmt, Token};

use super::effects::{OUTPUT_MACROS, is_about_capacity, is_low_value_call};
use super::{Body, Entry, Form, Loop, Mutation, MutationKind, Mutations};
use crate::model::span::{Pos, Span, Text};
use crate::syntax::macros::matches_arguments;
use crate::syntax::names::last_name;
use crate::syntax::outline::Outline;
use crate::syntax::shapes::{loop_counter, only_panics};

pub fn find(file: &syn::File, text: &Text) -> Mutations {
    let mut finder = Finder {
        outline: Outline::new(text),
        found: Mutations::default(),
        keeps_numbers: false,
        variables: Variables::default(),
    };
    finder.visit_file(file);
    finder.found
}

pub struct Finder<'a> {
    /// For places and constants.
    pub outline: Outline<'a>,
    pub found: Mutations,
    /// Whether the numbers in this expression are left alone.
    pub keeps_numbers: bool,
    pub variables: Variables,
}

/// Those of the current function whose declaration leaves something to later statements.
#[derive(Default)]
pub struct Variables {
    /// They have no value yet.
    pub set_later: Vec<String>,
    /// They start as `Vec::new()`, `None` or the like, with no type written.
    pub typed_later: Vec<String>,
}

/// The names and numbers in some code.
pub fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

impl Finder<'_> {
    pub fn span(&self, node: &impl Spanned) -> Span {
        self.outline.span(node)
    }

    pub fn code(&self, span: Span) -> &str {
        self.outline.text.slice(span)
    }

    pub fn add(
        &mut self,
        kind: MutationKind,
        span: Span,
        replacement: impl Into<String>,
        form: Form,
    ) -> &mut Mutation {
        self.found.mutations.push_mut(Mutation {
            kind,
            span,
            replacement: replacement.into(),
            lines: span.start.line..=span.end.line,
            hints: Vec::new(),
            form,
        })
    }

    /// Adds an edit of `part` that takes a second copy of all of `expr`.
    pub fn add_to_copy(
        &mut self,
        kind: MutationKind,
        expr: Span,
        part: Span,
        replacement: &str,
    ) -> Option<&mut Mutation> {
        let mutated = self.on_one_line(expr, part, replacement)?;
        Some(self.add(kind, part, replacement, Form::Either { expr, mutated }))
    }

    /// The code of `whole`, with `replacement` for `part`.
    pub fn edited(&self, whole: Span, part: Span, replacement: &str) -> String {
        let before = self.code(Span { start: whole.start, end: part.start });
        let after = self.code(Span { start: part.end, end: whole.end });
        format!("{before}{replacement}{after}")
    }

    /// The same with no comment or line break. `None` if a literal has one, or if the code is too long to
    /// be copied for each of its parts.
    pub fn on_one_line(&self, whole: Span, part: Span, replacement: &str) -> Option<String> {
        const MAX_COPIED_BYTES: usize = 4096;
        if self.code(whole).len() > MAX_COPIED_BYTES {
            return None;
        }
        let tokens: proc_macro2::TokenStream =
            self.edited(whole, part, replacement).parse().ok()?;
        let line = tokens.to_string();
        if line.contains('\n') { None } else { Some(line) }
    }

    /// The node without the attributes that stand before it.
    pub fn after_attributes(&self, node: &impl ToTokens) -> Span {
        let span = self.span(node);
        if !self.code(span).starts_with(['#', '/']) {
            return span;
        }
        let tokens = Vec::from_iter(node.to_token_stream());
        // Each attribute is a `#` and its brackets.
        let is_attribute = |pair: &&[TokenTree]| matches!(pair, [TokenTree::Punct(hash), _] if hash.as_char() == '#');
        let code = tokens.chunks(2).find(|pair| !is_attribute(pair));
        code.map_or(span, |pair| Span { start: self.span(&pair[0]).start, ..span })
    }

    pub fn note_if_conditional(&mut self, node: &impl ToTokens) {
        let whole = self.span(node);
        let attributes = Span { end: self.after_attributes(node).start, ..whole };
        if words(self.code(attributes)).any(|word| word == "cfg") {
            self.found.conditional.push(whole);
        }
    }

    /// The block from its first statement on. Nothing can be put before an inner one of `attrs`.
    fn statements_of(&self, block: &syn::Block, attrs: &[syn::Attribute]) -> Span {
        let braces = self.span(&block.brace_token.span.join());
        let last_inner = attrs.iter().rfind(|attr| matches!(attr.style, syn::AttrStyle::Inner(_)));
        let start = match last_inner {
            Some(attr) => self.span(attr).end,
            None => Pos { column: braces.start.column + 1, ..braces.start },
        };
        Span { start, ..braces }
    }

    pub fn with_numbers_kept(&mut self, visit: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.keeps_numbers, true);
        visit(self);
        self.keeps_numbers = outer;
    }

    fn function(
        &mut self,
        attrs: &[syn::Attribute],
        signature: &syn::Signature,
        body: &syn::Block,
    ) {
        if signature.constness.is_some() || signature.ident == "size_hint" {
            return;
        }
        let statements = self.statements_of(body, attrs);
        let span = self.span(&body.brace_token.span.join());
        self.found.bodies.push(Body {
            span,
            closure_of: None,
            entry: Entry::Statements(statements),
        });
        let outer = std::mem::take(&mut self.variables);
        self.body(&signature.output, body, statements);
        self.visit_block(body);
        self.variables = outer;
    }

    fn loop_body(&mut self, whole: &Expr, body: &syn::Block, attrs: &[syn::Attribute]) {
        let statements = self.statements_of(body, attrs);
        self.found.loops.push(Loop { whole: self.after_attributes(whole), statements });
        self.visit_block(body);
    }

    fn for_loop(&mut self, whole: &Expr, repeat: &syn::ExprForLoop) {
        self.visit_expr(&repeat.expr);
        let outer = self.outline.flow.counters.len();
        self.outline.flow.counters.extend(loop_counter(repeat));
        self.loop_body(whole, &repeat.body, &repeat.attrs);
        self.outline.flow.counters.truncate(outer);
    }
}

impl<'ast> Visit<'ast> for Finder<'_> {
    // The compiler computes all that these hold.
    fn visit_attribute(&mut self, _: &'ast syn::Attribute) {}
    fn visit_type(&mut self, _: &'ast syn::Type) {}
    fn visit_pat(&mut self, _: &'ast syn::Pat) {}
    fn visit_generic_argument(&mut self, _: &'ast syn::GenericArgument) {}

    fn visit_item(&mut self, item: &'ast syn::Item) {
        match item {
            syn::Item::Fn(function) => {
                self.function(&function.attrs, &function.sig, &function.block)
            }
            syn::Item::Static(item) => self.initializer(&item.ident, &item.expr),
            syn::Item::Const(item) => self.initializer(&item.ident, &item.expr),
            syn::Item::Mod(module) => visit::visit_item_mod(self, module),
            syn::Item::Impl(block) => {
                let implements = block.trait_.as_ref().map(|(path, _)| last_name(path));
                // The switches allocate, so an allocator cannot have any.
                if matches!(implements.as_deref(), Some("Debug" | "GlobalAlloc")) {
                    return;
                }
                for item in &block.items {
                    match item {
                        syn::ImplItem::Fn(function) => {
                            self.function(&function.attrs, &function.sig, &function.block)
                        }
                        syn::ImplItem::Const(item) => self.initializer(&item.ident, &item.expr),
                        _ => {}
                    }
                }
            }
            syn::Item::Trait(declared) => {
                for item in &declared.items {
                    if let syn::TraitItem::Fn(function) = item
                        && let Some(body) = &function.default
                    {
                        self.function(&function.attrs, &function.sig, body);
                    }
                }
            }
            _ => {}
        }
    }

    fn visit_block(&mut self, block: &'ast syn::Block) {
        let outer = std::mem::take(&mut self.keeps_numbers);
        for statement in &block.stmts {
            if !matches!(statement, Stmt::Item(_)) {
                self.note_if_conditional(statement);
            }
            self.statement(statement);
            if let Stmt::Expr(value, None) = statement {
                self.text(value);
            }
            self.visit_stmt(statement);
        }
        self.keeps_numbers = outer;
    }

    fn visit_local(&mut self, local: &'ast syn::Local) {
        let names: Vec<_> = words(self.code(self.span(&local.pat)))
            .filter(|word| *word != "mut")
            .map(str::to_owned)
            .collect();
        let Some(init) = &local.init else { return self.variables.set_later.extend(names) };
        let value = self.code(self.span(&init.expr));
        let is_open = |word| ["new", "default", "with_capacity", "None"].contains(&word);
        let says_no_type =
            (words(value).any(is_open) || value.contains("[]")) && !value.starts_with("String::");
        if says_no_type && !matches!(local.pat, syn::Pat::Type(_)) {
            self.variables.typed_later.extend(names);
        }
        if !is_about_capacity(self.code(self.span(&local.pat))) {
            visit::visit_local_init(self, init);
        }
    }

    fn visit_expr(&mut self, expr: &'ast Expr) {
        match expr {
            _ if only_panics(expr) => {}
            Expr::Const(_) => {}
            Expr::MethodCall(call) if is_low_value_call(expr) => self.visit_expr(&call.receiver),
            Expr::Call(_) if is_low_value_call(expr) => {}
            Expr::Call(_) | Expr::MethodCall(_) => {
                self.text_in_call(expr);
                visit::visit_expr(self, expr);
            }
            Expr::If(branch) => self.branch(branch),
            Expr::Match(choice) => self.arms(choice),
            Expr::While(repeat) => {
                self.condition(&repeat.cond, &[false]);
                self.loop_body(expr, &repeat.body, &repeat.attrs);
            }
            Expr::ForLoop(repeat) => self.for_loop(expr, repeat),
            Expr::Loop(repeat) => self.loop_body(expr, &repeat.body, &repeat.attrs),
            Expr::Binary(binary) => self.binary(binary),
            Expr::Unary(syn::ExprUnary { op: syn::UnOp::Not(_), .. }) => self.negation(expr),
            Expr::Lit(literal) => self.number(&literal.lit),
            Expr::Repeat(array) => self.with_numbers_kept(|this| this.visit_expr(&array.expr)),
            // Tables are data, and a borrowed number may have to be a constant.
            Expr::Array(_) | Expr::Unary(syn::ExprUnary { op: syn::UnOp::Neg(_), .. }) => {
                self.with_numbers_kept(|this| visit::visit_expr(this, expr))
            }
            Expr::Reference(syn::ExprReference { expr: inner, .. })
            | Expr::Cast(syn::ExprCast { expr: inner, .. })
                if self.outline.term(inner).is_some() => {}
            _ => visit::visit_expr(self, expr),
        }
    }

    /// Other macros may read their arguments as text, or at compile time.
    fn visit_macro(&mut self, mac: &'ast syn::Macro) {
        let name = last_name(&mac.path);
        if let Some((subject, pattern)) = matches_arguments(mac) {
            self.visit_expr(&subject);
            self.pattern(&pattern);
        } else if (name == "vec" || OUTPUT_MACROS.contains(&name.as_str()))
            && let Ok(arguments) =
                mac.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)
        {
            self.format_string(mac, &arguments);
            for argument in &arguments {
                match argument {
                    Expr::Lit(_) => {}
                    Expr::Assign(named) => self.visit_expr(&named.right),
                    _ => self.visit_expr(argument),
                }
            }
        }
    }
}
