//! The jackknife of the difference of two estimates, and their covariance.

use std::ops::Range;

use super::{Influences, Jackknife};
use crate::error::Result;
use crate::report::report;
use crate::runtime::lanes::{Lanes, inlined, powers};
use crate::runtime::sums::{Formula, Items, Values};
use crate::runtime::threads::{PARALLEL_ROWS, Threads, take};

report! {
    Contrast<T: Lanes> {
        se: T,
        acceleration: T,
        covariance: T,
        /// The units that both estimates have.
        shared: T,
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

/// Writes the fields of each pair's [`Contrast`] in turn.
pub fn contrast_all<'a, T: Lanes>(
    pairing: Pairing,
    influences: impl Fn(usize) -> Influences<'a, T> + Sync,
    fields: &mut [T],
    threads: Threads,
) -> Result<()> {
    let is_long = influences(0).values.len() >= PARALLEL_ROWS;
    let mut rest = fields.as_chunks_mut().0;
    let tasks =
        (0..pairing.count).map(|first| (first, take(&mut rest, pairing.partners(first).len())));
    threads
        .only_if(!is_long)
        .each(tasks, &mut (), |(), (first, pairs)| {
            for (second, pair) in pairing.partners(first).zip(pairs) {
                if is_long {
                    threads.check()?;
                }
                let Contrast {
                    se,
                    acceleration,
                    covariance,
                    shared,
                } = contrast(
                    influences(first),
                    influences(second),
                    threads.only_if(is_long),
                )?;
                *pair = [se, acceleration, covariance, shared];
            }
            Ok(())
        })?;
    Ok(())
}

fn contrast<T: Lanes>(
    first: Influences<T>,
    second: Influences<T>,
    threads: Threads,
) -> Result<Contrast<T>> {
    let (one, other) = (first.jackknife, second.jackknife);
    if let (1, Some(labels), Some(other_labels)) = (T::COUNT, first.labels, second.labels)
        && labels != other_labels
    {
        return Ok(across_units(first, labels, second, other_labels));
    }
    let units = one.units;
    units.run(inlined!(|| {
        let (zero, figures) = (
            units.splat(0.0),
            [Values::Each(first.values), Values::Each(second.values)],
        );
        let items = Items {
            len: first.values.len(),
            count: units,
            constants: [one.mean_influence, other.mean_influence],
            figures,
        };
        let [sums @ .., products] = items.sum(Paired, &mut [], threads)?;
        let origin = one.mean_influence - other.mean_influence;
        let Jackknife {
            se, acceleration, ..
        } = Jackknife::from_powers(units, origin, sums, one.noise + other.noise);
        let covariance = products * (-(units.splat(1.0) / units) + 1.0);
        Ok(Contrast {
            se,
            acceleration,
            covariance: covariance.only_if(!(one.se * other.se).equals(zero)),
            shared: units,
        })
    }))
}

/// The powers of the difference of two centred influences, and their product.
struct Paired;

impl Formula<2, 2, 4> for Paired {
    #[inline(always)]
    fn terms<V: Lanes>(means: &[V; 2], values: [V; 2]) -> (V, [V; 4]) {
        let (a, b) = (values[0] - means[0], values[1] - means[1]);
        let [first, second, third] = powers(a - b, a.splat(1.0));
        (first, [first, second, third, a * b])
    }
}

/// Each estimate's influences count on the scale of its own jackknife, and as 0 in a unit that it lacks.
fn across_units<T: Lanes>(
    first: Influences<T>,
    labels: &[u32],
    second: Influences<T>,
    other_labels: &[u32],
) -> Contrast<T> {
    let zero = first.jackknife.se.splat(0.0);
    let scaled = |Influences {
                      values, jackknife, ..
                  }: Influences<T>,
                  at: usize| {
        let scale = zero.splat((1.0 - 1.0 / values.len() as f64).sqrt());
        (values[at] - jackknife.mean_influence) * scale.only_if(!jackknife.se.equals(zero))
    };
    let (mut at, mut other_at, mut covariance, mut shared) = (0, 0, zero, zero);
    let may_meet = labels.first() <= other_labels.last() && other_labels.first() <= labels.last();
    while may_meet && at < labels.len() && other_at < other_labels.len() {
        let (label, other) = (labels[at], other_labels[other_at]);
        if label == other {
            covariance = covariance + scaled(first, at) * scaled(second, other_at);
            shared = shared + 1.0;
        }
        at += usize::from(label <= other);
        other_at += usize::from(other <= label);
    }
    let (one, other) = (first.jackknife.se, second.jackknife.se);
    Contrast {
        se: (one * one + other * other - covariance * 2.0).abs().sqrt(),
        acceleration: zero.splat(f64::NAN),
        covariance,
        shared,
    }
}
