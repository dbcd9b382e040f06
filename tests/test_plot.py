"""The plots draw the right numbers, and their text fits."""

import itertools

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from samples import X, Y, assert_close, noisy

import agreement as ag
from agreement import plot


def test_a_forest_draws_each_estimate_and_interval():
    x, y = noisy(80)
    names = [f"A very long name for monitor ${at}$ of the anaesthesia study" for at in range(12)]
    comparison = ag.compare_paired(
        {name: x + noisy(80, seed=at)[0] for at, name in enumerate(names)}, y
    )
    ax, results = plot.forest(comparison), comparison.results.values()
    assert_close(ax.lines[0].get_xdata(), [result.estimate for result in results])
    ends = [segment[:, 0] for segment in ax.collections[0].get_segments()]
    assert_close(ends, [result.confidence_interval() for result in results])
    ax.figure.canvas.draw()
    boxes = [text.get_window_extent() for text in [*ax.get_yticklabels(), *ax.texts]]
    assert all(ax.figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert not any(first.overlaps(second) for first, second in itertools.combinations(boxes, 2))


def test_a_forest_of_differences_on_given_axes():
    _, given = plt.subplots()
    assert plot.forest(ag.compare_paired({"a": X, "b": Y}, Y).differences, ax=given) is given
    assert [label.get_text() for label in given.get_yticklabels()] == ["a \N{MINUS SIGN} b"]
    with pytest.raises(ag.InputError, match="batch"):
        plot.forest({"many": ag.pk([X, X], Y)})


def test_levels_draws_each_level_in_its_declared_order():
    order = ["none", "mild", "moderate", "severe"]
    grade = pd.Series(
        pd.Categorical.from_codes([3, 3, 1, 1, 0, 0, 0], order, ordered=True), name="Grade"
    )
    ax = plot.levels([*X, np.nan], grade, nan_policy="omit")
    ticks = ["none\nn = 2", "mild\nn = 2", "moderate\nn = 0", "severe\nn = 2"]
    assert [label.get_text() for label in ax.get_xticklabels()] == ticks
    assert [points.get_offsets()[:, 1].tolist() for points in ax.collections] == [
        [4, 6],
        [2, 5],
        [1, 3],
    ]
    assert ax.get_xlabel() == "Grade"
    with pytest.raises(ag.InputError, match="missing"):
        plot.levels([*X, np.nan], grade)
    with pytest.raises(ag.InputError, match="60 levels"):
        plot.levels(range(60), range(60))


def test_a_forest_marks_no_association_only_where_all_results_share_it():
    pk, half, strict = ag.pk(X, Y), ag.bsa(X, Y), ag.bsa(X, Y, ties="strict")
    for results, expected in (
        ([pk], [0.5]),
        ([half], [0]),
        ([ag.compare_independent(pk, pk)], [0]),
        ([half, strict], []),
        ([pk, half], []),
        ([ag.free_response_kappa(1, 2, 3)], []),
    ):
        ax = plot.forest(dict(enumerate(results)))
        assert [line.get_xdata()[0] for line in ax.lines[1:]] == expected


def test_close_levels_get_distinct_labels():
    ax = plot.levels(range(4), 1e6 + np.arange(4))
    assert [label.get_text()[:7] for label in ax.get_xticklabels()] == [
        f"100000{at}" for at in range(4)
    ]


def test_a_forest_of_a_labelled_batch():
    areas = ag.level_areas(*noisy(60, 3))
    ax = plot.forest(areas, confidence_level=0.8)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["0, 1", "0, 2", "1, 2"]
    ends = [segment[:, 0] for segment in ax.collections[0].get_segments()]
    assert_close(np.transpose(ends), areas.confidence_interval(0.8))
    assert ax.get_xlabel().endswith("(80% CI)")


def test_levels_draws_the_cuts():
    x, y = noisy(60, 3)
    found = ag.cut_points(x, y)
    for cuts in (found, [*found.cuts, np.inf]):
        dashed = [
            line for line in plot.levels(x, y, cuts=cuts).lines if line.get_linestyle() == "--"
        ]
        assert [line.get_ydata()[0] for line in dashed] == found.cuts.tolist()


def test_a_forest_of_a_comparison_by_group():
    x, y = noisy(80)
    paired = ag.compare_paired({"a": x, "b": -x}, y, by=["early", "late"] * 40)
    found = [
        [label.get_text() for label in plot.forest(own).get_yticklabels()]
        for own in (paired, paired.differences)
    ]
    assert found[0] == ["a, early", "a, late", "b, early", "b, late"]
    assert found[1] == ["a \N{MINUS SIGN} b, early", "a \N{MINUS SIGN} b, late"]


def test_a_forest_of_differences_with_margins_and_a_method():
    x, y = noisy(80)
    paired = ag.compare_paired({"a": x, "b": x.round(), "c": -x}, y, reference="a")
    ax = plot.forest(paired.differences, margin=(-0.1, 0.1), method="logit")
    assert [line.get_xdata()[0] for line in ax.lines[1:]] == [0, -0.1, 0.1]
    assert ax.get_xlabel() == "Difference in $P_K$ (95% CI, t-adjusted)"
    expected = paired.differences.to_frame(method="t-adjusted")[["low", "high"]]
    assert_close([segment[:, 0] for segment in ax.collections[0].get_segments()], expected)
    ax = plot.forest(paired, method="t-adjusted")
    expected = paired.to_frame(method="logit")[["low", "high"]]
    assert_close([segment[:, 0] for segment in ax.collections[0].get_segments()], expected)
    far = plot.forest(paired.differences, margin=0.9)
    assert far.get_xlim()[1] > 0.9
    with pytest.raises(TypeError, match="margin is 'wide'"):
        plot.forest(paired.differences, margin="wide")


@pytest.mark.filterwarnings("ignore::agreement.UndefinedWarning")
def test_a_forest_says_in_words_what_a_result_lacks():
    groups = ag.pk([*X, 1, 2, 3, 1, 2], [*Y, 0, 0, 1, 0, 0], by=list("aaaaaabbbcc"))
    assert [text.get_text() for text in plot.forest(groups).texts][1:] == [
        "1.000 (no interval)",
        "undefined",
    ]


def test_the_signs_of_latex_are_escaped_for_it():
    with plt.rc_context({"text.usetex": True}):
        ax = plot.forest({"5% of a_b & <c>": ag.pk(X, Y)})
        assert ax.get_xlabel() == r"Prediction probability $P_K$ (95\% CI)"
        assert ax.get_yticklabels()[0].get_text() == r"5\% of a\_b \& $<$c$>$"


def test_the_labels_of_close_cuts_differ_and_stand_apart():
    x = np.repeat([-9, 0.9999991, 0.9999995, 0.9999999, 9], 10)
    ax = plot.levels(x, y := np.arange(50) // 10, cuts=ag.cut_points(x, y))
    ax.figure.canvas.draw()
    assert [text.get_text() for text in ax.texts] == ["0", "0.9999993", "0.9999997", "5"]
    boxes = [text.get_window_extent() for text in ax.texts]
    assert all(lower.y1 <= upper.y0 for lower, upper in itertools.pairwise(boxes))
