//! Weighs each row's partners that agree with the outcome, and those that do not.
//!
//! The two are kept apart, so that a perfect or a constant indicator comes out exactly.

use std::iter::repeat_n;

use fearless_simd::{f64x8, prelude::*};

use crate::error::Result;
use crate::order::{TIED, group_end, tag};
use crate::runtime::memory::refill;
use crate::runtime::simd::{Arithmetic, WIDTH, added};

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

/// The weight at each level of all rows, and of those passed so far.
pub trait Ledger<T: Arithmetic> {
    fn enter(&mut self, level: usize, weight: T);
    fn pass(&mut self, level: usize, weight: T);
    /// The weight that agrees with a row here, that disagrees, that was passed at other levels, and
    /// that was passed at its own. Lower levels agree if they came earlier, and higher ones if later.
    fn look(&self, level: usize) -> [T; 4];
    /// Forgets these rows, which are all that it holds.
    fn clear(&mut self, entries: &[u32]);

    /// Sums the pairs among rows in indicator order, and gives `emit` those of each row that agree
    /// and disagree. For a tied row it gives two halves, and tells whether this is the second.
    #[inline(always)]
    fn weigh(
        &mut self,
        entries: &[u32],
        zero: T,
        weight: impl Fn(usize) -> T,
        mut emit: impl FnMut(usize, [T; 2], bool),
    ) -> PairSums<T> {
        for (at, &entry) in entries.iter().enumerate() {
            self.enter(tag(entry), weight(at));
        }
        let (mut sums, mut start) = (PairSums::all(zero), 0);
        while start < entries.len() {
            let (level, own) = (tag(entries[start]), weight(start));
            if entries.get(start + 1).is_none_or(|next| next & TIED == 0) {
                let [agree, disagree, _, peers] = self.look(level);
                emit(start, [own * agree, own * disagree], false);
                sums.agree = sums.agree + own * agree;
                sums.disagree = sums.disagree + own * disagree;
                sums.tied_outcome = sums.tied_outcome + own * peers;
                self.pass(level, own);
                start += 1;
                continue;
            }
            // Ties are weighed before and after they are passed, at half their weight each time.
            let (group, mut halves, mut peers) =
                (start..group_end(entries, start), [[zero; 4]; 2], zero);
            for (is_after, half) in [false, true].into_iter().zip(&mut halves) {
                for at in group.clone() {
                    let (own, [agree, disagree, others, same]) =
                        (weight(at), self.look(tag(entries[at])));
                    let pairs = [own * agree * 0.5, own * disagree * 0.5];
                    emit(at, pairs, is_after);
                    *half = added(*half, [pairs[0], pairs[1], own * others * 0.5, own * same]);
                }
                for at in group.clone().filter(|_| !is_after) {
                    peers = peers + weight(at) * self.look(tag(entries[at]))[3];
                    self.pass(tag(entries[at]), weight(at));
                }
            }
            let [before, after] = halves;
            let [agree, disagree, ..] = added(before, after);
            sums = sums.plus(PairSums::from([
                agree,
                disagree,
                after[2] - before[2],
                before[3],
                peers - before[3],
            ]));
            start = group.end;
        }
        self.clear(entries);
        // Both rows of a pair have counted it.
        PairSums {
            agree: sums.agree * 0.5,
            disagree: sums.disagree * 0.5,
            ..sums
        }
    }
}

/// A binary tree over the levels. A node has the weight passed, and that of all rows.
pub struct Tree<T> {
    nodes: Vec<[T; 2]>,
    depths: u32,
}

impl<T> Default for Tree<T> {
    fn default() -> Self {
        Self {
            nodes: Vec::new(),
            depths: 0,
        }
    }
}

impl<T: Arithmetic> Tree<T> {
    #[inline(always)]
    pub fn prepare(&mut self, levels: usize, zero: T) -> Result<()> {
        self.depths = levels.max(2).next_power_of_two().ilog2();
        if self.nodes.len() == 2 << self.depths {
            return Ok(());
        }
        refill(&mut self.nodes, repeat_n([zero; 2], 2 << self.depths))
    }

    /// A level's nodes, from its leaf up to below the root. The first node of all is always empty.
    #[inline(always)]
    fn path(&self, level: usize) -> impl Iterator<Item = usize> + use<T> {
        let leaf = (1 << self.depths) + level;
        (0..self.depths).map(move |depth| leaf >> depth)
    }
}

impl<T: Arithmetic> Ledger<T> for Tree<T> {
    #[inline(always)]
    fn enter(&mut self, level: usize, weight: T) {
        for node in self.path(level) {
            self.nodes[node][1] = self.nodes[node][1] + weight;
        }
    }

    #[inline(always)]
    fn pass(&mut self, level: usize, weight: T) {
        for node in self.path(level) {
            self.nodes[node][0] = self.nodes[node][0] + weight;
        }
    }

    #[inline(always)]
    fn look(&self, level: usize) -> [T; 4] {
        let zero = self.nodes[0][0];
        let mut found = [zero, zero, zero, self.nodes[(1 << self.depths) + level][0]];
        for node in self.path(level) {
            let [passed, all] = self.nodes[node ^ 1];
            let (lower, higher, later) = (
                f64::from(node as u32 & 1),
                f64::from(!node as u32 & 1),
                all - passed,
            );
            found = added(
                found,
                [
                    passed * lower + later * higher,
                    passed * higher + later * lower,
                    passed,
                    zero,
                ],
            );
        }
        found
    }

    #[inline(always)]
    fn clear(&mut self, entries: &[u32]) {
        let empty = self.nodes[0];
        if entries.len() * self.depths as usize >= self.nodes.len() {
            return self.nodes.fill(empty);
        }
        for &entry in entries {
            for node in self.path(tag(entry)) {
                self.nodes[node] = empty;
            }
        }
    }
}

/// Up to eight levels, one in each lane. It stays in registers, and takes a third of the tree's time.
pub struct Flat<S: Simd> {
    /// At lower levels and at higher ones.
    all: [f64x8<S>; 2],
    /// At lower levels, at higher ones, and at the level itself.
    passed: [f64x8<S>; 3],
}

/// For a row at each level, 1 in the lanes for which it is lower, higher, and the same.
static SIDES: [[[f64; WIDTH]; 3]; WIDTH] = {
    let (mut sides, mut cell) = ([[[0.0; WIDTH]; 3]; WIDTH], 0);
    while cell < WIDTH * WIDTH {
        let (level, lane) = (cell / WIDTH, cell % WIDTH);
        sides[level][(level > lane) as usize + 2 * (level == lane) as usize][lane] = 1.0;
        cell += 1;
    }
    sides
};

impl<S: Simd> Flat<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        let zero = f64x8::splat(simd, 0.0);
        Self {
            all: [zero; 2],
            passed: [zero; 3],
        }
    }

    #[inline(always)]
    fn add(sums: &mut [f64x8<S>], level: usize, weight: f64) {
        for (sum, side) in sums.iter_mut().zip(&SIDES[level % WIDTH]) {
            *sum += f64x8::load_array_ref(sum.simd, side) * weight;
        }
    }
}

impl<S: Simd> Ledger<f64> for Flat<S> {
    #[inline(always)]
    fn enter(&mut self, level: usize, weight: f64) {
        Self::add(&mut self.all, level, weight);
    }

    #[inline(always)]
    fn pass(&mut self, level: usize, weight: f64) {
        Self::add(&mut self.passed, level, weight);
    }

    #[inline(always)]
    fn look(&self, level: usize) -> [f64; 4] {
        let ([all_lower, all_higher], [lower, higher, same], lane) =
            (self.all, self.passed, level % WIDTH);
        [
            (lower + (all_higher - higher)).to_array()[lane],
            (higher + (all_lower - lower)).to_array()[lane],
            (lower + higher).to_array()[lane],
            same.to_array()[lane],
        ]
    }

    #[inline(always)]
    fn clear(&mut self, _: &[u32]) {
        *self = Self::new(self.all[0].simd);
    }
}
