//! Running child processes side by side.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use goldcov::tool::ProcessGroup;

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// As [`map_with`], on `jobs` threads that each have a process group.
pub fn map<T: Sync, R: Send>(
    items: &[T],
    jobs: usize,
    work: impl Fn(&mut ProcessGroup, &T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    map_with(
        &mut Vec::from_iter((0..jobs.min(items.len())).map(|_| ProcessGroup::default())),
        items,
        work,
    )
}

/// Calls `work` for each item, on a thread for each of `states`. The results are in the items'
/// order. After an error no further item is started.
pub fn map_with<S: Send, T: Sync, R: Send>(
    states: &mut [S],
    items: &[T],
    work: impl Fn(&mut S, &T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let next = AtomicUsize::new(0);
    let worker = |state: &mut S| {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed))
            .take_while(|&index| index < items.len());
        let results: Result<Vec<_>> =
            indices.map(|index| Ok((index, work(state, &items[index])?))).collect();
        results.inspect_err(|_| next.store(items.len(), Ordering::Relaxed))
    };
    let parts: Result<Vec<_>> = std::thread::scope(|scope| {
        let threads: Vec<_> = states
            .iter_mut()
            .take(items.len())
            .map(|state| scope.spawn(|| worker(state)))
            .collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    let mut results: Vec<_> = parts?.into_iter().flatten().collect();
    results.sort_unstable_by_key(|(index, _)| *index);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}
