//! What follows from the outcome and the units alone, whatever the indicator.

use std::iter::Sum;
use std::ops::Add;

use super::{Clusters, Sample};
use crate::error::Result;
use crate::order::tag;
use crate::runtime::memory::refill;
use crate::runtime::simd::{added, powers};
use crate::runtime::threads::Team;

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

/// The sums of the first three powers of the units' stakes. A unit's stake is the weight of the
/// comparable pairs that it takes part in.
#[derive(Clone, Copy, Default)]
pub struct Stakes([f64; 3]);

impl Stakes {
    /// Of so many `units` with the same stake.
    pub fn of(stake: f64, units: f64) -> Self {
        Self(powers(stake, units))
    }

    /// Of rows whose stakes are their weights times a `factor`, from the sums of the weights' powers.
    pub fn scaled([sum, squares, cubes]: [f64; 3], factor: f64) -> Self {
        Self([
            sum * factor,
            squares * factor * factor,
            cubes * factor * factor * factor,
        ])
    }

    /// The share of all stakes that the units which carry the variance have.
    fn typical(self) -> f64 {
        let [sum, squares, cubes] = self.0;
        cubes / (squares * sum)
    }

    /// Kish's effective number of units.
    fn effective(self) -> f64 {
        let [sum, squares, _] = self.0;
        sum * sum / squares
    }
}

impl Add for Stakes {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(added(self.0, other.0))
    }
}

impl Sum for Stakes {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), Add::add)
    }
}

#[derive(Clone, Copy)]
pub struct Design {
    pub df: f64,
    /// The independent comparisons that the rule for a standard error of 0 may count on.
    pub comparisons: usize,
    /// The share of the pairs that an unseen unit would typically have had.
    pub unit_share: f64,
    /// The same, of a row.
    pub row_share: f64,
    /// The same, of a cluster.
    pub cluster_share: f64,
    /// The least share, over levels, of the units holding a level that hold no other.
    pub confined_share: f64,
    /// What keeps `df` low: a level and its units, or else Kish's number of units.
    pub scarce: (Option<usize>, usize),
}

impl Design {
    /// From the stakes of each level's rows, which are the units unless [`Self::clustered`] follows.
    #[inline(always)]
    fn new(census: &Census, comparisons: usize, levels: impl Iterator<Item = Stakes>) -> Self {
        // Satterthwaite's: a rare level carries most of the variance, and estimates it from few units.
        let (mut rows, mut squares) = (Stakes::default(), 0.0);
        let (mut largest, mut scarce, mut confined_share) = (0.0, (None, 0), 1f64);
        for (index, (level, &holders)) in levels.zip(census.holders).enumerate() {
            let term = level.0[1].powi(2) / f64::from(holders.max(2) - 1);
            (rows, squares) = (rows + level, squares + term);
            if term > largest {
                (largest, scarce) = (term, (Some(index), holders as usize));
            }
            if census.confined[index] < holders {
                confined_share =
                    confined_share.min(f64::from(census.confined[index]) / f64::from(holders));
            }
        }
        Self {
            df: whole(rows.0[1].powi(2) / squares)
                .min(census.units as f64 - 1.0)
                .max(1.0),
            comparisons: comparisons.min(census.units / 2),
            // A pair has two rows.
            unit_share: 2.0 * rows.typical(),
            row_share: 2.0 * rows.typical(),
            cluster_share: 2.0 * rows.typical(),
            confined_share,
            scarce,
        }
    }

    /// The design of a measure in which all rows of a level have the same `stake`.
    #[inline(always)]
    pub fn by_level(
        sample: &Sample,
        clusters: Option<&Clusters>,
        comparisons: impl Fn(&Census) -> usize,
        stake: impl Fn(usize) -> f64 + Sync,
        team: Team,
    ) -> Result<Self> {
        let census = Census::of(sample, clusters);
        let levels = sample
            .sizes
            .iter()
            .enumerate()
            .map(|(level, &size)| Stakes::of(stake(level), size.into()));
        let design = Self::new(&census, comparisons(&census), levels);
        let Some(clusters) = clusters else {
            return Ok(design);
        };
        let mut of_level = Vec::new();
        refill(&mut of_level, (0..sample.sizes.len()).map(stake))?;
        let stakes = clusters.sum(team, |cluster| {
            Stakes::of(
                cluster
                    .entries
                    .iter()
                    .map(|&entry| of_level[tag(entry)])
                    .sum(),
                1.0,
            )
        })?;
        Ok(design.clustered(stakes, 2.0))
    }

    /// The design of a measure in which each row has a stake of its own, from those of each `level`.
    /// `clusters` come with their stakes, and with what their shares of the pairs add up to.
    pub fn by_row(
        sample: &Sample,
        clusters: Option<(&Clusters, Stakes, f64)>,
        comparisons: impl Fn(&Census) -> usize,
        stakes: impl Iterator<Item = Stakes> + Clone,
        team: Team,
    ) -> Result<Self> {
        let census = Census::of(sample, clusters.map(|(clusters, ..)| clusters));
        let mut design = Self::new(&census, comparisons(&census), stakes.clone());
        if sample.weights.is_some() {
            design.row_share =
                (design.row_share * heavy_row_factor(sample, stakes.clone(), team)?).min(1.0);
            design.cluster_share = design.row_share;
        }
        let (design, units) = match clusters {
            Some((_, units, total)) => (design.clustered(units, total), units),
            None => (design, stakes.sum()),
        };
        let comparisons = design.comparisons.min(whole(units.effective()) as usize);
        Ok(Self {
            comparisons,
            ..design.capped(units)
        })
    }

    /// The design of independent units with these stakes, such as findings.
    pub fn of_units(units: usize, stakes: Stakes) -> Self {
        Self {
            df: f64::INFINITY,
            comparisons: units,
            unit_share: stakes.typical(),
            row_share: stakes.typical(),
            cluster_share: stakes.typical(),
            confined_share: 1.0,
            scarce: (None, 0),
        }
    }

    /// Makes clusters the units. Their shares of the pairs add up to `total`.
    #[must_use]
    pub fn clustered(self, clusters: Stakes, total: f64) -> Self {
        let typical = total * clusters.typical();
        Self {
            unit_share: (typical * self.row_share)
                .sqrt()
                .max(typical / (total + 10.0 * typical)),
            cluster_share: typical,
            ..self.capped(clusters)
        }
    }

    /// A few large units among many small ones estimate the variance as badly as if they were alone.
    fn capped(self, units: Stakes) -> Self {
        let effective = whole(units.effective());
        Self {
            df: self.df.min(effective - 1.0).max(1.0),
            scarce: if effective - 1.0 < self.df {
                (None, effective as usize)
            } else {
                self.scarce
            },
            ..self
        }
    }
}

/// How many times the pairs of any typical row an unseen one may have, if it outweighs its level's
/// light rows by as much as the typical row does at any level.
fn heavy_row_factor(
    sample: &Sample,
    stakes: impl Iterator<Item = Stakes> + Clone,
    team: Team,
) -> Result<f64> {
    let sums = sample.level_sums(team, |at| {
        let [sum, squares, cubes] = powers(sample.weight(at), 1.0);
        [sum, squares, cubes, sum.recip()]
    })?;
    // The harmonic mean, unlike the least weight, does not fall as a level gains rows.
    let levels = sums.iter().zip(sample.sizes).map(|(sums, &size)| {
        let typical = sums[2] / sums[1];
        (typical, (f64::from(size) / sums[3]).max(typical / 100.0))
    });
    let (ratio, heaviest) = levels
        .clone()
        .fold((1f64, 0f64), |(ratio, heaviest), (typical, light)| {
            (ratio.max(typical / light), heaviest.max(typical))
        });
    let (mut unseen, mut seen) = (0f64, 0f64);
    for (((typical, light), sums), stakes) in levels.zip(&sums).zip(stakes) {
        let per_weight = stakes.0[0] / sums[0];
        unseen = unseen.max((ratio * light).min(heaviest) * per_weight);
        seen = seen.max(typical * per_weight);
    }
    Ok((unseen / seen).max(1.0))
}

/// Rounds down what is not a whole number but for rounding.
fn whole(value: f64) -> f64 {
    (value + 1e-9) as i64 as f64
}
