"""The test that all results of a comparison are equal, by the method of their differences."""

from dataclasses import replace

import numpy as np

from agreement._inference import multiple
from agreement._inference.contrasts import MOST_IN_FULL, Contrasts
from agreement._inference.formulas import t_quantile
from agreement._inference.summary import HypothesisTest
from agreement._lazy import special
from agreement._types import Array
from agreement._values import unwrapped


def overall_test(pairs: Contrasts) -> HypothesisTest:
    """Return the pair's own test of two results, Welch's of independent ones, else Hotelling's."""
    figures = np.full((4, *pairs.shape), np.nan)
    count, df = len(pairs.results), np.asarray(pairs.stacked.df)
    with np.errstate(all="ignore"):
        if count == 2:
            statistic, within, pvalue = pairs.one(0, 1).test()
            figures[0], figures[1], figures[2], figures[3] = statistic**2, 1, within, pvalue
        elif count > 2:
            is_in_reach = pairs.reference is None or count <= MOST_IN_FULL
            has_se = np.isfinite(pairs.stacked.se)
            has_df = np.any(df >= has_se.sum(axis=-1, keepdims=True) - 1, axis=-1)
            for test, applies in (
                (_welch, pairs.are_independent),
                (_hotelling, ~pairs.are_independent & has_df & is_in_reach),
            ):
                if applies.any():
                    statistic, degrees, pvalue = test(pairs)
                    figures = np.where(applies, [statistic, *degrees, pvalue], figures)
    if count > 2 and np.isnan(figures[3]).any():
        least = np.fmin.reduce(multiple.adjusted(pairs.pvalues, "holm"), axis=-1)
        figures[3] = np.where(np.isnan(figures[3]), least, figures[3])
    statistic, between, within, pvalue = map(unwrapped, figures)
    return HypothesisTest(statistic, (between, within), pvalue)


def _welch(pairs: Contrasts) -> HypothesisTest:
    results = pairs.stacked
    variances, centres = _variances_of_limits(pairs), results.estimate
    if pairs.test_name != "guarded":
        variances = np.where(results.se > 0, results.se**2, variances)
        centres = results.jackknife_estimate
    return multiple.welch_anova(np.asarray(centres), variances, np.asarray(results.df))


def _hotelling(pairs: Contrasts) -> HypothesisTest:
    results, covariance, centres = (
        pairs.stacked,
        pairs.covariance(),
        pairs.stacked.jackknife_estimate,
    )
    df = results.units - 1.0 if pairs.test_name == "t" else results.df
    if pairs.test_name == "guarded":
        covariance += np.eye(len(pairs.results)) * _added_variances(pairs)[..., None]
        centres = results.estimate
    return multiple.hotelling(np.asarray(centres), covariance, np.asarray(df))


def _variances_of_limits(pairs: Contrasts) -> Array:
    """Return the variances whose t intervals reach as far toward the others as the results' own.

    A result with fewer degrees of freedom than most pays for them with a larger variance.
    """
    results = pairs.stacked
    intervals = (each.confidence_interval(0.95, each._test_name(None)) for each in pairs.results)
    limits = [[np.broadcast_to(end, pairs.shape) for end in ends] for ends in intervals]
    low, high = np.stack(limits, -1)
    weights = np.nan_to_num((high - low) ** -2.0)
    centre = np.nansum(weights * results.estimate, axis=-1) / weights.sum(axis=-1)
    estimates = np.asarray(results.estimate)
    margins = np.where(estimates > centre[..., None], low, high) - estimates
    # All may lie at one end of the scale, where they have no margin outward.
    margins = np.where(margins == 0, high - low, margins)
    df = np.maximum(results.df, multiple.median_df(np.asarray(results.df), weights > 0))
    variances: Array = (margins / t_quantile(df, 0.025)) ** 2
    return variances


def _added_variances(pairs: Contrasts) -> Array:
    """Return each result's largest part of what the default test adds to a pair's variance."""
    pairs = pairs if pairs.reference is None else replace(pairs, reference=None)
    every, (first, second) = pairs.every(), pairs.places
    statistic, df, pvalue = every.test()
    by_steps = np.isnan(statistic)
    statistic[by_steps] = special.stdtrit(df[by_steps], pvalue[by_steps] / 2)
    excess = np.nan_to_num((every.estimate / statistic) ** 2 - every.se**2, posinf=0)
    # The less certain result of a pair takes more, or a small group would blur all the others.
    weights = _variances_of_limits(pairs)
    excess /= weights[..., first] + weights[..., second]
    largest = np.zeros(weights.shape)
    for places in (first, second):
        np.fmax.at(largest.T, places, excess.T)
    added: Array = np.nan_to_num(largest * weights)
    return added
