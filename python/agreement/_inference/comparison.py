"""Several results of one measure, and their differences."""

import itertools
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Generic, TypeVar

import numpy as np

from agreement import _report, _stored, _text
from agreement._core import choice
from agreement._errors import InputError, shown
from agreement._inference.contrasts import Contrasts, method_of_result
from agreement._inference.difference import Difference
from agreement._inference.multiple import adjusted
from agreement._inference.overall import overall_test
from agreement._inference.summary import HypothesisTest
from agreement._lazy import cached_property
from agreement._result import RESAMPLED, Result
from agreement._types import Adjust, Array, Backend, MethodName, Values
from agreement._values import FrozenDict, frozen, name_text, plain, same, unwrapped

R_co = TypeVar("R_co", bound=Result, covariant=True)
_MOST_LINES = 100
# All their pairs take about a gigabyte.
MAX_RESULTS = 5000


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Generic[R_co]):
    """Several results of one measure, side by side. It prints as a table.

    Attributes
    ----------
    results : dict
        Each result, by name. It is read-only.
    adjust
        The adjustment for multiple tests.
    reference
        The name of the result from which alone the others' differences are taken, or None.
    method
        As given: the default of the results, the differences and all tests.

    Examples
    --------
    >>> pair = {"a": [1, 3, 2, 5, 4, 6], "b": [1, 2, 3, 4, 6, 5]}
    >>> comparison = ag.compare_paired(pair, [0, 0, 1, 1, 2, 2])
    >>> comparison.results["b"].estimate, list(comparison.differences)
    (1.0, [('a', 'b')])
    """

    results: Mapping[Any, R_co]
    adjust: Adjust
    # What the core found of the pairs of results, which lie along the last axis.
    _contrasts: dict[str, Array]
    reference: Hashable | None = None
    method: MethodName | None = None
    _on_same_rows: bool = True
    # The missing values of each column that has any.
    _gaps: dict[str, int] | None = None

    def __post_init__(self) -> None:
        vars(self)["results"] = FrozenDict(
            (name, result._with_default(method_of_result(result, self.method)))
            for name, result in self.results.items()
        )

    @cached_property
    def covariance(self) -> Array:
        """The jackknife covariance of the estimates, by `results` on the last two axes."""
        return frozen(self._pairs.covariance())

    @cached_property
    def adjusted_pvalues(self) -> Mapping[Any, Values]:
        """Each result's p-value against no association, adjusted over the results.

        NaN for kappa and under strict ties, where no association has no fixed value.
        """
        pvalues = np.full((*self._pairs.shape, len(self.results)), np.nan)
        for at, result in enumerate(self.results.values()):
            if (test := result._test_of_chance(None)) is not None:
                pvalues[..., at] = test.pvalue
        pvalues = frozen(adjusted(pvalues, self.adjust))
        return FrozenDict(
            (name, unwrapped(pvalues[..., at])) for at, name in enumerate(self.results)
        )

    @property
    def differences(self) -> "Differences":
        """The `Difference` of each pair: ``differences[a, b]`` is a less b, in either order."""
        return Differences(self)

    @cached_property
    def overall(self) -> HypothesisTest:
        """The F test that all results are equal, of those that have a standard error.

        Where there is none, the statistic is NaN and the p-value the least of the pairs' by Holm.
        """
        return frozen(overall_test(self._pairs))

    def to_dict(
        self, confidence_level: float = 0.95, method: MethodName | None = None
    ) -> dict[str, Any]:
        """Return plain values that are strict JSON, all by one method."""
        if method not in (None, self.method):
            return replace(self, method=method).to_dict(confidence_level)
        return {
            "adjust": self.adjust,
            "results": {
                str(name): result.to_dict(confidence_level) for name, result in self.results.items()
            },
            "adjusted_pvalues": {str(name): plain(p) for name, p in self.adjusted_pvalues.items()},
            "covariance": plain(self.covariance) if self._pairs.has_all else None,
            "differences": [
                {"first": str(first), "second": str(second), **item.to_dict(confidence_level)}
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

        In a labelled batch, `group` tells the dataset.
        """
        if method not in (None, self.method):
            return replace(self, method=method).to_frame(confidence_level, None, backend)
        parts = [
            result._columns(confidence_level, None, self._pairs.shape)
            for result in self.results.values()
        ]
        columns = {name: np.stack([part[name] for part in parts], -1).ravel() for name in parts[0]}
        pvalues = np.stack(list(self.adjusted_pvalues.values()), -1)
        rows = _labelled(self._pairs.results[0], {"label": list(self.results)}, columns, pvalues)
        return _report.frame(rows, backend)

    def __getstate__(self) -> dict[str, Any]:
        return {item.name: getattr(self, item.name) for item in fields(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(frozen(_stored.comparison_fields(state)))
        self.__post_init__()

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Comparison)
            and (self.results, self.adjust, self.reference)
            == (other.results, other.adjust, other.reference)
            and same(self._contrasts, other._contrasts)
        )

    def __repr__(self) -> str:
        names, count = list(self.results), len(self.results)
        if self._pairs.shape:
            parts = [f"{name_text(name)}: {self.results[name]}" for name in names[:_MOST_LINES]]
            return "\n\n".join([*parts, repr(self.differences)] if count > 1 else parts)
        rows = [
            (name_text(name), self.results[name]._printed(self.adjusted_pvalues[name]))
            for name in (names[at] for at in _text.ends(count, _MOST_LINES))
        ]
        first = rows[0][1]
        title = f"{first.name} of {count} result{'s' * (count > 1)}"
        if self._on_same_rows:
            gaps = [f"{gaps} in {name_text(name)}" for name, gaps in (self._gaps or {}).items()]
            units = _text.of_units(first.n_clusters, first.n_omitted, first.cluster_word)
            missing = f" (missing: {', '.join(gaps)})" if gaps else ""
            title = f"{first.name} on {first.n} rows{units}{missing}"
        heading = "Indicator" if self._on_same_rows else "Result"
        tables = [_text.Table(heading, rows, count, not self._on_same_rows, self.adjust)]
        tables += [self.differences._table()] if count > 1 else []
        text = _text.of_tables(title, tables, getattr(self.results[names[0]], "levels", None))
        return f"{text}\n\n{_text.of_overall(self.overall)}" if count > 2 else text

    @cached_property
    def _pairs(self) -> Contrasts:
        reference = None if self.reference is None else self._places[self.reference]
        results = list(self.results.values())
        return Contrasts(results, self._contrasts, reference, self.adjust, self._on_same_rows)

    @cached_property
    def _places(self) -> dict[Hashable, int]:
        return {name: place for place, name in enumerate(self.results)}


class Differences(Mapping[tuple[Any, Any], Difference]):
    """Lists each pair once, and makes it, in either order, when it is asked for."""

    def __init__(self, comparison: Comparison[Result]) -> None:
        self._of, self._pairs, self._places = comparison, comparison._pairs, comparison._places
        self._name = self._pairs.results[0]._name

    def to_frame(
        self,
        confidence_level: float = 0.95,
        method: MethodName | None = None,
        backend: Backend = "pandas",
    ) -> Any:
        """Return `Comparison.to_frame` with a row for each pair, and its `first` and `second`."""
        if method not in (None, self._of.method):
            return replace(self._of, method=method).differences.to_frame(
                confidence_level, None, backend
            )
        every, pairs = self._pairs.every(), list(self)
        # A bootstrap that these differences cannot have is refused.
        asked = self._of.method if self._of.method in RESAMPLED and pairs else None
        labels = {
            "label": list(map(_text.of_pair, pairs)),
            "first": [first for first, _ in pairs],
            "second": [second for _, second in pairs],
        }
        columns = every._columns(confidence_level, asked, np.shape(every.n))
        rows = _labelled(self._pairs.results[0], labels, columns, self._pairs.adjusted_pvalues)
        return _report.frame(rows, backend)

    def __getitem__(self, pair: tuple[Hashable, Hashable]) -> Difference:
        is_pair = isinstance(pair, tuple) and len(pair) == len(self._places.keys() & pair) == 2
        if not is_pair or (self._of.reference is not None and self._of.reference not in pair):
            raise KeyError(pair)
        return self._pairs.one(self._places[pair[0]], self._places[pair[1]])

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        names = list(self._places)
        return ((names[a], names[b]) for a, b in self._pairs.places.T)

    def __len__(self) -> int:
        return int(self._pairs.places.shape[1])

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self._of, "differences")

    def __repr__(self) -> str:
        if self._pairs.shape or not self:
            pairs = itertools.islice(self, _MOST_LINES)
            return (
                "\n\n".join(f"{_text.of_pair(pair)}: {self[pair]}" for pair in pairs) or "No pairs"
            )
        return _text.of_tables(f"Differences in {self._name}", [self._table()])

    def _table(self) -> _text.Table:
        names, rows = list(self._places), []
        for a, b in self._pairs.places[:, _text.ends(len(self), _MOST_LINES)].T:
            item = self._pairs.one(a, b)
            rows.append((_text.of_pair((names[a], names[b])), item._printed(item.adjusted_pvalue)))
        return _text.Table("Pair", rows, len(self), adjust=self._of.adjust)


def comparison(
    results: dict[Any, R_co], contrasts: dict[str, Array] | None, adjust: Adjust, **more: Any
) -> Comparison[R_co]:
    """Make a comparison of the contrasts that the core found. A lone result has none."""
    if contrasts is None:
        (result,) = results.values()
        nothing = np.empty((*np.shape(result.n), 0))
        contrasts = dict.fromkeys(("se", "acceleration", "covariance", "shared"), nothing)
    return Comparison(results, adjust, frozen(contrasts), **more)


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
    if reference is None and len(by_text) > MAX_RESULTS:
        raise InputError(
            f"{argument} has {len(by_text)} names, too many for all their pairs; pass at most "
            f"{MAX_RESULTS}, or reference="
        )
    if reference is not None and not (
        isinstance(reference, Hashable) and reference in set(by_text.values())
    ):
        raise InputError(
            f"reference is {reference!r}; pass one of the names {shown(list(by_text.values()))}"
        )


def _labelled(
    first: Result, labels: dict[str, list[Any]], columns: dict[str, Array], adjusted: Array
) -> _report.Rows:
    """Complete columns that run through the datasets of `first`, and in each through `labels`."""
    count, places = adjusted.shape[-1], np.arange(adjusted.size)
    named: _report.Rows = {name: (values, places % count) for name, values in labels.items()}
    rows = named | _report.rows_of(columns) | {"adjusted_pvalue": adjusted.flatten()}
    if first.labels is None or first.labels.shape != adjusted.shape[:-1]:
        return rows
    return _report.labelled(rows, "group", first.labels, places // count, first._group_keys)
