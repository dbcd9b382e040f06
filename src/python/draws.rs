//! Fills the arrays of `draw_ordinal` and `draw_findings`, which the Python layer makes.

use numpy::{PyReadonlyArray1, PyReadwriteArray1, PyReadwriteArray2};
use pyo3::prelude::*;

use super::call::run;
use super::options;
use crate::draw::{FindingsModel, OrdinalModel};

#[pyfunction]
#[allow(clippy::too_many_arguments, reason = "Python names them")]
pub fn draw_ordinal(
    mut indicators: PyReadwriteArray2<f64>,
    mut outcome: PyReadwriteArray1<i64>,
    key: u64,
    slopes: Vec<f64>,
    cuts: Vec<f64>,
    ends: PyReadonlyArray1<i64>,
    icc: f64,
    outcome_icc: f64,
    correlation: f64,
    workers: &Bound<PyAny>,
) -> PyResult<()> {
    let model = OrdinalModel {
        key,
        slopes: &slopes,
        cuts: &cuts,
        ends: ends.as_slice()?,
        icc,
        outcome_icc,
        correlation,
    };
    let (indicators, outcome) = (indicators.as_array_mut(), outcome.as_slice_mut()?);
    let cost = indicators.len();
    run(workers.py(), cost, options::workers(workers)?, |threads| {
        model.draw(indicators, outcome, threads)
    })
}

#[pyfunction]
pub fn draw_findings(
    mut counts: PyReadwriteArray2<i64>,
    key: u64,
    findings: f64,
    agreement: f64,
    icc: f64,
    workers: &Bound<PyAny>,
) -> PyResult<()> {
    let model = FindingsModel {
        key,
        findings,
        agreement,
        icc,
    };
    let counts = counts.as_array_mut();
    let cost = counts.len();
    run(workers.py(), cost, options::workers(workers)?, |threads| {
        model.draw(counts, threads)
    })
}
