//! The ordered cuts that maximise the mean, over levels, of the share of rows classified rightly.
//!
//! With `F_l` the distribution function at level `l`, that mean is `(1 + Σ F_l(c_l) − F_{l+1}(c_l))/L`.
//! One pass for each cut finds the best sum so far for every place that it may have. O(nL).

use std::iter::repeat_n;

use crate::error::Result;
use crate::order::{TIED, tag};
use crate::runtime::memory::{cleared, refill, zeroed};
use crate::runtime::threads::Team;
use crate::sample::Sample;

/// The rows of a sample, of which one fold may be held out.
#[derive(Clone, Copy)]
pub struct Training<'a> {
    pub sample: &'a Sample<'a>,
    /// The indicator at each position, ascending.
    pub values: &'a [f64],
    pub fold_at: &'a [u8],
    pub held_out: Option<u8>,
}

#[derive(Clone)]
pub struct Fitted {
    /// A value above the cut `l` is of a level above `l`.
    pub cuts: Vec<f64>,
    /// True levels down, assigned levels across.
    pub table: Vec<i64>,
}

#[derive(Default)]
pub struct Cutter {
    /// The level at each position, if it is trained on.
    levels: Vec<u16>,
    /// The best sum of the cuts so far, if the latest lies no later than each position.
    best: Vec<i64>,
    /// For each cut and position, a bit that tells whether that best was found there.
    improves: Vec<u64>,
}

impl Cutter {
    /// `None` if the rows lack a level.
    pub fn fit(&mut self, training: Training, team: Team) -> Result<Option<Fitted>> {
        let Training {
            sample,
            values,
            fold_at,
            held_out,
        } = training;
        let (entries, count) = (sample.entries, sample.sizes.len());
        let trained = entries.iter().zip(fold_at).map(|(&entry, &fold)| {
            if Some(fold) == held_out {
                count as u16
            } else {
                tag(entry) as u16
            }
        });
        refill(&mut self.levels, trained)?;
        let mut sizes: Vec<u32> = zeroed(count + 1)?;
        self.levels
            .iter()
            .for_each(|&level| sizes[usize::from(level)] += 1);
        if sizes[..count].contains(&0) {
            return Ok(None);
        }
        let words = entries.len().div_ceil(64);
        cleared(&mut self.best, entries.len())?;
        cleared(&mut self.improves, words * (count - 1))?;
        for cut in 0..count - 1 {
            team.check()?;
            let weights =
                [cut, cut + 1].map(|level| i64::MAX / 2 / count as i64 / i64::from(sizes[level]));
            self.pass(entries, cut, weights, cut * words);
        }

        let (mut cuts, mut rows_below) = (Vec::new(), entries.len());
        refill(&mut cuts, repeat_n(0.0, count - 1))?;
        for (cut, value) in cuts.iter_mut().enumerate().rev() {
            let improves = |&at: &usize| self.improves[cut * words + at / 64] >> (at % 64) & 1 == 1;
            rows_below = (0..rows_below).rev().find(improves).map_or(0, |at| at + 1);
            let is_trained = |&at: &usize| usize::from(self.levels[at]) < count;
            *value = match (
                (0..rows_below).rev().find(is_trained),
                (rows_below..entries.len()).find(is_trained),
            ) {
                (Some(below), Some(above)) => between(values[below], values[above]),
                (None, _) => f64::NEG_INFINITY,
                (_, None) => f64::INFINITY,
            };
        }
        Ok(Some(Fitted {
            table: classify(training, &cuts)?,
            cuts,
        }))
    }

    fn pass(&mut self, entries: &[u32], cut: usize, [lower, higher]: [i64; 2], first_word: usize) {
        let (mut difference, mut record) = (0, 0);
        let pieces = self.levels.chunks(64).zip(self.best.chunks_mut(64));
        for (word, (levels, best)) in pieces.enumerate() {
            let mut bits = 0;
            for (bit, (&level, best)) in levels.iter().zip(best).enumerate() {
                let level = usize::from(level);
                difference +=
                    i64::from(level == cut) * lower - i64::from(level == cut + 1) * higher;
                let may_cut = entries
                    .get(64 * word + bit + 1)
                    .is_none_or(|next| next & TIED == 0);
                let sum = if may_cut { *best + difference } else { 0 };
                bits |= u64::from(sum > record) << bit;
                record = record.max(sum);
                *best = record;
            }
            self.improves[first_word + word] = bits;
        }
    }
}

/// Midway, or `below` where no float lies between.
fn between(below: f64, above: f64) -> f64 {
    Some(below.midpoint(above))
        .filter(|&middle| middle < above)
        .unwrap_or(below)
}

/// The table of the rows that were held out, or of all if none was.
fn classify(training: Training, cuts: &[f64]) -> Result<Vec<i64>> {
    let Training {
        sample,
        values,
        fold_at,
        held_out,
    } = training;
    let (mut table, mut assigned) = (zeroed(sample.sizes.len().pow(2))?, 0);
    for ((&entry, &value), &fold) in sample.entries.iter().zip(values).zip(fold_at) {
        while cuts.get(assigned).is_some_and(|&cut| value > cut) {
            assigned += 1;
        }
        table[tag(entry) * sample.sizes.len() + assigned] +=
            i64::from(held_out.is_none_or(|held_out| fold == held_out));
    }
    Ok(table)
}
