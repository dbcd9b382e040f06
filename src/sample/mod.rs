//! One dataset in indicator order: its levels, its clusters and its design.

mod arrange;
mod clusters;
mod design;
mod ties;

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
}
