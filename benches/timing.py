"""The stopwatch and the data that the benchmarks share."""

import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

MILLION = 10**6
# A call that has run for so many seconds in all takes no more turns.
ENOUGH = 2


class Prepared(NamedTuple):
    """A call on what `prepare` makes anew for each run, off the clock."""

    prepare: Callable
    call: Callable


def best_times(*calls, seconds=1.0):
    """Each call's fastest run, in seconds. The calls take turns, to meet the same noise."""
    best = [_time(call, 1) for call in calls]
    spent = best.copy()
    deadline, rounds = time.perf_counter() + seconds * len(calls), 0
    while min(spent) < ENOUGH and (rounds < 3 or time.perf_counter() < deadline):
        rounds += 1
        # Whichever call follows one that returned memory to the system pays for fresh pages.
        for at, call in list(enumerate(calls))[:: (-1) ** rounds]:
            if spent[at] < ENOUGH:
                count = max(1, int(0.002 / best[at]))
                each = _time(call, count)
                best[at], spent[at] = min(best[at], each), spent[at] + each * count
    return best


def _time(call, count):
    if isinstance(call, Prepared):
        return sum(_time(partial(call.call, call.prepare()), 1) for _ in range(count)) / count
    start = time.perf_counter()
    for _ in range(count):
        call()
    return (time.perf_counter() - start) / count


def times(ratio):
    return f"{ratio:,.0f}x" if ratio >= 100 else f"{ratio:.3g}x"


def duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size or unit == "µs":
            return f"{seconds / size:.3g} {unit}"
    raise AssertionError


def on(x, y, **options):
    return lambda measure: measure(x, y, **options)


def sample(shape, levels, seed=0):
    """A float indicator and an outcome of equally likely levels; continuous if `levels` is None."""
    rng = np.random.default_rng(seed)
    y = rng.normal(size=shape) if levels is None else rng.integers(0, levels, shape)
    return y + rng.normal(0, max(1, (levels or 0) / 5), shape), y
