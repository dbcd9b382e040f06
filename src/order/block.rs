//! Sorts as many keys as fit in cache.
//!
//! Each key becomes one 32-bit word, a prefix of the key above the key's index, and the network
//! sorts the words. Only neighbours with equal prefixes need a look at their whole keys.

use std::ops::Range;

use fearless_simd::{prelude::*, u32x16};

use super::TIED;
use super::grid::{Extent, Grid};
use super::network::{self, WIDEST};
use crate::error::Result;
use crate::runtime::memory::{line_aligned, line_slack, refill, resized};
use crate::runtime::simd::vectorized;

/// Past this many keys, the index leaves too few bits for the prefix.
const MOST_PACKED: usize = 1 << 17;

/// Runs of equal prefixes up to this length are put right by comparing keys.
pub const SHORT_RUN: usize = 12;

/// Keys, and the tag that each carries through the sort.
#[derive(Default)]
pub struct Block {
    pub keys: Vec<i64>,
    pub tags: Vec<u32>,
    words: Vec<u32>,
    /// Sorts a long run of equal prefixes, on a finer grid of its own.
    finer: Option<Box<Block>>,
}

/// What lies below the prefix in a word.
#[derive(Clone, Copy)]
struct Packing {
    suffix: u32,
    tag_bits: u32,
}

impl Packing {
    #[inline(always)]
    fn index(self, word: u32) -> usize {
        ((word & self.suffix) >> self.tag_bits) as usize
    }
}

impl Block {
    /// Writes the tags in key order, with [`TIED`] where a key equals the one before. Stable.
    pub fn sort(&mut self, sorted: &mut [u32]) -> Result<()> {
        if sorted.is_empty() {
            return Ok(());
        }
        vectorized!(simd => self.sort_with(simd, sorted))
    }

    #[inline(always)]
    fn sort_with<S: Simd>(&mut self, simd: S, sorted: &mut [u32]) -> Result<()> {
        let len = sorted.len();
        let (keys, tags) = (&self.keys[..len], &self.tags[..len]);
        let grid = Grid::exact(Extent::of(keys));
        if grid.last == 0 {
            write_ties(tags, sorted);
            return Ok(());
        }
        let padded = len.next_multiple_of(WIDEST);
        let words = resized(&mut self.words, padded + 1 + line_slack::<u32>())?;
        let words = line_aligned(words, padded + 1);
        if len > MOST_PACKED {
            (0..)
                .zip(&mut *words)
                .for_each(|(index, word)| *word = index);
            sort_by_keys(
                keys,
                tags,
                &mut words[..len],
                Packing {
                    suffix: u32::MAX,
                    tag_bits: 0,
                },
                sorted,
            );
            return Ok(());
        }

        let index_bits = padded.next_power_of_two().ilog2();
        // Small tags ride along below the index, which saves looking them up afterwards.
        let tags_used = tags.iter().fold(0, |used, tag| used | tag);
        let tag_bits = if tags_used < 8 && index_bits <= 8 {
            3
        } else {
            0
        };
        let packing = Packing {
            tag_bits,
            suffix: (1 << (index_bits + tag_bits)) - 1,
        };
        let tag_mask = (1 << tag_bits) - 1;
        let grid = grid.coarsened(u32::BITS - index_bits - tag_bits);
        words[padded - WIDEST..padded].fill(u32::MAX);
        for (index, ((word, &key), tag)) in words.iter_mut().zip(keys).zip(tags).enumerate() {
            *word = ((grid.slot(key) as u32) << index_bits | index as u32) << tag_bits
                | (tag & tag_mask);
        }
        network::sort(simd, &mut words[..padded]);
        if tag_bits > 0 {
            for (tag, word) in sorted.iter_mut().zip(&*words) {
                *tag = word & tag_mask;
            }
        } else {
            for (tag, &word) in sorted.iter_mut().zip(&*words) {
                *tag = tags[packing.index(word).min(len - 1)];
            }
        }

        let mut settled = 0;
        for start in (0..padded).step_by(WIDEST) {
            let these = u32x16::from_slice(simd, &words[start..][..WIDEST]);
            let next = u32x16::from_slice(simd, &words[start + 1..][..WIDEST]);
            let mut shared_prefixes = (these ^ next).simd_le(packing.suffix).to_bitmask();
            shared_prefixes &= (1 << (len - 1 - start).min(WIDEST)) - 1;
            if shared_prefixes.count_ones() > 3 && start >= settled && start + WIDEST < len {
                let (words, sorted) = (
                    &words[start..][..=WIDEST],
                    &mut sorted[start + 1..][..WIDEST],
                );
                if mark_ties(keys, words, packing, sorted) {
                    continue;
                }
            }
            while shared_prefixes != 0 {
                let at = start + 1 + shared_prefixes.trailing_zeros() as usize;
                shared_prefixes &= shared_prefixes - 1;
                if at < settled {
                    continue;
                }
                let [earlier, later] = [at - 1, at].map(|at| keys[packing.index(words[at])]);
                sorted[at] |= if earlier == later { TIED } else { 0 };
                if earlier > later {
                    let run = run_around(&words[..len], at, packing);
                    settled = run.end;
                    let (words, sorted) = (&mut words[run.clone()], &mut sorted[run]);
                    repair(keys, tags, words, packing, sorted, &mut self.finer)?;
                }
            }
        }
        Ok(())
    }
}

/// Writes tags whose keys are all equal.
#[inline(always)]
fn write_ties(tags: &[u32], sorted: &mut [u32]) {
    for (slot, tag) in sorted.iter_mut().zip(tags) {
        *slot = tag | TIED;
    }
    sorted[0] = tags[0];
}

/// Marks each tie among the words after the first, without a branch. Tells whether the words are
/// in key order; if not, a repair must follow, which also rewrites the marks.
#[inline(always)]
fn mark_ties(keys: &[i64], words: &[u32], packing: Packing, sorted: &mut [u32]) -> bool {
    let (mut earlier, mut in_order) = (keys[packing.index(words[0])], true);
    for (tag, &word) in sorted.iter_mut().zip(&words[1..]) {
        let later = keys[packing.index(word)];
        *tag |= u32::from(earlier == later) * TIED;
        in_order &= earlier <= later;
        earlier = later;
    }
    in_order
}

/// The words that share the prefix of the one `at`.
fn run_around(words: &[u32], at: usize, packing: Packing) -> Range<usize> {
    let shares_prefix = |word: &&u32| *word ^ words[at] <= packing.suffix;
    let before = words[..at].iter().rev().take_while(shares_prefix).count();
    at - before..at + words[at..].iter().take_while(shares_prefix).count()
}

#[inline(never)]
fn repair(
    keys: &[i64],
    tags: &[u32],
    words: &mut [u32],
    packing: Packing,
    sorted: &mut [u32],
    finer: &mut Option<Box<Block>>,
) -> Result<()> {
    if words.len() <= SHORT_RUN {
        sort_by_keys(keys, tags, words, packing, sorted);
        return Ok(());
    }
    let finer = finer.get_or_insert_default();
    let indices = words.iter().map(|&word| packing.index(word));
    refill(&mut finer.keys, indices.clone().map(|index| keys[index]))?;
    refill(&mut finer.tags, indices.map(|index| tags[index]))?;
    finer.sort(sorted)
}

fn sort_by_keys(
    keys: &[i64],
    tags: &[u32],
    words: &mut [u32],
    packing: Packing,
    sorted: &mut [u32],
) {
    words.sort_unstable_by_key(|&word| (keys[packing.index(word)], word));
    let mut previous = None;
    for (slot, word) in sorted.iter_mut().zip(words) {
        let index = packing.index(*word);
        let tied = previous.replace(keys[index]) == Some(keys[index]);
        *slot = tags[index] | if tied { TIED } else { 0 };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Only a sample that misjudges its data badly makes a bucket this large.
    #[test]
    fn both_sides_of_the_limit_on_packing() {
        for len in [MOST_PACKED, MOST_PACKED + 1] {
            let key = |row: u32| i64::from(row).wrapping_mul(0x1E37_79B9_7F4A_7C15) >> 47;
            let tags: Vec<u32> = (0..len as u32).collect();
            let keys = tags.iter().map(|&row| key(row)).collect();
            let (mut expected, mut sorted) = (tags.clone(), vec![0; len]);
            expected.sort_by_key(|&row| key(row));
            for at in (1..len).rev() {
                expected[at] |= if key(expected[at]) == key(expected[at - 1]) {
                    TIED
                } else {
                    0
                };
            }
            Block {
                keys,
                tags,
                ..Block::default()
            }
            .sort(&mut sorted)
            .unwrap();
            assert!(sorted == expected);
        }
    }
}
