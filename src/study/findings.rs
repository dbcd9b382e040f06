//! Counts of findings, for free-response kappa.

use super::output::Sink;
use super::{Layout, Resampling, Study, Summary};
use crate::error::{Error, Result};
use crate::inference::{CELL_COST, Resampler};
use crate::input::{Column, Selection};
use crate::measures::kappa::{Findings, KappaReport};
use crate::order::{Codes, Sorter};
use crate::report::Report;
use crate::runtime::memory::{cleared, refill, resized};
use crate::runtime::threads::{PARALLEL_ROWS, Team};
use crate::sample::{Design, Stakes};

/// Floats count exactly up to here.
pub const MAX_FINDINGS: u64 = 1 << 53;

/// Binomial draws are biased from about ten times as many trials.
const MOST_RESAMPLED: u64 = 10_u64.pow(13);

pub struct FindingStudy<'a> {
    pub datasets: usize,
    /// Integer columns of the findings of only the first rater, only the second, and both.
    pub counts: [Column<'a>; 3],
    /// Without it, a dataset has one row.
    pub cluster: Option<Column<'a>>,
    pub resampling: Resampling,
}

#[derive(Default)]
pub struct Scratch {
    counts: Vec<i64>,
    sorter: Sorter,
    codes: Codes,
    /// The clusters that have findings, and the keys of their labels.
    clusters: Vec<Findings>,
    keys: Vec<i64>,
    deviations: Vec<f64>,
    resampler: Resampler,
}

impl Study for FindingStudy<'_> {
    type Scratch = Scratch;

    fn layout(&self) -> Layout {
        Layout {
            report: KappaReport::FIELDS,
            datasets: self.datasets,
            indicators: 1,
            resamples: self.resampling.resamples,
        }
    }

    fn cost(&self) -> usize {
        let rows = self.counts[0].rows();
        rows + self.resampling.resamples
            * if self.cluster.is_some() {
                rows
            } else {
                CELL_COST
            }
    }

    fn analyse(&self, scratch: &mut Scratch, sink: &mut Sink, team: Team) -> Result<()> {
        sink.part
            .datasets()
            .try_for_each(|dataset| self.analyse_one(dataset, scratch, sink, team))
    }
}

impl FindingStudy<'_> {
    /// The names of the lines by cluster.
    pub const BY_CLUSTER: [&'static str; 3] = ["pseudovalues", "cluster_kappas", "cluster_weights"];

    fn analyse_one(
        &self,
        dataset: usize,
        scratch: &mut Scratch,
        sink: &mut Sink,
        team: Team,
    ) -> Result<()> {
        let [only_first, only_second, both] = self.pool(scratch, dataset, team)?;
        let findings = only_first + only_second + both;
        let pooled = Findings {
            single: (only_first + only_second) as f64,
            both: both as f64,
        };
        if self.cluster.is_none() && self.resampling.resamples > 0 {
            Error::check(
                "the number of findings",
                findings as u128,
                MOST_RESAMPLED,
                "leave out n_resamples",
            )?;
        }
        let (estimate, clusters) = (pooled.kappa(), &*scratch.clusters);
        let independent = Design::of_units(findings as usize, Stakes::of(1.0, findings as f64));
        let (jackknife, design) = if self.cluster.is_some() {
            let (deviations, by_unit) = (
                pooled.delete(clusters, &mut scratch.deviations)?,
                &mut sink.by_unit,
            );
            by_unit.add_clusters(&scratch.keys)?;
            by_unit.add_values(0, deviations.pseudovalues(estimate))?;
            by_unit.add_values(1, clusters.iter().map(|part| part.kappa()))?;
            by_unit.add_values(
                2,
                clusters
                    .iter()
                    .map(|part| part.reports() / pooled.reports()),
            )?;
            let stakes = clusters
                .iter()
                .map(|part| Stakes::of(part.single + part.both, 1.0));
            (
                deviations.jackknife,
                Design {
                    comparisons: clusters.len(),
                    ..independent.clustered(stakes.sum(), 1.0)
                },
            )
        } else {
            (
                pooled.independent(findings as usize, self.resampling.resamples > 0),
                independent,
            )
        };

        let summary = Summary::new(estimate, &jackknife, &design, findings as usize, 0);
        sink.part.write(
            dataset,
            0,
            &summary,
            &KappaReport {
                only_first,
                only_second,
                both,
            },
        );

        match (
            self.resampling.request(sink, dataset, 0, team),
            &self.cluster,
        ) {
            (None, _) => Ok(()),
            (Some(request), Some(_)) => {
                scratch.resampler.totals(clusters.len(), request, |counts| {
                    Findings::resampled(clusters, counts)
                })
            }
            (Some(request), None) => {
                scratch
                    .resampler
                    .binomial(findings as u64, both as u64, request, |both| {
                        Findings {
                            single: (findings as u64 - both) as f64,
                            both: both as f64,
                        }
                        .kappa()
                    })
            }
        }
    }

    /// The three totals. Also adds up each cluster's findings, and drops those that have none.
    fn pool(&self, scratch: &mut Scratch, dataset: usize, team: Team) -> Result<[i64; 3]> {
        const TOTALS: [&str; 3] = [
            "the total of only_first",
            "the total of only_second",
            "the total of both",
        ];
        let Scratch {
            counts,
            sorter,
            codes,
            clusters,
            keys,
            ..
        } = scratch;
        let rows = self.counts[0].rows();
        if let Some(cluster) = &self.cluster {
            codes.update(
                cluster.lane(dataset, Selection::All),
                sorter,
                team.only_if(rows >= PARALLEL_ROWS),
            )?;
            cleared(clusters, codes.distinct.keys.len())?;
        }
        let (counts, mut totals) = (resized(counts, rows)?, [0; 3]);
        for (kind, what) in TOTALS.into_iter().enumerate() {
            self.counts[kind]
                .lane(dataset, Selection::All)
                .read(0, counts)?;
            let found = counts.iter().map(|&count| u128::from(count as u64)).sum();
            Error::check(what, found, MAX_FINDINGS, "pool fewer findings")?;
            totals[kind] = found as i64;
            for (&code, &count) in codes.of_row.iter().zip(&*counts) {
                let Findings { single, both } = &mut clusters[code as usize];
                *(if kind == 2 { both } else { single }) += count as f64;
            }
        }
        if self.cluster.is_some() {
            refill(keys, codes.distinct.keys.iter().copied())?;
            let mut has_findings = clusters.iter().map(|part| part.reports() > 0.0);
            keys.retain(|_| has_findings.next() == Some(true));
            clusters.retain(|part| part.reports() > 0.0);
        }
        Ok(totals)
    }
}
