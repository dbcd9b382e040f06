//! The delete-one-unit jackknife.
//!
//! It works on *influences*, the estimate without a unit minus the estimate with it. They are
//! small, so nothing cancels however many units there are.

use crate::error::Result;
use crate::runtime::lanes::{Lanes, inlined, powers};
use crate::runtime::sums::sum;
use crate::runtime::threads::Threads;

/// A bound on an influence's rounding error, relative to the terms that it is made of.
pub const ROUNDING: f64 = 16.0 * f64::EPSILON;

/// More rounding than this could hide a standard error that matters.
const MOST_NOISE: f64 = 1e-6;

/// The sums of an estimate's influences.
#[derive(Clone, Copy)]
pub struct Jackknife<T = f64> {
    pub units: T,
    pub mean_influence: T,
    /// NaN if deleting some unit leaves the measure undefined, or beyond the reach of floats.
    pub se: T,
    /// The BCa interval's acceleration.
    pub acceleration: T,
    /// A standard error up to this could come from rounding alone, and is reported as 0.
    pub noise: T,
}

impl<T: Lanes> Jackknife<T> {
    /// From the sums of the first three powers of each influence less `origin`.
    #[inline(always)]
    pub fn from_powers(units: T, origin: T, powers: [T; 3], noise: T) -> Self {
        let [sum, squares, cubes] = powers;
        let per_unit = units.splat(1.0) / units;
        let mean = sum * per_unit;
        let central_squares = (squares - mean * sum).abs();
        let central_cubes = cubes - mean * (squares * 3.0 - mean * 2.0 * sum);
        let se = (central_squares * (-per_unit + 1.0)).sqrt();
        let acceleration = -central_cubes / (central_squares * 6.0 * central_squares.sqrt());
        let is_noise = se.is_below(noise) | se.equals(noise);
        let is_lost = is_noise & se.is_above(0.0) & noise.is_above(MOST_NOISE);
        Self {
            units,
            mean_influence: (origin + mean)
                .only_if(!is_noise | noise.is_below((origin + mean).abs()))
                .defined_if(!is_lost),
            se: se.only_if(!is_noise).defined_if(!is_lost),
            acceleration: acceleration.only_if(!is_noise),
            noise,
        }
    }

    /// The jackknife estimate, which is the mean pseudovalue.
    #[inline(always)]
    pub fn debiased(&self, estimate: T) -> T {
        self.pseudovalue(estimate, self.mean_influence)
    }

    #[inline(always)]
    pub fn pseudovalue(&self, estimate: T, influence: T) -> T {
        let is_flat = self.se.equals(self.se.splat(0.0));
        estimate - (self.units - 1.0) * T::select(is_flat, self.mean_influence, influence)
    }

    /// Whether each lane has a unit of this number.
    #[inline(always)]
    pub fn has_unit(units: T, unit: usize) -> T::Mask {
        if T::COUNT == 1 {
            units.mask(true)
        } else {
            units.is_above(unit as f64)
        }
    }

    /// Of the first `units` of some influences. `noise` is the standard error that their rounding
    /// alone could produce.
    pub fn of(values: &[T], units: T, noise: T, threads: Threads) -> Result<Self> {
        units.run(inlined!(|| {
            let (zero, one) = (units.splat(0.0), units.splat(1.0));
            let about = inlined!(|centre: T, unit: usize| (values[unit] - centre)
                .only_if(Self::has_unit(units, unit)));
            let [total] = sum(
                zero,
                values.len(),
                threads,
                inlined!(|unit| [about(zero, unit)]),
            )?;
            let mean = total / units;
            let sums = sum(
                zero,
                values.len(),
                threads,
                inlined!(|unit| powers(about(mean, unit), one)),
            )?;
            Ok(Self::from_powers(units, mean, sums, noise))
        }))
    }
}

/// An estimate's influence for each unit.
#[derive(Clone, Copy)]
pub struct Influences<'a, T = f64> {
    pub values: &'a [T],
    /// The units' labels, ascending. Estimates without any are all on the same units.
    pub labels: Option<&'a [u32]>,
    pub jackknife: Jackknife<T>,
}

impl<'a> Influences<'a> {
    /// As [`Jackknife::of`].
    pub fn new(values: &'a [f64], noise: f64) -> Self {
        let jackknife = Jackknife::of(values, values.len() as f64, noise, Threads::ALONE);
        Self {
            values,
            labels: None,
            jackknife: jackknife.expect("nothing interrupts it"),
        }
    }

    /// Turns pseudovalues into centred influences, in place, and sums those.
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
