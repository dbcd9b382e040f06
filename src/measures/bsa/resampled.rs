//! Broad sense agreement on eight resamples at once.

use fearless_simd::{Simd, f64x8};

use super::sums::of_weights;
use crate::error::Result;
use crate::inference::Statistic;
use crate::order::tag;
use crate::runtime::lanes::{Lanes, inlined};
use crate::runtime::memory::cleared;
use crate::runtime::simd::{Stored, WIDTH};
use crate::runtime::threads::{BLOCK, Threads};
use crate::sample::Sample;

#[derive(Clone, Copy)]
pub struct Resampled<'a>(pub &'a Sample<'a>);

impl Statistic for Resampled<'_> {
    #[inline(always)]
    fn of_counts<S: Simd>(
        &self,
        simd: S,
        counts: impl Fn(usize) -> f64x8<S>,
        scratch: &mut Vec<Stored>,
        threads: Threads,
    ) -> Result<f64x8<S>> {
        let (Self(sample), zero) = (*self, Stored([0.0; WIDTH]).get(simd));
        let (entries, totals) = (sample.rows.entries, cleared(scratch, sample.rows.levels)?);
        let weight = inlined!(|at: usize| match sample.weights {
            Some(weights) => counts(at) * weights[at],
            None => counts(at),
        });
        for (at, &entry) in entries.iter().enumerate() {
            totals[tag(entry)].add(weight(at));
        }
        if entries.len() > BLOCK {
            threads.check()?;
        }
        // An empty level gives 0·∞, which makes the resample NaN.
        for total in &mut *totals {
            total.set(zero.splat(1.0) / total.get(simd));
        }
        of_weights(
            sample,
            zero,
            inlined!(|at| weight(at) * totals[tag(entries[at])].get(simd)),
        )
    }
}
