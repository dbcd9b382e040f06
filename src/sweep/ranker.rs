//! Numbers the levels of each short segment anew, so that none has to walk and clear a deep tree.

use crate::error::Result;
use crate::order::Sorter;
use crate::runtime::memory::refill;
use crate::runtime::threads::take;
use crate::sample::Rows;

/// Those of a tree's node. It is a step shallower for so many times fewer levels.
pub const BRANCHES: usize = 16;

#[derive(Default)]
pub struct Ranker {
    entries: Vec<u32>,
    sorter: Sorter,
    sorted: Vec<u32>,
}

impl Ranker {
    pub fn ranked<'a>(&'a mut self, rows: Rows<'a>) -> Result<Rows<'a>> {
        let Some(segments) = rows.segments.filter(|_| rows.levels > BRANCHES * BRANCHES) else {
            return Ok(rows);
        };
        refill(&mut self.entries, rows.entries.iter().copied())?;
        let (mut rest, mut levels) = (&mut *self.entries, 0);
        for segment in segments.chunk_by(|one, other| one == other) {
            let entries = take(&mut rest, segment.len());
            let is_short = entries.len() < rows.levels / BRANCHES;
            levels = levels.max(if is_short {
                self.sorter.rank(entries, &mut self.sorted)?
            } else {
                rows.levels
            });
        }
        Ok(Rows {
            entries: &self.entries,
            levels,
            ..rows
        })
    }
}
