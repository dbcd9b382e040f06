//! The outcome levels that the datasets of a call hold between them.

use foldhash::HashSet;

use crate::error::{Error, Result};
use crate::runtime::memory::{extend, refill};

/// Most calls meet the same levels in every dataset, and never need the set.
#[derive(Default)]
pub struct LevelsMet {
    first: Vec<i64>,
    others: Option<HashSet<i64>>,
}

impl LevelsMet {
    /// Notes a dataset's keys, unless more than `most` are known already.
    pub fn meet(&mut self, keys: &[i64], most: usize) -> Result<()> {
        if self.first.is_empty() {
            return refill(&mut self.first, keys.iter().copied());
        }
        if self.first.len() > most || self.first.iter().eq(keys) {
            return Ok(());
        }
        let others = self.others.get_or_insert_default();
        if others.len() <= most {
            others
                .try_reserve(keys.len())
                .map_err(|_| Error::OutOfMemory)?;
            others.extend(keys);
        }
        Ok(())
    }

    pub fn merge(&mut self, other: Self) -> Result<()> {
        self.meet(&other.keys()?, usize::MAX)
    }

    /// Ascending.
    pub fn keys(mut self) -> Result<Vec<i64>> {
        if let Some(others) = self.others {
            extend(&mut self.first, others.into_iter())?;
            self.first.sort_unstable();
            self.first.dedup();
        }
        Ok(self.first)
    }
}
