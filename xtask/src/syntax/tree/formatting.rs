//! One walk over a file that marks its items and statements, and the tokens that rustfmt may add or drop.

use std::ops::Range;

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use rustc_hash::FxHashSet;
use syn::parse::discouraged::Speculative;
use syn::parse::{Parse, ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Attribute, Expr, Stmt, Token};

use super::imports::imports;
use super::{Item, ItemInfo, ItemKind, Node, NodeKind, hash};
use crate::model::span::{Span, Text};
use crate::syntax::attributes::{is_test_only, leading_attributes};
use crate::syntax::macros::without_variables;
use crate::syntax::names::{last_name, type_name};

/// Derives that turn doc comments into help texts, messages or schemas.
const DERIVES_FROM_DOCS: [&str; 7] =
    ["Parser", "Args", "Subcommand", "ValueEnum", "FromArgs", "Display", "JsonSchema"];

/// Tokens are named by the byte at which they start, and a pair of brackets by its first.
#[derive(Default)]
pub struct Marks {
    pub ranges: Vec<(Range<usize>, Mark)>,
    pub imports: Vec<Item>,
    pub ignored: FxHashSet<usize>,
    /// The commas at the end of a list that are not optional: those of tuples with one element.
    pub needed_commas: FxHashSet<usize>,
    /// A macro's brackets, which may be of any kind.
    pub any_brackets: FxHashSet<usize>,
    /// Brackets around tokens that are not Rust's syntax, and that rustfmt leaves alone.
    pub verbatim: FxHashSet<usize>,
    /// The items whose doc comments are part of the program.
    pub used_docs: Vec<Range<usize>>,
}

pub enum Mark {
    Item(ItemInfo),
    Node(NodeKind),
}

impl Marks {
    pub fn of(stream: TokenStream, text: &Text) -> Self {
        let file = syn::parse2::<syn::File>(stream).ok();
        let around = ItemInfo {
            kind: if file.is_some() { ItemKind::Declaration } else { ItemKind::Unparsed },
            is_test: file.as_ref().is_some_and(|file| is_test_only(&file.attrs)),
            ..ItemInfo::default()
        };
        let mut marker =
            Marker { text, marks: Self::default(), around: around.clone(), in_macro: false };
        marker.marks.ranges.push((0..text.as_str().len(), Mark::Item(around)));
        if let Some(file) = &file {
            marker.visit_file(file);
        }
        marker.marks
    }
}

struct Marker<'a> {
    text: &'a Text,
    marks: Marks,
    /// What an item at this place has around it.
    around: ItemInfo,
    in_macro: bool,
}

fn bytes(node: &impl Spanned) -> Range<usize> {
    node.span().byte_range()
}

fn attributes(node: &impl ToTokens) -> Vec<Attribute> {
    leading_attributes.parse2(node.to_token_stream()).unwrap_or_default()
}

fn is_cfg(attribute: &&Attribute) -> bool {
    attribute.path().is_ident("cfg")
}

impl Marker<'_> {
    /// Leaves out all the tokens of `node`.
    fn ignore(&mut self, node: &impl ToTokens) {
        for token in node.to_token_stream() {
            self.marks.ignored.insert(bytes(&token).start);
            if let TokenTree::Group(group) = token {
                self.ignore(&group.stream());
            }
        }
    }

    fn ignore_brackets(&mut self, open: proc_macro2::Span) {
        self.marks.ignored.insert(open.byte_range().start);
    }

    fn ignore_last_separator<T, P: ToTokens>(&mut self, list: &Punctuated<T, P>) {
        self.ignore(&list.pairs().next_back().and_then(|pair| pair.punct().copied()));
    }

    fn ignore_separators<T, P: ToTokens>(&mut self, list: &Punctuated<T, P>) {
        for pair in list.pairs() {
            self.ignore(&pair.punct());
        }
    }

    fn keep_comma_of_single<T>(&mut self, elements: &Punctuated<T, Token![,]>) {
        if elements.len() == 1 {
            self.marks
                .needed_commas
                .extend(elements.pairs().filter_map(|pair| Some(bytes(*pair.punct()?).start)));
        }
    }

    fn expression(&mut self, node: &impl Spanned) {
        self.marks.ranges.push((bytes(node), Mark::Node(NodeKind::Expression)));
    }

    fn conditional(&mut self, node: &impl Spanned) {
        self.marks.ranges.push((bytes(node), Mark::Node(NodeKind::Conditional)));
    }

    fn statement(&mut self, node: &impl ToTokens) {
        let gated = self.has_cfg(node);
        self.marks.ranges.push((bytes(node), Mark::Node(NodeKind::Statement { gated })));
    }

    /// A field, an argument or an element of a list.
    fn element(&mut self, node: &impl ToTokens) {
        if self.has_cfg(node) {
            self.conditional(node);
        }
    }

    fn has_cfg(&self, node: &impl ToTokens) -> bool {
        self.text.as_str()[bytes(node)].starts_with('#')
            && attributes(node).iter().any(|attribute| is_cfg(&attribute))
    }

    /// Marks an item, and has `visit` walk its inside. In a macro the order of items may matter.
    fn item(
        &mut self,
        node: &impl ToTokens,
        (kind, keyword, name): (ItemKind, &'static str, String),
        visit: impl FnOnce(&mut Self),
    ) {
        if self.in_macro {
            self.statement(node);
            return visit(self);
        }
        let (outer, attributes) = (self.around.clone(), attributes(node));
        self.around.is_test |= is_test_only(&attributes);
        let about = ItemInfo { kind, keyword, name: name.clone(), ..self.around };
        if keyword == "mod" {
            self.around.module = hash((outer.module, name));
        } else {
            self.around.owner = hash((outer.owner, keyword, name));
        }
        for condition in attributes.iter().filter(is_cfg) {
            self.around.owner = hash((self.around.owner, condition.to_token_stream().to_string()));
        }
        let about = ItemInfo { owner_inside: self.around.owner, ..about };
        self.marks.ranges.push((bytes(node), Mark::Item(about)));

        let derives = attributes.iter().filter(|attribute| attribute.path().is_ident("derive"));
        let mut derived = derives
            .flat_map(|derive| derive.meta.require_list().map(|list| list.tokens.clone()))
            .flatten();
        if derived.any(|name| DERIVES_FROM_DOCS.contains(&name.to_string().as_str())) {
            self.marks.used_docs.push(bytes(node));
        }
        visit(self);
        self.around = outer;
    }

    /// The body of an arm or a closure, which rustfmt puts in braces or takes out of them to fit the line.
    fn body(&mut self, mut body: &Expr) {
        while let Expr::Block(syn::ExprBlock { attrs, label: None, block }) = body
            && attrs.is_empty()
        {
            match block.stmts.as_slice() {
                [Stmt::Expr(only, semicolon)] if semicolon.is_none() || is_jump(only) => {
                    self.ignore_brackets(block.brace_token.span.open());
                    self.ignore(semicolon);
                    body = only;
                }
                [Stmt::Macro(only)] if only.semi_token.is_none() => {
                    self.ignore_brackets(block.brace_token.span.open());
                    return self.visit_stmt_macro(only);
                }
                _ => break,
            }
        }
        self.visit_expr(body);
    }

    fn statements(&mut self, statements: &[Stmt]) {
        for statement in statements {
            match statement {
                Stmt::Item(_) => {}
                Stmt::Expr(expr, semicolon) if is_jump(expr) || needs_no_semicolon(expr) => {
                    self.statement(statement);
                    self.ignore(semicolon);
                }
                _ => self.statement(statement),
            }
            self.visit_stmt(statement);
        }
    }

    /// What stands in the brackets that start at `open`, if it can be read as Rust.
    fn macro_content(&mut self, open: proc_macro2::Span, tokens: TokenStream) {
        let outer = std::mem::replace(&mut self.in_macro, true);
        self.marks.any_brackets.insert(open.byte_range().start);
        if let Ok(arguments) =
            Punctuated::<Argument, Token![,]>::parse_terminated.parse2(tokens.clone())
        {
            for argument in &arguments {
                match argument {
                    Argument::Expr(expr) => {
                        self.element(expr);
                        self.visit_expr(expr);
                    }
                    Argument::Type(ty) => self.visit_type(ty),
                    Argument::Pattern(pattern) => self.visit_pat(pattern),
                }
            }
        } else if let Ok(statements) = syn::Block::parse_within.parse2(without_static_ref(tokens)) {
            self.statements(&statements);
        } else {
            self.marks.verbatim.insert(open.byte_range().start);
        }
        self.in_macro = outer;
    }

    fn macro_rules(&mut self, definition: &syn::Macro) {
        self.marks.any_brackets.insert(bytes(&definition.delimiter.span().open()).start);
        let mut is_body = false;
        for token in definition.tokens.clone() {
            match &token {
                TokenTree::Group(body) if is_body && !has_repetition(body.stream()) => {
                    self.macro_content(body.span_open(), without_variables(body.stream()))
                }
                TokenTree::Group(group) => drop(self.marks.verbatim.insert(bytes(group).start)),
                TokenTree::Punct(sign) if sign.as_char() == ';' => self.ignore(sign),
                _ => {}
            }
            is_body = matches!(&token, TokenTree::Punct(sign) if sign.as_char() == '>');
        }
    }
}

impl<'ast> Visit<'ast> for Marker<'_> {
    fn visit_item(&mut self, item: &'ast syn::Item) {
        use ItemKind::{Constant, Declaration, Function, Macro};
        use syn::Item;
        let about = match item {
            Item::Use(import) => return self.visit_item_use(import),
            Item::Fn(item) => (Function, "fn", item.sig.ident.to_string()),
            Item::Const(item) => (Constant, "const", item.ident.to_string()),
            Item::Static(item) => (Constant, "static", item.ident.to_string()),
            Item::Macro(item) => (
                Macro,
                "macro",
                item.ident.as_ref().map_or_else(|| last_name(&item.mac.path), ToString::to_string),
            ),
            Item::Mod(item) => (Declaration, "mod", item.ident.to_string()),
            Item::Struct(item) => (Declaration, "struct", item.ident.to_string()),
            Item::Enum(item) => (Declaration, "enum", item.ident.to_string()),
            Item::Trait(item) => (Declaration, "trait", item.ident.to_string()),
            Item::Type(item) => (Declaration, "type", item.ident.to_string()),
            Item::Impl(item) => {
                let words = |tokens: TokenStream| {
                    tokens.to_string().replace(|c: char| !c.is_alphanumeric(), "")
                };
                let implemented = item
                    .trait_
                    .as_ref()
                    .map(|(path, _)| words(path.to_token_stream()))
                    .unwrap_or_default();
                let owner = if item.generics.params.is_empty() {
                    words(item.self_ty.to_token_stream())
                } else {
                    type_name(&item.self_ty)
                };
                (Declaration, "impl", format!("{implemented} for {owner}"))
            }
            _ => (Declaration, "other", String::new()),
        };
        self.item(item, about, |this| visit::visit_item(this, item));
    }

    fn visit_impl_item(&mut self, item: &'ast syn::ImplItem) {
        let about = match item {
            syn::ImplItem::Fn(item) => (ItemKind::Function, "fn", item.sig.ident.to_string()),
            syn::ImplItem::Const(item) => (ItemKind::Constant, "const", item.ident.to_string()),
            syn::ImplItem::Type(item) => (ItemKind::Declaration, "type", item.ident.to_string()),
            _ => (ItemKind::Macro, "macro", String::new()),
        };
        self.item(item, about, |this| visit::visit_impl_item(this, item));
    }

    fn visit_trait_item(&mut self, item: &'ast syn::TraitItem) {
        let about = match item {
            syn::TraitItem::Fn(item) if item.default.is_some() => {
                (ItemKind::Function, "fn", item.sig.ident.to_string())
            }
            syn::TraitItem::Fn(item) => (ItemKind::Declaration, "fn", item.sig.ident.to_string()),
            syn::TraitItem::Const(item) => (ItemKind::Constant, "const", item.ident.to_string()),
            syn::TraitItem::Type(item) => (ItemKind::Declaration, "type", item.ident.to_string()),
            _ => (ItemKind::Macro, "macro", String::new()),
        };
        self.item(item, about, |this| visit::visit_trait_item(this, item));
    }

    fn visit_item_use(&mut self, item: &'ast syn::ItemUse) {
        self.ignore(item);
        for import in imports(item) {
            let range = import.span.byte_range();
            let span = Span { start: self.text.pos(range.start), end: self.text.pos(range.end) };
            let is_test = self.around.is_test || is_test_only(&item.attrs);
            let about = ItemInfo {
                kind: ItemKind::Declaration,
                keyword: "use",
                name: import.name,
                is_test,
                ..self.around
            };
            let node = Node::around(
                NodeKind::Statement { gated: false },
                span,
                vec![Node::token(&import.meaning, span)],
            );
            self.marks.imports.push(Item { about, node });
        }
    }

    fn visit_item_macro(&mut self, item: &'ast syn::ItemMacro) {
        self.ignore(&item.semi_token);
        for attribute in &item.attrs {
            self.visit_attribute(attribute);
        }
        if item.ident.is_some() { self.macro_rules(&item.mac) } else { self.visit_macro(&item.mac) }
    }

    fn visit_macro(&mut self, call: &'ast syn::Macro) {
        self.expression(call);
        self.macro_content(call.delimiter.span().open(), call.tokens.clone());
    }

    /// Several `derive`s in a row are made one, so only the names count.
    fn visit_attribute(&mut self, attribute: &'ast Attribute) {
        if let syn::Meta::List(list) = &attribute.meta
            && list.path.is_ident("derive")
        {
            self.ignore(&attribute.pound_token);
            self.ignore(&list.path);
            self.ignore_brackets(attribute.bracket_token.span.open());
            self.ignore_brackets(list.delimiter.span().open());
            for comma in list.tokens.clone().into_iter().filter(|token| token.to_string() == ",") {
                self.ignore(&comma);
            }
        }
    }

    fn visit_block(&mut self, block: &'ast syn::Block) {
        self.statements(&block.stmts);
    }

    fn visit_arm(&mut self, arm: &'ast syn::Arm) {
        self.statement(arm);
        self.ignore(&arm.comma);
        self.visit_pat(&arm.pat);
        self.expression(&arm.body);
        self.body(&arm.body);
    }

    fn visit_expr_closure(&mut self, closure: &'ast syn::ExprClosure) {
        self.ignore_last_separator(&closure.inputs);
        for input in &closure.inputs {
            self.visit_pat(input);
        }
        self.visit_return_type(&closure.output);
        self.conditional(&closure.body);
        self.body(&closure.body);
    }

    fn visit_expr_async(&mut self, block: &'ast syn::ExprAsync) {
        self.conditional(block);
        visit::visit_expr_async(self, block);
    }

    fn visit_field_value(&mut self, field: &'ast syn::FieldValue) {
        self.element(field);
        visit::visit_field_value(self, field);
    }

    fn visit_expr_array(&mut self, array: &'ast syn::ExprArray) {
        for element in &array.elems {
            self.element(element);
        }
        visit::visit_expr_array(self, array);
    }

    fn visit_expr_call(&mut self, call: &'ast syn::ExprCall) {
        for argument in &call.args {
            self.element(argument);
        }
        visit::visit_expr_call(self, call);
    }

    fn visit_expr_method_call(&mut self, call: &'ast syn::ExprMethodCall) {
        for argument in &call.args {
            self.element(argument);
        }
        visit::visit_expr_method_call(self, call);
    }

    /// So that `a && b` is not `a & &b`.
    fn visit_bin_op(&mut self, operator: &'ast syn::BinOp) {
        self.expression(operator);
    }

    fn visit_expr_paren(&mut self, outer: &'ast syn::ExprParen) {
        if let Expr::Paren(_) = *outer.expr {
            self.ignore_brackets(outer.paren_token.span.open());
        }
        visit::visit_expr_paren(self, outer);
    }

    fn visit_expr_tuple(&mut self, tuple: &'ast syn::ExprTuple) {
        self.keep_comma_of_single(&tuple.elems);
        for element in &tuple.elems {
            self.element(element);
        }
        visit::visit_expr_tuple(self, tuple);
    }

    fn visit_type_tuple(&mut self, tuple: &'ast syn::TypeTuple) {
        self.keep_comma_of_single(&tuple.elems);
        visit::visit_type_tuple(self, tuple);
    }

    fn visit_pat_tuple(&mut self, tuple: &'ast syn::PatTuple) {
        if !matches!(tuple.elems.first(), Some(syn::Pat::Rest(_))) {
            self.keep_comma_of_single(&tuple.elems);
        }
        visit::visit_pat_tuple(self, tuple);
    }

    fn visit_pat_or(&mut self, pattern: &'ast syn::PatOr) {
        self.ignore(&pattern.leading_vert);
        visit::visit_pat_or(self, pattern);
    }

    fn visit_fields_named(&mut self, fields: &'ast syn::FieldsNamed) {
        self.ignore_separators(&fields.named);
        for field in &fields.named {
            self.statement(field);
        }
        visit::visit_fields_named(self, fields);
    }

    fn visit_item_enum(&mut self, item: &'ast syn::ItemEnum) {
        self.ignore_separators(&item.variants);
        for variant in &item.variants {
            self.statement(variant);
        }
        visit::visit_item_enum(self, item);
    }

    fn visit_generics(&mut self, generics: &'ast syn::Generics) {
        if generics.params.is_empty() {
            self.ignore(&generics.lt_token);
            self.ignore(&generics.gt_token);
        }
        visit::visit_generics(self, generics);
    }

    fn visit_angle_bracketed_generic_arguments(
        &mut self,
        arguments: &'ast syn::AngleBracketedGenericArguments,
    ) {
        self.ignore(&arguments.colon2_token);
        if arguments.args.is_empty() {
            self.ignore(arguments);
        }
        visit::visit_angle_bracketed_generic_arguments(self, arguments);
    }

    fn visit_where_clause(&mut self, clause: &'ast syn::WhereClause) {
        self.ignore_last_separator(&clause.predicates);
        if clause.predicates.is_empty() {
            self.ignore(&clause.where_token);
        }
        visit::visit_where_clause(self, clause);
    }

    fn visit_type_param(&mut self, parameter: &'ast syn::TypeParam) {
        self.ignore_last_separator(&parameter.bounds);
        if parameter.bounds.is_empty() {
            self.ignore(&parameter.colon_token);
        }
        visit::visit_type_param(self, parameter);
    }

    fn visit_predicate_type(&mut self, predicate: &'ast syn::PredicateType) {
        self.ignore_last_separator(&predicate.bounds);
        visit::visit_predicate_type(self, predicate);
    }

    fn visit_abi(&mut self, abi: &'ast syn::Abi) {
        self.ignore(&abi.name.as_ref().filter(|name| name.value() == "C"));
    }

    fn visit_vis_restricted(&mut self, visibility: &'ast syn::VisRestricted) {
        self.ignore(&visibility.in_token);
    }
}

fn is_jump(expr: &Expr) -> bool {
    matches!(expr, Expr::Return(_) | Expr::Break(_) | Expr::Continue(_))
}

/// A loop, or the empty statement that a lone `;` is.
fn needs_no_semicolon(expr: &Expr) -> bool {
    matches!(expr, Expr::ForLoop(_) | Expr::While(_) | Expr::Loop(_))
        || matches!(expr, Expr::Verbatim(tokens) if tokens.is_empty())
}

/// Whether a macro's body has `$(…)`. rustfmt leaves such a body alone.
fn has_repetition(body: TokenStream) -> bool {
    let mut after_dollar = false;
    body.into_iter().any(|token| {
        let found = matches!(&token, TokenTree::Group(group) if after_dollar || has_repetition(group.stream()));
        after_dollar = matches!(&token, TokenTree::Punct(sign) if sign.as_char() == '$');
        found
    })
}

/// rustfmt knows `lazy_static!`, whose `static ref` is all that keeps it from being Rust.
fn without_static_ref(tokens: TokenStream) -> TokenStream {
    let mut after_static = false;
    let is_kept = |token: &TokenTree| {
        let is = |word: &str| matches!(token, TokenTree::Ident(name) if name == word);
        !(std::mem::replace(&mut after_static, is("static")) && is("ref"))
    };
    tokens.into_iter().filter(is_kept).collect()
}

/// What rustfmt takes the argument of a macro for.
enum Argument {
    Expr(Expr),
    Type(syn::Type),
    Pattern(syn::Pat),
}

impl Parse for Argument {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let readings: [fn(ParseStream) -> syn::Result<Self>; 3] = [
            |input| input.parse().map(Self::Expr),
            |input| input.parse().map(Self::Type),
            |input| syn::Pat::parse_multi_with_leading_vert(input).map(Self::Pattern),
        ];
        for read in readings {
            let attempt = input.fork();
            if let Ok(argument) = read(&attempt)
                && (attempt.is_empty() || attempt.peek(Token![,]))
            {
                input.advance_to(&attempt);
                return Ok(argument);
            }
        }
        Err(input.error("not an expression, a type or a pattern"))
    }
}
