"""The interval methods, each with the test that inverts it. Callers silence float warnings."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from agreement._errors import InputError
from agreement._inference import formulas
from agreement._inference.summary import HypothesisTest, Status, Summary
from agreement._types import Alternative, Array, Floats, Limits, TestName


class Method(Protocol):
    """An interval with the probability `tail` beyond each end, and the test that inverts it."""

    def interval(self, summary: Summary, tail: float) -> Limits:
        """Return the limits."""

    def test(self, summary: Summary, null: float, alternative: Alternative) -> HypothesisTest:
        """Test a null value."""


def _design_df(summary: Summary) -> Floats:
    return summary.df


def _units_df(summary: Summary) -> Floats:
    return np.where(summary.df > 0, np.maximum(summary.units - 1, 1), np.nan)


def _infinite_df(summary: Summary) -> Floats:
    return np.where(summary.df > 0, np.inf, np.nan)


@dataclass
class _StudentT:
    df: Callable[[Summary], Floats]

    def interval(self, summary: Summary, tail: float) -> Limits:
        margin = formulas.t_quantile(self.df(summary), tail) * summary.se
        centre, low, high = summary.jackknife_estimate, summary.scale.low, summary.scale.high
        return np.clip(centre - margin, low, high), np.clip(centre + margin, low, high)

    def test(self, summary: Summary, null: float, alternative: Alternative) -> HypothesisTest:
        statistic = np.divide(summary.jackknife_estimate - null, summary.se)
        return formulas.t_test(statistic, self.df(summary), alternative)


@dataclass
class _Logit:
    df: Callable[[Summary], Floats]

    def interval(self, summary: Summary, tail: float) -> Limits:
        return formulas.logit_limits(summary, formulas.t_quantile(self.df(summary), tail))

    def test(self, summary: Summary, null: float, alternative: Alternative) -> HypothesisTest:
        statistic = formulas.logit_statistic(summary, null)
        return formulas.t_test(statistic, self.df(summary), alternative)


@dataclass
class _Binomial:
    limits: Callable[[Floats, Floats, float], Limits]
    pvalues: Callable[[Floats, Floats, Floats], Limits]

    def interval(self, summary: Summary, tail: float) -> Limits:
        low, high = summary.scale.from_proportion(*self.limits(summary.successes, summary.n, tail))
        # This also passes on the NaN of a dataset without findings.
        return np.minimum(low, summary.estimate), np.maximum(high, summary.estimate)

    def test(self, summary: Summary, null: float, alternative: Alternative) -> HypothesisTest:
        sides = self.pvalues(summary.successes, summary.n, summary.scale.to_proportion(null))
        pvalue = formulas.sided(*sides, alternative) + 0 * summary.estimate
        return HypothesisTest(pvalue * np.nan, summary.df, pvalue)


def lacks_resamples(method: str) -> InputError:
    """Return the error for a bootstrap's method without a bootstrap."""
    return InputError(
        f"method is {method!r}, which needs resamples; pass n_resamples= to the measure or to "
        "compare_paired"
    )


@dataclass
class _Bootstrap:
    corrected: bool

    def interval(self, summary: Summary, tail: float) -> Limits:
        if summary.resamples is None:
            raise lacks_resamples("bca" if self.corrected else "percentile")
        levels: Limits = tail, 1 - tail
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
    """The estimate among those of all permutations of the indicator, from their moments."""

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
        z = (summary.estimate - null) / spread
        skewness, kurtosis = summary.permutation_skewness, summary.permutation_kurtosis
        greater = formulas.skewed_tail(z, skewness, kurtosis)
        less = formulas.skewed_tail(-z, -skewness, kurtosis)
        return HypothesisTest(z, _infinite_df(summary), formulas.sided(greater, less, alternative))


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
            least, most = summary.scale.from_proportion(
                summary.proportion * shrink, 1 - (1 - summary.proportion) * shrink
            )
            low = np.where(degenerate & ~(spread & (low < least)), least, low)
            high = np.where(degenerate & ~(spread & (high > most)), most, high)
        return low, high

    def test(self, summary: Summary, null: float, alternative: Alternative) -> HypothesisTest:
        usual = self.usual.test(summary, null, alternative)
        if not np.any(degenerate := self._is_degenerate(summary)):
            return usual
        tested = summary.scale.to_proportion(null)
        greater = np.fmin(1, np.divide(tested, summary.proportion)) ** summary.comparisons
        less = np.fmin(1, np.divide(1 - tested, 1 - summary.proportion)) ** summary.comparisons
        safe = formulas.sided(greater, less, alternative)
        by_rule = degenerate & ~((summary.se > 0) & (usual.pvalue > safe))
        statistic = np.where(by_rule, np.nan, usual.statistic)
        return HypothesisTest(statistic, usual.df, np.where(by_rule, safe, usual.pvalue))

    @staticmethod
    def _is_degenerate(summary: Summary) -> Array:
        # Among 10^18 pairs, one that is out of order is lost in the estimate's rounding.
        unit = summary.scale.to_unit(summary.estimate)
        at_a_bound = (unit == 0) | (unit == 1)
        is_ok = summary.status == Status.OK
        return np.asarray((summary.status == Status.DEGENERATE) | (at_a_bound & is_ok))


# A difference has its own "guarded".
METHODS: dict[TestName, Method] = {
    "independence": _Independence(),
    "logit": _Conservative(_Logit(_design_df)),
    "fisher-z": _Conservative(_Logit(_design_df)),
    "fisher-z-normal": _Conservative(_Logit(_infinite_df)),
    "t": _Conservative(_StudentT(_units_df)),
    "t-adjusted": _Conservative(_StudentT(_design_df)),
    "agresti-coull": _Binomial(formulas.agresti_coull, formulas.agresti_coull_pvalues),
    "clopper-pearson": _Binomial(formulas.clopper_pearson, formulas.binomial_tails),
    "percentile": _Conservative(_Bootstrap(corrected=False)),
    "bca": _Conservative(_Bootstrap(corrected=True)),
}
