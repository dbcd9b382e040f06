//! Sorting and coding against the standard library.

use agreement::input::{Column, Number, Selection, float_of};
use agreement::order::{Codes, Sorter, TIED, Tags};
use agreement::runtime::pool::Helpers;
use agreement::runtime::threads::Threads;
use ndarray::{ArrayView1, Axis};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;

/// Keys in a few bunches anywhere in the 64 bits, each of its own width and spacing.
fn keys() -> impl Strategy<Value = Vec<i64>> {
    let len = prop_oneof![0..40usize, 0..600usize, 6100..6200usize, 6200..70_000usize];
    let centre = prop_oneof![Just(0), Just(i64::MIN), Just(i64::MAX), any::<i64>()];
    let bunches = prop::collection::vec((centre, 0..64u32, prop_oneof![Just(0), 0..64u32]), 1..4);
    (len, bunches, any::<u64>()).prop_map(|(len, bunches, seed)| {
        let mut rng = Pcg64::seed_from_u64(seed);
        let mut key = || {
            let (centre, narrowing, spacing) = bunches[rng.next_u32() as usize % bunches.len()];
            centre.wrapping_add((rng.next_u64() as i64 >> narrowing) << spacing)
        };
        (0..len).map(|_| key()).collect()
    })
}

fn column(keys: &[i64]) -> Column<'_> {
    Column::new(ArrayView1::from(keys).insert_axis(Axis(0)))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn sorting_is_stable_and_marks_ties(keys in keys(), workers in 1..4usize, tag_limit in prop_oneof![Just(8), Just(9), Just(TIED)]) {
        let tags: Vec<u32> = (0..keys.len() as u32).map(|row| row % tag_limit).collect();
        let mut rows: Vec<usize> = (0..keys.len()).collect();
        rows.sort_by_key(|&row| keys[row]);
        let ties = |at: usize| at > 0 && keys[rows[at]] == keys[rows[at - 1]];
        let expected = (0..rows.len()).map(|at| tags[rows[at]] | if ties(at) { TIED } else { 0 });

        let (helpers, mut sorted) = (Helpers::acquire(Some(workers)), vec![0; keys.len()]);
        let threads = Threads::new(helpers.as_ref(), &|| false);
        Sorter::default().sort(column(&keys).view(0, Selection::All), Tags::Given(&tags), &mut sorted, threads).unwrap();
        prop_assert!(expected.eq(sorted));
    }

    #[test]
    fn codes_are_dense_ranks(keys in keys()) {
        let mut codes = Codes::default();
        codes.assign(column(&keys).view(0, Selection::All), &mut Sorter::default(), Threads::ALONE).unwrap();
        let mut sorted = keys.clone();
        sorted.sort_unstable();
        let groups = sorted.chunk_by(|a, b| a == b).map(|group| (group[0], group.len() as u32));
        let distinct = &codes.distinct;
        prop_assert!(groups.eq(distinct.keys.iter().copied().zip(distinct.sizes.iter().copied())));
        prop_assert!(codes.of_row.iter().map(|&code| distinct.keys[code as usize]).eq(keys));
    }

    #[test]
    fn keys_order_floats_as_they_compare(a in any::<f64>(), b in any::<f64>()) {
        prop_assert_eq!(Some(a.key().cmp(&b.key())), a.partial_cmp(&b));
        prop_assert_eq!(float_of(a.key()), a);
    }
}
