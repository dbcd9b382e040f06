"""What a printed result says, and the batches that can be printed."""

import dataclasses

import numpy as np
import pytest
from samples import X, Y, allow_undefined, noisy

import agreement as ag

x, y = noisy(240)
PATIENT = np.arange(240) // 12


@pytest.mark.parametrize(
    ("options", "ending"),
    [
        ({}, "n = 240"),
        ({"strata": np.arange(240) // 80}, "n = 240, within strata"),
        ({"strata": PATIENT}, "n = 240 in 20 strata, within strata"),
        (
            {"strata": PATIENT, "cluster": PATIENT, "average": "strata"},
            "20 clusters, mean of strata",
        ),
        ({"strata": PATIENT, "average": "rows"}, "20 strata, mean of strata by rows"),
        ({"weights": 1 + y, "direction": "decreasing"}, "n = 240, weighted, decreasing"),
    ],
)
def test_the_options_that_change_the_measure_are_printed(options, ending):
    assert str(ag.pk(x, y, **options)).splitlines()[0].endswith(ending)
    words = ending.partition(", ")[2]
    assert str(ag.pk([x, x], y, **options)).splitlines()[0].endswith(words)
    assert (
        str(ag.compare_paired({"a": x, "b": x.round()}, y, **options))
        .splitlines()[0]
        .endswith(words)
    )


def test_an_option_of_some_results_is_printed_beside_those():
    lines = str(ag.compare_paired({"a": x, "b": -x}, y, direction={"b": "decreasing"})).splitlines()
    assert [line[0] for line in lines if "decreasing" in line] == ["b"]
    assert "strict ties" in str(ag.bsa(x, y, ties="strict"))


def test_a_wide_interval_says_why():
    perfect, rare = np.arange(40), np.arange(1000) >= 950
    assert "widened: few discordant pairs" in str(ag.pk(perfect, perfect // 20))
    assert "widened: few concordant pairs" in str(ag.pk(-perfect, perfect // 20))
    assert "widened: few rows differ from the rest" in str(ag.pk(np.arange(1000) < 48, rare))
    assert "widened: few disagreements" in str(
        ag.free_response_kappa([0] * 9, [0] * 9, [3] * 9, cluster=range(9))
    )
    grade = np.where(PATIENT < 3, "severe", np.where(y > 1, "mild", "none"))
    few = ag.bsa(x, grade, levels=["none", "mild", "severe"], cluster=PATIENT)
    assert f"df {few.df:.0f}: level severe has 3 clusters" in str(few)
    patient = np.r_[np.arange(3).repeat(70), 3:33]
    assert "df 2: 33 clusters weigh as 3 equal ones" in str(ag.pk(x, y, cluster=patient))


@allow_undefined
def test_a_result_says_widened_just_when_it_is():
    rng = np.random.default_rng(0)
    outcome = rng.integers(0, 3, (300, 30))
    batch = ag.pk(rng.normal(outcome * np.linspace(-4, 4, 300)[:, None]).round(), outcome)
    batch = batch[batch.status == ag.Status.OK]
    is_wider = np.ptp(batch.confidence_interval(), axis=0) > np.ptp(
        batch.confidence_interval(method="logit"), axis=0
    )
    assert ["widened" in str(result) for result in batch] == is_wider.tolist()
    assert 30 < is_wider.sum() < len(batch) - 30


def test_a_wide_difference_says_why():
    patient, outcome = np.arange(400) // 20, np.arange(400) % 2
    new = np.random.default_rng(0).normal(2 * outcome)
    old = np.where((patient < 2) & (outcome == 1), new - 3, new)
    pairs = ag.compare_paired({"new": new, "old": old, "same": new}, outcome, cluster=patient)
    assert "widened: its error is skewed" in str(pairs.differences["new", "old"])
    assert "widened: a few more clusters could move it" in str(pairs.differences["new", "same"])


def test_one_pair_has_no_overall_test_and_no_adjustment():
    two, three = (
        str(ag.compare_paired({at: x + at * noisy(240, seed=at)[0] for at in range(count)}, y))
        for count in (2, 3)
    )
    assert (two.count("Holm"), "All equal" in two) == (1, False)
    assert (three.count("Holm"), "All equal" in three) == (2, True)


def test_kappas_have_no_columns_for_p_values():
    heading = str(ag.compare(ag.free_response_kappa([6, 9], [31, 8], [35, 32], by=["a", "b"])))
    assert heading.splitlines()[2].split()[-2:] == ["CI", "n"]
    assert heading.splitlines()[2].index(" n") < heading.splitlines()[6].index(" p") + 1


@allow_undefined
def test_no_table_prints_nan_or_adds_up_rows_that_its_results_share():
    gaps = np.where(np.arange(240) % 3, np.nan, x)
    results = {name: ag.pk(gaps, y, cluster=PATIENT, nan_policy="omit") for name in "ab"}
    for printed in (ag.compare(results), ag.pk([gaps, gaps], y, nan_policy="omit")):
        assert [line.split()[-1] for line in str(printed).splitlines()[2:5]] == [
            "omitted",
            "160",
            "160",
        ]
        assert "320" not in str(printed)
    groups = ag.pk([*X, 1, 2, 3, 1, 2], [*Y, 0, 0, 1, 0, 0], by=list("aaaaaabbbcc"))
    assert str(groups).startswith("P_K in 3 groups (1 without a standard error, 1 undefined)")
    assert not any("nan" in str(item) for item in (groups, *groups, ag.compare(groups)))
    assert str(ag.compare_independent(ag.pk([x, x], y), ag.pk(x, y))).startswith(
        "Difference in 2 datasets\n"
    )


BATCHES = [
    ag.pk(x, y, by=np.arange(240) // 80, cluster=PATIENT),
    ag.bsa([x, x.round(), -x], y),
    ag.compare_paired({"a": x, "b": x.round()}, y, by=np.arange(240) // 80).differences["a", "b"],
    ag.free_response_kappa([6, 9, 1], [31, 8, 4], [35, 32, 9], by=list("abc")),
]


@pytest.mark.parametrize("batch", BATCHES, ids=lambda batch: type(batch).__name__)
def test_a_batch_of_any_shape_has_a_length_prints_and_makes_a_frame(batch):
    assert (len(batch), len(batch[None]), len(batch[:0])) == (3, 1, 0)
    assert all(map(bool, (batch, batch[0], batch[:0])))
    with pytest.raises(TypeError, match="single dataset"):
        len(batch[0])
    for reshaped in (batch[None], batch[:, None]):
        assert reshaped.to_frame().equals(batch.to_frame())
        assert len(str(reshaped).splitlines()) == len(str(batch).splitlines())
        assert list(reshaped.split().values()) == list(batch.split().values())
    assert "in 0 " in str(batch[:0])


@pytest.mark.parametrize("batch", BATCHES, ids=lambda batch: type(batch).__name__)
def test_one_number_may_replace_the_degrees_of_freedom_of_a_batch(batch):
    one, each = (dataclasses.replace(batch, df=df) for df in (5, np.full(3, 5)))
    assert one.to_frame().equals(each.to_frame())
    assert str(one) == str(each)
    assert one.to_dict()["confidence_interval"] == each.to_dict()["confidence_interval"]
