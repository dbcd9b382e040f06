//! One or more indicator columns against an outcome column.

use std::marker::PhantomData;

use super::ordinal::{Estimator, add_design};
use super::{ClusterColumn, Notes, Resampling, Study};
use crate::bootstrap::{Request, Resampler};
use crate::clusters::{Clusters, starts_of};
use crate::column::{Column, CompleteRows, Lane};
use crate::error::Result;
use crate::jackknife::{self, Jackknife};
use crate::measures::{Measure, Sample};
use crate::memory::{refill, resized};
use crate::order::{Codes, Crossing, Distinct, Ordered, Sorter};
use crate::output::{Layout, Slot, Summary};
use crate::random::Streams;
use crate::threads::{PARALLEL_ROWS, Team};

/// All columns have the same rows, at most [`MAX_ROWS`](crate::column::MAX_ROWS).
pub struct ColumnStudy<'a, M> {
    pub measure: PhantomData<M>,
    pub datasets: usize,
    pub indicators: Vec<Column<'a>>,
    pub outcome: Column<'a>,
    pub cluster: Option<ClusterColumn<'a>>,
    /// How many levels the caller declared; 0 for none.
    pub declared_levels: usize,
    pub omit_missing: bool,
    pub strict_ties: bool,
    pub pseudovalues: bool,
    pub resampling: Resampling,
}

#[derive(Default)]
pub struct Scratch<M> {
    complete_rows: CompleteRows,
    work: Work<M>,
    /// Each indicator's, by unit.
    deviations: Vec<f64>,
    jackknives: Vec<Jackknife>,
}

#[derive(Default)]
struct Work<M> {
    sorter: Sorter,
    levels: Codes,
    /// Whether `levels` is that of the dataset at hand.
    has_levels: bool,
    table_levels: Distinct,
    cluster_codes: Codes,
    clusters: Clusters,
    ordered: Ordered,
    estimator: Estimator<M>,
    resampler: Resampler,
    starts: Vec<u32>,
    units: Vec<u32>,
    pairs: Vec<u64>,
    cell_deviations: Vec<f64>,
}

/// One indicator on one dataset.
struct Task<'a> {
    dataset: usize,
    indicator: Lane<'a>,
    outcome: Lane<'a>,
    /// To be filled by unit. Empty if nothing needs them.
    deviations: &'a mut [f64],
    resamples: &'a mut [f64],
    notes: &'a mut Notes,
}

impl<M: Measure> Study for ColumnStudy<'_, M> {
    type Scratch = Scratch<M>;

    fn layout(&self) -> Layout {
        let units = self
            .cluster
            .as_ref()
            .map_or(self.outcome.rows(), |cluster| cluster.labels);
        Layout {
            fields: M::FIELDS,
            datasets: self.datasets,
            indicators: self.indicators.len(),
            by_unit: (
                self.indicators.len(),
                if self.pseudovalues { units } else { 0 },
            ),
            resamples: self.resampling.resamples,
        }
    }

    fn cost(&self) -> usize {
        let passes = self.indicators.len() * (1 + self.resampling.resamples);
        passes.saturating_mul(self.outcome.rows())
    }

    fn required_levels(&self, notes: &Notes) -> usize {
        if M::FIXED_LEVELS {
            self.declared_levels.max(notes.levels.len())
        } else {
            0
        }
    }

    #[inline]
    fn analyse(
        &self,
        scratch: &mut Scratch<M>,
        notes: &mut Notes,
        slot: &mut Slot,
        team: Team,
    ) -> Result<()> {
        let Scratch {
            complete_rows,
            work,
            deviations,
            jackknives,
        } = scratch;
        let dataset = slot.dataset;
        let kept = if self.omit_missing {
            let cluster = self.cluster.as_ref().map(|cluster| &cluster.codes);
            let columns = self.indicators.iter().chain([&self.outcome]).chain(cluster);
            complete_rows.find(&columns, dataset, self.outcome.rows())?
        } else {
            None
        };
        let outcome = self.outcome.lane(dataset, kept);
        let row_team = team.only_if(outcome.rows() >= PARALLEL_ROWS);
        let is_paired = self.indicators.len() > 1;
        let mut units = if is_paired || self.pseudovalues {
            outcome.rows()
        } else {
            0
        };
        if let Some(ClusterColumn { codes, labels }) = &self.cluster {
            work.cluster_codes
                .assign(codes.lane(dataset, kept), &mut work.sorter, row_team)?;
            let keys = &work.cluster_codes.distinct.keys;
            notes.use_labels(*labels, keys.iter().map(|&key| codes.code(key)))?;
            units = keys.len();
        }
        let deviations = resized(deviations, units * self.indicators.len())?;
        let of_indicator = |index: usize| index * units..(index + 1) * units;

        work.has_levels = false;
        jackknives.clear();
        for (index, indicator) in self.indicators.iter().enumerate() {
            let deviations = &mut deviations[of_indicator(index)];
            let resamples = if self.resampling.resamples > 0 {
                slot.resamples(index)
            } else {
                &mut []
            };
            let indicator = indicator.lane(dataset, kept);
            let task = Task {
                dataset,
                indicator,
                outcome,
                deviations,
                resamples,
                notes,
            };
            let summary = self.estimate(work, task, team)?;
            slot.write(index, M::FIELDS, &summary);
            if self.pseudovalues {
                let keys = &work.cluster_codes.distinct.keys;
                self.write_pseudovalues(&summary, deviations, kept, keys, slot.by_unit(index));
            }
            if is_paired {
                jackknives.push(summary.jackknife);
                team.check()?;
            }
        }
        let of = |index: usize| (&jackknives[index], &deviations[of_indicator(index)]);
        let count = jackknives.len();
        let pairs =
            (0..count).flat_map(|first| (first + 1..count).map(move |second| (first, second)));
        for (pair, (first, second)) in pairs.enumerate() {
            let (difference, covariance) = jackknife::paired(of(first), of(second), row_team)?;
            slot.write_pair(pair, &difference, covariance);
        }
        Ok(())
    }
}

impl<M: Measure> ColumnStudy<'_, M> {
    #[inline(always)]
    fn estimate(&self, work: &mut Work<M>, task: Task, all_threads: Team) -> Result<Summary> {
        let Task {
            dataset,
            indicator,
            outcome,
            deviations,
            resamples,
            notes,
        } = task;
        let team = all_threads.only_if(outcome.rows() >= PARALLEL_ROWS);
        let needs_rows = self.cluster.is_some() || !resamples.is_empty();
        let crossing = if needs_rows {
            None
        } else {
            Crossing::of(indicator, outcome, team)?
        };
        let levels = if let Some(crossing) = crossing {
            let (table, levels) = (crossing.count(team)?, &mut work.table_levels);
            let level_key = |slot| crossing.level_key(slot);
            work.ordered.take_cells(
                &table,
                crossing.width(),
                level_key,
                levels,
                &mut work.starts,
            )?;
            &work.table_levels
        } else {
            if !std::mem::replace(&mut work.has_levels, true) {
                work.levels.assign(outcome, &mut work.sorter, team)?;
            }
            let (levels, keep_origins) =
                (&work.levels.of_row, needs_rows || !deviations.is_empty());
            work.ordered
                .sort_rows(indicator, levels, keep_origins, &mut work.sorter, team)?;
            &work.levels.distinct
        };
        if M::FIXED_LEVELS || self.declared_levels > 0 {
            notes.meet_levels(&levels.keys, self.outcome.rows().max(self.declared_levels))?;
        }
        if self.strict_ties {
            work.ordered.break_ties(&mut work.pairs)?;
        }

        let (sample, origins) = (
            &Sample::new(&work.ordered, &levels.sizes),
            &work.ordered.origins,
        );
        let mut summary = work.estimator.summarize(sample, team)?;
        if self.cluster.is_some() {
            work.clusters
                .group(sample, origins, &work.cluster_codes, team)?;
            summary.jackknife =
                work.estimator
                    .delete_clusters(sample, &work.clusters, deviations, team)?;
        } else if let Some(crossing) = crossing.filter(|_| !deviations.is_empty()) {
            let of_cell = resized(&mut work.cell_deviations, crossing.cells())?;
            work.estimator.place_deviations(sample, origins, of_cell);
            crossing.spread(of_cell, deviations, team)?;
        } else if !deviations.is_empty() {
            work.estimator.place_deviations(sample, origins, deviations);
        }
        let clusters = self.cluster.as_ref().map(|_| &work.clusters);
        add_design::<M>(
            &mut summary,
            sample,
            clusters,
            (dataset, &levels.keys),
            notes,
        );

        if !resamples.is_empty() {
            let streams = Streams {
                key: self.resampling.key,
                dataset,
            };
            let request = Request {
                streams,
                values: resamples,
                team: all_threads,
            };
            self.resample(work, summary.jackknife.units, request)?;
        }
        Ok(summary)
    }

    /// Units are numbered without regard to the indicator, so every indicator and every way of
    /// sorting sees the same resamples.
    fn resample(&self, work: &mut Work<M>, units: usize, request: Request) -> Result<()> {
        let Work {
            ordered,
            levels,
            resampler,
            ..
        } = work;
        let (sample, all) = (
            &Sample::new(ordered, &levels.distinct.sizes),
            &[units as u32],
        );
        if self.cluster.is_some() {
            return resampler.units::<M>(sample, &work.clusters.of_position, all, request);
        }
        if !M::FIXED_LEVELS {
            return resampler.units::<M>(sample, &ordered.origins, all, request);
        }
        starts_of(sample.sizes, &mut work.starts)?;
        let unit_of_row = levels.of_row.iter().map(|&level| {
            let next = &mut work.starts[level as usize];
            std::mem::replace(next, *next + 1)
        });
        refill(&mut work.units, unit_of_row)?;
        let unit_at = &mut work.starts;
        refill(
            unit_at,
            ordered.origins.iter().map(|&row| work.units[row as usize]),
        )?;
        resampler.units::<M>(sample, unit_at, sample.sizes, request)
    }

    /// By row or by cluster label, with NaN for those that the dataset lacks.
    fn write_pseudovalues(
        &self,
        summary: &Summary,
        deviations: &[f64],
        kept: Option<&[u32]>,
        cluster_keys: &[i64],
        output: &mut [f64],
    ) {
        let values = deviations
            .iter()
            .map(|&deviation| summary.jackknife.pseudovalue(summary.estimate, deviation));
        if deviations.len() == output.len() {
            output
                .iter_mut()
                .zip(values)
                .for_each(|(slot, value)| *slot = value);
            return;
        }
        output.fill(f64::NAN);
        for (unit, value) in values.enumerate() {
            let place = match &self.cluster {
                Some(cluster) => cluster.codes.code(cluster_keys[unit]),
                None => kept.map_or(unit, |kept| kept[unit] as usize),
            };
            output[place] = value;
        }
    }
}
