"""Fields are Python scalars for one dataset and arrays for a batch. These work on either."""

import math
from typing import Any, NoReturn, TypeVar

import numpy as np

from agreement._types import Floats, Values

K = TypeVar("K")
T = TypeVar("T")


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
    if isinstance(value, np.ndarray) and value.dtype.char in "?bhilqBHILQefdU":
        if value.dtype.kind == "f" and not (finite := np.isfinite(value)).all():
            value = np.where(finite, value, np.array(None))
        return value.tolist()
    if isinstance(value, (np.ndarray, np.generic)) and value.dtype.kind not in "mM":
        value = value.tolist()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple, np.ndarray)):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, (int, str)) else str(value)


def larger(value: Floats, floor: Floats) -> Floats:
    """Return the larger; NaN if `value` is."""
    if isinstance(value, np.ndarray) or isinstance(floor, np.ndarray):
        return np.maximum(value, floor)
    return max(value, floor)


def smaller(value: Floats, ceiling: Floats) -> Floats:
    """Return the smaller; NaN if `value` is."""
    if isinstance(value, np.ndarray) or isinstance(ceiling, np.ndarray):
        return np.minimum(value, ceiling)
    return min(value, ceiling)


class FrozenDict(dict[K, T]):
    """A dict that refuses every change. Its copies and pickles are plain dicts."""

    def _refuse(self, *args: object, **options: object) -> NoReturn:
        raise TypeError("a comparison cannot be changed; change a .copy(), and compare that")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (self.copy(),)


def frozen(value: T) -> T:
    """Make an array read-only, or the arrays in a dict or tuple."""
    if isinstance(value, np.ndarray):
        value.setflags(write=False)
    elif isinstance(value, (dict, tuple)):
        for item in value.values() if isinstance(value, dict) else value:
            frozen(item)
    return value


def name_text(name: object) -> str:
    """Write a label or a name on one line."""
    if isinstance(name, tuple):
        return ", ".join(map(name_text, name))
    return "".join(letter if letter.isprintable() else " " for letter in str(name))
