"""Operations on plain arrays that never expand a broadcast view."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from agreement import _core
from agreement._errors import InputError

Array: TypeAlias = NDArray[Any]


def objects(items: Sequence[Any]) -> Array:
    """Make a 1-D array of objects, even of tuples."""
    return np.fromiter(items, object, len(items))


def unbroadcast(values: Array, axes: int | None = None) -> Array:
    """Drop the repeats of a broadcast view, along all axes or the first few."""
    return values[*(slice(None if step else 1) for step in values.strides[:axes]), ...]


def factorize(values: Array, workers: int | None = 1) -> tuple[Array, Array]:
    """Return each number's code, NaN where it is NaN, and the distinct numbers in order."""
    flat = unbroadcast(values)
    if flat.size > _core.MAX_ROWS:
        raise InputError(f"a batch has {flat.size} labels; pass at most {_core.MAX_ROWS} a call")
    codes: Array
    try:
        codes, distinct = _core.factorize(flat.ravel(), workers)
        codes = codes.reshape(flat.shape)
    except _core.MissingValue:
        flat = flat.copy()
        present = ~np.isnan(flat)
        codes = np.full(flat.shape, np.nan)
        codes[present], distinct = _core.factorize(flat[present], workers)
    return np.broadcast_to(codes, values.shape), distinct


def recode(codes: Array, new_codes: Sequence[float]) -> Array:
    """Replace each code by its new one. NaN stays."""
    table, flat = np.array(new_codes), unbroadcast(codes)
    if flat.dtype.kind == "f":
        table, flat = np.append(table, np.nan), np.nan_to_num(flat, nan=len(table)).astype(np.intp)
    return np.broadcast_to(table.take(flat), codes.shape)
