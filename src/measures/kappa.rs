//! Free-response kappa.

use std::ops::Sub;

use crate::error::Result;
use crate::inference::{Influences, Jackknife, ROUNDING};
use crate::report::report;
use crate::runtime::lanes::{added, powers};
use crate::runtime::memory::refill;
use crate::runtime::simd::{WIDTH, vectorized};

report! {
    KappaReport {
        only_first: i64,
        only_second: i64,
        both: i64,
        /// With findings or without.
        clusters: i64 as "_given_clusters",
    }
}

/// The findings of a dataset or of one unit, counted once for each pair of raters.
#[derive(Clone, Copy, Default, bytemuck::Zeroable)]
pub struct Findings {
    /// Reported by one rater only.
    pub single: f64,
    pub both: f64,
}

impl Sub for Findings {
    type Output = Self;

    fn sub(self, part: Self) -> Self {
        Self {
            single: self.single - part.single,
            both: self.both - part.both,
        }
    }
}

impl Findings {
    /// Each rater's reports, added up.
    pub fn reports(self) -> f64 {
        self.single + 2.0 * self.both
    }

    pub fn kappa(self) -> f64 {
        2.0 * self.both / self.reports()
    }

    /// Kappa without `part`, less kappa with it; NaN if nothing is left.
    #[inline]
    pub fn influence(self, part: Self) -> f64 {
        let change = part.single * self.both - part.both * self.single;
        2.0 * change / (self.reports() * (self.reports() - part.reports()))
    }

    /// Deletes in turn the clusters of which these are the pooled findings.
    pub fn delete<'a>(
        self,
        clusters: &[Self],
        influences: &'a mut Vec<f64>,
    ) -> Result<Influences<'a>> {
        refill(
            influences,
            clusters.iter().map(|&part| self.influence(part)),
        )?;
        let magnitudes = clusters.iter().map(|&part| {
            let terms = [
                Self { both: 0.0, ..part },
                Self {
                    single: 0.0,
                    ..part
                },
            ];
            terms
                .map(|term| self.influence(term).powi(2))
                .iter()
                .sum::<f64>()
        });
        Ok(Influences::new(
            influences,
            ROUNDING * magnitudes.sum::<f64>().sqrt(),
        ))
    }

    /// Kappa on eight resamples, given how often each of them holds each cluster.
    pub fn resampled(clusters: &[Self], counts: &[[u8; WIDTH]]) -> [f64; WIDTH] {
        let mut totals = [Self::default(); WIDTH];
        vectorized!(for (cluster, counts) in clusters.iter().zip(counts) {
            for (total, &count) in totals.iter_mut().zip(counts) {
                total.single += f64::from(count) * cluster.single;
                total.both += f64::from(count) * cluster.both;
            }
        });
        totals.map(Self::kappa)
    }

    /// For independent findings the standard error is the delta method's, and no bias is removed.
    pub fn independent(self, findings: usize, with_acceleration: bool) -> Jackknife {
        let Self { single, both } = self;
        let mut jackknife = Jackknife {
            units: findings as f64,
            mean_influence: 0.0,
            se: 2.0 * (single * both * (single + both)).sqrt() / self.reports().powi(2),
            acceleration: 0.0,
            noise: 0.0,
        };
        if with_acceleration && jackknife.se > 0.0 {
            let of = |single, both, weight| powers(self.influence(Self { single, both }), weight);
            let sums = added(of(1.0, 0.0, single), of(0.0, 1.0, both));
            jackknife.acceleration =
                Jackknife::from_powers(findings as f64, 0.0, sums, 0.0).acceleration;
        }
        jackknife
    }
}
