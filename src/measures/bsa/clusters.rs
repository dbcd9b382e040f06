//! Broad sense agreement without each cluster in turn, in O(nL) for all of them together.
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
//! One pass in indicator order finds `A` and `Ḡ` for several levels `r` at a time.

use super::sums::{Moments, of_weights};
use crate::error::Result;
use crate::inference::{Jackknife, ROUNDING};
use crate::measures::Worker;
use crate::runtime::lanes::{Indices, Lanes, added, inlined, mapped, powers};
use crate::runtime::memory::{line_aligned, line_slack, prefetch, zeroed};
use crate::runtime::simd::vectorized;
use crate::runtime::sums::sum;
use crate::runtime::threads::{Threads, take};
use crate::sample::{Clusters, PairWeights, Rows, Sample, UnitPairs};
use crate::sweep::{Partners, Span};

/// Where a cluster's `v'` add up to more than this for each level, the terms above cancel too far.
/// At most one cluster a level is so heavy, and the measure is computed anew without it.
const HEAVY: f64 = 16.0;

/// Clusters are met at random, so their sums are fetched this many positions ahead.
const AHEAD: usize = 64;

pub struct Deletion<'a, 'c, T: Lanes> {
    pub sample: &'a Sample<'a, T>,
    pub clusters: &'c Clusters<'c, T>,
    /// By level: the pairs of a unit of its weight, that weight, and the clusters that hold it.
    pub levels: &'a [[T; 3]],
    pub estimate: T,
    /// What turns a change in the weighted pairs into a change in the estimate.
    pub scale: T,
}

impl<'c, T: Lanes> Deletion<'_, 'c, T> {
    /// `raised` has room for each member's `v'`.
    pub fn delete(
        &self,
        influences: &mut [T],
        (raised, [by_cluster, wide, by_level]): (&mut [T], [&mut Vec<T>; 3]),
        worker: &mut Worker<T>,
        threads: Threads,
    ) -> Result<(Jackknife<T>, UnitPairs<'c, T>)> {
        let Self {
            sample,
            clusters,
            scale,
            ..
        } = *self;
        let (zero, count) = (sample.rows.zero, self.levels.len() as f64);
        let sums = zero.table::<4>(by_cluster, clusters.slots())?;
        self.sum_inside(raised, sums, worker, threads)?;
        for (influence, &[pairs, ..]) in influences.iter_mut().zip(&*sums) {
            *influence = pairs;
        }
        // A continuous outcome ends here, rather than after a pass for every few rows.
        if influences
            .iter()
            .flat_map(T::lanes)
            .any(|pairs| !pairs.is_nan())
        {
            if T::COUNT == 1 && self.levels.len() > 4 {
                self.add_changes::<8>(raised, influences, [wide, by_level], threads)?;
            } else {
                self.add_changes::<4>(raised, influences, [wide, by_level], threads)?;
            }
        }
        zero.run(inlined!(|| {
            let mut squares = zero;
            for (cluster, &[_, deleted, _, size]) in sums.iter().enumerate() {
                // The terms that cancel pair the weight deleted with all weights, at distances of up
                // to the number of levels. Their error grows with their number.
                let terms = deleted * (deleted + count) * count * scale;
                let (mut change, mut noise) = (
                    influences[cluster] * scale,
                    terms * (size * (1.0 / 32.0) + 1.0) * ROUNDING,
                );
                let is_heavy = deleted.is_above(HEAVY * count) & scale.is_above(0.0);
                if T::any(is_heavy) {
                    threads.check()?;
                    change = T::select(
                        is_heavy,
                        self.without(cluster, by_level)? - self.estimate,
                        change,
                    );
                    noise = T::select(is_heavy, sample.drift() * 2.0, noise);
                }
                influences[cluster] = change;
                squares =
                    squares + (noise * noise).only_if(Jackknife::has_unit(clusters.count, cluster));
            }
            // Running sums of weights, unlike those of counts, gather rounding errors.
            let noise = (if sample.weights.is_some() {
                squares * sample.n
            } else {
                squares
            })
            .sqrt();
            let of_cluster = inlined!(|cluster: usize| powers(sums[cluster][2], zero.splat(1.0)));
            let (pair_weights, total) = (
                PairWeights(sum(zero, sums.len(), threads, of_cluster)?),
                zero.splat(2.0),
            );
            Ok((
                Jackknife::of(influences, clusters.count, noise, threads)?,
                UnitPairs {
                    clusters,
                    pair_weights,
                    total,
                },
            ))
        }))
    }

    /// Finds each member's `v'`, which is NaN if its level goes with it. Sums by cluster its own
    /// pairs, those `v'`, all its pairs, and its rows.
    fn sum_inside(
        &self,
        mut raised: &mut [T],
        mut sums: &mut [[T; 4]],
        worker: &mut Worker<T>,
        threads: Threads,
    ) -> Result<()> {
        let (zero, parts) = (self.sample.rows.zero, self.clusters.parts());
        let tasks = parts.map(|(span, ids)| {
            (
                take(&mut raised, span.len()),
                take(&mut sums, ids.len()),
                span,
                ids.start,
            )
        });
        threads.each(tasks, worker, |worker, (raised, sums, span, first)| {
            zero.run(inlined!(|| {
                let (members, [scores, pairs]) =
                    (self.clusters.members.span(span), &mut worker.scores);
                let (scores, pairs) = (
                    zero.resized(scores, raised.len())?,
                    zero.resized(pairs, raised.len())?,
                );
                Span::of_segments(members).sweep(
                    Partners::Sum,
                    false,
                    &mut worker.peers.sums(&members)?,
                    raised,
                )?;
                for (at, &entry) in members.entries.iter().enumerate() {
                    let ([per_weight, total, level_units], mass) =
                        (zero.gather_row(self.levels, entry), members.mass(at));
                    let left = (total - raised[at] - mass).at_least(total * f64::EPSILON);
                    raised[at] = (mass / left)
                        .defined_if(level_units.is_above(1.0))
                        .only_if(mass.is_above(0.0));
                    pairs[at] = mass * per_weight;
                }
                let inside = Span::of_segments(Rows {
                    masses: Some(raised),
                    ..members
                });
                inside.sweep(
                    Partners::Earlier,
                    true,
                    &mut Moments::new(zero, zero),
                    scores,
                )?;
                let terms = inlined!(|at: usize| [
                    raised[at] * scores[at],
                    raised[at],
                    pairs[at],
                    zero.splat(1.0)
                ]);
                members.segment_sums(sums, first, terms);
                Ok(())
            }))
        })?;
        Ok(())
    }

    /// The estimate without one cluster.
    #[cold]
    fn without(&self, cluster: usize, buffer: &mut Vec<T>) -> Result<T> {
        let (rows, zero) = (&self.sample.rows, self.sample.rows.zero);
        zero.run(inlined!(|| {
            let is_deleted = inlined!(|at: usize| zero
                .of(self.clusters.of_position[at])
                .equals(zero.splat(cluster as f64)));
            let kept = inlined!(|at| [rows.mass(at).only_if(!is_deleted(at))]);
            let totals = self
                .sample
                .level_sums(buffer, Threads::ALONE, kept)?
                .as_flattened();
            of_weights(
                self.sample,
                zero,
                inlined!(|at| kept(at)[0] / zero.gather(totals, rows.entries[at])),
            )
        }))
    }

    /// Adds the sum over the levels `r`, `N` at a time. Its terms come in their order, whatever `N` is.
    fn add_changes<const N: usize>(
        &self,
        raised: &[T],
        totals: &mut [T],
        [by_cluster, by_level]: [&mut Vec<T>; 2],
        threads: Threads,
    ) -> Result<()> {
        let (zero, mut member_at) = (self.sample.rows.zero, zeroed::<T::Index>(raised.len())?);
        for (member, position) in (0..).zip(self.clusters.positions.unwrap_or_default()) {
            (0..T::COUNT).for_each(|lane| *member_at[position.index(lane)].lane_mut(lane) = member);
        }
        for first in (0..self.levels.len()).step_by(N) {
            if first > 0 {
                threads.check()?;
            }
            let (sums, means) = (
                aligned_table::<T, N>(zero, by_cluster, totals.len())?,
                aligned_table::<T, N>(zero, by_level, self.levels.len())?,
            );
            let mut chunk = Chunk {
                levels: [zero; N],
                weights: [zero; N],
                len: N.min(self.levels.len() - first),
            };
            widely(
                zero,
                inlined!(|| {
                    for (at, level) in (first..first + N).enumerate() {
                        chunk.levels[at] = zero.splat(level as f64);
                        chunk.weights[at] =
                            self.levels.get(level).map_or(zero, |&[_, total, _]| total);
                    }
                    chunk.sum_by_position(self, (raised, &member_at), sums, means);
                }),
            );
            self.clusters
                .each(totals, &mut (), threads, |(), span, first, totals| {
                    let members = self.clusters.members.span(span.clone());
                    widely(
                        zero,
                        inlined!(|| chunk.add_by_cluster(
                            (members, &raised[span]),
                            [sums, means],
                            totals,
                            first
                        )),
                    );
                    Ok(())
                })?;
        }
        Ok(())
    }
}

/// A table of zeros that starts a cache line, so that no row straddles two.
fn aligned_table<T: Lanes, const N: usize>(
    zero: T,
    buffer: &mut Vec<T>,
    len: usize,
) -> Result<&mut [[T; N]]> {
    let cells = zero.table::<1>(buffer, len * N + line_slack::<T>())?;
    Ok(line_aligned(cells.as_flattened_mut(), len * N)
        .as_chunks_mut()
        .0)
}

/// One dataset's levels are a vector too, which takes the processor's instructions.
#[inline(always)]
fn widely<T: Lanes, R>(zero: T, work: impl FnOnce() -> R) -> R {
    if T::COUNT == 1 {
        vectorized!(work())
    } else {
        zero.run(work)
    }
}

/// Some of the levels `r`, of which the first `len` exist, and their weights.
#[derive(Clone, Copy)]
struct Chunk<T, const N: usize> {
    levels: [T; N],
    weights: [T; N],
    len: usize,
}

impl<T: Lanes, const N: usize> Chunk<T, N> {
    /// A row's mass at its own level, and 0 at the others.
    #[inline(always)]
    fn at_level(&self, level: T, mass: T) -> [T; N] {
        mapped(
            self.levels,
            inlined!(|other: T| mass.only_if(other.equals(level))),
        )
    }

    /// Finds `A` by cluster and `Ḡ` by level.
    #[inline(always)]
    fn sum_by_position(
        self,
        all: &Deletion<T>,
        (raised, member_at): (&[T], &[T::Index]),
        sums: &mut [[T; N]],
        means: &mut [[T; N]],
    ) {
        let (rows, zero, cluster_at) = (
            all.sample.rows,
            all.sample.rows.zero,
            all.clusters.of_position,
        );
        // The weight at each level before the current value, and up to its end.
        let (mut before, mut through) = ([zero; N], [zero; N]);
        for (at, &cluster) in cluster_at.iter().enumerate() {
            if let (1, Some(ahead)) = (T::COUNT, cluster_at.get(at + AHEAD)) {
                prefetch(sums.as_ptr().wrapping_add(ahead.index(0)).cast::<T>(), 1);
                prefetch(
                    raised.as_ptr().wrapping_add(member_at[at + AHEAD].index(0)),
                    1,
                );
            }
            let (mut is_open, mut next) = (!rows.is_tied(at), at);
            for level in 0..N {
                before[level] = T::select(is_open, through[level], before[level]);
            }
            while T::any(is_open) {
                through = added(
                    through,
                    self.at_level(rows.level(next), rows.mass(next).only_if(is_open)),
                );
                next += 1;
                is_open = is_open & rows.is_tied(next);
            }
            let (raised, mut scores) = (zero.gather(raised, member_at[at]), [zero; N]);
            let (own, mass) = (rows.level(at), rows.mass(at));
            for level in 0..N {
                let balance = before[level] + through[level] - self.weights[level];
                scores[level] = (own - self.levels[level]) * balance;
            }
            T::scatter_add(
                means,
                rows.entries[at],
                mapped(scores, inlined!(|score: T| score * mass)),
            );
            T::scatter_add(
                sums,
                cluster,
                mapped(scores, inlined!(|score: T| score * raised)),
            );
        }
        for (sums, &[_, total, _]) in means.iter_mut().zip(all.levels) {
            *sums = mapped(*sums, inlined!(|sum: T| sum / total));
        }
    }

    /// Adds these levels' terms to the `totals` of the clusters from `first` on.
    #[inline(always)]
    fn add_by_cluster(
        self,
        (members, raised): (Rows<T>, &[T]),
        [sums, means]: [&[[T; N]]; 2],
        totals: &mut [T],
        first: usize,
    ) {
        let zero = members.zero;
        let reciprocals = mapped(self.weights, inlined!(|weight| zero.splat(1.0) / weight));
        let (mut mean_sums, mut deleted) = ([zero; N], [zero; N]);
        for (at, &cluster) in members.segments.unwrap_or_default().iter().enumerate() {
            let at_row = zero.gather_row(means, members.entries[at]);
            mean_sums = added(
                mean_sums,
                mapped(at_row, inlined!(|mean: T| mean * raised[at])),
            );
            deleted = added(deleted, self.at_level(members.level(at), members.mass(at)));
            let is_last = members.is_edge(at + 1) | zero.mask(at + 1 == raised.len());
            if !T::any(is_last) {
                continue;
            }
            let mut terms = zero.gather_row(sums, cluster);
            for (level, term) in terms.iter_mut().enumerate() {
                let (weight, half) = (self.weights[level], mean_sums[level] * 0.5);
                *term = half * reciprocals[level]
                    + (half - *term) / (weight - deleted[level]).at_least(weight * f64::EPSILON);
            }
            let mut total = zero.by_lane(inlined!(
                |lane| totals[cluster.index(lane) - first].lanes()[lane]
            ));
            for &term in &terms[..self.len] {
                total = T::select(is_last, total + term, total);
            }
            T::scatter(totals.as_chunks_mut().0, cluster, first, [total]);
            let restart = inlined!(|sum: T| sum.only_if(!is_last));
            (mean_sums, deleted) = (mapped(mean_sums, restart), mapped(deleted, restart));
        }
    }
}
