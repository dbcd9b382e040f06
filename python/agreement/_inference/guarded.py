"""The default interval, which allows for a unit that the sample may have missed.

The formulas keep to arithmetic, which is ten times quicker on floats than NumPy's functions.
"""

from typing import NamedTuple

import numpy as np

from agreement._inference import formulas
from agreement._inference.summary import HypothesisTest, Scale, Summary
from agreement._types import Alternative, Limits, Values
from agreement._values import in_pieces, larger, smaller

# Keeps a proportion of 0, and a variance of 0, out of denominators.
_TINY = 1e-100


class _Side(NamedTuple):
    """The proportion that one limit starts from, and its variance."""

    centre: Values
    variance: Values

    def lower_limit(self, t: Values) -> Values:
        """Return Wilson's lower limit, in a form in which nothing cancels."""
        spread = larger(self.centre * (1 - self.centre), _TINY)
        half = t * t * self.variance / (2 * spread)
        return self.centre**2 / (self.centre + half + (half * (half + 2 * spread)) ** 0.5 + _TINY)

    def excess(self, null: float) -> Values:
        """Return the `t` at which the lower limit is `null`, or 0 if none is that high."""
        spread = self.centre * (1 - self.centre)
        score = (self.centre - null) * np.sqrt(np.divide(spread, self.variance * null * (1 - null)))
        return np.where(self.centre > null, score, 0 * self.variance)


class _Guarded:
    """Wilson's limits for a proportion that half an unseen unit has pulled back."""

    def interval(self, summary: Summary, tail: float) -> Limits:
        def limits(t: Values, estimate: Values, *others: Values) -> Limits:
            lower, upper, best = self._sides(summary.scale, estimate, *others)
            most = best.lower_limit(t)
            low, rest = smaller(lower.lower_limit(t), most), smaller(upper.lower_limit(t), most)
            low, high = summary.scale.from_share(low, 1 - rest)
            return smaller(low, estimate), larger(high, estimate)

        return in_pieces(limits, formulas.t_quantile(summary.df, tail), *self._figures(summary))

    def test(self, summary: Summary, null: float, alternative: Alternative) -> HypothesisTest:
        lower, upper, best = self._sides(summary.scale, *self._figures(summary))
        null = summary.scale.to_share(null)
        above = np.minimum(lower.excess(null), best.excess(null))
        below = np.minimum(upper.excess(1 - null), best.excess(1 - null))
        return formulas.t_test(above - below, summary.df, alternative)

    @staticmethod
    def _figures(summary: Summary) -> tuple[Values, ...]:
        return (
            summary.estimate,
            summary.jackknife_estimate,
            summary.se,
            summary.unit_share,
            summary.row_share,
            summary.tie_share,
        )

    def _sides(
        self, scale: Scale, estimate: Values, debiased: Values, se: Values, *design: Values
    ) -> tuple[_Side, _Side, _Side]:
        """Return the lower side, its mirror image, and that of a perfect result."""
        share, debiased = scale.to_share(estimate), scale.to_share(debiased)
        variance = (se / scale.slope(share)) ** 2
        design = self._allowances(*design)
        lower = self._side(share, debiased, variance, *design)
        return (
            lower,
            self._side(1 - share, 1 - debiased, variance, *design),
            self._side(1.0, 1.0, 0.0, *design),
        )

    def _allowances(self, unit: Values, row: Values, ties: Values) -> tuple[Values, ...]:
        """Return what every side takes from the design."""
        raise NotImplementedError

    def _side(self, share: Values, debiased: Values, variance: Values, *design: Values) -> _Side:
        raise NotImplementedError


class GuardedPairs(_Guarded):
    """For P_K and BSA. The unseen unit does no better than chance."""

    def _allowances(self, unit: Values, row: Values, ties: Values) -> tuple[Values, ...]:
        # An unseen cluster pulls further, by as much as it outweighs a row.
        return unit, unit / 2 + larger(unit - row, 0.0), row * row / 6, 6 * ties * unit

    def _side(self, share: Values, debiased: Values, variance: Values, *design: Values) -> _Side:
        (unit, pull, grain, rarity), beyond = design, larger(share - 0.5, 0.0)
        centre = larger(smaller(debiased, share) - beyond * pull, 0.0)
        spread = centre * (1 - centre)
        variance = variance + (unit * beyond) ** 2 * 0.5 + spread * grain
        # The floor stands for values of the indicator that are too rare to have shown up.
        return _Side(centre, larger(variance, (rarity * spread) ** 2))


class GuardedFindings(_Guarded):
    """For kappa. The raters agree on none of the unseen unit's findings, or on all."""

    def _allowances(self, unit: Values, row: Values, ties: Values) -> tuple[Values, ...]:
        return (unit,)

    def _side(self, share: Values, debiased: Values, variance: Values, *design: Values) -> _Side:
        pull = design[0] * share
        return _Side(share - pull / 2, variance + pull * pull / 2)


class GuardedDifference:
    """Student's t, on a variance that grows as the tested value moves the results toward chance."""

    def interval(self, summary: Summary, tail: float) -> Limits:
        """Return the limits."""
        square, margins = formulas.t_quantile(summary.df, tail) ** 2, []
        for variance, growth in summary.guard[:2], summary.guard[2:]:
            half = square * growth / 2
            margins.append(half + (half * half + square * variance) ** 0.5)
        low, high = summary.estimate - margins[0], summary.estimate + margins[1]
        return larger(low, summary.scale.low), smaller(high, summary.scale.high)

    def test(self, summary: Summary, null: float, alternative: Alternative) -> HypothesisTest:
        """Test a null value."""
        return formulas.t_test(
            (summary.estimate - null) / np.sqrt(variance_at(summary, null)), summary.df, alternative
        )


def variance_at(summary: Summary, null: float) -> Values:
    """Return the variance that a difference is taken to have if its true value is `null`."""
    (below, growth_below, above, growth_above), gap = summary.guard, summary.estimate - null
    return np.where(gap > 0, below + growth_below * gap, above - growth_above * gap)


def guard_of(first: Summary, second: Summary, se: Values) -> tuple[Values, ...]:
    """Return a difference's variance and its growth, below the estimate and then above it."""
    guard: list[Values] = []
    part = se * se / (first.se**2 + second.se**2 + _TINY)
    for sign in (1, -1):
        (floor, growth), (other_floor, other_growth) = _term(first, sign), _term(second, -sign)
        guard += (
            larger(se * se, floor + other_floor),
            1.25 * part * larger(growth + other_growth, 0.0),
        )
    return tuple(guard)


def _term(summary: Summary, sign: int) -> tuple[Values, Values]:
    """Return an unseen unit's variance, and the growth of the result's own against `sign`."""
    share = summary.share
    beyond, spread, slope = sign * (share - 0.5), share * (1 - share), summary.scale.slope(share)
    pull = summary.scale.unseen_pull * larger(beyond, 0.0)
    floor = (summary.unit_share * slope) ** 2 * (
        pull * pull + 2 * summary.tie_share * spread + 0.01
    )
    return floor, (spread > 0) * 2 * beyond * summary.se**2 / (spread * slope + _TINY)
