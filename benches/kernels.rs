//! The kernels on one thread: sorting, the sweeps, and the bootstrap.

use agreement::inference::{Request, Resampler, Scheme, Streams};
use agreement::input::{Column, Selection};
use agreement::measures::{Bsa, Measure, Pk, Scratch, Units};
use agreement::order::{Codes, Sorter};
use agreement::runtime::threads::Threads;
use agreement::sample::{Arranger, Input, Need, Origins, Sample};
use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, Criterion, Throughput, criterion_group, criterion_main};
use ndarray::Array2;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64;

const THREADS: Threads = Threads::ALONE;

fn measure<M: Measure>(
    group: &mut BenchmarkGroup<WallTime>,
    name: &str,
    sample: &Sample,
    scheme: Scheme,
) {
    let mut scratch = Scratch::default();
    group.bench_function(format!("sweep {name}"), |bencher| {
        bencher.iter(|| M::fit(sample, Units::Rows(None), &mut scratch, THREADS));
    });
    let (mut resampler, mut values) = (Resampler::default(), [0.0; 8]);
    group.bench_function(format!("eight resamples {name}"), |bencher| {
        bencher.iter(|| {
            let streams = Streams { key: 0, dataset: 0 };
            let request = Request {
                streams,
                values: &mut values,
                threads: THREADS,
            };
            M::resample(sample, scheme, &scratch, &mut resampler, request)
        });
    });
}

fn kernels(criterion: &mut Criterion) {
    let mut rng = Pcg64::seed_from_u64(0);
    for rows in [100, 5000, 1_000_000] {
        let y = Array2::from_shape_fn((1, rows), |_| rng.random_range(0..5));
        let x = y.mapv(|level| f64::from(level) + rng.sample::<f64, _>(StandardNormal));
        let (x, y) = (Column::new(x.view()), Column::new(y.view()));
        let (x, y) = (x.view(0, Selection::All), y.view(0, Selection::All));
        let (mut sorter, mut levels, mut arranger) = <(Sorter, Codes, Arranger)>::default();
        let input = Input::Columns {
            indicator: x,
            outcome: y,
            strata: None,
            weights: None,
        };

        let mut group = criterion.benchmark_group(format!("{rows} rows"));
        group
            .throughput(Throughput::Elements(rows as u64))
            .sample_size(20);
        group.bench_function("code levels", |bencher| {
            bencher.iter(|| levels.assign(y, &mut sorter, THREADS));
        });
        group.bench_function("sort", |bencher| {
            bencher.iter(|| {
                arranger
                    .arrange(input, Need::Nothing, false, THREADS)
                    .map(drop)
            });
        });
        let arranged = arranger.arrange(input, Need::Rows, false, THREADS).unwrap();
        if let Origins::Rows {
            row_at,
            level_of_row,
        } = arranged.origins
        {
            let scheme = Scheme::Rows {
                row_at,
                level_of_row,
            };
            measure::<Pk>(&mut group, "P_K", &arranged.sample, scheme);
            measure::<Bsa>(&mut group, "BSA", &arranged.sample, scheme);
        }
    }
}

criterion_group!(benches, kernels);
criterion_main!(benches);
