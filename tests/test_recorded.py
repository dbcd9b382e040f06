"""What each release computed is still computed, and what it stored still opens."""

import io
import lzma
import pickle
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from recorded import calls

import agreement as ag

each_release = pytest.mark.parametrize("release", calls.CALLS)
FROM_SCIPY = ("interval", "test", "pvalue", "adjusted", "overall", "width", "mcse", "replicates")


@cache
def recording(release):
    """By call, a fresh pickle, the figures and a used pickle; and a pickle of the small classes."""
    path = Path(calls.__file__).with_name(f"{release}.pickle.xz")
    return pickle.loads(lzma.decompress(path.read_bytes()))


@cache
def computed():
    return {call: calls.figures(result) for call, result in calls.results()}


def expected_figures(release, call):
    figures = dict(recording(release)[0][call][1])
    if release == "0.1.0":
        # It also gave the limits that its resamples were too few to place. 0.2.0 knows which.
        later = recording("0.2.0")[0][call][1]
        for name in figures:
            if name.endswith(("percentile interval", "bca interval")):
                figures[name] = np.where(np.isnan(later[name]), np.nan, figures[name])
    return figures


def assert_same(actual, expected, name, tolerance=0):
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_same(actual[key], value, f"{name} {key}", tolerance)
    elif expected is not None and any(word in name for word in FROM_SCIPY):
        # Their last digits depend on the processor, and on the versions of NumPy and SciPy.
        np.testing.assert_allclose(actual, expected, rtol=1e-8, atol=1e-12, err_msg=name)
    else:
        assert type(actual) is type(expected), name
        if tolerance and np.asarray(expected).dtype.kind == "f":
            np.testing.assert_allclose(actual, expected, tolerance, tolerance / 10, err_msg=name)
            assert np.shape(actual) == np.shape(expected), name
        else:
            np.testing.assert_array_equal(actual, expected, name, strict=True)


def follows_the_default(name):
    return name.rpartition(": ")[2].startswith(("default", "adjusted"))


def has_changed(release, call, name):
    """Whether the changelog says that a figure is no longer that of a release."""
    if release == "0.3.0":
        return False
    if follows_the_default(name):
        return True
    owner, _, figure = name.rpartition(": ")
    if figure == "validated_accuracy":
        return True
    if call.endswith("small strata"):
        # Their units are now the strata. `test_weights_and_strata` holds that to the definition.
        return figure not in ("estimate", "n", "n_levels", "kim_d", "pairs", "levels")
    if release == "0.1.0" and figure.startswith(("df", "logit", "fisher-z ", "t-adj")):
        # Unequal clusters have had fewer degrees of freedom since.
        df = f"{owner}: df".removeprefix(": ")
        before, after = (recording(own)[0][call][1].get(df) for own in ("0.1.0", "0.2.0"))
        return np.any(after < before)
    return False


@each_release
def test_results_are_the_same_to_twelve_digits(release):
    recorded = recording(release)[0]
    assert list(recorded) == list(computed())[: len(recorded)]
    for call in recorded:
        figures = expected_figures(release, call)
        if (release, call) == ("0.1.0", "simulate"):
            # This error now uses the fourth moment.
            figures["mcse"] = {
                at: own for at, own in figures["mcse"].items() if at != "empirical_se"
            }
        for name, expected in figures.items():
            if not has_changed(release, call, name):
                assert_same(computed()[call][name], expected, f"{call}: {name}", 1e-12)


@each_release
@pytest.mark.parametrize("state", [0, 2], ids=["fresh", "used"])
def test_stored_results_open_with_their_figures(release, state):
    for call, record in recording(release)[0].items():
        stored = pickle.loads(record[state])
        figures = calls.figures(stored)
        for name, expected in expected_figures(release, call).items():
            if release != "0.2.0" or not follows_the_default(name):
                assert_same(figures[name], expected, f"{call}: {name}")
        again = pickle.loads(pickle.dumps(stored))
        assert (again, str(again)) == (stored, str(stored))
        if not isinstance(stored, ag.Simulations):
            assert again.to_dict() == stored.to_dict()


def test_stored_results_of_an_earlier_default_name_the_usual_method():
    recorded = recording("0.2.0")[0]
    result, comparison = (pickle.loads(recorded[call][0]) for call in ("raters", "bsa visits"))
    assert result.confidence_interval() == result.confidence_interval(method="logit")
    assert ", logit)" in str(result)
    assert "fisher-z and t-adjusted intervals" in str(comparison)


def test_a_stored_simulation_lacks_the_later_figures():
    pickled, figures, _ = recording("0.1.0")[0]["simulate"]
    stored = pickle.loads(pickled)
    assert (stored.rmse, stored.model_se, stored.replicates) == (None, None, None)
    assert [line.split()[0] for line in str(stored).splitlines()] == ["300", *figures["mcse"]]


def test_differences_stored_without_their_comparison():
    """A used comparison of 0.1.0 holds them, so they can be taken from its state."""

    class State:
        pass

    class Unpickler(pickle.Unpickler):
        def find_class(self, module, name):
            return State if name == "Comparison" else super().find_class(module, name)

    _, figures, used = recording("0.1.0")[0]["pk paired True"]
    differences = Unpickler(io.BytesIO(used)).load().differences
    for own in (differences, pickle.loads(pickle.dumps(differences))):
        assert own["a", "b"].estimate == -own["b", "a"].estimate == figures["('a', 'b'): estimate"]


@each_release
def test_the_small_classes_open(release):
    kinds = [type(item) for item in pickle.loads(recording(release)[1])]
    assert kinds == [ag.Pairs, ag.Status, ag.Interval, ag.HypothesisTest]
