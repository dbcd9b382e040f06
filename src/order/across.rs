//! Sorts eight short datasets at once, one in each lane of a vector.

use fearless_simd::{f64x8, i64x8, prelude::*};

use crate::runtime::simd::{WIDTH, Words};

/// Set in every word. As floats the words are then finite and in their own order, and every
/// processor has a minimum and a maximum of floats. The bits below it are free.
pub const MARK: i64 = 1 << 61;

/// Batcher's odd-even merge sort, as the pairs of positions to put in order.
pub struct Network {
    pairs: Vec<[u8; 2]>,
}

impl Network {
    /// For up to 256 positions.
    pub fn new(len: usize) -> Self {
        let mut pairs = Vec::new();
        for run in (0..len.next_power_of_two().ilog2()).map(|bits| 1 << bits) {
            for distance in (0..=usize::ilog2(run)).rev().map(|bits| 1 << bits) {
                let lows = (distance % run..len.saturating_sub(distance))
                    .filter(|low| (low - distance % run) & distance == 0);
                let inside = lows.filter(|low| low / (2 * run) == (low + distance) / (2 * run));
                pairs.extend(inside.map(|low| [low as u8, (low + distance) as u8]));
            }
        }
        Self { pairs }
    }

    #[inline(always)]
    pub fn sort<S: Simd>(&self, simd: S, words: &mut [Words; 256]) {
        for &[low, high] in &self.pairs {
            let (low, high) = (usize::from(low), usize::from(high));
            let (one, other): (f64x8<S>, f64x8<S>) = (
                words[low].get(simd).bitcast(),
                words[high].get(simd).bitcast(),
            );
            words[low] = Words::of::<S>(one.min(other).bitcast());
            words[high] = Words::of::<S>(one.max(other).bitcast());
        }
    }
}

/// Lays eight lines, which stand end to end, side by side.
#[inline(always)]
pub fn transpose<S: Simd>(simd: S, lines: &[i64], positions: &mut [Words]) {
    let len = positions.len();
    if len < WIDTH {
        for (at, words) in positions.iter_mut().enumerate() {
            *words = Words(std::array::from_fn(|lane| lines[lane * len + at]));
        }
        return;
    }
    // The last tile may overlap the one before.
    for start in (0..len).step_by(WIDTH).map(|start| start.min(len - WIDTH)) {
        let mut tile = [i64x8::splat(simd, 0); WIDTH];
        for (lane, vector) in tile.iter_mut().enumerate() {
            *vector = i64x8::from_slice(simd, &lines[lane * len + start..][..WIDTH]);
        }
        for _ in 0..WIDTH.ilog2() {
            let before = tile;
            for at in 0..WIDTH / 2 {
                (tile[2 * at], tile[2 * at + 1]) = before[at].interleave(before[at + WIDTH / 2]);
            }
        }
        for (words, vector) in positions[start..][..WIDTH].iter_mut().zip(tile) {
            *words = Words::of(vector);
        }
    }
}
