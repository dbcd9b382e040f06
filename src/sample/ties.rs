//! How the indicator is tied.

use crate::order::TIED;

/// The pairs and triples of rows that have one value.
#[derive(Clone, Copy, Default)]
pub struct Ties {
    pub pairs: i64,
    triples: f64,
}

/// What a measure's scores for pairs of outcomes add up to. The measure, less its value by chance,
/// is the sum over ordered pairs of rows of their score times the sign of their indicators.
pub struct Scores {
    /// The sum of the scores' squares.
    pub pair_squares: f64,
    /// The sum of the squares of each row's total score.
    pub row_squares: f64,
}

impl Ties {
    pub fn of_rows(entries: &[u32]) -> Self {
        let (mut earlier, mut pairs, mut squares) = (0u64, 0, 0u128);
        for entries in entries.chunks(64) {
            if entries.iter().fold(0, |flags, entry| flags | entry) < TIED {
                earlier = 0;
                continue;
            }
            if entries.iter().fold(TIED, |flags, entry| flags & entry) == TIED {
                let (len, first) = (entries.len() as u64, earlier);
                earlier += len;
                pairs += len * first + len * (len + 1) / 2;
                squares += u128::from(len) * u128::from(first * (first + len + 1))
                    + u128::from(len * (len + 1) * (2 * len + 1) / 6);
                continue;
            }
            for &entry in entries {
                earlier = (earlier + 1) * u64::from(entry / TIED);
                pairs += earlier;
                squares += u128::from(earlier * earlier);
            }
        }
        Self::of_runs(pairs, squares)
    }

    /// From the sums, over all rows, of the earlier rows that tie with each and of their squares.
    #[inline]
    pub fn of_runs(pairs: u64, squares: u128) -> Self {
        let triples = if pairs == 0 {
            0.0
        } else {
            ((squares - u128::from(pairs)) / 2) as f64
        };
        Self {
            pairs: pairs as i64,
            triples,
        }
    }

    /// Adds a value that so many rows have.
    pub fn add(&mut self, rows: u32) {
        let pairs = pairs_among(rows.into());
        self.pairs += pairs;
        self.triples += pairs as f64 * (f64::from(rows) - 2.0) / 3.0;
    }

    /// The variance of a measure over all permutations of the indicator, by Daniels' formula.
    pub fn permutation_variance(self, rows: usize, scores: &Scores) -> f64 {
        let (n, all_pairs) = (rows as f64, pairs_among(rows as i64));
        let untied = (all_pairs - self.pairs) as f64;
        // The signs of the pairs that share a row add up to 2 in a triple, unless it is all tied.
        let triples = all_pairs as f64 * (n - 2.0) / 3.0 - self.triples;
        let shared_row = 4.0 * triples * (scores.row_squares - scores.pair_squares);
        (shared_row / (n - 2.0).max(1.0) + 2.0 * untied * scores.pair_squares) / all_pairs as f64
    }
}

pub fn pairs_among(rows: i64) -> i64 {
    rows * (rows - 1) / 2
}
