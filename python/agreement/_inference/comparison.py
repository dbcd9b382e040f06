"""Several results of one measure, and their differences."""

import itertools
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from agreement import _stored
from agreement._errors import InputError
from agreement._inference.difference import Difference, as_term, difference
from agreement._inference.evidence import Evidence, HypothesisTest, Status
from agreement._inference.multiple import adjusted, hotelling, symmetric
from agreement._report import Entry, results_table
from agreement._result import Result
from agreement._types import Adjust, Array, Values
from agreement._values import frozen, plain, same, unwrapped

R_co = TypeVar("R_co", bound=Result, covariant=True)


@dataclass(frozen=True, eq=False)
class Comparison(Generic[R_co]):
    """Several indicators of one outcome, side by side. It prints as a table.

    Attributes
    ----------
    results : dict
        Each indicator's result, by name.
    covariance : numpy.ndarray
        The jackknife covariance of the estimates, in the order of `results`, on the last two axes.
    adjust
        The adjustment for multiple tests.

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
    # The `se` and `acceleration` of the differences, with the pairs along the last axis.
    _contrasts: dict[str, Array] = field(repr=False)
    # The missing values of each column that has any.
    _gaps: dict[str, int] | None = field(default=None, repr=False)

    @cached_property
    def adjusted_pvalues(self) -> dict[Any, Values]:
        """Each indicator's p-value against no association, adjusted over the indicators.

        NaN under strict ties, where no association has no fixed value.
        """
        pvalues = frozen(adjusted(self._own_pvalues, self.adjust))
        return {name: unwrapped(pvalues[..., at]) for at, name in enumerate(self.results)}

    @property
    def differences(self) -> "Differences":
        """The `Difference` of each pair: ``differences[a, b]`` is a less b, in either order."""
        return Differences(self)

    @cached_property
    def overall(self) -> HypothesisTest:
        """Hotelling's F test, on the pseudovalues, that all indicators do equally well."""
        return frozen(hotelling(self._stacked, self._all_pairs))

    def to_dict(self) -> dict[str, Any]:
        """Return plain values that are strict JSON, with None for what is not finite."""
        return {
            "adjust": self.adjust,
            "results": {str(name): result.to_dict() for name, result in self.results.items()},
            "adjusted_pvalues": {str(name): plain(p) for name, p in self.adjusted_pvalues.items()},
            "covariance": plain(self.covariance),
            "differences": [
                {"first": str(first), "second": str(second), **item.to_dict()}
                for (first, second), item in self.differences.items()
            ],
            "overall": plain(self.overall._asdict()),
        }

    def __getstate__(self) -> dict[str, Any]:
        return {item.name: getattr(self, item.name) for item in fields(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(frozen(_stored.comparison_fields(state)))

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Comparison)
            and (self.results, self.adjust) == (other.results, other.adjust)
            and same(self._contrasts, other._contrasts)
        )

    def __str__(self) -> str:
        if self.covariance.ndim > 2:
            return "\n".join(f"{name}: {result}" for name, result in self.results.items())
        own = [
            Entry(name, result, pvalue, self.adjusted_pvalues[name])
            for (name, result), pvalue in zip(self.results.items(), self._own_pvalues, strict=True)
        ]
        pairs = [
            Entry(f"{a} - {b}", item, item.test().pvalue, item.adjusted_pvalue)
            for (a, b), item in self.differences.items()
        ]
        return results_table(own, pairs, self.overall, self.adjust, self._gaps)

    @cached_property
    def _own_pvalues(self) -> Array:
        if self._stacked.scale.chance is None:
            return np.full(self._stacked.estimate.shape, np.nan)
        return np.stack([result.test().pvalue for result in self.results.values()], -1)

    @cached_property
    def _stacked(self) -> Evidence:
        return Evidence.stacked([as_term(result) for result in self.results.values()])

    @cached_property
    def _all_pairs(self) -> Difference:
        first, second = map(self._stacked.at, np.triu_indices(len(self.results), 1))
        return _paired(first, second, self._contrasts["se"])

    @cached_property
    def _adjusted_pairs(self) -> Array:
        return adjusted(self._all_pairs.test().pvalue, self.adjust)

    @cached_property
    def _places(self) -> dict[Hashable, int]:
        return {name: place for place, name in enumerate(self.results)}

    def _difference(self, a: Hashable, b: Hashable) -> Difference:
        first, second = self.results[a], self.results[b]
        low, high = sorted([self._places[a], self._places[b]])
        pair = low * (2 * len(self.results) - low - 3) // 2 + high - 1
        acceleration, resamples = (
            self._contrasts["acceleration"][..., pair],
            first.bootstrap_distribution,
        )
        return _paired(
            as_term(first),
            as_term(second),
            self._contrasts["se"][..., pair],
            n_clusters=first.n_clusters,
            cluster_labels=first.cluster_labels,
            adjusted_pvalue=self._adjusted_pairs[..., pair],
            bootstrap_distribution=None
            if resamples is None
            else resamples - second.bootstrap_distribution,
            _acceleration=acceleration if low == self._places[a] else 0 - acceleration,
        )


class Differences(Mapping[tuple[Any, Any], Difference]):
    """Lists each pair once, and makes it, in either order, when it is asked for."""

    def __init__(self, comparison: Comparison[Result]) -> None:
        self._comparison, self._names = comparison, comparison.results.keys()

    def __getitem__(self, pair: tuple[Hashable, Hashable]) -> Difference:
        if not (isinstance(pair, tuple) and len(pair) == len(self._names & pair) == 2):
            raise KeyError(pair)
        return self._comparison._difference(*pair)

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        return itertools.combinations(self._names, 2)

    def __len__(self) -> int:
        return len(self._names) * (len(self._names) - 1) // 2

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self._comparison, "differences")

    def __repr__(self) -> str:
        return repr(dict(self))


def _paired(first: Evidence, second: Evidence, se: Values, **more: Values) -> Difference:
    status = np.where(first.status >= Status.NO_SE, first.status, se == 0)
    shared = {"df": first.df, "n": first.n, "_units": first.units, "_is_paired": True}
    return difference(first, second, status=status, se=se, **shared, **more)


def comparison(
    results: dict[Any, R_co],
    contrasts: dict[str, Array],
    adjust: Adjust,
    gaps: dict[str, int] | None,
) -> Comparison[R_co]:
    """Make a comparison of the contrasts that the core found."""
    variances = np.stack([result.se**2 for result in results.values()], -1)
    covariance = symmetric(variances, contrasts["covariance"])
    return Comparison(results, frozen(covariance), adjust, contrasts, gaps)


def check_names(names: Iterable[Hashable], argument: str) -> None:
    """Refuse names that would be one key of `to_dict`."""
    by_text: dict[str, Hashable] = {}
    for name in names:
        if (other := by_text.setdefault(str(name), name)) is not name:
            raise InputError(
                f"{argument} has the names {other!r} and {name!r}, which read alike; rename one"
            )
