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

/// Puts the words at eight places in order by pairs, without leaving the registers in between. The
/// places are `STRIDE` apart in two halves, so that their addresses are constants.
macro_rules! exchange {
    ($simd:expr, $halves:expr, $($low:literal $high:literal),+) => {{
        let (lower, upper): (&mut [Words], &mut [Words]) = $halves;
        let halves = [&mut lower[..=3 * STRIDE], &mut upper[..=3 * STRIDE]];
        let mut tile = [u32x8::splat($simd, 0); 8];
        for (at, vector) in tile.iter_mut().enumerate() {
            *vector = u32x8::load_array_ref($simd, &halves[at / 4][at % 4 * STRIDE].0);
        }
        $((tile[$low], tile[$high]) = (tile[$low].min(tile[$high]), tile[$low].max(tile[$high]));)+
        for (at, vector) in tile.iter().enumerate() {
            vector.store_array(&mut halves[at / 4][at % 4 * STRIDE].0);
        }
    }};
}

/// A bitonic network, three of whose stages are taken at a time. Every exchange moves the smaller
/// word down, so those that would meet only the padding are left out.
#[inline(always)]
pub fn sort<S: Simd>(simd: S, words: &mut [Words; LONGEST], len: usize) {
    const STRIDE: usize = 1;
    let words = &mut words[..len.next_power_of_two().max(8)];
    words[len..].fill(Words([u32::MAX; WIDTH]));
    for tile in words.chunks_exact_mut(8).take(len.div_ceil(8)) {
        exchange!(simd, tile.split_at_mut(4), 0 2, 1 3, 4 6, 5 7, 0 4, 1 5, 2 6, 3 7, 0 1, 2 3, 4 5, 6 7, 2 4, 3 5, 1 4, 3 6, 1 2, 3 4, 5 6);
    }
    merge::<S, 2, 0>(simd, words, len);
    merge::<S, 4, 0>(simd, words, len);
    merge::<S, 8, 0>(simd, words, len);
    merge::<S, 16, 2>(simd, words, len);
    merge::<S, 32, 4>(simd, words, len);
    merge::<S, 64, 8>(simd, words, len);
}

/// Merges sorted runs of four strides in pairs. `NEXT` is the stride of the second three stages, if
/// more than six are needed.
#[inline(always)]
fn merge<S: Simd, const STRIDE: usize, const NEXT: usize>(
    simd: S,
    words: &mut [Words],
    len: usize,
) {
    let runs = len.saturating_sub(4 * STRIDE).div_ceil(8 * STRIDE);
    for run in words.chunks_exact_mut(8 * STRIDE).take(runs) {
        let (lower, upper) = run.split_at_mut(4 * STRIDE);
        for offset in 0..STRIDE {
            exchange!(simd, (&mut lower[offset..], &mut upper[STRIDE - 1 - offset..]), 0 7, 1 6, 2 5, 3 4, 0 2, 1 3, 4 6, 5 7, 0 1, 2 3, 4 5, 6 7);
        }
    }
    let len = len.min(runs * 8 * STRIDE);
    if NEXT > 0 {
        halve::<S, NEXT>(simd, words, len);
    }
    halve::<S, 1>(simd, words, len);
}

/// Three stages of a merge, each over half the distance of the one before.
#[inline(always)]
fn halve<S: Simd, const STRIDE: usize>(simd: S, words: &mut [Words], len: usize) {
    for run in words
        .chunks_exact_mut(8 * STRIDE)
        .take(len.div_ceil(8 * STRIDE))
    {
        let (lower, upper) = run.split_at_mut(4 * STRIDE);
        for offset in 0..STRIDE {
            exchange!(simd, (&mut lower[offset..], &mut upper[offset..]), 0 4, 1 5, 2 6, 3 7, 0 2, 1 3, 4 6, 5 7, 0 1, 2 3, 4 5, 6 7);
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
