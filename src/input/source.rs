//! Copies keys out of the caller's arrays, in any layout.

use ndarray::{ArrayView1, ArrayView2, ArrayViewD, Axis};

use super::keys::{Encoding, MISSING, Number};
use crate::runtime::memory::prefetch;
use crate::runtime::simd::vectorized;

/// The rows to read.
#[derive(Clone, Copy)]
pub enum Rows<'a> {
    From(usize),
    At(&'a [u32]),
}

/// A matrix of numbers, with datasets down and their rows across.
pub trait Source: Send + Sync {
    fn encoding(&self) -> Encoding;
    /// Datasets, and rows in each.
    fn shape(&self) -> (usize, usize);
    /// Fills `keys`, each XORed with `flip`, and tells whether any value was missing.
    fn read(&self, dataset: usize, rows: Rows, flip: i64, keys: &mut [i64]) -> bool;

    /// As [`Self::read`], for as many whole datasets from `first` on as fill `keys`.
    fn read_datasets(&self, first: usize, flip: i64, keys: &mut [i64]) -> bool {
        read_each_dataset(self, first, flip, keys)
    }
}

impl<T: Number> Source for ArrayView2<'_, T> {
    fn encoding(&self) -> Encoding {
        T::ENCODING
    }

    fn shape(&self) -> (usize, usize) {
        self.dim()
    }

    fn read(&self, dataset: usize, rows: Rows, flip: i64, keys: &mut [i64]) -> bool {
        read(&self.row(dataset), rows, flip, keys)
    }

    fn read_datasets(&self, first: usize, flip: i64, keys: &mut [i64]) -> bool {
        match self.to_slice().filter(|_| self.nrows() > 1) {
            Some(values) => {
                let values = &values[first * self.ncols()..];
                let is_missing = vectorized!(convert(values.iter().copied(), flip, keys));
                // The next datasets arrive while these are analysed.
                prefetch(values.as_ptr().wrapping_add(keys.len()), keys.len());
                is_missing
            }
            // Datasets that lie side by side in memory are best read a row at a time.
            None if self.nrows() > 1 && self.strides()[0] == 1 => {
                let (rows, mut least) = (self.ncols(), i64::MAX);
                let datasets = self.slice_axis(Axis(0), (first..first + keys.len() / rows).into());
                for (row, values) in datasets.columns().into_iter().enumerate() {
                    for (dataset, value) in values.to_slice().unwrap_or_default().iter().enumerate()
                    {
                        least = least.min(value.key());
                        keys[dataset * rows + row] = value.key() ^ flip;
                    }
                }
                T::ENCODING == Encoding::Float && least == MISSING
            }
            None => read_each_dataset(self, first, flip, keys),
        }
    }
}

/// An array whose last axis holds the rows, and whose other axes broadcast to `shape`.
pub struct Broadcast<'a, T> {
    pub values: ArrayViewD<'a, T>,
    pub shape: &'a [usize],
}

impl<T: Number> Source for Broadcast<'_, T> {
    fn encoding(&self) -> Encoding {
        T::ENCODING
    }

    fn shape(&self) -> (usize, usize) {
        (
            self.shape.iter().product(),
            self.values.len_of(Axis(self.values.ndim() - 1)),
        )
    }

    fn read(&self, mut dataset: usize, rows: Rows, flip: i64, keys: &mut [i64]) -> bool {
        let mut values = self.values.view();
        for (axis, &len) in (0..values.ndim() - 1).rev().zip(self.shape.iter().rev()) {
            let index = (dataset % len).min(values.len_of(Axis(axis)) - 1);
            values.index_axis_inplace(Axis(axis), index);
            dataset /= len;
        }
        read(
            &values
                .into_dimensionality()
                .expect("only the rows are left"),
            rows,
            flip,
            keys,
        )
    }
}

fn read_each_dataset(
    source: &(impl Source + ?Sized),
    first: usize,
    flip: i64,
    keys: &mut [i64],
) -> bool {
    let (datasets, rows) = source.shape();
    let each = (first..).zip(keys.chunks_exact_mut(rows));
    each.fold(false, |is_missing, (dataset, keys)| {
        is_missing | source.read(dataset.min(datasets - 1), Rows::From(0), flip, keys)
    })
}

fn read<T: Number>(array: &ArrayView1<T>, rows: Rows, flip: i64, keys: &mut [i64]) -> bool {
    match (rows, array.to_slice()) {
        (Rows::From(start), Some(values)) => {
            vectorized!(convert(values[start..].iter().copied(), flip, keys))
        }
        (Rows::From(start), None) => gather(|at| array[start + at], flip, keys),
        (Rows::At(rows), Some(values)) => {
            let fetch = |at: usize| {
                // Without the hint, rows scattered over megabytes take 4% longer.
                prefetch(
                    values
                        .as_ptr()
                        .wrapping_add(rows[(at + 48).min(rows.len() - 1)] as usize),
                    1,
                );
                values[rows[at] as usize]
            };
            gather(fetch, flip, keys)
        }
        (Rows::At(rows), None) => gather(|at| array[rows[at] as usize], flip, keys),
    }
}

/// Fetching values apart from converting them keeps many fetches under way, and is twice as quick.
fn gather<T: Number>(value: impl Fn(usize) -> T, flip: i64, keys: &mut [i64]) -> bool {
    const PIECE: usize = 128;
    let (mut values, mut is_missing) = ([T::default(); PIECE], false);
    for (piece, keys) in keys.chunks_mut(PIECE).enumerate() {
        for (at, slot) in values[..keys.len()].iter_mut().enumerate() {
            *slot = value(piece * PIECE + at);
        }
        is_missing |= vectorized!(convert(values.iter().copied(), flip, keys));
    }
    is_missing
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
