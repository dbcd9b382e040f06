"""Batches, threads, instruction sets and statuses."""

import dataclasses
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from samples import MEASURES, TABLES, X, Y, allow_undefined, each_measure, each_rule, noisy

import agreement as ag


def assert_holds(batch, place, single):
    """The dataset at `place` has the bits of `single`."""
    names = {field.name for field in dataclasses.fields(single)} - {"_by_unit"}
    for name in [*names, "pseudovalues"]:
        whole, own = getattr(batch, name), getattr(single, name)
        per_dataset = isinstance(whole, np.ndarray) and name not in ("cluster_labels", "levels")
        np.testing.assert_array_equal(whole[place] if per_dataset else whole, own, name)


@each_rule
@pytest.mark.parametrize("x_shape", [(2, 3, 24), (2, 1, 24), (3, 24), (24,)], ids=str)
@pytest.mark.parametrize("y_shape", [(2, 3, 24), (1, 3, 24), (24,)], ids=str)
@pytest.mark.parametrize("cluster", [None, np.arange(24) % 6])
def test_a_batch_equals_its_single_calls(name, options, x_shape, y_shape, cluster):
    x, y = noisy(x_shape)[0].round(), noisy(y_shape, 3, seed=1)[1]
    options = options | {"cluster": cluster, "pseudovalues": True}
    batch = MEASURES[name](x, y, **options)
    x, y = np.broadcast_arrays(x, y)
    for place in np.ndindex(x.shape[:-1]):
        assert_holds(batch, place, MEASURES[name](x[place], y[place], **options))


@each_measure
def test_intervals_and_tests_of_a_batch_equal_the_single_ones(name):
    x, y = (
        np.random.default_rng(0).normal(size=(9, 30)),
        np.random.default_rng(1).integers(0, 3, (9, 30)),
    )
    x[0], x[1] = y[0], 0
    batch = MEASURES[name](x, y)
    for method in (None, "t"):
        found = np.array([*batch.confidence_interval(method=method), *batch.test(method=method)])
        singles = map(MEASURES[name], x, y)
        expected = [
            [*r.confidence_interval(method=method), *r.test(method=method)] for r in singles
        ]
        np.testing.assert_allclose(found.T, expected, rtol=1e-14)


@each_measure
def test_clusters_that_differ_between_datasets(name):
    x, y = noisy((4, 60), 2)
    cluster = np.random.default_rng(0).integers(0, 6, (4, 60)) + np.arange(4)[:, None]
    batch = MEASURES[name](x, y, cluster=cluster, pseudovalues=True)
    for at in range(4):
        single = MEASURES[name](x[at], y[at], cluster=cluster[at], pseudovalues=True)
        expected = np.full(9, np.nan)
        expected[single.cluster_labels] = single.pseudovalues
        np.testing.assert_array_equal(batch.pseudovalues[at], expected)
        assert (batch.se[at], batch.n_clusters[at]) == (single.se, 6)


@each_measure
@pytest.mark.parametrize("axis", [0, 1, -2, -3])
def test_any_axis(name, axis):
    x, y = noisy((2, 3, 20))
    moved_x, moved_y = (np.moveaxis(values, -1, axis).copy() for values in (x, y))
    assert MEASURES[name](moved_x, moved_y, axis=axis) == MEASURES[name](x, y)
    assert MEASURES[name](moved_x, y[0, 0], axis=axis) == MEASURES[name](x, y[0, 0])


@each_measure
def test_a_batch_of_tables_equals_its_single_calls(name):
    tables = np.random.default_rng(0).integers(1, 9, (2, 3, 4, 5))
    batch = TABLES[name](tables, outcome="rows")
    for place in np.ndindex(2, 3):
        assert_holds(batch, place, TABLES[name](tables[place], outcome="rows"))


@each_measure
def test_an_empty_batch(name):
    result = MEASURES[name](np.empty((0, 6)), Y, cluster=X, n_resamples=3, pseudovalues=True)
    assert result.estimate.shape == result.confidence_interval(method="bca").low.shape == (0,)
    assert TABLES[name](np.empty((0, 2, 2)), outcome="rows").test().pvalue.shape == (0,)


def varied_calls(workers):
    """Results from every parallel step."""
    for shape, levels in (((150_000,), 5), ((70_000,), 300), ((900, 100), 4), ((3, 140_000), 3)):
        x, y = noisy(shape, levels)
        cluster = np.random.default_rng(0).integers(0, 40, shape[-1])
        for name, measure in MEASURES.items():
            for indicator in (x, x.round(2), (3 * x).astype(int)):
                yield measure(indicator, y, pseudovalues=True, workers=workers)
            yield measure(x.round(2), y, cluster=cluster, n_resamples=17, rng=1, workers=workers)
            yield ag.compare_paired(
                {1: x, 2: x.round()}, y, measure=name, n_resamples=9, rng=1, workers=workers
            )
        yield ag.pk(y + x % 1, x, workers=workers)
        yield ag.free_response_kappa(
            y, 1 + 0 * y, y % 2, cluster=cluster, n_resamples=2000, rng=1, workers=workers
        )
    yield ag.bsa_table(
        np.arange(1, 13).reshape(3, 4), outcome="rows", n_resamples=3000, rng=1, workers=workers
    )


@pytest.fixture(scope="module")
def serial_results():
    return list(varied_calls(1))


@pytest.mark.parametrize("workers", [2, 3, 7])
def test_no_bit_depends_on_the_threads(workers, serial_results):
    assert list(varied_calls(workers)) == serial_results


@pytest.mark.parametrize("instructions", ["avx2", "portable"])
def test_no_bit_depends_on_the_instruction_set(instructions, serial_results):
    code = "from test_batches import *; pickle.dump(list(varied_calls(2)), sys.stdout.buffer)"
    environment = os.environ | {"AGREEMENT_SIMD": instructions}
    output = subprocess.check_output(
        [sys.executable, "-c", code], cwd=os.path.dirname(__file__), env=environment
    )
    assert pickle.loads(output) == serial_results


@each_measure
def test_an_undefined_dataset_spoils_no_other(name):
    y = np.array([Y, [1] * 6, Y, [0] * 6])
    with pytest.warns(ag.UndefinedWarning, match="undefined in 2 of 4 datasets") as caught:
        batch = MEASURES[name](X, y, pseudovalues=True, n_resamples=5)
    assert [warning.filename for warning in caught] == [__file__]
    assert batch.status.tolist() == [0, 3, 0, 3]
    assert batch.estimate[2] == MEASURES[name](X, Y).estimate
    for values in (
        batch.estimate,
        batch.se,
        batch.df,
        batch.pseudovalues,
        batch.bootstrap_distribution,
        *batch.confidence_interval(),
        *batch.test(),
    ):
        assert np.isnan(values[1::2]).all()
    with pytest.raises(ag.UndefinedError, match="fewer than two levels"):
        MEASURES[name](X, y[1])


def test_bsa_takes_its_levels_from_the_whole_call():
    x, y = noisy((1000, 60), 3)
    y[-1, y[-1] == 2] = 7
    with pytest.warns(ag.UndefinedWarning, match="1000 of 1000"):
        assert np.isnan(ag.bsa(x, y).estimate).all()
    assert not ag.pk(x, y).status.any()


def test_bsa_needs_every_declared_level():
    with pytest.raises(ag.UndefinedError, match="no rows at level 3"):
        ag.bsa(X, Y, levels=[0, 1, 2, 3])
    with pytest.raises(ag.UndefinedError, match="no rows at level 1"):
        ag.bsa_table([[3, 1], [0, 0], [1, 3]], outcome="rows")
    assert ag.pk(X, Y, levels=[0, 1, 2, 3]) == ag.pk(X, Y)


def test_a_lone_row_in_a_level():
    with pytest.warns(ag.UndefinedWarning, match="level 2 of outcome") as caught:
        result = ag.bsa([1, 2, 3, 4, 5], [0, 0, 1, 1, 2])
    assert "swap" not in str(caught[0].message)
    assert (result.estimate, result.status) == (1, ag.Status.NO_SE)
    assert np.isnan([result.se, *result.confidence_interval(), result.test().pvalue]).all()
    with pytest.warns(ag.UndefinedWarning, match="level 'yes'"):
        ag.pk([1, 2, 3], ["no", "no", "yes"], levels=["no", "yes"])


def test_swapped_arguments():
    x, y = noisy(50)
    for continuous in (x, (3 * x).round()):
        with pytest.warns(ag.UndefinedWarning, match="swap"):
            assert ag.bsa(y, continuous).status == ag.Status.NO_SE


def test_one_warning_tells_of_both_kinds_of_gap():
    with pytest.warns(
        ag.UndefinedWarning, match="undefined in 1 .* no standard error in 1 "
    ) as caught:
        ag.pk(X, [[0] * 6, [0] * 5 + [1], Y])
    assert len(caught) == 1


@pytest.mark.parametrize(
    "call",
    [
        lambda cluster: ag.pk(X, Y, cluster=cluster, n_resamples=9),
        lambda cluster: ag.bsa(X, Y, cluster=cluster, n_resamples=9),
        lambda cluster: ag.free_response_kappa(X, Y, X, cluster=cluster, n_resamples=9),
        lambda cluster: ag.compare_paired(
            {1: X, 2: Y}, Y, cluster=cluster, n_resamples=9
        ).differences[1, 2],
    ],
)
def test_a_single_cluster(call):
    with pytest.warns(ag.UndefinedWarning, match="one cluster") as caught:
        result = call(["only"] * 6)
    assert [warning.filename for warning in caught] == [__file__]
    assert (result.status, result.n_clusters) == (ag.Status.NO_SE, 1)
    assert np.isnan([result.se, *result.confidence_interval(method="percentile")]).all()


def test_a_level_that_lives_in_one_cluster():
    cluster = [0, 1, 0, 1, 2, 2]
    with pytest.warns(ag.UndefinedWarning, match="level 2 of outcome is held by one cluster"):
        assert ag.bsa(X, Y, cluster=cluster).status == ag.Status.NO_SE
    assert ag.pk(X, Y, cluster=cluster).status == ag.Status.OK
    with pytest.warns(ag.UndefinedWarning, match="level 1"):
        assert ag.pk(X, [0, 0, 0, 0, 1, 1], cluster=cluster).status == ag.Status.NO_SE


@allow_undefined
def test_the_intervals_of_a_batch_too_long_for_one_piece():
    batch = ag.pk(*noisy((70_001, 9), 2))
    whole = np.array(batch.confidence_interval()[:2])
    for part in (slice(50), slice(32_750, 32_800), slice(-50, None)):
        np.testing.assert_array_equal(whole[:, part], batch[part].confidence_interval()[:2])
