"""Figures that need a process of their own."""

import subprocess
import sys


def in_new_process(code):
    return float(subprocess.check_output([sys.executable, "-c", code]))


def import_seconds(module):
    return in_new_process(
        f"from time import perf_counter as now; t = now(); import {module}; print(now() - t)"
    )


def extra_bytes_per_row(call, rows):
    """The rise of the peak resident memory during one call, as Linux reports it."""
    return in_new_process(f"""
import numpy as np, agreement as ag
def peak():
    return 1024 * int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
rng = np.random.default_rng(0)
x, y = rng.normal(size={rows}), rng.integers(0, 5, {rows})
patient, weights = rng.integers(0, {rows} // 100, {rows}), rng.random({rows})
before = peak()
ag.{call}
print((peak() - before) / {rows})
""")


def simulation_overhead():
    """The time that `simulate` adds, as a share of the time in `trial`, on Wei's design."""
    return in_new_process("""
from time import perf_counter as now
import agreement as ag
def draw(rng, size):
    y = rng.integers(1, 5, (size, 240))
    return ag.bsa(y + rng.normal(0, 0.4, y.shape), y, levels=[1, 2, 3, 4])
def trial(rng, size):
    start = now()
    result = draw(rng, size)
    inside.append(now() - start)
    return result
for replicates in (1000, 300_000):
    inside, start = [], now()
    ag.simulate(trial, replicates, truth=0.9767072, rng=1, progress=False)
print((now() - start) / sum(inside) - 1)
""")
