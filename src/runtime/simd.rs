//! Vector instructions, chosen at run time. Float kernels are always eight wide and never fuse a
//! multiply with an add, so they round alike on every processor.

use std::ops::{Add, Mul, Sub};
use std::sync::LazyLock;

use bytemuck::Zeroable;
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

/// A number or a vector of them, so that one formula serves both.
pub trait Arithmetic:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Mul<f64, Output = Self>
{
}
impl Arithmetic for f64 {}
impl<S: Simd> Arithmetic for f64x8<S> {}

/// A vector in memory, on a cache line of its own.
#[derive(Clone, Copy, Zeroable)]
#[repr(C, align(64))]
pub struct Stored([f64; WIDTH]);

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

/// The sum of a vector's elements, in a fixed order.
#[inline(always)]
pub fn total<S: Simd>(vector: f64x8<S>) -> f64 {
    let (low, high) = vector.split();
    let (low, high) = (low + high).split();
    let pair = low + high;
    pair[0] + pair[1]
}

#[inline(always)]
pub fn added<T: Arithmetic, const N: usize>(mut sums: [T; N], terms: [T; N]) -> [T; N] {
    for at in 0..N {
        sums[at] = sums[at] + terms[at];
    }
    sums
}

/// The first three powers of a value that `weight` units have.
#[inline(always)]
pub fn powers<T: Arithmetic>(value: T, weight: T) -> [T; 3] {
    let first = weight * value;
    [first, first * value, first * value * value]
}
