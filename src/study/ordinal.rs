//! The one pipeline of the ordinal measures: select, arrange, fit, delete, resample, contrast.

use std::marker::PhantomData;

use super::data::{Dataset, Selector};
use super::output::Sink;
use super::{Columns, Data, Layout, Output, Resampling, Sizes, Split, Status, Study, Summary};
use crate::error::Result;
use crate::inference::{CELL_COST, Deviations, Jackknife, Request, Resampler, contrast_all};
use crate::measures::Measure;
use crate::order::Codes;
use crate::report::Report;
use crate::runtime::memory::{extend, keep_freed_memory, resized};
use crate::runtime::simd::{WIDTH, vectorized};
use crate::runtime::threads::{PARALLEL_ROWS, Team};
use crate::sample::{
    Abreast, Arranged, Arranger, Census, Clusters, MOST_ROWS_ABREAST, Need, Origins, Pooling,
    Positions,
};

/// Listing the levels of a continuous outcome would take a good part of the time to measure it.
const MOST_LISTED_LEVELS: usize = 1000;

pub struct OrdinalStudy<'a, M> {
    pub measure: PhantomData<M>,
    pub data: Data<'a>,
    /// How many levels the caller declared; 0 for none.
    pub declared_levels: usize,
    pub strict_ties: bool,
    pub pooling: Pooling,
    /// Whether to list those of rows. Those of clusters are always listed.
    pub pseudovalues: bool,
    /// The indicator with which alone the others are contrasted.
    pub reference: Option<usize>,
    pub resampling: Resampling,
}

#[derive(Default)]
pub struct Scratch<M> {
    selector: Selector,
    abreast: Option<Box<Abreast>>,
    stages: Stages<M>,
    /// Each indicator's, by unit.
    deviations: Vec<f64>,
    jackknives: Vec<Jackknife>,
}

#[derive(Default)]
struct Stages<M> {
    arranger: Arranger,
    cluster_codes: Codes,
    clusters: Clusters,
    measure: M,
    cell_deviations: Vec<f64>,
    resampler: Resampler,
}

/// What the jackknife deletes, and where the deviations go.
enum Units<'a> {
    /// Only their sums are wanted.
    UnlistedRows,
    Rows(&'a mut [f64]),
    Clusters(&'a mut [f64]),
}

impl<M: Measure> Study for OrdinalStudy<'_, M> {
    type Scratch = Scratch<M>;

    fn layout(&self) -> Layout {
        Layout {
            report: M::Report::FIELDS,
            datasets: self.data.datasets(),
            indicators: self.data.indicators(),
            reference: self.reference,
            resamples: self.resampling.resamples,
        }
    }

    fn cost(&self) -> Sizes {
        let (indicators, resamples) = (self.data.indicators(), self.resampling.resamples);
        let passes = match self.data {
            Data::Columns(_) => indicators * (1 + resamples + indicators / 32),
            Data::Tables(_) => 2 + CELL_COST * resamples,
        };
        self.data.sizes().map(|size| passes.saturating_mul(size))
    }

    fn analyse(&self, scratch: &mut Scratch<M>, sink: &mut Sink, team: Team) -> Result<()> {
        if self.needs_much_scratch() {
            keep_freed_memory();
        }
        let mut datasets = sink.part.datasets();
        let mut passed_over = WIDTH;
        while let Some(columns) = self.short_columns().filter(|_| datasets.len() >= WIDTH) {
            if self.analyse_eight(datasets.start, columns, scratch, sink)? {
                (datasets.start, passed_over) = (datasets.start + WIDTH, WIDTH);
                continue;
            }
            // The more often eight do not suit, the longer until the next try.
            for dataset in datasets.by_ref().take(passed_over) {
                self.analyse_one(dataset, scratch, sink, team)?;
            }
            passed_over *= 2;
        }
        datasets.try_for_each(|dataset| self.analyse_one(dataset, scratch, sink, team))
    }

    fn finish(&self, output: &mut Output) -> Result<()> {
        if M::FIXED_LEVELS {
            output.require_levels(self.declared_levels.max(output.levels.len()))?;
        } else if self.declared_levels == 0 && output.levels.len() > MOST_LISTED_LEVELS {
            output.levels.clear();
        }
        Ok(())
    }
}

impl<M: Measure> OrdinalStudy<'_, M> {
    /// Once a call has met more levels than this, it need not know how many more.
    fn most_levels(&self) -> usize {
        match self.declared_levels {
            0 if M::FIXED_LEVELS => self.data.line_len(),
            0 => MOST_LISTED_LEVELS,
            declared => declared,
        }
    }

    /// Whether a dataset takes more than the allocator would keep from call to call by itself.
    fn needs_much_scratch(&self) -> bool {
        self.data.line_len() >= PARALLEL_ROWS
            && self.data.columns().is_some_and(|columns| {
                self.pseudovalues || columns.indicators.len() > 1 || columns.has_design()
            })
    }

    fn is_within_clusters(&self) -> bool {
        self.data
            .columns()
            .is_some_and(|columns| columns.within_clusters)
    }

    /// The columns, if datasets are short and need no more than their summary.
    fn short_columns(&self) -> Option<&Columns<'_>> {
        let is_plain = !self.strict_ties && !self.pseudovalues && self.resampling.resamples == 0;
        self.data.columns().filter(|columns| {
            let is_short = matches!(
                columns.split,
                Split::Lines {
                    rows: ..=MOST_ROWS_ABREAST,
                    ..
                }
            );
            is_plain && is_short && columns.indicators.len() == 1 && !columns.has_design()
        })
    }

    /// Analyses eight datasets side by side in the lanes of vectors, and tells whether they suit that.
    fn analyse_eight(
        &self,
        first: usize,
        columns: &Columns,
        scratch: &mut Scratch<M>,
        sink: &mut Sink,
    ) -> Result<bool> {
        let eight = scratch
            .abreast
            .get_or_insert_with(|| Box::new(Abreast::new(columns.outcome.rows())));
        let measure = &mut scratch.stages.measure;
        let suits = vectorized!(simd => {
            if !eight.arrange(simd, &columns.indicators[0], &columns.outcome, first) {
                return Ok(false);
            }
            measure.fit_abreast(simd, eight, #[inline(always)] |lane, sample, fit, design| {
                let summary = Summary::with_levels(fit.estimate, &fit.jackknife, &design, sample.rows, 0, |own| eight.level_keys[usize::from(eight.levels_of(lane)[own])]);
                sink.part.write(first + lane, 0, &summary, &fit.report);
                if sink.levels.thin.is_none_or(|(known, _)| first < known) && summary.status == Status::NoSe {
                    let thin = sample.sizes.iter().position(|&size| size == 1);
                    sink.levels.meet_thin(thin.map(|own| (first + lane, eight.level_keys[usize::from(eight.levels_of(lane)[own])])));
                }
            })
        })?;
        if suits {
            sink.levels.meet(&eight.level_keys, self.most_levels())?;
        }
        Ok(suits)
    }

    fn analyse_one(
        &self,
        index: usize,
        scratch: &mut Scratch<M>,
        sink: &mut Sink,
        team: Team,
    ) -> Result<()> {
        let Scratch {
            selector,
            stages,
            deviations,
            jackknives,
            ..
        } = scratch;
        let (dataset, indicators) = (
            self.data.select(index, selector, team)?,
            self.data.indicators(),
        );
        let cluster = dataset.cluster();
        let mut strata_units = None;
        if let (None, Some(lane)) = (cluster, dataset.strata()) {
            let strata = stages
                .arranger
                .strata(lane, team.only_if(lane.rows() >= PARALLEL_ROWS))?
                .distinct
                .keys
                .len();
            // Deleting the rows of small strata would count each pair twice.
            strata_units = (self.pooling != Pooling::Pairs || strata * strata >= lane.rows())
                .then_some(strata);
        }
        let count = if let Some(strata) = strata_units {
            strata
        } else if let Some(lane) = cluster {
            let team = team.only_if(lane.rows() >= PARALLEL_ROWS);
            let codes = if self.is_within_clusters() {
                stages.arranger.strata(lane, team)?
            } else {
                stages
                    .cluster_codes
                    .update(lane, &mut stages.arranger.sorter, team)?;
                &stages.cluster_codes
            };
            sink.by_unit.add_clusters(&codes.distinct.keys)?;
            codes.distinct.keys.len()
        } else if self.pseudovalues || indicators > 1 {
            dataset.size()
        } else {
            return self
                .estimate(stages, &dataset, 0, Units::UnlistedRows, sink, team)
                .map(drop);
        };
        if cluster.is_none() && self.pseudovalues {
            sink.by_unit
                .add_rows(strata_units.unwrap_or(dataset.size() + dataset.omitted()))?;
        }

        let deviations = resized(deviations, count * indicators)?;
        jackknives.clear();
        for indicator in 0..indicators {
            if indicator > 0 {
                team.check()?;
            }
            let values = &mut deviations[indicator * count..][..count];
            let units = if cluster.is_some() || strata_units.is_some() {
                Units::Clusters(values)
            } else {
                Units::Rows(values)
            };
            let (estimate, jackknife) =
                self.estimate(stages, &dataset, indicator, units, sink, team)?;
            extend(jackknives, [jackknife].into_iter())?;
            let pseudovalues = Deviations {
                values,
                labels: None,
                jackknife,
            }
            .pseudovalues(estimate);
            if cluster.is_some() || (self.pseudovalues && strata_units.is_some()) {
                sink.by_unit.add_values(indicator, pseudovalues)?;
            } else if self.pseudovalues {
                sink.by_unit.add_by_row(
                    indicator,
                    count + dataset.omitted(),
                    dataset.given,
                    dataset.used,
                    pseudovalues,
                )?;
            }
        }
        let of = |indicator: usize| Deviations {
            values: &deviations[indicator * count..][..count],
            labels: None,
            jackknife: jackknives[indicator],
        };
        contrast_all(
            self.layout().pairing(),
            of,
            sink.part.contrasts(index),
            team,
        )
    }

    /// Reports one indicator on one dataset, and returns its estimate and jackknife.
    fn estimate(
        &self,
        stages: &mut Stages<M>,
        dataset: &Dataset,
        indicator: usize,
        units: Units,
        sink: &mut Sink,
        all_threads: Team,
    ) -> Result<(f64, Jackknife)> {
        let Stages {
            arranger,
            cluster_codes,
            clusters,
            measure,
            cell_deviations,
            resampler,
        } = stages;
        let team = all_threads.only_if(dataset.size() >= PARALLEL_ROWS);
        let need = match units {
            Units::UnlistedRows if self.resampling.resamples == 0 => Need::Nothing,
            Units::Rows(_) if self.resampling.resamples == 0 => Need::Origins,
            _ => Need::Rows,
        };
        let mut arranged =
            arranger.arrange(dataset.input(indicator), need, self.strict_ties, team)?;
        arranged.sample.pooling = self.pooling;
        let Arranged {
            sample,
            origins,
            level_keys,
        } = &arranged;
        let fit = measure.fit(sample, team)?;

        let (jackknife, clusters) = match (units, *origins) {
            (Units::Clusters(deviations), Origins::Rows { row_at, .. }) => {
                match sample
                    .strata
                    .filter(|_| self.is_within_clusters() || dataset.cluster().is_none())
                {
                    Some(starts) => clusters.take_strata(sample, starts, team)?,
                    None => clusters.group(sample, row_at, cluster_codes, team)?,
                }
                let noise = measure.delete_clusters(sample, clusters, deviations, team)?;
                (
                    Deviations::new(deviations, noise).jackknife,
                    Some(&*clusters),
                )
            }
            (Units::Rows(deviations), Origins::Rows { row_at, .. }) => {
                measure.delete_rows(sample, row_at, deviations);
                (fit.jackknife, None)
            }
            (Units::Rows(deviations), Origins::Cells { cell_at, crossing }) => {
                let of_cell = resized(cell_deviations, crossing.cells())?;
                measure.delete_rows(sample, cell_at, of_cell);
                crossing.spread(of_cell, deviations, team)?;
                (fit.jackknife, None)
            }
            _ => (fit.jackknife, None),
        };
        let summary = Summary::with_levels(
            fit.estimate,
            &jackknife,
            &measure.design(sample, clusters, team)?,
            sample.rows,
            dataset.omitted(),
            |level| level_keys[level],
        );
        sink.part
            .write(dataset.index, indicator, &summary, &fit.report);
        if indicator == 0 {
            sink.levels.meet(
                &level_keys[..level_keys.len().min(self.most_levels() + 1)],
                self.most_levels(),
            )?;
        }
        if summary.status == Status::NoSe {
            let thin = Census::of(sample, clusters)
                .holders
                .iter()
                .position(|&holders| holders == 1);
            sink.levels
                .meet_thin(thin.map(|level| (dataset.index, level_keys[level])));
        }
        if let Some(request) = self
            .resampling
            .request(sink, dataset.index, indicator, all_threads)
        {
            resample(measure, resampler, &arranged, clusters, request)?;
        }
        Ok((fit.estimate, jackknife))
    }
}

fn resample<M: Measure>(
    measure: &M,
    resampler: &mut Resampler,
    arranged: &Arranged,
    clusters: Option<&Clusters>,
    request: Request,
) -> Result<()> {
    let sample = &arranged.sample;
    match (clusters, sample.positions, arranged.origins) {
        (Some(clusters), ..) => resampler.clusters(
            measure,
            sample,
            &clusters.of_position,
            clusters.census().units,
            request,
        ),
        (_, Positions::Cells(counts), _) => resampler.cells(measure, sample, counts, request),
        (
            ..,
            Origins::Rows {
                row_at,
                level_of_row,
            },
        ) => resampler.rows(measure, sample, row_at, level_of_row, request),
        _ => unreachable!("rows are tracked whenever they are resampled"),
    }
}
