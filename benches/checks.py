"""Checks that what is timed gives the right values."""

from functools import partial
from itertools import combinations

import numpy as np
import scors
from numpy.testing import assert_allclose
from survival import core

import agreement as ag


def figures(result):
    return result.estimate, result.se


def survival_call(x, y, weights=None, **options):
    """The quickest public form of `survival`'s concordance, with its input already converted."""
    return partial(
        core.concordancefit,
        core.SurvivalData(1.0 * y, np.ones(len(y), np.int32)),
        core.CovariateMatrix(x, len(x), 1),
        weights=None if weights is None else core.Weights(weights),
        timefix=False,
        **options,
    )


def check_estimates(x, y):
    """Both measures, from a peer's ROC area between each two levels."""
    counts = np.bincount(y)
    areas, pairs, steps = [], [], []
    for low, high in combinations(range(len(counts)), 2):
        rows = (y == low) | (y == high)
        areas.append(scors.roc_auc((y[rows] == high).astype(np.uint8), x[rows]))
        pairs.append(counts[low] * counts[high])
        steps.append(high - low)
    assert_allclose(ag.pk(x, y).estimate, np.average(areas, weights=pairs))
    assert_allclose(ag.bsa(x, y).estimate, 2 * np.average(areas, weights=steps) - 1)


def check_clusters(x, y, cluster):
    """The estimate and the pseudovalue of cluster 0, from plain calls with and without it."""
    for measure in (ag.pk, ag.bsa):
        result = measure(x, y, cluster=cluster, pseudovalues=True)
        whole, rest = measure(x, y).estimate, measure(x[cluster > 0], y[cluster > 0]).estimate
        pseudovalue = whole + (result.n_clusters - 1) * (whole - rest)
        assert_allclose([result.estimate, result.pseudovalues[0]], [whole, pseudovalue])


def check_strata(result, x, y, strata):
    """P_K inside strata, from each stratum's own pairs."""
    apart = ag.pk(x, y, by=strata)
    pairs = apart.pairs.concordant + apart.pairs.discordant + apart.pairs.tied_indicator
    assert_allclose(result.estimate, np.average(apart.estimate, weights=pairs))


def check_batch(batch, single, read=figures):
    """Fifty datasets from end to end of a batch, against `single(position)`."""
    found, defined = np.array(read(batch)), 0
    for at in np.linspace(0, found.shape[1] - 1, 50, dtype=int):
        try:
            assert_allclose(found[:, at], read(single(at)), rtol=1e-12)
            defined += 1
        except ag.UndefinedError:
            assert np.isnan(found[0, at])
    assert defined >= 25
