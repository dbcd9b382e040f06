//! The calls on an indicator and an ordinal outcome.

use std::marker::PhantomData;

use ndarray::{Axis, Ix3};
use numpy::{IntoPyArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::arrays::{Array, plain, view};
use super::batch::{Argument, Batch};
use super::call::{self, InputError};
use super::columns::column;
use super::options::{Average, Direction, MeasureName, NanPolicy, Ties};
use super::reply::{self, Legend, Names, Reply};
use super::request::{Design, Request};
use super::statics::name;
use super::studies::{Call, Datasets};
use crate::input::{Column, Encoding};
use crate::measures::{Bsa, Measure, Pk};
use crate::sample::Pooling;
use crate::study::{self, Columns, Data, OrdinalStudy, Resampling, Split};

impl<'py> Call<'_, 'py> {
    fn ordinal(
        self,
        measure: MeasureName,
        data: Data,
        declared_levels: usize,
    ) -> PyResult<Reply<'py>> {
        // A measure's fields have the same names whatever their kinds.
        static NAMES: [Names; 2] = [const { Names::new() }; 2];
        let reply = match measure {
            MeasureName::Pk => self.measure::<Pk>(&NAMES[0], data, declared_levels),
            MeasureName::Bsa => self.measure::<Bsa>(&NAMES[1], data, declared_levels),
        }?;
        let Self { py, request, .. } = self;
        for (fields, direction) in reply.0.iter().zip(&request.directions) {
            fields.set_item(name!(py, "direction"), direction.word(py))?;
            if request.average != Average::Pairs {
                fields.set_item("average", request.average.word(py))?;
            }
            if request.ties != Ties::Half {
                fields.set_item("ties", request.ties.word(py))?;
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
        let (columns, pseudovalues) = (data.columns(), self.request.pseudovalues);
        let cluster = columns
            .and_then(|columns| columns.cluster.as_ref())
            .map(Column::encoding);
        let legend = Legend {
            names,
            outcome: columns.map_or(Encoding::Integer, |columns| columns.outcome.encoding()),
            cluster,
            by_unit: if pseudovalues || cluster.is_some() {
                &["pseudovalues"]
            } else {
                &[]
            },
        };
        let study = OrdinalStudy {
            measure: PhantomData::<M>,
            data,
            declared_levels,
            strict_ties: self.request.ties == Ties::Strict,
            pooling: match self.request.average {
                Average::Pairs => Pooling::Pairs,
                Average::Strata => Pooling::Strata,
                Average::Rows => Pooling::Rows,
            },
            pseudovalues,
            reference: self.request.reference,
            resampling: self.request.resampling,
        };
        self.run(&study, &legend)
    }
}

/// The columns of an ordinal measure.
struct Arguments<'py> {
    indicators: Vec<Argument<'py>>,
    outcome: Argument<'py>,
    cluster: Option<Argument<'py>>,
    strata: Option<Argument<'py>>,
    weights: Option<Argument<'py>>,
}

impl Arguments<'_> {
    fn batch(&self, by: Option<&Argument>, axis: i64) -> PyResult<Batch> {
        let optional = [&self.cluster, &self.strata, &self.weights]
            .into_iter()
            .flatten();
        let all: Vec<_> = self
            .indicators
            .iter()
            .chain([&self.outcome])
            .chain(optional)
            .chain(by)
            .collect();
        Batch::of_rows(&all, axis, 2)
    }

    fn columns<'a>(
        &'a self,
        request: &Request,
        batch: &'a Batch,
        split: &'a Split,
    ) -> PyResult<Columns<'a>> {
        let optional = |argument: &'a Option<Argument>| {
            argument
                .as_ref()
                .map(|argument| column(&argument.array, batch))
                .transpose()
        };
        let indicators =
            self.indicators
                .iter()
                .zip(&request.directions)
                .map(|(argument, &direction)| {
                    Ok(Column {
                        reversed: direction == Direction::Decreasing,
                        ..column(&argument.array, batch)?
                    })
                });
        Ok(Columns {
            split,
            indicators: indicators.collect::<PyResult<_>>()?,
            outcome: column(&self.outcome.array, batch)?,
            cluster: optional(&self.cluster)?,
            strata: optional(&self.strata)?,
            within_clusters: self
                .strata
                .as_ref()
                .zip(self.cluster.as_ref())
                .is_some_and(|(strata, cluster)| strata.array.is(&cluster.array)),
            weights: optional(&self.weights)?,
            omit_missing: request.nan_policy == NanPolicy::Omit,
        })
    }
}

#[pyfunction]
#[pyo3(signature = (
    measure, request, indicators, outcome, *,
    declared_levels = 0, level_pairs = false, cluster = None, strata = None, weights = None, by = None
))]
#[allow(clippy::too_many_arguments, reason = "they are keywords")]
pub fn columns<'py>(
    measure: MeasureName,
    request: &Request,
    indicators: Vec<Argument<'py>>,
    outcome: Argument<'py>,
    declared_levels: usize,
    level_pairs: bool,
    cluster: Option<Argument<'py>>,
    strata: Option<Argument<'py>>,
    weights: Option<Argument<'py>>,
    by: Option<Argument<'py>>,
) -> PyResult<Reply<'py>> {
    let py = outcome.array.py();
    let arguments = Arguments {
        indicators,
        outcome,
        cluster,
        strata,
        weights,
    };
    let batch = &arguments.batch(by.as_ref(), request.axis)?;
    let datasets = match by.as_ref().or(level_pairs.then_some(&arguments.outcome)) {
        Some(labels) => Datasets::of_groups(py, request, batch, labels, level_pairs)?,
        None => Datasets::of_batch(batch),
    };
    let data = Data::Columns(arguments.columns(request, batch, &datasets.split)?);
    datasets.labelled(
        Call {
            py,
            request,
            shape: &datasets.shape,
        }
        .ordinal(measure, data, declared_levels)?,
    )
}

/// The fields of one short dataset of plain arrays, which most single calls have. `None` for any
/// other call, and for one that needs a message: [`columns`] then does it.
#[pyfunction]
#[allow(
    clippy::unneeded_field_pattern,
    reason = "a new option must be decided on here"
)]
pub fn short_columns<'py>(
    measure: MeasureName,
    request: &Request,
    indicator: &Bound<'py, PyAny>,
    outcome: &Bound<'py, PyAny>,
) -> PyResult<Option<Bound<'py, PyDict>>> {
    let Request {
        design:
            Design {
                cluster: None,
                strata: None,
                by: None,
                weights: None,
            },
        levels: None,
        pseudovalues: false,
        axis: -1,
        resampling: Resampling {
            resamples: 0,
            key: _,
        },
        directions,
        nan_policy,
        // `Call` applies these.
        reference: _,
        ties: _,
        average: _,
        workers: _,
    } = request
    else {
        return Ok(None);
    };
    let (py, Some(indicator), Some(outcome)) = (outcome.py(), plain(indicator), plain(outcome))
    else {
        return Ok(None);
    };
    let rows = outcome.len();
    if indicator.len() != rows || !(2..call::BRIEF).contains(&rows) {
        return Ok(None);
    }
    let (batch, reversed) = (&Batch::of_one(rows), directions == &[Direction::Decreasing]);
    let data = Data::Columns(Columns {
        split: &Split::Datasets { datasets: 1, rows },
        indicators: vec![Column {
            reversed,
            ..column(indicator, batch)?
        }],
        outcome: column(outcome, batch)?,
        cluster: None,
        strata: None,
        within_clusters: false,
        weights: None,
        omit_missing: *nan_policy == NanPolicy::Omit,
    });
    match (Call {
        py,
        request,
        shape: &[],
    })
    .ordinal(measure, data, 0)
    {
        Ok((mut results, _)) => Ok(results.pop()),
        Err(error) if !error.is_instance_of::<call::BadValue>(py) => Err(error),
        Err(_) => Ok(None),
    }
}

/// `counts` is a stack of tables, from a batch of that `shape`.
#[pyfunction]
#[pyo3(signature = (measure, request, counts, *, shape))]
pub fn tables<'py>(
    measure: MeasureName,
    request: &Request,
    counts: Array<'py>,
    shape: Vec<usize>,
) -> PyResult<Reply<'py>> {
    let mut tables = view::<i64, Ix3>(&counts)?;
    if request.directions == [Direction::Decreasing] {
        tables.invert_axis(Axis(1));
    }
    Call {
        py: counts.py(),
        request,
        shape: &shape,
    }
    .ordinal(measure, Data::Tables(tables), tables.dim().2)
}

#[pyfunction]
#[pyo3(signature = (request, indicator, outcome, *, cluster = None))]
pub fn cut_points<'py>(
    py: Python<'py>,
    request: &Request,
    indicator: Argument<'py>,
    outcome: Argument<'py>,
    cluster: Option<Argument<'py>>,
) -> PyResult<Bound<'py, PyDict>> {
    let arguments = Arguments {
        indicators: vec![indicator],
        outcome,
        cluster,
        strata: None,
        weights: None,
    };
    let batch = &arguments.batch(None, -1)?;
    if !batch.shape.is_empty() {
        return Err(InputError::new_err(
            "cut_points takes one dataset, but the arguments form a batch; pass single columns",
        ));
    }
    let split = Datasets::of_batch(batch).split;
    let columns = arguments.columns(request, batch, &split)?;
    let encoding = columns.outcome.encoding();
    let points = call::run(py, batch.rows, request.workers, |threads| {
        study::cut_points(columns, threads)
    })?;
    let named = PyDict::new(py);
    named.set_item("levels", reply::values(py, &points.levels, encoding))?;
    named.set_item("n_clusters", points.clusters)?;
    named.set_item("n_omitted", points.omitted)?;
    named.set_item("cuts", points.cuts.into_pyarray(py))?;
    named.set_item("table", points.table.into_pyarray(py))?;
    named.set_item("validated_accuracy", points.validated)?;
    named.set_item("_neighbours", points.neighbours)?;
    named.set_item("_opposite_accuracy", points.opposite)?;
    Ok(named)
}
