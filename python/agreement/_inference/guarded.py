"""The default method: the usual interval, widened as far as the rule of three demands.

A step is how far one unit of a kind that the sample lacks would move the estimate. The formulas
keep to arithmetic where they can, which is ten times quicker on floats than NumPy's functions.
"""

import math
from typing import NamedTuple

import numpy as np

from agreement._inference import formulas
from agreement._inference.student import t_tail
from agreement._inference.summary import HypothesisTest, Summary
from agreement._types import Alternative, Floats, Limits
from agreement._values import larger, smaller

# Keeps a step or a variance of 0 out of denominators.
_TINY = 1e-100
# A count's variance grows by 1 of its jumps. A sample that falls short also understates the jump.
_SKEW_GROWTH = 1.5


class Guard(NamedTuple):
    """A difference's steps, and how fast its variance grows with the distance from the estimate."""

    step_down: Floats
    step_up: Floats
    growth_down: Floats
    growth_up: Floats


class Guarded:
    """For the result of a measure: the logit interval, or the steps' where that is wider."""

    def interval(self, summary: Summary, tail: float) -> Limits:
        """Return the limits."""

        def limits(piece: Summary) -> Limits:
            (low, high), (least, most) = self._usual(piece, tail), self._stepped(piece, tail)
            # At either end of the scale the logit has no limits.
            return np.fmin(low, least), np.fmax(high, most)

        return summary.in_pieces(limits)

    def test(self, summary: Summary, null: float, alternative: Alternative) -> HypothesisTest:
        """Test a null value."""

        def figures(piece: Summary) -> Limits:
            statistic, gap = self._statistic(piece, null), self._gap(piece, null)
            down, up = self._steps(piece)
            by_steps = np.exp(-np.abs(gap) / (np.where(gap > 0, down, up) + _TINY)) / 2
            by_t = t_tail(piece.df, np.abs(statistic))
            tail = np.fmax(by_t, by_steps)
            return (
                np.where(by_steps > by_t, np.nan, statistic),
                formulas.pvalue_of(tail, gap, alternative),
            )

        statistic, pvalue = summary.in_pieces(figures)
        return HypothesisTest(statistic, summary.df, pvalue)

    def why_wider(self, summary: Summary, tail: float) -> str | None:
        """Say which step takes a single result's interval furthest past the usual one, if any."""
        (low, high), (least, most) = self._usual(summary, tail), self._stepped(summary, tail)
        below, above = np.nan_to_num([low - least, most - high])
        if summary.se == 0:
            below, above = summary.estimate - least, most - summary.estimate
        if not max(below, above) > 1e-12:
            return None
        return self._reason(summary, side=0 if below >= above else 1)

    def _usual(self, summary: Summary, tail: float) -> Limits:
        return formulas.logit_limits(summary, formulas.t_quantile(summary.df, tail))

    def _statistic(self, summary: Summary, null: float) -> Floats:
        return formulas.logit_statistic(summary, null)

    def _gap(self, summary: Summary, null: float) -> Floats:
        return summary.proportion - summary.scale.to_proportion(null)

    def _steps(self, summary: Summary) -> Limits:
        """Return the steps down and up, on the scale of the proportion."""
        (down, up), crossing, skew = _three_steps(summary)
        # The skew comes first, to pass on the NaN of a missing standard error.
        return larger(larger(-skew, down), crossing), larger(larger(skew, up), crossing)

    def _stepped(self, summary: Summary, tail: float) -> Limits:
        (down, up), count, centre = self._steps(summary), _count(tail), summary.proportion
        return summary.scale.from_proportion(
            larger(centre - count * down, 0.0), smaller(centre + count * up, 1.0)
        )

    def _reason(self, summary: Summary, side: int) -> str:
        toward_chance, crossing, skew = _three_steps(summary)
        reasons = (
            summary.scale.lacks[side],
            "few {units} differ from the rest",
            "a few {units} carry the variance",
        )
        return reasons[np.array([toward_chance[side], crossing, skew if side else -skew]).argmax()]


class GuardedDifference(Guarded):
    """Student's t on a variance that grows as the null moves the results toward chance."""

    def why_wider(self, summary: Summary, tail: float) -> str | None:
        """Name a step, or else the growth if that adds over a tenth to the t interval's width."""
        low, high = self._usual(summary, tail)
        has_grown = high - low > 2.2 * formulas.t_quantile(summary.df, tail) * summary.se
        return super().why_wider(summary, tail) or ("its error is skewed" if has_grown else None)

    def _usual(self, summary: Summary, tail: float) -> Limits:
        square, variance = formulas.t_quantile(summary.df, tail) ** 2, summary.se * summary.se

        def margin(growth: Floats) -> Floats:
            half = square * growth / 2
            return half + np.sqrt(half * half + square * variance)

        return _around(summary, *map(margin, self._growths(summary)))

    def _statistic(self, summary: Summary, null: float) -> Floats:
        gap = self._gap(summary, null)
        growth = np.where(gap > 0, *self._growths(summary))
        statistic: Floats = gap / np.sqrt(summary.se * summary.se + growth * np.abs(gap))
        return statistic

    def _gap(self, summary: Summary, null: float) -> Floats:
        return summary.estimate - null

    def _steps(self, summary: Summary) -> Limits:
        return summary.step_down, summary.step_up

    def _stepped(self, summary: Summary, tail: float) -> Limits:
        return _around(summary, _count(tail) * summary.step_down, _count(tail) * summary.step_up)

    def _reason(self, summary: Summary, side: int) -> str:
        return "a few more {units} could move it"

    def _growths(self, summary: Summary) -> Limits:
        """Return how fast the variance grows below the estimate, and above it.

        A difference that a few units make varies more the larger it is, as a count does. That holds
        away from 0 only, and sets in over the first standard error, so that no limit jumps.
        """
        side = smaller(larger(summary.estimate / (summary.se + _TINY), -1.0), 1.0)
        skew = _SKEW_GROWTH * _skew(summary)
        # Results on different units have no skew to tell, but NaN.
        return (
            np.fmax(summary.growth_down, skew * smaller(side, 0.0)),
            np.fmax(summary.growth_up, skew * larger(side, 0.0)),
        )


def guard_of(first: Summary, second: Summary, se: Floats) -> Guard:
    """Return what the default method needs for `first` less `second`, whose error is `se`."""
    variance = se * se
    ratio = variance / (first.se * first.se + second.se * second.se + _TINY)
    # How far the two err independently. Where they never differ, the sample cannot tell.
    independence = smaller(ratio, 1.0) + (se == 0)
    one, other = _Term.of(first), _Term.of(second)
    least, growth = larger(one.least, other.least), ratio * (one.growth - other.growth)
    return Guard(
        step_down=larger(independence * larger(one.down, other.up), least),
        step_up=larger(independence * larger(one.up, other.down), least),
        growth_down=larger(growth, 0.0),
        growth_up=larger(-growth, 0.0),
    )


class _Term(NamedTuple):
    """One result's part in a difference's guard, on the measure's scale."""

    down: Floats
    up: Floats
    least: Floats
    # Half that of a binomial variance as the estimate falls: the steps do the rest.
    growth: Floats

    @classmethod
    def of(cls, summary: Summary) -> "_Term":
        proportion, new_unit = summary.proportion, _new_unit_share(summary)
        slope, spread = summary.scale.slope(proportion), proportion * (1 - proportion)
        down, up = _toward_chance(summary, proportion, new_unit)
        # Each row also ties with itself, so that copies of the rows change nothing.
        ties = summary.tie_share + (1 - summary.tie_share) / larger(summary.n, 1)
        growth = (proportion - 0.5) * summary.se * summary.se / (spread * slope + _TINY)
        return cls(down * slope, up * slope, new_unit * ties / 2 * slope, (spread > 0) * growth)


def _count(tail: float) -> float:
    """The steps that a sample without any such unit cannot exclude: 3.0 at 95%."""
    return -math.log(2 * tail)


def _around(summary: Summary, below: Floats, above: Floats) -> Limits:
    low, high = summary.estimate - below, summary.estimate + above
    return larger(low, summary.scale.low), smaller(high, summary.scale.high)


def _new_unit_share(summary: Summary) -> Floats:
    """A row's, or a cluster's where the outcome is the cluster's and its rows add no evidence."""
    return larger(summary.row_share, summary.confined_share * summary.cluster_share)


def _toward_chance(summary: Summary, proportion: Floats, new_unit: Floats) -> Limits:
    """The steps down and up of a unit whose rows do as badly, or as well, as the scale expects."""
    share = larger(new_unit, summary.scale.stray_part * summary.cluster_share)
    worst, best = summary.scale.strays
    return share * (proportion - worst), share * (best - proportion)


def _three_steps(summary: Summary) -> tuple[Limits, Floats, Floats]:
    """Of rows at chance, of a row that crosses the others, and of units that skew the sample."""
    proportion, new_unit = summary.proportion, _new_unit_share(summary)
    return (
        _toward_chance(summary, proportion, new_unit),
        new_unit * smaller(proportion, 1 - proportion),
        _skew(summary) / summary.scale.slope(proportion),
    )


def _skew(summary: Summary) -> Floats:
    """The sum of the cubes of the units' influences, over that of their squares."""
    root: Floats = np.sqrt(36 * summary.units / larger(summary.units - 1.0, 1.0))
    return summary.acceleration * summary.se * root
