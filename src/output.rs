//! What a call returns: arrays with a line for each field and a column for each dataset.

use ndarray::{Array3, ArrayViewMut3, Axis, s};

use crate::error::{Error, Result};
use crate::jackknife::Jackknife;
use crate::memory::zeroed;

/// Names of result fields, as Python knows them.
#[derive(Clone, Copy)]
pub struct Fields {
    pub reals: &'static [&'static str],
    pub counts: &'static [&'static str],
}

/// Every measure's fields, which come before its own.
pub const COMMON: Fields = Fields {
    reals: &[
        "estimate",
        "se",
        "jackknife_estimate",
        "df",
        "_acceleration",
    ],
    counts: &["status", "n", "_units", "_comparisons"],
};

/// The lines of each pair of indicators: the difference's se and acceleration, and the covariance.
pub const PAIR_LINES: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Ok,
    Degenerate,
    NoSe,
    Undefined,
}

/// One indicator's result on one dataset.
pub struct Summary {
    pub estimate: f64,
    pub jackknife: Jackknife,
    pub df: f64,
    pub rows: usize,
    /// The independent comparisons that the conservative rule may count on.
    pub comparisons: usize,
    /// The measure's own fields, in the order of its [`Fields`].
    pub reals: [f64; 2],
    pub counts: [i64; 6],
}

impl Summary {
    pub fn status(&self) -> Status {
        match self.jackknife.se {
            _ if self.estimate.is_nan() => Status::Undefined,
            se if se.is_nan() => Status::NoSe,
            0.0 => Status::Degenerate,
            _ => Status::Ok,
        }
    }
}

/// How much a call returns.
#[derive(Clone, Copy)]
pub struct Layout {
    pub fields: Fields,
    pub datasets: usize,
    pub indicators: usize,
    /// Lines and width of [`Sheets::by_unit`].
    pub by_unit: (usize, usize),
    pub resamples: usize,
}

/// Arrays whose axes are line, dataset, and unit or resample.
pub struct Sheets<R, C> {
    /// The fields of each indicator in turn.
    pub reals: R,
    pub counts: C,
    pub pairs: R,
    /// Each indicator's pseudovalues, or the clusters' kappas and weights.
    pub by_unit: R,
    pub resamples: R,
}

pub type Output = Sheets<Array3<f64>, Array3<i64>>;

/// The output of consecutive datasets.
pub type Part<'a> = Sheets<ArrayViewMut3<'a, f64>, ArrayViewMut3<'a, i64>>;

impl Output {
    pub fn new(layout: Layout) -> Result<Self> {
        fn sheet<T: bytemuck::Zeroable>(
            lines: usize,
            datasets: usize,
            width: usize,
        ) -> Result<Array3<T>> {
            let len = lines.saturating_mul(datasets).saturating_mul(width);
            Array3::from_shape_vec((lines, datasets, width), zeroed(len)?)
                .map_err(|_| Error::OutOfMemory)
        }
        let Layout {
            fields,
            datasets,
            indicators,
            by_unit,
            resamples,
        } = layout;
        Ok(Self {
            reals: sheet(
                indicators * (COMMON.reals.len() + fields.reals.len()),
                datasets,
                1,
            )?,
            counts: sheet(
                indicators * (COMMON.counts.len() + fields.counts.len()),
                datasets,
                1,
            )?,
            pairs: sheet(PAIR_LINES * indicators * (indicators - 1) / 2, datasets, 1)?,
            by_unit: sheet(by_unit.0, datasets, by_unit.1)?,
            resamples: sheet(indicators, datasets, resamples)?,
        })
    }

    /// The output in parts of `datasets` each.
    pub fn parts(&mut self, datasets: usize) -> impl ExactSizeIterator<Item = Part<'_>> + Send {
        let mut counts = self.counts.axis_chunks_iter_mut(Axis(1), datasets);
        let mut others = [
            &mut self.reals,
            &mut self.pairs,
            &mut self.by_unit,
            &mut self.resamples,
        ]
        .map(|sheet| sheet.axis_chunks_iter_mut(Axis(1), datasets));
        (0..counts.len()).map(move |_| {
            const ALIKE: &str = "all sheets have the same datasets";
            let [reals, pairs, by_unit, resamples] =
                others.each_mut().map(|parts| parts.next().expect(ALIKE));
            Part {
                reals,
                counts: counts.next().expect(ALIKE),
                pairs,
                by_unit,
                resamples,
            }
        })
    }

    /// Makes undefined every dataset whose first own count, its levels, is below `levels`.
    pub fn require_levels(&mut self, levels: usize) {
        let lines = self.counts.len_of(Axis(0)) / self.resamples.len_of(Axis(0));
        for dataset in 0..self.counts.len_of(Axis(1)) {
            if self.counts[[COMMON.counts.len(), dataset, 0]] < levels as i64 {
                self.counts
                    .slice_mut(s![..;lines, dataset, 0])
                    .fill(Status::Undefined as i64);
                for sheet in [
                    &mut self.reals,
                    &mut self.pairs,
                    &mut self.by_unit,
                    &mut self.resamples,
                ] {
                    sheet.index_axis_mut(Axis(1), dataset).fill(f64::NAN);
                }
            }
        }
    }
}

/// The output of one dataset.
pub struct Slot<'a, 'b> {
    pub dataset: usize,
    pub part: &'a mut Part<'b>,
    /// The dataset's place in `part`.
    pub column: usize,
}

impl Slot<'_, '_> {
    #[inline(always)]
    pub fn write(&mut self, indicator: usize, fields: Fields, summary: &Summary) {
        let Summary {
            estimate,
            jackknife,
            ..
        } = *summary;
        let status = summary.status();
        let reals = [
            estimate,
            jackknife.se,
            jackknife.debiased(estimate),
            summary.df,
            jackknife.acceleration,
        ];
        let reals = if status == Status::Undefined {
            [f64::NAN; 5]
        } else {
            reals
        };
        let counts = [
            status as usize,
            summary.rows,
            jackknife.units,
            summary.comparisons,
        ];
        let (own_reals, own_counts) = (fields.reals.len(), fields.counts.len());
        put(
            &mut self.part.reals,
            indicator,
            self.column,
            &reals,
            &summary.reals[..own_reals],
        );
        let counts = counts.map(|count| count as i64);
        put(
            &mut self.part.counts,
            indicator,
            self.column,
            &counts,
            &summary.counts[..own_counts],
        );
    }

    pub fn write_pair(&mut self, pair: usize, difference: &Jackknife, covariance: f64) {
        let lines: [f64; PAIR_LINES] = [difference.se, difference.acceleration, covariance];
        put(&mut self.part.pairs, pair, self.column, &lines, &[]);
    }

    pub fn by_unit(&mut self, line: usize) -> &mut [f64] {
        along_width(&mut self.part.by_unit, line, self.column)
    }

    pub fn resamples(&mut self, indicator: usize) -> &mut [f64] {
        along_width(&mut self.part.resamples, indicator, self.column)
    }
}

#[inline(always)]
fn put<T: Copy>(
    sheet: &mut ArrayViewMut3<T>,
    record: usize,
    column: usize,
    common: &[T],
    own: &[T],
) {
    let first = record * (common.len() + own.len());
    for (line, &value) in common.iter().enumerate() {
        sheet[[first + line, column, 0]] = value;
    }
    for (line, &value) in own.iter().enumerate() {
        sheet[[first + common.len() + line, column, 0]] = value;
    }
}

fn along_width<'a>(sheet: &'a mut ArrayViewMut3<f64>, line: usize, column: usize) -> &'a mut [f64] {
    let values = sheet
        .index_axis_mut(Axis(0), line)
        .index_axis_move(Axis(0), column);
    values.into_slice().unwrap_or_default()
}
