//! Prediction probability P_K. O(n log L) once the rows are in order.
//!
//! A row's share `s` is its concordant less its discordant partners, out of the `w` that differ
//! from it in the outcome. With `S` and `W` their sums, `P_K = (1 + S/W) / 2`.

use std::hint::select_unpredictable;

use bytemuck::Zeroable;
use fearless_simd::{f64x8, prelude::*};

use super::sweep::{self, Balance, Span};
use super::tree::{BRANCHES, Node, Tree};
use super::{Design, Fit, Measure, Sample};
use crate::clusters::Clusters;
use crate::error::Result;
use crate::jackknife::{Line, ROUNDING, RowSums};
use crate::memory::{cleared, reserve};
use crate::order::{TIED, tag, tie_groups};
use crate::output::{Fields, Summary};
use crate::simd::{Stored, vectorized};
use crate::threads::{BLOCK, Team, blocks};

#[derive(Default)]
pub struct Pk {
    tally: Tally,
    /// `W`: the ordered pairs that differ in the outcome.
    comparable: i64,
    cluster_shares: Vec<i64>,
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
    /// Pairs tied in the indicator, whatever their outcome.
    same_indicator: i64,
    same_both: i64,
}

impl Tally {
    #[inline(always)]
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
        let mut tied = 0;
        for (at, &entry) in entries.iter().enumerate() {
            let (is_new, last) = (entry & TIED == 0, &mut self.last_ties[tag(entry)]);
            self.groups += u32::from(is_new);
            tied = select_unpredictable(is_new, 0, tied);
            let peers = select_unpredictable(last.group == self.groups, last.rows, 0);
            *last = LastTies {
                group: self.groups,
                rows: peers + rows(at),
            };
            let rows = i64::from(rows(at));
            self.totals.same_both += i64::from(peers) * rows + pairs_among(rows);
            self.totals.same_indicator += tied * rows + pairs_among(rows);
            tied += rows;
        }
    }
}

#[inline(always)]
fn pairs_among(rows: i64) -> i64 {
    rows * (rows - 1) / 2
}

/// `w` for a row at a level of `size` rows.
#[inline(always)]
fn partners(sample: &Sample, size: u32) -> i64 {
    sample.rows as i64 - i64::from(size)
}

impl Measure for Pk {
    const FIELDS: Fields = Fields {
        reals: &["se1", "se0"],
        counts: &[
            "n_levels",
            "_concordant",
            "_discordant",
            "_tied_indicator",
            "_tied_outcome",
            "_tied_both",
        ],
    };
    const FIXED_LEVELS: bool = false;

    #[inline(always)]
    fn fit(
        &mut self,
        sample: &Sample,
        shares: &mut [i64],
        lines: &mut Vec<Line>,
        team: Team,
    ) -> Result<Fit> {
        let sizes = sample.sizes;
        self.tally.totals = Totals::default();
        let others =
            sweep::in_spans(
                sample,
                shares,
                &mut self.tally,
                team,
                |tally, span| match sizes.len() {
                    levels @ ..=BRANCHES => tally.sweep::<false>(span, levels),
                    levels => tally.sweep::<true>(span, levels),
                },
            )?;
        let totals = &mut self.tally.totals;
        for other in others {
            totals.shares += other.totals.shares;
            totals.same_indicator += other.totals.same_indicator;
            totals.same_both += other.totals.same_both;
        }

        let comparable = sizes
            .iter()
            .map(|&size| i64::from(size) * partners(sample, size))
            .sum();
        self.comparable = comparable;
        let kim_d = totals.shares as f64 / comparable as f64;
        let mut magnitudes = 0.0;
        lines.clear();
        reserve(lines, sizes.len())?;
        lines.extend(sizes.iter().map(|&size| {
            let partners = partners(sample, size);
            let left = comparable - 2 * partners;
            let slope = if left > 0 {
                1.0 / left as f64
            } else {
                f64::NAN
            };
            magnitudes += f64::from(size) * (slope * partners as f64).powi(2);
            Line {
                centre: kim_d * partners as f64,
                slope,
            }
        }));
        Ok(Fit {
            estimate: (comparable + totals.shares) as f64 / (2.0 * comparable as f64),
            mean_share: totals.shares as f64 / sample.rows as f64,
            noise: ROUNDING * magnitudes.sqrt(),
        })
    }

    #[inline(always)]
    fn complete(&self, sample: &Sample, sums: &RowSums, summary: &mut Summary) {
        let (totals, comparable) = (self.tally.totals, self.comparable);
        // Both are 0 together, but only the jackknife has had its rounding noise removed.
        let about_centres = if summary.jackknife.se == 0.0 {
            0.0
        } else {
            sums.about_centres
        };
        summary.reals = [about_centres, sums.about_mean].map(|sum| sum.sqrt() / comparable as f64);
        let tied_indicator = totals.same_indicator - totals.same_both;
        let untied = comparable / 2 - tied_indicator;
        let concordant = i64::midpoint(untied, totals.shares / 2);
        summary.counts = [
            sample.sizes.len() as i64,
            concordant,
            untied - concordant,
            tied_indicator,
            pairs_among(sample.rows as i64) - comparable / 2 - totals.same_both,
            totals.same_both,
        ];
    }

    fn delete_clusters(
        &mut self,
        sample: &Sample,
        shares: &[i64],
        clusters: &Clusters,
        deviations: &mut [f64],
        team: Team,
    ) -> Result<f64> {
        let cluster_shares = cleared(&mut self.cluster_shares, deviations.len())?;
        for (&cluster, &share) in clusters.of_position.iter().zip(shares) {
            cluster_shares[cluster as usize] += share;
        }
        let all_shares = i128::from(self.tally.totals.shares);
        let all_pairs = i128::from(self.comparable);
        let nodes = &mut self.tally.nodes;
        nodes.clear();
        clusters.each(deviations, nodes, team, |nodes, cluster, deviation| {
            let members = cluster.entries;
            let inside = vectorized!(simd => {
                Tree::new(simd, sample.sizes.len(), nodes).map(
                    #[inline(always)]
                    |tree| net_concordant(tree, members),
                )
            })?;
            // A pair inside the cluster is in the shares of both its rows, but is lost only once.
            let lost_shares = 2 * i128::from(cluster_shares[cluster.index] - inside);
            let lost_pairs = members.iter().zip(cluster.peers).map(|(&entry, &peers)| {
                let inside = members.len() as i64 - i64::from(peers);
                2 * partners(sample, sample.sizes[tag(entry)]) - inside
            });
            let lost_pairs = i128::from(lost_pairs.sum::<i64>());
            let change = all_shares * lost_pairs - lost_shares * all_pairs;
            // With no pair left this is 0/0.
            *deviation = change as f64 / (2 * all_pairs * (all_pairs - lost_pairs)) as f64;
            Ok(())
        })?;
        Ok(ROUNDING
            * deviations
                .iter()
                .map(|deviation| deviation * deviation)
                .sum::<f64>()
                .sqrt())
    }

    #[inline]
    fn level_variance(sample: &Sample, level: usize) -> f64 {
        let size = sample.sizes[level];
        f64::from(size) * (partners(sample, size) as f64).powi(2)
    }

    /// The units with a row outside the most frequent level; the fewest, if levels tie for that.
    #[inline]
    fn comparisons(sample: &Sample, design: &Design) -> usize {
        let commonest = sample.sizes.iter().zip(design.confined).max();
        design.units - commonest.map_or(0, |(_, &confined)| confined as usize)
    }

    #[inline(always)]
    fn resampled<S: Simd>(
        simd: S,
        sample: &Sample,
        counts: impl Fn(usize) -> f64x8<S>,
        scratch: &mut Vec<Stored>,
        team: Team,
    ) -> Result<f64x8<S>> {
        // A binary tree of the rows so far. The lanes are taken by the resamples.
        let leaves = sample.sizes.len().next_power_of_two();
        let nodes = leaves + sample.sizes.len() + 1;
        scratch.clear();
        reserve(scratch, nodes)?;
        // For a continuous outcome, even clearing it takes long.
        for block in blocks(nodes, BLOCK) {
            if block.start > 0 {
                team.check()?;
            }
            scratch.resize(block.end, Stored::zeroed());
        }
        let tree = &mut **scratch;
        let zero = f64x8::splat(simd, 0.0);
        let mut net = zero;
        for group in tie_groups(sample.entries) {
            if group.start / BLOCK != group.end / BLOCK {
                team.check()?;
            }
            for at in group.clone() {
                let (leaf, mut balance) = (leaves + tag(sample.entries[at]), zero);
                for depth in 0..leaves.ilog2() {
                    let node = leaf >> depth;
                    balance += tree[node ^ 1].get(simd) * [-1.0, 1.0][node & 1];
                }
                net += balance * counts(at);
            }
            for at in group {
                let (leaf, count) = (leaves + tag(sample.entries[at]), counts(at));
                for depth in 0..leaves.ilog2() {
                    tree[leaf >> depth].add(count);
                }
            }
        }
        let (mut rows, mut comparable) = (zero, zero);
        for leaf in &tree[leaves..] {
            comparable += rows * leaf.get(simd);
            rows += leaf.get(simd);
        }
        Ok(((comparable + net) / (comparable * 2.0)).simd_into(simd))
    }
}

/// Concordant less discordant pairs among some rows. Leaves the tree empty, as it found it.
#[inline(always)]
fn net_concordant<S: Simd>(mut tree: Tree<S, true>, entries: &[u32]) -> i64 {
    let mut net = 0;
    for group in tie_groups(entries) {
        for &entry in &entries[group.clone()] {
            net += i64::from(tree.below_less_above(tag(entry)));
        }
        for &entry in &entries[group] {
            tree.add(tag(entry), 1);
        }
    }
    for &entry in entries {
        tree.add(tag(entry), -1);
    }
    net
}
