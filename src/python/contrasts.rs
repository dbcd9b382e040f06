//! The call that compares finished results.

use ndarray::Ix1;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::arrays::{Array, view};
use super::{call, reply};
use crate::inference::Pairing;
use crate::study::{self, Finished};

/// The flat, contiguous arrays of a [`Finished`].
pub struct ByCluster<'py> {
    starts: Array<'py>,
    sizes: Array<'py>,
    labels: Array<'py>,
    pseudovalues: Array<'py>,
}

// Not derived, since that would keep the keys in lazy statics.
impl<'py> FromPyObject<'_, 'py> for ByCluster<'py> {
    type Error = PyErr;

    fn extract(arrays: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let array = |key| PyResult::Ok(arrays.get_item(key)?.cast_into()?);
        Ok(Self {
            starts: array("starts")?,
            sizes: array("sizes")?,
            labels: array("labels")?,
            pseudovalues: array("pseudovalues")?,
        })
    }
}

#[pyfunction]
#[pyo3(signature = (results, *, shape))]
pub fn contrasts<'py>(
    py: Python<'py>,
    results: Vec<ByCluster<'py>>,
    shape: Vec<usize>,
) -> PyResult<Bound<'py, PyDict>> {
    fn flat<'a, T: numpy::Element>(array: &'a Array) -> PyResult<&'a [T]> {
        Ok(view::<T, Ix1>(array)?.to_slice().unwrap_or_default())
    }
    let finished = results.iter().map(|result| {
        Ok(Finished {
            starts: flat(&result.starts)?,
            sizes: flat(&result.sizes)?,
            labels: flat(&result.labels)?,
            pseudovalues: flat(&result.pseudovalues)?,
        })
    });
    let (finished, count) = (finished.collect::<PyResult<Vec<_>>>()?, results.len());
    let pairing = Pairing {
        count,
        reference: None,
    };
    let cost = count
        * finished
            .iter()
            .map(|result| result.labels.len())
            .sum::<usize>();
    let words = call::run(py, cost, None, |threads| {
        study::contrasts(&finished, pairing, threads)
    })?;
    reply::contrasts(py, words, &shape, pairing.pairs())
}
