//! The bootstrap of every measure.
//!
//! A resample is a count for each unit, laid over the one sorted order. Eight resamples are drawn
//! side by side, so that a single pass over that order evaluates them all.

use fearless_simd::{f64x8, prelude::*};

use super::Streams;
use crate::error::Result;
use crate::order::{starts_of, tag};
use crate::runtime::memory::{cleared, refill, resized};
use crate::runtime::simd::{Stored, WIDTH, vectorized};
use crate::runtime::threads::{BLOCK, PARALLEL_ROWS, Threads, take};
use crate::sample::Sample;

/// About what a binomial draw costs, in rows.
pub const CELL_COST: usize = 32;

/// A measure, as the bootstrap sees it.
pub trait Statistic: Sync {
    /// The measure on eight resamples, given how often each of them holds each position.
    fn of_counts<S: Simd>(
        &self,
        simd: S,
        counts: impl Fn(usize) -> f64x8<S>,
        scratch: &mut Vec<Stored>,
        threads: Threads,
    ) -> Result<f64x8<S>>;
}

/// What is drawn.
#[derive(Clone, Copy)]
pub enum Scheme<'a> {
    Rows {
        row_at: &'a [u32],
        level_of_row: &'a [u32],
    },
    Clusters {
        cluster_at: &'a [u32],
        count: usize,
    },
    /// The rows of a table, which has these counts.
    Cells(&'a [f64]),
}

#[derive(Default)]
pub struct Resampler {
    draws: Draws,
    next_of_level: Vec<u32>,
    unit_of_row: Vec<u32>,
    unit_at: Vec<u32>,
}

/// One thread's buffers.
#[derive(Default)]
struct Draws {
    /// A byte is enough: the chance that any unit is drawn 256 times is below 10⁻⁴⁹⁷.
    unit_counts: Vec<[u8; WIDTH]>,
    cell_counts: Vec<[u32; WIDTH]>,
    /// For each stratum, the draws still to be placed and the rows still to be passed.
    strata: Vec<(u64, u64)>,
    sums: Vec<Stored>,
}

/// Where one dataset's resamples come from and go to.
pub struct Request<'a> {
    pub streams: Streams,
    pub values: &'a mut [f64],
    pub threads: Threads<'a>,
}

impl Resampler {
    /// Rows are numbered without regard to the indicator, so every indicator and every way of sorting
    /// sees the same resamples. Clusters are never drawn `within_levels`.
    pub fn resample(
        &mut self,
        measure: &impl Statistic,
        sample: &Sample,
        scheme: Scheme,
        within_levels: bool,
        request: Request,
    ) -> Result<()> {
        let all_rows = [sample.n as u32];
        let clusters;
        let strata = if within_levels {
            sample.sizes
        } else {
            &all_rows
        };
        let (unit_at, strata) = match scheme {
            Scheme::Cells(counts) => return self.cells(measure, sample, counts, strata, request),
            Scheme::Clusters { cluster_at, count } => {
                clusters = [count as u32];
                (cluster_at, &clusters[..])
            }
            Scheme::Rows { row_at, .. } if !within_levels => (row_at, strata),
            Scheme::Rows {
                row_at,
                level_of_row,
            } => {
                starts_of(sample.sizes, &mut self.next_of_level)?;
                let units = level_of_row.iter().map(|&level| {
                    let next = &mut self.next_of_level[level as usize];
                    std::mem::replace(next, *next + 1)
                });
                refill(&mut self.unit_of_row, units)?;
                refill(
                    &mut self.unit_at,
                    row_at.iter().map(|&row| self.unit_of_row[row as usize]),
                )?;
                (&*self.unit_at, strata)
            }
        };
        self.draws.units(measure, unit_at, strata, request)
    }

    /// Resamples a table's rows by drawing each cell's count in turn from what is left.
    fn cells<M: Statistic>(
        &mut self,
        measure: &M,
        sample: &Sample,
        rows_at: &[f64],
        strata: &[u32],
        request: Request,
    ) -> Result<()> {
        let (streams, threads) = (request.streams, request.threads);
        self.draws
            .fill(request, CELL_COST * rows_at.len(), |this, first| {
                let counts = resized(&mut this.cell_counts, rows_at.len())?;
                for lane in 0..WIDTH {
                    if rows_at.len() > BLOCK {
                        threads.check()?;
                    }
                    let mut stream = streams.of(first + lane);
                    refill(
                        &mut this.strata,
                        strata.iter().map(|&size| (size.into(), size.into())),
                    )?;
                    for ((counts, &entry), &cell_rows) in
                        counts.iter_mut().zip(sample.rows.entries).zip(rows_at)
                    {
                        let (draws, rows) = &mut this.strata[tag(entry).min(strata.len() - 1)];
                        let count = stream.binomial(*draws, cell_rows as u64, *rows);
                        (*draws, *rows) = (*draws - count, *rows - cell_rows as u64);
                        counts[lane] = count as u32;
                    }
                }
                vectorized!(simd => evaluate(measure, simd, |at| counts[at], &mut this.sums, threads))
            })
    }

    /// Resamples units for a `statistic` that takes each unit's counts in eight resamples.
    pub fn totals(
        &mut self,
        units: usize,
        request: Request,
        statistic: impl Fn(&[[u8; WIDTH]]) -> [f64; WIDTH] + Sync,
    ) -> Result<()> {
        let (streams, threads) = (request.streams, request.threads);
        self.draws.fill(request, units, |this, first| {
            this.draw_units(&[units as u32], streams, first, threads)?;
            Ok(statistic(&this.unit_counts))
        })
    }

    /// Resamples `units` of two kinds, for a `statistic` of how many are of the kind that `part` are.
    pub fn binomial(
        &mut self,
        units: u64,
        part: u64,
        request: Request,
        statistic: impl Fn(u64) -> f64 + Sync,
    ) -> Result<()> {
        let streams = request.streams;
        self.draws.fill(request, CELL_COST, |_, first| {
            Ok(std::array::from_fn(|lane| {
                statistic(streams.of(first + lane).binomial(units, part, units))
            }))
        })
    }
}

impl Draws {
    /// Units are numbered through the `strata`, given by their sizes, and are drawn within each.
    fn units<M: Statistic>(
        &mut self,
        measure: &M,
        unit_at: &[u32],
        strata: &[u32],
        request: Request,
    ) -> Result<()> {
        let (streams, threads) = (request.streams, request.threads);
        self.fill(request, unit_at.len(), |this, first| {
            this.draw_units(strata, streams, first, threads)?;
            let counts = &*this.unit_counts;
            vectorized!(simd => evaluate(measure, simd, |at| counts[unit_at[at] as usize], &mut this.sums, threads))
        })
    }

    /// Fills the values eight at a time. `eight` gets the number of the first; one costs `cost` rows.
    fn fill(
        &mut self,
        Request {
            values, threads, ..
        }: Request,
        cost: usize,
        eight: impl Fn(&mut Self, usize) -> Result<[f64; WIDTH]> + Sync,
    ) -> Result<()> {
        let per_task = (BLOCK / cost.max(16) + 1).next_multiple_of(WIDTH);
        let threads = threads.only_if(cost * values.len() >= PARALLEL_ROWS);
        let tasks = values.chunks_mut(per_task).enumerate();
        threads.each(tasks, self, |this, (task, values)| {
            for (index, values) in values.chunks_mut(WIDTH).enumerate() {
                let estimates = eight(this, task * per_task + index * WIDTH)?;
                values.copy_from_slice(&estimates[..values.len()]);
            }
            Ok(())
        })?;
        Ok(())
    }

    fn draw_units(
        &mut self,
        strata: &[u32],
        streams: Streams,
        first: usize,
        threads: Threads,
    ) -> Result<()> {
        let counts = cleared(&mut self.unit_counts, strata.iter().sum::<u32>() as usize)?;
        for lane in 0..WIDTH {
            if counts.len() > PARALLEL_ROWS {
                threads.check()?;
            }
            let (mut stream, mut rest) = (streams.of(first + lane), &mut *counts);
            for &size in strata {
                let counts = take(&mut rest, size as usize);
                stream.draw_units(size, |unit| counts[unit][lane] += 1);
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn evaluate<M: Statistic, S: Simd, C: Copy + Into<u32>>(
    measure: &M,
    simd: S,
    counts: impl Fn(usize) -> [C; WIDTH],
    scratch: &mut Vec<Stored>,
    threads: Threads,
) -> Result<[f64; WIDTH]> {
    let values = measure.of_counts(
        simd,
        #[inline(always)]
        |at| {
            let counts = counts(at);
            f64x8::from_fn(simd, |lane| f64::from(counts[lane].into() as i32))
        },
        scratch,
        threads,
    );
    Ok(values?.to_array())
}
