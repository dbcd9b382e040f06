//! The caller's columns, and the part of each that belongs to a dataset.
//!
//! Another thread may be writing to the input, so it is only ever copied out, and nothing may
//! trust two reads to agree.

use super::keys::{Encoding, MISSING};
use super::source::{Rows, Source};
use crate::error::{Error, Result};
use crate::runtime::memory::refill;
use crate::runtime::simd::vectorized;

/// A row's number and a flag share a `u32`.
pub const MAX_ROWS: usize = i32::MAX as usize;

/// Keys read at a time by a pass that does not keep them.
pub const PIECE: usize = 1024;

/// The rows of a column that make up a dataset.
#[derive(Clone, Copy)]
pub enum Selection<'a> {
    All,
    Span { start: usize, len: usize },
    Listed(&'a [u32]),
}

impl<'a> Selection<'a> {
    /// How many are selected of so many `rows`.
    pub fn len(self, rows: usize) -> usize {
        match self {
            Self::All => rows,
            Self::Span { len, .. } => len,
            Self::Listed(listed) => listed.len(),
        }
    }

    /// The row that is selected at this place.
    pub fn row(self, place: usize) -> u32 {
        match self {
            Self::All => place as u32,
            Self::Span { start, .. } => (start + place) as u32,
            Self::Listed(listed) => listed[place],
        }
    }

    /// The rows at some of this selection's places.
    pub fn narrowed(self, places: Self, buffer: &'a mut Vec<u32>) -> Result<Self> {
        Ok(match (self, places) {
            (only, Self::All) | (Self::All, only) => only,
            (Self::Span { start: first, .. }, Self::Span { start, len }) => Self::Span {
                start: first + start,
                len,
            },
            (Self::Listed(listed), Self::Span { start, len }) => {
                Self::Listed(&listed[start..][..len])
            }
            (_, Self::Listed(places)) => {
                refill(buffer, places.iter().map(|&place| self.row(place as usize)))?;
                Self::Listed(buffer)
            }
        })
    }
}

/// One argument of a call, over all its datasets.
pub struct Column<'a> {
    /// It holds every dataset, or one that serves for all.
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

    /// Whether one dataset serves for all.
    pub fn is_shared(&self) -> bool {
        self.source.shape().0 == 1
    }

    /// The key of a missing value, once [`Self::read_datasets`] or [`ColumnView::read`] has told of one.
    pub fn missing_key(&self) -> i64 {
        MISSING ^ -i64::from(self.reversed)
    }

    /// Fills `keys` with all rows of consecutive datasets, and tells whether any is missing.
    pub fn read_datasets(&self, first: usize, keys: &mut [i64]) -> bool {
        self.source
            .read_datasets(first, -i64::from(self.reversed), keys)
    }

    /// One dataset's values.
    pub fn view<'b>(&'b self, dataset: usize, selection: Selection<'b>) -> ColumnView<'b> {
        let (datasets, rows) = self.source.shape();
        let stored = dataset.min(datasets - 1);
        let id = match selection {
            Selection::All => ViewId::Whole(stored),
            _ => ViewId::Dataset(dataset),
        };
        let len = selection.len(rows);
        ColumnView {
            source: &*self.source,
            dataset: stored,
            flip: -i64::from(self.reversed),
            len,
            selection,
            id,
        }
    }
}

/// Two views of a column that have the same id have the same values.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ViewId {
    Whole(usize),
    Dataset(usize),
}

/// One argument of one dataset.
#[derive(Clone, Copy)]
pub struct ColumnView<'a> {
    source: &'a dyn Source,
    dataset: usize,
    flip: i64,
    len: usize,
    selection: Selection<'a>,
    pub id: ViewId,
}

impl<'a> ColumnView<'a> {
    /// Some of the view's rows.
    pub fn narrowed(self, places: Selection<'a>, buffer: &'a mut Vec<u32>) -> Result<Self> {
        let selection = self.selection.narrowed(places, buffer)?;
        Ok(Self {
            selection,
            len: places.len(self.len),
            ..self
        })
    }

    /// Fills `numbers` from row `start` on, with NaN where one is missing. `keys` is scratch space.
    pub fn read_numbers(&self, start: usize, keys: &mut [i64], numbers: &mut [f64]) {
        let (keys, encoding) = (&mut keys[..numbers.len()], self.source.encoding());
        self.source
            .read(self.dataset, self.rows_from(start), 0, keys);
        vectorized!(for (number, &key) in numbers.iter_mut().zip(&*keys) {
            *number = encoding.number(key);
        });
    }

    fn rows_from(&self, place: usize) -> Rows<'a> {
        match self.selection {
            Selection::Listed(rows) => Rows::At(&rows[place..]),
            consecutive => Rows::From(consecutive.row(place) as usize),
        }
    }

    pub fn rows(&self) -> usize {
        self.len
    }

    /// Fills `keys` from row `start` on.
    pub fn read(&self, start: usize, keys: &mut [i64]) -> Result<()> {
        if self
            .source
            .read(self.dataset, self.rows_from(start), self.flip, keys)
        {
            return Err(Error::BadValue);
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
        for row in &mut *rows {
            *row = self.selection.row(*row as usize);
        }
        let selection = Selection::Listed(rows);
        ColumnView { selection, ..*self }.read(0, keys)
    }
}
