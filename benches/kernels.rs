//! The kernels on one thread: sorting, the sweeps, and the bootstrap.

use agreement::bootstrap::{Request, Resampler};
use agreement::column::Column;
use agreement::measures::{Bsa, Measure, Pk, Sample};
use agreement::order::{Codes, Ordered, Sorter};
use agreement::random::Streams;
use agreement::threads::Team;
use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, Criterion, Throughput, criterion_group, criterion_main};
use ndarray::Array2;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64;

const TEAM: Team = Team::ALONE;

fn measure<M: Measure>(
    group: &mut BenchmarkGroup<WallTime>,
    name: &str,
    sample: &Sample,
    origins: &[u32],
) {
    let (mut measure, mut shares, mut lines) = (M::default(), vec![0; sample.rows], Vec::new());
    group.bench_function(format!("sweep {name}"), |bencher| {
        bencher.iter(|| measure.fit(sample, &mut shares, &mut lines, TEAM));
    });
    let (mut resampler, mut values) = (Resampler::default(), [0.0; 8]);
    group.bench_function(format!("eight resamples {name}"), |bencher| {
        bencher.iter(|| {
            let streams = Streams { key: 0, dataset: 0 };
            let request = Request {
                streams,
                values: &mut values,
                team: TEAM,
            };
            resampler.units::<M>(sample, origins, &[sample.rows as u32], request)
        });
    });
}

fn kernels(criterion: &mut Criterion) {
    let mut rng = Pcg64::seed_from_u64(0);
    for rows in [100, 5000, 1_000_000] {
        let y = Array2::from_shape_fn((1, rows), |_| rng.random_range(0..5));
        let x = y.mapv(|level| f64::from(level) + rng.sample::<f64, _>(StandardNormal));
        let (x, y) = (Column::new(x.view()), Column::new(y.view()));
        let (x, y) = (x.lane(0, None), y.lane(0, None));
        let (mut sorter, mut levels, mut ordered) = <(Sorter, Codes, Ordered)>::default();
        levels.assign(y, &mut sorter, TEAM).unwrap();

        let mut group = criterion.benchmark_group(format!("{rows} rows"));
        group
            .throughput(Throughput::Elements(rows as u64))
            .sample_size(20);
        group.bench_function("code levels", |bencher| {
            bencher.iter(|| levels.assign(y, &mut sorter, TEAM));
        });
        group.bench_function("sort", |bencher| {
            bencher.iter(|| ordered.sort_rows(x, &levels.of_row, false, &mut sorter, TEAM));
        });
        ordered
            .sort_rows(x, &levels.of_row, true, &mut sorter, TEAM)
            .unwrap();
        let sample = Sample::new(&ordered, &levels.distinct.sizes);
        measure::<Pk>(&mut group, "P_K", &sample, &ordered.origins);
        measure::<Bsa>(&mut group, "BSA", &sample, &ordered.origins);
    }
}

criterion_group!(benches, kernels);
criterion_main!(benches);
