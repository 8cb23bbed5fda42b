//! A `use` as the names that it brings in, since rustfmt sorts them and regroups them.

use quote::ToTokens;
use syn::UseTree;

/// One name.
pub struct Import {
    /// What it is known by, or `*`.
    pub name: String,
    /// Its attributes, visibility and path.
    pub meaning: String,
    pub span: proc_macro2::Span,
}

pub fn imports(item: &syn::ItemUse) -> Vec<Import> {
    let attributes = item.attrs.iter().filter(|attribute| !attribute.path().is_ident("doc"));
    let mut head: String =
        attributes.map(|attribute| attribute.to_token_stream().to_string()).collect();
    head += &item.vis.to_token_stream().to_string().replace("(in ", "(");
    head.retain(|c| !c.is_whitespace());
    head += if item.leading_colon.is_some() { " ::" } else { " " };

    let mut imports = Vec::new();
    let mut left = vec![(head, &item.tree)];
    while let Some((parent, tree)) = left.pop() {
        let (original, alias) = match tree {
            UseTree::Path(path) => {
                left.push((format!("{parent}{}::", path.ident), &path.tree));
                continue;
            }
            UseTree::Group(group) => {
                left.extend(group.items.iter().map(|tree| (parent.clone(), tree)));
                continue;
            }
            UseTree::Glob(glob) => {
                imports.push(Import {
                    name: "*".to_owned(),
                    meaning: parent + "*",
                    span: glob.star_token.span,
                });
                continue;
            }
            UseTree::Name(name) => (&name.ident, None),
            UseTree::Rename(rename) => (&rename.ident, Some(rename.rename.to_string())),
        };
        let path = if original == "self" {
            parent.trim_end_matches(':').to_owned()
        } else {
            format!("{parent}{original}")
        };
        let name =
            alias.unwrap_or_else(|| path.rsplit([':', ' ']).next().unwrap_or_default().to_owned());
        imports.push(Import { meaning: format!("{path} as {name}"), name, span: original.span() });
    }
    imports
}
