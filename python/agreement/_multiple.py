"""Tests over many indicators at once."""

import itertools
from collections.abc import Sequence

import numpy as np

from agreement._arrays import Array
from agreement._difference import Difference
from agreement._intervals import Values
from agreement._results import HypothesisTest, unwrapped

# An eigenvalue this far below the largest is rounding noise.
_RANK_TOLERANCE = 1e-12


def adjusted(pvalues: Sequence[Values], method: str | None) -> Array:
    """Adjust a family of p-values, each of which may be a batch."""
    family: Array = np.array(pvalues)
    if method == "bonferroni":
        family *= len(family)
    elif method == "holm":
        order = np.argsort(family.T)
        steps = np.take_along_axis(family.T, order, -1) * np.arange(len(family), 0, -1)
        np.put_along_axis(family.T, order, np.maximum.accumulate(steps, axis=-1), -1)
    return family.clip(max=1)


def hotelling(differences: Sequence[Difference], indicators: int, df: Values) -> HypothesisTest:
    """Test that all indicators are equal, given their differences in `combinations` order."""
    from scipy.special import fdtrc

    if not differences:
        nothing = unwrapped(df * np.nan)
        return HypothesisTest(nothing, (nothing, nothing), nothing)
    # The contrasts are the first indicator less each other one. Their covariance comes from the
    # differences' own variances, which are exactly 0 between indicators that rank alike.
    variances = np.zeros((*np.shape(df), indicators, indicators))
    for (a, b), item in zip(itertools.combinations(range(indicators), 2), differences, strict=True):
        variances[..., a, b] = variances[..., b, a] = item.se**2
    covariance = (variances[..., 1:, :1] + variances[..., :1, 1:] - variances[..., 1:, 1:]) / 2
    contrasts = np.stack([item.jackknife_estimate for item in differences[: indicators - 1]], -1)
    is_testable = np.isfinite(covariance).all(axis=(-1, -2)) & (df >= indicators - 1)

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
        pvalue = fdtrc(rank, within, statistic)
    if np.any(is_singular):
        smallest = adjusted([item.test().pvalue for item in differences], "holm").min(axis=0)
        pvalue = np.where(is_singular & is_testable, smallest, pvalue)
    return HypothesisTest(
        unwrapped(statistic), (unwrapped(rank), unwrapped(within)), unwrapped(pvalue)
    )
