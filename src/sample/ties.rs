//! How the indicator is tied.

use crate::order::{TIED, tie_groups};
use crate::runtime::simd::{added, powers};

/// Sums over the groups of rows that have one value.
#[derive(Clone, Copy, Default)]
pub struct Ties {
    pub pairs: i64,
    /// What the sums of the ranks' second, third and fourth powers about their mean lose to midranks.
    losses: [f64; 3],
}

/// What a measure's scores for pairs of outcomes add up to. The measure, less its value by chance,
/// is the sum over ordered pairs of rows of their score times the sign of their indicators.
pub struct Scores {
    /// The sum of the scores' squares.
    pub pair_squares: f64,
    /// The sums of the second, third and fourth powers of each row's total score.
    pub row_powers: [f64; 3],
}

/// The second, third and fourth powers of a value that so many `rows` have.
pub fn higher_powers(value: f64, rows: f64) -> [f64; 3] {
    powers(value, rows * value)
}

impl Ties {
    pub fn of_rows(entries: &[u32]) -> Self {
        let mut ties = Self::default();
        if entries.iter().fold(0, |flags, entry| flags | entry) >= TIED {
            for group in tie_groups(entries).filter(|group| group.len() > 1) {
                ties.add(group.start, group.len(), entries.len());
            }
        }
        ties
    }

    /// Adds a value that `len` rows have, of so many `rows`, of which `below` have a smaller one.
    pub fn add(&mut self, below: usize, len: usize, rows: usize) {
        self.pairs += pairs_among(len as i64);
        let (len, rank) = (len as f64, below as f64 + (len as f64 - rows as f64) / 2.0);
        let [squares, fourths] = rank_powers(len);
        let losses = [
            squares,
            3.0 * rank * squares,
            6.0 * rank * rank * squares + fourths,
        ];
        self.losses = added(self.losses, losses);
    }

    /// The skewness and excess kurtosis of a measure over all permutations, to their leading terms.
    pub fn permutation_shape(self, rows: usize, scores: &Scores) -> [f64; 2] {
        let (n, [squares, fourths]) = (rows as f64, rank_powers(rows as f64));
        let [second, third, fourth] = self.losses;
        let shape = |[second, third, fourth]: [f64; 3]| {
            [
                third / (second * (second / n).sqrt()),
                (n * fourth / (second * second) - 3.0).max(0.0),
            ]
        };
        let ranks = shape([squares - second, -third, fourths - fourth]);
        let scores = shape(scores.row_powers);
        if self.pairs == pairs_among(rows as i64) {
            return [0.0; 2];
        }
        [
            ranks[0] * scores[0] / n.sqrt() + 0.0,
            ranks[1] * scores[1] / n,
        ]
    }

    /// The variance of a measure over all permutations of the indicator, by Daniels' formula.
    pub fn permutation_variance(self, rows: usize, scores: &Scores) -> f64 {
        let (n, all_pairs) = (rows as f64, pairs_among(rows as i64));
        let untied = (all_pairs - self.pairs) as f64;
        // The signs of the pairs that share a row add up to 2 in a triple, unless it is all tied.
        let triples =
            all_pairs as f64 * (n - 2.0) / 3.0 - (2.0 * self.losses[0] - self.pairs as f64);
        let shared_row = 4.0 * triples * (scores.row_powers[0] - scores.pair_squares);
        (shared_row / (n - 2.0).max(1.0) + 2.0 * untied * scores.pair_squares) / all_pairs as f64
    }
}

pub fn pairs_among(rows: i64) -> i64 {
    rows * (rows - 1) / 2
}

/// The sums of the second and fourth powers of so many ranks about their mean.
fn rank_powers(len: f64) -> [f64; 2] {
    let squares = len * (len * len - 1.0) / 12.0;
    [squares, squares * (3.0 * len * len - 7.0) / 20.0]
}
