//! The jackknife of the difference of two estimates, and their covariance.

use std::array::from_fn;
use std::ops::Range;

use fearless_simd::{f64x8, prelude::*};

use super::{Deviations, Jackknife};
use crate::error::Result;
use crate::report::{Report, report};
use crate::runtime::simd::{Arithmetic, added, powers, total, vectorized};
use crate::runtime::threads::{BLOCK, PARALLEL_ROWS, Team, blocks, take};

report! {
    Contrast {
        se: f64,
        acceleration: f64,
        covariance: f64,
        /// The units that both estimates have.
        shared: f64,
    }
}

/// Which of so many estimates are contrasted: each with the reference, or else with every later one.
#[derive(Clone, Copy)]
pub struct Pairing {
    pub count: usize,
    pub reference: Option<usize>,
}

impl Pairing {
    pub fn pairs(self) -> usize {
        self.reference
            .map_or(self.count * (self.count - 1) / 2, |_| self.count - 1)
    }

    /// The second estimates of the pairs that have this first one.
    pub fn partners(self, first: usize) -> Range<usize> {
        self.reference.map_or(first + 1..self.count, |reference| {
            reference..reference + usize::from(first != reference)
        })
    }
}

/// Writes the [`Contrast`] of each pair in turn.
pub fn contrast_all<'a>(
    pairing: Pairing,
    deviations: impl Fn(usize) -> Deviations<'a> + Sync,
    mut words: &mut [u64],
    team: Team,
) -> Result<()> {
    let width = Contrast::FIELDS.len();
    let is_long = deviations(0).values.len() >= PARALLEL_ROWS;
    let tasks = (0..pairing.count).map(|first| {
        (
            first,
            take(&mut words, pairing.partners(first).len() * width),
        )
    });
    team.only_if(!is_long)
        .each(tasks, &mut (), |(), (first, words)| {
            for (second, words) in pairing.partners(first).zip(words.chunks_exact_mut(width)) {
                if is_long {
                    team.check()?;
                }
                let contrast =
                    contrast(deviations(first), deviations(second), team.only_if(is_long))?;
                let mut words = words.iter_mut();
                contrast.write(|word| words.next().into_iter().for_each(|slot| *slot = word));
            }
            Ok(())
        })?;
    Ok(())
}

fn contrast(first: Deviations, second: Deviations, team: Team) -> Result<Contrast> {
    if let (Some(own), Some(others)) = (first.labels, second.labels)
        && own != others
    {
        return Ok(across_units(first, own, second, others));
    }
    let (one, other) = (first.jackknife, second.jackknife);
    let sum_block = |block: Range<usize>| {
        let means = [one.mean_deviation, other.mean_deviation];
        let blocks = [&first.values[block.clone()], &second.values[block]];
        Ok(vectorized!(simd => sum_pairs(simd, blocks, means)))
    };
    let units = one.units;
    let sums = team.reduce(blocks(units, BLOCK), [0.0; 4], sum_block, added)?;
    let origin = one.mean_deviation - other.mean_deviation;
    let Jackknife {
        se, acceleration, ..
    } = Jackknife::from_powers(
        units,
        origin,
        from_fn(|at| sums[at]),
        one.noise + other.noise,
    );
    let covariance = if one.se * other.se == 0.0 {
        0.0
    } else {
        sums[3] * (1.0 - 1.0 / units as f64)
    };
    Ok(Contrast {
        se,
        acceleration,
        covariance,
        shared: units as f64,
    })
}

/// Each estimate's deviations count on the scale of its own jackknife, and as 0 in a unit that it lacks.
fn across_units(first: Deviations, own: &[u32], second: Deviations, others: &[u32]) -> Contrast {
    let scaled = |Deviations {
                      values, jackknife, ..
                  }: Deviations,
                  at: usize| {
        let scale = if jackknife.se == 0.0 {
            0.0
        } else {
            (1.0 - 1.0 / values.len() as f64).sqrt()
        };
        (values[at] - jackknife.mean_deviation) * scale
    };
    let (mut at, mut other_at, mut covariance, mut shared) = (0, 0, 0.0, 0.0);
    let may_meet = own.first() <= others.last() && others.first() <= own.last();
    while may_meet && at < own.len() && other_at < others.len() {
        let (label, other) = (own[at], others[other_at]);
        if label == other {
            covariance += scaled(first, at) * scaled(second, other_at);
            shared += 1.0;
        }
        at += usize::from(label <= other);
        other_at += usize::from(other <= label);
    }
    let variance = first.jackknife.se.powi(2) + second.jackknife.se.powi(2) - 2.0 * covariance;
    Contrast {
        se: variance.abs().sqrt(),
        acceleration: f64::NAN,
        covariance,
        shared,
    }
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
