"""Reads pandas, polars and pyarrow objects, without importing a library that is not in use."""

import importlib
import sys
from collections.abc import Callable
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from agreement._errors import InputError
from agreement._input.coding import from_array, from_categories, from_objects, from_text
from agreement._input.column import Column
from agreement._lazy import importing
from agreement._types import Array

# polars hands over so few strings sooner as a list than as bytes.
_FEW_STRINGS = 4000


class Container(NamedTuple):
    """How to read a kind of column, which has `read`, or of data frame, which has `columns`."""

    # The values, if they are one array as they stand.
    array: Callable[[Any], Array | None] = lambda _: None
    read: Callable[[Any, str], Column] | None = None
    columns: Callable[[Any], Any] | None = None
    has_axes: bool = False


def _pandas_array(column: Any) -> Array | None:
    return column.values if isinstance(column.dtype, np.dtype) else None


def _pandas_matrix(frame: Any) -> Array | None:
    is_one = len(dtypes := set(frame.dtypes.values)) == 1 and isinstance(dtypes.pop(), np.dtype)
    return frame.values if is_one and frame.columns.is_unique else None


def _pandas(column: Any, name: str) -> Column:
    pandas, array = sys.modules["pandas"], getattr(column, "array", column)
    if isinstance(array, pandas.arrays.ArrowExtensionArray):
        return _arrow(array.__arrow_array__(), name)
    if isinstance(array, pandas.Categorical):
        return from_categories(array.codes, array.categories.tolist(), name, array.ordered)
    if zone := getattr(array.dtype, "tz", None):
        return from_array(array.tz_convert(None).to_numpy(), None, name)._replace(
            restore=lambda times: list(pandas.to_datetime(times, utc=True).tz_convert(zone))
        )
    if (dtype := getattr(array.dtype, "numpy_dtype", None)) is not None and dtype.kind in "biuf":
        return from_array(array.to_numpy(dtype, na_value=0), array.isna(), name)
    return from_array(np.asarray(array), None, name)


@lru_cache(64)
def _is_polars_number(kind: Any) -> bool:
    # NumPy has no integers of 128 bits.
    return (kind.is_float() or kind.is_integer()) and "128" not in str(kind)


def _polars_array(series: Any) -> Array | None:
    is_plain = _is_polars_number(series.dtype.__class__) and not series.null_count()
    return series.to_numpy() if is_plain else None


def _polars_matrix(frame: Any) -> Array | None:
    if len(kinds := set(map(type, frame.dtypes))) != 1 or not _is_polars_number(*kinds):
        return None
    # A null turns integers into floats, which may merge some.
    values: Array = frame.to_numpy()
    return values if (values.dtype.kind == "f") == frame.dtypes[0].is_float() else None


def _polars(series: Any, name: str) -> Column:
    polars, dtype = sys.modules["polars"], series.dtype
    if isinstance(dtype, polars.Categorical):
        return _polars(series.cast(polars.String), name)._replace(is_categorical=True)
    if isinstance(dtype, polars.Enum):
        codes = series.to_physical()
        codes = codes.cast(int).fill_null(-1) if codes.null_count() else codes
        return from_categories(codes.to_numpy(), dtype.categories.to_list(), name, True)
    if isinstance(dtype, polars.String) and len(series) > _FEW_STRINGS:
        text = series.fill_null("").str
        offsets = np.r_[0, text.len_bytes().to_numpy()].cumsum(dtype=np.int64)
        # One string holds at most 4 GiB.
        if offsets[-1] < 2**32:
            return _packed(text.join("").cast(polars.Binary).item(), offsets, name)
    is_temporal = dtype.is_temporal()
    if not (is_temporal or isinstance(dtype, polars.Boolean) or _is_polars_number(dtype.__class__)):
        return from_objects(series.to_list(), name)
    values = series.to_physical().fill_null(strategy="zero").to_numpy()
    if is_temporal:
        unit = "D" if dtype == polars.Date else getattr(dtype, "time_unit", "ns")
        values = values.astype(f"{'m' if dtype == polars.Duration else 'M'}8[{unit}]")
    column = from_array(values, series.is_null().to_numpy(), name)

    def restore(times: Array) -> Any:
        labels = polars.Series(times.view(np.int64)).cast(dtype)
        text = "%T%.9f" if dtype == polars.Time else "%F %T%.9f%:z"
        return (labels.dt.to_string(text) if _are_too_fine(times) else labels).to_list()

    is_python = dtype in (polars.Date, polars.Time) or getattr(dtype, "time_zone", None)
    return column._replace(restore=restore) if is_python else column


def _are_too_fine(times: Array) -> bool:
    """Tell times that Python's types would round. Their labels are then text."""
    return times.dtype == "M8[ns]" and bool((times.view(np.int64) % 1000).any())


def _packed(text: Any, offsets: Array, name: str) -> Column:
    if (column := from_text((np.frombuffer(text or b"", np.uint8), offsets), name)) is None:
        raise InputError(f"{name} holds text that is no UTF-8; decode it anew")
    return column


def _arrow_array(column: Any) -> Array | None:
    is_number = str(column.type).rstrip("0123456789") in ("double", "float", "int", "uint")
    return column.to_numpy() if is_number and not column.null_count else None


@lru_cache(1)
def _pyarrow() -> Any:
    """Return the library, once it has imported what it would on first use."""
    with importing:
        importlib.import_module("pyarrow.compute").cast([0], "int64").to_numpy()
    return sys.modules["pyarrow"]


def _arrow(column: Any, name: str) -> Column:
    arrow, kind, types = _pyarrow(), column.type, _pyarrow().types
    column = arrow.chunked_array([column]) if isinstance(column, arrow.Array) else column
    if types.is_dictionary(kind) and kind.ordered:
        return _arrow_categories(column.chunks, name)
    if types.is_dictionary(kind):
        values = _arrow(column.cast(kind.value_type), name)
        return values._replace(is_categorical=values.order is None)
    if types.is_large_string(kind) or types.is_string(kind) or types.is_string_view(kind):
        column = column if types.is_large_string(kind) else column.cast("large_string")
        column = column.fill_null("") if column.null_count else column
        chunk = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        _, offsets, text = chunk.buffers()
        offsets = np.frombuffer(offsets or bytes(8), np.int64)[chunk.offset :]
        return _packed(text, offsets[: len(chunk) + 1], name)
    if types.is_boolean(kind) or types.is_integer(kind):
        values = column.fill_null(arrow.scalar(0).cast(kind)).to_numpy()
        return from_array(values, column.is_null().to_numpy(), name)
    if types.is_date(kind):
        days = from_array(column.to_numpy().astype("M8[D]"), None, name)
        return days._replace(restore=np.ndarray.tolist)
    if types.is_time64(kind) or getattr(kind, "tz", None):

        def restore(times: Array) -> Any:
            labels = arrow.array(times.view(np.int64)).cast(kind)
            return (labels.cast("string") if _are_too_fine(times) else labels).to_pylist()

        times = column.cast("int64").cast(arrow.timestamp(kind.unit)).to_numpy()
        return from_array(times, None, name)._replace(restore=restore)
    if types.is_floating(kind) or types.is_timestamp(kind) or types.is_duration(kind):
        return from_array(column.to_numpy(), None, name)
    return from_objects(column.to_pylist(), name)


def _arrow_categories(chunks: list[Any], name: str) -> Column:
    orders: list[list[Any]] = [chunk.dictionary.to_pylist() for chunk in chunks]
    whole, parts = max(orders, key=len, default=[]), [np.empty(0, np.intp)]
    place_of = {label: place for place, label in enumerate(whole)}
    for chunk, order in zip(chunks, orders, strict=True):
        places = [place_of.get(label, -1) for label in order]
        if -1 in places or places != sorted(places):
            raise InputError(f"{name} has chunks whose ordered labels differ; give all the same")
        parts.append(np.take([*places, -1], chunk.indices.cast("int64").fill_null(-1).to_numpy()))
    return from_categories(np.concatenate(parts), whole, name, True)


_ARROW_TABLE = Container(columns=lambda table: zip(table.schema.names, table.columns, strict=True))
_CONTAINERS = {
    "pandas": {
        "Series": Container(_pandas_array, _pandas, has_axes=True),
        "Index": Container(_pandas_array, _pandas),
        "api.extensions.ExtensionArray": Container(read=_pandas),
        "DataFrame": Container(_pandas_matrix, None, lambda frame: frame.items(), has_axes=True),
    },
    "polars": {
        "Series": Container(_polars_array, _polars),
        "DataFrame": Container(_polars_matrix, None, lambda frame: frame.to_dict().items()),
    },
    "pyarrow": dict.fromkeys(["Array", "ChunkedArray"], Container(_arrow_array, _arrow))
    | dict.fromkeys(["Table", "RecordBatch"], _ARROW_TABLE),
}


@lru_cache(256)
def container_of(kind: type) -> Container | None:
    """Return how to read a type of those libraries, even if not at all; None for any other."""
    for base in kind.__mro__:
        if (library := str(base.__module__).partition(".")[0]) in _CONTAINERS:
            module = _pyarrow() if library == "pyarrow" else sys.modules[library]
            for path, container in _CONTAINERS[library].items():
                if issubclass(kind, attrgetter(path)(module)):
                    return container
            return Container()
    return None


def unwrapped(data: Any) -> Any:
    """Return what a narwhals object wraps, and anything else as it is."""
    return data.to_native() if data.__class__.__module__.startswith("narwhals") else data


def named_columns(data: object, name: str) -> dict[Any, object] | None:
    """Return a data frame's columns by name, or None if it is no data frame."""
    container = container_of((frame := unwrapped(data)).__class__)
    if container is None or container.columns is None:
        return None
    columns = dict(container.columns(frame))
    if len(columns) < frame.shape[1] or (container.has_axes and not frame.columns.is_unique):
        raise InputError(f"{name} has columns of the same name; rename them")
    return columns
