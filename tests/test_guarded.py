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
        [*smith.confidence_interval(), smith.test().pvalue], [0.646109, 0.958821, 0.0061246], 5e-7
    )
    assert smith.confidence_interval() == smith.confidence_interval(method="logit")
    flag = ag.pk(np.arange(1000) < 48, np.arange(1000) >= 950)
    assert_close(
        [*flag.confidence_interval(), flag.test().pvalue], [0.447640, 0.501833, 0.061234], 5e-7
    )
    perfect = ag.pk(range(20), np.arange(20) // 10)
    assert_close(perfect.confidence_interval(), [0.850213, 1], 5e-7)
    assert_close(perfect.test().pvalue, 4.54e-5, 5e-8)


@each_rule
@given(clustered_datasets(), st.booleans())
def test_against_the_formulas(name, options, data, clustered):
    x, y, cluster = *data[:2], data[2] if clustered else None
    result = MEASURES[name](x, y, cluster=cluster, **options)
    assume(result.status < ag.Status.NO_SE)
    least, width = (-1, 2) if name == "bsa" else (0, 1)
    pseudovalues, se = reference.jackknife(reference.measure(name, y, **options), (x, y), cluster)
    limits = reference.guarded_limits(
        (result.estimate - least) / width,
        se / width * (se > 1e-12),
        reference.satterthwaite(name, y, cluster),
        *reference.step_shares(name, y, cluster),
        reference.skew_step(pseudovalues) / width,
    )
    assert_close(result.confidence_interval(), least + width * limits, 1e-8)


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 30)).filter(any), min_size=2))
def test_kappa_against_the_formulas(patients):
    single, both = np.transpose(patients)
    result = ag.free_response_kappa(single, 0 * both, both, cluster=range(len(both)))
    pseudovalues, se = reference.jackknife(reference.kappa, (single, 0 * both, both))
    p, w = (
        both.sum() / result.n,
        max(1 / result.n, reference.typical_share(single + both, total=1) / 3),
    )
    b = reference.skew_step(pseudovalues) * (1 + p) ** 2 / 2
    ends = np.clip(p + np.log(20) * np.array([-max(w * p, -b), max(w * (1 - p), b)]), 0, 1)
    limits = [
        *2 * ends / (1 + ends),
        *reference.logit_limits(result.estimate, se * (se > 1e-12), result.df),
    ]
    assert_close(result.confidence_interval(), [min(limits), max(limits)], 1e-8)


@each_measure
@given(datasets(), st.integers(2, 20))
def test_copies_of_a_patients_only_row_change_nothing(name, data, copies):
    x, y = data
    pairs = [
        ag.compare_paired(
            {"x": x.repeat(times), "z": x[::-1].repeat(times)},
            y.repeat(times),
            measure=name,
            cluster=np.arange(len(y)).repeat(times),
        )
        for times in (1, copies)
    ]
    for once, often in (
        [pair.results["x"] for pair in pairs],
        [pair.differences["x", "z"] for pair in pairs],
    ):
        assert_close(often.confidence_interval(), once.confidence_interval(), 1e-9)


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
    tests = [ag.pk(own, outcome).test() for own, outcome in zip(x, y, strict=True)]
    np.testing.assert_array_equal(ag.pk(x, y).test(), np.swapaxes(tests, 0, 1))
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
    # The logit's p-value stops falling near 1, so the strongest need the test of independence.
    assert strong.test().pvalue[strong.estimate > 0.9].max() < 1e-4
    assert strong.test(method="independence").pvalue[strong.estimate > 0.9].max() < 1e-8


def test_screening_rare_flags_against_rare_cases_discovers_nothing():
    flags, y = np.random.default_rng(0).random((20, 2000, 150)) < 0.02, np.arange(150) < 15
    least = ag.pk(flags, y).test(method="independence").pvalue.min(axis=-1)
    assert np.sum(least < 0.05 / 2000) <= 2


@given(datasets(most_rows=200))
def test_independence_against_kendalls_test(data):
    x, y = data
    assume(len(x) > 2 and np.ptp(x))
    expected = stats.kendalltau(x, y, method="asymptotic").pvalue
    assert_close(
        2 * stats.norm.sf(abs(ag.pk(x, y).test(method="independence").statistic)) / expected,
        1,
        1e-8,
    )
    untied = stats.rankdata(x, "ordinal")
    expected = stats.kendalltau(untied, y, method="asymptotic").pvalue
    assert_close(ag.pk(untied, y).test(method="independence").pvalue / expected, 1, 1e-8)


@each_measure
@pytest.mark.parametrize("x", [[1, 2, 3, 4, 5, 7, 6], [0, 0, 1, 1, 1, 2, 1], [0, 0, 0, 0, 0, 0, 1]])
def test_independence_against_all_permutations(name, x):
    y = np.array([0, 0, 0, 1, 2, 2, 3])
    statistic = reference.measure(name, y)
    values = [statistic(np.array(order), y) for order in set(itertools.permutations(x))]
    z = (statistic(np.array(x), y) - np.mean(values)) / np.std(values)
    table = stats.contingency.crosstab(y, x).count
    for result in (MEASURES[name](x, y), TABLES[name](table, outcome="rows")):
        assert_close(result.test(method="independence")[:2], (z, np.inf))


@each_measure
@pytest.mark.parametrize(
    "sizes", [(135, 15), (75, 75), (990, 10), (8, 184, 8), (100, 30, 6)], ids=str
)
@pytest.mark.parametrize("flags", [1, 3, 8, 20, 60])
def test_independence_holds_its_size_far_in_the_tail(name, sizes, flags):
    """Against the exact distribution of so many flags over the levels."""
    heads = itertools.product(*(range(min(size, flags) + 1) for size in sizes[1:]))
    flagged = np.array([(flags - sum(rest), *rest) for rest in heads if sum(rest) <= flags])
    flagged = flagged[flagged[:, 0] <= sizes[0]]
    chances = stats.multivariate_hypergeom.pmf(flagged, sizes, flags)
    results = TABLES[name](np.stack([sizes - flagged, flagged], -1), outcome="rows")
    pvalues = results.test(method="independence").pvalue
    for level in (0.05, 0.01, 1e-3, 1e-4, 1e-5, 1e-6):
        # Without skewness there is no continuity correction, and a lattice can overshoot.
        assert chances[pvalues <= level].sum() <= 1.5 * level


@each_measure
def test_a_constant_indicator_is_independent(name):
    assert MEASURES[name]([1] * 7, [0, 0, 0, 1, 1, 2, 2]).test(method="independence").pvalue == 1
