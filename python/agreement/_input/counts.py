"""What a column must be to serve as counts, or as a table of them."""

from typing import Any

import numpy as np

from agreement import _core
from agreement._errors import InputError, shown
from agreement._input.arrays import first_place, unbroadcast
from agreement._input.column import Column, is_number
from agreement._input.read import read
from agreement._input.roles import ordered
from agreement._input.spelling import check_no_numbers_as_text
from agreement._types import Array


def numbers(column: Column, remedy: str, most: float = np.inf) -> Column:
    """Return a column that must hold plain numbers."""
    if column.labels is None:
        return column
    check_no_numbers_as_text(column)
    odd = [
        x
        for x in column.label_list()
        if not (is_number(x) and abs(x) <= min(most, 1e308) and (most == np.inf or x == int(x)))
    ]
    if not odd:
        return Column(column.name, column.decoded().astype(float), axes=column.axes)
    raise InputError(f"{column.name} holds {shown(odd or column.label_list())}; {remedy}")


def check_whole(column: Column, most: int, remedy: str, *, may_be_missing: bool = False) -> None:
    """Refuse any of a column's numbers that is not whole and from 0 to `most`."""
    values = unbroadcast(column.values)
    if values.dtype.kind != "f" and (
        not values.size or 0 <= values.min().item() <= values.max().item() <= most
    ):
        return
    is_odd = (values < 0) | (values > np.uint64(most)) | (values != np.floor(values))
    if (is_odd := is_odd & (values == values) if may_be_missing else is_odd).any():
        odd = values[is_odd][:1].tolist()
        named = "a missing value" if np.isnan(odd).any() else shown(odd)
        place = f" at {first_place(is_odd)}" if values.size > 1 else ""
        raise InputError(f"{column.name} holds {named}{place}; {remedy}")


def counts(column: Column, most: int) -> Array:
    """Return a column of counts as 64-bit integers."""
    remedy = f"pass whole numbers from 0 to {most}"
    check_whole(column := numbers(column, remedy, most), most, remedy)
    values = column.values
    if values.dtype == np.int64:
        return values
    return np.broadcast_to(unbroadcast(values).astype(np.int64), values.shape)


def table(data: object) -> tuple[Array, list[Array | None]]:
    """Return tables with both axes ascending, and the labels along each if it has any."""
    column = read(data, "counts")
    shape = column.values.shape
    if len(shape) < 2 or not 0 < shape[-2] * shape[-1] <= _core.MAX_ROWS:
        raise InputError(
            f"counts has the shape {shape}; pass a table of 1 to {_core.MAX_ROWS} cells "
            "in the last two axes"
        )
    if column.names is not None and not column.axes:
        raise InputError(
            "counts is a data frame whose column names are text, which has no order; "
            "put the counts in ascending order along both axes and pass an array"
        )
    values = counts(column, _core.MAX_ROWS)
    if any(_ends_in_totals(values.swapaxes(0, at), index) for at, index in enumerate(column.axes)):
        raise InputError(
            "counts ends in a row or column of totals, as margins=True adds; drop the totals"
        )
    labels: list[Array | None] = [None, None]
    for axis, index in enumerate(column.axes):
        if index is not None:
            places, levels = _places(index)
            labels[axis] = levels
            spread = np.zeros((len(levels), values.shape[1 - axis]), np.int64)
            spread[places] = values.swapaxes(0, axis)
            values = spread.swapaxes(0, axis)
    return values, labels


def _ends_in_totals(rows: Array, index: Any) -> bool:
    is_named = index is not None and index.dtype != "category" and isinstance(index[-1], str)
    return is_named and len(rows) > 2 and np.array_equal(rows[-1], rows[:-1].sum(axis=0))


def _places(index: object) -> tuple[Array, Array]:
    """Return where a table's rows belong among its labels, which include unused categories."""
    axis = read(index, "counts")
    labels, is_declared = axis.decoded(), axis.order == "declared"
    axis = ordered(axis) if is_declared else read(labels, "counts")
    ranks = np.sort(axis.values) if is_declared else axis.values
    if not (axis.order and (ranks[:-1] < ranks[1:]).all() and (ranks == ranks).all()):
        raise InputError(
            f"counts has the labels {shown(sorted(labels.tolist(), key=is_number))}, which are not "
            "ascending numbers or ordered categories; tabulate ordered categoricals, or order it "
            "and pass an array"
        )
    if is_declared and axis.labels is not None:
        return axis.values, axis.labels
    return np.arange(len(labels)), labels
