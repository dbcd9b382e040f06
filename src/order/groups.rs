//! Groups the rows of a column by their value, keeping their order.

use std::ops::Range;

use super::{Codes, Sorter, starts_of};
use crate::error::Result;
use crate::input::{ColumnView, PIECE, Selection};
use crate::runtime::memory::{refill, resized};
use crate::runtime::simd::vectorized;
use crate::runtime::threads::{BLOCK, Threads, blocks};

#[derive(Default)]
pub struct Groups {
    pub codes: Codes,
    /// Group `g` has the rows from place `starts[g]` to `starts[g + 1]`.
    pub starts: Vec<u32>,
    is_in_order: bool,
    row_at: Vec<u32>,
    cursors: Vec<u32>,
}

impl Groups {
    /// Groups nothing anew if the last call had the same view. All must be of one column.
    pub fn update(
        &mut self,
        view: ColumnView,
        sorter: &mut Sorter,
        threads: Threads,
    ) -> Result<()> {
        if !self.codes.update(view, sorter, threads)? {
            return Ok(());
        }
        let codes = &*self.codes.of_row;
        starts_of(&self.codes.distinct.sizes, &mut self.starts)?;
        self.is_in_order = ascends(codes);
        if !self.is_in_order {
            refill(&mut self.cursors, self.starts.iter().copied())?;
            let (row_at, cursors) = (resized(&mut self.row_at, codes.len())?, &mut *self.cursors);
            for (row, &code) in codes.iter().enumerate() {
                let cursor = &mut cursors[code as usize];
                row_at[*cursor as usize] = row as u32;
                *cursor += 1;
            }
        }
        Ok(())
    }

    pub fn sizes(&self) -> &[u32] {
        &self.codes.distinct.sizes
    }

    pub fn rows(&self, group: usize) -> Selection<'_> {
        let places = span_of(&self.starts, group..group + 1);
        if self.is_in_order {
            return Selection::Span {
                start: places.start,
                len: places.len(),
            };
        }
        Selection::Listed(&self.row_at[places])
    }
}

/// The places of consecutive groups, given where each starts.
pub fn span_of(starts: &[u32], groups: Range<usize>) -> Range<usize> {
    starts[groups.start] as usize..starts[groups.end] as usize
}

/// The groups in runs that hold about a block of rows, whatever the threads.
pub fn group_tasks(starts: &[u32]) -> impl ExactSizeIterator<Item = Range<usize>> + Send {
    let (groups, rows) = (starts.len() - 1, starts[starts.len() - 1] as usize);
    blocks(groups, (BLOCK * groups / rows.max(1)).max(1))
}

/// Whether no code is below the one before.
fn ascends(codes: &[u32]) -> bool {
    blocks(codes.len().saturating_sub(1), PIECE).all(|block| {
        let pairs = codes[block.clone()].iter().zip(&codes[block.start + 1..]);
        vectorized!(
            pairs
                .map(|(code, next)| u32::from(code > next))
                .sum::<u32>()
                == 0
        )
    })
}
