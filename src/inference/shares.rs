//! The deviations of rows, as whole-number shares of the estimate. Their jackknife needs no list.

use fearless_simd::{f64x8, i64x8, prelude::*};

use crate::error::Result;
use crate::order::tag;
use crate::runtime::simd::{Arithmetic, WIDTH, Words, added, pick, powers, total, vectorized};
use crate::runtime::threads::{BLOCK, Team, blocks};
use crate::sample::{Abreast, MOST_LEVELS_ABREAST, Positions, Sample};

/// A row's deviation is a straight line in its share, one per level.
#[derive(Clone, Copy, bytemuck::Zeroable)]
pub struct Line {
    pub centre: f64,
    pub slope: f64,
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

#[derive(Default)]
pub struct Shares {
    pub of_position: Vec<i64>,
    pub lines: Vec<Line>,
}

impl Shares {
    /// Writes the deviation of a row at each position to that position's place.
    pub fn place_deviations(&self, sample: &Sample, places: &[u32], deviations: &mut [f64]) {
        for ((&place, &entry), &share) in places.iter().zip(sample.entries).zip(&self.of_position) {
            let Line { centre, slope } = self.lines[tag(entry)];
            deviations[place as usize] = (centre - share as f64) * slope;
        }
    }

    pub fn sum(&self, sample: &Sample, mean_share: f64, team: Team) -> Result<RowSums> {
        let (shares, lines) = (&*self.of_position, &*self.lines);
        let sum_block = |block: std::ops::Range<usize>| {
            let (entries, shares) = (&sample.entries[block.clone()], &shares[block.clone()]);
            let Positions::Cells(counts) = sample.positions else {
                return Ok(
                    vectorized!(simd => sum_single_rows(simd, entries, shares, lines, mean_share)),
                );
            };
            let cells = entries.iter().zip(shares).zip(&counts[block]);
            Ok(cells.fold([0.0; 5], |sums, ((&entry, &share), &count)| {
                let Line { centre, slope } = lines[tag(entry)];
                added(
                    sums,
                    row_terms(share as f64, centre, slope, mean_share, f64::from(count)),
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

/// The shares of eight short datasets, and each level's lines.
#[derive(Default)]
pub struct SharesAbreast {
    pub of_position: Vec<Words>,
    centres: [[f64; WIDTH]; MOST_LEVELS_ABREAST],
    slopes: [[f64; WIDTH]; MOST_LEVELS_ABREAST],
}

impl SharesAbreast {
    #[inline(always)]
    pub fn set_line(&mut self, lane: usize, level: usize, Line { centre, slope }: Line) {
        (self.centres[level][lane], self.slopes[level][lane]) = (centre, slope);
    }

    /// As [`Shares::sum`] for each lane, and in the same order, so that it rounds alike.
    #[inline(always)]
    pub fn sum<S: Simd>(
        &self,
        simd: S,
        eight: &Abreast,
        mean_shares: f64x8<S>,
    ) -> impl Fn(usize) -> RowSums {
        let (whole, zero) = (eight.rows() / WIDTH * WIDTH, [f64x8::splat(simd, 0.0); 5]);
        let mut parts = [zero; WIDTH];
        for (first, part) in parts.iter_mut().enumerate() {
            *part = self.add_rows(
                simd,
                eight,
                mean_shares,
                zero,
                (first..whole).step_by(WIDTH),
            );
        }
        for half in [4, 2, 1] {
            for at in 0..half {
                parts[at] = added(parts[at], parts[at + half]);
            }
        }
        let sums = self.add_rows(simd, eight, mean_shares, parts[0], whole..eight.rows());
        move |lane| RowSums {
            powers: [sums[0][lane], sums[1][lane], sums[2][lane]],
            about_centres: sums[3][lane],
            about_mean: sums[4][lane],
        }
    }

    #[inline(always)]
    fn add_rows<S: Simd>(
        &self,
        simd: S,
        eight: &Abreast,
        means: f64x8<S>,
        mut sums: [f64x8<S>; 5],
        positions: impl Iterator<Item = usize>,
    ) -> [f64x8<S>; 5] {
        for at in positions {
            let (level, count) = (eight.level(simd, at), eight.level_keys.len());
            let (centre, slope): (f64x8<S>, f64x8<S>) = (
                pick(level, &self.centres, count),
                pick(level, &self.slopes, count),
            );
            let share = self.of_position[at].get(simd).to_float();
            sums = added(
                sums,
                row_terms(share, centre, slope, means, f64x8::splat(simd, 1.0)),
            );
        }
        sums
    }
}
