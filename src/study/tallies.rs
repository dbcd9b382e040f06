//! Reads the rows of free-response kappa: counts of findings, or each rater's marks.

use std::ops::Range;

use crate::error::{Error, Result};
use crate::input::{Column, Encoding, PIECE, Selection, float_of, unsigned_of};
use crate::runtime::memory::{cleared, resized};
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

#[derive(Default)]
pub struct TallyReader {
    keys: Vec<i64>,
    marks: Vec<f64>,
    tallies: Vec<Tally>,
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
            let (keys, found) = (
                resized(&mut self.keys, piece.len())?,
                cleared(&mut self.tallies, piece.len())?,
            );
            match tallies {
                Tallies::Counts(counts) => {
                    for (kind, column) in counts.iter().enumerate() {
                        column.lane(dataset, selection).read(piece.start, keys)?;
                        add_counts(found, kind, keys, column.encoding())?;
                    }
                }
                Tallies::Marks {
                    panel,
                    against,
                    unread,
                } => {
                    let marks = resized(&mut self.marks, piece.len())?;
                    for tally in &mut *found {
                        tally.is_omitted = true;
                    }
                    for (at, rater) in against.iter().chain(panel).enumerate() {
                        rater
                            .lane(dataset, selection)
                            .read_numbers(piece.start, keys, marks);
                        add_marks(found, marks, *unread, against.is_none() || at == 0)?;
                    }
                    for tally in &mut *found {
                        tally.findings = u64::from(tally.pairs != [0; 3]);
                    }
                }
            }
            take(piece.start, found);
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
        let found = cleared(&mut self.tallies, datasets.len())?;
        for (kind, column) in counts.iter().enumerate() {
            if column.read_datasets(datasets.start, keys) {
                return Err(Error::BadValue);
            }
            add_counts(found, kind, keys, column.encoding())?;
        }
        Ok(found)
    }
}

/// Pairs a rater's marks with the votes so far, which they join if later raters pair with them too.
fn add_marks(tallies: &mut [Tally], marks: &[f64], unread: bool, joins: bool) -> Result<()> {
    let (mut is_valid, joins) = (true, u32::from(joins));
    for (tally, &mark) in tallies.iter_mut().zip(marks) {
        let [yes, no] = tally.votes;
        let (says_yes, says_no) = (u32::from(mark == 1.0), u32::from(mark == 0.0));
        is_valid &= (says_yes + says_no == 1) | (unread & mark.is_nan());
        let more = [yes * says_no, no * says_yes, yes * says_yes];
        for (pairs, more) in tally.pairs.iter_mut().zip(more) {
            *pairs += u64::from(more);
        }
        tally.is_omitted &= (yes + no) * (says_yes + says_no) == 0;
        tally.votes = [yes + joins * says_yes, no + joins * says_no];
    }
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
