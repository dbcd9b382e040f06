//! How the arguments of a call align as datasets of rows.

use numpy::PyUntypedArrayMethods;
use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;
use pyo3::types::PyString;

use super::arrays::Array;
use super::call::InputError;
use crate::input::MAX_ROWS;

/// The most that the numpy crate can view.
const MOST_AXES: usize = 32;
const MAX_RESAMPLES: usize = 500_000_000;
const MORE_THAN_ANY_MEMORY: usize = 1 << 40;

/// An array, and its name for messages.
#[derive(FromPyObject)]
pub struct Argument<'py> {
    #[pyo3(item(0))]
    name: Bound<'py, PyString>,
    #[pyo3(item(1))]
    pub array: Array<'py>,
}

impl Argument<'_> {
    fn describe(&self) -> String {
        let lengths: Vec<String> = self.array.shape().iter().map(usize::to_string).collect();
        format!(
            "({}{})",
            lengths.join(", "),
            if lengths.len() == 1 { "," } else { "" }
        )
    }
}

pub struct Batch {
    /// Empty for a single dataset.
    pub shape: Vec<usize>,
    pub rows: usize,
    /// How far the axis of the rows lies from the end, the last being 1.
    from_end: Option<usize>,
}

macro_rules! refuse {
    ($($message:tt)+) => { return Err(InputError::new_err(format!($($message)+))) };
}

impl Batch {
    /// Rows lie along `axis`, and all other axes broadcast.
    pub fn of_rows(arguments: &[&Argument], axis: i64, fewest_rows: usize) -> PyResult<Self> {
        let axes = arguments
            .iter()
            .map(|argument| argument.array.ndim())
            .max()
            .unwrap_or(1) as i64;
        if let Some(Argument { name, .. }) =
            arguments.iter().find(|argument| argument.array.ndim() == 0)
        {
            refuse!("{name} is a single value; pass one for each row");
        }
        if !(-axes..axes).contains(&axis) {
            refuse!("axis is {axis}; pass one of the input's {axes} axes");
        }
        let hint = || match axes {
            1 => String::new(),
            _ => format!(
                " (rows lie along axis={axis}; flatten a column vector, or choose another axis)"
            ),
        };
        let mut batch = Self {
            shape: Vec::new(),
            rows: 0,
            from_end: Some((axes - axis.rem_euclid(axes)) as usize),
        };
        let first = &arguments[0].name;
        for (index, argument @ Argument { name, array }) in arguments.iter().enumerate() {
            let Some(row_axis) = batch.row_axis(array.ndim()) else {
                let shape = argument.describe();
                refuse!(
                    "{name} has the shape {shape}, which lacks the axis of the rows; pass it 1-D or with as many axes as the others"
                );
            };
            let (len, rows) = (array.shape()[row_axis], batch.rows);
            if index > 0 && len != rows {
                refuse!(
                    "{name} has {len} rows but {first} has {rows}; pass columns of equal length{}",
                    hint()
                );
            }
            batch.rows = len;
        }
        // Datasets of one row each are a column vector, taken the wrong way.
        let (rows, fewest) = (
            batch.rows,
            if axes > 1 && batch.rows == 1 {
                2
            } else {
                fewest_rows
            },
        );
        if !(fewest..=MAX_ROWS).contains(&rows) {
            refuse!(
                "{first} has {rows} rows; pass from {fewest} to {MAX_ROWS}{}",
                hint()
            );
        }
        batch.broadcast(arguments)
    }

    pub fn of_one(rows: usize) -> Self {
        Self {
            shape: Vec::new(),
            rows,
            from_end: Some(1),
        }
    }

    /// Every element is a dataset of one row.
    pub fn of_elements(arguments: &[&Argument]) -> PyResult<Self> {
        Self {
            shape: Vec::new(),
            rows: 1,
            from_end: None,
        }
        .broadcast(arguments)
    }

    pub fn row_axis(&self, axes: usize) -> Option<usize> {
        axes.checked_sub(
            self.from_end
                .map(|from_end| if axes == 1 { 1 } else { from_end })?,
        )
    }

    pub fn datasets(&self) -> usize {
        self.shape
            .iter()
            .fold(1, |count, &len| len.saturating_mul(count))
    }

    fn broadcast(mut self, arguments: &[&Argument]) -> PyResult<Self> {
        let mut fits = true;
        for Argument { array, .. } in arguments {
            let row_axis = self.row_axis(array.ndim());
            let axes = array
                .shape()
                .iter()
                .enumerate()
                .filter(|&(axis, _)| Some(axis) != row_axis);
            for (depth, (_, &len)) in axes.rev().enumerate() {
                match self.shape.get_mut(depth) {
                    None => self.shape.push(len),
                    Some(known @ 1) => *known = len,
                    Some(known) => fits &= len == 1 || len == *known,
                }
            }
            fits &= array.ndim() <= MOST_AXES;
        }
        if !fits {
            let shapes = arguments
                .iter()
                .map(|argument| format!("{} {}", argument.name, argument.describe()));
            let shapes = shapes.collect::<Vec<_>>().join(" and ");
            refuse!(
                "the datasets of {shapes} do not broadcast; match them, on at most {MOST_AXES} axes"
            );
        }
        self.shape.reverse();
        Ok(self)
    }
}

/// The shape that whole arrays broadcast to.
#[pyfunction]
pub fn broadcast_shape(arguments: Vec<Argument>) -> PyResult<Vec<usize>> {
    Ok(Batch::of_elements(&arguments.iter().collect::<Vec<_>>())?.shape)
}

pub fn check_size(datasets: usize, resamples: usize) -> PyResult<()> {
    if datasets > MORE_THAN_ANY_MEMORY {
        return Err(PyMemoryError::new_err(format!(
            "the results of {datasets} datasets do not fit; pass fewer at a time"
        )));
    }
    if resamples.saturating_mul(datasets.max(1)) > MAX_RESAMPLES {
        refuse!(
            "n_resamples is {resamples} for each of {datasets} datasets; ask for at most {MAX_RESAMPLES} in all"
        );
    }
    Ok(())
}
