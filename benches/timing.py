"""The stopwatch and the data that the benchmarks share."""

import time

import numpy as np


def best_times(*calls, seconds=1.0):
    """Each call's fastest run, in seconds. The calls take turns, to meet the same noise."""
    repeats = []
    for call in calls:
        first = _time(call, 1)
        # A first call may compile or import, so a quick one is timed again.
        once = _time(call, 1) if first < 2 else first
        repeats.append((max(1, int(0.002 / once)), once))
    best = [once for _, once in repeats]
    deadline, rounds = time.perf_counter() + seconds * len(calls), 0
    while rounds < 3 or time.perf_counter() < deadline:
        rounds += 1
        for at, (call, (count, _)) in enumerate(zip(calls, repeats, strict=True)):
            if best[at] < 2:
                best[at] = min(best[at], _time(call, count))
    return best


def _time(call, count):
    start = time.perf_counter()
    for _ in range(count):
        call()
    return (time.perf_counter() - start) / count


def duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size or unit == "µs":
            return f"{seconds / size:.3g} {unit}"
    raise AssertionError


def sample(shape, levels, seed=0):
    """A float indicator and an outcome of equally likely levels; continuous if `levels` is None."""
    rng = np.random.default_rng(seed)
    y = rng.normal(size=shape) if levels is None else rng.integers(0, levels, shape)
    return y + rng.normal(0, max(1, (levels or 0) / 5), shape), y
