"""Runs P_K or broad sense agreement on columns or tables: checks, the core, then messages."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from agreement import _batch, _core, _roles
from agreement._columns import Column, read
from agreement._errors import choice, integer, shown
from agreement._ordinal_results import OrdinalResult

R = TypeVar("R", bound=OrdinalResult)

DIRECTIONS = ("increasing", "decreasing")
NAN_POLICIES = ("raise", "omit")
TIES = ("half", "strict")


def on_columns(
    kind: type[R],
    indicators: Mapping[str, Any],
    directions: Sequence[str],
    outcome: Any,
    *,
    ties: str | None,
    cluster: Any,
    levels: Any,
    nan_policy: str,
    n_resamples: int,
    rng: Any,
    pseudovalues: bool,
    axis: int,
    workers: int | None,
) -> tuple[list[R], dict[str, Any]]:
    """Return each indicator's result, and what else the core reports."""
    omit = choice(nan_policy, "nan_policy", NAN_POLICIES) == "omit"
    if not isinstance(pseudovalues, (bool, np.bool_)):
        raise TypeError(f"pseudovalues is {pseudovalues!r}; pass True or False")
    columns: list[Column] = []
    decreasing = []
    for name, indicator in indicators.items():
        decreasing.append(choice(directions[len(columns)], "direction", DIRECTIONS) == "decreasing")
        columns.append(_roles.indicator(indicator, name))
    columns.append(outcome := read(outcome, "outcome"))
    if cluster is not None:
        columns.append(cluster := read(cluster, "cluster"))
    shape = _batch.arrange(columns, integer(axis, "axis"), 2)
    plan = _batch.plan(shape, n_resamples, rng, workers)
    workers = plan[-1]
    declared = _roles.declare_levels(outcome, levels, workers)
    labels = None if cluster is None else _roles.code_clusters(cluster, workers)
    lines = []
    for column in columns:
        lines.append(_batch.lines(column.values, shape))
    count = len(decreasing)
    try:
        returned = _core.columns(
            plan,
            kind._measure,
            lines[:count],
            decreasing,
            lines[count],
            None if labels is None else (lines[-1], len(labels)),
            len(declared),
            omit,
            ties == "strict",
            pseudovalues,
        )
    except _core.MissingValue:
        raise _roles.missing_error(columns) from None
    extras = returned[2]
    if declared and outcome.labels is None and "levels" in extras:
        _roles.check_levels_met(extras["levels"].tolist(), declared)

    results = []
    for index in range(count):
        results.append(made := _batch.result(kind, returned, index, shape, labels))
        fields = made.__dict__
        fields["direction"] = directions[index]
        if ties:
            fields["ties"] = ties
        elif labels is not None:
            fields["se1"] = fields["se0"] = None
        if pseudovalues:
            fields["pseudovalues"] = _batch.by_unit(extras, index, shape)
    if _batch.has_gaps(made):
        _report(made, extras, "outcome", declared, outcome.labels)
    return results, extras


def on_tables(
    kind: type[R],
    counts: Any,
    outcome: str,
    ties: str | None,
    direction: str,
    n_resamples: int,
    rng: Any,
    workers: int | None,
) -> R:
    """Return the result of one table, or of a batch of them."""
    outcome_axis = ("rows", "columns").index(choice(outcome, "outcome", ("rows", "columns")))
    step = -1 if choice(direction, "direction", DIRECTIONS) == "decreasing" else 1
    tables, labels = _roles.table(counts)
    tables = (tables.swapaxes(-1, -2) if outcome_axis == 0 else tables)[..., ::step, :]
    shape = tables.shape[:-2]
    plan = _batch.plan(shape, n_resamples, rng, workers)
    stack = tables.reshape(-1, *tables.shape[-2:])
    returned = _core.tables(plan, kind._measure, stack, ties == "strict")
    made = _batch.result(kind, returned, 0, shape, None)
    made.__dict__.update({"direction": direction} | ({"ties": ties} if ties else {}))
    if _batch.has_gaps(made):
        _report(made, returned[2], "counts", range(tables.shape[-1]), labels[outcome_axis])
    return made


def _report(
    made: OrdinalResult,
    extras: dict[str, Any],
    name: str,
    declared: Sequence[Any],
    labels: Sequence[Any] | None,
) -> None:
    """Say why an estimate or a standard error is undefined."""

    def named(levels: Sequence[Any]) -> str:
        return shown([level if labels is None else labels[int(level)] for level in levels])

    why_undefined = f"{name} has fewer than two levels; it needs complete rows at two or more"
    if not np.any(made.n):
        why_undefined = "there are no complete rows; it needs some at two levels or more"
    unit = "row" if made.n_clusters is None else "cluster"
    why_no_se = f"there is only one {unit}; it needs more"
    if "thin_level" in extras and np.any(made._units > 1):
        dataset, level = extras["thin_level"]
        place = tuple(map(int, np.unravel_index(dataset, np.shape(made.status) or 1)))
        where = f" in dataset {place}" if np.ndim(made.status) else ""
        why_no_se = (
            f"level {named(level.tolist())} of {name} is held by one {unit} only{where}; "
            "merge it with a neighbouring level, or collect more data"
        )
    if made._measure == "bsa":
        met = extras.get("levels", np.empty(0))
        if len(met) and max(len(met), len(declared)) > 1:
            empty = sorted(set(declared).difference(met.tolist())) if declared else []
            which = f"level {named(empty)}" if empty else "a level that other datasets have"
            why_undefined = f"{name} has no rows at {which}; drop or merge it, or use pk"
        if (
            name == "outcome"
            and not declared
            and np.any(made.n_levels > np.clip(made.n / 2, 3, 10))
        ):
            swap = ". There are many levels: if indicator and outcome are swapped, swap them back"
            why_undefined, why_no_se = why_undefined + swap, why_no_se + swap
    _batch.report(made, why_undefined, why_no_se, stacklevel=4)
