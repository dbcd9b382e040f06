//! Numbers the distinct values of a column 0, 1, 2, … in ascending order.

use super::grid::Grid;
use super::{Sorter, TIED, Tags, tag};
use crate::error::Result;
use crate::input::{ColumnView, PIECE, ViewId};
use crate::runtime::memory::{cleared, refill, reserve, resized};
use crate::runtime::simd::vectorized;
use crate::runtime::threads::{BLOCK, Threads};

/// A larger grid would not stay in cache, and each thread counts on one of its own.
const MOST_SLOTS: usize = 1 << 20;

/// The distinct values of a column, ascending.
#[derive(Default)]
pub struct Distinct {
    pub keys: Vec<i64>,
    /// The rows that hold each.
    pub sizes: Vec<u32>,
}

impl Distinct {
    /// Takes the occupied slots of a grid, and replaces each slot's count by its code.
    pub fn collect(&mut self, counts: &mut [u32], key: impl Fn(usize) -> i64) -> Result<()> {
        self.clear(counts.len())?;
        for (slot, count) in counts.iter_mut().enumerate() {
            let size = std::mem::replace(count, self.sizes.len() as u32);
            if size > 0 {
                self.keys.push(key(slot));
                self.sizes.push(size);
            }
        }
        Ok(())
    }

    fn clear(&mut self, capacity: usize) -> Result<()> {
        self.keys.clear();
        self.sizes.clear();
        reserve(&mut self.keys, capacity)?;
        reserve(&mut self.sizes, capacity)
    }
}

#[derive(Default)]
pub struct Codes {
    pub of_row: Vec<u32>,
    pub distinct: Distinct,
    counter: Counter,
    sorted: Vec<u32>,
    of_view: Option<ViewId>,
}

#[derive(Default)]
struct Counter {
    keys: Vec<i64>,
    counts: Vec<u32>,
}

impl Codes {
    /// As [`Self::assign`], unless the last call had the same view; tells which. All must be of one
    /// column.
    pub fn update(
        &mut self,
        view: ColumnView,
        sorter: &mut Sorter,
        threads: Threads,
    ) -> Result<bool> {
        let is_new = self.of_view.replace(view.id) != Some(view.id);
        if is_new {
            self.assign(view, sorter, threads)?;
        }
        Ok(is_new)
    }

    /// O(n) for values on a small grid, else one sort.
    pub fn assign(
        &mut self,
        view: ColumnView,
        sorter: &mut Sorter,
        threads: Threads,
    ) -> Result<()> {
        resized(&mut self.of_row, view.rows())?;
        let most_slots = (2 * view.rows() + 16).min(MOST_SLOTS);
        match Grid::covering(view, most_slots, &mut self.counter.keys, threads)? {
            Some(grid) => self.assign_by_grid(view, grid, threads),
            None => self.assign_by_sort(view, sorter, threads),
        }
    }

    fn assign_by_grid(&mut self, view: ColumnView, grid: Grid, threads: Threads) -> Result<()> {
        cleared(&mut self.counter.counts, grid.slots())?;
        let tasks = self.of_row.chunks_mut(BLOCK).enumerate();
        let others = threads.each(tasks, &mut self.counter, |counter, (block, slots)| {
            let counts = resized(&mut counter.counts, grid.slots())?;
            for (piece, slots) in slots.chunks_mut(PIECE).enumerate() {
                let keys = resized(&mut counter.keys, slots.len())?;
                // Fitting the grid left a short column's keys in the buffer.
                if view.rows() > PIECE {
                    view.read(block * BLOCK + piece * PIECE, keys)?;
                }
                vectorized!({
                    for (slot, &key) in slots.iter_mut().zip(&*keys) {
                        *slot = grid.checked_slot(key);
                    }
                    count(slots, counts);
                });
            }
            Ok(())
        })?;
        let counts = &mut self.counter.counts;
        for other in others {
            add_counts(counts, &other.counts);
        }
        self.distinct.collect(counts, |slot| grid.key(slot))?;
        if self.distinct.sizes.len() < counts.len() {
            threads.each(self.of_row.chunks_mut(BLOCK), &mut (), |(), slots| {
                for slot in slots {
                    *slot = counts[*slot as usize];
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    fn assign_by_sort(
        &mut self,
        view: ColumnView,
        sorter: &mut Sorter,
        threads: Threads,
    ) -> Result<()> {
        let sorted = resized(&mut self.sorted, view.rows())?;
        sorter.sort(view, Tags::Rows, sorted, threads)?;
        // Where each value starts, until that becomes its size.
        let (firsts, of_row) = (
            resized(&mut self.distinct.sizes, view.rows())?,
            &mut *self.of_row,
        );
        let mut count = 0;
        for (at, &entry) in sorted.iter().enumerate() {
            firsts[count] = at as u32;
            count += usize::from(entry & TIED == 0);
            of_row[tag(entry)] = count as u32 - 1;
        }
        self.distinct.sizes.truncate(count);
        let (keys, firsts) = (
            resized(&mut self.distinct.keys, count)?,
            &mut *self.distinct.sizes,
        );
        threads.each(
            keys.chunks_mut(BLOCK).zip(firsts.chunks(BLOCK)),
            &mut Vec::new(),
            |rows, (keys, firsts)| {
                refill(rows, firsts.iter().map(|&at| sorted[at as usize]))?;
                view.gather(rows, keys)
            },
        )?;
        let mut end = view.rows() as u32;
        for size in firsts.iter_mut().rev() {
            (*size, end) = (end - *size, *size);
        }
        Ok(())
    }
}

/// Adds the tag of each entry to its count.
#[inline(always)]
pub fn count(entries: &[u32], counts: &mut [u32]) {
    // With so few tags, increments of one count would queue up behind each other. Instead, each
    // counts in a byte of one word, for fewer than 256 entries at a time.
    if counts.len() <= 8 {
        for entries in entries.chunks(7 * 32) {
            let bytes = entries
                .iter()
                .map(|&entry| 1u64 << (8 * (entry % 8)))
                .sum::<u64>();
            for (count, byte) in counts.iter_mut().zip(bytes.to_le_bytes()) {
                *count += u32::from(byte);
            }
        }
    } else {
        for &entry in entries {
            counts[tag(entry)] += 1;
        }
    }
}

pub fn add_counts(counts: &mut [u32], more: &[u32]) {
    for (count, more) in counts.iter_mut().zip(more) {
        *count += more;
    }
}

/// Where each group starts when groups of these sizes are laid end to end, and where they end.
pub fn starts_of(sizes: &[u32], starts: &mut Vec<u32>) -> Result<()> {
    let starts = resized(starts, sizes.len() + 1)?;
    starts[0] = 0;
    for (index, size) in sizes.iter().enumerate() {
        starts[index + 1] = starts[index] + size;
    }
    Ok(())
}
