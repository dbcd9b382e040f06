//! The running sums of P_K: for each level, the weight passed below it, and with a sign that above.
//!
//! One dataset keeps sixteen levels in a vector, so that a row is one addition; more levels make a
//! tree of such nodes, with one addition at each of log₁₆ L depths. Eight datasets keep a vector for
//! each level, which takes the same additions in the same order.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{Bytes, Select, Simd, SimdBase, SimdMask, SimdSplit, f64x8, i32x8, i32x16};

use crate::error::Result;
use crate::measures::sweep::{Ends, Partners, Span, Sums};
use crate::order::{Sorter, tag};
use crate::runtime::lanes::{Lanes, WHOLE, inlined};
use crate::runtime::memory::{cleared, prefetch, refill};
use crate::runtime::simd::{Stored, WIDTH, vectorized};
use crate::runtime::threads::take;
use crate::sample::{MOST_BATCHED_LEVELS, Rows};

const BRANCHES: usize = 16;

/// A tree of more nodes leaves the nearest caches.
const CACHED_NODES: usize = 2048;

/// What a partner at a higher level counts, where one at a lower level counts 1.
#[derive(Clone, Copy)]
pub enum Higher {
    Against,
    Alike,
}

impl Higher {
    fn sign(self) -> f64 {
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
struct Counts([i32; BRANCHES]);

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
struct Weights([Stored; 2]);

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
struct Root<'a, S, N> {
    simd: S,
    higher: Higher,
    passed: N,
    /// As it was when the last value ended; and room for a copy to be dropped without a branch.
    seen: &'a mut [N; 2],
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

/// A vector for each level of eight datasets.
struct Levels<T> {
    sign: f64,
    count: usize,
    /// All that was passed, and that before the current value.
    sums: [[T; 2]; MOST_BATCHED_LEVELS],
}

impl<T: Lanes> Sums<T> for Levels<T> {
    #[inline(always)]
    fn step(
        &mut self,
        (entry, weight): (T::Index, T),
        _: impl Fn(usize) -> (T::Index, T),
        ends: Ends<T>,
    ) -> T {
        let (level, signed) = (weight.of(entry), weight * self.sign);
        let (mut asking, mut score) = (weight.splat(0.0), weight.splat(0.0));
        for [passed, seen] in &mut self.sums[..self.count] {
            let is_own = level.equals(asking);
            score = T::select(is_own, *seen, score);
            *passed = (*passed
                + T::select(level.is_below(asking), weight, signed).only_if(!is_own))
            .only_if(!ends.segment);
            *seen = T::select(ends.value, *passed, *seen);
            asking = asking + 1.0;
        }
        score
    }

    #[inline(always)]
    fn clear(&mut self) {
        for sums in &mut self.sums[..self.count] {
            *sums = [sums[0].splat(0.0); 2];
        }
    }
}

/// As [`Levels`] for whole numbers, whose vectors are half as wide. Four of those stay in registers.
struct LevelCounts<S: Simd, const MOST: usize> {
    sign: i32x8<S>,
    count: usize,
    sums: [[i32x8<S>; 2]; MOST],
}

impl<S: Simd, const MOST: usize> LevelCounts<S, MOST> {
    #[inline(always)]
    fn new(simd: S, higher: Higher, count: usize) -> Self {
        let sign = SimdBase::splat(simd, -i32::from(higher.sign() < 0.0));
        Self {
            sign,
            count,
            sums: [[SimdBase::splat(simd, 0); 2]; MOST],
        }
    }
}

impl<S: Simd, const MOST: usize> Sums<f64x8<S>> for LevelCounts<S, MOST> {
    #[inline(always)]
    fn step(
        &mut self,
        (entry, weight): ([u32; WIDTH], f64x8<S>),
        _: impl Fn(usize) -> ([u32; WIDTH], f64x8<S>),
        ends: Ends<f64x8<S>>,
    ) -> f64x8<S> {
        let load =
            inlined!(|index: [u32; WIDTH]| i32x8::load_array(weight.simd, bytemuck::cast(index)));
        let (low, high) = (weight + WHOLE).bitcast::<i32x16<S>>().split();
        let (rows, level, zero) = (
            low.unzip_low(high),
            load(entry) & i32::MAX,
            load([0; WIDTH]),
        );
        let (signed, is_tied, goes_on) = (
            (rows ^ self.sign) - self.sign,
            load(ends.go_on[0]),
            load(ends.go_on[1]),
        );
        let (mut asking, mut score) = (zero, zero);
        for [passed, seen] in &mut self.sums[..if MOST == 4 { MOST } else { self.count }] {
            let is_own = level.simd_eq(asking).to_vector();
            score |= *seen & is_own;
            *passed = (*passed + (level.simd_gt(asking).select(signed, rows) & !is_own)) & goes_on;
            *seen = (*seen & is_tied) | (*passed & !is_tied);
            asking += 1;
        }
        weight.by_lane(inlined!(|lane| score[lane].into()))
    }

    #[inline(always)]
    fn clear(&mut self) {
        self.sums = [[SimdBase::splat(self.sign.simd, 0); 2]; MOST];
    }
}

/// One thread's memory for trees.
#[derive(Default)]
pub struct Trees {
    nodes: Vec<Stored>,
    firsts: Vec<usize>,
    ranker: Ranker,
}

/// Numbers the levels of each short segment anew, so that none has to walk and clear a deep tree.
#[derive(Default)]
pub struct Ranker {
    entries: Vec<u32>,
    sorter: Sorter,
    sorted: Vec<u32>,
}

impl Ranker {
    pub fn ranked<'a>(&'a mut self, rows: Rows<'a>) -> Result<Rows<'a>> {
        let Some(segments) = rows.segments.filter(|_| rows.levels > BRANCHES * BRANCHES) else {
            return Ok(rows);
        };
        refill(&mut self.entries, rows.entries.iter().copied())?;
        let (mut rest, mut levels) = (&mut *self.entries, 0);
        for segment in segments.chunk_by(|one, other| one == other) {
            let entries = take(&mut rest, segment.len());
            let is_short = entries.len() < rows.levels / BRANCHES;
            levels = levels.max(if is_short {
                self.sorter.rank(entries, &mut self.sorted)?
            } else {
                rows.levels
            });
        }
        Ok(Rows {
            entries: &self.entries,
            levels,
            ..rows
        })
    }
}

/// One sweep of a span, and where its scores go.
pub struct Sweep<'a, T>(pub Higher, pub Partners, pub &'a mut [T]);

impl<T: Lanes> Sweep<'_, T> {
    #[inline(always)]
    fn run(&mut self, span: &Span<T>, sums: &mut impl Sums<T>) -> Result<()> {
        let Self(higher, partners, scores) = self;
        // Rows that tie in the indicator are partners all the same.
        span.sweep(*partners, matches!(higher, Higher::Against), sums, scores)
    }
}

/// Datasets that have running sums for P_K.
pub trait Swept: Lanes {
    /// With `are_counts`, all masses are whole numbers.
    fn sweep(
        span: Span<Self>,
        are_counts: bool,
        sweeps: &mut [Sweep<Self>],
        trees: &mut Trees,
    ) -> Result<()>;
}

impl Swept for f64 {
    fn sweep(
        span: Span<Self>,
        are_counts: bool,
        sweeps: &mut [Sweep<Self>],
        trees: &mut Trees,
    ) -> Result<()> {
        let (span, memory) = (
            &span.with_rows(trees.ranker.ranked(span.rows)?),
            &mut (&mut trees.nodes, &mut trees.firsts),
        );
        sweeps.iter_mut().try_for_each(|sweep| {
            if are_counts {
                vectorized!(simd => sweep_one::<_, Counts>(simd, span, sweep, memory))
            } else {
                vectorized!(simd => sweep_one::<_, Weights>(simd, span, sweep, memory))
            }
        })
    }
}

#[inline(always)]
fn sweep_one<S: Simd, N: Node<S, Weight = f64>>(
    simd: S,
    span: &Span<f64>,
    sweep: &mut Sweep<f64>,
    (nodes, firsts): &mut (&mut Vec<Stored>, &mut Vec<usize>),
) -> Result<()> {
    let (higher, levels) = (sweep.0, span.rows.levels);
    if levels <= BRANCHES {
        return sweep.run(
            span,
            &mut Root {
                simd,
                higher,
                passed: N::zeroed(),
                seen: &mut [N::zeroed(); 2],
            },
        );
    }
    let zeros = cleared(
        nodes,
        lay_out(levels, N::BITS, firsts) * size_of::<N>() / size_of::<Stored>(),
    )?;
    sweep.run(span, &mut Tree::<S, N>::new(simd, higher, firsts, zeros))
}

impl<S: Simd> Swept for f64x8<S> {
    fn sweep(
        span: Span<Self>,
        are_counts: bool,
        sweeps: &mut [Sweep<Self>],
        _: &mut Trees,
    ) -> Result<()> {
        const { assert!(MOST_BATCHED_LEVELS <= BRANCHES) };
        let (zero, count) = (span.rows.zero, span.rows.levels);
        sweeps.iter_mut().try_for_each(|sweep| {
            zero.run(inlined!(|| {
                let (higher, sign) = (sweep.0, sweep.0.sign());
                if are_counts && count <= 4 {
                    sweep.run(
                        &span,
                        &mut LevelCounts::<S, 4>::new(zero.simd, higher, count),
                    )
                } else if are_counts {
                    sweep.run(
                        &span,
                        &mut LevelCounts::<S, MOST_BATCHED_LEVELS>::new(zero.simd, higher, count),
                    )
                } else {
                    sweep.run(
                        &span,
                        &mut Levels {
                            sign,
                            count,
                            sums: [[zero; 2]; MOST_BATCHED_LEVELS],
                        },
                    )
                }
            }))
        })
    }
}
