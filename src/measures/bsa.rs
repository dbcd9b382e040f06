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
use crate::memory::{cleared, refill};
use crate::order::{TIED, tag};
use crate::output::{Fields, Summary};
use crate::simd::{Arithmetic, Stored, vectorized};
use crate::threads::{BLOCK, Team};

#[derive(Default)]
pub struct Bsa {
    tally: Tally,
    clusters: bsa_clusters::Scratch,
}

/// One thread's part of the sweep.
#[derive(Default)]
struct Tally {
    levels: Vec<Level>,
    scratch: Vec<u32>,
}

const LOW_BITS: i32 = 31;

/// The sum of the level's shares is kept in two parts, above and below [`LOW_BITS`]. They lie apart,
/// since the compiler would merge their updates into a slower one.
#[derive(Clone, Copy)]
#[repr(C)]
struct Level {
    high_shares: i64,
    /// `v` and `l·v` in fixed point, with 64 more fractional bits than a share has. Sums of these
    /// are exact, where floats would drift with the number of rows.
    weights: [i128; 2],
    doubled: [i128; 2],
    low_shares: i64,
}

struct RunningSums<'a> {
    levels: &'a mut [Level],
    sums: [i128; 2],
}

impl Balance for RunningSums<'_> {
    #[inline(always)]
    fn add(&mut self, level: usize, rows: i64) {
        let Level {
            weights, doubled, ..
        } = &self.levels[level];
        for at in 0..2 {
            self.sums[at] += match rows {
                2 => doubled[at],
                -2 => -doubled[at],
                _ => weights[at] * i128::from(rows),
            };
        }
    }

    #[inline(always)]
    fn share(&self, level: usize) -> i64 {
        level as i64 * (self.sums[0] >> 64) as i64 - (self.sums[1] >> 64) as i64
    }

    #[inline(always)]
    fn record(&mut self, level: usize, share: i64, rows: u32) {
        let level = &mut self.levels[level];
        level.high_shares += (share >> LOW_BITS) * i64::from(rows);
        level.low_shares += (share & ((1 << LOW_BITS) - 1)) * i64::from(rows);
    }
}

/// What the weighted pairs sum to when every level lies above the one before.
pub fn perfect_total(levels: usize) -> f64 {
    let levels = levels as f64;
    (levels * levels - 1.0) * levels / 6.0
}

/// A bound on the error of a share, which is in fixed point and at most 2⁶² in size.
fn share_noise(levels: usize) -> f64 {
    ROUNDING * 2f64.powi(62) + levels as f64
}

/// A positive `value` times 2⁶⁴. A plain cast is a library call, which short datasets notice.
#[inline(always)]
fn fixed_of(value: f64) -> i128 {
    let whole = value as i64;
    let fraction = ((value - whole as f64) * 2f64.powi(63)) as i64;
    i128::from(whole) << 64 | i128::from(fraction) << 1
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

    #[inline(always)]
    fn fit(
        &mut self,
        sample: &Sample,
        shares: &mut [i64],
        lines: &mut Vec<Line>,
        team: Team,
    ) -> Result<Fit> {
        let (sizes, levels) = (sample.sizes, sample.sizes.len());
        let one = ((1i64 << 62) >> (levels * levels).max(4).ilog2()) as f64;
        self.tally.levels.clear();
        let others = sweep::in_spans(
            sample,
            shares,
            &mut self.tally,
            team,
            |Tally { levels, scratch }, span| {
                if levels.is_empty() {
                    refill(
                        levels,
                        sizes.iter().enumerate().map(|(level, &size)| {
                            let weight = fixed_of(one / f64::from(size));
                            let weights = [weight, weight * level as i128];
                            Level {
                                weights,
                                doubled: weights.map(|weight| 2 * weight),
                                high_shares: 0,
                                low_shares: 0,
                            }
                        }),
                    )?;
                }
                vectorized!(simd => span.sweep(simd, &mut RunningSums { levels, sums: [0; 2] }, scratch))
            },
        )?;
        // A helper may have taken every span, or none.
        let own = &mut self.tally.levels;
        for Tally { levels: other, .. } in others {
            if own.is_empty() {
                *own = other;
            } else {
                for (level, other) in own.iter_mut().zip(other) {
                    level.high_shares += other.high_shares;
                    level.low_shares += other.low_shares;
                }
            }
        }

        let perfect = perfect_total(levels) * one;
        let (mut total, mut magnitudes) = (0.0, 0.0);
        refill(
            lines,
            sizes.iter().zip(&*own).map(|(&size, level)| {
                let [high, low] = [level.high_shares, level.low_shares].map(|sum| sum as f64);
                let centre = (high * 2f64.powi(LOW_BITS) + low) / f64::from(size);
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
            noise: share_noise(levels) * magnitudes.sqrt(),
        })
    }

    #[inline(always)]
    fn complete(&self, sample: &Sample, sums: &RowSums, summary: &mut Summary) {
        let levels = sample.sizes.len();
        summary.counts[0] = levels as i64;
        let noise = sample.rows as f64 * share_noise(levels).powi(2);
        if sums.about_centres <= noise {
            summary.estimate = snapped(summary.estimate, ROUNDING * levels as f64);
        }
    }

    fn delete_clusters(
        &mut self,
        sample: &Sample,
        _: &[i64],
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
        team: Team,
    ) -> Result<f64x8<S>> {
        let weights = cleared(scratch, sample.sizes.len())?;
        for (at, &entry) in sample.entries.iter().enumerate() {
            weights[tag(entry)].add(counts(at));
        }
        if sample.entries.len() > BLOCK {
            team.check()?;
        }
        // An empty level gives 0·∞, which makes the resample NaN.
        for weight in &mut *weights {
            weight.set(weight.get(simd).recip());
        }
        let (total, _) = weighted_pairs(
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

/// The sum over pairs of positions of their weights times `(y_i − y_j)·sign(x_i − x_j)`, and the
/// sum of the weights.
#[inline(always)]
pub fn weighted_pairs<T: Arithmetic>(
    entries: &[u32],
    zero: T,
    weight: impl Fn(usize, usize) -> T,
) -> (T, T) {
    let (mut total, mut so_far, mut below) = (zero, (zero, zero), (zero, zero));
    for (at, &entry) in entries.iter().enumerate() {
        if entry & TIED == 0 {
            below = so_far;
        }
        let (weight, level) = (weight(at, tag(entry)), f64::from(tag(entry) as i32));
        total = total + weight * (below.0 * level - below.1);
        so_far = (so_far.0 + weight, so_far.1 + weight * level);
    }
    (total, so_far.0)
}
