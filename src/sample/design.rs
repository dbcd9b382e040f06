//! What follows from the outcome and the units alone, whatever the indicator.

use std::iter::Sum;

use super::{Clusters, LevelWeights, Sample};
use crate::error::Result;
use crate::runtime::lanes::{Lanes, added, inlined, powers};
use crate::runtime::sums::reduce;
use crate::runtime::threads::Threads;

/// Below so many degrees of freedom, a result says why.
pub const FEW_DF: f64 = 5.0;

/// The sums of the first three powers of the weight of the comparable pairs that each unit is in.
#[derive(Clone, Copy)]
pub struct PairWeights<T = f64>(pub [T; 3]);

impl<T: Lanes> PairWeights<T> {
    /// Of so many `units` that are each in this weight of `pairs`.
    #[inline(always)]
    pub fn of(pairs: T, units: T) -> Self {
        Self(powers(pairs, units))
    }

    /// Of rows that are in their weight times `factor`, from the sums of their weights' powers.
    #[inline(always)]
    pub fn scaled([sum, squares, cubes, _]: [T; 4], factor: T) -> Self {
        Self([
            sum * factor,
            squares * factor * factor,
            cubes * factor * factor * factor,
        ])
    }

    /// The fraction of the pairs that a unit has, typically of those which carry the variance.
    #[inline(always)]
    fn typical(self) -> T {
        let [sum, squares, cubes] = self.0;
        cubes / (squares * sum)
    }

    /// Kish's effective number of units, rounded down.
    #[inline(always)]
    fn effective(self) -> T {
        let [sum, squares, _] = self.0;
        whole(sum * sum / squares)
    }
}

impl Sum for PairWeights {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        Self(parts.fold([0.0; 3], |sums, part| added(sums, part.0)))
    }
}

/// The pairs of a sample's clusters.
#[derive(Clone, Copy)]
pub struct UnitPairs<'a, T: Lanes> {
    pub clusters: &'a Clusters<'a, T>,
    pub pair_weights: PairWeights<T>,
    /// What their fractions of the pairs add up to: 2, or 1 if no pair has rows of two clusters.
    pub total: T,
}

#[derive(Clone, Copy)]
pub struct Design<T = f64> {
    pub df: T,
    /// The independent comparisons that the rule for a standard error of 0 may count on.
    pub comparisons: T,
    /// The fraction of the pairs that an unseen row would typically have had, and an unseen cluster.
    pub row_fraction: T,
    pub cluster_fraction: T,
    /// The least proportion, over levels, of the units holding a level that hold no other.
    pub confined_proportion: T,
    /// A level that leaves few degrees of freedom or no standard error, and its units. Where unequal
    /// units are the cause, −1 and Kish's number of them. Otherwise no units.
    pub scarce_level: T,
    pub scarce_units: T,
}

/// What the levels add up to.
#[derive(Clone, Copy)]
struct Levels<T> {
    pair_weights: [T; 3],
    /// The denominator of Satterthwaite's degrees of freedom.
    squares: T,
    confined_proportion: T,
    fewest_units: T,
    /// The rows of the most frequent level, and the most units that are confined to such a level.
    commonest: [T; 2],
}

impl<T: Lanes> Levels<T> {
    #[inline(always)]
    fn merge(self, other: Self) -> Self {
        let ([size, confined], [other_size, other_confined]) = (self.commonest, other.commonest);
        let replaces = size.is_below(other_size)
            | (size.equals(other_size) & confined.is_below(other_confined));
        Self {
            pair_weights: added(self.pair_weights, other.pair_weights),
            squares: self.squares + other.squares,
            confined_proportion: self.confined_proportion.at_most(other.confined_proportion),
            fewest_units: self.fewest_units.at_most(other.fewest_units),
            commonest: [
                size.at_least(other_size),
                T::select(replaces, other_confined, confined),
            ],
        }
    }
}

impl<T: Lanes> Design<T> {
    /// From the `pair_weights` of each level's rows, which are the units unless there are `clusters`.
    /// With `fixed_levels`, the measure needs every level.
    #[inline(always)]
    pub fn new(
        (sample, weights): (&Sample<T>, &LevelWeights<T>),
        pair_weights: impl Fn(usize) -> PairWeights<T> + Sync,
        clusters: Option<UnitPairs<T>>,
        (fixed_levels, se): (bool, T),
        threads: Threads,
    ) -> Result<Self> {
        let (zero, one) = (sample.rows.zero, sample.n.splat(1.0));
        let (units, counts) = match clusters {
            Some(UnitPairs { clusters, .. }) => (clusters.count, Some(clusters.level_counts)),
            None => (sample.n, None),
        };
        // Satterthwaite's: a rare level carries most of the variance, and estimates it from few units.
        let of_level = inlined!(|level: usize| {
            let [level_units, confined, _] =
                counts.map_or([sample.sizes[level]; 3], |counts| counts[level]);
            let (PairWeights(pair_weights), level_units, confined) =
                (pair_weights(level), zero.of(level_units), zero.of(confined));
            Levels {
                pair_weights,
                squares: pair_weights[1] * pair_weights[1] / (level_units - 1.0).at_least(one),
                confined_proportion: if clusters.is_some() {
                    confined / level_units
                } else {
                    one
                },
                fewest_units: level_units,
                commonest: [sample.size(level), confined],
            }
        });
        let none = Levels {
            pair_weights: [zero; 3],
            squares: zero,
            confined_proportion: one,
            fewest_units: units,
            commonest: [zero; 2],
        };
        let levels = reduce(
            zero,
            sample.rows.levels,
            threads,
            none,
            of_level,
            inlined!(|one: Levels<T>, other| one.merge(other)),
        )?;
        let (rows, df) = (
            PairWeights(levels.pair_weights),
            whole(levels.pair_weights[1] * levels.pair_weights[1] / levels.squares),
        );
        // A pair has two rows.
        let mut row_fraction = rows.typical() * 2.0;
        if sample.weights.is_some() {
            row_fraction = (row_fraction
                * heavy_row_factor(sample, weights, &pair_weights, threads)?)
            .at_most(one);
        }
        let comparisons = if fixed_levels {
            levels.fewest_units
        } else {
            units - levels.commonest[1]
        };
        let mut design = Self {
            df: (units - 1.0).at_most(df).at_least(one),
            comparisons: comparisons.at_most((units * 0.5).floor()),
            row_fraction,
            cluster_fraction: row_fraction,
            confined_proportion: levels.confined_proportion,
            scarce_level: -one,
            scarce_units: zero,
        };
        let lacks_se = !se.equals(se);
        if let Some(units) = clusters {
            design = design.clustered(units.pair_weights, units.total);
        }
        if !sample.is_simple() {
            let units = clusters.map_or(
                rows,
                inlined!(|clusters: UnitPairs<T>| clusters.pair_weights),
            );
            design = design.capped(units);
            design.comparisons = design.comparisons.at_most(units.effective());
        }
        let has_few = design.df.is_below(zero.splat(FEW_DF));
        if T::any(has_few | lacks_se) {
            let (mut largest, mut scarce) = (zero, [zero; 2]);
            for level in 0..sample.rows.levels {
                let Levels {
                    squares,
                    fewest_units: level_units,
                    ..
                } = of_level(level);
                let is_lone = lacks_se & level_units.equals(one);
                let squares = T::select(is_lone, zero.splat(f64::INFINITY), squares);
                let replaces = largest.is_below(squares);
                largest = largest.at_least(squares);
                scarce = [
                    T::select(replaces, zero.splat(level as f64), scarce[0]),
                    T::select(replaces, level_units, scarce[1]),
                ];
            }
            let is_lone = largest.is_above(f64::MAX);
            let is_cause = is_lone | (has_few & design.scarce_units.equals(zero));
            design.scarce_level = T::select(is_cause, scarce[0], -one);
            design.scarce_units = T::select(is_cause, scarce[1], design.scarce_units);
        }
        Ok(design)
    }

    /// Makes clusters the units. Their fractions of the pairs add up to `total`.
    #[inline(always)]
    #[must_use]
    pub fn clustered(self, clusters: PairWeights<T>, total: T) -> Self {
        Self {
            cluster_fraction: total * clusters.typical(),
            ..self.capped(clusters)
        }
    }

    /// A few large units among many small ones estimate the variance as badly as if they were alone.
    #[inline(always)]
    fn capped(self, units: PairWeights<T>) -> Self {
        let (effective, one) = (units.effective(), self.df.splat(1.0));
        let binds = (effective - 1.0).is_below(self.df);
        Self {
            df: self.df.at_most(effective - 1.0).at_least(one),
            scarce_units: T::select(
                binds & effective.is_below(one + FEW_DF),
                effective,
                self.scarce_units,
            ),
            ..self
        }
    }
}

impl Design {
    /// The design of independent units with these pair weights, such as findings.
    pub fn of_units(units: usize, pair_weights: PairWeights) -> Self {
        Self {
            df: f64::INFINITY,
            comparisons: units as f64,
            row_fraction: pair_weights.typical(),
            cluster_fraction: pair_weights.typical(),
            confined_proportion: 1.0,
            scarce_level: -1.0,
            scarce_units: 0.0,
        }
    }
}

/// How many times the pairs of any typical row an unseen one may have, if it outweighs its level's
/// light rows by as much as the typical row does at any level.
#[inline(always)]
fn heavy_row_factor<T: Lanes>(
    sample: &Sample<T>,
    weights: &LevelWeights<T>,
    pair_weights: &(impl Fn(usize) -> PairWeights<T> + Sync),
    threads: Threads,
) -> Result<T> {
    let (zero, levels) = (sample.rows.zero, sample.rows.levels);
    // The harmonic mean, unlike the least weight, does not fall as a level gains rows.
    let typical_and_light = inlined!(|level: usize| {
        let [_, squares, cubes, reciprocals] = weights.sums(level);
        let typical = cubes / squares;
        [
            typical,
            (sample.size(level) / reciprocals).at_least(typical * 0.01),
        ]
    });
    let largest = inlined!(|[a, b]: [T; 2], [c, d]: [T; 2]| [a.at_least(c), b.at_least(d)]);
    let spread = inlined!(|level| {
        let [typical, light] = typical_and_light(level);
        [typical / light, typical]
    });
    let [ratio, heaviest] = reduce(zero, levels, threads, [zero; 2], spread, largest)?;
    let pairs = inlined!(|level| {
        let ([typical, light], per_weight) = (
            typical_and_light(level),
            pair_weights(level).0[0] / weights.total(level),
        );
        [
            (ratio * light).at_most(heaviest) * per_weight,
            typical * per_weight,
        ]
    });
    let [unseen, seen] = reduce(zero, levels, threads, [zero; 2], pairs, largest)?;
    Ok(zero.splat(1.0).at_least(unseen / seen))
}

/// Rounds down what is not a whole number but for rounding.
#[inline(always)]
fn whole<T: Lanes>(value: T) -> T {
    (value + 1e-9).floor()
}
