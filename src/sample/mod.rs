//! One dataset in indicator order: its levels, its clusters and its design.

mod abreast;
mod arrange;
mod cells;
mod clusters;
mod design;
mod rows;
mod ties;

pub use self::abreast::{Abreast, MOST_LEVELS_ABREAST, MOST_ROWS_ABREAST, byte_of};
pub use self::arrange::{Arranged, Arranger, Input, Need, Origins};
pub use self::clusters::{Cluster, Clusters};
pub use self::design::{Census, Design, Stakes};
pub use self::ties::{Scores, Ties, pairs_among};

/// What stands at each position of a sample.
#[derive(Clone, Copy)]
pub enum Positions<'a> {
    Rows,
    /// The occupied cells of a table, with the rows in each.
    Cells(&'a [u32]),
}

/// Levels are numbered from 0, and none is empty.
#[derive(Clone, Copy)]
pub struct Sample<'a> {
    /// Tagged with the outcome level.
    pub entries: &'a [u32],
    pub positions: Positions<'a>,
    /// The rows at each level.
    pub sizes: &'a [u32],
    pub rows: usize,
    /// As they were before any were broken.
    pub ties: Ties,
    /// The weight at each position.
    pub weights: Option<&'a [f64]>,
    /// Where each stratum starts, and where the last ends. Each is in indicator order by itself.
    pub strata: Option<&'a [u32]>,
    /// What the caller's weights were multiplied by.
    pub weight_scale: f64,
}

impl<'a> Sample<'a> {
    pub fn new(entries: &'a [u32], positions: Positions<'a>, sizes: &'a [u32], ties: Ties) -> Self {
        let rows = match positions {
            Positions::Rows => entries.len(),
            Positions::Cells(_) => sizes.iter().map(|&size| size as usize).sum(),
        };
        Self {
            entries,
            positions,
            sizes,
            rows,
            ties,
            weights: None,
            strata: None,
            weight_scale: 1.0,
        }
    }

    #[inline(always)]
    pub fn weight(&self, at: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[at])
    }

    /// The share of the pairs of rows in a stratum that tie in the indicator.
    pub fn tie_share(&self) -> f64 {
        let pairs = self.strata.map_or(pairs_among(self.rows as i64), |starts| {
            starts
                .windows(2)
                .map(|ends| pairs_among((ends[1] - ends[0]).into()))
                .sum()
        });
        self.ties.pairs as f64 / pairs as f64
    }
}
