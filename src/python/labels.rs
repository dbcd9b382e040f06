//! Small services to the Python layer that reads users' columns.

use ndarray::Ix1;
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use super::arrays::{Array, column, view};
use super::batch::{Argument, Batch};
use super::{call, options, reply};
use crate::input::{Selection, code_text};
use crate::order::{Codes, Sorter};

type Codes32<'py> = Bound<'py, PyArray1<u32>>;

/// Checks that columns line up, and returns the shape of their batch.
#[pyfunction]
pub fn batch_shape(columns: Vec<Argument>, fewest_rows: usize) -> PyResult<Vec<usize>> {
    Ok(Batch::of_rows(&columns.iter().collect::<Vec<_>>(), -1, fewest_rows)?.shape)
}

#[pyfunction]
pub fn factorize<'py>(
    py: Python<'py>,
    values: Argument<'py>,
    #[pyo3(from_py_with = options::workers)] workers: Option<usize>,
) -> PyResult<(Codes32<'py>, Bound<'py, PyAny>)> {
    let batch = Batch::of_rows(&[&values], -1, 0)?;
    let (column, mut codes) = (column(&values.array, &batch)?, Codes::default());
    call::run(py, column.rows(), workers, |team| {
        codes.assign(column.lane(0, Selection::All), &mut Sorter::default(), team)
    })?;
    let distinct = reply::values(py, &codes.distinct.keys, column.encoding());
    Ok((codes.of_row.into_pyarray(py), distinct))
}

#[pyfunction]
pub fn factorize_text<'py>(
    py: Python<'py>,
    bytes: Array<'py>,
    width: usize,
) -> PyResult<(Codes32<'py>, Codes32<'py>)> {
    let bytes = view::<u8, Ix1>(&bytes)?.to_slice().unwrap_or_default();
    let (codes, firsts) = call::run(py, bytes.len() / width, Some(1), |_| {
        code_text(bytes, width)
    })?;
    Ok((codes.into_pyarray(py), firsts.into_pyarray(py)))
}
