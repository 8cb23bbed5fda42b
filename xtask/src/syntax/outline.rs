//! One walk over a file, which collects its items and hands control flow to `scopes`.

use std::collections::HashMap;

use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Attribute, Expr};

use super::attributes::{is_inert, is_test_only, leading_attributes, module_paths};
use super::names::{last_name, type_name};
use super::scope::ScopeKind;
use super::shapes::Fails;
use super::{Call, CallForm, Field, FunctionItem, Import, Module, Syntax, Term};
use crate::model::span::{Pos, Span, Text};

pub fn of(file: &syn::File, text: &Text) -> Syntax {
    let mut outline = Outline::new(text);
    if is_test_only(&file.attrs) {
        outline.syntax.test_code.push(Span::lines(1, u32::MAX));
    }
    if has_cfg(&file.attrs) {
        outline.syntax.conditional.push(Span::lines(1, u32::MAX));
    }
    outline.visit_file(file);
    let mut syntax = outline.syntax;
    syntax.functions.sort_by_key(|function| function.span.nesting());
    syntax.scopes.sort_by_key(|scope| scope.span.nesting());
    syntax.macro_code.sort_by_key(|call| call.span.nesting());
    syntax.test_code.sort_by_key(|span| span.nesting());
    syntax.test_code.dedup_by(|inner, outer| outer.contains(inner.start));
    syntax
}

fn has_cfg(attrs: &[Attribute]) -> bool {
    attrs.iter().any(|attr| attr.path().is_ident("cfg"))
}

/// Whether rustc gives the function around a statement a region for it, unless a macro has moved it.
fn has_own_code(statement: &syn::Stmt) -> bool {
    let is_conditional = |expr: &Expr| {
        let tokens = quote::ToTokens::to_token_stream(expr);
        matches!(tokens.into_iter().next(), Some(proc_macro2::TokenTree::Punct(sign)) if sign.as_char() == '#')
    };
    match statement {
        syn::Stmt::Local(local) => local.attrs.is_empty() && local.init.is_some(),
        syn::Stmt::Expr(
            Expr::Closure(_)
            | Expr::Async(_)
            | Expr::Macro(_)
            | Expr::Block(_)
            | Expr::Unsafe(_)
            | Expr::Const(_),
            _,
        ) => false,
        syn::Stmt::Expr(expr, _) => !is_conditional(expr),
        syn::Stmt::Item(_) | syn::Stmt::Macro(_) => false,
    }
}

pub struct Outline<'a> {
    pub text: &'a Text,
    pub syntax: Syntax,
    owner: Option<String>,
    implements: Option<String>,
    folders: Vec<String>,
    pub flow: Flow,
}

/// What is known at the current point of a function.
#[derive(Default)]
pub struct Flow {
    /// Where the code ends that an early exit from here would skip.
    pub end: Pos,
    /// The start of the current statement.
    pub statement: Pos,
    /// Whether this is inside a logging or debugging macro.
    pub low_value: bool,
    /// Immutable variables with constant values.
    pub locals: HashMap<String, Term>,
    /// Every variable, with its type's name where that is written down.
    pub types: HashMap<String, Option<String>>,
    /// The variables that count the turns of a loop. No value in an input is theirs.
    pub counters: Vec<String>,
    /// The function's `bool` parameters.
    pub switches: Vec<String>,
    pub fails: Fails,
}

impl<'a> Outline<'a> {
    pub fn new(text: &'a Text) -> Self {
        Self {
            text,
            syntax: Syntax::default(),
            owner: None,
            implements: None,
            folders: Vec::new(),
            flow: Flow::default(),
        }
    }
    pub fn span(&self, node: &impl Spanned) -> Span {
        let bytes = node.span().byte_range();
        Span { start: self.text.pos(bytes.start), end: self.text.pos(bytes.end) }
    }

    pub fn mark_conditions(&mut self, attrs: &[Attribute], node: &impl Spanned) {
        if is_test_only(attrs) {
            self.syntax.test_code.push(self.span(node));
        }
        if has_cfg(attrs) {
            self.syntax.conditional.push(self.span(node));
        }
    }

    fn function(&mut self, start: Pos, signature: &syn::Signature, body: &syn::Block) {
        let span = Span { start, end: self.span(&body.brace_token.span.close()).end };
        let typed = || {
            signature.inputs.iter().filter_map(|input| {
                if let syn::FnArg::Typed(typed) = input { Some(typed) } else { None }
            })
        };
        self.syntax.functions.push(FunctionItem {
            name: self.text.slice(self.span(&signature.ident)).trim_start_matches("r#").to_owned(),
            owner: self.owner.clone(),
            implements: self.implements.clone(),
            span,
            body: self.span(&body.brace_token.span.open()).start,
            module: self.folders.last().cloned(),
            is_macro: false,
            has_statements: body.stmts.iter().any(has_own_code),
            is_const: signature.constness.is_some(),
            is_switch: self.is_switch(signature, body),
        });
        let switches = typed()
            .filter(|input| type_name(&input.ty) == "bool")
            .map(|input| self.text.slice(self.span(&input.pat)).to_owned());
        let flow = Flow {
            switches: switches.collect(),
            fails: Fails::of(&signature.output),
            ..Flow::default()
        };
        let outer = std::mem::replace(&mut self.flow, flow);
        self.flow.types.insert("self".to_owned(), self.owner.clone());
        for input in typed() {
            self.visit_pat_type(input);
        }
        self.scope(ScopeKind::Function, span, None);
        self.within(self.span(&body.brace_token.span.close()).start, |this| this.visit_block(body));
        self.flow = outer;
    }

    /// Where rustc starts a function's first region: at its visibility or, with none, its signature.
    fn function_start(&self, visibility: &syn::Visibility, signature: &syn::Signature) -> Pos {
        if let syn::Visibility::Inherited = visibility {
            self.span(signature).start
        } else {
            self.span(visibility).start
        }
    }

    fn owned_by(
        &mut self,
        owner: Option<String>,
        implements: Option<String>,
        visit: impl FnOnce(&mut Self),
    ) {
        let outer = (
            std::mem::replace(&mut self.owner, owner),
            std::mem::replace(&mut self.implements, implements),
        );
        visit(self);
        (self.owner, self.implements) = outer;
    }

    /// Some derives leave regions in their attribute, where there is no code to read.
    fn derived(&mut self, attrs: &[Attribute]) {
        for attr in attrs.iter().filter(|attr| !is_inert(attr)) {
            self.scope(ScopeKind::Statement, self.span(attr), None).low_value = true;
        }
    }

    fn constant(&mut self, name: &syn::Ident, value: &Expr) {
        if let Some(term) = self.term(value) {
            self.syntax.constants.push((name.to_string(), term));
        }
    }

    fn bind(&mut self, pattern: &syn::Pat, type_name: String) {
        if let syn::Pat::Ident(name) = pattern {
            let resolved = if type_name == "Self" { self.owner.clone() } else { Some(type_name) };
            self.flow.types.insert(name.ident.to_string(), resolved);
        }
    }

    fn method_call(&mut self, call: &syn::ExprMethodCall) -> Option<Call> {
        let (variable, field) = match &*call.receiver {
            Expr::Field(syn::ExprField { base, member: syn::Member::Named(field), .. }) => {
                (&**base, Some(field.to_string()))
            }
            other => (other, None),
        };
        let Expr::Path(variable) = variable else { return None };
        let owner = self.flow.types.get(&variable.path.get_ident()?.to_string())?.clone()?;
        Some(Call {
            name: call.method.to_string(),
            at: self.span(&call.method).start,
            form: CallForm::Method { owner, field },
        })
    }

    fn path_call(&mut self, path: &syn::Path) {
        let mut segments = path.segments.iter().rev();
        let Some(last) = segments.next() else { return };
        let qualifier = match segments.next().map(|segment| segment.ident.to_string()) {
            Some(qualifier) if qualifier == "Self" => self.owner.clone(),
            other => other,
        };
        self.syntax.calls.push(Call {
            name: syn::ext::IdentExt::unraw(&last.ident).to_string(),
            at: self.span(&last.ident).start,
            form: CallForm::Path { qualifier },
        });
    }
}

impl<'ast> Visit<'ast> for Outline<'_> {
    fn visit_attribute(&mut self, _: &'ast Attribute) {}

    fn visit_item_fn(&mut self, item: &'ast syn::ItemFn) {
        self.mark_conditions(&item.attrs, item);
        self.owned_by(None, None, |this| {
            this.function(this.function_start(&item.vis, &item.sig), &item.sig, &item.block)
        });
    }

    fn visit_impl_item_fn(&mut self, item: &'ast syn::ImplItemFn) {
        self.mark_conditions(&item.attrs, item);
        self.function(self.function_start(&item.vis, &item.sig), &item.sig, &item.block);
    }

    fn visit_trait_item_fn(&mut self, item: &'ast syn::TraitItemFn) {
        self.mark_conditions(&item.attrs, item);
        if let Some(body) = &item.default {
            self.function(self.span(&item.sig).start, &item.sig, body);
        }
    }

    fn visit_item_impl(&mut self, item: &'ast syn::ItemImpl) {
        self.mark_conditions(&item.attrs, item);
        let implements = item.trait_.as_ref().map(|(path, _)| last_name(path));
        let named = Some(type_name(&item.self_ty)).filter(|name| {
            !name.is_empty() && !self.text.slice(self.span(&item.self_ty)).starts_with('$')
        });
        let owner = named.unwrap_or_else(|| self.text.quote(self.span(&item.self_ty), 30));
        self.owned_by(Some(owner), implements, |this| visit::visit_item_impl(this, item));
    }

    fn visit_item_trait(&mut self, item: &'ast syn::ItemTrait) {
        self.mark_conditions(&item.attrs, item);
        self.owned_by(Some(item.ident.to_string()), None, |this| {
            visit::visit_item_trait(this, item)
        });
    }

    fn visit_item_enum(&mut self, item: &'ast syn::ItemEnum) {
        self.derived(&item.attrs);
        if item.attrs.iter().all(is_inert) {
            self.syntax
                .variants
                .extend(item.variants.iter().map(|variant| variant.ident.to_string()));
        }
    }

    fn visit_item_mod(&mut self, item: &'ast syn::ItemMod) {
        self.mark_conditions(&item.attrs, item);
        let name = syn::ext::IdentExt::unraw(&item.ident).to_string();
        let paths: Vec<_> = item.attrs.iter().flat_map(|attr| module_paths(&attr.meta)).collect();
        if item.content.is_some() {
            self.folders.push(paths.into_iter().next().unwrap_or(name));
            visit::visit_item_mod(self, item);
            self.folders.pop();
        } else {
            self.syntax.modules.push(Module {
                at: self.span(&item.ident).start,
                folders: self.folders.clone(),
                name,
                paths,
            });
        }
    }

    fn visit_item_macro(&mut self, item: &'ast syn::ItemMacro) {
        self.mark_conditions(&item.attrs, item);
        self.syntax.conditional.push(self.span(item));
        let Some(name) = &item.ident else { return self.item_macro(&item.mac) };
        self.syntax.functions.push(FunctionItem {
            name: name.to_string(),
            owner: None,
            implements: None,
            span: self.span(&item.mac),
            body: self.span(&item.mac.delimiter.span().open()).start,
            module: self.folders.last().cloned(),
            is_macro: true,
            has_statements: false,
            is_const: false,
            is_switch: false,
        });
        self.macro_definition(&item.mac);
    }

    fn visit_item_const(&mut self, item: &'ast syn::ItemConst) {
        self.mark_conditions(&item.attrs, item);
        self.constant(&item.ident, &item.expr);
        self.visit_expr(&item.expr);
    }

    fn visit_item_static(&mut self, item: &'ast syn::ItemStatic) {
        self.mark_conditions(&item.attrs, item);
        if let syn::StaticMutability::None = item.mutability {
            self.constant(&item.ident, &item.expr);
        }
        self.visit_expr(&item.expr);
    }

    fn visit_impl_item_const(&mut self, item: &'ast syn::ImplItemConst) {
        self.constant(&item.ident, &item.expr);
        self.visit_expr(&item.expr);
    }

    fn visit_block(&mut self, block: &'ast syn::Block) {
        let (locals, statement) = (self.flow.locals.clone(), self.flow.statement);
        for statement in &block.stmts {
            if let syn::Stmt::Item(item) = statement {
                self.visit_item(item);
                continue;
            }
            let span = self.span(statement);
            // An expression's attributes sit on one of forty variants, so they are read from its tokens.
            let text = self.text.slice(span);
            if text.starts_with('#')
                && let Ok(attrs) = syn::parse::Parser::parse2(
                    leading_attributes,
                    quote::ToTokens::to_token_stream(statement),
                )
            {
                self.mark_conditions(&attrs, statement);
            }
            self.flow.statement = span.start;
            self.visit_stmt(statement);
            self.after_statement(statement, span);
        }
        (self.flow.locals, self.flow.statement) = (locals, statement);
    }

    fn visit_local(&mut self, local: &'ast syn::Local) {
        let value = local.init.as_ref().and_then(|init| self.term(&init.expr));
        if let Some(init) = &local.init {
            self.visit_expr(&init.expr);
            self.let_else(local, init);
        }
        self.visit_pat(&local.pat);
        match local.init.as_ref().map(|init| &*init.expr) {
            Some(Expr::Struct(literal)) => self.bind(&local.pat, last_name(&literal.path)),
            Some(Expr::Call(call)) => {
                if let Expr::Path(callee) = &*call.func
                    && let [.., owner, function] = Vec::from_iter(&callee.path.segments).as_slice()
                    && (function.ident == "new" || function.ident == "default")
                {
                    self.bind(&local.pat, owner.ident.to_string());
                }
            }
            _ => {}
        }
        let pattern = if let syn::Pat::Type(typed) = &local.pat { &typed.pat } else { &local.pat };
        if let (syn::Pat::Ident(name), Some(value)) = (pattern, value)
            && name.mutability.is_none()
        {
            self.flow.locals.insert(name.ident.to_string(), value);
        }
    }

    fn visit_pat_ident(&mut self, pattern: &'ast syn::PatIdent) {
        self.flow.locals.remove(&pattern.ident.to_string());
        self.flow.types.insert(pattern.ident.to_string(), None);
        visit::visit_pat_ident(self, pattern);
    }

    fn visit_pat_type(&mut self, typed: &'ast syn::PatType) {
        self.visit_pat(&typed.pat);
        self.bind(&typed.pat, type_name(&typed.ty));
    }

    fn visit_item_struct(&mut self, item: &'ast syn::ItemStruct) {
        self.derived(&item.attrs);
        let named = item.fields.iter().filter_map(|field| {
            Some(Field {
                owner: item.ident.to_string(),
                name: field.ident.as_ref()?.to_string(),
                ty: type_name(&field.ty),
            })
        });
        self.syntax.fields.extend(named);
    }

    fn visit_item_use(&mut self, item: &'ast syn::ItemUse) {
        let is_standard = match &item.tree {
            syn::UseTree::Path(root) => {
                ["std", "core", "alloc"].iter().any(|name| root.ident == name)
            }
            _ => false,
        };
        let mut trees = vec![&item.tree];
        while let Some(tree) = trees.pop() {
            match tree {
                syn::UseTree::Path(path) => trees.push(&path.tree),
                syn::UseTree::Group(group) => trees.extend(&group.items),
                syn::UseTree::Name(name) => {
                    self.syntax.imports.push(Import { name: name.ident.to_string(), is_standard })
                }
                syn::UseTree::Glob(_) => {
                    self.syntax.imports.push(Import { name: "*".to_owned(), is_standard })
                }
                syn::UseTree::Rename(_) => {}
            }
        }
    }

    fn visit_expr(&mut self, expr: &'ast Expr) {
        match expr {
            Expr::Path(named)
                if named
                    .path
                    .get_ident()
                    .is_none_or(|name| !self.flow.types.contains_key(&name.to_string())) =>
            {
                self.path_call(&named.path)
            }
            Expr::Struct(literal) => self.path_call(&literal.path),
            Expr::MethodCall(call) => {
                let call = self.method_call(call);
                self.syntax.calls.extend(call);
            }
            _ => {}
        }
        if !self.control_flow(expr) {
            visit::visit_expr(self, expr);
        }
    }

    fn visit_macro(&mut self, mac: &'ast syn::Macro) {
        self.expression_macro(mac);
    }
}
