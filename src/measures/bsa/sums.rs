//! The running sums of broad sense agreement.

use crate::error::Result;
use crate::runtime::lanes::{Lanes, inlined};
use crate::sample::{Rows, Sample};
use crate::sweep::{Ends, Sums, Weight, never, pass};

/// What the weighted pairs sum to when every level lies above the one before.
pub fn perfect_total(levels: usize) -> f64 {
    let levels = levels as f64;
    (levels * levels - 1.0) * levels / 6.0
}

/// The weight passed, and that times its levels.
#[derive(Clone, Copy)]
pub struct Moments<T, W> {
    zero: T,
    passed: [W; 2],
    /// Before the current value.
    seen: [W; 2],
}

impl<T: Lanes, W: Weight<T>> Moments<T, W> {
    #[inline(always)]
    pub fn new(zero: T, no_weight: W) -> Self {
        Self {
            zero,
            passed: [no_weight; 2],
            seen: [no_weight; 2],
        }
    }
}

impl<T: Lanes, W: Weight<T>> Sums<T, W> for Moments<T, W> {
    #[inline(always)]
    fn step(
        &mut self,
        (entry, weight): (T::Index, W),
        _: impl Fn(usize) -> (T::Index, W),
        ends: Ends<T>,
    ) -> W {
        let level = weight.spread(self.zero.of(entry));
        let score = level * self.seen[0] - self.seen[1];
        for (at, term) in [weight, weight * level].into_iter().enumerate() {
            self.passed[at] = (self.passed[at] + term).only_if(weight.spread_mask(!ends.segment));
            self.seen[at] = W::choose(
                weight.spread_mask(ends.value),
                self.passed[at],
                self.seen[at],
            );
        }
        score
    }

    #[inline(always)]
    fn clear(&mut self) {
        *self = Self::new(self.zero, self.seen[0].splat(0.0));
    }
}

/// The size of a float whose last bit is so coarse that sums of its multiples are exact up to any score.
pub fn grid(levels: usize) -> f64 {
    3.0 * (levels * levels).next_power_of_two() as f64
}

/// A value as a multiple of the last bit of `grid`, and the rest.
#[inline(always)]
pub fn split<T: Lanes>(value: T, grid: f64) -> [T; 2] {
    let high = (value + grid) - grid;
    [high, value - high]
}

/// [`Moments`] of each row's part of its level, in two halves. The greater sums exactly, where one
/// float would drift with the number of rows.
pub struct ExactMoments<'a, T> {
    reciprocals: &'a [T],
    are_counts: bool,
    grid: f64,
    halves: [Moments<T, T>; 2],
}

impl<'a, T: Lanes> ExactMoments<'a, T> {
    /// `reciprocals` are those of the levels' weights.
    #[inline(always)]
    pub fn new(sample: &Sample<T>, reciprocals: &'a [T]) -> Self {
        let zero = sample.rows.zero;
        Self {
            reciprocals,
            are_counts: sample.weights.is_none(),
            grid: grid(reciprocals.len()),
            halves: [Moments::new(zero, zero); 2],
        }
    }
}

impl<T: Lanes> Sums<T> for ExactMoments<'_, T> {
    #[inline(always)]
    fn step(
        &mut self,
        (entry, mass): (T::Index, T),
        _: impl Fn(usize) -> (T::Index, T),
        ends: Ends<T>,
    ) -> T {
        let reciprocal = mass.gather(self.reciprocals, entry);
        let [high, low] = if self.are_counts {
            let [high, low] = split(reciprocal, self.grid);
            [high * mass, low * mass]
        } else {
            split(reciprocal * mass, self.grid)
        };
        let ends = Ends {
            segment: mass.mask(false),
            ..ends
        };
        self.halves[0].step((entry, high), never, ends)
            + self.halves[1].step((entry, low), never, ends)
    }

    #[inline(always)]
    fn clear(&mut self) {
        self.halves[0].clear();
        self.halves[1].clear();
    }
}

/// The estimate alone, where each position has this `part` of its level.
#[inline(always)]
pub fn of_weights<T: Lanes, W: Weight<T>>(
    sample: &Sample<T>,
    zero: W,
    part: impl Fn(usize) -> W,
) -> Result<W> {
    let (rows, mut total) = (
        Rows {
            segments: None,
            ..sample.rows
        },
        zero,
    );
    pass(
        &rows,
        (false, rows.has_ties()),
        &mut Moments::new(rows.zero, zero),
        part,
        inlined!(|_, part, score: W| {
            total = total + part * score;
            Ok(())
        }),
    )?;
    // Perfect order either way must not miss ±1 by a rounding, nor chance 0.
    let estimate = total / perfect_total(rows.levels);
    let whole = (estimate + 0.5).floor();
    Ok(W::select(
        (estimate - whole)
            .abs()
            .is_below(zero.spread(sample.drift())),
        whole,
        estimate,
    ))
}
