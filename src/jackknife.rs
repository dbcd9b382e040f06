//! The delete-one-unit jackknife of every measure.
//!
//! It works on *deviations*, the estimate without a unit minus the estimate with it. They are
//! small, so nothing cancels however many units there are.

use std::array::from_fn;

use fearless_simd::{f64x8, i64x8, prelude::*};

use crate::error::Result;
use crate::measures::Sample;
use crate::order::tag;
use crate::simd::{Arithmetic, WIDTH, total, vectorized};
use crate::threads::{BLOCK, Team, blocks};

/// A bound on a deviation's rounding error, relative to the terms that it is made of.
pub const ROUNDING: f64 = 16.0 * f64::EPSILON;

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

    /// From one deviation for each unit.
    pub fn from_deviations(deviations: &[f64], noise: f64) -> Self {
        let mean = deviations.iter().sum::<f64>() / deviations.len() as f64;
        let terms = deviations
            .iter()
            .map(|deviation| powers(deviation - mean, 1.0));
        Self::from_powers(deviations.len(), mean, terms.fold([0.0; 3], added), noise)
    }

    /// The jackknife estimate, which is the mean pseudovalue.
    pub fn debiased(&self, estimate: f64) -> f64 {
        self.pseudovalue(estimate, self.mean_deviation)
    }

    #[inline]
    pub fn pseudovalue(&self, estimate: f64, deviation: f64) -> f64 {
        let deviation = if self.se == 0.0 {
            self.mean_deviation
        } else {
            deviation
        };
        estimate - (self.units as f64 - 1.0) * deviation
    }
}

/// In both ordinal measures, a row's deviation is a straight line in its share, one per level.
#[derive(Clone, Copy)]
pub struct Line {
    pub centre: f64,
    pub slope: f64,
}

impl Line {
    #[inline(always)]
    pub fn deviation(self, share: i64) -> f64 {
        (self.centre - share as f64) * self.slope
    }
}

/// Sums over all rows.
pub struct RowSums {
    /// Of the deviations' first three powers.
    pub powers: [f64; 3],
    /// Of the shares' squares about their level's centre.
    pub about_centres: f64,
    /// Of the shares' squares about `mean_share`.
    pub about_mean: f64,
}

#[inline(always)]
pub fn sum_rows(
    sample: &Sample,
    shares: &[i64],
    lines: &[Line],
    mean_share: f64,
    team: Team,
) -> Result<RowSums> {
    let sum_block = |block: std::ops::Range<usize>| {
        let (entries, shares) = (&sample.entries[block.clone()], &shares[block.clone()]);
        let Some(weights) = sample.weights else {
            return Ok(
                vectorized!(simd => sum_single_rows(simd, entries, shares, lines, mean_share)),
            );
        };
        let cells = entries.iter().zip(shares).zip(&weights[block]);
        Ok(cells.fold([0.0; 5], |sums, ((&entry, &share), &weight)| {
            let Line { centre, slope } = lines[tag(entry)];
            added(
                sums,
                row_terms(share as f64, centre, slope, mean_share, f64::from(weight)),
            )
        }))
    };
    let sums = team.reduce(blocks(shares.len(), BLOCK), [0.0; 5], sum_block, added)?;
    let [first, second, third, about_centres, about_mean] = sums;
    Ok(RowSums {
        powers: [first, second, third],
        about_centres,
        about_mean,
    })
}

#[inline(always)]
fn sum_single_rows<S: Simd>(
    simd: S,
    entries: &[u32],
    shares: &[i64],
    lines: &[Line],
    mean_share: f64,
) -> [f64; 5] {
    let (entries, last_entries) = entries.as_chunks::<WIDTH>();
    let (shares, last_shares) = shares.as_chunks::<WIDTH>();
    let (mean, one) = (f64x8::splat(simd, mean_share), f64x8::splat(simd, 1.0));
    let mut sums = [f64x8::splat(simd, 0.0); 5];
    for (entries, shares) in entries.iter().zip(shares) {
        let (mut centres, mut slopes) = ([0.0; WIDTH], [0.0; WIDTH]);
        for at in 0..WIDTH {
            Line {
                centre: centres[at],
                slope: slopes[at],
            } = lines[tag(entries[at])];
        }
        let (centres, slopes) = (centres.simd_into(simd), slopes.simd_into(simd));
        sums = added(
            sums,
            row_terms(
                i64x8::load_array_ref(simd, shares).to_float(),
                centres,
                slopes,
                mean,
                one,
            ),
        );
    }
    let mut totals = [0.0; 5];
    for (slot, sum) in totals.iter_mut().zip(sums) {
        *slot = total(sum);
    }
    for (&entry, &share) in last_entries.iter().zip(last_shares) {
        let Line { centre, slope } = lines[tag(entry)];
        totals = added(
            totals,
            row_terms(share as f64, centre, slope, mean_share, 1.0),
        );
    }
    totals
}

#[inline(always)]
fn row_terms<T: Arithmetic>(share: T, centre: T, slope: T, mean: T, weight: T) -> [T; 5] {
    let (from_centre, from_mean) = (centre - share, mean - share);
    let [first, second, third] = powers(from_centre * slope, weight);
    let squares = (
        weight * from_centre * from_centre,
        weight * from_mean * from_mean,
    );
    [first, second, third, squares.0, squares.1]
}

/// The first three powers of a deviation that `weight` units have.
#[inline(always)]
pub fn powers<T: Arithmetic>(deviation: T, weight: T) -> [T; 3] {
    let first = weight * deviation;
    [first, first * deviation, first * deviation * deviation]
}

#[inline(always)]
pub fn added<T: Arithmetic, const N: usize>(mut sums: [T; N], terms: [T; N]) -> [T; N] {
    for at in 0..N {
        sums[at] = sums[at] + terms[at];
    }
    sums
}

/// The jackknife of the difference of two estimates on the same units, and their covariance.
pub fn paired(
    (first, first_deviations): (&Jackknife, &[f64]),
    (second, second_deviations): (&Jackknife, &[f64]),
    team: Team,
) -> Result<(Jackknife, f64)> {
    let sum_block = |block: std::ops::Range<usize>| {
        let means = [first.mean_deviation, second.mean_deviation];
        let blocks = [&first_deviations[block.clone()], &second_deviations[block]];
        Ok(vectorized!(simd => sum_pairs(simd, blocks, means)))
    };
    let units = first.units;
    let sums = team.reduce(blocks(units, BLOCK), [0.0; 4], sum_block, added)?;
    let origin = first.mean_deviation - second.mean_deviation;
    let noise = first.noise + second.noise;
    let difference = Jackknife::from_powers(units, origin, from_fn(|at| sums[at]), noise);
    let either_constant = first.se * second.se == 0.0;
    let covariance = if either_constant {
        0.0
    } else {
        sums[3] * (1.0 - 1.0 / units as f64)
    };
    Ok((difference, covariance))
}

#[inline(always)]
fn sum_pairs<S: Simd>(simd: S, deviations: [&[f64]; 2], means: [f64; 2]) -> [f64; 4] {
    #[inline(always)]
    fn terms<T: Arithmetic>(a: T, b: T, one: T) -> [T; 4] {
        let [first, second, third] = powers(a - b, one);
        [first, second, third, a * b]
    }
    let [(firsts, last_firsts), (seconds, last_seconds)] = deviations.map(<[f64]>::as_chunks);
    let mut sums = [f64x8::splat(simd, 0.0); 4];
    for (a, b) in firsts.iter().zip(seconds) {
        let (a, b) = (
            f64x8::load_array_ref(simd, a),
            f64x8::load_array_ref(simd, b),
        );
        sums = added(
            sums,
            terms(a - means[0], b - means[1], f64x8::splat(simd, 1.0)),
        );
    }
    let rest = last_firsts.iter().zip(last_seconds);
    rest.map(|(a, b)| terms(a - means[0], b - means[1], 1.0))
        .fold(sums.map(total), added)
}
