"""The interval methods, each with the test that inverts it. Callers silence float warnings."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from agreement._errors import InputError
from agreement._inference import formulas
from agreement._inference.summary import HypothesisTest, Status, Summary
from agreement._types import Alternative, Limits, TestName, Values


class Method(Protocol):
    """An interval with the probability `tail` beyond each end, and the test that inverts it."""

    def interval(self, summary: Summary, tail: float) -> Limits:
        """Return the limits."""

    def test(self, summary: Summary, null: float, alternative: Alternative) -> HypothesisTest:
        """Test a null value."""


def _own_df(summary: Summary) -> Values:
    return summary.df


def _units_df(summary: Summary) -> Values:
    return np.where(summary.df > 0, np.maximum(summary.units - 1, 1), np.nan)


def _infinite_df(summary: Summary) -> Values:
    return np.where(summary.df > 0, np.inf, np.nan)


@dataclass
class _StudentT:
    df: Callable[[Summary], Values]

    def interval(self, summary: Summary, tail: float) -> Limits:
        margin = formulas.t_quantile(self.df(summary), tail) * summary.se
        centre, (low, high, _) = summary.jackknife_estimate, summary.scale
        return np.clip(centre - margin, low, high), np.clip(centre + margin, low, high)

    def test(self, summary: Summary, null: float, alternative: Alternative) -> HypothesisTest:
        statistic = np.divide(summary.jackknife_estimate - null, summary.se)
        return formulas.t_test(statistic, self.df(summary), alternative)


@dataclass
class _Logit:
    """Fisher's z is the same, after rescaling to [0, 1]."""

    df: Callable[[Summary], Values]

    def interval(self, summary: Summary, tail: float) -> Limits:
        margin = formulas.t_quantile(self.df(summary), tail) * summary.se / summary.scale.width
        unit = summary.scale.to_unit(summary.estimate)
        rest = 1 - unit
        ratio = np.exp(np.divide(margin, unit * rest))
        return summary.scale.from_unit(unit / (unit + rest * ratio), unit / (unit + rest / ratio))

    def test(self, summary: Summary, null: float, alternative: Alternative) -> HypothesisTest:
        unit, null = summary.scale.to_unit(summary.estimate), summary.scale.to_unit(null)
        log_ratio = np.log(np.divide(unit * (1 - null), (1 - unit) * null))
        statistic = log_ratio * unit * (1 - unit) / (summary.se / summary.scale.width)
        return formulas.t_test(statistic, self.df(summary), alternative)


@dataclass
class _Binomial:
    limits: Callable[[Values, Values, float], Limits]
    pvalues: Callable[[Values, Values, float], Limits]

    def interval(self, summary: Summary, tail: float) -> Limits:
        low, high = summary.scale.from_share(*self.limits(summary.successes, summary.n, tail))
        # This also passes on the NaN of a dataset without findings.
        return np.minimum(low, summary.estimate), np.maximum(high, summary.estimate)

    def test(self, summary: Summary, null: float, alternative: Alternative) -> HypothesisTest:
        sides = self.pvalues(summary.successes, summary.n, summary.scale.to_share(null))
        pvalue = formulas.sided(*sides, alternative) + 0 * summary.estimate
        return HypothesisTest(pvalue * np.nan, summary.df, pvalue)


@dataclass
class _Bootstrap:
    corrected: bool

    def interval(self, summary: Summary, tail: float) -> Limits:
        if summary.resamples is None:
            raise InputError(
                f"method is {'bca' if self.corrected else 'percentile'!r}, which needs resamples; "
                "pass n_resamples= to the measure or to compare_paired"
            )
        levels = tail, 1 - tail
        if self.corrected:
            levels = formulas.bca_levels(
                summary.resamples, summary.estimate, summary.acceleration, tail
            )
        low, high = formulas.percentile(summary.resamples, levels)
        # A single cluster is its own only resample, which shows no precision.
        is_empty = (summary.status == Status.NO_SE) & (low == high)
        return np.where(is_empty, np.nan, low), np.where(is_empty, np.nan, high)

    def test(self, summary: Summary, null: float, alternative: Alternative) -> HypothesisTest:
        raise InputError("method is a bootstrap's, which has no test; pass another")


class _Independence:
    """The normal approximation to all permutations of the indicator."""

    def interval(self, summary: Summary, tail: float) -> Limits:
        raise InputError("method is 'independence', which is a test only; pass another")

    def test(self, summary: Summary, null: float, alternative: Alternative) -> HypothesisTest:
        if summary.permutation_variance is None or null != summary.scale.chance:
            raise InputError(
                "method is 'independence', which needs independent rows without strata or weights, "
                "ties='half' and the default null; leave method out"
            )
        # A constant indicator is at chance exactly, in every permutation.
        spread = np.sqrt(np.maximum(summary.permutation_variance, 1e-300))
        return formulas.t_test(
            (summary.estimate - null) / spread, _infinite_df(summary), alternative
        )


@dataclass
class _Conservative:
    """A method that gives way, at se = 0, to Clopper and Pearson's interval for all successes.

    Where only one of two groups is degenerate, the other's spread still counts.
    """

    usual: Method

    def interval(self, summary: Summary, tail: float) -> Limits:
        low, high = self.usual.interval(summary, tail)
        if np.any(degenerate := self._is_degenerate(summary)):
            shrink, spread = tail ** np.divide(1, summary.comparisons), summary.se > 0
            least, most = summary.scale.from_share(
                summary.share * shrink, 1 - (1 - summary.share) * shrink
            )
            low = np.where(degenerate & ~(spread & (low < least)), least, low)
            high = np.where(degenerate & ~(spread & (high > most)), most, high)
        return low, high

    def test(self, summary: Summary, null: float, alternative: Alternative) -> HypothesisTest:
        usual = self.usual.test(summary, null, alternative)
        if not np.any(degenerate := self._is_degenerate(summary)):
            return usual
        null = summary.scale.to_share(null)
        greater = np.fmin(1, np.divide(null, summary.share)) ** summary.comparisons
        less = np.fmin(1, np.divide(1 - null, 1 - summary.share)) ** summary.comparisons
        safe = formulas.sided(greater, less, alternative)
        by_rule = degenerate & ~((summary.se > 0) & (usual.pvalue > safe))
        statistic = np.where(by_rule, np.nan, usual.statistic)
        return HypothesisTest(statistic, usual.df, np.where(by_rule, safe, usual.pvalue))

    @staticmethod
    def _is_degenerate(summary: Summary) -> Values:
        # Among 10^18 pairs, one that is out of order is lost in the estimate's rounding.
        unit = summary.scale.to_unit(summary.estimate)
        at_a_bound = (unit == 0) | (unit == 1)
        return (summary.status == Status.DEGENERATE) | (at_a_bound & (summary.status == Status.OK))


# Each kind of result has its own "guarded".
METHODS: dict[TestName, Method] = {
    "independence": _Independence(),
    "logit": _Conservative(_Logit(_own_df)),
    "fisher-z": _Conservative(_Logit(_own_df)),
    "fisher-z-normal": _Conservative(_Logit(_infinite_df)),
    "t": _Conservative(_StudentT(_units_df)),
    "t-adjusted": _Conservative(_StudentT(_own_df)),
    "agresti-coull": _Binomial(formulas.agresti_coull, formulas.agresti_coull_pvalues),
    "clopper-pearson": _Binomial(formulas.clopper_pearson, formulas.binomial_tails),
    "percentile": _Conservative(_Bootstrap(corrected=False)),
    "bca": _Conservative(_Bootstrap(corrected=True)),
}
