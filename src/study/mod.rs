//! Whole calls: from a batch of columns, tables or findings to its output.

mod columns;
mod findings;
mod ordinal;
mod tables;

pub use self::columns::ColumnStudy;
pub use self::findings::{FindingStudy, MAX_FINDINGS};
pub use self::tables::TableStudy;
use crate::column::Column;
use crate::error::Result;
use crate::memory::{reserve, resized};
use crate::output::{Layout, Output, Slot};
use crate::threads::{BLOCK, Team, blocks};

/// A dataset that costs more rows than this takes all threads for itself. That bounds both the
/// memory in use and the time that an interrupt goes unseen.
const HEAVY: usize = 1 << 22;

#[derive(Clone, Copy, Default)]
pub struct Resampling {
    pub resamples: usize,
    pub key: u64,
}

/// A column of codes below `labels`.
pub struct ClusterColumn<'a> {
    pub codes: Column<'a>,
    pub labels: usize,
}

/// What a call found besides its output, mostly for messages.
#[derive(Default)]
pub struct Notes {
    /// The keys of the levels met, ascending. Only kept where the levels matter, and no longer
    /// added to once there are more than a dataset can hold.
    pub levels: Vec<i64>,
    /// The first dataset without a standard error, and the key of a level that only one unit has.
    pub thin_level: Option<(usize, i64)>,
    /// For each cluster label, whether it is a unit of any dataset.
    pub used_labels: Vec<bool>,
}

impl Notes {
    #[inline]
    fn meet_levels(&mut self, keys: &[i64], most: usize) -> Result<()> {
        if self.levels.len() <= most && self.levels != keys {
            reserve(&mut self.levels, keys.len())?;
            self.levels.extend_from_slice(keys);
            self.levels.sort_unstable();
            self.levels.dedup();
        }
        Ok(())
    }

    fn meet_thin_level(&mut self, found: Option<(usize, i64)>) {
        self.thin_level = self.thin_level.into_iter().chain(found).min();
    }

    fn use_labels(&mut self, labels: usize, used: impl Iterator<Item = usize>) -> Result<()> {
        let flags = resized(&mut self.used_labels, labels)?;
        used.for_each(|label| flags[label] = true);
        Ok(())
    }

    fn merge(&mut self, other: &Self) -> Result<()> {
        self.meet_levels(&other.levels, usize::MAX)?;
        self.meet_thin_level(other.thin_level);
        let labels = other.used_labels.len();
        let used = (0..labels).filter(|&label| other.used_labels[label]);
        self.use_labels(labels.max(self.used_labels.len()), used)
    }
}

pub trait Study: Sync {
    /// One thread's buffers, reused from dataset to dataset.
    type Scratch: Default + Send;

    fn layout(&self) -> Layout;

    /// The work on one dataset, in rows.
    fn cost(&self) -> usize;

    fn analyse(
        &self,
        scratch: &mut Self::Scratch,
        notes: &mut Notes,
        slot: &mut Slot,
        team: Team,
    ) -> Result<()>;

    /// The levels that every dataset must have to be defined.
    fn required_levels(&self, _notes: &Notes) -> usize {
        0
    }

    /// Analyses every dataset: side by side if they are many and light, else one after another
    /// with the threads inside.
    fn run(&self, team: Team) -> Result<(Output, Notes)> {
        let (layout, cost) = (self.layout(), self.cost());
        let mut output = Output::new(layout)?;
        let many = layout.datasets >= 4 * team.workers() || cost < 8 * BLOCK;
        let side_by_side = layout.datasets > 1 && many && cost <= HEAVY;
        let (across, inside) = (team.only_if(side_by_side), team.only_if(!side_by_side));
        let per_task = BLOCK / (cost + 16) + 1;
        let tasks = output
            .parts(per_task)
            .zip(blocks(layout.datasets, per_task));
        let mut state = <(Self::Scratch, Notes)>::default();
        let others = across.each(
            tasks,
            &mut state,
            |(scratch, notes), (mut part, datasets)| {
                datasets.enumerate().try_for_each(|(column, dataset)| {
                    let part = &mut part;
                    self.analyse(
                        scratch,
                        notes,
                        &mut Slot {
                            dataset,
                            part,
                            column,
                        },
                        inside,
                    )
                })
            },
        )?;
        let mut notes = state.1;
        for (_, other) in others {
            notes.merge(&other)?;
        }
        let required = self.required_levels(&notes);
        if required > 0 {
            output.require_levels(required);
        }
        Ok((output, notes))
    }
}
