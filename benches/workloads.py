"""The workloads behind docs/performance.md. Each checks its peer's value before it is timed."""

import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import fast_cindex
import hyper_corr
import numpy as np
import pandas as pd
import polars as pl
import scors
from numpy.testing import assert_allclose
from pk4adi.pk import calculate_pk
from statsmodels.stats.proportion import proportion_confint
from timing import sample

import agreement as ag

MILLION = 10**6


class Race(NamedTuple):
    """Our calls by measure, each taking `workers`, and the least speed-up over the peer."""

    workload: str
    peer_name: str
    peer: Callable
    ours: dict[str, Callable]
    target: float | None


class Overhead(NamedTuple):
    """Two functions of a measure, and the most that `call` may cost relative to `plain`."""

    workload: str
    plain: Callable
    call: Callable
    target: float


def both(x, y):
    return {"P_K": partial(ag.pk, x, y), "BSA": partial(ag.bsa, x, y)}


def single_datasets():
    x, y = sample(MILLION, 2)
    peer = partial(scors.roc_auc, y.astype(np.uint8), x)
    assert_allclose(peer(), ag.pk(x, y).estimate)
    yield Race("n = 10⁶, 2 levels", "scors.roc_auc", peer, both(x, y), 4)

    for name, levels, target in (("5 levels", 5, 6), ("continuous outcome", None, 3)):
        x, y = sample(MILLION, levels)
        peer = partial(hyper_corr.kendalltau, x, y, pvals=False)
        assert_allclose(peer().statistic, ag.pk(x, y).pairs.tau_b)
        ours = both(x, y) if levels else {"P_K": partial(ag.pk, x, y)}
        yield Race(f"n = 10⁶, {name}", "hyper_corr.kendalltau", peer, ours, target)

    x, y = sample(MILLION, 5)
    x = np.clip(30 + 10 * x, 0, 100).astype(np.int64)
    peer = partial(hyper_corr.somersd, y, x, pvals=False)
    assert_allclose(peer().statistic, ag.pk(x, y).kim_d)
    yield Race("n = 10⁶, integers 0 to 100, 5 levels", "hyper_corr.somersd", peer, both(x, y), 10)

    x, y = sample(10 * MILLION, 5)
    yield Race("n = 10⁷, 5 levels", "numpy.argsort", partial(np.argsort, x), both(x, y), 3)


def batches():
    x, y = sample((10_000, 100), 4)

    def loop():
        return [hyper_corr.somersd(*dataset, pvals=False) for dataset in zip(y, x, strict=True)]

    assert_allclose([result.statistic for result in loop()], ag.pk(x, y).kim_d)
    yield Race("10,000 datasets of 100, 4 levels", "hyper_corr.somersd", loop, both(x, y), 28)


def bootstraps():
    for name, rows, target in (("1,000", 1000, 60), ("10⁵", 10**5, 100)):
        x, y = sample(rows, 5)

        def peer(resamples=2000, x=x, y=y):
            values = fast_cindex.bootstrap_cindex(1.0 * y, x, np.ones(len(x)), resamples)
            return np.percentile(values, [2.5, 97.5])

        def ours(measure, workers=None, x=x, y=y):
            result = measure(x, y, n_resamples=2000, rng=1, workers=workers)
            return result.confidence_interval(method="percentile")

        assert_allclose(peer(200), ours(ag.pk), atol=ag.pk(x, y).se)
        calls = {"P_K": partial(ours, ag.pk), "BSA": partial(ours, ag.bsa)}
        yield Race(
            f"2,000 resamples, n = {name}", "fast_cindex.bootstrap_cindex", peer, calls, target
        )


def exact_intervals():
    findings = np.repeat([20, 50, 100, 200], 200_000)
    kappas = np.resize([0.3, 0.5, 0.7, 0.9], len(findings))
    shared = np.random.default_rng(0).binomial(findings, kappas / (2 - kappas))
    single = findings - shared

    def ours(workers=None):
        result = ag.free_response_kappa(single, 0, shared, workers=workers)
        return result.confidence_interval(method="clopper-pearson")

    peer = partial(proportion_confint, shared, findings, method="beta")
    assert_allclose([2 * share / (1 + share) for share in peer()], ours())
    name = "statsmodels proportion_confint"
    yield Race("800,000 Clopper-Pearson intervals", name, peer, {"kappa": ours}, 15)


def small_calls():
    x, y = sample(20, 3)
    peer = partial(hyper_corr.somersd, y, x, pvals=False)
    assert_allclose(peer().statistic, ag.pk(x, y).kim_d)
    yield Race("one call, n = 20", "hyper_corr.somersd", peer, both(x, y), 1 / 2)


def wei(x, y):
    """Equation 4 of Wei et al. as printed, with its jackknife by n deletions."""

    def estimate(x, y):
        groups = [x[y == level] for level in range(4)]
        pairs = [(low, high) for high in range(4) for low in range(high)]
        total = sum(
            (high - low) * np.mean(groups[high][:, None] > groups[low]) for low, high in pairs
        )
        return 2 * total / ((4**3 - 4) / 6) - 1

    deleted = [estimate(np.delete(x, row), np.delete(y, row)) for row in range(len(x))]
    return estimate(x, y), np.sqrt((len(x) - 1) * np.var(deleted))


def what_readers_of_the_papers_have():
    warnings.filterwarnings("ignore", category=FutureWarning, module="pk4adi")
    x, y = sample(100, 4)
    peer, result = partial(calculate_pk, x.tolist(), y.tolist(), False), ag.pk(x, y)
    assert_allclose([peer()[name] for name in ("PK", "SEj")], [result.estimate, result.se])
    yield Race("one call, n = 100", "pk4adi", peer, {"P_K": partial(ag.pk, x, y)}, None)

    x, y = sample(240, 4)
    assert_allclose(wei(x, y), [ag.bsa(x, y).estimate, ag.bsa(x, y).se])
    ours = {"BSA": partial(ag.bsa, x, y)}
    yield Race("one call, n = 240", "Wei's Eq. 4 in NumPy", partial(wei, x, y), ours, None)


def races():
    for group in (
        single_datasets,
        batches,
        bootstraps,
        exact_intervals,
        small_calls,
        what_readers_of_the_papers_have,
    ):
        yield from group()


def overheads():
    def on(x, y, **options):
        return lambda measure: measure(x, y, **options)

    x, y = sample(MILLION, 5)
    plain, cluster = on(x, y), np.random.default_rng(1).integers(0, 10**4, MILLION)
    names = ["awake", "drowsy", "light", "deep", "burst"]
    ordered = pd.Series(pd.Categorical.from_codes(y, names, ordered=True))
    enum = pl.Series(np.array(names)[y], dtype=pl.Enum(names))
    three = {seed: y + sample(MILLION, None, seed)[1] for seed in (1, 2, 3)}

    def compare(measure):
        return ag.compare_paired(three, y, measure=measure.__name__).overall

    yield Overhead("`pseudovalues=True`", plain, on(x, y, pseudovalues=True), 2.5)
    yield Overhead("10⁴ clusters", plain, on(x, y, cluster=cluster), 4)
    yield Overhead("`compare_paired` of 3 indicators", plain, compare, 9)
    yield Overhead("pandas columns", plain, on(pd.Series(x), pd.Series(y)), 1.3)
    yield Overhead("polars columns", plain, on(pl.Series(x), pl.Series(y)), 1.3)
    yield Overhead("float32 indicator", plain, on(x.astype(np.float32), y), 1.3)
    yield Overhead("ordered pandas outcome", plain, on(x, ordered), 1.3)
    yield Overhead("polars `Enum` outcome", plain, on(x, enum), 1.3)
    yield Overhead("ten times the rows", plain, on(*sample(10 * MILLION, 5)), 15)
    x, y = sample((10_000, 100), 4)
    yield Overhead(
        "10,000 datasets on two threads, against one",
        on(x, y, workers=1),
        on(x, y, workers=2),
        0.56,
    )


def in_new_process(code):
    return float(subprocess.check_output([sys.executable, "-c", code]))


def import_seconds(module):
    return in_new_process(
        f"from time import perf_counter as now; t = now(); import {module}; print(now() - t)"
    )


def extra_bytes_per_row(measure, rows, resamples):
    """The rise of the peak resident memory during one call, as Linux reports it."""
    return in_new_process(f"""
import numpy as np, agreement as ag
def peak():
    return 1024 * int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
rng = np.random.default_rng(0)
x, y = rng.normal(size={rows}), rng.integers(0, 5, {rows})
before = peak()
ag.{measure}(x, y, n_resamples={resamples})
print((peak() - before) / {rows})
""")


def simulation_overhead():
    """The time that `simulate` adds, as a share of the time in `trial`, on Wei's design."""
    inside = []

    def trial(rng, size):
        start = time.perf_counter()
        y = rng.integers(1, 5, (size, 240))
        result = ag.bsa(y + rng.normal(0, 0.4, y.shape), y, levels=[1, 2, 3, 4])
        inside.append(time.perf_counter() - start)
        return result

    for replicates in (1000, 300_000):
        inside.clear()
        start = time.perf_counter()
        ag.simulate(trial, replicates, truth=0.9767072, rng=1, progress=False)
    return (time.perf_counter() - start) / sum(inside) - 1
