"""Tests over many results at once, which lie along the last axis. Callers silence float warnings.

A result whose estimate or variance is NaN takes no part. A test that cannot be made is NaN.
"""

import numpy as np

from agreement._inference.formulas import t_quantile
from agreement._inference.summary import HypothesisTest
from agreement._lazy import special
from agreement._types import Adjust, Array

# An eigenvalue this far below the largest variance is rounding noise.
_RANK_TOLERANCE = 1e-12


def adjusted(pvalues: Array, method: Adjust) -> Array:
    """Adjust a family of p-values."""
    count = np.count_nonzero(pvalues == pvalues, axis=-1, keepdims=True)
    family: Array = pvalues * (count if method == "bonferroni" else 1)
    if method == "holm" and family.shape[-1] > 1:
        order = np.argsort(family)
        steps = np.take_along_axis(family, order, -1) * (count - np.arange(family.shape[-1]))
        np.put_along_axis(family, order, np.maximum.accumulate(steps, axis=-1), -1)
    return family.clip(max=1)


def welch_anova(estimates: Array, variances: Array, df: Array) -> HypothesisTest:
    """Test that independent results are equal."""
    takes_part = np.isfinite(estimates + variances)
    weights = np.where(takes_part, 1 / variances, 0)
    count, shares = takes_part.sum(axis=-1), weights / weights.sum(axis=-1, keepdims=True)
    centre = np.sum(shares * estimates, axis=-1, where=takes_part, keepdims=True)
    squares = np.sum(weights * (estimates - centre) ** 2, axis=-1, where=takes_part)
    noise = np.sum((1 - shares) ** 2 / df, axis=-1, where=takes_part) / (count * count - 1)
    between = np.where(count > 1, count - 1, np.nan)
    return _f_test(squares / between / (1 + 2 * (count - 2) * noise), between, 1 / (3 * noise))


def hotelling(estimates: Array, covariance: Array, df: Array) -> HypothesisTest:
    """Test that correlated results are equal, on the median of their degrees of freedom."""
    variances = np.einsum("...ii->...i", covariance)
    takes_part = np.isfinite(estimates + variances)
    count = takes_part.sum(axis=-1, keepdims=True)
    median = median_df(df, takes_part)
    # A result with fewer pays for them itself, with the variance that keeps its interval's width.
    excess = np.maximum((t_quantile(df, 0.025) / t_quantile(median, 0.025)) ** 2 - 1, 0)
    identity, both = np.eye(df.shape[-1]), takes_part[..., None] & takes_part[..., None, :]
    covariance = np.where(both, covariance + identity * (excess * variances)[..., None], 0)
    centring = np.where(both, identity - 1 / count[..., None], 0)
    contrasts = np.einsum("...ij,...j->...i", centring, np.where(takes_part, estimates, 0))

    spreads, axes = np.linalg.eigh(np.nan_to_num(centring @ covariance @ centring))
    squares = np.einsum("...ij,...i->...j", axes, contrasts) ** 2
    noise = _RANK_TOLERANCE * covariance.max(axis=(-1, -2))
    has_spread = spreads > noise[..., None]
    outside = np.sum(squares, axis=-1, where=~has_spread)
    is_testable = has_spread.any(axis=-1) & (median >= count - 1)[..., 0]
    is_testable &= outside <= noise + _RANK_TOLERANCE * squares.sum(axis=-1)
    rank, median = np.where(is_testable, has_spread.sum(axis=-1), np.nan), median[..., 0]
    within = median - rank + 1
    t_squared = np.sum(squares / spreads, axis=-1, where=has_spread)
    return _f_test(t_squared * within / (rank * median), rank, within)


def median_df(df: Array, takes_part: Array) -> Array:
    """Return the upper median, keeping the last axis."""
    middle = takes_part.sum(axis=-1, keepdims=True) // 2
    return np.take_along_axis(np.sort(np.where(takes_part, df, np.nan)), middle, -1)


def _f_test(statistic: Array, between: Array, within: Array) -> HypothesisTest:
    pvalue = np.where(
        np.isinf(within),
        special.chdtrc(between, between * statistic),
        special.fdtrc(between, within, statistic),
    )
    return HypothesisTest(statistic, (between, within), pvalue)


def symmetric(diagonal: Array, pairs: Array) -> Array:
    """Make matrices of their diagonals and of the values for each pair, along the last axes."""
    count = diagonal.shape[-1]
    matrix, (first, second) = np.empty((*diagonal.shape, count)), np.triu_indices(count, 1)
    matrix[..., first, second] = matrix[..., second, first] = pairs
    matrix[..., range(count), range(count)] = diagonal
    return matrix
