//! Lays keys on an evenly spaced grid: exactly if they allow it, else as an order-keeping prefix.

use crate::error::Result;
use crate::input::{ColumnView, PIECE};
use crate::runtime::lanes::inlined;
use crate::runtime::memory::resized;
use crate::runtime::simd::vectorized;
use crate::runtime::threads::{BLOCK, Threads, blocks};

/// What a grid needs to know of its keys.
#[derive(Clone, Copy)]
pub struct Extent {
    least: i64,
    most: i64,
    /// The smallest magnitude less one, so that zero wraps around and does not count.
    nearest: u64,
    bits_used: i64,
}

impl Default for Extent {
    fn default() -> Self {
        Self {
            least: i64::MAX,
            most: i64::MIN,
            nearest: u64::MAX,
            bits_used: 0,
        }
    }
}

impl Extent {
    #[inline(always)]
    pub fn of(keys: &[i64]) -> Self {
        keys.iter().fold(Self::default(), |extent, &key| {
            extent.merge(Self {
                least: key,
                most: key,
                nearest: key.unsigned_abs().wrapping_sub(1),
                bits_used: key,
            })
        })
    }

    #[inline(always)]
    fn merge(self, other: Self) -> Self {
        Self {
            least: self.least.min(other.least),
            most: self.most.max(other.most),
            nearest: self.nearest.min(other.nearest),
            bits_used: self.bits_used | other.bits_used,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Grid {
    origin: i64,
    /// The empty stretch on each side of zero, which is cut out. Between the floats −1 and 1 lie
    /// half of all keys.
    gap: i64,
    shift: u32,
    /// The highest slot.
    pub last: u64,
}

impl Grid {
    /// The coarsest grid on which distinct keys have distinct slots. Small integers need few
    /// slots, even when they are held as floats.
    #[inline(always)]
    pub fn exact(extent: Extent) -> Self {
        let shift = extent.bits_used.trailing_zeros().min(63);
        let mut grid = Self {
            origin: 0,
            gap: extent.nearest.wrapping_add(1).saturating_sub(1 << shift) as i64,
            shift,
            last: 0,
        };
        grid.origin = grid.without_gap(extent.least);
        grid.last = grid.slot(extent.most);
        grid
    }

    /// The exact grid of a column, unless it needs more than `most_slots`.
    pub fn covering(
        view: ColumnView,
        most_slots: usize,
        keys: &mut Vec<i64>,
        threads: Threads,
    ) -> Result<Option<Self>> {
        let fitting = |extent| Some(Self::exact(extent)).filter(|g| g.last < most_slots as u64);
        // Continuous values give themselves away in the first piece.
        let first = resized(keys, view.rows().min(PIECE))?;
        view.read(0, first)?;
        let extent = vectorized!(Extent::of(first));
        if view.rows() <= PIECE || fitting(extent).is_none() {
            return Ok(fitting(extent));
        }
        let extent_of = |block: std::ops::Range<usize>| {
            let mut keys = [0; PIECE];
            blocks(block.len(), PIECE).try_fold(extent, |extent, piece| {
                let keys = &mut keys[..piece.len()];
                view.read(block.start + piece.start, keys)?;
                Ok(extent.merge(vectorized!(Extent::of(keys))))
            })
        };
        let tasks = blocks(view.rows(), BLOCK);
        Ok(fitting(threads.reduce(
            tasks,
            extent,
            extent_of,
            Extent::merge,
        )?))
    }

    /// Merges neighbouring slots until their numbers fit in `bits`.
    #[inline(always)]
    #[must_use]
    pub fn coarsened(mut self, bits: u32) -> Self {
        let excess = (u64::BITS - self.last.leading_zeros()).saturating_sub(bits);
        if excess == 0 {
            return self;
        }
        let (least, most) = (self.key(0), self.key(self.last as usize));
        self.shift += excess;
        // Zero keeps a slot apart from its neighbours, which in rounded data are many.
        self.gap = (self.gap as u64).saturating_sub(2 << self.shift) as i64;
        self.origin = self.without_gap(least);
        self.shift += u32::from(self.slot(most) >> bits > 0);
        self.last = self.slot(most);
        self
    }

    /// Whether distinct keys have distinct slots on this grid, given the exact one.
    pub fn is_as_fine_as(self, exact: Self) -> bool {
        self.shift == exact.shift
    }

    pub fn slots(self) -> usize {
        self.last as usize + 1
    }

    #[inline(always)]
    pub fn slot(self, key: i64) -> u64 {
        self.without_gap(key).wrapping_sub(self.origin) as u64 >> self.shift
    }

    /// The slot of a key that was read anew, and so may have been overwritten meanwhile.
    #[inline(always)]
    pub fn checked_slot(self, key: i64) -> u32 {
        (self.slot(key) as u32).min(self.last as u32)
    }

    pub fn key(self, slot: usize) -> i64 {
        let key = self.origin.wrapping_add((slot as i64) << self.shift);
        key.wrapping_add(key.signum().wrapping_mul(self.gap))
    }

    /// Keys inside the gap, which the grid was not made for, join zero.
    #[inline(always)]
    fn without_gap(self, key: i64) -> i64 {
        key.wrapping_sub(key.min(self.gap).max(-self.gap))
    }
}

/// Prefixes of so many `bits` from the keys' upper halves, twice as many of which fit a vector.
/// `None` unless those halves alone can fill them and no exact grid would do, as for most floats.
#[inline(always)]
pub fn slots_of_upper_halves(keys: &[i64], bits: u32) -> Option<impl Fn(i64) -> u32> {
    let (mut least, mut most, mut nearest, mut lower) = (i32::MAX, i32::MIN, u32::MAX, 0);
    for &key in keys {
        let upper = (key >> 32) as i32;
        (least, most, lower) = (least.min(upper), most.max(upper), lower | key as u32);
        nearest = nearest.min(upper.unsigned_abs().wrapping_sub(1));
    }
    // An eighth of a float's binade on either side keeps zero apart from its neighbours.
    let gap = nearest.saturating_sub(1 << 17).min(i32::MAX as u32) as i32;
    let without_gap = inlined!(move |upper: i32| upper - upper.min(gap).max(-gap));
    let origin = without_gap(least);
    let last = without_gap(most).wrapping_sub(origin) as u32;
    let shift = (u32::BITS - last.leading_zeros()).checked_sub(bits)?;
    (lower != 0).then_some(inlined!(move |key: i64| {
        without_gap((key >> 32) as i32).wrapping_sub(origin) as u32 >> shift
    }))
}
