//! Measures goldcov beside its peers, and prints the tables of `docs/performance.md`.
//!
//! `cargo bench --bench peers -- [NAME…]` runs the named groups, or all of them.

mod generated;
mod harnesses;
mod importing;
mod layouts;
mod loops;
mod mutating;
mod real;
mod searching;
mod timing;
mod whole_run;
mod win_back;

fn main() {
    let groups: &[(&str, fn())] = &[
        ("agreement", whole_run::agreement),
        ("after-edit", whole_run::after_edit),
        ("layouts", layouts::layouts),
        ("coverage", whole_run::coverage),
        ("base", whole_run::base),
        ("loops", loops::loops),
        ("verify-agreement", mutating::agreement),
        ("verify-speed", mutating::speed),
        ("verify-change", mutating::on_a_change),
        ("harness", harnesses::harness),
        ("lcov", importing::lcov),
        ("scale", generated::scale),
        ("suggest-rnix", searching::rnix),
        ("suggest-lua", searching::lua),
        ("suggest-graphql", searching::graphql),
        ("suggest-mutants", searching::mutants),
        ("suggest-markdown", searching::markdown),
        ("suggest-json", searching::json),
    ];
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    // `cargo test --all-targets` starts this too, without the flag.
    if !arguments.iter().any(|argument| argument == "--bench") {
        return;
    }
    let wanted: Vec<_> = arguments.iter().filter(|argument| !argument.starts_with('-')).collect();
    if let Some(unknown) =
        wanted.iter().find(|name| !groups.iter().any(|(known, _)| known == *name))
    {
        panic!(
            "no group `{unknown}`; there are {:?}",
            groups.iter().map(|(name, _)| name).collect::<Vec<_>>()
        );
    }
    for (name, group) in groups
        .iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|wanted| wanted == name))
    {
        println!("\n## {name}\n");
        group();
    }
}
