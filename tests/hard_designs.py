"""Designs on which an interval is known to miss, or to hide a plain finding."""

import numpy as np
from random_designs import Design
from scipy.special import ndtr

import agreement as ag


def two_monitors(truth, rows, **options):
    def trial(rng, size, n_resamples):
        x, y, patient = ag.draw_ordinal(truth, len(rows), rows=rows, size=size, rng=rng, **options)
        return ag.compare_paired(x, y, cluster=patient).differences["a", "b"]

    return trial, truth["a"] - truth["b"], 0, rows.sum()


def flag(controls, cases, y, cluster=None):
    """A binary indicator, which these shares of controls and of cases have."""

    def trial(rng, size, n_resamples):
        return ag.pk(rng.random((size, len(y))) < np.where(y, cases, controls), y, cluster=cluster)

    return trial, (1 + cases - controls) / 2, 0.5, len(y)


def marker(shift, lacking, y, copies=1):
    """A normal indicator that is shifted in the cases, except for a share of them."""
    patient = np.arange(len(y)).repeat(copies)

    def trial(rng, size, n_resamples):
        x = rng.normal(shift * y * (rng.random((size, len(y))) >= lacking))
        return ag.pk(x[:, patient], y[patient], cluster=patient if copies > 1 else None)

    return trial, (1 - lacking) * ndtr(shift / np.sqrt(2)) + lacking / 2, 0.5, len(patient)


def two_phases(shift=2.0, rows=2000):
    def trial(rng, size, n_resamples):
        y = rng.random((size, rows)) < 0.05
        x = rng.normal(shift * y)
        return ag.pk(x, y, weights=np.where(x > 1, 1, 20 * (rng.random(x.shape) < 0.05)))

    return trial, ndtr(shift / np.sqrt(2)), 0.5, rows


def failing_monitor(shift=2.5):
    patient, y = np.arange(20).repeat(20), np.arange(400) % 2

    def trial(rng, size, n_resamples):
        works = (rng.random((size, 20)) >= 0.05)[:, patient]
        return ag.pk(rng.normal(shift * y * works), y, cluster=patient)

    return trial, 0.95 * ndtr(shift / np.sqrt(2)) + 0.025, 0.5, 400


def designs(parts):
    return [
        Design(name, "pk", trial, truth, null, rows, None)
        for name, (trial, truth, null, rows) in parts.items()
    ]


ACTIVITY = np.random.default_rng(0).lognormal(0.5, 1.7, 2000).astype(int) + 1
PLAIN = designs(
    {
        "monitors of 0.90 and 0.87, noise correlated 0.9; 20 patients of 20 rows": two_monitors(
            {"a": 0.90, "b": 0.87}, np.full(20, 20), levels=4, icc=0.5, correlation=0.9
        ),
        "models of 0.80 and 0.795; 2,000 users of very unequal activity": two_monitors(
            {"a": 0.80, "b": 0.795}, ACTIVITY, icc=0.2, correlation=0.99
        ),
        "a flag that rises from 5% to 15%; 30 patients of 100 rows": flag(
            0.05, 0.15, np.arange(3000) % 2, np.arange(30).repeat(100)
        ),
    }
)
SPARSE = designs(
    {
        "a flag in 1% of 1,000 rows, of which 50 are cases": flag(0.01, 0.01, np.arange(1000) < 50),
        "a binary test that finds 90% of 20 cases; 200 controls": flag(
            0.05, 0.9, np.arange(220) < 20
        ),
        "a strong marker; 2% of 100 cases are mislabelled controls": marker(
            4, 0.02, np.arange(200) % 2
        ),
        "a marker that a tenth of 20 cases lack; each row copied 20 times": marker(
            3, 0.1, np.arange(40) % 2, copies=20
        ),
        "all 2,000 rows above a cut verified, a twentieth of the rest with weight 20": two_phases(),
    }
)
UNSEEN = designs({"a monitor that fails in 5% of patients; 20 patients": failing_monitor()})
