//! Finds the rows of a dataset at which no column is missing.

use super::{Column, PIECE, Selection};
use crate::error::Result;
use crate::runtime::memory::resized;
use crate::runtime::threads::blocks;

#[derive(Default)]
pub struct CompleteRows {
    kept: Vec<u32>,
    keys: Vec<i64>,
    complete: Vec<bool>,
}

impl CompleteRows {
    /// Those among the `given` rows, of which there are `rows`.
    pub fn find<'a, 's>(
        &'s mut self,
        columns: &(impl Iterator<Item = &'a Column<'a>> + Clone),
        dataset: usize,
        given: Selection<'s>,
        rows: usize,
    ) -> Result<Selection<'s>> {
        let kept = resized(&mut self.kept, rows)?;
        let mut count = 0;
        for piece in blocks(rows, PIECE) {
            let keys = resized(&mut self.keys, piece.len())?;
            let complete = resized(&mut self.complete, piece.len())?;
            complete.fill(true);
            for column in columns.clone() {
                column
                    .view(dataset, given)
                    .strike_missing(piece.start, keys, complete);
            }
            for (row, &complete) in piece.zip(&*complete) {
                kept[count] = given.row(row);
                count += usize::from(complete);
            }
        }
        Ok(if count < rows {
            Selection::Listed(&kept[..count])
        } else {
            given
        })
    }
}
