//! The occupied cells of a table, in indicator order.

use std::iter::{once, repeat_n};

use crate::error::Result;
use crate::order::{Distinct, TIED, add_counts, count, group_end, tag};
use crate::runtime::memory::{cleared, extend, refill, reserve};
use crate::runtime::simd::vectorized;

/// The least length of a long group of ties, and of a sample in which those are merged.
const RUN: usize = 128;
const FEWEST_MERGED: usize = crate::runtime::threads::BLOCK;

#[derive(Default)]
pub struct Cells {
    pub levels: Distinct,
    level_of_column: Vec<u32>,
    pub entries: Vec<u32>,
    pub cell_at: Vec<u32>,
    pub counts: Vec<f64>,
}

impl Cells {
    /// `table` has indicator values down and levels across.
    pub fn take(
        &mut self,
        table: &[u32],
        width: usize,
        level_key: impl Fn(usize) -> i64,
    ) -> Result<()> {
        let codes = cleared(&mut self.level_of_column, width)?;
        for row in table.chunks_exact(width) {
            add_counts(codes, row);
        }
        self.levels.collect(codes, level_key)?;
        for buffer in [&mut self.entries, &mut self.cell_at] {
            buffer.clear();
            reserve(buffer, table.len())?;
        }
        self.counts.clear();
        reserve(&mut self.counts, table.len())?;
        for (value, row) in table.chunks_exact(width).enumerate() {
            let mut tied = 0;
            for column in 0..width {
                if row[column] > 0 {
                    self.entries.push(codes[column] | tied);
                    self.cell_at.push((value * width + column) as u32);
                    self.counts.push(row[column].into());
                    tied = TIED;
                }
            }
        }
        Ok(())
    }

    /// Takes sorted rows, if most lie in long groups of ties, and tells whether they do. Each such group
    /// becomes a cell for each level. With `tracked`, each entry is replaced by the number of its cell.
    pub fn merge_ties(
        &mut self,
        entries: &mut [u32],
        levels: &Distinct,
        tracked: bool,
    ) -> Result<bool> {
        let is_tied = |run: &[u32]| run.iter().fold(TIED, |flags, entry| flags & entry) == TIED;
        let (width, run) = (levels.sizes.len(), RUN.max(8 * levels.sizes.len()));
        if entries.len() < FEWEST_MERGED
            || 3 * run * entries.chunks(run).filter(|run| is_tied(run)).count() < 2 * entries.len()
        {
            return Ok(false);
        }
        refill(&mut self.levels.sizes, levels.sizes.iter().copied())?;
        refill(&mut self.levels.keys, levels.keys.iter().copied())?;
        self.entries.clear();
        self.counts.clear();
        let mut start = 0;
        while start < entries.len() {
            let runs = entries[start + 1..]
                .chunks_exact(run)
                .take_while(|run| is_tied(run))
                .count();
            let end = if runs > 0 {
                group_end(entries, start + runs * run)
            } else {
                (start + run).min(entries.len())
            };
            // Short groups are copied, up to the start of the last, which may be long.
            let end = match entries[start + 1..(end + 1).min(entries.len())]
                .iter()
                .rposition(|entry| entry & TIED == 0)
            {
                Some(last) if runs == 0 => start + 1 + last,
                _ => group_end(entries, end - 1),
            };
            let (span, first) = (&mut entries[start..end], self.entries.len() as u32);
            start = end;
            if runs == 0 {
                extend(&mut self.entries, span.iter().copied())?;
                extend(&mut self.counts, repeat_n(1.0, span.len()))?;
                span.iter_mut()
                    .zip(first..)
                    .for_each(|(entry, cell)| *entry = cell);
                continue;
            }
            let counts = cleared(&mut self.level_of_column, width)?;
            vectorized!(count(span, counts));
            for (level, count) in (0..).zip(&mut *counts).filter(|(_, count)| **count > 0) {
                extend(
                    &mut self.counts,
                    once(std::mem::replace(count, self.entries.len() as u32).into()),
                )?;
                let tied = if *count == first { 0 } else { TIED };
                extend(&mut self.entries, once(level | tied))?;
            }
            if tracked {
                for entry in span {
                    *entry = counts[tag(*entry)];
                }
            }
        }
        Ok(true)
    }

    /// Puts the higher levels of each value first, as if their values were smaller.
    pub fn break_ties(&mut self) {
        let mut end = 0;
        while end < self.entries.len() {
            let group = end..group_end(&self.entries, end);
            end = group.end;
            self.counts[group.clone()].reverse();
            self.cell_at[group.clone()].reverse();
            self.entries[group.clone()].reverse();
            self.entries[group]
                .iter_mut()
                .for_each(|entry| *entry &= !TIED);
        }
    }
}
