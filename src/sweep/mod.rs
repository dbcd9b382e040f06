//! The sweep: a pass over rows in indicator order, which scores each against those already passed.
//!
//! A measure brings only its running sums. Weights, padding, ties, strata, clusters and resamples are
//! all data to the same pass, on one dataset or on eight.

mod peers;
mod ranker;
mod spans;

use fearless_simd::{Simd, f64x8};

pub use self::peers::PeerTable;
pub use self::ranker::{BRANCHES, Ranker};
pub use self::spans::{Partners, Span, in_spans};
use crate::error::Result;
use crate::runtime::lanes::{Indices, Lanes, inlined};
use crate::sample::Rows;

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
    // A copy stays in registers, where the original would be read anew after every store.
    let (rows, entries, zero) = (&{ *rows }, rows.entries, rows.zero);
    let (first, stride) = if backward {
        (entries.len().wrapping_sub(1), usize::MAX)
    } else {
        (0, 1)
    };
    let position = inlined!(|step: usize| first.wrapping_add(step.wrapping_mul(stride)));
    let mut visit = inlined!(|step: usize, ends| {
        let current = (entries[position(step)], weight(position(step)));
        let earlier = inlined!(|back: usize| (
            entries[position(step - back)],
            weight(position(step - back))
        ));
        sums.expect(inlined!(|| entries.get(position(step + AHEAD)).copied()));
        emit(position(step), current.1, sums.step(current, earlier, ends))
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
