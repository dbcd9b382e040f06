//! An argument's array as the datasets of its batch.

use ndarray::{Axis, Ix1, IxDyn};
use numpy::{Element, PyArrayDescrMethods, PyUntypedArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use super::arrays::{Array, view};
use super::batch::Batch;
use crate::input::{Broadcast, Column, Number};

/// The datasets of an argument of this batch.
pub fn column<'a>(array: &'a Array, batch: &'a Batch) -> PyResult<Column<'a>> {
    let dtype = array.dtype();
    let typed = match (dtype.kind(), dtype.itemsize()) {
        (b'f', 8) => typed::<f64>,
        (b'f', 4) => typed::<f32>,
        (b'i', 8) => typed::<i64>,
        (b'i', 4) => typed::<i32>,
        (b'i', 2) => typed::<i16>,
        (b'i', 1) => typed::<i8>,
        (b'u', 8) => typed::<u64>,
        (b'u', 4) => typed::<u32>,
        (b'u', 2) => typed::<u16>,
        (b'u', 1) => typed::<u8>,
        _ => return Err(PyTypeError::new_err(format!("unsupported dtype {dtype}"))),
    };
    typed(array, batch)
}

fn typed<'a, T: Element + Number + 'a>(array: &'a Array, batch: &'a Batch) -> PyResult<Column<'a>> {
    let mut values = match batch.row_axis(array.ndim()) {
        Some(_) if array.ndim() == 1 => {
            return Ok(Column::new(view::<T, Ix1>(array)?.insert_axis(Axis(0))));
        }
        Some(axis) => {
            let order: Vec<usize> = (0..array.ndim())
                .filter(|&other| other != axis)
                .chain([axis])
                .collect();
            view::<T, IxDyn>(array)?.permuted_axes(order)
        }
        None => view::<T, IxDyn>(array)?.insert_axis(Axis(array.ndim())),
    };
    let datasets: usize = values.shape().iter().rev().skip(1).product();
    if values.ndim() == 1 {
        values.insert_axis_inplace(Axis(0));
    }
    if datasets == 1 || datasets == batch.datasets() {
        let merged = values.clone().into_shape_with_order((datasets, batch.rows));
        if let Ok(matrix) = values.clone().into_dimensionality().or(merged) {
            return Ok(Column::new(matrix));
        }
    }
    Ok(Column::new(Broadcast {
        values,
        shape: &batch.shape,
    }))
}
