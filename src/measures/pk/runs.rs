//! Sums by cluster for eight datasets whose clusters are short runs of rows. Comparing a run's few
//! pairs takes a third of the time of sorting its rows and sweeping them.

use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::{Select, Simd, SimdBase, SimdMask, i32x8};

use super::tree::Higher;
use crate::error::Result;
use crate::order::TIED;
use crate::runtime::lanes::{Indices, Lanes, WHOLE, inlined};
use crate::runtime::memory::resized;
use crate::runtime::simd::{WIDTH, vectorized};
use crate::runtime::sums::Values;
use crate::sample::{Rows, Runs};

type Words = [i32; WIDTH];

/// Sums the rows' `values`, which are whole and small, and the signs of the pairs inside each cluster.
pub fn add_up<T: Lanes>(
    (rows, runs): (&Rows<T>, &Runs<T::Index>),
    (values, higher): (Values<T>, Higher),
    table: &mut [[T; 2]],
    buffer: &mut Vec<u32>,
) -> Result<()> {
    let len = rows.entries.len() * WIDTH;
    let (words, sums) = resized(buffer, 2 * len + 2 * table.len() * WIDTH)?.split_at_mut(2 * len);
    let (by_position, words) = words.split_at_mut(len);
    // A row's word is the rank of its indicator, above its value. Partners need no rank.
    let (values, listed) = match (higher, values) {
        (Higher::Against, _) => (values, &mut *by_position),
        (_, Values::Indexed(by_level, _)) => (Values::Indexed(by_level, runs.levels), &mut *words),
        _ => (values, &mut *words),
    };
    rows.zero.run(inlined!(|| {
        let (listed, mut rank): (&mut [T::Index], _) = (cast_slice_mut(listed), T::Index::all(0));
        for (at, (slot, &entry)) in listed.iter_mut().zip(rows.entries).enumerate() {
            let (value, mut word) = (values.at(at) * rows.mass(at) + WHOLE, rank);
            for lane in 0..T::COUNT {
                *rank.lane_mut(lane) += u32::from(entry.lane(lane) < TIED) << 16;
                *word.lane_mut(lane) =
                    rank.lane(lane) | value.lanes()[lane].to_bits() as u32 & 0xFFFF;
            }
            *slot = word;
        }
    }));
    if matches!(higher, Higher::Against) {
        let words: &mut [Words] = cast_slice_mut(words);
        for (word, row) in cast_slice::<_, Words>(by_position).iter().zip(runs.row_at) {
            (0..WIDTH).for_each(|lane| words[row.lane(lane) as usize][lane] = word[lane]);
        }
    }
    sums.fill(0);
    let columns = [
        cast_slice(words),
        cast_slice(runs.ids),
        cast_slice(runs.levels),
    ];
    vectorized!(simd => compare_pairs(simd, columns, (runs.longest, higher), cast_slice_mut(sums)));
    rows.zero.run(inlined!(|| {
        for (cell, sum) in table
            .as_flattened_mut()
            .iter_mut()
            .zip(cast_slice::<_, Words>(sums))
        {
            *cell = cell.by_lane(inlined!(|lane| sum[lane].into()));
        }
    }));
    Ok(())
}

#[inline(always)]
fn compare_pairs<S: Simd>(
    simd: S,
    [words, ids, levels]: [&[Words]; 3],
    (longest, higher): (usize, Higher),
    table: &mut [[Words; 2]],
) {
    let (words, levels) = (&words[..ids.len()], &levels[..ids.len()]);
    let load = inlined!(|words: &Words| i32x8::load_array_ref(simd, words));
    let sign = inlined!(
        |one: i32x8<S>, other: i32x8<S>| one.simd_lt(other).to_vector()
            - one.simd_gt(other).to_vector()
    );
    let zero = i32x8::splat(simd, 0);
    let (mut total, mut inside, mut first) = (zero, zero, 0);
    for at in 0..ids.len() {
        let (word, id, level) = (load(&words[at]), load(&ids[at]), load(&levels[at]));
        total += word << 16 >> 16;
        for earlier in first.max(at.saturating_sub(longest - 1))..at {
            let outcome = sign(level, load(&levels[earlier]));
            let indicator = match higher {
                Higher::Against => sign(word >> 16, load(&words[earlier]) >> 16),
                Higher::Alike => outcome,
            };
            inside += (outcome * indicator) & id.simd_eq(load(&ids[earlier])).to_vector();
        }
        let goes_on = id.simd_eq(load(ids.get(at + 1).unwrap_or(&[-1; WIDTH])));
        if !goes_on.all_true() {
            for (lane, &cluster) in ids[at].iter().enumerate() {
                let sums = &mut table[cluster as usize];
                (sums[0][lane], sums[1][lane]) = (total[lane], inside[lane]);
            }
            (total, inside) = (goes_on.select(total, zero), goes_on.select(inside, zero));
            first = if goes_on.any_true() { first } else { at + 1 };
        }
    }
}
