"""The size of a study, from a pilot."""

import bisect
import functools
import math
from typing import get_args

import numpy as np

from agreement._core import choice
from agreement._errors import InputError, real
from agreement._inference.difference import Difference
from agreement._inference.raters import RaterTerms
from agreement._inference.summary import Summary
from agreement._lazy import special
from agreement._result import Result
from agreement._types import Alternative, Array, Floats, Values

MAX_UNITS = 10**9
# A Fibonacci lattice of the unit square: the estimate's quantile, and its standard error's.
_POINTS, _STRIDE = 1597, 987
# Nearer to 1, the lattice cannot tell one power from another.
_MOST_POWER = 0.999
# What shrinks in proportion as the units grow.
_SHRINKING = ("row_share", "cluster_share", "step_down", "step_up", "growth_down", "growth_up")


def sample_size(
    pilot: Result,
    *,
    power: float | None = None,
    width: float | None = None,
    null: float | None = None,
    truth: float | None = None,
    alternative: Alternative = "two-sided",
    confidence_level: float = 0.95,
) -> int:
    """Compute the units that a study like `pilot` needs, for a power or for an interval's width.

    The study has the pilot's mix of levels, rows for each unit, strata, weights and raters, and is
    analysed by the default method. A small pilot gives a rough answer.

    Parameters
    ----------
    pilot : Result
        A single result or `Difference`, from real data or from one large draw.
    power : optional
        The chance of rejecting `null`.
    width : optional
        Or else the mean width of the confidence interval, from end to end.
    null : optional
        As for `Result.test`.
    truth : optional
        The value to plan for. By default the pilot's estimate, which a small pilot flatters.
    alternative, confidence_level
        As for `simulate`: the test's size is ``1 - confidence_level``, on one side or on both.

    Returns
    -------
    int
        Clusters if the pilot has them, with findings or without; else its rows, findings or small
        strata. For a difference between groups,
        those of both together, in the pilot's proportions.

    Raises
    ------
    InputError
        If the pilot has no standard error, or no size reaches the aim.

    Examples
    --------
    >>> x, y, _ = ag.draw_ordinal(0.8, 100_000, rng=0)
    >>> ag.sample_size(ag.pk(x, y), power=0.8, null=0.7, truth=0.8)
    191
    """
    _check_pilot(pilot)
    scale, tail = pilot._scale(), 1 - real(confidence_level, "confidence_level", 0, 1, closed=False)
    truth = real(
        pilot.estimate if truth is None else truth, "truth", scale.low, scale.high, closed=False
    )
    is_two_sided = choice(alternative, "alternative", get_args(Alternative)) == "two-sided"
    if (power is None) == (width is None):
        raise InputError(f"power is {power!r} and width is {width!r}; pass exactly one of them")
    if width is not None:
        if null is not None or not is_two_sided:
            raise InputError("null and alternative belong to a power; leave them out with width")
        name, aim = "width", real(width, "width", 0, scale.width, closed=False)
    else:
        if not is_two_sided:
            real(confidence_level, "confidence_level of a one-sided test", 0.5, 1, closed=False)
        name, aim = "power", real(power, "power", tail, _MOST_POWER, closed=False)
        null = _null(pilot, null, truth, alternative)

    method, tail = pilot._method(pilot._test_name(None), ()), tail / 2 if is_two_sided else tail

    def figure(units: int) -> float:
        study = _resized(pilot, units)
        with np.errstate(all="ignore"):
            outcomes = _outcomes(study, truth, is_difference=isinstance(pilot, Difference))
            low, high = method.interval(outcomes, tail)
        if null is None:
            return float(np.mean(high - low))
        # A study with fewer than two units at some level has no interval.
        has_interval = special.pdtrc(1, study.comparisons)
        return float(has_interval * np.mean(low > null if truth > null else high < null))

    def is_enough(units: int) -> bool:
        return figure(units) <= aim if null is None else figure(units) >= aim

    if not is_enough(MAX_UNITS):
        remedy = "ask for less" if pilot._rater_terms is None else "it takes more raters"
        raise InputError(
            f"{name} is {aim:g}, but even {MAX_UNITS:.0e} units give {figure(MAX_UNITS):.3g}; "
            + remedy
        )
    return bisect.bisect_left(range(MAX_UNITS), True, _fewest(pilot), key=is_enough)


def _check_pilot(pilot: Result) -> None:
    if not isinstance(pilot, Result):
        raise TypeError(
            f"pilot is a {type(pilot).__name__}; pass a measure's result or a Difference, such as "
            "comparison.differences[a, b]"
        )
    if np.ndim(pilot.n):
        raise InputError("pilot is a batch; take one result from it, by position or with split()")
    if not pilot.se > 0:
        raise InputError(
            f"pilot has a standard error of {pilot.se:g}, which tells nothing of a study's "
            "variance; pass a larger pilot, or a large draw"
        )


def _null(pilot: Result, null: float | None, truth: float, alternative: Alternative) -> float:
    scale = pilot._scale()
    if null is None and scale.chance is None:
        raise InputError(f"null is None, but {pilot._lacks_a_null}")
    null = real(scale.chance if null is None else null, "null", scale.low, scale.high, closed=False)
    if truth == null:
        raise InputError(f"null and truth are both {null:g}; pass values that differ")
    if alternative == ("less" if truth > null else "greater"):
        raise InputError(
            f"alternative is {alternative!r}, but truth is {truth:.4g} and null {null:g}; pass the "
            "side on which the truth lies"
        )
    return null


def _size(pilot: Result) -> Values:
    return max(pilot._units, pilot._given_clusters)


def _units_df(pilot: Result) -> Values:
    return pilot.df if pilot._rater_terms is None else RaterTerms.of(pilot._rater_terms).units_df


def _fewest(pilot: Result) -> int:
    """Return the units that have one degree of freedom."""
    return max(2, math.ceil(2 * _size(pilot) / (_units_df(pilot) + 1)))


def _outcomes(study: Summary, truth: float, *, is_difference: bool) -> Summary:
    """Return an evenly spread batch of the results that a study could have."""
    normals, chi = _lattice(min(float(study.df), 1e6))
    scale, se = study.scale, study.se * chi
    if is_difference:
        estimates = np.clip(truth + study.se * normals, scale.low, scale.high)
        # Where the units' influences are skewed, the standard error moves with the estimate.
        tilt = np.clip(3 * study.acceleration, -0.5, 0.5)
        se = se * np.exp(tilt * (normals - tilt))
    else:
        # As for a proportion, the variance follows p(1 - p), and is steady on the arcsine scale.
        spread = 1 / _spread(study, study.proportion)
        angles = math.asin(scale.to_proportion(truth) ** 0.5) + study.se * spread / 2 * normals
        proportions = np.sin(np.clip(angles, 1e-9, math.pi / 2 - 1e-6)) ** 2
        estimates, _ = scale.from_proportion(proportions, proportions)
        # It is at its largest when a single pair keeps the estimate from the end of the scale.
        largest = 2**0.5 * scale.slope(proportions) * np.minimum(proportions, 1 - proportions)
        se = np.minimum(se * spread * _spread(study, proportions), largest)
        study = study._replace(successes=proportions * study.n)
    return study._replace(estimate=estimates, jackknife_estimate=estimates, se=se)


def _spread(study: Summary, proportion: Floats) -> Floats:
    return study.scale.slope(proportion) * np.sqrt(proportion * (1 - proportion))


def _resized(pilot: Result, units: int) -> Summary:
    """Return the pilot's summary as it would be with so many units."""
    summary, times = pilot._summary(), units / _size(pilot)
    df = max(np.floor((_units_df(pilot) + 1) * times + 1e-9) - 1, 1)
    # Few units at a level vary in number, and the jackknife overstates their variance. Simulations
    # put the two together at this, which rows in clusters lessen and a binomial lacks.
    excess = 0 if np.isinf(df) else 3 / summary.comparisons * (summary.units / summary.n) ** 0.5
    shrink = (1 + excess / times) / (1 + excess) / times
    se = pilot.se * shrink**0.5
    if pilot._rater_terms is not None:
        terms = RaterTerms.of(pilot._rater_terms)
        noise = min(terms.raters, terms.interaction)
        se, df = terms._replace(
            units=terms.units * shrink,
            units_df=df,
            raters=terms.raters - noise + noise / times,
            interaction=noise / times,
        ).se_and_df()
    return summary._replace(
        se=float(se),
        df=float(df),
        n=summary.n * times,
        units=summary.units * times,
        comparisons=summary.comparisons * times,
        # The skew's step is the acceleration times the standard error.
        acceleration=np.nan_to_num(summary.acceleration or 0) * pilot.se / se / times,
        **{name: getattr(summary, name) / times for name in _SHRINKING},
    )


@functools.lru_cache(maxsize=64)
def _lattice(df: float) -> tuple[Array, Array]:
    """Return standard normals, and with each a standard error's ratio to the true one."""
    quantiles = (np.arange(_POINTS) + 0.5) / _POINTS
    chi = np.sqrt(special.chdtri(df, quantiles) / df)
    return special.ndtri(quantiles), chi[np.arange(_POINTS) * _STRIDE % _POINTS]
