"""The comparison of two groups that share no patients."""

from typing import Literal

import numpy as np

from agreement._core import broadcast_shape, choice
from agreement._errors import InputError, warn
from agreement._inference.difference import Difference, difference, welch_df
from agreement._inference.summary import Status
from agreement._measures.comparable import check_one_measure, shared_labels
from agreement._measures.kappa import KappaResult
from agreement._measures.matching import count_shared
from agreement._measures.random_raters import random_contrasts, random_kappas
from agreement._result import Result


def compare_independent(
    first: Result, second: Result, *, method: Literal["welch", "pooled", "normal"] = "welch"
) -> Difference:
    """Compare one measure between two groups that share no patients.

    Random raters may have read both, and are matched as by `compare`.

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
    difference = 0.256 (95% CI 0.138 to 0.368, guarded), se 0.057, p < 0.001, n = 159
    """
    choice(method, "method", ("welch", "pooled", "normal"))
    _check_comparable(first, second, method)
    one, other = first._summary(), second._summary()
    variance, units = one.se**2 + other.se**2, one.units + other.units
    status = np.maximum(one.status, other.status)
    with np.errstate(all="ignore"):
        df = welch_df(one, other) if method == "welch" else np.inf
        if method == "pooled":
            df = units - 2.0
            squares = sum(group.se**2 * group.units * (group.units - 1.0) for group in (one, other))
            variance = np.divide(squares, df) * (
                np.divide(1, one.units) + np.divide(1, other.units)
            )
    terms = None
    if kappas := random_kappas({"first": first, "second": second}):
        terms = random_contrasts(kappas, None, np.shape(status))["rater_terms"][..., 0, :]
    return difference(
        one,
        other,
        status=status,
        se=np.sqrt(variance),
        df=np.where(status == Status.UNDEFINED, np.nan, df),
        n=one.n + other.n,
        n_clusters=None if first.n_clusters is None or second.n_clusters is None else units,
        labels=shared_labels({"first": first, "second": second}, np.shape(status)),
        _group_keys=first._group_keys or second._group_keys,
        _units=units,
        _has_strata=first._has_strata and second._has_strata,
        _acceleration=np.nan,
        _is_paired=False,
        _rater_terms=terms,
        _given_clusters=np.broadcast_to(
            first._given_clusters + second._given_clusters, np.shape(status)
        ),
    )


def _check_comparable(first: Result, second: Result, method: str) -> None:
    named = {"first": first, "second": second}
    check_one_measure(named)
    if random_kappas(named) and method != "welch":
        raise InputError(
            f"method is {method!r}, which is too narrow for random raters; pass 'welch'"
        )
    for name, result in named.items():
        if method == "pooled" and isinstance(result, KappaResult) and result.n_clusters is None:
            raise InputError(
                f"method is 'pooled', but {name} is a kappa without clusters, which has no "
                "pseudovalues; pass 'welch' or 'normal'"
            )
    broadcast_shape([(name, np.asarray(result.n)) for name, result in named.items()])
    if np.ndim(first.n) or np.ndim(second.n):
        return
    if first.cluster_labels is None or second.cluster_labels is None:
        return
    if common := count_shared(first.cluster_labels, second.cluster_labels):
        warn(
            f"first and second share {common} cluster labels, so the standard error is wrong if "
            "those are the same patients; use compare, or relabel them if they are different"
        )
