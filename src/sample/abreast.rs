//! Eight short datasets in indicator order, one in each lane of a vector.

use fearless_simd::{i64x8, prelude::*};

use super::{Positions, Sample, Ties};
use crate::input::Column;
use crate::order::across::{MARK, Network, transpose};
use crate::order::{Extent, Grid};
use crate::runtime::simd::{WIDTH, Words};

/// The rows at each level are counted in the bytes of one word.
pub const MOST_ROWS_ABREAST: usize = 255;
pub const MOST_LEVELS_ABREAST: usize = 8;

/// A word to sort is a prefix of the indicator, above the row's number, above its level.
const LEVEL_BITS: u32 = 3;
const SUFFIX_BITS: u32 = LEVEL_BITS + 8;

/// Levels are those that the eight hold between them.
pub struct Abreast {
    rows: usize,
    words: Box<[Words; 256]>,
    /// All ones at a position that ties with the one before. Only filled if `has_ties`.
    tied: Box<[Words; 256]>,
    has_ties: bool,
    /// The rows at each level, a byte each.
    pub sizes: Words,
    pub level_keys: Vec<i64>,
    ties: [Ties; WIDTH],
    own: [OwnLevels; WIDTH],
    indicator: Vec<i64>,
    lines: Vec<i64>,
    network: Network,
}

/// The levels that one lane holds.
#[derive(Default)]
struct OwnLevels {
    levels: [u8; MOST_LEVELS_ABREAST],
    sizes: [u32; MOST_LEVELS_ABREAST],
    count: usize,
}

impl Abreast {
    pub fn new(rows: usize) -> Self {
        let words = || Box::new([Words::default(); 256]);
        Self {
            rows,
            words: words(),
            tied: words(),
            has_ties: false,
            sizes: Words::default(),
            level_keys: Vec::with_capacity(MOST_LEVELS_ABREAST),
            ties: Default::default(),
            own: Default::default(),
            indicator: vec![0; WIDTH * rows],
            lines: vec![0; WIDTH * rows],
            network: Network::new(rows),
        }
    }

    /// Takes the eight datasets from `first` on. Tells whether they suit: none may miss a value, they
    /// may have few levels only, and no two values of an indicator may be all but equal.
    #[inline(always)]
    pub fn arrange<S: Simd>(
        &mut self,
        simd: S,
        indicator: &Column,
        outcome: &Column,
        first: usize,
    ) -> bool {
        if outcome.read_datasets(first, &mut self.lines)
            || !self.code_levels()
            || indicator.read_datasets(first, &mut self.indicator)
        {
            return false;
        }
        let exact = Grid::exact(Extent::of(&self.indicator).uncut());
        let grid = exact.coarsened(MARK.ilog2() - SUFFIX_BITS);
        for (word, &key) in self.lines.iter_mut().zip(&self.indicator) {
            *word |= MARK | (grid.slot(key) as i64) << SUFFIX_BITS;
        }
        transpose(simd, &self.lines, &mut self.words[..self.rows]);
        let (mut sizes, mut row) = (i64x8::splat(simd, 0), i64x8::splat(simd, 0));
        for words in &mut self.words[..self.rows] {
            sizes += i64x8::splat(simd, 1) << byte_of(level_of(words.get(simd)));
            *words = Words::of(words.get(simd) | row);
            row += 1 << LEVEL_BITS;
        }
        self.sizes = Words::of(sizes);
        self.network.sort(simd, &mut self.words);
        for (own, sizes) in self.own.iter_mut().zip(self.sizes.0) {
            let mut count = 0;
            for (level, &size) in sizes.to_le_bytes()[..self.level_keys.len()]
                .iter()
                .enumerate()
            {
                (own.levels[count], own.sizes[count]) = (level as u8, size.into());
                count += usize::from(size > 0);
            }
            own.count = count;
        }
        self.find_ties(simd);
        !self.has_ties || grid.is_as_fine_as(exact) || self.ties_are_exact(simd)
    }

    /// Turns the outcome's keys into levels.
    #[inline(always)]
    fn code_levels(&mut self) -> bool {
        let grid = Grid::exact(Extent::of(&self.lines));
        if grid.last >= u64::BITS.into() {
            return false;
        }
        let mut used = 0u64;
        for key in &mut self.lines {
            *key = grid.slot(*key) as i64;
            used |= 1 << (*key & 63);
        }
        if used.count_ones() as usize > MOST_LEVELS_ABREAST {
            return false;
        }
        self.level_keys.clear();
        self.level_keys.extend(
            (0..grid.slots())
                .filter(|slot| used >> slot & 1 == 1)
                .map(|slot| grid.key(slot)),
        );
        if self.level_keys.len() < grid.slots() {
            for slot in &mut self.lines {
                *slot = (used & !(u64::MAX << (*slot & 63))).count_ones().into();
            }
        }
        true
    }

    #[inline(always)]
    fn find_ties<S: Simd>(&mut self, simd: S) {
        let (words, zero) = (&self.words[..self.rows], i64x8::splat(simd, 0));
        let mut any = zero;
        for pair in words.windows(2) {
            any |= ties_with(pair[0].get(simd), pair[1].get(simd));
        }
        self.has_ties = any.simd_lt(0).any_true();
        self.ties = Default::default();
        if self.has_ties {
            for (pair, tied) in words.windows(2).zip(&mut self.tied[1..]) {
                *tied = Words::of(ties_with(pair[0].get(simd), pair[1].get(simd)));
            }
            for (lane, ties) in self.ties.iter_mut().enumerate() {
                let mut below = 0;
                for group in self.tied[..self.rows].chunk_by(|_, next| next.0[lane] != 0) {
                    ties.add(below, group.len(), self.rows);
                    below += group.len();
                }
            }
        }
    }

    /// Whether the neighbours that have one prefix also have one key.
    #[inline(always)]
    fn ties_are_exact<S: Simd>(&self, simd: S) -> bool {
        let (mut earlier, mut differences) = (i64x8::splat(simd, 0), i64x8::splat(simd, 0));
        for (words, tied) in self.words[..self.rows].iter().zip(&*self.tied) {
            let keys = i64x8::from_fn(
                simd,
                #[inline(always)]
                |lane| {
                    self.indicator
                        [lane * self.rows + usize::from((words.0[lane] >> LEVEL_BITS) as u8)]
                },
            );
            differences |= (keys ^ earlier) & tied.get(simd);
            earlier = keys;
        }
        differences.simd_eq(0).all_true()
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    #[inline(always)]
    pub fn level<S: Simd>(&self, simd: S, at: usize) -> i64x8<S> {
        level_of(self.words[at % 256].get(simd))
    }

    /// For each position, all ones in the lanes where it ties with the one before; `None` without ties.
    pub fn tied(&self) -> Option<&[Words]> {
        self.has_ties.then(|| &self.tied[..self.rows])
    }

    #[inline(always)]
    pub fn size<S: Simd>(&self, simd: S, level: usize) -> i64x8<S> {
        (self.sizes.get(simd) >> (8 * level as u32)) & 255
    }

    /// One lane's dataset, without its entries.
    #[inline(always)]
    pub fn sample(&self, lane: usize) -> Sample<'_> {
        let OwnLevels { sizes, count, .. } = &self.own[lane];
        Sample {
            rows: self.rows,
            ..Sample::new(&[], Positions::Rows, &sizes[..*count], self.ties[lane])
        }
    }

    /// The levels that a lane holds.
    #[inline(always)]
    pub fn levels_of(&self, lane: usize) -> &[u8] {
        &self.own[lane].levels
    }
}

#[inline(always)]
fn level_of<S: Simd>(words: i64x8<S>) -> i64x8<S> {
    words & ((1 << LEVEL_BITS) - 1)
}

/// The first bit of a level's byte.
#[inline(always)]
pub fn byte_of<S: Simd>(levels: i64x8<S>) -> i64x8<S> {
    levels << 3
}

#[inline(always)]
fn ties_with<S: Simd>(earlier: i64x8<S>, later: i64x8<S>) -> i64x8<S> {
    (earlier ^ later).simd_lt(1 << SUFFIX_BITS).to_vector()
}
