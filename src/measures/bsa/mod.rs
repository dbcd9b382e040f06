//! Broad sense agreement. O(n + L) once the rows are in order.
//!
//! With `v` a row's part of its level's weight, row `i` has the score
//! `g = Σ_j v_j·(y_i − y_j)·sign(x_i − x_j)`, which is `y_i·A − B` for two running sums. The
//! estimate is half the sum of the levels' mean scores, over `(L³ − L)/6`.

mod clusters;
mod resampled;
mod sums;

use self::sums::{ExactMoments, grid, perfect_total, split};
use super::{Fit, Measure, Scratch, Swept, Units};
use crate::error::Result;
use crate::inference::{ROUNDING, Request, Resampler, RowInfluence, Scheme, delete_rows};
use crate::report::{Count, Field, Report, report};
use crate::runtime::lanes::{Lanes, added, inlined};
use crate::runtime::sums::Values;
use crate::runtime::threads::Threads;
use crate::sample::{
    Design, LevelWeights, MOST_BATCHED_ROWS, PairWeights, Rows, Sample, Scores, higher_powers,
    pairs_among,
};
use crate::sweep::{Partners, in_spans};

pub struct Bsa;

report! {
    BsaReport<T: Lanes> {
        n_levels: Count<T>,
        tie_proportion: T as "_tie_share",
        permutation_variance: T as "_permutation_variance",
        permutation_skewness: T as "_permutation_skewness",
        permutation_kurtosis: T as "_permutation_kurtosis",
    }
}

/// `Σ |level − r|` over all levels `r`.
fn distances(level: usize, levels: usize) -> f64 {
    let (below, above) = (level as f64, (levels - 1 - level) as f64);
    (below * (below + 1.0)).midpoint(above * (above + 1.0))
}

impl Measure for Bsa {
    const FIXED_LEVELS: bool = true;
    type Report<T: Lanes> = BsaReport<T>;

    fn fields(_: bool) -> &'static [Field] {
        <BsaReport>::FIELDS
    }

    /// A lane that lacks a level of the others gets no sound figures. The study marks it undefined.
    fn fit<T: Swept>(
        sample: &Sample<T>,
        units: Units<T>,
        scratch: &mut Scratch<T>,
        threads: Threads,
    ) -> Result<Fit<T, BsaReport<T>>> {
        let Rows {
            zero,
            entries,
            levels,
            ..
        } = sample.rows;
        let weights = sample.level_weights(&mut scratch.level_weights, threads)?;
        let [by_level, sums] = &mut scratch.levels;
        let (reciprocals, means) = zero.resized(by_level, 2 * levels)?.split_at_mut(levels);
        let scores = zero.resized(&mut scratch.scores, entries.len())?;
        zero.run(inlined!(|| {
            for (level, reciprocal) in reciprocals.iter_mut().enumerate() {
                *reciprocal = zero.splat(1.0) / weights.total(level);
            }
            let reciprocals = &*reciprocals;
            score(
                sample,
                (weights, reciprocals),
                scores,
                &mut scratch.partners,
                threads,
            )?;
            level_means(sample, (scores, reciprocals), means, sums, threads)?;
            let [estimate, scale] = estimate(sample, means);
            let pairs = inlined!(|level: usize| reciprocals[level] * distances(level, levels));
            let (jackknife, clusters) = match units {
                Units::Clusters(clusters, influences) => {
                    let by_level = zero.table(sums, levels)?;
                    for (level, figures) in by_level.iter_mut().enumerate() {
                        *figures = [
                            pairs(level),
                            weights.total(level),
                            zero.of(clusters.level_counts[level][0]),
                        ];
                    }
                    let deletion = clusters::Deletion {
                        sample,
                        clusters,
                        levels: by_level,
                        estimate,
                        scale,
                    };
                    let buffers = [
                        &mut scratch.clusters,
                        &mut scratch.partners,
                        &mut scratch.listed,
                    ];
                    let (jackknife, pairs) = deletion.delete(
                        influences,
                        (scores, buffers),
                        &mut scratch.worker,
                        threads,
                    )?;
                    (jackknife, Some(pairs))
                }
                Units::Rows(listed) => {
                    let mut factors = reciprocals;
                    if sample.are_ones() {
                        let pulls = zero.resized(sums, levels)?;
                        for (slot, &reciprocal) in pulls.iter_mut().zip(reciprocals) {
                            *slot = pull(reciprocal, scale);
                        }
                        factors = pulls;
                    }
                    let constants = [scale, zero.splat((levels * levels) as f64)];
                    let figures = [
                        Values::Each(scores),
                        Values::Indexed(factors, entries),
                        Values::Indexed(means, entries),
                    ];
                    let listed = listed.map(|listed| (listed, &mut scratch.listed));
                    (
                        delete_rows(sample, WithoutRow, (constants, figures), listed, threads)?.0,
                        None,
                    )
                }
            };
            let of_level = inlined!(|level| PairWeights::scaled(weights.sums(level), pairs(level)));
            let (rows, se) = ((sample, &weights), jackknife.se);
            let design = Design::new(rows, of_level, clusters, (true, se), threads)?;
            Ok(Fit {
                estimate,
                jackknife,
                design,
                report: report(sample, reciprocals),
            })
        }))
    }

    fn resample(
        sample: &Sample,
        scheme: Scheme,
        _: &Scratch<f64>,
        resampler: &mut Resampler,
        request: Request,
    ) -> Result<()> {
        resampler.resample(&resampled::Resampled(sample), sample, scheme, true, request)
    }
}

/// Finds each row's score, in one pass where it can. That rounds otherwise than two do, so each
/// dataset decides for itself, whatever shares the lanes.
#[inline(always)]
fn score<T: Lanes>(
    sample: &Sample<T>,
    (weights, reciprocals): (LevelWeights<T>, &[T]),
    scores: &mut [T],
    buffer: &mut Vec<T>,
    threads: Threads,
) -> Result<()> {
    let zero = sample.rows.zero;
    let takes_two = if T::any(sample.n.is_above(MOST_BATCHED_ROWS as f64)) {
        // Many ties may have to cancel exactly.
        zero.mask(sample.has_many_ties())
    } else {
        sample.ties.pairs.is_above(0.0) | zero.mask(sample.weights.is_some())
    };
    let sweep = |partners, scores: &mut [T]| {
        let with_ties = T::COUNT == 1 || partners == Partners::Balance;
        in_spans(
            sample,
            weights,
            scores,
            (&mut (), threads),
            |(), span, scores| {
                let sums = inlined!(|| ExactMoments::new(sample, reciprocals));
                zero.run(inlined!(|| span.sweep(
                    partners,
                    with_ties,
                    &mut sums(),
                    scores
                )))
            },
        )
    };
    if !T::any(takes_two) {
        return sweep(Partners::ExactBalance, scores);
    }
    sweep(Partners::Balance, scores)?;
    if T::any(!takes_two) {
        let of_one_pass = zero.resized(buffer, scores.len())?;
        sweep(Partners::ExactBalance, of_one_pass)?;
        for (score, &other) in scores.iter_mut().zip(&*of_one_pass) {
            *score = T::select(takes_two, *score, other);
        }
    }
    Ok(())
}

/// A row's factor is the reciprocal of its level's weight, or if it weighs 1 its [`pull`].
struct WithoutRow;

impl RowInfluence<2, 3> for WithoutRow {
    #[inline(always)]
    fn of<V: Lanes>(
        &[scale, largest_score]: &[V; 2],
        weight: Option<V>,
        [score, factor, mean]: [V; 3],
    ) -> [V; 4] {
        let pull = match weight {
            Some(weight) => pull(weight * factor, scale),
            None => factor,
        };
        [
            (mean - score) * pull,
            pull * largest_score,
            scale.splat(0.0),
            scale.splat(0.0),
        ]
    }
}

/// How far the estimate follows a row that has this part of its level.
#[inline(always)]
fn pull<T: Lanes>(part: T, scale: T) -> T {
    let one = part.splat(1.0);
    (part / (one - part)).defined_if(part.is_below(one - ROUNDING)) * scale
}

/// Finds each level's mean score. Equal scores have exactly their value as their mean, and a table's
/// cells give the bits of its rows.
#[inline(always)]
fn level_means<T: Lanes>(
    sample: &Sample<T>,
    (scores, reciprocals): (&[T], &[T]),
    means: &mut [T],
    sums: &mut Vec<T>,
    threads: Threads,
) -> Result<()> {
    let (rows, has_weights) = (&sample.rows, sample.weights.is_some());
    if has_weights {
        for (&entry, &score) in rows.entries.iter().zip(scores).rev() {
            T::scatter(means.as_chunks_mut().0, entry, 0, [score]);
        }
    }
    let (origins, grid) = (&*means, grid(rows.levels) * f64::from(1 << 30));
    let terms = inlined!(|at: usize| {
        let origin = if has_weights {
            rows.zero.gather(origins, rows.entries[at])
        } else {
            rows.zero
        };
        let [high, low] = split(scores[at] - origin, grid);
        [high * rows.mass(at), low * rows.mass(at)]
    });
    let sums = match rows.masses {
        Some(_) => sample.level_sums(sums, threads, terms)?,
        None => sample.level_sums(sums, threads, inlined!(move |at| split(scores[at], grid)))?,
    };
    for (level, &mut [high, low]) in sums.iter_mut().enumerate() {
        means[level] = if has_weights {
            means[level] + (high + low) * reciprocals[level]
        } else {
            (high + low) / sample.size(level)
        };
    }
    Ok(())
}

/// The estimate, and what turns a change in the weighted pairs into a change in it.
#[inline(always)]
fn estimate<T: Lanes>(sample: &Sample<T>, means: &[T]) -> [T; 2] {
    let (mut total, one, perfect) = (
        sample.rows.zero,
        sample.n.splat(1.0),
        perfect_total(means.len()),
    );
    for &mean in means {
        total = total + mean;
    }
    let estimate = (total / (2.0 * perfect)).at_most(one).at_least(-one);
    // Perfect order must not miss ±1, or a standard error of 0, by a rounding.
    let mut is_perfect = estimate.abs().is_above(1.0 - 1e-6);
    if T::any(is_perfect) {
        is_perfect = is_perfect & is_monotone(sample);
    }
    [
        T::select(is_perfect, estimate / estimate.abs(), estimate),
        (one / perfect).only_if(!is_perfect),
    ]
}

/// Whether the levels only rise or only fall along the rows, and no two of them tie.
#[inline(always)]
fn is_monotone<T: Lanes>(sample: &Sample<T>) -> T::Mask {
    let (rows, no) = (&sample.rows, sample.n.mask(false));
    let (mut rises, mut falls) = (no, no);
    for at in 1..rows.entries.len() {
        let (step, is_row) = (
            rows.level(at) - rows.level(at - 1),
            sample.count(at).is_above(0.0),
        );
        let is_tie = rows.is_tied(at) & step.abs().is_above(0.0);
        rises = rises | is_tie | (is_row & step.is_above(0.0));
        falls = falls | is_tie | (is_row & (-step).is_above(0.0));
    }
    !(rises & falls)
}

/// A pair scores the distance of its levels times their weights, over twice the perfect total.
#[inline(always)]
fn report<T: Lanes>(sample: &Sample<T>, reciprocals: &[T]) -> BsaReport<T> {
    let (zero, levels) = (sample.rows.zero, reciprocals.len() as f64);
    let (scale, mut moments, mut row_powers) =
        (0.5 / perfect_total(reciprocals.len()), [zero; 3], [zero; 3]);
    for (level, &weight) in reciprocals.iter().enumerate() {
        let offset = level as f64 - (levels - 1.0) / 2.0;
        moments = added(
            moments,
            [weight, weight * offset, weight * (offset * offset)],
        );
        row_powers = added(
            row_powers,
            higher_powers(weight * (levels * offset * scale), sample.size(level)),
        );
    }
    let [weights, first, second] = moments;
    let pair_squares = (weights * second - first * first) * (2.0 * scale * scale);
    let permutations = sample.ties.permutations(
        sample.n,
        &Scores {
            pair_squares,
            row_powers,
        },
    );
    BsaReport {
        n_levels: Count::of(sample.levels_held()),
        tie_proportion: sample.ties.pairs / pairs_among(sample.n),
        permutation_variance: permutations.variance,
        permutation_skewness: permutations.skewness,
        permutation_kurtosis: permutations.kurtosis,
    }
}
