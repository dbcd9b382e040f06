//! Estimates and resamples against sums over all pairs.

use std::marker::PhantomData;
use std::ops::Range;

use agreement::inference::Streams;
use agreement::input::{Column, Number};
use agreement::measures::{Bsa, Measure, Pk};
use agreement::runtime::threads::Threads;
use agreement::sample::{MOST_BATCHED_LEVELS, Pooling};
use agreement::study::{Columns, Data, OrdinalStudy, Output, Resampling, Split, Study};
use ndarray::ArrayView2;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const RESAMPLES: usize = 11;
const NO_RESAMPLES: Resampling = Resampling {
    resamples: 0,
    key: 0,
};

type Row = (i32, i32);

fn pairs(rows: &[Row]) -> impl Iterator<Item = (f64, i32, i32)> {
    let all = rows
        .iter()
        .flat_map(move |high| rows.iter().map(move |low| (high, low)));
    let rising = all.filter(|(high, low)| high.1 > low.1);
    rising.map(|(high, low)| (f64::from((high.0 - low.0).signum()), high.1, low.1))
}

fn pk(rows: &[Row]) -> f64 {
    let scores = pairs(rows).map(|(sign, ..)| sign.midpoint(1.0));
    scores.sum::<f64>() / pairs(rows).count() as f64
}

fn bsa(rows: &[Row]) -> f64 {
    let size = |level| rows.iter().filter(|row| row.1 == level).count() as f64;
    let weight = |high, low| f64::from(high - low) / (size(high) * size(low));
    let total: f64 = pairs(rows)
        .map(|(sign, high, low)| sign * weight(high, low))
        .sum();
    total
        / pairs(rows)
            .map(|(_, high, low)| weight(high, low))
            .sum::<f64>()
}

fn column_of<T: Number>(values: &[T], datasets: usize) -> Column<'_> {
    Column::new(ArrayView2::from_shape((datasets, values.len() / datasets), values).unwrap())
}

/// Analyses datasets that stand end to end.
fn run<M: Measure>(
    rows: &[Row],
    datasets: usize,
    weights: Option<&[i32]>,
    resampling: Resampling,
) -> Output {
    let (x, y): (Vec<f64>, Vec<i32>) = rows
        .iter()
        .map(|&(x, y)| (f64::from(x - 2) / 10.0, y))
        .unzip();
    let study = OrdinalStudy {
        measure: PhantomData::<M>,
        data: Data::Columns(Columns {
            split: &Split::Datasets {
                datasets,
                rows: rows.len() / datasets,
            },
            indicators: vec![column_of(&x, datasets)],
            outcome: column_of(&y, datasets),
            cluster: None,
            strata: None,
            within_clusters: false,
            weights: weights.map(|weights| column_of(weights, datasets)),
            omit_missing: false,
        }),
        declared_levels: 0,
        strict_ties: false,
        pooling: Pooling::Pairs,
        pseudovalues: false,
        reference: None,
        resampling,
    };
    study.run(Threads::ALONE).unwrap()
}

fn estimate(output: &Output, dataset: usize) -> f64 {
    f64::from_bits(output.fields[[output.field_index("estimate"), dataset]])
}

/// Each dataset of a batch equals `definition`, and has every bit of its single call.
fn check_batch<M: Measure>(batch: &[Vec<Row>], definition: fn(&[Row]) -> f64) {
    let output = run::<M>(&batch.concat(), batch.len(), None, NO_RESAMPLES);
    let levels = batch[0].iter().map(|row| row.1 as usize + 1).max();
    assert_eq!(output.batched == 8, levels <= Some(MOST_BATCHED_LEVELS));
    for (dataset, rows) in batch.iter().enumerate() {
        assert!((estimate(&output, dataset) - definition(rows)).abs() < 1e-12);
        let single = run::<M>(rows, 1, None, NO_RESAMPLES);
        let fields = output.layout.fields().zip(output.fields.column(dataset));
        for ((field, &actual), &expected) in fields.zip(single.fields.column(0)) {
            let are_nan = [actual, expected].map(|bits| f64::from_bits(bits).is_nan()) == [true; 2];
            assert!(actual == expected || are_nan, "{}", field.name);
        }
    }
}

/// A whole weight counts as that many copies of the row.
fn check_weights<M: Measure>(rows: &[Row], weights: &[i32], definition: fn(&[Row]) -> f64) {
    let copies = rows
        .iter()
        .zip(weights)
        .flat_map(|(&row, &weight)| (0..weight).map(move |_| row));
    let output = run::<M>(rows, 1, Some(&weights[..rows.len()]), NO_RESAMPLES);
    assert!((estimate(&output, 0) - definition(&copies.collect::<Vec<_>>())).abs() < 1e-12);
}

/// The estimate, and then each resample, equals `definition` on the rows that it stands for.
fn check<M: Measure>(rows: &[Row], strata: &[Vec<Row>], key: u64, definition: fn(&[Row]) -> f64) {
    let output = run::<M>(
        rows,
        1,
        None,
        Resampling {
            resamples: RESAMPLES,
            key,
        },
    );
    let agrees = |actual: f64, rows: &[Row]| {
        let expected = definition(rows);
        assert!((actual - expected).abs() < 1e-12 || (actual.is_nan() && expected.is_nan()));
    };
    agrees(estimate(&output, 0), rows);
    for resample in 0..RESAMPLES {
        let (mut stream, mut drawn) = (Streams { key, dataset: 0 }.of(resample), Vec::new());
        for stratum in strata {
            stream.draw_units(stratum.len() as u32, |unit| drawn.push(stratum[unit]));
        }
        agrees(output.resamples[resample], &drawn);
    }
}

/// Rows in which every level from 0 up occurs.
fn rows_of(values: i32, levels: i32, len: Range<usize>) -> impl Strategy<Value = Vec<Row>> {
    prop::collection::vec((0..values, 0..levels), len).prop_map(move |mut rows| {
        rows.iter_mut()
            .zip(0..levels)
            .for_each(|(row, level)| row.1 = level);
        rows
    })
}

fn rows() -> impl Strategy<Value = Vec<Row>> {
    let shape = (prop_oneof![1..4, 1..1000], 2..20);
    shape.prop_flat_map(|(values, levels)| rows_of(values, levels, levels as usize..50))
}

/// Enough datasets to fill the lanes of a vector, and one more.
fn batch() -> impl Strategy<Value = Vec<Vec<Row>>> {
    let shape = (prop_oneof![1..9, 1..1_000_000], 2..18, 0..30_usize);
    shape.prop_flat_map(|(values, levels, more)| {
        let len = levels as usize + more;
        prop::collection::vec(rows_of(values, levels, len..len + 1), 9)
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn pk_and_its_resamples(rows in rows(), key in any::<u64>()) {
        check::<Pk>(&rows, std::slice::from_ref(&rows), key, pk);
    }

    #[test]
    fn bsa_and_its_resamples_within_levels(rows in rows(), key in any::<u64>()) {
        let at = |level| rows.iter().copied().filter(|row| row.1 == level).collect();
        check::<Bsa>(&rows, &(0..20).map(at).collect::<Vec<_>>(), key, bsa);
    }

    #[test]
    fn short_datasets_side_by_side(batch in batch()) {
        check_batch::<Pk>(&batch, pk);
        check_batch::<Bsa>(&batch, bsa);
    }

    #[test]
    fn weights_count_as_copies(rows in rows(), weights in prop::collection::vec(1..3, 50)) {
        check_weights::<Pk>(&rows, &weights, pk);
        check_weights::<Bsa>(&rows, &weights, bsa);
    }
}
