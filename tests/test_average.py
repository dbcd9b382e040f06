"""The mean of the strata's own P_K, against literal deletion."""

import itertools

import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from samples import X, Y, allow_undefined, assert_close, clustered_datasets, noisy
from test_bootstrap import assert_same_distribution

import agreement as ag

pytestmark = allow_undefined
each_average = pytest.mark.parametrize("average", ["strata", "rows"])


def mean_of_strata(average):
    def statistic(x, y, weights, strata):
        inside = [strata == stratum for stratum in set(strata)]
        areas = np.array([reference.weighted_pk(x, y, weights * rows, strata) for rows in inside])
        sizes = np.array([weights[rows].sum() if average == "rows" else 1 for rows in inside])
        has_one = np.isfinite(areas)
        return np.average(areas[has_one], weights=sizes[has_one]) if has_one.any() else np.nan

    return statistic


@each_average
@given(clustered_datasets(), st.booleans(), st.sampled_from([None, 1, 14]))
def test_against_literal_deletion(average, data, is_weighted, merged):
    x, y, strata = data
    weights = np.random.default_rng(len(x)).lognormal(0, is_weighted, len(x))
    cluster, statistic = merged and strata // merged, mean_of_strata(average)
    units = strata if cluster is None else cluster
    pseudovalues, se = reference.jackknife(statistic, (x, y, weights, strata), units)
    design = {"strata": strata, "cluster": cluster, "weights": weights if is_weighted else None}
    result = ag.pk([x], y, average=average, pseudovalues=True, **design)[0]
    assert_close([result.estimate, result.se], [statistic(x, y, weights, strata), se], 1e-9)
    assert_close(result.pseudovalues, pseudovalues, 1e-9)
    assert result.average == average
    assert result.pairs == ag.pk([x], y, **design)[0].pairs


@each_average
def test_the_bootstrap_against_enumeration(average):
    x, y = np.array([[1, 3, 2, 2, 1, 5, 4, 6, 4], [0, 1, 0, 1, 1, 0, 1, 2, 0]])
    strata, possible = np.array([0, 0, 1, 1, 1, 2, 2, 2, 2]), []
    for drawn in itertools.product(range(3), repeat=3):
        copies, rows = np.nonzero(np.equal.outer(drawn, strata))
        possible.append(mean_of_strata(average)(x[rows], y[rows], np.ones(len(rows)), copies))
    found = ag.pk(x, y, strata=strata, average=average, n_resamples=100_000, rng=0)
    assert_same_distribution(found.bootstrap_distribution, possible)


def test_a_long_record_does_not_take_over():
    patient = np.arange(31).repeat([20] * 30 + [200])
    x, y = noisy(len(patient))
    pair = {"x": x, "z": x.round()}
    found = ag.compare_paired(pair, y, strata=patient, average="strata").results["x"]
    each = ag.pk(x, y, by=patient).estimate
    assert_close([found.estimate, found.se], [each.mean(), each.std(ddof=1) / 31**0.5])
    assert found.df == 30


def test_matched_pairs_are_the_units():
    x = np.random.default_rng(0).normal([0, 0.5], size=(50, 2))
    found = ag.pk(x.ravel(), [0, 1] * 50, strata=np.arange(100) // 2)
    wins = x[:, 1] > x[:, 0]
    assert_close([found.estimate, found.se], [wins.mean(), wins.std(ddof=1) / 50**0.5])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"average": "rows"}, "average is 'rows', but there are no strata"),
        ({"average": "mean", "strata": Y}, "average is 'mean'; pass one of"),
        ({"average": "rows", "strata": [0, 1] * 3, "cluster": Y}, "inside one cluster"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ag.InputError, match=message):
        ag.pk(X, Y, **options)
