//! Choosing the fewest finds that gain the most.

use std::cmp::Reverse;

use roaring::MultiOps;

use crate::model::run::Regions;
use crate::suggest::search::{Find, Rank};

/// The indices of at most `max` finds, each with what it is there for. They are taken greedily, less any that
/// the later ones make needless. An error checks less than a result, so it counts only for what no result gains.
pub fn fewest(finds: &[Find], max: usize) -> Vec<(usize, Regions)> {
    let by_results: Regions =
        finds.iter().filter(|find| !find.erred).map(|find| &find.gain).union();
    let counted: Vec<_> = finds
        .iter()
        .map(|find| if find.erred { &find.gain - &by_results } else { find.gain.clone() })
        .collect();
    let ranks: Vec<_> = finds.iter().map(|find| Rank::of(&find.input, find.erred)).collect();

    let (mut chosen, mut gained) = (Vec::new(), Regions::new());
    while chosen.len() < max {
        let worth = |index: &usize| {
            (counted[*index].difference_len(&gained), Reverse((ranks[*index], *index)))
        };
        let Some(best) = (0..finds.len()).max_by_key(worth).filter(|best| worth(best).0 > 0) else {
            break;
        };
        gained |= &counted[best];
        chosen.push(best);
    }
    for position in (0..chosen.len()).rev() {
        let others: Regions = chosen
            .iter()
            .filter(|&&other| other != chosen[position])
            .map(|&other| &counted[other])
            .union();
        if counted[chosen[position]].is_subset(&others) {
            chosen.remove(position);
        }
    }

    let (mut credited, mut gains) = (Regions::new(), vec![Regions::new(); chosen.len()]);
    let mut results_first: Vec<_> = (0..chosen.len()).collect();
    results_first.sort_by_key(|&position| finds[chosen[position]].erred);
    for position in results_first {
        gains[position] = &finds[chosen[position]].gain - &credited;
        credited |= &gains[position];
    }
    chosen.into_iter().zip(gains).collect()
}
