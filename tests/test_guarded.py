"""The default interval against its formulas, and the test of independence against permutations."""

import itertools

import numpy as np
import pytest
import reference
from hypothesis import assume, given
from hypothesis import strategies as st
from samples import (
    MEASURES,
    TABLES,
    allow_undefined,
    assert_close,
    clustered_datasets,
    datasets,
    each_measure,
    each_rule,
    noisy,
)
from scipy import stats

import agreement as ag

pytestmark = allow_undefined
LEVELS = st.sampled_from([0.01, 0.5, 0.95, 0.9999])


def test_known_values():
    smith = ag.pk_table(
        [[2, 3, 2, 0, 1, 0], [0, 1, 0, 5, 0, 0], [0, 0, 2, 0, 3, 5]], outcome="rows"
    )
    assert_close(
        [*smith.confidence_interval(), smith.test().pvalue], [0.6407169, 0.9564609, 0.0033394], 1e-7
    )
    flag = ag.pk(np.arange(1000) < 48, np.arange(1000) >= 950)
    assert_close(flag.confidence_interval(), [0.4233621, 0.5268926], 5e-8)
    assert_close(flag.test().pvalue, 0.33888, 5e-6)


@each_rule
@given(clustered_datasets(), st.booleans())
def test_against_the_formulas(name, options, data, clustered):
    x, y, cluster = *data[:2], data[2] if clustered else None
    result = MEASURES[name](x, y, cluster=cluster, **options)
    assume(result.status < ag.Status.NO_SE)
    least = -1 if name == "bsa" else 0
    e, j = ((value - least) / (1 - least) for value in (result.estimate, result.jackknife_estimate))
    w = reference.unit_share(reference.row_stakes(name, y), cluster)
    row = reference.unit_share(reference.row_stakes(name, y))
    rest = result.se / (1 - least), w, row, reference.tie_share(x), stats.t.ppf(0.975, result.df)
    limits = np.array(
        [reference.guarded_low(e, j, *rest), 1 - reference.guarded_low(1 - e, 1 - j, *rest)]
    )
    assert_close(result.confidence_interval(), least + (1 - least) * limits, 1e-8)


def test_kappa_against_the_formulas():
    single, both = np.random.default_rng(0).integers(1, 9, (2, 12))
    result = ag.free_response_kappa(single, 0 * both, both, cluster=range(12))
    w = reference.unit_share(np.ones(result.n), np.arange(12).repeat(single + both), total=1)
    p, s = both.sum() / result.n, 2 * result.se / (2 - result.estimate) ** 2
    low, rest = (
        reference.wilson_low(
            own - w * own / 2, s**2 + (w * own) ** 2 / 2, stats.t.ppf(0.975, result.df)
        )
        for own in (p, 1 - p)
    )
    assert_close(
        result.confidence_interval(), [2 * low / (1 + low), 2 * (1 - rest) / (2 - rest)], 1e-9
    )


def results_of(name, x, y, cluster, **options):
    """The result with its range, and its difference from another indicator's."""
    both = ag.compare_paired({"x": x, "z": x[::-1]}, y, measure=name, cluster=cluster, **options)
    width = 2 if name == "bsa" else 1
    return [(both.results["x"], 1 - width, 1), (both.differences["x", "z"], -width, width)]


def assert_coherent(result, least, most, level, place):
    low, high = result.confidence_interval(level)
    assert least <= low <= result.estimate <= high <= most
    assert low < high
    for null in (least + place * (most - least), least, most, result.estimate):
        if null in (least, most) or min(abs(null - low), abs(null - high)) > 1e-9:
            assert (result.test(null).pvalue < 1 - level) == (not low <= null <= high)


@each_measure
@given(clustered_datasets(), st.booleans(), LEVELS, st.floats(0, 1))
def test_interval_and_test_agree_and_mirror(name, data, clustered, level, place):
    x, y, cluster = *data[:2], data[2] if clustered else None
    forwards, backwards = (
        results_of(name, x, y, cluster),
        results_of(name, x, y, cluster, direction="decreasing"),
    )
    assume(forwards[0][0].status < ag.Status.NO_SE)
    for (result, least, most), (mirrored, _, _) in zip(forwards, backwards, strict=True):
        assert_coherent(result, least, most, level, place)
        limits = np.array(mirrored.confidence_interval(level))
        assert_close(result.confidence_interval(level), least + most - limits[::-1], 1e-8)


@given(
    st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)).filter(any), min_size=2),
    LEVELS,
    st.floats(0, 1),
)
def test_interval_and_test_of_kappa_agree(patients, level, place):
    single, both = np.transpose(patients)
    result = ag.free_response_kappa(single, 0 * both, both, cluster=range(len(both)))
    assert_coherent(result, 0, 1, level, place)


def test_a_large_batch_equals_its_parts():
    x, y = noisy((3, 7000, 12), 2)
    parts = [ag.pk(own, outcome).confidence_interval() for own, outcome in zip(x, y, strict=True)]
    np.testing.assert_array_equal(ag.pk(x, y).confidence_interval(), np.swapaxes(parts, 0, 1))


@each_measure
@pytest.mark.parametrize("sizes", [(95, 5), (10, 10), (60, 60), (5, 5, 5), (30, 4, 30, 9)], ids=str)
def test_a_perfect_indicator_is_no_cliff(name, sizes):
    y = np.repeat(range(len(sizes)), sizes)
    swapped = np.arange(len(y))
    swapped[sizes[0] - 1 : sizes[0] + 1] = sizes[0], sizes[0] - 1
    perfect, nearly = (
        np.ptp(MEASURES[name](x, y).confidence_interval()) for x in (np.arange(len(y)), swapped)
    )
    assert perfect <= 1.05 * nearly


def test_screening_finds_signal_and_not_noise():
    rng, y = np.random.default_rng(0), np.arange(1000) >= 950
    flags = rng.random((20_000, 1000)) < np.geomspace(0.005, 0.3, 20_000)[:, None]
    assert np.sum(ag.pk(flags, y).test().pvalue < 0.05 / 20_000) <= 2
    y = np.arange(120) // 60
    strong = ag.pk(rng.normal(size=(2000, 120)) + y * np.linspace(1.5, 7, 2000)[:, None], y)
    assert strong.test().pvalue[strong.estimate > 0.9].max() < 1e-8


@given(datasets(most_rows=200))
def test_independence_against_kendalls_test(data):
    x, y = data
    assume(len(x) > 2 and np.ptp(x))
    expected = stats.kendalltau(x, y, method="asymptotic").pvalue
    assert_close(ag.pk(x, y).test(method="independence").pvalue / expected, 1, 1e-8)


@each_measure
@pytest.mark.parametrize("x", [[1, 2, 3, 4, 5, 7, 6], [0, 0, 1, 1, 1, 2, 1], [0, 0, 0, 0, 0, 0, 1]])
def test_independence_against_all_permutations(name, x):
    y = np.array([0, 0, 0, 1, 2, 2, 3])
    statistic = reference.measure(name, y)
    values = [statistic(np.array(order), y) for order in set(itertools.permutations(x))]
    z = (statistic(np.array(x), y) - np.mean(values)) / np.std(values)
    table = stats.contingency.crosstab(y, x).count
    for result in (MEASURES[name](x, y), TABLES[name](table, outcome="rows")):
        assert_close(
            result.test(alternative="greater", method="independence"), (z, np.inf, stats.norm.sf(z))
        )


@each_measure
def test_a_constant_indicator_is_independent(name):
    assert MEASURES[name]([1] * 7, [0, 0, 0, 1, 1, 2, 2]).test(method="independence").pvalue == 1
