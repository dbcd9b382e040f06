//! The sweep: a pass over rows in indicator order, which scores each against those already passed.
//!
//! A measure brings only its running sums. Weights, padding, ties, strata, clusters and resamples are
//! all data to the same pass, on one dataset or on eight.

use fearless_simd::{Simd, f64x8};

use crate::error::Result;
use crate::order::count;
use crate::runtime::lanes::{Indices, Lanes, inlined};
use crate::runtime::memory::{refill, zeroed};
use crate::runtime::simd::vectorized;
use crate::runtime::threads::{BLOCK, PARALLEL_ROWS, Team, take};
use crate::sample::{LevelWeights, Rows, Sample};

/// Opening a span takes work for every other span.
const MOST_SPANS: usize = 64;

/// How many rows ahead a tree fetches its nodes.
const AHEAD: usize = 12;

/// What a row of the datasets `T` weighs: a number of theirs, or one for each of eight resamples.
pub trait Weight<T: Lanes>: Lanes {
    fn spread(self, value: T) -> Self;
    fn spread_mask(self, mask: T::Mask) -> Self::Mask;
}

impl<T: Lanes> Weight<T> for T {
    #[inline(always)]
    fn spread(self, value: T) -> T {
        value
    }

    #[inline(always)]
    fn spread_mask(self, mask: T::Mask) -> T::Mask {
        mask
    }
}

impl<S: Simd> Weight<f64> for f64x8<S> {
    #[inline(always)]
    fn spread(self, value: f64) -> Self {
        self.splat(value)
    }

    #[inline(always)]
    fn spread_mask(self, mask: bool) -> <Self as Lanes>::Mask {
        self.mask(mask)
    }
}

/// For the earlier rows of a step whose value ends with it, or of sums that need none.
pub fn never<R>(_: usize) -> R {
    unreachable!("no earlier row is waiting")
}

/// What ends with a row.
#[derive(Clone, Copy)]
pub struct Ends<T: Lanes> {
    /// Only then do the rows of its value count against later ones, so that ties score nothing.
    pub value: T::Mask,
    /// The sums then start again.
    pub segment: T::Mask,
    /// For sums of integers, the same as all ones where the value goes on, and where the segment does.
    pub go_on: [T::Index; 2],
}

impl<T: Lanes> Ends<T> {
    /// Of a row that ties with none, in a segment that goes on.
    #[inline(always)]
    pub fn of_value(zero: T) -> Self {
        Self {
            value: zero.mask(true),
            segment: zero.mask(false),
            go_on: [T::Index::all(0), T::Index::all(u32::MAX)],
        }
    }

    /// Of the boundary before the position `later`.
    #[inline(always)]
    fn before(rows: &Rows<T>, later: usize, with_ties: bool) -> Self {
        let mut ends = Self {
            segment: rows.is_edge(later),
            ..Self::of_value(rows.zero)
        };
        if let Some(entry) = rows.entries.get(later).filter(|_| with_ties) {
            (ends.value, ends.go_on[0]) = (
                !rows.is_tied(later),
                entry.map(inlined!(|entry| (entry as i32 >> 31) as u32)),
            );
        }
        if let Some([one, other]) = rows
            .segments
            .and_then(|ids| ids.get(later.wrapping_sub(1)..=later))
        {
            for lane in 0..T::COUNT {
                *ends.go_on[1].lane_mut(lane) =
                    u32::from(one.lane(lane) == other.lane(lane)).wrapping_neg();
            }
        }
        ends
    }
}

/// Running sums over the rows that have been passed.
pub trait Sums<T: Lanes, W = T> {
    /// Scores a row against the sums, and adds it. `earlier` gives the entry and weight of the
    /// row so many steps back.
    fn step(
        &mut self,
        row: (T::Index, W),
        earlier: impl Fn(usize) -> (T::Index, W),
        ends: Ends<T>,
    ) -> W;

    fn clear(&mut self);

    /// Starts to fetch what a row will need.
    #[inline(always)]
    fn expect(&self, _entry: impl FnOnce() -> Option<T::Index>) {}

    /// Starts from a weight at each level.
    #[inline(always)]
    fn open(&mut self, rows: &Rows<T>, weight: impl Fn(usize) -> W) {
        let ends = Ends::of_value(rows.zero);
        for level in 0..rows.levels {
            self.step((T::Index::all(level as u32), weight(level)), never, ends);
        }
    }
}

/// Gives `emit` each row's weight, and its score against the earlier rows of its segment, or `backward` the later.
/// Unless `with_ties`, rows of one value count as they stand.
#[inline(always)]
pub fn pass<T: Lanes, W: Copy>(
    rows: &Rows<T>,
    (backward, with_ties): (bool, bool),
    sums: &mut impl Sums<T, W>,
    weight: impl Fn(usize) -> W,
    mut emit: impl FnMut(usize, W, W) -> Result<()>,
) -> Result<()> {
    let (entries, zero) = (rows.entries, rows.zero);
    let (first, stride) = if backward {
        (entries.len().wrapping_sub(1), usize::MAX)
    } else {
        (0, 1)
    };
    let position = inlined!(|step: usize| first.wrapping_add(step.wrapping_mul(stride)));
    let mut visit = inlined!(|step: usize, ends| {
        let own = (entries[position(step)], weight(position(step)));
        let earlier = inlined!(|back: usize| (
            entries[position(step - back)],
            weight(position(step - back))
        ));
        sums.expect(inlined!(|| entries.get(position(step + AHEAD)).copied()));
        emit(position(step), own.1, sums.step(own, earlier, ends))
    });
    if !with_ties && rows.segments.is_none() {
        for step in 0..entries.len() {
            visit(step, Ends::of_value(zero))?;
        }
        return Ok(());
    }
    for step in 0..entries.len() {
        let later = position(step) + usize::from(!backward);
        visit(step, Ends::before(rows, later, with_ties))?;
    }
    Ok(())
}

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
        // Without ties, one pass does: every row starts as a later one, and then changes sides.
        let all = self
            .weights
            .filter(|_| partners == Partners::ExactBalance && !with_ties);
        if let Some(all) = all {
            sums.open(
                rows,
                inlined!(
                    |level| self.total(&self.totals[..self.index], level) * 2.0 - all.total(level)
                ),
            );
            let emit = inlined!(|at, _, score| {
                scores[at] = score;
                Ok(())
            });
            let rows = &Rows {
                segments: None,
                ..*rows
            };
            return match rows.masses {
                None => pass(
                    rows,
                    (false, false),
                    sums,
                    inlined!(|_| rows.zero.splat(2.0)),
                    emit,
                ),
                Some(masses) => pass(
                    rows,
                    (false, false),
                    sums,
                    inlined!(|at| masses[at] * 2.0),
                    emit,
                ),
            };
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

/// Runs `work` on each span of a sample without strata and on its `scores`, as [`Team::each`] does.
/// The spans do not depend on the threads, and so neither does any rounding.
pub fn in_spans<T: Lanes, W: Default + Send>(
    sample: &Sample<T>,
    weights: LevelWeights<T>,
    mut scores: &mut [T],
    (state, team): (&mut W, Team),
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
    team.each(
        spans.iter().zip(&mut totals),
        &mut (),
        |(), (span, totals)| {
            let rows = sample.rows.span(span.clone());
            *totals = if let Some(masses) = rows.masses {
                let mut sums = Vec::new();
                Sample { rows, ..*sample }.level_sums(&mut sums, Team::ALONE, |at| [masses[at]])?;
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
    team.each(tasks, state, |state, (span, scores)| {
        work(state, span, scores)
    })?;
    Ok(())
}

/// The weight passed at a row's own level, in time that does not grow with the levels.
pub struct Peers<'a, T> {
    /// By level, the last segment to hold it and its weight there.
    table: &'a mut [[T; 2]],
    segment: T,
}

/// The memory of [`Peers`]. It numbers the segments on from use to use, and so is never cleared.
pub struct PeerTable<T> {
    cells: Vec<T>,
    used: usize,
}

impl<T> Default for PeerTable<T> {
    fn default() -> Self {
        Self {
            cells: Vec::new(),
            used: 0,
        }
    }
}

impl<T: Lanes> PeerTable<T> {
    /// Sums for up to two passes over these rows.
    #[inline(always)]
    pub fn sums(&mut self, rows: &Rows<T>) -> Result<Peers<'_, T>> {
        let segment = rows.zero.splat(self.used as f64);
        self.used += 2 * rows.entries.len() + 4;
        let table = rows
            .zero
            .resized(&mut self.cells, 2 * rows.levels)?
            .as_chunks_mut()
            .0;
        let mut peers = Peers { table, segment };
        peers.clear();
        Ok(peers)
    }
}

impl<T: Lanes> Peers<'_, T> {
    /// Whether visiting every level is quicker than fetching each lane's own.
    #[inline(always)]
    fn is_dense(&self) -> bool {
        T::COUNT > 1 && self.table.len() <= 6
    }
}

impl<T: Lanes> Sums<T> for Peers<'_, T> {
    #[inline(always)]
    fn step(
        &mut self,
        (entry, weight): (T::Index, T),
        _: impl Fn(usize) -> (T::Index, T),
        ends: Ends<T>,
    ) -> T {
        if self.is_dense() {
            let (level, mut asking, mut own) =
                (weight.of(entry), weight.splat(0.0), weight.splat(0.0));
            for [_, passed] in &mut *self.table {
                let is_own = level.equals(asking);
                own = T::select(is_own, *passed, own);
                *passed = (*passed + weight.only_if(is_own)).only_if(!ends.segment);
                asking = asking + 1.0;
            }
            return own;
        }
        let [segment, passed] = weight.gather_row(self.table, entry);
        let passed = T::choose(segment.equals(self.segment), passed, weight.splat(0.0));
        T::scatter(self.table, entry, 0, [self.segment, passed + weight]);
        self.segment = self.segment + T::choose(ends.segment, weight.splat(1.0), weight.splat(0.0));
        passed
    }

    #[inline(always)]
    fn clear(&mut self) {
        self.segment = self.segment + 1.0;
        if self.is_dense() {
            self.table.fill([self.segment.splat(0.0); 2]);
        }
    }
}
