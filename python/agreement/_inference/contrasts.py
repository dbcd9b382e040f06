"""The pairs of a comparison's results, by their places, and the method that serves them all."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from agreement._core import choice
from agreement._inference.difference import Difference, difference, welch_df
from agreement._inference.methods import lacks_resamples
from agreement._inference.multiple import adjusted, symmetric
from agreement._inference.summary import Status, Summary
from agreement._lazy import cached_property
from agreement._result import RESAMPLED, Result
from agreement._types import Adjust, Array, Floats, MethodName, Shape, TestName, Values
from agreement._values import frozen, unwrapped

# With a reference and more results than this, nothing that takes all their pairs is done unasked.
MOST_IN_FULL = 100
_PAIRS_AT_ONCE = 65536


def method_of_result(result: Result, method: MethodName | None) -> MethodName | None:
    """Return what a comparison's method means for one of its results. None is its default."""
    if method is None:
        return None
    methods = result._methods()
    # The default of independent findings goes with the default of their differences.
    aliases: dict[str, MethodName] = (
        {"guarded": methods[0]} if methods[0] == "agresti-coull" else {}
    )
    aliases["t-adjusted"] = "fisher-z" if "fisher-z" in methods else "logit"
    meant = aliases.get(choice(method, "method", [*methods, *aliases, *RESAMPLED]), method)
    if meant in RESAMPLED and result.bootstrap_distribution is None:
        raise lacks_resamples(meant)
    return None if meant == methods[0] else meant


def of_pairs(values: Sequence[Floats]) -> list[Array]:
    """Return a figure of the first and of the second result of each pair."""
    stacked = np.stack(np.broadcast_arrays(*values), -1)
    return [stacked[..., places] for places in np.triu_indices(len(values), 1)]


def independent_contrasts(results: Iterable[Result]) -> dict[str, Array]:
    """Return what the core would of all pairs of results that share no units."""
    se = np.hypot(*of_pairs([result.se for result in results]))
    return {
        "se": se,
        "acceleration": se * np.nan,
        "covariance": se * 0,
        "shared": np.zeros(se.shape),
    }


@dataclass(frozen=True, eq=False)
class Contrasts:
    """`figures` are the core's, with all pairs along the last axis, or those with `reference`."""

    results: Sequence[Result]
    figures: dict[str, Array]
    reference: int | None
    adjust: Adjust
    on_same_rows: bool

    @property
    def shape(self) -> Shape:
        """That of the batch."""
        return np.shape(self.figures["se"])[:-1]

    @property
    def has_all(self) -> bool:
        """Whether `figures` are those of all pairs."""
        return bool(2 * self.figures["se"].shape[-1] == len(self.results) * (len(self.results) - 1))

    @cached_property
    def stacked(self) -> Summary:
        """The results along a last axis."""
        return Summary.stacked([result._summary() for result in self.results])

    @cached_property
    def places(self) -> Array:
        """Those of the first and of the second result of each difference."""
        if self.reference is None:
            return np.array(np.triu_indices(len(self.results), 1))
        others = np.delete(np.arange(len(self.results)), self.reference)
        return np.array([others, np.full(len(others), self.reference)])

    @cached_property
    def pvalues(self) -> Array:
        """Those of the differences, along a last axis."""
        pvalues = np.empty((*self.shape, self.places.shape[1]))
        for start in range(0, self.places.shape[1], _PAIRS_AT_ONCE):
            piece = slice(start, start + _PAIRS_AT_ONCE)
            pvalues[..., piece] = self._between(*self.places[:, piece]).test().pvalue
        return pvalues

    @cached_property
    def adjusted_pvalues(self) -> Array:
        """The same, adjusted over the differences."""
        return frozen(adjusted(self.pvalues, self.adjust))

    @cached_property
    def are_independent(self) -> Array:
        """For each dataset, whether no two results share a unit or a random rater."""
        if self.on_same_rows or "rater_terms" in self.figures:
            return np.zeros(self.shape, bool)
        return np.asarray(~np.any(self.figures["shared"] > 0, axis=-1))

    @cached_property
    def test_name(self) -> TestName:
        """The method that tests the differences, of which there must be one."""
        return self.one(*self.places[:, 0])._test_name(None)

    def covariance(self) -> Array:
        """Return the covariance of the estimates, on the last two axes."""
        variances = np.asarray(self.stacked.se) ** 2
        if self.has_all:
            return symmetric(variances, self.figures["covariance"])
        each: list[Any] = [result._along_units("pseudovalues") for result in self.results]
        pseudovalues = np.stack(each, -2)
        units = np.asarray(self.stacked.units)[..., None]
        centred = pseudovalues - np.asarray(self.stacked.jackknife_estimate)[..., None]
        # A row that is no unit has NaN, and adds nothing.
        influences = np.nan_to_num(centred) * np.sign(variances)[..., None]
        with np.errstate(all="ignore"):
            covariance: Array = influences @ influences.mT / (units * (units - 1.0))
        return covariance

    def one(self, a: int, b: int) -> Difference:
        """Return the result at `a` less that at `b`."""
        first = self.results[a]
        place = self._among_all(a, b) if self.reference is None else self._among_few(a, b)
        return self._between(
            a,
            b,
            labels=first.labels if np.shape(first.n) == self.shape else None,
            _group_keys=first._group_keys,
            cluster_labels=first.cluster_labels if self.on_same_rows else None,
            adjusted_pvalue=lambda: unwrapped(self.adjusted_pvalues[..., place]),
            bootstrap_distribution=self._resamples(a, b),
            _given_clusters=0 if self.on_same_rows else self._given_clusters(a, b),
        )

    def every(self) -> Difference:
        """Return the differences along a last axis, with resamples if the method needs them."""
        resamples = None
        if self._method in RESAMPLED and self.places.size:
            each: list[Any] = list(map(self._resamples, *self.places))
            resamples = np.stack(each, -2)
        return self._between(*self.places, bootstrap_distribution=resamples)

    @cached_property
    def _are_paired(self) -> bool:
        if self.on_same_rows:
            return True
        shared = self.figures["shared"].min(axis=-1, initial=np.inf)
        return bool(np.all(shared >= np.max(self.stacked.units, axis=-1)))

    @cached_property
    def _method(self) -> MethodName | None:
        """The method of the differences that goes with that of the results."""
        chosen = next(filter(None, (result._chosen_method for result in self.results)), None)
        if chosen is None or chosen in RESAMPLED:
            return chosen if self.on_same_rows else None
        return "t" if chosen == "t" and self._are_paired else "t-adjusted"

    def _among_all(self, a: Values, b: Values) -> Values:
        low, high = np.minimum(a, b), np.maximum(a, b)
        return low * (2 * len(self.results) - low - 3) // 2 + high - 1

    def _among_few(self, a: Values, b: Values) -> Values:
        other = a + b - self.reference
        return other - (other > self.reference)

    def _summary_at(self, places: int | Array) -> Summary:
        if self.on_same_rows and not np.ndim(places):
            return self.results[int(places)]._summary()
        return self.stacked.at(places)

    def _between(self, a: int | Array, b: int | Array, **fields: Values) -> Difference:
        """Return the difference of the results at two places, or those of two arrays of places."""
        first, second = self._summary_at(a), self._summary_at(b)
        pair = self._among_all(a, b) if self.has_all else self._among_few(a, b)
        is_forwards = a < b if self.has_all else b == self.reference
        se, acceleration = (self.figures[name][..., pair] for name in ("se", "acceleration"))
        df, n, units = first.df, first.n, first.units
        status = np.maximum(first.status, second.status)
        is_related: bool | Array = True
        if not self.on_same_rows:
            shared = self.figures["shared"][..., pair].astype(np.int64)
            n, units, is_related = first.n + second.n, units + second.units - shared, shared > 0
            with np.errstate(all="ignore"):
                least, welch = np.minimum(first.df, second.df), welch_df(first, second)
                df = np.where(is_related, least + (1 - shared / units) * (welch - least), welch)
        if "rater_terms" in self.figures:
            fields["_rater_terms"] = self.figures["rater_terms"][..., pair, :]
        return difference(
            first,
            second,
            status=np.where(is_related & (status < Status.NO_SE), se == 0, status),
            se=se,
            df=df,
            n=n,
            n_clusters=None if self.results[0].n_clusters is None else units,
            _units=units,
            _acceleration=np.where(is_forwards, acceleration, 0 - acceleration),
            _is_paired=self._are_paired,
            _chosen_method=self._method,
            _has_strata=self.results[0]._has_strata,
            **fields,
        )

    def _given_clusters(self, a: int, b: int) -> Values:
        """Of results that share clusters, take the fewer to be among the others."""
        first, second = (self.results[at]._given_clusters for at in (a, b))
        shared = self.figures["shared"][..., self._among_all(a, b)]
        return np.where(shared > 0, np.maximum(first, second), first + second)

    def _resamples(self, a: int, b: int) -> Array | None:
        first, second = (self.results[at].bootstrap_distribution for at in (a, b))
        return None if first is None or second is None or not self.on_same_rows else first - second
