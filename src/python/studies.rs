//! What the calls that measure something share.

use pyo3::prelude::*;

use super::batch::{Argument, Batch, check_size};
use super::call::{self, InputError};
use super::columns::column;
use super::options::NanPolicy;
use super::reply::{self, Legend, Reply};
use super::request::Request;
use crate::input::Encoding;
use crate::study::{Split, Study};

/// What every call has.
#[derive(Clone, Copy)]
pub struct Call<'a, 'py> {
    pub py: Python<'py>,
    pub request: &'a Request,
    /// That of the results; empty for a single dataset.
    pub shape: &'a [usize],
}

impl<'py> Call<'_, 'py> {
    pub fn run(self, study: &impl Study, legend: &Legend) -> PyResult<Reply<'py>> {
        let datasets = study.layout().datasets;
        check_size(datasets, self.request.resampling.resamples)?;
        let (output, labels) = call::run(
            self.py,
            study.cost().mean.saturating_mul(datasets),
            self.request.workers,
            |threads| {
                let output = study.run(threads)?;
                let labels = legend
                    .cluster
                    .map(|_| reply::code_labels(&output.by_unit, threads));
                Ok((output, labels.transpose()?))
            },
        )?;
        reply::reply(self.py, output, labels, self.shape, legend)
    }
}

/// The datasets of a call, and the shape of their results.
pub struct Datasets {
    pub split: Split,
    pub shape: Vec<usize>,
    labels: Encoding,
}

impl Datasets {
    pub fn of_batch(batch: &Batch) -> Self {
        let split = Split::Datasets {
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
    pub fn of_groups(
        py: Python,
        request: &Request,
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
            request.nan_policy == NanPolicy::Omit,
        );
        let split = if paired {
            Split::level_pairs
        } else {
            Split::by
        };
        let split = call::run(py, batch.rows, request.workers, |threads| {
            split(&labels, omit, threads)
        })?;
        Ok(Self {
            shape: vec![split.datasets()],
            split,
            labels: labels.encoding(),
        })
    }

    pub fn labelled<'py>(&self, reply: Reply<'py>) -> PyResult<Reply<'py>> {
        if let Some(keys) = self.split.keys() {
            reply
                .1
                .set_item("groups", reply::values(reply.1.py(), keys, self.labels))?;
        }
        Ok(reply)
    }
}
