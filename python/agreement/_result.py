"""What all results have, and the one place that builds them."""

import math
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Self, TypeVar, get_args

import numpy as np

from agreement import _by_unit, _report, _text
from agreement._core import FEW_DF, choice
from agreement._errors import InputError, real
from agreement._inference.guarded import Guarded
from agreement._inference.methods import METHODS, Method
from agreement._inference.raters import RaterTerms
from agreement._inference.summary import HypothesisTest, Interval, Scale, Status, Summary
from agreement._input.arrays import listed
from agreement._lazy import cached_property
from agreement._types import (
    Alternative,
    Array,
    Backend,
    Floats,
    Key,
    MethodName,
    Shape,
    TestName,
    Values,
)
from agreement._values import frozen, name_text, plain, same, unwrapped

R = TypeVar("R", bound="Result")
_STATUSES = tuple(Status)
_BY_UNIT = ("pseudovalues", "cluster_kappas", "cluster_weights")
_IN_DICT = (
    "estimate", "se", "jackknife_estimate", "df", "n", "n_omitted", "labels", "n_clusters",
    "cluster_labels", "pseudovalues",
)  # fmt: skip
_MOST_LEVELS_IN_DICT = 100
RESAMPLED: tuple[MethodName, ...] = ("percentile", "bca")


def finished(kind: type[R], values: dict[str, Any]) -> R:
    """Make a result that owns these fields. A frozen dataclass's `__init__` is too slow for it."""
    if type(status := values["status"]) is int:
        values["status"] = _STATUSES[status]
    result = object.__new__(kind)
    object.__setattr__(result, "__dict__", values)
    return result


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
    P_K = 0.833 (95% CI 0.196 to 1.000, guarded), se 0.132, n = 6
    Note: widened: few rows differ from the rest; df 3: level 0 has 2 rows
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
    _comparisons: Floats
    _row_share: Values = None
    _cluster_share: Values = None
    _confined_share: Values = None
    _scarce_level: int | Array = field(default=0, compare=False)
    _scarce_units: Floats = field(default=0, compare=False)
    # The clusters of a kappa, with those that have no findings and so are no units.
    _given_clusters: Values = field(default=0, compare=False)
    # The `RaterTerms` of random raters.
    _rater_terms: Array | None = None
    _by_unit: dict[str, Array] | None = None
    _has_pseudovalues: bool = False
    _has_strata: bool = field(default=False, compare=False)
    # Whether the datasets of a batch are groups that share no rows.
    _are_groups: bool = field(default=False, compare=False)
    # The columns that make up `labels` and `cluster_labels`.
    _group_keys: tuple[Key, ...] = field(default=(), compare=False)
    _cluster_keys: tuple[Key, ...] = field(default=(), compare=False)
    # The default method, where a comparison chose another.
    _chosen_method: MethodName | None = None

    # The measure's name in the core and in print, and what `to_dict` adds.
    _measure: ClassVar[str]
    _name: ClassVar[str]
    _reported: ClassVar[tuple[str, ...]] = ()
    # Its form of the default method, its tests that have no interval, and why it may need a null.
    _guarded: ClassVar[Guarded] = Guarded()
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
        chosen = self._method(
            self._chosen_method if method is None else method, self._resampled_methods()
        )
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
        chosen = self._method(self._test_name(None) if method is None else method, self._tests)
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

        def interval(method: MethodName) -> dict[str, object]:
            limits = self.confidence_interval(confidence_level, method)._asdict()
            return limits | {"confidence_level": float(confidence_level), "method": method}

        hidden = ("cluster_labels", *_BY_UNIT) if self.pseudovalues is None else ()
        summary: dict[str, Values] = {"measure": self._measure} | {
            name: None if name in hidden else getattr(self, name)
            for name in (*_IN_DICT, *self._reported)
        }
        if np.size(summary.get("levels", 0)) > _MOST_LEVELS_IN_DICT:
            summary["levels"] = None
        summary["status"] = np.take(_report.STATUS_NAMES, self.status)
        summary["confidence_interval"] = interval(
            self._default_method if method is None else method
        )
        summary["test"] = test._asdict() if (test := self._test_of_chance(method)) else None
        if self.bootstrap_distribution is not None:
            summary["bca_interval"] = interval("bca")
            summary["bootstrap_se"] = self.bootstrap_se
            summary["n_undefined_resamples"] = self.n_undefined_resamples
        return dict(plain(summary))

    def to_frame(
        self,
        confidence_level: float = 0.95,
        method: MethodName | None = None,
        backend: Backend = "pandas",
    ) -> Any:
        """Return a data frame with a row for each dataset, and a column for each named key of `by`.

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
        rows = _report.rows_of(self._columns(confidence_level, method, np.shape(self.n)))
        if self.labels is not None:
            places = np.arange(self.labels.size)
            rows = _report.labelled(rows, "label", self.labels, places, self._group_keys)
        return _report.frame(rows, backend)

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
        names = places if self.labels is None else listed(self.labels.ravel())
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
        values = {
            name: getattr(self, name) for name in (*(item.name for item in fields(self)), *stored)
        }
        for name, value in values.items():
            if isinstance(value, np.ndarray) and name not in ("cluster_labels", "levels"):
                trailing = [slice(None)] * (value.ndim - self.n.ndim)
                values[name] = unwrapped(value[*np.index_exp[index], *trailing])
        if self._by_unit is not None:
            values["_by_unit"], values["cluster_labels"] = _by_unit.taken(
                self._by_unit, self._starts, self.cluster_labels, index
            )
        return finished(type(self), frozen(values | {"labels": None} if is_single else values))

    def __len__(self) -> int:
        """Return the length of a batch's first axis."""
        if not np.ndim(self.n):
            raise TypeError("the result is of a single dataset, and has no length; its rows are n")
        return len(self.n)

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        levels = getattr(self, "levels", None)
        if not np.ndim(self.n):
            line = _text.of_single(self._printed(), with_pvalue=self._measure == "difference")
            return line + _text.of_levels(levels)
        noun = "group" if self._are_groups else "dataset"
        title = _text.of_batch(self._name, noun, self.status, self.n_omitted)
        if not self.n.size:
            return title
        shown = _text.ends(self.n.size, _text.MOST_DATASETS)
        places = list(zip(*np.unravel_index(shown, self.n.shape), strict=True))
        names = places if self.labels is None else listed(self.labels.ravel()[shown])
        rows = [
            (name_text(name), self[at]._printed()) for name, at in zip(names, places, strict=True)
        ]
        return _text.of_tables(title, [_text.Table("", rows, self.n.size, has_sizes=True)], levels)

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
        return RESAMPLED

    def _method(self, name: TestName | None, others: tuple[TestName, ...]) -> Method:
        name = (
            self._methods()[0] if name is None else choice(name, "method", self._methods() + others)
        )
        return self._guarded if name == "guarded" else METHODS[name]

    @property
    def _default_method(self) -> MethodName:
        return self._chosen_method or self._methods()[0]

    @property
    def _strata_are_units(self) -> Values:
        return (self._has_strata and self.n_clusters is None) & (self._units != self.n)

    def _with_default(self, method: MethodName | None) -> Self:
        if method == self._chosen_method:
            return self
        return finished(type(self), vars(self) | {"_chosen_method": method})

    def _test_name(self, method: MethodName | None) -> MethodName:
        """Return the test that goes with an interval. A bootstrap has none of its own."""
        method = method or self._default_method
        return self._methods()[0] if method in RESAMPLED else method

    def _test_of_chance(self, method: MethodName | None) -> HypothesisTest | None:
        """Test for no association or no difference, if the measure has a value for that."""
        return None if self._scale().chance is None else self.test(method=self._test_name(method))

    def _summary(self, **figures: Values) -> Summary:
        if has_shares := self._cluster_share is not None:
            figures |= {"row_share": self._row_share, "cluster_share": self._cluster_share}
        return Summary(
            self._scale(),
            self.bootstrap_distribution,
            has_shares,
            self.estimate,
            self.se,
            self.jackknife_estimate,
            self.df,
            self.n,
            self.status,
            self._units,
            self._comparisons,
            self._acceleration,
            **figures,
        )

    def _columns(
        self, confidence_level: float, method: MethodName | None, shape: Shape
    ) -> dict[str, Array]:
        """Return the figures of a frame, spread over a batch of this `shape` and laid flat."""
        low, high = self.confidence_interval(confidence_level, method)
        test = self._test_of_chance(method)
        figures = {
            "estimate": self.estimate,
            "se": self.se,
            "low": low,
            "high": high,
            "pvalue": math.nan if test is None else test.pvalue,
            "df": self.df if test is None else test.df,
            "n": self.n,
            "n_clusters": math.nan if self.n_clusters is None else self.n_clusters,
            "status": self.status,
        }
        # Copies, since the frame is the user's to change.
        return {name: np.broadcast_to(values, shape).flatten() for name, values in figures.items()}

    def _printed(self, adjusted_pvalue: float = math.nan) -> _text.Printed:
        (low, high), test = self.confidence_interval(), self._test_of_chance(None)
        return _text.Printed(
            name=self._name,
            method=self._default_method,
            estimate=self.estimate,
            se=self.se,
            low=low,
            high=high,
            pvalue=math.nan if test is None else test.pvalue,
            adjusted_pvalue=adjusted_pvalue,
            bootstrap_se=self.bootstrap_se,
            n_undefined_resamples=self.n_undefined_resamples,
            n=self.n,
            n_clusters=self._units if self._strata_are_units else self.n_clusters,
            cluster_word="strata" if self._strata_are_units else "clusters",
            n_omitted=self.n_omitted,
            status=self.status,
            options=self._options(),
            cautions=self._cautions(),
        )

    def _options(self) -> tuple[str, ...]:
        """Return a few words for each option that makes this another measure than the plain one."""
        return () if self._rater_terms is None else (RaterTerms.of(self._rater_terms).words(),)

    def _cautions(self) -> tuple[str, ...]:
        """Say why the default interval is wide, if it is."""
        if self._default_method != "guarded" or math.isnan(self.se):
            return ()
        units = "strata" if self._strata_are_units else "clusters"
        if self.n_clusters is None and not self._strata_are_units:
            units = "findings" if self._measure == "kappa" else "rows"
        with np.errstate(all="ignore"):
            reason = self._guarded.why_wider(self._summary(), 0.025)
        cautions = [] if reason is None else [f"widened: {reason.format(units=units)}"]
        if self.df < FEW_DF:
            cautions.append(f"df {self.df:.2g}{self._why_few_df(units)}")
        return tuple(cautions)

    def _why_few_df(self, units: str) -> str:
        if self._rater_terms is not None and self.df < RaterTerms.of(self._rater_terms).units_df:
            return ": few raters"
        if self._scarce_level and (levels := getattr(self, "levels", None)) is not None:
            level = name_text(listed(levels)[self._scarce_level - 1])
            return f": level {level} has {self._scarce_units} {units}"
        if self._scarce_level:
            return f": a level has {self._scarce_units} {units}"
        if 0 < self._scarce_units < self._units:
            return f": {self._units} {units} weigh as {self._scarce_units} equal ones"
        return f": only {self._units} {units}" if self._units <= FEW_DF else ""

    def _along_units(self, name: str, absent: float = np.nan) -> Array | None:
        if self._by_unit is None or name not in self._by_unit:
            return None
        return frozen(_by_unit.dense(self._by_unit, name, self.cluster_labels, absent))

    @cached_property
    def _starts(self) -> Array:
        return _by_unit.starts_of((self._by_unit or {})["sizes"])
