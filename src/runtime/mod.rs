//! What the machine lends: threads, memory and vector instructions.

pub mod lanes;
pub(crate) mod memory;
pub mod pool;
pub mod simd;
pub mod sums;
pub mod threads;
