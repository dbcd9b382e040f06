//! The calls that measure something.

use std::marker::PhantomData;

use ndarray::{Axis, Ix1, Ix3};
use numpy::{IntoPyArray, PyUntypedArrayMethods};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::arrays::{Array, column, plain, view};
use super::batch::{Argument, Batch, check_size};
use super::call::{self, InputError};
use super::options::{self, Direction, MeasureName, NanPolicy, Options, Ties};
use super::reply::{self, Legend, Names, Reply};
use crate::input::{Column, Encoding};
use crate::measures::{Bsa, Measure, Pk, WeightedBsa, WeightedPk};
use crate::study::{
    self, Columns, Data, FindingStudy, Finished, OrdinalStudy, Split, Study, Tallies,
};

/// What every call has.
#[derive(Clone, Copy)]
struct Call<'a, 'py> {
    py: Python<'py>,
    options: &'a Options,
    /// That of the results; empty for a single dataset.
    shape: &'a [usize],
}

impl<'py> Call<'_, 'py> {
    fn run(self, study: &impl Study, legend: &Legend) -> PyResult<Reply<'py>> {
        let datasets = study.layout().datasets;
        check_size(datasets, self.options.resampling.resamples)?;
        let (output, labels) = call::run(
            self.py,
            study.cost().mean.saturating_mul(datasets),
            self.options.workers,
            |team| {
                let output = study.run(team)?;
                let labels = legend
                    .cluster
                    .map(|_| reply::code_labels(&output.by_unit, team));
                Ok((output, labels.transpose()?))
            },
        )?;
        reply::reply(self.py, output, labels, self.shape, legend)
    }

    fn ordinal(
        self,
        measure: MeasureName,
        data: Data,
        declared_levels: usize,
    ) -> PyResult<Reply<'py>> {
        static NAMES: [Names; 4] = [const { Names::new() }; 4];
        let is_weighted = data
            .columns()
            .is_some_and(|columns| columns.weights.is_some() || columns.strata.is_some());
        let reply = match (measure, is_weighted) {
            (MeasureName::Pk, false) => self.measure::<Pk>(&NAMES[0], data, declared_levels),
            (MeasureName::Pk, true) => self.measure::<WeightedPk>(&NAMES[1], data, declared_levels),
            (MeasureName::Bsa, false) => self.measure::<Bsa>(&NAMES[2], data, declared_levels),
            (MeasureName::Bsa, true) => {
                self.measure::<WeightedBsa>(&NAMES[3], data, declared_levels)
            }
        }?;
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
        let (columns, pseudovalues) = (data.columns(), self.options.pseudovalues);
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
            strict_ties: self.options.ties == Ties::Strict,
            pseudovalues,
            resampling: self.options.resampling,
        };
        self.run(&study, &legend)
    }
}

/// The datasets of a call, and the shape of their results.
struct Datasets {
    split: Split,
    shape: Vec<usize>,
    labels: Encoding,
}

impl Datasets {
    fn of_lines(batch: &Batch) -> Self {
        let split = Split::Lines {
            datasets: batch.datasets(),
            rows: batch.rows,
        };
        Self {
            split,
            shape: batch.shape.clone(),
            labels: Encoding::Integer,
        }
    }

    /// The groups of rows that have one label, or with `paired` one of two.
    fn of_groups(
        py: Python,
        options: &Options,
        batch: &Batch,
        labels: &Argument,
        paired: bool,
    ) -> PyResult<Self> {
        if !batch.shape.is_empty() {
            let what = if paired {
                "level_areas takes"
            } else {
                "by splits"
            };
            return Err(InputError::new_err(format!(
                "{what} the rows of one dataset, but the arguments form a batch; pass single columns"
            )));
        }
        let (labels, omit) = (
            column(&labels.array, batch)?,
            options.nan_policy == NanPolicy::Omit,
        );
        let split = if paired {
            Split::level_pairs
        } else {
            Split::by
        };
        let split = call::run(py, batch.rows, options.workers, |team| {
            split(&labels, omit, team)
        })?;
        Ok(Self {
            shape: vec![split.datasets()],
            split,
            labels: labels.encoding(),
        })
    }

    fn labelled<'py>(&self, reply: Reply<'py>) -> PyResult<Reply<'py>> {
        if let Some(keys) = self.split.keys() {
            reply
                .1
                .set_item("groups", reply::values(reply.1.py(), keys, self.labels))?;
        }
        Ok(reply)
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
        options: &Options,
        batch: &'a Batch,
        split: &'a Split,
    ) -> PyResult<Columns<'a>> {
        let optional = |own: &'a Option<Argument>| {
            own.as_ref()
                .map(|own| column(&own.array, batch))
                .transpose()
        };
        let indicators =
            self.indicators
                .iter()
                .zip(&options.directions)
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
            omit_missing: options.nan_policy == NanPolicy::Omit,
        })
    }
}

#[pyfunction]
#[pyo3(signature = (
    measure, options, indicators, outcome, *,
    declared_levels = 0, level_pairs = false, cluster = None, strata = None, weights = None, by = None
))]
#[allow(clippy::too_many_arguments, reason = "they are keywords")]
pub fn columns<'py>(
    measure: MeasureName,
    options: Options,
    indicators: Vec<Argument<'py>>,
    outcome: Argument<'py>,
    declared_levels: usize,
    level_pairs: bool,
    cluster: Option<Argument<'py>>,
    strata: Option<Argument<'py>>,
    weights: Option<Argument<'py>>,
    by: Option<Argument<'py>>,
) -> PyResult<Reply<'py>> {
    let (py, options) = (outcome.array.py(), &options);
    let arguments = Arguments {
        indicators,
        outcome,
        cluster,
        strata,
        weights,
    };
    let batch = &arguments.batch(by.as_ref(), options.axis)?;
    let datasets = match by.as_ref().or(level_pairs.then_some(&arguments.outcome)) {
        Some(labels) => Datasets::of_groups(py, options, batch, labels, level_pairs)?,
        None => Datasets::of_lines(batch),
    };
    let data = Data::Columns(arguments.columns(options, batch, &datasets.split)?);
    datasets.labelled(
        Call {
            py,
            options,
            shape: &datasets.shape,
        }
        .ordinal(measure, data, declared_levels)?,
    )
}

/// The fields of one short dataset of plain arrays, which most single calls have. `None` for any
/// other call, and for one that needs a message: [`columns`] then does it.
#[pyfunction]
pub fn short_columns<'py>(
    measure: MeasureName,
    arguments: &Bound<'py, PyDict>,
    indicator: &Bound<'py, PyAny>,
    outcome: &Bound<'py, PyAny>,
) -> PyResult<Option<Bound<'py, PyDict>>> {
    let (py, Some(indicator), Some(outcome)) = (arguments.py(), plain(indicator), plain(outcome))
    else {
        return Ok(None);
    };
    let rows = outcome.len();
    if indicator.len() != rows
        || !(2..call::BRIEF).contains(&rows)
        || !options::are_plain(arguments)?
    {
        return Ok(None);
    }
    let (options, batch): (&Options, _) = (&arguments.extract()?, &Batch::of_one(rows));
    if options.axis != -1 || options.pseudovalues {
        return Ok(None);
    }
    let reversed = options.directions == [Direction::Decreasing];
    let data = Data::Columns(Columns {
        split: &Split::Lines { datasets: 1, rows },
        indicators: vec![Column {
            reversed,
            ..column(indicator, batch)?
        }],
        outcome: column(outcome, batch)?,
        cluster: None,
        strata: None,
        within_clusters: false,
        weights: None,
        omit_missing: options.nan_policy == NanPolicy::Omit,
    });
    match (Call {
        py,
        options,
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
#[pyo3(signature = (measure, options, counts, *, shape))]
pub fn tables(
    measure: MeasureName,
    options: Options,
    counts: Array<'_>,
    shape: Vec<usize>,
) -> PyResult<Reply<'_>> {
    let mut tables = view::<i64, Ix3>(&counts)?;
    if options.directions == [Direction::Decreasing] {
        tables.invert_axis(Axis(1));
    }
    Call {
        py: counts.py(),
        options: &options,
        shape: &shape,
    }
    .ordinal(measure, Data::Tables(tables), tables.dim().2)
}

/// `columns` are each rater's marks, or else three of counts.
#[pyfunction]
#[pyo3(signature = (options, columns, *, are_marks, cluster = None, by = None))]
pub fn findings<'py>(
    py: Python<'py>,
    options: Options,
    columns: Vec<Argument<'py>>,
    are_marks: bool,
    cluster: Option<Argument<'py>>,
    by: Option<Argument<'py>>,
) -> PyResult<Reply<'py>> {
    static NAMES: Names = Names::new();
    let all: Vec<_> = columns.iter().chain(&cluster).chain(&by).collect();
    let has_rows = are_marks || all.len() > columns.len();
    let batch = &if has_rows {
        Batch::of_rows(&all, -1, 0)?
    } else {
        Batch::of_elements(&all)?
    };
    let datasets = match &by {
        Some(labels) => Datasets::of_groups(py, &options, batch, labels, false)?,
        None => Datasets::of_lines(batch),
    };
    let (own, omit_missing) = (
        |at: usize| column(&columns[at].array, batch),
        options.nan_policy == NanPolicy::Omit,
    );
    let study = FindingStudy {
        split: &datasets.split,
        tallies: if are_marks {
            Tallies::Marks {
                raters: (0..columns.len()).map(own).collect::<PyResult<_>>()?,
                unread: omit_missing,
            }
        } else {
            Tallies::Counts([own(0)?, own(1)?, own(2)?])
        },
        cluster: cluster
            .as_ref()
            .map(|labels| column(&labels.array, batch))
            .transpose()?,
        omit_missing,
        pseudovalues: options.pseudovalues,
        resampling: options.resampling,
    };
    let legend = Legend {
        names: &NAMES,
        outcome: Encoding::Integer,
        cluster: study.cluster.as_ref().map(Column::encoding),
        by_unit: study.lines(),
    };
    datasets.labelled(
        Call {
            py,
            options: &options,
            shape: &datasets.shape,
        }
        .run(&study, &legend)?,
    )
}

#[pyfunction]
#[pyo3(signature = (options, indicator, outcome, *, cluster = None))]
pub fn cut_points<'py>(
    py: Python<'py>,
    options: Options,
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
    let split = Datasets::of_lines(batch).split;
    let columns = arguments.columns(&options, batch, &split)?;
    let encoding = columns.outcome.encoding();
    let found = call::run(py, batch.rows, options.workers, |team| {
        study::cut_points(columns, team)
    })?;
    let named = PyDict::new(py);
    named.set_item("levels", reply::values(py, &found.levels, encoding))?;
    named.set_item("n_clusters", found.clusters)?;
    named.set_item("n_omitted", found.omitted)?;
    named.set_item("cuts", found.cuts.into_pyarray(py))?;
    named.set_item("table", found.table.into_pyarray(py))?;
    named.set_item("validated_accuracy", found.validated)?;
    named.set_item("_neighbours", found.neighbours)?;
    named.set_item("_opposite_accuracy", found.opposite)?;
    Ok(named)
}

/// The flat, contiguous arrays of a [`Finished`].
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct ByCluster<'py> {
    starts: Array<'py>,
    sizes: Array<'py>,
    labels: Array<'py>,
    pseudovalues: Array<'py>,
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
    let finished = results.iter().map(|own| {
        Ok(Finished {
            starts: flat(&own.starts)?,
            sizes: flat(&own.sizes)?,
            labels: flat(&own.labels)?,
            pseudovalues: flat(&own.pseudovalues)?,
        })
    });
    let (finished, count) = (finished.collect::<PyResult<Vec<_>>>()?, results.len());
    let cost = count * finished.iter().map(|own| own.labels.len()).sum::<usize>();
    let words = call::run(py, cost, None, |team| study::contrasts(&finished, team))?;
    reply::contrasts(py, words, &shape, count * (count - 1) / 2)
}
