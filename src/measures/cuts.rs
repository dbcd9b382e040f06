//! The ordered cuts that maximise the mean, over levels, of the share of rows classified rightly.
//!
//! With `F_l` the distribution function at level `l`, that mean is `(1 + Σ F_l(c_l) − F_{l+1}(c_l))/L`.
//! One pass for each cut finds the best sum so far for every place that it may have. O(nL).

use std::hint::select_unpredictable;
use std::iter::repeat_n;

use crate::error::Result;
use crate::order::{TIED, tag};
use crate::runtime::memory::{cleared, refill, resized, zeroed};
use crate::runtime::threads::Team;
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
    /// The positions that are held out, or all if none is.
    held: Vec<u32>,
    /// Each position's level, with its flags.
    kinds: Vec<u16>,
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
        let (held, mut held_count) = (resized(&mut self.held, entries.len() + 1)?, 0);
        for (at, &fold) in fold_at.iter().enumerate() {
            held[held_count] = at as u32;
            held_count += usize::from(held_out.is_none_or(|held_out| fold == held_out));
        }
        self.held.truncate(held_count);
        let next_entries = entries[1..].iter().chain(&[0]);
        let kinds = resized(&mut self.kinds, entries.len())?;
        for (kind, (&entry, &next)) in kinds.iter_mut().zip(entries.iter().zip(next_entries)) {
            *kind = tag(entry) as u16 | if next & TIED == 0 { 0 } else { TIES_ON };
        }
        let mut sizes = sample.sizes.to_vec();
        for &at in self.held.iter().filter(|_| held_out.is_some()) {
            sizes[tag(entries[at as usize])] -= 1;
            kinds[at as usize] |= HELD_OUT;
        }
        if sizes.contains(&0) {
            return Ok(None);
        }
        let words = entries.len().div_ceil(64);
        cleared(&mut self.best, entries.len())?;
        cleared(&mut self.improves, words * (count - 1))?;
        for cut in 0..count - 1 {
            team.check()?;
            let weights =
                [cut, cut + 1].map(|level| i64::MAX / 2 / count as i64 / i64::from(sizes[level]));
            self.pass(cut, weights, cut * words);
        }

        let (mut cuts, mut rows_below) = (Vec::new(), entries.len());
        refill(&mut cuts, repeat_n(0.0, count - 1))?;
        for (cut, value) in cuts.iter_mut().enumerate().rev() {
            let improves = |&at: &usize| self.improves[cut * words + at / 64] >> (at % 64) & 1 == 1;
            rows_below = (0..rows_below).rev().find(improves).map_or(0, |at| at + 1);
            let is_trained = |&at: &usize| self.kinds[at] & HELD_OUT == 0;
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
            table: classify(training, &self.held, &cuts)?,
            cuts,
        }))
    }

    fn pass(&mut self, cut: usize, [lower, higher]: [i64; 2], first_word: usize) {
        let (mut gains, mut difference, mut record) = ([0; TIES_ON as usize], 0, 0);
        (gains[cut], gains[cut + 1]) = (lower, -higher);
        let pieces = self.kinds.chunks(64).zip(self.best.chunks_mut(64));
        for ((kinds, best), improves) in pieces.zip(&mut self.improves[first_word..]) {
            let mut bits = 0u64;
            for (&kind, best) in kinds.iter().zip(best) {
                difference += gains[usize::from(kind % TIES_ON)];
                let sum = select_unpredictable(kind < TIES_ON, *best + difference, 0);
                bits = bits << 1 | u64::from(sum > record);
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

/// The table of the rows at some ascending `positions`.
fn classify(
    Training { sample, values, .. }: Training,
    positions: &[u32],
    cuts: &[f64],
) -> Result<Vec<i64>> {
    let (mut table, mut assigned) = (zeroed(sample.sizes.len().pow(2))?, 0);
    for &at in positions {
        while cuts
            .get(assigned)
            .is_some_and(|&cut| values[at as usize] > cut)
        {
            assigned += 1;
        }
        table[tag(sample.entries[at as usize]) * sample.sizes.len() + assigned] += 1;
    }
    Ok(table)
}
