//! P_K without each cluster in turn, in O(n log L) for all of them together.

use fearless_simd::prelude::*;

use super::tree::{Node, Tree};
use super::{comparable, partners};
use crate::error::Result;
use crate::inference::ROUNDING;
use crate::order::{tag, tie_groups};
use crate::runtime::memory::cleared;
use crate::runtime::simd::vectorized;
use crate::runtime::threads::Team;
use crate::sample::{Clusters, Sample};

#[derive(Default)]
pub struct Scratch {
    cluster_shares: Vec<i64>,
    nodes: Vec<Node>,
}

impl Scratch {
    pub fn delete(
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
        let all_shares = i128::from(cluster_shares.iter().sum::<i64>());
        let all_pairs = i128::from(comparable(sample));
        self.nodes.clear();
        clusters.each(
            deviations,
            &mut self.nodes,
            team,
            |nodes, cluster, deviation| {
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
                let change =
                    i64::try_from(change).map_or_else(|_| change as f64, |change| change as f64);
                *deviation = change
                    / (2.0 * (all_pairs as i64) as f64 * ((all_pairs - lost_pairs) as i64) as f64);
                Ok(())
            },
        )?;
        let squares = deviations.iter().map(|deviation| deviation * deviation);
        Ok(ROUNDING * squares.sum::<f64>().sqrt())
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
