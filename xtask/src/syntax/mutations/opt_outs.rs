//! What a project can keep from cargo-mutants in one file: by an attribute, or by a name in its settings.

use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Attribute, Expr, Meta};

use super::statements::simplest_values;
use crate::model::span::{Pos, Span, Text};
use crate::syntax::attributes::arguments;
use crate::syntax::names::last_name;

#[derive(Default)]
pub struct OptOuts {
    /// The code under `#[mutants::skip]`.
    pub skipped: Vec<Span>,
    /// The code under `#[mutants::exclude_re]`, with the pattern.
    pub patterns: Vec<(Span, String)>,
    /// Each call, with the last name of its function or method.
    pub calls: Vec<(Span, String)>,
    /// Of two that are nested, the outer one comes first.
    pub functions: Vec<NamedFunction>,
}

/// A function as cargo-mutants lists it.
pub struct NamedFunction {
    /// Of its body.
    pub span: Span,
    /// The place of the mutants that replace its body.
    pub first_statement: Pos,
    /// From the file's top on, as in `inline::<impl Display for Error>::fmt`.
    pub path: String,
    /// With a space and its arrow before it, or empty.
    pub return_type: String,
    /// What its body may be replaced with.
    pub values: Vec<String>,
}

impl OptOuts {
    pub(super) fn of(file: &syn::File, text: &Text) -> Self {
        let mut reader =
            Reader { text, found: Self::default(), namespace: Vec::new(), unplaced: Vec::new() };
        reader.visit_file(file);
        reader.place(Span::lines(1, u32::MAX));
        reader.found
    }
}

/// What one attribute asks for.
enum Request {
    Skip,
    Exclude(String),
}

struct Reader<'a> {
    text: &'a Text,
    found: OptOuts,
    /// The names of the modules, types and functions around this point.
    namespace: Vec<String>,
    /// Those of the attributes of the node that is being visited.
    unplaced: Vec<Request>,
}

impl Reader<'_> {
    fn span(&self, node: &impl Spanned) -> Span {
        let bytes = node.span().byte_range();
        Span { start: self.text.pos(bytes.start), end: self.text.pos(bytes.end) }
    }

    fn code(&self, node: &impl Spanned) -> String {
        self.text.on_one_line(self.span(node))
    }

    /// Visits a node that can have attributes. syn keeps them in another field for each kind of node, so
    /// they are taken to be those that the visit meets, and that no node inside has taken.
    fn with_attributes(&mut self, node: &impl Spanned, visit: impl FnOnce(&mut Self)) {
        let outer = std::mem::take(&mut self.unplaced);
        visit(self);
        if !self.unplaced.is_empty() {
            self.place(self.span(node));
        }
        self.unplaced = outer;
    }

    fn place(&mut self, span: Span) {
        for request in self.unplaced.drain(..) {
            match request {
                Request::Skip => self.found.skipped.push(span),
                Request::Exclude(pattern) => self.found.patterns.push((span, pattern)),
            }
        }
    }

    fn within(&mut self, name: String, visit: impl FnOnce(&mut Self)) {
        self.namespace.push(name);
        visit(self);
        self.namespace.pop();
    }

    fn function(
        &mut self,
        signature: &syn::Signature,
        body: &syn::Block,
        visit: impl FnOnce(&mut Self),
    ) {
        let span = self.span(&body.brace_token.span.join());
        let first_statement = body.stmts.first().map_or(span.start, |first| self.span(first).start);
        self.within(signature.ident.to_string(), |this| {
            let (return_type, values) = match &signature.output {
                syn::ReturnType::Default => (String::new(), vec!["()".to_owned()]),
                syn::ReturnType::Type(_, ty) => {
                    (format!(" -> {}", this.code(ty)), listed_values(ty))
                }
            };
            let path = this.namespace.join("::");
            this.found.functions.push(NamedFunction {
                span,
                first_statement,
                path,
                return_type,
                values,
            });
            visit(this);
        });
    }
}

impl<'ast> Visit<'ast> for Reader<'_> {
    fn visit_attribute(&mut self, attribute: &'ast Attribute) {
        self.unplaced.extend(requests(&attribute.meta));
    }

    fn visit_item(&mut self, item: &'ast syn::Item) {
        self.with_attributes(item, |this| visit::visit_item(this, item));
    }

    fn visit_impl_item(&mut self, item: &'ast syn::ImplItem) {
        self.with_attributes(item, |this| visit::visit_impl_item(this, item));
    }

    fn visit_trait_item(&mut self, item: &'ast syn::TraitItem) {
        self.with_attributes(item, |this| visit::visit_trait_item(this, item));
    }

    fn visit_stmt(&mut self, statement: &'ast syn::Stmt) {
        self.with_attributes(statement, |this| visit::visit_stmt(this, statement));
    }

    fn visit_arm(&mut self, arm: &'ast syn::Arm) {
        self.with_attributes(arm, |this| visit::visit_arm(this, arm));
    }

    fn visit_field_value(&mut self, field: &'ast syn::FieldValue) {
        self.with_attributes(field, |this| visit::visit_field_value(this, field));
    }

    fn visit_expr(&mut self, expr: &'ast Expr) {
        let called = match expr {
            Expr::MethodCall(call) => Some(call.method.to_string()),
            Expr::Call(call) => match &*call.func {
                Expr::Path(function) => Some(last_name(&function.path)),
                _ => None,
            },
            _ => None,
        };
        if let Some(name) = called {
            self.found.calls.push((self.span(expr), name));
        }
        self.with_attributes(expr, |this| visit::visit_expr(this, expr));
    }

    fn visit_item_mod(&mut self, item: &'ast syn::ItemMod) {
        self.within(item.ident.to_string(), |this| visit::visit_item_mod(this, item));
    }

    fn visit_item_trait(&mut self, item: &'ast syn::ItemTrait) {
        self.within(item.ident.to_string(), |this| visit::visit_item_trait(this, item));
    }

    fn visit_item_impl(&mut self, item: &'ast syn::ItemImpl) {
        let ty = self.code(&item.self_ty);
        let name = match &item.trait_ {
            Some((path, _)) => format!("<impl {} for {ty}>", self.code(path)),
            None => ty,
        };
        self.within(name, |this| visit::visit_item_impl(this, item));
    }

    fn visit_item_fn(&mut self, item: &'ast syn::ItemFn) {
        self.function(&item.sig, &item.block, |this| visit::visit_item_fn(this, item));
    }

    fn visit_impl_item_fn(&mut self, item: &'ast syn::ImplItemFn) {
        self.function(&item.sig, &item.block, |this| visit::visit_impl_item_fn(this, item));
    }

    fn visit_trait_item_fn(&mut self, item: &'ast syn::TraitItemFn) {
        if let Some(body) = &item.default {
            self.function(&item.sig, body, |this| visit::visit_trait_item_fn(this, item));
        }
    }
}

/// As for cargo-mutants, the condition of a `cfg_attr` does not matter.
fn requests(meta: &Meta) -> Vec<Request> {
    let path: Vec<_> = meta.path().segments.iter().map(|part| part.ident.to_string()).collect();
    match path.join("::").as_str() {
        "cfg_attr" => arguments(meta).iter().flat_map(requests).collect(),
        "mutants::skip" => vec![Request::Skip],
        "mutants::exclude_re" => {
            let pattern = meta.require_list().and_then(|list| list.parse_args::<syn::LitStr>());
            // One that cannot be read may have been meant for any mutant.
            vec![pattern.map_or(Request::Skip, |pattern| Request::Exclude(pattern.value()))]
        }
        _ => Vec::new(),
    }
}

/// Some of the values that cargo-mutants has a function of this type return.
fn listed_values(ty: &syn::Type) -> Vec<String> {
    let mut values = simplest_values(ty);
    for value in &mut values {
        *value = value.replace("Vec::new()", "vec![]");
    }
    if values.is_empty() {
        values = vec!["Default::default()".to_owned(), "Ok(Default::default())".to_owned()];
    }
    values
}
