//! Free-response kappa on each dataset of a call.

use super::output::Sink;
use super::raters::{Panel, RATER_VALUES, Raters};
use super::tallies::TallyReader;
use super::{ByUnit, Layout, MAX_FINDINGS, Resampling, Sizes, Split, Study, Summary, Tallies};
use crate::error::{Error, Result};
use crate::inference::{CELL_COST, Request, Resampler};
use crate::input::{Column, CompleteRows, PIECE, Selection};
use crate::measures::kappa::{Findings, KappaReport};
use crate::order::{Codes, Sorter};
use crate::report::Report;
use crate::runtime::memory::{cleared, refill, resized};
use crate::runtime::threads::{PARALLEL_ROWS, Threads, blocks};
use crate::sample::{Design, PairWeights};

/// Binomial draws are biased from about ten times as many trials.
const MOST_RESAMPLED: u64 = 10_u64.pow(13);

pub struct FindingStudy<'a> {
    pub split: &'a Split,
    pub tallies: Tallies<'a>,
    pub cluster: Option<Column<'a>>,
    pub omit_missing: bool,
    /// Whether to list those of rows. Those of clusters are always listed.
    pub pseudovalues: bool,
    pub random_raters: bool,
    pub resampling: Resampling,
}

#[derive(Default)]
pub struct Scratch {
    given: Vec<u32>,
    complete: CompleteRows,
    pool: Pool,
    influences: Vec<f64>,
    raters: Raters,
    resampler: Resampler,
}

/// Adds up a dataset's findings, in all and by unit.
#[derive(Default)]
struct Pool {
    reader: TallyReader,
    sorter: Sorter,
    codes: Codes,
    /// The units that have findings, the number of those, and the units' keys or rows.
    units: Vec<Findings>,
    counts: Vec<f64>,
    keys: Vec<i64>,
    rows: Vec<u32>,
    /// For random raters, what [`Panel`] has of each row.
    votes: Vec<[u32; 2]>,
    unit_of_row: Vec<u32>,
}

struct Totals {
    report: KappaReport,
    findings: usize,
    unread: usize,
}

impl Study for FindingStudy<'_> {
    type Scratch = Scratch;

    fn layout(&self) -> Layout {
        Layout {
            report: KappaReport::FIELDS,
            datasets: self.split.datasets(),
            indicators: 1,
            reference: None,
            resamples: self.resampling.resamples,
        }
    }

    fn cost(&self) -> Sizes {
        let resamples = self.resampling.resamples;
        self.split
            .sizes()
            .map(|rows| rows + resamples * if self.is_binomial() { CELL_COST } else { rows })
    }

    fn analyse(&self, scratch: &mut Scratch, sink: &mut Sink, threads: Threads) -> Result<()> {
        let mut datasets = sink.part.datasets();
        let Some(counts) = self.bare_counts() else {
            return datasets
                .try_for_each(|dataset| self.analyse_one(dataset, scratch, sink, threads));
        };
        for piece in blocks(datasets.len(), PIECE) {
            let piece = datasets.start + piece.start..datasets.start + piece.end;
            let tallies = scratch.pool.reader.read_across(counts, piece.clone())?;
            for (dataset, tally) in piece.zip(tallies) {
                let (report, findings) = (report_of(tally.pairs, 0), tally.findings as usize);
                let pooled = pooled(&report);
                let jackknife = pooled.independent(findings, false);
                let summary = Summary::new(
                    pooled.kappa(),
                    &jackknife,
                    &independent(findings),
                    findings,
                    0,
                );
                sink.part.write(dataset, 0, &summary, &report);
            }
        }
        Ok(())
    }
}

impl FindingStudy<'_> {
    /// The names of the series by unit.
    pub fn series_names(&self) -> Vec<&'static str> {
        let by_rater = usize::from(self.random_raters) * (2 + usize::from(self.cluster.is_some()));
        [self.unit_values(), &RATER_VALUES[..by_rater]].concat()
    }

    fn unit_values(&self) -> &'static [&'static str] {
        match self.cluster {
            Some(_) => &["pseudovalues", "cluster_kappas", "cluster_weights"],
            None if self.pseudovalues => &["pseudovalues"],
            None => &[],
        }
    }

    /// Two raters' independent findings need no list of units.
    fn is_binomial(&self) -> bool {
        self.cluster.is_none() && self.tallies.raters() == 2
    }

    /// The counts, if each dataset is one row of them and needs no more than its summary. Reading
    /// those many at a time is twice as quick.
    fn bare_counts(&self) -> Option<&[Column<'_>; 3]> {
        let is_plain = self.is_binomial() && !self.pseudovalues && self.resampling.resamples == 0;
        match (&self.tallies, self.split) {
            (Tallies::Counts(counts), Split::Datasets { rows: 1, .. }) if is_plain => Some(counts),
            _ => None,
        }
    }

    fn analyse_one(
        &self,
        dataset: usize,
        scratch: &mut Scratch,
        sink: &mut Sink,
        threads: Threads,
    ) -> Result<()> {
        let Scratch {
            given,
            complete,
            pool,
            influences,
            raters,
            resampler,
        } = scratch;
        let (given, rows) = (self.split.rows(dataset, given)?, self.split.size(dataset));
        let used = match &self.cluster {
            Some(cluster) if self.omit_missing => {
                complete.find(&[cluster].into_iter(), dataset, given, rows)?
            }
            _ => given,
        };
        let Totals {
            report,
            findings,
            unread,
        } = self.pool(pool, dataset, (used, used.len(rows)), threads)?;
        let pooled = pooled(&report);
        let (estimate, units, by_unit) = (pooled.kappa(), &*pool.units, &mut sink.by_unit);
        let influences = (!self.is_binomial() || self.pseudovalues)
            .then(|| pooled.delete(units, influences))
            .transpose()?;
        match (influences, &self.cluster) {
            (Some(influences), Some(_)) => {
                by_unit.add_clusters(&pool.keys)?;
                by_unit.add_values(0, influences.pseudovalues(estimate))?;
                by_unit.add_values(1, units.iter().map(|part| part.kappa()))?;
                by_unit.add_values(
                    2,
                    units.iter().map(|part| part.reports() / pooled.reports()),
                )?;
            }
            (Some(influences), None) if self.pseudovalues => {
                by_unit.add_rows(rows)?;
                by_unit.add_by_row(
                    0,
                    rows,
                    given,
                    Selection::Listed(&pool.rows),
                    influences.pseudovalues(estimate),
                )?;
            }
            _ if self.random_raters => by_unit.add_rows(0)?,
            _ => {}
        }
        if self.random_raters {
            self.delete_raters(raters, (pool, pooled), (dataset, used), by_unit, threads)?;
        }
        let independent = independent(findings);
        let (jackknife, design) = match influences.filter(|_| !self.is_binomial()) {
            Some(influences) => {
                let pair_weights = pool
                    .counts
                    .iter()
                    .map(|&count| PairWeights::of(count, 1.0))
                    .sum();
                (
                    influences.jackknife,
                    Design {
                        comparisons: units.len() as f64,
                        ..independent.clustered(pair_weights, 1.0)
                    },
                )
            }
            None => (
                pooled.independent(findings, self.resampling.resamples > 0),
                independent,
            ),
        };
        let summary = Summary::new(
            estimate,
            &jackknife,
            &design,
            findings,
            rows - used.len(rows) + unread,
        );
        sink.part.write(dataset, 0, &summary, &report);

        match self.resampling.request(sink, dataset, 0, threads) {
            Some(request) => self.resample(resampler, request, units, (findings, report)),
            None => Ok(()),
        }
    }

    fn resample(
        &self,
        resampler: &mut Resampler,
        request: Request,
        units: &[Findings],
        (findings, report): (usize, KappaReport),
    ) -> Result<()> {
        if !self.is_binomial() {
            return resampler.totals(units.len(), request, |counts| {
                Findings::resampled(units, counts)
            });
        }
        Error::check(
            "the number of findings",
            findings as u128,
            MOST_RESAMPLED,
            "leave out n_resamples",
        )?;
        resampler.binomial(findings as u64, report.both as u64, request, |both| {
            Findings {
                single: (findings as u64 - both) as f64,
                both: both as f64,
            }
            .kappa()
        })
    }

    fn delete_raters(
        &self,
        raters: &mut Raters,
        (pool, total): (&Pool, Findings),
        (dataset, used): (usize, Selection),
        by_unit: &mut ByUnit,
        threads: Threads,
    ) -> Result<()> {
        let Tallies::Marks { panel, against, .. } = &self.tallies else {
            return Ok(());
        };
        let marks = panel.iter().map(|rater| rater.view(dataset, used));
        let panel = Panel {
            votes: &pool.votes,
            votes_are_own: against.is_none(),
            unit_of_row: &pool.unit_of_row,
            units: &pool.units,
            total,
        };
        raters.delete(&panel, marks, self.cluster.is_some(), threads)?;
        raters.write(by_unit, self.unit_values().len(), self.cluster.is_some())
    }

    fn pool(
        &self,
        pool: &mut Pool,
        dataset: usize,
        (used, len): (Selection, usize),
        threads: Threads,
    ) -> Result<Totals> {
        let Pool {
            reader,
            sorter,
            codes,
            units,
            counts,
            keys,
            rows,
            votes,
            unit_of_row,
        } = pool;
        let count = if let Some(cluster) = &self.cluster {
            codes.update(
                cluster.view(dataset, used),
                sorter,
                threads.only_if(len >= PARALLEL_ROWS),
            )?;
            refill(keys, codes.distinct.keys.iter().copied())?;
            keys.len()
        } else if !self.is_binomial() || self.pseudovalues {
            refill(rows, (0..len).map(|place| used.row(place)))?;
            len
        } else {
            0
        };
        cleared(units, count)?;
        cleared(counts, count)?;
        let votes = resized(votes, if self.random_raters { len } else { 0 })?;
        let (mut pairs, mut findings, mut unread) = ([0u128; 3], 0u128, 0);
        reader.read(&self.tallies, dataset, (used, len), |first, tallies| {
            let mut sums = [0u64; 3];
            for (votes, tally) in votes.iter_mut().skip(first).zip(tallies) {
                *votes = tally.votes;
            }
            for (place, tally) in (first..).zip(tallies) {
                sums = std::array::from_fn(|kind| sums[kind] + tally.pairs[kind]);
                findings += u128::from(tally.findings);
                unread += usize::from(tally.is_omitted);
                if count > 0 {
                    let unit = codes.of_row.get(place).map_or(place, |&code| code as usize);
                    units[unit].single += (tally.pairs[0] + tally.pairs[1]) as f64;
                    units[unit].both += tally.pairs[2] as f64;
                    counts[unit] += tally.findings as f64;
                }
            }
            pairs = std::array::from_fn(|kind| pairs[kind] + u128::from(sums[kind]));
        })?;
        for (what, total) in [
            "the total of only_first",
            "the total of only_second",
            "the total of both",
        ]
        .into_iter()
        .zip(pairs)
        {
            Error::check(what, total, MAX_FINDINGS, "pool fewer findings")?;
        }
        if self.random_raters {
            place_rows(unit_of_row, &codes.of_row, counts)?;
        }
        let clusters = keys.len();
        keep_with_findings(keys, counts);
        keep_with_findings(rows, counts);
        keep_with_findings(units, counts);
        counts.retain(|&count| count > 0.0);
        Ok(Totals {
            report: report_of(pairs.map(|total| total as u64), clusters),
            findings: findings as usize,
            unread,
        })
    }
}

fn report_of(pairs: [u64; 3], clusters: usize) -> KappaReport {
    let [only_first, only_second, both] = pairs.map(|total| total as i64);
    KappaReport {
        only_first,
        only_second,
        both,
        clusters: clusters as i64,
    }
}

fn pooled(report: &KappaReport) -> Findings {
    Findings {
        single: (report.only_first + report.only_second) as f64,
        both: report.both as f64,
    }
}

fn independent(findings: usize) -> Design {
    Design::of_units(findings, PairWeights::of(1.0, findings as f64))
}

/// Gives each row the number of units with findings before its own. Without `codes`, rows are units.
fn place_rows(places: &mut Vec<u32>, codes: &[u32], counts: &[f64]) -> Result<()> {
    let mut before = 0;
    let of_units = counts.iter().map(|&count| {
        before += u32::from(count > 0.0);
        before - u32::from(count > 0.0)
    });
    if codes.is_empty() {
        return refill(places, of_units);
    }
    let mut by_unit = Vec::new();
    refill(&mut by_unit, of_units)?;
    refill(places, codes.iter().map(|&code| by_unit[code as usize]))
}

fn keep_with_findings<T>(units: &mut Vec<T>, counts: &[f64]) {
    let mut counts = counts.iter();
    units.retain(|_| counts.next() > Some(&0.0));
}
