"""Weights and strata, alone and with every other option, against literal deletion."""

import dataclasses
import itertools

import numpy as np
import pytest
import reference
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import (
    MEASURES,
    X,
    Y,
    allow_undefined,
    assert_close,
    clustered_datasets,
    datasets,
    each_measure,
    each_rule,
    noisy,
)
from test_bootstrap import assert_same_distribution

import agreement as ag

pytestmark = allow_undefined


@st.composite
def studies(draw, name):
    """Columns, and the options among them that a call gets."""
    x, y, cluster = draw(clustered_datasets())
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    weights = rng.lognormal(0, 1.2, len(x)) * draw(st.sampled_from([1, 1e-200, 1e200]))
    crossing = rng.integers(0, 3, len(x))
    strata = draw(
        st.sampled_from(
            [
                crossing,
                cluster,
                cluster // 14,
                3 * cluster + crossing % 2,
                np.where(cluster > 7, cluster, crossing),
            ]
        )
    )
    chosen = draw(
        st.sampled_from(
            [["weights"], ["strata"], ["weights", "strata"]][: 3 if name == "pk" else 1]
        )
    )
    chosen = chosen + ["cluster"] * draw(st.booleans())
    columns = {"weights": weights, "strata": strata, "cluster": cluster}
    return x, y, {key: columns[key] for key in chosen}


def literal(name, x, y, design, **options):
    weights = design.get("weights", np.ones(len(x)))
    columns = x, y, weights / weights.max(), design.get("strata", 0 * y)
    statistic = reference.weighted_measure(name, y, **options)
    are_units = "strata" in design and len(set(design["strata"])) ** 2 >= len(x)
    units = design.get("cluster", design["strata"] if are_units else None)
    return statistic(*columns), *reference.jackknife(statistic, columns, units)


@each_rule
@settings(max_examples=150)
@given(data=st.data())
def test_against_literal_deletion(name, options, data):
    x, y, design = data.draw(studies(name))
    if name == "bsa":
        y = y % 11
    estimate, pseudovalues, se = literal(name, x, y, design, **options)
    result = MEASURES[name]([x], y, pseudovalues=True, **design, **options)[0]
    assert_close([result.estimate, result.se], [estimate, se], 1e-9)
    assert_close(result.pseudovalues, pseudovalues, 1e-9)
    assert result.status.name == (
        "UNDEFINED"
        if np.isnan(estimate)
        else "NO_SE"
        if np.isnan(se)
        else "OK"
        if se > 1e-11
        else "DEGENERATE"
    )


@each_measure
@settings(max_examples=40)
@given(data=st.data())
def test_covariances_against_literal_deletion(name, data):
    x, y, design = data.draw(studies(name))
    y, pair = y % 3, {"x": [x], "z": [x[::-1]]}
    pseudovalues = np.array([literal(name, own[0], y, design)[1] for own in pair.values()])
    if np.isfinite(pseudovalues).all():
        found = ag.compare_paired(pair, y, measure=name, **design)
        assert_close(found.covariance[0], np.cov(pseudovalues) / pseudovalues.shape[1], 1e-9)


@given(datasets(), st.integers(0, 2**32))
def test_pairs_are_weighted_sums(data, seed):
    rng = np.random.default_rng(seed)
    weights, strata = rng.lognormal(3, 1, len(data[0])), rng.integers(0, 2, len(data[0]))
    result = ag.pk([data[0]], data[1], weights=weights, strata=strata)[0]
    expected = reference.weighted_pairs(*data, weights, strata)
    np.testing.assert_allclose(
        dataclasses.astuple(result.pairs), expected, atol=1e-12 * sum(expected)
    )
    assert result.se1 is result.se0 is None


@each_rule
@pytest.mark.parametrize("rows", [48, 70_000])
@pytest.mark.parametrize("clustered", [False, True])
def test_equal_weights_and_one_stratum_are_the_plain_call(name, options, rows, clustered):
    x, y = noisy(rows)
    cluster = np.random.default_rng(0).integers(0, 9, rows) if clustered else None
    options = options | {"cluster": cluster, "n_resamples": 9, "rng": 0, "pseudovalues": True}
    plain = MEASURES[name](x.round(1), y, **options)
    for design in [{"weights": np.full(rows, 0.3)}, {"strata": ["one"] * rows}][
        : 2 if name == "pk" else 1
    ]:
        found = MEASURES[name](x.round(1), y, **design, **options)
        for figure in ("estimate", "se", "df", "pseudovalues", "bootstrap_distribution"):
            assert_close(getattr(found, figure), getattr(plain, figure), 1e-9)
        assert_close(found.confidence_interval(), plain.confidence_interval(), 1e-9)


@each_rule
@given(datasets(), st.integers(0, 2**32))
def test_whole_weights_give_the_estimate_of_repeated_rows(name, options, data, seed):
    counts = np.random.default_rng(seed).integers(0, 4, len(data[0]))
    counts[:2] = 1, 2
    found = MEASURES[name](*data, weights=counts, **options)
    assert_close(
        found.estimate, MEASURES[name](*np.repeat(data, counts, axis=1), **options).estimate
    )
    assert (found.n, found.n_omitted) == (np.count_nonzero(counts), np.sum(counts == 0))


@each_measure
def test_rows_of_no_weight_and_incomplete_rows_are_left_out(name):
    x, y = noisy(40)
    weights, kept = np.arange(40) % 5 / 3, np.arange(40) % 5 > 0
    weights[1], x[2], kept[1:3] = np.nan, np.nan, False
    found = MEASURES[name](x, y, weights=weights, nan_policy="omit", pseudovalues=True)
    expected = MEASURES[name](x[kept], y[kept], weights=weights[kept], pseudovalues=True)
    np.testing.assert_array_equal(found.pseudovalues[kept], expected.pseudovalues)
    assert np.isnan(found.pseudovalues[~kept]).all()


@each_measure
@pytest.mark.parametrize("clustered", [False, True])
def test_exact_values_survive_weights(name, clustered):
    rng = np.random.default_rng(0)
    y, weights = rng.integers(0, 5, 50_000), rng.lognormal(0, 2, 50_000)
    cluster = rng.integers(0, 900, len(y)) if clustered else None
    for x, unit in ((y + rng.random(len(y)), 1), (-y, 0), (0 * y, 0.5)):
        result = MEASURES[name](x, y, weights=weights, cluster=cluster)
        assert (result.estimate, result.se) == (unit if name == "pk" else 2 * unit - 1, 0)


@pytest.mark.parametrize(
    ("strata", "cluster"),
    [
        ([0, 0, 1, 1, 1], None),
        ([0, 0, 1, 1, 2], None),
        ([0, 0, 1, 1, 1], [0, 0, 1, 1, 1]),
        ([0, 0, 1, 1, 1], [0, 0, 1, 2, 1]),
        ([0, 0, 0, 1, 1], [0, 1, 2, 0, 1]),
    ],
)
def test_the_bootstrap_against_enumeration(strata, cluster):
    x, y, weights = np.array([[1, 3, 2, 2, 1], [0, 1, 0, 1, 1], [1, 2, 3, 1, 5]])
    given, cluster = cluster, cluster or (strata if len(set(strata)) > 2 else None)
    strata, units = np.array(strata), np.array(cluster or range(5))
    is_nested = np.array(
        [cluster is not None and len(set(units[strata == own])) == 1 for own in strata]
    )
    possible = []
    for drawn in itertools.product(set(units), repeat=len(set(units))):
        copies, rows = np.nonzero(np.equal.outer(drawn, units))
        copied = strata[rows] + 10 * copies * is_nested[rows]
        possible.append(reference.weighted_pk(x[rows], y[rows], weights[rows], copied))
    found = ag.pk(x, y, weights=weights, strata=strata, cluster=given, n_resamples=100_000, rng=0)
    assert_same_distribution(found.bootstrap_distribution, possible)


def test_the_bootstrap_of_weighted_bsa_against_enumeration():
    x, y, weights = np.array([[1, 3, 2, 3, 4], [0, 0, 1, 1, 1], [1, 2, 3, 1, 5]])
    draws = map(list, itertools.product(*(np.flatnonzero(y == level) for level in y)))
    possible = [reference.weighted_bsa(x[rows], y[rows], weights[rows], [0, 1]) for rows in draws]
    found = ag.bsa(x, y, weights=weights, n_resamples=100_000, rng=0)
    assert_same_distribution(found.bootstrap_distribution, possible)


def test_the_design_within_patients():
    """Twelve equal patients each hold a twelfth of the pairs, and so have 11 degrees of freedom."""
    x, y = noisy((12, 8))
    patient = np.arange(12).repeat(8)
    result = ag.pk(x.ravel(), y.ravel(), strata=patient, cluster=patient)
    own = ag.pk(x, y).estimate
    assert_close(
        [result.estimate, result.se, result.df], [own.mean(), own.std(ddof=1) / 12**0.5, 11]
    )
    skew = reference.skew_step(own)
    limits = reference.guarded_limits(result.estimate, result.se, 11, 2 / 96, 2 / 96, skew)
    assert_close(result.confidence_interval(), limits, 1e-9)


@each_measure
def test_a_batch_equals_its_single_calls_on_any_threads(name):
    rng = np.random.default_rng(0)
    for shape in ((300, 90), (2, 90_000)):
        x, y = noisy(shape)
        design = {"weights": rng.lognormal(size=shape), "cluster": rng.integers(0, 30, shape)}
        design |= {"strata": rng.integers(0, shape[1] // 30, shape)} if name == "pk" else {}
        batch, *others = (MEASURES[name](x, y, workers=workers, **design) for workers in (1, 2, 5))
        assert others == [batch, batch]
        assert batch[1] == MEASURES[name](
            x[1], y[1], **{key: own[1] for key, own in design.items()}
        )


@each_measure
@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, 1, -2, 1, 1, 1], "weights holds -2 at row 2"),
        ([1, np.inf, 1, 1, 1, 1], "weights holds inf at row 1"),
        ([1, None, 1, 1, 1, 1], "weights is missing at row 1"),
        ([0] * 6, "weights above 0"),
        (list("111111"), "weights holds numbers as text"),
        ([1, 2], "weights has 2 rows"),
    ],
)
def test_bad_weights(name, weights, message):
    with pytest.raises(ag.InputError, match=message):
        MEASURES[name](X, Y, weights=weights)


def test_bad_strata():
    for call, message in (
        (lambda: ag.pk(X, Y, strata=Y), "no stratum has rows at two levels"),
        (lambda: ag.pk(X, Y, strata=["a", "a ", *"babb"]), "strata has both 'a' at row 0 and 'a '"),
        (lambda: ag.pk(X, Y, strata=["a", "a", None, "a", "b", "b"]), "strata is missing at row 2"),
        (lambda: ag.bsa(X, Y, strata=Y), "use pk, or pass by="),
        (lambda: ag.compare_paired({"x": X}, Y, measure="bsa", strata=Y), "use pk"),
        (lambda: ag.pk(X, Y, strata=[0, 1] * 3).test(method="independence"), "without strata"),
    ):
        with pytest.raises(ag.InputError, match=message):
            call()


def test_with_patients_as_strata_and_clusters_a_bootstrap_of_patients_agrees_with_the_se():
    x, y, patient = ag.draw_ordinal(0.8, 40, levels=4, rows=8, icc=0.5, rng=0)
    drawn = np.random.default_rng(0).integers(0, 40, (4000, 40))
    resamples = (values.reshape(40, 8)[drawn].reshape(4000, -1) for values in (x, y))
    expected = ag.pk(*resamples, strata=patient).estimate.std()
    assert ag.pk(x, y, strata=patient, cluster=patient).se == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize("heavy", [1e2, 1e5, 1e7, 1e12])
@pytest.mark.parametrize("x", [[2, 1, 3, 5, 4, 6], [1, 6, 3, 2, 4, 5]])
def test_a_cluster_that_outweighs_the_rest_keeps_the_standard_error_of_bsa(heavy, x):
    y, weights = np.array([0, 1] * 3), np.array([heavy, heavy, 1, 1, 1, 1])
    design = {"cluster": [0, 0, 1, 1, 2, 2], "weights": weights}
    _, pseudovalues, se = literal("bsa", np.array(x), y, design)
    found = ag.bsa(x, y, pseudovalues=True, **design)
    assert_close([found.se, *found.pseudovalues], [se, *pseudovalues], 1e-9)
    assert found.se > 0.1


@each_measure
@pytest.mark.parametrize("clustered", [False, True])
def test_no_weights_give_a_false_zero(name, clustered):
    rng = np.random.default_rng(0)
    x, y = noisy((400, 8), 2)
    weights = 10.0 ** rng.choice([0, 0, 0, 4, 7, 11, 15], x.shape)
    cluster = np.arange(8) // 2 if clustered else None
    found = MEASURES[name](x, y, weights=weights, cluster=cluster)
    for at in np.flatnonzero(found.status < ag.Status.NO_SE):
        design = {"weights": weights[at], "cluster": cluster}
        se = literal(name, x[at], y[at], design)[2]
        assert found.se[at] == pytest.approx(se, rel=0.01, abs=1e-6)
    assert np.mean(found.status < ag.Status.NO_SE) > 0.6


def test_level_areas_leave_out_a_level_whose_rows_are_not_used():
    x, y = noisy(60)
    expected = ag.level_areas(x[y != 1], y[y != 1])
    for found in (
        ag.level_areas(x, y, weights=y != 1),
        ag.level_areas(np.where(y == 1, np.nan, x), y, nan_policy="omit"),
    ):
        assert found.labels.tolist() == [(0, 2), (0, 3), (2, 3)]
        assert_close([found.estimate, found.se], [expected.estimate, expected.se])
    with pytest.raises(ag.UndefinedError, match="fewer than two levels"):
        ag.level_areas(x, y, weights=y == 1)


@pytest.mark.parametrize("datasets", [2, 16])
def test_the_warning_names_the_dataset_that_lacks_its_standard_error(datasets):
    y = np.tile([0, 0, 1, 1, 2, 2], (datasets, 1))
    y[0], y[1] = [0, 1, 1, 1, 1, 1], [0, 0, 1, 1, 1, 2]
    with pytest.warns(ag.UndefinedWarning, match=r"level 2 of .* only in dataset \(1,\)"):
        ag.bsa(X, y)
