//! Values to rows in indicator order.
//!
//! A sort yields *entries*: 31 bits of tag (an outcome level or a row number) under a flag that
//! says whether the value ties with the entry before. No measure sees more of the indicator.

mod block;
mod codes;
mod grid;
mod network;
mod partition;
mod splitters;
mod table;
mod text;

use std::ops::Range;

pub use self::codes::{Codes, Distinct, add_counts, count};
pub use self::table::Crossing;
pub use self::text::code_text;
use crate::column::Lane;
use crate::error::Result;
use crate::memory::{cleared, refill, reserve, resized};
use crate::threads::{BLOCK, Team};

pub const TIED: u32 = 1 << 31;

/// Longer lanes are split into buckets first.
const MOST_UNSPLIT: usize = 6144;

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

/// The positions of each indicator value in turn.
#[inline(always)]
pub fn tie_groups(entries: &[u32]) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(
        #[inline(always)]
        move || {
            let start = end;
            end = group_end(entries, start);
            (start < entries.len()).then_some(start..end)
        },
    )
}

#[derive(Default)]
pub struct Sorter(block::Block);

impl Sorter {
    /// A stable sort into entries. Each row carries its element of `tags`, or else its number.
    #[inline(always)]
    pub fn sort(
        &mut self,
        lane: Lane,
        tags: Option<&[u32]>,
        sorted: &mut [u32],
        team: Team,
    ) -> Result<()> {
        let block = &mut self.0;
        if lane.rows() > MOST_UNSPLIT {
            return partition::sort(lane, tags, sorted, block, team);
        }
        lane.read(0, resized(&mut block.keys, lane.rows())?)?;
        fill_tags(&mut block.tags, tags, 0..lane.rows())?;
        block.sort(sorted)
    }
}

#[inline]
fn fill_tags(buffer: &mut Vec<u32>, tags: Option<&[u32]>, rows: Range<usize>) -> Result<()> {
    match tags {
        Some(tags) => refill(buffer, tags[rows].iter().copied()),
        None => refill(buffer, rows.map(|row| row as u32)),
    }
}

/// A dataset in indicator order: one position for each row, or for each occupied cell of a table.
#[derive(Default)]
pub struct Ordered {
    /// Tagged with the outcome level.
    pub entries: Vec<u32>,
    /// The row or cell at each position. Empty if rows were sorted without keeping track.
    pub origins: Vec<u32>,
    /// The rows in each cell. Empty for rows.
    pub weights: Vec<u32>,
}

impl Ordered {
    #[inline(always)]
    pub fn sort_rows(
        &mut self,
        indicator: Lane,
        levels: &[u32],
        keep_origins: bool,
        sorter: &mut Sorter,
        team: Team,
    ) -> Result<()> {
        self.weights.clear();
        let entries = resized(&mut self.entries, levels.len())?;
        if !keep_origins {
            self.origins.clear();
            return sorter.sort(indicator, Some(levels), entries, team);
        }
        let origins = resized(&mut self.origins, levels.len())?;
        sorter.sort(indicator, None, origins, team)?;
        let tasks = entries.chunks_mut(BLOCK).zip(origins.chunks_mut(BLOCK));
        team.each(tasks, &mut (), |(), (entries, origins)| {
            for (entry, origin) in entries.iter_mut().zip(origins) {
                *entry = levels[tag(*origin)] | (*origin & TIED);
                *origin &= !TIED;
            }
            Ok(())
        })?;
        Ok(())
    }

    /// Takes a table with indicator values down and levels across, and finds its occupied levels.
    pub fn take_cells(
        &mut self,
        table: &[u32],
        width: usize,
        level_key: impl Fn(usize) -> i64,
        levels: &mut Distinct,
        scratch: &mut Vec<u32>,
    ) -> Result<()> {
        let codes = cleared(scratch, width)?;
        for line in table.chunks_exact(width) {
            codes
                .iter_mut()
                .zip(line)
                .for_each(|(size, count)| *size += count);
        }
        levels.collect(codes, level_key)?;
        for buffer in [&mut self.entries, &mut self.origins, &mut self.weights] {
            buffer.clear();
            reserve(buffer, table.len())?;
        }
        for (value, line) in table.chunks_exact(width).enumerate() {
            let mut tied = 0;
            for (level, &count) in line.iter().enumerate().filter(|&(_, &count)| count > 0) {
                self.entries.push(codes[level] | tied);
                self.origins.push((value * width + level) as u32);
                self.weights.push(count);
                tied = TIED;
            }
        }
        Ok(())
    }

    /// Breaks every tie against the outcome, by putting higher levels first. A pair that was tied
    /// then counts as discordant everywhere downstream, which is the strict rule.
    pub fn break_ties(&mut self, scratch: &mut Vec<u64>) -> Result<()> {
        let mut start = 0;
        while start < self.entries.len() {
            let group = start..group_end(&self.entries, start);
            start = group.end;
            let entries = &mut self.entries[group.clone()];
            if entries.len() == 1 {
                continue;
            }
            for entry in &mut *entries {
                *entry &= !TIED;
            }
            if !self.weights.is_empty() {
                entries.reverse();
                self.origins[group.clone()].reverse();
                self.weights[group].reverse();
            } else if self.origins.is_empty() {
                entries.sort_unstable_by_key(|&level| !level);
            } else {
                let origins = &mut self.origins[group];
                let pairs = entries.iter().zip(&*origins);
                refill(
                    scratch,
                    pairs.map(|(&level, &row)| u64::from(level) << 32 | u64::from(row)),
                )?;
                scratch.sort_unstable_by_key(|&pair| !(pair >> 32));
                for ((entry, origin), &pair) in entries.iter_mut().zip(origins).zip(&*scratch) {
                    (*entry, *origin) = ((pair >> 32) as u32, pair as u32);
                }
            }
        }
        Ok(())
    }
}
