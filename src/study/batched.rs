//! The ordinal pipeline on eight short datasets at once, one in each lane of a vector.

use std::ops::Range;

use fearless_simd::{Simd, f64x8};

use super::ordinal::{Scratch, Unit};
use super::output::Sink;
use super::{Columns, Data, OrdinalStudy, Resampling, Split, Study};
use crate::error::Result;
use crate::inference::{Contrast, Influences, Jackknife, Pairing, contrast_all};
use crate::input::Selection;
use crate::measures::{self, Measure, Units};
use crate::report::Report;
use crate::runtime::lanes::{Lanes, inlined};
use crate::runtime::memory::extend;
use crate::runtime::simd::{Stored, WIDTH, vectorized};
use crate::runtime::threads::Threads;
use crate::sample::{Batched, Grouper, MOST_BATCHED_ROWS, Membership, Sorted, Sources};

/// The influences of more indicators than this would leave the cache.
const MOST_INDICATORS: usize = 32;

#[derive(Default)]
pub struct EightScratch {
    batched: Batched,
    rows: [Vec<u32>; WIDTH],
}

/// What holds vectors, and so lasts only as long as the choice of their instructions.
struct Vectors<T: Lanes> {
    zero: T,
    sorted: Sorted<T>,
    grouper: Grouper<T>,
    measure: measures::Scratch<T>,
    /// Each indicator's, by unit.
    influences: Vec<T>,
    jackknives: Vec<Jackknife<T>>,
    /// One indicator's pseudovalues, and then the contrasts.
    figures: Vec<T>,
}

impl<M: Measure> OrdinalStudy<'_, M> {
    /// The columns, unless an option needs each dataset by itself. This takes the study apart without
    /// `..`, so that a new option does not compile until it is decided on here.
    #[allow(clippy::unneeded_field_pattern, reason = "see above")]
    fn batchable(&self) -> Option<(Sources<'_>, &Split)> {
        let Self {
            data:
                Data::Columns(Columns {
                    split,
                    indicators,
                    outcome,
                    cluster,
                    strata,
                    within_clusters,
                    weights,
                    omit_missing,
                }),
            strict_ties: false,
            resampling:
                Resampling {
                    resamples: 0,
                    key: _,
                },
            measure: _,
            declared_levels: _,
            pooling: _,
            pseudovalues: _,
            reference: _,
        } = self
        else {
            return None;
        };
        let cluster = cluster.as_ref().filter(|_| !within_clusters);
        let sources = Sources {
            indicators,
            outcome,
            cluster,
            strata: strata.as_ref(),
            weights: weights.as_ref(),
            omit_missing: *omit_missing,
            takes_runs: M::TAKES_RUNS,
        };
        (indicators.len() <= MOST_INDICATORS).then_some((sources, split))
    }

    /// Analyses the sink's datasets in order, by eights where they suit, and returns those that are left.
    pub(super) fn analyse_eights(
        &self,
        scratch: &mut Scratch,
        sink: &mut Sink,
        threads: Threads,
    ) -> Result<Range<usize>> {
        let datasets = sink.part.datasets();
        let Some((sources, split)) = self.batchable().filter(|_| datasets.len() >= WIDTH) else {
            return Ok(datasets);
        };
        vectorized!(simd => self.in_lanes(simd, (&sources, split), scratch, sink, threads))
    }

    #[inline(never)]
    fn in_lanes<S: Simd>(
        &self,
        simd: S,
        (sources, split): (&Sources, &Split),
        scratch: &mut Scratch,
        sink: &mut Sink,
        threads: Threads,
    ) -> Result<Range<usize>> {
        let (mut datasets, mut passed_over) = (sink.part.datasets(), WIDTH);
        let mut vectors = Vectors {
            zero: Stored([0.0; WIDTH]).get(simd),
            sorted: Sorted::default(),
            grouper: Grouper::default(),
            measure: measures::Scratch::default(),
            influences: Vec::new(),
            jackknives: Vec::new(),
            figures: Vec::new(),
        };
        while datasets.len() >= WIDTH {
            let (first, eight) = (datasets.start, scratch.eight.get_or_insert_default());
            let is_fit = are_short(split, first);
            if is_fit && let Some(unit) = self.read(sources, split, first, eight)? {
                self.analyse_eight((first, unit), &eight.batched, &mut vectors, sink)?;
                (datasets.start, passed_over) = (first + WIDTH, WIDTH);
                if first == sink.part.datasets().start {
                    sink.by_unit.expect(datasets.len() / WIDTH)?;
                }
                continue;
            }
            for dataset in datasets.by_ref().take(passed_over) {
                self.analyse_one(dataset, scratch, sink, threads)?;
            }
            // The more often eight were read in vain, the longer until the next try.
            passed_over <<= usize::from(is_fit);
        }
        Ok(datasets)
    }

    /// Returns the unit of eight datasets, if they suit and agree on it.
    fn read(
        &self,
        sources: &Sources,
        split: &Split,
        first: usize,
        eight: &mut EightScratch,
    ) -> Result<Option<Unit>> {
        let (
            EightScratch {
                batched,
                rows: buffers,
            },
            mut rows,
        ) = (eight, [Selection::All; WIDTH]);
        for (lane, (rows, buffer)) in rows.iter_mut().zip(buffers).enumerate() {
            *rows = split.rows(first + lane, buffer)?;
        }
        if !batched.read(
            sources,
            first,
            (!matches!(split, Split::Datasets { .. })).then_some(rows),
        )? {
            return Ok(None);
        }
        let unit = |lane: usize| {
            self.unit(
                batched
                    .strata
                    .as_ref()
                    .map(|strata| strata.keys(lane).len()),
                batched.sizes[lane],
            )
        };
        Ok(Some(unit(0)).filter(|&first| (1..WIDTH).all(|lane| unit(lane) == first)))
    }

    fn analyse_eight<S: Simd>(
        &self,
        (first, unit): (usize, Unit),
        batched: &Batched,
        vectors: &mut Vectors<f64x8<S>>,
        sink: &mut Sink,
    ) -> Result<()> {
        let (zero, pairing) = (vectors.zero, self.layout().pairing());
        let labels = match unit {
            Unit::Row => None,
            Unit::Stratum => batched.strata.as_ref(),
            Unit::Cluster => batched.cluster.as_ref(),
        };
        let has_clusters = self
            .data
            .columns()
            .is_some_and(|columns| columns.cluster.is_some());
        let units: [usize; WIDTH] = std::array::from_fn(|lane| {
            labels.map_or(batched.sizes[lane], |labels| labels.keys(lane).len())
        });
        let (is_listed, places) = (
            has_clusters || self.pseudovalues,
            if labels.is_some() {
                units
            } else {
                batched.given
            },
        );
        for lane in (0..WIDTH).filter(|_| is_listed) {
            match labels {
                Some(labels) if has_clusters => sink.by_unit.add_clusters(labels.keys(lane))?,
                _ => sink.by_unit.add_rows(places[lane])?,
            }
        }
        let slots = match labels {
            Some(labels) => labels.sizes.len(),
            None if is_listed || pairing.count > 1 => batched.positions(),
            None => 0,
        };
        let influences = zero.resized(&mut vectors.influences, slots * pairing.count)?;
        let (count, omitted) = zero.run(inlined!(|| {
            let omitted = zero.by_lane(inlined!(
                |lane| (batched.given[lane] - batched.sizes[lane]) as f64
            ));
            (zero.by_lane(inlined!(|lane| units[lane] as f64)), omitted)
        }));
        vectors.jackknives.clear();
        for indicator in 0..pairing.count {
            let (mut sample, row_at) = batched.sample(zero, indicator, &mut vectors.sorted)?;
            sample.pooling = self.pooling;
            let values = &mut influences[indicator * slots..][..slots];
            let membership = if unit == Unit::Cluster {
                batched.membership(indicator)
            } else {
                Membership::Strata
            };
            let (grouper, is_new) = (&mut vectors.grouper, indicator == 0);
            let clusters = labels
                .map(|_| grouper.group(&sample, (slots, count), membership, is_new, Threads::ALONE))
                .transpose()?;
            let deleted = match &clusters {
                Some(clusters) => Units::Clusters(clusters, values),
                None => Units::Rows((slots > 0).then_some((row_at, &mut *values))),
            };
            let fit = M::fit(&sample, deleted, &mut vectors.measure, Threads::ALONE)?;
            Self::write(
                &sample,
                &fit,
                (omitted, &batched.level_keys),
                (first, indicator),
                sink,
            );
            extend(&mut vectors.jackknives, [fit.jackknife].into_iter())?;
            if is_listed {
                let pseudovalues = zero.resized(&mut vectors.figures, slots)?;
                zero.run(inlined!(|| for (pseudovalue, &value) in
                    pseudovalues.iter_mut().zip(&*values)
                {
                    *pseudovalue = fit.jackknife.pseudovalue(fit.estimate, value);
                }));
                for lane in 0..WIDTH {
                    let of_lane = pseudovalues[..units[lane]]
                        .iter()
                        .map(|values| values.lanes()[lane]);
                    sink.by_unit.add_by_row(
                        indicator,
                        places[lane],
                        Selection::All,
                        batched.used(lane),
                        of_lane,
                    )?;
                }
            }
        }
        if pairing.count > 1 {
            vectors.contrast(pairing, first, sink)?;
        }
        *sink.batched += WIDTH;
        sink.levels.meet(&batched.level_keys, self.most_levels())
    }
}

impl<T: Lanes> Vectors<T> {
    fn contrast(&mut self, pairing: Pairing, first: usize, sink: &mut Sink) -> Result<()> {
        let contrasts = self.zero.resized(
            &mut self.figures,
            pairing.pairs() * <Contrast>::FIELDS.len(),
        )?;
        let slots = self.influences.len() / pairing.count;
        let of = |indicator: usize| Influences {
            values: &self.influences[indicator * slots..][..slots],
            labels: None,
            jackknife: self.jackknives[indicator],
        };
        contrast_all(pairing, of, contrasts, Threads::ALONE)?;
        for lane in 0..WIDTH {
            for (word, field) in sink
                .part
                .contrasts(first + lane)
                .iter_mut()
                .zip(&*contrasts)
            {
                *word = field.lanes()[lane].to_bits();
            }
        }
        Ok(())
    }
}

/// Whether the eight datasets from `first` on fit the lanes, and fill a third of them.
fn are_short(split: &Split, first: usize) -> bool {
    let sizes = (first..first + WIDTH).map(|dataset| split.size(dataset));
    let longest = sizes.clone().max().unwrap_or(0);
    (2..=MOST_BATCHED_ROWS).contains(&longest) && 3 * sizes.sum::<usize>() >= WIDTH * longest
}
