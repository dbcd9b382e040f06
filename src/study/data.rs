//! The datasets of an ordinal measure, as the caller gave them.

use ndarray::{ArrayView3, Axis};

use super::{Sizes, Split};
use crate::error::{Error, Result};
use crate::input::{Column, ColumnView, CompleteRows, MAX_ROWS, Selection, Weights, check_weights};
use crate::runtime::threads::{PARALLEL_ROWS, Threads};
use crate::sample::Input;

/// All have the same rows, at most [`MAX_ROWS`].
pub struct Columns<'a> {
    pub split: &'a Split,
    pub indicators: Vec<Column<'a>>,
    pub outcome: Column<'a>,
    pub cluster: Option<Column<'a>>,
    pub strata: Option<Column<'a>>,
    /// Whether `strata` and `cluster` are one column, which is then coded once.
    pub within_clusters: bool,
    pub weights: Option<Column<'a>>,
    pub omit_missing: bool,
}

pub enum Data<'a> {
    Columns(Columns<'a>),
    /// By dataset, indicator value and outcome level, the last two ascending.
    Tables(ArrayView3<'a, i64>),
}

/// The buffers for choosing a dataset's rows.
#[derive(Default)]
pub struct Selector {
    given: Vec<u32>,
    complete: CompleteRows,
    weighted: Vec<u32>,
}

impl<'d> Data<'d> {
    pub fn columns(&self) -> Option<&Columns<'d>> {
        match self {
            Self::Columns(columns) => Some(columns),
            Self::Tables(_) => None,
        }
    }

    /// Whether it has neither weights nor strata.
    pub fn is_simple(&self) -> bool {
        self.columns()
            .is_none_or(|columns| columns.weights.is_none() && columns.strata.is_none())
    }

    pub fn datasets(&self) -> usize {
        match self {
            Self::Columns(columns) => columns.split.datasets(),
            Self::Tables(counts) => counts.len_of(Axis(0)),
        }
    }

    pub fn indicators(&self) -> usize {
        self.columns().map_or(1, |columns| columns.indicators.len())
    }

    /// The rows of a dataset as the columns hold it, or the cells of a table.
    pub fn stored_len(&self) -> usize {
        match self {
            Self::Columns(columns) => columns.outcome.rows(),
            Self::Tables(counts) => counts.len_of(Axis(1)) * counts.len_of(Axis(2)),
        }
    }

    pub fn sizes(&self) -> Sizes {
        let cells = Sizes {
            mean: self.stored_len(),
            largest: self.stored_len(),
        };
        self.columns()
            .map_or(cells, |columns| columns.split.sizes())
    }

    /// Chooses the rows of one dataset.
    pub(super) fn select<'a>(
        &'a self,
        index: usize,
        selector: &'a mut Selector,
        threads: Threads,
    ) -> Result<Dataset<'a, 'd>> {
        let mut dataset = Dataset {
            data: self,
            index,
            given: Selection::All,
            used: Selection::All,
            weights: None,
        };
        let columns = match self {
            Self::Columns(columns) => columns,
            Self::Tables(counts) => {
                let table = counts.index_axis(Axis(0), index);
                let total = table.fold(0, |sum, &count| sum + u128::from(count as u64));
                Error::check(
                    "the total of a table in counts",
                    total,
                    MAX_ROWS as u64,
                    "analyse a smaller sample",
                )?;
                return Ok(dataset);
            }
        };
        dataset.given = columns.split.rows(index, &mut selector.given)?;
        dataset.used = dataset.given;
        if columns.omit_missing {
            let optional = [&columns.cluster, &columns.strata, &columns.weights]
                .into_iter()
                .flatten();
            let all = columns
                .indicators
                .iter()
                .chain([&columns.outcome])
                .chain(optional);
            dataset.used = selector
                .complete
                .find(&all, index, dataset.given, dataset.size())?;
        }
        if let Some(weights) = &columns.weights {
            let threads = threads.only_if(dataset.size() >= PARALLEL_ROWS);
            let scale;
            (scale, dataset.used) = check_weights(
                dataset.view(weights),
                dataset.used,
                &mut selector.weighted,
                threads,
            )?;
            dataset.weights = Some(Weights {
                view: dataset.view(weights),
                scale,
            });
        }
        Ok(dataset)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Dataset<'a, 'd> {
    data: &'a Data<'d>,
    pub index: usize,
    pub given: Selection<'a>,
    /// Those that are complete and have weight.
    pub used: Selection<'a>,
    weights: Option<Weights<'a>>,
}

impl<'a> Dataset<'a, '_> {
    /// The rows or cells that are used.
    pub fn size(&self) -> usize {
        self.used.len(self.data.stored_len())
    }

    pub fn omitted(&self) -> usize {
        self.given.len(self.data.stored_len()) - self.size()
    }

    pub fn input(&self, indicator: usize) -> Input<'a> {
        match self.data {
            Data::Columns(columns) => Input::Columns {
                indicator: self.view(&columns.indicators[indicator]),
                outcome: self.view(&columns.outcome),
                strata: columns.strata.as_ref().map(|strata| self.view(strata)),
                weights: self.weights,
            },
            Data::Tables(counts) => Input::Table(counts.index_axis(Axis(0), self.index)),
        }
    }

    pub fn cluster(&self) -> Option<ColumnView<'a>> {
        self.data
            .columns()?
            .cluster
            .as_ref()
            .map(|cluster| self.view(cluster))
    }

    pub fn strata(&self) -> Option<ColumnView<'a>> {
        Some(self.view(self.data.columns()?.strata.as_ref()?))
    }

    fn view(&self, column: &'a Column) -> ColumnView<'a> {
        column.view(self.index, self.used)
    }
}
