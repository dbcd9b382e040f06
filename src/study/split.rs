//! Which rows of the caller's columns make up each dataset.

use crate::error::{Error, Result};
use crate::input::{Column, CompleteRows, Selection};
use crate::order::{Groups, Sorter};
use crate::runtime::memory::{refill, reserve};
use crate::runtime::threads::Threads;

/// The work on each pair of levels, and on cut points, grows with the levels times the rows.
pub const MOST_LEVELS_APART: u64 = 500;

pub enum Split {
    /// The datasets as the columns hold them, each with all its rows.
    Datasets {
        datasets: usize,
        rows: usize,
    },
    Groups(Labelled),
    /// The rows of each two groups.
    Pairs(Labelled, Vec<[u32; 2]>),
}

/// The rows that have a label, by label.
#[derive(Default)]
pub struct Labelled {
    groups: Groups,
    /// `None` if all rows have one.
    rows: Option<Vec<u32>>,
}

impl Labelled {
    fn of(labels: &Column, omit_missing: bool, threads: Threads) -> Result<Self> {
        let (mut this, mut complete) = (Self::default(), CompleteRows::default());
        let mut rows = Selection::All;
        if omit_missing {
            rows = complete.find(&[labels].into_iter(), 0, rows, labels.rows())?;
        }
        this.groups
            .update(labels.view(0, rows), &mut Sorter::default(), threads)?;
        if let Selection::Listed(listed) = rows {
            refill(this.rows.insert(Vec::new()), listed.iter().copied())?;
        }
        Ok(this)
    }

    fn selection(&self) -> Selection<'_> {
        self.rows
            .as_deref()
            .map_or(Selection::All, Selection::Listed)
    }
}

impl Split {
    pub fn by(labels: &Column, omit_missing: bool, threads: Threads) -> Result<Self> {
        Labelled::of(labels, omit_missing, threads).map(Self::Groups)
    }

    pub fn level_pairs(outcome: &Column, omit_missing: bool, threads: Threads) -> Result<Self> {
        let levels = Labelled::of(outcome, omit_missing, threads)?;
        let count = levels.groups.sizes().len() as u32;
        check_levels_apart(count as usize)?;
        let pairs =
            (0..count).flat_map(|lower| (lower + 1..count).map(move |higher| [lower, higher]));
        Ok(Self::Pairs(levels, pairs.collect()))
    }

    pub fn datasets(&self) -> usize {
        match self {
            Self::Datasets { datasets, .. } => *datasets,
            Self::Groups(labelled) => labelled.groups.sizes().len(),
            Self::Pairs(_, pairs) => pairs.len(),
        }
    }

    /// The keys of the groups' labels, ascending.
    pub fn keys(&self) -> Option<&[i64]> {
        match self {
            Self::Datasets { .. } => None,
            Self::Groups(labelled) | Self::Pairs(labelled, _) => {
                Some(&labelled.groups.codes.distinct.keys)
            }
        }
    }

    pub fn size(&self, dataset: usize) -> usize {
        match self {
            Self::Datasets { rows, .. } => *rows,
            Self::Groups(labelled) => labelled.groups.sizes()[dataset] as usize,
            Self::Pairs(labelled, pairs) => pairs[dataset]
                .iter()
                .map(|&group| labelled.groups.sizes()[group as usize] as usize)
                .sum(),
        }
    }

    pub fn sizes(&self) -> Sizes {
        if let Self::Datasets { rows, .. } = *self {
            return Sizes {
                mean: rows,
                largest: rows,
            };
        }
        let sizes = (0..self.datasets()).map(|dataset| self.size(dataset));
        Sizes {
            mean: sizes
                .clone()
                .sum::<usize>()
                .div_ceil(self.datasets().max(1)),
            largest: sizes.max().unwrap_or(0),
        }
    }

    /// Ascending.
    pub fn rows<'a>(&'a self, dataset: usize, buffer: &'a mut Vec<u32>) -> Result<Selection<'a>> {
        match self {
            Self::Datasets { .. } => Ok(Selection::All),
            Self::Groups(labelled) => labelled
                .selection()
                .narrowed(labelled.groups.rows(dataset), buffer),
            Self::Pairs(labelled, pairs) => {
                buffer.clear();
                reserve(buffer, self.size(dataset))?;
                let [mut one, mut other] = pairs[dataset].map(|group| {
                    let rows = labelled.groups.rows(group as usize);
                    (0..rows.len(0))
                        .map(move |place| labelled.selection().row(rows.row(place) as usize))
                        .peekable()
                });
                while let Some(row) = one
                    .next_if(|row| other.peek().is_none_or(|next| row < next))
                    .or_else(|| other.next())
                {
                    buffer.push(row);
                }
                Ok(Selection::Listed(buffer))
            }
        }
    }
}

/// The rows of a call's datasets, or the work on them.
#[derive(Clone, Copy)]
pub struct Sizes {
    pub mean: usize,
    pub largest: usize,
}

impl Sizes {
    #[must_use]
    pub fn map(self, work: impl Fn(usize) -> usize) -> Self {
        Self {
            mean: work(self.mean),
            largest: work(self.largest),
        }
    }
}

pub fn check_levels_apart(levels: usize) -> Result<()> {
    let remedy = "merge them into fewer, or see if indicator and outcome are swapped";
    Error::check(
        "the number of levels of outcome",
        levels as u128,
        MOST_LEVELS_APART,
        remedy,
    )
}
