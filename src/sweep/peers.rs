//! Running sums of the rows at one level.

use super::{Ends, Sums};
use crate::error::Result;
use crate::runtime::lanes::Lanes;
use crate::sample::Rows;

/// The weight passed at a row's own level, in time that does not grow with the levels.
pub struct Peers<'a, T> {
    /// By level, the last segment to hold it and its weight there.
    table: &'a mut [[T; 2]],
    segment: T,
}

/// The memory of [`Peers`]. It numbers the segments on from use to use, and so is never cleared.
pub struct PeerTable<T> {
    cells: Vec<T>,
    used: usize,
}

impl<T> Default for PeerTable<T> {
    fn default() -> Self {
        Self {
            cells: Vec::new(),
            used: 0,
        }
    }
}

impl<T: Lanes> PeerTable<T> {
    /// Sums for up to two passes over these rows.
    #[inline(always)]
    pub fn sums(&mut self, rows: &Rows<T>) -> Result<Peers<'_, T>> {
        let segment = rows.zero.splat(self.used as f64);
        self.used += 2 * rows.entries.len() + 4;
        let table = rows
            .zero
            .resized(&mut self.cells, 2 * rows.levels)?
            .as_chunks_mut()
            .0;
        let mut peers = Peers { table, segment };
        peers.clear();
        Ok(peers)
    }
}

impl<T: Lanes> Sums<T> for Peers<'_, T> {
    #[inline(always)]
    fn step(
        &mut self,
        (entry, weight): (T::Index, T),
        _: impl Fn(usize) -> (T::Index, T),
        ends: Ends<T>,
    ) -> T {
        if T::is_dense(self.table.len()) {
            let (level, mut asking, mut peers) =
                (weight.of(entry), weight.splat(0.0), weight.splat(0.0));
            for [_, passed] in &mut *self.table {
                let is_own = level.equals(asking);
                peers = T::select(is_own, *passed, peers);
                *passed = (*passed + weight.only_if(is_own)).only_if(!ends.segment);
                asking = asking + 1.0;
            }
            return peers;
        }
        let [segment, passed] = weight.gather_row(self.table, entry);
        let passed = T::choose(segment.equals(self.segment), passed, weight.splat(0.0));
        T::scatter(self.table, entry, 0, [self.segment, passed + weight]);
        self.segment = self.segment + T::choose(ends.segment, weight.splat(1.0), weight.splat(0.0));
        passed
    }

    #[inline(always)]
    fn clear(&mut self) {
        self.segment = self.segment + 1.0;
        if T::is_dense(self.table.len()) {
            self.table.fill([self.segment.splat(0.0); 2]);
        }
    }
}
