//! Groups a sample's rows by cluster, keeping each cluster's rows in indicator order.

use std::iter::Sum;
use std::ops::Add;

use super::{Census, Sample};
use crate::error::Result;
use crate::order::{Codes, TIED, add_counts, group_tasks, span_of, starts_of, tag};
use crate::runtime::memory::{refill, reserve, resized};
use crate::runtime::threads::{BLOCK, Team, take};

#[derive(Default)]
pub struct Clusters {
    /// The cluster at each position of the sample.
    pub of_position: Vec<u32>,
    /// Cluster `k` has the members from `starts[k]` to `starts[k + 1]`.
    pub starts: Vec<u32>,
    /// For each member, the rows of its cluster at its level, itself included.
    pub peers: Vec<u32>,
    /// The position of each member. Only filled for a sample with weights, or with other strata.
    pub positions: Vec<u32>,
    /// Their entries.
    pub members: Vec<u32>,
    cursors: Vec<Cursor>,
    census: Counts,
}

#[derive(Clone, Copy)]
struct Cursor {
    next_member: u32,
    last_value: u32,
}

/// Counts by level.
#[derive(Default)]
struct Counts {
    holders: Vec<u32>,
    confined: Vec<u32>,
    /// Within the cluster at hand; zero between clusters.
    rows: Vec<u32>,
}

/// One cluster, whose entries are a sample of their own.
#[derive(Clone, Copy)]
pub struct Cluster<'a> {
    pub index: usize,
    /// The number of its first member.
    pub first: usize,
    pub entries: &'a [u32],
    pub peers: &'a [u32],
}

impl Clusters {
    /// `origins` is the row at each position. O(n + L).
    pub fn group(
        &mut self,
        sample: &Sample,
        origins: &[u32],
        codes: &Codes,
        team: Team,
    ) -> Result<()> {
        let of_position = resized(&mut self.of_position, origins.len())?;
        let tasks = of_position.chunks_mut(BLOCK).zip(origins.chunks(BLOCK));
        team.each(tasks, &mut (), |(), (clusters, rows)| {
            for (cluster, &row) in clusters.iter_mut().zip(rows) {
                *cluster = codes.of_row[row as usize];
            }
            Ok(())
        })?;
        starts_of(&codes.distinct.sizes, &mut self.starts)?;
        self.scatter(sample)?;
        self.take_census(sample.sizes.len(), team)
    }

    /// Takes the strata, which start at these positions and are grouped already, as the clusters.
    pub fn take_strata(&mut self, sample: &Sample, starts: &[u32], team: Team) -> Result<()> {
        refill(&mut self.starts, starts.iter().copied())?;
        refill(&mut self.members, sample.entries.iter().copied())?;
        self.of_position.clear();
        reserve(&mut self.of_position, sample.entries.len())?;
        for (cluster, &end) in starts[1..].iter().enumerate() {
            self.of_position.resize(end as usize, cluster as u32);
        }
        self.take_census(sample.sizes.len(), team)
    }

    fn scatter(&mut self, sample: &Sample) -> Result<()> {
        let cursors = self.starts.iter().map(|&next_member| Cursor {
            next_member,
            last_value: 0,
        });
        refill(&mut self.cursors, cursors)?;
        let (members, cursors) = (
            resized(&mut self.members, sample.entries.len())?,
            &mut *self.cursors,
        );
        let mut value = 0;
        for (&entry, &cluster) in sample.entries.iter().zip(&self.of_position) {
            value += u32::from(entry & TIED == 0);
            let cursor = &mut cursors[cluster as usize];
            let tied = if cursor.last_value == value { TIED } else { 0 };
            members[cursor.next_member as usize] = tag(entry) as u32 | tied;
            *cursor = Cursor {
                next_member: cursor.next_member + 1,
                last_value: value,
            };
        }
        if sample.weights.is_some() || sample.strata.is_some() {
            let positions = resized(&mut self.positions, sample.entries.len())?;
            for (at, &cluster) in self.of_position.iter().enumerate().rev() {
                let next = &mut cursors[cluster as usize].next_member;
                *next -= 1;
                positions[*next as usize] = at as u32;
            }
        }
        Ok(())
    }

    pub fn census(&self) -> Census<'_> {
        Census {
            units: self.starts.len() - 1,
            holders: &self.census.holders,
            confined: &self.census.confined,
        }
    }

    /// Runs `work` on each cluster and its element of `outputs`, with states as in [`Team::each`].
    pub fn each<W: Default + Send, T: Send>(
        &self,
        mut outputs: &mut [T],
        state: &mut W,
        team: Team,
        work: impl Fn(&mut W, Cluster, &mut T) -> Result<()> + Sync,
    ) -> Result<()> {
        let tasks = group_tasks(&self.starts)
            .map(|indices| (indices.clone(), take(&mut outputs, indices.len())));
        team.each(tasks, state, |state, (indices, outputs)| {
            indices
                .zip(outputs)
                .try_for_each(|(index, output)| work(state, self.cluster(index), output))
        })?;
        Ok(())
    }

    /// As [`Self::each`], with an element of `outputs` for each member.
    pub fn each_with_members<W: Default + Send, T: Send>(
        &self,
        mut outputs: &mut [T],
        state: &mut W,
        team: Team,
        work: impl Fn(&mut W, Cluster, &mut [T]) -> Result<()> + Sync,
    ) -> Result<()> {
        let tasks = group_tasks(&self.starts).map(|indices| {
            (
                indices.clone(),
                take(&mut outputs, span_of(&self.starts, indices).len()),
            )
        });
        team.each(tasks, state, |state, (mut indices, mut outputs)| {
            indices.try_for_each(|index| {
                let cluster = self.cluster(index);
                work(state, cluster, take(&mut outputs, cluster.entries.len()))
            })
        })?;
        Ok(())
    }

    /// Adds up a term for each cluster, in an order that does not depend on the threads.
    pub fn sum<T: Send + Default + Add<Output = T> + Sum>(
        &self,
        team: Team,
        term: impl Fn(Cluster) -> T + Sync,
    ) -> Result<T> {
        let tasks = group_tasks(&self.starts);
        team.reduce(
            tasks,
            T::default(),
            |indices| Ok(indices.map(|index| term(self.cluster(index))).sum()),
            T::add,
        )
    }

    fn cluster(&self, index: usize) -> Cluster<'_> {
        let members = span_of(&self.starts, index..index + 1);
        Cluster {
            index,
            first: members.start,
            entries: &self.members[members.clone()],
            peers: &self.peers[members],
        }
    }

    fn take_census(&mut self, levels: usize, team: Team) -> Result<()> {
        let tasks = group_tasks(&self.starts);
        let (starts, members) = (&self.starts, &self.members);
        let mut rest = resized(&mut self.peers, members.len())?;
        let tasks = tasks.map(|indices| {
            let len = span_of(starts, indices.clone()).len();
            (indices, take(&mut rest, len))
        });
        self.census.holders.clear();
        self.census.confined.clear();
        self.census.prepare(levels)?;
        let others = team.each(tasks, &mut self.census, |census, (indices, mut peers)| {
            census.prepare(levels)?;
            for index in indices {
                let entries = &members[span_of(starts, index..index + 1)];
                census.add(entries, take(&mut peers, entries.len()));
            }
            Ok(())
        })?;
        for other in others {
            add_counts(&mut self.census.holders, &other.holders);
            add_counts(&mut self.census.confined, &other.confined);
        }
        Ok(())
    }
}

impl Counts {
    fn prepare(&mut self, levels: usize) -> Result<()> {
        for counts in [&mut self.holders, &mut self.confined, &mut self.rows] {
            resized(counts, levels)?;
        }
        Ok(())
    }

    fn add(&mut self, entries: &[u32], peers: &mut [u32]) {
        let (rows, holders) = (&mut *self.rows, &mut *self.holders);
        for &entry in entries {
            rows[tag(entry)] += 1;
        }
        for (peers, &entry) in peers.iter_mut().zip(entries) {
            *peers = rows[tag(entry)];
        }
        self.confined[tag(entries[0])] += u32::from(peers[0] as usize == entries.len());
        if rows.len() <= entries.len() {
            for (holders, rows) in holders.iter_mut().zip(rows) {
                *holders += u32::from(std::mem::take(rows) > 0);
            }
        } else {
            for &entry in entries {
                holders[tag(entry)] += u32::from(std::mem::take(&mut rows[tag(entry)]) > 0);
            }
        }
    }
}
