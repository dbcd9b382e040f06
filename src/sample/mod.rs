//! One dataset in indicator order, or eight in the lanes of vectors: levels, clusters and design.

mod arrange;
mod batched;
mod batched_order;
mod cells;
mod clusters;
mod design;
mod rows;
mod sorted;
mod ties;

pub use self::arrange::{Arranged, Arranger, Input, Need, Origins};
pub use self::batched::{Batched, MOST_BATCHED_LEVELS, MOST_BATCHED_ROWS, Sorted, Sources};
pub use self::clusters::{Clusters, Grouper, Membership, Regrouped, Runs};
pub use self::design::{Design, FEW_DF, PairWeights, UnitPairs};
pub use self::rows::Rows;
pub use self::ties::{Permutations, Scores, Ties, higher_powers, pairs_among};
use crate::error::Result;
use crate::runtime::lanes::{Indices, Lanes, added, inlined, powers};
use crate::runtime::threads::{BLOCK, Threads, blocks};

/// Neighbours often share a level, so they add to different copies of its sums and need not wait.
const COPIES: usize = 4;

/// What each stratum counts by.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pooling {
    Pairs,
    Strata,
    Rows,
}

/// Levels are numbered from 0. Only in a lane may one be empty.
#[derive(Clone, Copy)]
pub struct Sample<'a, T: Lanes = f64> {
    /// Their segments are the strata, each in indicator order by itself.
    pub rows: Rows<'a, T>,
    /// The rows at each position, unless it is one: those of a table's cell, or none after the end
    /// of a short lane.
    pub counts: Option<&'a [T]>,
    /// The sampling weight at each position.
    pub weights: Option<&'a [T]>,
    /// What the caller's weights were multiplied by.
    pub weight_scale: T,
    /// The rows at each level, and in all.
    pub sizes: &'a [T::Index],
    pub n: T,
    /// As they were before any were broken.
    pub ties: Ties<T>,
    pub pooling: Pooling,
}

impl<T: Lanes> Sample<'_, T> {
    #[inline(always)]
    pub fn count(&self, at: usize) -> T {
        self.rows.or_one(self.counts, at)
    }

    #[inline(always)]
    pub fn size(&self, level: usize) -> T {
        self.n.of(self.sizes[level])
    }

    #[inline(always)]
    pub fn levels_held(&self) -> T {
        if T::COUNT == 1 {
            return self.n.splat(self.sizes.len() as f64);
        }
        let mut held = self.rows.zero;
        for level in 0..self.sizes.len() {
            held = held + self.size(level).at_most(held.splat(1.0));
        }
        held
    }

    /// Whether each position but for padding is one row, which weighs 1.
    #[inline(always)]
    pub fn are_ones(&self) -> bool {
        self.weights.is_none() && (T::COUNT > 1 || self.counts.is_none())
    }

    /// Whether two passes are quicker than one that stops at each group of ties.
    #[inline(always)]
    pub fn has_many_ties(&self) -> bool {
        T::any(self.n.is_below(self.ties.pairs * 4.0))
    }

    /// Whether all rows of a level take part in the same weight of pairs.
    pub fn is_simple(&self) -> bool {
        self.weights.is_none() && self.rows.segments.is_none()
    }

    /// A bound on the relative error of a running sum of weights.
    #[inline(always)]
    pub fn drift(&self) -> T {
        (self.n + 16.0) * f64::EPSILON
    }

    /// That of weights, and 0 for counts.
    #[inline(always)]
    pub fn weight_drift(&self) -> T {
        if self.weights.is_some() {
            self.drift()
        } else {
            self.rows.zero
        }
    }

    /// The positions that are no padding.
    #[inline(always)]
    pub fn filled(&self) -> T {
        if T::COUNT > 1 {
            self.n
        } else {
            self.n.splat(self.rows.entries.len() as f64)
        }
    }

    /// Whether it is a long sample in which every row weighs 1 and has a level to itself.
    pub fn has_own_levels(&self) -> bool {
        self.rows.masses.is_none()
            && self.rows.levels == self.rows.entries.len()
            && self.rows.levels > BLOCK
    }

    /// Adds up some terms of each position by level, in an order that does not depend on the threads.
    #[inline(always)]
    pub fn level_sums<'b, const N: usize>(
        &self,
        buffer: &'b mut Vec<T>,
        threads: Threads,
        terms: impl Fn(usize) -> [T; N] + Sync,
    ) -> Result<&'b mut [[T; N]]> {
        let Rows {
            zero,
            entries,
            levels,
            ..
        } = self.rows;
        if T::COUNT > 1 || entries.len() <= MOST_BATCHED_ROWS.max(8 * levels) {
            let sums = zero.table(buffer, levels)?;
            zero.run(inlined!(
                || for (at, &entry) in entries.iter().enumerate() {
                    T::scatter_add(sums, entry, terms(at));
                }
            ));
            return Ok(sums);
        }

        let of_block = |block: std::ops::Range<usize>| {
            let mut copies = Vec::new();
            let sums = zero.table(&mut copies, COPIES * levels)?;
            for (at, entry) in block.clone().zip(&entries[block]) {
                let sum = &mut sums[entry.index(0) * COPIES + at % COPIES];
                *sum = added(*sum, terms(at));
            }
            Ok(vec![copies])
        };
        let tasks = blocks(entries.len(), BLOCK.max(64 * levels));
        let parts = threads.reduce(tasks, Vec::new(), of_block, |mut parts, more| {
            parts.extend(more);
            parts
        })?;
        let sums = zero.table(buffer, levels)?;
        for part in parts {
            for (at, &copy) in part.as_chunks().0.iter().enumerate() {
                sums[at / COPIES] = added(sums[at / COPIES], copy);
            }
        }
        Ok(sums)
    }

    pub fn level_weights<'b>(
        &'b self,
        buffer: &'b mut Vec<T>,
        threads: Threads,
    ) -> Result<LevelWeights<'b, T>> {
        let mut sums = None;
        if let Some(weights) = self.weights {
            sums = Some(&*self.level_sums(
                buffer,
                threads,
                inlined!(|at| {
                    let (weight, one) = (weights[at], self.n.splat(1.0));
                    let [sum, squares, cubes] = powers(weight, one);
                    [
                        sum,
                        squares,
                        cubes,
                        (one / weight).only_if(weight.is_above(0.0)),
                    ]
                }),
            )?);
        }
        Ok(LevelWeights {
            zero: self.rows.zero,
            sizes: self.sizes,
            sums,
        })
    }
}

/// The weights of each level's rows.
#[derive(Clone, Copy)]
pub struct LevelWeights<'a, T: Lanes> {
    zero: T,
    sizes: &'a [T::Index],
    /// Of their first three powers and of their reciprocals; `None` if all weigh 1.
    sums: Option<&'a [[T; 4]]>,
}

impl<T: Lanes> LevelWeights<'_, T> {
    #[inline(always)]
    pub fn sums(&self, level: usize) -> [T; 4] {
        match self.sums {
            Some(sums) => sums[level],
            None => [self.zero.of(self.sizes[level]); 4],
        }
    }

    #[inline(always)]
    pub fn total(&self, level: usize) -> T {
        self.sums(level)[0]
    }
}
