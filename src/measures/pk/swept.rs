//! Chooses the running sums that suit a sweep of P_K.

use fearless_simd::{Simd, f64x8};

use super::levels::{LevelCounts, Levels};
use super::tree::{Counts, Higher, Node, Root, Tree, Weights, lay_out};
use crate::error::Result;
use crate::runtime::lanes::{Lanes, inlined};
use crate::runtime::memory::cleared;
use crate::runtime::simd::{Stored, vectorized};
use crate::sample::MOST_BATCHED_LEVELS;
use crate::sweep::{BRANCHES, Partners, Ranker, Span, Sums};

/// One thread's memory for trees.
#[derive(Default)]
pub struct Trees {
    nodes: Vec<Stored>,
    firsts: Vec<usize>,
    ranker: Ranker,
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
        return sweep.run(span, &mut Root::new(simd, higher, &mut [N::zeroed(); 2]));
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
                let higher = sweep.0;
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
                    sweep.run(&span, &mut Levels::new(zero, higher, count))
                }
            }))
        })
    }
}
