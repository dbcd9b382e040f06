//! Each row's score and partners, in the whole sample or inside its stratum.

use super::swept::{Sweep, Swept};
use super::tree::Higher;
use crate::error::Result;
use crate::measures::Worker;
use crate::runtime::lanes::{Indices, Lanes, inlined};
use crate::runtime::sums::Values;
use crate::runtime::threads::{BLOCK, Threads, take};
use crate::sample::{LevelWeights, Pooling, Sample};
use crate::sweep::{Partners, Span, in_spans};

pub struct Scored<'a, T> {
    pub scores: &'a mut [T],
    /// By position with strata, and else by level; empty if every row has a level to itself.
    partners: &'a mut [T],
}

impl<'a, T: Swept> Scored<'a, T> {
    pub fn new(
        sample: &Sample<T>,
        weights: LevelWeights<T>,
        [scores, partners]: [&'a mut Vec<T>; 2],
        worker: &mut Worker<T>,
        threads: Threads,
    ) -> Result<Self> {
        let (rows, are_counts) = (&sample.rows, sample.weights.is_none());
        let scores = rows.zero.resized(scores, rows.entries.len())?;
        if rows.segments.is_none() {
            let way = if are_counts && !sample.has_many_ties() {
                Partners::ExactBalance
            } else {
                Partners::Balance
            };
            in_spans(
                sample,
                weights,
                scores,
                (worker, threads),
                |worker, span, scores| {
                    T::sweep(
                        span,
                        are_counts,
                        &mut [Sweep(Higher::Against, way, scores)],
                        &mut worker.trees,
                    )
                },
            )?;
            let partners = rows.zero.resized(
                partners,
                if sample.has_own_levels() {
                    0
                } else {
                    rows.levels
                },
            )?;
            rows.zero
                .run(inlined!(|| other_levels(rows.zero, &weights, partners)));
            return Ok(Self { scores, partners });
        }
        let partners = rows.zero.resized(partners, scores.len())?;
        let mut rests = [&mut *scores, &mut *partners];
        let tasks = rows
            .spans(BLOCK)
            .map(|span| (rests.each_mut().map(|rest| take(rest, span.len())), span));
        threads.each(tasks, worker, |worker, ([scores, partners], span)| {
            let sweeps = &mut [
                Sweep(Higher::Against, Partners::Balance, scores),
                Sweep(Higher::Alike, Partners::Sum, partners),
            ];
            T::sweep(
                Span::of_segments(rows.span(span)),
                are_counts,
                sweeps,
                &mut worker.trees,
            )
        })?;
        Ok(Self { scores, partners })
    }
}

impl<T: Lanes> Scored<'_, T> {
    #[inline(always)]
    pub fn partners<'b>(&'b self, sample: &Sample<'b, T>) -> Values<'b, T> {
        match sample.rows.segments {
            Some(_) => Values::Each(self.partners),
            None if self.partners.is_empty() => Values::Same(sample.n - 1.0),
            None => Values::Indexed(self.partners, sample.rows.entries),
        }
    }

    /// Scales each stratum's pairs to the weight that it is to have, and keeps the factors.
    pub fn average(&mut self, sample: &Sample<T>, factors: &mut Vec<T>) -> Result<()> {
        let (rows, strata) = (&sample.rows, sample.rows.segments.unwrap_or_default());
        let count = strata
            .last()
            .and_then(|last| (0..T::COUNT).map(|lane| last.index(lane) + 1).max());
        let table = rows.zero.table::<2>(factors, count.unwrap_or(0))?;
        rows.zero.run(inlined!(|| {
            let terms = inlined!(|at| [rows.mass(at) * self.partners[at], rows.mass(at)]);
            rows.segment_sums(table, 0, terms);
            for [pairs, mass] in &mut *table {
                let weight = if sample.pooling == Pooling::Rows {
                    *mass
                } else {
                    mass.splat(1.0)
                };
                *pairs = (weight / *pairs).only_if(pairs.is_above(0.0));
            }
            for (at, &stratum) in strata.iter().enumerate() {
                let [factor, _] = rows.zero.gather_row(table, stratum);
                self.scores[at] = self.scores[at] * factor;
                self.partners[at] = self.partners[at] * factor;
            }
        }));
        Ok(())
    }
}

/// Taking a level from the total instead would lose all others if it is much the heaviest.
#[inline(always)]
fn other_levels<T: Lanes>(zero: T, weights: &LevelWeights<T>, partners: &mut [T]) {
    let (mut below, mut above) = (zero, zero);
    for (level, partners) in partners.iter_mut().enumerate() {
        (*partners, below) = (below, below + weights.total(level));
    }
    for (level, partners) in partners.iter_mut().enumerate().rev() {
        (*partners, above) = (*partners + above, above + weights.total(level));
    }
}
