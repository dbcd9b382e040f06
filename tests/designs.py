"""Simulated studies with a known truth, for the coverage tests and for docs/coverage.md."""

import itertools
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import optimize, stats

import agreement as ag


class Design(NamedTuple):
    trial: Callable
    truth: float

    def run(self, replicates, **options):
        return ag.simulate(self.trial, replicates, truth=self.truth, rng=2027, **options)


def truths(sizes, step):
    """P_K and BSA when each level moves a standard normal indicator up by `step`."""
    low, high = np.triu_indices(len(sizes), 1)
    ordered = stats.norm.cdf(step * (high - low) / np.sqrt(2))
    pairs = np.take(sizes, low) * np.take(sizes, high)
    return {
        "pk": np.average(ordered, weights=pairs),
        "bsa": 2 * np.average(ordered, weights=high - low) - 1,
    }


def step_for(sizes, pk):
    return optimize.brentq(lambda step: truths(sizes, step)["pk"] - pk, -1, 10)


def independent_rows(sizes, rng, size):
    """The outcome, a source of standard normal noise, and no clusters."""
    y = np.repeat(np.arange(len(sizes)), sizes)
    return y, lambda: rng.normal(size=(size, len(y))), None


def repeated_rows(patients, rng, size):
    """Ten rows a patient, who accounts for half the variance of the noise and of the outcome."""

    def noise():
        own = rng.normal(size=(size, patients, 1)) + rng.normal(size=(size, patients, 10))
        return own.reshape(size, -1) / np.sqrt(2)

    y = np.searchsorted(stats.norm.ppf([0.25, 0.5, 0.75]), noise())
    return y, noise, np.arange(10 * patients) // 10


def one_indicator(name, draw, sizes, pk, *, clustered=True):
    step = step_for(sizes, pk)

    def trial(rng, size):
        y, noise, cluster = draw(rng, size)
        return getattr(ag, name)(step * y + noise(), y, cluster=cluster if clustered else None)

    return Design(trial, truths(sizes, step)[name])


def equal_indicators(name, draw, sizes, pk):
    step = step_for(sizes, pk)

    def trial(rng, size):
        y, noise, cluster = draw(rng, size)
        shared = noise()
        pair = {key: step * y + (shared + noise()) / np.sqrt(2) for key in "ab"}
        return ag.compare_paired(pair, y, measure=name, cluster=cluster).differences["a", "b"]

    return Design(trial, 0)


def balanced(name, make=one_indicator, rows=(20, 40, 100), pks=(0.5, 0.7, 0.9, 0.97)):
    for levels, n, pk in itertools.product((2, 4), rows, pks):
        sizes = [n // levels] * levels
        yield make(name, partial(independent_rows, sizes), sizes, pk)


def rare_level(name):
    for sizes, pk in itertools.product(([50, 47, 3], [50, 45, 5], [95, 5]), (0.6, 0.75, 0.9)):
        yield one_indicator(name, partial(independent_rows, sizes), sizes, pk)


def patients(name, make=one_indicator):
    for count, pk in itertools.product((10, 20, 30), (0.6, 0.75, 0.9)):
        yield make(name, partial(repeated_rows, count), [1] * 4, pk)


def patients_with_findings(**options):
    """One finding and Poisson(2) more a patient, whose chance of being shared varies by patient."""
    for count, kappa in itertools.product((15, 30, 84), (0.5, 0.7, 0.9)):

        def trial(rng, size, count=count, share=kappa / (2 - kappa)):
            findings = 1 + rng.poisson(2, (size, count))
            both = rng.binomial(findings, rng.beta(4 * share, 4 * (1 - share), findings.shape))
            return ag.free_response_kappa(
                findings - both, 0 * both, both, cluster=range(count), rng=rng, **options
            )

        yield Design(trial, kappa)


def a_nearly_perfect_group(rows=200):
    """P_K in two independent groups, the first of which is usually separated perfectly."""
    sizes = [rows // 2] * 2
    first, second = (
        one_indicator("pk", partial(independent_rows, sizes), sizes, pk) for pk in (0.99999, 0.8)
    )

    def trial(rng, size):
        return ag.compare_independent(first.trial(rng, size), second.trial(rng, size))

    return Design(trial, first.truth - second.truth)
