"""Makes data frames, with labels in their own type wherever the library has one for them."""

import datetime
import decimal
import importlib
from typing import Any, NamedTuple, get_args

import numpy as np

from agreement._core import choice
from agreement._input.arrays import objects, typed
from agreement._lazy import importing
from agreement._times import ATTOSECONDS, Time, comparable
from agreement._types import Array, Backend
from agreement._values import name_text

# What polars and pyarrow hold, besides NumPy's numbers and times.
_HELD = (str, bytes, decimal.Decimal, datetime.date, datetime.time)


class Labels(NamedTuple):
    """A column of a frame: labels, each row's code, and what is known of their type."""

    labels: list[Any]
    codes: Array
    dtype: str = "O"
    categories: list[Any] | None = None
    is_ordered: bool = False


def frame(columns: dict[Any, Any], backend: Backend) -> Any:
    """Make a data frame of arrays, and of tuples that are `Labels`."""
    choice(backend, "backend", get_args(Backend))
    with importing:
        try:
            library = importlib.import_module(backend)
        except ModuleNotFoundError as error:
            error.add_note(f"backend is {backend!r}; install {backend}, or pass another backend")
            raise
        write = {"pandas": _pandas, "polars": _polars, "pyarrow": _arrow}[backend]
        written = {
            name if backend == "pandas" else str(name): (
                write(library, Labels(*column)) if isinstance(column, tuple) else column
            )
            for name, column in columns.items()
        }
        return (library.table if backend == "pyarrow" else library.DataFrame)(written)


def _as_array(column: Labels, units: list[str]) -> tuple[Array, Any]:
    """Return the labels in a NumPy type if they have one, and their time zone if they have one.

    Times take the first of the `units` that is as fine as theirs was, and as they need.
    """
    labels, dtype = column.labels, np.dtype(column.dtype)
    array = typed(labels)
    if array.dtype.kind in "biuf":
        return array.astype(dtype) if dtype.kind in "biuf" else array, None
    if not labels or type(comparable(labels[0])) is not Time:
        return array, None
    times = list(map(comparable, labels))
    kinds = {time.kind if type(time) is Time else None for time in times}
    zones = [getattr(label, "tzinfo", None) for label in labels]
    # pytz has an object for each offset of a zone, and dateutil's cannot be hashed.
    zones = [getattr(zone, "zone", None) or zone for zone in zones]
    if len(kinds) > 1 or zones.count(zones[0]) < len(zones):
        return array, None
    dtype = dtype if dtype.kind in "mM" else np.dtype(getattr(labels[0], "dtype", "M8[us]"))
    unit = np.datetime_data(dtype)[0]
    if {*map(type, labels)} == {datetime.date} or (dtype.kind == "M" and unit in "YMWD"):
        return objects(np.array(labels, "M8[D]").tolist()), None
    finest = ATTOSECONDS.get(unit, ATTOSECONDS["s"])
    for unit in units:
        ticks, rests = zip(*(divmod(t.attoseconds, ATTOSECONDS[unit]) for t in times), strict=True)
        if ATTOSECONDS[unit] <= finest and not any(rests) and max(map(abs, ticks)) < 2**63:
            kind = "m" if "durations" in kinds else "M"
            return np.array(ticks, np.int64).view(f"{kind}8[{unit}]"), zones[0]
    return objects(labels), None


def _pandas(pandas: Any, column: Labels) -> Any:
    if column.categories:
        categories = pandas.Index(column.categories, tupleize_cols=False)
        codes = categories.get_indexer(objects(column.labels))[column.codes]
        return pandas.Categorical.from_codes(codes, categories, column.is_ordered)
    array, zone = _as_array(column, ["s", "ms", "us", "ns"])
    series = pandas.Series(array).infer_objects()
    series = series if zone is None else series.dt.tz_localize("UTC").dt.tz_convert(zone)
    return series.take(column.codes).reset_index(drop=True)


def _portable(column: Labels, units: list[str]) -> tuple[Any, str | None]:
    """Return an array or a list that polars and pyarrow hold, and the name of its time zone.

    Tuples, intervals and other objects become text, and so do labels of several types.
    """
    array, zone = _as_array(column, units)
    if zone is None and array.dtype != object:
        return array, None
    if zone is not None:
        name = zone if isinstance(zone, str) else getattr(zone, "key", None)
        offsets = {label.strftime("%z") for label in column.labels}
        if name or len(offsets) == 1:
            offset = offsets.pop()
            return array, name or ("UTC" if offset == "+0000" else f"{offset[:3]}:{offset[3:5]}")
    labels = array.tolist() if zone is None else column.labels
    kinds = set(map(type, labels))
    is_held = len(kinds) == 1 and kinds <= set(_HELD) and not getattr(labels[0], "tzinfo", None)
    return labels if is_held else list(map(_text, column.labels)), None


def _text(label: object) -> str:
    return str.__str__(label) if isinstance(label, str) else name_text(label)


def _polars(polars: Any, column: Labels) -> Any:
    values, zone = _portable(column, ["ms", "us", "ns"])
    try:
        series = polars.Series(values, dtype=None if len(values) else polars.String)
        series = series.dt.replace_time_zone("UTC").dt.convert_time_zone(zone) if zone else series
    except (polars.exceptions.PolarsError, OverflowError, RuntimeError, TypeError, ValueError):
        # Such as an offset of five and a half hours, for which polars has no zone.
        series = polars.Series(list(map(_text, column.labels)))
    if column.categories and series.dtype == polars.String:
        categories = list(dict.fromkeys(map(_text, column.categories)))
        series = series.cast(polars.Enum(categories) if column.is_ordered else polars.Categorical)
    return series.gather(column.codes)


def _arrow(arrow: Any, column: Labels) -> Any:
    values, zone = _portable(column, ["s", "ms", "us", "ns"])
    try:
        array = arrow.array(values, None if len(values) else "string")
    except (arrow.ArrowException, TypeError):
        array = arrow.array(list(map(_text, column.labels)))
    array = array.cast(arrow.timestamp(array.type.unit, zone)) if zone else array
    if column.categories and column.is_ordered:
        categories, _ = _portable(Labels(column.categories, column.codes), ["us", "ns"])
        codes = np.array(list(map(column.categories.index, column.labels)), np.int32)
        array = arrow.DictionaryArray.from_arrays(codes, categories, ordered=True)
    return array.take(column.codes)
