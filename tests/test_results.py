"""Results are frozen, pickle, print, and turn into strict JSON in every status."""

import dataclasses
import doctest
import inspect
import json
import pickle
import pickletools
import warnings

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


def test_the_examples_of_methods():
    """Doctest's own search misses them, since their classes count as members of the package."""
    runner, parser = doctest.DocTestRunner(), doctest.DocTestParser()
    classes = [kind for name in ag.__all__ if isinstance(kind := getattr(ag, name), type)]
    members = {
        member for kind in classes for _, member in inspect.getmembers(kind, inspect.isfunction)
    }
    for member in members:
        runner.run(
            parser.get_doctest(member.__doc__ or "", {"ag": ag, "np": np}, member.__name__, None, 0)
        )
    assert runner.failures == 0 < runner.tries


@pytest.mark.parametrize(
    "result", [*RESULTS, BATCH.differences, SINGLES[0].pairs, SINGLES[0].test()]
)
def test_pickles_name_no_private_module(result):
    str(result)
    words = {
        word for _, word, _ in pickletools.genops(pickle.dumps(result)) if isinstance(word, str)
    }
    assert {word for word in words if word.startswith("agreement")} == {"agreement"}
