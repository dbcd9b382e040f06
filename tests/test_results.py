"""Results are frozen, pickle, print, and turn into strict JSON in every status."""

import copy
import dataclasses
import doctest
import inspect
import json
import pickle
import pickletools
import typing
import warnings
from collections.abc import Mapping

import numpy as np
import pytest
from samples import X, Y

import agreement as ag

EVERY_STATUS = [
    [0, 1, 0, 1, 1, 1],
    [0, 1, 0, 1, 1, 1][::-1],
    [0, 0, 0, 1, 1, 1],
    [0] * 5 + [1],
    [0] * 6,
]
with warnings.catch_warnings(action="ignore", category=ag.UndefinedWarning):
    EXTRAS = {"n_resamples": 20, "rng": 0, "pseudovalues": True}
    BATCH = ag.compare_paired({"a": range(6), 2: X}, EVERY_STATUS, **EXTRAS)
    SINGLES = [
        *(ag.pk(range(6), y, **EXTRAS) for y in EVERY_STATUS[:4]),
        ag.bsa(X, Y, ties="strict", cluster=list("abcabc"), **EXTRAS),
        ag.free_response_kappa(6, 31, 35),
        ag.free_response_kappa(X, Y, X, cluster=np.arange(6).astype("M8[D]"), n_resamples=9),
        ag.compare_paired({"a": X, "b": Y}, Y).differences["b", "a"],
        ag.compare_independent(ag.pk(X, Y), ag.pk(Y, Y), method="normal"),
    ]
    RESULTS = [
        *SINGLES,
        BATCH,
        BATCH.results["a"],
        BATCH.differences["a", 2],
        ag.pk(X, Y, by=list("abaaba"), cluster=[0, 1, 2] * 2, weights=X, **EXTRAS),
        ag.compare(ag.level_areas(X, Y, cluster=[0, 1] * 3), reference=(0, 1)),
        ag.free_response_kappa_findings([1, 0, 1], [1, 1, 1], [0, 0, 1], **EXTRAS),
        ag.free_response_kappa([0, 0, 1], 0, [0, 1, 1], n_resamples=9),
        ag.compare_paired({"a": X, "b": Y}, Y, measure="bsa", ties="strict"),
        ag.compare_paired({"a": X, "b": Y}, [0] * 5 + [1], adjust=None),
    ]


@pytest.mark.parametrize("result", RESULTS)
def test_frozen_picklable_and_strict_json(result):
    with np.errstate(all="raise"):
        summary, text = result.to_dict(), str(result)
    assert json.loads(json.dumps(summary, allow_nan=False)) == summary
    copy = pickle.loads(pickle.dumps(result))
    assert (copy, copy.to_dict(), str(copy)) == (result, summary, text)
    with pytest.raises(dataclasses.FrozenInstanceError):
        setattr(result, dataclasses.fields(result)[0].name, 0)


@pytest.mark.parametrize("result", SINGLES)
def test_a_single_dataset_has_python_scalars(result):
    reals = (
        result.estimate,
        result.se,
        result.jackknife_estimate,
        result.df,
        *result.confidence_interval(),
    )
    assert {type(value) for value in reals} == {float}
    assert (type(result.n), type(result.status)) == (int, ag.Status)


def test_what_is_undefined_is_null():
    summary = BATCH.results["a"].to_dict()
    assert summary["status"] == ["OK", "OK", "DEGENERATE", "NO_SE", "UNDEFINED"]
    assert [value is None for value in summary["estimate"]] == [False] * 4 + [True]
    assert summary["confidence_interval"]["low"][3:] == [None, None]
    assert (summary["confidence_interval"]["method"], summary["bca_interval"]["method"]) == (
        "guarded",
        "bca",
    )


def test_clusters_have_no_asymptotic_errors():
    result = ag.pk(X, Y, cluster=[0, 1, 2] * 2)
    assert result.se1 is result.se0 is result.pseudovalues is None


@pytest.mark.parametrize("kind", [ag.InputError, ag.UndefinedError, ag.UndefinedWarning])
def test_errors_pickle(kind):
    copy = pickle.loads(pickle.dumps(kind("why")))
    assert (type(copy), copy.args) == (kind, ("why",))
    assert issubclass(ag.UndefinedError, ag.InputError)
    assert issubclass(ag.InputError, ValueError)


def test_every_public_name_has_an_example():
    from agreement import plot

    public = [
        getattr(module, name)
        for module in (ag, plot)
        for name in module.__all__
        if name != "__version__"
    ]
    assert [item for item in public if ">>>" not in inspect.getdoc(item)] == []


@pytest.mark.parametrize("name", sorted({*ag.__all__} - {"__version__"}))
def test_public_names_can_be_inspected(name):
    item = getattr(ag, name)
    for member in (item, *(value for _, value in inspect.getmembers(item, inspect.isfunction))):
        if member.__module__ and member.__module__.startswith("agreement"):
            typing.get_type_hints(member)
    # Errors keep the package's name, for tracebacks.
    if not (isinstance(item, type) and issubclass(item, Exception)):
        assert f" {name}" in inspect.getsource(item)


def test_doctest_finds_the_examples_of_methods():
    tests = doctest.DocTestFinder().find(inspect.getmodule(ag.Result.split))
    assert any(test.examples for test in tests if test.name.endswith("Result.split"))


@pytest.mark.parametrize(
    "result", [*RESULTS, BATCH.differences, SINGLES[0].pairs, SINGLES[0].test(), ag.InputError()]
)
def test_pickles_name_no_private_module(result):
    str(result)
    words = {
        word for _, word, _ in pickletools.genops(pickle.dumps(result)) if isinstance(word, str)
    }
    assert {word for word in words if word.startswith("agreement")} == {"agreement"}


def arrays_of(result):
    """Every array that the public members of a result hold."""
    for name in dir(result):
        if name[0] != "_" and not callable(value := getattr(result, name)):
            parts = (
                value.values()
                if isinstance(value, Mapping)
                else value
                if isinstance(value, tuple)
                else [value]
            )
            for part in parts:
                yield from arrays_of(part) if isinstance(part, (ag.Result, ag.Pairs)) else [part]


@pytest.mark.parametrize("result", RESULTS)
def test_arrays_are_read_only(result):
    for own in (result, pickle.loads(pickle.dumps(result)), copy.deepcopy(result)):
        # Quotients of the counts of pairs are worked out anew each time.
        kept = [part for part in arrays_of(own) if isinstance(part, np.ndarray)]
        again = [part for part in arrays_of(own) if isinstance(part, np.ndarray)]
        shared = [
            one for one, other in zip(kept, again, strict=True) if np.shares_memory(one, other)
        ]
        assert not any(array.flags.writeable for array in shared)


def test_changing_a_result_is_refused():
    with pytest.raises(ValueError, match="read-only"):
        SINGLES[0].bootstrap_distribution.sort()
    with pytest.raises(ValueError, match="read-only"):
        BATCH.results["a"].estimate[0] = 5


def test_the_pairs_of_a_batch_compare():
    assert ag.pk([X, Y], Y).pairs == ag.pk([X, Y], Y).pairs != ag.pk([X, X], Y).pairs
    assert len({ag.pk(X, Y).pairs, ag.pk(X, Y).pairs}) == 1


def test_levels_and_omitted_rows_are_kept_and_printed():
    order = ["awake", "deep", "sedated"]
    result = ag.pk([*X, None], [*np.take(order, Y), "deep"], levels=order, nan_policy="omit")
    assert (result.levels.tolist(), result.n_omitted) == (order, 1)
    assert "n = 6, 1 omitted\n" in str(result)
    assert str(result).endswith("\nLevels: awake < deep < sedated")
    letters = list("abcdefghij")
    assert str(ag.pk(range(10), letters, levels=letters)).endswith("a < b < c < ... < i < j")
    assert ag.bsa(X, [9, 9, 5, 5, 7, 7], levels=[9, 5, 7]).levels.tolist() == [9, 5, 7]
    assert ag.pk([X, X], [Y, [0, 0, 0, 7, 7, 7]]).levels.tolist() == [0, 1, 2, 7]
    assert ag.pk_table([[1, 2], [3, 4]], outcome="rows").levels is None
    continuous = np.arange(1200.0).reshape(200, 6)
    assert ag.pk(X, continuous).levels is None


def test_a_comparison_says_which_columns_cost_it_rows():
    monitors = {"EEG": [*X, None, None], "two\nlines": [*X, 1, 2]}
    lines = str(ag.compare_paired(monitors, [*Y, None, 1], nan_policy="omit")).splitlines()
    assert lines[0] == "P_K on 6 rows, 2 omitted (missing: 2 in EEG, 1 in outcome)"
    assert lines[4].startswith("two lines ")
