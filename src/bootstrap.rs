//! The bootstrap of every measure.
//!
//! A resample is a count for each unit, laid over the one sorted order. Eight resamples are drawn
//! side by side, so that a single pass over that order evaluates them all.

use fearless_simd::{f64x8, prelude::*};

use crate::error::Result;
use crate::measures::kappa::Findings;
use crate::measures::{Measure, Sample};
use crate::memory::{cleared, refill, resized};
use crate::order::tag;
use crate::random::Streams;
use crate::simd::{Stored, WIDTH, vectorized};
use crate::threads::{BLOCK, PARALLEL_ROWS, Team};

/// About what a binomial draw costs, in rows.
pub const CELL_COST: usize = 32;

#[derive(Default)]
pub struct Resampler {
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
    pub team: Team<'a>,
}

impl Resampler {
    /// Resamples rows or clusters. Units are numbered through `strata`, which are their sizes.
    pub fn units<M: Measure>(
        &mut self,
        sample: &Sample,
        unit_at: &[u32],
        strata: &[u32],
        request: Request,
    ) -> Result<()> {
        let (streams, team) = (request.streams, request.team);
        self.fill(request, unit_at.len(), |this, first| {
            this.draw_units(strata, streams, first, team)?;
            let counts = &*this.unit_counts;
            vectorized!(simd => evaluate::<M, _, _>(simd, sample, |at| counts[unit_at[at] as usize], &mut this.sums, team))
        })
    }

    /// Resamples a table's rows by drawing each cell's count in turn from what is left.
    pub fn cells<M: Measure>(&mut self, sample: &Sample, request: Request) -> Result<()> {
        let (streams, team) = (request.streams, request.team);
        let weights = sample.weights.unwrap_or_default();
        let all_rows = [sample.rows as u32];
        let sizes = if M::FIXED_LEVELS {
            sample.sizes
        } else {
            &all_rows
        };
        self.fill(request, CELL_COST * weights.len(), |this, first| {
            let counts = resized(&mut this.cell_counts, weights.len())?;
            for lane in 0..WIDTH {
                if weights.len() > BLOCK {
                    team.check()?;
                }
                let mut stream = streams.of(first + lane);
                refill(
                    &mut this.strata,
                    sizes.iter().map(|&size| (size.into(), size.into())),
                )?;
                for ((counts, &entry), &weight) in
                    counts.iter_mut().zip(sample.entries).zip(weights)
                {
                    let (draws, rows) =
                        &mut this.strata[if M::FIXED_LEVELS { tag(entry) } else { 0 }];
                    let count = stream.binomial(*draws, weight.into(), *rows);
                    (*draws, *rows) = (*draws - count, *rows - u64::from(weight));
                    counts[lane] = count as u32;
                }
            }
            vectorized!(simd => evaluate::<M, _, _>(simd, sample, |at| counts[at], &mut this.sums, team))
        })
    }

    /// Resamples the clusters of free-response kappa.
    pub fn clustered_findings(&mut self, clusters: &[Findings], request: Request) -> Result<()> {
        let (streams, team) = (request.streams, request.team);
        self.fill(request, clusters.len(), |this, first| {
            this.draw_units(&[clusters.len() as u32], streams, first, team)?;
            let mut totals = [Findings {
                single: 0.0,
                both: 0.0,
            }; WIDTH];
            vectorized!(
                for (cluster, counts) in clusters.iter().zip(&this.unit_counts) {
                    for (total, &count) in totals.iter_mut().zip(counts) {
                        total.single += f64::from(count) * cluster.single;
                        total.both += f64::from(count) * cluster.both;
                    }
                }
            );
            Ok(totals.map(Findings::kappa))
        })
    }

    /// Resamples independent findings, of which `both` raters reported some.
    pub fn findings(&mut self, findings: u64, both: u64, request: Request) -> Result<()> {
        let streams = request.streams;
        self.fill(request, CELL_COST, |_, first| {
            Ok(std::array::from_fn(|lane| {
                let both = streams.of(first + lane).binomial(findings, both, findings);
                Findings {
                    single: (findings - both) as f64,
                    both: both as f64,
                }
                .kappa()
            }))
        })
    }

    /// Fills the values eight at a time. `eight` gets the number of the first; one costs `cost` rows.
    fn fill(
        &mut self,
        Request { values, team, .. }: Request,
        cost: usize,
        eight: impl Fn(&mut Self, usize) -> Result<[f64; WIDTH]> + Sync,
    ) -> Result<()> {
        let per_task = (BLOCK / cost.max(16) + 1).next_multiple_of(WIDTH);
        let team = team.only_if(cost * values.len() >= PARALLEL_ROWS);
        let tasks = values.chunks_mut(per_task).enumerate();
        team.each(tasks, self, |this, (task, values)| {
            for (index, values) in values.chunks_mut(WIDTH).enumerate() {
                let found = eight(this, task * per_task + index * WIDTH)?;
                values.copy_from_slice(&found[..values.len()]);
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
        team: Team,
    ) -> Result<()> {
        let counts = cleared(&mut self.unit_counts, strata.iter().sum::<u32>() as usize)?;
        for lane in 0..WIDTH {
            if counts.len() > PARALLEL_ROWS {
                team.check()?;
            }
            let (mut stream, mut rest) = (streams.of(first + lane), &mut *counts);
            for &size in strata {
                let counts = rest.split_off_mut(..size as usize).unwrap_or_default();
                stream.draw_units(size, |unit| counts[unit][lane] += 1);
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn evaluate<M: Measure, S: Simd, C: Copy + Into<u32>>(
    simd: S,
    sample: &Sample,
    counts: impl Fn(usize) -> [C; WIDTH],
    scratch: &mut Vec<Stored>,
    team: Team,
) -> Result<[f64; WIDTH]> {
    let values = M::resampled(
        simd,
        sample,
        #[inline(always)]
        |at| {
            let counts = counts(at);
            f64x8::from_fn(simd, |lane| f64::from(counts[lane].into() as i32))
        },
        scratch,
        team,
    );
    Ok(values?.to_array())
}
