//! Groups a sample's rows by cluster, keeping each cluster's rows in indicator order.

use std::ops::Range;

use super::{Rows, Sample};
use crate::error::Result;
use crate::order::{TIED, add_counts};
use crate::runtime::lanes::{Indices, Lanes, inlined};
use crate::runtime::memory::{cleared, prefetch, refill, resized};
use crate::runtime::threads::{BLOCK, Threads, blocks, take};

/// Clusters are met at random, so their places are fetched this many positions ahead.
const AHEAD: usize = 32;

/// A lane's padding is a cluster after its last, and no unit.
#[derive(Clone, Copy)]
pub struct Clusters<'a, T: Lanes = f64> {
    pub count: T,
    /// The length of a table by cluster.
    slots: usize,
    /// Whether more than the indicator has changed since the last sample.
    pub is_new: bool,
    /// The cluster at each position of the sample.
    pub of_position: &'a [T::Index],
    /// The rows by cluster. Their segments are the clusters.
    pub members: Rows<'a, T>,
    /// The position of each member; `None` if the clusters are the sample's own strata, or runs.
    pub positions: Option<&'a [T::Index]>,
    /// With these, the members stand in the order of their rows, and not of the indicator.
    pub runs: Option<Runs<'a, T::Index>>,
    /// For each level: the clusters that have a row at it, and those that have all their rows at it.
    pub level_counts: &'a [[T::Index; 3]],
}

impl<T: Lanes> Clusters<'_, T> {
    pub fn slots(&self) -> usize {
        self.slots
    }

    /// The members in runs of whole clusters, each with those clusters.
    pub fn parts(&self) -> impl ExactSizeIterator<Item = (Range<usize>, Range<usize>)> + Send {
        let ids = self.members.segments.unwrap_or_default();
        let cluster_at = move |member: usize| match ids.get(member) {
            _ if member == 0 => 0,
            Some(id) => id.index(0),
            None => self.slots,
        };
        self.members
            .spans(BLOCK)
            .map(move |span| (span.clone(), cluster_at(span.start)..cluster_at(span.end)))
    }

    /// Runs `work` on each of [`Self::parts`], with its first cluster and its rows of a table by
    /// cluster. States are as in [`Threads::each`].
    pub fn each<W: Default + Send, R: Send>(
        &self,
        mut table: &mut [R],
        state: &mut W,
        threads: Threads,
        work: impl Fn(&mut W, Range<usize>, usize, &mut [R]) -> Result<()> + Sync,
    ) -> Result<()> {
        let tasks = self
            .parts()
            .map(|(members, clusters)| (members, clusters.start, take(&mut table, clusters.len())));
        threads.each(tasks, state, |state, (members, first, rows)| {
            work(state, members, first, rows)
        })?;
        Ok(())
    }
}

/// How the rows of a sample belong to its clusters.
#[derive(Clone, Copy)]
pub enum Membership<'a, I> {
    Strata,
    Regrouped(&'a Regrouped<I>),
    Runs(Runs<'a, I>),
}

/// Clusters that are short runs of rows, in eight datasets without weights or strata.
#[derive(Clone, Copy)]
pub struct Runs<'a, I> {
    pub longest: usize,
    pub row_at: &'a [I],
    /// The cluster and the level of each row.
    pub ids: &'a [I],
    pub levels: &'a [I],
}

/// Positions by cluster.
#[derive(Default)]
pub struct Regrouped<I> {
    /// The cluster at each position.
    pub of_position: Vec<I>,
    /// The position and the cluster of each member.
    pub positions: Vec<I>,
    pub ids: Vec<I>,
    /// The level of each member; empty unless it came along with the sort.
    pub levels: Vec<I>,
}

impl Regrouped<u32> {
    /// A counting sort, from the row at each position, the cluster of each row, and the clusters' `sizes`.
    pub fn sort(
        &mut self,
        row_at: &[u32],
        of_row: &[u32],
        sizes: &[u32],
        cursors: &mut Vec<u32>,
        threads: Threads,
    ) -> Result<()> {
        let of_position = resized(&mut self.of_position, row_at.len())?;
        threads.each(
            of_position.chunks_mut(BLOCK).zip(row_at.chunks(BLOCK)),
            &mut (),
            |(), (clusters, rows)| {
                clusters
                    .iter_mut()
                    .zip(rows)
                    .for_each(|(cluster, &row)| *cluster = of_row[row as usize]);
                Ok(())
            },
        )?;
        // Each start is marked, and the marks are counted up.
        let (ids, mut start, mut id) = (cleared(&mut self.ids, row_at.len())?, 0, u32::MAX);
        refill(
            cursors,
            sizes.iter().map(|size| {
                ids[start as usize] = 1;
                start += size;
                start - size
            }),
        )?;
        for mark in ids {
            id = id.wrapping_add(*mark);
            *mark = id;
        }
        let positions = resized(&mut self.positions, row_at.len())?;
        for (at, &cluster) in of_position.iter().enumerate() {
            if let Some(&ahead) = of_position.get(at + AHEAD).filter(|_| sizes.len() > BLOCK) {
                prefetch(&raw const cursors[ahead as usize], 1);
                prefetch(
                    positions
                        .as_ptr()
                        .wrapping_add(cursors[of_position[at + AHEAD / 2] as usize] as usize),
                    1,
                );
            }
            let next = &mut cursors[cluster as usize];
            positions[*next as usize] = at as u32;
            *next += 1;
        }
        Ok(())
    }
}

/// The buffers behind [`Clusters`].
pub struct Grouper<T: Lanes> {
    members: Vec<T::Index>,
    masses: Vec<T>,
    level_counts: Vec<u32>,
}

impl<T: Lanes> Default for Grouper<T> {
    fn default() -> Self {
        Self {
            members: Vec::new(),
            masses: Vec::new(),
            level_counts: Vec::new(),
        }
    }
}

impl<T: Lanes> Grouper<T> {
    /// There are `count` clusters in so many `slots`.  O(n + L).
    pub fn group<'a>(
        &'a mut self,
        sample: &Sample<'a, T>,
        (slots, count): (usize, T),
        membership: Membership<'a, T::Index>,
        is_new: bool,
        threads: Threads,
    ) -> Result<Clusters<'a, T>> {
        let (mut members, mut of_position) =
            (sample.rows, sample.rows.segments.unwrap_or_default());
        let (mut positions, mut runs) = (None, None);
        match membership {
            Membership::Strata => {}
            Membership::Regrouped(regrouped) => {
                self.fetch_members(sample, regrouped, threads)?;
                (of_position, positions) = (&regrouped.of_position, Some(&*regrouped.positions));
                (members.entries, members.segments) = (&self.members, Some(&*regrouped.ids));
                members.masses = sample.weights.map(|_| &*self.masses).or(sample.counts);
            }
            Membership::Runs(rows) => {
                (members.entries, members.segments, runs) =
                    (rows.levels, Some(rows.ids), Some(rows));
            }
        }
        let mut clusters = Clusters {
            count,
            slots,
            is_new,
            of_position,
            members,
            positions,
            runs,
            level_counts: &[],
        };
        if is_new {
            count_levels(&clusters, sample, &mut self.level_counts, threads)?;
        }
        clusters.level_counts = bytemuck::cast_slice(&self.level_counts);
        Ok(clusters)
    }

    fn fetch_members(
        &mut self,
        sample: &Sample<T>,
        Regrouped {
            positions,
            ids,
            levels,
            ..
        }: &Regrouped<T::Index>,
        threads: Threads,
    ) -> Result<()> {
        let Rows { zero, entries, .. } = sample.rows;
        // The number of each position's value, by which members are seen to tie.
        let (mut value_at, mut values) = (Vec::new(), T::Index::all(0));
        if zero.run(inlined!(|| sample.rows.has_ties())) {
            refill(
                &mut value_at,
                entries.iter().map(|entry| {
                    for lane in 0..T::COUNT {
                        *values.lane_mut(lane) += u32::from(entry.lane(lane) < TIED);
                    }
                    values
                }),
            )?;
        }
        let mut masses = zero
            .resized(&mut self.masses, sample.weights.map_or(0, <[T]>::len))?
            .chunks_mut(BLOCK);
        let tasks = blocks(entries.len(), BLOCK)
            .zip(resized(&mut self.members, entries.len())?.chunks_mut(BLOCK));
        let tasks = tasks.map(|task| (task, masses.next().unwrap_or_default()));
        threads.each(tasks, &mut (), |(), ((block, members), masses)| {
            zero.run(inlined!(|| {
                if let Some(levels) = levels.get(block.clone()) {
                    members.copy_from_slice(levels);
                } else {
                    for (member, &position) in members.iter_mut().zip(&positions[block.clone()]) {
                        *member = T::Index::gather(entries, position)
                            .map(inlined!(|entry| entry & !TIED));
                    }
                }
                for (mass, &position) in masses.iter_mut().zip(&positions[block.clone()]) {
                    *mass = zero.gather(sample.weights.unwrap_or_default(), position);
                }
                for (at, member) in block
                    .zip(members)
                    .take(value_at.len())
                    .filter(|&(at, _)| at > 0)
                {
                    for lane in 0..T::COUNT {
                        let key = |at: usize| {
                            (
                                ids[at].lane(lane),
                                value_at[positions[at].index(lane)].lane(lane),
                            )
                        };
                        let ((cluster, value), (earlier_cluster, earlier)) = (key(at), key(at - 1));
                        *member.lane_mut(lane) |=
                            TIED * u32::from((cluster ^ earlier_cluster) | (value ^ earlier) == 0);
                    }
                }
                Ok(())
            }))
        })?;
        Ok(())
    }
}

/// Fills [`Clusters::level_counts`].
fn count_levels<T: Lanes>(
    clusters: &Clusters<T>,
    sample: &Sample<T>,
    counts: &mut Vec<u32>,
    threads: Threads,
) -> Result<()> {
    let len = 3 * clusters.members.levels * T::COUNT;
    // Counting would meet the levels at random, and take a tenth of the call.
    if T::COUNT == 1 && sample.has_own_levels() {
        let (members, counts) = (&clusters.members, resized(counts, len)?.as_chunks_mut().0);
        counts.fill([1, 0, 0]);
        let mut at = 0;
        for cluster in members
            .segments
            .unwrap_or_default()
            .chunk_by(|one, other| one == other)
        {
            counts[members.entries[at].index(0)][1] = u32::from(cluster.len() == 1);
            at += cluster.len();
        }
        return Ok(());
    }
    cleared(counts, len)?;
    let others = threads.each(clusters.parts(), counts, |counts, (span, _)| {
        let (members, counts) = (
            clusters.members.span(span),
            bytemuck::cast_slice_mut(resized(counts, len)?),
        );
        if T::COUNT > 1 {
            members
                .zero
                .run(inlined!(|| count_by_bits(&members, sample.n, counts)));
        } else {
            count_by_stamps(&members, counts);
        }
        Ok(())
    })?;
    for other in others {
        // Stamps are of no more use, and may wrap.
        for (counts, more) in counts.chunks_mut(3).zip(other.chunks(3)) {
            add_counts(&mut counts[..2], more);
        }
    }
    Ok(())
}

/// For few levels: each is a bit of the set that a cluster holds.
#[inline(always)]
fn count_by_bits<T: Lanes>(members: &Rows<T>, n: T, counts: &mut [[T::Index; 3]]) {
    let (ids, mut held, mut rows) = (
        members.segments.unwrap_or_default(),
        T::Index::all(0),
        T::Index::all(0),
    );
    (0..T::COUNT).for_each(|lane| *rows.lane_mut(lane) = n.lanes()[lane] as u32);
    for (at, entry) in members.entries.iter().enumerate() {
        let next = ids.get(at + 1).copied().unwrap_or(T::Index::all(u32::MAX));
        let (mut ended, mut any) = (held, 0);
        for lane in 0..T::COUNT {
            let set = held.lane(lane)
                | u32::from((at as u32) < rows.lane(lane)) << (entry.lane(lane) % 32);
            let goes_on = u32::from(ids[at].lane(lane) == next.lane(lane)).wrapping_neg();
            (*held.lane_mut(lane), *ended.lane_mut(lane)) = (set & goes_on, set & !goes_on);
            any |= !goes_on;
        }
        for (level, [level_units, confined, _]) in
            counts
                .iter_mut()
                .enumerate()
                .take(if any == 0 { 0 } else { 32 })
        {
            for lane in 0..T::COUNT {
                *level_units.lane_mut(lane) += ended.lane(lane) >> level & 1;
                *confined.lane_mut(lane) += u32::from(ended.lane(lane) == 1 << level);
            }
        }
    }
}

/// For one dataset of any number of levels: each notes the last cluster that was seen to hold it.
fn count_by_stamps<T: Lanes>(members: &Rows<T>, counts: &mut [[T::Index; 3]]) {
    let (mut cluster, mut held, mut last_level) = (0, 0, 0);
    for (at, (entry, id)) in members
        .entries
        .iter()
        .zip(members.segments.unwrap_or_default())
        .enumerate()
    {
        if let Some(ahead) = members
            .entries
            .get(at + AHEAD)
            .filter(|_| counts.len() > BLOCK)
        {
            prefetch(&raw const counts[ahead.index(0)], 1);
        }
        let (level, id) = (entry.index(0), id.lane(0) + 1);
        if std::mem::replace(&mut cluster, id) != id {
            *counts[last_level][1].lane_mut(0) += u32::from(std::mem::take(&mut held) == 1);
        }
        let [level_units, _, stamp] = &mut counts[level];
        let is_first = u32::from(std::mem::replace(stamp.lane_mut(0), id) != id);
        *level_units.lane_mut(0) += is_first;
        (held, last_level) = (held + is_first, level);
    }
    if held == 1 {
        *counts[last_level][1].lane_mut(0) += 1;
    }
}
