"""What all results have, and the one place that builds them."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, ClassVar, Self, TypeVar, get_args

import numpy as np

from agreement import _by_unit, _report, _text
from agreement._core import choice
from agreement._errors import InputError, real
from agreement._inference.methods import METHODS, Method
from agreement._inference.summary import HypothesisTest, Interval, Scale, Status, Summary
from agreement._input.arrays import listed
from agreement._types import Alternative, Array, Backend, MethodName, TestName, Values
from agreement._values import frozen, same, unwrapped

R = TypeVar("R", bound="Result")
_STATUSES = tuple(Status)
_BY_UNIT = ("pseudovalues", "cluster_kappas", "cluster_weights")


def finished(kind: type[R], values: dict[str, Any]) -> R:
    """Make a result that owns these fields. A frozen dataclass's `__init__` is too slow for it."""
    if type(status := values["status"]) is int:
        values["status"] = _STATUSES[status]
    made = object.__new__(kind)
    object.__setattr__(made, "__dict__", values)
    return made


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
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
    labels
        Of the datasets of a batch from `by`, `level_areas` or a data frame. Else None.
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
    labels: Array | None = field(default=None, compare=False)
    n_clusters: Values = None
    cluster_labels: Array | None = None
    bootstrap_distribution: Array | None = None
    _acceleration: Values = None
    _units: Values
    _comparisons: Values
    _unit_share: Values = None
    _row_share: Values = None
    _cluster_share: Values = None
    _confined_share: Values = None
    _scarce_level: Values = field(default=0, compare=False)
    _scarce_units: Values = field(default=0, compare=False)
    _by_unit: dict[str, Array] | None = None
    _has_pseudovalues: bool = False
    # Whether the datasets of a batch are groups that share no rows.
    _are_groups: bool = field(default=False, compare=False)

    # The measure's name in the core and in print, and what `to_dict` adds.
    _measure: ClassVar[str]
    _name: ClassVar[str]
    _reported: ClassVar[tuple[str, ...]] = ()
    # Its form of the default method, its tests that have no interval, and why it may need a null.
    _guarded: ClassVar[Method]
    _tests: ClassVar[tuple[TestName, ...]] = ()
    _lacks_a_null: ClassVar[str]

    @cached_property
    def pseudovalues(self) -> Array | None:
        """Each unit's, along the last axis. None unless asked for.

        They stand in the order of a dataset's rows, or of `cluster_labels`, with NaN for a row that
        is no unit, for an absent cluster, and past the end of a short group.
        """
        return self._along_units("pseudovalues") if self._has_pseudovalues else None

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
            low, high = chosen.interval(self._summary(), tail)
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
            return HypothesisTest(*map(unwrapped, chosen.test(self._summary(), null, alternative)))

    def to_dict(
        self, confidence_level: float = 0.95, method: MethodName | None = None
    ) -> dict[str, Any]:
        """Return plain values that are strict JSON, with None for what is not finite.

        They include an interval and the default test. Clusters' labels and values by unit are None
        unless pseudovalues were asked for.

        Examples
        --------
        >>> summary = ag.free_response_kappa(6, 31, 35).to_dict()
        >>> summary["status"], summary["df"], summary["confidence_interval"]["method"]
        ('OK', None, 'agresti-coull')
        """
        return _report.as_dict(self, confidence_level, method)

    def to_frame(
        self,
        confidence_level: float = 0.95,
        method: MethodName | None = None,
        backend: Backend = "pandas",
    ) -> Any:
        """Return a data frame with a row for each dataset.

        Parameters
        ----------
        confidence_level, method
            As for `confidence_interval`. The p-value is that of the method's test, or for a
            bootstrap that of the default.
        backend : {"pandas", "polars", "pyarrow"}

        Examples
        --------
        >>> list(ag.pk([[1, 3, 2, 4], [2, 3, 1, 4]], [0, 0, 1, 1]).to_frame().columns)
        ['estimate', 'se', 'low', 'high', 'pvalue', 'df', 'n', 'n_clusters', 'status']
        """
        return _report.frame(_report.rows_of(self, confidence_level, method), backend)

    def split(self) -> dict[Any, Self]:
        """Return the single results of a batch by label, or by position if it has none.

        Examples
        --------
        >>> phases = ag.pk([1, 3, 2, 4, 2, 3, 1, 4], [0, 0, 1, 1] * 2, by=list("aaaabbbb"))
        >>> phases.split()["b"].estimate
        0.5
        """
        if not (shape := np.shape(self.n)):
            raise InputError("the result is of a single dataset; split a batch")
        places = [place if len(shape) > 1 else place[0] for place in np.ndindex(shape)]
        names = places if self.labels is None else listed(self.labels)
        if len(set(names)) < len(names):
            raise InputError("labels repeats a label; take the datasets by position")
        return {name: self[place] for name, place in zip(names, places, strict=True)}

    def __getitem__(self, index: Any) -> Self:
        """Take a dataset, or some, by position."""
        if not np.ndim(self.n):
            raise TypeError("the result is of a single dataset; pass a batch to take datasets from")
        if isinstance(index, str):
            raise TypeError(f"index is {index!r}; pass a position, or look a label up in split()")
        is_single = not np.ndim(self.n[index])
        stored = (name for name in _BY_UNIT if self._by_unit is None and name in vars(self))
        own = {
            name: getattr(self, name) for name in (*(item.name for item in fields(self)), *stored)
        }
        for name, value in own.items():
            if isinstance(value, np.ndarray) and name not in ("cluster_labels", "levels"):
                trailing = [slice(None)] * (value.ndim - self.n.ndim)
                own[name] = unwrapped(value[*np.index_exp[index], *trailing])
        if self._by_unit is not None:
            own["_by_unit"], own["cluster_labels"] = _by_unit.taken(
                self._by_unit, self._starts, self.cluster_labels, index
            )
        return finished(type(self), frozen(own | {"labels": None} if is_single else own))

    def __repr__(self) -> str:
        return _text.of_result(self)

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

    def _summary(self, **own: Values) -> Summary:
        figures = self.estimate, self.se, self.jackknife_estimate, self.df, self.n, self.status
        design = self._units, self._comparisons, self._acceleration
        return Summary(
            self._scale(),
            *figures,
            *design,
            self.bootstrap_distribution,
            self._unit_share,
            self._row_share,
            **own,
        )

    def _along_units(self, name: str, absent: float = np.nan) -> Array | None:
        if self._by_unit is None or name not in self._by_unit:
            return None
        return frozen(_by_unit.dense(self._by_unit, name, self.cluster_labels, absent))

    @cached_property
    def _starts(self) -> Array:
        return _by_unit.starts_of((self._by_unit or {})["sizes"])
