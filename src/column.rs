//! Reads the caller's numbers, in any type and layout, as `i64` keys with the same order and ties.
//!
//! Another thread may be writing to the input, so it is only ever copied out, and nothing may
//! trust two reads to agree.

use ndarray::ArrayView2;

use crate::error::{Error, Result};
use crate::memory::{prefetch, resized};
use crate::simd::vectorized;
use crate::threads::blocks;

/// A row's number and a flag share a `u32`.
pub const MAX_ROWS: usize = i32::MAX as usize;

/// Keys read at a time by a pass that does not keep them.
pub const PIECE: usize = 1024;

/// The key of NaN, which no other float has.
const MISSING: i64 = i64::MIN;

/// How to turn a key back into its number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    Float,
    Integer,
    Unsigned64,
}

pub fn float_of(key: i64) -> f64 {
    f64::from_bits(key.unsigned_abs()).copysign(key as f64)
}

pub fn unsigned_of(key: i64) -> u64 {
    (key ^ i64::MIN) as u64
}

pub trait Number: Copy + Sync {
    const ENCODING: Encoding;
    fn key(self) -> i64;
}

impl Number for f64 {
    const ENCODING: Encoding = Encoding::Float;

    /// Sign times magnitude, which also makes −0.0 tie with 0.0.
    #[inline(always)]
    fn key(self) -> i64 {
        let bits = self.to_bits() as i64;
        let magnitude = bits & i64::MAX;
        let key = if bits < 0 { -magnitude } else { magnitude };
        if self.is_nan() { MISSING } else { key }
    }
}

macro_rules! numbers {
    ($encoding:ident, |$value:ident| $key:expr, $($type:ty),+) => {$(
        impl Number for $type {
            const ENCODING: Encoding = Encoding::$encoding;

            #[inline(always)]
            fn key(self) -> i64 {
                let $value = self;
                $key
            }
        }
    )+};
}
numbers!(Float, |value| f64::from(value).key(), f32);
numbers!(
    Integer,
    |value| i64::from(value),
    i8,
    i16,
    i32,
    u8,
    u16,
    u32
);
numbers!(Integer, |value| value, i64);
numbers!(Unsigned64, |value| value as i64 ^ i64::MIN, u64);

/// The rows to read.
#[derive(Clone, Copy)]
pub enum Rows<'a> {
    From(usize),
    At(&'a [u32]),
}

/// A matrix of numbers, one dataset to a line.
pub trait Source: Sync {
    fn encoding(&self) -> Encoding;
    /// Lines, and rows in each.
    fn shape(&self) -> (usize, usize);
    /// Fills `keys`, each XORed with `flip`, and tells whether any value was missing.
    fn read(&self, line: usize, rows: Rows, flip: i64, keys: &mut [i64]) -> bool;
}

impl<T: Number> Source for ArrayView2<'_, T> {
    fn encoding(&self) -> Encoding {
        T::ENCODING
    }

    fn shape(&self) -> (usize, usize) {
        self.dim()
    }

    fn read(&self, line: usize, rows: Rows, flip: i64, keys: &mut [i64]) -> bool {
        let line = self.row(line);
        match (rows, line.to_slice()) {
            (Rows::From(start), Some(values)) => {
                // In a batch of short datasets, the next one follows in memory.
                if keys.len() == values.len() {
                    prefetch(values.as_ptr_range().end, values.len());
                }
                vectorized!(convert(values[start..].iter().copied(), flip, keys))
            }
            (Rows::From(start), None) => {
                convert((start..line.len()).map(|row| line[row]), flip, keys)
            }
            (Rows::At(rows), _) => convert(rows.iter().map(|&row| line[row as usize]), flip, keys),
        }
    }
}

#[inline(always)]
fn convert<T: Number>(values: impl Iterator<Item = T>, flip: i64, keys: &mut [i64]) -> bool {
    let mut least = i64::MAX;
    for (slot, value) in keys.iter_mut().zip(values) {
        let key = value.key();
        least = least.min(key);
        *slot = key ^ flip;
    }
    T::ENCODING == Encoding::Float && least == MISSING
}

/// One argument of a call, over all its datasets.
pub struct Column<'a> {
    pub source: Box<dyn Source + 'a>,
    /// The line of each dataset. Without it, one line serves all, or each has its own.
    pub lines: Option<&'a [usize]>,
    pub reversed: bool,
}

impl<'a> Column<'a> {
    pub fn new(source: impl Source + 'a) -> Self {
        Self {
            source: Box::new(source),
            lines: None,
            reversed: false,
        }
    }

    pub fn rows(&self) -> usize {
        self.source.shape().1
    }

    /// One dataset's values: all of them, or those at the rows `kept`.
    #[inline]
    pub fn lane<'b>(&'b self, dataset: usize, kept: Option<&'b [u32]>) -> Lane<'b> {
        let (lines, rows) = self.source.shape();
        Lane {
            source: &*self.source,
            line: self.lines.map_or(dataset.min(lines - 1), |of| of[dataset]),
            flip: -i64::from(self.reversed),
            len: kept.map_or(rows, <[u32]>::len),
            kept,
        }
    }

    /// The whole number behind a key of a column of codes, which is float if any is missing.
    pub fn code(&self, key: i64) -> usize {
        match self.source.encoding() {
            Encoding::Float => float_of(key) as usize,
            _ => key as usize,
        }
    }
}

/// One argument of one dataset.
#[derive(Clone, Copy)]
pub struct Lane<'a> {
    source: &'a dyn Source,
    line: usize,
    flip: i64,
    len: usize,
    kept: Option<&'a [u32]>,
}

impl Lane<'_> {
    pub fn rows(&self) -> usize {
        self.len
    }

    /// Fills `keys` from row `start` on.
    #[inline]
    pub fn read(&self, start: usize, keys: &mut [i64]) -> Result<()> {
        let rows = match self.kept {
            Some(kept) => Rows::At(&kept[start..]),
            None => Rows::From(start),
        };
        if self.source.read(self.line, rows, self.flip, keys) {
            return Err(Error::Missing);
        }
        Ok(())
    }

    /// Fills `keys` from the given rows, whose numbers it overwrites.
    pub fn gather(&self, rows: &mut [u32], keys: &mut [i64]) -> Result<()> {
        if let Some(kept) = self.kept {
            for row in &mut *rows {
                *row = kept[*row as usize];
            }
        }
        let kept = Some(&*rows);
        Lane { kept, ..*self }.read(0, keys)
    }
}

/// Finds the rows of a dataset at which no column is missing.
#[derive(Default)]
pub struct CompleteRows {
    kept: Vec<u32>,
    keys: Vec<i64>,
    complete: Vec<bool>,
}

impl CompleteRows {
    /// `None` if all `rows` are complete.
    pub fn find<'a>(
        &mut self,
        columns: &(impl Iterator<Item = &'a Column<'a>> + Clone),
        dataset: usize,
        rows: usize,
    ) -> Result<Option<&[u32]>> {
        let kept = resized(&mut self.kept, rows)?;
        let mut count = 0;
        for piece in blocks(rows, PIECE) {
            let keys = resized(&mut self.keys, piece.len())?;
            let complete = resized(&mut self.complete, piece.len())?;
            complete.fill(true);
            for column in columns.clone() {
                let Lane { source, line, .. } = column.lane(dataset, None);
                let can_be_missing = source.encoding() == Encoding::Float;
                if can_be_missing && source.read(line, Rows::From(piece.start), 0, keys) {
                    vectorized!(for (complete, &key) in complete.iter_mut().zip(&*keys) {
                        *complete &= key != MISSING;
                    });
                }
            }
            for (row, &complete) in piece.zip(&*complete) {
                kept[count] = row as u32;
                count += usize::from(complete);
            }
        }
        Ok((count < rows).then(|| &kept[..count]))
    }
}
