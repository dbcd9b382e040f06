//! P_K without each cluster in turn. A cluster's own pairs are a second sweep, with clusters as strata.

use std::ops::Range;

use super::swept::Sweep;
use super::tree::Higher;
use super::{Scored, Swept, Totals, runs, split};
use crate::error::{Error, Result};
use crate::inference::{Jackknife, ROUNDING};
use crate::measures::Worker;
use crate::runtime::lanes::{Indices, Lanes, inlined, powers};
use crate::runtime::memory::resized;
use crate::runtime::sums::{Values, sum};
use crate::runtime::threads::Threads;
use crate::sample::{Clusters, PairWeights, Pooling, Rows, Sample, UnitPairs};
use crate::sweep::{Partners, Span};

pub fn delete<'a, T: Swept>(
    sample: &Sample<T>,
    (scored, totals): (&Scored<T>, &Totals<T>),
    clusters: &'a Clusters<'a, T>,
    influences: &mut [T],
    (buffer, worker): (&mut Vec<T>, &mut Worker<T>),
    threads: Threads,
) -> Result<(Jackknife<T>, UnitPairs<'a, T>)> {
    let zero = sample.rows.zero;
    let is_nested = zero.run(inlined!(|| nests_strata(sample, clusters)));
    let any_crosses = zero.run(inlined!(|| T::any(!is_nested)));
    if any_crosses && sample.pooling != Pooling::Pairs {
        return Err(Error::StrataCrossClusters);
    }
    // By cluster: the sum over its rows, and that over the pairs inside it.
    let tables = zero.resized(buffer, 4 * clusters.slots())?;
    // Whole numbers of partners are the same for every indicator.
    let are_known =
        !clusters.is_new && sample.weights.is_none() && sample.pooling == Pooling::Pairs;
    if let Some(runs) = &clusters.runs {
        runs::add_up(
            sample,
            runs,
            scored.scores,
            (tables, &mut worker.segments),
            !are_known,
        )?;
    }
    let (scores, partners) = tables.as_chunks_mut::<2>().0.split_at_mut(clusters.slots());
    let rounds = [
        (Higher::Against, Values::Each(&*scored.scores), &mut *scores),
        (Higher::Alike, scored.partners(sample), &mut *partners),
    ];
    let needed = if clusters.runs.is_some() {
        0
    } else {
        2 - usize::from(are_known)
    };
    for (higher, values, table) in rounds.into_iter().take(needed) {
        clusters.each(table, worker, threads, |worker, span, first, table| {
            let round = Round {
                sample,
                clusters,
                span,
                first,
            };
            round.add_up(values, any_crosses.then_some(higher), table, worker)
        })?;
    }
    zero.run(inlined!(|| {
        // A pair inside the cluster is among those of both its rows, but is lost only once.
        let lost = inlined!(|[all, inside]: [T; 2]| all - T::select(is_nested, all * 0.5, inside));
        let mut squares = zero;
        for ((influence, &score), &partners) in influences.iter_mut().zip(&*scores).zip(&*partners)
        {
            let size;
            [*influence, size, _] =
                totals.influence(split(lost(score), lost(partners), totals.drift * 4.0));
            squares = squares + size * size;
        }
        let of_cluster = inlined!(|cluster: usize| powers(partners[cluster][0], zero.splat(1.0)));
        let pair_weights = PairWeights(sum(zero, partners.len(), threads, of_cluster)?);
        let total = T::select(is_nested, zero.splat(1.0), zero.splat(2.0));
        let jackknife = Jackknife::of(
            influences,
            clusters.count,
            squares.sqrt() * ROUNDING,
            threads,
        )?;
        Ok((
            jackknife,
            UnitPairs {
                clusters,
                pair_weights,
                total,
            },
        ))
    }))
}

/// Some of the members, from the cluster `first` on.
struct Round<'a, T: Lanes> {
    sample: &'a Sample<'a, T>,
    clusters: &'a Clusters<'a, T>,
    span: Range<usize>,
    first: usize,
}

impl<T: Swept> Round<'_, T> {
    /// Sums the rows' `values` by cluster, and those that a sweep `inside` each cluster gives.
    fn add_up(
        &self,
        values: Values<T>,
        inside: Option<Higher>,
        table: &mut [[T; 2]],
        worker: &mut Worker<T>,
    ) -> Result<()> {
        let Self {
            sample,
            clusters,
            span,
            first,
        } = self;
        let (members, zero, [gathered, within]) = (
            clusters.members.span(span.clone()),
            sample.rows.zero,
            &mut worker.scores,
        );
        let (gathered, within) = (
            zero.resized(gathered, span.len())?,
            zero.resized(within, span.len())?,
        );
        if let Some(higher) = inside {
            let mut rows = members;
            if let (Some(strata), Some(positions)) = (sample.rows.segments, clusters.positions) {
                rows.segments = Some(parted(
                    &members,
                    strata,
                    &positions[span.clone()],
                    &mut worker.segments,
                )?);
            }
            let sweeps = &mut [Sweep(higher, Partners::Earlier, within)];
            T::sweep(
                Span::of_segments(rows),
                sample.weights.is_none(),
                sweeps,
                &mut worker.trees,
            )?;
        }
        zero.run(inlined!(|| {
            // Fetching scattered values in a loop of its own keeps many fetches under way.
            let values = match (values, clusters.positions) {
                (Values::Each(values), Some(positions)) => {
                    for (value, &position) in gathered.iter_mut().zip(&positions[span.clone()]) {
                        *value = zero.gather(values, position);
                    }
                    Values::Each(gathered)
                }
                (Values::Each(values), None) => Values::Each(&values[span.clone()]),
                (Values::Indexed(levels, _), _) => Values::Indexed(levels, members.entries),
                (same, _) => same,
            };
            table.fill([zero; 2]);
            let terms = inlined!(|at| [
                members.mass(at) * values.at(at),
                members.mass(at) * within[at]
            ]);
            members.segment_sums(table, *first, terms);
        }));
        Ok(())
    }
}

/// Whether there are strata, each of which lies inside one cluster.
#[inline(always)]
fn nests_strata<T: Lanes>(sample: &Sample<T>, clusters: &Clusters<T>) -> T::Mask {
    let mut is_nested = sample.rows.zero.mask(sample.rows.segments.is_some());
    if sample.rows.segments.is_some() && clusters.positions.is_some() {
        let by_cluster = Rows {
            segments: Some(clusters.of_position),
            ..sample.rows
        };
        for at in 1..sample.rows.entries.len() {
            is_nested = is_nested & (sample.rows.is_edge(at) | !by_cluster.is_edge(at));
        }
    }
    is_nested
}

/// Segments for the members of clusters that also end where their strata do.
fn parted<'a, T: Lanes>(
    members: &Rows<T>,
    strata: &[T::Index],
    positions: &[T::Index],
    buffer: &'a mut Vec<u32>,
) -> Result<&'a [T::Index]> {
    let segments: &mut [T::Index] =
        bytemuck::cast_slice_mut(resized(buffer, positions.len() * T::COUNT)?);
    let clusters = members.segments.unwrap_or_default();
    for lane in 0..T::COUNT {
        let (mut last, mut segment) = ((0, 0), 0);
        for (at, slot) in segments.iter_mut().enumerate() {
            let both = (
                clusters[at].lane(lane),
                strata[positions[at].index(lane)].lane(lane),
            );
            segment += u32::from(std::mem::replace(&mut last, both) != both);
            *slot.lane_mut(lane) = segment;
        }
    }
    Ok(segments)
}
