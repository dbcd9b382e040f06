//! The jackknife of kappa over raters, and over raters and units at once.

use ndarray::aview1;

use super::ByUnit;
use crate::error::Result;
use crate::input::{ColumnView, PIECE};
use crate::measures::kappa::Findings;
use crate::runtime::memory::{cleared, refill, resized};
use crate::runtime::simd::vectorized;
use crate::runtime::threads::{PARALLEL_ROWS, Threads, blocks};

/// What [`Raters::write`] lists. The last is only for clusters, which comparisons can match.
pub const RATER_VALUES: [&str; 3] = ["rater_terms", "rater_influences", "interactions"];

/// One dataset's rows and units, as pooled over the whole panel.
pub struct Panel<'a> {
    /// Of each row: the marks, for and against, with which the panel's are paired.
    pub votes: &'a [[u32; 2]],
    /// Whether those are the panel's own, and not an outside rater's.
    pub votes_are_own: bool,
    /// Each row's place among `units`. A row without findings may have the place past the last.
    pub unit_of_row: &'a [u32],
    pub units: &'a [Findings],
    pub total: Findings,
}

/// Each influence is centred, and scaled so that the squares add up to the jackknife's variance.
#[derive(Default)]
pub struct Raters {
    keys: Vec<i64>,
    marks: Vec<f64>,
    /// By unit, the pairs that one rater is in.
    pairs: Vec<Findings>,
    /// The units' influences without each rater in turn, or without the latest, and their sums.
    columns: Vec<f64>,
    sums: Vec<f64>,
    /// By rater; `None` for one who is in no pair.
    influences: Vec<Option<f64>>,
    /// Of the columns, each about its mean.
    squares: f64,
}

impl Raters {
    /// Deletes each rater in turn, and each unit with them.
    pub fn delete<'a>(
        &mut self,
        panel: &Panel,
        raters: impl ExactSizeIterator<Item = ColumnView<'a>>,
        with_table: bool,
        threads: Threads,
    ) -> Result<()> {
        let (count, units) = (raters.len(), panel.units.len());
        cleared(&mut self.sums, units)?;
        resized(
            &mut self.columns,
            units * if with_table { count } else { 1 },
        )?;
        refill(&mut self.influences, (0..count).map(|_| None))?;
        self.squares = 0.0;
        for (rater, marks) in raters.enumerate() {
            if panel.votes.len() >= PARALLEL_ROWS {
                threads.check()?;
            }
            let part = self.pair(panel, &marks)?;
            if part.reports() == 0.0 {
                continue;
            }
            self.influences[rater] = Some(panel.total.influence(part));
            let column = &mut self.columns[units * rater * usize::from(with_table)..][..units];
            let rest = panel.total - part;
            vectorized!({
                let parts = panel.units.iter().zip(&self.pairs);
                for (value, (&unit, &pairs)) in column.iter_mut().zip(parts) {
                    *value = rest.influence(unit - pairs);
                }
                let mean = aview1(column).sum() / units as f64;
                for (value, sum) in column.iter_mut().zip(&mut self.sums) {
                    *value -= mean;
                    *sum += *value;
                }
            });
            self.squares += aview1(column).dot(&aview1(column));
        }
        Ok(())
    }

    /// Finds the pairs that a rater is in, by unit, and returns their total.
    fn pair(&mut self, panel: &Panel, marks: &ColumnView) -> Result<Findings> {
        let pairs = cleared(&mut self.pairs, panel.units.len() + 1)?;
        let (self_vote, mut total) = (u32::from(panel.votes_are_own), [0u64; 2]);
        for piece in blocks(panel.votes.len(), PIECE) {
            let values = resized(&mut self.marks, piece.len())?;
            marks.read_numbers(piece.start, resized(&mut self.keys, piece.len())?, values);
            let rows = panel.votes[piece.clone()]
                .iter()
                .zip(&panel.unit_of_row[piece]);
            for (&mark, (&[yes, no], &unit)) in values.iter().zip(rows) {
                let (says_yes, says_no) = (u32::from(mark == 1.0), u32::from(mark == 0.0));
                let (single, both) = (
                    says_yes * no + says_no * yes,
                    says_yes * yes.wrapping_sub(self_vote),
                );
                pairs[unit as usize].single += f64::from(single);
                pairs[unit as usize].both += f64::from(both);
                total = [total[0] + u64::from(single), total[1] + u64::from(both)];
            }
        }
        Ok(Findings {
            single: total[0] as f64,
            both: total[1] as f64,
        })
    }

    /// Adds [`RATER_VALUES`] from the place `first` on. The terms are the variance over raters, that
    /// of the interaction, and the raters who count.
    pub fn write(&self, by_unit: &mut ByUnit, first: usize, with_table: bool) -> Result<()> {
        let (present, units) = (self.influences.iter().flatten(), self.sums.len() as f64);
        let raters = present.clone().count() as f64;
        let mean = present.sum::<f64>() / raters;
        let scale = (1.0 - 1.0 / raters).sqrt();
        let influences = self
            .influences
            .iter()
            .map(|value| value.map_or(f64::NAN, |value| (value - mean) * scale));
        let scale = scale * (1.0 - 1.0 / units).sqrt();
        let shared = self.sums.iter().map(|sum| sum * sum).sum::<f64>() / raters;
        let terms = [
            self.influences
                .iter()
                .flatten()
                .map(|value| (value - mean).powi(2))
                .sum::<f64>()
                * (1.0 - 1.0 / raters),
            (self.squares - shared).abs() * scale * scale,
            raters,
        ];
        by_unit.add_values(first, terms.into_iter())?;
        by_unit.add_values(first + 1, influences)?;
        if !with_table {
            return Ok(());
        }
        let (count, units) = (self.influences.len(), self.sums.len());
        let (mut unit, mut rater, per_rater) = (0, 0, raters.recip());
        let cells = (0..units * count).map(|_| {
            let cell = self.columns[rater * units + unit] - self.sums[unit] * per_rater;
            let cell = self.influences[rater].map_or(0.0, |_| cell * scale);
            (unit, rater) = if rater + 1 < count {
                (unit, rater + 1)
            } else {
                (unit + 1, 0)
            };
            cell
        });
        by_unit.add_values(first + 2, cells)
    }
}
