//! P_K on eight resamples at once. A resample is another vector of weights for the sweep.

use std::iter::repeat_n;

use bytemuck::Zeroable;
use fearless_simd::{Simd, f64x8};

use super::split;
use super::tree::{Higher, Resamples, Tree, lay_out};
use crate::error::Result;
use crate::inference::{Request, Resampler, Scheme, Statistic};
use crate::sweep::{Ranker, pass};

use crate::runtime::lanes::{Lanes, inlined};
use crate::runtime::memory::{extend, reserve, zeroed};
use crate::runtime::simd::{Stored, WIDTH, vectorized};
use crate::runtime::threads::{BLOCK, PARALLEL_ROWS, Threads, blocks};
use crate::sample::{Pooling, Rows, Sample};

/// With more clusters, the tables of their pairs would leave the cache.
const MOST_TABULATED: usize = 256;

struct Resampled<'a> {
    sample: &'a Sample<'a>,
    rows: Rows<'a>,
    has_ties: bool,
    /// The layout of the tree, and its length.
    firsts: Vec<usize>,
    stored: usize,
    /// By stratum, what its pairs are multiplied by, and whether it lies inside one cluster. Such a
    /// stratum is copied with its cluster, and the copies form no pairs.
    strata: Vec<(f64, bool)>,
}

/// `factors` are those of [`super::Scored::average`].
pub fn resample(
    sample: &Sample,
    scheme: Scheme,
    factors: &[f64],
    resampler: &mut Resampler,
    request: Request,
) -> Result<()> {
    let (mut ranker, mut strata, mut start) = (Ranker::default(), Vec::new(), 0);
    for stratum in sample
        .rows
        .segments
        .unwrap_or_default()
        .chunk_by(|one, other| one == other)
    {
        let factor = if sample.pooling == Pooling::Pairs {
            1.0
        } else {
            factors[2 * strata.len()]
        };
        let is_nested = matches!(scheme, Scheme::Clusters { cluster_at, .. }
            if cluster_at[start..][..stratum.len()].iter().all(|&cluster| cluster == cluster_at[start]));
        extend(&mut strata, [(factor, is_nested)].into_iter())?;
        start += stratum.len();
    }
    let (rows, mut firsts) = (ranker.ranked(sample.rows)?, Vec::new());
    let stored =
        lay_out(rows.levels, 1, &mut firsts) * size_of::<Resamples>() / size_of::<Stored>();
    let statistic = Resampled {
        firsts,
        stored,
        sample,
        rows,
        has_ties: sample.rows.has_ties(),
        strata,
    };
    match scheme {
        // The tables take a pass for every four clusters, and a resample about a cycle for each cell.
        Scheme::Clusters { cluster_at, count }
            if count <= MOST_TABULATED
                && count * count <= 8 * cluster_at.len()
                && 4 * count <= request.values.len() =>
        {
            let tables = statistic.tabulate(cluster_at, count, request.threads)?;
            resampler.totals(
                count,
                request,
                |counts| vectorized!(simd => statistic.of_tables(simd, &tables, counts)),
            )
        }
        _ => resampler.resample(&statistic, sample, scheme, false, request),
    }
}

impl Resampled<'_> {
    /// Gives `emit` each position's pairs with the earlier ones, both with its own count and without,
    /// and whether its stratum lies inside one cluster.
    #[inline(always)]
    fn sweep<'t, S: Simd>(
        &'t self,
        (simd, higher): (S, Higher),
        counts: &impl Fn(usize) -> f64x8<S>,
        (nodes, threads): (&'t mut Vec<Stored>, Threads),
        mut emit: impl FnMut(usize, [f64x8<S>; 2], bool),
    ) -> Result<Tree<'t, S, Resamples>> {
        nodes.clear();
        reserve(nodes, self.stored)?;
        // For a continuous outcome, even clearing the tree takes long.
        for block in blocks(self.stored, BLOCK) {
            if block.start > 0 {
                threads.check()?;
            }
            nodes.extend(repeat_n(Stored::zeroed(), block.len()));
        }
        let mut tree = Tree::<S, Resamples>::new(simd, higher, &self.firsts, nodes);
        let with_ties = self.has_ties && matches!(higher, Higher::Against);
        let weighted = inlined!(|value: f64x8<S>, at: usize| match self.sample.weights {
            Some(weights) => value * weights[at],
            None => value,
        });
        let visit = inlined!(|at: usize, weight: f64x8<S>, score: f64x8<S>| {
            match self
                .rows
                .segments
                .map(|strata| self.strata[strata[at] as usize])
            {
                Some((factor, is_nested)) => emit(
                    at,
                    [weight * score * factor, weighted(score, at) * factor],
                    is_nested,
                ),
                None => emit(at, [weight * score, weighted(score, at)], false),
            }
            if at % BLOCK == BLOCK - 1 {
                threads.check()
            } else {
                Ok(())
            }
        });
        pass(
            &self.rows,
            (false, with_ties),
            &mut tree,
            inlined!(|at| weighted(counts(at), at)),
            visit,
        )?;
        Ok(tree)
    }

    #[inline(always)]
    fn estimate<T: Lanes>(&self, net: T, comparable: T) -> T {
        let drift = net.splat(self.sample.weight_drift());
        let [agree, disagree] = split(net, comparable, drift);
        agree / (agree + disagree)
    }

    /// For the net and the comparable pairs, a row for each cluster: its pairs with each cluster up
    /// to itself, and last those that grow only in proportion to its count.
    fn tabulate(
        &self,
        cluster_at: &[u32],
        count: usize,
        threads: Threads,
    ) -> Result<Vec<[f64; 2]>> {
        let passes = 2 * count.div_ceil(WIDTH);
        let threads = threads.only_if(passes * cluster_at.len() >= PARALLEL_ROWS);
        let mut parts: Vec<[Stored; 2]> = zeroed(passes * count)?;
        let task = |at: usize| (at / 2 * WIDTH, [Higher::Against, Higher::Alike][at % 2]);
        threads.each(parts.chunks_mut(count.max(1)).enumerate(), &mut Vec::new(), |nodes, (at, sums)| {
            vectorized!(simd => self.pairs_with(simd, task(at), cluster_at, sums, (nodes, threads)))
        })?;
        let mut tables: Vec<[f64; 2]> = zeroed(count * (count + 1))?;
        for (at, sums) in parts.chunks(count.max(1)).enumerate() {
            let (first, higher) = task(at);
            for (cluster, [shared, nested]) in sums.iter().enumerate() {
                for ((other, shared), nested) in (first..count).zip(shared.0).zip(nested.0) {
                    tables[cluster.max(other) * (count + 1) + cluster.min(other)]
                        [higher as usize] += shared;
                    tables[cluster * (count + 1) + count][higher as usize] += nested;
                }
            }
        }
        Ok(tables)
    }

    /// Sums each cluster's pairs with the earlier rows of the eight clusters from `first` on.
    #[inline(always)]
    fn pairs_with<S: Simd>(
        &self,
        simd: S,
        (first, higher): (usize, Higher),
        cluster_at: &[u32],
        sums: &mut [[Stored; 2]],
        state: (&mut Vec<Stored>, Threads),
    ) -> Result<()> {
        let zero = Stored::zeroed().get(simd);
        let clusters = zero.by_lane(inlined!(|lane| (first + lane) as f64));
        let counts = inlined!(|at: usize| zero
            .splat(1.0)
            .only_if(clusters.equals(zero.splat(cluster_at[at].into()))));
        let add = inlined!(|at, [_, pairs]: [f64x8<S>; 2], is_nested| {
            sums[cluster_at[at] as usize][usize::from(is_nested)].add(pairs);
        });
        self.sweep((simd, higher), &counts, state, add).map(drop)
    }

    /// With few clusters, a resample is two quadratic forms in their counts, whatever the rows.
    #[inline(always)]
    fn of_tables<S: Simd>(
        &self,
        simd: S,
        tables: &[[f64; 2]],
        drawn: &[[u8; WIDTH]],
    ) -> [f64; WIDTH] {
        let zero = Stored::zeroed().get(simd);
        let (mut counts, mut totals) = ([zero; MOST_TABULATED], [zero; 2]);
        for (cluster, (row, drawn)) in tables.chunks(drawn.len() + 1).zip(drawn).enumerate() {
            counts[cluster] = zero.by_lane(inlined!(|lane| drawn[lane].into()));
            let [net, comparable] = row[row.len() - 1];
            let (mut net, mut comparable) = (zero.splat(net), zero.splat(comparable));
            for (&count, pairs) in counts[..=cluster].iter().zip(row) {
                (net, comparable) = (net + count * pairs[0], comparable + count * pairs[1]);
            }
            totals = [
                totals[0] + net * counts[cluster],
                totals[1] + comparable * counts[cluster],
            ];
        }
        *self.estimate(totals[0], totals[1])
    }
}

impl Statistic for Resampled<'_> {
    #[inline(always)]
    fn of_counts<S: Simd>(
        &self,
        simd: S,
        counts: impl Fn(usize) -> f64x8<S>,
        nodes: &mut Vec<Stored>,
        threads: Threads,
    ) -> Result<f64x8<S>> {
        let zero = Stored::zeroed().get(simd);
        let mut totals = [zero; 2];
        for higher in [Higher::Against, Higher::Alike] {
            let mut total = zero;
            let add = inlined!(|_, [pairs, uncounted]: [f64x8<S>; 2], is_nested| total +=
                if is_nested { uncounted } else { pairs });
            let (tree, mut below) = (
                self.sweep((simd, higher), &counts, (nodes, threads), add)?,
                zero,
            );
            totals[higher as usize] = total;
            // Without strata, the weight at each level tells the comparable pairs.
            if self.rows.segments.is_none() {
                for level in 0..self.rows.levels {
                    totals[1] += below * tree.weight(level);
                    below += tree.weight(level);
                }
                break;
            }
        }
        Ok(self.estimate(totals[0], totals[1]))
    }
}
