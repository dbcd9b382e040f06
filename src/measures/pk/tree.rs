//! The running sums of P_K: for each level, the weight passed below it, and with a sign that above.
//!
//! One dataset keeps sixteen levels in a vector, so that a row is one addition; more levels make a
//! tree of such nodes, with one addition at each of log₁₆ L depths.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{Simd, SimdBase, f64x8, i32x16};

use crate::order::tag;
use crate::runtime::lanes::{Lanes, WHOLE};
use crate::runtime::memory::prefetch;
use crate::runtime::simd::Stored;
use crate::sample::Rows;
use crate::sweep::{BRANCHES, Ends, Sums};

/// A tree of more nodes leaves the nearest caches.
const CACHED_NODES: usize = 2048;

/// What a partner at a higher level counts, where one at a lower level counts 1.
#[derive(Clone, Copy)]
pub enum Higher {
    Against,
    Alike,
}

impl Higher {
    pub fn sign(self) -> f64 {
        [-1.0, 1.0][self as usize]
    }
}

/// For each [`Higher`], what a row in one branch adds to each branch.
macro_rules! signs {
    ($type:ty) => {{
        let (mut signs, mut cell) = ([[[0 as $type; BRANCHES]; BRANCHES]; 2], 0);
        while cell < BRANCHES * BRANCHES {
            let (added, asking) = (cell / BRANCHES, cell % BRANCHES);
            let sign = (asking as i32 - added as i32).signum();
            (signs[0][added][asking], signs[1][added][asking]) =
                (sign as $type, sign.abs() as $type);
            cell += 1;
        }
        signs
    }};
}

/// The sums of `1 << BITS` branches.
pub trait Node<S: Simd>: Pod {
    const BITS: usize;
    type Weight: Lanes;
    fn add(&mut self, simd: S, branch: usize, weight: Self::Weight, higher: Higher);
    fn get(&self, simd: S, branch: usize) -> Self::Weight;
}

/// They wrap, which is harmless since every sum that is read fits.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Counts([i32; BRANCHES]);

impl<S: Simd> Node<S> for Counts {
    const BITS: usize = 4;
    type Weight = f64;

    #[inline(always)]
    fn add(&mut self, simd: S, branch: usize, weight: f64, higher: Higher) {
        static SIGNS: [[[i32; BRANCHES]; BRANCHES]; 2] = signs!(i32);
        let rows = (weight + WHOLE).to_bits() as i32;
        let change =
            i32x16::load_array_ref(simd, &SIGNS[higher as usize][branch % BRANCHES]) * rows;
        (i32x16::load_array_ref(simd, &self.0) + change).store_array(&mut self.0);
    }

    #[inline(always)]
    fn get(&self, _: S, branch: usize) -> f64 {
        self.0[branch % BRANCHES].into()
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Weights([Stored; 2]);

impl<S: Simd> Node<S> for Weights {
    const BITS: usize = 4;
    type Weight = f64;

    #[inline(always)]
    fn add(&mut self, simd: S, branch: usize, weight: f64, higher: Higher) {
        static SIGNS: [[[f64; BRANCHES]; BRANCHES]; 2] = signs!(f64);
        let signs = SIGNS[higher as usize][branch % BRANCHES].as_chunks().0;
        self.0[0].add(f64x8::load_array_ref(simd, &signs[0]) * weight);
        self.0[1].add(f64x8::load_array_ref(simd, &signs[1]) * weight);
    }

    #[inline(always)]
    fn get(&self, _: S, branch: usize) -> f64 {
        bytemuck::cast_ref::<_, [f64; BRANCHES]>(self)[branch % BRANCHES]
    }
}

/// Eight resamples take the lanes, which leaves a node two branches.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Resamples([Stored; 2]);

impl<S: Simd> Node<S> for Resamples {
    const BITS: usize = 1;
    type Weight = f64x8<S>;

    #[inline(always)]
    fn add(&mut self, _: S, branch: usize, weight: f64x8<S>, higher: Higher) {
        self.0[!branch & 1].add(weight * [1.0, higher.sign()][branch & 1]);
    }

    #[inline(always)]
    fn get(&self, simd: S, branch: usize) -> f64x8<S> {
        self.0[branch & 1].get(simd)
    }
}

/// One node, which stays in registers.
pub struct Root<'a, S, N> {
    simd: S,
    higher: Higher,
    passed: N,
    /// As it was when the last value ended; and room for a copy to be dropped without a branch.
    seen: &'a mut [N; 2],
}

impl<'a, S: Simd, N: Node<S>> Root<'a, S, N> {
    #[inline(always)]
    pub fn new(simd: S, higher: Higher, zeros: &'a mut [N; 2]) -> Self {
        Self {
            simd,
            higher,
            passed: N::zeroed(),
            seen: zeros,
        }
    }
}

impl<S: Simd, N: Node<S>> Sums<f64, N::Weight> for Root<'_, S, N> {
    #[inline(always)]
    fn step(
        &mut self,
        (entry, weight): (u32, N::Weight),
        _: impl Fn(usize) -> (u32, N::Weight),
        ends: Ends<f64>,
    ) -> N::Weight {
        let score = self.seen[0].get(self.simd, tag(entry));
        self.passed.add(self.simd, tag(entry), weight, self.higher);
        self.seen[usize::from(!ends.value)] = self.passed;
        if ends.segment {
            self.clear();
        }
        score
    }

    #[inline(always)]
    fn clear(&mut self) {
        (self.passed, self.seen[0]) = (N::zeroed(), N::zeroed());
    }
}

/// Fills a tree's `firsts`, for so many levels and `bits` of them to a node. Returns its nodes.
pub fn lay_out(levels: usize, bits: usize, firsts: &mut Vec<usize>) -> usize {
    let (mut last, mut nodes) = (levels.max(2) - 1, 0);
    firsts.clear();
    while last > 0 {
        last >>= bits;
        firsts.push(nodes);
        nodes += last + 1;
    }
    nodes
}

pub struct Tree<'a, S, N> {
    simd: S,
    higher: Higher,
    nodes: &'a mut [N],
    /// The first node at each depth, from the deepest up.
    firsts: &'a [usize],
    /// The highest level added, and the rows that wait for their value to end.
    highest: usize,
    waiting: usize,
}

impl<'a, S: Simd, N: Node<S>> Tree<'a, S, N> {
    #[inline(always)]
    pub fn new(simd: S, higher: Higher, firsts: &'a [usize], zeros: &'a mut [Stored]) -> Self {
        Self {
            simd,
            higher,
            nodes: bytemuck::cast_slice_mut(zeros),
            firsts,
            highest: 0,
            waiting: 0,
        }
    }

    /// Adds a weight at `level` to all its nodes but the `skipped` deepest.
    #[inline(always)]
    fn add(&mut self, level: usize, weight: N::Weight, skipped: usize) {
        self.highest = self.highest.max(level);
        let mut branch = level >> (N::BITS * skipped);
        for first in &self.firsts[skipped..] {
            self.nodes[first + (branch >> N::BITS)].add(self.simd, branch, weight, self.higher);
            branch >>= N::BITS;
        }
    }
}

impl<S: Simd> Tree<'_, S, Resamples> {
    /// The weight passed at a level, which its neighbour's branch holds.
    #[inline(always)]
    pub fn weight(&self, level: usize) -> f64x8<S> {
        Lanes::abs(self.nodes[level >> 1].get(self.simd, level ^ 1))
    }
}

impl<S: Simd, N: Node<S>> Sums<f64, N::Weight> for Tree<'_, S, N> {
    #[inline(always)]
    fn step(
        &mut self,
        (entry, weight): (u32, N::Weight),
        earlier: impl Fn(usize) -> (u32, N::Weight),
        ends: Ends<f64>,
    ) -> N::Weight {
        let (mut branch, mut score) = (tag(entry), Lanes::splat(weight, 0.0));
        // A row whose value ends with it is added on the way, which it may be since it scores nothing.
        let is_added = ends.value && self.waiting == 0;
        self.highest = self.highest.max(branch);
        for first in self.firsts {
            let node = &mut self.nodes[first + (branch >> N::BITS)];
            score = score + node.get(self.simd, branch);
            if is_added {
                node.add(self.simd, branch, weight, self.higher);
            }
            branch >>= N::BITS;
        }
        self.waiting += usize::from(!is_added);
        if ends.segment {
            self.clear();
        } else if ends.value {
            for back in 0..std::mem::take(&mut self.waiting) {
                let (entry, weight) = earlier(back);
                self.add(tag(entry), weight, 0);
            }
        }
        score
    }

    #[inline(always)]
    fn clear(&mut self) {
        for &first in self.firsts {
            self.highest >>= N::BITS;
            self.nodes[first..=first + self.highest].fill(N::zeroed());
        }
        (self.highest, self.waiting) = (0, 0);
    }

    #[inline(always)]
    fn expect(&self, entry: impl FnOnce() -> Option<u32>) {
        if self.nodes.len() > CACHED_NODES
            && let Some(entry) = entry()
        {
            let level = tag(entry) >> N::BITS;
            prefetch(&raw const self.nodes[level], 1);
            prefetch(
                &raw const self.nodes[self.firsts[1] + (level >> N::BITS)],
                1,
            );
        }
    }

    /// Climbs the tree once for each deepest node.
    #[inline(always)]
    fn open(&mut self, rows: &Rows, weight: impl Fn(usize) -> N::Weight) {
        for first in (0..rows.levels).step_by(1 << N::BITS) {
            let (mut node, mut total) = (N::zeroed(), Lanes::splat(weight(first), 0.0));
            for level in first..(first + (1 << N::BITS)).min(rows.levels) {
                let weight = weight(level);
                node.add(self.simd, level, weight, self.higher);
                total = total + weight;
            }
            self.nodes[first >> N::BITS] = node;
            self.add(first, total, 1);
        }
    }
}
