//! Cut points on one dataset, with their cross-validation.

use super::data::Selector;
use super::split::check_levels_apart;
use super::{Columns, Data};
use crate::error::Result;
use crate::inference::Streams;
use crate::input::PIECE;
use crate::measures::cuts::{Cutter, Training};
use crate::order::{self, Codes, Sorter, TIED, starts_of, tag};
use crate::runtime::memory::{extend, refill, zeroed};
use crate::runtime::threads::{Threads, take};
use crate::sample::{Arranged, Arranger, Input, Need, Origins};

const FOLDS: usize = 10;
/// A sample is dealt into folds up to so many times, while its rows times its levels times the
/// dealings stay within [`DEALT_CELLS`]. A large one varies little from dealing to dealing.
const MOST_DEALINGS: usize = 50;
const DEALT_CELLS: usize = 100_000;

#[derive(Default)]
pub struct CutPoints {
    /// The keys of the levels.
    pub levels: Vec<i64>,
    pub clusters: Option<usize>,
    pub omitted: usize,
    /// From the lowest level's to the highest's.
    pub cuts: Vec<f64>,
    /// The values next to each cut, on the lower level's side and on the higher's.
    pub neighbours: Vec<[f64; 2]>,
    /// True levels down, assigned levels across.
    pub table: Vec<i64>,
    /// The accuracy on held-out rows. NaN if in every dealing some fold holds a whole level.
    pub validated: f64,
    /// The fitted accuracy in the other direction.
    pub opposite: f64,
}

/// `columns` are one dataset with one indicator, whose values stay apart as floats.
pub fn cut_points(columns: Columns, threads: Threads) -> Result<CutPoints> {
    let sign = if columns.indicators[0].reversed {
        -1.0
    } else {
        1.0
    };
    let (data, mut selector, mut arranger) = (
        Data::Columns(columns),
        Selector::default(),
        Arranger::default(),
    );
    let dataset = data.select(0, &mut selector, threads)?;
    let input = dataset.input(0);
    let Arranged {
        sample,
        origins,
        level_keys,
        ..
    } = arranger.arrange(input, Need::Rows, false, threads)?;
    let (Input::Columns { indicator, .. }, Origins::Rows { row_at, .. }) = (input, origins) else {
        unreachable!("columns were arranged as rows");
    };
    let count = level_keys.len();
    check_levels_apart(count)?;
    let mut points = CutPoints {
        levels: level_keys.to_vec(),
        omitted: dataset.omitted(),
        ..CutPoints::default()
    };
    if count < 2 {
        return Ok(points);
    }

    let units = if let Some(cluster) = dataset.cluster() {
        let mut codes = Codes::default();
        codes.assign(cluster, &mut Sorter::default(), threads)?;
        points.clusters = Some(codes.distinct.keys.len());
        Units::clusters(sample.rows.entries, row_at, &codes)?
    } else {
        Units::rows(sample.rows.entries)?
    };
    let dealings = (DEALT_CELLS / count / row_at.len()).clamp(1, MOST_DEALINGS);
    let folds = units.deal(count, dealings)?;
    let (mut of_row, mut values) = (zeroed(row_at.len())?, Vec::new());
    for (piece, numbers) in of_row.chunks_mut(PIECE).enumerate() {
        indicator.read_numbers(piece * PIECE, &mut [0; PIECE], numbers);
    }
    refill(
        &mut values,
        row_at.iter().map(|&row| sign * of_row[row as usize]),
    )?;
    drop(of_row);

    let all = Training {
        sample: &sample,
        values: &values,
        held_out: None,
        is_reversed: false,
    };
    let mut cutter = Cutter::default();
    [points.validated, points.opposite] = accuracies(all, &folds, &mut cutter, threads)?;
    cutter.fit(all, threads)?;
    for cut in &cutter.cuts {
        points.cuts.push(sign * cut.value);
        points.neighbours.push(cut.neighbours.map(|x| sign * x));
    }
    points.table = zeroed(count * count)?;
    for (level, assigned) in cutter.classified(&values) {
        points.table[level * count + assigned] += 1;
    }
    Ok(points)
}

/// The validated accuracy, and the fitted one in the other direction. `folds` has each position's
/// fold in one dealing after another.
fn accuracies(
    all: Training,
    folds: &[u8],
    cutter: &mut Cutter,
    threads: Threads,
) -> Result<[f64; 2]> {
    let (sizes, mut trainings) = (all.sample.sizes, Vec::new());
    for fold_at in folds.chunks(all.values.len()) {
        trainings.extend((0..FOLDS as u8).map(|fold| Training {
            held_out: Some((fold_at, fold)),
            ..all
        }));
    }
    trainings.push(Training {
        is_reversed: true,
        ..all
    });
    let mut parts = vec![f64::NAN; trainings.len()];
    let tasks = trainings.iter().zip(&mut parts);
    threads.each(tasks, cutter, |cutter, (&training, part)| {
        if cutter.fit(training, threads)? {
            let mut rightly = vec![0u32; sizes.len()];
            for (level, assigned) in cutter.classified(all.values) {
                rightly[level] += u32::from(level == assigned);
            }
            if training.is_reversed {
                rightly.reverse();
            }
            let proportions = (rightly.iter().zip(sizes))
                .map(|(&rightly, &size)| f64::from(rightly) / f64::from(size));
            *part = proportions.sum::<f64>() / sizes.len() as f64;
        }
        Ok(())
    })?;
    let dealings: Vec<f64> = (parts.chunks_exact(FOLDS))
        .map(|parts| parts.iter().sum::<f64>())
        .filter(|accuracy| !accuracy.is_nan())
        .collect();
    let validated = dealings.iter().sum::<f64>() / dealings.len() as f64;
    Ok([validated, parts[parts.len() - 1]])
}

/// The rows or clusters, in an order that depends neither on that of the rows nor on any label.
struct Units {
    /// The highest level of each.
    levels: Vec<u32>,
    /// The unit at each position, unless that is the position itself.
    unit_at: Option<Vec<u32>>,
    /// From the data, so that the same data get the same folds but no one dealing is tied to ranks.
    seed: u64,
}

impl Units {
    fn rows(entries: &[u32]) -> Result<Self> {
        let mut levels = Vec::new();
        refill(&mut levels, entries.iter().map(|&entry| tag(entry) as u32))?;
        Ok(Self {
            levels,
            unit_at: None,
            seed: row_hashes(entries).fold(0, u64::wrapping_add),
        })
    }

    /// Clusters stand in the order of a hash of their rows. Those with the same rows are alike.
    fn clusters(entries: &[u32], row_at: &[u32], codes: &Codes) -> Result<Self> {
        let (mut unit_at, mut clusters, mut levels) = (Vec::new(), Vec::new(), Vec::new());
        let count = codes.distinct.keys.len();
        refill(
            &mut unit_at,
            row_at.iter().map(|&row| codes.of_row[row as usize]),
        )?;
        refill(&mut clusters, (0..count as u32).map(|code| (0u64, 0, code)))?;
        for ((&code, &entry), hash) in unit_at.iter().zip(entries).zip(row_hashes(entries)) {
            let (sum, highest, _) = &mut clusters[code as usize];
            (*sum, *highest) = (sum.wrapping_add(hash), (tag(entry) as u32).max(*highest));
        }
        clusters.sort_unstable_by_key(|&(sum, ..)| sum);
        refill(&mut levels, clusters.iter().map(|&(_, highest, _)| highest))?;
        let (mut place_of, mut seed) = (zeroed::<u32>(count)?, 0u64);
        for (place, &(sum, _, code)) in clusters.iter().enumerate() {
            (place_of[code as usize], seed) = (place as u32, seed.wrapping_add(sum));
        }
        for unit in &mut unit_at {
            *unit = place_of[*unit as usize];
        }
        Ok(Self {
            levels,
            unit_at: Some(unit_at),
            seed,
        })
    }

    /// Each position's fold, in one dealing after another. Each of `count` levels is dealt evenly.
    fn deal(self, count: usize, dealings: usize) -> Result<Vec<u8>> {
        let (mut sizes, mut next) = (zeroed::<u32>(count)?, Vec::new());
        order::count(&self.levels, &mut sizes);
        let (mut deck, mut of_unit, mut folds) = (Vec::new(), Vec::new(), Vec::new());
        let streams = Streams {
            key: self.seed,
            dataset: 0,
        };
        for dealing in 0..dealings {
            let cards = (0..self.levels.len()).map(|place| (place % FOLDS) as u8);
            refill(&mut deck, cards)?;
            let (mut stream, mut rest) = (streams.of(dealing), &mut *deck);
            for &size in &sizes {
                stream.shuffle(take(&mut rest, size as usize));
            }
            starts_of(&sizes, &mut next)?;
            let dealt = self.levels.iter().map(|&level| {
                next[level as usize] += 1;
                deck[next[level as usize] as usize - 1]
            });
            if let Some(unit_at) = &self.unit_at {
                refill(&mut of_unit, dealt)?;
                extend(&mut folds, unit_at.iter().map(|&at| of_unit[at as usize]))?;
            } else {
                extend(&mut folds, dealt)?;
            }
        }
        Ok(folds)
    }
}

/// A hash of the rank and the level at each position, which no order of tied rows changes.
fn row_hashes(entries: &[u32]) -> impl Iterator<Item = u64> {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    entries.iter().scan(0u64, |rank, &entry| {
        *rank += u64::from(entry & TIED == 0);
        let mix = |word: u64| (word ^ word >> 32).wrapping_mul(ODD);
        Some(mix(mix(mix(*rank << 9 | tag(entry) as u64))))
    })
}
