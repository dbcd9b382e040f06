//! What the machine lends: threads, memory and vector instructions.

pub(crate) mod memory;
pub mod pool;
pub mod simd;
pub mod threads;
