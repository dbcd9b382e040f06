//! Assigns keys to buckets of about equal size, by the quantiles of a sample.
//!
//! A table over a grid of the keys gives the first bucket to consider, and a binary search does the
//! rest. Smooth data need no search, and it is still right for any other.

use super::grid::{Extent, Grid};
use crate::error::Result;
use crate::input::{ColumnView, PIECE};
use crate::runtime::memory::{refill, zeroed};
use crate::runtime::simd::vectorized;

const SAMPLES_PER_BUCKET: usize = 8;
const SLOTS_PER_BUCKET: usize = 64;

pub struct Splitters {
    /// The highest key of each bucket, padded so that no search runs off the end.
    highest: Vec<i64>,
    buckets: usize,
    grid: Grid,
    first_bucket: Vec<u16>,
    search_steps: u32,
}

impl Splitters {
    /// At most `buckets` buckets, which is 2 or more.
    pub fn sample(view: ColumnView, buckets: usize) -> Result<Self> {
        let mut rows = Vec::new();
        let spread = (0..buckets * SAMPLES_PER_BUCKET).map(|index| {
            // Multiples of the golden ratio fall evenly, and in step with no period of the data.
            let fraction = (index as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32;
            ((fraction * view.rows() as u64) >> 32) as u32
        });
        refill(&mut rows, spread)?;
        let mut sample = zeroed(rows.len())?;
        view.gather(&mut rows, &mut sample)?;
        sample.sort_unstable();

        let quantile = |rank: usize| sample.get(rank * SAMPLES_PER_BUCKET);
        let mut highest = Vec::new();
        let bounds = (1..buckets).map(|rank| {
            // A value that repeats gets a bucket to itself, which then needs no sorting.
            let repeats = quantile(rank) == quantile(rank + 1);
            sample[rank * SAMPLES_PER_BUCKET].saturating_sub(i64::from(repeats))
        });
        refill(&mut highest, bounds)?;
        highest.dedup();
        Self::new(&highest, highest.len() + 1 < buckets)
    }

    fn new(bounds: &[i64], has_repeats: bool) -> Result<Self> {
        let buckets = bounds.len() + 1;
        let grid =
            Grid::exact(Extent::of(bounds)).coarsened((buckets * SLOTS_PER_BUCKET).ilog2().min(17));
        let mut first_bucket: Vec<u16> = zeroed(grid.slots())?;
        for &bound in bounds {
            first_bucket[grid.slot(bound) as usize] += 1;
        }
        let (mut bucket, mut most_in_a_slot) = (0, 1);
        for first in &mut first_bucket {
            most_in_a_slot = most_in_a_slot.max(*first);
            bucket += std::mem::replace(first, bucket);
        }
        let mut highest = zeroed((2 * buckets).next_power_of_two())?;
        highest.fill(i64::MAX);
        highest[..bounds.len()].copy_from_slice(bounds);
        // Where slots are about as fine as buckets, a bucket may as well end with its slot.
        let search_steps = if has_repeats || most_in_a_slot > 3 {
            most_in_a_slot.ilog2() + 1
        } else {
            0
        };
        Ok(Self {
            highest,
            buckets,
            grid,
            first_bucket,
            search_steps,
        })
    }

    pub fn buckets(&self) -> usize {
        self.buckets
    }

    /// Finds each key's bucket, and adds to that bucket's size.
    pub fn classify(&self, keys: &[i64], bucket_of: &mut [u16], sizes: &mut [u32]) {
        let (grid, first_bucket, mask) = (self.grid, &*self.first_bucket, self.highest.len() - 1);
        let highest = &self.highest[..=mask];
        let (least, most) = (highest[0], highest[self.buckets - 2]);
        let mut slots = [0; PIECE];
        for (keys, buckets) in keys.chunks(PIECE).zip(bucket_of.chunks_mut(PIECE)) {
            vectorized!(for (slot, &key) in slots.iter_mut().zip(keys) {
                *slot = grid.slot(key.max(least).min(most)) as u32;
            });
            if self.search_steps == 0 {
                for (bucket, &slot) in buckets.iter_mut().zip(&slots) {
                    *bucket = first_bucket[slot as usize];
                    sizes[usize::from(*bucket)] += 1;
                }
                continue;
            }
            for (bucket, &slot) in buckets.iter_mut().zip(&slots) {
                *bucket = first_bucket[slot as usize];
            }
            for step in (0..self.search_steps).rev() {
                for (bucket, &key) in buckets.iter_mut().zip(keys) {
                    let bound = highest[(usize::from(*bucket) + (1 << step) - 1) & mask];
                    *bucket += u16::from(key > bound) << step;
                }
            }
            for &bucket in &*buckets {
                sizes[usize::from(bucket)] += 1;
            }
        }
    }
}
