"""Batches of short datasets with the designs that simulations have, against `numpy.sort`."""

from functools import partial

import numpy as np
from checks import check_batch
from timing import MILLION, sample

import agreement as ag

LENGTHS = 10, 50, 200, 1000
# The plain call also has its target at these lengths, which the manual leaves out.
PLAIN_LENGTHS = 20, 30, 60, 100, 240
PATIENT_ROWS = 7


def designs(rows):
    """Each design's name, the sort, our call, and the most sorts that it may cost."""
    rng, shape = np.random.default_rng(1), (MILLION // rows, rows)
    x, y = sample(shape, 4)
    other, weights = y + rng.normal(size=shape), rng.lognormal(size=shape)
    gaps, (x11, y11) = np.where(rng.random(shape) < 0.05, np.nan, x), sample(shape, 11)
    patient = np.arange(rows) // PATIENT_ROWS
    sizes = rng.integers(rows // 2, 3 * rows // 2 + 1, len(x))
    by = np.arange(len(x)).repeat(sizes)[: x.size]
    long_x, long_y = x.ravel()[: len(by)], y.ravel()[: len(by)]

    # Each design measures the dataset at a position, or with `...` the whole batch.
    def bsa(at, **options):
        # One dataset alone must be told of a level that it lacks.
        return ag.bsa(x[at], y[at], levels=None if at is ... else range(4), **options)

    def unequal(at):
        if at is ...:
            return ag.pk(long_x, long_y, by=by)
        return ag.pk(long_x[by == at], long_y[by == at])

    def paired(at, **options):
        return ag.compare_paired({"a": x[at], "b": other[at]}, y[at], **options).differences[
            "a", "b"
        ]

    plain = {"plain": (lambda at: ag.pk(x[at], y[at]), 2), "plain BSA": (bsa, 2)}
    with_options = {
        "5% missing": (lambda at: ag.pk(gaps[at], y[at], nan_policy="omit"), 3),
        "11 levels": (lambda at: ag.pk(x11[at], y11[at]), 3),
        "weights": (lambda at: ag.pk(x[at], y[at], weights=weights[at]), 4),
        "unequal lengths, `by=`": (unequal, 4),
        "two paired indicators": (paired, 4),
        "clusters": (lambda at: ag.pk(x[at], y[at], cluster=patient), 4),
        "within patients": (lambda at: ag.pk(x[at], y[at], cluster=patient, strata=patient), 4),
        "BSA with clusters": (partial(bsa, cluster=patient), 6),
        "paired with clusters": (partial(paired, cluster=patient), 8),
    }
    for name, (call, target) in (plain | with_options if rows in LENGTHS else plain).items():
        check_batch(call(...), call)
        has_target = rows in (50, 200) or (name in plain and rows < 1000)
        yield name, partial(np.sort, x), partial(call, ...), target if has_target else None
