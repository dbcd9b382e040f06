//! The options of every measure, checked once.

use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyString};

use super::call::InputError;
use crate::study::Resampling;

/// The place of `value` among the words that an option allows.
fn place(value: &Bound<PyAny>, name: &str, allowed: &[Option<&str>]) -> PyResult<usize> {
    let word = value
        .cast::<PyString>()
        .ok()
        .and_then(|word| word.to_str().ok());
    let place = allowed
        .iter()
        .position(|&own| own == word && (own.is_some() || value.is_none()));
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
                    $(Self::$variant => intern!(py, $word)),+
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
    NanPolicy "nan_policy" { Raise = "raise", Omit = "omit" }
}

pub struct Options {
    /// One for each indicator.
    pub directions: Vec<Direction>,
    pub ties: Ties,
    pub nan_policy: NanPolicy,
    pub pseudovalues: bool,
    pub axis: i64,
    pub resampling: Resampling,
    pub workers: Option<usize>,
}

/// From the arguments of a public function, by name. One that it lacks takes its default.
impl FromPyObject<'_, '_> for Options {
    type Error = PyErr;

    fn extract(arguments: Borrowed<PyAny>) -> PyResult<Self> {
        let (py, arguments) = (arguments.py(), arguments.cast::<PyDict>()?);
        macro_rules! option {
            ($name:literal or $default:expr, |$value:ident| $checked:expr) => {
                match arguments.get_item(intern!(py, $name))? {
                    Some($value) => $checked,
                    None => $default,
                }
            };
        }
        let resamples =
            option!("n_resamples" or 0, |count| integer(&count, "n_resamples", 0)?) as usize;
        let key = match resamples {
            0 => 0,
            _ => py
                .import("agreement._errors")?
                .call_method1("stream_key", (arguments.get_item("rng")?,))?
                .extract()?,
        };
        Ok(Self {
            directions: option!("directions" or vec![option!("direction" or Direction::Increasing, |word| word.extract()?)], |words| words.extract()?),
            ties: option!("ties" or Ties::Half, |word| word.extract()?),
            nan_policy: option!("nan_policy" or NanPolicy::Raise, |word| word.extract()?),
            pseudovalues: option!("pseudovalues" or false, |flag| boolean(&flag, "pseudovalues")?),
            axis: option!("axis" or -1, |axis| integer(&axis, "axis", i64::MIN)?),
            resampling: Resampling { resamples, key },
            workers: option!("workers" or None, |count| workers(&count)?),
        })
    }
}

pub fn workers(value: &Bound<PyAny>) -> PyResult<Option<usize>> {
    (!value.is_none())
        .then(|| Ok(integer(value, "workers", 1)? as usize))
        .transpose()
}

fn boolean(value: &Bound<PyAny>, name: &str) -> PyResult<bool> {
    value
        .extract()
        .map_err(|_| PyTypeError::new_err(format!("{name} is {value:?}; pass True or False")))
}

/// Whether a call has no design, declared levels or resamples.
pub fn are_plain(arguments: &Bound<PyDict>) -> PyResult<bool> {
    let py = arguments.py();
    let names = [
        intern!(py, "cluster"),
        intern!(py, "strata"),
        intern!(py, "weights"),
        intern!(py, "by"),
        intern!(py, "levels"),
    ];
    for name in names {
        if arguments
            .get_item(name)?
            .is_some_and(|value| !value.is_none())
        {
            return Ok(false);
        }
    }
    let resamples = arguments.get_item(intern!(py, "n_resamples"))?;
    Ok(resamples.is_some_and(|count| matches!(count.extract(), Ok(0u8))))
}
