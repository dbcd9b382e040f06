//! Puts two columns, or a table, in indicator order.

use ndarray::ArrayView2;

use super::{Positions, Sample, Ties};
use crate::error::Result;
use crate::input::Lane;
use crate::order::{Codes, Crossing, Distinct, Sorter, TIED, add_counts, group_end, tag};
use crate::runtime::memory::{cleared, refill, reserve, resized};
use crate::runtime::threads::{BLOCK, Team};

#[derive(Clone, Copy)]
pub enum Input<'a> {
    Columns {
        indicator: Lane<'a>,
        outcome: Lane<'a>,
    },
    /// Indicator values down and outcome levels across, both ascending.
    Table(ArrayView2<'a, i64>),
}

/// How much the later stages must know of the rows. Each step costs more.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    Nothing,
    /// A way back from positions to rows.
    Origins,
    /// A position for each row.
    Rows,
}

/// Where the positions of a sample came from.
#[derive(Clone, Copy)]
pub enum Origins<'a> {
    Untracked,
    Rows {
        row_at: &'a [u32],
        level_of_row: &'a [u32],
    },
    Cells {
        cell_at: &'a [u32],
        crossing: Crossing<'a>,
    },
}

pub struct Arranged<'a> {
    pub sample: Sample<'a>,
    pub origins: Origins<'a>,
    pub level_keys: &'a [i64],
}

#[derive(Default)]
pub struct Arranger {
    pub sorter: Sorter,
    rows: SortedRows,
    cells: Cells,
    table: Vec<u32>,
}

impl Arranger {
    /// With `strict_ties`, every tie is broken against the outcome by putting higher levels first.
    /// A pair that was tied then counts as discordant everywhere downstream.
    pub fn arrange<'a, 'i: 'a>(
        &'a mut self,
        input: Input<'i>,
        need: Need,
        strict_ties: bool,
        team: Team,
    ) -> Result<Arranged<'a>> {
        let (indicator, outcome) = match input {
            Input::Columns { indicator, outcome } => (indicator, outcome),
            Input::Table(counts) => {
                let table = resized(&mut self.table, counts.len())?;
                for (line, cells) in counts
                    .rows()
                    .into_iter()
                    .zip(table.chunks_mut(counts.ncols()))
                {
                    cells
                        .iter_mut()
                        .zip(line)
                        .for_each(|(cell, &count)| *cell = count as u32);
                }
                self.cells
                    .take(table, counts.ncols(), |level| level as i64, strict_ties)?;
                return Ok(self.cells.arranged(None));
            }
        };
        if need != Need::Rows
            && let Some(crossing) = Crossing::of(indicator, outcome, team)?
        {
            let level_key = |slot| crossing.level_key(slot);
            self.cells.take(
                &crossing.count(team)?,
                crossing.width(),
                level_key,
                strict_ties,
            )?;
            return Ok(self.cells.arranged(Some(crossing)));
        }
        let (rows, tracked) = (&mut self.rows, need != Need::Nothing);
        rows.levels.update(outcome, &mut self.sorter, team)?;
        rows.sort(indicator, tracked, &mut self.sorter, team)?;
        let ties = Ties::of_rows(&rows.entries);
        if strict_ties {
            rows.break_ties(tracked)?;
        }
        Ok(rows.arranged(tracked, ties))
    }
}

#[derive(Default)]
struct SortedRows {
    levels: Codes,
    entries: Vec<u32>,
    row_at: Vec<u32>,
    tied_rows: Vec<u64>,
}

impl SortedRows {
    fn sort(
        &mut self,
        indicator: Lane,
        tracked: bool,
        sorter: &mut Sorter,
        team: Team,
    ) -> Result<()> {
        let levels = &*self.levels.of_row;
        let entries = resized(&mut self.entries, levels.len())?;
        if !tracked {
            return sorter.sort(indicator, Some(levels), entries, team);
        }
        let row_at = resized(&mut self.row_at, levels.len())?;
        sorter.sort(indicator, None, row_at, team)?;
        let tasks = entries.chunks_mut(BLOCK).zip(row_at.chunks_mut(BLOCK));
        team.each(tasks, &mut (), |(), (entries, rows)| {
            for (entry, row) in entries.iter_mut().zip(rows) {
                *entry = levels[tag(*row)] | (*row & TIED);
                *row &= !TIED;
            }
            Ok(())
        })?;
        Ok(())
    }

    fn break_ties(&mut self, tracked: bool) -> Result<()> {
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

    fn arranged(&self, tracked: bool, ties: Ties) -> Arranged<'_> {
        let Distinct { keys, sizes } = &self.levels.distinct;
        let origins = Origins::Rows {
            row_at: &self.row_at,
            level_of_row: &self.levels.of_row,
        };
        Arranged {
            sample: Sample {
                entries: &self.entries,
                positions: Positions::Rows,
                sizes,
                rows: self.entries.len(),
                ties,
            },
            origins: if tracked { origins } else { Origins::Untracked },
            level_keys: keys,
        }
    }
}

/// The occupied cells of a table.
#[derive(Default)]
struct Cells {
    levels: Distinct,
    level_of_column: Vec<u32>,
    entries: Vec<u32>,
    cell_at: Vec<u32>,
    counts: Vec<u32>,
    ties: Ties,
}

impl Cells {
    fn take(
        &mut self,
        table: &[u32],
        width: usize,
        level_key: impl Fn(usize) -> i64,
        strict_ties: bool,
    ) -> Result<()> {
        let codes = cleared(&mut self.level_of_column, width)?;
        for line in table.chunks_exact(width) {
            add_counts(codes, line);
        }
        self.levels.collect(codes, level_key)?;
        for buffer in [&mut self.entries, &mut self.cell_at, &mut self.counts] {
            buffer.clear();
            reserve(buffer, table.len())?;
        }
        self.ties = Ties::default();
        for (value, line) in table.chunks_exact(width).enumerate() {
            self.ties.add(line.iter().sum());
            let mut tied = 0;
            for step in 0..width {
                let column = if strict_ties { width - 1 - step } else { step };
                if line[column] > 0 {
                    self.entries.push(codes[column] | tied);
                    self.cell_at.push((value * width + column) as u32);
                    self.counts.push(line[column]);
                    tied = if strict_ties { 0 } else { TIED };
                }
            }
        }
        Ok(())
    }

    fn arranged<'a>(&'a self, crossing: Option<Crossing<'a>>) -> Arranged<'a> {
        let Distinct { keys, sizes } = &self.levels;
        let (cell_at, rows) = (
            &*self.cell_at,
            sizes.iter().map(|&size| size as usize).sum(),
        );
        Arranged {
            sample: Sample {
                entries: &self.entries,
                positions: Positions::Cells(&self.counts),
                sizes,
                rows,
                ties: self.ties,
            },
            origins: crossing.map_or(Origins::Untracked, |crossing| Origins::Cells {
                cell_at,
                crossing,
            }),
            level_keys: keys,
        }
    }
}
