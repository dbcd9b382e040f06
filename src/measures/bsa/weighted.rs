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
use crate::order::{tag, tie_groups, untied_blocks};
use crate::report::report;
use crate::runtime::memory::{cleared, resized};
use crate::runtime::simd::{Stored, vectorized};
use crate::runtime::threads::{BLOCK, Team, take};
use crate::sample::{Clusters, Design, Sample, Stakes};

report! {
    WeightedBsaReport { n_levels: i64, tie_share: f64 as "_tie_share" }
}

#[derive(Default)]
pub struct WeightedBsa {
    unweighted: Bsa,
    /// `v` at each position.
    parts: Vec<f64>,
    shares: Vec<i64>,
    levels: Vec<Level>,
    /// From a share to its part of the estimate.
    scale: f64,
}

/// Shares count from that of the level's first row, so that equal ones leave exactly nothing.
#[derive(Clone, Copy, bytemuck::Zeroable)]
struct Level {
    origin: i64,
    mean: f64,
    distances: f64,
}

impl WeightedBsa {
    /// Finds each position's `v` and its share.
    fn sweep(&mut self, sample: &Sample, team: Team) -> Result<()> {
        let (entries, one) = (sample.entries, fixed_one(sample.sizes.len()));
        let mut reciprocals = sample.level_sums(team, |at| [sample.weight(at)])?;
        for [weight] in &mut reciprocals {
            *weight = weight.recip();
        }
        let fixed =
            |part: f64, entry: u32| [(part * one) as i64, (part * one) as i64 * tag(entry) as i64];
        let plus = |one: [i64; 2], other: [i64; 2]| [one[0] + other[0], one[1] + other[1]];
        let (blocks, mut rest) = (
            untied_blocks(entries, BLOCK),
            resized(&mut self.parts, entries.len())?,
        );
        let mut balances = vec![[0; 2]; blocks.len()];
        let tasks = blocks
            .iter()
            .zip(&mut balances)
            .map(|(block, sums)| (block.clone(), take(&mut rest, block.len()), sums));
        team.each(tasks, &mut (), |(), (block, parts, sums)| {
            for (at, part) in block.clone().zip(&mut *parts) {
                *part = sample.weight(at) * reciprocals[tag(entries[at])][0];
            }
            *sums = vectorized!(
                parts
                    .iter()
                    .zip(&entries[block])
                    .map(|(&part, &entry)| fixed(part, entry))
                    .fold([0; 2], plus)
            );
            Ok(())
        })?;
        let mut balance = balances.iter().copied().fold([0; 2], plus).map(|all| -all);
        for own in &mut balances {
            (*own, balance) = (balance, plus(balance, plus(*own, *own)));
        }
        let mut rest = resized(&mut self.shares, entries.len())?;
        let tasks = blocks
            .iter()
            .zip(balances)
            .map(|(block, balance)| (block.clone(), take(&mut rest, block.len()), balance));
        team.each(tasks, &mut (), |(), (block, shares, mut balance)| {
            let (entries, parts) = (&entries[block.clone()], &self.parts[block]);
            let share = |at: usize, [weights, moments]: [i64; 2]| {
                (tag(entries[at]) as i64)
                    .wrapping_mul(weights)
                    .wrapping_sub(moments)
            };
            for group in tie_groups(entries) {
                let mut tied = fixed(parts[group.start], entries[group.start]);
                for at in group.start + 1..group.end {
                    tied = plus(tied, fixed(parts[at], entries[at]));
                }
                balance = plus(balance, tied);
                shares[group.start] = share(group.start, balance);
                for (at, own) in (group.start + 1..).zip(&mut shares[group.start + 1..group.end]) {
                    *own = share(at, balance);
                }
                balance = plus(balance, tied);
            }
            Ok(())
        })?;
        Ok(())
    }

    #[inline(always)]
    fn offset(&self, sample: &Sample, at: usize) -> f64 {
        (self.shares[at] - self.levels[tag(sample.entries[at])].origin) as f64 * self.scale
    }

    /// A row's deviation, and the size of its terms.
    #[inline(always)]
    fn deviation(&self, sample: &Sample, at: usize) -> (f64, f64) {
        let (part, mean) = (self.parts[at], self.levels[tag(sample.entries[at])].mean);
        let odds = if part < 1.0 - ROUNDING {
            part / (1.0 - part)
        } else {
            f64::NAN
        };
        (odds * (mean - self.offset(sample, at)), odds * mean.abs())
    }

    fn stake(&self, sample: &Sample, at: usize) -> f64 {
        self.parts[at] * self.levels[tag(sample.entries[at])].distances
    }
}

impl Measure for WeightedBsa {
    type Report = WeightedBsaReport;

    fn fit(&mut self, sample: &Sample, team: Team) -> Result<Fit<WeightedBsaReport>> {
        let (entries, count) = (sample.entries, sample.sizes.len());
        self.sweep(sample, team)?;
        self.scale = 1.0 / (perfect_total(count) * fixed_one(count));
        let (levels, mut unmet) = (cleared(&mut self.levels, count)?, count);
        for (&entry, &origin) in entries.iter().zip(&self.shares) {
            if levels[tag(entry)].distances == 0.0 {
                levels[tag(entry)] = Level {
                    origin,
                    mean: 0.0,
                    distances: distances(tag(entry), count),
                };
                unmet -= 1;
                if unmet == 0 {
                    break;
                }
            }
        }
        let sums = sample.level_sums(team, |at| {
            [
                self.parts[at] * self.offset(sample, at),
                self.offset(sample, at).abs(),
            ]
        })?;
        let (mut total, mut is_flat) = (0.0, true);
        for (level, [mean, spread]) in self.levels.iter_mut().zip(sums) {
            level.mean = mean;
            total += level.origin as f64 * self.scale + mean;
            is_flat &= spread == 0.0;
        }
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
            .clusters
            .delete(&parts, None, clusters, deviations, team)?;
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
