//! A bitonic sorting network on 32-bit words: O(n log² n) steps, but many to an instruction and
//! none that branches on the data.

use fearless_simd::prelude::*;

/// The widest vector, in words.
pub const WIDEST: usize = 16;

/// Sorts `words`, whose length is a multiple of [`WIDEST`].
///
/// Every comparison moves the smaller word down, so those that would reach past the end are
/// simply left out, and the length need not be a power of two.
#[inline(always)]
pub fn sort<S: Simd>(simd: S, words: &mut [u32]) {
    let lanes = S::u32s::LEN;
    for slot in words.chunks_exact_mut(lanes) {
        sort_lanes(simd, S::u32s::from_slice(simd, slot)).store_slice(slot);
    }
    let mut sorted = lanes;
    while sorted < words.len() {
        for run in words.chunks_mut(2 * sorted) {
            if run.len() > sorted {
                merge(simd, run, sorted);
            }
        }
        sorted *= 2;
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
    while distance >= lanes {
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
    for slot in words.chunks_exact_mut(lanes) {
        let vector = exchange::<S, 8>(simd, S::u32s::from_slice(simd, slot));
        let vector = exchange::<S, 4>(simd, vector);
        finish_fours(simd, vector).store_slice(slot);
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
