//! Sorts eight short datasets at once, one in each lane of a vector.

use bytemuck::Zeroable;
use fearless_simd::{prelude::*, u32x8};

use crate::runtime::simd::WIDTH;

/// The most positions that can be sorted.
pub const LONGEST: usize = 512;

/// A word of each lane.
#[derive(Clone, Copy, Zeroable)]
#[repr(align(32))]
pub struct Words(pub [u32; WIDTH]);

/// Puts the words at eight places in order by pairs, without leaving the registers in between.
macro_rules! exchange {
    ($simd:expr, $words:expr, $place:expr, $($low:literal $high:literal),+) => {{
        let mut tile = [u32x8::splat($simd, 0); 8];
        for (at, vector) in tile.iter_mut().enumerate() {
            *vector = u32x8::load_array_ref($simd, &$words[$place(at) % LONGEST].0);
        }
        $((tile[$low], tile[$high]) = (tile[$low].min(tile[$high]), tile[$low].max(tile[$high]));)+
        for (at, vector) in tile.iter().enumerate() {
            vector.store_array(&mut $words[$place(at) % LONGEST].0);
        }
    }};
}

/// A bitonic network, three of whose stages are taken at a time. Every exchange moves the smaller
/// word down, so those that would meet only the padding are left out.
#[inline(always)]
pub fn sort<S: Simd>(simd: S, words: &mut [Words; LONGEST], len: usize) {
    let padded = len.next_power_of_two().max(8);
    words[len..padded].fill(Words([u32::MAX; WIDTH]));
    for first in (0..len).step_by(8) {
        let place = |at| first + at;
        exchange!(simd, words, place, 0 2, 1 3, 4 6, 5 7, 0 4, 1 5, 2 6, 3 7, 0 1, 2 3, 4 5, 6 7, 2 4, 3 5, 1 4, 3 6, 1 2, 3 4, 5 6);
    }
    for run in (4..=padded.ilog2()).map(|bits| 1 << bits) {
        let (mut stride, mut start) = (run / 8, 0);
        while start + run / 2 < len {
            for offset in 0..stride {
                let (first, last) = (start + offset, start + run - 1 - offset);
                let place = |at| {
                    if at < 4 {
                        first + at * stride
                    } else {
                        last - (7 - at) * stride
                    }
                };
                exchange!(simd, words, place, 0 7, 1 6, 2 5, 3 4, 0 2, 1 3, 4 6, 5 7, 0 1, 2 3, 4 5, 6 7);
            }
            start += run;
        }
        while stride > 1 {
            stride = (stride / 8).max(1);
            let mut first = 0;
            while first + stride < len.min(start) {
                let place = |at| first + at * stride;
                exchange!(simd, words, place, 0 4, 1 5, 2 6, 3 7, 0 2, 1 3, 4 6, 5 7, 0 1, 2 3, 4 5, 6 7);
                // On to the next place whose three bits at the stride are 0.
                first = ((first | (7 * stride)) + 1) & !(7 * stride);
            }
        }
    }
}

/// Lays eight datasets, which stand end to end, side by side.
#[inline(always)]
pub fn transpose<S: Simd>(simd: S, datasets: &[u32], positions: &mut [Words]) {
    let len = positions.len();
    if len < WIDTH {
        for (at, words) in positions.iter_mut().enumerate() {
            *words = Words(std::array::from_fn(|lane| datasets[lane * len + at]));
        }
        return;
    }
    // The last tile may overlap the one before.
    for start in (0..len).step_by(WIDTH).map(|start| start.min(len - WIDTH)) {
        let mut tile = [u32x8::splat(simd, 0); WIDTH];
        for (lane, vector) in tile.iter_mut().enumerate() {
            *vector = u32x8::from_slice(simd, &datasets[lane * len + start..][..WIDTH]);
        }
        for _ in 0..WIDTH.ilog2() {
            let before = tile;
            for at in 0..WIDTH / 2 {
                (tile[2 * at], tile[2 * at + 1]) = before[at].interleave(before[at + WIDTH / 2]);
            }
        }
        for (words, vector) in positions[start..][..WIDTH].iter_mut().zip(tile) {
            *words = Words(vector.to_array());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::simd::vectorized;

    #[test]
    fn every_length_is_sorted_in_every_lane() {
        for len in 0..=LONGEST {
            let word = |at: usize| {
                ((at + len) as u32)
                    .wrapping_mul(0x9E37_79B9)
                    .wrapping_pow(3)
                    >> (at % 3 * 14)
            };
            let datasets: Vec<u32> = (0..WIDTH * len).map(word).collect();
            let mut words = [Words::zeroed(); LONGEST];
            vectorized!(simd => {
                transpose(simd, &datasets, &mut words[..len]);
                sort(simd, &mut words, len);
            });
            for lane in 0..WIDTH {
                let mut expected = datasets[lane * len..][..len].to_vec();
                expected.sort_unstable();
                assert!(words[..len].iter().map(|words| words.0[lane]).eq(expected));
            }
        }
    }
}
