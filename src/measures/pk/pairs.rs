//! What P_K reports besides its estimate: the five kinds of pairs, and its permutation distribution.

use crate::error::Result;
use crate::measures::Worker;
use crate::order::TIED;
use crate::report::{Count, Value, report};
use crate::runtime::lanes::{Indices, Lanes, added, inlined, mapped};
use crate::runtime::memory::refill;
use crate::runtime::sums::sum;
use crate::runtime::threads::{BLOCK, Threads};
use crate::sample::{LevelWeights, Permutations, Rows, Sample, Scores, higher_powers, pairs_among};
use crate::sweep::{Ends, Sums, never};

/// Up to so many rows, floats count their pairs exactly.
pub const EXACT_ROWS: f64 = (1 << 26) as f64;

report! {
    /// The pairs are counts in a simple sample, and otherwise the bits of their weights.
    PkReport<T: Lanes, P: Value> {
        n_levels: Count<T>,
        se1: T,
        se0: T,
        concordant: P as "_concordant",
        discordant: P as "_discordant",
        tied_indicator: P as "_tied_indicator",
        tied_outcome: P as "_tied_outcome",
        tied_both: P as "_tied_both",
        tie_proportion: T as "_tie_share",
        permutation_variance: T as "_permutation_variance",
        permutation_skewness: T as "_permutation_skewness",
        permutation_kurtosis: T as "_permutation_kurtosis",
    }
}

/// From twice the weight of the pairs that agree and disagree. The standard errors are left NaN.
pub fn report<T: Lanes>(
    sample: &Sample<T>,
    weights: &LevelWeights<T>,
    [agree, disagree]: [T; 2],
    scores: &[T],
    worker: &mut Worker<T>,
    threads: Threads,
) -> Result<PkReport<T, Count<T>>> {
    let Rows { zero, levels, .. } = sample.rows;
    let [tied, tied_both] = tied_pairs(sample, worker, threads)?;
    zero.run(inlined!(|| {
        let comparable = (agree + disagree) * 0.5;
        let [row_pairs, same_level] = if sample.rows.segments.is_some() {
            let [row_pairs, all] = pairs_in_strata(sample, threads)?;
            [
                row_pairs,
                (all - comparable)
                    .only_if((all * sample.weight_drift()).is_below(all - comparable)),
            ]
        } else {
            let [same] = sum(
                zero,
                levels,
                threads,
                inlined!(|level| {
                    let [total, squares, ..] = weights.sums(level);
                    [total * total - squares]
                }),
            )?;
            [pairs_among(sample.n), same * 0.5]
        };
        let tied_indicator = tied - tied_both;
        let pairs = [
            (agree - tied_indicator) * 0.5,
            (disagree - tied_indicator) * 0.5,
            tied_indicator,
            same_level - tied_both,
            tied_both,
        ];
        let nan = zero.splat(f64::NAN);
        let mut permutations = Permutations {
            variance: nan,
            skewness: nan,
            kurtosis: nan,
        };
        let pairs = if sample.is_simple() {
            permutations = sample
                .ties
                .permutations(sample.n, &outcome_scores(sample, agree + disagree));
            if T::COUNT == 1 && sample.n.lanes()[0] > EXACT_ROWS {
                exact_pairs(sample, scores)?.map(|pairs| Count::exact(zero, |_| pairs).0)
            } else {
                mapped(pairs, T::integer_bits)
            }
        } else {
            mapped(
                pairs,
                inlined!(|pairs| zero.at_least(pairs) / sample.weight_scale / sample.weight_scale),
            )
        };
        Ok(PkReport {
            n_levels: Count::of(sample.levels_held()),
            se1: nan,
            se0: nan,
            concordant: Count(pairs[0]),
            discordant: Count(pairs[1]),
            tied_indicator: Count(pairs[2]),
            tied_outcome: Count(pairs[3]),
            tied_both: Count(pairs[4]),
            tie_proportion: sample.ties.pairs / row_pairs,
            permutation_variance: permutations.variance,
            permutation_skewness: permutations.skewness,
            permutation_kurtosis: permutations.kurtosis,
        })
    }))
}

/// The weight of the pairs that tie in the indicator, and of those that tie in the outcome too.
fn tied_pairs<T: Lanes>(
    sample: &Sample<T>,
    worker: &mut Worker<T>,
    threads: Threads,
) -> Result<[T; 2]> {
    let zero = sample.rows.zero;
    if sample.ties.pairs.lanes().iter().all(|&pairs| pairs == 0.0) {
        return Ok([zero; 2]);
    }
    let of_span = |worker: &mut Worker<T>, span: std::ops::Range<usize>| {
        zero.run(inlined!(|| {
            let (rows, mut sums, mut passed) = (sample.rows.span(span.clone()), [zero; 2], zero);
            let mut peers = worker.peers.sums(&rows)?;
            for run in rows.tied_runs(sample.counts.is_some()) {
                for at in run {
                    let (mass, is_last) = (rows.mass(at), !rows.is_tied(at + 1));
                    let ends = Ends {
                        segment: is_last,
                        ..Ends::of_value(zero)
                    };
                    let peers = peers.step((rows.entries[at], mass), never, ends);
                    let inside = pairs_among(sample.count(span.start + at));
                    sums = added(sums, [mass * passed + inside, mass * peers + inside]);
                    passed = T::choose(is_last, zero, passed + mass);
                }
            }
            Ok(sums)
        }))
    };
    let mut spans = sample.rows.spans(BLOCK);
    if spans.len() == 1 {
        return of_span(worker, spans.next().unwrap_or_default());
    }
    let mut parts = Vec::new();
    refill(&mut parts, spans.map(|span| (span, [zero; 2])))?;
    threads.each(parts.iter_mut(), worker, |worker, (span, sums)| {
        of_span(worker, span.clone()).map(|pairs| *sums = pairs)
    })?;
    Ok(parts
        .into_iter()
        .map(|(_, sums)| sums)
        .fold([zero; 2], added))
}

/// The number and the weight of all pairs that lie inside a stratum.
#[inline(always)]
fn pairs_in_strata<T: Lanes>(sample: &Sample<T>, threads: Threads) -> Result<[T; 2]> {
    let (rows, zero) = (&sample.rows, sample.rows.zero);
    let of_span = |span: std::ops::Range<usize>| {
        Ok(zero.run(inlined!(|| {
            let (mut sums, mut passed) = ([zero; 2], [zero; 2]);
            for at in span {
                let (count, mass, goes_on) =
                    (sample.count(at), rows.mass(at), !rows.is_edge(at + 1));
                sums = added(sums, [count * passed[0], mass * passed[1]]);
                passed = [
                    (passed[0] + count).only_if(goes_on),
                    (passed[1] + mass).only_if(goes_on),
                ];
            }
            sums
        })))
    };
    threads.reduce(rows.spans(BLOCK), [zero; 2], of_span, |sums, more| {
        zero.run(inlined!(|| added(sums, more)))
    })
}

/// A pair scores the sign of its outcomes, over twice the `ordered` pairs that differ in them.
#[inline(always)]
fn outcome_scores<T: Lanes>(sample: &Sample<T>, ordered: T) -> Scores<T> {
    let (zero, scale) = (sample.rows.zero, ordered.splat(0.5) / ordered);
    let (mut below, mut row_powers) = (zero, [zero; 3]);
    for level in 0..sample.rows.levels {
        let size = sample.size(level);
        row_powers = added(
            row_powers,
            higher_powers((below * 2.0 + size - sample.n) * scale, size),
        );
        below = below + size;
    }
    Scores {
        pair_squares: scale * 0.5,
        row_powers,
    }
}

/// The five counts of one simple sample, in integers.
#[cold]
fn exact_pairs<T: Lanes>(sample: &Sample<T>, scores: &[T]) -> Result<[i64; 5]> {
    let (mut net, mut tied, mut tied_both, mut passed) = (0, 0, 0, 0);
    let (among, mut peers) = (|rows: i64| rows * (rows - 1) / 2, Vec::new());
    // By level, the start of the last value to hold it, and its rows there.
    refill(&mut peers, sample.sizes.iter().map(|_| (0, 0)))?;
    let mut start = 0;
    for (at, entry) in sample.rows.entries.iter().enumerate() {
        if entry.lane(0) < TIED {
            (start, passed) = (at, 0);
        }
        let (rows, (last, same)) = (
            sample.count(at).lanes()[0] as i64,
            &mut peers[entry.index(0)],
        );
        *same *= i64::from(std::mem::replace(last, start) == start);
        net += rows * scores[at].lanes()[0] as i64;
        tied += rows * passed + among(rows);
        tied_both += rows * *same + among(rows);
        (passed, *same) = (passed + rows, *same + rows);
    }
    let same_level: i64 = sample
        .sizes
        .iter()
        .map(|size| among(size.lane(0).into()))
        .sum();
    let untied = among(sample.n.lanes()[0] as i64) - same_level - (tied - tied_both);
    let concordant = i64::midpoint(untied, net / 2);
    Ok([
        concordant,
        untied - concordant,
        tied - tied_both,
        same_level - tied_both,
        tied_both,
    ])
}
