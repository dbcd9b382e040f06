//! The checks of single options.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyString};

use super::call::InputError;
use super::statics::name;

/// The place of `value` among the words that an option allows.
fn place(value: &Bound<PyAny>, name: &str, allowed: &[Option<&str>]) -> PyResult<usize> {
    let word = value
        .cast::<PyString>()
        .ok()
        .and_then(|word| word.to_str().ok());
    let place = allowed
        .iter()
        .position(|&choice| choice == word && (choice.is_some() || value.is_none()));
    place.ok_or_else(|| {
        let shown = allowed
            .iter()
            .map(|word| word.map_or("None".into(), |word| format!("'{word}'")));
        let shown = shown.collect::<Vec<_>>().join(", ");
        InputError::new_err(format!("{name} is {value:?}; pass one of {shown}"))
    })
}

/// Returns an option that must be one of a few words.
#[pyfunction]
pub fn choice<'py>(
    value: Bound<'py, PyAny>,
    name: &str,
    allowed: Vec<Option<String>>,
) -> PyResult<Bound<'py, PyAny>> {
    place(
        &value,
        name,
        &allowed.iter().map(Option::as_deref).collect::<Vec<_>>(),
    )?;
    Ok(value)
}

/// Returns an option that must be an integer. One beyond 64 bits is beyond every limit, and is clipped.
#[pyfunction]
pub fn integer(value: &Bound<PyAny>, name: &str, least: i64) -> PyResult<i64> {
    let number = match value.extract::<i64>() {
        Ok(number) if !value.is_instance_of::<PyBool>() => number,
        Err(error) if error.is_instance_of::<pyo3::exceptions::PyOverflowError>(value.py()) => {
            if value.gt(0)? {
                i64::MAX
            } else {
                i64::MIN
            }
        }
        _ => {
            return Err(PyTypeError::new_err(format!(
                "{name} is {value:?}; pass an integer"
            )));
        }
    };
    if number < least {
        return Err(InputError::new_err(format!(
            "{name} is {value}; pass {least} or more"
        )));
    }
    Ok(number)
}

/// Declares an option whose values are words.
macro_rules! words {
    ($($type:ident $name:literal { $($variant:ident = $word:literal),+ })+) => {$(
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum $type {
            $($variant),+
        }

        impl $type {
            #[allow(dead_code, reason = "only some options are reported")]
            pub fn word(self, py: Python<'_>) -> &Bound<'_, PyString> {
                match self {
                    $(Self::$variant => name!(py, $word)),+
                }
            }
        }

        impl FromPyObject<'_, '_> for $type {
            type Error = PyErr;

            fn extract(value: Borrowed<PyAny>) -> PyResult<Self> {
                Ok([$(Self::$variant),+][place(&value, $name, &[$(Some($word)),+])?])
            }
        }
    )+};
}

words! {
    MeasureName "measure" { Pk = "pk", Bsa = "bsa" }
    Direction "direction" { Increasing = "increasing", Decreasing = "decreasing" }
    Ties "ties" { Half = "half", Strict = "strict" }
    Average "average" { Pairs = "pairs", Strata = "strata", Rows = "rows" }
    NanPolicy "nan_policy" { Raise = "raise", Omit = "omit" }
}

pub fn workers(value: &Bound<PyAny>) -> PyResult<Option<usize>> {
    (!value.is_none())
        .then(|| Ok(integer(value, "workers", 1)? as usize))
        .transpose()
}

pub fn boolean(value: &Bound<PyAny>, name: &str) -> PyResult<bool> {
    value
        .extract()
        .map_err(|_| PyTypeError::new_err(format!("{name} is {value:?}; pass True or False")))
}
