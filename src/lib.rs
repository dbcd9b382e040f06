//! The core of the `agreement` Python package. Data flows one way:
//!
//! 1. [`column`] reads the caller's numbers as integer keys.
//! 2. [`order`] puts the rows in indicator order, and [`clusters`] groups them.
//! 3. [`measures`] gives the estimate and each unit's share of it.
//! 4. [`jackknife`] and [`bootstrap`] turn those into standard errors and resamples.
//! 5. [`output`] holds the results of a batch.
//!
//! [`study`] runs those steps over every dataset of a call, on the [`threads`] that the [`pool`]
//! lends. Only the `python` module, behind the feature of that name, knows pyo3 and numpy.

pub mod bootstrap;
pub mod clusters;
pub mod column;
pub mod error;
pub mod jackknife;
pub mod measures;
mod memory;
pub mod order;
pub mod output;
pub mod pool;
#[cfg(feature = "python")]
mod python;
pub mod random;
pub mod simd;
pub mod study;
pub mod threads;
