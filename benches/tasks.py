"""Whole tasks, the import and memory: figures that each have a form of their own."""

import compileall
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import power_study
import process
import raters
from checks import figures
from numpy.testing import assert_allclose
from timing import best_times, duration, sample, times

import agreement as ag


class Figure(NamedTuple):
    what: str
    found: str
    target: str | None = None
    is_met: bool = True


def against(what, ours, yardstick, most=None):
    found = f"{times(ours / yardstick)} ({duration(ours)})"
    return Figure(what, found, most and times(most), ours <= (most or 0) * yardstick)


def simulations():
    drawing, _, study = power_study.times()
    yield against("a whole power study, against NumPy only drawing its data", study, drawing, 0.5)
    added = process.simulation_overhead()
    yield Figure("time that `simulate` adds to Wei's design", f"{added:.1%}", "10%", added < 0.1)
    cost = raters.cost()
    yield Figure("five random raters, against fixed ones", times(cost), "3x", cost <= 3)


def services():
    x, y = sample(600, 4)
    patient, phase = np.arange(600) // 20, np.arange(600) % 2
    integers = partial(ag.pk, x, y, cluster=patient, by=phase)
    columns = {
        "x": x,
        "y": y,
        "patient": [f"P{own:02}" for own in patient],
        "phase": [("induction", "recovery")[own] for own in phase],
    }
    for name, frame in {
        "600 polars rows with text `cluster=` and `by=`, against integer arrays": pl.DataFrame(
            columns
        ),
        "the same in pandas": pd.DataFrame(columns),
    }.items():
        text = partial(ag.pk, frame["x"], frame["y"], cluster=frame["patient"], by=frame["phase"])
        assert_allclose(figures(text()), figures(integers()))
        yield against(name, *best_times(text, integers, seconds=0.3))

    (interval,) = best_times(ag.pk(*sample(20, 3)).confidence_interval, seconds=0.3)
    yield Figure("one result's interval", duration(interval), "12 µs", interval <= 12e-6)

    # As pip does when it installs.
    compileall.compile_dir(Path(ag.__file__).parent, quiet=1)
    runs = [[process.import_seconds(name) for name in ("agreement", "numpy")] for _ in range(10)]
    yield against("the import, against NumPy's", *map(min, zip(*runs, strict=True)), 1.5)


def memory():
    for name, call, most in (
        ("plain", "{}(x, y)", 24),
        ("16 resamples", "{}(x, y, n_resamples=16)", None),
        ("clusters", "{}(x, y, cluster=patient)", None),
        ("groups", "{}(x, y, by=patient)", None),
        ("weights", "{}(x, y, weights=weights)", None),
        ("within patients", "pk(x, y, strata=patient, cluster=patient)", None),
        ("`cut_points`", "cut_points(x, y)", None),
    ):
        calls = {call.format("pk"), call.format("bsa")}
        used = max(process.extra_bytes_per_row(own, 10**7) for own in calls)
        yield Figure(name, f"{used:.0f}", most and f"{most} bytes a row", used <= (most or 0))


GROUPS = simulations, services
