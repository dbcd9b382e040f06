"""Looks for cliffs: times many sizes, shapes and options, on data that nothing was tuned to.

Run with words to select sections: ``python benches/sweep.py shapes batches``.
"""

import sys
import warnings
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from timing import best_times, duration, on, sample

import agreement as ag

MEASURES = ag.pk, ag.bsa
rng = np.random.default_rng(2027)


def show(label, call, items, baseline=None):
    """Print the time of `call` with each measure, per item and against an earlier line."""
    times = np.array(best_times(*(partial(call, measure) for measure in MEASURES), seconds=0.05))
    cells = [f"{duration(time):>9} {time / items * 1e9:7.1f} ns" for time in times]
    ratios = "" if baseline is None else "  ".join(f"{ratio:.2f}x" for ratio in times / baseline)
    print(f"{label:<44}", *cells, ratios, sep="  ", flush=True)
    return times


def sizes():
    for rows in (5, 30, 300, 3000, 7000, 20_000, 40_000, 10**5, 10**6, 10**7):
        show(f"n = {rows}", on(*sample(rows, 2 if rows < 30 else 5, 1)), rows)


def levels():
    for rows in (10**4, 10**6):
        for count in (2, 3, 5, 9, 20, 100, 1000, None):
            show(f"n = {rows}, {count or 'continuous'} levels", on(*sample(rows, count, 2)), rows)


def shapes():
    for shape in ((10_000, 100), (200, 5000), (10**6,)):
        x, y = sample(shape, 5, 3)
        bunched = 1 + 1e-9 * x
        first = np.arange(shape[-1]) == 0
        variants = {
            "float32": x.astype(np.float32),
            "wide integers": (x * 1e6).astype(np.int64),
            "small integers": (x * 10).astype(np.int32),
            "heavy-tailed": y + rng.standard_cauchy(shape) ** 3,
            "rounded": x.round(1),
            "sorted": np.sort(x),
            "reversed": -np.sort(x),
            "nearly constant": np.where(rng.random(shape) < 0.02, x, 1.1),
            "bunched, one outlier": np.where(first, 1e12, bunched),
            "bunched, one infinity": np.where(first, np.inf, bunched),
        }
        normal = show(f"{shape} normal", on(x, y), x.size)
        for name, variant in variants.items():
            show(f"{shape} {name}", on(variant, y), x.size, normal)
        for name, outcome in {"float outcome": 1.0 * y, "outcome in tenths": y / 10}.items():
            show(f"{shape} {name}", on(x, outcome), x.size, normal)


def batches():
    for shape in (
        (10**6, 10),
        (10**5, 100),
        (10**4, 1000),
        (1000, 10**4),
        (100, 10**5),
        (10, 10**6),
    ):
        x, y = sample(shape, 3, 4)
        plain = show(f"{shape}", on(x, y), x.size)
        show(f"{shape} shared outcome", on(x, y[0]), x.size, plain)
        show(f"{shape} along axis 0", on(x.T.copy(), y.T.copy(), axis=0), x.size, plain)


def options():
    for shape, patients in (((10**6,), 10**4), ((10_000, 100), 10)):
        x, y = sample(shape, 5, 5)
        cluster = rng.integers(0, patients, shape[-1])
        text = np.char.add("patient ", cluster.astype(str))
        gaps = np.where(rng.random(shape) < 0.05, np.nan, x)
        calls = {
            "omit, nothing missing": on(x, y, nan_policy="omit"),
            "omit, 5% missing": on(gaps, y, nan_policy="omit"),
            "levels=": on(x, y, levels=range(5)),
            "levels= reordering": on(x, y, levels=[4, 3, 2, 1, 0]),
            "strict ties, rounded": lambda _, x=x.round(1), y=y: ag.bsa(x, y, ties="strict"),
            "integer clusters": on(x, y, cluster=cluster),
            "clusters of 2": on(x, y, cluster=np.arange(shape[-1]) // 2),
            "NumPy text clusters": on(x, y, cluster=text),
            "list of text clusters": on(x, y, cluster=text.tolist()),
            "pandas text clusters": on(x, y, cluster=pd.Series(text)),
            "polars text clusters": on(x, y, cluster=pl.Series(text)),
        }
        plain = show(f"{shape} plain", on(x, y), x.size)
        for name, call in calls.items():
            show(f"{shape} {name}", call, x.size, plain)


def short_datasets():
    for rows in (3, 7, 13, 37, 129, 255, 512, 513):
        x, y = sample((300_000 // rows, rows), 3, 9)
        plain = show(f"datasets of {rows}", on(x, y), x.size)
        if rows in (13, 129):
            wide = sample(x.shape, 17, 9)
            calls = {
                "rounded": on(x.round(1), y),
                "float outcome": on(x, y + 1.0),
                "shared outcome": on(x, y[0]),
                "17 levels": on(*wide),
                "many declared levels": lambda _, x=x, y=y: ag.pk(x, y, levels=range(10_000)),
                "along axis 0": on(x.T.copy(), y.T.copy(), axis=0),
                "omit, 1% missing": on(
                    np.where(rng.random(x.shape) < 0.01, np.nan, x), y, nan_policy="omit"
                ),
                "clusters": on(x, y, cluster=np.arange(rows) // 3),
                "weights": on(x, y, weights=x * x),
                "two indicators": lambda m, x=x, y=y: ag.compare_paired(
                    {1: x, 2: -x}, y, measure=m.__name__
                ),
            }
            for name, call in calls.items():
                show(f"datasets of {rows}, {name}", call, x.size, plain)


def containers():
    holders = {
        "lists": np.ndarray.tolist,
        "pandas": pd.Series,
        "polars": pl.Series,
        "arrow": pa.array,
    }
    for rows in (250, 300_001):
        x, y = sample(rows, 3, 10)
        names = np.array(["low", "mid", "high"])
        patient = np.char.add("P", (np.arange(rows) // 10).astype(str))
        plain = show(f"n = {rows}, arrays", on(x, y), rows)
        for name, hold in holders.items():
            own = hold(x)
            show(f"n = {rows}, {name}", on(own, hold(y)), rows, plain)
            show(
                f"n = {rows}, {name}, text levels",
                on(own, hold(names[y]), levels=list(names)),
                rows,
                plain,
            )
            show(
                f"n = {rows}, {name}, text clusters",
                on(own, hold(y), cluster=hold(patient)),
                rows,
                plain,
            )


def designs():
    for rows in (301, 10**6 + 1):
        x, y = sample(rows, 4, 11)
        few, many, weights = (
            rng.integers(0, 3, rows),
            rng.integers(0, rows // 30, rows),
            rng.random(rows),
        )
        plain = show(f"n = {rows}, plain", on(x, y), rows)
        calls = {
            "3 groups": on(x, y, by=few),
            "groups of 30": on(x, y, by=many),
            "groups of a data frame": on(x, y, by=pd.DataFrame({"a": few, "b": many % 7})),
            "weights, clusters": on(x, y, weights=weights, cluster=many),
            "3 strata, crossed": lambda _, x=x, y=y, few=few, many=many: ag.pk(
                x, y, strata=few, cluster=many
            ),
            "strata, continuous": lambda _, x=x, many=many, weights=weights: ag.pk(
                x, weights, strata=many
            ),
            "compare": lambda m, call=on(x, y, by=few, cluster=many): str(ag.compare(call(m))),
            "level areas": lambda _, x=x, y=y: ag.level_areas(x, y),
            "cut points": lambda _, x=x, y=y, many=many: ag.cut_points(x, y, cluster=many),
            "two raters": lambda _, own=rng.random((2, rows)) < 0.5: (
                ag.free_response_kappa_findings(*own)
            ),
            "five raters": lambda _, own=rng.random((5, rows)) < 0.5, many=many: (
                ag.free_response_kappa_findings(*own, cluster=many)
            ),
        }
        for name, call in calls.items():
            show(f"n = {rows}, {name}", call, rows, plain)


def tables():
    for shape, resamples in (((3, 6), 0), ((10**5, 3, 6), 0), ((1000, 1000), 0), ((3, 6), 2000)):
        counts = rng.integers(1, 500, shape)
        functions = {ag.pk: ag.pk_table, ag.bsa: ag.bsa_table}

        def call(measure, counts=counts, resamples=resamples, functions=functions):
            return functions[measure](counts, outcome="rows", n_resamples=resamples)

        show(f"table {shape}, {resamples} resamples", call, counts.size * (resamples or 1))


def bootstraps():
    for shape, count, resamples in (
        ((30,), 3, 2000),
        ((1000, 100), 4, 200),
        ((10**4,), 100, 1000),
        ((10**4,), None, 200),
        ((10**6,), 5, 64),
    ):
        x, y = sample(shape, count, 6)
        for name, cluster in (("rows", None), ("clusters", np.arange(shape[-1]) // 10)):
            call = on(x, y, cluster=cluster, n_resamples=resamples, rng=1)
            show(f"{shape}, {count} levels, {resamples} of {name}", call, x.size * resamples)


def comparisons():
    for shape, count in (
        ((100,), 2),
        ((100,), 12),
        ((10_000, 100), 2),
        ((10**6,), 2),
        ((10**6,), 12),
    ):
        x, y = sample(shape, 4, 7)
        columns = {index: x + rng.normal(size=shape) for index in range(count)}

        def call(measure, columns=columns, y=y):
            return ag.compare_paired(columns, y, measure=measure.__name__)

        plain = show(f"{shape} plain", on(x, y), x.size)
        show(f"{shape} {count} indicators", call, x.size, plain)
        show(
            f"{shape} {count} indicators, all tests",
            lambda m, call=call: call(m).overall,
            x.size,
            plain,
        )


def intervals():
    for datasets in ((), (10**6,)):
        x, y = sample((*datasets, 20), 2, 8)
        results = {measure: measure(x, y) for measure in MEASURES}
        both = rng.binomial(50, 0.4, datasets)
        kappa = ag.free_response_kappa(50 - both, 0, both)
        calls = {
            "interval": lambda m, results=results: results[m].confidence_interval(),
            "test": lambda m, results=results: results[m].test(),
            "to_frame": lambda m, results=results: results[m].to_frame(),
            "to_dict": lambda m, results=results: results[m].to_dict(),
            "kappa": lambda _, both=both: ag.free_response_kappa(both, 3, both),
        }
        for method in ("agresti-coull", "logit", "clopper-pearson"):
            calls[method] = lambda _, method=method, kappa=kappa: kappa.confidence_interval(
                method=method
            )
        for name, call in calls.items():
            show(f"{datasets or 'single'} {name}", call, np.prod(datasets))


if __name__ == "__main__":
    warnings.simplefilter("ignore", ag.UndefinedWarning)
    for section in (
        sizes,
        levels,
        shapes,
        batches,
        options,
        short_datasets,
        containers,
        designs,
        tables,
        bootstraps,
        comparisons,
        intervals,
    ):
        if section.__name__ in sys.argv or len(sys.argv) == 1:
            print(
                f"\n{section.__name__:<46}{'P_K':>9} {'per item':>10}  {'BSA':>9} {'per item':>10}"
            )
            section()
