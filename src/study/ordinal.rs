//! The one pipeline of the ordinal measures: select, arrange, fit, delete, resample, contrast.

use std::marker::PhantomData;

use super::batched::EightScratch;
use super::data::{Dataset, Selector};
use super::output::Sink;
use super::{Data, Layout, Output, Resampling, Sizes, Study, Summary};
use crate::error::Result;
use crate::inference::{CELL_COST, Influences, Jackknife, Resampler, Scheme, contrast_all};
use crate::measures::{self, Fit, Measure, Units};
use crate::order::Codes;
use crate::report::{Count, Report};
use crate::runtime::lanes::{Lanes, inlined};
use crate::runtime::memory::{extend, resized};
use crate::runtime::threads::{PARALLEL_ROWS, Threads};
use crate::sample::{
    Arranged, Arranger, Grouper, Membership, Need, Origins, Pooling, Regrouped, Sample,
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
    /// Whether to list those of rows or strata. Those of clusters are always listed.
    pub pseudovalues: bool,
    /// The indicator with which alone the others are contrasted.
    pub reference: Option<usize>,
    pub resampling: Resampling,
}

#[derive(Default)]
pub struct Scratch {
    selector: Selector,
    pub(super) eight: Option<Box<EightScratch>>,
    stages: Stages,
    /// Each indicator's, by unit.
    influences: Vec<f64>,
    jackknives: Vec<Jackknife>,
}

#[derive(Default)]
struct Stages {
    arranger: Arranger,
    cluster_codes: Codes,
    regrouped: Regrouped<u32>,
    cursors: Vec<u32>,
    grouper: Grouper<f64>,
    measure: measures::Scratch<f64>,
    cell_influences: Vec<f64>,
    resampler: Resampler,
}

/// What the jackknife deletes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unit {
    Row,
    Stratum,
    Cluster,
}

impl<M: Measure> Study for OrdinalStudy<'_, M> {
    type Scratch = Scratch;

    fn layout(&self) -> Layout {
        Layout {
            report: M::fields(self.data.is_simple()),
            datasets: self.data.datasets(),
            indicators: self.data.indicators(),
            reference: self.reference,
            resamples: self.resampling.resamples,
        }
    }

    fn cost(&self) -> Sizes {
        let (indicators, resamples) = (self.data.indicators(), self.resampling.resamples);
        let passes = match self.data {
            Data::Columns(_) => indicators * (1 + resamples) + self.layout().pairing().pairs() / 16,
            Data::Tables(_) => 2 + CELL_COST * resamples,
        };
        self.data.sizes().map(|size| passes.saturating_mul(size))
    }

    fn analyse(&self, scratch: &mut Scratch, sink: &mut Sink, threads: Threads) -> Result<()> {
        let rest = self.analyse_eights(scratch, sink, threads)?;
        rest.into_iter()
            .try_for_each(|dataset| self.analyse_one(dataset, scratch, sink, threads))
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
    pub(super) fn most_levels(&self) -> usize {
        match self.declared_levels {
            0 if M::FIXED_LEVELS => self.data.stored_len(),
            0 => MOST_LISTED_LEVELS,
            declared => declared,
        }
    }

    /// That of a dataset with so many strata and rows.
    pub(super) fn unit(&self, strata: Option<usize>, rows: usize) -> Unit {
        match (self.data.columns(), strata) {
            (Some(columns), _) if columns.within_clusters => Unit::Stratum,
            (Some(columns), _) if columns.cluster.is_some() => Unit::Cluster,
            // Deleting the rows of small strata would count each pair twice.
            (_, Some(strata)) if self.pooling != Pooling::Pairs || strata * strata >= rows => {
                Unit::Stratum
            }
            _ => Unit::Row,
        }
    }

    /// Writes the fit of one indicator on the datasets from `first` on.
    pub(super) fn write<T: Lanes>(
        sample: &Sample<T>,
        fit: &Fit<T, impl Report>,
        (omitted, level_keys): (T, &[i64]),
        (first, indicator): (usize, usize),
        sink: &mut Sink,
    ) {
        omitted.run(inlined!(|| {
            let counts = [Count::of(sample.n), Count::of(omitted)];
            let summary = Summary::with_levels(
                fit.estimate,
                &fit.jackknife,
                &fit.design,
                counts,
                level_keys,
            );
            sink.part.write(first, indicator, &summary, &fit.report);
        }));
    }

    pub(super) fn analyse_one(
        &self,
        index: usize,
        scratch: &mut Scratch,
        sink: &mut Sink,
        threads: Threads,
    ) -> Result<()> {
        let Scratch {
            selector,
            stages,
            influences,
            jackknives,
            ..
        } = scratch;
        let (dataset, indicators) = (
            self.data.select(index, selector, threads)?,
            self.data.indicators(),
        );
        let (rows, coding) = (
            dataset.size(),
            threads.only_if(dataset.size() >= PARALLEL_ROWS),
        );
        let strata = dataset
            .strata()
            .map(|view| stages.arranger.strata(view, coding))
            .transpose()?;
        let unit = self.unit(strata.map(|codes| codes.distinct.keys.len()), rows);
        let keys = match (unit, dataset.cluster()) {
            (Unit::Cluster, Some(view)) => {
                stages
                    .cluster_codes
                    .update(view, &mut stages.arranger.sorter, coding)?;
                Some(&*stages.cluster_codes.distinct.keys)
            }
            (Unit::Stratum, _) => strata.map(|codes| &*codes.distinct.keys),
            _ if self.pseudovalues || indicators > 1 => None,
            _ => {
                return self
                    .estimate(stages, &dataset, (0, unit), None, sink, threads)
                    .map(drop);
            }
        };
        let (count, is_listed) = (
            keys.map_or(rows, <[i64]>::len),
            self.pseudovalues || dataset.cluster().is_some(),
        );
        let places = keys.map_or(rows + dataset.omitted(), <[i64]>::len);
        match keys {
            Some(keys) if dataset.cluster().is_some() => sink.by_unit.add_clusters(keys)?,
            _ if is_listed => sink.by_unit.add_rows(places)?,
            _ => {}
        }

        let influences = resized(influences, count * indicators)?;
        jackknives.clear();
        for indicator in 0..indicators {
            if indicator > 0 {
                threads.check()?;
            }
            let values = &mut influences[indicator * count..][..count];
            let (estimate, jackknife) = self.estimate(
                stages,
                &dataset,
                (indicator, unit),
                Some(values),
                sink,
                threads,
            )?;
            extend(jackknives, [jackknife].into_iter())?;
            if is_listed {
                let pseudovalues = Influences {
                    values,
                    labels: None,
                    jackknife,
                }
                .pseudovalues(estimate);
                sink.by_unit.add_by_row(
                    indicator,
                    places,
                    dataset.given,
                    dataset.used,
                    pseudovalues,
                )?;
            }
        }
        let of = |indicator: usize| Influences {
            values: &influences[indicator * count..][..count],
            labels: None,
            jackknife: jackknives[indicator],
        };
        contrast_all(
            self.layout().pairing(),
            of,
            bytemuck::cast_slice_mut(sink.part.contrasts(index)),
            threads,
        )
    }

    /// Reports one indicator on one dataset, and returns its estimate and jackknife.
    fn estimate(
        &self,
        stages: &mut Stages,
        dataset: &Dataset,
        (indicator, unit): (usize, Unit),
        influences: Option<&mut [f64]>,
        sink: &mut Sink,
        all_threads: Threads,
    ) -> Result<(f64, Jackknife)> {
        let Stages {
            arranger,
            cluster_codes,
            regrouped,
            cursors,
            grouper,
            measure,
            cell_influences,
            resampler,
        } = stages;
        let threads = all_threads.only_if(dataset.size() >= PARALLEL_ROWS);
        let need = match influences {
            _ if unit != Unit::Row || self.resampling.resamples > 0 => Need::Rows,
            Some(_) => Need::Origins,
            None => Need::Nothing,
        };
        let Arranged {
            mut sample,
            origins,
            level_keys,
            strata,
        } = arranger.arrange(dataset.input(indicator), need, self.strict_ties, threads)?;
        sample.pooling = self.pooling;
        let (sample, is_new) = (&sample, indicator == 0);
        let grouping = match (unit, origins) {
            (Unit::Cluster, Origins::Rows { row_at, .. }) => {
                let sizes = &*cluster_codes.distinct.sizes;
                regrouped.sort(row_at, &cluster_codes.of_row, sizes, cursors, threads)?;
                Some((sizes.len(), Membership::Regrouped(regrouped)))
            }
            (Unit::Stratum, _) => Some((strata.len(), Membership::Strata)),
            _ => None,
        };
        let clusters = grouping
            .map(|(count, membership)| {
                grouper.group(sample, (count, count as f64), membership, is_new, threads)
            })
            .transpose()?;
        let fit = match (influences, &clusters) {
            (Some(influences), Some(clusters)) => M::fit(
                sample,
                Units::Clusters(clusters, influences),
                measure,
                threads,
            )?,
            (Some(influences), None) => {
                origins.by_row(influences, cell_influences, threads, |places, values| {
                    M::fit(
                        sample,
                        Units::Rows(Some((places, values))),
                        measure,
                        threads,
                    )
                })?
            }
            (None, _) => M::fit(sample, Units::Rows(None), measure, threads)?,
        };
        Self::write(
            sample,
            &fit,
            (dataset.omitted() as f64, level_keys),
            (dataset.index, indicator),
            sink,
        );
        if is_new {
            sink.levels.meet(
                &level_keys[..level_keys.len().min(self.most_levels() + 1)],
                self.most_levels(),
            )?;
        }
        if let Some(request) = self
            .resampling
            .request(sink, dataset.index, indicator, all_threads)
        {
            let scheme = match (&clusters, sample.counts, origins) {
                (Some(clusters), ..) => Scheme::Clusters {
                    cluster_at: clusters.of_position,
                    count: clusters.slots(),
                },
                (_, Some(counts), _) => Scheme::Cells(counts),
                (
                    ..,
                    Origins::Rows {
                        row_at,
                        level_of_row,
                    },
                ) => Scheme::Rows {
                    row_at,
                    level_of_row,
                },
                _ => unreachable!("rows are tracked whenever they are resampled"),
            };
            M::resample(sample, scheme, measure, resampler, request)?;
        }
        Ok((fit.estimate, fit.jackknife))
    }
}
