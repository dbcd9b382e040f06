"""Taking batches apart, and results as data frames, plain values and text."""

import json

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from samples import X, Y, assert_close, noisy
from test_results import RESULTS

import agreement as ag

x, y = noisy(120, 3)
PATIENT, PHASE = [f"patient {at % 12}" for at in range(120)], np.repeat(["late", "early"], 60)
GROUPS = ag.pk(x, y, by=PHASE, cluster=PATIENT, n_resamples=300, rng=0)
each_backend = pytest.mark.parametrize("backend", ["pandas", "polars", "pyarrow"])


def columns(frame):
    return nw.from_native(frame).to_dict(as_series=False)


@pytest.mark.parametrize(
    "index",
    [
        1,
        -1,
        np.s_[1:],
        np.s_[0, 2],
        np.s_[..., 1],
        np.s_[:, ::-2],
        [1, 0],
        np.eye(2, 3, dtype=bool),
        np.s_[:0],
    ],
    ids=str,
)
def test_a_part_of_a_batch_equals_the_call_on_that_part(index):
    x, y = noisy((2, 3, 40))
    cluster = np.random.default_rng(0).integers(0, 30, x.shape)
    for units in (None, cluster):
        found = ag.pk(x, y, cluster=units, pseudovalues=True)[index]
        own = [
            values.reshape(6, 40)[np.arange(6).reshape(2, 3)[index]] for values in (x, y, cluster)
        ]
        expected = ag.pk(*own[:2], cluster=None if units is None else own[2], pseudovalues=True)
        assert found == expected
        np.testing.assert_array_equal(found.pseudovalues, expected.pseudovalues)
        assert type(found.status) is type(expected.status)


def test_parts_keep_their_labels_and_resamples():
    assert (GROUPS[::-1].labels.tolist(), GROUPS[0].labels) == (["late", "early"], None)
    np.testing.assert_array_equal(
        GROUPS[1].bootstrap_distribution, GROUPS.bootstrap_distribution[1]
    )
    assert list(ag.pk([X, Y], Y).split()) == [0, 1]
    with pytest.raises(TypeError, match=r"split\(\)"):
        GROUPS["late"]
    with pytest.raises(TypeError, match="single dataset"):
        GROUPS[0][0]
    with pytest.raises(ag.InputError, match="repeats a label"):
        GROUPS[[0, 0]].split()


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_data_frames_columns_label_its_batch(frame):
    assert ag.pk(frame({"b": X, "a": Y}), Y, axis=0).labels.tolist() == ["b", "a"]
    assert ag.pk(pd.DataFrame([X, Y], ["b", "a"]), Y).labels.tolist() == ["b", "a"]


@each_backend
@pytest.mark.parametrize("method", [None, "t", "percentile"])
def test_a_frame_has_a_row_for_each_dataset(backend, method):
    frame = GROUPS.to_frame(0.9, method, backend)
    assert type(frame).__module__.startswith(backend)
    test = GROUPS.test(method=None if method == "percentile" else method)
    low, high = GROUPS.confidence_interval(0.9, method)
    expected = {
        "label": ["early", "late"],
        "estimate": GROUPS.estimate,
        "se": GROUPS.se,
        "low": low,
        "high": high,
    }
    expected |= {
        "pvalue": test.pvalue,
        "df": test.df,
        "n": [60, 60],
        "n_clusters": [12, 12],
        "status": ["OK"] * 2,
    }
    assert list(columns(frame).items()) == [(name, list(own)) for name, own in expected.items()]


@each_backend
@pytest.mark.parametrize("result", RESULTS)
def test_every_result_has_a_frame_and_prints_as_it_shows(backend, result):
    size = (
        result.covariance[..., 0].size if isinstance(result, ag.Comparison) else np.size(result.n)
    )
    assert len(result.to_frame(backend=backend)) == size
    assert repr(result) == str(result)


def test_a_pandas_frame_is_the_users_own():
    frame = GROUPS.to_frame()
    frame.loc[0, "estimate"] = 5
    assert frame.index.tolist() == [0, 1]
    assert GROUPS.estimate[0] < 1


@each_backend
def test_frames_of_a_comparison(backend):
    three = {"a": x, 2: x.round(), "c": -x}
    paired = ag.compare_paired(three, y, by=PHASE, n_resamples=200, rng=0)
    own, pairs = (
        columns(part.to_frame(0.8, "bca", backend)) for part in (paired, paired.differences)
    )
    assert (own["group"], list(map(str, own["label"]))) == (
        ["early"] * 3 + ["late"] * 3,
        list("a2c") * 2,
    )
    assert (own["low"][4], own["adjusted_pvalue"][4]) == (
        paired.results[2].confidence_interval(0.8, "bca").low[1],
        paired.adjusted_pvalues[2][1],
    )
    difference = paired.differences["a", "c"][1]
    assert [pairs[name][4] for name in ("group", "label", "first", "second")] == [
        "late",
        "a - c",
        "a",
        "c",
    ]
    assert_close(
        [pairs["high"][4], pairs["adjusted_pvalue"][4]],
        [difference.confidence_interval(0.8, "bca").high, difference.adjusted_pvalue],
    )


@each_backend
def test_compound_labels_in_a_frame(backend):
    found = columns(ag.level_areas(x, y).to_frame(backend=backend))["label"]
    assert found[0] == ((0, 1) if backend == "pandas" else "0, 1")


def test_plain_values_hold_the_test_and_no_patient_unless_asked():
    marks = np.random.default_rng(0).random((2, 120)) < 0.6
    for call in (
        lambda **own: ag.pk(x, y, **own),
        lambda **own: ag.compare_paired({"a": x, "b": -x}, y, **own),
        lambda **own: ag.free_response_kappa_findings(*marks, **own),
    ):
        assert "patient" not in json.dumps(call(cluster=PATIENT).to_dict())
        assert "patient 11" in json.dumps(call(cluster=PATIENT, pseudovalues=True).to_dict())
    assert (
        ag.free_response_kappa_findings(*marks, cluster=PATIENT).to_dict()["cluster_kappas"] is None
    )
    summary = GROUPS[0].to_dict(0.9, "t")
    assert summary["test"] == GROUPS[0].test(method="t")._asdict()
    assert summary["confidence_interval"] == GROUPS[0].confidence_interval(0.9, "t")._asdict() | {
        "confidence_level": 0.9,
        "method": "t",
    }


def test_a_batch_prints_its_first_and_last_rows():
    batch = ag.pk(*noisy((1000, 40)))
    lines = str(batch).splitlines()
    assert [line.split()[0] for line in lines[3:]] == [*"01234", "...", *map(str, range(995, 1000))]
    assert f"{batch.estimate[-1]:.3f}" in lines[-1]


def test_the_printed_form_of_resamples_and_differences():
    result = ag.pk(X, Y, n_resamples=2000, rng=0)
    assert (
        f"bootstrap se {result.bootstrap_se:.3f} ({result.n_undefined_resamples} resamples "
        "undefined)" in str(result)
    )
    assert "BCa" not in str(result)
    difference = ag.compare(GROUPS).differences["early", "late"]
    assert f"p = {difference.test().pvalue:.3f}" in str(difference)
