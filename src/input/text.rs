//! Numbers text labels in ascending order, without a Python string for each row.
//!
//! Labels are UTF-8, whose bytes sort as Python's strings do.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;

use crate::error::{Error, Result};
use crate::runtime::memory::{extend, prefetch, refill, reserve, zeroed};

/// Rows whose slots are fetched together.
const BATCH: usize = 64;
/// The bytes of a label that sort beside its code in one word.
const KEY_BYTES: usize = 12;

/// Finds each row's label by linear probing. Unlike the standard map's, its slots can be fetched
/// ahead.
pub struct TextCoder {
    /// Each row's, in the order in which the labels appeared.
    codes: Vec<u32>,
    /// A hash, and one more than its label's code; 0 if the slot is free.
    slots: Vec<[u32; 2]>,
    /// The labels end to end, where each starts, and where the last ends.
    bytes: Vec<u8>,
    offsets: Vec<usize>,
    state: RandomState,
}

impl TextCoder {
    pub fn new(rows: usize) -> Result<Self> {
        let mut codes = Vec::new();
        reserve(&mut codes, rows)?;
        Ok(Self {
            codes,
            slots: Vec::new(),
            bytes: Vec::new(),
            offsets: vec![0],
            state: RandomState::default(),
        })
    }

    /// Adds rows that are laid out as in Arrow: the row `i` is `offsets[i]..offsets[i + 1]`.
    pub fn add(&mut self, bytes: &[u8], offsets: &[i64]) -> Result<()> {
        let mut batch = [(&bytes[..0], 0); BATCH];
        for start in (0..offsets.len().saturating_sub(1)).step_by(BATCH) {
            self.make_room()?;
            let mut count = 0;
            for (row, ends) in batch.iter_mut().zip(offsets[start..].windows(2)) {
                let text = bytes.get(ends[0] as usize..ends[1] as usize);
                let (text, mut hasher) = (text.unwrap_or_default(), self.state.build_hasher());
                hasher.write(text);
                (*row, count) = ((text, hasher.finish() as u32), count + 1);
                prefetch(&raw const self.slots[self.home(row.1)], 1);
            }
            for &(text, hash) in &batch[..count] {
                let at = self.probe(hash, |code| self.label(code) == text);
                if self.slots[at][1] == 0 {
                    self.slots[at] = [hash, self.offsets.len() as u32];
                    (self.bytes.try_reserve(text.len())).or(Err(Error::OutOfMemory))?;
                    self.bytes.extend_from_slice(text);
                    self.offsets.push(self.bytes.len());
                }
                self.codes.push(self.slots[at][1] - 1);
            }
        }
        Ok(())
    }

    /// Each row's rank among the labels, and the codes of the labels in ascending order.
    pub fn ranks(&mut self) -> Result<(Vec<u32>, Vec<u32>)> {
        self.slots = Vec::new();
        let (count, mut words, mut order) = (self.labels(), Vec::new(), Vec::new());
        refill(&mut words, (0..count).map(|code| code as u128))?;
        self.sort(&mut words);
        extend(&mut order, words.iter().map(|&word| word as u32))?;
        let (mut ranks, mut codes) = (zeroed::<u32>(count)?, std::mem::take(&mut self.codes));
        for (rank, &code) in order.iter().enumerate() {
            ranks[code as usize] = rank as u32;
        }
        for code in &mut codes {
            *code = ranks[*code as usize];
        }
        Ok((codes, order))
    }

    pub fn labels(&self) -> usize {
        self.offsets.len() - 1
    }

    #[inline]
    pub fn label(&self, code: u32) -> &[u8] {
        &self.bytes[self.offsets[code as usize]..self.offsets[code as usize + 1]]
    }

    /// Sorts words whose low bits are codes: by the first bytes after those that all their labels
    /// share, and where those tie by the whole label.
    fn sort(&self, words: &mut [u128]) {
        let Some(first) = words.first().map(|&word| self.label(word as u32)) else {
            return;
        };
        let shared = words.iter().fold(usize::MAX, |shared, &word| {
            let pairs = first.iter().zip(self.label(word as u32)).take(shared);
            pairs.take_while(|(one, other)| one == other).count()
        });
        for word in &mut *words {
            let key = self.label(*word as u32)[shared..].iter().take(KEY_BYTES);
            *word |= (key.zip((0..128).step_by(8).rev()))
                .fold(0, |key, (&byte, shift)| key | u128::from(byte) << shift);
        }
        words.sort_unstable();
        for run in words.chunk_by_mut(|one, other| one >> 32 == other >> 32) {
            run.sort_unstable_by_key(|&word| self.label(word as u32));
        }
    }

    #[inline]
    fn home(&self, hash: u32) -> usize {
        hash as usize & (self.slots.len() - 1)
    }

    /// The first slot for this hash that is free, or holds a code that `is_it`.
    #[inline]
    fn probe(&self, hash: u32, is_it: impl Fn(u32) -> bool) -> usize {
        let mut at = self.home(hash);
        while let [other, taken @ (1..)] = self.slots[at]
            && !(other == hash && is_it(taken - 1))
        {
            at = (at + 1) & (self.slots.len() - 1);
        }
        at
    }

    /// For a batch of new labels, after which half the slots are still free.
    fn make_room(&mut self) -> Result<()> {
        reserve(&mut self.offsets, BATCH)?;
        let labels = self.offsets.len() + BATCH;
        if 2 * labels > self.slots.len() {
            let larger = zeroed((4 * labels).next_power_of_two())?;
            for slot in std::mem::replace(&mut self.slots, larger) {
                if slot[1] > 0 {
                    let at = self.probe(slot[0], |_| false);
                    self.slots[at] = slot;
                }
            }
        }
        Ok(())
    }
}
