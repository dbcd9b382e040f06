//! P_K with weights or strata. O(n log L) once the rows are in order.
//!
//! With `A` and `B` the weight of the pairs that agree and disagree, `P_K = A / (A + B)`. A unit
//! takes with it the pairs that it is part of.

use std::ops::Range;

use fearless_simd::{f64x8, prelude::*};

use super::comparisons;
use super::ledger::{Flat, Ledger, PairSums, Tree};
use crate::error::{Error, Result};
use crate::inference::{Jackknife, ROUNDING, Statistic};
use crate::measures::{Fit, Measure};
use crate::order::{group_tasks, span_of, tag, untied_blocks};
use crate::report::report;
use crate::runtime::memory::{cleared, refill, resized, zeroed};
use crate::runtime::simd::{Stored, WIDTH, added, powers, vectorized};
use crate::runtime::threads::{BLOCK, Team, take};
use crate::sample::{Cluster, Clusters, Design, Pooling, Sample, Stakes};

report! {
    WeightedPkReport {
        n_levels: i64,
        concordant: f64 as "_concordant",
        discordant: f64 as "_discordant",
        tied_indicator: f64 as "_tied_indicator",
        tied_outcome: f64 as "_tied_outcome",
        tied_both: f64 as "_tied_both",
        tie_share: f64 as "_tie_share",
    }
}

#[derive(Default)]
pub struct WeightedPk {
    tree: Tree<f64>,
    /// The pairs that agree and disagree: of the row at each position, of each cluster, and in all.
    of_position: Vec<[f64; 2]>,
    of_cluster: Vec<[f64; 2]>,
    totals: Totals,
    of_task: Vec<[f64; 5]>,
    /// Of each level's weights. Only filled without strata.
    level_powers: Vec<[f64; 3]>,
    cluster_stakes: Vec<f64>,
    /// Whether each stratum lies inside one cluster. Empty while rows are the units.
    is_nested: Vec<bool>,
    /// What each stratum's pairs are multiplied by. Empty if they are pooled as they are.
    factors: Vec<f64>,
}

#[derive(Clone, Copy, Default)]
struct Totals {
    agree: f64,
    disagree: f64,
    /// Less than this is left of the pairs only by rounding.
    nothing: f64,
}

impl Totals {
    /// The deviation of a unit that takes these pairs with it, and the size of its terms.
    #[inline(always)]
    fn deviation(self, [agree, disagree]: [f64; 2]) -> (f64, f64) {
        let all = self.agree + self.disagree;
        let left = all - agree - disagree;
        let slope = if left > self.nothing {
            1.0 / (all * left)
        } else {
            f64::NAN
        };
        let (gain, loss) = (self.agree * disagree * slope, self.disagree * agree * slope);
        (gain - loss, gain + loss)
    }
}

/// Runs `work` with the starts of the strata; a sample without any is one.
#[inline(always)]
fn with_strata<R>(sample: &Sample, work: impl FnOnce(&[u32]) -> R) -> R {
    work(sample.strata.unwrap_or(&[0, sample.entries.len() as u32]))
}

/// Sums the pairs inside a span of positions, and writes those of each, with the weight `outside`
/// that agrees and disagrees with its level.
fn weigh_span(
    tree: &mut Tree<f64>,
    sample: &Sample,
    span: Range<usize>,
    own: &mut [[f64; 2]],
    outside: impl Fn(usize) -> [f64; 3],
) -> Result<PairSums<f64>> {
    let (entries, weights) = (
        &sample.entries[span.clone()],
        sample.weights.map(|weights| &weights[span]),
    );
    let weight = |at: usize| weights.map_or(1.0, |weights| weights[at]);
    let emit = |at: usize, pairs, is_second| {
        let [agree, disagree, _] = outside(tag(entries[at]));
        own[at] = added(
            if is_second {
                own[at]
            } else {
                [weight(at) * agree, weight(at) * disagree]
            },
            pairs,
        );
    };
    if sample.sizes.len() <= WIDTH {
        return Ok(vectorized!(simd => Flat::new(simd).weigh(entries, 0.0, weight, emit)));
    }
    tree.prepare(sample.sizes.len(), 0.0)?;
    Ok(tree.weigh(entries, 0.0, weight, emit))
}

impl WeightedPk {
    fn weigh_strata(
        &mut self,
        sample: &Sample,
        starts: &[u32],
        team: Team,
    ) -> Result<PairSums<f64>> {
        let mut rest = resized(&mut self.of_position, sample.entries.len())?;
        let of_task = resized(&mut self.of_task, group_tasks(starts).len())?;
        let tasks = group_tasks(starts)
            .zip(&mut *of_task)
            .map(|(strata, sums)| {
                (
                    strata.clone(),
                    take(&mut rest, span_of(starts, strata).len()),
                    sums,
                )
            });
        team.each(tasks, &mut self.tree, |tree, (strata, mut rest, sums)| {
            *sums = [0.0; 5];
            for stratum in strata {
                let span = span_of(starts, stratum..stratum + 1);
                let own = take(&mut rest, span.len());
                *sums = added(
                    *sums,
                    weigh_span(tree, sample, span, own, |_| [0.0; 3])?.listed(),
                );
            }
            Ok(())
        })?;
        Ok(PairSums::from(
            of_task.iter().copied().fold([0.0; 5], added),
        ))
    }

    /// Weighs each block as if it were a stratum, and adds its pairs with the other blocks, which
    /// depend on the level alone.
    fn weigh_blocks(&mut self, sample: &Sample, team: Team) -> Result<PairSums<f64>> {
        let (blocks, levels) = (
            untied_blocks(sample.entries, sample.block_len()),
            sample.sizes.len(),
        );
        let mut weights = vec![Vec::new(); blocks.len()];
        team.each(
            blocks.iter().zip(&mut weights),
            &mut (),
            |(), (block, weights)| {
                *weights = sample.block_sums(block.clone(), |at| powers(sample.weight(at), 1.0))?;
                Ok(())
            },
        )?;
        let powers = |level: usize| {
            weights
                .iter()
                .map(|block: &Vec<[f64; 3]>| block[level])
                .fold([0.0; 3], added)
        };
        refill(&mut self.level_powers, (0..levels).map(powers))?;
        // By block and level: the weight outside that agrees, that disagrees, and that was passed at the level.
        let mut outside: Vec<[f64; 3]> = zeroed(blocks.len() * levels)?;
        for is_later in [false, true] {
            let mut passed: Vec<f64> = zeroed(levels)?;
            for step in 0..blocks.len() {
                let block = if is_later {
                    blocks.len() - 1 - step
                } else {
                    step
                };
                let (own, mut sides) = (&mut outside[block * levels..][..levels], [0.0; 2]);
                for (level, mirrored) in (0..levels).zip((0..levels).rev()) {
                    own[level][usize::from(is_later)] += sides[0];
                    own[mirrored][usize::from(!is_later)] += sides[1];
                    own[level][2] += if is_later { 0.0 } else { passed[level] };
                    sides = added(sides, [passed[level], passed[mirrored]]);
                }
                passed
                    .iter_mut()
                    .zip(&weights[block])
                    .for_each(|(sum, [more, ..])| *sum += more);
            }
        }
        let (mut rest, of_task) = (
            resized(&mut self.of_position, sample.entries.len())?,
            resized(&mut self.of_task, blocks.len())?,
        );
        let tasks = blocks
            .iter()
            .zip(&mut *of_task)
            .enumerate()
            .map(|(index, (block, sums))| (index, take(&mut rest, block.len()), sums));
        team.each(tasks, &mut self.tree, |tree, (index, own, sums)| {
            let (block, outside) = (blocks[index].clone(), &outside[index * levels..][..levels]);
            *sums = weigh_span(tree, sample, block, own, |level| outside[level])?.listed();
            for ([weight, ..], [agree, disagree, peers]) in weights[index].iter().zip(outside) {
                *sums = added(
                    *sums,
                    [
                        weight * agree / 2.0,
                        weight * disagree / 2.0,
                        0.0,
                        weight * peers,
                        0.0,
                    ],
                );
            }
            Ok(())
        })?;
        Ok(PairSums::from(
            of_task.iter().copied().fold([0.0; 5], added),
        ))
    }

    /// Scales each stratum's pairs to the weight that it is to have, and returns their new totals.
    fn average(&mut self, sample: &Sample, starts: &[u32]) -> Result<[f64; 2]> {
        let mut totals = [0.0; 2];
        for (stratum, factor) in resized(&mut self.factors, starts.len() - 1)?
            .iter_mut()
            .enumerate()
        {
            let span = span_of(starts, stratum..stratum + 1);
            let weight = match sample.pooling {
                Pooling::Rows => span.clone().map(|at| sample.weight(at)).sum(),
                _ => 1.0,
            };
            let pairs = &mut self.of_position[span];
            let sums = pairs.iter().copied().fold([0.0; 2], added);
            *factor = if sums == [0.0; 2] {
                0.0
            } else {
                weight / (sums[0] + sums[1])
            };
            for pairs in pairs {
                *pairs = pairs.map(|pairs| pairs * *factor);
            }
            totals = added(totals, sums.map(|sum| sum * *factor / 2.0));
        }
        Ok(totals)
    }

    /// The pairs between a cluster's own rows, in the strata that it shares with others.
    fn inside(
        tree: &mut Tree<f64>,
        sample: &Sample,
        starts: &[u32],
        is_nested: &[bool],
        cluster: Cluster,
        positions: &[u32],
    ) -> PairSums<f64> {
        let (mut sums, mut first) = (PairSums::all(0.0), 0);
        while first < positions.len() {
            let stratum = starts.partition_point(|&start| start <= positions[first]) - 1;
            let len = positions[first..].partition_point(|&at| at < starts[stratum + 1]);
            if len > 1 && !is_nested[stratum] {
                let weight = |at: usize| sample.weight(positions[first + at] as usize);
                sums = sums.plus(tree.weigh(
                    &cluster.entries[first..][..len],
                    0.0,
                    weight,
                    |_, _, _| (),
                ));
            }
            first += len;
        }
        sums
    }
}

impl Measure for WeightedPk {
    type Report = WeightedPkReport;

    fn fit(&mut self, sample: &Sample, team: Team) -> Result<Fit<WeightedPkReport>> {
        let sums = match sample.strata {
            Some(starts) => self.weigh_strata(sample, starts, team)?,
            None => self.weigh_blocks(sample, team)?,
        };
        let tied_indicator = sums.tied_indicator;
        let [agree, disagree] = match sample.strata.filter(|_| sample.pooling != Pooling::Pairs) {
            Some(starts) => self.average(sample, starts)?,
            None => [sums.agree, sums.disagree],
        };
        let nothing = (agree + disagree) * (ROUNDING + f64::EPSILON * sample.rows as f64);
        self.totals = Totals {
            agree,
            disagree,
            nothing,
        };
        self.is_nested.clear();
        let (totals, of_position) = (self.totals, &*self.of_position);
        let unscaled = |pairs: f64| pairs.max(0.0) / sample.weight_scale / sample.weight_scale;
        Ok(Fit {
            estimate: agree / (agree + disagree),
            jackknife: Jackknife::of_rows(
                sample.rows,
                |at| of_position[at],
                |pairs| totals.deviation(pairs),
                team,
            )?,
            report: WeightedPkReport {
                n_levels: sample.sizes.len() as i64,
                concordant: unscaled(sums.agree - tied_indicator / 2.0),
                discordant: unscaled(sums.disagree - tied_indicator / 2.0),
                tied_indicator: unscaled(tied_indicator),
                tied_outcome: unscaled(sums.tied_outcome),
                tied_both: unscaled(sums.tied_both),
                tie_share: sample.tie_share(),
            },
        })
    }

    fn delete_rows(&self, _: &Sample, places: &[u32], deviations: &mut [f64]) {
        for (&place, &pairs) in places.iter().zip(&self.of_position) {
            deviations[place as usize] = self.totals.deviation(pairs).0;
        }
    }

    fn delete_clusters(
        &mut self,
        sample: &Sample,
        clusters: &Clusters,
        deviations: &mut [f64],
        team: Team,
    ) -> Result<f64> {
        let Self {
            tree,
            of_position,
            of_cluster,
            cluster_stakes,
            is_nested,
            ..
        } = self;
        let (lost, stakes) = (
            cleared(of_cluster, deviations.len())?,
            cleared(cluster_stakes, deviations.len())?,
        );
        with_strata(sample, |starts| {
            let spans = (0..starts.len() - 1).map(|stratum| span_of(starts, stratum..stratum + 1));
            let is_in_one = |span: Range<usize>| {
                let own = &clusters.of_position[span];
                own.iter()
                    .fold(0, |bits, cluster| bits | (cluster ^ own[0]))
                    == 0
            };
            refill(is_nested, spans.clone().map(is_in_one))?;
            for (span, &is_nested) in spans.zip(&*is_nested) {
                // A pair inside the cluster is among those of both its rows, but is lost only once.
                let part = if is_nested { 0.5 } else { 1.0 };
                let mut rest = &of_position[span.clone()];
                for run in clusters.of_position[span].chunk_by(|one, other| one == other) {
                    let own = rest.split_off(..run.len()).unwrap_or_default();
                    let ([agree, disagree], cluster) =
                        (own.iter().copied().fold([0.0; 2], added), run[0] as usize);
                    lost[cluster] = added(lost[cluster], [agree * part, disagree * part]);
                    stakes[cluster] += agree + disagree;
                }
            }
            if is_nested.iter().all(|&is_nested| is_nested) {
                return Ok(());
            }
            if sample.pooling != Pooling::Pairs {
                return Err(Error::StrataCrossClusters);
            }
            clusters.each(lost, tree, team, |tree, cluster, lost| {
                tree.prepare(sample.sizes.len(), 0.0)?;
                let positions = &clusters.positions[cluster.first..][..cluster.entries.len()];
                let inside = Self::inside(tree, sample, starts, is_nested, cluster, positions);
                *lost = added(*lost, [-inside.agree, -inside.disagree]);
                Ok(())
            })
        })?;
        let mut squares = 0.0;
        for (deviation, &lost) in deviations.iter_mut().zip(&*lost) {
            let terms;
            (*deviation, terms) = self.totals.deviation(lost);
            squares += terms * terms;
        }
        Ok(ROUNDING * squares.sqrt())
    }

    fn design(&self, sample: &Sample, clusters: Option<&Clusters>, team: Team) -> Result<Design> {
        let clusters = clusters.map(|clusters| {
            let stakes = self
                .cluster_stakes
                .iter()
                .map(|&stake| Stakes::of(stake, 1.0))
                .sum();
            (
                clusters,
                stakes,
                if self.is_nested.iter().all(|&is_nested| is_nested) {
                    1.0
                } else {
                    2.0
                },
            )
        });
        let mut stakes = Vec::new();
        if sample.strata.is_some() {
            let sums =
                sample.level_sums(team, |at| powers(self.of_position[at].iter().sum(), 1.0))?;
            refill(
                &mut stakes,
                sums.into_iter().map(|sums| Stakes::scaled(sums, 1.0)),
            )?;
        } else {
            let all: f64 = self.level_powers.iter().map(|[weight, ..]| weight).sum();
            refill(
                &mut stakes,
                self.level_powers
                    .iter()
                    .map(|&sums| Stakes::scaled(sums, all - sums[0])),
            )?;
        }
        Design::by_row(
            sample,
            clusters,
            |census| comparisons(sample, census),
            stakes.into_iter(),
            team,
        )
    }
}

impl Statistic for WeightedPk {
    const FIXED_LEVELS: bool = false;

    #[inline(always)]
    fn resampled<S: Simd>(
        &self,
        simd: S,
        sample: &Sample,
        counts: impl Fn(usize) -> f64x8<S>,
        _: &mut Vec<Stored>,
        team: Team,
    ) -> Result<f64x8<S>> {
        let (zero, mut tree) = (f64x8::splat(simd, 0.0), Tree::default());
        tree.prepare(sample.sizes.len(), zero)?;
        let (whole, mut agree, mut disagree) = ([0, sample.entries.len() as u32], zero, zero);
        for (stratum, ends) in sample.strata.unwrap_or(&whole).windows(2).enumerate() {
            let (first, end) = (ends[0] as usize, ends[1] as usize);
            if first / BLOCK != end / BLOCK {
                team.check()?;
            }
            let sums = tree.weigh(
                &sample.entries[first..end],
                zero,
                #[inline(always)]
                |at| counts(first + at) * sample.weight(first + at),
                #[inline(always)]
                |_, _, _| (),
            );
            // A stratum inside a cluster is copied with it, and the copies form no pairs.
            let is_nested = self.is_nested.get(stratum) == Some(&true) && first < end;
            let copies = if is_nested {
                counts(first).max(1.0)
            } else {
                zero + 1.0
            };
            let factor = self.factors.get(stratum).map_or(1.0, |&factor| factor);
            agree += sums.agree * factor / copies;
            disagree += sums.disagree * factor / copies;
        }
        Ok(agree / (agree + disagree))
    }
}
