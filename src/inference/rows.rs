//! The jackknife over rows, for a measure that has a formula for deleting one.

use super::{Jackknife, ROUNDING};
use crate::error::Result;
use crate::runtime::lanes::{Lanes, powers};
use crate::runtime::sums::{Formula, Items, Values};
use crate::runtime::threads::Threads;
use crate::sample::Sample;

/// The place of each position's influence, and those influences.
pub type Listed<'a, T> = (&'a [<T as Lanes>::Index], &'a mut [T]);

/// A row's influence, the size of its terms, and two more values whose squares are to be summed.
pub trait RowInfluence<const C: usize, const K: usize> {
    /// `weight` is `None` for a row that weighs 1.
    fn of<V: Lanes>(constants: &[V; C], weight: Option<V>, figures: [V; K]) -> [V; 4];
}

/// The sums over all rows at a position, from their count and weight before its other figures.
/// Where those two are `ONES`, it takes a third less time to know so.
struct RowSums<D, const ONES: bool, const K: usize>(D);

impl<D: RowInfluence<C, K>, const ONES: bool, const C: usize, const K: usize> Formula<C, 5, 6>
    for RowSums<D, ONES, K>
{
    #[inline(always)]
    fn terms<V: Lanes>(constants: &[V; C], [count, weight, rest @ ..]: [V; 5]) -> (V, [V; 6]) {
        let (mut figures, count) = ([rest[0]; K], if ONES { count.splat(1.0) } else { count });
        figures.copy_from_slice(&rest[..K]);
        let [influence, size, one, other] = D::of(constants, (!ONES).then_some(weight), figures);
        let [first, second, third] = powers(influence, count);
        (
            influence,
            [
                first,
                second,
                third,
                count * size * size,
                count * one * one,
                count * other * other,
            ],
        )
    }
}

/// The jackknife over rows, and the sums of the two further squares. With `listed` comes a buffer.
#[inline(always)]
pub fn delete_rows<T: Lanes, const C: usize, const K: usize>(
    sample: &Sample<T>,
    influence: impl RowInfluence<C, K>,
    (constants, inputs): ([T; C], [Values<T>; K]),
    listed: Option<(Listed<T>, &mut Vec<T>)>,
    threads: Threads,
) -> Result<(Jackknife<T>, [T; 2])> {
    let (zero, len) = (sample.rows.zero, sample.rows.entries.len());
    let mut figures = [Values::Same(zero); 5];
    figures[2..2 + K].copy_from_slice(&inputs);
    let ((places, values), by_position) = match listed {
        Some((listed, buffer)) => (listed, zero.resized(buffer, len)?),
        None => Default::default(),
    };
    let mut items = Items {
        len,
        count: sample.filled(),
        constants,
        figures,
    };
    let [sums @ .., sizes, one, other] = if sample.are_ones() {
        items.sum(RowSums::<_, true, K>(influence), by_position, threads)?
    } else {
        items.figures[0] = Values::or_one(sample.counts, zero);
        items.figures[1] = Values::or_one(sample.weights, zero);
        items.sum(RowSums::<_, false, K>(influence), by_position, threads)?
    };
    for (&place, &influence) in places.iter().zip(&*by_position) {
        T::scatter(values.as_chunks_mut().0, place, 0, [influence]);
    }
    Ok((
        Jackknife::from_powers(sample.n, zero, sums, sizes.sqrt() * ROUNDING),
        [one, other],
    ))
}
