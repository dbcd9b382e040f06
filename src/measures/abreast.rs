//! The sweep of eight short datasets at once. Each lane gets the shares that [`super::sweep`] gives it.

use fearless_simd::{i64x8, prelude::*};

use crate::error::Result;
use crate::runtime::memory::resized;
use crate::runtime::simd::Words;
use crate::sample::Abreast;

/// A balance in `K` sums over the rows that have been passed.
pub trait Passed<S: Simd, const K: usize> {
    /// What a row at these levels adds.
    fn step(&self, level: i64x8<S>) -> [i64x8<S>; K];
    /// The share of a row, given the sums so far and those of all rows.
    fn share(&self, level: i64x8<S>, passed: [i64x8<S>; K], all: [i64x8<S>; K]) -> i64x8<S>;
}

#[inline(always)]
pub fn sweep<S: Simd, const K: usize>(
    simd: S,
    eight: &Abreast,
    balance: &impl Passed<S, K>,
    shares: &mut Vec<Words>,
    scratch: &mut Vec<[Words; K]>,
) -> Result<()> {
    let (shares, zero) = (resized(shares, eight.rows())?, [i64x8::splat(simd, 0); K]);
    let (mut passed, mut all) = (zero, zero);
    for level in 0..eight.level_keys.len() {
        let step = balance.step(i64x8::splat(simd, level as i64));
        for sum in 0..K {
            all[sum] += step[sum] * eight.size(simd, level);
        }
    }
    for (at, share) in shares.iter_mut().enumerate() {
        let level = eight.level(simd, at);
        *share = Words::of(balance.share(level, passed, all));
        passed = plus(passed, balance.step(level));
    }
    let Some(tied) = eight.tied() else {
        return Ok(());
    };
    // A tied row also gets the share that it would have if its group were mirrored: after the rows
    // before the group, and those in the group that follow it.
    let (followers, mut later) = (resized(scratch, shares.len())?, zero);
    for at in (0..shares.len()).rev() {
        let step = balance.step(eight.level(simd, at));
        for sum in 0..K {
            followers[at][sum] = Words::of(later[sum]);
            later[sum] = (later[sum] + step[sum]) & tied[at].get(simd);
        }
    }
    let (mut passed, mut before) = (zero, zero);
    for (at, share) in shares.iter_mut().enumerate() {
        let (level, mut mirrored) = (eight.level(simd, at), zero);
        for sum in 0..K {
            before[sum] = tied[at]
                .get(simd)
                .simd_lt(0)
                .select(before[sum], passed[sum]);
            mirrored[sum] = before[sum] + followers[at][sum].get(simd);
        }
        *share = Words::of((share.get(simd) + balance.share(level, mirrored, all)) >> 1);
        passed = plus(passed, balance.step(level));
    }
    Ok(())
}

#[inline(always)]
fn plus<S: Simd, const K: usize>(mut sums: [i64x8<S>; K], step: [i64x8<S>; K]) -> [i64x8<S>; K] {
    for sum in 0..K {
        sums[sum] += step[sum];
    }
    sums
}
