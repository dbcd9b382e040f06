"""Intervals of one's own in a simulation, its kept p-values, and its frame."""

import functools

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import stats

import agreement as ag


def trial(rng, size):
    return ag.pk(*ag.draw_ordinal(0.8, 12, size=size, rng=rng)[:2])


def wald(result, confidence_level):
    margin = stats.norm.isf((1 - confidence_level) / 2) * result.se
    return result.estimate - margin, result.estimate + margin


@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
def test_a_function_is_judged_as_the_method_that_it_copies(alternative):
    def copy(result, confidence_level):
        return result.confidence_interval(confidence_level, "logit")

    options = {"truth": 0.8, "null": 0.7, "alternative": alternative, "confidence_level": 0.8}
    studies = ag.simulate(trial, 2500, method=["logit", copy], rng=0, **options)
    assert list(studies) == [("pk", "logit"), ("pk", "copy")]
    assert studies["pk", "copy"] == studies["pk", "logit"]
    assert studies["pk", "copy"].n_undefined > 0


def test_the_figures_of_a_function_follow_from_the_replicates():
    study = ag.simulate(trial, 2500, truth=0.8, method=wald, keep=True, rng=0)
    estimate, se = (study.replicates[name] for name in ("estimate", "se"))
    covers = (abs(estimate - 0.8) <= 1.959964 * se)[np.isfinite(se)]
    assert study.coverage == pytest.approx(covers.mean())
    assert np.isnan(study.replicates["pvalue"]).all()


def test_an_interval_may_lack_an_end():
    def above(result, confidence_level):
        return result.estimate - 1, np.inf

    study = ag.simulate(trial, 2500, truth=0.8, method=above, rng=0)
    assert (study.coverage, study.mean_width) == (1, np.inf)


def guarded(result, confidence_level):
    return 0, 1


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ([lambda *_: (0, 1), lambda *_: (0, 2)], "two methods named '<lambda>'"),
        ([None, guarded], "two methods named 'guarded'"),
        (functools.partial(wald), "has no name"),
        (lambda result, _: result.se, r"return \(low, high\)"),
        (lambda result, _: (result.se[:3], 1), r"return \(low, high\)"),
        (lambda result, _: (1, 0), "low limit above"),
    ],
)
def test_unusable_functions_are_refused(method, message):
    with pytest.raises((ag.InputError, TypeError), match=message):
        ag.simulate(trial, 100, method=method, rng=0)


@pytest.mark.parametrize(
    ("method", "null", "alternative"),
    [(None, None, "two-sided"), ("t", 0.7, "less"), ("independence", 0.5, "greater")],
)
def test_the_kept_pvalues_are_those_of_the_test(method, null, alternative):
    batches = []

    def recorded(rng, size):
        batches.append(trial(rng, size))
        return batches[-1]

    options = {"null": null, "alternative": alternative, "method": method}
    study = ag.simulate(recorded, 1500, keep=True, rng=0, **options)
    expected = np.concatenate([batch.test(**options).pvalue for batch in batches])
    assert_array_equal(study.replicates["pvalue"], expected)


@pytest.mark.parametrize("backend", ["pandas", "polars", "pyarrow"])
def test_the_frame_of_one_simulation_is_its_row_among_several(backend):
    studies = ag.simulate(trial, 500, truth=0.8, null=0.5, method=["t"], rng=0)
    row, rows = studies["pk", "t"].to_frame(backend), studies.to_frame()
    assert np.shape(row) == (1, rows.shape[1] - 2)
    for name in rows.columns[2:]:
        assert_array_equal(row[name], rows[name])


@pytest.mark.parametrize("is_paired", [False, True])
def test_a_replicate_without_rows_counts_as_undefined(is_paired):
    def measured(x, y, **options):
        comparison = ag.compare_paired(x, y, nan_policy="omit", **options)
        return comparison.differences["a", "b"] if is_paired else comparison.results["a"]

    def draw(rng, size):
        x, y, _ = ag.draw_ordinal({"a": 0.8, "b": 0.7}, 20, size=size, rng=rng)
        return x, y, np.arange(20) < rng.choice([0, 12, 20], (size, 1))

    def long(rng, size):
        x, y, kept = draw(rng, size)
        return measured({name: x[name][kept] for name in x}, y[kept], by=kept.nonzero()[0])

    def wide(rng, size):
        x, y, kept = draw(rng, size)
        return measured(x, np.where(kept, y, np.nan))

    options = {"truth": 0.1, "null": 0.5, "keep": True, "rng": 0}
    found, expected = (ag.simulate(trial, 1200, **options) for trial in (long, wide))
    assert found.n_undefined == expected.n_undefined > 350
    assert found.rejection_rate == expected.rejection_rate > 0
    for name, values in expected.replicates.items():
        np.testing.assert_allclose(found.replicates[name], values, atol=1e-12)
