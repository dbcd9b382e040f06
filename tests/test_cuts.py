"""Cut points against exhaustive search, and their validation against new data."""

import pickle

import numpy as np
import pandas as pd
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from samples import X, Y, allow_undefined, assert_close, datasets, noisy

import agreement as ag


@allow_undefined
@given(datasets(most_rows=16), st.sampled_from([1, -1]))
def test_against_exhaustive_search(data, sign):
    x, y = data[0], data[1] % 4
    found = ag.cut_points(sign * x, y, direction="increasing" if sign > 0 else "decreasing")
    assert_close(found.accuracy, reference.best_accuracy(x, y))
    assigned = found.classify(sign * x)
    table = [
        [np.sum((y == level) & (assigned == own)) for own in found.levels] for level in found.levels
    ]
    np.testing.assert_array_equal(found.table, table)
    values = np.unique(x)
    assert set(sign * found.cuts) <= {-np.inf, np.inf, *(values[1:] + values[:-1]) / 2}
    assert list(sign * found.cuts) == sorted(sign * found.cuts)


def test_a_level_that_is_never_chosen_has_equal_cuts():
    found = ag.cut_points([1] * 10 + [1, 3] * 5 + [3] * 10, np.arange(30) // 10)
    assert (found.cuts.tolist(), found.table[:, 1].sum()) == ([2, 2], 0)
    assert str(found).splitlines()[4].split()[:2] == ["1", "never"]


@allow_undefined
def test_infinite_and_adjacent_values():
    x = [-np.inf, 1, np.nextafter(1, 2), np.inf]
    assert ag.cut_points(x, range(4)).classify(x).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("design", ["rows", "sorted rows", "patients"])
def test_validation_on_pure_noise_is_chance(design):
    rng, found = np.random.default_rng(0), []
    for _ in range(600):
        x, y, cluster = rng.normal(size=100), rng.permutation(np.arange(100) % 3), None
        if design == "patients":
            # A fold that split a patient would find that patient's twin rows.
            x, y, cluster = x.repeat(5), y.repeat(5), np.arange(100).repeat(5)
        found.append(
            ag.cut_points(np.sort(x) if design == "sorted rows" else x, y, cluster=cluster)
        )
    validated = [own.validated_accuracy for own in found]
    assert abs(np.mean(validated) - 1 / 3) < 3 * np.std(validated) / np.sqrt(600)
    assert np.mean([own.accuracy for own in found]) > 0.4


def test_validation_tells_the_accuracy_on_new_data():
    new_x, new_y = noisy(20_000, 3, seed=999)
    found = [ag.cut_points(*noisy(99, 3, seed=seed)) for seed in range(300)]
    fresh = np.mean([np.mean(own.classify(new_x) == new_y) for own in found])
    assert abs(np.mean([own.validated_accuracy for own in found]) - fresh) < 0.012
    assert np.mean([own.accuracy for own in found]) > fresh + 0.04


def test_large_input_on_any_threads():
    x, y = noisy(100_000, 5)
    first, second = (
        ag.cut_points(x, y, cluster=np.arange(len(x)) % 999, workers=own) for own in (1, 3)
    )
    assert first == second == pickle.loads(pickle.dumps(first))
    assert_close(first.cuts, [0.5, 1.5, 2.5, 3.5], 0.1)


def test_text_levels_and_omitted_rows():
    x, y = noisy(60, 3)
    order = ["none", "mild", "severe"]
    grade = pd.Categorical.from_codes([*y, -1], order, ordered=True)
    found = ag.cut_points([*x, 0], grade, nan_policy="omit")
    assert (found.classify(-9), found.classify([[9]]).tolist()) == ("none", [["severe"]])
    assert found.to_dict() == ag.cut_points(x, y).to_dict() | {"levels": order, "n_omitted": 1}
    assert str(found).startswith(f"Validated accuracy {found.validated_accuracy:.3f} (fitted")


def test_a_level_in_one_fold_has_no_validation():
    with pytest.warns(ag.UndefinedWarning, match="one fold holds a whole level"):
        found = ag.cut_points(X, Y, cluster=[0, 1, 0, 1, 2, 2])
    assert np.isnan(found.validated_accuracy)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ag.cut_points([X, X], Y), "takes one dataset"),
        (lambda: ag.cut_points(X, [1] * 6), "fewer than two levels"),
        (lambda: ag.cut_points(X, Y, levels=[0, 1, 2, 3]), "no rows at level 3"),
        (lambda: ag.cut_points(X, Y, levels=[0, 1]), "outcome holds 2"),
        (lambda: ag.cut_points(range(600), range(600)), "limit of 500"),
        (lambda: ag.cut_points([None, *X[1:]], Y), "indicator is missing at row 0"),
        (
            lambda: ag.cut_points(pd.Categorical(list("abcabc"), ordered=True), Y),
            "such as its codes",
        ),
        (lambda: ag.cut_points(X, Y).classify([1, None]), "values is missing at row 1"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ag.InputError, match=message):
        call()
