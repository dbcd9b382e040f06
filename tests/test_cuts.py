"""Cut points against exhaustive search, and their validation against new data."""

import itertools
import pickle
import re
from decimal import Decimal
from fractions import Fraction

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


def rules_of(points):
    lines = str(points).split("\n\n")[1].splitlines()[1:]
    return [line.split(maxsplit=1)[1] for line in lines]


def first_best_cuts(x, y):
    """The values that lie on the first best cuts, by exact arithmetic."""
    sizes = np.bincount(y)

    def accuracy(cuts):
        rightly = np.bincount(y[np.searchsorted(cuts, x) == y], minlength=len(sizes))
        return sum(map(Fraction, rightly.tolist(), sizes.tolist())) / len(sizes)

    choices = itertools.combinations_with_replacement([-np.inf, *np.unique(x)], len(sizes) - 1)
    return max(((accuracy(cuts), cuts) for cuts in choices), key=lambda pair: pair[0])


@allow_undefined
def test_of_equally_good_cuts_the_first_is_taken():
    assert ag.cut_points([0, 3, 4, 6, 7, 8, 4, 5, 8, 12], [0] * 6 + [1] * 4).cuts == 3.5
    rng = np.random.default_rng(0)
    for _ in range(300):
        y = np.repeat(range(levels := rng.integers(2, 4)), rng.choice([3, 6, 9], levels))
        x = rng.choice([-np.inf, 1, 2, 3, 4, 5, np.inf][rng.integers(2) :], len(y))
        points, (accuracy, cuts) = ag.cut_points(x, y), first_best_cuts(x, y)
        assert_close(points.accuracy, float(accuracy))
        np.testing.assert_array_equal(points.classify(x), np.searchsorted(cuts, x))


@allow_undefined
def test_minus_infinity_is_classified_as_it_was_fitted():
    x = [-np.inf, -np.inf, 1, 2]
    assert ag.cut_points(x, [1, 1, 0, 0]).accuracy == 0.5
    assert rules_of(ag.cut_points(x, [0, 0, 1, 1])) == ["<= -inf", "else"]
    assert rules_of(ag.cut_points(np.negative(x), [0, 0, 1, 1], direction="decreasing")) == [
        ">= inf",
        "else",
    ]


@pytest.mark.parametrize(
    ("values", "rules"),
    [
        ([0.9999991, 0.9999999], ["<= 0.9999995"]),
        ([1234561, 1234562, 1234563], ["<= 1234561", "<= 1234562"]),
        ([-3, 7, 95, 130], ["<= 0", "<= 50", "<= 100"]),
        (np.float32([0.11, 0.2]), ["<= 0.16"]),
        ([1, np.nextafter(1, 2)], ["<= 1"]),
        ([1e-300, 3e-300], ["<= 2e-300"]),
    ],
)
def test_rules_are_the_shortest_numbers(values, rules):
    points = ag.cut_points(np.repeat(values, 10), np.repeat(range(len(values)), 10))
    assert rules_of(points) == [*rules, "else"]


@allow_undefined
@given(datasets(), st.sampled_from([1, -1]), st.sampled_from([0, 1, 1234561]), st.integers(-9, 3))
def test_the_printed_rules_classify_the_rows_as_the_cuts_do(data, sign, offset, power):
    x, y = offset + data[0] * 10.0**power, data[1] % 4
    points = ag.cut_points(x, y, direction="increasing" if sign > 0 else "decreasing")

    def applies(rule, value):
        return rule in ("else", "always") or (
            rule != "never" and sign * value <= sign * float(rule[3:])
        )

    rules = dict(zip(points.levels, rules_of(points), strict=True))
    by_hand = [next(level for level in rules if applies(rules[level], value)) for value in x]
    assert by_hand == points.classify(x).tolist()


def test_the_counts_stand_apart_under_both_headings():
    points = ag.cut_points([1] * 9 + [2] * 11, ["no"] * 10 + ["yes"] * 10, levels=["no", "yes"])
    assert [re.split(" {2,}", line) for line in str(points).splitlines()[-4:]] == [
        ["", "Assigned level"],
        ["True level", "no", "yes"],
        ["no", "9", "1"],
        ["yes", "0", "10"],
    ]


@pytest.mark.parametrize(
    "pair",
    [
        np.array([2**53, 2**53 + 1]),
        np.array([-(2**63), 1 - 2**63]),
        np.array([2**64 - 2, 2**64 - 1], np.uint64),
        [10**30, 10**30 + 1],
        [Decimal("0.1"), Decimal("0.1000000000000000000001")],
    ],
)
def test_numbers_that_no_float_parts_are_refused(pair):
    with pytest.raises(ag.InputError, match="no float lies; subtract a constant"):
        ag.cut_points(np.repeat(pair, 10), np.repeat([0, 1], 10))
    apart = np.repeat([pair[0], pair[0] // 2], 10)
    assert max(ag.cut_points(apart, np.repeat(y, 10)).accuracy for y in ([0, 1], [1, 0])) == 1


@pytest.mark.parametrize("levels", [2, 5])
def test_an_indicator_that_runs_the_other_way_is_told(levels):
    x, y = noisy(200, levels)
    rising, falling = ag.cut_points(x, y), ag.cut_points(-x, y, direction="decreasing")
    assert "direction" not in str(rising) + str(falling)
    assert f'direction="decreasing" fits {falling.accuracy:.3f}' in str(ag.cut_points(-x, y))
    assert 'direction="increasing"' in str(ag.cut_points(x, y, direction="decreasing"))


@pytest.mark.parametrize("rows", [40, 371, 60_000])
def test_neither_labels_nor_the_order_of_rows_move_the_validation(rows):
    rng, (x, y) = np.random.default_rng(0), noisy(rows)
    x, patient = x.round(1), rng.integers(0, 30, rows)
    for _ in range(3):
        order, names = rng.permutation(rows), rng.permutation(30)
        assert ag.cut_points(x[order], y[order]) == ag.cut_points(x, y)
        relabelled = ag.cut_points(x[order], y[order], cluster=names[patient[order]])
        assert relabelled == ag.cut_points(x, y, cluster=patient)


def test_a_small_sample_averages_over_dealings():
    # Each row that is left out changes all the dealings, and the truth by next to nothing.
    (x, y), patient = noisy(371), np.arange(371) // 4
    without = (
        ag.cut_points(*(np.delete(v, row) for v in (x, y)), cluster=np.delete(patient, row))
        for row in range(40)
    )
    assert np.std([points.validated_accuracy for points in without]) < 0.004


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
