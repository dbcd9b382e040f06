//! Vector instructions, chosen at run time. Float kernels are always eight wide and never fuse a
//! multiply with an add, so they round alike on every processor.

use std::sync::LazyLock;

use bytemuck::{Pod, Zeroable};
use fearless_simd::{Level, f64x8, prelude::*};

/// The best this processor has, unless `AGREEMENT_SIMD` asks for less.
pub static LEVEL: LazyLock<Level> = LazyLock::new(|| {
    let best = Level::new();
    match std::env::var("AGREEMENT_SIMD").as_deref() {
        Ok("portable") => Level::baseline(),
        #[cfg(target_arch = "x86_64")]
        Ok("avx2") => best.as_avx2().map_or(best, Level::Avx2),
        _ => best,
    }
});

/// Compiles an expression once for each instruction set, and runs the chosen one.
/// Only what is inlined into the expression gains.
macro_rules! vectorized {
    ($simd:ident => $body:expr) => {
        fearless_simd::dispatch!(*$crate::runtime::simd::LEVEL, $simd => $body)
    };
    ($body:expr) => {
        $crate::runtime::simd::vectorized!(_simd => $body)
    };
}
pub(crate) use vectorized;

pub const WIDTH: usize = 8;

/// A vector in memory, on a cache line of its own.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Stored(pub [f64; WIDTH]);

impl Stored {
    #[inline(always)]
    pub fn get<S: Simd>(&self, simd: S) -> f64x8<S> {
        f64x8::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn set<S: Simd>(&mut self, vector: f64x8<S>) {
        vector.store_array(&mut self.0);
    }

    #[inline(always)]
    pub fn add<S: Simd>(&mut self, vector: f64x8<S>) {
        self.set(self.get(vector.simd) + vector);
    }
}
