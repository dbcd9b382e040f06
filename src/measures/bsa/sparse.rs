//! The change of [`super::clusters`], for clusters that are small or hold few of many levels.
//!
//! Deleting a cluster raises only the weights of its own levels. With `g_i` a row's share, `ḡ_i` its
//! level's mean, and `b_r(i)` the rows of level `r` below it less those above, the change is
//!
//! ```text
//! Σ_i v'_i·(ḡ_i − g_i + Σ_j v'_j·v_j·(y_i − y_j)·(mean b_{y_j}/2 − b_{y_j}(i)))
//! ```
//!
//! over the cluster's rows `i` and `j`, besides its own pairs. O(nL + Σm²) for clusters of `m` rows.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::fixed_one;
use crate::error::Result;
use crate::inference::Shares;
use crate::order::{count, group_end, span_of, tag, untied_blocks};
use crate::runtime::memory::{prefetch, refill, resized, zeroed};
use crate::runtime::simd::vectorized;
use crate::runtime::threads::{BLOCK, Team, take};
use crate::sample::{Clusters, Sample};

/// Each thread keeps a number for every two levels.
const MOST_LEVELS: usize = 2048;

/// Clusters are met at random, so their members are fetched this many positions ahead.
const AHEAD: usize = 8;

/// A member's level, and its `v'·v`.
#[derive(Clone, Copy, bytemuck::Zeroable)]
#[repr(C, packed(4))]
struct Pull {
    weight: f64,
    level: u32,
}

/// Whether this is quicker than a pass for every eight levels.
pub fn pays(sample: &Sample, clusters: &Clusters) -> bool {
    let (rows, levels) = (sample.entries.len(), sample.sizes.len());
    let squares: usize = clusters
        .starts
        .windows(2)
        .map(|ends| ((ends[1] - ends[0]) as usize).pow(2))
        .sum();
    rows >= BLOCK && levels <= MOST_LEVELS && squares / rows <= levels.max(8) / 2
}

/// Gives `add` each cluster's change, in parts. `raised` is each member's `v'`.
pub fn add_changes(
    sample: &Sample,
    shares: &Shares,
    clusters: &Clusters,
    raised: &[f64],
    mut add: impl FnMut(usize, f64),
    team: Team,
) -> Result<()> {
    let (entries, levels) = (sample.entries, sample.sizes.len());
    let blocks = untied_blocks(entries, sample.block_len());
    let mut openings: Vec<i32> = zeroed(blocks.len() * levels)?;
    let mut passed: Vec<u32> = zeroed(levels)?;
    for (block, opening) in blocks.iter().zip(openings.chunks_mut(levels)) {
        for ((balance, &passed), &size) in opening.iter_mut().zip(&passed).zip(sample.sizes) {
            *balance = (2 * i64::from(passed) - i64::from(size)) as i32;
        }
        vectorized!(count(&entries[block.clone()], &mut passed));
    }
    let spans = || blocks.iter().cloned().zip(openings.chunks(levels));

    let half_means = half_means(sample, spans(), team)?;

    let (mut terms, mut pulls) = (
        zeroed::<f64>(entries.len())?,
        zeroed::<Pull>(entries.len())?,
    );
    let members = clusters.members.chunks(BLOCK).zip(raised.chunks(BLOCK));
    team.each(
        pulls.chunks_mut(BLOCK).zip(members),
        &mut (),
        |(), (pulls, (members, raised))| {
            for ((pull, &member), &raised) in pulls.iter_mut().zip(members).zip(raised) {
                *pull = Pull {
                    level: tag(member) as u32,
                    weight: raised / f64::from(sample.sizes[tag(member)]),
                };
            }
            Ok(())
        },
    )?;
    let members_at = |at: usize| {
        let cluster = clusters.of_position[at.min(entries.len() - 1)] as usize;
        &pulls[span_of(&clusters.starts, cluster..cluster + 1)]
    };
    let (mut rest, per_share) = (&mut *terms, 1.0 / fixed_one(levels));
    let tasks = spans().map(|(block, opening)| (take(&mut rest, block.len()), block, opening));
    team.each(tasks, &mut (), |(), (terms, block, opening)| {
        let first = block.start;
        walk(entries, block, opening, |at, balances| {
            prefetch(
                &raw const clusters.starts
                    [clusters.of_position[(at + 2 * AHEAD).min(entries.len() - 1)] as usize],
                1,
            );
            prefetch(
                members_at(at + AHEAD).as_ptr(),
                members_at(at + AHEAD).len(),
            );
            let (level, balances) = (tag(entries[at]), &balances[..levels]);
            let half_means = &half_means[level * levels..][..levels];
            let (mut own, mut sum) = (
                0,
                (shares.lines[level].centre - shares.of_position[at] as f64) * per_share,
            );
            for &Pull {
                level: other,
                weight,
            } in members_at(at)
            {
                let (other, distance) = (other as usize, level as i32 - other as i32);
                own = select_unpredictable(distance == 0, weight.to_bits(), own);
                sum +=
                    weight * f64::from(distance) * (half_means[other] - f64::from(balances[other]));
            }
            terms[at - first] = f64::from_bits(own) * f64::from(sample.sizes[level]) * sum;
        })
    })?;
    clusters
        .of_position
        .iter()
        .zip(terms)
        .for_each(|(&cluster, term)| add(cluster as usize, term));
    Ok(())
}

/// Half the mean balance of each level, across, at the rows of each level, down.
fn half_means<'a>(
    sample: &Sample,
    spans: impl ExactSizeIterator<Item = (Range<usize>, &'a [i32])> + Send,
    team: Team,
) -> Result<Vec<f64>> {
    let (entries, levels) = (sample.entries, sample.sizes.len());
    // Sums of whole numbers, and so the same however the threads share them.
    let mut sums: Vec<i64> = zeroed(levels * levels)?;
    let others = team.each(spans, &mut sums, |sums, (block, opening)| {
        let sums = resized(sums, levels * levels)?;
        vectorized!(walk(
            entries,
            block,
            opening,
            #[inline(always)]
            |at, balances| {
                for (sum, &balance) in sums[tag(entries[at]) * levels..][..levels]
                    .iter_mut()
                    .zip(balances)
                {
                    *sum += i64::from(balance);
                }
            }
        ))
    })?;
    for other in others {
        sums.iter_mut()
            .zip(other)
            .for_each(|(sum, more)| *sum += more);
    }
    let mut half_means = Vec::new();
    refill(
        &mut half_means,
        sums.into_iter()
            .enumerate()
            .map(|(cell, sum)| sum as f64 / 2.0 / f64::from(sample.sizes[cell / levels])),
    )?;
    Ok(half_means)
}

/// Gives `visit` each position of a block, with the balance of every level there.
#[inline(always)]
fn walk(
    entries: &[u32],
    block: Range<usize>,
    opening: &[i32],
    mut visit: impl FnMut(usize, &[i32]),
) -> Result<()> {
    let (mut balances, mut end) = (Vec::new(), block.start);
    refill(&mut balances, opening.iter().copied())?;
    while end < block.end {
        let group = end..group_end(entries, end);
        end = group.end;
        // A row's own level counts for nothing, so one without ties need not be half passed.
        let step = if group.len() > 1 { 1 } else { 2 };
        entries[group.clone()]
            .iter()
            .filter(|_| step == 1)
            .for_each(|&entry| balances[tag(entry)] += 1);
        for at in group.clone() {
            visit(at, &balances);
        }
        entries[group]
            .iter()
            .for_each(|&entry| balances[tag(entry)] += step);
    }
    Ok(())
}
