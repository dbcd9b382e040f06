//! Cross-tabulates two columns of few values, which saves the sort.

use super::codes::add_counts;
use super::grid::Grid;
use crate::error::Result;
use crate::input::{ColumnView, PIECE};
use crate::runtime::memory::{resized, zeroed};
use crate::runtime::simd::vectorized;
use crate::runtime::threads::{BLOCK, Threads, blocks};

/// On fewer rows, looking for a table would slow the continuous indicators that have none.
pub const FEWEST_ROWS: usize = 2048;
const MOST_CELLS: usize = 1 << 18;

/// Two columns and the grids that hold them.
#[derive(Clone, Copy)]
pub struct ContingencyTable<'a> {
    indicator: (ColumnView<'a>, Grid),
    outcome: (ColumnView<'a>, Grid),
}

impl<'a> ContingencyTable<'a> {
    /// `None` unless the table has clearly fewer cells than there are rows.
    pub fn of(
        indicator: ColumnView<'a>,
        outcome: ColumnView<'a>,
        threads: Threads,
    ) -> Result<Option<Self>> {
        if indicator.rows() < FEWEST_ROWS {
            return Ok(None);
        }
        let (cells, keys) = ((indicator.rows() / 2).min(MOST_CELLS), &mut Vec::new());
        let Some(values) = Grid::covering(indicator, cells, keys, threads)? else {
            return Ok(None);
        };
        let levels = Grid::covering(outcome, cells / values.slots(), keys, threads)?;
        Ok(levels.map(|levels| Self {
            indicator: (indicator, values),
            outcome: (outcome, levels),
        }))
    }

    pub fn level_key(&self, slot: usize) -> i64 {
        self.outcome.1.key(slot)
    }

    pub fn width(&self) -> usize {
        self.outcome.1.slots()
    }

    pub fn cells(&self) -> usize {
        self.indicator.1.slots() * self.width()
    }

    /// The counts, with indicator values down and outcome levels across.
    pub fn count(&self, threads: Threads) -> Result<Vec<u32>> {
        let mut counts = zeroed(self.cells())?;
        let tasks = blocks(self.indicator.0.rows(), BLOCK);
        let others = threads.each(tasks, &mut counts, |counts, block| {
            let counts = resized(counts, self.cells())?;
            self.visit(block, |_, cells| {
                for &cell in cells {
                    counts[cell as usize] += 1;
                }
            })
        })?;
        for other in others {
            add_counts(&mut counts, &other);
        }
        Ok(counts)
    }

    /// Gives each row the value of its cell.
    pub fn spread(&self, of_cell: &[f64], of_row: &mut [f64], threads: Threads) -> Result<()> {
        let tasks = blocks(of_row.len(), BLOCK).zip(of_row.chunks_mut(BLOCK));
        threads.each(tasks, &mut (), |(), (block, values)| {
            self.visit(block, |offset, cells| {
                for (value, &cell) in values[offset..].iter_mut().zip(cells) {
                    *value = of_cell[cell as usize];
                }
            })
        })?;
        Ok(())
    }

    /// Passes the cells of a block of rows, a piece at a time, with the piece's offset.
    fn visit(
        &self,
        block: std::ops::Range<usize>,
        mut take: impl FnMut(usize, &[u32]),
    ) -> Result<()> {
        let ((indicator, values), (outcome, levels)) = (self.indicator, self.outcome);
        let (mut xs, mut ys, mut cells) = ([0; PIECE], [0; PIECE], [0; PIECE]);
        for piece in blocks(block.len(), PIECE) {
            indicator.read(block.start + piece.start, &mut xs[..piece.len()])?;
            outcome.read(block.start + piece.start, &mut ys[..piece.len()])?;
            vectorized!(for ((cell, &x), &y) in cells.iter_mut().zip(&xs).zip(&ys) {
                *cell = values.checked_slot(x) * levels.slots() as u32 + levels.checked_slot(y);
            });
            take(piece.start, &cells[..piece.len()]);
        }
        Ok(())
    }
}
