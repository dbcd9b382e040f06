//! Sorts eight short datasets at once, one in each lane of a vector.

use fearless_simd::{f64x8, i64x8, prelude::*};

use crate::runtime::simd::{WIDTH, Words};

/// Set in every word. As floats the words are then finite and in their own order, and every
/// processor has a minimum and a maximum of floats. The bits below it are free.
pub const MARK: i64 = 1 << 61;

/// Batcher's odd-even merge sort, as the pairs of positions to put in order.
#[derive(Default)]
pub struct Network {
    pairs: Vec<[u16; 2]>,
}

/// The most positions that a network sorts.
pub const LONGEST: usize = 512;

impl Network {
    pub fn is_empty(&self) -> bool {
        self.pairs.is_empty()
    }

    pub fn new(len: usize) -> Self {
        let mut pairs = Vec::new();
        for run_bits in 0..len.next_power_of_two().ilog2() {
            for distance in (0..=run_bits).rev().map(|bits| 1 << bits) {
                let end = len.saturating_sub(distance);
                for first in (distance % (1 << run_bits)..end).step_by(2 * distance) {
                    if (first ^ (first + distance)) >> run_bits < 2 {
                        let lows = first..end.min(first + distance);
                        pairs.extend(lows.map(|low| [low as u16, (low + distance) as u16]));
                    }
                }
            }
        }
        Self { pairs }
    }

    /// `order` gives the lesser and the greater of two words in each lane.
    #[inline(always)]
    pub fn sort<W: Copy>(&self, words: &mut [W; LONGEST], order: impl Fn(W, W) -> [W; 2]) {
        for &[low, high] in &self.pairs {
            let (low, high) = (usize::from(low) % LONGEST, usize::from(high) % LONGEST);
            [words[low], words[high]] = order(words[low], words[high]);
        }
    }
}

/// Orders words that have the [`MARK`].
#[inline(always)]
pub fn order_marked<S: Simd>(simd: S, one: Words, other: Words) -> [Words; 2] {
    let (one, other): (f64x8<S>, f64x8<S>) = (one.get(simd).bitcast(), other.get(simd).bitcast());
    [
        Words::of::<S>(one.min(other).bitcast()),
        Words::of::<S>(one.max(other).bitcast()),
    ]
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
