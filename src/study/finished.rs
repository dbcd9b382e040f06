//! Contrasts between finished results, whose clusters may differ.

use crate::error::Result;
use crate::inference::{Contrast, Influences, Jackknife, Pairing, contrast_all};
use crate::report::Report;
use crate::runtime::memory::{extend, refill, zeroed};
use crate::runtime::threads::{Threads, take};

/// One result's pseudovalues in each dataset of a batch.
pub struct Finished<'a> {
    /// Where each dataset's clusters start, and how many they are.
    pub starts: &'a [i64],
    pub sizes: &'a [i64],
    /// Numbered alike in all results.
    pub labels: &'a [u32],
    pub pseudovalues: &'a [f64],
}

#[derive(Default)]
struct Scratch {
    clusters: Vec<(u32, f64)>,
    labels: Vec<u32>,
    values: Vec<f64>,
    /// Where each result's clusters start, and their sums.
    parts: Vec<(usize, Jackknife)>,
}

/// By dataset, pair of results, and field of [`Contrast`].
pub fn contrasts(results: &[Finished], pairing: Pairing, threads: Threads) -> Result<Vec<u64>> {
    let datasets = results[0].sizes.len();
    let width = pairing.pairs() * <Contrast>::FIELDS.len();
    let mut words = zeroed(width.saturating_mul(datasets))?;
    let mut rest = &mut *words;
    let tasks = (0..datasets).map(|dataset| (dataset, take(&mut rest, width)));
    threads.only_if(datasets > 1).each(
        tasks,
        &mut Scratch::default(),
        |scratch, (dataset, words)| {
            let Scratch {
                clusters,
                labels,
                values,
                parts,
            } = scratch;
            labels.clear();
            values.clear();
            parts.clear();
            for result in results {
                let (start, first) = (result.starts[dataset] as usize, values.len());
                let span = start..start + result.sizes[dataset] as usize;
                refill(
                    clusters,
                    span.map(|at| (result.labels[at], result.pseudovalues[at])),
                )?;
                clusters.sort_unstable_by_key(|&(label, _)| label);
                extend(labels, clusters.iter().map(|&(label, _)| label))?;
                extend(values, clusters.iter().map(|&(_, value)| value))?;
                extend(
                    parts,
                    [(
                        first,
                        Influences::from_pseudovalues(&mut values[first..]).jackknife,
                    )]
                    .into_iter(),
                )?;
            }
            let of = |result: usize| {
                let (first, jackknife) = parts[result];
                let span = first..first + jackknife.units as usize;
                Influences {
                    values: &values[span.clone()],
                    labels: Some(&labels[span]),
                    jackknife,
                }
            };
            contrast_all(
                pairing,
                of,
                bytemuck::cast_slice_mut(words),
                threads.only_if(datasets == 1),
            )
        },
    )?;
    Ok(words)
}
