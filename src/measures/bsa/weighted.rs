//! Broad sense agreement with weights. O(n + L) once the rows are in order.
//!
//! A row's weight `v` is now its part of its level's weight. The running sums are in fixed point, so
//! that a level's own rows cancel from a share exactly.

use fearless_simd::{f64x8, i64x8, prelude::*};

use super::pairs::{distances, perfect_total, snapped};
use super::{Bsa, comparisons, fixed_one};
use crate::error::Result;
use crate::inference::{Jackknife, ROUNDING, Statistic};
use crate::measures::{Fit, Measure};
use crate::order::{TIED, tag, untied_blocks};
use crate::report::report;
use crate::runtime::memory::{cleared, refill, resized};
use crate::runtime::simd::{Stored, WIDTH, powers, vectorized};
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
    /// Of each level's weights.
    level_powers: Vec<[f64; 3]>,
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
        self.level_powers = sample.level_sums(team, |at| powers(sample.weight(at), 1.0))?;
        let mut reciprocals = Vec::new();
        refill(
            &mut reciprocals,
            self.level_powers.iter().map(|[weight, ..]| weight.recip()),
        )?;
        let with_moment = |weight: i64, entry: u32| [weight, weight * tag(entry) as i64];
        let plus = |one: [i64; 2], other: [i64; 2]| [one[0] + other[0], one[1] + other[1]];
        let blocks = untied_blocks(entries, BLOCK);
        let (mut parts, mut shares) = (
            resized(&mut self.parts, entries.len())?,
            resized(&mut self.shares, entries.len())?,
        );
        let mut tasks: Vec<_> = blocks
            .into_iter()
            .map(|block| {
                (
                    take(&mut parts, block.len()),
                    take(&mut shares, block.len()),
                    block,
                    [0; 2],
                )
            })
            .collect();
        // The shares first hold `v` in fixed point.
        team.each(tasks.iter_mut(), &mut (), |(), (parts, fixed, block, sums)| {
            let entries = &entries[block.clone()];
            for ((part, at), &entry) in parts.iter_mut().zip(block.clone()).zip(entries) {
                *part = sample.weight(at) * reciprocals[tag(entry)];
            }
            *sums = vectorized!(simd => {
                let ((whole, last), (parts, last_parts)) = (fixed.as_chunks_mut::<WIDTH>(), parts.as_chunks::<WIDTH>());
                for (fixed, parts) in whole.iter_mut().zip(parts) {
                    *fixed = (f64x8::load_array_ref(simd, parts) * one).to_int::<i64x8<_>>().to_array();
                }
                last.iter_mut().zip(last_parts).for_each(|(fixed, part)| *fixed = (part * one) as i64);
                fixed.iter().zip(entries).map(|(&weight, &entry)| with_moment(weight, entry)).fold([0; 2], plus)
            });
            Ok(())
        })?;
        let mut balance = tasks
            .iter()
            .map(|&(.., sums)| sums)
            .fold([0; 2], plus)
            .map(|all| -all);
        for (.., own) in &mut tasks {
            (*own, balance) = (balance, plus(balance, plus(*own, *own)));
        }
        team.each(
            tasks.into_iter(),
            &mut (),
            |(), (_, shares, block, mut balance)| {
                let (entries, mut start) = (&entries[block], 0);
                let share = |entry: u32, [weights, moments]: [i64; 2]| {
                    (tag(entry) as i64)
                        .wrapping_mul(weights)
                        .wrapping_sub(moments)
                };
                while start < entries.len() {
                    let (mut tied, mut end) =
                        (with_moment(shares[start], entries[start]), start + 1);
                    while entries.get(end).is_some_and(|entry| entry & TIED != 0) {
                        (tied, end) = (plus(tied, with_moment(shares[end], entries[end])), end + 1);
                    }
                    balance = plus(balance, tied);
                    shares[start] = share(entries[start], balance);
                    if end > start + 1 {
                        (start + 1..end).for_each(|at| shares[at] = share(entries[at], balance));
                    }
                    (balance, start) = (plus(balance, tied), end);
                }
                Ok(())
            },
        )?;
        Ok(())
    }

    #[inline(always)]
    fn offset(&self, sample: &Sample, at: usize) -> f64 {
        (self.shares[at] - self.levels[tag(sample.entries[at])].origin) as f64 * self.scale
    }

    /// A row's `v`, and how far its level's mean share lies above its own.
    #[inline(always)]
    fn figures(&self, sample: &Sample, at: usize) -> [f64; 2] {
        [
            self.parts[at],
            self.levels[tag(sample.entries[at])].mean - self.offset(sample, at),
        ]
    }

    fn stake(&self, sample: &Sample, at: usize) -> f64 {
        self.parts[at] * self.levels[tag(sample.entries[at])].distances
    }
}

/// A row's deviation, twice: equal shares leave exactly 0, so it is also the size of its terms.
#[inline(always)]
fn deviation([part, gap]: [f64; 2]) -> (f64, f64) {
    let deviation = part / (1.0 - part) * if part < 1.0 - ROUNDING { gap } else { f64::NAN };
    (deviation, deviation)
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
                |at| self.figures(sample, at),
                deviation,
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
            deviations[place as usize] = deviation(self.figures(sample, at)).0;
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
        let levels = self.level_powers.iter().zip(&self.levels);
        Design::by_row(
            sample,
            clusters,
            comparisons,
            levels.map(|(&sums, level)| Stakes::scaled(sums, level.distances / sums[0])),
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
