"""Every way of ordering and counting rows, on both sides of each switch between them."""

import numpy as np
import pytest
import reference
from samples import MEASURES, assert_close, each_measure, each_rule, noisy
from scipy import stats

import agreement as ag
from agreement._core import SWITCHES


def with_value(x, value):
    x = x.copy()
    x[len(x) // 3] = value
    return x


SHAPES = {
    "normal": lambda x: x,
    "float32": lambda x: x.astype(np.float32),
    "heavy-tailed": lambda x: np.sinh(np.sinh(x / 2)),
    "rounded": lambda x: x.round(1),
    "a few ties": lambda x: (x * len(x)).round() / 3,
    "ties at both ends": lambda x: x.clip(*np.sort(x)[[2, -4]]),
    "small integers": lambda x: (4 * x).astype(np.int16),
    "whole floats": lambda x: (4 * x).round(),
    "small integers but one": lambda x: with_value((4 * x).astype(np.int64), 2**62),
    "all 64 bits": lambda x: with_value((x * 2.0**59).astype(np.int64), -(2**63)),
    "unsigned": lambda x: ((x + 8) * 2.0**59).astype(np.uint64),
    "sorted": np.sort,
    "reversed": lambda x: np.sort(x)[::-1],
    "nearly constant": lambda x: np.where(x > 3.5, x, 1.1),
    "bunched with an outlier": lambda x: with_value(1 + x * 1e-12, 1e300),
    "bunched with an infinity": lambda x: with_value(1 + x * 1e-9, -np.inf),
    "bunches within bunches": lambda x: x.round() + 1e-7 * (3 * x).round() + 1e-14 * x,
}


def assert_matches_counting(name, options, x, y):
    estimate, pseudovalues = reference.by_counting(name, x, y, **options)
    se = pseudovalues.std(ddof=1) / np.sqrt(len(x))
    plain, full = (MEASURES[name](x, y, pseudovalues=wanted, **options) for wanted in (False, True))
    assert_close([plain.estimate, plain.se], [estimate, se], 1e-13)
    assert_close(full.pseudovalues, pseudovalues)
    assert (full.estimate, full.se) == (plain.estimate, plain.se)


@each_rule
@pytest.mark.parametrize("shape", SHAPES)
def test_indicator_shapes_at_every_switch_of_size(name, options, shape):
    for rows in [switch + step for switch in SWITCHES for step in (-1, 0, 1)]:
        x, y = noisy(rows, seed=rows)
        assert_matches_counting(name, options, SHAPES[shape](x), y)


@pytest.mark.parametrize("shape", SHAPES)
def test_long_indicators(shape):
    x, y = noisy(300_001, 3)
    assert_matches_counting("pk", {}, SHAPES[shape](x), y)


@each_measure
@pytest.mark.parametrize("levels", [2, 8, 9, 16, 17, 256, 257])
@pytest.mark.parametrize("rows", [600, 33_000])
def test_numbers_of_levels(name, levels, rows):
    x, y = noisy(rows, levels)
    assert_matches_counting(name, {}, x.round(1), y)


@each_measure
@pytest.mark.parametrize("rows", [50, 40_000])
@pytest.mark.parametrize(
    "values",
    [
        [0.0, 1.0, 2.0, 3.0],
        [-1.5, -0.5, 0.0, 4.0],
        [0.1, 0.2, 0.3, 0.7],
        [-7, 0, 1, 30],
        [-(2**63), -1, 2**53, 2**53 + 1],
        [-np.inf, 0, 5e-324, np.inf],
    ],
    ids=str,
)
def test_only_the_order_of_the_levels_matters(name, rows, values):
    x, y = noisy(rows)
    assert MEASURES[name](x, np.array(values)[y]) == MEASURES[name](x, y)


@pytest.mark.parametrize("rows", [4097, 65_537, 200_000])
@pytest.mark.parametrize("decimals", [2, 12])
def test_continuous_outcomes_against_scipy_kendalltau(rows, decimals):
    x, y = np.random.default_rng(rows).normal(size=(2, rows)).cumsum(axis=0).round(decimals)
    result = ag.pk(x, y)
    assert_close(result.pairs.tau_b, stats.kendalltau(x, y).statistic)
    swapped = ag.pk(y, x).pairs
    assert (swapped.concordant, swapped.tied_outcome) == (
        result.pairs.concordant,
        result.pairs.tied_indicator,
    )


@pytest.mark.parametrize("rows_each", [1, 8])
def test_clusters_of_a_long_outcome_without_ties(rows_each):
    """Weights of 1 take the general way. In perfect order, the clusters alone set the limit."""
    y = np.random.default_rng(0).normal(size=20_001)
    cluster = np.arange(len(y)) // rows_each
    plain, weighted = (ag.pk(y, y, cluster=cluster, weights=own) for own in (None, 0 * y + 1))
    assert plain.confidence_interval().low < 1
    assert_close(plain.confidence_interval(), weighted.confidence_interval())
    assert plain._confined_share == weighted._confined_share == (rows_each == 1)


def test_continuous_outcome_pseudovalues():
    x, y = np.random.default_rng(0).normal(size=(2, 6200)).cumsum(axis=0)
    assert_matches_counting("pk", {}, x, y)


@each_rule
def test_long_clustered_input_against_deleting_clusters(name, options):
    x, y = noisy(70_000)
    cluster = np.random.default_rng(0).integers(0, 6, len(x))
    x = x.round(2)
    expected, se = reference.jackknife(
        lambda x, y: reference.by_counting(name, x, y, **options)[0], (x, y), cluster
    )
    result = MEASURES[name](x, y, cluster=cluster, pseudovalues=True, **options)
    assert_close([result.se, *result.pseudovalues], [se, *expected])


@each_measure
@pytest.mark.parametrize(
    ("rows", "levels"), [(10**6, 3000), (20_000, 2000), (600_000, 2), (9000, 30)]
)
@pytest.mark.parametrize("noise", [0.1, 0.001])
def test_no_real_spread_is_taken_for_rounding(name, rows, levels, noise):
    y, cluster = np.arange(rows) % levels, np.arange(rows) // levels % 3
    x = y + np.random.default_rng(0).normal(0, max(noise * levels, 0.25), rows)
    deleted = [MEASURES[name](x[cluster != own], y[cluster != own]) for own in range(3)]
    se = np.sqrt(2 * np.var([result.estimate for result in deleted]))
    assert min(result.se for result in deleted) > 0
    assert MEASURES[name](x, y, cluster=cluster).se == pytest.approx(se, rel=1e-4)


@pytest.mark.parametrize(("levels", "size"), [(2, 1), (5, 2), (5, 4), (40, 12), (700, 30)])
@pytest.mark.parametrize("decimals", [0, 9])
def test_small_clusters_of_bsa_against_deleting_them(levels, size, decimals):
    x, y = noisy(40_000, levels)
    x, cluster = x.round(decimals), np.random.default_rng(0).permutation(len(x)) // size
    found, other = (ag.bsa(x, y, cluster=cluster, pseudovalues=True, workers=own) for own in (1, 3))
    assert found == other
    count = found.n_clusters
    for own in range(0, count, count // 7):
        deleted = ag.bsa(x[cluster != own], y[cluster != own]).estimate
        assert_close(found.pseudovalues[own], count * found.estimate - (count - 1) * deleted, 1e-9)
    # Weights take the pass for every eight levels.
    dense = ag.bsa(x, y, cluster=cluster, pseudovalues=True, weights=np.ones(len(x)))
    assert_close(found.pseudovalues, dense.pseudovalues, 1e-8)
    assert ag.bsa(y, y, cluster=cluster).se == ag.bsa(0 * y, y, cluster=cluster).se == 0


@each_rule
@pytest.mark.parametrize("rows", [45_000, 200_000])
def test_very_long_groups_of_ties(name, options, rows):
    x, y = noisy(rows, 5)
    for saturated in (x.clip(1.2, 2.1), np.maximum(x, 3.3), np.where(abs(x - 2) < 2, 2.1, x)):
        assert_matches_counting(name, options, saturated, y)
        assert (
            len({MEASURES[name](saturated, y, workers=own, **options).se for own in (1, 2, 7)}) == 1
        )
        expected = stats.kendalltau(saturated, y)
        assert_close(ag.pk(saturated, y).pairs.tau_b, expected.statistic)
    noise = np.random.default_rng(0).normal(size=rows).clip(0.5)
    assert_close(
        ag.pk(noise, y).test(method="independence").pvalue, stats.kendalltau(noise, y).pvalue, 1e-9
    )
