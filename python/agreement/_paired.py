"""The comparison of several indicators on the same rows."""

import dataclasses
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from agreement._arrays import Array
from agreement._columns import is_from_frame_library
from agreement._difference import Difference, difference
from agreement._errors import InputError, choice, shown
from agreement._intervals import Values
from agreement._multiple import adjusted, hotelling
from agreement._ordinal import Direction, NanPolicy, Ties
from agreement._ordinal_results import BSAResult, OrdinalResult, PKResult
from agreement._printing import Entry, results_table
from agreement._results import HypothesisTest, Status, plain, same, unwrapped
from agreement._study import TIES, on_columns


class Differences(Mapping[tuple[Any, Any], Difference]):
    """Lists each pair once, and gives it in either order."""

    def __init__(self, by_pair: dict[tuple[Any, Any], Difference]) -> None:
        self._by_pair = by_pair

    def __getitem__(self, pair: tuple[Any, Any]) -> Difference:
        if pair in self._by_pair or not isinstance(pair, tuple) or pair[::-1] not in self._by_pair:
            return self._by_pair[pair]
        reverse = self._by_pair[pair[::-1]]
        signed = ("estimate", "jackknife_estimate", "bootstrap_distribution", "_acceleration")
        values = {name: getattr(reverse, name) for name in signed}
        return dataclasses.replace(
            reverse, **{k: 0 - v for k, v in values.items() if v is not None}
        )

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        return iter(self._by_pair)

    def __len__(self) -> int:
        return len(self._by_pair)

    def __repr__(self) -> str:
        return repr(self._by_pair)


@dataclass(frozen=True, eq=False)
class Comparison:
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

    results: dict[Any, OrdinalResult]
    covariance: Array
    adjust: str | None
    # For each pair in turn: the se and the acceleration of its difference.
    _pairs: Array = field(repr=False)

    @cached_property
    def adjusted_pvalues(self) -> dict[Any, Values]:
        """Each indicator's p-value against no association, adjusted over the indicators.

        NaN under strict ties, where no association has no fixed value.
        """
        pvalues = [_own_pvalue(result) for result in self.results.values()]
        return dict(zip(self.results, map(unwrapped, adjusted(pvalues, self.adjust)), strict=True))

    @cached_property
    def differences(self) -> Mapping[tuple[Any, Any], Difference]:
        """The `Difference` of each pair: ``differences[a, b]`` is a less b, in either order."""
        names = itertools.combinations(self.results, 2)
        found = {
            (a, b): self._difference(a, b, *own)
            for (a, b), own in zip(names, self._pairs, strict=True)
        }
        pvalues = adjusted([item.test().pvalue for item in found.values()], self.adjust)
        return Differences(
            {
                pair: dataclasses.replace(item, adjusted_pvalue=unwrapped(pvalue))
                for (pair, item), pvalue in zip(found.items(), pvalues, strict=True)
            }
        )

    @cached_property
    def overall(self) -> HypothesisTest:
        """Hotelling's F test, on the pseudovalues, that all indicators do equally well."""
        return hotelling(list(self.differences.values()), len(self.results), self._first.df)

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

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Comparison):
            return False
        return (self.results, self.adjust) == (other.results, other.adjust) and same(
            self._pairs, other._pairs
        )

    def __str__(self) -> str:
        first = self._first
        if np.ndim(first.status):
            return "\n".join(f"{name}: {result}" for name, result in self.results.items())
        own = [
            Entry(name, result, _own_pvalue(result), self.adjusted_pvalues[name])
            for name, result in self.results.items()
        ]
        pairs = [
            Entry(f"{a} - {b}", item, item.test().pvalue, item.adjusted_pvalue)
            for (a, b), item in self.differences.items()
        ]
        return results_table(own, pairs, self.overall, self.adjust)

    @property
    def _first(self) -> OrdinalResult:
        return next(iter(self.results.values()))

    def _difference(self, a: Any, b: Any, se: Values, acceleration: Values) -> Difference:
        first, second = self.results[a], self.results[b]
        shared = ("df", "n", "n_clusters", "cluster_labels", "_units")
        resamples = first.bootstrap_distribution
        return difference(
            first,
            second,
            status=np.where(first.status >= Status.NO_SE, first.status, se == 0),
            se=se,
            bootstrap_distribution=None
            if resamples is None
            else resamples - second.bootstrap_distribution,
            _acceleration=acceleration,
            _is_paired=True,
            **{name: getattr(first, name) for name in shared},
        )


def _own_pvalue(result: OrdinalResult) -> Values:
    return result.estimate * np.nan if result._no_association is None else result.test().pvalue


def compare_paired(
    indicators: Any,
    outcome: Any,
    *,
    measure: Literal["pk", "bsa"] = "pk",
    adjust: Literal["holm", "bonferroni"] | None = "holm",
    ties: Ties | None = None,
    cluster: Any = None,
    levels: Any = None,
    direction: Direction | Mapping[Any, Direction] = "increasing",
    nan_policy: NanPolicy = "raise",
    n_resamples: int = 0,
    rng: Any = None,
    pseudovalues: bool = False,
    axis: int = -1,
    workers: int | None = None,
) -> Comparison:
    """Compare several indicators that were measured on the same rows.

    Parameters
    ----------
    indicators : mapping or data frame
        Columns, or batches of them, by name.
    outcome : array_like
        As for `pk`.
    measure : {"pk", "bsa"}
    adjust : {"holm", "bonferroni", None}
        How p-values are adjusted: over all pairs, and apart from that over all indicators.
    ties : {"half", "strict"}, optional
        As for `bsa`, and only for it.
    direction : {"increasing", "decreasing"} or mapping
        One for all, or by name. Names left out are increasing.
    cluster, levels, nan_policy, n_resamples, rng, pseudovalues, axis, workers
        As for `pk`. All indicators keep the same complete rows, and see the same resamples.

    Returns
    -------
    Comparison

    Examples
    --------
    On simulated data:

    >>> rng = np.random.default_rng(1)
    >>> depth = rng.integers(0, 4, 200)
    >>> monitors = {"new": depth + rng.normal(0, 1, 200), "old": rng.normal(0, 2, 200) - depth}
    >>> print(ag.compare_paired(monitors, depth, direction={"old": "decreasing"}))
    P_K on 200 rows
    <BLANKLINE>
    Indicator         P_K     se          95% CI        p  p (Holm)
    new             0.860  0.019  0.819 to 0.893  < 0.001   < 0.001
    old             0.739  0.027  0.683 to 0.789  < 0.001   < 0.001
    <BLANKLINE>
    Pair       Difference     se          95% CI        p  p (Holm)
    new - old       0.121  0.032  0.057 to 0.184  < 0.001   < 0.001
    <BLANKLINE>
    All equal: F(1, 193) = 13.91, p < 0.001
    """
    kind: type[OrdinalResult] = PKResult
    if choice(measure, "measure", ("pk", "bsa")) == "bsa":
        kind, ties = BSAResult, choice("half" if ties is None else ties, "ties", TIES)
    elif ties is not None:
        raise InputError(
            f"ties is {ties!r}, but P_K has no such option; leave it out, or pass measure='bsa'"
        )
    choice(adjust, "adjust", ("holm", "bonferroni", None))
    columns = _by_name(indicators)
    if not isinstance(direction, Mapping):
        direction = dict.fromkeys(columns, direction)
    if strays := [name for name in direction if name not in columns]:
        raise InputError(f"direction names {shown(strays)}; use the names {shown(list(columns))}")
    directions = [direction.get(name, "increasing") for name in columns]
    results, extras = on_columns(
        kind,
        {f"indicators[{name!r}]": column for name, column in columns.items()},
        directions,
        outcome,
        ties=ties,
        cluster=cluster,
        levels=levels,
        nan_policy=nan_policy,
        n_resamples=n_resamples,
        rng=rng,
        pseudovalues=pseudovalues,
        axis=axis,
        workers=workers,
    )

    count, shape = len(results), np.shape(results[0].status)
    pairs = extras.get("pairs", np.empty(0)).reshape(count * (count - 1) // 2, 3, *shape)
    covariance = np.empty((*shape, count, count))
    for at, result in enumerate(results):
        covariance[..., at, at] = result.se**2
    for (a, b), (_, _, own) in zip(itertools.combinations(range(count), 2), pairs, strict=True):
        covariance[..., a, b] = covariance[..., b, a] = own
    return Comparison(dict(zip(columns, results, strict=True)), covariance, adjust, pairs[:, :2])


def _by_name(indicators: Any) -> Mapping[Any, Any]:
    columns = indicators
    if is_from_frame_library(indicators):
        from agreement import _frames

        columns = _frames.columns_of(indicators, "indicators")
    if not isinstance(columns, Mapping):
        kind = type(indicators).__name__
        raise TypeError(f"indicators is a {kind}; pass a data frame, or a dict of columns by name")
    if not columns:
        raise InputError("indicators is empty; pass at least one column")
    return columns
