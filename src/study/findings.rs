//! Counts of findings, for free-response kappa.

use super::{ClusterColumn, Notes, Resampling, Study};
use crate::bootstrap::{CELL_COST, Request, Resampler};
use crate::column::Column;
use crate::error::{Error, Result};
use crate::jackknife::Jackknife;
use crate::measures::kappa::{FIELDS, Findings};
use crate::memory::{cleared, refill, resized};
use crate::order::{Codes, Sorter};
use crate::output::{Layout, Slot, Summary};
use crate::random::Streams;
use crate::threads::{PARALLEL_ROWS, Team};

/// Floats count exactly up to here.
pub const MAX_FINDINGS: u64 = 1 << 53;

pub struct FindingStudy<'a> {
    pub datasets: usize,
    /// Integer columns of the findings of only the first rater, only the second, and both.
    pub counts: [Column<'a>; 3],
    /// Without it, a dataset has one row.
    pub cluster: Option<ClusterColumn<'a>>,
    pub resampling: Resampling,
}

#[derive(Default)]
pub struct Scratch {
    keys: Vec<i64>,
    sorter: Sorter,
    codes: Codes,
    clusters: Vec<Findings>,
    deviations: Vec<f64>,
    resampler: Resampler,
}

impl Study for FindingStudy<'_> {
    type Scratch = Scratch;

    fn layout(&self) -> Layout {
        Layout {
            fields: FIELDS,
            datasets: self.datasets,
            indicators: 1,
            by_unit: (2, self.cluster.as_ref().map_or(0, |cluster| cluster.labels)),
            resamples: self.resampling.resamples,
        }
    }

    fn cost(&self) -> usize {
        let per_resample = self
            .cluster
            .as_ref()
            .map_or(CELL_COST, |cluster| cluster.labels);
        self.counts[0].rows() + per_resample * self.resampling.resamples
    }

    #[inline]
    fn analyse(
        &self,
        scratch: &mut Scratch,
        notes: &mut Notes,
        slot: &mut Slot,
        team: Team,
    ) -> Result<()> {
        let dataset = slot.dataset;
        let totals = self.pool(scratch, dataset, team)?;
        let [only_first, only_second, both] = totals;
        let findings = only_first + only_second + both;
        let pooled = Findings {
            single: (only_first + only_second) as f64,
            both: both as f64,
        };
        let resamples = self.resampling.resamples > 0;
        let jackknife = match &self.cluster {
            Some(cluster) => by_cluster(cluster, pooled, scratch, notes, slot)?,
            None => pooled.independent(findings as usize, resamples),
        };
        let summary = Summary {
            estimate: pooled.kappa(),
            jackknife,
            df: if self.cluster.is_some() {
                (jackknife.units.max(2) - 1) as f64
            } else {
                f64::INFINITY
            },
            rows: findings as usize,
            comparisons: jackknife.units,
            reals: [f64::NAN; 2],
            counts: [only_first, only_second, both, 0, 0, 0].map(|count| count as i64),
        };
        slot.write(0, FIELDS, &summary);
        if !resamples {
            return Ok(());
        }
        let streams = Streams {
            key: self.resampling.key,
            dataset,
        };
        let request = Request {
            streams,
            values: slot.resamples(0),
            team,
        };
        match self.cluster {
            Some(_) => scratch
                .resampler
                .clustered_findings(&scratch.clusters, request),
            None => scratch.resampler.findings(findings, both, request),
        }
    }
}

impl FindingStudy<'_> {
    /// The three totals. Also adds up each cluster's findings.
    #[inline]
    fn pool(&self, scratch: &mut Scratch, dataset: usize, team: Team) -> Result<[u64; 3]> {
        let rows = self.counts[0].rows();
        if let Some(cluster) = &self.cluster {
            let (lane, team) = (
                cluster.codes.lane(dataset, None),
                team.only_if(rows >= PARALLEL_ROWS),
            );
            scratch.codes.assign(lane, &mut scratch.sorter, team)?;
            cleared(&mut scratch.clusters, scratch.codes.distinct.keys.len())?;
        }
        let counts = resized(&mut scratch.keys, rows)?;
        let mut totals = [0; 3];
        for (kind, what) in [
            "the total of only_first",
            "the total of only_second",
            "the total of both",
        ]
        .into_iter()
        .enumerate()
        {
            self.counts[kind].lane(dataset, None).read(0, counts)?;
            let found = counts.iter().map(|&count| u128::from(count as u64)).sum();
            if found > u128::from(MAX_FINDINGS) {
                let remedy = "pool fewer findings";
                return Err(Error::TooLarge {
                    what,
                    found,
                    limit: MAX_FINDINGS,
                    remedy,
                });
            }
            totals[kind] = found as u64;
            for (&code, &count) in scratch.codes.of_row.iter().zip(&*counts) {
                let cluster = &mut scratch.clusters[code as usize];
                *(if kind == 2 {
                    &mut cluster.both
                } else {
                    &mut cluster.single
                }) += count as f64;
            }
        }
        Ok(totals)
    }
}

/// Writes each cluster's kappa and weight, drops those without findings, and deletes the others
/// in turn.
fn by_cluster(
    cluster: &ClusterColumn,
    pooled: Findings,
    scratch: &mut Scratch,
    notes: &mut Notes,
    slot: &mut Slot,
) -> Result<Jackknife> {
    let labels = scratch
        .codes
        .distinct
        .keys
        .iter()
        .map(|&key| cluster.codes.code(key));
    let units = labels
        .zip(&scratch.clusters)
        .filter(|(_, part)| part.reports() > 0.0);
    notes.use_labels(cluster.labels, units.clone().map(|(label, _)| label))?;
    let kappas = slot.by_unit(0);
    kappas.fill(f64::NAN);
    units
        .clone()
        .for_each(|(label, part)| kappas[label] = part.kappa());
    let weights = slot.by_unit(1);
    units.for_each(|(label, part)| weights[label] = part.reports() / pooled.reports());

    scratch.clusters.retain(|part| part.reports() > 0.0);
    refill(
        &mut scratch.deviations,
        scratch.clusters.iter().map(|&part| pooled.deviation(part)),
    )?;
    Ok(Jackknife::from_deviations(
        &scratch.deviations,
        pooled.noise(&scratch.clusters),
    ))
}
