//! Eight short datasets in indicator order, one in each lane of a vector.

use fearless_simd::{Bytes, SimdBase, SimdMask, SimdSplit, i64x8, u32x8, u32x16};
use ndarray::ArrayView2;

use super::{Pooling, Regrouped, Rows, Sample, Ties};
use crate::error::Result;
use crate::input::{Column, Encoding, Selection, scale_of};
use crate::order::across::{LONGEST, MARK, Network, order_marked, transpose};
use crate::order::{Codes, Extent, Grid, Sorter, TIED};
use crate::runtime::lanes::{Indices, Lanes, inlined};
use crate::runtime::memory::{cleared, refill, resized};
use crate::runtime::simd::{WIDTH, Words, vectorized};
use crate::runtime::threads::Team;

pub const MOST_BATCHED_ROWS: usize = LONGEST;
pub const MOST_BATCHED_LEVELS: usize = 1 << LEVEL_BITS;

/// A word to sort is a row's stratum, above a prefix of the indicator, above the row's number, above
/// its level. Padding is a stratum after all others.
const LEVEL_BITS: u32 = 4;
const SUFFIX_BITS: u32 = LEVEL_BITS + LONGEST.ilog2();

type Index = [u32; WIDTH];

#[derive(Clone, Copy, bytemuck::Zeroable)]
#[repr(align(32))]
struct Narrow(Index);

/// The columns of eight datasets, each as its lanes' keys end to end.
#[derive(Default)]
pub struct Batched {
    /// The positions: the rows of the longest dataset, or a few more.
    len: usize,
    /// The rows that each lane was given, and those that it uses.
    pub given: [usize; WIDTH],
    pub sizes: [usize; WIDTH],
    /// The places of those, in a lane that leaves any out.
    used: [Vec<u32>; WIDTH],
    indicators: Vec<Vec<i64>>,
    /// First the outcome's keys, and then the words' strata and levels.
    suffixes: Vec<i64>,
    pub level_keys: Vec<i64>,
    weights: Option<Weights>,
    pub cluster: Option<Labels>,
    pub strata: Option<Labels>,
    prefix_bits: u32,
    lines: Vec<i64>,
    words: Vec<Words>,
    /// For each indicator, the entry and the row at each position.
    orders: Vec<[Vec<Index>; 2]>,
    /// The same, by cluster.
    pub regrouped: Vec<Regrouped<Index>>,
    narrow_words: Vec<Narrow>,
    /// By length.
    networks: Vec<Network>,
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
                column.lane(
                    lane,
                    Selection::Span {
                        start: 0,
                        len: sizes[lane],
                    },
                ),
                sorter,
                Team::ALONE,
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
            let own = codes.distinct.sizes.iter().chain([&padding.1]);
            counts
                .iter_mut()
                .zip(own)
                .for_each(|(slot, &size)| slot[lane] = size);
        }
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
}

impl Batched {
    /// Reads the eight datasets from `first` on, whose `rows` are these or else whole lines. Tells
    /// whether they suit: they must have few levels, some rows each, and nothing to refuse.
    pub fn read(
        &mut self,
        sources: &Sources,
        first: usize,
        rows: Option<[Selection; WIDTH]>,
    ) -> Result<bool> {
        let whole = sources.outcome.rows();
        self.given = rows.map_or([whole; WIDTH], |rows| rows.map(|rows| rows.len(whole)));
        let longest = self.given.into_iter().max().unwrap_or(0);
        // Few lengths need few networks.
        let len = if rows.is_some() {
            longest.next_multiple_of(4)
        } else {
            longest
        };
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
            [(sources.outcome, &mut self.suffixes)]
                .into_iter()
                .chain(sources.indicators.iter().zip(&mut self.indicators)),
        );

        // Nonzero at each row to leave out.
        let (struck, mut any_struck) = (resized(&mut self.lines, WIDTH * len)?, false);
        for (at, (column, keys)) in columns.iter_mut().enumerate() {
            let keys = resized(keys, WIDTH * len)?;
            let mut is_missing = rows.is_none() && column.read_datasets(first, keys);
            for (lane, (keys, &rows)) in keys.chunks_mut(len).zip(rows.iter().flatten()).enumerate()
            {
                let (own, padding) = keys.split_at_mut(self.given[lane]);
                is_missing |= column.lane(first + lane, rows).read(0, own).is_err();
                padding.fill(own[0]);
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

        self.code_labels(sources, rows.is_none() && !any_struck)?;
        let are_weights = sources
            .weights
            .map_or(Ok(true), |column| self.scale_weights(column.encoding()))?;
        let mut suits = are_weights && vectorized!(self.make_suffixes());
        self.orders
            .resize_with(sources.indicators.len(), Default::default);
        for indicator in 0..sources.indicators.len() {
            suits = suits && self.sort(indicator)?;
            if suits && self.cluster.is_some() {
                self.regroup(indicator)?;
            }
        }
        Ok(suits)
    }

    /// With `are_whole`, every lane has all rows of its line.
    fn code_labels(&mut self, sources: &Sources, are_whole: bool) -> Result<()> {
        for (labels, column) in [
            (&mut self.cluster, sources.cluster),
            (&mut self.strata, sources.strata),
        ] {
            if let (Some(labels), Some(column)) = (labels, column) {
                let are_shared = column.is_shared() && are_whole;
                if !(std::mem::replace(&mut labels.are_shared, are_shared) && are_shared) {
                    labels.code(self.sizes, self.len, &mut self.sorter)?;
                }
            }
        }
        Ok(())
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

    /// Tells whether the levels are few, and lie on a small grid.
    #[inline(always)]
    fn make_suffixes(&mut self) -> bool {
        let (grid, keys) = (Grid::exact(Extent::of(&self.suffixes)), &mut *self.suffixes);
        if grid.last >= u64::BITS.into() {
            return false;
        }
        let mut held = 0u64;
        for key in &mut *keys {
            *key = grid.slot(*key) as i64;
            held |= 1 << (*key & 63);
        }
        if held.count_ones() as usize > MOST_BATCHED_LEVELS {
            return false;
        }
        let mut level_of_slot = [0; 64];
        self.level_keys.clear();
        for slot in (0..grid.slots()).filter(|slot| held >> slot & 1 == 1) {
            level_of_slot[slot] = self.level_keys.len() as i64;
            self.level_keys.push(grid.key(slot));
        }
        if self.level_keys.len() < grid.slots() {
            for slot in &mut *keys {
                *slot = level_of_slot[*slot as usize % 64];
            }
        }
        let padding = self.strata.as_ref().map_or(1, |strata| strata.sizes.len());
        let shift = MARK.ilog2() - padding.ilog2() - 1;
        self.prefix_bits = shift - SUFFIX_BITS;
        for (lane, words) in keys.chunks_mut(self.len).enumerate() {
            if let Some(strata) = &self.strata {
                for (word, strata) in words.iter_mut().zip(&strata.of_row) {
                    *word |= i64::from(strata[lane]) << shift;
                }
            }
            // Padding has no level, and its prefixes must not tie.
            for (row, word) in (0..).zip(&mut words[self.sizes[lane]..]) {
                *word = (padding as i64) << shift | row << SUFFIX_BITS;
            }
        }
        true
    }

    /// Sorts by one indicator. Tells whether it suits: no two of its values may be all but equal.
    fn sort(&mut self, indicator: usize) -> Result<bool> {
        let len = self.len;
        self.networks
            .resize_with(self.networks.len().max(len + 1), Network::default);
        if self.networks[len].is_empty() {
            self.networks[len] = Network::new(len);
        }
        let words: &mut [Words; LONGEST] = resized(&mut self.words, LONGEST)?
            .try_into()
            .expect("it has that length");
        let [entries, row_at] = &mut self.orders[indicator];
        let (entries, row_at) = (resized(entries, len)?, resized(row_at, len)?);
        let keys = &*self.indicators[indicator];
        Ok(vectorized!(simd => {
            let exact = Grid::exact(Extent::of(keys).uncut());
            let grid = exact.coarsened(self.prefix_bits);
            for ((word, &suffix), &key) in self.lines.iter_mut().zip(&self.suffixes).zip(keys) {
                *word = suffix | (grid.slot(key) as i64) << SUFFIX_BITS;
            }
            for (lane, &size) in self.sizes.iter().enumerate().filter(|&(_, &size)| size < len) {
                let padding = lane * len + size..(lane + 1) * len;
                self.lines[padding.clone()].copy_from_slice(&self.suffixes[padding]);
            }
            transpose(simd, &self.lines, &mut words[..len]);
            let mut row = i64x8::splat(simd, MARK);
            for words in &mut words[..len] {
                *words = Words::of(words.get(simd) | row);
                row += 1 << LEVEL_BITS;
            }
            self.networks[len].sort(words, inlined!(|one, other| order_marked(simd, one, other)));
            let (mut earlier, mut flags) = (i64x8::splat(simd, 0), 0);
            for ((words, entry), row) in words.iter().zip(&mut *entries).zip(&mut *row_at) {
                let tied = (words.get(simd) ^ earlier).simd_lt(1 << SUFFIX_BITS);
                let low = words.get(simd) & ((1 << SUFFIX_BITS) - 1) | (tied.to_vector() & i64::from(TIED));
                let (first, second) = low.bitcast::<u32x16<_>>().split();
                let low = first.unzip_low(second);
                *entry = (low & (TIED | ((1 << LEVEL_BITS) - 1))).to_array();
                *row = ((low & !TIED) >> LEVEL_BITS).to_array();
                (earlier, flags) = (words.get(simd), flags | tied.to_bitmask());
            }
            // Neighbours that have one prefix must also have one key.
            let mut differences = 0;
            for lane in (0..WIDTH).filter(|lane| flags >> lane & 1 == 1 && !grid.is_as_fine_as(exact)) {
                let (keys, mut earlier) = (&keys[lane * len..][..len], 0);
                for (entry, row) in entries.iter().zip(&*row_at) {
                    let key = keys[row[lane] as usize];
                    differences |= (key ^ std::mem::replace(&mut earlier, key)) & i64::from(entry[lane] as i32 >> 31);
                }
            }
            differences == 0
        }))
    }

    /// Sorts one indicator's positions by their clusters.
    fn regroup(&mut self, indicator: usize) -> Result<()> {
        const BITS: u32 = LONGEST.ilog2();
        self.regrouped
            .resize_with(self.orders.len(), Regrouped::default);
        let (
            Regrouped {
                of_position,
                positions,
                ids,
            },
            len,
        ) = (&mut self.regrouped[indicator], self.len);
        let (of_position, positions, ids) = (
            resized(of_position, len)?,
            resized(positions, len)?,
            resized(ids, len)?,
        );
        let words: &mut [Narrow; LONGEST] = resized(&mut self.narrow_words, LONGEST)?
            .try_into()
            .expect("it has that length");
        let (of_row, row_at) = (
            self.cluster
                .as_ref()
                .map_or(&[][..], |labels| &labels.of_row),
            &self.orders[indicator][1],
        );
        vectorized!(simd => {
            let load = inlined!(|word: Index| u32x8::load_array(simd, word));
            for (at, (cluster, &row)) in of_position.iter_mut().zip(row_at).enumerate() {
                *cluster = Index::gather(of_row, row);
                words[at] = Narrow((load(*cluster) << BITS | at as u32).to_array());
            }
            self.networks[len].sort(words, inlined!(|Narrow(one), Narrow(other)| {
                [Narrow(load(one).min(load(other)).to_array()), Narrow(load(one).max(load(other)).to_array())]
            }));
            for ((position, id), &Narrow(word)) in positions.iter_mut().zip(ids).zip(&*words) {
                (*position, *id) = ((load(word) & ((1 << BITS) - 1)).to_array(), (load(word) >> BITS).to_array());
            }
        });
        Ok(())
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
            [entries, row_at],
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
                    let mut found = count_level(entries, level);
                    // Padding stands at the first level.
                    for (lane, found) in found.iter_mut().enumerate().filter(|_| level == 0) {
                        *found -= (len - self.sizes[lane]) as u32;
                    }
                    *sizes = found;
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
            let ties = Ties::of(&rows, None, n, Team::ALONE)?;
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
