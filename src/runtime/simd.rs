//! Vector instructions, chosen at run time. Float kernels are always eight wide and never fuse a
//! multiply with an add, so they round alike on every processor.

use std::ops::{Add, Mul, Sub};
use std::sync::LazyLock;

use bytemuck::{Pod, Zeroable};
use fearless_simd::{Level, f64x8, i64x8, prelude::*, u8x64};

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

/// A vector of integers in memory, on a cache line of its own.
#[derive(Clone, Copy, Default, Zeroable)]
#[repr(C, align(64))]
pub struct Words(pub [i64; WIDTH]);

impl Words {
    #[inline(always)]
    pub fn get<S: Simd>(&self, simd: S) -> i64x8<S> {
        i64x8::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn of<S: Simd>(vector: i64x8<S>) -> Self {
        Self(vector.to_array())
    }
}

/// Each lane's element from the line of `table` that its `index` names, of the first `count`.
#[inline(always)]
pub fn pick<S: Simd, T: Pod, V: Bytes<Bytes = u8x64<S>>>(
    index: i64x8<S>,
    table: &[[T; WIDTH]; 8],
    count: usize,
) -> V {
    let mut lines = [index; 8];
    for (line, &own) in lines.iter_mut().zip(table) {
        *line = i64x8::load_array(index.simd, bytemuck::cast(own));
    }
    let (odd, upper) = ((index & 1).simd_eq(1), (index & 2).simd_eq(2));
    let mut found = upper.select(
        odd.select(lines[3], lines[2]),
        odd.select(lines[1], lines[0]),
    );
    if count > 4 {
        let later = upper.select(
            odd.select(lines[7], lines[6]),
            odd.select(lines[5], lines[4]),
        );
        found = index.simd_gt(3).select(later, found);
    }
    found.bitcast()
}
