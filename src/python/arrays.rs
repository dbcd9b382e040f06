//! NumPy arrays in. The Python layer has made them aligned and native-endian.

use ndarray::{ArrayView, Axis, Dimension, Ix1, IxDyn};
use numpy::{
    Element, PyArray, PyArrayDescrMethods, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods,
};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use super::batch::Batch;
use crate::input::{Broadcast, Column, Number};

pub type Array<'py> = Bound<'py, PyUntypedArray>;

/// The numpy crate's own check of borrows takes a twentieth of a small call, and aborts on two views
/// of one buffer whose items differ in size.
#[allow(unsafe_code)]
pub fn view<'a, T: Element, D: Dimension + 'a>(array: &'a Array) -> PyResult<ArrayView<'a, T, D>> {
    // SAFETY: this module never writes to an array, and `input` only copies values out of it.
    Ok(unsafe { array.cast::<PyArray<T, D>>()?.as_array() })
}

/// The object, if it is a column that can be read as it is.
pub fn plain<'a, 'py>(object: &'a Bound<'py, PyAny>) -> Option<&'a Array<'py>> {
    let array = object.cast_exact::<PyUntypedArray>().ok()?;
    let dtype = array.dtype();
    let is_number = matches!(
        (dtype.kind(), dtype.itemsize()),
        (b'f', 4 | 8) | (b'i' | b'u', _)
    );
    (is_number
        && array.ndim() == 1
        && array.is_aligned()
        && dtype.is_native_byteorder() != Some(false))
    .then_some(array)
}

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
    let lines: usize = values.shape().iter().rev().skip(1).product();
    if values.ndim() == 1 {
        values.insert_axis_inplace(Axis(0));
    }
    if lines == 1 || lines == batch.datasets() {
        let merged = values.clone().into_shape_with_order((lines, batch.rows));
        if let Ok(matrix) = values.clone().into_dimensionality().or(merged) {
            return Ok(Column::new(matrix));
        }
    }
    Ok(Column::new(Broadcast {
        values,
        shape: &batch.shape,
    }))
}
