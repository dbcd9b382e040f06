"""The bootstrap is the true one: against the rows that it stands for, enumeration, and SciPy."""

import collections
import itertools

import numpy as np
import pytest
import reference
from samples import MEASURES, TABLES, X, Y, assert_close, each_measure, each_rule, noisy
from scipy import stats

import agreement as ag


def resamples(name, x, y, cluster, options):
    """The measure on every possible resample, all equally likely."""
    x, y, rows = np.array(x), np.array(y), np.arange(len(x))
    if cluster is not None:
        units = [rows[np.equal(cluster, label)] for label in set(cluster)]
        draws = [units] * len(units)
    else:
        draws = [rows[y == level, None] if name == "bsa" else rows[:, None] for level in y]
    statistic = reference.measure(name, y, **options)
    return [
        statistic(x[taken], y[taken]) for taken in map(np.concatenate, itertools.product(*draws))
    ]


def assert_same_distribution(drawn, possible):
    found, exact = (
        collections.Counter(np.nan_to_num(values, nan=9).round(9) + 0)
        for values in (drawn, possible)
    )
    assert set(found) == set(exact)
    expected = [count * len(drawn) / len(possible) for count in exact.values()]
    assert stats.chisquare([found[value] for value in exact], expected).pvalue > 1e-3


@each_rule
@pytest.mark.parametrize("cluster", [None, [0, 1, 2, 0, 3]])
def test_a_tiny_sample_against_enumeration(name, options, cluster):
    x, y = [1, 3, 2, 3, 4], [0, 0, 1, 1, 1]
    result = MEASURES[name](x, y, cluster=cluster, n_resamples=100_000, rng=0, **options)
    assert_same_distribution(result.bootstrap_distribution, resamples(name, x, y, cluster, options))
    assert result.n_undefined_resamples == np.isnan(result.bootstrap_distribution).sum()
    assert (result.n_undefined_resamples > 0) == (name == "pk" or cluster is not None)
    assert_close(result.bootstrap_se, np.nanstd(result.bootstrap_distribution, ddof=1))
    assert np.isfinite([result.confidence_interval(method=m) for m in ("percentile", "bca")]).all()


@each_rule
def test_a_tiny_table_against_enumeration(name, options):
    table = [[1, 0, 1, 0], [0, 1, 2, 0]]
    result = TABLES[name](table, outcome="rows", n_resamples=100_000, rng=0, **options)
    assert_same_distribution(
        result.bootstrap_distribution, resamples(name, *reference.rows_of(table), None, options)
    )


def test_tiny_kappas_against_enumeration():
    findings = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 0, 1], [0, 0, 1]])
    patients = np.array([[1, 0, 2], [0, 2, 1], [0, 0, 3], [1, 1, 0]])
    for units, counts, cluster in (
        (findings, findings.sum(axis=0), None),
        (patients, patients.T, range(4)),
    ):
        possible = [
            reference.kappa(*np.transpose(taken))
            for taken in itertools.product(units, repeat=len(units))
        ]
        result = ag.free_response_kappa(*counts, cluster=cluster, n_resamples=100_000, rng=0)
        assert_same_distribution(result.bootstrap_distribution, possible)


@each_rule
def test_each_resample_is_the_measure_on_the_clusters_drawn(name, options):
    # With these findings, a resample's kappa spells out how often it drew each of six clusters.
    codes = 7 ** np.arange(6)
    kappas = ag.free_response_kappa(
        codes, 0 * codes, 1 + 0 * codes, cluster=range(6), n_resamples=30, rng=5
    )
    draws = np.round(12 / kappas.bootstrap_distribution - 12).astype(int)[:, None] // codes % 7
    x, y = noisy(60)
    x, cluster = x.round(), np.random.default_rng(0).integers(0, 6, 60)
    statistic = reference.measure(name, y, **options)
    expected = [statistic(x.repeat(times[cluster]), y.repeat(times[cluster])) for times in draws]
    result = MEASURES[name](x, y, cluster=cluster, n_resamples=30, rng=5, **options)
    assert_close(result.bootstrap_distribution, expected)


@each_measure
@pytest.mark.parametrize("method", ["percentile", "bca"])
def test_intervals_against_scipy(name, method):
    # Levels of unequal size, so that the resamples do not fall on a coarse grid.
    x, y = noisy(47, 3, seed=4)
    if name == "pk":
        data, statistic = (x, y), lambda x, y, axis: ag.pk(x, y, axis=axis).estimate
    else:
        data = [x[y == level] for level in range(3)]

        def statistic(*groups, axis):
            levels = np.repeat(range(3), [group.shape[axis] for group in groups])
            return ag.bsa(np.concatenate(groups, axis), levels, axis=axis).estimate

    expected = stats.bootstrap(
        data, statistic, paired=name == "pk", method=method, n_resamples=100_000, random_state=0
    )
    result = MEASURES[name](x, y, n_resamples=100_000, rng=0)
    assert_close(
        result.confidence_interval(method=method), expected.confidence_interval, 0.03 * result.se
    )
    assert_close(result.bootstrap_se, expected.standard_error, 0.01 * result.se)


def bca(result, deleted):
    """Efron's interval from a result's resamples and from literal delete-one values."""
    values = result.bootstrap_distribution
    bias = stats.norm.ppf(
        np.mean(values < result.estimate - 1e-12)
        + np.mean(abs(values - result.estimate) <= 1e-12) / 2
    )
    gaps = np.mean(deleted) - deleted
    ends = bias + stats.norm.ppf([0.025, 0.975])
    return np.quantile(
        values,
        stats.norm.cdf(bias + ends / (1 - np.sum(gaps**3) / 6 / np.sum(gaps**2) ** 1.5 * ends)),
    )


def test_bca_against_its_formula():
    x, y = noisy(40)
    z, cluster = x + noisy(40, seed=1)[0], np.arange(40) % 13
    for units in (None, cluster):
        comparison = ag.compare_paired({"x": x, "z": z}, y, cluster=units, n_resamples=999, rng=0)
        own = {
            key: -reference.jackknife(reference.pk, (v, y), units)[0]
            for key, v in zip("xz", (x, z), strict=True)
        }
        assert_close(
            comparison.results["x"].confidence_interval(method="bca"),
            bca(comparison.results["x"], own["x"]),
        )
        for a, b in ("xz", "zx"):
            item = comparison.differences[a, b]
            assert_close(item.confidence_interval(method="bca"), bca(item, own[a] - own[b]))
    kappa = ag.free_response_kappa(3, 4, 30, n_resamples=999, rng=0)
    deleted = [reference.kappa(6, 0, 30)] * 7 + [reference.kappa(7, 0, 29)] * 30
    assert_close(kappa.confidence_interval(method="bca"), bca(kappa, np.array(deleted)))


def test_percentiles_of_a_batch_against_numpy():
    result = ag.pk(noisy((5, 6))[0], Y, n_resamples=2000, rng=0)
    assert result.n_undefined_resamples.any()
    expected = np.nanquantile(result.bootstrap_distribution, [0.05, 0.95], axis=-1)
    usual = result.status == ag.Status.OK
    assert_close(
        np.array(result.confidence_interval(0.9, "percentile"))[:, usual], expected[:, usual]
    )


def test_the_random_stream_is_pinned():
    options = {"n_resamples": 3, "rng": 2027}
    x, y = np.arange(30) * 7 % 11, np.arange(30) % 3
    found = [
        ag.pk(x, y, **options),
        ag.bsa(x, y, **options),
        ag.pk(x, y, cluster=np.arange(30) // 4, **options),
        ag.pk_table([[300, 100], [20, 5]], outcome="rows", **options),
        ag.free_response_kappa(60, 310, 350, **options),
    ]
    expected = [
        [0.3737201365, 0.2781690141, 0.4806338028],
        [-0.27, -0.1425, -0.4425],
        [0.5212355212, 0.3733333333, 0.2284866469],
        [0.4727106227, 0.4294788696, 0.5179815395],
        [0.6259541985, 0.6337760911, 0.6504217432],
    ]
    assert_close([result.bootstrap_distribution for result in found], expected, 1e-9)


@each_measure
@pytest.mark.parametrize("rows", [50, 9000])
def test_resamples_depend_on_the_order_alone(name, rows):
    x, y = noisy(rows)
    x = (5 * x).astype(int)
    first, *others = (
        MEASURES[name](values, y, n_resamples=20, rng=3).bootstrap_distribution
        for values in (x, x.astype(np.int8), x.astype(np.float32), np.exp(x / 7))
    )
    paired = ag.compare_paired({"y": y, "x": x}, y, measure=name, n_resamples=20, rng=3)
    for other in (*others, paired.results["x"].bootstrap_distribution):
        np.testing.assert_array_equal(other, first)


def test_seeds_and_datasets_share_no_resamples():
    x, y = noisy(3000)
    values = [ag.bsa([x, x], y, n_resamples=20, rng=seed).bootstrap_distribution for seed in (0, 1)]
    assert len(np.unique(values)) > 75
    generator = np.random.default_rng(0)
    first, second = (ag.pk(x, y, n_resamples=20, rng=generator) for _ in range(2))
    assert first == ag.pk(x, y, n_resamples=20, rng=0) != second


def test_nothing_is_resampled_unless_asked():
    result = ag.pk(X, Y)
    assert (
        result.bootstrap_distribution is result.bootstrap_se is result.n_undefined_resamples is None
    )


@pytest.mark.parametrize("method", ["percentile", "bca"])
def test_too_few_resamples_place_no_limit(method):
    few, enough = (ag.pk(*noisy(60), n_resamples=count, rng=0) for count in (1, 400))
    assert np.isnan(few.confidence_interval(0.5, method)).all()
    assert np.isfinite(enough.confidence_interval(method=method)).all()
    assert np.isnan(enough.confidence_interval(0.99999, method)).all()


def test_a_95_percent_interval_takes_39_resamples():
    for count in (38, 39):
        limits = ag.pk(*noisy(60), n_resamples=count, rng=0).confidence_interval(
            method="percentile"
        )
        assert np.isfinite(limits).tolist() == [count == 39] * 2
