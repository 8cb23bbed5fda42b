//! What attributes say: that an item is only for tests, where a module is, and what a derive may do.

use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, Meta, Token};

use super::names::last_name;

pub fn leading_attributes(input: syn::parse::ParseStream) -> syn::Result<Vec<Attribute>> {
    let attrs = input.call(Attribute::parse_outer)?;
    input.parse::<proc_macro2::TokenStream>()?;
    Ok(attrs)
}

pub fn is_test_only(attrs: &[Attribute]) -> bool {
    attrs.iter().any(|attr| match last_name(attr.path()).as_str() {
        "test" | "bench" | "rstest" | "test_case" => true,
        "cfg" => {
            quote::ToTokens::to_token_stream(&attr.meta).to_string().contains("test")
                && arguments(&attr.meta)
                    .iter()
                    .any(|condition| value_outside_tests(condition) == Some(false))
        }
        _ => false,
    })
}

/// What a `cfg` condition comes to without `test`, where that alone decides it.
fn value_outside_tests(condition: &Meta) -> Option<bool> {
    let parts: Vec<_> = arguments(condition).iter().map(value_outside_tests).collect();
    let decided_by = |value: bool| match parts.contains(&Some(value)) {
        true => Some(value),
        false => parts.iter().all(Option::is_some).then_some(!value),
    };
    match last_name(condition.path()).as_str() {
        // A coverage build is never a documentation build or a doctest.
        "test" | "doc" | "doctest" => Some(false),
        "all" => decided_by(false),
        "any" => decided_by(true),
        "not" => parts.first()?.map(|value| !value),
        _ => None,
    }
}

pub fn module_paths(meta: &Meta) -> Vec<String> {
    match meta {
        Meta::NameValue(syn::MetaNameValue {
            path,
            value: Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. }),
            ..
        }) if path.is_ident("path") => vec![text.value()],
        _ if meta.path().is_ident("cfg_attr") => {
            arguments(meta).iter().skip(1).flat_map(module_paths).collect()
        }
        _ => Vec::new(),
    }
}

pub fn arguments(meta: &Meta) -> Punctuated<Meta, Token![,]> {
    meta.require_list()
        .and_then(|list| list.parse_args_with(Punctuated::parse_terminated))
        .unwrap_or_default()
}

/// Whether it leaves an enum's variants to hand-written code. A derive such as `Deserialize`, or a
/// cast from a number, makes them out of sight.
pub fn is_inert(attr: &Attribute) -> bool {
    let known = ["Clone", "Copy", "Debug", "Eq", "Hash", "Ord", "PartialEq", "PartialOrd"];
    match last_name(attr.path()).as_str() {
        "derive" => arguments(&attr.meta)
            .iter()
            .all(|derive| known.contains(&last_name(derive.path()).as_str())),
        other => ["doc", "non_exhaustive", "allow", "must_use"].contains(&other),
    }
}
