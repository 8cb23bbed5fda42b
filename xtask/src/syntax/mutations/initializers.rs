//! The values of statics and constants. The compiler computes those, but the closures in them run later.

use syn::Expr;
use syn::visit::Visit;

use super::walk::Finder;
use super::{Body, Entry};

impl Finder<'_> {
    pub fn initializer(&mut self, name: &syn::Ident, value: &Expr) {
        Initializer { finder: self, name }.visit_expr(value);
    }
}

struct Initializer<'a, 'text> {
    finder: &'a mut Finder<'text>,
    name: &'a syn::Ident,
}

impl<'ast> Visit<'ast> for Initializer<'_, '_> {
    fn visit_item(&mut self, item: &'ast syn::Item) {
        self.finder.visit_item(item);
    }

    fn visit_expr_closure(&mut self, closure: &'ast syn::ExprClosure) {
        let finder = &mut *self.finder;
        let span = finder.span(&closure.body);
        let closure_of = Some(self.name.to_string());
        finder.found.bodies.push(Body { span, closure_of, entry: Entry::Value(span) });
        let outer = std::mem::take(&mut finder.variables);
        finder.text(&closure.body);
        finder.visit_expr(&closure.body);
        finder.variables = outer;
    }
}
