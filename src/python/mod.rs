//! The `agreement._core` extension module, which `_core.pyi` describes. It trusts the Python
//! layer to have checked the shapes.

#![allow(
    clippy::needless_pass_by_value,
    reason = "pyo3 passes arguments by value"
)]

mod arrays;
mod batch;
mod call;
mod columns;
mod contrasts;
mod draws;
mod kappa;
mod labels;
mod options;
mod ordinal;
mod reply;
mod request;
mod statics;
mod studies;

use pyo3::prelude::*;

// `Helpers::acquire` relies on the GIL to keep forks out of its lock.
#[pymodule(gil_used = true)]
mod _core {
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::batch::broadcast_shape;
    #[pymodule_export]
    use super::call::BadValue;
    #[pymodule_export]
    use super::contrasts::contrasts;
    #[pymodule_export]
    use super::draws::{draw_findings, draw_ordinal};
    #[pymodule_export]
    use super::kappa::findings;
    #[pymodule_export]
    use super::labels::{batch_shape, factorize, factorize_text};
    #[pymodule_export]
    use super::options::{choice, integer};
    #[pymodule_export]
    use super::ordinal::{columns, cut_points, short_columns, tables};
    #[pymodule_export]
    use super::request::{Request, request};

    #[pymodule_export]
    const MAX_ROWS: usize = crate::input::MAX_ROWS;
    #[pymodule_export]
    const MAX_FINDINGS: u64 = crate::study::MAX_FINDINGS;
    #[pymodule_export]
    const FEW_DF: f64 = crate::sample::FEW_DF;

    #[pymodule_init]
    fn init(module: &Bound<PyModule>) -> PyResult<()> {
        super::statics::prepare(module)?;
        module.add("SWITCHES", crate::order::SWITCHES)?;
        module.add(
            "MOST_BATCHED",
            [
                crate::sample::MOST_BATCHED_ROWS,
                crate::sample::MOST_BATCHED_LEVELS,
            ],
        )?;
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }
}
