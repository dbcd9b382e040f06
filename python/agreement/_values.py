"""Fields are Python scalars for one dataset and arrays for a batch. These work on either."""

import math
from typing import Any

import numpy as np

from agreement._types import Values


def unwrapped(values: Values) -> Values:
    """Return a Python number for one dataset, and an array as it is."""
    return (
        values.item()
        if isinstance(values, (np.generic, np.ndarray)) and not values.ndim
        else values
    )


def same(first: object, second: object) -> bool:
    """Tell whether two fields are equal, NaN included."""
    if isinstance(first, dict) and isinstance(second, dict):
        return first.keys() == second.keys() and all(same(first[at], second[at]) for at in first)
    one, other = np.asarray(first), np.asarray(second)
    return np.array_equal(one, other, equal_nan=one.dtype.kind == other.dtype.kind == "f")


def plain(value: object) -> Any:
    """Return what strict JSON can hold, with None for what is not finite."""
    if isinstance(value, (np.ndarray, np.generic)) and value.dtype.kind not in "mM":
        value = value.tolist()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple, np.ndarray)):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, (int, str)) else str(value)
