//! Prediction probability P_K. O(n log L) once the rows are in order.
//!
//! A row's *score* is the weight of its concordant less its discordant partners, out of the
//! *partners* that differ from it in the outcome. Their sum and difference are twice its pairs that
//! agree and disagree, a tie counting half in each. With `A` and `D` the totals, `P_K = A / (A + D)`.

mod clusters;
mod levels;
mod pairs;
mod resampled;
mod runs;
mod scores;
mod swept;
mod tree;

use self::pairs::{EXACT_ROWS, PkReport};
use self::scores::Scored;
pub use self::swept::{Swept, Trees};
use super::{Fit, Measure, Scratch, Units};
use crate::error::Result;
use crate::inference::{ROUNDING, Request, Resampler, RowInfluence, Scheme, delete_rows};
use crate::report::{Count, Field, Report};
use crate::runtime::lanes::{Lanes, inlined, mapped, powers};
use crate::runtime::sums::{Formula, Items, Values, sum};
use crate::runtime::threads::Threads;
use crate::sample::{Design, LevelWeights, PairWeights, Pooling, Sample};

/// Where a unit leaves less than this of the weight of the pairs, rounding shows in what is left.
const LEAST_LEFT: f64 = 1e-9;

pub struct Pk;

impl Measure for Pk {
    const FIXED_LEVELS: bool = false;
    const TAKES_RUNS: bool = true;
    type Report<T: Lanes> = PkReport<T, Count<T>>;

    fn fields(is_simple: bool) -> &'static [Field] {
        if is_simple {
            PkReport::<f64, Count>::FIELDS
        } else {
            PkReport::<f64, f64>::FIELDS
        }
    }

    fn fit<T: Swept>(
        sample: &Sample<T>,
        units: Units<T>,
        scratch: &mut Scratch<T>,
        threads: Threads,
    ) -> Result<Fit<T, Self::Report<T>>> {
        let (rows, worker, [by_level, ..]) =
            (&sample.rows, &mut scratch.worker, &mut scratch.levels);
        let (zero, weights) = (
            rows.zero,
            sample.level_weights(&mut scratch.level_weights, threads)?,
        );
        let mut scored = Scored::new(
            sample,
            weights,
            [&mut scratch.scores, &mut scratch.partners],
            worker,
            threads,
        )?;
        zero.run(inlined!(|| {
            let mut pairs = total_pairs(sample, &scored, &weights, threads)?;
            let mut report =
                pairs::report(sample, &weights, pairs, scored.scores, worker, threads)?;
            if sample.pooling != Pooling::Pairs {
                scored.average(sample, &mut scratch.factors)?;
                pairs = total_pairs(sample, &scored, &weights, threads)?;
            }
            let (totals, partners) = (Totals::new(sample, pairs), scored.partners(sample));
            let (jackknife, clusters) = match units {
                Units::Clusters(clusters, influences) => {
                    let buffers = (&mut scratch.clusters, worker);
                    let (jackknife, pairs) = clusters::delete(
                        sample,
                        (&scored, &totals),
                        clusters,
                        influences,
                        buffers,
                        threads,
                    )?;
                    (jackknife, Some(pairs))
                }
                Units::Rows(listed) => {
                    let Totals {
                        all,
                        agree,
                        disagree,
                        nothing,
                        drift,
                    } = totals;
                    let constants = [
                        all,
                        agree,
                        disagree,
                        nothing,
                        drift,
                        (pairs[0] - pairs[1]) / sample.n,
                    ];
                    let figures = [Values::Each(scored.scores), partners];
                    let listed = listed.map(|listed| (listed, &mut scratch.listed));
                    let (jackknife, [se1, se0]) =
                        delete_rows(sample, WithoutRow, (constants, figures), listed, threads)?;
                    // Both are 0 together, but only the jackknife has had its rounding noise removed.
                    report.se1 = (se1.sqrt() / all).only_if(!jackknife.se.equals(zero));
                    report.se0 = se0.sqrt() / all;
                    (jackknife, None)
                }
            };
            let of_row = inlined!(|at| powers(rows.mass(at) * partners.at(at), zero.splat(1.0)));
            let by_level: &[[T; 3]] = match partners {
                Values::Each(_) if !sample.has_own_levels() => {
                    sample.level_sums(by_level, threads, of_row)?
                }
                _ => &[],
            };
            let pair_weights = inlined!(|level: usize| match (partners, by_level.get(level)) {
                (Values::Indexed(partners, _), _) =>
                    PairWeights::scaled(weights.sums(level), partners[level]),
                (_, Some(&pair_weights)) => PairWeights(pair_weights),
                // Where each row has a level to itself, any order of the levels will do.
                (_, None) => PairWeights(of_row(level)),
            });
            let design = Design::new(
                (sample, &weights),
                pair_weights,
                clusters,
                (false, jackknife.se),
                threads,
            )?;
            Ok(Fit {
                estimate: totals.agree,
                jackknife,
                design,
                report,
            })
        }))
    }

    fn resample(
        sample: &Sample,
        scheme: Scheme,
        scratch: &Scratch<f64>,
        resampler: &mut Resampler,
        request: Request,
    ) -> Result<()> {
        resampled::resample(sample, scheme, &scratch.factors, resampler, request)
    }
}

/// The partners that agree and disagree, doubled. What is only the relative `drift` of running sums
/// goes, so that a perfect indicator comes out exactly.
#[inline(always)]
fn split<T: Lanes>(score: T, partners: T, drift: T) -> [T; 2] {
    let (agree, disagree, least) = (partners + score, partners - score, partners * drift);
    [
        agree.only_if(least.is_below(agree)),
        disagree.only_if(least.is_below(disagree)),
    ]
}

/// Twice the weight of the pairs that agree and disagree. Both rows of a pair count it.
#[inline(always)]
fn total_pairs<T: Lanes>(
    sample: &Sample<T>,
    scored: &Scored<T>,
    weights: &LevelWeights<T>,
    threads: Threads,
) -> Result<[T; 2]> {
    let (zero, len, count) = (sample.rows.zero, scored.scores.len(), sample.filled());
    let (masses, scores) = (
        Values::or_one(sample.rows.masses, zero),
        Values::Each(scored.scores),
    );
    // Whole numbers cancel exactly, and so need not be split row by row.
    if sample.is_simple() && !T::any(sample.n.is_above(EXACT_ROWS)) {
        let [net] = Items {
            len,
            count,
            constants: [],
            figures: [masses, scores],
        }
        .sum(Product, &mut [], threads)?;
        let [all] = sum(
            zero,
            sample.rows.levels,
            threads,
            inlined!(|level| [weights.total(level) * (sample.n - weights.total(level))]),
        )?;
        return Ok([(all + net) * 0.5, (all - net) * 0.5]);
    }
    let figures = [masses, scores, scored.partners(sample)];
    let [agree, disagree] = Items {
        len,
        count,
        constants: [sample.weight_drift()],
        figures,
    }
    .sum(RowPairs, &mut [], threads)?;
    Ok([agree * 0.5, disagree * 0.5])
}

struct Product;

impl Formula<0, 2, 1> for Product {
    #[inline(always)]
    fn terms<V: Lanes>(_: &[V; 0], [one, other]: [V; 2]) -> (V, [V; 1]) {
        (one, [one * other])
    }
}

struct RowPairs;

impl Formula<1, 3, 2> for RowPairs {
    #[inline(always)]
    fn terms<V: Lanes>(&[drift]: &[V; 1], [mass, score, partners]: [V; 3]) -> (V, [V; 2]) {
        let [agree, disagree] = split(score, partners, drift);
        (mass, [mass * agree, mass * disagree])
    }
}

#[derive(Clone, Copy)]
struct Totals<T> {
    all: T,
    /// The proportions of the pairs that agree and disagree.
    agree: T,
    disagree: T,
    /// Less than this is left of the pairs only by rounding.
    nothing: T,
    drift: T,
}

impl<T: Lanes> Totals<T> {
    #[inline(always)]
    fn new(sample: &Sample<T>, [agree, disagree]: [T; 2]) -> Self {
        let (all, are_whole) = (
            agree + disagree,
            sample.weights.is_none() && sample.pooling == Pooling::Pairs,
        );
        let drift = if are_whole {
            sample.rows.zero
        } else {
            sample.drift()
        };
        Self {
            all,
            agree: agree / all,
            disagree: disagree / all,
            nothing: all * drift.at_least(all.splat(if are_whole { ROUNDING } else { LEAST_LEFT })),
            drift,
        }
    }

    /// The influence of a unit that takes these pairs with it, the size of its terms, and its
    /// numerator.
    #[inline(always)]
    fn influence(&self, [agree, disagree]: [T; 2]) -> [T; 3] {
        let left = self.all - agree - disagree;
        let slope = (left.splat(1.0) / left).defined_if(self.nothing.is_below(left));
        let (gain, loss) = (self.agree * disagree, self.disagree * agree);
        [(gain - loss) * slope, (gain + loss) * slope, gain - loss]
    }
}

/// Besides the influence, the terms of Goodman and Kruskal's standard error and of Brown and Benedetti's.
struct WithoutRow;

impl RowInfluence<6, 2> for WithoutRow {
    #[inline(always)]
    fn of<V: Lanes>(
        &[all, agree, disagree, nothing, drift, mean]: &[V; 6],
        weight: Option<V>,
        [score, partners]: [V; 2],
    ) -> [V; 4] {
        let pairs = match weight {
            Some(weight) => mapped(
                split(score, partners, drift),
                inlined!(|pairs| weight * pairs),
            ),
            None => [partners + score, partners - score],
        };
        let [influence, size, residual] = Totals {
            all,
            agree,
            disagree,
            nothing,
            drift,
        }
        .influence(pairs);
        [influence, size, residual, score - mean]
    }
}
