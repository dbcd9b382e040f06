//! Reads a dataset's sampling weights.

use std::ops::Range;

use super::{ColumnView, PIECE, Selection};
use crate::error::{Error, Result};
use crate::runtime::memory::reserve;
use crate::runtime::simd::vectorized;
use crate::runtime::threads::{BLOCK, Threads, blocks};

/// The weights of a dataset's rows, none of which is 0.
#[derive(Clone, Copy)]
pub struct Weights<'a> {
    pub view: ColumnView<'a>,
    /// A power of two that brings the largest near 1, so that no product overflows.
    pub scale: f64,
}

/// The [`Weights::scale`] of weights whose largest this is.
pub fn scale_of(largest: f64) -> f64 {
    f64::from_bits((2046 - (largest.to_bits() >> 52)).clamp(1, 2045) << 52)
}

/// Checks the weights of the `given` rows, which `view` holds. Returns their scale, and the rows
/// whose weight is not 0.
pub fn check_weights<'a>(
    view: ColumnView,
    given: Selection<'a>,
    kept: &'a mut Vec<u32>,
    threads: Threads,
) -> Result<(f64, Selection<'a>)> {
    let each_piece = |rows: Range<usize>, take: &mut dyn FnMut(usize, &[f64])| {
        let (mut keys, mut weights) = ([0; PIECE], [0.0; PIECE]);
        for piece in blocks(rows.len(), PIECE) {
            view.read_numbers(
                rows.start + piece.start,
                &mut keys,
                &mut weights[..piece.len()],
            );
            take(rows.start + piece.start, &weights[..piece.len()]);
        }
    };
    // Floats that are not negative ascend with their bits, and all others lie above infinity.
    let extremes = |one: (u64, u64), other: (u64, u64)| (one.0.min(other.0), one.1.max(other.1));
    let of_block = |block| {
        let mut bounds = (u64::MAX, 0);
        each_piece(block, &mut |_, weights| {
            bounds = vectorized!(
                weights
                    .iter()
                    .map(|weight| (weight.to_bits(), weight.to_bits()))
                    .fold(bounds, extremes)
            );
        });
        Ok(bounds)
    };
    let (least, most) = threads.reduce(
        blocks(view.rows(), BLOCK),
        (u64::MAX, 0),
        of_block,
        extremes,
    )?;
    if most >= f64::INFINITY.to_bits() {
        return Err(Error::BadValue);
    }
    let scale = scale_of(f64::from_bits(most));
    if least > 0 {
        return Ok((scale, given));
    }
    kept.clear();
    reserve(kept, view.rows())?;
    each_piece(0..view.rows(), &mut |first, weights| {
        let positive = (first..).zip(weights).filter(|&(_, &weight)| weight > 0.0);
        kept.extend(positive.map(|(place, _)| given.row(place)));
    });
    Ok((scale, Selection::Listed(kept)))
}
