"""The comparison of several indicators on the same rows."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any, Literal, TypedDict, Unpack, overload

from agreement import _core
from agreement._errors import InputError, shown
from agreement._inference.comparison import Comparison, check_options, comparison
from agreement._inference.contrasts import MOST_IN_FULL
from agreement._input import named_columns
from agreement._measures.bsa import BSAResult
from agreement._measures.ordinal import OrdinalResult, on_columns
from agreement._measures.pk import PKResult
from agreement._types import (
    Adjust,
    Average,
    Data,
    Direction,
    MethodName,
    NanPolicy,
    OptionalData,
    Seed,
    Ties,
)

_KINDS: dict[str, type[OrdinalResult]] = {"pk": PKResult, "bsa": BSAResult}


class _Keywords(TypedDict, total=False):
    adjust: Adjust
    method: MethodName | None
    ties: Ties | None
    reference: Hashable | None
    cluster: OptionalData
    strata: OptionalData
    average: Average
    weights: OptionalData
    by: OptionalData
    levels: OptionalData
    direction: Direction | Mapping[Any, Direction]
    nan_policy: NanPolicy
    n_resamples: int
    rng: Seed
    pseudovalues: bool
    axis: int
    workers: int | None


@overload
def compare_paired(
    indicators: "Mapping[Any, Data] | Data",
    outcome: Data,
    *,
    measure: Literal["pk"] = ...,
    **options: Unpack[_Keywords],
) -> Comparison[PKResult]: ...
@overload
def compare_paired(
    indicators: "Mapping[Any, Data] | Data",
    outcome: Data,
    *,
    measure: Literal["bsa"],
    **options: Unpack[_Keywords],
) -> Comparison[BSAResult]: ...
def compare_paired(
    indicators: "Mapping[Any, Data] | Data",
    outcome: Data,
    *,
    measure: Literal["pk", "bsa"] = "pk",
    adjust: Adjust = "holm",
    reference: Hashable | None = None,
    method: MethodName | None = None,
    ties: Ties | None = None,
    cluster: OptionalData = None,
    strata: OptionalData = None,
    average: Average = "pairs",
    weights: OptionalData = None,
    by: OptionalData = None,
    levels: OptionalData = None,
    direction: Direction | Mapping[Any, Direction] = "increasing",
    nan_policy: NanPolicy = "raise",
    n_resamples: int = 0,
    rng: Seed = None,
    pseudovalues: bool = False,
    axis: int = -1,
    workers: int | None = None,
) -> Comparison[OrdinalResult]:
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
    reference : optional
        An indicator's name. Only each other one's difference from it is kept and adjusted.
    method : optional
        That of all intervals and tests: one of the measure's. For the differences, the measure's
        usual method means ``"t-adjusted"``, which may also name both.
    ties : {"half", "strict"}, optional
        As for `bsa`, and only for it.
    direction : {"increasing", "decreasing"} or mapping
        One for all, or by name. Names left out are increasing.
    strata, average
        As for `pk`, and only for it.
    cluster, weights, by, levels, nan_policy, n_resamples, rng, pseudovalues, axis, workers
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
    old             0.739  0.027  0.683 to 0.789  < 0.001   < 0.001  decreasing
    <BLANKLINE>
    Pair       Difference     se          95% CI        p
    new - old       0.121  0.032  0.057 to 0.187  < 0.001
    """
    kind = _KINDS[_core.choice(measure, "measure", list(_KINDS))]
    if ties is not None and kind is not BSAResult:
        raise InputError(
            f"ties is {ties!r}, but P_K has no such option; leave it out, or pass measure='bsa'"
        )
    check_options(columns := _by_name(indicators), "indicators", adjust, reference)
    if not isinstance(direction, Mapping):
        direction = dict.fromkeys(columns, direction)
    if strays := [name for name in direction if name not in columns]:
        raise InputError(f"direction names {shown(strays)}; use the names {shown(list(columns))}")
    # Without all pairs, `covariance` comes from the pseudovalues when it is read.
    is_limited = reference is not None and len(columns) > MOST_IN_FULL
    request = _core.request(
        *(direction.get(name, "increasing") for name in columns),
        cluster=cluster,
        strata=strata,
        average=average,
        weights=weights,
        by=by,
        levels=levels,
        nan_policy=nan_policy,
        n_resamples=n_resamples,
        rng=rng,
        pseudovalues=is_limited or pseudovalues,
        reference=list(columns).index(reference) if is_limited else None,
        axis=axis,
        workers=workers,
        ties="half" if ties is None else ties,
    )
    named = {f"indicators[{name!r}]": column for name, column in columns.items()}
    results, notes = on_columns(kind, named, outcome, request)
    if is_limited and not pseudovalues:
        results = [replace(result, _has_pseudovalues=False) for result in results]
    shown_as = {column: str(name) for column, name in zip(named, columns, strict=True)}
    gaps = {shown_as.get(column, column): count for column, count in notes.get("gaps", {}).items()}
    return comparison(
        dict(zip(columns, results, strict=True)),
        notes.get("contrasts"),
        adjust,
        reference=reference,
        method=method,
        _gaps=gaps,
    )


def _by_name(indicators: object) -> Mapping[Any, Any]:
    framed = named_columns(indicators, "indicators")
    columns = indicators if framed is None else framed
    if not isinstance(columns, Mapping):
        kind = type(indicators).__name__
        raise TypeError(f"indicators is a {kind}; pass a data frame, or a dict of columns by name")
    if not columns:
        raise InputError("indicators is empty; pass at least one column")
    return columns
