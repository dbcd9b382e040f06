//! Small services to the Python layer that reads users' columns.

use ndarray::{Ix1, Ix2};
use numpy::{IntoPyArray, PyArray1};
use pyo3::exceptions::PyUnicodeDecodeError;
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyList, PyString};

use super::arrays::{Array, view};
use super::batch::{Argument, Batch};
use super::columns::column;
use super::{call, options, reply};
use crate::error::{Error, Result};
use crate::input::{MAX_ROWS, PIECE, Selection, TextCoder};
use crate::order::{Codes, Sorter};
use crate::runtime::memory::{extend, reserve};
use crate::runtime::threads::{BLOCK, blocks};

type Codes32<'py> = Bound<'py, PyArray1<u32>>;

/// Checks that columns align, and returns the shape of their batch.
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
    call::run(py, column.rows(), workers, |threads| {
        codes.assign(
            column.view(0, Selection::All),
            &mut Sorter::default(),
            threads,
        )
    })?;
    let distinct = reply::values(py, &codes.distinct.keys, column.encoding());
    Ok((codes.of_row.into_pyarray(py), distinct))
}

/// Each row's code; the labels, ascending; and the codes of those that may be blank or have spaces
/// around them.
type Factorized<'py> = (Codes32<'py>, Bound<'py, PyArray1<Py<PyAny>>>, Vec<u32>);

/// Codes a list of strings, with None or NaN for an empty one; NumPy's text as a row of code points
/// for each; or Arrow's bytes and offsets. `None` if it holds anything that is not valid text.
#[pyfunction]
pub fn factorize_text<'py>(text: &Bound<'py, PyAny>) -> PyResult<Option<Factorized<'py>>> {
    let py = text.py();
    let coder = if let Ok(items) = text.cast::<PyList>() {
        code_each(items.iter(), || py.check_signals(), write_item)?
    } else if let Ok(points) = text.cast() {
        let points = view::<u32, Ix2>(points)?;
        let rows = (points.to_slice().unwrap_or_default()).chunks_exact(points.ncols());
        call::run(py, rows.len(), Some(1), |threads| {
            code_each(rows, || threads.check(), write_points)
        })?
    } else {
        let (bytes, offsets): (Array, Array) = text.extract()?;
        let bytes = view::<u8, Ix1>(&bytes)?.to_slice().unwrap_or_default();
        let offsets = view::<i64, Ix1>(&offsets)?.to_slice().unwrap_or_default();
        let rows = offsets.len().saturating_sub(1);
        Some(call::run(py, rows, Some(1), |threads| {
            let mut coder = coder_for(rows)?;
            for block in blocks(rows, BLOCK) {
                threads.check()?;
                coder.add(bytes, &offsets[block.start..=block.end])?;
            }
            Ok(coder)
        })?)
    };
    coder.map_or(Ok(None), |coder| factorized(py, coder))
}

fn coder_for(rows: usize) -> Result<TextCoder> {
    let (what, remedy) = ("the number of labels", "pass fewer at a time");
    Error::check(what, rows as u128, MAX_ROWS as u64, remedy)?;
    TextCoder::new(rows)
}

/// Codes rows whose text `write` appends to some bytes, unless it finds that one has none.
fn code_each<T, E: From<Error>>(
    mut rows: impl ExactSizeIterator<Item = T>,
    check: impl Fn() -> std::result::Result<(), E>,
    write: impl Fn(T, &mut Vec<u8>) -> Result<bool>,
) -> std::result::Result<Option<TextCoder>, E> {
    let (mut coder, mut bytes) = (coder_for(rows.len())?, Vec::new());
    let (mut offsets, mut fetched) = ([0; PIECE + 1], Vec::new());
    for piece in blocks(rows.len(), PIECE) {
        check()?;
        bytes.clear();
        // Scattered strings load side by side if taking them is a loop of its own.
        fetched.extend(rows.by_ref().take(piece.len()));
        for (end, row) in offsets[1..].iter_mut().zip(fetched.drain(..)) {
            if !write(row, &mut bytes)? {
                return Ok(None);
            }
            *end = bytes.len() as i64;
        }
        coder.add(&bytes, &offsets[..=piece.len()])?;
    }
    Ok(Some(coder))
}

fn write_item(item: Bound<PyAny>, bytes: &mut Vec<u8>) -> Result<bool> {
    let Ok(text) = item.cast_exact::<PyString>() else {
        return Ok(item.is_none() || item.cast::<PyFloat>().is_ok_and(|x| x.value().is_nan()));
    };
    let Ok(text) = text.to_str() else {
        return Ok(false);
    };
    reserve(bytes, text.len())?;
    bytes.extend_from_slice(text.as_bytes());
    Ok(true)
}

fn write_points(points: &[u32], bytes: &mut Vec<u8>) -> Result<bool> {
    let padding = points.iter().rev().take_while(|&&point| point == 0).count();
    reserve(bytes, 4 * points.len())?;
    for &point in &points[..points.len() - padding] {
        match char::from_u32(point) {
            Some(letter) if letter.is_ascii() => bytes.push(point as u8),
            Some(letter) => bytes.extend_from_slice(letter.encode_utf8(&mut [0; 4]).as_bytes()),
            None => return Ok(false),
        }
    }
    Ok(true)
}

fn factorized(py: Python<'_>, mut coder: TextCoder) -> PyResult<Option<Factorized<'_>>> {
    let (codes, order) = call::run(py, coder.labels(), Some(1), |_| coder.ranks())?;
    let (mut labels, mut untidy) = (Vec::new(), Vec::new());
    reserve(&mut labels, order.len())?;
    let is_ink = |letter: char| letter.is_ascii_graphic() || letter.is_alphanumeric();
    for (rank, &code) in order.iter().enumerate() {
        let bytes = coder.label(code);
        let ends = [bytes.first(), bytes.last()];
        if !ends.iter().all(|end| end.is_some_and(u8::is_ascii_graphic)) {
            let text = String::from_utf8_lossy(bytes);
            if !(text.starts_with(is_ink) && text.ends_with(is_ink)) {
                extend(&mut untidy, [rank as u32].into_iter())?;
            }
        }
        match PyString::from_bytes(py, bytes) {
            Ok(label) => labels.push(label.into_any().unbind()),
            Err(error) if error.is_instance_of::<PyUnicodeDecodeError>(py) => return Ok(None),
            Err(error) => return Err(error),
        }
    }
    Ok(Some((
        codes.into_pyarray(py),
        labels.into_pyarray(py),
        untidy,
    )))
}
