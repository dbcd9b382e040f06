"""Unpacks and makes pandas, polars and pyarrow objects. Imported only when one is needed."""

import datetime
from typing import Any, NamedTuple, get_args

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.stable.v2 import dependencies

from agreement._core import choice
from agreement._errors import InputError
from agreement._types import Array, Backend
from agreement._values import name_text

_PLAIN_LABELS = (str, int, float, datetime.date, datetime.time, datetime.timedelta)


class Unpacked(NamedTuple):
    """Values, or codes into `labels`."""

    values: Array
    missing: Array | None = None
    labels: list[Any] | None = None
    ordered: bool = False


def unwrapped(data: Any) -> Any:
    """Return what a narwhals object wraps, and anything else as it is."""
    return nw.to_native(data, pass_through=True)


def columns_of(frame: Any, name: str) -> dict[Any, Any] | None:
    """Return a data frame's columns by name, or None if it is no data frame."""
    if (arrow := dependencies.get_pyarrow()) and isinstance(frame, arrow.RecordBatch):
        frame = arrow.table(frame)
    try:
        wrapped = nw.from_native(frame, eager_only=True, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise InputError(f"{name} has columns of the same name; rename them") from error
    if not isinstance(wrapped, nw.DataFrame):
        return None
    return {column: wrapped.get_column(column).to_native() for column in wrapped.columns}


def axes_of(data: Any) -> list[Any]:
    """Return the labels along each axis. Only pandas has any."""
    has_axes = dependencies.is_pandas_series(data) or dependencies.is_pandas_dataframe(data)
    return list(data.axes) if has_axes else []


def unpack(column: Any, name: str) -> Unpacked:
    """Unpack one column, without a copy where its library allows."""
    series = nw.from_native(_as_series(column), series_only=True, pass_through=True)
    if not isinstance(series, nw.Series):
        raise TypeError(f"{name} is a {type(column).__name__}; pass a column of values in memory")
    dtype, native = series.dtype, series.to_native()
    is_pandas = series.implementation.is_pandas()
    if is_pandas and isinstance(native.dtype, np.dtype):
        return Unpacked(native.to_numpy())
    if dtype in (nw.Categorical, nw.Enum, nw.String):
        if series.implementation.is_pyarrow():
            return _arrow_codes(native, name)
        return _pandas_codes(native) if is_pandas else _polars_codes(native)
    if dtype in (nw.Float32, nw.Float64) or (dtype in (nw.Datetime, nw.Duration) and not is_pandas):
        return Unpacked(series.to_numpy())
    if dtype == nw.Boolean or (dtype.is_integer() and dtype not in (nw.Int128, nw.UInt128)):
        if not series.null_count():
            return Unpacked(series.to_numpy())
        filled = series.fill_null(False if dtype == nw.Boolean else 0)
        return Unpacked(filled.to_numpy(), series.is_null().to_numpy())
    if dtype == nw.Time:
        # Python's times end at microseconds.
        ticks = (
            native.cast("time64[ns]").cast("int64")
            if series.implementation.is_pyarrow()
            else native.to_physical()
        )
        nanoseconds = ticks.fill_null(0).to_numpy()
        if (nanoseconds % 1000).any():
            return Unpacked(nanoseconds.view("m8[ns]"), series.is_null().to_numpy())
    return Unpacked(np.fromiter(series.to_list(), object, len(series)))


def _as_series(column: Any) -> Any:
    """Wrap the columns that narwhals does not take bare."""
    pandas, arrow = dependencies.get_pandas(), dependencies.get_pyarrow()
    if pandas and isinstance(column, pandas.Index):
        column = column.to_flat_index().array
    if pandas and isinstance(column, pandas.api.extensions.ExtensionArray):
        column = pandas.Series(column, copy=False)
    if pandas and isinstance(getattr(column, "dtype", None), pandas.ArrowDtype):
        column = arrow.array(column)
    return arrow.chunked_array([column]) if arrow and isinstance(column, arrow.Array) else column


# narwhals has no way to reach a categorical's codes, and decoding its labels would cost far more
# than the measure.


def _pandas_codes(series: Any) -> Unpacked:
    if series.dtype == "category":
        codes, labels, ordered = series.array.codes, series.array.categories, series.array.ordered
    else:
        (codes, labels), ordered = series.factorize(), False
    return Unpacked(codes, codes < 0, labels.tolist(), ordered)


def _polars_codes(series: Any) -> Unpacked:
    enum = dependencies.get_polars().Enum
    ordered = isinstance(series.dtype, enum)
    if not ordered:
        series = series.cast(enum(series.unique().drop_nulls().cast(str)))
    missing = series.is_null().to_numpy() if series.has_nulls() else None
    codes = series.to_physical().fill_null(0).to_numpy()
    return Unpacked(codes, missing, series.dtype.categories.to_list(), ordered)


def _arrow_codes(chunks: Any, name: str) -> Unpacked:
    encoded = chunks.dictionary_encode()
    ordered, dictionary = encoded.type.ordered, None
    orders: list[list[Any]] = []
    codes, offset = [np.empty(0, np.int32)], 0
    for chunk in encoded.chunks:
        if dictionary is None or not chunk.dictionary.equals(dictionary):
            dictionary, offset = chunk.dictionary, sum(map(len, orders))
            orders.append(dictionary.to_pylist())
        codes.append(chunk.indices.fill_null(0).to_numpy().astype(np.int32) + offset)
    values, labels = np.concatenate(codes), [label for order in orders for label in order]
    if ordered and len(orders) > 1:
        whole = max(orders, key=len)
        if any(order != [label for label in whole if label in order] for order in orders):
            raise InputError(f"{name} has chunks whose ordered labels differ; give all the same")
        values = np.take([whole.index(label) for label in labels], values, mode="clip")
        labels = whole
    missing = encoded.is_null().to_numpy() if encoded.null_count else None
    return Unpacked(values, missing, labels, ordered)


def frame_of(columns: dict[str, Any], backend: Backend) -> Any:
    """Make a data frame in the library that `backend` names. A pair is labels and their codes."""
    choice(backend, "backend", get_args(Backend))

    def column(name: str, values: Any) -> Any:
        if not isinstance(values, tuple):
            return values
        labels, codes = values
        # Only pandas holds tuples, intervals and other objects, or labels of several types.
        if backend != "pandas" and (
            len(kinds := set(map(type, labels))) > 1
            or not all(issubclass(kind, _PLAIN_LABELS) for kind in kinds)
        ):
            labels = list(map(name_text, labels))
        return nw.new_series(name, labels, backend=backend)[codes]

    frame = nw.from_dict(
        {name: column(name, own) for name, own in columns.items()}, backend=backend
    )
    return nw.maybe_reset_index(frame).to_native()
