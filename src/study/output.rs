//! What a call returns, and the place of each dataset in it.

use ndarray::{Array2, Axis, s};

use super::levels::LevelsMet;
use super::{ByUnit, Status, Summary};
use crate::error::{Error, Result};
use crate::inference::{Contrast, Pairing};
use crate::report::{Field, Kind, Report};
use crate::runtime::lanes::inlined;
use crate::runtime::memory::{prefetch, refill, zeroed};
use crate::runtime::simd::{WIDTH, vectorized};
use crate::runtime::threads::take;

/// How much a call returns.
#[derive(Clone, Copy)]
pub struct Layout {
    /// The measure's own fields, which follow those of [`Summary`].
    pub report: &'static [Field],
    pub datasets: usize,
    pub indicators: usize,
    pub reference: Option<usize>,
    pub resamples: usize,
}

impl Layout {
    /// The fields of one indicator.
    pub fn fields(self) -> impl Iterator<Item = &'static Field> + Clone {
        <Summary>::FIELDS.iter().chain(self.report)
    }

    pub fn pairing(self) -> Pairing {
        Pairing {
            count: self.indicators,
            reference: self.reference,
        }
    }

    fn field_count(self) -> usize {
        <Summary>::FIELDS.len() + self.report.len()
    }

    fn contrast_words(self) -> usize {
        self.pairing().pairs() * <Contrast>::FIELDS.len()
    }
}

pub struct Output {
    pub layout: Layout,
    /// A row for each field of each indicator in turn, and a column for each dataset.
    pub fields: Array2<u64>,
    /// By dataset, pair of indicators, and field of [`Contrast`].
    pub contrasts: Vec<u64>,
    /// By dataset, indicator and resample.
    pub resamples: Vec<f64>,
    pub by_unit: ByUnit,
    /// The keys of the levels met, ascending.
    pub levels: Vec<i64>,
    /// The datasets that were analysed eight at a time. Only tests can tell otherwise.
    pub batched: usize,
}

impl Output {
    pub(super) fn new(layout: Layout) -> Result<Self> {
        let (rows, datasets) = (layout.indicators * layout.field_count(), layout.datasets);
        let fields = zeroed(rows.saturating_mul(datasets))?;
        Ok(Self {
            layout,
            fields: Array2::from_shape_vec((rows, datasets), fields)
                .map_err(|_| Error::OutOfMemory)?,
            contrasts: zeroed(layout.contrast_words().saturating_mul(datasets))?,
            resamples: zeroed((layout.indicators * layout.resamples).saturating_mul(datasets))?,
            by_unit: ByUnit::default(),
            levels: Vec::new(),
            batched: 0,
        })
    }

    /// The index of the first indicator's field of that name.
    pub fn field_index(&self, name: &str) -> usize {
        self.layout
            .fields()
            .position(|field| field.name == name)
            .expect("the report has the field")
    }

    /// The output in parts of `datasets` each.
    pub(super) fn parts(
        &mut self,
        datasets: usize,
    ) -> impl ExactSizeIterator<Item = Part<'_>> + Send {
        let (layout, mut contrasts, mut resamples) =
            (self.layout, &mut *self.contrasts, &mut *self.resamples);
        let columns = self.fields.axis_chunks_iter_mut(Axis(1), datasets);
        columns.enumerate().map(move |(index, fields)| {
            let width = fields.ncols();
            let fields = fields
                .into_outer_iter_mut()
                .map(|field| field.into_slice().unwrap_or_default())
                .collect();
            Part {
                layout,
                first: index * datasets,
                contrasts: take(&mut contrasts, width * layout.contrast_words()),
                resamples: take(&mut resamples, width * layout.indicators * layout.resamples),
                fields,
            }
        })
    }

    /// Turns the keys of scarce levels into places among the call's levels.
    pub(super) fn place_scarce_levels(&mut self) {
        let (level, units) = (
            self.field_index("_scarce_level"),
            self.field_index("_scarce_units"),
        );
        for first in (0..self.fields.nrows()).step_by(self.layout.field_count()) {
            let rows = (s![first + level, ..], s![first + units, ..]);
            let (levels, units) = self.fields.multi_slice_mut(rows);
            for (level, units) in levels.into_iter().zip(units).filter(|pair| *pair.1 != 0) {
                (*level, *units) = match self.levels.binary_search(&(*level as i64)) {
                    _ if (*units as i64) < 0 => (0, units.wrapping_neg()),
                    Ok(place) => (place as u64 + 1, *units),
                    Err(_) => (0, 0),
                };
            }
        }
    }

    /// Makes undefined every dataset that holds fewer than `levels`.
    pub(super) fn require_levels(&mut self, levels: usize) -> Result<()> {
        let (layout, held, status) = (
            self.layout,
            self.field_index("n_levels"),
            self.field_index("status"),
        );
        let held = self.fields.row(held);
        if held.iter().all(|&held| held >= levels as u64) {
            return Ok(());
        }
        let mut lacks = Vec::new();
        refill(&mut lacks, held.iter().map(|&held| held < levels as u64))?;
        for (words, (index, field)) in self
            .fields
            .rows_mut()
            .into_iter()
            .zip(layout.fields().enumerate().cycle())
        {
            let blank = match field.kind {
                Kind::Real => f64::NAN.to_bits(),
                Kind::Count if index == status => Status::Undefined as u64,
                Kind::Count => continue,
            };
            let words = words.into_slice().unwrap_or_default();
            vectorized!(for (word, &lacks) in words.iter_mut().zip(&lacks) {
                *word = if lacks { blank } else { *word };
            });
        }
        if self.contrasts.is_empty() && self.resamples.is_empty() && self.by_unit.series.is_empty()
        {
            return Ok(());
        }
        let mut end = 0;
        for (dataset, &lacks) in lacks.iter().enumerate() {
            let units = self
                .by_unit
                .sizes
                .get(dataset)
                .map_or(0, |&size| size as usize);
            end += units;
            if lacks {
                let span = |width| dataset * width..(dataset + 1) * width;
                self.contrasts[span(layout.contrast_words())].fill(f64::NAN.to_bits());
                self.resamples[span(layout.indicators * layout.resamples)].fill(f64::NAN);
                self.by_unit
                    .series
                    .iter_mut()
                    .for_each(|series| series[end - units..end].fill(f64::NAN));
            }
        }
        Ok(())
    }
}

/// The output of consecutive datasets.
pub struct Part<'a> {
    layout: Layout,
    first: usize,
    /// This part of each field.
    fields: Vec<&'a mut [u64]>,
    contrasts: &'a mut [u64],
    resamples: &'a mut [f64],
}

/// Where one task writes.
pub struct Sink<'a, 'b> {
    pub part: Part<'a>,
    pub by_unit: ByUnit,
    pub levels: &'b mut LevelsMet,
    pub batched: &'b mut usize,
}

impl Part<'_> {
    pub fn datasets(&self) -> std::ops::Range<usize> {
        self.first..self.first + self.fields[0].len()
    }

    /// Writes one dataset, or the eight from that one on.
    #[inline(always)]
    pub fn write(
        &mut self,
        dataset: usize,
        indicator: usize,
        summary: &impl Report,
        report: &impl Report,
    ) {
        let (mut field, column) = (indicator * self.layout.field_count(), dataset - self.first);
        let mut put = inlined!(|words: &[u64]| {
            let slots = &mut self.fields[field][column..];
            // The fields are too many for the processor to foresee.
            prefetch(
                slots.as_ptr().wrapping_add(2 * WIDTH),
                usize::from(words.len() > 1),
            );
            slots[..words.len()].copy_from_slice(words);
            field += 1;
        });
        summary.write(&mut put);
        report.write(put);
    }

    pub fn contrasts(&mut self, dataset: usize) -> &mut [u64] {
        let width = self.layout.contrast_words();
        &mut self.contrasts[(dataset - self.first) * width..][..width]
    }

    pub fn resamples(&mut self, dataset: usize, indicator: usize) -> &mut [f64] {
        let Layout {
            indicators,
            resamples,
            ..
        } = self.layout;
        &mut self.resamples[((dataset - self.first) * indicators + indicator) * resamples..]
            [..resamples]
    }
}
