//! Sums by cluster for eight datasets whose clusters are short runs of rows. Comparing a run's few
//! pairs takes a third of the time of sorting its rows and sweeping them.

use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::{Select, Simd, SimdBase, SimdMask, i32x8};

use crate::error::Result;
use crate::order::TIED;
use crate::runtime::lanes::{Indices, Lanes, WHOLE, inlined};
use crate::runtime::memory::resized;
use crate::runtime::simd::{WIDTH, vectorized};
use crate::sample::{Runs, Sample};

type Words = [i32; WIDTH];

/// Fills the clusters' scores and then perhaps their partners: those of their rows, and those inside them.
pub fn add_up<T: Lanes>(
    sample: &Sample<T>,
    runs: &Runs<T::Index>,
    scores: &[T],
    (tables, buffer): (&mut [T], &mut Vec<u32>),
    with_partners: bool,
) -> Result<()> {
    let (rows, len, count) = (
        &sample.rows,
        scores.len() * WIDTH,
        tables.len() / if with_partners { 1 } else { 2 },
    );
    let tables = &mut tables[..count];
    let (words, sums) = resized(buffer, 2 * len + tables.len() * WIDTH)?.split_at_mut(2 * len);
    let (by_position, by_row) = cast_slice_mut::<_, T::Index>(words).split_at_mut(scores.len());
    // A row's word is the rank of its indicator, above its score.
    rows.zero.run(inlined!(|| {
        let mut rank = T::Index::all(0);
        for ((slot, &entry), &score) in by_position.iter_mut().zip(rows.entries).zip(scores) {
            let (score, mut word) = (score + WHOLE, rank);
            for lane in 0..T::COUNT {
                *rank.lane_mut(lane) += u32::from(entry.lane(lane) < TIED) << 16;
                *word.lane_mut(lane) =
                    rank.lane(lane) | score.lanes()[lane].to_bits() as u32 & 0xFFFF;
            }
            *slot = word;
        }
    }));
    for (word, row) in by_position.iter().zip(runs.row_at) {
        for lane in 0..T::COUNT {
            *by_row[row.lane(lane) as usize].lane_mut(lane) = word.lane(lane);
        }
    }
    sums.fill(0);
    let columns = [&*by_row, runs.ids, runs.levels, sample.sizes].map(cast_slice);
    let (longest, table) = (runs.longest, cast_slice_mut(sums));
    if with_partners {
        vectorized!(simd => compare_pairs::<_, 4>(simd, columns, longest, table));
    } else {
        vectorized!(simd => compare_pairs::<_, 2>(simd, columns, longest, table));
    }
    rows.zero.run(inlined!(|| {
        for (cell, sum) in tables.iter_mut().zip(cast_slice::<_, Words>(sums)) {
            *cell = cell.by_lane(inlined!(|lane| sum[lane].into()));
        }
    }));
    Ok(())
}

#[inline(always)]
fn compare_pairs<S: Simd, const SUMS: usize>(
    simd: S,
    [words, ids, levels, sizes]: [&[Words]; 4],
    longest: usize,
    tables: &mut [[Words; 2]],
) {
    let (words, levels, slots) = (
        &words[..ids.len()],
        &levels[..ids.len()],
        tables.len() * 2 / SUMS,
    );
    let load = inlined!(|words: &Words| i32x8::load_array_ref(simd, words));
    let sign = inlined!(
        |one: i32x8<S>, other: i32x8<S>| one.simd_lt(other).to_vector()
            - one.simd_gt(other).to_vector()
    );
    let zero = i32x8::splat(simd, 0);
    let (mut sums, mut first) = ([zero; 4], 0);
    let n = sizes.iter().fold(zero, inlined!(|n, size| n + load(size)));
    for at in 0..ids.len() {
        let (word, id, level) = (load(&words[at]), load(&ids[at]), load(&levels[at]));
        let (mut partners, mut asking, is_row) = (n, zero, n.simd_gt(at as i32).to_vector());
        for size in sizes {
            partners -= load(size) & level.simd_eq(asking).to_vector();
            asking += 1;
        }
        sums[0] += (word << 16 >> 16) & is_row;
        sums[2] += partners & is_row;
        for earlier in first.max(at.saturating_sub(longest - 1))..at {
            let outcome =
                sign(level, load(&levels[earlier])) & id.simd_eq(load(&ids[earlier])).to_vector();
            sums[1] += outcome * sign(word >> 16, load(&words[earlier]) >> 16);
            sums[3] += outcome & 1;
        }
        let goes_on = id.simd_eq(load(ids.get(at + 1).unwrap_or(&[-1; WIDTH])));
        if goes_on.all_true() {
            continue;
        }
        let are_alike = id.simd_eq(ids[at][0]).all_true();
        for (figure, sum) in sums[..SUMS].iter_mut().enumerate() {
            let table = &mut tables[figure / 2 * slots..];
            if are_alike {
                table[ids[at][0] as usize][figure % 2] = sum.to_array();
            } else {
                for (lane, value) in sum.to_array().into_iter().enumerate() {
                    table[ids[at][lane] as usize][figure % 2][lane] = value;
                }
            }
            *sum = goes_on.select(*sum, zero);
        }
        first = if goes_on.any_true() { first } else { at + 1 };
    }
}
