"""Tests over many results at once."""

import numpy as np

from agreement._inference.difference import Difference
from agreement._inference.evidence import Evidence, HypothesisTest
from agreement._lazy import special
from agreement._types import Adjust, Array
from agreement._values import unwrapped

# An eigenvalue this far below the largest is rounding noise.
_RANK_TOLERANCE = 1e-12


def adjusted(pvalues: Array, method: Adjust) -> Array:
    """Adjust the family of p-values along the last axis."""
    count = pvalues.shape[-1]
    family = pvalues * (count if method == "bonferroni" else 1)
    if method == "holm":
        order = np.argsort(family)
        steps = np.take_along_axis(family, order, -1) * np.arange(count, 0, -1)
        np.put_along_axis(family, order, np.maximum.accumulate(steps, axis=-1), -1)
    return family.clip(max=1)


def hotelling(results: Evidence, pairs: Difference) -> HypothesisTest:
    """Test that all results are equal, given them and their differences along the last axis."""
    count, df = results.df.shape[-1], results.df.min(axis=-1)
    if count < 2:
        return HypothesisTest(nothing := unwrapped(df * np.nan), (nothing, nothing), nothing)
    # The contrasts are the first result less each other one. Their covariance comes from the
    # differences' own variances, which are exactly 0 between indicators that rank alike.
    found = pairs._evidence()
    guard, centres = (
        (0, found.jackknife_estimate) if found.guard is None else (found.guard, found.estimate)
    )
    variances = symmetric(np.zeros(results.df.shape), found.se**2 + guard)
    covariance = (variances[..., 1:, :1] + variances[..., :1, 1:] - variances[..., 1:, 1:]) / 2
    contrasts = centres[..., : count - 1]
    is_testable = np.isfinite(covariance).all(axis=(-1, -2)) & (df >= count - 1)

    with np.errstate(all="ignore"):
        spreads, axes = np.linalg.eigh(np.nan_to_num(covariance))
        squares = np.einsum("...ij,...i->...j", axes, contrasts) ** 2
        has_spread = spreads > _RANK_TOLERANCE * spreads[..., -1:]
        rank = np.where(is_testable, has_spread.sum(axis=-1), np.nan)
        outside = np.sum(squares, axis=-1, where=~has_spread)
        is_singular = (rank == 0) | (
            outside > _RANK_TOLERANCE * (squares.sum(axis=-1) + spreads[..., -1])
        )
        within = df - rank + 1
        statistic = np.sum(squares / spreads, axis=-1, where=has_spread) * within / (rank * df)
        statistic = np.where(is_singular, np.nan, statistic)
        pvalue = special.fdtrc(rank, within, statistic)
    if np.any(is_singular):
        smallest = adjusted(pairs.test().pvalue, "holm").min(axis=-1)
        pvalue = np.where(is_singular & is_testable, smallest, pvalue)
    return HypothesisTest(
        unwrapped(statistic), (unwrapped(rank), unwrapped(within)), unwrapped(pvalue)
    )


def symmetric(diagonal: Array, pairs: Array) -> Array:
    """Make matrices of their diagonals and of the values for each pair, along the last axes."""
    count = diagonal.shape[-1]
    matrix, (first, second) = np.empty((*diagonal.shape, count)), np.triu_indices(count, 1)
    matrix[..., first, second] = matrix[..., second, first] = pairs
    matrix[..., range(count), range(count)] = diagonal
    return matrix
