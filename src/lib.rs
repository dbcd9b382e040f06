//! The core of the `agreement` Python package. Each module uses only those listed before it:
//!
//! 1. [`runtime`] lends threads, memory and vector instructions, and [`report`] names results.
//! 2. [`input`] reads the caller's numbers as integer keys.
//! 3. [`order`] sorts and counts them.
//! 4. [`sample`] is one dataset or eight in indicator order, with levels, clusters and design.
//! 5. `sweep` passes over those rows with a measure's running sums.
//! 6. [`inference`] turns units' influences into standard errors and contrasts, and resamples.
//! 7. [`measures`] give their estimate and each unit's influence.
//! 8. [`study`] runs those steps over every dataset of a call.
//! 9. [`draw`] makes random datasets for simulations.
//!
//! Only the `python` module, behind the feature of that name, knows pyo3 and numpy.

pub mod draw;
pub mod error;
pub mod inference;
pub mod input;
pub mod measures;
pub mod order;
#[cfg(feature = "python")]
mod python;
pub mod report;
pub mod runtime;
pub mod sample;
pub mod study;
mod sweep;
