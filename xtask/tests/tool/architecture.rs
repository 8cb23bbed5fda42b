//! `docs/architecture.md` against the code.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use syn::visit::{self, Visit};

use crate::sample::repository;

/// The names in a path, without `crate`.
type Names = Vec<String>;

/// What one file takes from elsewhere.
#[derive(Default)]
struct Uses {
    /// The module that is being read, which may be one inside the file.
    here: Names,
    /// The modules that the file declares.
    children: BTreeSet<String>,
    own_crate: BTreeSet<Names>,
    other_crates: BTreeSet<Names>,
    /// What its `pub use`s stand for, by the name that they give.
    reexports: BTreeMap<String, Names>,
}

impl Uses {
    fn of(module: &[String], source: &str) -> Self {
        let file = syn::parse_file(source).unwrap();
        let mut uses = Self { here: module.to_vec(), ..Self::default() };
        for item in &file.items {
            if let syn::Item::Mod(child) = item {
                uses.children.insert(child.ident.to_string());
            }
        }
        uses.visit_file(&file);
        uses
    }

    /// Returns the path from the crate's root, if it is in this crate.
    fn add(&mut self, path: Names) -> Option<Names> {
        let mut absolute = self.here.clone();
        let first = path.first()?;
        if !["crate", "self", "super"].contains(&first.as_str()) && !self.children.contains(first) {
            self.other_crates.insert(path);
            return None;
        }
        for name in path {
            match name.as_str() {
                "crate" => absolute.clear(),
                "super" => drop(absolute.pop()),
                "self" => {}
                _ => absolute.push(name),
            }
        }
        self.own_crate.insert(absolute.clone());
        Some(absolute)
    }
}

fn flatten(tree: &syn::UseTree, before: &[String]) -> Vec<Names> {
    let with = |name: &syn::Ident| [before, &[name.to_string()]].concat();
    match tree {
        syn::UseTree::Path(path) => flatten(&path.tree, &with(&path.ident)),
        syn::UseTree::Name(syn::UseName { ident })
        | syn::UseTree::Rename(syn::UseRename { ident, .. }) => vec![with(ident)],
        syn::UseTree::Glob(_) => vec![before.to_vec()],
        syn::UseTree::Group(group) => {
            group.items.iter().flat_map(|item| flatten(item, before)).collect()
        }
    }
}

impl Visit<'_> for Uses {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        for path in flatten(&item.tree, &[]) {
            if let (Some(path), syn::Visibility::Public(_)) = (self.add(path), &item.vis) {
                self.reexports.insert(path.last().unwrap().clone(), path);
            }
        }
    }

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        // Tests may use what their code may not.
        if item.ident != "tests" {
            self.here.push(item.ident.to_string());
            visit::visit_item_mod(self, item);
            self.here.pop();
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.add(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }

    /// A macro's arguments are only tokens to the parser.
    fn visit_macro(&mut self, call: &syn::Macro) {
        let text = call.tokens.to_string().replace(" :: ", "::");
        for word in text
            .split(|c: char| !c.is_alphanumeric() && !"_:".contains(c))
            .filter(|word| word.contains("::"))
        {
            self.add(word.split("::").map(str::to_owned).collect());
        }
    }
}

/// Each module below `folder` but for the crate's root and for tests.
fn modules(folder: &str) -> BTreeMap<Names, Uses> {
    let (folder, mut modules) = (repository().join(folder), BTreeMap::new());
    for entry in walkdir::WalkDir::new(&folder).into_iter().map(Result::unwrap) {
        let Some(path) =
            entry.path().strip_prefix(&folder).unwrap().to_str().unwrap().strip_suffix(".rs")
        else {
            continue;
        };
        let names: Names = Path::new(path)
            .iter()
            .map(|name| name.to_str().unwrap().to_owned())
            .filter(|name| name != "mod")
            .collect();
        if !["lib", "main"].contains(&path) && !path.ends_with("tests") {
            modules.insert(
                names.clone(),
                Uses::of(&names, &std::fs::read_to_string(entry.path()).unwrap()),
            );
        }
    }
    modules
}

/// The modules in the first column of the table under `heading`, in order.
fn documented(heading: &str) -> Vec<String> {
    let page = std::fs::read_to_string(repository().join("docs/architecture.md")).unwrap();
    let section = page.split("\n## ").find(|section| section.starts_with(heading)).unwrap();
    let cells = section.lines().filter_map(|line| line.split('|').nth(1));
    cells
        .flat_map(|cell| cell.split('`').skip(1).step_by(2))
        .map(|name| name.trim_end_matches('/').to_owned())
        .collect()
}

/// The module whose file defines what `path` names.
fn definer(modules: &BTreeMap<Names, Uses>, path: &[String]) -> Names {
    let length = (1..=path.len()).rfind(|&length| modules.contains_key(&path[..length]));
    let (module, rest) =
        path.split_at(length.unwrap_or_else(|| panic!("{path:?} is in no module")));
    match rest.first().and_then(|name| modules[module].reexports.get(name)) {
        Some(original) if original != path => definer(modules, original),
        _ => module.to_vec(),
    }
}

#[test]
fn every_form_of_path_is_seen() {
    let source =
        "use super::super::a::{self, b::{C, D as E}}; fn f() { crate::g::h(); m!(super::i::J); }";
    let uses = Uses::of(&["x".to_owned(), "y".to_owned()], source);
    let paths: Vec<_> = uses.own_crate.iter().map(|path| path.join("::")).collect();
    assert_eq!(paths, ["a", "a::b::C", "a::b::D", "g::h", "x::i::J"]);
}

#[test]
fn the_map_names_every_module_and_no_other() {
    for (heading, folder) in [("The harness", "src"), ("The tool", "xtask/src")] {
        let present: BTreeSet<_> =
            modules(folder).into_keys().map(|names| names[0].clone()).collect();
        assert_eq!(BTreeSet::from_iter(documented(heading)), present);
    }
}

#[test]
fn a_layer_of_the_tool_uses_only_those_above_it_in_the_map() {
    let order = documented("The tool");
    let rank = |path: &Names| {
        order
            .iter()
            .position(|layer| *layer == path[0])
            .unwrap_or_else(|| panic!("{path:?} is in no layer"))
    };
    let mut checked = 0;
    for (module, uses) in modules("xtask/src") {
        for path in &uses.own_crate {
            assert!(rank(path) <= rank(&module), "{module:?} uses {path:?}");
            checked += 1;
        }
    }
    assert!(checked > 100);
}

/// A folder's `mod.rs` may hold the types that its files share, so uses of it from below do not count.
#[test]
fn no_files_of_the_tool_use_each_other_in_a_ring() {
    let modules = modules("xtask/src");
    let mut left: BTreeMap<&Names, BTreeSet<Names>> = BTreeMap::new();
    for (module, uses) in &modules {
        let used = uses.own_crate.iter().map(|path| definer(&modules, path));
        left.insert(module, used.filter(|used| !module.starts_with(used)).collect());
    }
    // What is neither used by what is left, nor uses any of it, is in no ring.
    loop {
        let before = left.clone();
        left.retain(|module, used| {
            used.iter().any(|used| before.contains_key(used))
                && before.values().any(|used| used.contains(*module))
        });
        if left.len() == before.len() {
            break;
        }
    }
    assert!(
        left.is_empty(),
        "{:#?}",
        left.keys().map(|module| module.join("/")).collect::<Vec<_>>()
    );
}

#[test]
fn analyses_do_no_io_and_only_one_folder_reads_llvms_formats() {
    for (module, uses) in modules("xtask/src") {
        let module = module.join("/");
        let paths: Vec<_> =
            uses.other_crates.iter().chain(&uses.own_crate).map(|path| path.join("::")).collect();
        let uses_any = |starts: &[&str]| {
            paths.iter().any(|path| starts.iter().any(|start| path.starts_with(start)))
        };
        if ["model", "syntax", "analysis"].iter().any(|layer| module.starts_with(layer)) {
            let io = [
                "std::fs",
                "std::process",
                "std::env",
                "support::ui",
                "support::subprocess",
                "workspace::project",
                "workspace::git",
                "exec",
                "collect",
            ];
            assert!(!uses_any(&io), "{module}");
        }
        assert!(!uses_any(&["llvm_profparser"]) || module.starts_with("collect/llvm"), "{module}");
        assert!(!uses_any(&["model::report"]) || !module.starts_with("syntax"), "{module}");
    }
}
