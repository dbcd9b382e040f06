//! Sweeps a long sample in spans, each of which starts from the totals of the others.

use super::{Sums, pass};
use crate::error::Result;
use crate::order::{count, next_ties};
use crate::runtime::lanes::{Lanes, inlined};
use crate::runtime::memory::{refill, zeroed};
use crate::runtime::simd::vectorized;
use crate::runtime::threads::{BLOCK, PARALLEL_ROWS, Threads, take};
use crate::sample::{LevelWeights, Rows, Sample};

/// Opening a span takes work for every other span.
const MOST_SPANS: usize = 64;

/// Which of a row's partners a sweep scores.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Partners {
    Earlier,
    /// The later ones count as the earlier.
    Sum,
    /// The later ones count against the earlier.
    Balance,
    /// The same, where the sums are exact and so may take later rows off again.
    ExactBalance,
}

/// Consecutive rows of a sample that split no group of ties.
#[derive(Clone, Copy)]
pub struct Span<'a, T: Lanes> {
    pub rows: Rows<'a, T>,
    /// The weight at each level of the whole sample; `None` if the span holds whole segments.
    weights: Option<LevelWeights<'a, T>>,
    /// That of each span; empty if this is the only one.
    totals: &'a [Totals<T>],
    index: usize,
}

/// A span's rows or weight at each level.
enum Totals<T> {
    Counts(Vec<u32>),
    Weights(Vec<T>),
}

impl<'a, T: Lanes> Span<'a, T> {
    pub fn of_segments(rows: Rows<'a, T>) -> Self {
        Self {
            rows,
            weights: None,
            totals: &[],
            index: 0,
        }
    }

    /// The same rows, with their levels numbered otherwise.
    pub fn with_rows(self, rows: Rows<'a, T>) -> Self {
        Self { rows, ..self }
    }

    #[inline(always)]
    fn total(&self, spans: &[Totals<T>], level: usize) -> T {
        let mut total = self.rows.zero;
        for span in spans {
            total = match span {
                Totals::Counts(counts) => total + f64::from(counts[level]),
                Totals::Weights(weights) => total + weights[level],
            };
        }
        total
    }

    /// Writes each row's score.
    #[inline(always)]
    pub fn sweep(
        &self,
        partners: Partners,
        with_ties: bool,
        sums: &mut impl Sums<T>,
        scores: &mut [T],
    ) -> Result<()> {
        let (rows, scores) = (&self.rows, &mut scores[..self.rows.entries.len()]);
        let with_ties = with_ties && rows.has_ties();
        // Lanes differ in their ties, which then takes two passes.
        if let Some(all) = self.weights
            && partners == Partners::ExactBalance
            && (T::COUNT == 1 || !with_ties)
        {
            let before = &self.totals[..self.index];
            sums.open(
                rows,
                inlined!(|level| self.total(before, level) * 2.0 - all.total(level)),
            );
            return change_sides(rows, T::COUNT == 1 && with_ties, sums, scores);
        }
        let sign = if partners == Partners::Sum { 1.0 } else { -1.0 };
        for backward in [false, true] {
            let outside = if backward {
                self.totals.get(self.index + 1..).unwrap_or_default()
            } else {
                &self.totals[..self.index]
            };
            if !outside.is_empty() {
                sums.open(rows, inlined!(|level| self.total(outside, level)));
            }
            let emit = inlined!(|at, _, score: T| {
                scores[at] = if backward {
                    scores[at] + score * sign
                } else {
                    score
                };
                Ok(())
            });
            pass(
                rows,
                (backward, with_ties),
                sums,
                inlined!(|at| rows.mass(at)),
                emit,
            )?;
            if partners == Partners::Earlier {
                break;
            }
            sums.clear();
        }
        Ok(())
    }
}

/// One pass, in which every row starts as a later one and then changes sides. Rows that tie go half
/// way together, and are scored there.
#[inline(always)]
fn change_sides<T: Lanes>(
    rows: &Rows<T>,
    with_ties: bool,
    sums: &mut impl Sums<T>,
    scores: &mut [T],
) -> Result<()> {
    let (len, mut start) = (scores.len(), 0);
    let entries: &[u32] = bytemuck::cast_slice(rows.entries);
    while start < len {
        let tied = if with_ties {
            next_ties(entries, start)
        } else {
            len..len
        };
        // The rows before the ties go all the way; the ties go half, stand, and go the rest.
        for stage in 0..if tied.is_empty() { 1 } else { 4 } {
            let span = if stage == 0 {
                start..tied.start
            } else {
                tied.clone()
            };
            let (way, scores) = (
                rows.zero.splat([2.0, 1.0, 0.0, 1.0][stage]),
                &mut scores[span.clone()],
            );
            let rows = &Rows {
                segments: None,
                ..rows.span(span)
            };
            let emit = inlined!(|at, _, score| {
                if stage < 3 {
                    scores[at] = score;
                }
                Ok(())
            });
            match rows.masses {
                None => pass(rows, (false, false), sums, inlined!(|_| way), emit),
                Some(masses) => pass(
                    rows,
                    (false, false),
                    sums,
                    inlined!(|at| masses[at] * way),
                    emit,
                ),
            }?;
        }
        start = tied.end;
    }
    Ok(())
}

/// Runs `work` on each span of a sample without strata and on its `scores`, as [`Threads::each`] does.
/// The spans do not depend on the threads, and so neither does any rounding.
pub fn in_spans<T: Lanes, W: Default + Send>(
    sample: &Sample<T>,
    weights: LevelWeights<T>,
    mut scores: &mut [T],
    (state, threads): (&mut W, Threads),
    work: impl Fn(&mut W, Span<T>, &mut [T]) -> Result<()> + Sync,
) -> Result<()> {
    let Rows {
        entries, levels, ..
    } = sample.rows;
    let whole = Span {
        weights: Some(weights),
        ..Span::of_segments(sample.rows)
    };
    if T::COUNT > 1 || entries.len() < PARALLEL_ROWS || sample.counts.is_some() {
        return work(state, whole, scores);
    }
    let wanted = (entries.len() / BLOCK)
        .min((entries.len() / levels).isqrt())
        .clamp(2, MOST_SPANS);
    let (mut spans, mut totals) = (Vec::new(), Vec::new());
    refill(
        &mut spans,
        sample.rows.spans(entries.len().div_ceil(wanted)),
    )?;
    refill(
        &mut totals,
        spans.iter().map(|_| Totals::Counts(Vec::new())),
    )?;
    threads.each(
        spans.iter().zip(&mut totals),
        &mut (),
        |(), (span, totals)| {
            let rows = sample.rows.span(span.clone());
            *totals = if let Some(masses) = rows.masses {
                let mut sums = Vec::new();
                Sample { rows, ..*sample }
                    .level_sums(&mut sums, Threads::ALONE, |at| [masses[at]])?;
                Totals::Weights(sums)
            } else {
                let mut counts = zeroed(levels)?;
                vectorized!(count(bytemuck::cast_slice(rows.entries), &mut counts));
                Totals::Counts(counts)
            };
            Ok(())
        },
    )?;
    let tasks = spans.iter().enumerate().map(|(index, span)| {
        let rows = sample.rows.span(span.clone());
        (
            Span {
                rows,
                totals: &totals,
                index,
                ..whole
            },
            take(&mut scores, span.len()),
        )
    });
    threads.each(tasks, state, |state, (span, scores)| {
        work(state, span, scores)
    })?;
    Ok(())
}
