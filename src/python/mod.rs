//! The `agreement._core` extension module, which `_core.pyi` describes. It trusts the Python
//! layer to have checked the shapes.

#![allow(
    clippy::needless_pass_by_value,
    reason = "pyo3 passes arguments by value"
)]

mod arrays;
mod batch;
mod call;
mod options;
mod reply;

use std::marker::PhantomData;

use ndarray::{Axis, Ix1, Ix3};
use numpy::{IntoPyArray, PyArray1};
use pyo3::intern;
use pyo3::prelude::*;

use self::arrays::{Array, column, view};
use self::batch::{Argument, Batch};
use self::options::{Direction, MeasureName, NanPolicy, Options, Ties};
use self::reply::{Legend, Names, Reply};
use crate::input::{Column, Encoding, MAX_ROWS, Selection, code_text};
use crate::measures::{Bsa, Measure, Pk};
use crate::order::{Codes, Sorter};
use crate::study::{Columns, Data, FindingStudy, MAX_FINDINGS, OrdinalStudy, Study};

type Codes32<'py> = Bound<'py, PyArray1<u32>>;

/// What every call has.
#[derive(Clone, Copy)]
struct Call<'a, 'py> {
    py: Python<'py>,
    options: &'a Options,
    batch: &'a Batch,
}

impl<'py> Call<'_, 'py> {
    fn run(self, study: &impl Study, legend: &Legend) -> PyResult<Reply<'py>> {
        self.batch.check_size(self.options.resampling.resamples)?;
        let cost = study.cost().saturating_mul(study.layout().datasets);
        let (output, labels) = call::run(self.py, cost, self.options.workers, |team| {
            let output = study.run(team)?;
            let labels = legend
                .cluster
                .map(|_| reply::code_labels(&output.by_unit, team));
            Ok((output, labels.transpose()?))
        })?;
        reply::reply(self.py, output, labels, &self.batch.shape, legend)
    }

    fn ordinal(
        self,
        measure: MeasureName,
        data: Data,
        declared_levels: usize,
    ) -> PyResult<Reply<'py>> {
        static PK: Names = Names::new();
        static BSA: Names = Names::new();
        let reply = match measure {
            MeasureName::Pk => self.measure::<Pk>(&PK, data, declared_levels)?,
            MeasureName::Bsa => self.measure::<Bsa>(&BSA, data, declared_levels)?,
        };
        let Self { py, options, .. } = self;
        for (fields, direction) in reply.0.iter().zip(&options.directions) {
            fields.set_item(intern!(py, "direction"), direction.word(py))?;
            if options.ties != Ties::Half {
                fields.set_item("ties", options.ties.word(py))?;
            }
        }
        Ok(reply)
    }

    fn measure<M: Measure>(
        self,
        names: &Names,
        data: Data,
        declared_levels: usize,
    ) -> PyResult<Reply<'py>> {
        let (outcome, cluster) = match &data {
            Data::Columns(columns) => (
                columns.outcome.encoding(),
                columns.cluster.as_ref().map(Column::encoding),
            ),
            Data::Tables(_) => (Encoding::Integer, None),
        };
        let pseudovalues = self.options.pseudovalues;
        let by_unit: &[&str] = if pseudovalues || cluster.is_some() {
            &["pseudovalues"]
        } else {
            &[]
        };
        let study = OrdinalStudy {
            measure: PhantomData::<M>,
            data,
            declared_levels,
            strict_ties: self.options.ties == Ties::Strict,
            pseudovalues,
            resampling: self.options.resampling,
        };
        self.run(
            &study,
            &Legend {
                names,

                outcome,
                cluster,
                by_unit,
            },
        )
    }
}

#[pyfunction]
#[pyo3(signature = (measure, options, indicators, outcome, *, declared_levels = 0, cluster = None))]
fn columns<'py>(
    py: Python<'py>,
    measure: MeasureName,
    options: Options,
    indicators: Vec<Argument<'py>>,
    outcome: Argument<'py>,
    declared_levels: usize,
    cluster: Option<Argument<'py>>,
) -> PyResult<Reply<'py>> {
    let all: Vec<_> = indicators
        .iter()
        .chain([&outcome])
        .chain(&cluster)
        .collect();
    let batch = &Batch::of_rows(&all, options.axis, 2)?;
    let indicators = indicators
        .iter()
        .zip(&options.directions)
        .map(|(argument, &direction)| {
            Ok(Column {
                reversed: direction == Direction::Decreasing,
                ..column(argument, batch)?
            })
        });
    let data = Data::Columns(Columns {
        datasets: batch.datasets(),
        indicators: indicators.collect::<PyResult<_>>()?,
        outcome: column(&outcome, batch)?,
        cluster: cluster
            .as_ref()
            .map(|labels| column(labels, batch))
            .transpose()?,
        omit_missing: options.nan_policy == NanPolicy::Omit,
    });
    Call {
        py,
        options: &options,
        batch,
    }
    .ordinal(measure, data, declared_levels)
}

/// `counts` is a stack of tables, from a batch of that `shape`.
#[pyfunction]
#[pyo3(signature = (measure, options, counts, *, shape))]
fn tables<'py>(
    py: Python<'py>,
    measure: MeasureName,
    options: Options,
    counts: Array<'py>,
    shape: Vec<usize>,
) -> PyResult<Reply<'py>> {
    let (mut counts, batch) = (view::<i64, Ix3>(&counts)?, &Batch::of_shape(shape));
    if options.directions == [Direction::Decreasing] {
        counts.invert_axis(Axis(1));
    }
    Call {
        py,
        options: &options,
        batch,
    }
    .ordinal(measure, Data::Tables(counts), counts.dim().2)
}

/// Without `cluster`, `counts` have rows only if they are to be pooled.
#[pyfunction]
#[pyo3(signature = (options, counts, *, pooled, cluster))]
fn findings<'py>(
    py: Python<'py>,
    options: Options,
    counts: [Argument<'py>; 3],
    pooled: bool,
    cluster: Option<Argument<'py>>,
) -> PyResult<Reply<'py>> {
    static NAMES: Names = Names::new();
    let all: Vec<_> = counts.iter().chain(&cluster).collect();
    let batch = &if pooled {
        Batch::of_rows(&all, -1, 0)?
    } else {
        Batch::of_elements(&all)?
    };
    let [only_first, only_second, both] = counts.each_ref().map(|counts| column(counts, batch));
    let study = FindingStudy {
        datasets: batch.datasets(),
        counts: [only_first?, only_second?, both?],
        cluster: cluster
            .as_ref()
            .map(|labels| column(labels, batch))
            .transpose()?,
        resampling: options.resampling,
    };
    let legend = Legend {
        names: &NAMES,
        outcome: Encoding::Integer,
        cluster: study.cluster.as_ref().map(Column::encoding),
        by_unit: if cluster.is_some() {
            &FindingStudy::BY_CLUSTER
        } else {
            &[]
        },
    };
    Call {
        py,
        options: &options,
        batch,
    }
    .run(&study, &legend)
}

/// Checks that columns line up, and returns the shape of their batch.
#[pyfunction]
fn batch_shape(columns: Vec<Argument>, fewest_rows: usize) -> PyResult<Vec<usize>> {
    Ok(Batch::of_rows(&columns.iter().collect::<Vec<_>>(), -1, fewest_rows)?.shape)
}

#[pyfunction]
fn factorize<'py>(
    py: Python<'py>,
    values: Argument<'py>,
    #[pyo3(from_py_with = options::workers)] workers: Option<usize>,
) -> PyResult<(Codes32<'py>, Bound<'py, PyAny>)> {
    let batch = Batch::of_rows(&[&values], -1, 0)?;
    let (column, mut codes) = (column(&values, &batch)?, Codes::default());
    call::run(py, column.rows(), workers, |team| {
        codes.assign(column.lane(0, Selection::All), &mut Sorter::default(), team)
    })?;
    let distinct = reply::values(py, codes.distinct.keys, column.encoding());
    Ok((codes.of_row.into_pyarray(py), distinct))
}

#[pyfunction]
fn factorize_text<'py>(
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

// `Helpers::hire` relies on the GIL to keep forks out of its lock.
#[pymodule(gil_used = true)]
mod _core {
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::call::MissingValue;
    #[pymodule_export]
    use super::options::{choice, integer};
    #[pymodule_export]
    use super::{
        batch::broadcast_shape, batch_shape, columns, factorize, factorize_text, findings, tables,
    };

    #[pymodule_export]
    const MAX_ROWS: usize = super::MAX_ROWS;
    #[pymodule_export]
    const MAX_FINDINGS: u64 = super::MAX_FINDINGS;

    #[pymodule_init]
    fn init(module: &Bound<PyModule>) -> PyResult<()> {
        // Reads the environment, so it must not be left to a thread without the GIL.
        std::sync::LazyLock::force(&crate::runtime::simd::LEVEL);
        module.add("SWITCHES", crate::order::SWITCHES)?;
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }
}
