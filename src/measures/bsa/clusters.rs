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
use crate::error::Result;
use crate::inference::ROUNDING;
use crate::order::{tag, tie_groups};
use crate::runtime::memory::{cleared, refill, resized};
use crate::runtime::simd::{Stored, WIDTH, total, vectorized};
use crate::runtime::threads::Team;
use crate::sample::{Cluster, Clusters, Sample};

/// Neighbours often share a level, so they add to different copies of its sum and need not wait.
const COPIES: usize = 4;

#[derive(Default)]
pub struct Scratch {
    /// `A`, by cluster.
    cluster_sums: Vec<Stored>,
    /// `Ḡ`, by level.
    level_means: Vec<Stored>,
    /// Each cluster's next member.
    cursors: Vec<u32>,
    /// Each cluster's own pairs, and the size of its terms.
    own_pairs: Vec<(f64, f64)>,
}

/// `v'` for a row of a deleted cluster; NaN if its level is gone.
#[inline(always)]
fn raised_weight(sample: &Sample, entry: u32, peers: u32) -> f64 {
    let left = sample.sizes[tag(entry)] - peers;
    if left > 0 {
        1.0 / f64::from(left)
    } else {
        f64::NAN
    }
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

#[inline(always)]
fn sizes_from<S: Simd>(simd: S, sample: &Sample, first: usize) -> f64x8<S> {
    f64x8::from_fn(simd, |lane| {
        sample
            .sizes
            .get(first + lane)
            .map_or(0.0, |&size| size.into())
    })
}

impl Scratch {
    pub fn delete(
        &mut self,
        sample: &Sample,
        clusters: &Clusters,
        deviations: &mut [f64],
        team: Team,
    ) -> Result<f64> {
        let (levels, perfect) = (sample.sizes.len() as f64, perfect_total(sample.sizes.len()));
        let outputs = resized(&mut self.own_pairs, deviations.len())?;
        clusters.each(outputs, &mut (), team, |(), cluster, (pairs, magnitude)| {
            let weight = |at, _| raised_weight(sample, cluster.entries[at], cluster.peers[at]);
            let deleted;
            (*pairs, deleted) = weighted_pairs(cluster.entries, 0.0, weight);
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
        for first in (0..sample.sizes.len()).step_by(WIDTH) {
            if first > 0 {
                team.check()?;
            }
            cleared(&mut self.cluster_sums, deviations.len())?;
            cleared(&mut self.level_means, COPIES * sample.sizes.len())?;
            refill(&mut self.cursors, clusters.starts.iter().copied())?;
            vectorized!(simd => self.sum_by_position(simd, sample, clusters, first));
            clusters.each(deviations, &mut (), team, |(), cluster, deviation| {
                *deviation +=
                    vectorized!(simd => self.change(simd, sample, cluster, first)) / perfect;
                Ok(())
            })?;
        }
        Ok(ROUNDING * squares.sqrt())
    }

    #[inline(always)]
    fn sum_by_position<S: Simd>(
        &mut self,
        simd: S,
        sample: &Sample,
        clusters: &Clusters,
        first: usize,
    ) {
        let (cursors, cluster_sums) = (&mut *self.cursors, &mut *self.cluster_sums);
        let (level_means, levels) = (&mut *self.level_means, sample.sizes.len());
        let mut balance = -sizes_from(simd, sample, first);
        for group in tie_groups(sample.entries) {
            let mut tied = f64x8::splat(simd, 0.0);
            for &entry in &sample.entries[group.clone()] {
                tied += lane_of(simd, tag(entry), first);
            }
            for at in group {
                let (entry, cluster) = (sample.entries[at], clusters.of_position[at] as usize);
                let peers = clusters.peers[cursors[cluster] as usize];
                cursors[cluster] += 1;
                let parts = distances(simd, tag(entry), first) * (balance + tied);
                level_means[tag(entry) + at % COPIES * levels].add(parts);
                cluster_sums[cluster].add(parts * raised_weight(sample, entry, peers));
            }
            balance += tied * 2.0;
        }
        for (level, &size) in sample.sizes.iter().enumerate() {
            let mut sum = f64x8::splat(simd, 0.0);
            for copy in 0..COPIES {
                sum += level_means[level + copy * levels].get(simd);
            }
            level_means[level].set(sum / f64::from(size));
        }
    }

    /// The part of a cluster's change that comes from the eight levels from `first` on.
    #[inline(always)]
    fn change<S: Simd>(&self, simd: S, sample: &Sample, cluster: Cluster, first: usize) -> f64 {
        let (mut means, mut deleted) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 0.0));
        for (&entry, &peers) in cluster.entries.iter().zip(cluster.peers) {
            means += self.level_means[tag(entry)].get(simd) * raised_weight(sample, entry, peers);
            deleted += lane_of(simd, tag(entry), first);
        }
        // Lanes past the last level hold zeros, which any finite weight leaves alone.
        let sizes = sizes_from(simd, sample, first).max(1.0);
        let (weights, raised) = (sizes.recip(), (sizes - deleted).recip());
        let sums = self.cluster_sums[cluster.index].get(simd);
        total((weights + raised) * 0.5 * means - raised * sums)
    }
}
