"""What options and containers cost, against a plainer call of our own."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
from numpy.testing import assert_allclose
from scipy.special import expit
from timing import sample

import agreement as ag

MILLION = 10**6


class Overhead(NamedTuple):
    """Two functions of a measure, and the most that `call` may cost relative to `plain`."""

    workload: str
    plain: Callable
    call: Callable
    target: float
    measures: tuple = (ag.pk, ag.bsa)


def on(x, y, **options):
    return lambda measure: measure(x, y, **options)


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
    yield Overhead("an indicator that saturates, `expit(20x)`", plain, on(expit(20 * x), y), 2)
    yield Overhead(
        "`cut_points` with its validation", plain, lambda _: ag.cut_points(x, y), 20, (ag.bsa,)
    )
    yield Overhead("ten times the rows", plain, on(*sample(10 * MILLION, 5)), 15)


def patients():
    x, y = sample(MILLION, 5)
    plain, cluster = on(x, y), np.random.default_rng(1).integers(0, 10**4, MILLION)
    yield alike("10⁴ clusters", plain, on(x, y, cluster=cluster), 3)
    yield alike("clusters of two rows", plain, on(x, y, cluster=np.arange(MILLION) // 2), 4)
    many = on(*sample(MILLION, 600), cluster=cluster)
    yield Overhead("10⁴ clusters and 600 levels", plain, many, 10, (ag.bsa,))
    for name, own in (("in order", np.sort(cluster)), ("shuffled", cluster)):
        within = on(x, y, strata=own, cluster=own)
        yield Overhead(f"within 10⁴ patients, {name}", plain, within, 3, (ag.pk,))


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
    name = "the default interval of datasets of 20, against their measure"
    yield Overhead(name, on(x, y), lambda measure: results[measure].confidence_interval(), 0.5)
    yield Overhead(
        "the default test of datasets of 20, against their interval",
        lambda measure: results[measure].confidence_interval(),
        lambda measure: results[measure].test(),
        2,
    )


GROUPS = options, patients, containers, batches
