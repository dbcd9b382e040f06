//! Reads the rows of free-response kappa: counts of findings, or each rater's marks.

use std::ops::Range;

use crate::error::{Error, Result};
use crate::input::{Column, Encoding, PIECE, Selection, float_of, unsigned_of};
use crate::runtime::memory::{cleared, resized};
use crate::runtime::simd::vectorized;
use crate::runtime::threads::blocks;

/// Floats count exactly up to here.
pub const MAX_FINDINGS: u64 = 1 << 53;

pub enum Tallies<'a> {
    /// The findings of only the first rater, only the second, and both.
    Counts([Column<'a>; 3]),
    /// Whether each rater reported a finding. With `unread`, a missing mark is a case not read.
    Marks {
        panel: Vec<Column<'a>>,
        /// One more rater, whose pairs with the panel are then the only ones.
        against: Option<Column<'a>>,
        unread: bool,
    },
}

impl Tallies<'_> {
    /// The raters of the panel and the one against it.
    pub fn raters(&self) -> usize {
        match self {
            Self::Counts(_) => 2,
            Self::Marks { panel, against, .. } => panel.len() + usize::from(against.is_some()),
        }
    }
}

/// A row's findings, and the pairs of raters of whom only the first, only the second, or both
/// reported them.
#[derive(Clone, Copy, bytemuck::Zeroable)]
pub struct Tally {
    pub pairs: [u64; 3],
    pub findings: u64,
    /// The raters who reported it and those who did not: the panel, or the one set against it.
    pub votes: [u32; 2],
    /// No pair of raters read it.
    pub is_omitted: bool,
}

/// The raters who reported a finding, in the low half, and those who did not, in the high half.
type Votes = u64;

impl Tally {
    /// Of the pairs within the panel, or else of those with an `outside` rater.
    #[inline]
    fn of(panel: Votes, outside: Option<Votes>) -> Self {
        let halves = |votes: Votes| (votes & 0xffff_ffff, votes >> 32);
        let ((yes, no), (other_yes, other_no)) = (halves(panel), halves(outside.unwrap_or(panel)));
        let (pairs, is_omitted) = match outside {
            Some(outside) => (
                [other_yes * no, other_no * yes, other_yes * yes],
                outside.min(panel) == 0,
            ),
            None => ([yes * no, 0, (yes * yes - yes) / 2], yes + no < 2),
        };
        Self {
            pairs,
            findings: u64::from(pairs[0] | pairs[1] | pairs[2] != 0),
            votes: [other_yes as u32, other_no as u32],
            is_omitted,
        }
    }
}

#[derive(Default)]
pub struct TallyReader {
    keys: Vec<i64>,
    marks: Vec<f64>,
    tallies: Vec<Tally>,
    votes: Vec<Votes>,
}

impl TallyReader {
    /// Gives `take` the tallies of so many selected `rows`, a piece at a time, with its first place.
    pub fn read(
        &mut self,
        tallies: &Tallies,
        dataset: usize,
        (selection, rows): (Selection, usize),
        mut take: impl FnMut(usize, &[Tally]),
    ) -> Result<()> {
        for piece in blocks(rows, PIECE) {
            let (keys, by_row) = (
                resized(&mut self.keys, piece.len())?,
                cleared(&mut self.tallies, piece.len())?,
            );
            match tallies {
                Tallies::Counts(counts) => {
                    for (kind, column) in counts.iter().enumerate() {
                        column.view(dataset, selection).read(piece.start, keys)?;
                        add_counts(by_row, kind, keys, column.encoding())?;
                    }
                }
                Tallies::Marks {
                    panel,
                    against,
                    unread,
                } => {
                    // Two raters are the first against the second, which tells their findings apart.
                    let (outside, panel) = match (against, &panel[..]) {
                        (None, [first, second]) => (Some(first), std::slice::from_ref(second)),
                        (against, panel) => (against.as_ref(), panel),
                    };
                    let marks = resized(&mut self.marks, piece.len())?;
                    let votes = cleared(&mut self.votes, 2 * piece.len())?;
                    let (inside_votes, outside_votes) = votes.split_at_mut(piece.len());
                    let mut add = |rater: &Column, votes: &mut [Votes]| {
                        rater
                            .view(dataset, selection)
                            .read_numbers(piece.start, keys, marks);
                        add_marks(votes, marks, *unread)
                    };
                    panel
                        .iter()
                        .try_for_each(|rater| add(rater, inside_votes))?;
                    outside.map(|rater| add(rater, outside_votes)).transpose()?;
                    for at in 0..by_row.len() {
                        let outside = outside.map(|_| outside_votes[at]);
                        by_row[at] = Tally::of(inside_votes[at], outside);
                    }
                }
            }
            take(piece.start, by_row);
        }
        Ok(())
    }

    /// The tallies of consecutive datasets that have one row each.
    pub fn read_across(
        &mut self,
        counts: &[Column; 3],
        datasets: Range<usize>,
    ) -> Result<&[Tally]> {
        let keys = resized(&mut self.keys, datasets.len())?;
        let tallies = cleared(&mut self.tallies, datasets.len())?;
        for (kind, column) in counts.iter().enumerate() {
            if column.read_datasets(datasets.start, keys) {
                return Err(Error::BadValue);
            }
            add_counts(tallies, kind, keys, column.encoding())?;
        }
        Ok(tallies)
    }
}

fn add_marks(votes: &mut [Votes], marks: &[f64], unread: bool) -> Result<()> {
    let mut is_valid = true;
    vectorized!(for (votes, &mark) in votes.iter_mut().zip(marks) {
        let (yes, no) = (mark == 1.0, mark == 0.0);
        is_valid &= yes | no | (unread & mark.is_nan());
        *votes += u64::from(yes) | u64::from(no) << 32;
    });
    is_valid.then_some(()).ok_or(Error::BadValue)
}

fn add_counts(tallies: &mut [Tally], kind: usize, keys: &[i64], encoding: Encoding) -> Result<()> {
    for (tally, &key) in tallies.iter_mut().zip(keys) {
        tally.pairs[kind] = count_of(key, encoding).ok_or(Error::BadValue)?;
        tally.findings += tally.pairs[kind];
    }
    Ok(())
}

fn count_of(key: i64, encoding: Encoding) -> Option<u64> {
    let count = match encoding {
        Encoding::Integer => key as u64,
        Encoding::Unsigned64 => unsigned_of(key),
        Encoding::Float => {
            Some(float_of(key) as u64).filter(|&count| count as f64 == float_of(key))?
        }
    };
    (count <= MAX_FINDINGS).then_some(count)
}
