//! Running child processes side by side.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use goldcov::internal::ProcessGroup;

/// Calls `work` for each item on `jobs` threads, each with a process group of its own. The results
/// are in the items' order. After an error no further item is started.
pub fn map<T: Sync, R: Send>(
    items: &[T],
    jobs: usize,
    work: impl Fn(&mut ProcessGroup, &T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let next = AtomicUsize::new(0);
    let worker = || {
        let mut group = ProcessGroup::default();
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed))
            .take_while(|&index| index < items.len());
        let results: Result<Vec<_>> =
            indices.map(|index| Ok((index, work(&mut group, &items[index])?))).collect();
        results.inspect_err(|_| next.store(items.len(), Ordering::Relaxed))
    };
    let parts: Result<Vec<_>> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..jobs.min(items.len())).map(|_| scope.spawn(worker)).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    let mut results: Vec<_> = parts?.into_iter().flatten().collect();
    results.sort_unstable_by_key(|(index, _)| *index);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}
