"""Simulations: their figures, their independence of the executor, and their streaming."""

import io
import multiprocessing
import sys
import time
import tracemalloc
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from samples import X, Y, assert_close

import agreement as ag


def sparse_trial(rng, size):
    """Small enough that some replicates are degenerate, and some undefined."""
    y = rng.integers(0, 3, (size, 9))
    return ag.bsa(y + rng.normal(0, 0.5, y.shape), y, levels=[0, 1, 2])


def failing_trial(rng, size):
    raise ZeroDivisionError("from the trial")


def study(**options):
    return ag.simulate(sparse_trial, 5050, truth=0.92, null=0, rng=7, batch_size=100, **options)


def test_figures_against_keeping_every_replicate():
    kept = []

    def trial(rng, size):
        kept.append(sparse_trial(rng, size))
        return kept[-1]

    found = ag.simulate(trial, 2500, truth=0.92, null=-0.6, method="t", confidence_level=0.8, rng=1)
    columns = [[r.estimate, r.se, *r.confidence_interval(0.8, "t")] for r in kept]
    estimate, se, low, high = (values := np.hstack(columns))[:, np.isfinite(values).all(axis=0)]
    assert (found.n_replicates, found.n_undefined) == (values.shape[1], 2500 - len(se))
    assert found.n_undefined > 0 < found.n_degenerate == np.sum(se == 0)
    expected = {
        "bias": estimate - 0.92,
        "mean_se": se,
        "coverage": (low <= 0.92) & (high >= 0.92),
        "mean_width": high - low,
        "rejection_rate": low > -0.6,
    }
    for name, values in expected.items():
        assert_close(
            [getattr(found, name), found.mcse[name]],
            [values.mean(), values.std(ddof=1) / np.sqrt(len(se))],
        )
    spread = estimate.std(ddof=1)
    assert_close(
        [found.empirical_se, found.mcse["empirical_se"]],
        [spread, spread / np.sqrt(2 * len(se) - 2)],
    )
    assert kept[0] != kept[1]


@pytest.fixture(scope="module")
def dask():
    from distributed import Client, LocalCluster

    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture(params=["threads", "processes", "dask"])
def executor(request):
    if request.param == "dask":
        pool = request.getfixturevalue("dask").get_executor()
    elif request.param == "processes":
        pool = ProcessPoolExecutor(2, multiprocessing.get_context("spawn"))
    else:
        pool = ThreadPoolExecutor(3)
    with pool:
        yield pool


def test_every_executor_gives_the_same_bits_and_passes_on_errors(executor):
    assert study(executor=executor) == study()
    with pytest.raises(ZeroDivisionError, match="from the trial"):
        ag.simulate(failing_trial, 10**7, truth=0, executor=executor)


def test_an_exception_cancels_the_rest():
    calls = []

    def trial(rng, size):
        calls.append(size)
        time.sleep(0.05)
        failing_trial(rng, size)

    with ThreadPoolExecutor(1) as pool, pytest.raises(ZeroDivisionError):
        ag.simulate(trial, 10**6, truth=0, executor=pool)
    assert len(calls) < 10


def test_the_batches_in_flight_are_bounded():
    in_flight = [0]

    class Counted(Future):
        def result(self):
            in_flight.append(in_flight[-1] - 1)
            return super().result()

    class Immediate:
        def submit(self, function, *arguments):
            in_flight.append(in_flight[-1] + 1)
            future = Counted()
            future.set_result(function(*arguments))
            return future

    assert study(executor=Immediate(), max_pending=5) == study()
    assert max(in_flight) == 5


def test_ten_million_replicates_take_the_memory_of_a_batch():
    def trial(rng, size):
        both = rng.binomial(50, 1 / 3, size)
        return ag.free_response_kappa(50 - both, 0, both)

    ag.simulate(trial, 10, truth=0.5)
    tracemalloc.start()
    found = ag.simulate(trial, 10**7, truth=0.5, rng=0, batch_size=10_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300 * 10_000
    assert found.rejection_rate is None
    assert abs(found.coverage - 0.95) < 0.01


def test_nothing_defined():
    found = ag.simulate(lambda _, size: ag.pk([X] * size, [0] * 6), 3, truth=0.5)
    assert (found.n_undefined, found.to_dict()["coverage"]) == (3, None)


@pytest.mark.parametrize(
    ("progress", "is_terminal", "shows"),
    [(None, False, False), (None, True, True), (True, False, True), (False, True, False)],
)
def test_the_bar_shows_long_runs_on_a_terminal(monkeypatch, progress, is_terminal, shows):
    screen = io.StringIO()
    screen.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", screen)

    def slow_trial(rng, size):
        time.sleep(0.55 if progress is None and is_terminal else 0)
        return sparse_trial(rng, size)

    ag.simulate(slow_trial, 1500, truth=0.9, progress=progress)
    assert ("1500/1500" in screen.getvalue()) == shows


def test_a_trial_must_return_a_batch_of_the_size_asked():
    with pytest.raises(ag.InputError, match=r"shape \(\) when size was 5"):
        ag.simulate(lambda _, __: ag.pk(X, Y), 5, truth=0.5)
    with pytest.raises(TypeError, match="trial returned a Comparison"):
        ag.simulate(lambda _, __: ag.compare_paired({"a": X}, Y), 5, truth=0.5)


def test_percentile_intervals_count_without_a_standard_error():
    def trial(rng, size):
        return ag.pk(X, [Y, [0, 1, 0, 0, 0, 0]], n_resamples=99, rng=rng)

    found = ag.simulate(trial, 2, truth=0.5, method="percentile", rng=0)
    assert (found.n_undefined, found.mean_se) == (0, ag.pk(X, Y).se)
