//! Small services to the Python layer that reads users' columns.

use ndarray::{Ix1, Ix2};
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyList, PyString};

use super::arrays::{Array, column, view};
use super::batch::{Argument, Batch};
use super::{call, options, reply};
use crate::error::Error;
use crate::input::{CodedText, MAX_ROWS, Selection, Texts};
use crate::order::{Codes, Sorter};
use crate::runtime::memory::{extend, reserve};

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

/// A column of text.
#[derive(FromPyObject)]
pub enum Text<'py> {
    /// Python's strings, with None or NaN for an empty one.
    Listed(Bound<'py, PyList>),
    /// NumPy's: a row of code points for each, padded with zeros.
    Padded(Array<'py>),
    /// Arrow's bytes and offsets.
    Packed(Array<'py>, Array<'py>),
}

impl Text<'_> {
    /// `None` if it holds anything that is not valid text.
    fn texts(&self) -> PyResult<Option<Texts<'_>>> {
        let mut texts = Texts::default();
        match self {
            Self::Listed(items) => {
                for item in items {
                    let is_nan = || item.cast::<PyFloat>().is_ok_and(|x| x.value().is_nan());
                    match item.cast_exact::<PyString>().map(|text| text.to_str()) {
                        Ok(Ok(text)) => texts.push(text.as_bytes())?,
                        Err(_) if item.is_none() || is_nan() => texts.push(b"")?,
                        _ => return Ok(None),
                    }
                }
            }
            Self::Padded(points) => {
                let (points, mut text) = (view::<u32, Ix2>(points)?, String::new());
                let flat = points.to_slice().unwrap_or_default();
                for row in flat.chunks_exact(points.ncols()) {
                    text.clear();
                    for &point in &row[..row.iter().rposition(|&x| x > 0).map_or(0, |at| at + 1)] {
                        let Some(letter) = char::from_u32(point) else {
                            return Ok(None);
                        };
                        text.push(letter);
                    }
                    texts.push(text.as_bytes())?;
                }
            }
            Self::Packed(bytes, offsets) => {
                texts.bytes = (view::<u8, Ix1>(bytes)?.to_slice().unwrap_or_default()).into();
                texts.offsets = (view::<i64, Ix1>(offsets)?.to_slice().unwrap_or_default()).into();
            }
        }
        Ok(Some(texts))
    }
}

/// Each row's code; the labels, ascending; and the codes of those that may be blank or have spaces
/// around them.
type Factorized<'py> = (Codes32<'py>, Bound<'py, PyArray1<Py<PyAny>>>, Vec<u32>);

#[pyfunction]
pub fn factorize_text<'py>(py: Python<'py>, text: Text<'py>) -> PyResult<Option<Factorized<'py>>> {
    let Some(texts) = text.texts()? else {
        return Ok(None);
    };
    let rows = texts.count();
    let remedy = "pass fewer at a time";
    Error::check(
        "the number of labels",
        rows as u128,
        MAX_ROWS as u64,
        remedy,
    )?;
    let CodedText { codes, labels } = call::run(py, rows, Some(1), |team| texts.coded(team))?;
    let (mut strings, mut untidy) = (Vec::new(), Vec::new());
    reserve(&mut strings, labels.count())?;
    for code in 0..labels.count() {
        let Ok(label) = str::from_utf8(labels.get(code)) else {
            return Ok(None);
        };
        let is_ink = |letter: char| letter.is_ascii_graphic() || letter.is_alphanumeric();
        if !(label.starts_with(is_ink) && label.ends_with(is_ink)) {
            extend(&mut untidy, [code as u32].into_iter())?;
        }
        // Unlike `PyString::new`, this does not panic if memory runs out.
        strings.push(
            PyString::from_bytes(py, label.as_bytes())?
                .into_any()
                .unbind(),
        );
    }
    Ok(Some((
        codes.into_pyarray(py),
        strings.into_pyarray(py),
        untidy,
    )))
}
