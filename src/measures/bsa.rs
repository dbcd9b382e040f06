//! Broad sense agreement. O(n + L) once the rows are in order.
//!
//! With `v = 1/n_l` the weight of a row at level `l`, row `i` has the share
//! `g = Σ_j v_j·(y_i − y_j)·sign(x_i − x_j)`, which is `y_i·A − B` for two running sums. The
//! estimate is half the sum of the levels' mean shares, over `(L³ − L)/6`.

use fearless_simd::{f64x8, prelude::*};

use super::bsa_clusters;
use super::sweep::{self, Balance};
use super::{Design, Fit, Measure, Sample};
use crate::clusters::Clusters;
use crate::error::Result;
use crate::jackknife::{Line, ROUNDING, RowSums};
use crate::memory::{cleared, refill, resized};
use crate::order::{TIED, tag};
use crate::output::{Fields, Summary};
use crate::simd::{Arithmetic, Stored, vectorized};
use crate::threads::Team;

#[derive(Default)]
pub struct Bsa {
    /// Each level's `v` and `l·v`, in fixed point with 64 more fractional bits than a share has.
    /// Sums of these are exact, where floats would drift with the number of rows.
    weights: Vec<[i128; 2]>,
    level_shares: Vec<i128>,
    clusters: bsa_clusters::Scratch,
}

struct RunningSums<'a> {
    weights: &'a [[i128; 2]],
    sums: [i128; 2],
    level_shares: &'a mut [i128],
    /// The value of a share's last bit.
    step: f64,
}

impl Balance for RunningSums<'_> {
    #[inline(always)]
    fn add(&mut self, level: usize, rows: i64) {
        for (sum, weight) in self.sums.iter_mut().zip(self.weights[level]) {
            *sum += weight * i128::from(rows);
        }
    }

    #[inline(always)]
    fn share(&mut self, level: usize, rows: u32) -> f64 {
        let share = ((level as i128 * self.sums[0] - self.sums[1]) >> 64) as i64;
        self.level_shares[level] += i128::from(share) * i128::from(rows);
        share as f64 * self.step
    }
}

/// What the weighted pairs sum to when every level lies above the one before.
pub fn perfect_total(levels: usize) -> f64 {
    let levels = levels as f64;
    (levels * levels - 1.0) * levels / 6.0
}

/// No share is larger.
fn share_bound(levels: usize) -> f64 {
    (levels as f64).powi(2) / 2.0
}

/// Perfect order either way, and a constant indicator, must not miss ±1 and 0 by a rounding.
fn snapped(estimate: f64, tolerance: f64) -> f64 {
    let exact = [-1.0, 0.0, 1.0].into_iter();
    let mut near = exact.filter(|exact| (estimate - exact).abs() <= tolerance);
    near.next().unwrap_or(estimate)
}

impl Measure for Bsa {
    const FIELDS: Fields = Fields {
        reals: &[],
        counts: &["n_levels"],
    };
    const FIXED_LEVELS: bool = true;

    #[inline]
    fn fit(
        &mut self,
        sample: &Sample,
        shares: &mut [f64],
        lines: &mut Vec<Line>,
        team: Team,
    ) -> Result<Fit> {
        let (sizes, levels) = (sample.sizes, sample.sizes.len());
        let one = ((1u64 << 62) >> (levels * levels).max(1).ilog2()) as f64;
        let weights = sizes.iter().enumerate().map(|(level, &size)| {
            let weight = (one * 2f64.powi(64) / f64::from(size)) as i128;
            [weight, weight * level as i128]
        });
        refill(&mut self.weights, weights)?;
        self.level_shares.clear();
        let (weights, step) = (&*self.weights, 1.0 / one);
        let others = sweep::in_spans(
            sample,
            shares,
            &mut self.level_shares,
            team,
            |totals, span| {
                let level_shares = resized(totals, levels)?;
                vectorized!(span.sweep(&mut RunningSums {
                    weights,
                    sums: [0; 2],
                    level_shares,
                    step
                }));
                Ok(())
            },
        )?;
        let level_shares = resized(&mut self.level_shares, levels)?;
        for other in others {
            level_shares
                .iter_mut()
                .zip(other)
                .for_each(|(total, more)| *total += more);
        }

        let perfect = perfect_total(levels);
        let (mut total, mut magnitudes) = (0.0, 0.0);
        refill(
            lines,
            sizes.iter().zip(level_shares).map(|(&size, shares)| {
                let centre = *shares as f64 * step / f64::from(size);
                let slope = if size > 1 {
                    1.0 / (f64::from(size - 1) * perfect)
                } else {
                    f64::NAN
                };
                total += centre;
                magnitudes += f64::from(size) * slope * slope;
                Line { centre, slope }
            }),
        )?;
        Ok(Fit {
            estimate: (total / (2.0 * perfect)).clamp(-1.0, 1.0),
            mean_share: 0.0,
            noise: ROUNDING * share_bound(levels) * magnitudes.sqrt(),
        })
    }

    #[inline]
    fn complete(&self, sample: &Sample, sums: &RowSums, summary: &mut Summary) {
        let levels = sample.sizes.len();
        summary.counts[0] = levels as i64;
        let noise = sample.rows as f64 * (ROUNDING * share_bound(levels)).powi(2);
        if sums.about_centres <= noise {
            summary.estimate = snapped(summary.estimate, ROUNDING * levels as f64);
        }
    }

    fn delete_clusters(
        &mut self,
        sample: &Sample,
        _: &[f64],
        clusters: &Clusters,
        deviations: &mut [f64],
        team: Team,
    ) -> Result<f64> {
        self.clusters.delete(sample, clusters, deviations, team)
    }

    #[inline]
    fn level_variance(sample: &Sample, level: usize) -> f64 {
        let (below, above) = (level as f64, (sample.sizes.len() - 1 - level) as f64);
        let distances = below * (below + 1.0) + above * (above + 1.0);
        distances * distances / f64::from(sample.sizes[level])
    }

    #[inline]
    fn comparisons(_: &Sample, design: &Design) -> usize {
        design
            .holders
            .iter()
            .min()
            .map_or(0, |&holders| holders as usize)
    }

    #[inline(always)]
    fn resampled<S: Simd>(
        simd: S,
        sample: &Sample,
        counts: impl Fn(usize) -> f64x8<S>,
        scratch: &mut Vec<Stored>,
    ) -> Result<f64x8<S>> {
        let weights = cleared(scratch, sample.sizes.len())?;
        for (at, &entry) in sample.entries.iter().enumerate() {
            weights[tag(entry)].add(counts(at));
        }
        // An empty level gives 0·∞, which makes the resample NaN.
        for weight in &mut *weights {
            weight.set(weight.get(simd).recip());
        }
        let total = weighted_pairs(
            sample.entries,
            f64x8::splat(simd, 0.0),
            #[inline(always)]
            |at, level| counts(at) * weights[level].get(simd),
        );
        let tolerance = ROUNDING + f64::EPSILON * sample.entries.len() as f64;
        let estimates = (total / perfect_total(weights.len())).to_array();
        Ok(estimates
            .map(|estimate| snapped(estimate, tolerance))
            .simd_into(simd))
    }
}

/// The sum over pairs of positions of their weights times `(y_i − y_j)·sign(x_i − x_j)`.
#[inline(always)]
pub fn weighted_pairs<T: Arithmetic>(
    entries: &[u32],
    zero: T,
    weight: impl Fn(usize, usize) -> T,
) -> T {
    let (mut total, mut so_far, mut below) = (zero, (zero, zero), (zero, zero));
    for (at, &entry) in entries.iter().enumerate() {
        if entry & TIED == 0 {
            below = so_far;
        }
        let (weight, level) = (weight(at, tag(entry)), f64::from(tag(entry) as i32));
        total = total + weight * (below.0 * level - below.1);
        so_far = (so_far.0 + weight, so_far.1 + weight * level);
    }
    total
}
