//! Runs native work for a Python caller: without the GIL, on helpers, and open to Ctrl-C.

use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use pyo3::exceptions::{PyException, PyMemoryError};
use pyo3::prelude::*;

use crate::error::{Error, Result};
use crate::runtime::pool::Helpers;
use crate::runtime::threads::{PARALLEL_ROWS, Threads};

pyo3::import_exception!(agreement._errors, InputError);
pyo3::create_exception!(agreement._core, BadValue, PyException);

/// Work on fewer rows ends sooner than the GIL could change hands.
pub const BRIEF: usize = 2048;

/// Each look at the signals must wait for the GIL, so they are spaced out.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// `cost` is the size of the work, in rows.
pub fn run<T: Send>(
    py: Python,
    cost: usize,
    workers: Option<usize>,
    work: impl FnOnce(Threads) -> Result<T> + Send,
) -> PyResult<T> {
    if cost < BRIEF {
        return Ok(work(Threads::ALONE)?);
    }
    let helpers = (cost >= PARALLEL_ROWS)
        .then(|| Helpers::acquire(workers))
        .flatten();
    let (caller, last_look) = (std::thread::current().id(), Mutex::new(Instant::now()));
    let raised = OnceLock::new();
    let interrupted = || {
        // Python delivers signals to the calling thread only.
        if std::thread::current().id() == caller
            && let Ok(mut last_look) = last_look.lock()
            && last_look.elapsed() >= SIGNAL_INTERVAL
        {
            #[allow(
                clippy::redundant_closure_for_method_calls,
                reason = "lifetimes need it"
            )]
            if let Some(Err(error)) = Python::try_attach(|py| py.check_signals()) {
                raised.get_or_init(|| error);
            }
            *last_look = Instant::now();
        }
        raised.get().is_some()
    };
    let outcome = py.detach(|| work(Threads::new(helpers.as_ref(), &interrupted)));
    raised.into_inner().map_or_else(|| Ok(outcome?), Err)
}

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        let message = error.to_string();
        match error {
            Error::BadValue => BadValue::new_err(message),
            Error::TooLarge { .. } | Error::StrataCrossClusters => InputError::new_err(message),
            Error::OutOfMemory => PyMemoryError::new_err(message),
            Error::Interrupted => PyException::new_err(message),
        }
    }
}
