//! Numbers text labels in ascending order, without a Python string for each row.

use std::array::from_fn;
use std::borrow::Cow;
use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;

use crate::error::{Error, Result};
use crate::runtime::memory::{extend, prefetch, refill, reserve, zeroed};
use crate::runtime::threads::{BLOCK, Team};

/// Rows whose slots are fetched together.
const BATCH: usize = 64;

/// Strings of UTF-8 end to end, as Arrow lays them out. Their bytes sort as Python's strings do.
pub struct Texts<'a> {
    pub bytes: Cow<'a, [u8]>,
    /// Where each starts, and where the last ends.
    pub offsets: Cow<'a, [i64]>,
}

pub struct CodedText {
    pub codes: Vec<u32>,
    /// Ascending.
    pub labels: Texts<'static>,
}

impl Default for Texts<'_> {
    fn default() -> Self {
        Self {
            bytes: Cow::default(),
            offsets: Cow::Borrowed(&[0]),
        }
    }
}

impl Texts<'_> {
    pub fn count(&self) -> usize {
        self.offsets.len().saturating_sub(1)
    }

    pub fn get(&self, at: usize) -> &[u8] {
        let span = self.offsets[at] as usize..self.offsets[at + 1] as usize;
        self.bytes.get(span).unwrap_or_default()
    }

    pub fn push(&mut self, text: &[u8]) -> Result<()> {
        let (bytes, offsets) = (self.bytes.to_mut(), self.offsets.to_mut());
        bytes.try_reserve(text.len()).or(Err(Error::OutOfMemory))?;
        bytes.extend_from_slice(text);
        reserve(offsets, 1)?;
        offsets.push(bytes.len() as i64);
        Ok(())
    }

    pub fn coded(&self, team: Team) -> Result<CodedText> {
        let (mut codes, mut table) = (zeroed::<u32>(self.count())?, Table::default());
        let state = RandomState::default();
        for (batch, codes) in codes.chunks_mut(BATCH).enumerate() {
            if batch % (BLOCK / BATCH) == 0 {
                team.check()?;
            }
            table.make_room()?;
            let mut rows = [(&[][..], 0); BATCH];
            for (at, row) in rows[..codes.len()].iter_mut().enumerate() {
                let (text, mut hasher) = (self.get(batch * BATCH + at), state.build_hasher());
                hasher.write(text);
                *row = (text, hasher.finish() as u32);
                prefetch(&raw const table.slots[table.home(row.1)], 1);
            }
            for (code, (text, hash)) in codes.iter_mut().zip(rows) {
                *code = table.code(text, hash)?;
            }
        }
        let (mut ranks, mut labels) = (zeroed::<u32>(table.labels.count())?, Texts::default());
        for (rank, (_, code)) in table.labels.ascending()?.into_iter().enumerate() {
            ranks[code as usize] = rank as u32;
            labels.push(table.labels.get(code as usize))?;
        }
        for code in &mut codes {
            *code = ranks[*code as usize];
        }
        Ok(CodedText { codes, labels })
    }

    /// The places of the texts in ascending order, each beside the key that did most of the sorting:
    /// the first 16 bytes after those that all share.
    fn ascending(&self) -> Result<Vec<([u64; 2], u32)>> {
        let shared = (0..self.count()).fold(usize::MAX, |shared, at| {
            let pairs = self.get(0).iter().zip(self.get(at)).take(shared);
            pairs.take_while(|(first, other)| first == other).count()
        });
        let key = |text: &[u8]| {
            let word = |start: usize| from_fn(|at| text.get(start + at).map_or(0, |&byte| byte));
            [shared, shared + 8].map(|start| u64::from_be_bytes(word(start)))
        };
        let mut places = Vec::new();
        let keyed = (0..self.count()).map(|at| (key(self.get(at)), at as u32));
        extend(&mut places, keyed)?;
        places.sort_unstable_by_key(|&([high, low], _)| u128::from(high) << 64 | u128::from(low));
        for run in places.chunk_by_mut(|one, other| one.0 == other.0) {
            run.sort_unstable_by_key(|&(_, at)| self.get(at as usize));
        }
        Ok(places)
    }
}

/// Labels in order of appearance, found by linear probing. Unlike the standard map's, its slots can
/// be fetched ahead.
#[derive(Default)]
struct Table {
    /// A hash, and one more than its label's code; 0 if the slot is free.
    slots: Vec<(u32, u32)>,
    labels: Texts<'static>,
}

impl Table {
    fn home(&self, hash: u32) -> usize {
        hash as usize & (self.slots.len() - 1)
    }

    /// The first slot for this hash that is free, or holds a code that `is_it`.
    fn probe(&self, hash: u32, is_it: impl Fn(usize) -> bool) -> usize {
        let mut at = self.home(hash);
        while let (other, taken @ 1..) = self.slots[at]
            && !(other == hash && is_it(taken as usize - 1))
        {
            at = (at + 1) & (self.slots.len() - 1);
        }
        at
    }

    fn code(&mut self, text: &[u8], hash: u32) -> Result<u32> {
        let at = self.probe(hash, |code| self.labels.get(code) == text);
        if self.slots[at].1 == 0 {
            self.labels.push(text)?;
            self.slots[at] = (hash, self.labels.count() as u32);
        }
        Ok(self.slots[at].1 - 1)
    }

    /// Keeps half the slots free, even after a batch of new labels.
    fn make_room(&mut self) -> Result<()> {
        if 2 * (self.labels.count() + BATCH) > self.slots.len() {
            let (old, size) = (
                std::mem::take(&mut self.slots),
                4 * (self.labels.count() + BATCH),
            );
            refill(
                &mut self.slots,
                std::iter::repeat_n((0, 0), size.next_power_of_two()),
            )?;
            for slot in old.into_iter().filter(|slot| slot.1 > 0) {
                let at = self.probe(slot.0, |_| false);
                self.slots[at] = slot;
            }
        }
        Ok(())
    }
}
