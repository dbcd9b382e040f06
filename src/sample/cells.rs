//! The occupied cells of a table, in indicator order.

use super::{Positions, Sample, Ties};
use crate::error::Result;
use crate::order::{Distinct, TIED, add_counts};
use crate::runtime::memory::{cleared, reserve};

#[derive(Default)]
pub struct Cells {
    pub levels: Distinct,
    level_of_column: Vec<u32>,
    entries: Vec<u32>,
    pub cell_at: Vec<u32>,
    counts: Vec<u32>,
    ties: Ties,
}

impl Cells {
    /// `table` has indicator values down and levels across.
    pub fn take(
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
        let (mut below, rows) = (0, self.levels.sizes.iter().sum::<u32>() as usize);
        for (value, line) in table.chunks_exact(width).enumerate() {
            let len = line.iter().sum::<u32>() as usize;
            self.ties.add(below, len, rows);
            below += len;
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

    pub fn sample(&self) -> Sample<'_> {
        Sample::new(
            &self.entries,
            Positions::Cells(&self.counts),
            &self.levels.sizes,
            self.ties,
        )
    }
}
