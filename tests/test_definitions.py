"""P_K and BSA against their definitions, and against SciPy."""

import numpy as np
import pytest
import reference
from hypothesis import given, settings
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


def assert_is_literal_jackknife(name, options, x, y, cluster=None):
    statistic = reference.measure(name, y, **options)
    pseudovalues, se = reference.jackknife(statistic, (x, y), cluster)
    result = MEASURES[name](x, y, cluster=cluster, pseudovalues=True, **options)
    assert_close(result.estimate, statistic(x, y))
    assert_close(result.pseudovalues, pseudovalues)
    assert_close([result.se, result.jackknife_estimate], [se, pseudovalues.mean()])
    assert result.df == reference.satterthwaite(name, y, cluster)
    assert result.status.name == ("NO_SE" if np.isnan(se) else "OK" if se > 1e-12 else "DEGENERATE")
    assert (result.n, result.n_levels) == (len(x), len(set(y)))


@each_rule
@given(datasets(most_rows=30))
def test_rows_against_literal_deletion(name, options, data):
    assert_is_literal_jackknife(name, options, *data)


@each_rule
@given(clustered_datasets())
def test_clusters_against_literal_deletion(name, options, data):
    assert_is_literal_jackknife(name, options, *data)


@each_rule
@pytest.mark.parametrize("levels", [7, 8, 9, 16, 17, 20])
def test_clusters_with_many_levels_against_literal_deletion(name, options, levels):
    x, y = noisy(200, levels)
    cluster = np.random.default_rng(1).integers(0, 9, 200)
    assert_is_literal_jackknife(name, options, x.round(), y, cluster)


@each_rule
@given(datasets())
def test_one_row_per_cluster_is_no_clusters(name, options, data):
    x, y = data
    rows = MEASURES[name](x, y, pseudovalues=True, **options)
    clusters = MEASURES[name](x, y, cluster=np.arange(len(x)), pseudovalues=True, **options)
    assert (clusters.estimate, clusters.status) == (rows.estimate, rows.status)
    assert_close([clusters.se, *clusters.pseudovalues], [rows.se, *rows.pseudovalues])
    # Only clusters have Kish's cap, which can bind where levels have a single row.
    if np.unique(y, return_counts=True)[1].min() > 1:
        assert clusters.df == rows.df
        assert_close(clusters.confidence_interval(), rows.confidence_interval(), 1e-9)


@given(datasets(most_rows=400))
def test_pair_counts_and_asymptotic_errors_against_all_pairs(data):
    result = ag.pk(*data)
    pairs = result.pairs
    c, d, tx, ty, both = reference.pair_counts(*data)
    assert pairs == ag.Pairs(c, d, tx, ty, both)
    assert_close([result.se1, result.se0], reference.pk_asymptotic_ses(*data))
    if c + d:
        assert_close(
            [pairs.gamma, pairs.wilson_e], [(c - d) / (c + d), (c - d) / (c + d + tx + ty)]
        )


@settings(max_examples=30)
@given(st.lists(st.integers(1, 4), min_size=2, max_size=4), st.integers(0, 2**32))
def test_bsa_against_pengs_enumeration(sizes, seed):
    y = np.repeat(np.arange(len(sizes)), sizes)
    x = y + np.random.default_rng(seed).normal(size=len(y))
    for ties in ("half", "strict"):
        assert_close(ag.bsa(x, y, ties=ties).estimate, reference.peng(x, y))


@each_rule
def test_the_counting_reference_against_literal_deletion(name, options):
    x, y = noisy(40)
    estimate, pseudovalues = reference.by_counting(name, x.round(), y, **options)
    statistic = reference.measure(name, y, **options)
    assert_close(estimate, statistic(x.round(), y))
    assert_close(pseudovalues, reference.jackknife(statistic, (x.round(), y))[0])


@pytest.mark.parametrize("seed", range(5))
def test_against_scipy_somersd_and_kendalltau(seed):
    x, y = noisy(60, seed=seed)
    x = (x + np.random.default_rng(seed).normal(0, 3, 60)).round()
    result, somers = ag.pk(x, y), stats.somersd(y, x)
    assert_close(result.kim_d, somers.statistic)
    assert_close(2 * stats.norm.sf(abs(result.estimate - 0.5) / result.se0) / somers.pvalue, 1)
    assert_close(result.pairs.somers_d_yx, stats.somersd(x, y).statistic)
    assert_close(result.pairs.tau_b, stats.kendalltau(x, y).statistic)


@pytest.mark.parametrize("rows", [11, 500, 50_000])
def test_two_levels_against_mann_whitney(rows):
    x, y = noisy(rows, 2)
    high, low = x.round(1)[y == 1], x.round(1)[y == 0]
    expected = stats.mannwhitneyu(high, low).statistic / (len(high) * len(low))
    assert_close(ag.pk(x.round(1), y).estimate, expected)
    assert_close(ag.bsa(x.round(1), y).estimate, 2 * expected - 1)


@each_rule
@given(datasets(), st.sampled_from(["increasing", "decreasing"]))
def test_a_table_equals_its_rows(name, options, data, direction):
    table = stats.contingency.crosstab(data[1], data[0]).count
    rows = MEASURES[name](*data, direction=direction, **options)
    for counts, outcome in ((table, "rows"), (table.T, "columns")):
        cells = TABLES[name](counts, outcome=outcome, direction=direction, **options)
        for field in ("estimate", "df", "n", "n_levels", "status", "direction"):
            assert getattr(cells, field) == getattr(rows, field)
        assert_close([cells.se, cells.jackknife_estimate], [rows.se, rows.jackknife_estimate])
        if name == "pk":
            assert cells.pairs == rows.pairs
            assert_close([cells.se1, cells.se0], [rows.se1, rows.se0])


@each_rule
@given(datasets())
def test_decreasing_is_the_negated_indicator(name, options, data):
    x, y = data
    declared = MEASURES[name](x, y, direction="decreasing", **options)
    negated = MEASURES[name](-x, y, **options)
    np.testing.assert_equal([declared.estimate, declared.se], [negated.estimate, negated.se])


@each_measure
def test_exact_zeros_survive_large_and_uneven_clusters(name):
    y = np.repeat([0, 1, 2], [7001, 11003, 13007])
    cluster = np.minimum(np.arange(len(y)) % 997, 2)
    for x, expected in (
        (y, 1),
        (-y, 0 if name == "pk" else -1),
        (0 * y, 0.5 if name == "pk" else 0),
    ):
        result = MEASURES[name](x, y, cluster=cluster)
        assert (result.estimate, result.jackknife_estimate, result.se) == (expected, expected, 0)
