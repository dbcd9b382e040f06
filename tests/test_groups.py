"""Batches from `by` and `level_areas`, and the comparison of results that share patients."""

import itertools
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from samples import MEASURES, X, Y, allow_undefined, assert_close, each_measure, noisy
from scipy import stats

import agreement as ag

rng = np.random.default_rng(0)
x, y = noisy(240, 3)
PATIENT, PHASE = rng.integers(0, 20, 240), rng.choice(["c", "a", "b"], 240, p=[0.5, 0.3, 0.2])
DESIGN = {"cluster": PATIENT, "weights": rng.lognormal(size=240), "strata": PATIENT % 3}


@allow_undefined
@each_measure
@given(st.sets(st.sampled_from(list(DESIGN))), st.booleans(), st.booleans())
def test_a_group_equals_the_call_on_its_rows(name, chosen, in_order, has_gaps):
    design = {key: DESIGN[key] for key in chosen if name == "pk" or key != "strata"}
    by = (np.sort(PHASE) if in_order else PHASE).astype(object)
    indicator = np.where(has_gaps & (np.arange(240) % 7 == 0), np.nan, x)
    by[:: 11 if has_gaps else 999][1:] = None
    options = {"nan_policy": "omit", "pseudovalues": True}
    batch = MEASURES[name](indicator, y, by=by, **design, **options)
    assert batch.labels.tolist() == ["a", "b", "c"]
    for label, found in batch.split().items():
        rows = by == label
        own = {key: values[rows] for key, values in design.items()}
        expected = MEASURES[name](indicator[rows], y[rows], **own, **options)
        assert (found, found.n_omitted) == (expected, expected.n_omitted)
        np.testing.assert_array_equal(found.pseudovalues, expected.pseudovalues)


@each_measure
def test_many_groups_on_any_threads(name):
    sizes = np.random.default_rng(0).integers(30, 300, 600)
    sizes[7] = 50_000
    by, (x, y) = (
        np.random.default_rng(1).permutation(np.arange(600).repeat(sizes)),
        noisy(sizes.sum(), 2),
    )
    batch, other = (
        MEASURES[name](x, y, by=by, n_resamples=3, rng=0, workers=own) for own in (1, 3)
    )
    assert batch == other
    np.testing.assert_array_equal(batch.n, sizes)
    for group in (0, 7, 599):
        assert batch.se[group] == MEASURES[name](x[by == group], y[by == group]).se


@each_measure
def test_one_group_is_the_plain_call(name):
    options = {"cluster": PATIENT, "n_resamples": 5, "rng": 0}
    assert MEASURES[name](x, y, by=[1] * 240, **options)[0] == MEASURES[name](x, y, **options)


@each_measure
def test_a_small_group_spoils_no_other(name):
    with pytest.warns(ag.UndefinedWarning, match="undefined in 1 of 4"):
        batch = MEASURES[name]([*x, 0], [*y, 0], by=[*PHASE, "lone"])
    whole = MEASURES[name](x, y, by=PHASE)
    assert (batch[:3], batch[3].status) == (whole, ag.Status.UNDEFINED)
    found, expected = ag.compare(batch), ag.compare(whole)
    assert (
        found.differences["a", "b"].adjusted_pvalue
        == expected.differences["a", "b"].adjusted_pvalue
    )
    assert found.overall == expected.overall


def test_paired_comparisons_and_kappas_by_group():
    marks, rows = np.random.default_rng(0).random((3, 240)) < 0.6, PHASE == "b"
    paired = ag.compare_paired({"x": x, "z": x.round()}, y, by=PHASE, cluster=PATIENT)
    alone = ag.compare_paired({"x": x[rows], "z": x[rows].round()}, y[rows], cluster=PATIENT[rows])
    assert paired.differences["x", "z"].split()["b"].test() == alone.differences["x", "z"].test()
    for call in (ag.free_response_kappa, ag.free_response_kappa_findings):
        found = call(*marks, by=PHASE, cluster=PATIENT).split()["b"]
        assert found == call(*marks[:, rows], cluster=PATIENT[rows])
    assert ag.free_response_kappa(*marks, by=PHASE)[1] == ag.free_response_kappa(
        *marks[:, rows].sum(axis=1)
    )


@pytest.mark.parametrize("ordered", [False, True])
def test_groups_follow_a_categoricals_order(ordered):
    by = pd.Categorical(PHASE, ["c", "unused", "b", "a"], ordered=ordered)
    assert ag.pk(x, y, by=by).labels.tolist() == ["c", "b", "a"]


@pytest.mark.parametrize(
    "hold",
    [
        pd.DataFrame,
        pl.DataFrame,
        pa.table,
        lambda own: list(zip(*own.values(), strict=True)),
        lambda own: list(own.values()),
    ],
)
def test_compound_labels(hold):
    parts = {"phase": PHASE, "half": np.arange(240) // 120}
    batch = ag.pk(x, y, by=hold(parts))
    assert batch.labels.tolist() == list(itertools.product("abc", (0, 1)))
    rows = (PHASE == "b") & (parts["half"] == 1)
    assert batch.split()["b", 1] == ag.pk(x[rows], y[rows])


def test_a_data_frame_of_patients_with_a_gap():
    frame = pd.DataFrame(
        {"site": PATIENT // 5, "number": np.where(np.arange(240), PATIENT % 5, np.nan)}
    )
    with pytest.raises(ag.InputError, match="cluster is missing at row 0"):
        ag.pk(x, y, cluster=frame)
    assert (
        ag.pk(x, y, cluster=frame, nan_policy="omit").se
        == ag.pk(x[1:], y[1:], cluster=PATIENT[1:]).se
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ag.pk([X, X], Y, by=Y), "by splits the rows of one dataset"),
        (lambda: ag.pk(X, Y, by=[1, 1, None, 2, 2, 2]), "by is missing at row 2"),
        (lambda: ag.pk(X, Y, by=[*"aa", "a ", *"bbb"]), "by has both 'a' at row 0 and 'a '"),
        (lambda: ag.pk(X, Y, by=[1, 2]), "by has 2 rows"),
        (lambda: ag.level_areas([X, X], Y), "level_areas takes the rows of one dataset"),
        (lambda: ag.level_areas(range(3000), range(3000)), "3000, above the limit of 500"),
        (lambda: ag.level_areas(X, [1] * 6), "fewer than two levels"),
        (lambda: ag.compare(ag.level_areas(x, y)), "has no clusters.*pass cluster="),
        (
            lambda: ag.compare({1: ag.pk(x, y), 2: ag.pk(x, y)}),
            "compare_paired.*compare_independent",
        ),
        (lambda: ag.compare({1: ag.pk(x, y), 2: ag.bsa(x, y)}), "one measure"),
        (lambda: ag.compare({1: ag.bsa(x, y), 2: ag.bsa(x, y + 1)}), "the same levels"),
        (lambda: ag.compare({1: ag.bsa(x, y), 2: ag.bsa(x, y, ties="strict")}), "one rule"),
        (lambda: ag.compare(ag.pk([X, X], Y)), "results has no labels"),
        (lambda: ag.compare({}), "has 0 results"),
        (lambda: ag.compare(ag.pk(x, y, by=PHASE), reference="d"), "reference is 'd'"),
        (
            lambda: ag.compare(
                {1: ag.pk(x, y, cluster=PATIENT), 2: ag.pk(x, y, cluster=PATIENT.astype(str))}
            ),
            "cluster_labels, end to end, has both 0 .* and '0'",
        ),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ag.InputError, match=message):
        call()


@given(st.sets(st.sampled_from(list(DESIGN))))
def test_level_areas_are_pk_on_each_two_levels(chosen):
    design, names = {key: DESIGN[key] for key in chosen}, np.array(["low", "mid", "high"])
    options = {"pseudovalues": True, "direction": "decreasing"}
    areas = ag.level_areas(x, names[y], levels=names, **design, **options)
    assert areas.labels.tolist() == list(itertools.combinations(names, 2))
    for (lower, higher), found in zip(itertools.combinations(range(3), 2), areas, strict=True):
        rows = (y == lower) | (y == higher)
        assert found == ag.pk(
            x[rows], y[rows], **{key: own[rows] for key, own in design.items()}, **options
        )


def test_level_areas_are_the_terms_of_bsa():
    gaps = np.where(np.arange(240) % 9, y, np.nan)
    areas = ag.level_areas(x, gaps, nan_policy="omit").estimate
    assert_close(
        2 * np.average(areas, weights=[1, 2, 1]) - 1, ag.bsa(x, gaps, nan_policy="omit").estimate
    )


@each_measure
def test_compare_on_the_same_rows_is_compare_paired(name):
    three = {"a": x, "b": x.round(), "c": -x, "again": x}
    paired = ag.compare_paired(three, y, measure=name, cluster=PATIENT)
    found = ag.compare({key: MEASURES[name](own, y, cluster=PATIENT) for key, own in three.items()})
    assert_close(found.covariance, paired.covariance)
    assert_close(found.overall[::2], paired.overall[::2], 1e-8)
    for pair, expected in paired.differences.items():
        own = found.differences[pair]
        assert_close(
            [own.se, own.adjusted_pvalue, *own.test(method="t")[1:]],
            [expected.se, expected.adjusted_pvalue, *expected.test(method="t")[1:]],
        )
        assert (own.df, own.status, own.n_clusters) == (expected.df, expected.status, 20)


@pytest.mark.parametrize("clustered", [False, True])
def test_compare_without_shared_patients_is_welchs_test(clustered):
    groups = ag.pk(x, y, by=PATIENT < 8, cluster=PATIENT if clustered else None)
    found, expected = ag.compare(groups).differences[False, True], ag.compare_independent(*groups)
    assert_close([found.se, found.df, *found.test()], [expected.se, expected.df, *expected.test()])
    assert (found.n, found.n_clusters) == (expected.n, expected.n_clusters)


@each_measure
def test_compare_with_some_shared_patients_against_literal_deletion(name):
    groups = {"early": (PHASE == "c") & (PATIENT < 14), "late": (PHASE != "c") & (PATIENT > 5)}
    scaled, results = np.zeros((2, 20)), {}
    for own, (key, rows) in zip(scaled, groups.items(), strict=True):
        values = reference.jackknife(reference.measure(name, y), (x[rows], y[rows]), PATIENT[rows])[
            0
        ]
        own[np.unique(PATIENT[rows])] = (values - values.mean()) / np.sqrt(
            len(values) * (len(values) - 1)
        )
        results[key] = MEASURES[name](x[rows], y[rows], cluster=[f"P{at}" for at in PATIENT[rows]])
    found = ag.compare(pickle.loads(pickle.dumps(results)))
    assert_close(found.covariance, scaled @ scaled.T)
    one, other = results.values()
    welch = (one.se**2 + other.se**2) ** 2 / (one.se**4 / one.df + other.se**4 / other.df)
    difference = found.differences["early", "late"]
    assert_close(
        [difference.se, difference.df],
        [np.linalg.norm(scaled[0] - scaled[1]), 0.6 * welch + 0.4 * min(one.df, other.df)],
    )
    assert_close(found.overall.pvalue, difference.test().pvalue)
    t = (one.jackknife_estimate - other.jackknife_estimate) / difference.se
    assert_close(difference.test(method="t-adjusted").pvalue, 2 * stats.t.sf(abs(t), difference.df))


def test_compare_broadcasts_batches():
    many, one = (
        ag.pk(noisy((2, 3, 240))[0] + y, y, cluster=PATIENT),
        ag.pk(x, y, cluster=PATIENT + 9),
    )
    whole = ag.compare({"many": many, "one": one})
    for place in np.ndindex(2, 3):
        single = ag.compare({"many": many[place], "one": one})
        assert whole.differences["one", "many"][place] == single.differences["one", "many"]
    assert len(whole.to_frame()) == 12


@pytest.mark.parametrize("reference", "abc")
def test_a_reference_keeps_and_adjusts_only_its_pairs(reference):
    three = {"a": x, "b": x.round(), "c": x + noisy(240, seed=1)[0]}
    groups = ag.pk(x, y, by=PHASE, cluster=PATIENT)
    for call in (
        lambda **own: ag.compare(groups, **own),
        lambda **own: ag.compare_paired(three, y, **own),
    ):
        found, every = call(reference=reference, adjust="bonferroni"), call()
        others = [name for name in "abc" if name != reference]
        assert list(found.differences) == [(name, reference) for name in others]
        assert tuple(others) not in found.differences
        for name in others:
            pvalue = every.differences[name, reference].test().pvalue
            assert_close(found.differences[reference, name].adjusted_pvalue, min(1, 2 * pvalue))
        assert found.overall == every.overall


@pytest.mark.parametrize("order", [["c", "b", "a"], ["a", "b", "c", "d"]])
def test_batches_with_other_labels_are_not_paired_by_position(order):
    first = ag.pk(x, y, cluster=PATIENT, by=PHASE)
    phase = np.where(PHASE == "c", "d", PHASE) if "d" in order else PHASE
    second = ag.pk(x, y, cluster=PATIENT, by=pd.Categorical(phase, order))
    with pytest.raises(ag.InputError, match="first has the labels 'a', 'b', 'c' but second"):
        ag.compare_independent(first, second)
    with pytest.raises(ag.InputError, match="same labels in the same order"):
        ag.compare({1: first, 2: second})
    assert ag.compare_independent(first, first).labels.tolist() == ["a", "b", "c"]


@pytest.mark.parametrize("backend", ["polars", "pyarrow"])
def test_labels_that_only_pandas_holds_become_text(backend):
    for by in (pd.cut(PATIENT, 2), pd.period_range("2020", periods=2, freq="Y")[PATIENT % 2]):
        batch = ag.pk(x, y, by=by)
        labels = pl.DataFrame(batch.to_frame(backend=backend))["label"].to_list()
        assert labels == [str(label) for label in batch.labels]


@pytest.mark.parametrize("series", [pd.Series, pl.Series, pa.array])
@pytest.mark.parametrize("role", ["cluster", "strata"])
def test_a_list_of_series_is_a_compound_label(role, series):
    found = ag.pk(x, y, **{role: (series(PHASE), series(PATIENT))})
    expected = ag.pk(x, y, **{role: 100 * np.unique(PHASE, return_inverse=True)[1] + PATIENT})
    assert (found.estimate, found.se) == (expected.estimate, expected.se)


@pytest.mark.parametrize("container", [np.array, list, pd.array, pd.Series, pl.Series, pa.array])
def test_boolean_groups_keep_their_type(container):
    batch = ag.pk(x, y, by=container((PATIENT > 7).tolist()))
    assert repr(batch.to_dict()["labels"]) == "[False, True]"
    assert batch[1].n == np.sum(PATIENT > 7)


def test_data_frames_are_paired_by_position_unless_their_labels_object():
    def batch(*names):
        return ag.pk(pd.DataFrame(dict(zip(names, (x, -x), strict=True))), y, axis=0)

    assert ag.compare_independent(batch("a", "b"), batch("c", "d")).labels is None
    with pytest.raises(ag.InputError, match="same order"):
        ag.compare_independent(batch("a", "b"), batch("b", "a"))


@pytest.mark.parametrize("role", ["cluster", "strata"])
@pytest.mark.parametrize("datasets", [2, 3])
def test_several_columns_of_labels_beside_a_batch_are_refused(role, datasets):
    ids, batch = pd.DataFrame({"site": PATIENT % 3, "id": PATIENT}), np.array([x, -x, x][:datasets])
    for call in (
        lambda: ag.pk(batch, y, **{role: [ids.site, ids.id]}),
        lambda: ag.pk(batch, y, **{role: [PATIENT % 3, pl.Series(PATIENT)]}),
        lambda: ag.pk(batch.T, y, axis=0, **{role: ids}),
        lambda: ag.compare_paired({"a": batch}, y, **{role: [ids.site, ids.id]}),
    ):
        with pytest.raises(ag.InputError, match=r"2 columns beside a batch.*list\(zip"):
            call()
    zipped = ag.pk(batch, y, **{role: list(zip(ids.site, ids.id, strict=True))})
    assert zipped[0] == ag.pk(x, y, **{role: ids})


def test_a_data_frame_that_names_the_same_datasets_is_a_batch_of_labels():
    values, ids = pd.DataFrame({"a": x, "b": -x}), pd.DataFrame({"a": PATIENT, "b": PATIENT % 7})
    assert ag.pk(values, y, cluster=ids, axis=0).n_clusters.tolist() == [20, 7]
