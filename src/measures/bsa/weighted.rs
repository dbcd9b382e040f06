//! Broad sense agreement with weights. O(n + L) once the rows are in order.
//!
//! A row's weight `v` is now its part of its level's weight. The running sums are in fixed point, so
//! that a level's own rows cancel from a share exactly.

use fearless_simd::{f64x8, prelude::*};

use super::pairs::{distances, perfect_total, snapped};
use super::{Bsa, comparisons, fixed_one};
use crate::error::Result;
use crate::inference::{Jackknife, ROUNDING, Statistic};
use crate::measures::{Fit, Measure};
use crate::order::{tag, tie_groups};
use crate::report::report;
use crate::runtime::memory::{cleared, resized};
use crate::runtime::simd::Stored;
use crate::runtime::threads::Team;
use crate::sample::{Clusters, Design, Sample, Stakes};

report! {
    WeightedBsaReport { n_levels: i64, tie_share: f64 as "_tie_share" }
}

#[derive(Default)]
pub struct WeightedBsa {
    unweighted: Bsa,
    levels: Vec<Level>,
    /// `v` at each position.
    parts: Vec<f64>,
    /// Each position's share, less that of the first row at its level, over the perfect total.
    shares: Vec<f64>,
}

#[derive(Clone, Copy, bytemuck::Zeroable)]
struct Level {
    weight: f64,
    first_share: i64,
    is_met: bool,
    /// The weighted mean of [`WeightedBsa::shares`].
    mean: f64,
}

impl WeightedBsa {
    /// A row's deviation, and the size of its terms.
    #[inline(always)]
    fn deviation(&self, sample: &Sample, at: usize) -> (f64, f64) {
        let (part, mean) = (self.parts[at], self.levels[tag(sample.entries[at])].mean);
        let odds = if part < 1.0 - ROUNDING {
            part / (1.0 - part)
        } else {
            f64::NAN
        };
        (odds * (mean - self.shares[at]), odds * mean.abs())
    }

    fn stake(&self, sample: &Sample, at: usize) -> f64 {
        self.parts[at] * distances(tag(sample.entries[at]), sample.sizes.len())
    }
}

impl Measure for WeightedBsa {
    type Report = WeightedBsaReport;

    fn fit(&mut self, sample: &Sample, team: Team) -> Result<Fit<WeightedBsaReport>> {
        let (entries, count) = (sample.entries, sample.sizes.len());
        let (levels, one) = (cleared(&mut self.levels, count)?, fixed_one(count));
        let (parts, shares) = (
            resized(&mut self.parts, entries.len())?,
            resized(&mut self.shares, entries.len())?,
        );
        for (at, &entry) in entries.iter().enumerate() {
            levels[tag(entry)].weight += sample.weight(at);
        }
        let fixed =
            |part: f64, entry: u32| [(part * one) as i64, (part * one) as i64 * tag(entry) as i64];
        let mut sums = [0, 0];
        for (at, (part, &entry)) in parts.iter_mut().zip(entries).enumerate() {
            *part = sample.weight(at) / levels[tag(entry)].weight;
            let [weight, moment] = fixed(*part, entry);
            sums = [sums[0] - weight, sums[1] - moment];
        }
        let (scale, mut is_flat) = (1.0 / (perfect_total(count) * one), true);
        for group in tie_groups(entries) {
            let tied = group
                .clone()
                .map(|at| fixed(parts[at], entries[at]))
                .fold([0, 0], |a, b| [a[0] + b[0], a[1] + b[1]]);
            sums = [sums[0] + tied[0], sums[1] + tied[1]];
            for at in group {
                let (level, share) = (
                    &mut levels[tag(entries[at])],
                    (tag(entries[at]) as i64)
                        .wrapping_mul(sums[0])
                        .wrapping_sub(sums[1]),
                );
                if !level.is_met {
                    (level.is_met, level.first_share) = (true, share);
                }
                is_flat &= share == level.first_share;
                shares[at] = (share - level.first_share) as f64 * scale;
                level.mean += parts[at] * shares[at];
            }
            sums = [sums[0] + tied[0], sums[1] + tied[1]];
        }
        let total: f64 = levels
            .iter()
            .map(|level| level.first_share as f64 * scale + level.mean)
            .sum();
        // Fixed point loses up to a unit of each row's weight, and floats about as much of each sum.
        let tolerance = if is_flat {
            ROUNDING * (count * entries.len()) as f64
        } else {
            0.0
        };
        Ok(Fit {
            estimate: if count < 2 {
                f64::NAN
            } else {
                snapped((total / 2.0).clamp(-1.0, 1.0), tolerance.min(1e-6))
            },
            jackknife: Jackknife::of_rows(
                sample.rows,
                #[inline(always)]
                |at| self.deviation(sample, at),
                team,
            )?,
            report: WeightedBsaReport {
                n_levels: count as i64,
                tie_share: sample.tie_share(),
            },
        })
    }

    fn delete_rows(&self, sample: &Sample, places: &[u32], deviations: &mut [f64]) {
        for (at, &place) in places.iter().enumerate() {
            deviations[place as usize] = self.deviation(sample, at).0;
        }
    }

    fn delete_clusters(
        &mut self,
        sample: &Sample,
        clusters: &Clusters,
        deviations: &mut [f64],
        team: Team,
    ) -> Result<f64> {
        let parts = Sample {
            weights: Some(&self.parts),
            ..*sample
        };
        let noise = self
            .unweighted
            .delete_clusters(&parts, clusters, deviations, team)?;
        // Running sums of weights, unlike those of counts, gather rounding errors.
        Ok(noise * (sample.rows as f64).sqrt())
    }

    fn design(&self, sample: &Sample, clusters: Option<&Clusters>, team: Team) -> Result<Design> {
        let stakes = |clusters: &Clusters| {
            clusters.sum(team, |cluster| {
                let positions = &clusters.positions[cluster.first..][..cluster.entries.len()];
                Stakes::of(
                    positions
                        .iter()
                        .map(|&at| self.stake(sample, at as usize))
                        .sum(),
                    1.0,
                )
            })
        };
        let clusters = clusters
            .map(|clusters| Ok((clusters, stakes(clusters)?, 2.0)))
            .transpose()?;
        Design::by_position(
            sample,
            clusters,
            comparisons,
            |at| self.stake(sample, at),
            team,
        )
    }
}

impl Statistic for WeightedBsa {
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
        self.unweighted.resampled(
            simd,
            sample,
            #[inline(always)]
            |at| counts(at) * self.parts[at],
            scratch,
            team,
        )
    }
}
