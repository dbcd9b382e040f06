//! Rows in indicator order, each stratum by itself.

use crate::error::Result;
use crate::input::{ColumnView, PIECE, Selection, Weights};
use crate::order::{Codes, Groups, Sorter, TIED, Tags, group_end, group_tasks, span_of, tag};
use crate::runtime::memory::{refill, resized};
use crate::runtime::simd::vectorized;
use crate::runtime::threads::{BLOCK, PARALLEL_ROWS, Threads, take};

#[derive(Default)]
pub struct SortedRows {
    pub levels: Codes,
    pub entries: Vec<u32>,
    /// Only filled by a sort that tracks the rows.
    pub row_at: Vec<u32>,
    pub weight_at: Vec<f64>,
    pub stratum_at: Vec<u32>,
    tied_rows: Vec<u64>,
}

impl SortedRows {
    pub fn sort(
        &mut self,
        indicator: ColumnView,
        sorter: &mut Sorter,
        threads: Threads,
    ) -> Result<()> {
        let entries = resized(&mut self.entries, indicator.rows())?;
        sorter.sort(
            indicator,
            Tags::Given(&self.levels.of_row),
            entries,
            threads,
        )
    }

    pub fn sort_tracking(
        &mut self,
        indicator: ColumnView,
        sorter: &mut Sorter,
        threads: Threads,
    ) -> Result<()> {
        let (levels, rows) = (&*self.levels.of_row, indicator.rows());
        let (entries, row_at) = (
            resized(&mut self.entries, rows)?,
            resized(&mut self.row_at, rows)?,
        );
        // A level that fits below its row's number rides along, which saves looking it up.
        let bits = self.levels.distinct.sizes.len().next_power_of_two().ilog2();
        let rides = rows << bits <= TIED as usize;
        sorter.sort(
            indicator,
            if rides {
                Tags::RowsAbove(levels, bits)
            } else {
                Tags::Rows
            },
            row_at,
            threads,
        )?;
        let tasks = entries.chunks_mut(BLOCK).zip(row_at.chunks_mut(BLOCK));
        threads.each(tasks, &mut (), |(), (entries, row_at)| {
            if !rides {
                look_up(Selection::All, levels, row_at, entries);
                return Ok(());
            }
            vectorized!(for (entry, sorted) in entries.iter_mut().zip(row_at) {
                (*entry, *sorted) = (
                    *sorted & (TIED | ((1 << bits) - 1)),
                    (*sorted & !TIED) >> bits,
                );
            });
            Ok(())
        })?;
        Ok(())
    }

    pub fn sort_strata(
        &mut self,
        indicator: ColumnView,
        strata: &Groups,
        sorter: &mut Sorter,
        threads: Threads,
    ) -> Result<()> {
        let (levels, rows, starts) = (&*self.levels.of_row, indicator.rows(), &*strata.starts);
        let (mut entries, mut row_at) = (
            resized(&mut self.entries, rows)?,
            resized(&mut self.row_at, rows)?,
        );
        let mut stratum_at = resized(&mut self.stratum_at, rows)?;
        let are_long = rows >= PARALLEL_ROWS * strata.sizes().len();
        let tasks = group_tasks(starts).map(|ids| {
            let len = span_of(starts, ids.clone()).len();
            (
                ids,
                take(&mut entries, len),
                take(&mut row_at, len),
                take(&mut stratum_at, len),
            )
        });
        threads.only_if(!are_long).each(
            tasks,
            sorter,
            |sorter, (ids, mut entries, mut row_at, mut stratum_at)| {
                let mut buffer = Vec::new();
                for stratum in ids {
                    let (len, rows) = (strata.sizes()[stratum] as usize, strata.rows(stratum));
                    let (entries, row_at) = (take(&mut entries, len), take(&mut row_at, len));
                    sorter.sort(
                        indicator.narrowed(rows, &mut buffer)?,
                        Tags::Rows,
                        row_at,
                        threads.only_if(are_long),
                    )?;
                    look_up(rows, levels, row_at, entries);
                    take(&mut stratum_at, len).fill(stratum as u32);
                }
                Ok(())
            },
        )?;
        Ok(())
    }

    pub fn weigh(&mut self, Weights { view, scale }: Weights, threads: Threads) -> Result<()> {
        let tasks = resized(&mut self.weight_at, view.rows())?
            .chunks_mut(BLOCK)
            .zip(self.row_at.chunks(BLOCK));
        threads.each(tasks, &mut Vec::new(), |buffer, (weights, rows)| {
            let mut keys = [0; PIECE];
            for (weights, rows) in weights.chunks_mut(PIECE).zip(rows.chunks(PIECE)) {
                view.narrowed(Selection::Listed(rows), buffer)?
                    .read_numbers(0, &mut keys, weights);
                vectorized!(for weight in weights {
                    *weight *= scale;
                });
            }
            Ok(())
        })?;
        Ok(())
    }

    pub fn break_ties(&mut self, tracked: bool) -> Result<()> {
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
            if !tracked {
                entries.sort_unstable_by_key(|&level| !level);
                continue;
            }
            let rows = &mut self.row_at[group];
            let pairs = entries.iter().zip(&*rows);
            refill(
                &mut self.tied_rows,
                pairs.map(|(&level, &row)| u64::from(level) << 32 | u64::from(row)),
            )?;
            self.tied_rows.sort_unstable_by_key(|&pair| !(pair >> 32));
            for ((entry, row), &pair) in entries.iter_mut().zip(rows).zip(&self.tied_rows) {
                (*entry, *row) = ((pair >> 32) as u32, pair as u32);
            }
        }
        Ok(())
    }
}

/// Turns sorted places among some `rows` into those rows, and makes their entries.
fn look_up(rows: Selection, levels: &[u32], row_at: &mut [u32], entries: &mut [u32]) {
    for (entry, sorted) in entries.iter_mut().zip(row_at) {
        let row = rows.row(tag(*sorted));
        *entry = levels[row as usize] | (*sorted & TIED);
        *sorted = row;
    }
}
