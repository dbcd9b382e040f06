//! What follows from the outcome and the units alone, whatever the indicator.

use super::{Clusters, Sample};

/// How the outcome's levels are spread over the units, be they rows or clusters.
pub struct Census<'a> {
    pub units: usize,
    /// For each level, the units that have a row at it.
    pub holders: &'a [u32],
    /// For each level, the units that have all their rows at it.
    pub confined: &'a [u32],
}

impl<'a> Census<'a> {
    pub fn of(sample: &Sample<'a>, clusters: Option<&'a Clusters>) -> Self {
        let rows = Self {
            units: sample.rows,
            holders: sample.sizes,
            confined: sample.sizes,
        };
        clusters.map_or(rows, Clusters::census)
    }
}

#[derive(Clone, Copy)]
pub struct Design {
    pub df: f64,
    /// The independent comparisons that the rule for a standard error of 0 may count on.
    pub comparisons: usize,
}

impl Design {
    /// A row at a level takes part in pairs of the total weight `stake`, up to a common factor.
    pub fn new(
        sample: &Sample,
        census: &Census,
        comparisons: usize,
        stake: impl Fn(usize) -> f64,
    ) -> Self {
        // Satterthwaite's: a rare level carries most of the variance, and estimates it from few units.
        let (mut sum, mut squares) = (0.0, 0.0);
        for (level, (&size, &holders)) in sample.sizes.iter().zip(census.holders).enumerate() {
            let variance = f64::from(size) * stake(level).powi(2);
            sum += variance;
            squares += variance * variance / f64::from(holders.max(2) - 1);
        }
        let df = (sum * sum / squares + 1e-9) as usize;
        Self {
            df: df.min(census.units.saturating_sub(1)).max(1) as f64,
            comparisons: comparisons.min(census.units / 2),
        }
    }
}
