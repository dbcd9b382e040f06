//! One pass over the rows in indicator order, which gives each row its share of a measure.
//!
//! A share weighs the rows with a smaller indicator against those with a larger one. So the pass
//! keeps a *balance* in which every row starts at −1, counts 0 while it ties, and ends at +1.
//! Balances are integers, so the shares do not depend on how the pass is split among threads.

use std::ops::Range;

use fearless_simd::{prelude::*, u32x16};

use super::Sample;
use crate::error::Result;
use crate::memory::{refill, zeroed};
use crate::order::{TIED, add_counts, count, group_end, tag, tie_groups};
use crate::simd::vectorized;
use crate::threads::Team;

/// The most positions between two checks for an interrupt, unless there are many levels.
const LONGEST_SPAN: usize = 1 << 24;

pub trait Balance {
    fn add(&mut self, level: usize, rows: i64);
    /// The share of one row at `level`. Called once for each position, which holds `rows`.
    fn share(&mut self, level: usize, rows: u32) -> i64;
    /// Takes single rows from −1 to +1, in one step each: a row has no weight in its own share.
    #[inline(always)]
    fn cross_untied(&mut self, entries: &[u32], shares: &mut [i64]) {
        for (&entry, share) in entries.iter().zip(shares) {
            *share = self.share(entry as usize, 1);
            self.add(entry as usize, 2);
        }
    }
    /// Called for each indicator value that may hold more than one row.
    fn note_ties(&mut self, _entries: &[u32], _rows: impl Fn(usize) -> u32) {}
}

/// Consecutive positions that split no group of ties.
pub struct Span<'a> {
    entries: &'a [u32],
    weights: Option<&'a [u32]>,
    sizes: &'a [u32],
    /// The rows of each level in earlier spans; empty for the first.
    earlier: &'a [u32],
    shares: &'a mut [i64],
}

/// Splits a sample into spans and runs `work` on each, as [`Team::each`] does.
#[inline(always)]
pub fn in_spans<W: Default + Send>(
    sample: &Sample,
    mut shares: &mut [i64],
    state: &mut W,
    team: Team,
    work: impl Fn(&mut W, Span) -> Result<()> + Sync,
) -> Result<Vec<W>> {
    let Sample {
        entries,
        weights,
        sizes,
        ..
    } = *sample;
    let (len, levels) = (entries.len(), sizes.len());
    let wanted = team.workers().max(len.div_ceil(LONGEST_SPAN));
    if wanted == 1 || weights.is_some() || levels < 2 {
        let earlier = &[];
        return work(
            state,
            Span {
                entries,
                weights,
                sizes,
                earlier,
                shares,
            },
        )
        .map(|()| Vec::new());
    }
    // Each span opens a balance over all levels, so many levels allow only a few.
    let spans = wanted.min((len / levels).max(2));
    let mut bounds = vec![0];
    for span in 1..=spans {
        let start = bounds[span - 1];
        let goal = len * span / spans;
        bounds.push(if goal > start {
            group_end(entries, goal - 1)
        } else {
            start
        });
    }
    let mut earlier: Vec<u32> = zeroed((spans - 1) * levels)?;
    let tasks = earlier.chunks_mut(levels).zip(bounds.windows(2));
    team.each(tasks, &mut (), |(), (counts, span)| {
        vectorized!(count(&entries[span[0]..span[1]], counts));
        Ok(())
    })?;
    for span in 1..spans - 1 {
        let (done, next) = earlier.split_at_mut(span * levels);
        add_counts(&mut next[..levels], &done[(span - 1) * levels..]);
    }
    let mut tasks = Vec::new();
    refill(
        &mut tasks,
        bounds.windows(2).enumerate().map(|(index, span)| Span {
            entries: &entries[span[0]..span[1]],
            weights: None,
            sizes,
            earlier: &earlier[index.saturating_sub(1) * levels..index * levels],
            shares: shares
                .split_off_mut(..span[1] - span[0])
                .unwrap_or_default(),
        }),
    )?;
    team.each(tasks.into_iter(), state, work)
}

impl Span<'_> {
    /// Writes the span's shares. `balance` starts empty.
    #[inline(always)]
    pub fn sweep<S: Simd>(self, simd: S, balance: &mut impl Balance) {
        for (level, &size) in self.sizes.iter().enumerate() {
            balance.add(level, -i64::from(size));
        }
        for (level, &rows) in self.earlier.iter().enumerate() {
            balance.add(level, 2 * i64::from(rows));
        }
        let entries = self.entries;
        let shares = &mut self.shares[..entries.len()];
        if let Some(weights) = self.weights {
            for group in tie_groups(entries) {
                let rows = |offset| weights[group.start + offset];
                cross(
                    balance,
                    &entries[group.clone()],
                    rows,
                    &mut shares[group.clone()],
                );
            }
            return;
        }
        let mut at = 0;
        while at < entries.len() {
            let untied = untied_from(simd, entries, at);
            balance.cross_untied(&entries[untied.clone()], &mut shares[untied.clone()]);
            at = untied.end;
            if at < entries.len() {
                let group = at..group_end(entries, at);
                cross(
                    balance,
                    &entries[group.clone()],
                    |_| 1,
                    &mut shares[group.clone()],
                );
                at = group.end;
            }
        }
    }
}

/// The positions from `start` up to the next one that has ties.
#[inline(always)]
fn untied_from<S: Simd>(simd: S, entries: &[u32], start: usize) -> Range<usize> {
    let mut end = start;
    while let Some(next) = entries.get(end + 1..end + 17) {
        let tied = u32x16::from_slice(simd, next).simd_ge(TIED).to_bitmask();
        if tied != 0 {
            return start..end + tied.trailing_zeros() as usize;
        }
        end += 16;
    }
    let tie = entries[end + 1..].iter().position(|next| next & TIED != 0);
    start..tie.map_or(entries.len(), |offset| end + offset)
}

/// Takes the rows of one indicator value from −1 to +1.
#[inline(always)]
fn cross(
    balance: &mut impl Balance,
    entries: &[u32],
    rows: impl Fn(usize) -> u32,
    shares: &mut [i64],
) {
    for (at, &entry) in entries.iter().enumerate() {
        balance.add(tag(entry), rows(at).into());
    }
    for (at, (&entry, share)) in entries.iter().zip(shares).enumerate() {
        *share = balance.share(tag(entry), rows(at));
    }
    for (at, &entry) in entries.iter().enumerate() {
        balance.add(tag(entry), rows(at).into());
    }
    balance.note_ties(entries, rows);
}
