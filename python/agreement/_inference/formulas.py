"""Distributions and classical intervals, on scalars or arrays alike.

`tail` is the probability beyond each end of an interval. Callers silence floating-point warnings.
"""

import numpy as np

from agreement._inference.summary import HypothesisTest
from agreement._input.arrays import factorize
from agreement._lazy import special
from agreement._types import Alternative, Array, Limits, Values

# Resamples this close to the estimate equal it but for rounding.
_TIE = 1e-13


def t_quantile(df: Values, tail: float) -> Values:
    """Return the upper quantile of Student's t, computed once for each distinct `df`."""
    if not np.ndim(df):
        return abs(float(special.stdtrit(df, tail)))
    codes, distinct = factorize(np.fmax(df, 1))
    return abs(special.stdtrit(distinct, tail)).take(codes)


def t_test(statistic: Values, df: Values, alternative: Alternative) -> HypothesisTest:
    """Refer a statistic to Student's t."""
    if alternative == "two-sided":
        return HypothesisTest(statistic, df, 2 * special.stdtr(df, -abs(statistic)))
    return HypothesisTest(
        statistic, df, special.stdtr(df, statistic if alternative == "less" else -statistic)
    )


def sided(greater: Values, less: Values, alternative: Alternative) -> Values:
    """Return the p-value of an alternative, given the two one-sided ones."""
    if alternative == "two-sided":
        return np.minimum(1, 2 * np.minimum(greater, less))
    return less if alternative == "less" else greater


def agresti_coull(successes: Values, trials: Values, tail: float) -> Limits:
    """Return the Agresti-Coull interval of a proportion."""
    return _agresti_coull(successes, trials, t_quantile(np.inf, tail))


def _agresti_coull(successes: Values, trials: Values, z: Values) -> Limits:
    adjusted = trials + z * z
    centre = (successes + z * z / 2) / adjusted
    margin = z * np.sqrt(centre * (1 - centre) / adjusted)
    return np.maximum(centre - margin, 0), np.minimum(centre + margin, 1)


def agresti_coull_pvalues(successes: Values, trials: Values, null: float) -> Limits:
    """Return the one-sided p-values, by bisection for the `z` whose interval reaches `null`."""
    z = np.zeros(np.shape(trials))
    for step in 32 * 0.5 ** np.arange(50):
        low, high = _agresti_coull(successes, trials, z + step)
        z = z + step * ((null < low) | (high < null))
    z = np.copysign(z, successes - null * trials)
    return special.ndtr(-z), special.ndtr(z)


def binomial_tails(successes: Values, trials: Values, null: float) -> Limits:
    """Return the chances of so many successes or more, and of so many or fewer."""

    def at_least(wins: Values, chance: float) -> Values:
        return np.where(wins > 0, special.betainc(np.fmax(wins, 1), trials - wins + 1.0, chance), 1)

    return at_least(successes, null), at_least(trials - successes, 1 - null)


def clopper_pearson(successes: Values, trials: Values, tail: float) -> Limits:
    """Return the Clopper-Pearson interval, computed once for each distinct pair of counts."""
    success_codes, success_counts = factorize(np.asarray(successes))
    failure_codes, failure_counts = factorize(np.asarray(trials - successes))
    codes, pairs = factorize(success_codes.astype(np.int64) * len(failure_counts) + failure_codes)
    wins = success_counts[pairs // len(failure_counts)].astype(float)
    losses = failure_counts[pairs % len(failure_counts)].astype(float)
    low = np.where(wins > 0, _beta_quantile(np.fmax(wins, 1), losses + 1, tail), 0)
    high = np.where(losses > 0, _beta_quantile(wins + 1, np.fmax(losses, 1), 1 - tail), 1)
    return low.take(codes), high.take(codes)


def _beta_quantile(a: Array, b: Array, probability: float) -> Array:
    """SciPy's inverse is far off for some arguments, so check it against the sound `betainc`."""
    roots: Array = special.betaincinv(a, b, probability)
    slack = 1e-10 * np.minimum(roots, 1 - roots) + 2 * np.spacing(roots)
    below = special.betainc(a, b, np.maximum(roots - slack, 0))
    above = special.betainc(a, b, np.minimum(roots + slack, 1))
    wrong = ~((below <= probability) & (probability <= above))
    if wrong.any():
        # Floats ascend with their bits, so 62 halvings reach the last one at any magnitude.
        a, b = a[wrong], b[wrong]
        low, high = np.zeros(len(a), np.int64), np.ones(len(a)).view(np.int64)
        for _ in range(62):
            middle = (low + high) // 2
            is_low = special.betainc(a, b, middle.view(np.float64)) < probability
            low, high = np.where(is_low, middle, low), np.where(is_low, high, middle)
        roots[wrong] = high.view(np.float64)
    return roots


def percentile(resamples: Array, levels: Limits) -> Limits:
    """Return two quantiles of the defined resamples, interpolated as `numpy.quantile` does."""
    ordered = np.sort(resamples)
    last = np.maximum(np.count_nonzero(ordered == ordered, axis=-1) - 1, 0)

    def quantile(level: Values) -> Values:
        place = np.asarray(level * last)
        floor = np.fmax(place, 0).astype(np.intp)
        around = np.stack([floor, np.minimum(floor + 1, last)], axis=-1)
        ends = np.take_along_axis(ordered, around, -1)
        # Less than one resample is expected beyond the limit, so they cannot tell where it lies.
        is_placed = np.minimum(level, 1 - level) * (last + 2) >= 1 - 1e-9
        return np.where(
            is_placed, ends[..., 0] + (ends[..., 1] - ends[..., 0]) * (place - floor), np.nan
        )

    return quantile(levels[0]), quantile(levels[1])


def bca_levels(resamples: Array, estimate: Values, acceleration: Values, tail: float) -> Limits:
    """Return the quantile levels of the bias-corrected and accelerated interval."""
    centre = np.expand_dims(estimate, -1)
    defined = np.count_nonzero(resamples == resamples, axis=-1)
    below = sum(np.count_nonzero(resamples < centre + side, axis=-1) for side in (-_TIE, _TIE)) / 2
    bias = special.ndtri(np.divide(np.clip(below, 0.5, defined - 0.5), defined))

    def level(z: float) -> Values:
        # Past its pole the correction would fold back to the other end.
        return special.ndtr(bias + (bias + z) / np.maximum(1 - acceleration * (bias + z), 0))

    return level(special.ndtri(tail)), level(-special.ndtri(tail))
