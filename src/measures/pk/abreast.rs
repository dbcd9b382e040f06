//! P_K of eight short datasets at once.

use fearless_simd::{f64x8, i64x8, prelude::*};

use super::{PkReport, Totals, close, design, draw_lines};
use crate::error::Result;
use crate::inference::SharesAbreast;
use crate::measures::Fit;
use crate::measures::abreast::{Passed, sweep};
use crate::runtime::simd::{WIDTH, Words};
use crate::runtime::threads::Team;
use crate::sample::{Abreast, Design, Sample, byte_of};

#[derive(Default)]
pub struct Scratch {
    shares: SharesAbreast,
    followers: Vec<[Words; 2]>,
}

/// In each level's byte: the rows passed at lower levels, and those at higher ones.
struct Counts;

impl<S: Simd> Passed<S, 2> for Counts {
    #[inline(always)]
    fn step(&self, level: i64x8<S>) -> [i64x8<S>; 2] {
        let (ones, byte) = (
            i64x8::splat(level.simd, 0x0101_0101_0101_0101),
            byte_of(level),
        );
        [(ones << 8) << byte, (ones >> 8) >> (byte ^ 0b11_1000)]
    }

    #[inline(always)]
    fn share(
        &self,
        level: i64x8<S>,
        [lower, higher]: [i64x8<S>; 2],
        [all_lower, all_higher]: [i64x8<S>; 2],
    ) -> i64x8<S> {
        let (agree, disagree) = (lower + (all_higher - higher), higher + (all_lower - lower));
        ((agree >> byte_of(level)) & 255) - ((disagree >> byte_of(level)) & 255)
    }
}

impl Scratch {
    #[inline(always)]
    pub fn fit<S: Simd>(
        &mut self,
        simd: S,
        eight: &Abreast,
        mut take: impl FnMut(usize, &Sample, Fit<PkReport>, Design),
    ) -> Result<()> {
        sweep(
            simd,
            eight,
            &Counts,
            &mut self.shares.of_position,
            &mut self.followers,
        )?;
        let zero = i64x8::splat(simd, 0);
        let (mut shares, mut same_both, mut peers) = (zero, zero, zero);
        for share in &self.shares.of_position {
            shares += share.get(simd);
        }
        for (at, tied) in eight.tied().unwrap_or_default().iter().enumerate() {
            let byte = byte_of(eight.level(simd, at));
            peers &= tied.get(simd);
            same_both += (peers >> byte) & 255;
            peers += (zero + 1) << byte;
        }
        let totals = |lane: usize| Totals {
            shares: shares[lane],
            same_both: same_both[lane],
        };
        let mut noises = [0.0; WIDTH];
        for (lane, noise) in noises.iter_mut().enumerate() {
            let levels = eight.levels_of(lane);
            *noise = draw_lines(&eight.sample(lane), totals(lane), |own, line| {
                self.shares.set_line(lane, levels[own].into(), line);
            });
        }
        let sums = self.shares.sum(
            simd,
            eight,
            shares.to_float::<f64x8<S>>() / eight.rows() as f64,
        );
        for (lane, &noise) in noises.iter().enumerate() {
            let sample = &eight.sample(lane);
            take(
                lane,
                sample,
                close(sample, totals(lane), &sums(lane), noise),
                design(sample, None, Team::ALONE)?,
            );
        }
        Ok(())
    }
}
