"""Tests over many results at once."""

import numpy as np

from agreement._inference.difference import Difference
from agreement._inference.guarded import variance_at
from agreement._inference.summary import HypothesisTest
from agreement._lazy import special
from agreement._types import Adjust, Array
from agreement._values import unwrapped

# An eigenvalue this far below the largest is rounding noise.
_RANK_TOLERANCE = 1e-12


def adjusted(pvalues: Array, method: Adjust) -> Array:
    """Adjust the family of p-values along the last axis."""
    # A test that could not be made is no member of the family.
    count = np.count_nonzero(pvalues == pvalues, axis=-1, keepdims=True)
    family: Array = pvalues * (count if method == "bonferroni" else 1)
    if method == "holm":
        order = np.argsort(family)
        steps = np.take_along_axis(family, order, -1) * (count - np.arange(family.shape[-1]))
        np.put_along_axis(family, order, np.maximum.accumulate(steps, axis=-1), -1)
    return family.clip(max=1)


def hotelling(pairs: Difference, count: int) -> HypothesisTest:
    """Test that so many results are equal, given all their differences along the last axis."""
    summary = pairs._summary()
    if count < 2 or not np.any(summary.df.min(axis=-1) >= count - 1):
        nothing = unwrapped(np.full(summary.se.shape[:-1], np.nan))
        return HypothesisTest(nothing, (nothing, nothing), nothing)
    df, zeros = summary.df.min(axis=-1), np.zeros((*summary.se.shape[:-1], count))
    variances, centres = symmetric(zeros, summary.se**2), summary.jackknife_estimate
    if summary.guard is not None:
        # Each result adds to its variance as much as gives every pair that of its own test.
        added = symmetric(zeros, variance_at(summary, 0) - summary.se**2).max(axis=-1) / 2
        variances += (added[..., None] + added[..., None, :]) * (1 - np.eye(count))
        centres = summary.estimate
    # The contrasts are the first result less each other one. Their covariance comes from the
    # differences' own variances, which are exactly 0 between indicators that rank alike.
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
