//! Values for each row or cluster of each dataset, laid end to end. They take memory in proportion
//! to the rows, however many labels the batch has.

use crate::error::Result;
use crate::input::Selection;
use crate::runtime::memory::{extend, reserve};

#[derive(Default)]
pub struct ByUnit {
    /// The units of each dataset.
    pub sizes: Vec<i64>,
    /// The key of each unit's label, if they are clusters.
    pub keys: Vec<i64>,
    /// A series for each indicator, or for each thing that kappa tells of a cluster.
    pub series: Vec<Vec<f64>>,
}

impl ByUnit {
    pub(super) fn add_rows(&mut self, rows: usize) -> Result<()> {
        extend(&mut self.sizes, [rows as i64].into_iter())
    }

    pub(super) fn add_clusters(&mut self, keys: &[i64]) -> Result<()> {
        self.add_rows(keys.len())?;
        extend(&mut self.keys, keys.iter().copied())
    }

    /// Adds a value for each unit of the latest dataset.
    pub(super) fn add_values(
        &mut self,
        index: usize,
        values: impl ExactSizeIterator<Item = f64>,
    ) -> Result<()> {
        if index == self.series.len() {
            self.series.push(Vec::new());
        }
        extend(&mut self.series[index], values)
    }

    /// Adds a value for each of so many `given` rows, which is NaN for those that are not `used`.
    pub(super) fn add_by_row(
        &mut self,
        index: usize,
        rows: usize,
        given: Selection,
        used: Selection,
        values: impl ExactSizeIterator<Item = f64>,
    ) -> Result<()> {
        if values.len() == rows {
            return self.add_values(index, values);
        }
        let mut used = values
            .enumerate()
            .map(|(place, value)| (used.row(place), value))
            .peekable();
        self.add_values(
            index,
            (0..rows).map(|place| {
                used.next_if(|&(row, _)| row == given.row(place))
                    .map_or(f64::NAN, |(_, value)| value)
            }),
        )
    }

    /// Makes room for so many times as much again.
    pub(super) fn expect(&mut self, times: usize) -> Result<()> {
        let more = self.keys.len() * times;
        reserve(&mut self.keys, more)?;
        self.series
            .iter_mut()
            .try_for_each(|values| reserve(values, values.len() * times))
    }

    pub(super) fn joined(mut parts: Vec<Self>) -> Result<Self> {
        if parts.len() <= 1 {
            return Ok(parts.pop().unwrap_or_default());
        }
        let series = (0..parts[0].series.len())
            .map(|index| concatenated(&parts, |part| &part.series[index]));
        Ok(Self {
            sizes: concatenated(&parts, |part| &part.sizes)?,
            keys: concatenated(&parts, |part| &part.keys)?,
            series: series.collect::<Result<_>>()?,
        })
    }
}

fn concatenated<T: Copy>(parts: &[ByUnit], piece: impl Fn(&ByUnit) -> &[T]) -> Result<Vec<T>> {
    let mut whole = Vec::new();
    reserve(&mut whole, parts.iter().map(|part| piece(part).len()).sum())?;
    for part in parts {
        whole.extend_from_slice(piece(part));
    }
    Ok(whole)
}
