"""The difference of two results, and the comparison of independent groups."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from agreement import _batch
from agreement._columns import Column
from agreement._errors import InputError, choice
from agreement._intervals import Values
from agreement._kappa import KappaResult
from agreement._ordinal_results import BSAResult, OrdinalResult
from agreement._results import Result, Status, Testable, plain


@dataclass(frozen=True, eq=False, kw_only=True)
class Difference(Testable):
    """One estimate less another: a `Result` with a `test`.

    Its interval and test centre on `jackknife_estimate`. Its methods are ``"t-adjusted"``, on its
    own `df`, and for paired data Smith's ``"t"``, on one less than the units.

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
    _span: float = field(repr=False)
    _is_paired: bool = field(repr=False)

    _measure = "difference"
    _name = "difference"
    _reported = ("adjusted_pvalue",)

    @property
    def _bounds(self) -> tuple[float, float]:  # type: ignore[override]
        return -self._span, self._span

    def to_dict(self) -> dict[str, Any]:
        """Return what `Result.to_dict` does, and the default test."""
        return super().to_dict() | {"test": plain(self.test()._asdict())}

    def _checked(self, method: str | None, resampling: tuple[str, ...] = ()) -> str:
        return super()._checked(method, resampling if self._is_paired else ())

    def _methods(self) -> tuple[str, ...]:
        return ("t-adjusted", "t") if self._is_paired else ("t-adjusted",)


def difference(first: Result, second: Result, *, status: Values, **fields: Values) -> Difference:
    """Make `first` less `second`, given the fields that depend on how they are related."""
    fields |= {
        "estimate": first.estimate - second.estimate,
        "jackknife_estimate": first.jackknife_estimate - second.jackknife_estimate,
        "_comparisons": np.minimum(first._comparisons, second._comparisons),
    }
    if not np.ndim(status):
        status = Status(int(status))
        scalars = {
            k: v
            for k, v in fields.items()
            if isinstance(v, (np.generic, np.ndarray)) and not v.ndim
        }
        fields |= {name: value.item() for name, value in scalars.items()}
    return Difference(status=status, _span=first._width, **fields)


def compare_independent(
    first: Result, second: Result, *, method: Literal["welch", "pooled", "normal"] = "welch"
) -> Difference:
    """Compare one measure between two groups that share no patients.

    Parameters
    ----------
    first, second : Result
        Two results of the same measure. Batches broadcast.
    method : {"welch", "pooled", "normal"}
        Welch's t on the results' `df`, the t test that pools the variance of the pseudovalues, or
        the normal approximation.

    Returns
    -------
    Difference
        `first` less `second`.

    Examples
    --------
    >>> before, after = ag.free_response_kappa(20, 25, 40), ag.free_response_kappa(8, 6, 60)
    >>> print(ag.compare_independent(after, before))
    difference = 0.256 (95% CI 0.143 to 0.368, t-adjusted), se 0.057, n = 159
    """
    choice(method, "method", ("welch", "pooled", "normal"))
    _check_comparable(first, second, method)
    variances, units = (first.se**2, second.se**2), (first._units, second._units)
    variance = variances[0] + variances[1]
    status = np.maximum(first.status, second.status)
    with np.errstate(all="ignore"):
        if method == "pooled":
            df = units[0] + units[1] - 2.0
            squares = sum(v * k * (k - 1.0) for v, k in zip(variances, units, strict=True))
            variance = np.divide(squares, df) * (np.divide(1, units[0]) + np.divide(1, units[1]))
        elif method == "welch":
            welch = np.divide(
                variance**2, variances[0] ** 2 / first.df + variances[1] ** 2 / second.df
            )
            df = np.where(variance > 0, welch, np.minimum(first.df, second.df))
        else:
            df = np.inf
    both_clustered = first.n_clusters is not None and second.n_clusters is not None
    return difference(
        first,
        second,
        status=status,
        se=np.sqrt(variance),
        df=np.where(status == Status.UNDEFINED, np.nan, df),
        n=first.n + second.n,
        n_clusters=units[0] + units[1] if both_clustered else None,
        _units=units[0] + units[1],
        _acceleration=None,
        _is_paired=False,
    )


def _check_comparable(first: Any, second: Any, method: str) -> None:
    named = {"first": first, "second": second}
    for name, result in named.items():
        if not isinstance(result, (OrdinalResult, KappaResult)):
            raise TypeError(f"{name} is a {type(result).__name__}; pass the result of a measure")
        if method == "pooled" and isinstance(result, KappaResult) and result.n_clusters is None:
            raise InputError(
                f"method is 'pooled', but {name} is a kappa without clusters, which has no "
                "pseudovalues; pass 'welch' or 'normal'"
            )
    if type(first) is not type(second):
        raise InputError(
            f"first is {first._name} but second is {second._name}; pass results of one measure"
        )
    _batch.broadcast([Column(name, np.asarray(result.n)) for name, result in named.items()], None)
    if isinstance(first, BSAResult):
        if first.ties != second.ties:
            raise InputError(
                f"first has ties={first.ties!r} but second {second.ties!r}; use one rule for both"
            )
        defined = np.maximum(first.status, second.status) != Status.UNDEFINED
        if np.any(defined & (first.n_levels != second.n_levels)):
            raise InputError(
                f"first has {np.max(first.n_levels)} levels but second {np.max(second.n_levels)}, "
                "so they are different measures; give both the same levels"
            )
