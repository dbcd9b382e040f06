//! Sums over rows, levels or units, whose bits depend on neither the threads nor the lanes.

use std::ops::Range;

use fearless_simd::{Simd, f64x8};

use super::lanes::{Indices, Lanes, added, inlined, mapped};
use super::memory::refill;
use super::simd::{Stored, WIDTH, vectorized};
use super::threads::{BLOCK, Threads, blocks, take};
use crate::error::Result;

/// Merges an item for each of `0..len` in turn. A long dataset goes by blocks.
#[inline(always)]
pub fn reduce<T: Lanes, R: Copy + Send + Sync>(
    zero: T,
    len: usize,
    threads: Threads,
    start: R,
    item: impl Fn(usize) -> R + Sync,
    merge: impl Fn(R, R) -> R + Sync,
) -> Result<R> {
    let of_block = inlined!(|block: Range<usize>| {
        let mut merged = start;
        for at in block {
            merged = merge(merged, item(at));
        }
        Ok(merged)
    });
    if T::COUNT > 1 {
        return zero.run(inlined!(|| of_block(0..len)));
    }
    threads.reduce(blocks(len, BLOCK), start, of_block, &merge)
}

#[inline(always)]
pub fn sum<T: Lanes, const N: usize>(
    zero: T,
    len: usize,
    threads: Threads,
    terms: impl Fn(usize) -> [T; N] + Sync,
) -> Result<[T; N]> {
    reduce(zero, len, threads, [zero; N], terms, added)
}

/// The items of one dataset whose figures are fetched at once, so that their formula runs alone.
const PIECE: usize = 32;

/// A figure of each item.
#[derive(Clone, Copy)]
pub enum Values<'a, T: Lanes> {
    Same(T),
    Each(&'a [T]),
    /// A table, and each item's place in it.
    Indexed(&'a [T], &'a [T::Index]),
}

impl<'a, T: Lanes> Values<'a, T> {
    #[inline(always)]
    pub fn or_one(values: Option<&'a [T]>, zero: T) -> Self {
        match values {
            Some(values) => Self::Each(values),
            None => Self::Same(zero.splat(1.0)),
        }
    }

    #[inline(always)]
    pub fn at(&self, at: usize) -> T {
        match *self {
            Self::Same(value) => value,
            Self::Each(values) => values[at],
            Self::Indexed(table, places) => table[0].gather(table, places[at]),
        }
    }

    /// Those of some items of one dataset, in whole vectors. `buffer` serves no other figure.
    #[inline(always)]
    fn piece<'b>(&'b self, items: Range<usize>, buffer: &'b mut [T; PIECE]) -> &'b [T] {
        let (len, padded) = (items.len(), items.len().next_multiple_of(WIDTH));
        match *self {
            Self::Same(_) => {}
            Self::Each(values) if len == padded => return &values[items],
            Self::Each(values) => buffer[..len].copy_from_slice(&values[items]),
            Self::Indexed(table, places) => {
                for (slot, place) in buffer.iter_mut().zip(&places[items]) {
                    *slot = table[place.index(0)];
                }
            }
        }
        &buffer[..padded]
    }
}

/// `N` terms of an item, from `C` constants and `K` figures of its own.
pub trait Formula<const C: usize, const K: usize, const N: usize> {
    /// Returns the terms, after a value that the caller may want listed.
    fn terms<V: Lanes>(constants: &[V; C], figures: [V; K]) -> (V, [V; N]);
}

/// The items of a sum: so many places, of which each lane fills the first `count`.
pub struct Items<'a, T: Lanes, const C: usize, const K: usize> {
    pub len: usize,
    pub count: T,
    pub constants: [T; C],
    pub figures: [Values<'a, T>; K],
}

impl<T: Lanes, const C: usize, const K: usize> Items<'_, T, C, K> {
    /// One dataset takes eight items at a time, one in each lane. So that they round alike, eight
    /// datasets also keep a sum for every eighth item.
    #[inline(always)]
    pub fn sum<F: Formula<C, K, N>, const N: usize>(
        &self,
        _: F,
        listed: &mut [T],
        threads: Threads,
    ) -> Result<[T; N]> {
        let zero = self.count.splat(0.0);
        if T::COUNT > 1 {
            return Ok(self.in_lanes::<F, N>(listed));
        }
        let of_block = |block: Range<usize>, listed: &mut [T]| {
            vectorized!(simd => self.across::<F, N, _>(simd, block, listed))
                .map(|sum| zero.splat(sum))
        };
        if self.len <= BLOCK {
            return Ok(of_block(0..self.len, listed));
        }
        let (mut parts, is_listed, mut rest) =
            (Vec::new(), usize::from(!listed.is_empty()), listed);
        refill(
            &mut parts,
            blocks(self.len, BLOCK)
                .map(|block| (take(&mut rest, block.len() * is_listed), block, [zero; N])),
        )?;
        threads.each(parts.iter_mut(), &mut (), |(), (listed, block, sums)| {
            *sums = of_block(block.clone(), listed);
            Ok(())
        })?;
        Ok(parts
            .into_iter()
            .map(|(.., sums)| sums)
            .fold([zero; N], added))
    }

    #[inline(always)]
    fn in_lanes<F: Formula<C, K, N>, const N: usize>(&self, listed: &mut [T]) -> [T; N] {
        let zero = self.count.splat(0.0);
        let (mut totals, filled) = (
            [zero; N],
            self.count
                .lanes()
                .iter()
                .fold(self.len, |least, &count| least.min(count as usize)),
        );
        for first in 0..WIDTH.min(self.len) {
            let (mut sums, mut at) = ([zero; N], first);
            while at < self.len {
                let mut figures = [zero; K];
                for (figure, values) in figures.iter_mut().zip(&self.figures) {
                    *figure = values.at(at);
                }
                let (value, mut terms) = F::terms(&self.constants, figures);
                if at >= filled {
                    terms = mapped(
                        terms,
                        inlined!(|term: T| term.only_if(self.count.is_above(at as f64))),
                    );
                }
                if let Some(slot) = listed.get_mut(at) {
                    *slot = value;
                }
                (sums, at) = (added(sums, terms), at + WIDTH);
            }
            totals = added(totals, sums);
        }
        totals
    }

    #[inline(always)]
    fn across<F: Formula<C, K, N>, const N: usize, S: Simd>(
        &self,
        simd: S,
        block: Range<usize>,
        listed: &mut [T],
    ) -> [f64; N] {
        let zero: f64x8<S> = Stored([0.0; WIDTH]).get(simd);
        let (mut constants, mut sums) = ([zero; C], [zero; N]);
        for (constant, value) in constants.iter_mut().zip(&self.constants) {
            *constant = zero.splat(value.lanes()[0]);
        }
        let mut buffers = [[self.count; PIECE]; K];
        for (buffer, values) in buffers.iter_mut().zip(&self.figures) {
            if let Values::Same(value) = *values {
                buffer.fill(value);
            }
        }
        let mut listed = listed.chunks_mut(WIDTH);
        for start in block.clone().step_by(PIECE) {
            let (len, mut pieces) = (PIECE.min(block.end - start), [&[][..]; K]);
            for ((piece, values), buffer) in pieces.iter_mut().zip(&self.figures).zip(&mut buffers)
            {
                *piece = values.piece(start..start + len, buffer);
            }
            for first in (0..len).step_by(WIDTH) {
                let mut figures = [zero; K];
                for (figure, piece) in figures.iter_mut().zip(pieces) {
                    let eight = &piece[first..first + WIDTH];
                    *figure = zero.by_lane(inlined!(|at| eight[at].lanes()[0]));
                }
                let (values, mut terms) = F::terms(&constants, figures);
                if len - first < WIDTH {
                    let is_item = zero
                        .by_lane(inlined!(|at| at as f64))
                        .is_below(zero.splat((len - first) as f64));
                    terms = mapped(terms, inlined!(|term: f64x8<S>| term.only_if(is_item)));
                }
                for (slot, &value) in listed.next().into_iter().flatten().zip(values.lanes()) {
                    *slot = slot.splat(value);
                }
                sums = added(sums, terms);
            }
        }
        sums.map(|sum| sum.lanes().iter().fold(0.0, |total, part| total + part))
    }
}
