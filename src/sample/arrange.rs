//! Puts two columns, or a table, in indicator order.

use ndarray::ArrayView2;

use super::cells::Cells;
use super::sorted::SortedRows;
use super::{Pooling, Rows, Sample, Ties};
use crate::error::Result;
use crate::input::{ColumnView, Weights};
use crate::order::{Codes, ContingencyTable, Groups, Sorter};
use crate::runtime::memory::{refill, resized};
use crate::runtime::threads::Threads;

#[derive(Clone, Copy)]
pub enum Input<'a> {
    Columns {
        indicator: ColumnView<'a>,
        outcome: ColumnView<'a>,
        strata: Option<ColumnView<'a>>,
        weights: Option<Weights<'a>>,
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
    /// The row and the cell at each place in indicator order.
    Runs {
        cells: usize,
        row_at: &'a [u32],
        cell_at: &'a [u32],
    },
    Cells {
        cell_at: &'a [u32],
        table: ContingencyTable<'a>,
    },
}

impl Origins<'_> {
    /// Fills a value for each row, by `work` that writes each position's to its place in a table.
    pub fn by_row<R>(
        self,
        of_row: &mut [f64],
        buffer: &mut Vec<f64>,
        threads: Threads,
        work: impl FnOnce(&[u32], &mut [f64]) -> Result<R>,
    ) -> Result<R> {
        match self {
            Self::Untracked => unreachable!("rows are tracked whenever they are listed"),
            Self::Rows { row_at, .. } => work(row_at, of_row),
            Self::Runs {
                row_at,
                cell_at,
                cells,
            } => {
                let (mut places, of_cell) = (Vec::new(), resized(buffer, cells)?);
                refill(&mut places, 0..cells as u32)?;
                let answer = work(&places, of_cell)?;
                for (&row, &cell) in row_at.iter().zip(cell_at) {
                    of_row[row as usize] = of_cell[cell as usize];
                }
                Ok(answer)
            }
            Self::Cells { cell_at, table } => {
                let of_cell = resized(buffer, table.cells())?;
                let answer = work(cell_at, of_cell)?;
                table.spread(of_cell, of_row, threads).map(|()| answer)
            }
        }
    }
}

pub struct Arranged<'a> {
    pub sample: Sample<'a>,
    pub origins: Origins<'a>,
    pub level_keys: &'a [i64],
    /// The rows of each stratum.
    pub strata: &'a [u32],
}

#[derive(Default)]
pub struct Arranger {
    pub sorter: Sorter,
    strata: Groups,
    rows: SortedRows,
    cells: Cells,
    table: Vec<u32>,
}

impl Arranger {
    /// The codes of the strata that [`Self::arrange`] is about to be given.
    pub fn strata(&mut self, view: ColumnView, threads: Threads) -> Result<&Codes> {
        self.strata.update(view, &mut self.sorter, threads)?;
        Ok(&self.strata.codes)
    }

    /// With `strict_ties`, every tie is broken against the outcome by putting higher levels first.
    /// A pair that was tied then counts as discordant everywhere downstream.
    pub fn arrange<'a, 'i: 'a>(
        &'a mut self,
        input: Input<'i>,
        need: Need,
        strict_ties: bool,
        threads: Threads,
    ) -> Result<Arranged<'a>> {
        let (indicator, outcome, strata, weights) = match input {
            Input::Columns {
                indicator,
                outcome,
                strata,
                weights,
            } => (indicator, outcome, strata, weights),
            Input::Table(counts) => {
                let table = resized(&mut self.table, counts.len())?;
                for (row, cells) in counts
                    .rows()
                    .into_iter()
                    .zip(table.chunks_mut(counts.ncols()))
                {
                    cells
                        .iter_mut()
                        .zip(row)
                        .for_each(|(cell, &count)| *cell = count as u32);
                }
                self.cells
                    .take(table, counts.ncols(), |level| level as i64)?;
                return of_cells(&mut self.cells, |_| Origins::Untracked, strict_ties);
            }
        };
        let need = if strata.is_some() || weights.is_some() {
            Need::Rows
        } else {
            need
        };
        if need != Need::Rows
            && let Some(table) = ContingencyTable::of(indicator, outcome, threads)?
        {
            let level_key = |slot| table.level_key(slot);
            self.cells
                .take(&table.count(threads)?, table.width(), level_key)?;
            return of_cells(
                &mut self.cells,
                |cell_at| Origins::Cells { cell_at, table },
                strict_ties,
            );
        }
        let (rows, tracked) = (&mut self.rows, need != Need::Nothing);
        rows.levels.update(outcome, &mut self.sorter, threads)?;
        if let Some(strata) = strata {
            self.strata.update(strata, &mut self.sorter, threads)?;
            rows.sort_strata(indicator, &self.strata, &mut self.sorter, threads)?;
        } else if tracked {
            rows.sort_tracking(indicator, &mut self.sorter, threads)?;
        } else {
            rows.sort(indicator, &mut self.sorter, threads)?;
        }
        if need != Need::Rows
            && !strict_ties
            && self
                .cells
                .merge_ties(&mut rows.entries, &rows.levels.distinct, tracked)?
        {
            let origins = Origins::Runs {
                cells: self.cells.entries.len(),
                row_at: &rows.row_at,
                cell_at: &rows.entries,
            };
            return of_cells(
                &mut self.cells,
                |_| if tracked { origins } else { Origins::Untracked },
                false,
            );
        }
        let (n, levels) = (rows.entries.len() as f64, rows.levels.distinct.sizes.len());
        let ties = Ties::of(&plain(&rows.entries, levels), None, n, threads)?;
        if strict_ties {
            rows.break_ties(tracked)?;
        }
        if let Some(weights) = weights {
            rows.weigh(weights, threads)?;
        }
        let origins = Origins::Rows {
            row_at: &rows.row_at,
            level_of_row: &rows.levels.of_row,
        };
        let weight_at = weights.map(|_| &*rows.weight_at);
        Ok(Arranged {
            sample: Sample {
                rows: Rows {
                    masses: weight_at,
                    segments: strata.map(|_| &*rows.stratum_at),
                    ..plain(&rows.entries, levels)
                },
                counts: None,
                weights: weight_at,
                weight_scale: weights.map_or(1.0, |weights| weights.scale),
                sizes: &rows.levels.distinct.sizes,
                n,
                ties,
                pooling: Pooling::Pairs,
            },
            origins: if tracked { origins } else { Origins::Untracked },
            level_keys: &rows.levels.distinct.keys,
            strata: self.strata.sizes(),
        })
    }
}

fn of_cells<'a>(
    cells: &'a mut Cells,
    origins: impl FnOnce(&'a [u32]) -> Origins<'a>,
    strict_ties: bool,
) -> Result<Arranged<'a>> {
    let (n, levels) = (
        cells.levels.sizes.iter().sum::<u32>().into(),
        cells.levels.sizes.len(),
    );
    let ties = Ties::of(
        &plain(&cells.entries, levels),
        Some(&cells.counts),
        n,
        Threads::ALONE,
    )?;
    if strict_ties {
        cells.break_ties();
    }
    let (cell_at, counts) = (&*cells.cell_at, Some(&*cells.counts));
    Ok(Arranged {
        sample: Sample {
            rows: Rows {
                masses: counts,
                ..plain(&cells.entries, levels)
            },
            counts,
            weights: None,
            weight_scale: 1.0,
            sizes: &cells.levels.sizes,
            n,
            ties,
            pooling: Pooling::Pairs,
        },
        origins: origins(cell_at),
        level_keys: &cells.levels.keys,
        strata: &[],
    })
}

fn plain(entries: &[u32], levels: usize) -> Rows<'_> {
    Rows {
        zero: 0.0,
        entries,
        masses: None,
        segments: None,
        levels,
    }
}
