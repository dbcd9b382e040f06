//! Tables of counts.

use std::marker::PhantomData;

use ndarray::{ArrayView3, Axis};

use super::ordinal::{Estimator, add_design};
use super::{Notes, Resampling, Study};
use crate::bootstrap::{CELL_COST, Request, Resampler};
use crate::column::MAX_ROWS;
use crate::error::{Error, Result};
use crate::measures::{Measure, Sample};
use crate::memory::resized;
use crate::order::{Distinct, Ordered};
use crate::output::{Layout, Slot};
use crate::random::Streams;
use crate::threads::{PARALLEL_ROWS, Team};

pub struct TableStudy<'a, M> {
    pub measure: PhantomData<M>,
    /// By dataset, indicator value and outcome level, the last two ascending.
    pub counts: ArrayView3<'a, i64>,
    pub strict_ties: bool,
    pub resampling: Resampling,
}

#[derive(Default)]
pub struct Scratch<M> {
    cells: Vec<u32>,
    codes: Vec<u32>,
    levels: Distinct,
    ordered: Ordered,
    estimator: Estimator<M>,
    resampler: Resampler,
}

impl<M: Measure> Study for TableStudy<'_, M> {
    type Scratch = Scratch<M>;

    fn layout(&self) -> Layout {
        Layout {
            fields: M::FIELDS,
            datasets: self.counts.len_of(Axis(0)),
            indicators: 1,
            by_unit: (0, 0),
            resamples: self.resampling.resamples,
        }
    }

    fn cost(&self) -> usize {
        let (_, values, levels) = self.counts.dim();
        (values * levels).saturating_mul(2 + CELL_COST * self.resampling.resamples)
    }

    fn required_levels(&self, _: &Notes) -> usize {
        if M::FIXED_LEVELS {
            self.counts.len_of(Axis(2))
        } else {
            0
        }
    }

    fn analyse(
        &self,
        scratch: &mut Scratch<M>,
        notes: &mut Notes,
        slot: &mut Slot,
        team: Team,
    ) -> Result<()> {
        let Scratch {
            cells,
            codes,
            levels,
            ordered,
            estimator,
            resampler,
        } = scratch;
        let (dataset, table) = (slot.dataset, self.counts.index_axis(Axis(0), slot.dataset));
        let cells = resized(cells, table.len())?;
        let mut total = 0u128;
        for (line, cells) in table
            .rows()
            .into_iter()
            .zip(cells.chunks_mut(table.ncols()))
        {
            for (cell, &count) in cells.iter_mut().zip(line) {
                total += u128::from(count as u64);
                *cell = count as u32;
            }
        }
        if total > MAX_ROWS as u128 {
            return Err(Error::TooLarge {
                what: "the total of a table in counts",
                found: total,
                limit: MAX_ROWS as u64,
                remedy: "analyse a smaller sample",
            });
        }
        ordered.take_cells(cells, table.ncols(), |level| level as i64, levels, codes)?;
        if self.strict_ties {
            ordered.break_ties(&mut Vec::new())?;
        }
        if M::FIXED_LEVELS {
            notes.meet_levels(&levels.keys, usize::MAX)?;
        }
        let sample = &Sample::new(ordered, &levels.sizes);
        let mut summary =
            estimator.summarize(sample, team.only_if(table.len() >= PARALLEL_ROWS))?;
        add_design::<M>(&mut summary, sample, None, (dataset, &levels.keys), notes);
        slot.write(0, M::FIELDS, &summary);
        if self.resampling.resamples > 0 {
            let streams = Streams {
                key: self.resampling.key,
                dataset,
            };
            resampler.cells::<M>(
                sample,
                Request {
                    streams,
                    values: slot.resamples(0),
                    team,
                },
            )?;
        }
        Ok(())
    }
}
