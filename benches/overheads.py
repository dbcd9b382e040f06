"""What options and containers cost, against a plainer call of our own."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
from checks import (
    check_batch,
    check_clusters,
    check_estimates,
    check_strata,
    figures,
    survival_call,
)
from numpy.testing import assert_allclose
from scipy.special import expit
from timing import MILLION, on, sample

import agreement as ag


class Overhead(NamedTuple):
    """Two functions of a measure, and the most that `call` may cost relative to `plain`.

    With `prepare`, `call` takes what that makes of the measure, and only `call` is timed.
    """

    workload: str
    plain: Callable
    call: Callable
    target: float
    measures: tuple = (ag.pk, ag.bsa)
    prepare: Callable | None = None


def alike(workload, plain, call, target):
    """Two ways to the same estimate."""
    assert_allclose(call(ag.pk).estimate, plain(ag.pk).estimate, atol=1e-6)
    return Overhead(workload, plain, call, target)


def options():
    x, y = sample(MILLION, 5)
    plain, three = on(x, y), {seed: y + sample(MILLION, None, seed)[1] for seed in (1, 2, 3)}

    def compare(measure):
        return ag.compare_paired(three, y, measure=measure.__name__).overall

    yield alike("`pseudovalues=True`", plain, on(x, y, pseudovalues=True), 2.5)
    yield Overhead("`compare_paired` of 3 indicators", plain, compare, 5)
    zeros = np.where(np.random.default_rng(1).random(MILLION) < 0.8, 0, abs(x))
    for name, own in (
        ("a saturating indicator, `expit(20x)`", expit(20 * x)),
        ("80% zeros", zeros),
    ):
        check_estimates(own, y)
        yield Overhead(name, plain, on(own, y), 2)
    yield Overhead("`cut_points`, against BSA", plain, lambda _: ag.cut_points(x, y), 20, (ag.bsa,))
    yield Overhead("ten times the rows", plain, on(*sample(10 * MILLION, 5)), 15)


def patients():
    x, y = sample(MILLION, 5)
    plain, cluster = on(x, y), np.random.default_rng(1).integers(0, 10**4, MILLION)
    for name, own, target in (
        ("10⁴ shuffled clusters", cluster, 3),
        ("clusters of two", np.arange(MILLION) // 2, 4),
    ):
        check_clusters(x, y, own)
        yield Overhead(name, plain, on(x, y, cluster=own), target)
    for name, own in (("in order", np.sort(cluster)), ("shuffled", cluster)):
        within = on(x, y, strata=own, cluster=own)
        check_strata(within(ag.pk), x, y, own)
        yield Overhead(f"within 10⁴ patients, {name}", plain, within, 3, (ag.pk,))


def continuous_outcome():
    x, y = sample(MILLION, None)
    rng = np.random.default_rng(1)
    strata, weights = rng.integers(0, 10**4, MILLION), rng.lognormal(size=MILLION)
    check_strata(ag.pk(x, y, strata=strata), x, y, strata)
    fit = survival_call(x, y, weights=weights)(std_err=False)
    assert_allclose(ag.pk(x, y, weights=weights).estimate, fit.concordance[0])
    for name, call, target in (
        ("10⁴ strata", on(x, y, strata=strata), 1.5),
        ("weights", on(x, y, weights=weights), 3),
    ):
        yield Overhead(
            f"continuous outcome: {name}, against none", on(x, y), call, target, (ag.pk,)
        )


def text_ids():
    x, y = sample(MILLION, 5)
    ids = np.random.default_rng(1).permutation(MILLION) % 150_000
    text, plain = [f"P{own:06}" for own in ids.tolist()], on(x, y, cluster=ids)
    columns = {
        "150,000 text ids in polars, against integers": pl.Series(text),
        "the same in pandas, Arrow strings": pd.Series(text, dtype="string[pyarrow]"),
        "the same in pandas, objects": pd.Series(text, dtype=object),
    }
    for name, column in columns.items():
        call = on(x, y, cluster=column)
        assert_allclose(figures(call(ag.pk)), figures(plain(ag.pk)))
        yield Overhead(name, plain, call, 4)

    monitors = {"new": x, "old": y + sample(MILLION, None, 1)[1]}
    paired = ag.compare_paired(monitors, y, cluster=ids).differences["new", "old"]

    def two_calls(cluster, measure):
        return {name: measure(own, y, cluster=cluster) for name, own in monitors.items()}

    def compare(results):
        return figures(ag.compare(results).differences["new", "old"])

    for name, cluster, target in (
        ("`compare` of two such results, integer ids, against their calls", ids, 1),
        ("the same with text ids, against those calls", pl.Series(text), 2),
    ):
        # A result keeps its labels once they are read, so each run compares new ones.
        prepare = partial(two_calls, cluster)
        assert_allclose(compare(prepare(ag.pk)), figures(paired))
        yield Overhead(name, partial(two_calls, ids), compare, target, (ag.pk,), prepare)


def resampling():
    calls = []
    for rows in (8, 250):
        (x, y), cluster = sample(30 * rows, 5), np.arange(30 * rows) % 30
        calls.append(on(x, y, cluster=cluster, n_resamples=2000, rng=1))
        assert_allclose(calls[-1](ag.pk).bootstrap_se, ag.pk(x, y, cluster=cluster).se, rtol=0.1)
    yield Overhead("resampling 30 clusters of 250 rows, against 8", *calls, 3, (ag.pk,))


def containers():
    x, y = sample(MILLION, 5)
    plain, names = on(x, y), ["awake", "drowsy", "light", "deep", "burst"]
    ordered = pd.Series(pd.Categorical.from_codes(y, names, ordered=True))
    enum = pl.Series(np.array(names)[y], dtype=pl.Enum(names))
    yield alike("pandas columns", plain, on(pd.Series(x), pd.Series(y)), 1.3)
    yield alike("polars columns", plain, on(pl.Series(x), pl.Series(y)), 1.3)
    yield alike("float32 indicator", plain, on(x.astype(np.float32), y), 1.3)
    yield alike("ordered pandas outcome", plain, on(x, ordered), 1.3)
    yield alike("polars `Enum` outcome", plain, on(x, enum), 1.3)
    x, y = sample((8000, 250), 5)
    for library in (pd, pl):
        frame, name = library.DataFrame({"x": x[0], "y": y[0]}), library.__name__
        yield alike(
            f"250 rows as {name} columns, against arrays",
            on(x[0], y[0]),
            on(frame["x"], frame["y"]),
            3,
        )
    for library in (pd, pl):
        wide = on(library.DataFrame(x.T.copy()), y[0], axis=0)
        yield alike(
            f"8,000 {library.__name__} columns of 250, against an array",
            on(x.T.copy(), y[0], axis=0),
            wide,
            2,
        )


def batches():
    x, y = sample((10_000, 100), 4)
    yield Overhead(
        "10,000 datasets on two threads, against one",
        on(x, y, workers=1),
        on(x, y, workers=2),
        0.56,
    )
    x, y = sample((50_000, 20), 4)
    results = {measure: measure(x, y) for measure in (ag.pk, ag.bsa)}
    check_batch(
        results[ag.pk],
        lambda at: ag.pk(x[at], y[at]),
        lambda result: (*result.confidence_interval(), result.test().pvalue),
    )
    name = "intervals of datasets of 20, against their measure"
    yield Overhead(name, on(x, y), lambda measure: results[measure].confidence_interval(), 0.5)
    yield Overhead(
        "their tests, against their intervals",
        lambda measure: results[measure].confidence_interval(),
        lambda measure: results[measure].test(),
        2,
    )


GROUPS = options, patients, continuous_outcome, text_ids, resampling, containers, batches
