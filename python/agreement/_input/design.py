"""The columns that describe a study's design: clusters, strata, groups and weights."""

from collections.abc import Sequence

import numpy as np

from agreement import _core
from agreement._errors import InputError
from agreement._input import labels, roles
from agreement._input.arrays import factorize, first_place, listed, objects, unbroadcast
from agreement._input.column import Column
from agreement._input.counts import numbers
from agreement._input.read import is_from_frame_library, named_columns, read


def columns_of(request: _core.Request, others: Sequence[Column]) -> dict[str, Column]:
    """Read those of these columns that a call has, and check that they align with the `others`."""
    design: dict[str, Column] = {}
    given = request.design
    for name in ("cluster", "strata", "by"):
        if (data := given.get(name)) is None:
            continue
        if name == "strata" and data is given.get("cluster"):
            design[name] = design["cluster"]._replace(name=name)
            continue
        # Beside a batch, a data frame is a batch of labels too.
        is_single = all(column.values.ndim == 1 for column in others)
        design[name] = read_labels(data, name, _parts(data, name) if is_single else None)
    if given.get("weights") is not None:
        design["weights"] = numbers(read(given["weights"], "weights"), "pass numbers of 0 or more")
    roles.check_aligned([*others, *design.values()], request.axis)
    return design


def _parts(data: object, name: str) -> list[object]:
    """Return the columns of a compound label; none if the labels are one column, or a batch."""
    if isinstance(data, (list, tuple)) and data:
        # A list of arrays is a batch of clusters or strata, but `by` has no batches.
        is_column = name == "by" and hasattr(data[0], "__array__") and np.ndim(data[0])
        return list(data) if is_column or all(map(_is_series, data)) else []
    return list((named_columns(data, name) or {}).values())


def _is_boolean(data: object) -> bool:
    if isinstance(data, (list, tuple)):
        return bool(data) and all(isinstance(item, (bool, np.bool_)) for item in data)
    return str(getattr(data, "dtype", getattr(data, "type", ""))).lower().startswith("bool")


def _is_series(data: object) -> bool:
    return is_from_frame_library(data) and hasattr(data, "__len__")


def read_labels(data: object, name: str, parts: Sequence[object] | None = None) -> Column:
    """Read labels so that the values ascend with them, or follow the categories of groups."""
    if parts:
        return _compound([read_labels(part, name) for part in parts])
    column = read(data, name, compound=True)
    if name == "by" and column.labels is None and _is_boolean(data):
        return column._replace(labels=objects([False, True]))
    labels.check_distinct(column, are_units=name != "by")
    is_categorical = column.order == "declared" or str(getattr(data, "dtype", "")) == "category"
    return column if name == "by" and is_categorical else column.ascending()


def _compound(parts: list[Column]) -> Column:
    """Make one label, a tuple, of each row's parts."""
    roles.check_aligned(parts)
    if _core.batch_shape(parts, 0):
        raise InputError(f"{parts[0].name} holds a batch; pass single columns of labels")
    if len(parts) == 1:
        return parts[0]
    codes = np.zeros(len(parts[0].values), np.int64)
    is_missing = np.zeros(len(codes), bool)
    for part in parts:
        own, distinct = factorize(part.values)
        is_missing |= np.isnan(own)
        codes, combined = factorize(
            codes * np.int64(len(distinct)) + np.nan_to_num(own).astype(np.int64)
        )
    rows = np.full(len(combined), -1)
    rows[codes[~is_missing]] = np.flatnonzero(~is_missing)
    tuples = np.empty(len(rows), object)
    found = zip(
        *(listed(part.labels_of(part.values[rows[rows >= 0]])) for part in parts), strict=True
    )
    tuples[rows >= 0] = objects(list(found))
    values = np.where(is_missing, np.nan, codes) if is_missing.any() else codes
    return Column(parts[0].name, values, tuples, axes=parts[0].axes)


def bad_value(columns: Sequence[Column], axis: int = -1) -> InputError:
    """Refuse the value that the core found to be missing, or no weight."""
    for weights in (column for column in columns if column.name == "weights"):
        values = unbroadcast(weights.values)
        if (is_bad := (values < 0) | np.isinf(values)).any():
            place = first_place(is_bad, axis if values.ndim > 1 else 0)
            return InputError(
                f"weights holds {values[is_bad][0]} at {place}; pass finite numbers of 0 or more"
            )
    return roles.missing_error(columns, axis)
