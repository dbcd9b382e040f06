//! Broad sense agreement of eight short datasets at once.
//!
//! A dataset that lacks a level of the others gets no sound figures here. The study marks it undefined.

use fearless_simd::{f64x8, i64x8, prelude::*};

use super::{BsaReport, LOW_BITS, close, design, draw_lines, fixed_one};
use crate::error::Result;
use crate::inference::SharesAbreast;
use crate::measures::Fit;
use crate::measures::abreast::{Passed, sweep};
use crate::runtime::simd::{WIDTH, Words, pick};
use crate::runtime::threads::Team;
use crate::sample::{Abreast, Design, MOST_LEVELS_ABREAST, Sample, byte_of};

/// With so few rows and levels a weight is above 2⁴⁸, and so has no more fractional bits than these.
const FRACTION_BITS: u32 = 4;

#[derive(Default)]
pub struct Scratch {
    shares: SharesAbreast,
    followers: Vec<[Words; 4]>,
}

/// Each level's weight. The sums are of its whole part and its fraction, then of those times the level.
struct Weights<S: Simd> {
    wholes: [[i64; WIDTH]; MOST_LEVELS_ABREAST],
    /// A byte for each level.
    fractions: i64x8<S>,
    count: usize,
}

impl<S: Simd> Passed<S, 4> for Weights<S> {
    #[inline(always)]
    fn step(&self, level: i64x8<S>) -> [i64x8<S>; 4] {
        let (whole, fraction): (i64x8<S>, _) = (
            pick(level, &self.wholes, self.count),
            (self.fractions >> byte_of(level)) & 255,
        );
        [whole, fraction, whole * level, fraction * level]
    }

    #[inline(always)]
    fn share(&self, level: i64x8<S>, mut sums: [i64x8<S>; 4], all: [i64x8<S>; 4]) -> i64x8<S> {
        for (sum, all) in sums.iter_mut().zip(all) {
            *sum += *sum - all;
        }
        level * (sums[0] + (sums[1] >> FRACTION_BITS)) - (sums[2] + (sums[3] >> FRACTION_BITS))
    }
}

impl Scratch {
    #[inline(always)]
    pub fn fit<S: Simd>(
        &mut self,
        simd: S,
        eight: &Abreast,
        mut take: impl FnMut(usize, &Sample, Fit<BsaReport>, Design),
    ) -> Result<()> {
        let (count, zero) = (eight.level_keys.len(), i64x8::splat(simd, 0));
        let mut weights = Weights {
            wholes: Default::default(),
            fractions: zero,
            count,
        };
        for (level, whole) in weights.wholes[..count].iter_mut().enumerate() {
            let sizes: f64x8<S> = eight.size(simd, level).max(1).to_float();
            let weight = f64x8::splat(simd, fixed_one(count)) / sizes;
            *whole = weight.to_int::<i64x8<S>>().to_array();
            weights.fractions |= (weight.fract() * f64::from(1 << FRACTION_BITS))
                .to_int::<i64x8<S>>()
                << (8 * level as u32);
        }
        sweep(
            simd,
            eight,
            &weights,
            &mut self.shares.of_position,
            &mut self.followers,
        )?;
        let mut of_level = [[zero; 2]; MOST_LEVELS_ABREAST];
        for (level, [high, low]) in of_level[..count].iter_mut().enumerate() {
            // The sum may wrap, but not by more than its high part tells.
            let (mut highs, mut wrapped) = (zero, zero);
            for (at, share) in self.shares.of_position.iter().enumerate() {
                let share = eight
                    .level(simd, at)
                    .simd_eq(level as i64)
                    .select(share.get(simd), zero);
                highs += share >> LOW_BITS as u32;
                wrapped += share;
            }
            (*high, *low) = (highs, wrapped - (highs << LOW_BITS as u32));
        }
        let mut drawn = [(0.0, 0.0); WIDTH];
        for (lane, drawn) in drawn.iter_mut().enumerate() {
            let shares = |level: usize| [of_level[level][0][lane], of_level[level][1][lane]];
            *drawn = draw_lines(&eight.sample(lane), shares, |level, line| {
                self.shares.set_line(lane, level, line);
            });
        }
        let sums = self.shares.sum(simd, eight, f64x8::splat(simd, 0.0));
        for (lane, &drawn) in drawn.iter().enumerate() {
            let sample = &eight.sample(lane);
            take(
                lane,
                sample,
                close(sample, drawn, &sums(lane)),
                design(sample, None, Team::ALONE)?,
            );
        }
        Ok(())
    }
}
