//! Reads a dataset's sampling weights.

use super::{Lane, PIECE, Selection};
use crate::error::{Error, Result};
use crate::runtime::memory::{reserve, resized};
use crate::runtime::simd::vectorized;
use crate::runtime::threads::{BLOCK, Team};

/// The positive weights of a dataset's rows.
#[derive(Clone, Copy)]
pub struct Weights<'a> {
    pub of_row: &'a [f64],
    /// A power of two that brings the largest near 1, so that no product overflows.
    pub scale: f64,
}

#[derive(Default)]
pub struct WeightReader {
    of_row: Vec<f64>,
    kept: Vec<u32>,
}

impl WeightReader {
    /// Returns the weights that are not 0, and their rows among those `given`, which `lane` holds.
    pub fn read<'a>(
        &'a mut self,
        lane: Lane,
        given: Selection<'a>,
        team: Team,
    ) -> Result<(Weights<'a>, Selection<'a>)> {
        let tasks = resized(&mut self.of_row, lane.rows())?
            .chunks_mut(BLOCK)
            .enumerate();
        // Floats that are not negative ascend with their bits, and all others lie above infinity.
        let extremes =
            |one: (u64, u64), other: (u64, u64)| (one.0.min(other.0), one.1.max(other.1));
        let read_block = |(block, weights): (usize, &mut [f64])| {
            let mut keys = [0; PIECE];
            for (piece, weights) in weights.chunks_mut(PIECE).enumerate() {
                lane.read_numbers(block * BLOCK + piece * PIECE, &mut keys, weights);
            }
            Ok(vectorized!(
                weights
                    .iter()
                    .map(|weight| (weight.to_bits(), weight.to_bits()))
                    .fold((u64::MAX, 0), extremes)
            ))
        };
        let (least, most) = team.reduce(tasks, (u64::MAX, 0), read_block, extremes)?;
        if most >= f64::INFINITY.to_bits() {
            return Err(Error::BadValue);
        }
        let mut selection = given;
        if least == 0 {
            self.kept.clear();
            reserve(&mut self.kept, self.of_row.len())?;
            let positive = self
                .of_row
                .iter()
                .enumerate()
                .filter(|&(_, &weight)| weight > 0.0);
            self.kept
                .extend(positive.map(|(place, _)| given.row(place)));
            self.of_row.retain(|&weight| weight > 0.0);
            selection = Selection::Listed(&self.kept);
        }
        let scale = 2f64.powi((1023 - (most >> 52) as i32).clamp(-1022, 1022));
        Ok((
            Weights {
                of_row: &self.of_row,
                scale,
            },
            selection,
        ))
    }
}
