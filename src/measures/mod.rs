//! What is particular to each measure.

mod bsa;
mod bsa_clusters;
pub mod kappa;
mod pk;
mod sweep;
mod tree;

use fearless_simd::{Simd, f64x8};

pub use self::bsa::Bsa;
pub use self::pk::Pk;
use crate::clusters::Clusters;
use crate::error::Result;
use crate::jackknife::{Line, RowSums};
use crate::order::Ordered;
use crate::output::{Fields, Summary};
use crate::simd::Stored;
use crate::threads::Team;

/// One dataset in indicator order. Levels are numbered from 0, and none is empty.
pub struct Sample<'a> {
    pub entries: &'a [u32],
    /// The rows at each position, if positions are cells.
    pub weights: Option<&'a [u32]>,
    /// The rows at each level.
    pub sizes: &'a [u32],
    pub rows: usize,
}

impl<'a> Sample<'a> {
    #[inline]
    pub fn new(ordered: &'a Ordered, sizes: &'a [u32]) -> Self {
        let weights = Some(&*ordered.weights).filter(|weights| !weights.is_empty());
        let total = |weights: &[u32]| weights.iter().sum::<u32>() as usize;
        Self {
            entries: &ordered.entries,
            weights,
            sizes,
            rows: weights.map_or(ordered.entries.len(), total),
        }
    }
}

/// How the outcome's levels are spread over the units, be they rows or clusters.
pub struct Design<'a> {
    pub units: usize,
    /// For each level, the units that have a row at it.
    pub holders: &'a [u32],
    /// For each level, the units that have all their rows at it.
    pub confined: &'a [u32],
}

impl Design<'_> {
    /// Satterthwaite's degrees of freedom: a rare level carries most of the variance, and
    /// estimates it from few units.
    #[inline]
    pub fn df<M: Measure>(&self, sample: &Sample) -> f64 {
        let (mut sum, mut squares) = (0.0, 0.0);
        for (level, &holders) in self.holders.iter().enumerate() {
            let variance = M::level_variance(sample, level);
            sum += variance;
            squares += variance * variance / f64::from(holders.max(2) - 1);
        }
        let df = (sum * sum / squares + 1e-9) as usize;
        df.min(self.units.saturating_sub(1)).max(1) as f64
    }
}

pub struct Fit {
    /// NaN where the measure is undefined.
    pub estimate: f64,
    pub mean_share: f64,
    /// The standard error over rows that rounding alone could produce.
    pub noise: f64,
}

/// A measure of agreement between an indicator and an ordinal outcome.
/// A value of the type is scratch space, which remembers the sample last fitted.
pub trait Measure: Default + Send + Sync {
    const FIELDS: Fields;

    /// Whether the levels are part of the definition. If so, a dataset must hold them all, and
    /// rows are resampled within them.
    const FIXED_LEVELS: bool;

    /// Finds each position's share of the estimate, and each level's line from share to deviation.
    fn fit(
        &mut self,
        sample: &Sample,
        shares: &mut [i64],
        lines: &mut Vec<Line>,
        team: Team,
    ) -> Result<Fit>;

    /// Fills in what only this measure reports.
    fn complete(&self, sample: &Sample, sums: &RowSums, summary: &mut Summary);

    /// Finds each cluster's deviation, and returns their noise.
    fn delete_clusters(
        &mut self,
        sample: &Sample,
        shares: &[i64],
        clusters: &Clusters,
        deviations: &mut [f64],
        team: Team,
    ) -> Result<f64>;

    /// A level's part in the estimate's variance, up to a common factor.
    fn level_variance(sample: &Sample, level: usize) -> f64;

    /// The independent comparisons behind a standard error of 0, before the cap at half the units.
    fn comparisons(sample: &Sample, design: &Design) -> usize;

    /// The measure on eight resamples, given how often each of them holds each position.
    fn resampled<S: Simd>(
        simd: S,
        sample: &Sample,
        counts: impl Fn(usize) -> f64x8<S>,
        scratch: &mut Vec<Stored>,
        team: Team,
    ) -> Result<f64x8<S>>;
}
