//! Sorting and counting.
//!
//! A sort yields *entries*: 31 bits of tag (an outcome level or a row number) under a flag that
//! says whether the value ties with the entry before. No measure sees more of the indicator.

pub mod across;
mod block;
mod codes;
mod grid;
mod groups;
mod network;
mod partition;
mod splitters;
mod table;

use std::ops::Range;

pub use self::block::SHORT_RUN;
pub use self::codes::{Codes, Distinct, add_counts, count, starts_of};
pub use self::grid::{Extent, Grid, slots_of_upper_halves};
pub use self::groups::{Groups, group_tasks, span_of};
pub use self::table::ContingencyTable;
use crate::error::Result;
use crate::input::{ColumnView, PIECE};
use crate::runtime::memory::{refill, resized};
use crate::runtime::threads::{BLOCK, PARALLEL_ROWS, Threads};

pub const TIED: u32 = crate::runtime::lanes::FLAG;

/// Longer columns are split into buckets first.
const MOST_UNSPLIT: usize = 6144;

/// The numbers of rows at which sorting or counting changes its way. Tests try both sides of each.
pub const SWITCHES: [usize; 7] = [
    network::WIDEST,
    network::WIDEST * network::TILE,
    PIECE,
    table::FEWEST_ROWS,
    MOST_UNSPLIT,
    BLOCK,
    PARALLEL_ROWS,
];

#[inline(always)]
pub fn tag(entry: u32) -> usize {
    (entry & !TIED) as usize
}

/// Where the group of ties that includes position `at` ends.
#[inline(always)]
pub fn group_end(entries: &[u32], at: usize) -> usize {
    let mut end = at + 1;
    while end < entries.len() && entries[end] & TIED != 0 {
        end += 1;
    }
    end
}

/// Ties are looked for so many entries at a time.
pub const TIE_STRIDE: usize = 8;

#[inline(always)]
pub fn any_tied(entries: &[u32]) -> bool {
    entries.iter().fold(0, |flags, entry| flags | entry) >= TIED
}

/// The first group of ties from position `start` on; empty and at the end if there is none.
#[inline(always)]
pub fn next_ties(entries: &[u32], mut start: usize) -> Range<usize> {
    while let Some(run) = entries[start + 1..].first_chunk::<TIE_STRIDE>()
        && !any_tied(run)
    {
        start += run.len();
    }
    match entries[start + 1..].iter().position(|&entry| entry >= TIED) {
        Some(offset) => start + offset..group_end(entries, start + offset),
        None => entries.len()..entries.len(),
    }
}

#[derive(Default)]
pub struct Sorter(block::Block);

impl Sorter {
    /// A stable sort into entries.
    pub fn sort(
        &mut self,
        view: ColumnView,
        tags: Tags,
        sorted: &mut [u32],
        threads: Threads,
    ) -> Result<()> {
        let block = &mut self.0;
        if view.rows() > MOST_UNSPLIT {
            return partition::sort(view, tags, sorted, block, threads);
        }
        view.read(0, resized(&mut block.keys, view.rows())?)?;
        tags.fill(&mut block.tags, 0..view.rows())?;
        block.sort(sorted)
    }

    /// A stable sort of a few keys, whose tags become entries.
    pub fn sort_tags(&mut self, tags: &mut [u32], key: impl Fn(u32) -> i64) -> Result<()> {
        refill(&mut self.0.keys, tags.iter().map(|&tag| key(tag)))?;
        refill(&mut self.0.tags, tags.iter().copied())?;
        self.0.sort(tags)
    }

    /// Replaces the tags of some entries by their ranks among those, and returns how many differ.
    pub fn rank(&mut self, entries: &mut [u32], sorted: &mut Vec<u32>) -> Result<usize> {
        refill(
            &mut self.0.keys,
            entries.iter().map(|&entry| tag(entry) as i64),
        )?;
        Tags::Rows.fill(&mut self.0.tags, 0..entries.len())?;
        self.0.sort(resized(sorted, entries.len())?)?;
        let mut count = 0;
        for &place in &*sorted {
            count += u32::from(place < TIED);
            entries[tag(place)] = entries[tag(place)] & TIED | (count - 1);
        }
        Ok(count as usize)
    }
}

/// What each row carries through a sort.
#[derive(Clone, Copy)]
pub enum Tags<'a> {
    Given(&'a [u32]),
    /// Its number.
    Rows,
    /// Its number, above a given tag of so many bits.
    RowsAbove(&'a [u32], u32),
}

impl Tags<'_> {
    fn fill(self, buffer: &mut Vec<u32>, rows: Range<usize>) -> Result<()> {
        let numbers = rows.start as u32..rows.end as u32;
        match self {
            Self::Given(tags) => refill(buffer, tags[rows].iter().copied()),
            Self::Rows => refill(buffer, numbers),
            Self::RowsAbove(tags, bits) => refill(
                buffer,
                numbers.zip(&tags[rows]).map(|(row, tag)| row << bits | tag),
            ),
        }
    }
}
