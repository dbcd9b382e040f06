"""Unpacks columns and data frames of plain numbers, many times quicker than narwhals does."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from agreement._input.column import Column

NATIVE = frozenset(map(np.dtype, "dfbBhHiIlLqQ"))
_POLARS_NUMBERS = frozenset(
    ["Float32", "Float64", *(f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64))]
)

# Longer lists are not worth unpacking twice, as a call that the core declines would.
_SHORT = 2048

# The values, or anything else if they are not plain, and the pandas labels along each axis.
_Unpacked: TypeAlias = tuple[object, Sequence[Any]]


def _pandas_series(series: Any) -> _Unpacked:
    return series.values if isinstance(series.dtype, np.dtype) else None, (series.index,)


def _pandas_frame(frame: Any) -> _Unpacked:
    dtypes = set(frame.dtypes.values)
    is_plain = len(dtypes) == 1 and dtypes <= NATIVE and frame.columns.is_unique
    return frame.values if is_plain else None, frame.axes


def _polars_series(series: Any) -> _Unpacked:
    is_plain = type(series.dtype).__name__ in _POLARS_NUMBERS and not series.null_count()
    return series.to_numpy() if is_plain else None, ()


def _polars_frame(frame: Any) -> _Unpacked:
    kinds = {kind.__name__ for kind in set(map(type, frame.dtypes))}
    if len(kinds) != 1 or not kinds <= _POLARS_NUMBERS:
        return None, ()
    # A null turns integers into floats, which may merge some.
    values = frame.to_numpy()
    return values if (values.dtype.kind == "f") == kinds.pop().startswith("Float") else None, ()


def _arrow_column(column: Any) -> _Unpacked:
    is_plain = (
        str(column.type).rstrip("0123456789") in ("double", "float", "int", "uint")
        and not column.null_count
    )
    return column.to_numpy() if is_plain else None, ()


def _sequence(items: Any) -> _Unpacked:
    """Unpack a list of floats alone or of integers alone, which NumPy converts exactly."""
    kinds = set(map(type, items)) if items and type(items[0]) in (float, int) else set()
    values = np.array(items) if len(kinds) == 1 else None
    return None if values is None or (values.dtype.kind == "f") != (
        kinds == {float}
    ) else values, ()


_UNPACKERS: dict[tuple[str, str], Callable[[Any], _Unpacked]] = {
    ("pandas", "Series"): _pandas_series,
    ("pandas", "DataFrame"): _pandas_frame,
    ("polars", "Series"): _polars_series,
    ("polars", "DataFrame"): _polars_frame,
    ("pyarrow", "ChunkedArray"): _arrow_column,
    ("pyarrow", "DoubleArray"): _arrow_column,
    ("pyarrow", "Int64Array"): _arrow_column,
    ("builtins", "list"): _sequence,
}


@lru_cache(64)
def _unpacker(kind: type) -> Callable[[Any], _Unpacked]:
    return _UNPACKERS.get(
        (kind.__module__.partition(".")[0], kind.__name__), lambda data: (data, ())
    )


def plain_column(data: Any, name: str) -> Column | None:
    """Return the column, if it holds plain numbers."""
    kind: type = type(data)
    values, axes = _unpacker(kind)(data)
    if type(values) is not np.ndarray or values.dtype not in NATIVE or not values.flags.aligned:
        return None
    is_frame = values is not data and values.ndim == 2
    return Column(name, values, None, "natural", axes, list(data.columns) if is_frame else None)


def plain_pair(first: Any, second: Any) -> tuple[object, object]:
    """Return the values of two short columns whose rows match, or else None for each."""
    kinds: tuple[type, type] = type(first), type(second)
    if kinds[0].__name__ == "DataFrame" or (
        list in kinds and len(first if kinds[0] is list else second) > _SHORT
    ):
        return None, None
    (one, axes), (other, other_axes) = _unpacker(kinds[0])(first), _unpacker(kinds[1])(second)
    if axes and other_axes and axes[0] is not other_axes[0] and not axes[0].equals(other_axes[0]):
        return None, None
    return one, other
