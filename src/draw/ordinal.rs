//! An ordinal outcome that cuts a normal, and indicators that follow it with normal noise.

use std::ops::Range;

use ndarray::{ArrayViewMut1, ArrayViewMut2, Axis};
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;
use rand_distr::StandardNormal;

use super::{CHUNK, stream};
use crate::error::Result;

use crate::runtime::simd::vectorized;
use crate::runtime::threads::{Threads, take};

/// Up to so many cuts, comparing a group of values with each is quicker than a search.
const FEW_CUTS: usize = 16;
const GROUP: usize = 16;

pub struct OrdinalModel<'a> {
    pub key: u64,
    /// One for each indicator.
    pub slopes: &'a [f64],
    /// Between the levels: quantiles of a standard normal, or of a uniform if `outcome_icc` is 0.
    pub cuts: &'a [f64],
    /// The row at which each unit of a dataset ends. Empty if both intraclass correlations are 0.
    pub ends: &'a [i64],
    pub icc: f64,
    pub outcome_icc: f64,
    pub correlation: f64,
}

/// Some consecutive rows of the batch.
#[derive(Default)]
struct Chunk {
    index: usize,
    /// The place in the batch of the first row's unit, and the rows of it and of each later one.
    first_unit: usize,
    runs: Vec<usize>,
    /// Room for a value for each of those units.
    effects: Vec<f64>,
}

impl OrdinalModel<'_> {
    /// Fills the datasets, which lie end to end in `outcome` and in each row of `indicators`.
    pub fn draw(
        &self,
        mut indicators: ArrayViewMut2<f64>,
        outcome: &mut [i64],
        threads: Threads,
    ) -> Result<()> {
        let chunks = indicators.axis_chunks_iter_mut(Axis(1), CHUNK);
        threads.each(
            chunks.zip(outcome.chunks_mut(CHUNK)).enumerate(),
            &mut Chunk::default(),
            |chunk, (index, (indicators, outcome))| {
                chunk.index = index;
                self.find_units(chunk, index * CHUNK..index * CHUNK + outcome.len());
                self.draw_outcome(chunk, outcome);
                self.draw_indicators(chunk, outcome, indicators);
                Ok(())
            },
        )?;
        Ok(())
    }

    fn find_units(&self, chunk: &mut Chunk, rows: Range<usize>) {
        chunk.runs.clear();
        let Some(&length) = self.ends.last() else {
            return;
        };
        let (dataset, mut row) = (rows.start / length as usize, rows.start as i64 % length);
        let mut unit = self.ends.partition_point(|&end| end <= row);
        chunk.first_unit = dataset * self.ends.len() + unit;
        let mut left = rows.len();
        while left > 0 {
            let run = left.min((self.ends[unit] - row) as usize);
            chunk.runs.push(run);
            left -= run;
            (row, unit) = if unit + 1 < self.ends.len() {
                (self.ends[unit], unit + 1)
            } else {
                (0, 0)
            };
        }
        chunk.effects.resize(chunk.runs.len(), 0.0);
    }

    fn draw_outcome(&self, chunk: &mut Chunk, outcome: &mut [i64]) {
        // Drawing in place hides the wait for fresh memory.
        let latent: &mut [f64] = bytemuck::cast_slice_mut(outcome);
        if self.outcome_icc == 0.0 {
            let mut rng: Xoshiro256PlusPlus = stream(self.key, 0, chunk.index);
            latent.fill_with(|| rng.random());
        } else {
            self.draw_normals(chunk, 0, self.outcome_icc, latent);
        }
        vectorized!(cut(self.cuts, outcome));
    }

    fn draw_indicators(
        &self,
        chunk: &mut Chunk,
        outcome: &[i64],
        mut indicators: ArrayViewMut2<f64>,
    ) {
        let rows = indicators.rows_mut().into_iter();
        let mut noises: Vec<_> = rows.filter_map(ArrayViewMut1::into_slice).collect();
        for (column, noise) in noises.iter_mut().enumerate() {
            self.draw_normals(chunk, 1 + column, self.icc, noise);
        }
        // The symmetric root of the correlation matrix has one value on its diagonal and one off it.
        let count = self.slopes.len() as f64;
        let specific = (1.0 - self.correlation).sqrt();
        let shared = ((1.0 + (count - 1.0) * self.correlation).max(0.0).sqrt() - specific) / count;
        let ((groups, rest), model) = (
            outcome.as_chunks::<GROUP>(),
            (self.slopes, specific, shared),
        );
        vectorized!(mix(&mut noises, 0, groups, model));
        mix(
            &mut noises,
            groups.len() * GROUP,
            rest.as_chunks::<1>().0,
            model,
        );
    }

    /// Standard normals, of whose variance `icc` is their unit's.
    fn draw_normals(&self, chunk: &mut Chunk, column: usize, icc: f64, values: &mut [f64]) {
        let series = 3 * column;
        fill_normals(stream(self.key, series, chunk.index), values);
        if icc == 0.0 {
            return;
        }
        let effects = &mut chunk.effects;
        fill_normals(stream(self.key, series + 1, chunk.index), effects);
        // A unit at either end may reach into other chunks, so it has a stream to itself.
        for at in [0, effects.len() - 1] {
            let rng = stream(self.key, series + 2, chunk.first_unit + at);
            fill_normals(rng, &mut effects[at..=at]);
        }
        vectorized!(add_effects(values, &chunk.runs, effects, icc));
    }
}

#[inline(always)]
fn add_effects(mut values: &mut [f64], runs: &[usize], effects: &[f64], icc: f64) {
    let (between, within) = (icc.sqrt(), (1.0 - icc).sqrt());
    for (&run, &effect) in runs.iter().zip(effects) {
        let (fours, rest) = take(&mut values, run).as_chunks_mut::<4>();
        let add = |value: &mut f64| *value = between * effect + within * *value;
        for four in fours {
            let mut copy = *four;
            copy.iter_mut().for_each(add);
            *four = copy;
        }
        rest.iter_mut().for_each(add);
    }
}

/// Replaces the bits of each latent value with its level.
#[inline(always)]
fn cut(cuts: &[f64], outcome: &mut [i64]) {
    let (groups, rest) = outcome.split_at_mut(if cuts.len() > FEW_CUTS {
        0
    } else {
        outcome.len() / GROUP * GROUP
    });
    for group in groups.as_chunks_mut::<GROUP>().0 {
        let (latent, mut levels): ([f64; GROUP], _) = (bytemuck::cast(*group), [0; GROUP]);
        for &cut in cuts {
            for (level, value) in levels.iter_mut().zip(latent) {
                *level += i64::from(cut < value);
            }
        }
        *group = levels;
    }
    for level in rest {
        *level = cuts.partition_point(|&cut| cut < f64::from_bits(*level as u64)) as i64;
    }
}

/// Turns the independent noises from `first` on into indicators, `N` rows at a time.
#[inline(always)]
fn mix<const N: usize>(
    noises: &mut [&mut [f64]],
    first: usize,
    outcome: &[[i64; N]],
    (slopes, specific, shared): (&[f64], f64, f64),
) {
    for (start, levels) in (first..).step_by(N).zip(outcome) {
        let (mut totals, mut steps) = ([0.0; N], [0.0; N]);
        for (step, &level) in steps.iter_mut().zip(levels) {
            *step = f64::from(level as i32);
        }
        for noise in &*noises {
            for (total, value) in totals.iter_mut().zip(&noise[start..][..N]) {
                *total += value;
            }
        }
        for (noise, &slope) in noises.iter_mut().zip(slopes) {
            for (at, value) in noise[start..][..N].iter_mut().enumerate() {
                *value = slope * steps[at] + specific * *value + shared * totals[at];
            }
        }
    }
}

/// The sampler is twice as quick when inlined, which it is only while this is its one caller with
/// this generator.
#[inline(never)]
fn fill_normals(mut rng: Xoshiro256PlusPlus, values: &mut [f64]) {
    for value in values {
        *value = rng.sample(StandardNormal);
    }
}
