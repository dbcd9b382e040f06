"""What all results have, and the one place that builds them."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, ClassVar, TypeVar, get_args

import numpy as np

from agreement import _report
from agreement._core import choice
from agreement._errors import InputError, real
from agreement._inference.evidence import Evidence, HypothesisTest, Interval, Scale, Status
from agreement._inference.methods import METHODS, Method
from agreement._types import Alternative, Array, MethodName, TestName, Values
from agreement._values import frozen, same, unwrapped

R = TypeVar("R", bound="Result")
_STATUSES = tuple(Status)


def finished(kind: type[R], values: dict[str, Any]) -> R:
    """Make a result that owns these fields. A frozen dataclass's `__init__` is too slow for it."""
    if type(status := values["status"]) is int:
        values["status"] = _STATUSES[status]
    made = object.__new__(kind)
    object.__setattr__(made, "__dict__", values)
    return made


@dataclass(frozen=True, eq=False, kw_only=True)
class Result:
    """What the results of all measures and their differences have.

    Fields are Python scalars for one dataset, and read-only arrays of the batch's shape for many.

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
    n_omitted
        The rows that were left out. None for a difference.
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
    P_K = 0.833 (95% CI 0.242 to 0.984, guarded), se 0.132, n = 6
    """

    estimate: Values
    se: Values
    jackknife_estimate: Values
    df: Values
    n: Values
    status: Values
    n_omitted: Values = field(default=None, compare=False)
    n_clusters: Values = None
    cluster_labels: Array | None = field(default=None, repr=False)
    bootstrap_distribution: Array | None = field(default=None, repr=False)
    _acceleration: Values = field(default=None, repr=False)
    _units: Values = field(repr=False)
    _comparisons: Values = field(repr=False)
    _unit_share: Values = field(default=None, repr=False)
    # Values by row or cluster, dataset after dataset: `sizes` tells how many each dataset has, and
    # `places` where each cluster stands in `cluster_labels`.
    _by_unit: dict[str, Array] | None = field(default=None, repr=False)

    # The measure's name in the core and in print, and what `to_dict` adds.
    _measure: ClassVar[str]
    _name: ClassVar[str]
    _reported: ClassVar[tuple[str, ...]] = ()
    # Its form of the default method, its tests that have no interval, and why it may need a null.
    _guarded: ClassVar[Method]
    _tests: ClassVar[tuple[TestName, ...]] = ()
    _lacks_a_null: ClassVar[str]

    @cached_property
    def n_undefined_resamples(self) -> Values:
        """The resamples on which the measure is undefined. None without `n_resamples`."""
        if self.bootstrap_distribution is None:
            return None
        return frozen(unwrapped(np.isnan(self.bootstrap_distribution).sum(axis=-1)))

    @cached_property
    def bootstrap_se(self) -> Values:
        """The standard deviation of the defined resamples. None without `n_resamples`."""
        resamples = self.bootstrap_distribution
        if resamples is None:
            return None
        defined = np.asarray(resamples.shape[-1] - self.n_undefined_resamples)
        with np.errstate(all="ignore"):
            centred = resamples - (np.nansum(resamples, axis=-1) / defined)[..., None]
            variance = np.nansum(centred**2, axis=-1) / np.maximum(defined - 1, 0)
            return frozen(unwrapped(np.sqrt(variance)))

    def confidence_interval(
        self, confidence_level: float = 0.95, method: MethodName | None = None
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
        chosen = self._method(method, self._resampled_methods())
        with np.errstate(all="ignore"):
            low, high = chosen.interval(self._evidence(), tail)
        return Interval(unwrapped(low), unwrapped(high))

    def test(
        self,
        null: float | None = None,
        alternative: Alternative = "two-sided",
        method: TestName | None = None,
    ) -> HypothesisTest:
        """Test a null value, by inverting the interval of the same method.

        Parameters
        ----------
        null
            By default no association, or no difference. Kappa, and BSA with strict ties, have no
            default.
        alternative : {"two-sided", "greater", "less"}
        method
            As for `confidence_interval`, but not a bootstrap method. P_K and BSA on independent
            rows also have ``"independence"``, which tests that indicator and outcome are unrelated.

        Returns
        -------
        HypothesisTest

        Examples
        --------
        >>> result = ag.pk([1, 3, 2, 5, 4, 6], [0, 0, 1, 1, 2, 2])
        >>> round(result.test(alternative="greater", method="t").pvalue, 3)
        0.026
        """
        scale = self._scale()
        null = scale.chance if null is None else real(null, "null", scale.low, scale.high)
        if null is None:
            raise InputError(f"null is None, but {self._lacks_a_null}")
        choice(alternative, "alternative", get_args(Alternative))
        chosen = self._method(method, self._tests)
        with np.errstate(all="ignore"):
            return HypothesisTest(*map(unwrapped, chosen.test(self._evidence(), null, alternative)))

    def to_dict(self) -> dict[str, Any]:
        """Return plain values that are strict JSON, with None for what is not finite.

        Examples
        --------
        >>> summary = ag.free_response_kappa(6, 31, 35).to_dict()
        >>> summary["status"], summary["df"], summary["confidence_interval"]["method"]
        ('OK', None, 'agresti-coull')
        """
        return _report.as_dict(self)

    def __str__(self) -> str:
        return _report.text(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(frozen(state))

    def __eq__(self, other: object) -> bool:
        names = (item.name for item in fields(self) if item.compare)
        return type(other) is type(self) and all(
            same(getattr(self, at), getattr(other, at)) for at in names
        )

    def _scale(self) -> Scale:
        raise NotImplementedError

    def _methods(self) -> tuple[MethodName, ...]:
        """Return the methods that need no resamples, the default first."""
        raise NotImplementedError

    def _resampled_methods(self) -> tuple[MethodName, ...]:
        return "percentile", "bca"

    def _method(self, name: TestName | None, others: tuple[TestName, ...]) -> Method:
        name = (
            self._methods()[0] if name is None else choice(name, "method", self._methods() + others)
        )
        return self._guarded if name == "guarded" else METHODS[name]

    def _evidence(self, **own: Values) -> Evidence:
        figures = self.estimate, self.se, self.jackknife_estimate, self.df, self.n, self.status
        design = self._units, self._comparisons, self._acceleration
        return Evidence(
            self._scale(), *figures, *design, self.bootstrap_distribution, self._unit_share, **own
        )

    def _unseen_variance(self) -> Values:
        """Return what an unseen unit adds to the variance of a difference."""
        raise NotImplementedError

    def _along_units(self, name: str, absent: float = np.nan) -> Array | None:
        """Lay one of the lines by unit along a last axis, which a batch may make large."""
        if self._by_unit is None:
            return None
        sizes, values = self._by_unit["sizes"], self._by_unit[name]
        width = sizes.max(initial=0) if self.cluster_labels is None else len(self.cluster_labels)
        if values.size < sizes.size * width:
            dense = np.full((sizes.size, width), absent)
            dense[np.arange(sizes.size).repeat(sizes.ravel()), self._by_unit["places"]] = values
            values = frozen(dense)
        return values.reshape(*sizes.shape, width)
