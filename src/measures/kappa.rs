//! Free-response kappa.

use crate::jackknife::{Jackknife, ROUNDING, added, powers};
use crate::output::Fields;

pub const FIELDS: Fields = Fields {
    reals: &[],
    counts: &["only_first", "only_second", "both"],
};

/// The findings of a dataset or of one cluster.
#[derive(Clone, Copy, bytemuck::Zeroable)]
pub struct Findings {
    /// Reported by one rater only.
    pub single: f64,
    pub both: f64,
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
    pub fn deviation(self, part: Self) -> f64 {
        let change = part.single * self.both - part.both * self.single;
        2.0 * change / (self.reports() * (self.reports() - part.reports()))
    }

    /// The noise of the deviations of these clusters.
    pub fn noise(self, clusters: &[Self]) -> f64 {
        let magnitudes = clusters.iter().map(|&part| {
            let terms = [
                Self { both: 0.0, ..part },
                Self {
                    single: 0.0,
                    ..part
                },
            ];
            terms
                .map(|term| self.deviation(term).powi(2))
                .iter()
                .sum::<f64>()
        });
        ROUNDING * magnitudes.sum::<f64>().sqrt()
    }

    /// For independent findings the standard error is the delta method's, and no bias is removed.
    pub fn independent(self, findings: usize, with_acceleration: bool) -> Jackknife {
        let Self { single, both } = self;
        let mut jackknife = Jackknife {
            units: findings,
            mean_deviation: 0.0,
            se: 2.0 * (single * both * (single + both)).sqrt() / self.reports().powi(2),
            acceleration: 0.0,
            noise: 0.0,
        };
        if with_acceleration && jackknife.se > 0.0 {
            let of = |single, both, weight| powers(self.deviation(Self { single, both }), weight);
            let sums = added(of(1.0, 0.0, single), of(0.0, 1.0, both));
            jackknife.acceleration = Jackknife::from_powers(findings, 0.0, sums, 0.0).acceleration;
        }
        jackknife
    }
}
