//! Counts rows by level, and tells for any level how many more lie below it than above.
//!
//! A tree with sixteen branches to a node, so an update is one vector addition at each of
//! log₁₆ L depths. Up to sixteen levels there is only the root, which stays in a register.

use bytemuck::Zeroable;
use fearless_simd::{i32x16, prelude::*};

use crate::error::Result;
use crate::runtime::memory::resized;

const BITS: usize = 4;
pub const BRANCHES: usize = 1 << BITS;

#[derive(Clone, Copy, Zeroable)]
#[repr(C, align(64))]
pub struct Node([i32; BRANCHES]);

/// What a row in one branch adds to each branch.
static SIGNS: [Node; BRANCHES] = {
    let mut signs = [Node([0; BRANCHES]); BRANCHES];
    let mut cell = 0;
    while cell < BRANCHES * BRANCHES {
        let (added, asking) = (cell / BRANCHES, cell % BRANCHES);
        signs[added].0[asking] = (asking as i32 - added as i32).signum();
        cell += 1;
    }
    signs
};

/// `DEEP` must be set for more than [`BRANCHES`] levels. Without it, no loop over depths is compiled.
pub struct Tree<'a, S: Simd, const DEEP: bool> {
    root: i32x16<S>,
    /// Depths below the root.
    depths: usize,
    /// The other nodes, deepest first.
    nodes: &'a mut [Node],
    last_level: usize,
}

impl<'a, S: Simd, const DEEP: bool> Tree<'a, S, DEEP> {
    /// An empty tree, given `nodes` that are all zero.
    #[inline(always)]
    pub fn new(simd: S, levels: usize, nodes: &'a mut Vec<Node>) -> Result<Self> {
        let last_level = levels.max(1) - 1;
        let depths = last_level.max(1).ilog2() as usize / BITS;
        let len = (1..=depths)
            .map(|depth| (last_level >> (BITS * depth)) + 1)
            .sum();
        Ok(Self {
            root: i32x16::splat(simd, 0),
            depths,
            nodes: resized(nodes, len)?,
            last_level,
        })
    }

    /// Counts wrap, which is harmless since every balance that is read fits.
    #[inline(always)]
    pub fn add(&mut self, level: usize, rows: i32) {
        self.add_through(level, self.signs(level) * rows, rows);
    }

    /// Adds the rows of each level in turn, and climbs the tree once for every sixteen.
    #[inline(always)]
    pub fn add_each(&mut self, rows: impl Iterator<Item = i32>) {
        let empty = (i32x16::splat(self.root.simd, 0), 0i32);
        let (mut change, mut total) = empty;
        for (level, rows) in rows.enumerate() {
            change += self.signs(level) * rows;
            total = total.wrapping_add(rows);
            if level % BRANCHES == BRANCHES - 1 || level == self.last_level {
                self.add_through(level, change, total);
                (change, total) = empty;
            }
        }
    }

    /// Makes a `change` to the deepest node of `level`, and adds its `rows` to those above.
    #[inline(always)]
    fn add_through(&mut self, mut level: usize, mut change: i32x16<S>, rows: i32) {
        let (mut first, mut last) = (0, self.last_level);
        for _ in 0..self.depths * usize::from(DEEP) {
            (level, last) = (level >> BITS, last >> BITS);
            let node = &mut self.nodes[first + level].0;
            (i32x16::load_array_ref(change.simd, node) + change).store_array(node);
            change = self.signs(level) * rows;
            first += last + 1;
        }
        self.root += change;
    }

    #[inline(always)]
    fn signs(&self, level: usize) -> i32x16<S> {
        i32x16::load_array_ref(self.root.simd, &SIGNS[level % BRANCHES].0)
    }

    #[inline(always)]
    pub fn below_less_above(&self, mut level: usize) -> i32 {
        let (mut first, mut last, mut balance) = (0, self.last_level, 0i32);
        for _ in 0..self.depths * usize::from(DEEP) {
            let branch = level % BRANCHES;
            (level, last) = (level >> BITS, last >> BITS);
            balance = balance.wrapping_add(self.nodes[first + level].0[branch]);
            first += last + 1;
        }
        balance.wrapping_add(self.root.to_array()[level % BRANCHES])
    }
}
