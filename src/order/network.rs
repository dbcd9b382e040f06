//! A bitonic sorting network on 32-bit words: O(n log² n) steps, but many to an instruction and
//! none that branches on the data.

use fearless_simd::prelude::*;

/// The widest vector, in words.
pub const WIDEST: usize = 16;

/// Vectors that are sorted together without leaving the registers.
const TILE: usize = 8;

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
    for vector in &mut tile {
        *vector = sort_lanes(simd, *vector);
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
        for at in 0..N {
            let mirror = at ^ (2 * RUN - 1);
            tile[at] = if at < mirror {
                before[at].min(before[mirror].reverse())
            } else {
                // The upper half comes out mirrored, which leaves it bitonic all the same.
                before[at ^ RUN].max(before[mirror ^ RUN].reverse())
            };
        }
        finish_tile::<S, N, RUN>(simd, tile);
    }
}

/// Sorts each bitonic run of `RUN` vectors.
#[inline(always)]
fn finish_tile<S: Simd, const N: usize, const RUN: usize>(simd: S, tile: &mut [S::u32s; N]) {
    for distance in [4, 2, 1] {
        for at in 0..N {
            if distance < RUN && at & distance == 0 {
                let (a, b) = (tile[at], tile[at + distance]);
                (tile[at], tile[at + distance]) = (a.min(b), a.max(b));
            }
        }
    }
    for vector in tile {
        *vector = finish_fours(
            simd,
            exchange::<S, 4>(simd, exchange::<S, 8>(simd, *vector)),
        );
    }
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

#[inline(always)]
fn sort_lanes<S: Simd>(simd: S, vector: S::u32s) -> S::u32s {
    let twos = exchange::<S, 1>(simd, vector);
    let fours = exchange::<S, 1>(simd, exchange::<S, 3>(simd, twos));
    if S::u32s::LEN == 4 {
        return fours;
    }
    let eights = finish_fours(simd, exchange::<S, 7>(simd, fours));
    if S::u32s::LEN == 8 {
        return eights;
    }
    finish_fours(
        simd,
        exchange::<S, 4>(simd, exchange::<S, 15>(simd, eights)),
    )
}

#[inline(always)]
fn finish_fours<S: Simd>(simd: S, vector: S::u32s) -> S::u32s {
    exchange::<S, 1>(simd, exchange::<S, 2>(simd, vector))
}

/// Puts each lane `i` in order with lane `i ^ PARTNER`, if the vector has one.
#[inline(always)]
fn exchange<S: Simd, const PARTNER: usize>(simd: S, vector: S::u32s) -> S::u32s {
    if PARTNER >= S::u32s::LEN {
        return vector;
    }
    let partner_bytes = S::u8s::from_fn(simd, |byte| (byte ^ (4 * PARTNER)) as u8);
    let partners = vector.swizzle_dyn(partner_bytes);
    let is_lower = S::u32s::from_fn(simd, |lane| u32::from(lane < lane ^ PARTNER)).simd_eq(1);
    is_lower.select(vector.min(partners), vector.max(partners))
}
