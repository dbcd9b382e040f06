"""What 0.1.0 computed is still computed, and what it stored still opens."""

import io
import lzma
import pickle
from pathlib import Path

import numpy as np
import pytest
from recorded import calls

import agreement as ag

FILE = Path(calls.__file__).with_name("0.1.0.pickle.xz")
RECORDED, SMALL_CLASSES = pickle.loads(lzma.decompress(FILE.read_bytes()))
FROM_SCIPY = ("interval", "test", "pvalue", "adjusted", "overall", "width", "mcse")


def assert_same(found, expected, name):
    if isinstance(expected, dict):
        found, expected = [found[key] for key in expected], list(expected.values())
    if expected is not None and any(word in name for word in FROM_SCIPY):
        if name.endswith(("percentile interval", "bca interval")):
            # 0.1.0 also gave the limits that its resamples were too few to place.
            expected = np.where(np.isnan(found), np.nan, expected)
        # Their last digits depend on the processor, and on the versions of NumPy and SciPy.
        np.testing.assert_allclose(found, expected, rtol=1e-8, atol=1e-12, err_msg=name)
    else:
        assert type(found) is type(expected), name
        np.testing.assert_array_equal(found, expected, name, strict=True)


def has_changed(name, found, recorded):
    """The changelog's two changes: the default method, and a lower df with unequal clusters."""
    owner, _, figure = name.rpartition(": ")
    df, clusters = (f"{owner}: {own}".removeprefix(": ") for own in ("df", "n_clusters"))
    if figure.startswith(("default", "adjusted")):
        return True
    if recorded.get(clusters) is None or not figure.startswith(
        ("df", "logit", "fisher-z ", "t-adj")
    ):
        return False
    assert not np.any(found[df] > recorded[df])
    return np.any(found[df] < recorded[df])


def test_results_are_the_same_to_the_last_bit():
    results = dict(calls.results())
    assert list(results) == list(RECORDED)
    for call, result in results.items():
        found = calls.figures(result)
        recorded = RECORDED[call][1]
        if call == "simulate":
            # This error now uses the fourth moment.
            errors = {at: own for at, own in recorded["mcse"].items() if at != "empirical_se"}
            recorded = recorded | {"mcse": errors}
        for name, expected in recorded.items():
            if not has_changed(name, found, recorded):
                assert_same(found[name], expected, f"{call}: {name}")


@pytest.mark.parametrize("state", [0, 2], ids=["fresh", "used"])
def test_stored_results_open_with_their_figures_and_their_default_interval(state):
    for call, record in RECORDED.items():
        stored = pickle.loads(record[state])
        found = calls.figures(stored)
        for name, expected in record[1].items():
            assert_same(found[name], expected, f"{call}: {name}")
        again = pickle.loads(pickle.dumps(stored))
        assert (again, str(again), again.to_dict()) == (stored, str(stored), stored.to_dict())


def test_a_stored_simulation_lacks_the_later_figures():
    stored = pickle.loads(RECORDED["simulate"][0])
    assert (stored.rmse, stored.model_se, stored.replicates) == (None, None, None)
    printed = [line.split()[0] for line in str(stored).splitlines()]
    assert printed == ["300", *RECORDED["simulate"][1]["mcse"]]


def test_most_recorded_bootstrap_limits_are_still_placed():
    singles = [
        pickle.loads(record[0])
        for call, record in RECORDED.items()
        if "(700,)" in call and "rows" in call
    ]
    assert np.isfinite([result.confidence_interval(0.8, "percentile") for result in singles]).all()


def test_differences_stored_without_their_comparison():
    """A used comparison holds them, so they can be taken from its state."""

    class State:
        pass

    class Unpickler(pickle.Unpickler):
        def find_class(self, module, name):
            return State if name == "Comparison" else super().find_class(module, name)

    _, figures, used = RECORDED["pk paired True"]
    differences = Unpickler(io.BytesIO(used)).load().differences
    for own in (differences, pickle.loads(pickle.dumps(differences))):
        assert own["a", "b"].estimate == -own["b", "a"].estimate == figures["('a', 'b'): estimate"]


def test_the_small_classes_open():
    kinds = [type(item) for item in pickle.loads(SMALL_CLASSES)]
    assert kinds == [ag.Pairs, ag.Status, ag.Interval, ag.HypothesisTest]
