//! `docs/architecture.md` against the code.

use std::collections::BTreeSet;
use std::path::Path;

use crate::sample::repository;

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

/// Each file below `folder`, as the name of its top module and its text.
fn sources(folder: &Path) -> Vec<(String, String)> {
    let files = walkdir::WalkDir::new(folder).into_iter().map(Result::unwrap);
    let read = |entry: walkdir::DirEntry| {
        let top = entry.path().strip_prefix(folder).unwrap().iter().next().unwrap();
        let name = top.to_str().unwrap().trim_end_matches(".rs").to_owned();
        (name, std::fs::read_to_string(entry.path()).unwrap())
    };
    let all = files.filter(|entry| entry.file_type().is_file()).map(read);
    all.filter(|(name, _)| name != "lib" && name != "main").collect()
}

#[test]
fn the_map_names_every_module_and_no_other() {
    for (heading, folder) in [("The harness", "src"), ("The tool", "xtask/src")] {
        let present: BTreeSet<_> =
            sources(&repository().join(folder)).into_iter().map(|(name, _)| name).collect();
        assert_eq!(BTreeSet::from_iter(documented(heading)), present);
    }
}

#[test]
fn a_module_of_the_tool_uses_only_those_above_it_in_the_map() {
    let order = documented("The tool");
    let rank = |name: &str| order.iter().position(|known| known == name);
    let mut checked = 0;
    for (module, text) in sources(&repository().join("xtask/src")) {
        for path in text.split("crate::").skip(1) {
            let heads = path.strip_prefix('{').map_or(vec![path], |group| {
                group.split('}').next().unwrap().split(',').map(str::trim).collect()
            });
            for head in heads {
                let used = head.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
                assert!(rank(used) <= rank(&module), "{module} uses {used}");
                checked += 1;
            }
        }
    }
    assert!(checked > 100);
}
