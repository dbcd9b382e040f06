//! The `agreement._core` extension module, which `_core.pyi` describes. It trusts the Python
//! layer to have checked shapes and options.

#![allow(
    clippy::needless_pass_by_value,
    reason = "pyo3 passes arguments by value"
)]

mod arrays;
mod call;
mod results;

use std::marker::PhantomData;

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray3};
use pyo3::prelude::*;

use self::arrays::Argument;
use self::results::Returned;
use crate::column::{Column, Encoding, MAX_ROWS};
use crate::measures::{Bsa, Measure, Pk, kappa};
use crate::order::{Codes, Sorter, code_text};
use crate::output::{COMMON, Fields};
use crate::study::{
    ClusterColumn, ColumnStudy, FindingStudy, MAX_FINDINGS, Resampling, Study, TableStudy,
};

type Codes32<'py> = Bound<'py, PyArray1<u32>>;

/// What every call has. A tuple is the quickest thing to pass.
#[derive(FromPyObject)]
struct Plan(
    /// Datasets; `None` for a single one, whose fields are scalars.
    Option<usize>,
    /// Resamples.
    usize,
    /// The key of their random streams.
    u64,
    /// Workers.
    Option<usize>,
);

impl Plan {
    fn datasets(&self) -> usize {
        self.0.unwrap_or(1)
    }

    fn resampling(&self) -> Resampling {
        Resampling {
            resamples: self.1,
            key: self.2,
        }
    }

    fn run<'py>(
        &self,
        py: Python<'py>,
        study: &impl Study,
        levels: Encoding,
    ) -> PyResult<Returned<'py>> {
        let cost = study.cost().saturating_mul(self.datasets());
        let (output, notes) = call::run(py, cost, self.3, |team| study.run(team))?;
        results::convert(py, output, notes, levels, self.0.is_none())
    }
}

/// Evaluates `$body` with `$measure` bound to a marker of the measure that `$name` names.
macro_rules! with_measure {
    ($name:expr, $measure:ident => $body:expr) => {
        if $name == "pk" {
            let $measure = PhantomData::<Pk>;
            $body
        } else {
            let $measure = PhantomData::<Bsa>;
            $body
        }
    };
}

fn cluster_column<'a>((codes, labels): &'a (Argument, usize)) -> ClusterColumn<'a> {
    ClusterColumn {
        codes: codes.column(),
        labels: *labels,
    }
}

#[pyfunction]
#[allow(
    clippy::too_many_arguments,
    reason = "keywords or a struct would slow every small call"
)]
fn columns<'py>(
    py: Python<'py>,
    plan: Plan,
    measure: &str,
    indicators: Vec<Argument<'py>>,
    decreasing: Vec<bool>,
    outcome: Argument<'py>,
    cluster: Option<(Argument<'py>, usize)>,
    declared_levels: usize,
    omit_missing: bool,
    strict_ties: bool,
    pseudovalues: bool,
) -> PyResult<Returned<'py>> {
    let indicators = indicators.iter().zip(decreasing);
    let indicators = indicators.map(|(argument, reversed)| Column {
        reversed,
        ..argument.column()
    });
    let outcome = outcome.column();
    let encoding = outcome.source.encoding();
    with_measure!(measure, measure => {
        let study = ColumnStudy {
            measure,
            datasets: plan.datasets(),
            indicators: indicators.collect(),
            outcome,
            cluster: cluster.as_ref().map(cluster_column),
            declared_levels,
            omit_missing,
            strict_ties,
            pseudovalues,
            resampling: plan.resampling(),
        };
        plan.run(py, &study, encoding)
    })
}

#[pyfunction]
fn tables<'py>(
    py: Python<'py>,
    plan: Plan,
    measure: &str,
    counts: PyReadonlyArray3<'py, i64>,
    strict_ties: bool,
) -> PyResult<Returned<'py>> {
    let (counts, resampling) = (counts.as_array(), plan.resampling());
    with_measure!(measure, measure => {
        plan.run(py, &TableStudy { measure, counts, strict_ties, resampling }, Encoding::Integer)
    })
}

#[pyfunction]
fn findings<'py>(
    py: Python<'py>,
    plan: Plan,
    counts: [Argument<'py>; 3],
    cluster: Option<(Argument<'py>, usize)>,
) -> PyResult<Returned<'py>> {
    let study = FindingStudy {
        datasets: plan.datasets(),
        counts: counts.each_ref().map(Argument::column),
        cluster: cluster.as_ref().map(cluster_column),
        resampling: plan.resampling(),
    };
    plan.run(py, &study, Encoding::Integer)
}

#[pyfunction]
fn factorize<'py>(
    py: Python<'py>,
    values: Argument<'py>,
    workers: Option<usize>,
) -> PyResult<(Codes32<'py>, Bound<'py, PyAny>)> {
    let (column, mut codes) = (values.column(), Codes::default());
    call::run(py, column.rows(), workers, |team| {
        codes.assign(column.lane(0, None), &mut Sorter::default(), team)
    })?;
    let distinct = results::values(py, codes.distinct.keys, column.source.encoding());
    Ok((codes.of_row.into_pyarray(py), distinct))
}

#[pyfunction]
fn factorize_text<'py>(
    py: Python<'py>,
    bytes: PyReadonlyArray1<'py, u8>,
    width: usize,
) -> PyResult<(Codes32<'py>, Codes32<'py>)> {
    let bytes = bytes.as_slice()?;
    let (codes, firsts) = call::run(py, bytes.len() / width, Some(1), |_| {
        code_text(bytes, width)
    })?;
    Ok((codes.into_pyarray(py), firsts.into_pyarray(py)))
}

#[pymodule]
fn _core(module: &Bound<PyModule>) -> PyResult<()> {
    // Reads the environment, so it must not be left to a thread without the GIL.
    std::sync::LazyLock::force(&crate::simd::LEVEL);
    let names = |own: Fields| [COMMON.reals, own.reals, COMMON.counts, own.counts];
    let fields = [
        ("pk", Pk::FIELDS),
        ("bsa", Bsa::FIELDS),
        ("kappa", kappa::FIELDS),
    ]
    .map(|(measure, own)| {
        let names = names(own);
        (measure, (names[..2].concat(), names[2..].concat()))
    });
    module.add("FIELDS", std::collections::HashMap::from(fields))?;
    module.add("MAX_ROWS", MAX_ROWS)?;
    module.add("MAX_FINDINGS", MAX_FINDINGS)?;
    module.add("MissingValue", module.py().get_type::<call::MissingValue>())?;
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(columns, module)?)?;
    module.add_function(wrap_pyfunction!(tables, module)?)?;
    module.add_function(wrap_pyfunction!(findings, module)?)?;
    module.add_function(wrap_pyfunction!(factorize_text, module)?)?;
    module.add_function(wrap_pyfunction!(factorize, module)?)
}
