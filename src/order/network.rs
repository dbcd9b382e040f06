//! A bitonic sorting network on 32-bit words: O(n log² n) steps, but many to an instruction and
//! none that branches on the data.

use fearless_simd::prelude::*;

/// The widest vector, in words.
pub const WIDEST: usize = 16;

/// Vectors that are sorted together without leaving the registers.
pub const TILE: usize = 8;

/// A loop over the vectors of a tile. The compiler would not unroll it, and the tile would then
/// have to live in memory.
macro_rules! each {
    ($at:ident < $len:expr => $body:expr) => { each!($at, $len, $body, 0 1 2 3 4 5 6 7) };
    ($at:ident, $len:expr, $body:expr, $($index:literal)*) => {$(
        let $at: usize = std::convert::identity($index);
        if $at < $len { $body; }
    )*};
}

/// Sorts `words`, whose length is a multiple of [`WIDEST`].
///
/// Every comparison moves the smaller word down, so those that would reach past the end are
/// simply left out, and the length need not be a power of two.
#[inline(always)]
pub fn sort<S: Simd>(simd: S, words: &mut [u32]) {
    let lanes = S::u32s::LEN;
    for tile in words.chunks_mut(TILE * lanes) {
        match tile.len() / lanes {
            1 => sort_tile::<S, 1>(simd, tile),
            2 => sort_tile::<S, 2>(simd, tile),
            3 | 4 => sort_tile::<S, 4>(simd, tile),
            _ => sort_tile::<S, TILE>(simd, tile),
        }
    }
    let mut sorted = TILE * lanes;
    while sorted < words.len() {
        for run in words.chunks_mut(2 * sorted) {
            if run.len() > sorted {
                merge(simd, run, sorted);
            }
        }
        sorted *= 2;
    }
}

#[inline(always)]
fn sort_tile<S: Simd, const N: usize>(simd: S, words: &mut [u32]) {
    let mut tile = load::<S, N>(simd, words);
    exchange::<S, N, 1>(simd, &mut tile);
    exchange::<S, N, 3>(simd, &mut tile);
    exchange::<S, N, 1>(simd, &mut tile);
    if S::u32s::LEN > 4 {
        exchange::<S, N, 7>(simd, &mut tile);
        exchange::<S, N, 2>(simd, &mut tile);
        exchange::<S, N, 1>(simd, &mut tile);
    }
    if S::u32s::LEN > 8 {
        exchange::<S, N, 15>(simd, &mut tile);
        exchange::<S, N, 4>(simd, &mut tile);
        exchange::<S, N, 2>(simd, &mut tile);
        exchange::<S, N, 1>(simd, &mut tile);
    }
    merge_in_tile::<S, N, 1>(simd, &mut tile);
    merge_in_tile::<S, N, 2>(simd, &mut tile);
    merge_in_tile::<S, N, 4>(simd, &mut tile);
    store::<S, N>(tile, words);
}

/// Merges each pair of sorted runs of `RUN` vectors.
#[inline(always)]
fn merge_in_tile<S: Simd, const N: usize, const RUN: usize>(simd: S, tile: &mut [S::u32s; N]) {
    if RUN < N {
        let before = *tile;
        each!(at < N => {
            let (lower, upper) = (at & !RUN, (at | RUN) ^ (RUN - 1));
            let (a, b) = (before[lower], before[upper].reverse());
            // The upper half comes out mirrored, which leaves it bitonic all the same.
            tile[at] = if at == lower { a.min(b) } else { a.max(b) };
        });
        finish_tile::<S, N, RUN>(simd, tile);
    }
}

/// Sorts each bitonic run of `RUN` vectors.
#[inline(always)]
fn finish_tile<S: Simd, const N: usize, const RUN: usize>(simd: S, tile: &mut [S::u32s; N]) {
    for distance in [4, 2, 1] {
        each!(at < N => if distance < RUN && at & distance == 0 {
            let (a, b) = (tile[at], tile[at + distance]);
            (tile[at], tile[at + distance]) = (a.min(b), a.max(b));
        });
    }
    exchange::<S, N, 8>(simd, tile);
    exchange::<S, N, 4>(simd, tile);
    exchange::<S, N, 2>(simd, tile);
    exchange::<S, N, 1>(simd, tile);
}

/// What lies past the end of `words` is taken as the largest word.
#[inline(always)]
fn load<S: Simd, const N: usize>(simd: S, words: &[u32]) -> [S::u32s; N] {
    let mut tile = [S::u32s::splat(simd, u32::MAX); N];
    for (at, vector) in tile.iter_mut().enumerate() {
        if let Some(words) = words.get(at * S::u32s::LEN..(at + 1) * S::u32s::LEN) {
            *vector = S::u32s::from_slice(simd, words);
        }
    }
    tile
}

#[inline(always)]
fn store<S: Simd, const N: usize>(tile: [S::u32s; N], words: &mut [u32]) {
    for (at, vector) in tile.iter().enumerate() {
        if let Some(words) = words.get_mut(at * S::u32s::LEN..(at + 1) * S::u32s::LEN) {
            vector.store_slice(words);
        }
    }
}

/// Merges the sorted runs `..middle` and `middle..`.
#[inline(always)]
fn merge<S: Simd>(simd: S, words: &mut [u32], middle: usize) {
    let lanes = S::u32s::LEN;
    let (lower, upper) = words.split_at_mut(middle);
    for (low, high) in lower
        .rchunks_exact_mut(lanes)
        .zip(upper.chunks_exact_mut(lanes))
    {
        let a = S::u32s::from_slice(simd, low);
        let b = S::u32s::from_slice(simd, high).reverse();
        a.min(b).store_slice(low);
        a.max(b).reverse().store_slice(high);
    }
    let mut distance = middle / 2;
    while distance >= TILE * lanes {
        let mut at = 0;
        while at + distance + lanes <= words.len() {
            let (low, high) = words[at..].split_at_mut(distance);
            let (low, high) = (&mut low[..lanes], &mut high[..lanes]);
            let (a, b) = (
                S::u32s::from_slice(simd, low),
                S::u32s::from_slice(simd, high),
            );
            a.min(b).store_slice(low);
            a.max(b).store_slice(high);
            at += lanes;
            at += at & distance;
        }
        distance /= 2;
    }
    for words in words.chunks_mut(TILE * lanes) {
        let mut tile = load::<S, TILE>(simd, words);
        finish_tile::<S, TILE, TILE>(simd, &mut tile);
        store::<S, TILE>(tile, words);
    }
}

/// In each vector, puts lane `i` in order with lane `i ^ PARTNER`, if there is one.
#[inline(always)]
fn exchange<S: Simd, const N: usize, const PARTNER: usize>(simd: S, tile: &mut [S::u32s; N]) {
    if PARTNER < S::u32s::LEN {
        let partner_bytes = S::u8s::from_fn(simd, |byte| (byte ^ (4 * PARTNER)) as u8);
        let is_lower = S::u32s::from_fn(simd, |lane| u32::from(lane < lane ^ PARTNER)).simd_eq(1);
        each!(at < N => {
            let partners = tile[at].swizzle_dyn(partner_bytes);
            tile[at] = is_lower.select(tile[at].min(partners), tile[at].max(partners));
        });
    }
}
