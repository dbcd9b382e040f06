//! The running sums of P_K for eight datasets. A vector for each level takes the same additions, in the
//! same order, as a node of one dataset's tree.

use fearless_simd::{Bytes, Select, Simd, SimdBase, SimdMask, SimdSplit, f64x8, i32x8, i32x16};

use super::tree::Higher;
use crate::runtime::lanes::{Lanes, WHOLE, inlined};
use crate::runtime::simd::WIDTH;
use crate::sample::MOST_BATCHED_LEVELS;
use crate::sweep::{Ends, Sums};

pub struct Levels<T> {
    sign: f64,
    count: usize,
    /// All that was passed, and that before the current value.
    sums: [[T; 2]; MOST_BATCHED_LEVELS],
}

impl<T: Lanes> Levels<T> {
    #[inline(always)]
    pub fn new(zero: T, higher: Higher, count: usize) -> Self {
        Self {
            sign: higher.sign(),
            count,
            sums: [[zero; 2]; MOST_BATCHED_LEVELS],
        }
    }
}

impl<T: Lanes> Sums<T> for Levels<T> {
    #[inline(always)]
    fn step(
        &mut self,
        (entry, weight): (T::Index, T),
        _: impl Fn(usize) -> (T::Index, T),
        ends: Ends<T>,
    ) -> T {
        let (level, signed) = (weight.of(entry), weight * self.sign);
        let (mut asking, mut score) = (weight.splat(0.0), weight.splat(0.0));
        for [passed, seen] in &mut self.sums[..self.count] {
            let is_own = level.equals(asking);
            score = T::select(is_own, *seen, score);
            *passed = (*passed
                + T::select(level.is_below(asking), weight, signed).only_if(!is_own))
            .only_if(!ends.segment);
            *seen = T::select(ends.value, *passed, *seen);
            asking = asking + 1.0;
        }
        score
    }

    #[inline(always)]
    fn clear(&mut self) {
        for sums in &mut self.sums[..self.count] {
            *sums = [sums[0].splat(0.0); 2];
        }
    }
}

/// As [`Levels`] for whole numbers, whose vectors are half as wide. Four of those stay in registers.
pub struct LevelCounts<S: Simd, const MOST: usize> {
    sign: i32x8<S>,
    count: usize,
    sums: [[i32x8<S>; 2]; MOST],
}

impl<S: Simd, const MOST: usize> LevelCounts<S, MOST> {
    #[inline(always)]
    pub fn new(simd: S, higher: Higher, count: usize) -> Self {
        let sign = SimdBase::splat(simd, -i32::from(higher.sign() < 0.0));
        Self {
            sign,
            count,
            sums: [[SimdBase::splat(simd, 0); 2]; MOST],
        }
    }
}

impl<S: Simd, const MOST: usize> Sums<f64x8<S>> for LevelCounts<S, MOST> {
    #[inline(always)]
    fn step(
        &mut self,
        (entry, weight): ([u32; WIDTH], f64x8<S>),
        _: impl Fn(usize) -> ([u32; WIDTH], f64x8<S>),
        ends: Ends<f64x8<S>>,
    ) -> f64x8<S> {
        let load =
            inlined!(|index: [u32; WIDTH]| i32x8::load_array(weight.simd, bytemuck::cast(index)));
        let (low, high) = (weight + WHOLE).bitcast::<i32x16<S>>().split();
        let (rows, level, zero) = (
            low.unzip_low(high),
            load(entry) & i32::MAX,
            load([0; WIDTH]),
        );
        let (signed, is_tied, goes_on) = (
            (rows ^ self.sign) - self.sign,
            load(ends.go_on[0]),
            load(ends.go_on[1]),
        );
        let (mut asking, mut score) = (zero, zero);
        for [passed, seen] in &mut self.sums[..if MOST == 4 { MOST } else { self.count }] {
            let is_own = level.simd_eq(asking).to_vector();
            score |= *seen & is_own;
            *passed = (*passed + (level.simd_gt(asking).select(signed, rows) & !is_own)) & goes_on;
            *seen = (*seen & is_tied) | (*passed & !is_tied);
            asking += 1;
        }
        weight.by_lane(inlined!(|lane| score[lane].into()))
    }

    #[inline(always)]
    fn clear(&mut self) {
        self.sums = [[SimdBase::splat(self.sign.simd, 0); 2]; MOST];
    }
}
