"""Several results of one measure, and their differences."""

import itertools
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from agreement import _report, _stored, _text
from agreement._core import choice
from agreement._errors import InputError, shown
from agreement._inference.difference import Difference, difference, welch_df
from agreement._inference.multiple import adjusted, hotelling, symmetric
from agreement._inference.summary import HypothesisTest, Status, Summary
from agreement._input.arrays import listed
from agreement._result import Result
from agreement._types import Adjust, Array, Backend, MethodName, Values
from agreement._values import frozen, name_text, plain, same, unwrapped

R_co = TypeVar("R_co", bound=Result, covariant=True)
_MOST_LINES = 100


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Generic[R_co]):
    """Several results of one measure, side by side. It prints as a table.

    Attributes
    ----------
    results : dict
        Each result, by name.
    covariance : numpy.ndarray
        The jackknife covariance of the estimates, in the order of `results`, on the last two axes.
    adjust
        The adjustment for multiple tests.
    reference
        The name of the result from which alone the others' differences are taken, or None.

    Examples
    --------
    >>> pair = {"a": [1, 3, 2, 5, 4, 6], "b": [1, 2, 3, 4, 6, 5]}
    >>> comparison = ag.compare_paired(pair, [0, 0, 1, 1, 2, 2])
    >>> comparison.results["b"].estimate, list(comparison.differences)
    (1.0, [('a', 'b')])
    """

    results: dict[Any, R_co]
    covariance: Array
    adjust: Adjust
    # What the core found of every two results, with the pairs along the last axis.
    _contrasts: dict[str, Array]
    reference: Hashable | None = None
    _on_same_rows: bool = True
    # The missing values of each column that has any.
    _gaps: dict[str, int] | None = None

    @cached_property
    def adjusted_pvalues(self) -> dict[Any, Values]:
        """Each result's p-value against no association, adjusted over the results.

        NaN for kappa and under strict ties, where no association has no fixed value.
        """
        tests = [_report.default_test(result) for result in self.results.values()]
        pvalues = np.full(self.covariance.shape[:-1], np.nan)
        for at, test in enumerate(tests):
            pvalues[..., at] = np.nan if test is None else test.pvalue
        pvalues = frozen(adjusted(pvalues, self.adjust))
        return {name: unwrapped(pvalues[..., at]) for at, name in enumerate(self.results)}

    @property
    def differences(self) -> "Differences":
        """The `Difference` of each pair: ``differences[a, b]`` is a less b, in either order."""
        return Differences(self)

    @cached_property
    def overall(self) -> HypothesisTest:
        """Hotelling's F test that all results are equal, of those that have a standard error."""
        has_se = np.isfinite(self._stacked.se).reshape(-1, len(self.results)).any(axis=0)
        first, second = np.flatnonzero(has_se)[np.array(np.triu_indices(has_se.sum(), 1))]
        return frozen(hotelling(self._between(first, second), has_se.sum()))

    def to_dict(
        self, confidence_level: float = 0.95, method: MethodName | None = None
    ) -> dict[str, Any]:
        """Return plain values that are strict JSON. Differences take `method` if they have it."""

        def summary(result: Result) -> dict[str, Any]:
            has_it = (
                not isinstance(result, Difference)
                or method in result._methods() + result._resampled_methods()
            )
            return result.to_dict(confidence_level, method if has_it else None)

        return {
            "adjust": self.adjust,
            "results": {str(name): summary(result) for name, result in self.results.items()},
            "adjusted_pvalues": {str(name): plain(p) for name, p in self.adjusted_pvalues.items()},
            "covariance": plain(self.covariance),
            "differences": [
                {"first": str(first), "second": str(second), **summary(item)}
                for (first, second), item in self.differences.items()
            ],
            "overall": plain(self.overall._asdict()),
        }

    def to_frame(
        self,
        confidence_level: float = 0.95,
        method: MethodName | None = None,
        backend: Backend = "pandas",
    ) -> Any:
        """Return `Result.to_frame` of every result, by `label`, with its `adjusted_pvalue`.

        That is always the default test's. In a labelled batch, `group` tells the dataset.
        """
        return _report.frame(
            self._rows(np.arange(len(self.results)), confidence_level, method), backend
        )

    def __getstate__(self) -> dict[str, Any]:
        return {item.name: getattr(self, item.name) for item in fields(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(frozen(_stored.comparison_fields(state)))

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Comparison)
            and (self.results, self.adjust, self.reference)
            == (other.results, other.adjust, other.reference)
            and same(self._contrasts, other._contrasts)
        )

    def __repr__(self) -> str:
        first, count = self.results[self._names[0]], len(self.results)
        if self.covariance.ndim > 2:
            parts = [
                f"{name_text(name)}: {self.results[name]}" for name in self._names[:_MOST_LINES]
            ]
            return "\n\n".join([*parts, repr(self.differences)] if count > 1 else parts)
        title = f"{first._name} of {count} results"
        if self._on_same_rows:
            gaps = ", ".join(
                f"{own} in {name_text(name)}" for name, own in (self._gaps or {}).items()
            )
            units = _text.of_units(first.n_clusters, first.n_omitted)
            title = f"{first._name} on {first.n} rows{units}" + (
                f" (missing: {gaps})" if gaps else ""
            )
        elif omitted := sum(result.n_omitted or 0 for result in self.results.values()):
            title += f", {omitted} rows omitted in all"
        rows = self._rows(places := _text.ends(count, _MOST_LINES), 0.95, None)
        if first.bootstrap_distribution is not None and self._on_same_rows:
            rows["bootstrap_se"] = [self.results[self._names[at]].bootstrap_se for at in places]
        heading = "Indicator" if self._on_same_rows else "Result"
        sections = [
            ([heading, first._name], [name_text(self._names[at]) for at in places], rows, count)
        ]
        sections += [self.differences._section()] if count > 1 else []
        lines = _text.tables(sections, with_n=not self._on_same_rows, adjust=self.adjust)
        overall = ["", _text.of_overall(self.overall)] if count > 1 else []
        return "\n".join(
            [title + _text.of_levels(getattr(first, "levels", None)), *lines, *overall]
        )

    @cached_property
    def _names(self) -> list[Any]:
        return list(self.results)

    @cached_property
    def _places(self) -> dict[Hashable, int]:
        return {name: place for place, name in enumerate(self.results)}

    @cached_property
    def _stacked(self) -> Summary:
        return Summary.stacked([result._summary() for result in self.results.values()])

    @cached_property
    def _pairs(self) -> Array:
        """The places of the first and of the second result of each difference."""
        if self.reference is None:
            return np.array(np.triu_indices(len(self.results), 1))
        others = np.delete(np.arange(len(self.results)), place := self._places[self.reference])
        return np.array([others, np.full(len(others), place)])

    @cached_property
    def _adjusted_pairs(self) -> Array:
        return adjusted(self._between(*self._pairs).test().pvalue, self.adjust)

    @cached_property
    def _shares_all_units(self) -> bool:
        units = self._stacked.units
        return self._on_same_rows or bool(
            np.all(self._contrasts["shared"].min(axis=-1, initial=np.inf) >= units.max(axis=-1))
        )

    def _pair_of(self, a: Values, b: Values) -> Values:
        """Return where two results' contrast stands among those of all pairs."""
        low, high = np.minimum(a, b), np.maximum(a, b)
        return low * (2 * len(self.results) - low - 3) // 2 + high - 1

    def _between(self, a: Values, b: Values, **more: Values) -> Difference:
        """Return the difference of the results at two places, or those of two arrays of places."""
        first, second = self._stacked.at(a), self._stacked.at(b)
        pair = self._pair_of(a, b)
        se, acceleration = (self._contrasts[name][..., pair] for name in ("se", "acceleration"))
        df, n, units, status = (
            first.df,
            first.n,
            first.units,
            np.maximum(first.status, second.status),
        )
        is_related: Values = True
        if not self._on_same_rows:
            shared = self._contrasts["shared"][..., pair].astype(np.int64)
            n, units, is_related = (
                first.n + second.n,
                first.units + second.units - shared,
                shared > 0,
            )
            with np.errstate(all="ignore"):
                least = np.minimum(first.df, second.df)
                df = least + (1 - shared / units) * (welch_df(first, second) - least)
        any_result = self.results[self._names[0]]
        return difference(
            first,
            second,
            status=np.where(is_related & (status < Status.NO_SE), se == 0, status),
            se=se,
            df=df,
            n=n,
            n_clusters=None if any_result.n_clusters is None else units,
            _units=units,
            _acceleration=np.where(a < b, acceleration, 0 - acceleration),
            _is_paired=self._shares_all_units,
            **more,
        )

    def _resamples(self, a: int, b: int) -> Array | None:
        first, second = (self.results[self._names[at]].bootstrap_distribution for at in (a, b))
        return None if first is None or second is None or not self._on_same_rows else first - second

    def _labelled(
        self, rows: _report.Rows, labels: dict[str, list[Any]], adjusted: Array
    ) -> _report.Rows:
        """Complete rows that run through the datasets, and in each through these `labels`."""
        count, groups = adjusted.shape[-1], self.results[self._names[0]].labels
        places = np.arange(adjusted.size)
        named: _report.Rows = {name: (own, places % count) for name, own in labels.items()}
        if groups is not None and groups.shape == adjusted.shape[:-1]:
            named = {"group": (listed(groups), places // count)} | named
        return named | rows | {"adjusted_pvalue": adjusted.flatten()}

    def _rows(
        self, places: Array, confidence_level: float, method: MethodName | None
    ) -> _report.Rows:
        names, shape = [self._names[at] for at in places], self.covariance.shape[:-2]
        parts = [_report.rows_of(self.results[name], confidence_level, method) for name in names]

        def joined(columns: list[Array]) -> Array:
            own = (
                values.reshape(np.shape(self.results[name].n))
                for name, values in zip(names, columns, strict=True)
            )
            return np.stack([np.broadcast_to(values, shape) for values in own], -1).ravel()

        rows: _report.Rows = {
            name: joined([part[name] for part in parts])
            for name in parts[0]
            if name not in ("label", "status")
        }
        rows["status"] = parts[0]["status"][0], self._stacked.status[..., places].ravel()
        pvalues = np.stack([self.adjusted_pvalues[name] for name in names], -1)
        return self._labelled(rows, {"label": names}, pvalues)


class Differences(Mapping[tuple[Any, Any], Difference]):
    """Lists each pair once, and makes it, in either order, when it is asked for."""

    def __init__(self, comparison: Comparison[Result]) -> None:
        self._of = comparison

    def to_frame(
        self,
        confidence_level: float = 0.95,
        method: MethodName | None = None,
        backend: Backend = "pandas",
    ) -> Any:
        """Return `Comparison.to_frame` with a row for each pair, and its `first` and `second`."""
        return _report.frame(self._rows(np.arange(len(self)), confidence_level, method), backend)

    def __getitem__(self, pair: tuple[Hashable, Hashable]) -> Difference:
        of = self._of
        if not (isinstance(pair, tuple) and len(pair) == len(of._places.keys() & pair) == 2):
            raise KeyError(pair)
        a, b = of._places[pair[0]], of._places[pair[1]]
        if of.reference is None:
            place = of._pair_of(a, b)
        elif (reference := of._places[of.reference]) in (a, b):
            other = b if a == reference else a
            place = other - (other > reference)
        else:
            raise KeyError(pair)
        first = of.results[pair[0]]
        return of._between(
            a,
            b,
            labels=first.labels if np.shape(first.n) == of.covariance.shape[:-2] else None,
            cluster_labels=first.cluster_labels if of._on_same_rows else None,
            adjusted_pvalue=of._adjusted_pairs[..., place],
            bootstrap_distribution=of._resamples(a, b),
        )

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        return ((self._of._names[a], self._of._names[b]) for a, b in self._of._pairs.T)

    def __len__(self) -> int:
        return int(self._of._pairs.shape[1])

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self._of, "differences")

    def __repr__(self) -> str:
        if self._of.covariance.ndim > 2 or not self:
            pairs = itertools.islice(self, _MOST_LINES)
            return (
                "\n\n".join(f"{name_text(pair, ' - ')}: {self[pair]}" for pair in pairs)
                or "No pairs"
            )
        return "\n".join(_text.tables([self._section()], with_n=False, adjust=self._of.adjust)[1:])

    def _section(self) -> tuple[list[str], list[str], _report.Rows, int]:
        rows = self._rows(places := _text.ends(len(self), _MOST_LINES), 0.95, None)
        if self._of._resamples(0, 1) is not None:
            pairs = zip(rows["first"][0], rows["second"][0], strict=True)
            rows["bootstrap_se"] = [self[pair].bootstrap_se for pair in pairs]
        return ["Pair", "Difference"], rows["label"][0][: len(places)], rows, len(self)

    def _rows(
        self, places: Array, confidence_level: float, method: MethodName | None
    ) -> _report.Rows:
        of, (a, b), resamples = self._of, self._of._pairs[:, places], None
        if method in ("percentile", "bca") and len(self) and of._resamples(0, 1) is not None:
            own: list[Values] = list(map(of._resamples, a, b))
            resamples = np.stack(own, -2)
        rows = _report.rows_of(
            of._between(a, b, bootstrap_distribution=resamples), confidence_level, method
        )
        first, second = ([of._names[at] for at in own] for own in (a.tolist(), b.tolist()))
        texts = [
            name_text(name) if not isinstance(name, tuple) else f"({name_text(name)})"
            for name in of._names
        ]
        labels = [
            f"{texts[one]} - {texts[other]}"
            for one, other in zip(a.tolist(), b.tolist(), strict=True)
        ]
        return of._labelled(
            rows,
            {"label": labels, "first": first, "second": second},
            of._adjusted_pairs[..., places],
        )


def comparison(
    results: dict[Any, R_co], contrasts: dict[str, Array] | None, adjust: Adjust, **more: Any
) -> Comparison[R_co]:
    """Make a comparison of the contrasts that the core found. A lone result has none."""
    variances = np.stack(np.broadcast_arrays(*(result.se**2 for result in results.values())), -1)
    if contrasts is None:
        contrasts = dict.fromkeys(
            ("se", "acceleration", "covariance", "shared"), variances[..., :0]
        )
    return Comparison(
        results,
        frozen(symmetric(variances, contrasts["covariance"])),
        adjust,
        frozen(contrasts),
        **more,
    )


def check_options(
    names: Iterable[Hashable], argument: str, adjust: Adjust, reference: Hashable | None
) -> None:
    """Check a comparison's options, and refuse names that would be one key of `to_dict`."""
    choice(adjust, "adjust", ("holm", "bonferroni", None))
    by_text: dict[str, Hashable] = {}
    for name in names:
        if (other := by_text.setdefault(str(name), name)) is not name:
            raise InputError(
                f"{argument} has the names {other!r} and {name!r}, which read alike; rename one"
            )
    if reference is not None and not (
        isinstance(reference, Hashable) and reference in set(by_text.values())
    ):
        raise InputError(
            f"reference is {reference!r}; pass one of the names {shown(list(by_text.values()))}"
        )
