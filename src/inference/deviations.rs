//! The delete-one-unit jackknife.
//!
//! It works on *deviations*, the estimate without a unit minus the estimate with it. They are
//! small, so nothing cancels however many units there are.

use std::ops::Range;

use fearless_simd::{f64x8, prelude::*};

use crate::error::Result;
use crate::runtime::simd::{WIDTH, added, powers, total, vectorized};
use crate::runtime::threads::{BLOCK, Team, blocks};

/// A bound on a deviation's rounding error, relative to the terms that it is made of.
pub const ROUNDING: f64 = 16.0 * f64::EPSILON;

/// The sums of an estimate's deviations.
#[derive(Clone, Copy)]
pub struct Jackknife {
    pub units: usize,
    pub mean_deviation: f64,
    /// NaN if deleting some unit leaves the measure undefined.
    pub se: f64,
    /// The BCa interval's acceleration.
    pub acceleration: f64,
    /// A standard error up to this could come from rounding alone, and is reported as 0.
    pub noise: f64,
}

impl Jackknife {
    /// From the sums of the first three powers of each deviation less `origin`.
    #[inline(always)]
    pub fn from_powers(units: usize, origin: f64, powers: [f64; 3], noise: f64) -> Self {
        let [sum, squares, cubes] = powers;
        let per_unit = 1.0 / units as f64;
        let mean = sum * per_unit;
        let central_squares = (squares - mean * sum).abs();
        let central_cubes = cubes - mean * (3.0 * squares - 2.0 * mean * sum);
        let se = (central_squares * (1.0 - per_unit)).sqrt();
        let mut jackknife = Self {
            units,
            mean_deviation: origin + mean,
            se,
            acceleration: -central_cubes / (6.0 * central_squares * central_squares.sqrt()),
            noise,
        };
        if se <= noise {
            (jackknife.se, jackknife.acceleration) = (0.0, 0.0);
            if jackknife.mean_deviation.abs() <= noise {
                jackknife.mean_deviation = 0.0;
            }
        }
        jackknife
    }

    /// From each row's deviation and the size of its terms, which `deviation` finds from what `figures`
    /// looks up. The two are kept apart so that the arithmetic can be done on vectors.
    pub fn of_rows(
        rows: usize,
        figures: impl Fn(usize) -> [f64; 2] + Sync,
        deviation: impl Fn([f64; 2]) -> (f64, f64) + Sync,
        team: Team,
    ) -> Result<Self> {
        let sum_block =
            |block| Ok(vectorized!(simd => sum_rows(simd, block, &figures, &deviation)));
        let [first, second, third, sizes] =
            team.reduce(blocks(rows, BLOCK), [0.0; 4], sum_block, added)?;
        Ok(Self::from_powers(
            rows,
            0.0,
            [first, second, third],
            ROUNDING * sizes.sqrt(),
        ))
    }

    /// The jackknife estimate, which is the mean pseudovalue.
    pub fn debiased(&self, estimate: f64) -> f64 {
        self.pseudovalue(estimate, self.mean_deviation)
    }

    fn pseudovalue(&self, estimate: f64, deviation: f64) -> f64 {
        let deviation = if self.se == 0.0 {
            self.mean_deviation
        } else {
            deviation
        };
        estimate - (self.units as f64 - 1.0) * deviation
    }
}

/// The sums of the deviations' first three powers, and of the squares of their terms' sizes.
#[inline(always)]
fn sum_rows<S: Simd>(
    simd: S,
    rows: Range<usize>,
    figures: impl Fn(usize) -> [f64; 2],
    deviation: impl Fn([f64; 2]) -> (f64, f64),
) -> [f64; 4] {
    const PIECE: usize = 32 * WIDTH;
    let (mut sums, mut values, mut sizes) =
        ([f64x8::splat(simd, 0.0); 4], [0.0; PIECE], [0.0; PIECE]);
    for piece in blocks(rows.len(), PIECE) {
        let (len, padded) = (piece.len(), piece.len().next_multiple_of(WIDTH));
        for (at, (first, second)) in piece.zip(values.iter_mut().zip(&mut sizes)) {
            [*first, *second] = figures(rows.start + at);
        }
        for (value, size) in values[..len].iter_mut().zip(&mut sizes) {
            (*value, *size) = deviation([*value, *size]);
        }
        values[len..padded].fill(0.0);
        sizes[len..padded].fill(0.0);
        for (values, sizes) in values[..padded]
            .as_chunks()
            .0
            .iter()
            .zip(sizes.as_chunks().0)
        {
            let (values, sizes) = (
                f64x8::load_array_ref(simd, values),
                f64x8::load_array_ref(simd, sizes),
            );
            let [first, second, third] = powers(values, f64x8::splat(simd, 1.0));
            sums = added(sums, [first, second, third, sizes * sizes]);
        }
    }
    sums.map(total)
}

/// An estimate's deviation for each unit.
#[derive(Clone, Copy)]
pub struct Deviations<'a> {
    pub values: &'a [f64],
    /// The units' labels, ascending. Estimates without any are all on the same units.
    pub labels: Option<&'a [u32]>,
    pub jackknife: Jackknife,
}

impl<'a> Deviations<'a> {
    /// `noise` is the standard error that their rounding alone could produce.
    pub fn new(values: &'a [f64], noise: f64) -> Self {
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        let terms = values.iter().map(|value| powers(value - mean, 1.0));
        let jackknife =
            Jackknife::from_powers(values.len(), mean, terms.fold([0.0; 3], added), noise);
        Self {
            values,
            labels: None,
            jackknife,
        }
    }

    /// Turns pseudovalues into their deviations from the mean, in place, and sums those.
    pub fn from_pseudovalues(values: &'a mut [f64]) -> Self {
        let units = values.len() as f64;
        let mean = values.iter().sum::<f64>() / units;
        for value in &mut *values {
            *value = (mean - *value) / (units - 1.0);
        }
        Self::new(values, ROUNDING)
    }

    pub fn pseudovalues(self, estimate: f64) -> impl ExactSizeIterator<Item = f64> {
        self.values
            .iter()
            .map(move |&value| self.jackknife.pseudovalue(estimate, value))
    }
}
