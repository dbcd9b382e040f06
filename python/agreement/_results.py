"""What all results have: their fields, intervals, tests and ways to be shown."""

import enum
import math
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from agreement import _intervals
from agreement._errors import InputError, choice, real
from agreement._intervals import Limits, Values


class Status(enum.IntEnum):
    """How far a dataset supports its result. A batch has an integer array of these.

    Attributes
    ----------
    OK
        Estimate and standard error are as usual.
    DEGENERATE
        The standard error is 0, so a conservative rule gives the interval and the p-value.
    NO_SE
        Deleting some unit leaves the measure undefined: there is an estimate, and `se` is NaN.
    UNDEFINED
        There is no estimate. A single dataset raises `UndefinedError` instead.

    Examples
    --------
    >>> ag.pk([1, 2, 3, 4], [0, 0, 1, 1]).status
    <Status.DEGENERATE: 1>
    """

    OK = 0
    DEGENERATE = 1
    NO_SE = 2
    UNDEFINED = 3


class Interval(NamedTuple):
    """The ends of a confidence interval: floats, or arrays for a batch.

    Examples
    --------
    >>> low, high = ag.free_response_kappa(6, 31, 35).confidence_interval()
    >>> print(f"{low:.3f} {high:.3f}")
    0.545 0.749
    """

    low: Values
    high: Values


class HypothesisTest(NamedTuple):
    """A test's statistic, degrees of freedom and p-value: floats, or arrays for a batch.

    The statistic is NaN where the conservative rule gives the p-value.
    An F test has a pair of `df`.

    Examples
    --------
    >>> test = ag.pk(range(20), [0] * 10 + [1] * 10).test()
    >>> test.pvalue
    0.001953125
    """

    statistic: Values
    df: Values
    pvalue: Values


def unwrapped(values: Values) -> Values:
    """Return a Python float for one dataset, and an array as it is."""
    return values if np.ndim(values) else float(values)


def plain(value: Any) -> Any:
    """Return what strict JSON can hold, with None for what is not finite."""
    if isinstance(value, (np.ndarray, np.generic)) and value.dtype.kind not in "mM":
        value = value.tolist()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple, np.ndarray)):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, (int, str)) else str(value)


@dataclass(frozen=True, eq=False, kw_only=True)
class Result:
    """What the results of all measures and their differences have.

    Fields are Python scalars for one dataset, and arrays of the batch's shape for many.

    Attributes
    ----------
    estimate
        The measure on all the data.
    se
        Its standard error, by the jackknife over rows or clusters. For independent findings it is
        the delta method's.
    jackknife_estimate
        The mean of the pseudovalues.
    df
        The degrees of freedom of the default interval.
    n
        The rows used; for kappa, the findings.
    status : Status
        How far the data support the result.
    n_clusters, cluster_labels
        The number of clusters that are units, and their sorted labels. None without `cluster`.
    bootstrap_distribution
        The measure on each resample, along the last axis, with NaN where it is undefined.
        None without `n_resamples`.

    Examples
    --------
    >>> print(ag.pk([1, 3, 2, 5, 4, 6], [0, 0, 1, 1, 2, 2]))
    P_K = 0.833 (95% CI 0.196 to 0.990, logit), se 0.132, n = 6
    """

    estimate: Values
    se: Values
    jackknife_estimate: Values
    df: Values
    n: Values
    status: Values
    n_clusters: Values = None
    cluster_labels: Values = field(default=None, repr=False)
    bootstrap_distribution: Values = field(default=None, repr=False)
    _acceleration: Values = field(repr=False)
    _units: Values = field(repr=False)
    _comparisons: Values = field(repr=False)

    # The measure's name in the core and in print, its range, and what `to_dict` adds.
    _measure: ClassVar[str]
    _name: ClassVar[str]
    _bounds: ClassVar[tuple[float, float]] = (0, 1)
    _reported: ClassVar[tuple[str, ...]] = ()

    @cached_property
    def n_undefined_resamples(self) -> Values:
        """The resamples on which the measure is undefined. None without `n_resamples`."""
        if self.bootstrap_distribution is None:
            return None
        count = np.isnan(self.bootstrap_distribution).sum(axis=-1)
        return count if np.ndim(count) else int(count)

    @cached_property
    def bootstrap_se(self) -> Values:
        """The standard deviation of the defined resamples. None without `n_resamples`."""
        resamples = self.bootstrap_distribution
        if resamples is None:
            return None
        defined = np.asarray(resamples.shape[-1] - self.n_undefined_resamples)
        with np.errstate(all="ignore"):
            centred = resamples - (np.nansum(resamples, axis=-1) / defined)[..., None]
            return unwrapped(np.sqrt(np.nansum(centred**2, axis=-1) / np.maximum(defined - 1, 0)))

    def confidence_interval(
        self, confidence_level: float = 0.95, method: str | None = None
    ) -> Interval:
        """Compute a two-sided confidence interval.

        Parameters
        ----------
        confidence_level
            Strictly between 0 and 1.
        method
            One of those that the result's class lists; by default its first. With `n_resamples`,
            also ``"percentile"`` or ``"bca"``.

        Returns
        -------
        Interval
            NaN where there is no standard error, which only ``"percentile"`` can do without.

        Examples
        --------
        >>> result = ag.pk([1, 3, 2, 5, 4, 6], [0, 0, 1, 1, 2, 2])
        >>> round(result.confidence_interval(0.9, method="t").low, 3)
        0.568
        """
        tail = (1 - real(confidence_level, "confidence_level", 0, 1, closed=False)) / 2
        method = self._checked(method, ("percentile", "bca"))
        with np.errstate(all="ignore"):
            low, high = self._interval(method, tail)
        return Interval(unwrapped(low), unwrapped(high))

    def to_dict(self) -> dict[str, Any]:
        """Return plain values that are strict JSON, with None for what is not finite.

        Examples
        --------
        >>> summary = ag.free_response_kappa(6, 31, 35).to_dict()
        >>> summary["status"], summary["df"], summary["confidence_interval"]["method"]
        ('OK', None, 'agresti-coull')
        """
        names = ["estimate", "se", "jackknife_estimate", "df", "n", "n_clusters", "cluster_labels"]
        summary = {"measure": self._measure}
        summary |= {name: getattr(self, name) for name in (*names, *self._reported)}
        summary["status"] = np.array([status.name for status in Status])[np.asarray(self.status)]
        intervals = {"confidence_interval": self._methods()[0]}
        if self.bootstrap_distribution is not None:
            intervals["bca_interval"] = "bca"
            summary["bootstrap_se"] = self.bootstrap_se
            summary["n_undefined_resamples"] = self.n_undefined_resamples
        return plain(summary) | {  # type: ignore[no-any-return]
            name: plain(self.confidence_interval(method=method)._asdict())
            | {"confidence_level": 0.95, "method": method}
            for name, method in intervals.items()
        }

    def __str__(self) -> str:
        if np.ndim(self.status):
            counts = [(np.count_nonzero(self.status == status), status.name) for status in Status]
            statuses = "".join(f", {count} {name}" for count, name in counts if count)
            return f"{self._name} of a batch of shape {self.status.shape}{statuses}"
        spec = self._format()
        intervals = f"95% CI {self._interval_text(None)}, {self._methods()[0]}"
        if self.bootstrap_distribution is not None:
            intervals += f"; {self._interval_text('bca')}, BCa"
        status = f" [{self.status.name}]" if self.status else ""
        return (
            f"{self._name} = {self.estimate:{spec}} ({intervals}), "
            f"se {self.se:{spec}}, n = {self.n}{self._clusters_text()}{status}"
        )

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and all(
            same(getattr(self, item.name), getattr(other, item.name)) for item in fields(self)
        )

    def _format(self) -> str:
        """Three decimals, or as many as show two digits of the standard error."""
        digits = 1 - math.floor(math.log10(self.se)) if self.se > 0 else 3
        return f".{min(max(digits, 3), 9)}f"

    def _interval_text(self, method: str | None, spec: str | None = None) -> str:
        ends = self.confidence_interval(method=method)
        return " to ".join(format(end, spec or self._format()) for end in ends)

    def _clusters_text(self) -> str:
        return "" if self.n_clusters is None else f" in {self.n_clusters} clusters"

    @property
    def _width(self) -> float:
        return self._bounds[1] - self._bounds[0]

    @property
    def _no_association(self) -> float | None:
        """The value under no association, or no difference. None if there is no fixed one."""
        return None

    def _methods(self) -> tuple[str, ...]:
        """Return the methods that need no resamples, the default first."""
        raise NotImplementedError

    def _checked(self, method: str | None, resampling: tuple[str, ...] = ()) -> str:
        if method is None:
            return self._methods()[0]
        if (
            choice(method, "method", self._methods() + resampling) in resampling
            and self.bootstrap_distribution is None
        ):
            raise InputError(
                f"method is {method!r}, which needs resamples; "
                "pass n_resamples= to the measure or to compare_paired"
            )
        return method

    def _df_of(self, method: str) -> Values:
        if method == "t":
            return np.where(self.df > 0, np.maximum(self._units - 1, 1), np.nan)
        return np.where(self.df > 0, np.inf, np.nan) if method == "fisher-z-normal" else self.df

    def _to_unit(self, value: Values) -> Values:
        low, high = self._bounds
        return value if self._bounds == (0, 1) else (value - low) / (high - low)

    def _from_unit(self, limits: Limits) -> Limits:
        low, high = self._bounds
        return low + limits[0] * (high - low), low + limits[1] * (high - low)

    def _is_degenerate(self) -> Values:
        # Among 10^18 pairs, one that is out of order is lost in the estimate's rounding.
        estimate = self._to_unit(self.estimate)
        at_a_bound = (estimate == 0) | (estimate == 1)
        return (self.status == Status.DEGENERATE) | (at_a_bound & (self.status == Status.OK))

    def _conservative(self, tail: float) -> Limits:
        estimate = self._to_unit(self.estimate)
        return self._from_unit(_intervals.conservative_interval(estimate, self._comparisons, tail))

    def _interval(self, method: str, tail: float) -> Limits:
        low, high = self._usual_interval(method, tail)
        if np.any(degenerate := self._is_degenerate()):
            # Where only one of two groups is degenerate, the other's spread still counts.
            has_spread = self.se > 0
            safe_low, safe_high = self._conservative(tail)
            low = np.where(degenerate & ~(has_spread & (low < safe_low)), safe_low, low)
            high = np.where(degenerate & ~(has_spread & (high > safe_high)), safe_high, high)
        return low, high

    def _usual_interval(self, method: str, tail: float) -> Limits:
        if method in ("percentile", "bca"):
            resamples, levels = self.bootstrap_distribution, (tail, 1 - tail)
            if method == "bca":
                levels = _intervals.bca_levels(resamples, self.estimate, self._acceleration, tail)
            low, high = _intervals.percentile(resamples, levels)
            # A single cluster is its own only resample, which shows no precision.
            is_empty = (self.status == Status.NO_SE) & (low == high)
            return np.where(is_empty, np.nan, low), np.where(is_empty, np.nan, high)
        margin = _intervals.t_quantile(self._df_of(method), tail) * self.se
        if method in ("t", "t-adjusted"):
            centre, bounds = self.jackknife_estimate, self._bounds
            return np.clip(centre - margin, *bounds), np.clip(centre + margin, *bounds)
        margin /= self._width
        return self._from_unit(_intervals.logit_interval(self._to_unit(self.estimate), margin))


def same(first: Any, second: Any) -> bool:
    """Tell whether two fields are equal, NaN included."""
    has_floats = all(np.asarray(value).dtype.kind == "f" for value in (first, second))
    return np.array_equal(first, second, equal_nan=has_floats)


class Testable(Result):
    """A result that can be tested against a null value."""

    def test(
        self, null: float | None = None, alternative: str = "two-sided", method: str | None = None
    ) -> HypothesisTest:
        """Test a null value, by inverting the interval of the same method.

        Parameters
        ----------
        null
            By default no association, or no difference. BSA with strict ties has no default.
        alternative : {"two-sided", "greater", "less"}
        method
            As for `confidence_interval`, but not a bootstrap method.

        Returns
        -------
        HypothesisTest

        Examples
        --------
        >>> result = ag.pk([1, 3, 2, 5, 4, 6], [0, 0, 1, 1, 2, 2])
        >>> round(result.test(alternative="greater", method="t").pvalue, 3)
        0.026
        """
        null = self._no_association if null is None else real(null, "null", *self._bounds)
        if null is None:
            raise InputError(
                "null is None, but with ties='strict' no association is not 0; "
                "pass null=, or use ties='half'"
            )
        choice(alternative, "alternative", ("two-sided", "greater", "less"))
        method = self._checked(method)
        estimate, df = self._to_unit(self.estimate), self._df_of(method)
        with np.errstate(all="ignore"):
            if method in ("t", "t-adjusted"):
                statistic = np.divide(self.jackknife_estimate - null, self.se)
            else:
                se = self.se / self._width
                statistic = _intervals.logit_statistic(estimate, se, self._to_unit(null))
            pvalue = _intervals.t_pvalue(statistic, df, alternative)
            if np.any(degenerate := self._is_degenerate()):
                safe = _intervals.conservative_pvalue(
                    estimate, self._comparisons, self._to_unit(null), alternative
                )
                by_rule = degenerate & ~((self.se > 0) & (pvalue > safe))
                statistic, pvalue = (
                    np.where(by_rule, np.nan, statistic),
                    np.where(by_rule, safe, pvalue),
                )
        return HypothesisTest(unwrapped(statistic), unwrapped(df), unwrapped(pvalue))

    @property
    def _no_association(self) -> float | None:
        return sum(self._bounds) / 2
