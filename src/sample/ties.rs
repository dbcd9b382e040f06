//! How the indicator is tied, and what that does to a measure over its permutations.

use super::Rows;
use crate::error::Result;
use crate::runtime::lanes::{Lanes, added, inlined, powers};
use crate::runtime::threads::{BLOCK, Threads};

/// Sums over the groups of rows that have one value.
#[derive(Clone, Copy)]
pub struct Ties<T = f64> {
    pub pairs: T,
    /// What the sums of the ranks' second, third and fourth powers about their mean lose to midranks.
    losses: [T; 3],
}

/// What a measure's scores for pairs of outcomes add up to. The measure, less its value by chance,
/// is the sum over ordered pairs of rows of their score times the sign of their indicators.
pub struct Scores<T> {
    /// The sum of the scores' squares.
    pub pair_squares: T,
    /// The sums of the second, third and fourth powers of each row's total score.
    pub row_powers: [T; 3],
}

/// A measure's distribution over all permutations of the indicator.
pub struct Permutations<T> {
    pub variance: T,
    /// These two to their leading terms, and the excess kurtosis no lower than 0.
    pub skewness: T,
    pub kurtosis: T,
}

/// The second, third and fourth powers of a value that so many `rows` have.
#[inline(always)]
pub fn higher_powers<T: Lanes>(value: T, rows: T) -> [T; 3] {
    powers(value, rows * value)
}

#[inline(always)]
pub fn pairs_among<T: Lanes>(rows: T) -> T {
    rows * (rows - 1.0) * 0.5
}

/// The sums of the second and fourth powers of so many ranks about their mean.
#[inline(always)]
fn rank_powers<T: Lanes>(len: T) -> [T; 2] {
    let squares = len * (len * len - 1.0) * (1.0 / 12.0);
    [squares, squares * (len * len * 3.0 - 7.0) * 0.05]
}

impl<T: Lanes> Ties<T> {
    /// Of `n` rows, of which a position has its `counts`, or else one.
    pub fn of(rows: &Rows<T>, counts: Option<&[T]>, n: T, threads: Threads) -> Result<Self> {
        let zero = rows.zero;
        let of_span = |span: std::ops::Range<usize>| {
            Ok(zero.run(inlined!(|| {
                let (mut sums, mut len, own) = ([zero; 4], zero, rows.span(span.clone()));
                for run in own.tied_runs(counts.is_some()) {
                    let mut passed = zero.splat((span.start + run.start) as f64);
                    for at in run {
                        let (count, is_last) =
                            (rows.or_one(counts, span.start + at), !own.is_tied(at + 1));
                        (len, passed) = (len + count, passed + count);
                        if T::any(is_last & len.is_above(1.0)) {
                            let (len, rank) = (len.only_if(is_last), passed - (len + n) * 0.5);
                            let [squares, fourths] = rank_powers(len);
                            let third = rank * squares * 3.0;
                            let fourth = rank * third * 2.0 + fourths;
                            sums = added(sums, [pairs_among(len), squares, third, fourth]);
                        }
                        len = T::choose(is_last, zero, len);
                    }
                }
                sums
            })))
        };
        // The rank of a cell depends on all counts before it.
        let spans = rows.spans(counts.map_or(BLOCK, |counts| counts.len().max(1)));
        let [pairs, losses @ ..] = threads.reduce(spans, [zero; 4], of_span, |sums, more| {
            zero.run(inlined!(|| added(sums, more)))
        })?;
        Ok(Self { pairs, losses })
    }

    /// The variance is Daniels'.
    #[inline(always)]
    pub fn permutations(&self, n: T, scores: &Scores<T>) -> Permutations<T> {
        let (all_pairs, [second, third, fourth]) = (pairs_among(n), self.losses);
        let untied = all_pairs - self.pairs;
        // The signs of the pairs that share a row add up to 2 in a triple, unless it is all tied.
        let triples = all_pairs * (n - 2.0) / 3.0 - (second * 2.0 - self.pairs);
        let shared_row = triples * 4.0 * (scores.row_powers[0] - scores.pair_squares);
        let shape = inlined!(|[second, third, fourth]: [T; 3]| {
            let excess = n * fourth / (second * second) - 3.0;
            [
                third / (second * second.sqrt()),
                excess.at_least(n.splat(0.0)),
            ]
        });
        let [squares, fourths] = rank_powers(n);
        let (ranks, outcomes) = (
            shape([squares - second, -third, fourths - fourth]),
            shape(scores.row_powers),
        );
        let variance =
            shared_row / (n - 2.0).at_least(n.splat(1.0)) + untied * 2.0 * scores.pair_squares;
        Permutations {
            variance: (variance / all_pairs).only_if(untied.is_above(0.0)),
            skewness: (ranks[0] * outcomes[0] * n.sqrt() + 0.0).only_if(untied.is_above(0.0)),
            kurtosis: (ranks[1] * outcomes[1] / n).only_if(untied.is_above(0.0)),
        }
    }
}
