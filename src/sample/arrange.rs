//! Puts two columns, or a table, in indicator order.

use ndarray::ArrayView2;

use super::cells::Cells;
use super::rows::SortedRows;
use super::{Positions, Sample, Ties};
use crate::error::Result;
use crate::input::{Lane, Weights};
use crate::order::{Codes, Crossing, Groups, Sorter};
use crate::runtime::memory::resized;
use crate::runtime::threads::Team;

#[derive(Clone, Copy)]
pub enum Input<'a> {
    Columns {
        indicator: Lane<'a>,
        outcome: Lane<'a>,
        strata: Option<Lane<'a>>,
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
    strata: Groups,
    rows: SortedRows,
    cells: Cells,
    table: Vec<u32>,
}

impl Arranger {
    /// The codes of the strata that [`Self::arrange`] is about to be given.
    pub fn strata(&mut self, lane: Lane, team: Team) -> Result<&Codes> {
        self.strata.update(lane, &mut self.sorter, team)?;
        Ok(&self.strata.codes)
    }

    /// With `strict_ties`, every tie is broken against the outcome by putting higher levels first.
    /// A pair that was tied then counts as discordant everywhere downstream.
    pub fn arrange<'a, 'i: 'a>(
        &'a mut self,
        input: Input<'i>,
        need: Need,
        strict_ties: bool,
        team: Team,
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
                return Ok(self.of_cells(None));
            }
        };
        let need = if strata.is_some() || weights.is_some() {
            Need::Rows
        } else {
            need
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
            return Ok(self.of_cells(Some(crossing)));
        }
        let (rows, tracked) = (&mut self.rows, need != Need::Nothing);
        rows.levels.update(outcome, &mut self.sorter, team)?;
        if let Some(strata) = strata {
            self.strata.update(strata, &mut self.sorter, team)?;
            rows.sort_strata(indicator, &self.strata, &mut self.sorter, team)?;
        } else if tracked {
            rows.sort_tracking(indicator, &mut self.sorter, team)?;
        } else {
            rows.sort(indicator, &mut self.sorter, team)?;
        }
        let ties = Ties::of_rows(&rows.entries);
        if strict_ties {
            rows.break_ties(tracked)?;
        }
        if let Some(weights) = weights {
            rows.weigh(weights, team)?;
        }
        let origins = Origins::Rows {
            row_at: &rows.row_at,
            level_of_row: &rows.levels.of_row,
        };
        Ok(Arranged {
            sample: Sample {
                weights: weights.map(|_| &*rows.weight_at),
                weight_scale: weights.map_or(1.0, |weights| weights.scale),
                strata: strata.map(|_| &*self.strata.starts),
                ..Sample::new(
                    &rows.entries,
                    Positions::Rows,
                    &rows.levels.distinct.sizes,
                    ties,
                )
            },
            origins: if tracked { origins } else { Origins::Untracked },
            level_keys: &rows.levels.distinct.keys,
        })
    }

    fn of_cells<'a>(&'a self, crossing: Option<Crossing<'a>>) -> Arranged<'a> {
        let cell_at = &*self.cells.cell_at;
        Arranged {
            sample: self.cells.sample(),
            origins: crossing.map_or(Origins::Untracked, |crossing| Origins::Cells {
                cell_at,
                crossing,
            }),
            level_keys: &self.cells.levels.keys,
        }
    }
}
