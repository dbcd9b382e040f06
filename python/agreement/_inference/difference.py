"""The difference of two results."""

from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from agreement._inference.guarded import GuardedDifference, guard_of
from agreement._inference.summary import Scale, Summary
from agreement._result import Result, finished
from agreement._types import MethodName, Values
from agreement._values import frozen, unwrapped

_GUARD = ("_below", "_growth_below", "_above", "_growth_above")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Difference(Result):
    """One estimate less another: a `Result`.

    Its methods are ``"guarded"``, ``"t-adjusted"``, and for paired data Smith's ``"t"``. The last
    two centre on `jackknife_estimate`.

    Attributes
    ----------
    adjusted_pvalue
        The two-sided p-value, adjusted over all pairs of a `Comparison`. None for independent
        groups.

    Examples
    --------
    >>> pair = {"a": [1, 3, 2, 5, 4, 6], "b": [1, 2, 3, 4, 6, 5]}
    >>> difference = ag.compare_paired(pair, [0, 0, 1, 1, 2, 2]).differences["a", "b"]
    >>> round(difference.estimate, 3), round(difference.test(method="t").pvalue, 3)
    (-0.167, 0.262)
    """

    adjusted_pvalue: Values = None
    # The variance of the default method and its growth, below the estimate and above it.
    _below: Values = None
    _growth_below: Values = None
    _above: Values = None
    _growth_above: Values = None
    _span: float
    _is_paired: bool

    _measure = _name = "difference"
    _reported = ("adjusted_pvalue",)
    _guarded = GuardedDifference()

    def _scale(self) -> Scale:
        return Scale(-self._span, self._span, 0)

    def _methods(self) -> tuple[MethodName, ...]:
        classic: tuple[MethodName, ...] = (
            ("t-adjusted", "t") if self._is_paired else ("t-adjusted",)
        )
        return classic if self._below is None else ("guarded", *classic)

    def _summary(self, **own: Values) -> Summary:
        return super()._summary(guard=None if self._below is None else attrgetter(*_GUARD)(self))

    def _resampled_methods(self) -> tuple[MethodName, ...]:
        return super()._resampled_methods() if self._is_paired else ()


def difference(first: Summary, second: Summary, **fields: Values) -> Difference:
    """Make `first` less `second`, given the fields that depend on how they are related."""
    fields |= {
        "estimate": first.estimate - second.estimate,
        "jackknife_estimate": first.jackknife_estimate - second.jackknife_estimate,
        "_comparisons": np.minimum(first.comparisons, second.comparisons),
        "_span": first.scale.width,
    }
    if first.unit_share is not None and second.unit_share is not None:
        fields |= zip(_GUARD, guard_of(first, second, fields["se"]), strict=True)
    return finished(Difference, {name: frozen(unwrapped(value)) for name, value in fields.items()})


def welch_df(first: Summary, second: Summary) -> Values:
    """Return the degrees of freedom of the difference of two independent results."""
    one, other = first.se**2, second.se**2
    welch = np.divide((one + other) ** 2, one**2 / first.df + other**2 / second.df)
    return np.where(one + other > 0, welch, np.minimum(first.df, second.df))
