"""Runs P_K or broad sense agreement on columns or tables: input, the core, then messages."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, TypeVar, get_args

import numpy as np

from agreement import _core
from agreement._errors import shown
from agreement._inference.evidence import Evidence
from agreement._inference.guarded import GuardedPairs
from agreement._input import Column, arrays, counts, read, roles
from agreement._measures import gaps
from agreement._result import Result, finished
from agreement._types import Arguments, Array, Direction, MethodName, TableAxis, Values

R = TypeVar("R", bound="OrdinalResult")


@dataclass(frozen=True, eq=False, kw_only=True)
class OrdinalResult(Result):
    """What P_K and broad sense agreement have in common."""

    n_levels: Values
    levels: Array | None = field(default=None, repr=False, compare=False)
    direction: Direction = "increasing"
    _tie_share: Values = field(default=None, repr=False)
    _permutation_variance: Values = field(default=None, repr=False)
    _has_pseudovalues: bool = field(default=False, repr=False)

    _reported: ClassVar[tuple[str, ...]] = ("n_levels", "levels", "direction", "pseudovalues")
    # The fields that assume independent rows, and are None without them.
    _of_plain_rows: ClassVar[tuple[str, ...]] = ("_permutation_variance",)
    _classic_methods: ClassVar[tuple[MethodName, ...]]
    _guarded = GuardedPairs()
    _tests = ("independence",)

    @cached_property
    def pseudovalues(self) -> Array | None:
        """Each unit's, along the last axis. None unless asked for."""
        return self._along_units("pseudovalues") if self._has_pseudovalues else None

    def _methods(self) -> tuple[MethodName, ...]:
        return (
            self._classic_methods
            if self._unit_share is None
            else ("guarded", *self._classic_methods)
        )

    def _evidence(self, **own: Values) -> Evidence:
        return super()._evidence(
            tie_share=self._tie_share, permutation_variance=self._permutation_variance
        )

    def _unseen_variance(self) -> Values:
        scale = self._scale()
        beyond_chance = scale.to_unit(self.estimate) - 0.5
        return (scale.width * self._unit_share) ** 2 * (beyond_chance**2 + self._tie_share**2 / 8)


def on_columns(
    kind: type[R], indicators: Mapping[str, object], arguments: Arguments
) -> tuple[list[R], dict[str, Any]]:
    """Return each indicator's result, and what else the core reports."""
    columns = [roles.ordered(read(data, name)) for name, data in indicators.items()]
    outcome, declared = roles.outcome(
        arguments["outcome"], arguments["levels"], arguments["workers"]
    )
    cluster = roles.units(arguments["cluster"], "cluster")
    everything = [*columns, outcome, *filter(None, [cluster])]
    roles.check_aligned(everything, arguments["axis"])
    try:
        replies, notes = _core.columns(
            kind._measure,
            arguments,
            columns,
            outcome,
            declared_levels=len(declared),
            cluster=cluster,
        )
    except _core.MissingValue:
        raise roles.missing_error(everything, arguments["axis"]) from None
    if declared and outcome.labels is None and "levels" in notes:
        roles.check_levels_met(notes["levels"].tolist(), declared)

    shared: dict[str, Any] = {"_has_pseudovalues": bool(arguments["pseudovalues"])}
    if "levels" in notes:
        shared["levels"] = roles.labels_of(outcome, notes["levels"])
    if cluster is not None:
        shared |= dict.fromkeys(kind._of_plain_rows)
        shared["n_clusters"] = replies[0]["_units"]
        shared["cluster_labels"] = roles.labels_of(cluster, notes["clusters"])
    results = [finished(kind, fields | shared) for fields in replies]
    if len(columns) > 1 and np.any(results[0].n_omitted):
        notes["gaps"] = roles.count_missing(everything)
    if gaps.has_gaps(results[0]):
        _report(results[0], notes, outcome, declared)
    return results, notes


def on_tables(kind: type[R], arguments: Arguments) -> R:
    """Return the result of one table, or of a batch of them."""
    is_down = _core.choice(arguments["outcome"], "outcome", get_args(TableAxis)) == "rows"
    tables, labels = counts.table(arguments["counts"])
    tables = tables.swapaxes(-1, -2) if is_down else tables
    stack = tables.reshape(-1, *tables.shape[-2:])
    (fields,), notes = _core.tables(kind._measure, arguments, stack, shape=tables.shape[:-2])
    column = Column("counts", tables, labels[0 if is_down else 1])
    if column.labels is not None and "levels" in notes:
        fields["levels"] = roles.labels_of(column, notes["levels"])
    made = finished(kind, fields)
    if gaps.has_gaps(made):
        _report(made, notes, column, range(tables.shape[-1]))
    return made


def _report(
    made: OrdinalResult, notes: dict[str, Any], outcome: Column, declared: Sequence[Any]
) -> None:
    """Say why an estimate or a standard error is undefined."""
    name = outcome.name

    def named(levels: Sequence[Any]) -> str:
        return shown(arrays.listed(outcome.labels_of(np.array(levels))))

    why_undefined = f"{name} has fewer than two levels; it needs complete rows at two or more"
    if not np.any(made.n):
        why_undefined = "there are no complete rows; it needs some at two levels or more"
    unit = "row" if made.n_clusters is None else "cluster"
    why_no_se = f"there is only one {unit}; it needs more"
    if "thin_level" in notes and np.any(made._units > 1):
        dataset, level = notes["thin_level"]
        place = tuple(map(int, np.unravel_index(dataset, np.shape(made.status) or 1)))
        where = f" in dataset {place}" if np.ndim(made.status) else ""
        why_no_se = (
            f"level {named(level.tolist())} of {name} is held by one {unit} only{where}; "
            "merge it with a neighbouring level, or collect more data"
        )
    if made._measure == "bsa":
        met = notes.get("levels", np.empty(0))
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
    gaps.report(made, why_undefined, why_no_se, stacklevel=4)
