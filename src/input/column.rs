//! The caller's columns, and the part of each that belongs to a dataset.
//!
//! Another thread may be writing to the input, so it is only ever copied out, and nothing may
//! trust two reads to agree.

use super::keys::{Encoding, MISSING};
use super::source::{Rows, Source};
use crate::error::{Error, Result};
use crate::runtime::simd::vectorized;

/// A row's number and a flag share a `u32`.
pub const MAX_ROWS: usize = i32::MAX as usize;

/// Keys read at a time by a pass that does not keep them.
pub const PIECE: usize = 1024;

/// The rows of a column that make up a dataset.
#[derive(Clone, Copy)]
pub enum Selection<'a> {
    All,
    Listed(&'a [u32]),
}

/// One argument of a call, over all its datasets.
pub struct Column<'a> {
    /// One line serves all datasets, or each has its own.
    pub source: Box<dyn Source + 'a>,
    pub reversed: bool,
}

impl<'a> Column<'a> {
    pub fn new(source: impl Source + 'a) -> Self {
        Self {
            source: Box::new(source),

            reversed: false,
        }
    }

    pub fn rows(&self) -> usize {
        self.source.shape().1
    }

    pub fn encoding(&self) -> Encoding {
        self.source.encoding()
    }

    /// One dataset's values.
    pub fn lane<'b>(&'b self, dataset: usize, selection: Selection<'b>) -> Lane<'b> {
        let (lines, rows) = self.source.shape();
        let line = dataset.min(lines - 1);
        let (len, id) = match selection {
            Selection::All => (rows, LaneId::Line(line)),
            Selection::Listed(rows) => (rows.len(), LaneId::Dataset(dataset)),
        };
        Lane {
            source: &*self.source,
            line,
            flip: -i64::from(self.reversed),
            len,
            selection,
            id,
        }
    }
}

/// Two lanes of a column that have the same id have the same values.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LaneId {
    Line(usize),
    Dataset(usize),
}

/// One argument of one dataset.
#[derive(Clone, Copy)]
pub struct Lane<'a> {
    source: &'a dyn Source,
    line: usize,
    flip: i64,
    len: usize,
    selection: Selection<'a>,
    pub id: LaneId,
}

impl Lane<'_> {
    pub fn rows(&self) -> usize {
        self.len
    }

    /// Fills `keys` from row `start` on.
    pub fn read(&self, start: usize, keys: &mut [i64]) -> Result<()> {
        let rows = match self.selection {
            Selection::All => Rows::From(start),
            Selection::Listed(rows) => Rows::At(&rows[start..]),
        };
        if self.source.read(self.line, rows, self.flip, keys) {
            return Err(Error::Missing);
        }
        Ok(())
    }

    /// Clears the flag of each row from `start` on that is missing. `keys` is scratch space.
    pub(super) fn strike_missing(&self, start: usize, keys: &mut [i64], complete: &mut [bool]) {
        if self.source.encoding() == Encoding::Float && self.read(start, keys).is_err() {
            vectorized!(for (complete, &key) in complete.iter_mut().zip(&*keys) {
                *complete &= key ^ self.flip != MISSING;
            });
        }
    }

    /// Fills `keys` from the given rows, whose numbers it overwrites.
    pub fn gather(&self, rows: &mut [u32], keys: &mut [i64]) -> Result<()> {
        if let Selection::Listed(listed) = self.selection {
            for row in &mut *rows {
                *row = listed[*row as usize];
            }
        }
        let selection = Selection::Listed(rows);
        Lane { selection, ..*self }.read(0, keys)
    }
}
