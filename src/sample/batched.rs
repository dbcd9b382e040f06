//! Eight short datasets in indicator order, one in each lane of a vector.

use fearless_simd::{Bytes, SimdBase, SimdMask, u32x8};
use ndarray::ArrayView2;

use super::batched_order::{BatchedSorter, Index, Order, Packing};
use super::{Membership, Pooling, Rows, Runs, Sample, Ties};
use crate::error::Result;
use crate::input::{Column, Encoding, Selection, scale_of};
use crate::order::across::LONGEST;
use crate::order::{Codes, Extent, Grid, Sorter, TIED};
use crate::runtime::lanes::{Lanes, inlined};
use crate::runtime::memory::{cleared, refill, resized};
use crate::runtime::simd::{WIDTH, vectorized};
use crate::runtime::threads::Threads;

pub const MOST_BATCHED_ROWS: usize = LONGEST;
pub const MOST_BATCHED_LEVELS: usize = 16;
/// In longer clusters, a sweep is quicker than comparing the pairs.
const LONGEST_RUN: u32 = 24;

/// The columns of eight datasets, each as its lanes' keys end to end.
#[derive(Default)]
pub struct Batched {
    /// The positions: the rows of the longest dataset.
    len: usize,
    /// The rows that each lane was given, and those that it uses.
    pub given: [usize; WIDTH],
    pub sizes: [usize; WIDTH],
    /// The places of those, in a lane that leaves any out.
    used: [Vec<u32>; WIDTH],
    indicators: Vec<Vec<i64>>,
    outcome: Vec<i64>,
    pub level_keys: Vec<i64>,
    weights: Option<Weights>,
    pub cluster: Option<Labels>,
    pub strata: Option<Labels>,
    /// Whether the keys of the columns that all datasets share are still as they were read.
    are_intact: bool,
    /// Nonzero at each row to leave out.
    struck: Vec<i64>,
    /// The words to sort, but for their prefixes.
    words: Vec<u32>,
    network: BatchedSorter,
    /// One for each indicator.
    orders: Vec<Order>,
    /// If the clusters are taken as runs: the longest, and each row's level.
    longest_run: Option<usize>,
    level_of_row: Vec<Index>,
    sorter: Sorter,
}

#[derive(Default)]
struct Weights {
    keys: Vec<i64>,
    scaled: Vec<f64>,
    scales: [f64; WIDTH],
}

/// The clusters or the strata of each lane. Its padding has a code after theirs.
#[derive(Default)]
pub struct Labels {
    keys: Vec<i64>,
    codes: [Codes; WIDTH],
    /// Whether all lanes have the codes of the first, which are those of a column that all share.
    are_shared: bool,
    /// The rows of the longest, if the codes never fall from row to row.
    longest_run: Option<u32>,
    pub of_row: Vec<Index>,
    pub sizes: Vec<Index>,
}

impl Labels {
    /// Ascending.
    pub fn keys(&self, lane: usize) -> &[i64] {
        &self.codes[if self.are_shared { 0 } else { lane }]
            .distinct
            .keys
    }

    fn code(&mut self, sizes: [usize; WIDTH], len: usize, sorter: &mut Sorter) -> Result<()> {
        let column = Column::new(
            ArrayView2::from_shape((WIDTH, len), &self.keys).expect("it has a key for each place"),
        );
        for (lane, codes) in
            self.codes
                .iter_mut()
                .enumerate()
                .take(if self.are_shared { 1 } else { WIDTH })
        {
            codes.assign(
                column.view(
                    lane,
                    Selection::Span {
                        start: 0,
                        len: sizes[lane],
                    },
                ),
                sorter,
                Threads::ALONE,
            )?;
        }
        let slots = (0..WIDTH)
            .map(|lane| self.keys(lane).len() + usize::from(sizes[lane] < len))
            .max();
        let (of_row, counts) = (
            resized(&mut self.of_row, len)?,
            cleared(&mut self.sizes, slots.unwrap_or(0))?,
        );
        for lane in 0..WIDTH {
            let codes = &self.codes[if self.are_shared { 0 } else { lane }];
            let padding = (
                codes.distinct.sizes.len() as u32,
                (len - sizes[lane]) as u32,
            );
            let (rows, pads) = of_row.split_at_mut(sizes[lane]);
            rows.iter_mut()
                .zip(&codes.of_row)
                .for_each(|(slot, &code)| slot[lane] = code);
            for slot in pads {
                slot[lane] = padding.0;
            }
            let code_sizes = codes.distinct.sizes.iter().chain([&padding.1]);
            counts
                .iter_mut()
                .zip(code_sizes)
                .for_each(|(slot, &size)| slot[lane] = size);
        }
        let codes = &self.codes[..if self.are_shared { 1 } else { WIDTH }];
        let longest = codes.iter().flat_map(|codes| &codes.distinct.sizes).max();
        self.longest_run = longest
            .copied()
            .filter(|_| codes.iter().all(|codes| codes.of_row.is_sorted()));
        Ok(())
    }
}

/// The columns of a call that [`Batched::read`] takes.
pub struct Sources<'a> {
    pub indicators: &'a [Column<'a>],
    pub outcome: &'a Column<'a>,
    pub cluster: Option<&'a Column<'a>>,
    pub strata: Option<&'a Column<'a>>,
    pub weights: Option<&'a Column<'a>>,
    pub omit_missing: bool,
    pub takes_runs: bool,
}

impl Batched {
    /// Reads the eight datasets from `first` on, whose `rows` are these or else all. Tells
    /// whether they suit: they must have few levels, some rows each, and nothing to refuse.
    pub fn read(
        &mut self,
        sources: &Sources,
        first: usize,
        rows: Option<[Selection; WIDTH]>,
    ) -> Result<bool> {
        let whole = sources.outcome.rows();
        self.given = rows.map_or([whole; WIDTH], |rows| rows.map(|rows| rows.len(whole)));
        let len = self.given.into_iter().max().unwrap_or(0);
        (self.len, self.sizes) = (len, self.given);
        self.indicators
            .resize_with(sources.indicators.len(), Vec::new);
        let weights = sources
            .weights
            .map(|column| (column, &mut self.weights.get_or_insert_default().keys));
        let cluster = sources
            .cluster
            .map(|column| (column, &mut self.cluster.get_or_insert_default().keys));
        let strata = sources
            .strata
            .map(|column| (column, &mut self.strata.get_or_insert_default().keys));
        let mut columns: Vec<_> = weights.into_iter().chain(cluster).chain(strata).collect();
        columns.extend(
            [(sources.outcome, &mut self.outcome)]
                .into_iter()
                .chain(sources.indicators.iter().zip(&mut self.indicators)),
        );

        let are_intact = std::mem::take(&mut self.are_intact);
        let (struck, mut any_struck) = (resized(&mut self.struck, WIDTH * len)?, false);
        for (at, (column, keys)) in columns.iter_mut().enumerate() {
            if are_intact && column.is_shared() {
                continue;
            }
            let keys = resized(keys, WIDTH * len)?;
            let mut is_missing = rows.is_none() && column.read_datasets(first, keys);
            for (lane, (keys, &rows)) in keys.chunks_mut(len).zip(rows.iter().flatten()).enumerate()
            {
                let (values, padding) = keys.split_at_mut(self.given[lane]);
                is_missing |= column.view(first + lane, rows).read(0, values).is_err();
                padding.fill(values[0]);
            }
            if is_missing && !sources.omit_missing {
                return Ok(false);
            }
            let no_weight =
                (at == 0 && sources.weights.is_some()).then(|| zero_key(column.encoding()));
            for unwanted in no_weight
                .into_iter()
                .chain(is_missing.then(|| column.missing_key()))
            {
                if vectorized!(
                    keys.iter()
                        .fold(0, |any, &key| any | i64::from(key == unwanted))
                        != 0
                ) {
                    let kept = i64::from(std::mem::replace(&mut any_struck, true));
                    vectorized!(for (struck, &key) in struck.iter_mut().zip(&*keys) {
                        *struck = *struck & kept | i64::from(key == unwanted);
                    });
                }
            }
        }
        for (lane, struck) in struck.chunks(len).enumerate().filter(|_| any_struck) {
            let (used, mut count) = (resized(&mut self.used[lane], self.given[lane])?, 0);
            for (place, &struck) in struck[..used.len()].iter().enumerate() {
                used[count] = place as u32;
                count += usize::from(struck == 0);
            }
            if count == 0 {
                return Ok(false);
            }
            self.sizes[lane] = count;
            for (_, keys) in columns.iter_mut().filter(|_| count < self.given[lane]) {
                let keys = &mut keys[lane * len..][..len];
                used[..count]
                    .iter()
                    .enumerate()
                    .for_each(|(at, &place)| keys[at] = keys[place as usize]);
                let any = keys[0];
                keys[count..].fill(any);
            }
        }

        self.are_intact = rows.is_none() && !any_struck;
        self.code_labels(sources)?;
        self.order(sources)
    }

    /// Sorts the rows that were read. Tells whether their weights and levels suit.
    fn order(&mut self, sources: &Sources) -> Result<bool> {
        let are_weights = sources
            .weights
            .map_or(Ok(true), |column| self.scale_weights(column.encoding()))?;
        resized(&mut self.words, WIDTH * self.len)?;
        let Some(packing) = vectorized!(self.make_words()).filter(|_| are_weights) else {
            return Ok(false);
        };
        self.orders
            .resize_with(sources.indicators.len(), Order::default);
        let may_run = sources.takes_runs && self.weights.is_none() && self.strata.is_none();
        let longest = self
            .cluster
            .as_ref()
            .and_then(|clusters| clusters.longest_run);
        self.longest_run = longest
            .filter(|&rows| may_run && rows <= LONGEST_RUN)
            .map(|rows| rows as usize);
        let mut levels = resized(
            &mut self.level_of_row,
            self.longest_run.map_or(0, |_| self.len),
        )?;
        for (keys, order) in self.indicators.iter().zip(&mut self.orders) {
            self.network.sort(
                (keys, &self.words),
                packing,
                self.sizes,
                order,
                std::mem::take(&mut levels),
            )?;
            if let (Some(clusters), None) = (&self.cluster, self.longest_run) {
                self.network.regroup(&clusters.of_row, packing, order)?;
            }
        }
        Ok(true)
    }

    fn code_labels(&mut self, sources: &Sources) -> Result<()> {
        for (labels, column) in [
            (&mut self.cluster, sources.cluster),
            (&mut self.strata, sources.strata),
        ] {
            if let (Some(labels), Some(column)) = (labels, column) {
                let are_shared = column.is_shared() && self.are_intact;
                if !(std::mem::replace(&mut labels.are_shared, are_shared) && are_shared) {
                    labels.code(self.sizes, self.len, &mut self.sorter)?;
                }
            }
        }
        Ok(())
    }

    pub fn membership(&self, indicator: usize) -> Membership<'_, Index> {
        let Order {
            row_at, regrouped, ..
        } = &self.orders[indicator];
        match (self.longest_run, &self.cluster) {
            (Some(longest), Some(clusters)) => Membership::Runs(Runs {
                longest,
                row_at,
                ids: &clusters.of_row,
                levels: &self.level_of_row,
            }),
            _ => Membership::Regrouped(regrouped),
        }
    }

    /// The places of a lane's rows among those that it was given.
    pub fn used(&self, lane: usize) -> Selection<'_> {
        if self.sizes[lane] < self.given[lane] {
            Selection::Listed(&self.used[lane][..self.sizes[lane]])
        } else {
            Selection::All
        }
    }

    pub fn positions(&self) -> usize {
        self.len
    }

    /// Tells whether all are finite and above 0.
    fn scale_weights(&mut self, encoding: Encoding) -> Result<bool> {
        let Weights {
            keys,
            scaled,
            scales,
        } = self.weights.get_or_insert_default();
        let lanes = resized(scaled, keys.len())?
            .chunks_mut(self.len)
            .zip(keys.chunks(self.len));
        let mut are_weights = true;
        vectorized!(for (lane, (scaled, keys)) in lanes.enumerate() {
            let (least, most) = keys
                .iter()
                .fold((i64::MAX, i64::MIN), |(least, most), &key| {
                    (least.min(key), most.max(key))
                });
            are_weights &= encoding.number(least) > 0.0 && encoding.number(most).is_finite();
            let scale = scale_of(encoding.number(most).abs().min(f64::MAX));
            for (weight, &key) in scaled.iter_mut().zip(keys) {
                *weight = encoding.number(key) * scale;
            }
            scaled[self.sizes[lane]..].fill(0.0);
            scales[lane] = scale;
        });
        Ok(are_weights)
    }

    /// `None` unless the levels are few, and lie on a small grid.
    #[inline(always)]
    fn make_words(&mut self) -> Option<Packing> {
        // Small codes, the usual outcome, are their own slots.
        let are_codes = (0..64).contains(&self.outcome.iter().fold(0, |bits, key| bits | key));
        let grid = Grid::exact(if are_codes {
            Extent::of(&[0, 1, 63])
        } else {
            Extent::of(&self.outcome)
        });
        if grid.last >= u64::BITS.into() {
            return None;
        }
        let (slots, mut held) = (self.words.iter_mut().zip(&self.outcome), 0u64);
        let mut note = inlined!(|word: &mut u32, slot: u64| {
            *word = slot as u32;
            held |= 1 << (slot & 63);
        });
        if are_codes {
            slots.for_each(inlined!(|(word, &key)| note(word, key as u64)));
        } else {
            slots.for_each(inlined!(|(word, &key)| note(word, grid.slot(key))));
        }
        if held.count_ones() as usize > MOST_BATCHED_LEVELS {
            return None;
        }
        let mut level_of_slot = [0; 64];
        self.level_keys.clear();
        for slot in (0..=held.ilog2() as usize).filter(|slot| held >> slot & 1 == 1) {
            level_of_slot[slot] = self.level_keys.len() as u32;
            self.level_keys.push(grid.key(slot));
        }
        if held.trailing_ones() < held.count_ones() {
            for slot in &mut self.words {
                *slot = level_of_slot[*slot as usize % 64];
            }
        }
        let strata = self.strata.as_ref().filter(|strata| strata.sizes.len() > 1);
        let packing = Packing::new(
            self.level_keys.len(),
            self.len,
            strata.map_or(1, |strata| strata.sizes.len()),
        );
        for (lane, words) in self.words.chunks_mut(self.len).enumerate() {
            for (row, word) in (0..).zip(&mut *words) {
                *word |= row << packing.level;
            }
            for (word, stratum) in words
                .iter_mut()
                .zip(strata.map_or(&[][..], |strata| &strata.of_row))
            {
                *word |= stratum[lane] << (u32::BITS - packing.stratum);
            }
            // Padding comes last by its rows' numbers, among all that have the highest prefix.
            for word in &mut words[self.sizes[lane]..] {
                *word |= u32::MAX << (packing.level + packing.row);
            }
        }
        Some(packing)
    }

    /// One indicator's sample, and the row at each position. The indicators must come in turn.
    pub fn sample<'a, T: Lanes<Index = Index>>(
        &'a self,
        zero: T,
        indicator: usize,
        sorted: &'a mut Sorted<T>,
    ) -> Result<(Sample<'a, T>, &'a [Index])> {
        let (
            Sorted {
                stratum_at,
                sizes,
                counts,
                weights,
            },
            Order {
                entries, row_at, ..
            },
        ) = (sorted, &self.orders[indicator]);
        let (len, levels, is_padded) = (
            self.len,
            self.level_keys.len(),
            self.sizes != [self.len; WIDTH],
        );
        zero.run(inlined!(|| {
            let n = zero.by_lane(inlined!(|lane| self.sizes[lane] as f64));
            if indicator == 0 {
                for (level, sizes) in (0..).zip(cleared(sizes, levels)?) {
                    let mut at_level = count_level(entries, level);
                    // Padding stands at the first level.
                    for (lane, count) in at_level.iter_mut().enumerate().filter(|_| level == 0) {
                        *count -= (len - self.sizes[lane]) as u32;
                    }
                    *sizes = at_level;
                }
                for (at, count) in zero
                    .resized(counts, if is_padded { len } else { 0 })?
                    .iter_mut()
                    .enumerate()
                {
                    *count = zero.splat(1.0).only_if(n.is_above(at as f64));
                }
                // Strata stand in order, so each has the same positions under any indicator.
                if let Some(strata) = &self.strata {
                    refill(
                        stratum_at,
                        row_at.iter().map(|row| {
                            std::array::from_fn(|lane| strata.of_row[row[lane] as usize][lane])
                        }),
                    )?;
                }
            }
            let mut weight_scale = zero.splat(1.0);
            if let Some(Weights { scaled, scales, .. }) = &self.weights {
                for (weight, row) in zero.resized(weights, len)?.iter_mut().zip(row_at) {
                    *weight =
                        zero.by_lane(inlined!(|lane| scaled[lane * len + row[lane] as usize]));
                }
                weight_scale = zero.by_lane(inlined!(|lane| scales[lane]));
            }
            let (counts, weights) = (
                is_padded.then_some(&**counts),
                self.weights.as_ref().map(|_| &**weights),
            );
            let rows = Rows {
                zero,
                entries,
                masses: weights.or(counts),
                segments: self.strata.as_ref().map(|_| &**stratum_at),
                levels,
            };
            let ties = Ties::of(&rows, None, n, Threads::ALONE)?;
            Ok((
                Sample {
                    rows,
                    counts,
                    weights,
                    weight_scale,
                    sizes,
                    n,
                    ties,
                    pooling: Pooling::Pairs,
                },
                &**row_at,
            ))
        }))
    }
}

/// The entries of each lane that are at a level.
fn count_level(entries: &[Index], level: u32) -> Index {
    vectorized!(simd => {
        let mut counts = u32x8::splat(simd, 0);
        for entry in entries {
            counts -= (u32x8::load_array_ref(simd, entry) & !TIED).simd_eq(level).to_vector().bitcast::<u32x8<_>>();
        }
        counts.to_array()
    })
}

fn zero_key(encoding: Encoding) -> i64 {
    if encoding == Encoding::Unsigned64 {
        i64::MIN
    } else {
        0
    }
}

/// What [`Batched`] makes of one indicator, by position.
pub struct Sorted<T> {
    stratum_at: Vec<Index>,
    counts: Vec<T>,
    weights: Vec<T>,
    /// By level.
    sizes: Vec<Index>,
}

impl<T> Default for Sorted<T> {
    fn default() -> Self {
        Self {
            stratum_at: Vec::new(),
            counts: Vec::new(),
            weights: Vec::new(),
            sizes: Vec::new(),
        }
    }
}
