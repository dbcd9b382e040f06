//! Cut points on one dataset, with their cross-validation.

use super::data::Selector;
use super::split::check_levels_apart;
use super::{Columns, Data};
use crate::error::Result;
use crate::inference::Streams;
use crate::input::PIECE;
use crate::measures::cuts::{Cutter, Fitted, Training};
use crate::order::{self, Codes, Sorter, starts_of};
use crate::runtime::memory::{refill, zeroed};
use crate::runtime::threads::{Team, take};
use crate::sample::{Arranged, Arranger, Input, Need, Origins};

const FOLDS: u8 = 10;

#[derive(Default)]
pub struct CutPoints {
    /// The keys of the levels.
    pub levels: Vec<i64>,
    pub clusters: Option<usize>,
    pub omitted: usize,
    /// From the lowest level's to the highest's.
    pub cuts: Vec<f64>,
    /// True levels down, assigned levels across.
    pub table: Vec<i64>,
    /// The rows of each level that were classified rightly when held out. `None` if some fold holds
    /// a whole level.
    pub validated: Option<Vec<i64>>,
}

/// `columns` are one dataset with one indicator, of floats.
pub fn cut_points(columns: Columns, team: Team) -> Result<CutPoints> {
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
    let dataset = data.select(0, &mut selector, team)?;
    let input = dataset.input(0);
    let Arranged {
        sample,
        origins,
        level_keys,
    } = arranger.arrange(input, Need::Rows, false, team)?;
    let (
        Input::Columns { indicator, .. },
        Origins::Rows {
            row_at,
            level_of_row,
        },
    ) = (input, origins)
    else {
        unreachable!("columns were arranged as rows");
    };
    let count = level_keys.len();
    check_levels_apart(count)?;
    let mut found = CutPoints {
        levels: level_keys.to_vec(),
        omitted: dataset.omitted(),
        ..CutPoints::default()
    };
    if count < 2 {
        return Ok(found);
    }

    // The same data always get the same folds, but no one deal is tied to an order of the rows.
    let key = sample.entries.iter().fold(0u64, |key, &entry| {
        key.wrapping_mul(31).wrapping_add(entry.into())
    });
    let (mut codes, streams) = (Codes::default(), Streams { key, dataset: 0 });
    let (folds, mut fold_at) = (
        if let Some(cluster) = dataset.cluster() {
            codes.assign(cluster, &mut Sorter::default(), team)?;
            found.clusters = Some(codes.distinct.keys.len());
            deal(&highest_levels(&codes, level_of_row)?, count, streams)?
        } else {
            deal(level_of_row, count, streams)?
        },
        Vec::new(),
    );
    let unit_of = |row: u32| codes.of_row.get(row as usize).map_or(row, |&code| code) as usize;
    refill(&mut fold_at, row_at.iter().map(|&row| folds[unit_of(row)]))?;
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
        fold_at: &fold_at,
        held_out: None,
    };
    let mut fits = vec![None; usize::from(FOLDS) + 1];
    team.each(
        fits.iter_mut().enumerate(),
        &mut Cutter::default(),
        |cutter, (fold, fit)| {
            let held_out = Some(fold as u8).filter(|&fold| fold < FOLDS);
            *fit = cutter.fit(Training { held_out, ..all }, team)?;
            Ok(())
        },
    )?;
    if let Some(Some(Fitted { cuts, table })) = fits.pop() {
        (found.cuts, found.table) = (cuts.iter().map(|cut| sign * cut).collect(), table);
    }
    let rightly = |level| {
        fits.iter()
            .map(|fit| Some(fit.as_ref()?.table[level * count + level]))
            .sum::<Option<i64>>()
    };
    found.validated = (0..count).map(rightly).collect();
    Ok(found)
}

/// The highest level of each cluster.
fn highest_levels(clusters: &Codes, level_of_row: &[u32]) -> Result<Vec<u32>> {
    let mut levels = zeroed(clusters.distinct.keys.len())?;
    for (&code, &level) in clusters.of_row.iter().zip(level_of_row) {
        levels[code as usize] = level.max(levels[code as usize]);
    }
    Ok(levels)
}

/// Deals units of these levels into folds, each level evenly. The shuffle keeps the folds from
/// following the order of the rows, which may be the indicator's.
fn deal(levels: &[u32], count: usize, streams: Streams) -> Result<Vec<u8>> {
    let (mut sizes, mut next, mut deck) = (zeroed::<u32>(count)?, Vec::new(), Vec::new());
    order::count(levels, &mut sizes);
    starts_of(&sizes, &mut next)?;
    refill(
        &mut deck,
        (0..levels.len()).map(|place| (place % usize::from(FOLDS)) as u8),
    )?;
    let (mut stream, mut rest) = (streams.of(0), &mut *deck);
    for &size in &sizes {
        stream.shuffle(take(&mut rest, size as usize));
    }
    let mut folds = Vec::new();
    refill(
        &mut folds,
        levels.iter().map(|&level| {
            next[level as usize] += 1;
            deck[next[level as usize] as usize - 1]
        }),
    )?;
    Ok(folds)
}
