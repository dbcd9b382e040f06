//! One dataset in indicator order: its levels, its clusters and its design.

mod abreast;
mod arrange;
mod cells;
mod clusters;
mod design;
mod rows;
mod ties;

use std::iter::repeat_n;
use std::ops::Range;

pub use self::abreast::{Abreast, MOST_LEVELS_ABREAST, MOST_ROWS_ABREAST, byte_of};
pub use self::arrange::{Arranged, Arranger, Input, Need, Origins};
pub use self::clusters::{Cluster, Clusters};
pub use self::design::{Census, Design, Stakes};
pub use self::ties::{Scores, Ties, higher_powers, pairs_among};
use crate::error::Result;
use crate::order::tag;
use crate::runtime::memory::refill;
use crate::runtime::simd::added;
use crate::runtime::threads::{BLOCK, Team, blocks};

/// What stands at each position of a sample.
#[derive(Clone, Copy)]
pub enum Positions<'a> {
    Rows,
    /// The occupied cells of a table, with the rows in each.
    Cells(&'a [u32]),
}

/// What each stratum counts by.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pooling {
    Pairs,
    Strata,
    Rows,
}

/// Levels are numbered from 0, and none is empty.
#[derive(Clone, Copy)]
pub struct Sample<'a> {
    /// Tagged with the outcome level.
    pub entries: &'a [u32],
    pub positions: Positions<'a>,
    /// The rows at each level.
    pub sizes: &'a [u32],
    pub rows: usize,
    /// As they were before any were broken.
    pub ties: Ties,
    /// The weight at each position.
    pub weights: Option<&'a [f64]>,
    /// Where each stratum starts, and where the last ends. Each is in indicator order by itself.
    pub strata: Option<&'a [u32]>,
    /// What the caller's weights were multiplied by.
    pub weight_scale: f64,
    pub pooling: Pooling,
}

impl<'a> Sample<'a> {
    pub fn new(entries: &'a [u32], positions: Positions<'a>, sizes: &'a [u32], ties: Ties) -> Self {
        let rows = match positions {
            Positions::Rows => entries.len(),
            Positions::Cells(_) => sizes.iter().map(|&size| size as usize).sum(),
        };
        Self {
            entries,
            positions,
            sizes,
            rows,
            ties,
            weights: None,
            strata: None,
            weight_scale: 1.0,
            pooling: Pooling::Pairs,
        }
    }

    #[inline(always)]
    pub fn weight(&self, at: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[at])
    }

    /// The positions of a task that keeps something for every level.
    pub fn block_len(&self) -> usize {
        BLOCK.max(16 * self.sizes.len())
    }

    /// Adds up some terms of each position in `block`, by level.
    #[inline(always)]
    pub fn block_sums<const N: usize>(
        &self,
        block: Range<usize>,
        terms: impl Fn(usize) -> [f64; N],
    ) -> Result<Vec<[f64; N]>> {
        // Neighbours often share a level, so they add to different copies of its sums and need not wait.
        const COPIES: usize = 4;
        let (levels, mut sums) = (self.sizes.len(), Vec::new());
        refill(&mut sums, repeat_n([0.0; N], COPIES * levels))?;
        for (at, &entry) in block.clone().zip(&self.entries[block]) {
            let own = &mut sums[tag(entry) * COPIES + at % COPIES];
            *own = added(*own, terms(at));
        }
        for level in 0..levels {
            sums[level] = sums[level * COPIES..][..COPIES]
                .iter()
                .copied()
                .fold([0.0; N], added);
        }
        sums.truncate(levels);
        Ok(sums)
    }

    /// Adds up some terms of each position by level, in an order that does not depend on the threads.
    pub fn level_sums<const N: usize>(
        &self,
        team: Team,
        terms: impl Fn(usize) -> [f64; N] + Sync,
    ) -> Result<Vec<[f64; N]>> {
        let merge = |mut sums: Vec<[f64; N]>, more: Vec<[f64; N]>| {
            sums.iter_mut()
                .zip(more)
                .for_each(|(sum, more)| *sum = added(*sum, more));
            sums
        };
        let (tasks, sum) = (blocks(self.entries.len(), self.block_len()), |block| {
            self.block_sums(block, &terms)
        });
        team.reduce(tasks, sum(0..0)?, sum, merge)
    }

    /// The share of the pairs of rows in a stratum that tie in the indicator.
    pub fn tie_share(&self) -> f64 {
        let pairs = self.strata.map_or(pairs_among(self.rows as i64), |starts| {
            starts
                .windows(2)
                .map(|ends| pairs_among((ends[1] - ends[0]).into()))
                .sum()
        });
        self.ties.pairs as f64 / pairs as f64
    }
}
