//! From an ordered sample to its summary, for rows and tables alike.

use super::Notes;
use crate::clusters::Clusters;
use crate::error::Result;
use crate::jackknife::{Jackknife, Line, sum_rows};
use crate::measures::{Design, Measure, Sample};
use crate::memory::resized;
use crate::order::tag;
use crate::output::{Status, Summary};
use crate::threads::Team;

#[derive(Default)]
pub struct Estimator<M> {
    measure: M,
    shares: Vec<i64>,
    lines: Vec<Line>,
}

impl<M: Measure> Estimator<M> {
    /// With rows as the units.
    #[inline(always)]
    pub fn summarize(&mut self, sample: &Sample, team: Team) -> Result<Summary> {
        let shares = resized(&mut self.shares, sample.entries.len())?;
        let fit = self.measure.fit(sample, shares, &mut self.lines, team)?;
        let sums = sum_rows(sample, shares, &self.lines, fit.mean_share, team)?;
        let mut summary = Summary {
            estimate: fit.estimate,
            jackknife: Jackknife::from_powers(sample.rows, 0.0, sums.powers, fit.noise),
            df: f64::NAN,
            rows: sample.rows,
            comparisons: 0,
            reals: [f64::NAN; 2],
            counts: [0; 6],
        };
        self.measure.complete(sample, &sums, &mut summary);
        Ok(summary)
    }

    /// The jackknife over clusters of the sample last summarized.
    pub fn delete_clusters(
        &mut self,
        sample: &Sample,
        clusters: &Clusters,
        deviations: &mut [f64],
        team: Team,
    ) -> Result<Jackknife> {
        let noise =
            self.measure
                .delete_clusters(sample, &self.shares, clusters, deviations, team)?;
        Ok(Jackknife::from_deviations(deviations, noise))
    }

    /// Writes the deviation of a row at each position of the sample last summarized to its origin.
    pub fn place_deviations(&self, sample: &Sample, origins: &[u32], deviations: &mut [f64]) {
        let lines = &*self.lines;
        for ((&origin, &entry), &share) in origins.iter().zip(sample.entries).zip(&self.shares) {
            deviations[origin as usize] = lines[tag(entry)].deviation(share);
        }
    }
}

/// Adds what depends on the outcome and the units alone. Without clusters, rows are the units.
#[inline(always)]
pub fn add_design<M: Measure>(
    summary: &mut Summary,
    sample: &Sample,
    clusters: Option<&Clusters>,
    (dataset, level_keys): (usize, &[i64]),
    notes: &mut Notes,
) {
    let rows = Design {
        units: sample.rows,
        holders: sample.sizes,
        confined: sample.sizes,
    };
    let design = clusters.map_or(rows, Clusters::design);
    summary.df = design.df::<M>(sample);
    summary.comparisons = M::comparisons(sample, &design).min(design.units / 2);
    if summary.status() == Status::NoSe {
        let thin = design.holders.iter().position(|&holders| holders == 1);
        notes.meet_thin_level(thin.map(|level| (dataset, level_keys[level])));
    }
}
