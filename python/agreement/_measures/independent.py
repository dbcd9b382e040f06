"""The comparison of two groups that share no patients."""

from typing import Literal

import numpy as np

from agreement._core import broadcast_shape, choice
from agreement._errors import InputError
from agreement._inference.difference import Difference, as_term, difference, welch_df
from agreement._inference.evidence import Status
from agreement._measures.bsa import BSAResult
from agreement._measures.kappa import KappaResult
from agreement._result import Result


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
    difference = 0.256 (95% CI 0.142 to 0.369, guarded), se 0.057, n = 159
    """
    choice(method, "method", ("welch", "pooled", "normal"))
    _check_comparable(first, second, method)
    one, other = as_term(first), as_term(second)
    variance, units = one.se**2 + other.se**2, one.units + other.units
    status = np.maximum(one.status, other.status)
    with np.errstate(all="ignore"):
        df = welch_df(one, other) if method == "welch" else np.inf
        if method == "pooled":
            df = units - 2.0
            squares = sum(own.se**2 * own.units * (own.units - 1.0) for own in (one, other))
            variance = np.divide(squares, df) * (
                np.divide(1, one.units) + np.divide(1, other.units)
            )
    return difference(
        one,
        other,
        status=status,
        se=np.sqrt(variance),
        df=np.where(status == Status.UNDEFINED, np.nan, df),
        n=one.n + other.n,
        n_clusters=None if first.n_clusters is None or second.n_clusters is None else units,
        _units=units,
        _is_paired=False,
    )


def _check_comparable(first: Result, second: Result, method: str) -> None:
    named = {"first": first, "second": second}
    for name, result in named.items():
        if not isinstance(result, Result) or isinstance(result, Difference):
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
    broadcast_shape([(name, np.asarray(result.n)) for name, result in named.items()])
    if isinstance(first, BSAResult) and isinstance(second, BSAResult):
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
