//! A number of one dataset, or of eight in the lanes of a vector, so that one formula serves both.
//!
//! Every operation rounds in each lane as it does on a lone `f64`. A sum that takes its terms in the
//! same order therefore has the same bits in both, whatever zeros lie between them.

use std::hint::{black_box, select_unpredictable};
use std::iter::repeat_n;
use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

use bytemuck::Pod;
use fearless_simd::{Bytes, Select, Simd, SimdBase, SimdFloat, SimdMask, f64x8, i64x8, mask64x8};

use super::memory;
use super::simd::WIDTH;

use crate::error::Result;

/// Inlines a closure, without which its vector instructions would each become a call.
macro_rules! inlined {
    ($($closure:tt)+) => {{
        #[inline(always)]
        $($closure)+
    }};
}
pub(crate) use inlined;

/// The top bit of an index is free for a flag, and is no part of its value.
pub const FLAG: u32 = 1 << 31;

/// Added to this, a whole number of less than 51 bits stands in the low bits of the float.
pub const WHOLE: f64 = (3u64 << 51) as f64;

/// An index or a count for each lane.
pub trait Indices: Pod + PartialEq + Send + Sync {
    fn all(value: u32) -> Self;
    fn lane(&self, lane: usize) -> u32;
    fn lane_mut(&mut self, lane: usize) -> &mut u32;

    #[inline(always)]
    fn index(&self, lane: usize) -> usize {
        (self.lane(lane) & !FLAG) as usize
    }

    /// For taking the lanes one by one. The compiler would else load them so for all other uses too.
    #[inline(always)]
    fn in_memory(self) -> Self {
        if size_of::<Self>() > size_of::<u32>() {
            black_box(self)
        } else {
            self
        }
    }

    /// Each lane's element of the value that its index names.
    #[inline(always)]
    fn gather(values: &[Self], index: Self) -> Self {
        let mut gathered = index;
        for lane in 0..size_of::<Self>() / size_of::<u32>() {
            *gathered.lane_mut(lane) = values[index.index(lane)].lane(lane);
        }
        gathered
    }

    #[inline(always)]
    fn map(mut self, map: impl Fn(u32) -> u32) -> Self {
        for lane in 0..size_of::<Self>() / size_of::<u32>() {
            *self.lane_mut(lane) = map(self.lane(lane));
        }
        self
    }
}

impl Indices for u32 {
    #[inline(always)]
    fn all(value: u32) -> Self {
        value
    }

    #[inline(always)]
    fn lane(&self, _: usize) -> u32 {
        *self
    }

    #[inline(always)]
    fn lane_mut(&mut self, _: usize) -> &mut u32 {
        self
    }
}

impl Indices for [u32; WIDTH] {
    #[inline(always)]
    fn all(value: u32) -> Self {
        [value; WIDTH]
    }

    #[inline(always)]
    fn lane(&self, lane: usize) -> u32 {
        self[lane]
    }

    #[inline(always)]
    fn lane_mut(&mut self, lane: usize) -> &mut u32 {
        &mut self[lane]
    }
}

/// A vector carries the proof that its instructions exist, so constants are made from another value.
pub trait Lanes:
    Copy
    + Send
    + Sync
    + 'static
    + Neg<Output = Self>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Add<f64, Output = Self>
    + Sub<f64, Output = Self>
    + Mul<f64, Output = Self>
    + Div<f64, Output = Self>
{
    const COUNT: usize;
    type Mask: Copy
        + Send
        + Sync
        + BitAnd<Output = Self::Mask>
        + BitOr<Output = Self::Mask>
        + Not<Output = Self::Mask>;
    type Index: Indices;

    fn splat(self, value: f64) -> Self;
    fn by_lane(self, value: impl FnMut(usize) -> f64) -> Self;
    fn lanes(&self) -> &[f64];
    fn lanes_mut(&mut self) -> &mut [f64];
    /// Each lane's whole number, in the bits of an `i64`.
    fn integer_bits(self) -> Self;
    fn mask(self, is_set: bool) -> Self::Mask;
    fn is_below(self, other: Self) -> Self::Mask;
    fn equals(self, other: Self) -> Self::Mask;
    fn select(mask: Self::Mask, set: Self, unset: Self) -> Self;
    fn any(mask: Self::Mask) -> bool;
    fn sqrt(self) -> Self;
    fn abs(self) -> Self;
    fn floor(self) -> Self;
    /// Runs an [`inlined`] closure with this type's instructions.
    fn run<R>(self, work: impl FnOnce() -> R) -> R;
    /// As [`memory::resized`], with this value for zero.
    fn resized(self, buffer: &mut Vec<Self>, len: usize) -> Result<&mut [Self]>;

    /// A table of zeros in a reused buffer.
    #[inline(always)]
    fn table<const K: usize>(self, buffer: &mut Vec<Self>, len: usize) -> Result<&mut [[Self; K]]> {
        buffer.clear();
        Ok(self.resized(buffer, len * K)?.as_chunks_mut().0)
    }

    #[inline(always)]
    fn of(self, index: Self::Index) -> Self {
        self.by_lane(inlined!(|lane| f64::from(index.index(lane) as i32)))
    }

    #[inline(always)]
    fn flag_of(self, index: Self::Index) -> Self::Mask {
        let signed = self.by_lane(inlined!(|lane| f64::from(index.lane(lane) as i32)));
        signed.is_below(self.splat(0.0))
    }

    #[inline(always)]
    fn differ(self, one: Self::Index, other: Self::Index) -> Self::Mask {
        let mut bits = one;
        for lane in 0..Self::COUNT {
            *bits.lane_mut(lane) ^= other.lane(lane);
        }
        self.of(bits).is_above(0.0)
    }

    /// As [`Self::select`], for a mask that follows no pattern.
    #[inline(always)]
    fn choose(mask: Self::Mask, set: Self, unset: Self) -> Self {
        Self::select(mask, set, unset)
    }

    #[inline(always)]
    fn is_above(self, bound: f64) -> Self::Mask {
        self.splat(bound).is_below(self)
    }

    /// 0 where the mask is not set.
    #[inline(always)]
    fn only_if(self, mask: Self::Mask) -> Self {
        Self::select(mask, self, self.splat(0.0))
    }

    /// NaN where the mask is not set.
    #[inline(always)]
    fn defined_if(self, mask: Self::Mask) -> Self {
        Self::select(mask, self, self.splat(f64::NAN))
    }

    /// This value if either is NaN, on every processor.
    #[inline(always)]
    fn at_least(self, other: Self) -> Self {
        Self::select(self.is_below(other), other, self)
    }

    /// This value if either is NaN, on every processor.
    #[inline(always)]
    fn at_most(self, other: Self) -> Self {
        Self::select(other.is_below(self), other, self)
    }

    /// Whether visiting all rows of a table is quicker than fetching each lane's own.
    #[inline(always)]
    fn is_dense(rows: usize) -> bool {
        Self::COUNT > 1 && rows <= 6
    }

    /// Each lane's element of the value that its index names.
    #[inline(always)]
    fn gather(self, values: &[Self], index: Self::Index) -> Self {
        self.gather_row(values.as_chunks::<1>().0, index)[0]
    }

    /// As [`Self::gather`], of a table's row.
    #[inline(always)]
    fn gather_row<const K: usize>(self, table: &[[Self; K]], index: Self::Index) -> [Self; K] {
        let mut row = [self; K];
        if Self::is_dense(table.len()) {
            let (own, mut asking) = (self.of(index), self.splat(0.0));
            for cells in table {
                for (value, &cell) in row.iter_mut().zip(cells) {
                    *value = Self::select(own.equals(asking), cell, *value);
                }
                asking = asking + 1.0;
            }
            return row;
        }
        let index = index.in_memory();
        for (at, value) in row.iter_mut().enumerate() {
            *value = self.by_lane(inlined!(|lane| table[index.index(lane)][at].lanes()[lane]));
        }
        row
    }

    /// Writes each lane's terms to the row that its index names, counting from `first`.
    #[inline(always)]
    fn scatter<const K: usize>(
        table: &mut [[Self; K]],
        index: Self::Index,
        first: usize,
        terms: [Self; K],
    ) {
        for lane in 0..Self::COUNT {
            for (cell, term) in table[index.index(lane) - first].iter_mut().zip(&terms) {
                cell.lanes_mut()[lane] = term.lanes()[lane];
            }
        }
    }

    #[inline(always)]
    fn scatter_add<const K: usize>(table: &mut [[Self; K]], index: Self::Index, terms: [Self; K]) {
        if Self::is_dense(table.len()) {
            let (own, mut asking) = (terms[0].of(index), terms[0].splat(0.0));
            for cells in table {
                *cells = added(
                    *cells,
                    mapped(
                        terms,
                        inlined!(|term: Self| term.only_if(own.equals(asking))),
                    ),
                );
                asking = asking + 1.0;
            }
            return;
        }
        let index = index.in_memory();
        for lane in 0..Self::COUNT {
            for (cell, term) in table[index.index(lane)].iter_mut().zip(&terms) {
                cell.lanes_mut()[lane] += term.lanes()[lane];
            }
        }
    }
}

impl Lanes for f64 {
    const COUNT: usize = 1;
    type Mask = bool;
    type Index = u32;

    #[inline(always)]
    fn splat(self, value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn by_lane(self, mut value: impl FnMut(usize) -> f64) -> Self {
        value(0)
    }

    #[inline(always)]
    fn lanes(&self) -> &[f64] {
        std::slice::from_ref(self)
    }

    #[inline(always)]
    fn lanes_mut(&mut self) -> &mut [f64] {
        std::slice::from_mut(self)
    }

    #[inline(always)]
    fn integer_bits(self) -> Self {
        Self::from_bits(self as i64 as u64)
    }

    #[inline(always)]
    fn mask(self, is_set: bool) -> bool {
        is_set
    }

    #[inline(always)]
    fn is_below(self, other: Self) -> bool {
        self < other
    }

    #[inline(always)]
    fn equals(self, other: Self) -> bool {
        self == other
    }

    #[inline(always)]
    fn select(mask: bool, set: Self, unset: Self) -> Self {
        if mask { set } else { unset }
    }

    #[inline(always)]
    fn differ(self, one: u32, other: u32) -> bool {
        one != other
    }

    #[inline(always)]
    fn choose(mask: bool, set: Self, unset: Self) -> Self {
        // On floats, x86 would branch.
        Self::from_bits(select_unpredictable(mask, set.to_bits(), unset.to_bits()))
    }

    #[inline(always)]
    fn any(mask: bool) -> bool {
        mask
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        Self::sqrt(self)
    }

    #[inline(always)]
    fn abs(self) -> Self {
        Self::abs(self)
    }

    #[inline(always)]
    fn floor(self) -> Self {
        Self::floor(self)
    }

    #[inline(always)]
    fn run<R>(self, work: impl FnOnce() -> R) -> R {
        work()
    }

    #[inline(always)]
    fn resized(self, buffer: &mut Vec<Self>, len: usize) -> Result<&mut [Self]> {
        memory::resized(buffer, len)
    }

    #[inline(always)]
    fn flag_of(self, index: u32) -> bool {
        index >= FLAG
    }
}

impl<S: Simd> Lanes for f64x8<S> {
    const COUNT: usize = WIDTH;
    type Mask = mask64x8<S>;
    type Index = [u32; WIDTH];

    #[inline(always)]
    fn splat(self, value: f64) -> Self {
        SimdBase::splat(self.simd, value)
    }

    #[inline(always)]
    fn by_lane(self, mut value: impl FnMut(usize) -> f64) -> Self {
        let mut values = [0.0; WIDTH];
        for (lane, slot) in values.iter_mut().enumerate() {
            *slot = value(lane);
        }
        Self::load_array(self.simd, values)
    }

    #[inline(always)]
    fn lanes(&self) -> &[f64] {
        self.as_array()
    }

    #[inline(always)]
    fn lanes_mut(&mut self) -> &mut [f64] {
        self.as_mut_array()
    }

    #[inline(always)]
    fn integer_bits(self) -> Self {
        let bits: i64x8<S> = (self + WHOLE).bitcast();
        (bits - WHOLE.to_bits() as i64).bitcast()
    }

    #[inline(always)]
    fn mask(self, is_set: bool) -> Self::Mask {
        SimdMask::splat(self.simd, is_set)
    }

    #[inline(always)]
    fn is_below(self, other: Self) -> Self::Mask {
        self.simd_lt(other)
    }

    #[inline(always)]
    fn equals(self, other: Self) -> Self::Mask {
        self.simd_eq(other)
    }

    #[inline(always)]
    fn select(mask: Self::Mask, set: Self, unset: Self) -> Self {
        mask.select(set, unset)
    }

    #[inline(always)]
    fn any(mask: Self::Mask) -> bool {
        mask.any_true()
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        SimdFloat::sqrt(self)
    }

    #[inline(always)]
    fn abs(self) -> Self {
        SimdBase::abs(self)
    }

    #[inline(always)]
    fn floor(self) -> Self {
        SimdFloat::floor(self)
    }

    #[inline(always)]
    fn run<R>(self, work: impl FnOnce() -> R) -> R {
        self.simd.vectorize(work)
    }

    #[inline(never)]
    fn resized(self, buffer: &mut Vec<Self>, len: usize) -> Result<&mut [Self]> {
        buffer.truncate(len);
        memory::extend(buffer, repeat_n(self, len - buffer.len()))?;
        Ok(buffer)
    }
}

#[inline(always)]
pub fn added<T: Lanes, const N: usize>(mut sums: [T; N], terms: [T; N]) -> [T; N] {
    for at in 0..N {
        sums[at] = sums[at] + terms[at];
    }
    sums
}

#[inline(always)]
pub fn mapped<T: Copy, const N: usize>(mut values: [T; N], map: impl Fn(T) -> T) -> [T; N] {
    for value in &mut values {
        *value = map(*value);
    }
    values
}

/// The first three powers of a value that `weight` units have.
#[inline(always)]
pub fn powers<T: Lanes>(value: T, weight: T) -> [T; 3] {
    let first = weight * value;
    [first, first * value, first * value * value]
}
