//! Which function a call means.
//!
//! There is no type inference here, so a call is resolved only where what is written leaves no doubt.

use std::collections::HashMap;

use crate::model::run::Run;
use crate::syntax::{Call, CallForm, FunctionItem, Syntax};
use crate::workspace::sources::Sources;

/// A function of the product, and the index of its file in the run.
pub type Callee<'a> = (usize, &'a FunctionItem);

pub struct CallResolver<'a> {
    run: &'a Run,
    by_name: HashMap<&'a str, Vec<Callee<'a>>>,
    /// The type of each field, by its struct and its name.
    fields: HashMap<(&'a str, &'a str), &'a str>,
}

impl<'a> CallResolver<'a> {
    pub fn new(run: &'a Run, sources: &'a Sources) -> Self {
        let mut resolver = Self { run, by_name: HashMap::new(), fields: HashMap::new() };
        for (file, syntax) in outlines_by_file(run, sources) {
            for function in &syntax.functions {
                if !function.is_macro && !syntax.is_test_code(function.span.start) {
                    resolver.by_name.entry(&function.name).or_default().push((file, function));
                }
            }
        }
        for field in sources.outlines().flat_map(|syntax| &syntax.fields) {
            resolver.fields.insert((&field.owner, &field.name), &field.ty);
        }
        resolver
    }

    /// All the functions with the name that `call` uses.
    pub fn namesakes(&self, call: &Call) -> &[Callee<'a>] {
        self.by_name.get(call.name.as_str()).map_or(&[], Vec::as_slice)
    }

    /// The one function that `call` can mean. It is in the file with this index and outline.
    pub fn resolve(&self, call: &Call, file: usize, syntax: &Syntax) -> Option<Callee<'a>> {
        let is_standard = |name: &str| {
            syntax.imports.iter().any(|import| import.is_standard && import.name == name)
        };
        match &call.form {
            CallForm::Path { qualifier }
                if is_standard(qualifier.as_ref().unwrap_or(&call.name)) =>
            {
                None
            }
            CallForm::Path { qualifier: None } => self.resolve_bare(call, file, syntax),
            CallForm::Path { qualifier: Some(qualifier) } => {
                self.only(call, |callee| self.is_in(callee, qualifier))
            }
            CallForm::Method { owner, field } => {
                let owner = match field {
                    Some(field) => self.fields.get(&(owner.as_str(), field.as_str()))?,
                    None => owner.as_str(),
                };
                self.only(call, |(_, function)| function.owner.as_deref() == Some(owner))
            }
        }
    }

    /// A free function of the same file or, if the name may be imported, of any.
    fn resolve_bare(&self, call: &Call, file: usize, syntax: &Syntax) -> Option<Callee<'a>> {
        let local = self.only(call, |(home, function)| home == file && function.owner.is_none());
        let may_be_imported = syntax
            .imports
            .iter()
            .any(|import| !import.is_standard && (import.name == call.name || import.name == "*"));
        if local.is_none() && may_be_imported {
            self.only(call, |(_, function)| function.owner.is_none())
        } else {
            local
        }
    }

    /// Whether `qualifier` can be the type or the module of `callee`.
    fn is_in(&self, (file, function): Callee, qualifier: &str) -> bool {
        if let Some(parent) = function.owner.as_ref().or(function.module.as_ref()) {
            return parent == qualifier;
        }
        ["crate", "super", "self"].contains(&qualifier)
            || self.run.files[file].path.with_extension("").iter().any(|part| part == qualifier)
    }

    fn only(&self, call: &Call, fits: impl Fn(Callee) -> bool) -> Option<Callee<'a>> {
        let mut fitting = self.namesakes(call).iter().filter(|callee| fits(**callee));
        match (fitting.next(), fitting.next()) {
            (Some(only), None) => Some(*only),
            _ => None,
        }
    }
}

/// The outline of each of the run's files that has one, with the file's index.
pub fn outlines_by_file<'a>(
    run: &'a Run,
    sources: &'a Sources,
) -> impl Iterator<Item = (usize, &'a Syntax)> {
    run.files.iter().enumerate().filter_map(|(index, file)| Some((index, sources.syntax_of(file)?)))
}
