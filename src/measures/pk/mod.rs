//! Prediction probability P_K. O(n log L) once the rows are in order.
//!
//! A row's share `s` is its concordant less its discordant partners, out of the `w` that differ
//! from it in the outcome. With `S` and `W` their sums, `P_K = (1 + S/W) / 2`.

mod abreast;
mod clusters;
mod ledger;
mod resampled;
mod tree;
mod weighted;

use std::hint::select_unpredictable;

use bytemuck::Zeroable;
use fearless_simd::prelude::*;

use self::tree::{BRANCHES, Node, Tree};
pub use self::weighted::WeightedPk;
use super::sweep::{self, Balance, Span};
use super::{Fit, Measure};
use crate::error::Result;
use crate::inference::{Jackknife, Line, ROUNDING, RowSums, Shares};
use crate::order::{TIED, tag};
use crate::report::report;
use crate::runtime::memory::{cleared, resized};
use crate::runtime::simd::{added, vectorized};
use crate::runtime::threads::Team;
use crate::sample::{
    Abreast, Census, Clusters, Design, Sample, Scores, higher_powers, pairs_among,
};

#[derive(Default)]
pub struct Pk {
    tally: Tally,
    shares: Shares,
    clusters: clusters::Scratch,
    abreast: abreast::Scratch,
}

/// One thread's part of the sweep.
#[derive(Default)]
struct Tally {
    totals: Totals,
    nodes: Vec<Node>,
    last_ties: Vec<LastTies>,
    scratch: Vec<u32>,
}

/// The last group of ties to hold a level, and its rows at that level.
#[derive(Clone, Copy, Zeroable)]
struct LastTies {
    group: u32,
    rows: u32,
}

#[derive(Clone, Copy, Default)]
struct Totals {
    /// `S`.
    shares: i64,
    same_both: i64,
}

impl Tally {
    fn sweep<const DEEP: bool>(&mut self, span: Span, levels: usize) -> Result<()> {
        self.nodes.clear();
        vectorized!(simd => {
            let mut partners = Partners {
                tree: Tree::<_, DEEP>::new(simd, levels, &mut self.nodes)?,
                totals: self.totals,
                last_ties: cleared(&mut self.last_ties, levels)?,
                groups: 0,
            };
            span.sweep(simd, &mut partners, &mut self.scratch)?;
            self.totals = partners.totals;
            Ok(())
        })
    }
}

struct Partners<'a, S: Simd, const DEEP: bool> {
    tree: Tree<'a, S, DEEP>,
    totals: Totals,
    last_ties: &'a mut [LastTies],
    groups: u32,
}

impl<S: Simd, const DEEP: bool> Balance for Partners<'_, S, DEEP> {
    #[inline(always)]
    fn add(&mut self, level: usize, rows: i64) {
        self.tree.add(level, rows as i32);
    }

    #[inline(always)]
    fn open(&mut self, rows: impl Iterator<Item = i64>) {
        self.tree.add_each(rows.map(|rows| rows as i32));
    }

    #[inline(always)]
    fn share(&self, level: usize) -> i64 {
        self.tree.below_less_above(level).into()
    }

    #[inline(always)]
    fn record(&mut self, _: usize, share: i64, rows: u32) {
        self.totals.shares += share * i64::from(rows);
    }

    #[inline(always)]
    fn note_ties(&mut self, entries: &[u32], rows: impl Fn(usize) -> u32) {
        for (at, &entry) in entries.iter().enumerate() {
            let (is_new, last) = (entry & TIED == 0, &mut self.last_ties[tag(entry)]);
            self.groups += u32::from(is_new);
            let peers = select_unpredictable(last.group == self.groups, last.rows, 0);
            *last = LastTies {
                group: self.groups,
                rows: peers + rows(at),
            };
            let rows = i64::from(rows(at));
            self.totals.same_both += i64::from(peers) * rows + pairs_among(rows);
        }
    }
}

/// `w` for a row at a level of `size` rows.
fn partners(sample: &Sample, size: u32) -> i64 {
    sample.rows as i64 - i64::from(size)
}

report! {
    PkReport {
        n_levels: i64,
        se1: f64,
        se0: f64,
        concordant: i64 as "_concordant",
        discordant: i64 as "_discordant",
        tied_indicator: i64 as "_tied_indicator",
        tied_outcome: i64 as "_tied_outcome",
        tied_both: i64 as "_tied_both",
        tie_share: f64 as "_tie_share",
        permutation_variance: f64 as "_permutation_variance",
        permutation_skewness: f64 as "_permutation_skewness",
        permutation_kurtosis: f64 as "_permutation_kurtosis",
    }
}

impl Pk {
    fn sweep(&mut self, sample: &Sample, team: Team) -> Result<Totals> {
        let shares = resized(&mut self.shares.of_position, sample.entries.len())?;
        self.tally.totals = Totals::default();
        let others =
            sweep::in_spans(
                sample,
                shares,
                &mut self.tally,
                team,
                |tally, span| match sample.sizes.len() {
                    levels @ ..=BRANCHES => tally.sweep::<false>(span, levels),
                    levels => tally.sweep::<true>(span, levels),
                },
            )?;
        let totals = &mut self.tally.totals;
        for other in others {
            totals.shares += other.totals.shares;
            totals.same_both += other.totals.same_both;
        }
        Ok(*totals)
    }
}

/// `W`: the ordered pairs that differ in the outcome.
fn comparable(sample: &Sample) -> i64 {
    sample
        .sizes
        .iter()
        .map(|&size| i64::from(size) * partners(sample, size))
        .sum()
}

/// Gives `put` each level's line, and returns the standard error that rounding could produce.
#[inline(always)]
fn draw_lines(sample: &Sample, totals: Totals, mut put: impl FnMut(usize, Line)) -> f64 {
    let comparable = comparable(sample);
    let (kim_d, mut magnitudes) = (totals.shares as f64 / comparable as f64, 0.0);
    for (level, &size) in sample.sizes.iter().enumerate() {
        let partners = partners(sample, size);
        let left = comparable - 2 * partners;
        let slope = if left > 0 {
            1.0 / left as f64
        } else {
            f64::NAN
        };
        magnitudes += f64::from(size) * (slope * partners as f64).powi(2);
        put(
            level,
            Line {
                centre: kim_d * partners as f64,
                slope,
            },
        );
    }
    ROUNDING * magnitudes.sqrt()
}

#[inline(always)]
fn close(sample: &Sample, totals: Totals, sums: &RowSums, noise: f64) -> Fit<PkReport> {
    let comparable = comparable(sample);
    let jackknife = Jackknife::from_powers(sample.rows, 0.0, sums.powers, noise);
    // Both are 0 together, but only the jackknife has had its rounding noise removed.
    let about_centres = if jackknife.se == 0.0 {
        0.0
    } else {
        sums.about_centres
    };
    let tied_indicator = sample.ties.pairs - totals.same_both;
    let untied = comparable / 2 - tied_indicator;
    let concordant = i64::midpoint(untied, totals.shares / 2);
    let scores = scores(sample, comparable);
    let [permutation_skewness, permutation_kurtosis] =
        sample.ties.permutation_shape(sample.rows, &scores);
    Fit {
        estimate: (comparable + totals.shares) as f64 / (2.0 * comparable as f64),
        jackknife,
        report: PkReport {
            n_levels: sample.sizes.len() as i64,
            se1: about_centres.sqrt() / comparable as f64,
            se0: sums.about_mean.sqrt() / comparable as f64,
            concordant,
            discordant: untied - concordant,
            tied_indicator,
            tied_outcome: pairs_among(sample.rows as i64) - comparable / 2 - totals.same_both,
            tied_both: totals.same_both,
            tie_share: sample.tie_share(),
            permutation_variance: sample.ties.permutation_variance(sample.rows, &scores),
            permutation_skewness,
            permutation_kurtosis,
        },
    }
}

#[inline(always)]
fn design(sample: &Sample, clusters: Option<&Clusters>, team: Team) -> Result<Design> {
    let stake = |level| partners(sample, sample.sizes[level]) as f64;
    Design::by_level(
        sample,
        clusters,
        |census| comparisons(sample, census),
        stake,
        team,
    )
}

impl Measure for Pk {
    type Report = PkReport;

    fn fit(&mut self, sample: &Sample, team: Team) -> Result<Fit<PkReport>> {
        let (totals, Shares { lines, .. }) = (self.sweep(sample, team)?, &mut self.shares);
        let lines = resized(lines, sample.sizes.len())?;
        let noise = draw_lines(sample, totals, |level, line| lines[level] = line);
        let sums = self
            .shares
            .sum(sample, totals.shares as f64 / sample.rows as f64, team)?;
        Ok(close(sample, totals, &sums, noise))
    }

    #[inline(always)]
    fn fit_abreast<S: Simd>(
        &mut self,
        simd: S,
        eight: &Abreast,
        take: impl FnMut(usize, &Sample, Fit<PkReport>, Design),
    ) -> Result<bool> {
        self.abreast.fit(simd, eight, take).map(|()| true)
    }

    fn delete_rows(&self, sample: &Sample, places: &[u32], deviations: &mut [f64]) {
        self.shares.place_deviations(sample, places, deviations);
    }

    fn delete_clusters(
        &mut self,
        sample: &Sample,
        clusters: &Clusters,
        deviations: &mut [f64],
        team: Team,
    ) -> Result<f64> {
        self.clusters
            .delete(sample, &self.shares.of_position, clusters, deviations, team)
    }

    fn design(&self, sample: &Sample, clusters: Option<&Clusters>, team: Team) -> Result<Design> {
        design(sample, clusters, team)
    }
}

/// The units with a row outside the most frequent level; the fewest, if levels tie for that.
fn comparisons(sample: &Sample, census: &Census) -> usize {
    let commonest = sample.sizes.iter().zip(census.confined).max();
    census.units - commonest.map_or(0, |(_, &confined)| confined as usize)
}

/// A pair scores the sign of its outcomes, over `2W`.
fn scores(sample: &Sample, comparable: i64) -> Scores {
    let (mut below, mut row_powers, scale) = (0, [0.0; 3], 0.5 / comparable as f64);
    for &size in sample.sizes {
        let score = (2 * below - partners(sample, size)) as f64 * scale;
        row_powers = added(row_powers, higher_powers(score, size.into()));
        below += i64::from(size);
    }
    Scores {
        pair_squares: scale / 2.0,
        row_powers,
    }
}
