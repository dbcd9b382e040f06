"""What a column must be to serve as an indicator, outcome, cluster, count or table."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from agreement import _core
from agreement._arrays import Array, factorize, objects, recode, unbroadcast
from agreement._columns import (
    Column,
    as_numbers,
    is_from_frame_library,
    is_number,
    read,
    sort_labels,
)
from agreement._errors import InputError, shown


def _odd_first(labels: Sequence[Any]) -> str:
    """Show labels so that one stray text among many numbers is seen."""
    return shown(sorted(labels, key=is_number))


def _unordered_error(column: Column, remedy: str) -> InputError:
    """Refuse labels whose order is unknown."""
    labels = _odd_first(column.labels or [])
    return InputError(f"{column.name} has labels without a declared order ({labels}); {remedy}")


def indicator(data: Any, name: str) -> Column:
    """Read a column that must have an order of its own."""
    column = read(data, name)
    if not column.ordered:
        raise _unordered_error(column, "pass numbers or an ordered categorical")
    return column


def missing_error(
    columns: Sequence[Column], remedy: str = "pass nan_policy='omit' to drop such rows"
) -> InputError:
    """Refuse the first missing value."""
    for column in columns:
        for place in np.argwhere(np.isnan(unbroadcast(column.values)))[:1].tolist():
            dataset = f" of dataset {tuple(place[:-1])}" if len(place) > 1 else ""
            return InputError(f"{column.name} is missing at row {place[-1]}{dataset}; {remedy}")
    return InputError(f"a value was missing, and has since been overwritten; {remedy}")


def declare_levels(outcome: Column, levels: Any, workers: int | None) -> Sequence[Any]:
    """Make the outcome ascend with its levels, and return the values that it may then hold."""
    if levels is None:
        if not outcome.ordered:
            raise _unordered_error(outcome, "pass levels=[lowest, ..., highest], or numbers")
        return range(len(outcome.labels or ())) if outcome.declared else ()
    given = read(objects(levels) if isinstance(levels, (list, tuple)) else levels, "levels")
    is_float32 = outcome.labels is None and outcome.values.dtype == np.float32
    if is_float32 and given.labels is None and given.values.dtype == np.float64:
        # Written as 0.1, a level means the float32 nearest to that.
        with np.errstate(all="ignore"):
            given.values = given.values.astype(np.float32)
    order: list[Any] = given.decoded().tolist() if given.values.ndim == 1 else []
    if not order or np.isnan(given.values).any() or len(set(order)) < len(order):
        raise InputError(f"levels is {levels!r}; list each level once, from lowest to highest")
    if outcome.labels is None:
        if given.labels is None and all(low < high for low, high in pairwise(order)):
            # The core reports the levels that it meets, which saves a pass to look for strays.
            return order
        outcome.values, distinct = factorize(outcome.values, workers)
        outcome.labels = distinct.tolist()
    place_of = {level: place for place, level in enumerate(order)}
    places = [place_of.get(label, -1) for label in outcome.labels or []]
    if -1 in places:
        met = factorize(outcome.values, workers)[1].astype(int)
        check_levels_met([(outcome.labels or [])[code] for code in met], order)
    outcome.values, outcome.labels = recode(outcome.values, places), order
    return range(len(order))


def check_levels_met(met: Sequence[Any], declared: Sequence[Any]) -> None:
    """Refuse an outcome with values beyond its declared levels."""
    known = set(declared)
    if strays := [level for level in met if level not in known]:
        raise InputError(
            f"outcome holds {shown(strays)}, which levels=[{shown(declared)}] lacks; "
            "correct the outcome or add to levels="
        )


def code_clusters(cluster: Column, workers: int | None) -> Array:
    """Make a column codes into its sorted labels, and return those."""
    if cluster.labels is None:
        cluster.values, distinct = factorize(cluster.values, workers)
        return distinct
    sort_labels(cluster)
    labels = cluster.labels
    if len(kinds := set(map(type, labels))) == 1 and kinds <= {int, float, np.datetime64}:
        typed = np.array(labels)
        if list(typed) == labels and (typed.dtype.kind == "f") == (kinds == {float}):
            return typed
    return objects(labels)


def whole_numbers(column: Column, most: int, remedy: str) -> Array:
    """Return the values, which must be whole numbers from 0 to `most`."""
    column = as_numbers(column)
    if column.labels is not None:
        odd = [x for x in column.labels if not (is_number(x) and 0 <= x <= most and x == int(x))]
        raise InputError(f"{column.name} holds {shown(odd or column.labels)}; {remedy}")
    values = unbroadcast(column.values)
    is_float = values.dtype.kind == "f"
    in_range = not values.size or (values.min().item() >= 0 and values.max().item() <= most)
    if not in_range or (is_float and (values != np.floor(values)).any()):
        is_odd = (values < 0) | (values > np.uint64(most)) | (values != np.floor(values))
        found = values[is_odd][:1].tolist()
        named = "a missing value" if np.isnan(found).any() else shown(found)
        raise InputError(f"{column.name} holds {named}; {remedy}")
    return column.values


def counts(column: Column, most: int) -> Array:
    """Return a column of counts as 64-bit integers."""
    values = whole_numbers(column, most, f"pass whole numbers from 0 to {most}")
    if values.dtype == np.int64:
        return values
    return np.broadcast_to(unbroadcast(values).astype(np.int64), values.shape)


def table(data: Any) -> tuple[Array, list[list[Any] | None]]:
    """Return tables with both axes ascending, and the labels along each if it has any."""
    column = read(data, "counts")
    shape = column.values.shape
    if len(shape) < 2 or not 0 < shape[-2] * shape[-1] <= _core.MAX_ROWS:
        raise InputError(
            f"counts has the shape {shape}; pass a table of 1 to {_core.MAX_ROWS} cells "
            "in the last two axes"
        )
    if is_from_frame_library(data) and not column.axes:
        raise InputError(
            "counts is a data frame whose column names are text, which has no order; "
            "put the counts in ascending order along both axes and pass an array"
        )
    values = counts(column, _core.MAX_ROWS)
    labels: list[list[Any] | None] = [None, None]
    for axis, index in enumerate(column.axes):
        if index is not None:
            places, labels[axis] = _places(index)
            spread = np.zeros((len(labels[axis] or ()), values.shape[1 - axis]), np.int64)
            spread[places] = values.swapaxes(0, axis)
            values = spread.swapaxes(0, axis)
    return values, labels


def _places(index: Any) -> tuple[Array, list[Any]]:
    """Return where a table's lines belong among its labels, which include unused categories."""
    axis = read(index, "counts")
    labels = axis.decoded().tolist()
    if not axis.declared:
        axis = as_numbers(axis)
    ranks = np.sort(axis.values) if axis.declared else axis.values
    if not (axis.ordered and (ranks[:-1] < ranks[1:]).all() and (ranks == ranks).all()):
        raise InputError(
            f"counts has the labels {_odd_first(labels)}, which are not ascending numbers or "
            "ordered categories; tabulate ordered categoricals, or order it and pass an array"
        )
    return (axis.values, axis.labels or []) if axis.declared else (np.arange(len(labels)), labels)
