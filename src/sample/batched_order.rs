//! Orders the rows of eight short datasets: by an indicator, and then by their clusters.

use fearless_simd::{Simd, SimdBase, SimdInt, SimdMask, u32x8};

use super::Regrouped;
use crate::error::Result;
use crate::order::across::{self, LONGEST, Words};
use crate::order::{Extent, Grid, SHORT_RUN, Sorter, TIED, slots_of_upper_halves};

use crate::runtime::lanes::inlined;
use crate::runtime::memory::resized;
use crate::runtime::simd::{WIDTH, vectorized};

pub type Index = [u32; WIDTH];

/// A word to sort is a row's stratum, above a prefix of the indicator, above the row's number, above
/// its level. These are the bits of each.
#[derive(Clone, Copy, Default)]
pub struct Packing {
    pub level: u32,
    pub row: u32,
    pub stratum: u32,
}

impl Packing {
    pub fn new(levels: usize, rows: usize, strata: usize) -> Self {
        let [level, row, stratum] =
            [levels, rows, strata].map(|count| count.next_power_of_two().ilog2());
        Self {
            level,
            row,
            stratum,
        }
    }

    fn suffix(self) -> u32 {
        self.level + self.row
    }

    fn row_of(self, word: u32) -> usize {
        (word >> self.level & ((1 << self.row) - 1)) as usize
    }
}

/// One indicator's order.
#[derive(Default)]
pub struct Order {
    pub entries: Vec<Index>,
    pub row_at: Vec<Index>,
    pub regrouped: Regrouped<Index>,
}

#[derive(Default)]
pub struct BatchedSorter {
    datasets: Vec<u32>,
    words: Vec<Words>,
    sorter: Sorter,
}

impl BatchedSorter {
    /// `keys` are the indicator's and `others` the words but for their prefixes, each lane's after the
    /// last one's. A lane has `sizes` rows, and then padding. Any `levels` get that of each row.
    pub fn sort(
        &mut self,
        (keys, others): (&[i64], &[u32]),
        packing: Packing,
        sizes: [usize; WIDTH],
        order: &mut Order,
        levels: &mut [Index],
    ) -> Result<()> {
        let (len, suffix) = (keys.len() / WIDTH, packing.suffix());
        let words: &mut [Words; LONGEST] = resized(&mut self.words, LONGEST)?
            .try_into()
            .expect("it has that length");
        let datasets = resized(&mut self.datasets, keys.len())?;
        let (entries, row_at) = (
            resized(&mut order.entries, len)?,
            resized(&mut order.row_at, len)?,
        );
        vectorized!(simd => {
            let (bits, mut is_exact) = (u32::BITS - packing.stratum - suffix, false);
            if let Some(slot) = slots_of_upper_halves(keys, bits) {
                add_prefixes(datasets, (keys, others), suffix, slot);
            } else {
                let exact = Grid::exact(Extent::of(keys));
                let grid = exact.coarsened(bits);
                add_prefixes(datasets, (keys, others), suffix, inlined!(|key| grid.slot(key) as u32));
                is_exact = grid.is_as_fine_as(exact);
            }
            across::transpose(simd, datasets, &mut words[..len]);
            let mask = (1 << packing.level) - 1;
            for (levels, words) in levels.iter_mut().zip(&*words) {
                *levels = (u32x8::load_array(simd, words.0) & mask).to_array();
            }
            across::sort(simd, words, len);
            let [firsts, lasts] = unpack(simd, words, (packing, sizes), entries, row_at);
            // Neighbours that have one prefix may have different keys.
            for lane in (0..WIDTH).filter(|&lane| lasts[lane] > 0 && !is_exact) {
                let (keys, span) = (&keys[lane * len..][..len], firsts[lane] as usize - 1..lasts[lane] as usize + 1);
                let (entries, row_at) = (&mut entries[span.clone()], &mut row_at[span.clone()]);
                if !keep_exact_ties(lane, keys, entries, row_at) {
                    let buffers = (&mut *datasets, &mut self.sorter);
                    repair(lane, keys, packing, &words[span], [entries, row_at], buffers)?;
                    keep_exact_ties(lane, keys, entries, row_at);
                }
            }
            Ok(())
        })
    }

    /// Sorts an order's positions by the clusters of their rows.
    pub fn regroup(
        &mut self,
        cluster_of_row: &[Index],
        packing: Packing,
        order: &mut Order,
    ) -> Result<()> {
        let (
            Regrouped {
                of_position,
                positions,
                ids,
                levels,
            },
            len,
        ) = (&mut order.regrouped, order.entries.len());
        let words: &mut [Words; LONGEST] = resized(&mut self.words, LONGEST)?
            .try_into()
            .expect("it has that length");
        let of_position = resized(of_position, len)?;
        let (positions, ids, levels) = (
            resized(positions, len)?,
            resized(ids, len)?,
            resized(levels, len)?,
        );
        vectorized!(simd => {
            for (clusters, row) in of_position.iter_mut().zip(&order.row_at) {
                for (lane, cluster) in clusters.iter_mut().enumerate() {
                    *cluster = cluster_of_row[row[lane] as usize][lane];
                }
            }
            for (at, (&cluster, &entry)) in of_position.iter().zip(&order.entries).enumerate() {
                let (cluster, entry) = (u32x8::load_array(simd, cluster), u32x8::load_array(simd, entry));
                words[at] = Words((cluster << packing.suffix() | (at as u32) << packing.level | entry & !TIED).to_array());
            }
            across::sort(simd, words, len);
            for (at, &Words(word)) in words[..len].iter().enumerate() {
                let word = u32x8::load_array(simd, word);
                ids[at] = (word >> packing.suffix()).to_array();
                positions[at] = (word >> packing.level & ((1 << packing.row) - 1)).to_array();
                levels[at] = (word & ((1 << packing.level) - 1)).to_array();
            }
        });
        Ok(())
    }
}

#[inline(always)]
fn add_prefixes(
    words: &mut [u32],
    (keys, others): (&[i64], &[u32]),
    suffix: u32,
    slot: impl Fn(i64) -> u32,
) {
    for ((word, &other), &key) in words.iter_mut().zip(others).zip(keys) {
        *word = other | slot(key) << suffix;
    }
}

/// Marks as tied the words that have the prefix of the one before, and returns each lane's first and last
/// mark, which is 0 if it has none. Padding gets neither a mark nor a level.
#[inline(always)]
fn unpack<S: Simd>(
    simd: S,
    words: &[Words],
    (packing, sizes): (Packing, [usize; WIDTH]),
    entries: &mut [Index],
    row_at: &mut [Index],
) -> [Index; 2] {
    let (mut earlier, mut at) = (!u32x8::load_array(simd, words[0].0), u32x8::splat(simd, 0));
    let (mut first, mut last, sizes) = (
        !at,
        at,
        u32x8::from_fn(simd, |lane| sizes[lane] as u32).cast_signed(),
    );
    for ((words, entry), row) in words.iter().zip(entries).zip(row_at) {
        let (words, is_row) = (
            u32x8::load_array(simd, words.0),
            sizes.simd_gt(at.cast_signed()).to_vector().cast_unsigned(),
        );
        let tied = ((words ^ earlier) >> packing.suffix())
            .simd_eq(0)
            .to_vector()
            .cast_unsigned()
            & is_row;
        *entry = (words & ((1 << packing.level) - 1) & is_row | tied & TIED).to_array();
        *row = (words >> packing.level & ((1 << packing.row) - 1)).to_array();
        (earlier, first, last) = (words, first.min(at | !tied), last.max(at & tied));
        at += 1;
    }
    [first.to_array(), last.to_array()]
}

/// Unmarks a lane's ties whose keys differ. Tells whether those were all in order.
#[inline(always)]
fn keep_exact_ties(lane: usize, keys: &[i64], entries: &mut [Index], row_at: &[Index]) -> bool {
    let (mut earlier, mut falls) = (0, 0);
    for (entry, row) in entries.iter_mut().zip(row_at) {
        let key = keys[row[lane] as usize];
        falls |= entry[lane] & (TIED * u32::from(key < earlier));
        entry[lane] &= !(TIED * u32::from(key != earlier));
        earlier = key;
    }
    falls == 0
}

/// Writes part of a lane anew, with each run of one prefix in the order of its keys, and marked as tied.
#[cold]
fn repair(
    lane: usize,
    keys: &[i64],
    packing: Packing,
    words: &[Words],
    [entries, row_at]: [&mut [Index]; 2],
    (buffer, sorter): (&mut [u32], &mut Sorter),
) -> Result<()> {
    let (buffer, mut at) = (&mut buffer[..words.len()], 0);
    buffer
        .iter_mut()
        .zip(words)
        .for_each(|(word, words)| *word = words.0[lane]);
    for run in buffer.chunk_by_mut(|one, other| (one ^ other) >> packing.suffix() == 0) {
        if run.len() <= SHORT_RUN {
            run.sort_unstable_by_key(|&word| (keys[packing.row_of(word)], word));
        } else {
            // Where an outlier has taken the prefix's bits, a run may be the whole lane.
            sorter.sort_tags(run, |word| keys[packing.row_of(word)])?;
        }
        for (place, &word) in run.iter().enumerate() {
            entries[at][lane] = word & ((1 << packing.level) - 1) | (TIED * u32::from(place > 0));
            row_at[at][lane] = packing.row_of(word) as u32;
            at += 1;
        }
    }
    Ok(())
}
