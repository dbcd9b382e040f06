//! Broad sense agreement without each cluster in turn, in O(n·L/8) for all of them together.
//!
//! Deleting a cluster removes its rows and also raises the weight of every other row at its
//! levels, from `v_r` to `v'_r`. Let `G_ir = Σ (y_i − r)·sign(x_i − x_j)` over the rows `j` at
//! level `r`, and let `Ḡ_ir` be its mean over the rows of `i`'s level. With sums over the cluster,
//! `A_r = Σ v'_i·G_ir` and `Q_r = Σ v'_i·Ḡ_ir`, the total of the weighted pairs changes by
//!
//! ```text
//! Σ_r ((v_r + v'_r)/2 · Q_r − v'_r·A_r)  +  the cluster's own pairs, weighted by v'
//! ```
//!
//! One pass in indicator order finds `A` and `Ḡ` for eight levels `r` at a time.

use fearless_simd::{f64x8, prelude::*};

use super::pairs::{perfect_total, weighted_pairs};
use super::sparse;
use crate::error::Result;
use crate::inference::{ROUNDING, Shares};
use crate::order::{tag, tie_groups};
use crate::runtime::memory::{cleared, refill, resized};
use crate::runtime::simd::{Stored, WIDTH, total, vectorized};
use crate::runtime::threads::Team;
use crate::sample::{Cluster, Clusters, Sample};

#[derive(Default)]
pub struct Scratch {
    /// Each level's rows, or 1 if they have weights, which add up to that.
    level_weights: Vec<f64>,
    /// `v'` of each member, once its cluster is deleted; NaN if its level is then gone.
    raised: Vec<f64>,
    /// The weight that the cluster at hand has at each of its levels.
    deleted: Vec<f64>,
    /// `A`, by cluster.
    cluster_sums: Vec<Stored>,
    /// `Ḡ`, by level.
    level_means: Vec<Stored>,
    /// Each cluster's next member.
    cursors: Vec<u32>,
    /// Each cluster's own pairs, and the size of its terms.
    own_pairs: Vec<(f64, f64)>,
}

/// 1 in the lane of `level` among the eight from `first` on, if it has one, and else 0.
#[inline(always)]
fn lane_of<S: Simd>(simd: S, level: usize, first: usize) -> f64x8<S> {
    let here = distances(simd, level, first).simd_eq(0.0);
    here.select(f64x8::splat(simd, 1.0), f64x8::splat(simd, 0.0))
}

/// `level − r` for the eight levels `r` from `first` on.
#[inline(always)]
fn distances<S: Simd>(simd: S, level: usize, first: usize) -> f64x8<S> {
    f64x8::from_fn(simd, |lane| -(lane as f64)) + f64::from(level as i32 - first as i32)
}

impl Scratch {
    /// Rows that have weights have no `shares`.
    pub fn delete(
        &mut self,
        sample: &Sample,
        shares: Option<&Shares>,
        clusters: &Clusters,
        deviations: &mut [f64],
        team: Team,
    ) -> Result<f64> {
        let (levels, perfect) = (sample.sizes.len() as f64, perfect_total(sample.sizes.len()));
        self.raise_weights(sample, clusters, team)?;
        let outputs = resized(&mut self.own_pairs, deviations.len())?;
        clusters.each(outputs, &mut (), team, |(), cluster, (pairs, magnitude)| {
            let deleted;
            (*pairs, deleted) = weighted_pairs(cluster.entries, 0.0, |at, _| {
                self.raised[cluster.first + at]
            });
            // The terms that cancel pair the weight deleted with all weights, at distances of up to
            // `levels`. Their error grows with their number.
            let terms = deleted * (levels + deleted) * levels / perfect;
            *magnitude = terms * (1.0 + cluster.entries.len() as f64 / 32.0);
            Ok(())
        })?;
        let mut squares = 0.0;
        for (deviation, (pairs, magnitude)) in deviations.iter_mut().zip(outputs) {
            *deviation = *pairs / perfect;
            squares += *magnitude * *magnitude;
        }
        // A continuous outcome ends here, rather than after a pass for every eight rows.
        if deviations.iter().all(|deviation| deviation.is_nan()) {
            return Ok(f64::NAN);
        }
        if let Some(shares) = shares.filter(|_| sparse::pays(sample, clusters)) {
            let (add, scale) = (&mut *deviations, 1.0 / perfect);
            sparse::add_changes(
                sample,
                shares,
                clusters,
                &self.raised,
                |cluster, part| add[cluster] += part * scale,
                team,
            )?;
            return Ok(ROUNDING * squares.sqrt());
        }
        for first in (0..sample.sizes.len()).step_by(WIDTH) {
            if first > 0 {
                team.check()?;
            }
            cleared(&mut self.cluster_sums, deviations.len())?;
            cleared(&mut self.level_means, sample.sizes.len())?;
            refill(&mut self.cursors, clusters.starts.iter().copied())?;
            vectorized!(simd => match sample.weights {
                Some(weights) => self.sum_by_position(simd, sample, clusters, first, |at| weights[at]),
                None => self.sum_by_position(simd, sample, clusters, first, |_| 1.0),
            });
            clusters.each(deviations, &mut (), team, |(), cluster, deviation| {
                *deviation += vectorized!(simd => self.change(simd, sample, clusters, cluster, first)) / perfect;
                Ok(())
            })?;
        }
        Ok(ROUNDING * squares.sqrt())
    }

    fn raise_weights(&mut self, sample: &Sample, clusters: &Clusters, team: Team) -> Result<()> {
        // Any finite weight will do for the lanes past the last level, which hold zeros.
        let padded = resized(
            &mut self.level_weights,
            sample.sizes.len().next_multiple_of(WIDTH),
        )?;
        padded.fill(1.0);
        for (weight, &size) in padded.iter_mut().zip(sample.sizes) {
            *weight = if sample.weights.is_some() {
                1.0
            } else {
                size.into()
            };
        }
        let raised = resized(&mut self.raised, sample.entries.len())?;
        clusters.each_with_members(
            raised,
            &mut self.deleted,
            team,
            |deleted: &mut Vec<f64>, cluster, raised| {
                let (members, deleted) = (
                    cluster.entries.iter().zip(cluster.peers),
                    resized(deleted, sample.sizes.len())?,
                );
                let weight = |at| member_weight(sample, clusters, cluster.first + at);
                if sample.weights.is_some() {
                    cluster
                        .entries
                        .iter()
                        .for_each(|&entry| deleted[tag(entry)] = 0.0);
                    cluster
                        .entries
                        .iter()
                        .enumerate()
                        .for_each(|(at, &entry)| deleted[tag(entry)] += weight(at));
                }
                for (at, (raised, (&entry, &peers))) in raised.iter_mut().zip(members).enumerate() {
                    let rows_left = sample.sizes[tag(entry)] - peers;
                    let left = if sample.weights.is_some() {
                        1.0 - deleted[tag(entry)]
                    } else {
                        rows_left.into()
                    };
                    *raised = if rows_left > 0 && left > ROUNDING {
                        weight(at) / left
                    } else {
                        f64::NAN
                    };
                }
                Ok(())
            },
        )
    }

    #[inline(always)]
    fn sum_by_position<S: Simd>(
        &mut self,
        simd: S,
        sample: &Sample,
        clusters: &Clusters,
        first: usize,
        weight: impl Fn(usize) -> f64,
    ) {
        let (cursors, cluster_sums) = (&mut *self.cursors, &mut *self.cluster_sums);
        let (level_means, levels) = (&mut *self.level_means, sample.sizes.len());
        let is_level = distances(simd, levels, first).simd_gt(0.0);
        let weights = f64x8::from_slice(simd, &self.level_weights[first..][..WIDTH]);
        let mut balance = -is_level.select(weights, f64x8::splat(simd, 0.0));
        for group in tie_groups(sample.entries) {
            let mut tied = f64x8::splat(simd, 0.0);
            for at in group.clone() {
                tied += lane_of(simd, tag(sample.entries[at]), first) * weight(at);
            }
            for at in group {
                let (entry, cluster) = (sample.entries[at], clusters.of_position[at] as usize);
                let raised = self.raised[cursors[cluster] as usize];
                cursors[cluster] += 1;
                let parts = distances(simd, tag(entry), first) * (balance + tied);
                level_means[tag(entry)].add(parts * weight(at));
                cluster_sums[cluster].add(parts * raised);
            }
            balance += tied * 2.0;
        }
        for (sum, &weight) in level_means.iter_mut().zip(&self.level_weights) {
            sum.set(sum.get(simd) / weight);
        }
    }

    /// The part of a cluster's change that comes from the eight levels from `first` on.
    #[inline(always)]
    fn change<S: Simd>(
        &self,
        simd: S,
        sample: &Sample,
        clusters: &Clusters,
        cluster: Cluster,
        first: usize,
    ) -> f64 {
        let (mut means, mut deleted) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 0.0));
        for (member, &entry) in (cluster.first..).zip(cluster.entries) {
            means += self.level_means[tag(entry)].get(simd) * self.raised[member];
            deleted += lane_of(simd, tag(entry), first) * member_weight(sample, clusters, member);
        }
        let sizes = f64x8::from_slice(simd, &self.level_weights[first..][..WIDTH]);
        let (weights, raised) = (sizes.recip(), (sizes - deleted).recip());
        let sums = self.cluster_sums[cluster.index].get(simd);
        total((weights + raised) * 0.5 * means - raised * sums)
    }
}

#[inline(always)]
fn member_weight(sample: &Sample, clusters: &Clusters, member: usize) -> f64 {
    sample
        .weights
        .map_or(1.0, |weights| weights[clusters.positions[member] as usize])
}
