"""The difference of two results."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from agreement._inference.guarded import Guard, GuardedDifference, guard_of
from agreement._inference.raters import RaterTerms
from agreement._inference.summary import Scale, Summary
from agreement._result import Result, finished
from agreement._types import Floats, MethodName, Values
from agreement._values import frozen, smaller, unwrapped

_GUARD = tuple(f"_{name}" for name in Guard._fields)


class _Deferred:
    """A field that may be given as a function, which is called when the field is first read."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type | None = None) -> Values:
        value = None if instance is None else vars(instance).get(self._name)
        if callable(value):
            value = vars(instance)[self._name] = value()
        return value

    def __set__(self, instance: object, value: "Floats | Callable[[], Floats] | None") -> None:
        vars(instance)[self._name] = value


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Difference(Result):
    """One estimate less another: a `Result`.

    Its methods are ``"guarded"``, ``"t-adjusted"``, and for paired data Smith's ``"t"``. The last
    two centre on `jackknife_estimate`.

    Attributes
    ----------
    adjusted_pvalue
        The two-sided p-value by the method of its `Comparison`, adjusted over all pairs of that.
        None for independent groups.

    Examples
    --------
    >>> pair = {"a": [1, 3, 2, 5, 4, 6], "b": [1, 2, 3, 4, 6, 5]}
    >>> difference = ag.compare_paired(pair, [0, 0, 1, 1, 2, 2]).differences["a", "b"]
    >>> round(difference.estimate, 3), round(difference.test(method="t").pvalue, 3)
    (-0.167, 0.262)
    """

    # It takes the tests of all pairs, which a simulation of one difference seldom wants.
    adjusted_pvalue: Values = _Deferred()
    _step_down: Floats | None = None
    _step_up: Floats | None = None
    _growth_down: Floats | None = None
    _growth_up: Floats | None = None
    _span: float
    _is_paired: bool

    _measure = _name = "difference"
    _reported = ("adjusted_pvalue",)
    _guarded = GuardedDifference()

    def to_dict(
        self, confidence_level: float = 0.95, method: MethodName | None = None
    ) -> dict[str, Any]:
        """Return what `Result.to_dict` does, and `adjusted_pvalue` unless it is another test's."""
        summary = super().to_dict(confidence_level, method)
        is_same_test = self._test_name(method) == self._test_name(None)
        return summary if is_same_test else summary | {"adjusted_pvalue": None}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"adjusted_pvalue": self.adjusted_pvalue}

    def _scale(self) -> Scale:
        return Scale(-self._span, self._span, 0)

    def _methods(self) -> tuple[MethodName, ...]:
        classic: tuple[MethodName, ...] = (
            ("t-adjusted", "t") if self._is_paired else ("t-adjusted",)
        )
        return classic if self._step_down is None else ("guarded", *classic)

    def _summary(self, **figures: Floats) -> Summary:
        return super()._summary(
            **{name[1:]: getattr(self, name) for name in _GUARD if self._step_down is not None}
        )

    def _resampled_methods(self) -> tuple[MethodName, ...]:
        return super()._resampled_methods() if self._is_paired else ()


def difference(first: Summary, second: Summary, **fields: Values) -> Difference:
    """Make `first` less `second`, given the fields that depend on how they are related."""
    fields |= {
        "estimate": first.estimate - second.estimate,
        "jackknife_estimate": first.jackknife_estimate - second.jackknife_estimate,
        "_comparisons": smaller(first.comparisons, second.comparisons),
        "_span": first.scale.width,
    }
    if (terms := fields.get("_rater_terms")) is not None:
        fields |= RaterTerms.of(terms).fields(fields["status"]) | {"_is_paired": False}
    if first.has_shares and second.has_shares:
        fields |= zip(_GUARD, guard_of(first, second, fields["se"]), strict=True)
    return finished(Difference, {name: frozen(unwrapped(value)) for name, value in fields.items()})


def welch_df(first: Summary, second: Summary) -> Floats:
    """Return the degrees of freedom of the difference of two independent results."""
    one, other = first.se**2, second.se**2
    welch = np.divide((one + other) ** 2, one**2 / first.df + other**2 / second.df)
    return np.where(one + other > 0, welch, np.minimum(first.df, second.df))
