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
        raters: Vec<Column<'a>>,
        unread: bool,
    },
}

/// A row's findings, and the pairs of raters of whom only the first, only the second, or both
/// reported them.
#[derive(Clone, Copy, bytemuck::Zeroable)]
pub struct Tally {
    pub pairs: [u64; 3],
    pub findings: u64,
    /// Fewer than two raters read it.
    pub is_omitted: bool,
}

#[derive(Default)]
pub struct TallyReader {
    keys: Vec<i64>,
    marks: Vec<f64>,
    tallies: Vec<Tally>,
    /// The raters so far who reported each finding, and those who did not.
    votes: Vec<[u32; 2]>,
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
                Tallies::Marks { raters, unread } => {
                    let (marks, votes) = (
                        resized(&mut self.marks, piece.len())?,
                        cleared(&mut self.votes, piece.len())?,
                    );
                    let mut is_valid = true;
                    for rater in raters {
                        rater
                            .lane(dataset, selection)
                            .read_numbers(piece.start, keys, marks);
                        for ((tally, [yes, no]), &mark) in
                            found.iter_mut().zip(&mut *votes).zip(&*marks)
                        {
                            let (says_yes, says_no) =
                                (u32::from(mark == 1.0), u32::from(mark == 0.0));
                            is_valid &= says_yes + says_no == 1 || (*unread && mark.is_nan());
                            for (pairs, more) in tally.pairs.iter_mut().zip([
                                *yes * says_no,
                                *no * says_yes,
                                *yes * says_yes,
                            ]) {
                                *pairs += u64::from(more);
                            }
                            (*yes, *no) = (*yes + says_yes, *no + says_no);
                        }
                    }
                    if !is_valid {
                        return Err(Error::BadValue);
                    }
                    for (tally, &[yes, no]) in found.iter_mut().zip(&*votes) {
                        tally.is_omitted = yes + no < 2;
                        tally.findings = u64::from(yes > 0 && !tally.is_omitted);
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
