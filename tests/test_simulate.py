"""Simulations: their figures, their independence of the executor, and their streaming."""

import io
import multiprocessing
import pickle
import subprocess
import sys
import time
import tracemalloc
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor

import narwhals.stable.v2 as nw
import numpy as np
import pytest
from samples import X, Y, allow_undefined, assert_close

import agreement as ag


def sparse_trial(rng, size):
    """Small enough that some replicates are degenerate, and some undefined."""
    y = rng.integers(0, 3, (size, 9))
    return ag.bsa(y + rng.normal(0, 0.5, y.shape), y, levels=[0, 1, 2])


def failing_trial(rng, size):
    raise ZeroDivisionError("from the trial")


def study(**options):
    return ag.simulate(sparse_trial, 5050, truth=0.92, null=0, rng=7, batch_size=100, **options)


def named_trial(rng, size):
    y = rng.integers(0, 3, (size, 9))
    a, b = (y + rng.normal(0, noise, y.shape) for noise in (0.5, 2))
    paired = ag.compare_paired({"a": a, "b": b}, y)
    return {"bsa": ag.bsa(a, y, levels=[0, 1, 2]), "pk": paired.results["b"], **paired.differences}


def studies(**options):
    options |= {"truth": {"bsa": 0.92}, "null": 0, "method": {"pk": [None, "t"]}, "keep": True}
    return ag.simulate(named_trial, 1050, rng=7, batch_size=100, **options)


def batches(trial, sizes, seed):
    """The draws that a seed stands for, which no release may change."""
    entropy = np.random.default_rng(seed).integers(2**32, size=4).tolist()
    seeds = np.random.SeedSequence(entropy).spawn(len(sizes))
    return [trial(np.random.default_rng(own), size) for own, size in zip(seeds, sizes, strict=True)]


def mean_of(values):
    return values.mean(), values.std(ddof=1) / np.sqrt(len(values))


def root_of(value, error):
    return np.sqrt(value), error / (2 * np.sqrt(value))


@allow_undefined
@pytest.mark.parametrize("sizes", [[1000, 1000, 500], [3] * 100, [1] * 200])
def test_figures_against_keeping_every_replicate(sizes):
    options = {"method": "t", "confidence_level": 0.8, "batch_size": sizes[0], "keep": True}
    found = ag.simulate(sparse_trial, sum(sizes), truth=0.92, null=0.6, rng=1, **options)
    kept = batches(sparse_trial, sizes, 1)
    columns = np.hstack(
        [[r.estimate, r.se, *r.confidence_interval(0.8, "t"), r.status] for r in kept]
    )
    assert list(found.replicates) == ["estimate", "se", "low", "high", "status", "pvalue"]
    np.testing.assert_array_equal(list(found.replicates.values())[:-1], columns)

    estimate = columns[0, np.isfinite(columns[0])]
    _, se, low, high, _ = columns[:, np.isfinite(columns).all(axis=0)]
    assert len(se) < len(estimate) < sum(sizes)
    assert (found.n_replicates, found.n_undefined) == (sum(sizes), sum(sizes) - len(se))
    assert 0 < found.n_degenerate == np.sum(se == 0)
    n, variance = len(estimate), estimate.var(ddof=1)
    fourth = np.mean((estimate - estimate.mean()) ** 4)
    expected = {
        "bias": mean_of(estimate - 0.92),
        "empirical_se": root_of(variance, np.sqrt((fourth - variance**2 * (n - 3) / (n - 1)) / n)),
        "rmse": root_of(*mean_of((estimate - 0.92) ** 2)),
        "mean_se": mean_of(se),
        "model_se": root_of(*mean_of(se**2)),
        "coverage": mean_of((low <= 0.92) & (high >= 0.92)),
        "mean_width": mean_of(high - low),
        "rejection_rate": mean_of((columns[2] > 0.6) | (columns[3] < 0.6)),
    }
    assert list(found.mcse) == list(expected)
    for name, pair in expected.items():
        assert_close([getattr(found, name), found.mcse[name]], pair)


def test_monte_carlo_errors_match_the_spread_between_seeds():
    """The estimates are skewed, so the normal formula for `empirical_se` would fail this."""

    def trial(rng, size):
        return ag.free_response_kappa(rng.poisson(0.2, size), 0, 30)

    runs = [ag.simulate(trial, 1000, truth=0.99, rng=seed) for seed in range(300)]
    for name in ("bias", "empirical_se", "rmse", "mean_se", "model_se"):
        spread = np.std([getattr(run, name) for run in runs], ddof=1)
        assert np.mean([run.mcse[name] for run in runs]) == pytest.approx(spread, rel=0.13), name


@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
@pytest.mark.parametrize("method", ["guarded", "logit", "t", "independence"])
def test_rejections_are_those_of_the_five_percent_test(method, alternative):
    def trial(rng, size):
        return ag.pk(rng.normal(size=(size, 30)), np.arange(30) % 3)

    found = ag.simulate(trial, 1000, null=0.5, method=method, alternative=alternative, rng=2)
    pvalues = batches(trial, [1000], 2)[0].test(0.5, alternative, method).pvalue
    assert 0 < found.rejection_rate == np.mean(pvalues < 0.05)
    assert found.n_undefined == 0
    assert found.mean_width == ag.simulate(trial, 1000, null=0.5, method=method, rng=2).mean_width
    assert (found.mean_width is None) == (method == "independence")


def test_each_of_several_is_the_call_on_it_alone():
    found = studies()
    keys = [("bsa", "guarded"), ("pk", "guarded"), ("pk", "t"), (("a", "b"), "guarded")]
    assert list(found) == keys
    for (name, method), own in found.items():
        options = {"truth": 0.92 if name == "bsa" else None, "method": method, "keep": True}
        assert own == ag.simulate(
            lambda rng, size, name=name: named_trial(rng, size)[name],
            1050, null=0, rng=7, batch_size=100, **options,
        )  # fmt: skip
    assert found["pk", "t"] != found["pk", "guarded"]
    assert list(study(method=[None, "t", "guarded"])) == [("bsa", "guarded"), ("bsa", "t")]
    assert study(method=("t",)) == study(method={"bsa": "t"}) == {("bsa", "t"): study(method="t")}


def test_without_a_truth_or_a_null():
    found, full = ag.simulate(sparse_trial, 5050, rng=7, batch_size=100), study()
    assert {found.bias, found.rmse, found.coverage, found.rejection_rate, found.replicates} == {
        None
    }
    assert list(found.mcse) == ["empirical_se", "mean_se", "model_se", "mean_width"]
    for name, error in found.mcse.items():
        assert_close([getattr(found, name), error], [getattr(full, name), full.mcse[name]])


@pytest.mark.parametrize("backend", ["pandas", "polars", "pyarrow"])
def test_the_frame(backend):
    found = studies()
    frame = found.to_frame(backend)
    assert type(frame).__module__.startswith(backend)
    for row, ((name, method), own) in zip(
        nw.from_native(frame).rows(named=True), found.items(), strict=True
    ):
        expected = own.to_dict()
        expected |= {f"{figure}_mcse": error for figure, error in expected.pop("mcse").items()}
        assert {key: value for key, value in row.items() if value == value} == {
            key: value for key, value in expected.items() if value is not None
        } | {"name": str(name), "method": method}


def test_replicates_are_read_only_and_survive_a_pickle():
    found = studies()
    stored = pickle.loads(pickle.dumps(found))
    assert (stored, str(stored)) == (found, str(found))
    for own in (*found.values(), *stored.values()):
        assert not any(values.flags.writeable for values in own.replicates.values())
    assert study(keep=True) != study()
    assert study(keep=True).to_dict() == study().to_dict()


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        ({"truth": {"PK": 0.5}}, ag.InputError, "truth names 'PK', .* results: 'bsa', 'pk'"),
        ({"null": {"PK": 0.5}}, ag.InputError, "null names 'PK'"),
        ({"method": {"PK": "t"}}, ag.InputError, "method names 'PK'"),
        ({"truth": {"pk": "1"}}, TypeError, r"truth\['pk'\] is '1'; pass a number"),
        ({"null": {"pk": 3}}, ag.InputError, r"null\['pk'\] is 3"),
        ({"method": []}, ag.InputError, r"method is \[\]; list at least one"),
        ({"method": {"pk": []}}, ag.InputError, r"method\['pk'\] is \[\]"),
        ({"method": ["t", "logti"]}, ag.InputError, "method is 'logti'"),
        ({"method": "fisher-z"}, ag.InputError, "(?s)method is 'fisher-z'.*the result 'pk'"),
        ({"method": {"pk": "independence"}}, ag.InputError, "test only, but null is None"),
        ({"alternative": "above", "null": 0}, ag.InputError, "alternative is 'above'"),
        ({"alternative": "less"}, ag.InputError, "null is None; pass both"),
        ({"alternative": "less", "null": 0, "confidence_level": 0.5}, ag.InputError, "one-sided"),
    ],
)
def test_bad_options(options, kind, message):
    with pytest.raises(kind, match=message):
        ag.simulate(named_trial, 5, **options)


def test_a_trial_must_name_the_same_results_in_each_batch():
    with pytest.raises(ag.InputError, match=r"\(3, 'guarded'\) in its first batch but \(2, "):
        ag.simulate(lambda rng, size: {size: sparse_trial(rng, size)}, 5, batch_size=3)
    with pytest.raises(ag.InputError, match="empty mapping"):
        ag.simulate(lambda _, __: {}, 5)
    with pytest.raises(TypeError, match="returned a float for 'a'"):
        ag.simulate(lambda _, __: {"a": 0.5}, 5)

    def reordered(rng, size):
        return dict(list(named_trial(rng, size).items())[:: 1 if size == 30 else -1])

    options = {"n_replicates": 50, "batch_size": 30, "rng": 1}
    assert ag.simulate(reordered, **options) == ag.simulate(named_trial, **options)


def unlucky_trial(rng, size):
    if (draw := rng.random()) < 0.1:
        raise ZeroDivisionError(draw, size)
    return sparse_trial(rng, size)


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
    assert studies(executor=executor) == studies()
    with pytest.raises(ZeroDivisionError, match="from the trial"):
        ag.simulate(failing_trial, 10**7, truth=0, executor=executor)


def test_an_exception_says_how_to_draw_its_batch_again(executor):
    with pytest.raises(ZeroDivisionError) as first:
        ag.simulate(unlucky_trial, 1000, rng=1, batch_size=7, executor=executor)
    (note,) = first.value.__notes__
    assert "batch 0" not in note
    with pytest.raises(ZeroDivisionError) as again:
        eval(note.splitlines()[-1], {"np": np, "trial": unlucky_trial})
    assert again.value.args == first.value.args


def test_a_rerun_on_dask_shares_no_task_with_the_first(dask, monkeypatch):
    futures, submit = [], dask.submit

    def recorded(*arguments, **options):
        futures.append(submit(*arguments, **options))
        return futures[-1]

    monkeypatch.setattr(dask, "submit", recorded)
    for _ in range(2):
        ag.simulate(sparse_trial, 30, rng=1, batch_size=10, executor=dask.get_executor())
    assert len({future.key for future in futures}) == 6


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
    assert found == pickle.loads(pickle.dumps(found)) != study()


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


@pytest.mark.parametrize("progress", [None, False, True])
def test_a_run_leaves_the_process_as_it_was(progress):
    script = f"""if True:
        import multiprocessing, sys, threading
        import agreement as ag

        def trial(rng, size):
            return ag.free_response_kappa([3] * size, 0, 5)

        ag.simulate(trial, 5, progress={progress})
        assert threading.active_count() == 1
        assert multiprocessing.get_start_method(allow_none=True) is None
        assert ("tqdm" in sys.modules) == {bool(progress)}
        sys.stderr = None
        ag.simulate(trial, 5, progress={progress})
    """
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_mypy_knows_what_a_call_returns(tmp_path):
    api = pytest.importorskip("mypy.api")
    script = """if True:
        from typing import assert_type
        import numpy as np
        import agreement as ag

        def one(rng: np.random.Generator, size: int) -> ag.PKResult: raise ValueError
        def named(rng: np.random.Generator, size: int) -> dict[str, ag.PKResult]: raise ValueError

        assert_type(ag.simulate(one, 9, method="logit", truth=0.5), ag.Simulation)
        assert_type(ag.simulate(one, 9, method=["logit", None]), ag.Simulations)
        assert_type(ag.simulate(named, 9, null={"a": 0.5}), ag.Simulations)
        assert_type(ag.simulate(named, 9, method={"a": "t", "b": ["t"]}), ag.Simulations)
        ag.simulate(one, 9, method="logti")  # type: ignore
        ag.simulate(one, 9, method=["logti"])  # type: ignore
        ag.simulate(named, 9, method="logti")  # type: ignore
        ag.simulate(one, 9, thruth=0.5)  # type: ignore
    """
    (file := tmp_path / "calls.py").write_text(script)
    report, _, status = api.run(["--strict", "--cache-dir", str(tmp_path), str(file)])
    assert status == 0, report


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
