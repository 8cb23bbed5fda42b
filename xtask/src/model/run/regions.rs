//! Sets of regions, and how often regions ran.

use roaring::RoaringBitmap;

/// An index into the regions of a run.
pub type RegionId = u32;

pub type Regions = RoaringBitmap;

/// How often each region ran. A region may appear more than once.
pub type Hits = Vec<(RegionId, u64)>;

/// Adds `hits` to `counts`, which has one count for each region.
pub fn add_hits(counts: &mut [u64], hits: &[(RegionId, u64)]) {
    for &(id, count) in hits {
        counts[id as usize] = counts[id as usize].saturating_add(count);
    }
}

/// The same hits with each region once, and in order.
pub fn sum_hits(mut hits: Hits) -> Hits {
    hits.sort_unstable_by_key(|(id, _)| *id);
    hits.dedup_by(|next, kept| {
        let same = next.0 == kept.0;
        if same {
            kept.1 = kept.1.saturating_add(next.1);
        }
        same
    });
    hits
}

pub fn regions_hit(hits: &Hits) -> Regions {
    // Inserting them out of order would move the set's content each time.
    let mut ids: Vec<_> = hits.iter().map(|(id, _)| *id).collect();
    ids.sort();
    ids.dedup();
    Regions::from_sorted_iter(ids).expect("they are sorted")
}

/// The form in which to keep a test's regions. Run-length encoding makes a set several times slower to
/// join and subtract, so only a large set gets it.
pub fn compact(mut regions: Regions) -> Regions {
    regions.remove_run_compression();
    if regions.serialized_size() > 16 << 10 {
        regions.optimize();
    }
    regions
}
