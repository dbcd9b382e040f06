"""Paired and independent comparisons against literal jackknives and SciPy."""

import itertools
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import reference
from samples import MEASURES, X, Y, assert_close, each_measure, each_rule, noisy
from scipy import stats

import agreement as ag

x, y = noisy(48)
THREE = {"a": x, "b": (x + noisy(48, seed=1)[0]).round(), "c": x + noisy(48, seed=2)[0] / 2}


@each_rule
@pytest.mark.parametrize("cluster", [None, np.arange(48) % 11])
def test_paired_against_literal_pseudovalues(name, options, cluster):
    comparison = ag.compare_paired(THREE, y, measure=name, cluster=cluster, **options)
    statistic = reference.measure(name, y, **options)
    pseudovalues = np.array(
        [reference.jackknife(statistic, (v, y), cluster)[0] for v in THREE.values()]
    )
    units, df = pseudovalues.shape[1], comparison.results["a"].df
    assert_close(comparison.covariance, np.cov(pseudovalues) / units)
    for key, values in THREE.items():
        assert comparison.results[key] == MEASURES[name](values, y, cluster=cluster, **options)
    for first, second in ((0, 1), (2, 1)):
        difference = comparison.differences["abc"[first], "abc"[second]]
        expected = stats.ttest_rel(pseudovalues[first], pseudovalues[second])
        assert_close(difference.test(method="t"), (expected.statistic, units - 1, expected.pvalue))
        assert_close(
            difference.test(method="t-adjusted").pvalue, 2 * stats.t.sf(abs(expected.statistic), df)
        )

    width, shares = 1 + (name == "bsa"), reference.step_shares(name, y, cluster)
    terms = {
        key: (
            1 - (1 - result.estimate) / width,
            result.se / width,
            *shares,
            reference.tie_share(THREE[key]),
        )
        for key, result in comparison.results.items()
    }
    for (a, b), null in itertools.product(itertools.permutations("abc", 2), (0, 0.1, 0.2, 0.5)):
        difference = comparison.differences[a, b]
        skew = reference.skew_step(pseudovalues["abc".index(a)] - pseudovalues["abc".index(b)])
        expected = reference.guarded_pvalue(
            terms[a], terms[b], difference.se / width, skew / width, df, null / width
        )
        assert_close(difference.test(null).pvalue / expected, 1, 1e-9)

    usual = ag.compare_paired(
        THREE, y, measure=name, cluster=cluster, method="t-adjusted", **options
    )
    contrasts = np.diff(pseudovalues, axis=0)
    means = contrasts.mean(axis=1)
    f = means @ np.linalg.solve(np.cov(contrasts) / units, means) * (df - 1) / (2 * df)
    assert usual.overall.df == comparison.overall.df == (2, df - 1)
    assert_close(usual.overall[::2], (f, stats.f.sf(f, 2, df - 1)))


def test_smiths_paired_test():
    test = (
        ag.compare_paired({"a": X, "b": [1, 2, 3, 4, 6, 5]}, Y)
        .differences["a", "b"]
        .test(method="t")
    )
    assert_close(test, (-1.2649111, 5, 0.2616518), 1e-7)


@each_measure
@pytest.mark.parametrize("clustered", [False, True])
def test_an_indicator_against_itself(name, clustered):
    x, y = noisy(5003, 3)
    x = (5 * x).round()
    indicators = {"x": x, "same": np.exp(x / 3), "negated": -x}
    cluster = np.arange(5003) % 17 if clustered else None
    comparison = ag.compare_paired(
        indicators, y, measure=name, cluster=cluster, direction={"negated": "decreasing"}
    )
    for difference in comparison.differences.values():
        assert (difference.estimate, difference.se, difference.test().pvalue) == (0, 0, 1)
        assert difference.status == ag.Status.DEGENERATE
    assert comparison.overall.pvalue == 1


def holm(pvalues):
    ranked = sorted(pvalues)
    return [
        min(1, max((len(ranked) - at) * q for at, q in enumerate(ranked) if q <= p))
        for p in pvalues
    ]


@pytest.mark.parametrize(
    ("adjust", "rule"),
    [
        ("holm", holm),
        ("bonferroni", lambda ps: np.minimum(1, len(ps) * np.array(ps))),
        (None, list),
    ],
)
def test_adjustment(adjust, rule):
    comparison = ag.compare_paired(THREE | {"d": x[::-1]}, y, adjust=adjust)
    differences, results = comparison.differences.values(), comparison.results.values()
    assert len(differences) == 6
    assert_close(
        [d.adjusted_pvalue for d in differences], rule([d.test().pvalue for d in differences])
    )
    assert_close(
        list(comparison.adjusted_pvalues.values()), rule([r.test().pvalue for r in results])
    )


def test_the_overall_test_of_few_or_equal_indicators():
    pair = ag.compare_paired({"a": x, "b": THREE["b"]}, y)
    assert_close(pair.overall.pvalue, pair.differences["a", "b"].test().pvalue)
    assert ag.compare_paired({"a": x, "again": x, "and again": x}, y).overall.pvalue == 1
    assert ag.compare_paired({"perfect": y, "constant": 0 * y, "a": x}, y).overall.pvalue < 1e-6
    few = ag.compare_paired(THREE, y, cluster=np.arange(48) % 2)
    assert few.overall.pvalue == min(item.adjusted_pvalue for item in few.differences.values())
    assert np.isnan(ag.compare_paired({"a": x}, y).overall.pvalue)


@each_measure
def test_a_paired_batch_equals_its_single_calls(name):
    batch = {key: noisy((2, 3, 48), seed=seed)[0] + y for seed, key in enumerate("ab")} | {"c": x}
    whole = ag.compare_paired(batch, y, measure=name)
    for place in np.ndindex(2, 3):
        single = ag.compare_paired(
            {"a": batch["a"][place], "b": batch["b"][place], "c": x}, y, measure=name
        )
        assert_close(whole.covariance[place], single.covariance)
        assert_close(whole.overall.pvalue[place], single.overall.pvalue)
        assert_close(whole.adjusted_pvalues["b"][place], single.adjusted_pvalues["b"])
        assert_close(
            whole.differences["c", "a"].adjusted_pvalue[place],
            single.differences["c", "a"].adjusted_pvalue,
        )


def test_omitting_keeps_the_same_rows_for_all():
    gaps = {
        key: np.where(np.arange(48) == at, np.nan, v) for at, (key, v) in enumerate(THREE.items())
    }
    complete = {key: values[3:] for key, values in THREE.items()}
    assert ag.compare_paired(gaps, y, nan_policy="omit") == ag.compare_paired(complete, y[3:])
    with pytest.raises(ag.InputError, match=r"indicators\['a'\] is missing at row 0"):
        ag.compare_paired(gaps, y)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch])
def test_indicators_as_a_data_frame(frame):
    assert ag.compare_paired(frame(THREE), y) == ag.compare_paired(THREE, y)


def test_the_table_shows_every_indicator_and_pair():
    comparison = ag.compare_paired(THREE, y, n_resamples=200, rng=0)
    lines = {line.split("  ")[0]: line for line in str(comparison).splitlines()}
    assert {"a", "b", "c", "a - b", "a - c", "b - c"} < set(lines)
    difference = comparison.differences["a", "c"]
    for number in (
        difference.estimate,
        difference.adjusted_pvalue,
        difference.bootstrap_se,
        *difference.confidence_interval(),
    ):
        assert f"{number:.3f}" in lines["a - c"]


@pytest.mark.parametrize(
    ("indicators", "options", "message"),
    [
        ({"a": X, "b": X[:5]}, {}, r"indicators\['b'\] has 5 rows"),
        ({}, {}, "indicators is empty"),
        ({"a": X}, {"direction": {"A": "decreasing"}}, "direction names 'A'"),
        ({"a": X}, {"direction": {"a": "down"}}, "direction is 'down'"),
        ({"a": X}, {"ties": "strict"}, "measure='bsa'"),
        ({"a": X}, {"adjust": "sidak"}, "adjust is 'sidak'"),
        ({"a": X}, {"measure": "kappa"}, "measure is 'kappa'"),
    ],
)
def test_bad_paired_input(indicators, options, message):
    with pytest.raises(ag.InputError, match=message):
        ag.compare_paired(indicators, Y, **options)


@each_measure
def test_independent_groups_against_scipy(name):
    first, second = (
        MEASURES[name](*noisy(rows, seed=rows), pseudovalues=True) for rows in (24, 90)
    )
    pooled = stats.ttest_ind(first.pseudovalues, second.pseudovalues)
    assert_close(
        ag.compare_independent(first, second, method="pooled").test(method="t-adjusted"),
        (pooled.statistic, 112, pooled.pvalue),
    )
    t = stats.ttest_ind(first.pseudovalues, second.pseudovalues, equal_var=False).statistic
    df = (first.se**2 + second.se**2) ** 2 / (first.se**4 / first.df + second.se**4 / second.df)
    welch = ag.compare_independent(first, second)
    assert_close(welch.test(method="t-adjusted"), (t, df, 2 * stats.t.sf(abs(t), df)))
    assert_close(
        ag.compare_independent(first, second, method="normal").test(method="t-adjusted").pvalue,
        2 * stats.norm.sf(abs(t)),
    )
    assert (welch.estimate, welch.n) == (first.estimate - second.estimate, 114)


def test_independent_kappas_and_batches():
    first, second = ag.free_response_kappa([5, 20], 4, 30), ag.free_response_kappa(9, 9, 9)
    z = (first.estimate - second.estimate) / np.hypot(first.se, second.se)
    assert_close(
        ag.compare_independent(first, second).test(method="t-adjusted").pvalue,
        2 * stats.norm.sf(abs(z)),
    )


def test_a_degenerate_group_takes_the_conservative_rule_with_the_fewer_comparisons():
    difference = ag.compare_independent(ag.pk(range(20), [0] * 10 + [1] * 10), ag.pk(X, Y))
    unit, shrink = (1 + 1 / 6) / 2, 0.025 ** (1 / 3)
    assert difference.status == ag.Status.DEGENERATE
    assert_close(
        difference.confidence_interval(method="t-adjusted"),
        (2 * unit * shrink - 1, 1 - 2 * (1 - unit) * shrink),
    )


@pytest.mark.parametrize(
    ("first", "second", "method", "message"),
    [
        (ag.pk(X, Y), ag.bsa(X, Y), "welch", "one measure"),
        (ag.bsa(X, Y), ag.bsa(X, Y, ties="strict"), "welch", "ties="),
        (ag.bsa(X, Y), ag.bsa(x, y), "welch", "3 levels but second 4"),
        (
            ag.free_response_kappa(1, 2, 3),
            ag.free_response_kappa(1, 2, 3),
            "pooled",
            "without clusters",
        ),
        (ag.pk([X] * 2, Y), ag.pk([X] * 3, Y), "welch", "do not broadcast"),
        (ag.pk(X, Y), ag.pk(X, Y), "exact", "method is 'exact'"),
    ],
)
def test_groups_that_cannot_be_compared(first, second, method, message):
    with pytest.raises(ag.InputError, match=message):
        ag.compare_independent(first, second, method=method)


def test_bsa_on_other_levels_is_another_measure():
    with pytest.raises(ag.InputError, match="the levels 1, 2, 3 but second 5, 6, 7"):
        ag.compare_independent(ag.bsa(X, np.add(Y, 1)), ag.bsa(X, np.add(Y, 5)))
    table = ag.bsa_table([[2, 1], [1, 1], [1, 2]], outcome="rows")
    assert ag.compare_independent(ag.bsa(X, np.add(Y, 5)), table).n == 14


def test_groups_that_share_labels_are_warned_of():
    first, same, other = (ag.pk(x, y, cluster=np.arange(48) % 6 + start) for start in (0, 4, 6))
    with pytest.warns(
        UserWarning, match="share 2 cluster labels.*use compare, or relabel"
    ) as caught:
        found = ag.compare_independent(first, same)
    assert caught[0].filename == __file__
    assert found == ag.compare_independent(first, other)


def test_one_pair_of_many_takes_little_memory():
    indicators = dict(enumerate(noisy((300, 48))[0]))
    comparison = ag.compare_paired(indicators, y, n_resamples=2000, rng=0)
    comparison.results[0].test()
    tracemalloc.start()
    found, peak = comparison.differences[7, 3], tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (
        found.se == ag.compare_paired({3: indicators[3], 7: indicators[7]}, y).differences[7, 3].se
    )
    all_resamples = len(comparison.differences) * found.bootstrap_distribution.nbytes
    assert peak < all_resamples / 20
