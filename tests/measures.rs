//! Estimates and resamples against sums over all pairs.

use std::marker::PhantomData;

use agreement::inference::Streams;
use agreement::input::Column;
use agreement::measures::{Bsa, Measure, Pk};
use agreement::runtime::threads::Team;
use agreement::study::{Columns, Data, OrdinalStudy, Resampling, Split, Study};
use ndarray::{ArrayView1, Axis};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const RESAMPLES: usize = 11;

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

/// The estimate, and then each resample, equals `definition` on the rows that it stands for.
fn check<M: Measure>(rows: &[Row], strata: &[Vec<Row>], key: u64, definition: fn(&[Row]) -> f64) {
    let (x, y): (Vec<i32>, Vec<i32>) = rows.iter().copied().unzip();
    let column = |values| Column::new(ArrayView1::from(values).insert_axis(Axis(0)));
    let study = OrdinalStudy {
        measure: PhantomData::<M>,
        data: Data::Columns(Columns {
            split: &Split::Lines {
                datasets: 1,
                rows: rows.len(),
            },
            indicators: vec![column(&x)],
            outcome: column(&y),
            cluster: None,
            strata: None,
            within_clusters: false,
            weights: None,
            omit_missing: false,
        }),
        declared_levels: 0,
        strict_ties: false,
        pseudovalues: false,
        resampling: Resampling {
            resamples: RESAMPLES,
            key,
        },
    };
    let output = study.run(Team::ALONE).unwrap();
    let agrees = |found: f64, rows: &[Row]| {
        let expected = definition(rows);
        assert!((found - expected).abs() < 1e-12 || (found.is_nan() && expected.is_nan()));
    };
    agrees(
        f64::from_bits(output.fields[[output.line_of("estimate"), 0]]),
        rows,
    );
    for resample in 0..RESAMPLES {
        let (mut stream, mut drawn) = (Streams { key, dataset: 0 }.of(resample), Vec::new());
        for stratum in strata {
            stream.draw_units(stratum.len() as u32, |unit| drawn.push(stratum[unit]));
        }
        agrees(output.resamples[resample], &drawn);
    }
}

/// Rows in which every level from 0 up occurs.
fn rows() -> impl Strategy<Value = Vec<Row>> {
    let shape = (prop_oneof![1..4, 1..1000], 2..20);
    shape.prop_flat_map(|(values, levels)| {
        let rows = prop::collection::vec((0..values, 0..levels), levels as usize..50);
        rows.prop_map(move |mut rows| {
            rows.iter_mut()
                .zip(0..levels)
                .for_each(|(row, level)| row.1 = level);
            rows
        })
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
}
