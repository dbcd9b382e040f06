//! One pass over the rows in indicator order, which gives each row its share of a measure.
//!
//! A share weighs the rows with a smaller indicator against those with a larger one. So the pass
//! keeps a *balance* in which every row starts at −1 and moves to +1 once it is passed. Balances
//! are integers, so the shares do not depend on how the pass is split among threads.

use std::hint::select_unpredictable;
use std::ops::Range;

use fearless_simd::{prelude::*, u32x16};

use crate::error::Result;
use crate::order::{TIED, add_counts, count, group_end, tag};
use crate::runtime::memory::{refill, resized, zeroed};
use crate::runtime::simd::vectorized;
use crate::runtime::threads::{BLOCK, Team, take};
use crate::sample::{Positions, Sample};

/// The most positions between two checks for an interrupt, unless there are many levels.
const LONGEST_SPAN: usize = 1 << 24;

pub trait Balance {
    fn add(&mut self, level: usize, rows: i64);
    /// Adds the rows of each level in turn.
    #[inline(always)]
    fn open(&mut self, rows: impl Iterator<Item = i64>) {
        for (level, rows) in rows.enumerate() {
            self.add(level, rows);
        }
    }
    /// The share of a row at `level`, in which that level has no weight.
    fn share(&self, level: usize) -> i64;
    /// Called once for each position, with its final share.
    fn record(&mut self, level: usize, share: i64, rows: u32);
    /// Called with whole groups of ties, which cover every value that more than one row has.
    fn note_ties(&mut self, _entries: &[u32], _rows: impl Fn(usize) -> u32) {}
}

/// Consecutive positions that split no group of ties.
pub struct Span<'a> {
    entries: &'a [u32],
    positions: Positions<'a>,
    sizes: &'a [u32],
    /// The rows of each level in earlier spans; empty for the first.
    earlier: &'a [u32],
    shares: &'a mut [i64],
}

/// Splits a sample into spans and runs `work` on each, as [`Team::each`] does.
pub fn in_spans<W: Default + Send>(
    sample: &Sample,
    mut shares: &mut [i64],
    state: &mut W,
    team: Team,
    work: impl Fn(&mut W, Span) -> Result<()> + Sync,
) -> Result<Vec<W>> {
    let Sample {
        entries,
        positions,
        sizes,
        ..
    } = *sample;
    let (len, levels) = (entries.len(), sizes.len());
    let wanted = team.workers().max(len.div_ceil(LONGEST_SPAN));
    if wanted == 1 || matches!(positions, Positions::Cells(_)) || levels < 2 {
        let earlier = &[];
        return work(
            state,
            Span {
                entries,
                positions,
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
            positions: Positions::Rows,
            sizes,
            earlier: &earlier[index.saturating_sub(1) * levels..index * levels],
            shares: take(&mut shares, span[1] - span[0]),
        }),
    )?;
    team.each(tasks.into_iter(), state, work)
}

impl Span<'_> {
    /// Writes the span's shares. `balance` starts empty.
    #[inline(always)]
    pub fn sweep<S: Simd>(
        self,
        simd: S,
        balance: &mut impl Balance,
        scratch: &mut Vec<u32>,
    ) -> Result<()> {
        let (sizes, earlier) = (self.sizes, self.earlier);
        if earlier.is_empty() {
            balance.open(sizes.iter().map(|&size| -i64::from(size)));
        } else {
            balance.open(
                sizes
                    .iter()
                    .zip(earlier)
                    .map(|(&size, &earlier)| 2 * i64::from(earlier) - i64::from(size)),
            );
        }
        let (mut entries, mut shares) = (self.entries, self.shares);
        if let Positions::Cells(counts) = self.positions {
            return pass_ties(balance, entries, |at| counts[at], shares, scratch);
        }
        while !entries.is_empty() {
            let (untied, rest) = entries.split_at(untied_len(simd, entries));
            for (&entry, share) in untied.iter().zip(&mut *shares) {
                *share = balance.share(entry as usize);
                balance.record(entry as usize, *share, 1);
                balance.add(entry as usize, 2);
            }
            if rest.is_empty() {
                break;
            }
            let tied = &rest[..tied_len(simd, rest)];
            let long = long_group(tied, sizes.len());
            if let Some(Range { start: 0, end }) = long {
                pass_long_group(
                    balance,
                    &tied[..end],
                    sizes.len(),
                    &mut shares[untied.len()..],
                    scratch,
                )?;
                (entries, shares) = (&rest[end..], &mut shares[untied.len() + end..]);
                continue;
            }
            let tied = &tied[..long.map_or(tied.len(), |long| long.start)];
            entries = &rest[tied.len()..];
            pass_ties(balance, tied, |_| 1, &mut shares[untied.len()..], scratch)?;
            shares = &mut shares[untied.len() + tied.len()..];
            if !entries.is_empty() {
                for &entry in tied {
                    balance.add(tag(entry), 2);
                }
            }
        }
        Ok(())
    }
}

/// Bit `i` tells whether the entry at `start + i` ties with the one before; `None` near the end.
#[inline(always)]
fn tie_bits<S: Simd>(simd: S, entries: &[u32], start: usize) -> Option<u64> {
    let entries = u32x16::from_slice(simd, entries.get(start..start + 16)?);
    Some(entries.simd_ge(TIED).to_bitmask())
}

/// The number of entries before the first that has ties.
#[inline(always)]
fn untied_len<S: Simd>(simd: S, entries: &[u32]) -> usize {
    let mut len = 0;
    while let Some(ties) = tie_bits(simd, entries, len + 1) {
        if ties != 0 {
            return len + ties.trailing_zeros() as usize;
        }
        len += 16;
    }
    let tie = entries[len + 1..].iter().position(|next| next & TIED != 0);
    tie.map_or(entries.len(), |offset| len + offset)
}

/// The number of entries, of which the first has ties, before sixteen come that have none.
#[inline(always)]
fn tied_len<S: Simd>(simd: S, entries: &[u32]) -> usize {
    let mut len = 1;
    loop {
        match tie_bits(simd, entries, len) {
            None => return entries.len(),
            Some(0) => return len,
            Some(ties) => len += ties.ilog2() as usize + 1,
        }
    }
}

/// The first group of ties that is much quicker to count than to pass.
#[inline(always)]
fn long_group(entries: &[u32], levels: usize) -> Option<Range<usize>> {
    let (len, is_tied) = (BLOCK.max(levels), |entries: &[u32]| {
        entries.iter().fold(TIED, |flags, entry| flags & entry) == TIED
    });
    // Only its length may decide, or the rounding would depend on where the threads' spans start.
    let mut insides = (0..entries.len() / len)
        .map(|chunk| chunk * len)
        .filter(|&inside| is_tied(&entries[inside..][..len]));
    insides.find_map(|inside| {
        let start = entries[..inside]
            .iter()
            .rposition(|entry| entry & TIED == 0)?;
        let whole_chunks = entries[inside..]
            .chunks(64)
            .take_while(|entries| is_tied(entries))
            .count();
        let end = group_end(entries, (inside + 64 * whole_chunks).min(entries.len()) - 1);
        (end - start > 2 * len).then_some(start..end)
    })
}

/// Writes the shares of one group of ties, as those of a table's cells, and passes it.
#[inline(always)]
fn pass_long_group(
    balance: &mut impl Balance,
    entries: &[u32],
    levels: usize,
    shares: &mut [i64],
    scratch: &mut Vec<u32>,
) -> Result<()> {
    let (mut counts, mut cells, mut of_level) = (zeroed(levels)?, Vec::new(), zeroed(levels)?);
    count(entries, &mut counts);
    refill(
        &mut cells,
        (0..levels as u32).map(|level| if level == 0 { 0 } else { level | TIED }),
    )?;
    pass_ties(
        balance,
        &cells,
        |level| counts[level],
        &mut of_level,
        scratch,
    )?;
    for (share, &entry) in shares.iter_mut().zip(entries) {
        *share = of_level[tag(entry)];
    }
    for (level, &rows) in counts.iter().enumerate() {
        balance.add(level, 2 * i64::from(rows));
    }
    Ok(())
}

/// Writes the shares of whole groups of ties, and leaves the balance as it was.
///
/// The way there takes each group as it stands, and the way back takes it mirrored. A tied pair
/// thus counts once in each order, and cancels. No branch depends on the size of a group.
#[inline(always)]
fn pass_ties(
    balance: &mut impl Balance,
    entries: &[u32],
    rows: impl Fn(usize) -> u32,
    shares: &mut [i64],
    scratch: &mut Vec<u32>,
) -> Result<()> {
    let len = entries.len();
    let (shares, firsts) = (
        &mut shares[..len],
        &mut resized(scratch, len.max(scratch.len()))?[..len],
    );
    let mut first = 0;
    for at in 0..len {
        first = select_unpredictable(entries[at] & TIED == 0, at as u32, first);
        firsts[at] = first;
        shares[at] = balance.share(tag(entries[at]));
        balance.add(tag(entries[at]), 2 * i64::from(rows(at)));
    }
    let mut end = len;
    for at in (0..len).rev() {
        let mirrored = firsts[at] as usize + (end - 1 - at);
        end = select_unpredictable(entries[at] & TIED == 0, at, end);
        let level = tag(entries[mirrored]);
        balance.add(level, -2 * i64::from(rows(mirrored)));
        let share = (shares[mirrored] + balance.share(level)) >> 1;
        shares[mirrored] = share;
        balance.record(level, share, rows(mirrored));
    }
    balance.note_ties(entries, rows);
    Ok(())
}
