//! The ordered cuts that maximise the mean, over levels, of the proportion of rows classified rightly.
//!
//! With `F_l` the distribution function at level `l`, that mean is `(1 + Σ F_l(c_l) − F_{l+1}(c_l))/L`.
//! One pass for each cut finds the best sum so far for every place that it may have. O(nL).

use std::hint::select_unpredictable;
use std::iter::repeat_n;

use crate::error::Result;
use crate::order::{TIED, tag};
use crate::runtime::memory::{cleared, refill, resized};
use crate::runtime::threads::Threads;
use crate::sample::Sample;

/// Flags above a level: the row is not trained on; the next row ties with it, so no cut follows it.
const HELD_OUT: u16 = 1 << 9;
const TIES_ON: u16 = 1 << 10;

/// The rows of a sample, of which one fold may be held out.
#[derive(Clone, Copy)]
pub struct Training<'a> {
    pub sample: &'a Sample<'a>,
    /// The indicator at each position, ascending.
    pub values: &'a [f64],
    /// Each position's fold, and the one that is held out.
    pub held_out: Option<(&'a [u8], u8)>,
    /// Whether the levels count from the highest down.
    pub is_reversed: bool,
}

/// A value above the cut `l` is of a level above `l`.
#[derive(Clone, Copy, Default)]
pub struct Cut {
    pub value: f64,
    /// The nearest values on either side of it; NaN where there is none.
    pub neighbours: [f64; 2],
}

#[derive(Default)]
pub struct Cutter {
    /// The positions that are held out, or all if none is.
    held: Vec<u32>,
    /// Each position's level, with its flags.
    kinds: Vec<u16>,
    /// The best sum of the cuts so far, if the latest lies no later than each position.
    best: Vec<i64>,
    /// For each cut and position, a bit that tells whether that best was found there.
    improves: Vec<u64>,
    pub cuts: Vec<Cut>,
}

impl Cutter {
    /// Finds the first of the best cuts, unless the rows lack a level; tells whether it did.
    pub fn fit(&mut self, training: Training, threads: Threads) -> Result<bool> {
        let Training { sample, values, .. } = training;
        let (rows, count) = (values.len(), sample.sizes.len());
        let sizes = self.mark(training)?;
        if sizes.contains(&0) {
            return Ok(false);
        }
        // A value on a cut has the lower level, so no cut lies below minus infinity.
        let start = if values[0] == f64::NEG_INFINITY {
            i64::MIN / 2
        } else {
            0
        };
        let words = rows.div_ceil(64);
        cleared(&mut self.best, rows)?;
        cleared(&mut self.improves, words * (count - 1))?;
        for cut in 0..count - 1 {
            threads.check()?;
            let weights =
                [cut, cut + 1].map(|level| i64::MAX / 2 / count as i64 / i64::from(sizes[level]));
            self.pass(cut, weights, start, cut * words);
        }

        let mut rows_below = rows;
        refill(&mut self.cuts, repeat_n(Cut::default(), count - 1))?;
        for (index, cut) in self.cuts.iter_mut().enumerate().rev() {
            let improves =
                |&at: &usize| self.improves[index * words + at / 64] >> (at % 64) & 1 == 1;
            rows_below = (0..rows_below).rev().find(improves).map_or(0, |at| at + 1);
            let is_trained = |&at: &usize| self.kinds[at] & HELD_OUT == 0;
            let neighbours = [
                (0..rows_below).rev().find(is_trained),
                (rows_below..rows).find(is_trained),
            ]
            .map(|at| at.map(|at| values[at]));
            cut.neighbours = neighbours.map(|value| value.unwrap_or(f64::NAN));
            cut.value = match neighbours {
                [Some(below), Some(above)] => between(below, above),
                [None, _] => f64::NEG_INFINITY,
                [_, None] => f64::INFINITY,
            };
        }
        Ok(true)
    }

    /// The true and the assigned level of each row that the last fit held out, or of all if none.
    pub fn classified(&self, values: &[f64]) -> impl Iterator<Item = (usize, usize)> {
        let mut assigned = 0;
        self.held.iter().map(move |&at| {
            let is_below = |cut: &Cut| cut.value < values[at as usize];
            while self.cuts.get(assigned).is_some_and(is_below) {
                assigned += 1;
            }
            (usize::from(self.kinds[at as usize] % HELD_OUT), assigned)
        })
    }

    /// Fills `held` and `kinds`, and returns the rows of each level that are trained on.
    fn mark(&mut self, training: Training) -> Result<Vec<u32>> {
        let (entries, mut sizes) = (training.sample.rows.entries, training.sample.sizes.to_vec());
        let (first, step) = if training.is_reversed {
            sizes.reverse();
            (sizes.len() as i16 - 1, -1)
        } else {
            (0, 1)
        };
        let next_entries = entries[1..].iter().chain(&[0]);
        let kinds = resized(&mut self.kinds, entries.len())?;
        for (kind, (&entry, &next)) in kinds.iter_mut().zip(entries.iter().zip(next_entries)) {
            let level = (first + step * tag(entry) as i16) as u16;
            *kind = level | if next & TIED == 0 { 0 } else { TIES_ON };
        }
        let Some((fold_at, held_out)) = training.held_out else {
            refill(&mut self.held, 0..entries.len() as u32)?;
            return Ok(sizes);
        };
        let (held, mut held_count) = (resized(&mut self.held, entries.len() + 1)?, 0);
        for (at, &fold) in fold_at.iter().enumerate() {
            held[held_count] = at as u32;
            held_count += usize::from(fold == held_out);
        }
        self.held.truncate(held_count);
        for &at in &self.held {
            sizes[usize::from(kinds[at as usize] % HELD_OUT)] -= 1;
            kinds[at as usize] |= HELD_OUT;
        }
        Ok(sizes)
    }

    /// `start` is the sum if the cut lies before all rows.
    fn pass(&mut self, cut: usize, [lower, higher]: [i64; 2], start: i64, first_word: usize) {
        let (mut gains, mut difference, mut record) = ([0; TIES_ON as usize], 0, start);
        (gains[cut], gains[cut + 1]) = (lower, -higher);
        // Each row's weight was rounded down, so two equal sums may differ by this much.
        let rounding = 2 * self.kinds.len() as i64;
        let pieces = self.kinds.chunks(64).zip(self.best.chunks_mut(64));
        for ((kinds, best), improves) in pieces.zip(&mut self.improves[first_word..]) {
            let mut bits = 0u64;
            for (&kind, best) in kinds.iter().zip(best) {
                difference += gains[usize::from(kind % TIES_ON)];
                let sum = select_unpredictable(kind < TIES_ON, *best + difference, start);
                bits = bits << 1 | u64::from(sum > record + rounding);
                record = record.max(sum);
                *best = record;
            }
            *improves = bits.reverse_bits() >> (64 - kinds.len());
        }
    }
}

/// Midway, or `below` where no float lies between.
fn between(below: f64, above: f64) -> f64 {
    Some(below.midpoint(above))
        .filter(|&middle| middle < above)
        .unwrap_or(below)
}
