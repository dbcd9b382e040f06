"""Turns whatever users pass into a `Column`."""

import enum
from collections.abc import Sequence, Sized
from typing import Any

import numpy as np

from agreement._errors import InputError
from agreement._input import coding
from agreement._input.coding import from_array, from_objects
from agreement._input.column import Column, is_number
from agreement._input.containers import Container, container_of, named_columns, unwrapped

_LABELS = (str, bytes, enum.Enum)
# Longer lists are not worth unpacking twice, as a call that the core declines would.
_SHORT = 2048


def read(data: Any, name: str, *, compound: bool = False) -> Column:
    """Read one argument, without a copy if it can. With `compound`, a tuple is one label."""
    if type(data) in (np.ndarray, int):
        return from_array(np.asarray(data), None, name)
    if container := container_of((data := unwrapped(data)).__class__):
        return _from_container(data, container, name)
    if isinstance(data, Sequence) and not isinstance(data, (str, bytes, range)):
        # A list that starts with a single value is no batch, whatever follows.
        first, labels = data[0] if data else None, _LABELS + (tuple,) * compound
        has_axes = isinstance(first, Sized) and getattr(first, "ndim", True)
        if has_axes and not isinstance(first, labels):
            return _stacked([read(item, name, compound=compound) for item in data], name)
        return from_objects(data if type(data) is list else list(data), name)
    # `asarray` would drop the mask of what an object turns into.
    array = np.asanyarray(data)
    if array.ndim == 0 and array.dtype.kind in "OSU" and not is_number(array.item()):
        raise TypeError(f"{name} is a {type(data).__name__}; pass an array, a list or a column")
    mask = getattr(array, "recordmask" if array.dtype.names else "mask", None)
    missing = None if mask is None else np.broadcast_to(np.asarray(mask, bool), array.shape)
    return from_array(np.asarray(array), missing, name)


def plain_pair(first: Any, second: Any) -> tuple[object, object]:
    """Return two columns as arrays, where that is quick and their rows match, or else None."""
    (one, index), (other, other_index) = _plain(first), _plain(second)
    is_aligned = index is None or other_index is None or index is other_index
    return (one, other) if is_aligned or index.equals(other_index) else (None, None)


def _plain(data: Any) -> tuple[object, Any]:
    if container := container_of(data.__class__):
        values = container.array(data) if container.read else None
        return values, data.index if container.has_axes else None
    is_short = type(data) is list and len(data) < _SHORT
    values, dtype = coding.machine_numbers(data) if is_short else (data, None)
    return values if dtype is None else None, None


def _from_container(data: Any, container: Container, name: str) -> Column:
    if (array := container.array(data)) is not None:
        column = from_array(array, None, name)
        column = column._replace(names=list(data.columns)) if container.columns else column
    elif container.read:
        column = container.read(data, name)
    elif columns := named_columns(data, name):
        column = _stacked([read(series, name) for series in columns.values()], name)
        column = column._replace(values=column.values.T, names=list(columns))
    elif columns is not None:
        raise InputError(f"{name} is a data frame without columns; pass one with data")
    else:
        raise TypeError(f"{name} is a {type(data).__name__}; pass a column of values in memory")
    return column._replace(axes=data.axes) if container.has_axes else column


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
    values, dtypes = np.stack([part.values for part in parts]), {x.values.dtype for x in parts}
    if forms.count(forms[0]) == len(forms) and coding.is_exact(values, dtypes):
        is_alike = len({part.dtype for part in parts}) == 1
        column = first._replace(values=values, dtype=first.dtype if is_alike else None)
    elif any(
        order == "declared" or (not order and all(map(is_number, labels)))
        for labels, order in forms
    ):
        raise InputError(
            f"{name} mixes categoricals with other labels; give all the same categories"
        )
    else:
        column = from_array(np.stack([part.decoded() for part in parts]), None, name)
    return column._replace(axes=[None, *axes[:1]] if axes and column.values.ndim == 2 else ())
