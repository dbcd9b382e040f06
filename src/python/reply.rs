//! A call's output as Python objects, by name.

use std::sync::OnceLock;

use ndarray::{ArrayView1, Axis};
use numpy::{Element, IntoPyArray, PyArray1};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict, PyString, PyTuple};

use super::statics::{name, once};
use crate::error::{Error, Result};
use crate::inference::Contrast;
use crate::input::{Column, Encoding, MAX_ROWS, Selection, float_of, unsigned_of};
use crate::order::{Codes, Sorter};
use crate::report::{Field, Kind, Report};
use crate::runtime::memory::refill;
use crate::runtime::threads::Threads;
use crate::study::{ByUnit, Layout, Output};

/// The names of a study's fields as Python strings, and a dict with room for them, made once.
/// Filling a copy of that is quicker than growing a new one.
pub type Names = OnceLock<(Vec<Py<PyString>>, Py<PyDict>)>;

/// How to read the keys and fields of an output.
pub struct Legend<'a> {
    pub names: &'a Names,
    pub outcome: Encoding,
    pub cluster: Option<Encoding>,
    /// The names of one indicator's series by unit.
    pub by_unit: &'a [&'a str],
}

/// The fields of each indicator, and what the call found besides.
pub type Reply<'py> = (Vec<Bound<'py, PyDict>>, Bound<'py, PyDict>);

/// Numbers the labels of all datasets' clusters.
pub fn code_labels(by_unit: &ByUnit, threads: Threads) -> Result<Codes> {
    let (keys, mut codes) = (ArrayView1::from(&by_unit.keys), Codes::default());
    Error::check(
        "the number of clusters in all datasets",
        keys.len() as u128,
        MAX_ROWS as u64,
        "pass fewer datasets at a time",
    )?;
    if by_unit.sizes.len() == 1 {
        refill(&mut codes.of_row, 0..keys.len() as u32)?;
        refill(&mut codes.distinct.keys, keys.iter().copied())?;
        return Ok(codes);
    }
    codes.assign(
        Column::new(keys.insert_axis(Axis(0))).view(0, Selection::All),
        &mut Sorter::default(),
        threads,
    )?;
    Ok(codes)
}

/// `shape` is that of the batch; empty for a single dataset, whose fields are scalars.
pub fn reply<'py>(
    py: Python<'py>,
    output: Output,
    labels: Option<Codes>,
    shape: &[usize],
    legend: &Legend,
) -> PyResult<Reply<'py>> {
    let (layout, notes) = (output.layout, PyDict::new(py));
    let results = fields(
        py,
        output.fields.into_raw_vec_and_offset().0,
        layout,
        shape,
        legend.names,
    )?;
    if layout.resamples > 0 {
        let all = shaped(
            py,
            output.resamples,
            &[shape, &[layout.indicators, layout.resamples]].concat(),
        )?;
        for (indicator, result) in results.iter().enumerate() {
            let resamples =
                all.get_item((py.Ellipsis(), indicator, pyo3::types::PySlice::full(py)))?;
            result.set_item("bootstrap_distribution", resamples)?;
        }
    }
    if layout.indicators > 1 {
        notes.set_item(
            "contrasts",
            contrasts(py, output.contrasts, shape, layout.pairing().pairs())?,
        )?;
    }
    if !output.levels.is_empty() {
        let levels = frozen(values(py, &output.levels, legend.outcome))?;
        results
            .iter()
            .try_for_each(|result| result.set_item(name!(py, "levels"), &levels))?;
    }
    if output.batched > 0 {
        notes.set_item(name!(py, "batched"), output.batched)?;
    }
    if legend.by_unit.is_empty() {
        return Ok((results, notes));
    }

    let units = PyDict::new(py);
    units.set_item("sizes", shaped(py, output.by_unit.sizes, shape)?)?;
    if let Some((labels, encoding)) = labels.zip(legend.cluster) {
        notes.set_item("clusters", values(py, &labels.distinct.keys, encoding))?;
        units.set_item("places", frozen(labels.of_row.into_pyarray(py))?)?;
    }
    let mut series = output.by_unit.series.into_iter();
    for result in &results {
        let by_unit = units.copy()?;
        for name in legend.by_unit {
            by_unit.set_item(
                name,
                frozen(series.next().unwrap_or_default().into_pyarray(py))?,
            )?;
        }
        result.set_item("_by_unit", by_unit)?;
    }
    Ok((results, notes))
}

fn fields<'py>(
    py: Python<'py>,
    words: Vec<u64>,
    layout: Layout,
    shape: &[usize],
    names: &Names,
) -> PyResult<Vec<Bound<'py, PyDict>>> {
    let intern = |field: &Field| PyString::intern(py, field.name).unbind();
    let (names, blank) = once(names, || {
        let names: Vec<_> = layout.fields().map(intern).collect();
        let blank = names
            .iter()
            .map(|name| (name, py.None()))
            .into_py_dict(py)
            .expect("strings are hashable");
        (names, blank.unbind())
    });
    let gather = |value: &dyn Fn(usize, Kind) -> PyResult<Bound<'py, PyAny>>| {
        let of_indicator = |indicator| {
            let result = blank.bind(py).copy()?;
            for (place, (name, field)) in names.iter().zip(layout.fields()).enumerate() {
                result.set_item(name, value(indicator * names.len() + place, field.kind)?)?;
            }
            Ok(result)
        };
        (0..layout.indicators).map(of_indicator).collect()
    };
    if shape.is_empty() {
        return gather(&|field, kind| match kind {
            Kind::Real => f64::from_bits(words[field]).into_bound_py_any(py),
            Kind::Count => (words[field] as i64).into_bound_py_any(py),
        });
    }
    let sheet = Sheet::new(
        py,
        words,
        &[&[layout.indicators * names.len()], shape].concat(),
    )?;
    gather(&|field, kind| sheet.of(kind).get_item(field))
}

/// The fields of [`Contrast`], each with the pairs along its last axis.
pub fn contrasts<'py>(
    py: Python<'py>,
    words: Vec<u64>,
    shape: &[usize],
    pairs: usize,
) -> PyResult<Bound<'py, PyDict>> {
    let (sheet, named) = (
        Sheet::new(
            py,
            words,
            &[shape, &[pairs, <Contrast>::FIELDS.len()]].concat(),
        )?,
        PyDict::new(py),
    );
    for (at, field) in <Contrast>::FIELDS.iter().enumerate() {
        named.set_item(
            field.name,
            sheet.of(field.kind).get_item((py.Ellipsis(), at))?,
        )?;
    }
    Ok(named)
}

/// Words, seen as each kind of number.
struct Sheet<'py> {
    reals: Bound<'py, PyAny>,
    counts: Bound<'py, PyAny>,
}

impl<'py> Sheet<'py> {
    fn new(py: Python<'py>, words: Vec<u64>, shape: &[usize]) -> PyResult<Self> {
        let reals = shaped(py, bytemuck::cast_vec::<u64, f64>(words), shape)?;
        let counts = reals.call_method1(name!(py, "view"), (numpy::dtype::<i64>(py),))?;
        Ok(Self { reals, counts })
    }

    fn of(&self, kind: Kind) -> &Bound<'py, PyAny> {
        match kind {
            Kind::Real => &self.reals,
            Kind::Count => &self.counts,
        }
    }
}

fn shaped<'py, T: Element>(
    py: Python<'py>,
    values: Vec<T>,
    shape: &[usize],
) -> PyResult<Bound<'py, PyAny>> {
    frozen(values.into_pyarray(py))?.call_method1(name!(py, "reshape"), (PyTuple::new(py, shape)?,))
}

fn frozen<T>(array: Bound<'_, T>) -> PyResult<Bound<'_, PyAny>> {
    let array = array.into_any();
    array.call_method1(name!(array.py(), "setflags"), (false,))?;
    Ok(array)
}

/// The numbers that keys stand for.
pub fn values<'py>(py: Python<'py>, keys: &[i64], encoding: Encoding) -> Bound<'py, PyAny> {
    let each = keys.iter().copied();
    match encoding {
        Encoding::Integer => PyArray1::from_iter(py, each).into_any(),
        Encoding::Float => PyArray1::from_iter(py, each.map(float_of)).into_any(),
        Encoding::Unsigned64 => PyArray1::from_iter(py, each.map(unsigned_of)).into_any(),
    }
}
