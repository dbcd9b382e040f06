"""Makes a `Column` of plain values, keeping order and ties exact. Only this codes labels."""

import contextlib
import datetime
import itertools
import operator
import sys
from collections import defaultdict
from collections.abc import Sequence
from types import NoneType
from typing import Any

import numpy as np

from agreement import _core
from agreement._errors import InputError
from agreement._input import spelling
from agreement._input.arrays import factorize, listed, objects, recode, spread, typed, unbroadcast
from agreement._input.column import Column, Order, is_number
from agreement._lazy import importing
from agreement._times import Time, comparable
from agreement._types import Array

# The numbers that the core reads.
_CODES = "dfbBhHiIlLqQ"
_NATIVE = frozenset(map(np.dtype, _CODES))
_MACHINE_NUMBERS = {bool, int, float, NoneType, np.bool_, *(np.dtype(x).type for x in _CODES)}


def from_array(array: Array, missing: Array | None, name: str) -> Column:
    """Code an array of any type, without expanding a broadcast view."""
    missing = missing if missing is not None and unbroadcast(missing).any() else None
    if missing is None and array.dtype in _NATIVE and array.flags.aligned:
        return Column(name, array)
    part = unbroadcast(array) if missing is None else array
    dtype = part.dtype if part.dtype.isnative else part.dtype.newbyteorder("=")
    flat, column = np.require(part, dtype, ["A"]).ravel(), None
    gaps = None if missing is None else missing.ravel()
    if dtype.kind == "c":
        raise InputError(f"{name} is complex, which has no order; pass real numbers")
    if dtype.kind in "biufmM":
        column = (_from_times if dtype.kind in "mM" else _from_numbers)(flat, gaps, name)
    elif dtype.kind in "SU" and flat.nbytes and gaps is None:
        points = flat.view("u4" if dtype.kind == "U" else "u1").astype("u4", copy=False)
        column = from_text(points.reshape(len(flat), -1), name)
        if column and column.labels is not None and dtype.kind == "S":
            column = column._replace(labels=objects([x.encode("latin-1") for x in column.labels]))
    if column is None:
        items = flat if gaps is None else np.where(gaps, np.array(None), flat.astype(object))
        column = from_objects(items.tolist(), name)
    return column._replace(values=spread(column.values.reshape(part.shape), array.shape))


def _with_gaps(values: Array, missing: Array | None) -> Array:
    return values if missing is None or not missing.any() else np.where(missing, np.nan, values)


def _from_numbers(array: Array, missing: Array | None, name: str) -> Column:
    dtype = array.dtype
    if dtype.kind == "b":
        # Some libraries write 255 for True.
        array = (array.view(np.uint8) != 0).view(np.uint8)
    if array.dtype in _NATIVE and (missing is None or dtype.kind == "f"):
        return Column(name, _with_gaps(array, missing), dtype=None if dtype in _NATIVE else dtype)
    with np.errstate(all="ignore"):
        floats = _with_gaps(array.astype(np.float64), missing)
    if is_exact(floats, {dtype}) and not ((floats < array) | (floats > array)).any():
        return Column(name, floats, dtype=dtype if dtype.itemsize <= 8 else None)
    present = ~np.isnan(floats)
    with importing:
        distinct, floats[present] = np.unique(array[present], return_inverse=True)
    return Column(name, floats, distinct)


def is_exact(array: Array, kinds: set[Any]) -> bool:
    """Tell whether NumPy has rounded no integer in making an array of numbers of these types."""
    is_mixed = array.dtype.kind == "f" and any(np.dtype(kind).kind in "iu" for kind in kinds)
    return not (abs(array[np.isfinite(array)]) >= 2**53).any() if is_mixed else array.dtype != "O"


def _from_times(array: Array, missing: Array | None, name: str) -> Column:
    missing = np.isnat(array) if missing is None else np.isnat(array) | missing
    codes, distinct = factorize(np.where(missing, 0, array.view(np.int64)))
    return Column(name, _with_gaps(codes, missing), distinct.view(array.dtype))


def from_text(text: Any, name: str) -> Column | None:
    """Code what the core takes for text, or return None if some of it is not."""
    if (factorized := _core.factorize_text(text)) is None:
        return None
    codes, labels, untidy = factorized
    if len(untidy) == 1 < len(labels) and not labels[0]:
        return Column(name, _with_gaps(codes - 1.0, codes == 0), labels[1:], None)
    is_tidy = len(labels) and not untidy
    return Column(name, codes, labels, None) if is_tidy else _coded(codes, labels.tolist(), name)


def machine_numbers(items: Sequence[object]) -> tuple[Array | None, Any]:
    """Return numbers and None as an array, if that is exact, and their type if it has another."""
    if items and type(items[0]) not in _MACHINE_NUMBERS:
        return None, None
    has_gaps = NoneType in (kinds := set(map(type, items)))
    with contextlib.suppress(OverflowError):
        if kinds <= _MACHINE_NUMBERS:
            array, kinds = np.array(items, float if has_gaps else None), kinds - {NoneType}
            dtype = np.result_type(*kinds) if has_gaps and kinds - {float} else None
            return array if is_exact(array, kinds) else None, dtype
    return None, None


def from_objects(items: list[Any], name: str) -> Column:
    """Code Python's values."""
    array, dtype = machine_numbers(items)
    if array is not None:
        return from_array(array, None, name) if dtype is None else Column(name, array, dtype=dtype)
    if text := from_text(items, name):
        return text
    kinds = set(map(type, items))
    if any(issubclass(kind, np.ndarray) for kind in kinds):
        items = list(map(_plain, items))
    if any(issubclass(kind, tuple) for kind in kinds):
        rows = [x if isinstance(x, tuple) else None if _is_missing(x) else () for x in items]
        if len(widths := {len(row) for row in rows if row is not None}) == 1 and 0 not in widths:
            parts = ([row and row[at] for row in rows] for at in range(widths.pop()))
            return compound([from_objects(part, name) for part in parts])
    # Python takes for one the two times that a clock shows alike as summer time ends.
    if datetime.datetime in kinds and any(getattr(item, "fold", 0) for item in items):
        return _coded(np.arange(len(items)), items, name)
    code_of: dict[Any, int] = defaultdict(itertools.count().__next__)
    try:
        codes = np.fromiter(map(code_of.__getitem__, items), np.intp, len(items))
    except TypeError as error:
        raise InputError(
            f"{name} holds a value that is no number or label ({error}); pass plain values"
        ) from error
    return _coded(codes, list(map(_plain, code_of)), name)


def _plain(item: Any) -> Any:
    """Return Python's value for one of NumPy's, and None for one that is masked."""
    if not isinstance(item, (np.generic, np.ndarray)) or item.ndim:
        return item
    return None if np.any(getattr(item, "mask", False)) else listed(np.asarray(item)[None])[0]


def _is_missing(label: object) -> bool:
    if isinstance(label, (str, bytes)):
        return not spelling.stripped(label)
    if isinstance(label, tuple):
        return any(map(_is_missing, label))
    if label is None or label is getattr(sys.modules.get("pandas"), "NA", None):
        return True
    return bool(label != label)


def from_categories(codes: Array, categories: list[Any], name: str, is_ordered: bool) -> Column:
    """Make a column of a categorical's codes, which are -1 where a value is missing."""
    order: Order = "declared" if is_ordered else None
    codes, text = _with_gaps(codes, codes < 0), _core.factorize_text(categories)
    if text and 0 < len(text[1]) == len(categories) and not text[2]:
        return Column(name, codes, objects(categories), order, is_categorical=True)
    return _coded(codes, categories, name, order, is_categorical=True)


def ascending(column: Column) -> Column:
    """Put a categorical's labels in ascending order."""
    labels = column.label_list()
    with contextlib.suppress(TypeError):
        if all(map(operator.lt, labels, labels[1:])):
            return column
    if text := _core.factorize_text(labels):
        return column._replace(values=recode(column.values, text[0]), labels=text[1])
    coded = _coded(column.values, labels, column.name)
    return column._replace(values=coded.values, labels=coded.labels)


def _coded(
    codes: Array, labels: list[Any], name: str, order: Order = None, *, is_categorical: bool = False
) -> Column:
    """Code anew by what the labels are. They may repeat, or stand for a missing value."""
    keys = [None if _is_missing(label) else comparable(label) for label in labels]
    label_of = {key: label for key, label in zip(keys, labels, strict=True) if key is not None}
    if not label_of and not order:
        return Column(name, np.broadcast_to(np.nan, codes.shape))
    distinct = list(label_of)
    if not is_categorical:
        try:
            distinct = sorted(distinct)
            order = "natural" if _have_an_order(distinct) else None
        except (TypeError, ValueError):
            distinct.sort(key=lambda key: (type(label_of[key]).__name__, str(label_of[key])))
    code_of = {key: code for code, key in enumerate(distinct)}
    codes = recode(codes, [code_of.get(key, np.nan) for key in keys])
    column = Column(name, codes, typed([label_of[key] for key in distinct]), order)
    if order != "natural":
        spelling.check_distinct(column)
    return column._replace(is_categorical=is_categorical)


def _have_an_order(keys: list[Any]) -> bool:
    """Tell numbers, or times of one kind, among labels that can be sorted."""
    times = (Time, datetime.time, getattr(sys.modules.get("pandas"), "Period", Time))
    is_one_kind = len({key.kind for key in keys if type(key) is Time}) < 2
    return is_one_kind and all(isinstance(key, times) or is_number(key) for key in keys)


def compound(parts: Sequence[Column]) -> Column:
    """Make one label, a tuple, of each row's parts. Labels ascend as the parts' codes do."""
    missing = np.any([part.values != part.values for part in parts], axis=0)
    rows, values = np.flatnonzero(~missing), np.zeros(len(missing), np.uint32)
    for part in parts:
        codes, distinct = factorize(part.values[rows])
        values[rows], combined = factorize(values[rows] * np.int64(len(distinct)) + codes)
    examples = np.empty(len(combined), np.intp)
    examples[values[rows]] = rows
    labels = zip(*(listed(part.labels_of(part.values[examples])) for part in parts), strict=True)
    column = Column(parts[0].name, _with_gaps(values, missing), objects(list(labels)), None)
    is_categorical = all(part.is_categorical or part.order == "natural" for part in parts)
    return column._replace(axes=parts[0].axes, is_categorical=is_categorical, parts=parts)
