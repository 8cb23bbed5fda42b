//! Sorting sites into those that build and those that do not, in few builds.
//!
//! Groups are added one at a time to what is known to build, and a group that fails is split.

use std::collections::BTreeSet;

use super::plan::SiteId;

pub type Sites = BTreeSet<SiteId>;

#[derive(Default)]
pub struct Bisection {
    pub built: Sites,
    pub unbuilt: Sites,
    /// The last is tried next.
    groups: Vec<Group>,
    has_ever_built: bool,
}

struct Group {
    sites: Sites,
    /// Whether it failed together with the group after it, so that it is to blame if that one builds.
    is_other_half: bool,
}

impl Bisection {
    pub fn new(sites: Sites) -> Self {
        Self { groups: vec![Group { sites, is_other_half: false }], ..Self::default() }
    }

    /// What to build next.
    pub fn next_build(&self) -> Sites {
        self.groups.last().map_or_else(|| self.built.clone(), |group| &self.built | &group.sites)
    }

    /// Whether no site is left in doubt.
    pub fn is_done(&self) -> bool {
        self.groups.is_empty()
    }

    /// Leaves those that are in doubt out of every later build.
    pub fn give_up(&mut self) {
        self.groups.clear();
    }

    pub fn succeeded(&mut self) {
        self.has_ever_built = true;
        self.built.extend(self.groups.pop().into_iter().flat_map(|group| group.sites));
        if let Some(failing) = self.groups.pop_if(|group| group.is_other_half) {
            self.split(failing.sites, None);
        }
    }

    /// Whether a failure of the next build would be no site's fault.
    pub fn adds_nothing(&self) -> bool {
        self.groups.last().is_none_or(|group| group.sites.is_empty())
    }

    /// The errors prove `guilty` to be so. Each of `suspects` is a guess, and the best comes first.
    pub fn failed(&mut self, guilty: &Sites, suspects: &[Sites]) {
        let Some(Group { sites, .. }) = self.groups.pop() else { return };
        if let Some(other) = self.groups.last_mut() {
            other.is_other_half = false;
        }
        let guilty = guilty & &sites;
        let is_some_of_them = |some: &Sites| !some.is_empty() && some.len() < sites.len();
        let suspects = suspects.iter().map(|guess| guess & &sites).find(is_some_of_them);
        if !guilty.is_empty() {
            self.groups.push(Group { sites: &sites - &guilty, is_other_half: false });
            self.unbuilt.extend(guilty);
        } else if suspects.is_none() && !self.has_ever_built {
            // The project may not build even with no site.
            self.push_halves(sites, Sites::new());
        } else {
            self.split(sites, suspects);
        }
    }

    fn split(&mut self, failing: Sites, suspects: Option<Sites>) {
        if failing.len() == 1 {
            return self.unbuilt.extend(failing);
        }
        let part =
            suspects.unwrap_or_else(|| failing.iter().copied().take(failing.len() / 2).collect());
        let rest = &failing - &part;
        self.push_halves(part, rest);
    }

    fn push_halves(&mut self, later: Sites, first: Sites) {
        self.groups.push(Group { sites: later, is_other_half: true });
        self.groups.push(Group { sites: first, is_other_half: false });
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::btree_set;
    use proptest::prelude::*;

    use super::*;

    /// With a compiler that refuses `bad`, and always guesses `guess`. Also gives the number of builds.
    fn bisect(count: usize, bad: &Sites, guess: &Sites) -> (Bisection, usize) {
        let mut bisection = Bisection::new((0..count).collect());
        for builds in 1.. {
            let sites = bisection.next_build();
            if !sites.is_disjoint(bad) {
                assert!(!bisection.adds_nothing());
                bisection.failed(&Sites::new(), std::slice::from_ref(guess));
                continue;
            }
            bisection.succeeded();
            if bisection.is_done() {
                assert_eq!(sites, bisection.built);
                return (bisection, builds);
            }
        }
        unreachable!()
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn exactly_the_bad_sites_are_left_out_whatever_is_guessed(bad in btree_set(0..40usize, 0..6), guess in btree_set(0..40usize, 0..9)) {
            let (bisection, _) = bisect(40, &bad, &guess);
            prop_assert_eq!(bisection.built, &(0..40).collect::<Sites>() - &bad);
            prop_assert_eq!(bisection.unbuilt, bad);
        }
    }

    #[test]
    fn a_right_guess_costs_one_more_build() {
        assert_eq!(bisect(1000, &[7].into(), &[7].into()).1, 2);
    }
}
