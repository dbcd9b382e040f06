//! Weighs each row's partners that agree with the outcome, and those that do not.
//!
//! The two are kept apart, so that a perfect or a constant indicator comes out exactly.

use std::iter::repeat_n;

use crate::error::Result;
use crate::order::{tag, tie_groups};
use crate::runtime::memory::refill;
use crate::runtime::simd::{Arithmetic, added};

/// The weight of pairs of rows. A tie in the indicator is half in `agree` and half in `disagree`.
#[derive(Clone, Copy)]
pub struct PairSums<T> {
    pub agree: T,
    pub disagree: T,
    pub tied_indicator: T,
    pub tied_outcome: T,
    pub tied_both: T,
}

impl<T: Arithmetic> PairSums<T> {
    #[inline(always)]
    pub fn all(value: T) -> Self {
        Self::from([value; 5])
    }

    #[inline(always)]
    pub fn plus(self, other: Self) -> Self {
        Self::from(added(self.listed(), other.listed()))
    }

    #[inline(always)]
    pub fn listed(self) -> [T; 5] {
        [
            self.agree,
            self.disagree,
            self.tied_indicator,
            self.tied_outcome,
            self.tied_both,
        ]
    }

    #[inline(always)]
    pub fn from([agree, disagree, tied_indicator, tied_outcome, tied_both]: [T; 5]) -> Self {
        Self {
            agree,
            disagree,
            tied_indicator,
            tied_outcome,
            tied_both,
        }
    }
}

/// A binary tree over the levels. A node has the weight of the rows so far, and that of all rows.
pub struct WeightedTree<T> {
    nodes: Vec<[T; 2]>,
    depths: u32,
}

impl<T> Default for WeightedTree<T> {
    fn default() -> Self {
        Self {
            nodes: Vec::new(),
            depths: 0,
        }
    }
}

impl<T: Arithmetic> WeightedTree<T> {
    #[inline(always)]
    pub fn prepare(&mut self, levels: usize, zero: T) -> Result<()> {
        self.depths = levels.max(2).next_power_of_two().ilog2();
        if self.nodes.len() == 2 << self.depths {
            return Ok(());
        }
        refill(&mut self.nodes, repeat_n([zero; 2], 2 << self.depths))
    }

    /// Sums the pairs among rows in indicator order, and leaves the tree empty, as it found it.
    /// Gives `emit` each row's pairs that agree and disagree, in one part or in two.
    #[inline(always)]
    pub fn weigh(
        &mut self,
        entries: &[u32],
        zero: T,
        weight: impl Fn(usize) -> T,
        mut emit: impl FnMut(usize, [T; 2]),
    ) -> PairSums<T> {
        let (nodes, depths) = (&mut *self.nodes, self.depths);
        let leaf = |at: usize| (1 << depths) + tag(entries[at]);
        for at in 0..entries.len() {
            add(nodes, depths, leaf(at), 1, weight(at));
        }
        let mut sums = PairSums::all(zero);
        for group in tie_groups(entries) {
            let is_tied = group.len() > 1;
            // The group's pairs that agree and disagree, and its pairs with the rows passed so far at
            // other levels and at the same. Ties are weighed before and after, at half weight.
            let mut look = |nodes: &[[T; 2]]| {
                let mut found = [zero; 4];
                for at in group.clone() {
                    let own = weight(at) * if is_tied { 0.5 } else { 1.0 };
                    let ([agree, disagree], passed) = partners(nodes, depths, leaf(at), zero);
                    emit(at, [own * agree, own * disagree]);
                    found = added(
                        found,
                        [
                            own * agree,
                            own * disagree,
                            own * passed,
                            weight(at) * nodes[leaf(at)][0],
                        ],
                    );
                }
                found
            };
            let before = look(nodes);
            let (mut own, mut peers) = (
                PairSums::from([before[0], before[1], zero, before[3], zero]),
                zero,
            );
            for at in group.clone() {
                peers = peers + weight(at) * nodes[leaf(at)][0];
                add(nodes, depths, leaf(at), 0, weight(at));
            }
            if is_tied {
                let after = look(nodes);
                own = own.plus(PairSums::from([
                    after[0],
                    after[1],
                    after[2] - before[2],
                    zero,
                    peers - before[3],
                ]));
            }
            sums = sums.plus(own);
        }
        if entries.len() * depths as usize >= nodes.len() {
            nodes.fill([zero; 2]);
        } else {
            for at in 0..entries.len() {
                (0..depths).for_each(|depth| nodes[leaf(at) >> depth] = [zero; 2]);
            }
        }
        // Both rows of a pair have counted it.
        PairSums {
            agree: sums.agree * 0.5,
            disagree: sums.disagree * 0.5,
            ..sums
        }
    }
}

#[inline(always)]
fn add<T: Arithmetic>(nodes: &mut [[T; 2]], depths: u32, leaf: usize, part: usize, weight: T) {
    for depth in 0..depths {
        nodes[leaf >> depth][part] = nodes[leaf >> depth][part] + weight;
    }
}

/// The weight at other levels that agrees and that disagrees, and that which has been passed.
#[inline(always)]
fn partners<T: Arithmetic>(nodes: &[[T; 2]], depths: u32, leaf: usize, zero: T) -> ([T; 2], T) {
    let (mut sides, mut passed) = ([zero; 2], zero);
    for depth in 0..depths {
        let node = leaf >> depth;
        let [so_far, all] = nodes[node ^ 1];
        // Lower levels agree if they came earlier, and higher ones if they come later.
        let (lower, higher) = (f64::from(node as u32 & 1), f64::from(!node as u32 & 1));
        let later = all - so_far;
        sides = added(
            sides,
            [
                so_far * lower + later * higher,
                so_far * higher + later * lower,
            ],
        );
        passed = passed + so_far;
    }
    (sides, passed)
}
