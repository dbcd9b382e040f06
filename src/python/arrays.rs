//! NumPy arrays in. The Python layer has made them aligned and native-endian.

use ndarray::{ArrayView, Dimension};
use numpy::{
    Element, PyArray, PyArrayDescrMethods, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods,
};
use pyo3::prelude::*;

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
