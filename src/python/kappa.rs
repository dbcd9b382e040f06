//! The call of free-response kappa.

use pyo3::prelude::*;

use super::batch::{Argument, Batch};
use super::columns::column;
use super::options::NanPolicy;
use super::reply::{Legend, Names, Reply};
use super::request::Request;
use super::studies::{Call, Datasets};
use crate::input::{Column, Encoding};
use crate::study::{FindingStudy, Tallies};

/// `columns` are the marks of each rater of the panel, or else three of counts.
#[pyfunction]
#[pyo3(signature = (request, columns, *, are_marks, random_raters, against, cluster = None, by = None))]
#[allow(clippy::too_many_arguments, reason = "Python names them")]
pub fn findings<'py>(
    py: Python<'py>,
    request: &Request,
    columns: Vec<Argument<'py>>,
    are_marks: bool,
    random_raters: bool,
    against: Option<Argument<'py>>,
    cluster: Option<Argument<'py>>,
    by: Option<Argument<'py>>,
) -> PyResult<Reply<'py>> {
    static NAMES: Names = Names::new();
    let all: Vec<_> = columns
        .iter()
        .chain(&against)
        .chain(&cluster)
        .chain(&by)
        .collect();
    let has_rows = are_marks || all.len() > columns.len();
    let batch = &if has_rows {
        Batch::of_rows(&all, -1, 0)?
    } else {
        Batch::of_elements(&all)?
    };
    let datasets = match &by {
        Some(labels) => Datasets::of_groups(py, request, batch, labels, false)?,
        None => Datasets::of_batch(batch),
    };
    let (column_at, omit_missing) = (
        |at: usize| column(&columns[at].array, batch),
        request.nan_policy == NanPolicy::Omit,
    );
    let [against, cluster] =
        [&against, &cluster].map(|given| given.as_ref().map(|given| column(&given.array, batch)));
    let study = FindingStudy {
        split: &datasets.split,
        tallies: if are_marks {
            Tallies::Marks {
                against: against.transpose()?,
                panel: (0..columns.len()).map(column_at).collect::<PyResult<_>>()?,
                unread: omit_missing,
            }
        } else {
            Tallies::Counts([column_at(0)?, column_at(1)?, column_at(2)?])
        },
        cluster: cluster.transpose()?,
        omit_missing,
        pseudovalues: request.pseudovalues,
        random_raters,
        resampling: request.resampling,
    };
    let legend = Legend {
        names: &NAMES,
        outcome: Encoding::Integer,
        cluster: study.cluster.as_ref().map(Column::encoding),
        by_unit: &study.series_names(),
    };
    datasets.labelled(
        Call {
            py,
            request,
            shape: &datasets.shape,
        }
        .run(&study, &legend)?,
    )
}
