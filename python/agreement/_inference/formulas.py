"""Distributions and classical intervals, on scalars or arrays alike.

`tail` is the probability beyond each end of an interval. Callers silence floating-point warnings.
"""

import numpy as np

from agreement._inference.student import t_tail
from agreement._inference.summary import HypothesisTest, Summary
from agreement._input.arrays import factorize
from agreement._lazy import special
from agreement._types import Alternative, Array, Floats, Limits
from agreement._values import smaller

# Resamples this close to the estimate equal it but for rounding.
_TIE = 1e-13
# With less skewness, a gamma distribution is the normal one.
_NORMAL_SKEWNESS = 1e-6


def t_quantile(df: Floats, tail: float) -> Floats:
    """Return the upper quantile of Student's t, computed once for each distinct `df`."""
    if not isinstance(df, np.ndarray) or not df.ndim:
        return abs(float(special.stdtrit(df, tail)))
    if df.size and df.min() == df.max():
        return np.full(df.shape, t_quantile(df.flat[0], tail))
    # No degrees of freedom have no quantile, like NaN, which cannot be told apart from itself.
    codes, distinct = factorize(np.fmax(df, 0))
    quantiles: Array = abs(special.stdtrit(distinct, tail)).take(codes)
    return quantiles


def pvalue_of(tail: Floats, side: Floats, alternative: Alternative) -> Floats:
    """Return the p-value, given the `tail` beyond an estimate on the `side` of that sign."""
    if alternative == "two-sided":
        return 2 * tail
    return np.where(side < 0 if alternative == "less" else side > 0, tail, 1 - tail)


def t_test(statistic: Floats, df: Floats, alternative: Alternative) -> HypothesisTest:
    """Refer a statistic to Student's t."""
    pvalue = pvalue_of(t_tail(df, np.abs(statistic)), statistic, alternative)
    return HypothesisTest(statistic, df, pvalue)


def logit_limits(summary: Summary, quantile: Floats) -> Limits:
    """Return the logit interval. Fisher's z is the same, after rescaling to [0, 1]."""
    unit = summary.scale.to_unit(summary.estimate)
    rest = 1 - unit
    ratio = np.exp(np.divide(quantile * summary.se, unit * rest * summary.scale.width))
    return summary.scale.from_unit(unit / (unit + rest * ratio), unit / (unit + rest / ratio))


def logit_statistic(summary: Summary, null: float) -> Floats:
    """Return the distance of the estimate from `null` in standard errors, on the logit scale."""
    unit, unit_null = summary.scale.to_unit(summary.estimate), summary.scale.to_unit(null)
    rest = 1 - unit
    log_ratio = np.log(np.divide(unit * (1 - unit_null), rest * unit_null))
    statistic: Floats = log_ratio * unit * rest / (summary.se / summary.scale.width)
    return statistic


def skewed_tail(z: Floats, skewness: Floats, kurtosis: Floats) -> Floats:
    """Return a cautious chance that a count of rare events exceeds its mean by `z` deviations.

    Such a count moves in jumps of about its skewness, or the root of its excess kurtosis. It gets a
    continuity correction of half a jump, and the heavier of the normal and the gamma tail.
    """
    jump = np.maximum(np.abs(skewness), np.sqrt(kurtosis))
    corrected = np.asarray(z - jump / 2)
    tail = np.array(special.ndtr(-corrected))
    # Where all the kurtosis is that of jumps the other way, this tail is the light one.
    heavy = np.sqrt(
        np.where(skewness > 0, jump * jump, np.maximum(kurtosis - skewness * skewness, 0))
    )
    heavy = np.broadcast_to(heavy, tail.shape)
    at = (heavy > _NORMAL_SKEWNESS) & (corrected > 0)
    shape = 4 / heavy[at] ** 2
    tail[at] = np.maximum(
        tail[at], special.gammaincc(shape, shape + corrected[at] * np.sqrt(shape))
    )
    return tail


def sided(greater: Floats, less: Floats, alternative: Alternative) -> Floats:
    """Return the p-value of an alternative, given the two one-sided ones."""
    if alternative == "two-sided":
        return smaller(2 * np.minimum(greater, less), 1.0)
    return less if alternative == "less" else greater


def agresti_coull(successes: Floats, trials: Floats, tail: float) -> Limits:
    """Return the Agresti-Coull interval of a proportion."""
    return _agresti_coull(successes, trials, t_quantile(np.inf, tail))


def _agresti_coull(successes: Floats, trials: Floats, z: Floats) -> Limits:
    adjusted = trials + z * z
    centre = (successes + z * z / 2) / adjusted
    margin = z * np.sqrt(centre * (1 - centre) / adjusted)
    return np.maximum(centre - margin, 0), np.minimum(centre + margin, 1)


def agresti_coull_pvalues(successes: Floats, trials: Floats, null: Floats) -> Limits:
    """Return the one-sided p-values, by bisection for the `z` whose interval reaches `null`."""
    z = np.zeros(np.shape(trials))
    for step in 32 * 0.5 ** np.arange(50):
        low, high = _agresti_coull(successes, trials, z + step)
        z = z + step * ((null < low) | (high < null))
    z = np.copysign(z, successes - null * trials)
    return special.ndtr(-z), special.ndtr(z)


def binomial_tails(successes: Floats, trials: Floats, null: Floats) -> Limits:
    """Return the chances of so many successes or more, and of so many or fewer."""

    def at_least(wins: Floats, chance: Floats) -> Floats:
        return np.where(wins > 0, special.betainc(np.fmax(wins, 1), trials - wins + 1.0, chance), 1)

    return at_least(successes, null), at_least(trials - successes, 1 - null)


def clopper_pearson(successes: Floats, trials: Floats, tail: float) -> Limits:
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
    """SciPy 1.17's is far off for some, such as (1000, 9090, 0.975), so check it by `betainc`."""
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

    def quantile(level: Floats) -> Floats:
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


def bca_levels(resamples: Array, estimate: Floats, acceleration: Floats, tail: float) -> Limits:
    """Return the quantile levels of the bias-corrected and accelerated interval."""
    centre = np.expand_dims(estimate, -1)
    defined = np.count_nonzero(resamples == resamples, axis=-1)
    below = sum(np.count_nonzero(resamples < centre + side, axis=-1) for side in (-_TIE, _TIE)) / 2
    bias = special.ndtri(np.divide(np.clip(below, 0.5, defined - 0.5), defined))

    def level(z: float) -> Floats:
        # Past its pole the correction would fold back to the other end.
        corrected: Floats = bias + (bias + z) / np.maximum(1 - acceleration * (bias + z), 0)
        return np.asarray(special.ndtr(corrected))

    return level(special.ndtri(tail)), level(-special.ndtri(tail))
