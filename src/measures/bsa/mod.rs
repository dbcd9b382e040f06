//! Broad sense agreement. O(n + L) once the rows are in order.
//!
//! With `v = 1/n_l` the weight of a row at level `l`, row `i` has the share
//! `g = Σ_j v_j·(y_i − y_j)·sign(x_i − x_j)`, which is `y_i·A − B` for two running sums. The
//! estimate is half the sum of the levels' mean shares, over `(L³ − L)/6`.

mod abreast;
mod clusters;
mod pairs;
mod sparse;
mod weighted;

use fearless_simd::{f64x8, prelude::*};

use self::pairs::{distances, perfect_total, snapped, weighted_pairs};
pub use self::weighted::WeightedBsa;
use super::sweep::{self, Balance};
use super::{Fit, Measure};
use crate::error::Result;
use crate::inference::{Jackknife, Line, ROUNDING, RowSums, Shares, Statistic};
use crate::order::tag;
use crate::report::report;
use crate::runtime::memory::{cleared, refill, resized};
use crate::runtime::simd::{Stored, added, vectorized};
use crate::runtime::threads::{BLOCK, Team};
use crate::sample::{Abreast, Census, Clusters, Design, Sample, Scores, higher_powers};

#[derive(Default)]
pub struct Bsa {
    tally: Tally,
    shares: Shares,
    clusters: clusters::Scratch,
    abreast: abreast::Scratch,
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

/// The weight of a level in fixed point, as large as keeps every share within 2⁶².
fn fixed_one(levels: usize) -> f64 {
    ((1i64 << 62) >> (levels * levels).max(4).ilog2()) as f64
}

/// A bound on the error of a share, which is in fixed point and at most 2⁶² in size.
fn share_noise(levels: usize) -> f64 {
    ROUNDING * 2f64.powi(62) + levels as f64
}

report! {
    BsaReport {
        n_levels: i64,
        tie_share: f64 as "_tie_share",
        permutation_variance: f64 as "_permutation_variance",
        permutation_skewness: f64 as "_permutation_skewness",
        permutation_kurtosis: f64 as "_permutation_kurtosis",
    }
}

impl Bsa {
    /// A row alone at its level has the weight `one`.
    fn sweep(&mut self, sample: &Sample, one: f64, team: Team) -> Result<()> {
        let (sizes, shares) = (
            sample.sizes,
            resized(&mut self.shares.of_position, sample.entries.len())?,
        );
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
                            let weight = (one / f64::from(size) * 2f64.powi(64)) as i128;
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

        Ok(())
    }
}

/// Gives `put` each level's line, from the two parts of the sum of its shares. Returns the estimate,
/// and the standard error that rounding could produce.
#[inline(always)]
fn draw_lines(
    sample: &Sample,
    shares: impl Fn(usize) -> [i64; 2],
    mut put: impl FnMut(usize, Line),
) -> (f64, f64) {
    let levels = sample.sizes.len();
    let (perfect, mut total, mut magnitudes) =
        (perfect_total(levels) * fixed_one(levels), 0.0, 0.0);
    for (level, &size) in sample.sizes.iter().enumerate() {
        let [high, low] = shares(level);
        let centre = (high as f64 * 2f64.powi(LOW_BITS) + low as f64) / f64::from(size);
        let slope = if size > 1 {
            1.0 / (f64::from(size - 1) * perfect)
        } else {
            f64::NAN
        };
        total += centre;
        magnitudes += f64::from(size) * slope * slope;
        put(level, Line { centre, slope });
    }
    (
        (total / (2.0 * perfect)).clamp(-1.0, 1.0),
        share_noise(levels) * magnitudes.sqrt(),
    )
}

#[inline(always)]
fn close(sample: &Sample, (mut estimate, noise): (f64, f64), sums: &RowSums) -> Fit<BsaReport> {
    let levels = sample.sizes.len();
    if sums.about_centres <= sample.rows as f64 * share_noise(levels).powi(2) {
        estimate = snapped(estimate, ROUNDING * levels as f64);
    }
    let scores = scores(sample);
    let [permutation_skewness, permutation_kurtosis] =
        sample.ties.permutation_shape(sample.rows, &scores);
    Fit {
        estimate,
        jackknife: Jackknife::from_powers(sample.rows, 0.0, sums.powers, noise),
        report: BsaReport {
            n_levels: levels as i64,
            tie_share: sample.tie_share(),
            permutation_variance: sample.ties.permutation_variance(sample.rows, &scores),
            permutation_skewness,
            permutation_kurtosis,
        },
    }
}

#[inline(always)]
fn design(sample: &Sample, clusters: Option<&Clusters>, team: Team) -> Result<Design> {
    let stake = |level| distances(level, sample.sizes.len()) / f64::from(sample.sizes[level]);
    Design::by_level(sample, clusters, comparisons, stake, team)
}

impl Measure for Bsa {
    type Report = BsaReport;

    fn fit(&mut self, sample: &Sample, team: Team) -> Result<Fit<BsaReport>> {
        self.sweep(sample, fixed_one(sample.sizes.len()), team)?;
        let (levels, lines) = (
            &self.tally.levels,
            resized(&mut self.shares.lines, sample.sizes.len())?,
        );
        let shares = |level: usize| [levels[level].high_shares, levels[level].low_shares];
        let drawn = draw_lines(sample, shares, |level, line| lines[level] = line);
        Ok(close(sample, drawn, &self.shares.sum(sample, 0.0, team)?))
    }

    #[inline(always)]
    fn fit_abreast<S: Simd>(
        &mut self,
        simd: S,
        eight: &Abreast,
        take: impl FnMut(usize, &Sample, Fit<BsaReport>, Design),
    ) -> Result<bool> {
        self.abreast.fit(simd, eight, take).map(|()| true)
    }

    fn delete_rows(&self, sample: &Sample, places: &[u32], deviations: &mut [f64]) {
        self.shares.place_deviations(sample, places, deviations);
    }

    fn delete_clusters(
        &mut self,
        sample: &Sample,
        clusters: &Clusters,
        deviations: &mut [f64],
        team: Team,
    ) -> Result<f64> {
        self.clusters
            .delete(sample, Some(&self.shares), clusters, deviations, team)
    }

    fn design(&self, sample: &Sample, clusters: Option<&Clusters>, team: Team) -> Result<Design> {
        design(sample, clusters, team)
    }
}

/// The units of the level that has the fewest.
fn comparisons(census: &Census) -> usize {
    census
        .holders
        .iter()
        .min()
        .map_or(0, |&holders| holders as usize)
}

/// A pair scores the distance of its levels times their weights, over twice the perfect total.
fn scores(sample: &Sample) -> Scores {
    let levels = sample.sizes.len() as f64;
    let ([mut weights, mut first, mut second], mut row_powers) = ([0.0; 3], [0.0; 3]);
    let scale = (2.0 * perfect_total(sample.sizes.len())).recip();
    for (level, &size) in sample.sizes.iter().enumerate() {
        let (weight, offset) = (1.0 / f64::from(size), level as f64 - (levels - 1.0) / 2.0);
        [weights, first, second] = added(
            [weights, first, second],
            [weight, weight * offset, weight * offset * offset],
        );
        let score = levels * weight * offset * scale;
        row_powers = added(row_powers, higher_powers(score, size.into()));
    }
    Scores {
        pair_squares: 2.0 * (weights * second - first * first) * scale * scale,
        row_powers,
    }
}

impl Statistic for Bsa {
    const FIXED_LEVELS: bool = true;

    #[inline(always)]
    fn resampled<S: Simd>(
        &self,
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
