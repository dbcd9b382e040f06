//! A call's output as Python objects.

use ndarray::{Array3, Axis};
use numpy::{Element, IntoPyArray, PyArray1};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};

use crate::column::{Encoding, float_of, unsigned_of};
use crate::output::Output;
use crate::study::Notes;

/// The real fields, the integer fields, and whatever else the call has to report.
pub type Returned<'py> = (Bound<'py, PyAny>, Bound<'py, PyAny>, Bound<'py, PyDict>);

/// Fields come as lists of scalars if `single`, else as arrays with a line for each.
pub fn convert(
    py: Python<'_>,
    output: Output,
    notes: Notes,
    encoding: Encoding,
    single: bool,
) -> PyResult<Returned<'_>> {
    let extras = PyDict::new(py);
    for (name, sheet) in [
        ("pairs", output.pairs),
        ("by_unit", output.by_unit),
        ("resamples", output.resamples),
    ] {
        if sheet.len_of(Axis(0)) > 0 && sheet.len_of(Axis(2)) > 0 {
            extras.set_item(name, sheet.into_pyarray(py))?;
        }
    }
    if !notes.levels.is_empty() {
        extras.set_item(
            pyo3::intern!(py, "levels"),
            values(py, notes.levels, encoding),
        )?;
    }
    if let Some((dataset, key)) = notes.thin_level {
        extras.set_item("thin_level", (dataset, values(py, vec![key], encoding)))?;
    }
    if !notes.used_labels.is_empty() {
        extras.set_item("used_labels", notes.used_labels.into_pyarray(py))?;
    }
    Ok((
        fields(py, output.reals, single)?,
        fields(py, output.counts, single)?,
        extras,
    ))
}

fn fields<'py, T>(py: Python<'py>, sheet: Array3<T>, single: bool) -> PyResult<Bound<'py, PyAny>>
where
    T: Element + Copy + IntoPyObject<'py>,
{
    if single {
        return PyList::new(py, sheet.into_raw_vec_and_offset().0)?.into_bound_py_any(py);
    }
    Ok(sheet.into_pyarray(py).into_any())
}

/// The numbers that keys stand for.
pub fn values(py: Python<'_>, keys: Vec<i64>, encoding: Encoding) -> Bound<'_, PyAny> {
    match encoding {
        Encoding::Integer => keys.into_pyarray(py).into_any(),
        Encoding::Float => PyArray1::from_iter(py, keys.into_iter().map(float_of)).into_any(),
        Encoding::Unsigned64 => {
            PyArray1::from_iter(py, keys.into_iter().map(unsigned_of)).into_any()
        }
    }
}
