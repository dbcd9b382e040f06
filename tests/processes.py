"""Runs code in a process of its own."""

import os
import subprocess
import sys
import textwrap

PRELUDE = """
import glob, os, time
import numpy as np
import agreement as ag

y = np.arange(400_000) % 5
x = y + np.random.default_rng(0).normal(size=len(y))

def helpers():
    "The nanoseconds that each of our threads has run."
    time.sleep(0.1)
    threads = glob.glob("/proc/self/task/*")
    ours = [t for t in threads if open(t + "/comm").read().startswith("agreement")]
    return [int(open(t + "/schedstat").read().split()[0]) for t in ours]

def megabytes(field):
    return int(open("/proc/self/status").read().split(field + ":")[1].split()[0]) / 1024
"""


def run(code, prelude=PRELUDE, **variables):
    """Run code in a new process, which must succeed, and return what it printed."""
    environment = {
        k: v for k, v in os.environ.items() if not k.endswith("_NUM_THREADS")
    } | variables
    command = [sys.executable, "-c", prelude + textwrap.dedent(code)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    assert "panicked" not in done.stderr
    return done.stdout.strip()
