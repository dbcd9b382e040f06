//! What is made once for the process.
//!
//! pyo3's lazy statics let go of the GIL while they hold their lock, so a child that is forked just
//! then waits on them for ever. Ours keep the GIL, and the libraries' are all made on import.

use std::sync::{LazyLock, OnceLock};

use numpy::{IntoPyArray, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::types::IntoPyDict;

use super::call::InputError;

/// `make` runs outside the lock, since it may set off the collector and so lose the GIL.
pub fn once<T>(cell: &OnceLock<T>, make: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let value = make();
        cell.get_or_init(|| value)
    })
}

/// A Python string that is made once.
macro_rules! name {
    ($py:expr, $text:expr) => {{
        static NAME: std::sync::OnceLock<Py<pyo3::types::PyString>> = std::sync::OnceLock::new();
        let py = $py;
        let make = || pyo3::types::PyString::intern(py, $text).unbind();
        $crate::python::statics::once(&NAME, make).bind(py)
    }};
}
pub(super) use name;

/// Uses each part of a library that sets something up on first use.
pub fn prepare(module: &Bound<PyModule>) -> PyResult<()> {
    let py = module.py();
    // This one reads the environment, which a thread without the GIL must not do.
    LazyLock::force(&crate::runtime::simd::LEVEL);
    foldhash::fast::RandomState::default();
    let array = vec![true].into_pyarray(py);
    array.readonly();
    array.get_item(0)?.extract::<bool>()?;
    py.get_type::<InputError>();
    // The type of a request, and the note on a bad argument.
    let request = module.getattr("request")?;
    request.call0()?;
    request
        .call((), Some(&[("axis", py.None())].into_py_dict(py)?))
        .ok();
    Ok(())
}
