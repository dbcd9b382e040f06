//! P_K on eight resamples at once.

use bytemuck::Zeroable;
use fearless_simd::{f64x8, prelude::*};

use super::Pk;
use crate::error::Result;
use crate::inference::Statistic;
use crate::order::{tag, tie_groups};
use crate::runtime::memory::reserve;
use crate::runtime::simd::Stored;
use crate::runtime::threads::{BLOCK, Team, blocks};
use crate::sample::Sample;

impl Statistic for Pk {
    const FIXED_LEVELS: bool = false;

    #[inline(always)]
    fn resampled<S: Simd>(
        &self,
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
