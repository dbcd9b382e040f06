"""Operations on plain arrays that never expand a broadcast view."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from agreement import _core
from agreement._types import Array, Shape


def objects(items: Sequence[object]) -> Array:
    """Make a 1-D array of objects, even of tuples."""
    return np.fromiter(items, object, len(items))


def typed(items: list[Any]) -> Array:
    """Make a 1-D array of labels, in a NumPy type if all are of one that it holds exactly."""
    if len(kinds := set(map(type, items))) == 1 and kinds <= {
        bool,
        int,
        float,
        np.float32,
        np.datetime64,
    }:
        is_unsigned = kinds == {int} and min(items) >= 0 and 2**63 <= max(items) < 2**64
        array = np.array(items, np.uint64 if is_unsigned else None)
        if listed(array) == items and (array.dtype.kind == "f") == (kinds <= {float, np.float32}):
            return array
    return objects(items)


def unbroadcast(values: Array, axes: int | None = None) -> Array:
    """Drop the repeats of a broadcast view, along all axes or the first few."""
    return values[*(slice(None if step else 1) for step in values.strides[:axes]), ...]


def spread(values: Array, shape: Shape) -> Array:
    """Undo `unbroadcast`."""
    return values if shape and values.shape == shape else np.broadcast_to(values, shape)


def factorize(values: Array, workers: int | None = 1) -> tuple[Array, Array]:
    """Return each number's code, NaN where it is NaN, and the distinct numbers in order."""
    flat = unbroadcast(values)
    try:
        codes, distinct = _core.factorize(("labels", flat.ravel()), workers)
        codes = codes.reshape(flat.shape)
    except _core.BadValue:
        flat = flat.copy()
        present = ~np.isnan(flat)
        codes = np.full(flat.shape, np.nan)
        codes[present], distinct = _core.factorize(("labels", flat[present]), workers)
    return spread(codes, values.shape), distinct


def recode(codes: Array, new_codes: Sequence[float] | Array) -> Array:
    """Replace each code by its new one. NaN stays."""
    table, flat = np.asarray(new_codes), unbroadcast(codes)
    if flat.dtype.kind == "f":
        table, flat = np.append(table, np.nan), np.nan_to_num(flat, nan=len(table)).astype(np.intp)
    return spread(table.take(flat), codes.shape)


def listed(labels: Array) -> list[Any]:
    """Return labels as Python values. Times and float32 stay NumPy's, for their precision."""
    return list(labels) if labels.dtype.char in "mMf" else labels.tolist()


def first_place(where: Array, axis: int = -1) -> str:
    """Name the first row at which a mask is true."""
    place = list(map(int, np.unravel_index(np.argmax(where), where.shape or 1)))
    row = place.pop(axis if len(place) > 1 else 0)
    return f"row {row}" + (f" of dataset {tuple(place)}" if place else "")
