//! NumPy arrays in. The Python layer has made them aligned, native-endian and at most 2-D.

use ndarray::{ArrayView2, Axis};
use numpy::{
    Element, PyArray1, PyArray2, PyArrayDescrMethods, PyArrayMethods, PyReadonlyArray1,
    PyReadonlyArray2, PyUntypedArray, PyUntypedArrayMethods,
};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::column::{Column, Number, Source};

trait Matrix {
    fn source(&self) -> Box<dyn Source + '_>;
}

impl<T: Element + Number> Matrix for PyReadonlyArray1<'_, T> {
    fn source(&self) -> Box<dyn Source + '_> {
        Box::<ArrayView2<T>>::new(self.as_array().insert_axis(Axis(0)))
    }
}

impl<T: Element + Number> Matrix for PyReadonlyArray2<'_, T> {
    fn source(&self) -> Box<dyn Source + '_> {
        Box::new(self.as_array())
    }
}

/// An array with a dataset on each line, or a tuple of one and the line of each dataset.
pub struct Argument<'py> {
    matrix: Box<dyn Matrix + 'py>,
    lines: Option<PyReadonlyArray1<'py, usize>>,
}

impl<'py> FromPyObject<'_, 'py> for Argument<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let Ok(pair) = object.cast::<PyTuple>() else {
            return Ok(Self {
                matrix: borrow(&object)?,
                lines: None,
            });
        };
        Ok(Self {
            matrix: borrow(&pair.get_item(0)?)?,
            lines: Some(pair.get_item(1)?.extract()?),
        })
    }
}

impl Argument<'_> {
    pub fn column(&self) -> Column<'_> {
        Column {
            source: self.matrix.source(),
            lines: self.lines.as_ref().and_then(|lines| lines.as_slice().ok()),
            reversed: false,
        }
    }
}

fn borrow<'py>(object: &Bound<'py, PyAny>) -> PyResult<Box<dyn Matrix + 'py>> {
    fn typed<'py, T: Element + Number + 'py>(
        array: &Bound<'py, PyUntypedArray>,
    ) -> PyResult<Box<dyn Matrix + 'py>> {
        Ok(match array.ndim() {
            1 => Box::new(array.cast::<PyArray1<T>>()?.try_readonly()?),
            _ => Box::new(array.cast::<PyArray2<T>>()?.try_readonly()?),
        })
    }
    let array = object.cast::<PyUntypedArray>()?;
    let dtype = array.dtype();
    match (dtype.kind(), dtype.itemsize()) {
        (b'f', 8) => typed::<f64>(array),
        (b'f', 4) => typed::<f32>(array),
        (b'i', 8) => typed::<i64>(array),
        (b'i', 4) => typed::<i32>(array),
        (b'i', 2) => typed::<i16>(array),
        (b'i', 1) => typed::<i8>(array),
        (b'u', 8) => typed::<u64>(array),
        (b'u', 4) => typed::<u32>(array),
        (b'u', 2) => typed::<u16>(array),
        (b'u', 1) => typed::<u8>(array),
        _ => Err(PyTypeError::new_err(format!("unsupported dtype {dtype}"))),
    }
}
