"""Turns whatever users pass into a `Column`, keeping order and ties exact."""

import datetime
import itertools
import sys
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from agreement import _core
from agreement._errors import InputError
from agreement._input.arrays import factorize, recode, unbroadcast
from agreement._input.column import Column, is_number, labelled
from agreement._input.plain import NATIVE, plain_column
from agreement._lazy import frames, importing
from agreement._types import Array

_FRAME_LIBRARIES = frozenset({"pandas", "polars", "pyarrow", "narwhals"})
_MACHINE_NUMBERS = (int, float, np.integer, np.floating, np.bool_)
_EXACT_IN_FLOAT = 2**53


def read(data: object, name: str, *, compound: bool = False) -> Column:
    """Read one argument, without a copy if it can. With `compound`, a tuple is one label."""
    if column := plain_column(data, name):
        return column
    if type(data) is int and abs(data) < _EXACT_IN_FLOAT:
        return Column(name, np.array(data))
    if isinstance(data, Sequence) and not isinstance(data, (str, bytes, range)):
        return _from_sequence(data, name, compound)
    if is_from_frame_library(data):
        return _from_frame_library(data, name)
    if isinstance(data, np.ndarray) and hasattr(data, "recordmask"):
        return _from_array(np.asarray(data), np.broadcast_to(data.recordmask, data.shape), name)
    array = np.asarray(data)
    if array.ndim == 0 and array.dtype.kind in "OSU" and not is_number(array.item()):
        raise TypeError(f"{name} is a {type(data).__name__}; pass an array, a list or a column")
    return _from_array(array, None, name)


def is_from_frame_library(data: object) -> bool:
    """Tell a pandas, polars or pyarrow object without importing anything."""
    return any(kind.__module__.partition(".")[0] in _FRAME_LIBRARIES for kind in type(data).__mro__)


def named_columns(data: object, name: str) -> dict[Any, object] | None:
    """Return a data frame's columns by name, or None if it is no data frame."""
    if (
        type(data) is np.ndarray
        or type(data).__name__ == "Series"
        or not is_from_frame_library(data)
    ):
        return None
    with importing:
        return frames.columns_of(frames.unwrapped(data), name)


def _from_array(array: Array, missing: Array | None, name: str) -> Column:
    shape = array.shape
    if missing is None or not unbroadcast(missing).any():
        array, missing = unbroadcast(array), None
    with np.errstate(all="ignore"):
        column = _convert(np.atleast_1d(array), missing, name)
    return column._replace(values=np.broadcast_to(column.values.reshape(array.shape), shape))


def _convert(array: Array, missing: Array | None, name: str) -> Column:
    kind = array.dtype.kind
    if kind == "c":
        raise InputError(f"{name} is complex, which has no order; pass real numbers")
    if kind == "b":
        # Some libraries write 255 for True.
        flags = array.view(np.uint8)
        return _from_numbers(flags if flags.max(initial=0) < 2 else flags.clip(0, 1), missing, name)
    if kind in "iuf":
        return _from_numbers(array, missing, name)
    if kind in "mM":
        return _from_times(array, missing, name)
    if kind == "U" and array.itemsize:
        flat = array.astype(array.dtype.newbyteorder("="), copy=False).ravel()
        points = np.require(flat, None, ["A", "C"]).view(np.uint32).reshape(-1, flat.itemsize // 4)
        if coded := _core.factorize_text(points):
            return labelled(name, coded[0].reshape(array.shape), missing, coded[1].tolist(), None)
    items = array.astype(object)
    if missing is not None:
        items[missing] = None
    return _from_objects(items.ravel().tolist(), name)


def _from_numbers(array: Array, missing: Array | None, name: str) -> Column:
    array = np.require(array, array.dtype.newbyteorder("="), ["ALIGNED"])
    if missing is None and array.dtype in NATIVE:
        return Column(name, array)
    is_float = array.dtype in NATIVE and array.dtype.kind == "f"
    floats = array.copy() if is_float else array.astype(np.float64)
    if missing is not None:
        floats[missing] = np.nan
    if array.dtype.kind == "f":
        rounded = (floats < array) | (floats > array)
    else:
        rounded = abs(floats) >= _EXACT_IN_FLOAT
    return _ranked(array, missing, name) if rounded.any() else Column(name, floats)


def _ranked(array: Array, missing: Array | None, name: str) -> Column:
    """Code numbers that a float cannot hold."""
    with importing:
        distinct, codes = np.unique(array.ravel(), return_inverse=True)
    return labelled(name, codes.reshape(array.shape), missing, distinct.tolist(), "natural")


def _from_times(array: Array, missing: Array | None, name: str) -> Column:
    array = array.astype(array.dtype.newbyteorder("="))
    if missing is not None:
        array[missing] = "NaT"
    codes, distinct = factorize(array.view(np.int64))
    times = distinct.view(array.dtype)
    # As an integer, NaT is the least of all.
    if np.isnat(times[:1]).any():
        codes, times = np.where(codes, codes - 1.0, np.nan), times[1:]
    return Column(name, codes, times)


def _from_objects(items: Sequence[object], name: str) -> Column:
    code_of: dict[Any, int] = defaultdict(itertools.count().__next__)
    try:
        codes = np.fromiter(map(code_of.__getitem__, items), np.intp, len(items))
    except TypeError as error:
        if not any(map(_is_masked, items)):
            raise InputError(
                f"{name} holds a value that is no number or label ({error}); pass plain values"
            ) from error
        return _from_objects([None if _is_masked(item) else item for item in items], name)
    labels = [
        x.item() if isinstance(x, np.generic) and x.dtype.kind not in "mM" else x for x in code_of
    ]
    column = labelled(name, codes, None, labels, None)
    labels = column.label_list()
    if not all(map(is_number, labels)):
        return column.ascending() if _are_times(labels) else column
    if not all(
        type(x) is float or (-_EXACT_IN_FLOAT <= x <= _EXACT_IN_FLOAT and x == float(x))
        for x in labels
    ):
        return column.ascending()
    kind = int if all(isinstance(label, int) for label in labels) else float
    return Column(name, recode(column.values, list(map(kind, labels))))


def _are_times(labels: list[Any]) -> bool:
    """Tell dates, times or durations that can all be compared with each other."""
    kinds = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64)
    period = getattr(sys.modules.get("pandas"), "Period", kinds)
    try:
        return all(isinstance(label, (kinds, period)) for label in labels) and bool(sorted(labels))
    except (TypeError, ValueError):
        return False


def _is_masked(item: object) -> bool:
    return type(item).__name__ == "MaskedConstant"


def _from_sequence(items: Sequence[object], name: str, compound: bool) -> Column:
    kinds: set[type] = set(map(type, items))
    if np.timedelta64 not in kinds and all(issubclass(kind, _MACHINE_NUMBERS) for kind in kinds):
        array = np.asarray(items)
        # Among floats, NumPy rounds large integers.
        if array.dtype.kind != "f" or kinds == {float} or not (abs(array) >= _EXACT_IN_FLOAT).any():
            return read(array, name)
    is_nested = any(
        hasattr(kind, "__len__") and not issubclass(kind, (str, bytes)) for kind in kinds
    )
    are_compound_labels = compound and kinds <= {tuple, type(None)}
    if not is_nested or are_compound_labels or any(map(_is_masked, items)):
        return _from_objects(items, name)
    return _stacked([read(item, name) for item in items], name)


def _stacked(parts: list[Column], name: str) -> Column:
    first = parts[0]
    for part in parts:
        if part.values.shape != first.values.shape:
            raise InputError(
                f"{name} mixes the shapes {first.values.shape} and {part.values.shape}; "
                "give all its datasets the same length"
            )
    axes = [axis for part in parts for axis in part.axes[-1:]]
    if not all(axis.equals(axes[0]) for axis in axes):
        raise InputError(f"{name} holds Series whose indexes differ; align them, or pass arrays")
    forms = [(part.label_list(), part.order) for part in parts]
    dtypes = {part.values.dtype for part in parts}
    if forms.count(forms[0]) == len(forms) and (first.labels is not None or len(dtypes) == 1):
        column = first._replace(values=np.stack([part.values for part in parts]))
    elif any(
        order == "declared" or (not order and all(map(is_number, own))) for own, order in forms
    ):
        raise InputError(
            f"{name} mixes categoricals with other labels; give all the same categories"
        )
    else:
        column = _from_array(np.stack([part.decoded() for part in parts]), None, name)
    return column._replace(axes=[None, *axes[:1]] if axes and column.values.ndim == 2 else ())


def _from_frame_library(data: object, name: str) -> Column:
    data = frames.unwrapped(data)
    columns = named_columns(data, name)
    if columns:
        column = _stacked([read(series, name) for series in columns.values()], name)
        column = column._replace(values=column.values.T, names=list(columns))
    elif columns is not None:
        raise InputError(f"{name} is a data frame without columns; pass one with data")
    else:
        with importing:
            values, missing, labels, ordered = frames.unpack(data, name)
        if labels is None:
            column = _from_array(values, missing, name)
        else:
            column = labelled(name, values, missing, labels, "declared" if ordered else None)
    return column._replace(axes=frames.axes_of(data))
