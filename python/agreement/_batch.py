"""Lays columns out as datasets for the core, and turns what it returns into results."""

import math
import warnings
from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any, TypeAlias, TypeVar

import numpy as np

from agreement import _core
from agreement._arrays import Array, unbroadcast
from agreement._columns import Column
from agreement._errors import InputError, UndefinedError, UndefinedWarning, generator, integer
from agreement._results import Result, Status

Shape: TypeAlias = tuple[int, ...]
R = TypeVar("R", bound=Result)

MAX_RESAMPLES = 5 * 10**8
_MORE_THAN_ANY_MEMORY = 2**40

# A simulation counts undefined replicates, so it turns off the warning about them.
warn_undefined = ContextVar("warn_undefined", default=True)

_STATUSES = tuple(Status)
# Filling a copy of these is quicker than growing a dict.
_BLANK_FIELDS = {name: dict.fromkeys(a + b) for name, (a, b) in _core.FIELDS.items()}


def arrange(columns: Sequence[Column], axis: int, fewest_rows: int) -> Shape:
    """Move each column's rows to its last axis, and return the shape of the batch."""
    dimensions, has_axes = 1, False
    for column in columns:
        if column.values.ndim != 1:
            dimensions = max(dimensions, column.values.ndim)
            if not column.values.ndim:
                raise InputError(f"{column.name} is a single value; pass one for each row")
        if column.axes:
            has_axes = True
    if not -dimensions <= axis < dimensions:
        raise InputError(f"axis is {axis}; pass one of the input's {dimensions} axes")
    if dimensions > 1:
        for column in columns:
            _move_rows_last(column, axis % dimensions - dimensions)
    first = columns[0]
    rows = first.values.shape[-1]
    for column in columns:
        if column.values.shape[-1] != rows:
            raise InputError(
                f"{column.name} has {column.values.shape[-1]} rows but {first.name} has {rows}; "
                f"pass columns of equal length{_axis_hint(dimensions, axis)}"
            )
    # Datasets of one row each are a column vector, taken the wrong way.
    if dimensions > 1 and rows == 1:
        fewest_rows = 2
    if not fewest_rows <= rows <= _core.MAX_ROWS:
        raise InputError(
            f"{first.name} has {rows} rows; pass from {fewest_rows} to {_core.MAX_ROWS}"
            f"{_axis_hint(dimensions, axis)}"
        )
    if has_axes:
        check_aligned(columns)
    return broadcast(columns, -1) if dimensions > 1 else ()


def _axis_hint(dimensions: int, axis: int) -> str:
    hint = f" (rows lie along axis={axis}; flatten a column vector, or choose another axis)"
    return hint if dimensions > 1 else ""


def _move_rows_last(column: Column, axis: int) -> None:
    if column.values.ndim == 1 or axis == -1:
        return
    if column.values.ndim < -axis:
        raise InputError(
            f"{column.name} has the shape {column.values.shape}, which lacks the axis of the rows; "
            "pass it 1-D or with as many axes as the others"
        )
    column.values, column.axes = np.moveaxis(column.values, axis, -1), column.axes[::-1]


def check_aligned(columns: Sequence[Column]) -> None:
    """Refuse pandas objects whose rows differ, which would otherwise be paired by position."""
    # Of two data frames, those of the datasets must match too.
    for axis in (1, 2):
        labelled = [(c.name, c.axes[-axis]) for c in columns if len(c.axes) >= axis]
        labelled = [(name, index) for name, index in labelled if index is not None]
        for name, index in labelled[1:]:
            if not index.equals(labelled[0][1]):
                raise InputError(
                    f"{name} and {labelled[0][0]} have different indexes; "
                    "align them, or pass arrays to pair them by position"
                )


def broadcast(columns: Sequence[Column], axes: int | None) -> Shape:
    """Return the shape that the columns' first `axes` broadcast to."""
    try:
        return np.broadcast_shapes(*(column.values.shape[:axes] for column in columns))
    except (ValueError, RuntimeError) as error:
        shapes = " and ".join(f"{column.name} {column.values.shape}" for column in columns)
        raise InputError(
            f"the datasets of {shapes} do not broadcast; match them, on at most 32 axes"
        ) from error


def lines(values: Array, shape: Shape) -> "_core.Lines":
    """Give the core a column's datasets, without repeating any that is shared."""
    if values.ndim == 1:
        return values
    own = unbroadcast(values, -1)
    matrix = own.reshape(math.prod(own.shape[:-1]), own.shape[-1])
    if len(matrix) in (1, math.prod(shape)):
        return matrix
    line_of = np.arange(len(matrix), dtype=np.uintp).reshape(own.shape[:-1])
    return matrix, np.broadcast_to(line_of, shape).ravel()


def plan(shape: Shape, n_resamples: Any, rng: Any, workers: Any) -> "_core.Plan":
    """Check the options that every measure has."""
    datasets, key = math.prod(shape) if shape else None, 0
    if datasets and datasets > _MORE_THAN_ANY_MEMORY:
        raise MemoryError(f"the results of {datasets} datasets do not fit; pass fewer at a time")
    if workers is not None:
        workers = min(integer(workers, "workers", 1), _core.MAX_ROWS)
    if n_resamples := integer(n_resamples, "n_resamples", 0):
        if n_resamples * (datasets or 1) > MAX_RESAMPLES:
            raise InputError(
                f"n_resamples is {n_resamples} for each of {datasets or 1} datasets; "
                f"ask for at most {MAX_RESAMPLES} in all"
            )
        key = int(generator(rng).integers(2**64, dtype=np.uint64))
    return datasets, n_resamples, key, workers


def result(
    kind: type[R], returned: "_core.Returned", index: int, shape: Shape, labels: Array | None
) -> R:
    """Make the result of one indicator. A frozen dataclass's own `__init__` is too slow for it."""
    reals, counts, extras = returned
    real_names, count_names = _core.FIELDS[kind._measure]
    if index:
        reals, counts = reals[index * len(real_names) :], counts[index * len(count_names) :]
    if shape:
        reals, counts = (sheet.reshape(len(sheet), *shape) for sheet in (reals, counts))
    fields: dict[str, Any] = _BLANK_FIELDS[kind._measure].copy()
    fields.update(zip(real_names, reals))  # noqa: B905
    fields.update(zip(count_names, counts))  # noqa: B905
    made = object.__new__(kind)
    object.__setattr__(made, "__dict__", fields)
    if not shape:
        fields["status"] = _STATUSES[fields["status"]]
    if labels is not None:
        fields["n_clusters"] = fields["_units"]
        fields["cluster_labels"] = labels[extras.get("used_labels", slice(0))]
    if "resamples" in extras:
        sheet = extras["resamples"]
        fields["bootstrap_distribution"] = sheet[index].reshape(*shape, sheet.shape[-1])
    return made


def by_unit(extras: dict[str, Any], line: int, shape: Shape) -> Array:
    """Return one line of values by row, or by the cluster labels in use."""
    if "by_unit" not in extras:
        return np.empty((*shape, 0))
    values: Array = extras["by_unit"][line]
    if "used_labels" in extras and not extras["used_labels"].all():
        values = values[:, extras["used_labels"]]
    return values.reshape(*shape, values.shape[-1])


def has_gaps(made: Result) -> bool:
    """Tell whether any dataset lacks an estimate or a standard error."""
    status = made.status
    return bool((status if type(status) is Status else status.max(initial=0)) > 1)


def report(made: Result, why_undefined: str, why_no_se: str, stacklevel: int) -> None:
    """Raise for a single undefined dataset; otherwise warn, once."""
    if made.status is Status.UNDEFINED:
        raise UndefinedError(f"{made._name} is undefined: {why_undefined}")
    sentences = []
    for status, what, why in (
        (Status.UNDEFINED, "is undefined", why_undefined),
        (Status.NO_SE, "has no standard error", why_no_se),
    ):
        if count := np.count_nonzero(made.status == status):
            where = f" in {count} of {made.status.size} datasets" if np.ndim(made.status) else ""
            sentences.append(f"{made._name} {what}{where}: {why}")
    if warn_undefined.get():
        warnings.warn(". ".join(sentences), UndefinedWarning, stacklevel=stacklevel + 1)
