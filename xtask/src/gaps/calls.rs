//! Linking a function that never ran to the gap that would call it, and an arm to the gap that
//! would make its variant.
//!
//! There is no type inference here, so a link is made only where what is written leaves no doubt.

use std::collections::{HashMap, VecDeque};

use super::Found;
use crate::report::{GapKind, Place, Reach};
use crate::run::Run;
use crate::sources::Sources;
use crate::syntax::{Call, CallForm, FunctionItem, Syntax};

/// Gives each such function the candidates of that gap, and that gap the function's gain.
/// `gaps` must be ranked, since a function goes to the best of the nearest gaps.
pub fn link(gaps: &mut [Found], run: &Run, sources: &Sources) {
    let syntax = |file: usize| sources.of(&run.files[file])?.syntax.as_ref();
    let mut by_file: HashMap<usize, Vec<usize>> = HashMap::new();
    gaps.iter()
        .enumerate()
        .for_each(|(index, found)| by_file.entry(found.file).or_default().push(index));
    by_file.values_mut().for_each(|indices| indices.sort_by_key(|&index| gaps[index].extent.start));
    let gap_at = |file: usize, pos| {
        let indices = by_file.get(&file)?;
        let before = &indices[..indices.partition_point(|&index| gaps[index].extent.start <= pos)];
        before.last().copied().filter(|&index| gaps[index].extent.contains(pos))
    };

    let mut named: HashMap<&str, Vec<(usize, &FunctionItem)>> = HashMap::new();
    let files = || (0..run.files.len()).filter_map(|file| Some((file, syntax(file)?)));
    for (file, syntax) in files() {
        let product = syntax
            .functions
            .iter()
            .filter(|function| !function.is_macro && !syntax.is_test_code(function.span.start));
        product
            .for_each(|function| named.entry(&function.name).or_default().push((file, function)));
    }
    let mut callees: Vec<Vec<usize>> = vec![Vec::new(); gaps.len()];
    let parsed = || sources.iter().filter_map(|(_, source)| source.syntax.as_ref());
    let fields = parsed()
        .flat_map(|syntax| &syntax.fields)
        .map(|field| ((field.owner.as_str(), field.name.as_str()), field.ty.as_str()))
        .collect();
    let mut at_compile_time = Vec::new();
    for (file, syntax) in files() {
        for call in &syntax.calls {
            let Some(functions) = named.get(call.name.as_str()) else { continue };
            let caller = gap_at(file, call.at);
            let in_constant = || {
                functions.iter().any(|(_, function)| function.is_const)
                    && syntax.function_at(call.at).is_none()
            };
            if (caller.is_some() || in_constant())
                && let Some((home, function)) =
                    resolve(call, (file, syntax), functions, &fields, run)
                && let Some(callee) = gap_at(home, function.span.start)
                    .filter(|&callee| gaps[callee].gap.kind == GapKind::Function)
            {
                match caller {
                    Some(caller) => callees[caller].push(callee),
                    None => at_compile_time.extend(function.is_const.then_some(callee)),
                }
            }
        }
    }

    // An arm for a variant that no running code makes waits for the gap that makes it, if any does.
    let all_variants = parsed().flat_map(|syntax| &syntax.variants);
    let mut makers: HashMap<&str, Vec<Option<usize>>> =
        all_variants.map(|name| (name.as_str(), Vec::new())).collect();
    for (file, syntax) in files() {
        for call in syntax.calls.iter().filter(|call| !syntax.is_test_code(call.at)) {
            makers.entry(&call.name).and_modify(|makers| makers.push(gap_at(file, call.at)));
        }
    }
    let mut waiting: Vec<bool> =
        gaps.iter().map(|found| found.gap.kind == GapKind::Function).collect();
    let mut never_made = Vec::new();
    for (arm, found) in gaps.iter().enumerate().filter(|(_, found)| found.gap.reach == Reach::Input)
    {
        let Some(makers) = found.variant.as_deref().and_then(|name| makers.get(name)) else {
            continue;
        };
        if makers.iter().all(Option::is_some) {
            makers.iter().flatten().for_each(|&maker| callees[maker].push(arm));
            waiting[arm] = true;
            never_made.push(arm);
        }
    }
    never_made.into_iter().for_each(|arm| gaps[arm].gap.reach = Reach::Call);
    // What the compiler runs for a constant leaves no count, and no test can change that.
    for &function in &at_compile_time {
        gaps[function].gap.reach = Reach::Dull;
    }

    // The gaps with candidates claim functions first, and breadth first, so each goes to the nearest.
    let roots: Vec<usize> = (0..gaps.len()).filter(|&index| !waiting[index]).collect();
    let (with, without): (Vec<_>, Vec<_>) =
        roots.into_iter().partition(|&root| !gaps[root].gap.candidates.is_empty());
    for roots in [with, without, at_compile_time] {
        let is_free = |root: &usize| gaps[*root].gap.behind.is_none();
        let mut queue: VecDeque<_> =
            roots.into_iter().filter(is_free).map(|root| (root, root)).collect();
        queue.iter().for_each(|&(root, _)| waiting[root] = false);
        while let Some((caller, root)) = queue.pop_front() {
            for &callee in &callees[caller] {
                if !std::mem::take(&mut waiting[callee]) {
                    continue;
                }
                gaps[root].gap.gain += gaps[callee].gap.regions;
                let (from, approach) = (gaps[root].gap.clone(), gaps[root].approach.clone());
                let found = &mut gaps[callee];
                found.approach = approach;
                found.gap.behind = Some(Place { file: from.file, line: from.line });
                found.gap.reach = from.reach;
                // An arm keeps the fixtures that reach its own guard.
                if found.gap.kind == GapKind::Function {
                    (found.gap.candidates, found.gap.tests) = (from.candidates, from.tests);
                }
                queue.push_back((callee, root));
            }
        }
    }
}

/// The one function that a call in `file` can mean. `fields` has the types of fields by owner and name.
fn resolve<'a>(
    call: &Call,
    (file, syntax): (usize, &Syntax),
    functions: &[(usize, &'a FunctionItem)],
    fields: &HashMap<(&str, &str), &str>,
    run: &Run,
) -> Option<(usize, &'a FunctionItem)> {
    let only = |fits: &dyn Fn(usize, &FunctionItem) -> bool| {
        let mut fitting = functions.iter().filter(|(home, function)| fits(*home, function));
        fitting.next().copied().filter(|_| fitting.next().is_none())
    };
    let imports = |name: &str, standard: bool| {
        syntax.imports.iter().any(|import| import.name == name && import.is_standard == standard)
    };
    match &call.form {
        CallForm::Path { qualifier: None } if imports(&call.name, true) => None,
        CallForm::Path { qualifier: None } => {
            only(&|home, function| home == file && function.owner.is_none()).or_else(|| {
                only(&|_, function| function.owner.is_none())
                    .filter(|_| imports(&call.name, false) || imports("*", false))
            })
        }
        CallForm::Path { qualifier: Some(qualifier) } if imports(qualifier, true) => None,
        CallForm::Path { qualifier: Some(qualifier) } => only(&|home, function| match function
            .owner
            .as_ref()
            .or(function.module.as_ref())
        {
            Some(parent) => parent == qualifier,
            None => {
                ["crate", "super", "self"].contains(&qualifier.as_str())
                    || run.files[home].path.with_extension("").iter().any(|part| part == qualifier)
            }
        }),
        CallForm::Method { owner, field } => {
            let owner = field.as_ref().map_or(Some(owner.as_str()), |field| {
                fields.get(&(owner.as_str(), field.as_str())).copied()
            })?;
            only(&|_, function| function.owner.as_deref() == Some(owner))
        }
    }
}
