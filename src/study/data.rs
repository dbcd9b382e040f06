//! The datasets of an ordinal measure, as the caller gave them.

use ndarray::{ArrayView3, Axis};

use crate::error::{Error, Result};
use crate::input::{Column, CompleteRows, Lane, MAX_ROWS, Selection};
use crate::sample::Input;

/// All have the same rows, at most [`MAX_ROWS`].
pub struct Columns<'a> {
    pub datasets: usize,
    pub indicators: Vec<Column<'a>>,
    pub outcome: Column<'a>,
    pub cluster: Option<Column<'a>>,
    pub omit_missing: bool,
}

pub enum Data<'a> {
    Columns(Columns<'a>),
    /// By dataset, indicator value and outcome level, the last two ascending.
    Tables(ArrayView3<'a, i64>),
}

impl<'d> Data<'d> {
    pub fn datasets(&self) -> usize {
        match self {
            Self::Columns(columns) => columns.datasets,
            Self::Tables(counts) => counts.len_of(Axis(0)),
        }
    }

    pub fn indicators(&self) -> usize {
        match self {
            Self::Columns(columns) => columns.indicators.len(),
            Self::Tables(_) => 1,
        }
    }

    /// The rows or cells of a dataset.
    pub fn size(&self) -> usize {
        match self {
            Self::Columns(columns) => columns.outcome.rows(),
            Self::Tables(counts) => counts.len_of(Axis(1)) * counts.len_of(Axis(2)),
        }
    }

    /// Chooses the rows of one dataset.
    pub(super) fn select<'a>(
        &'a self,
        index: usize,
        complete: &'a mut CompleteRows,
    ) -> Result<Dataset<'a, 'd>> {
        let selection = match self {
            Self::Columns(columns) if columns.omit_missing => {
                let all = columns
                    .indicators
                    .iter()
                    .chain([&columns.outcome])
                    .chain(&columns.cluster);
                complete.find(&all, index, self.size())?
            }
            Self::Columns(_) => Selection::All,
            Self::Tables(counts) => {
                let table = counts.index_axis(Axis(0), index);
                let found = table.fold(0, |total, &count| total + u128::from(count as u64));
                Error::check(
                    "the total of a table in counts",
                    found,
                    MAX_ROWS as u64,
                    "analyse a smaller sample",
                )?;
                Selection::All
            }
        };
        Ok(Dataset {
            data: self,
            index,
            selection,
        })
    }
}

#[derive(Clone, Copy)]
pub(super) struct Dataset<'a, 'd> {
    data: &'a Data<'d>,
    pub index: usize,
    pub selection: Selection<'a>,
}

impl<'a> Dataset<'a, '_> {
    /// The rows or cells that are used.
    pub fn size(self) -> usize {
        match self.selection {
            Selection::All => self.data.size(),
            Selection::Listed(rows) => rows.len(),
        }
    }

    pub fn input(self, indicator: usize) -> Input<'a> {
        match self.data {
            Data::Columns(columns) => Input::Columns {
                indicator: self.lane(&columns.indicators[indicator]),
                outcome: self.lane(&columns.outcome),
            },
            Data::Tables(counts) => Input::Table(counts.index_axis(Axis(0), self.index)),
        }
    }

    pub fn cluster(self) -> Option<Lane<'a>> {
        match self.data {
            Data::Columns(columns) => columns.cluster.as_ref().map(|cluster| self.lane(cluster)),
            Data::Tables(_) => None,
        }
    }

    fn lane(self, column: &'a Column) -> Lane<'a> {
        column.lane(self.index, self.selection)
    }
}
