//! Everything that a call asks for besides its data, checked once.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use super::call::InputError;
use super::options::{self, Average, Direction, NanPolicy, Ties, boolean, integer};
use super::statics::name;
use crate::study::Resampling;

/// A fast path takes this apart without `..`, so that it cannot compile while it ignores an option.
#[pyclass(frozen, module = "agreement._core")]
pub struct Request {
    /// As the user gave them. The Python layer reads them, and passes the arrays beside this.
    pub design: Design,
    #[pyo3(get)]
    pub levels: Option<Py<PyAny>>,
    /// One for each indicator.
    pub directions: Vec<Direction>,
    /// The indicator with which alone the others are contrasted.
    pub reference: Option<usize>,
    pub ties: Ties,
    pub average: Average,
    pub nan_policy: NanPolicy,
    #[pyo3(get)]
    pub pseudovalues: bool,
    #[pyo3(get)]
    pub axis: i64,
    pub resampling: Resampling,
    #[pyo3(get)]
    pub workers: Option<usize>,
}

pub struct Design {
    pub cluster: Option<Py<PyAny>>,
    pub strata: Option<Py<PyAny>>,
    pub by: Option<Py<PyAny>>,
    pub weights: Option<Py<PyAny>>,
}

#[pymethods]
impl Request {
    /// The columns of the design that were given, by name.
    #[getter]
    fn design<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (
            Design {
                cluster,
                strata,
                by,
                weights,
            },
            given,
        ) = (&self.design, PyDict::new(py));
        for (name, column) in [
            (name!(py, "cluster"), cluster),
            (name!(py, "strata"), strata),
            (name!(py, "by"), by),
            (name!(py, "weights"), weights),
        ] {
            column
                .iter()
                .try_for_each(|column| given.set_item(name, column))?;
        }
        Ok(given)
    }
}

/// An option that a public function lacks is left out, and then has no effect.
#[pyfunction]
#[pyo3(signature = (
    *directions, cluster = None, strata = None, weights = None, by = None, levels = None,
    nan_policy = NanPolicy::Raise, n_resamples = 0, rng = None, pseudovalues = false, axis = -1,
    workers = None, ties = Ties::Half, average = Average::Pairs, reference = None,
))]
#[allow(clippy::too_many_arguments, reason = "they are keywords")]
pub fn request(
    directions: &Bound<PyTuple>,
    cluster: Option<Py<PyAny>>,
    strata: Option<Py<PyAny>>,
    weights: Option<Py<PyAny>>,
    by: Option<Py<PyAny>>,
    levels: Option<Py<PyAny>>,
    nan_policy: NanPolicy,
    #[pyo3(from_py_with = resamples)] n_resamples: usize,
    rng: Option<&Bound<PyAny>>,
    #[pyo3(from_py_with = pseudovalues)] pseudovalues: bool,
    #[pyo3(from_py_with = axis)] axis: i64,
    #[pyo3(from_py_with = options::workers)] workers: Option<usize>,
    ties: Ties,
    average: Average,
    reference: Option<usize>,
) -> PyResult<Request> {
    if average != Average::Pairs && strata.is_none() {
        let word = average.word(directions.py());
        return Err(InputError::new_err(format!(
            "average is '{word}', but there are no strata to average over; pass strata="
        )));
    }
    let key = match n_resamples {
        0 => 0,
        _ => directions
            .py()
            .import("agreement._errors")?
            .call_method1("stream_key", (rng,))?
            .extract()?,
    };
    Ok(Request {
        design: Design {
            cluster,
            strata,
            by,
            weights,
        },
        levels,
        directions: directions
            .iter()
            .map(|word| word.extract())
            .collect::<PyResult<_>>()?,
        reference,
        ties,
        average,
        nan_policy,
        pseudovalues,
        axis,
        resampling: Resampling {
            resamples: n_resamples,
            key,
        },
        workers,
    })
}

fn resamples(value: &Bound<PyAny>) -> PyResult<usize> {
    Ok(integer(value, "n_resamples", 0)? as usize)
}

fn pseudovalues(value: &Bound<PyAny>) -> PyResult<bool> {
    boolean(value, "pseudovalues")
}

fn axis(value: &Bound<PyAny>) -> PyResult<i64> {
    integer(value, "axis", i64::MIN)
}
