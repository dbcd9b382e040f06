"""Runs P_K or broad sense agreement on columns or tables: input, the core, then messages."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeVar, get_args

import numpy as np

from agreement import _core
from agreement._errors import InputError, UndefinedError, shown
from agreement._inference.summary import Status, Summary
from agreement._input import Column, arrays, counts
from agreement._input.read import plain_pair
from agreement._measures import gaps
from agreement._measures.common import datasets_of, design_fields, labels_of
from agreement._measures.inputs import count_missing, read_ordinal
from agreement._result import Result, finished
from agreement._types import Array, Direction, Floats, MethodName, TableAxis, Values
from agreement._values import frozen

_NO_SE = int(Status.NO_SE)
R = TypeVar("R", bound="OrdinalResult")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class OrdinalResult(Result):
    """What P_K and broad sense agreement have in common."""

    n_levels: Values
    levels: Array | None = field(default=None, compare=False)
    direction: Direction = "increasing"
    _has_weights: bool = field(default=False, compare=False)
    _tie_share: Values = None
    _permutation_variance: Values = None
    _permutation_skewness: Values = None
    _permutation_kurtosis: Values = None

    _reported: ClassVar[tuple[str, ...]] = ("n_levels", "levels", "direction")
    # The fields that assume independent rows, and are None without them.
    _of_plain_rows: ClassVar[tuple[str, ...]] = ("_permutation_variance",)
    _classic_methods: ClassVar[tuple[MethodName, ...]]
    _takes_strata: ClassVar[bool] = False
    _tests = ("independence",)

    def _methods(self) -> tuple[MethodName, ...]:
        classic = self._classic_methods
        return classic if self._cluster_share is None else ("guarded", *classic)

    def _options(self) -> tuple[str, ...]:
        words = {
            "within strata": self._has_strata,
            "weighted": self._has_weights,
            "decreasing": self.direction == "decreasing",
        }
        return tuple(word for word, applies in words.items() if applies)

    def _summary(self, **figures: Floats) -> Summary:
        if self._cluster_share is not None:
            figures = {
                "confined_share": self._confined_share,
                "tie_share": self._tie_share,
                "permutation_skewness": self._permutation_skewness,
                "permutation_kurtosis": self._permutation_kurtosis,
            }
        return super()._summary(permutation_variance=self._permutation_variance, **figures)


def on_indicator(kind: type[R], indicator: object, outcome: object, request: _core.Request) -> R:
    """Return the result of one indicator. Short, plain columns go straight to the core."""
    x, y = indicator, outcome
    if (type(x) is not np.ndarray or type(y) is not np.ndarray) and not request.design:
        x, y = plain_pair(x, y)
    fields = _core.short_columns(kind._measure, request, x, y)
    if fields is not None and fields["status"] < _NO_SE:
        return finished(kind, fields)
    return on_columns(kind, {"indicator": indicator}, outcome, request)[0][0]


def on_columns(
    kind: type[R],
    indicators: Mapping[str, object],
    outcomes: object,
    request: _core.Request,
    *,
    level_pairs: bool = False,
) -> tuple[list[R], dict[str, Any]]:
    """Return each indicator's result, and what else the core reports."""
    if not kind._takes_strata and "strata" in request.design:
        raise InputError(
            f"strata is given, but {kind._name} weighs levels and has no form within strata; use "
            "pk, or pass by= for a result in each"
        )
    columns, outcome, declared, design = given = read_ordinal(indicators, outcomes, request)
    try:
        replies, notes = _core.columns(
            kind._measure,
            request,
            columns,
            outcome,
            declared_levels=len(declared),
            level_pairs=level_pairs,
            **design,
        )
    except _core.BadValue:
        raise given.bad_value(request.axis) from None
    notes["levels"] = met = replies[0].get("levels", np.empty(0))
    given.check_levels(met)

    shared = design_fields(request, design, replies[0], notes)
    if design.keys() - {"by"}:
        shared |= dict.fromkeys(kind._of_plain_rows)
        shared |= {"_has_strata": "strata" in design, "_has_weights": "weights" in design}
    if len(met) and (outcome.labels is not None or outcome.dtype is not None):
        shared["levels"] = labels_of(outcome, met)
    if columns[0].names is not None and not level_pairs:
        shared["labels"] = datasets_of(columns[0], request.axis, replies[0]["n"].shape)
    results = [finished(kind, fields | shared) for fields in replies]
    if level_pairs:
        results = [_between_levels(results[0], outcome, notes["groups"], met)]
    if len(columns) > 1 and np.any(results[0].n_omitted):
        notes["gaps"] = count_missing(given.columns())
    if gaps.has_gaps(results[0]):
        _report(results[0], notes, outcome, declared, design)
    return results, notes


def _between_levels(areas: R, outcome: Column, given: Array, met: Array) -> R:
    """Label the areas of each two `given` levels, and keep those of levels whose rows are used."""
    if len(met) < 2:
        raise UndefinedError(f"outcome {gaps.TOO_FEW_LEVELS}")
    if len(met) < len(given):
        is_met = np.isin(given, met, assume_unique=True)
        areas = areas[is_met[np.array(np.triu_indices(len(given), 1))].all(axis=0)]
    pairs = itertools.combinations(arrays.listed(labels_of(outcome, met)), 2)
    return finished(type(areas), vars(areas) | {"labels": frozen(arrays.objects(list(pairs)))})


def on_tables(kind: type[R], data: object, outcome: TableAxis, request: _core.Request) -> R:
    """Return the result of one table, or of a batch of them."""
    is_down = _core.choice(outcome, "outcome", get_args(TableAxis)) == "rows"
    tables, labels = counts.table(data)
    tables = tables.swapaxes(-1, -2) if is_down else tables
    stack = tables.reshape(-1, *tables.shape[-2:])
    (fields,), notes = _core.tables(kind._measure, request, stack, shape=tables.shape[:-2])
    column = Column("counts", tables, labels[0 if is_down else 1])
    notes["levels"] = fields.pop("levels", np.empty(0))
    if column.labels is not None and len(notes["levels"]):
        fields["levels"] = labels_of(column, notes["levels"])
    result = finished(kind, fields)
    if gaps.has_gaps(result):
        _report(result, notes, column, range(tables.shape[-1]), {})
    return result


def _report(
    result: OrdinalResult,
    notes: dict[str, Any],
    outcome: Column,
    declared: Sequence[Any],
    design: Mapping[str, Column],
) -> None:
    """Say why an estimate or a standard error is undefined."""
    name = outcome.name

    def named(levels: Sequence[Any]) -> str:
        return shown(arrays.listed(outcome.labels_of(np.array(levels))))

    why_undefined = f"{name} {gaps.TOO_FEW_LEVELS}"
    if "strata" in design:
        why_undefined = (
            f"no stratum has rows at two levels of {name}; merge strata, or leave them out"
        )
    if not np.any(result.n):
        weighted = " with weights above 0" if "weights" in design else ""
        why_undefined = f"there are no complete rows{weighted}; it needs some at two levels or more"
    unit = "row" if result.n_clusters is None else "cluster"
    if np.any(result._strata_are_units & (result.status == _NO_SE)):
        unit = "stratum"
    why_no_se = f"there is only one {unit}; it needs more"
    if np.any(result._units > 1):
        why_no_se = f"one {unit} is in all the pairs, or has all their weight; collect more data"
    is_lone = (result.status == _NO_SE) & (result._scarce_units == 1) & (result._scarce_level > 0)
    if len(lone := np.flatnonzero(is_lone & (result._units > 1))):
        dataset = lone[0]
        level = notes["levels"][np.ravel(result._scarce_level)[dataset] - 1]
        place = tuple(map(int, np.unravel_index(dataset, np.shape(result.status) or 1)))
        label = (
            place
            if result.labels is None
            else arrays.listed(result.labels[dataset : dataset + 1])[0]
        )
        where = f" in dataset {label!r}" if np.ndim(result.status) else ""
        why_no_se = (
            f"level {named([level])} of {name} is held by one {unit} only{where}; "
            "merge it with a neighbouring level, or collect more data"
        )
    if result._measure == "bsa":
        met = notes["levels"]
        if len(met) and max(len(met), len(declared)) > 1:
            empty = sorted(set(declared).difference(met.tolist())) if declared else []
            which = f"level {named(empty)}" if empty else "a level that other datasets have"
            why_undefined = f"{name} has no rows at {which}; drop or merge it, or use pk"
        if (
            name == "outcome"
            and not declared
            and np.any(result.n_levels > np.clip(result.n / 2, 3, 10))
        ):
            swap = ". There are many levels: if indicator and outcome are swapped, swap them back"
            why_undefined, why_no_se = why_undefined + swap, why_no_se + swap
    gaps.report(result, why_undefined, why_no_se)
