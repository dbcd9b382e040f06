"""Turns whatever users pass into arrays that the core reads, keeping order and ties exact.

A missing value always becomes NaN. Whatever is no machine number becomes codes and labels.
"""

import itertools
import numbers
import sys
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from agreement import _core
from agreement._arrays import Array, objects, recode, unbroadcast
from agreement._errors import InputError

_NATIVE = frozenset(map(np.dtype, "dfbBhHiIlLqQ"))
_FRAME_LIBRARIES = frozenset({"pandas", "polars", "pyarrow", "narwhals"})
_MACHINE_NUMBERS = (int, float, np.integer, np.floating, np.bool_)
_EXACT_IN_FLOAT = 2**53


class Column:
    """One argument: numbers, or codes into `labels`."""

    labels: list[Any] | None = None
    # Whether the labels stand in their order, and whether the user declared that order.
    ordered = True
    declared = False
    # The pandas labels along each axis.
    axes: Sequence[Any] = ()

    def __init__(self, name: str, values: Array) -> None:
        self.name = name
        self.values = values

    def decoded(self) -> Array:
        """Return the values or labels as objects, with None for a missing label."""
        if self.labels is None:
            return self.values.astype(object)
        codes = np.nan_to_num(self.values, nan=len(self.labels)).astype(np.intp)
        return objects([*self.labels, None])[codes, ...]


def read(data: Any, name: str) -> Column:
    """Read one argument. An array that the core can take as it is, is not copied."""
    if type(data) is np.ndarray:
        if data.dtype in _NATIVE and data.flags.aligned:
            return Column(name, data)
        return _from_array(data, None, name)
    if isinstance(data, (list, tuple)):
        return _from_sequence(data, name)
    if is_from_frame_library(data):
        return _from_frame_library(data, name)
    if isinstance(data, np.ma.MaskedArray):
        missing = None if data.mask is np.ma.nomask else np.asarray(data.recordmask)
        return _from_array(np.asarray(data.data), missing, name)
    if isinstance(data, Sequence) and not isinstance(data, (str, bytes, range)):
        return _from_sequence(data, name)
    array = np.asarray(data)
    if array.ndim == 0 and array.dtype.kind in "OSU" and not is_number(data):
        raise TypeError(f"{name} is a {type(data).__name__}; pass an array, a list or a column")
    return _from_array(array, None, name)


def as_numbers(column: Column) -> Column:
    """Return a categorical of numbers as those numbers, and any other column as it is."""
    if column.labels is None or not all(map(is_number, column.labels)):
        return column
    return read(column.decoded(), column.name)


def is_from_frame_library(data: Any) -> bool:
    """Tell a pandas, polars or pyarrow object without importing anything."""
    return any(kind.__module__.partition(".")[0] in _FRAME_LIBRARIES for kind in type(data).__mro__)


def is_number(value: Any) -> bool:
    """Tell a real number of any type. `Decimal` is a `Number` but neither real nor complex."""
    is_complex = isinstance(value, numbers.Complex) and not isinstance(value, numbers.Real)
    return isinstance(value, numbers.Number) and not (
        is_complex or isinstance(value, np.timedelta64)
    )


def _labelled(name: str, codes: Array, missing: Any, labels: list[Any], *, ordered: bool) -> Column:
    """Make a column of codes, whose labels may repeat or stand for a missing value."""
    column = Column(name, np.where(missing, np.nan, codes) if np.any(missing) else codes)
    column.labels = list(dict.fromkeys(label for label in labels if not _is_missing(label)))
    if len(column.labels) < len(labels):
        code_of = {label: code for code, label in enumerate(column.labels)}
        column.values = recode(column.values, [code_of.get(label, np.nan) for label in labels])
    column.ordered = ordered
    return column


def _is_missing(label: Any) -> bool:
    if isinstance(label, str):
        return False
    if isinstance(label, tuple):
        return any(map(_is_missing, label))
    if label is None or label is getattr(sys.modules.get("pandas"), "NA", None):
        return True
    return bool(label != label)


def _from_array(array: Array, missing: Array | None, name: str) -> Column:
    shape = array.shape
    if missing is not None and not unbroadcast(missing).any():
        missing = None
    if missing is None:
        array = unbroadcast(array)
    with np.errstate(all="ignore"):
        column = _convert(np.atleast_1d(array), missing, name)
    column.values = np.broadcast_to(column.values.reshape(array.shape), shape)
    return column


def _convert(array: Array, missing: Array | None, name: str) -> Column:
    kind = array.dtype.kind
    if kind == "c":
        raise InputError(f"{name} is complex, which has no order; pass real numbers")
    if kind in "biuf":
        return _from_numbers(array.view(np.uint8) if kind == "b" else array, missing, name)
    if kind in "mM":
        return _ranked(array, missing, name)
    if kind in "SU" and array.itemsize and array.size <= _core.MAX_ROWS:
        flat = array.ravel()
        codes, firsts = _core.factorize_text(flat.view(np.uint8), flat.itemsize)
        labels = flat[firsts].tolist()
        return _labelled(name, codes.reshape(array.shape), missing, labels, ordered=False)
    items = array.astype(object)
    if missing is not None:
        items[missing] = None
    return _from_objects(items.ravel().tolist(), name)


def _from_numbers(array: Array, missing: Array | None, name: str) -> Column:
    array = np.require(array, array.dtype.newbyteorder("="), ["ALIGNED"])
    if missing is None and array.dtype in _NATIVE:
        return Column(name, array)
    floats = array.astype(np.float64)
    if missing is not None:
        floats[missing] = np.nan
    if array.dtype.kind == "f":
        rounded = (floats < array) | (floats > array)
    else:
        rounded = abs(floats) >= _EXACT_IN_FLOAT
    return _ranked(array, missing, name) if rounded.any() else Column(name, floats)


def _ranked(array: Array, missing: Array | None, name: str) -> Column:
    """Code times, and numbers that a float cannot hold."""
    distinct, codes = np.unique(array.ravel(), return_inverse=True)
    are_times = array.dtype.kind in "mM"
    labels = list(distinct) if are_times else distinct.tolist()
    return _labelled(name, codes.reshape(array.shape), missing, labels, ordered=not are_times)


def _from_objects(items: Sequence[Any], name: str) -> Column:
    code_of: dict[Any, int] = defaultdict(itertools.count().__next__)
    try:
        codes = np.fromiter(map(code_of.__getitem__, items), np.intp, len(items))
    except TypeError as error:
        if not any(item is np.ma.masked for item in items):
            raise InputError(
                f"{name} holds a value that is no number or label ({error}); pass plain values"
            ) from error
        return _from_objects([None if item is np.ma.masked else item for item in items], name)
    labels = [
        x.item() if isinstance(x, np.generic) and x.dtype.kind not in "mM" else x for x in code_of
    ]
    column = _labelled(name, codes, None, labels, ordered=False)
    labels = column.labels or []
    if not all(map(is_number, labels)):
        return column
    if all(-_EXACT_IN_FLOAT <= x <= _EXACT_IN_FLOAT and x == float(x) for x in labels):
        is_whole = all(isinstance(label, int) for label in labels)
        return Column(
            name, recode(column.values, [int(x) if is_whole else float(x) for x in labels])
        )
    sort_labels(column)
    return column


def sort_labels(column: Column) -> None:
    """Put a column's labels in ascending order; by type and text, if they cannot be compared."""
    labels = column.labels or []
    try:
        order = sorted(range(len(labels)), key=labels.__getitem__)
    except TypeError:
        order = sorted(
            range(len(labels)), key=lambda at: (type(labels[at]).__name__, str(labels[at]))
        )
    column.values = recode(column.values, np.argsort(order).tolist())
    column.labels, column.ordered = [labels[at] for at in order], True


def _from_sequence(items: Sequence[Any], name: str) -> Column:
    kinds: set[type] = set(map(type, items))
    if np.timedelta64 not in kinds and all(issubclass(kind, _MACHINE_NUMBERS) for kind in kinds):
        array = np.asarray(items)
        # Among floats, NumPy rounds large integers.
        if array.dtype.kind != "f" or kinds == {float} or not (abs(array) >= _EXACT_IN_FLOAT).any():
            return read(array, name)
    is_nested = any(
        hasattr(kind, "__len__") and not issubclass(kind, (str, bytes)) for kind in kinds
    )
    are_compound_labels = name == "cluster" and kinds <= {tuple, type(None)}
    if not is_nested or are_compound_labels or any(item is np.ma.masked for item in items):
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
    forms = [(part.labels, part.declared, part.ordered) for part in parts]
    dtypes = {part.values.dtype for part in parts}
    if forms.count(forms[0]) == len(forms) and (first.labels is not None or len(dtypes) == 1):
        column = first
        column.values = np.stack([part.values for part in parts])
    elif any(
        part.declared or (not part.ordered and all(map(is_number, part.labels or [])))
        for part in parts
    ):
        raise InputError(
            f"{name} mixes categoricals with other labels; give all the same categories"
        )
    else:
        column = _from_array(np.stack([part.decoded() for part in parts]), None, name)
    column.axes = [None, *axes[:1]] if axes and column.values.ndim == 2 else ()
    return column


def _from_frame_library(data: Any, name: str) -> Column:
    from agreement import _frames

    columns = _frames.columns_of(data, name)
    if columns:
        column = _stacked([read(series, name) for series in columns.values()], name)
        column.values = column.values.T
    elif columns is not None:
        raise InputError(f"{name} is a data frame without columns; pass one with data")
    else:
        values, missing, labels, ordered = _frames.unpack(data, name)
        if labels is None:
            column = _from_array(values, missing, name)
        else:
            column = _labelled(name, values, missing, labels, ordered=ordered)
            column.declared = ordered
    column.axes = _frames.axes_of(data)
    return column
