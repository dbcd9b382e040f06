"""Intervals, the tests that invert them, and the rule for a standard error of 0."""

import numpy as np
import pytest
import reference
from samples import MEASURES, TABLES, X, Y, assert_close, each_measure, noisy
from scipy import stats

import agreement as ag
from agreement._inference.student import t_tail

x, y = noisy(40)
PAIRED = ag.compare_paired({"a": x, "b": x + noisy(40, seed=1)[0]}, y).differences["a", "b"]
RESULTS_AND_METHODS = [
    *((ag.pk(x, y), method) for method in (None, "logit", "t")),
    *((ag.bsa(x, y), method) for method in (None, "fisher-z", "fisher-z-normal", "t")),
    *((PAIRED, method) for method in (None, "t-adjusted", "t")),
    (ag.pk(0 * x, y), "logit"),
    (ag.bsa(0 * x, y), "t"),
    (ag.compare_independent(ag.pk(y, y), ag.pk(x, y)), "t-adjusted"),
    (ag.compare_independent(ag.pk(*[np.arange(400) % 2] * 2), ag.pk(x, y)), "t-adjusted"),
    (ag.compare_independent(ag.pk(y, y), ag.pk(x, y)), None),
    *((ag.free_response_kappa(6, 31, 35), method) for method in (None, "logit", "clopper-pearson")),
    *(
        (ag.free_response_kappa(y, 0 * y, 3 - y, cluster=np.arange(40) % 13), method)
        for method in (None, "logit", "t")
    ),
]


@pytest.mark.parametrize(("result", "method"), RESULTS_AND_METHODS)
@pytest.mark.parametrize("level", [0.5, 0.95])
def test_a_test_at_the_ends_of_its_interval(result, method, level):
    low, high = result.confidence_interval(level, method)
    for null, alternative, other in ((low, "greater", "less"), (high, "less", "greater")):
        assert_close(result.test(null, method=method).pvalue, 1 - level, 1e-8)
        assert_close(result.test(null, alternative, method).pvalue, (1 - level) / 2, 1e-8)
        assert result.test(null, other, method).pvalue > 0.5


def test_t_against_scipy_on_the_pseudovalues():
    result = ag.pk(x, y, pseudovalues=True)
    expected = stats.ttest_1samp(result.pseudovalues, 0.7)
    assert_close(result.test(0.7, method="t"), (expected.statistic, expected.df, expected.pvalue))
    assert_close(result.confidence_interval(method="t"), expected.confidence_interval(), 1e-9)


def test_fisher_z_against_its_usual_form():
    result = ag.bsa(x, y)
    margin = stats.t.ppf(0.975, result.df) * result.se / (1 - result.estimate**2)
    assert_close(
        result.confidence_interval(method="fisher-z"),
        np.tanh(np.arctanh(result.estimate) + np.array([-margin, margin])),
        1e-9,
    )


def test_t_is_clipped_to_the_range():
    assert ag.pk(X, Y).confidence_interval(method="t").high == 1


@pytest.mark.parametrize("method", ["logit", "t", "percentile", "bca"])
def test_perfect_separation(method):
    result = ag.pk(range(1, 21), [0] * 10 + [1] * 10, n_resamples=50, rng=0)
    assert (result.estimate, result.se, result.status) == (1, 0, ag.Status.DEGENERATE)
    assert_close(result.confidence_interval(method=method), (0.6915029, 1), 1e-7)
    assert result.test(method="logit").pvalue == result.test(method="t").pvalue == 0.001953125


@each_measure
def test_a_constant_indicator(name):
    result = MEASURES[name]([2.5] * 6, Y)
    assert result.estimate == {"pk": 0.5, "bsa": 0}[name]
    assert (result.status, result.test().pvalue) == (ag.Status.DEGENERATE, 1)


@pytest.mark.parametrize(
    "sizes", [(7, 11, 13), (3, 1001, 77, 5, 49), (70_001, 11, 130_003), [3] * 300]
)
@pytest.mark.parametrize("ties", ["half", "strict"])
def test_perfect_order_is_exact_whatever_the_level_sizes(sizes, ties):
    y = np.repeat(np.arange(len(sizes)), sizes)
    for x in (np.arange(len(y)) + 0.1, y):
        for sign in (1, -1):
            result = ag.bsa(sign * x, y, ties=ties, pseudovalues=True)
            assert (result.estimate, result.se, set(result.pseudovalues)) == (sign, 0, {sign})
    assert ag.bsa(0 * y, y, ties=ties).estimate == (0 if ties == "half" else -1)


@pytest.mark.parametrize(
    ("name", "sizes", "cluster", "comparisons"),
    [
        ("pk", [17, 3], None, 3),
        ("pk", [6, 7, 7], None, 10),
        ("bsa", [8, 4, 8], None, 4),
        ("pk", [10, 10], np.arange(20) % 6, 3),
        ("bsa", [16, 4], np.arange(20) // 2, 2),
    ],
)
def test_the_conservative_rule_counts_independent_comparisons(name, sizes, cluster, comparisons):
    y = np.repeat(np.arange(len(sizes)), sizes)
    assert_close(
        MEASURES[name](y, y, cluster=cluster).test(alternative="greater", method="t").pvalue,
        0.5**comparisons,
    )


@each_measure
def test_one_pair_out_of_order_among_a_quintillion(name):
    result = TABLES[name]([[10**9, 0, 1, 0], [0, 1, 0, 10**9]], outcome="rows")
    assert result.se > 0
    for method in (None, {"pk": "logit", "bsa": "fisher-z"}[name]):
        low, high = result.confidence_interval(method=method)
        assert 1 - 1e-7 < low < high == 1


@pytest.mark.parametrize("scale", [10**6, 10**8])
def test_large_tables_against_rational_arithmetic(scale):
    table = np.array([[2, 1], [1, 2]]) * scale
    result = ag.pk_table(table, outcome="rows")
    np.testing.assert_allclose(
        [result.estimate, result.se, result.se1, result.se0],
        reference.exact_table_pk(table),
        rtol=1e-12,
    )
    np.testing.assert_allclose(ag.bsa_table(table, outcome="rows").se, 2 * result.se, rtol=1e-12)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: r.confidence_interval(95), "confidence_level is 95"),
        (lambda r: r.confidence_interval(1), "confidence_level is 1"),
        (lambda r: r.confidence_interval(np.nan), "confidence_level is nan"),
        (lambda r: r.confidence_interval(method="fisher-z"), "method is 'fisher-z'.*'logit'"),
        (lambda r: r.confidence_interval(method="bca"), "n_resamples="),
        (lambda r: r.test(method="percentile"), "method is 'percentile'"),
        (lambda r: r.test(1.5), "null is 1.5"),
        (lambda r: r.test(alternative="above"), "alternative is 'above'"),
        (lambda _: ag.bsa(X, Y, ties="strict").test(), "pass null="),
        (lambda _: ag.free_response_kappa(1, 2, 3).test(), "pass null="),
        (lambda r: r.confidence_interval(method="independence"), "method is 'independence'"),
        (lambda r: r.test(0.6, method="independence"), "the default null"),
        (lambda _: ag.bsa(X, Y, ties="strict").test(0, method="independence"), "ties='half'"),
        (
            lambda _: ag.pk(X, Y, cluster=[0, 1, 2] * 2).test(method="independence"),
            "independent rows",
        ),
    ],
)
def test_bad_options(call, message):
    with pytest.raises(ag.InputError, match=message):
        call(ag.pk(X, Y))


def test_the_tail_of_students_t_is_scipys_and_the_same_for_one_as_for_many():
    rng = np.random.default_rng(0)
    df = rng.choice([*range(1, 260), *range(1, 12), 7.5, np.inf, np.nan], 20_000)
    statistic = rng.choice([0, 0.25, 32, np.inf, np.nan, *rng.lognormal(1, 1.5, 2000)], 20_000)
    tails = t_tail(df, statistic)
    np.testing.assert_allclose(tails, stats.t.sf(statistic, df), rtol=1e-12)
    np.testing.assert_array_equal(tails, list(map(t_tail, df.tolist(), statistic.tolist())))
    assert set(tails[(statistic == 0) & (df > 0)]) == {0.5}
