"""What a column must be to serve as an indicator or an outcome, and beside others."""

import enum
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, cast

import numpy as np

from agreement._core import integer
from agreement._errors import InputError, shown
from agreement._input import spelling
from agreement._input.arrays import (
    factorize,
    first_place,
    listed,
    objects,
    recode,
    unbroadcast,
)
from agreement._input.column import Column, is_number
from agreement._input.read import read
from agreement._times import comparable
from agreement._types import Array


def ordered(column: Column, remedy: str = "pass numbers or an ordered categorical") -> Column:
    """Return a column that must have an order of its own."""
    if column.order is None:
        spelling.check_no_numbers_as_text(column)
        held = shown(sorted(column.label_list(), key=is_number))
        raise InputError(f"{column.name} has labels without a declared order ({held}); {remedy}")
    if column.order == "declared":
        spelling.check_declared_order(column)
    return column


def check_aligned(columns: Sequence[Column], axis: int = -1) -> None:
    """Refuse pandas objects whose rows differ, which would otherwise be paired by position."""
    if len(columns := [column for column in columns if column.axes]) < 2:
        return
    step = 1 if integer(axis, "axis", -64) in (0, -2) else -1
    indexes = [(column.name, column.axes[::step]) for column in columns]
    # First the rows. Of two data frames, the datasets must match too.
    for at in (0, 1):
        labelled = [
            (name, axes[at]) for name, axes in indexes if at < len(axes) and axes[at] is not None
        ]
        for name, index in labelled[1:]:
            if index is labelled[0][1] or index.equals(labelled[0][1]):
                continue
            remedy = "align them, or pass arrays to pair them by position"
            if step < 0 and all(
                column.axes[0] is not None and column.axes[0].equals(columns[0].axes[0])
                for column in columns
            ):
                remedy = "pass axis=0 if each column of the data frame is a dataset"
            raise InputError(f"{name} and {labelled[0][0]} have different indexes; {remedy}")


def outcome(data: object, levels: object, workers: int | None) -> tuple[Column, Sequence[Any]]:
    """Return the outcome ascending with its levels, and the values that it may then hold."""
    column = read(data, "outcome")
    if levels is None:
        ordered(column, "pass levels=[lowest, ..., highest], or numbers")
        return column, range(len(column.label_list())) if column.order == "declared" else ()
    is_listed = isinstance(levels, (list, tuple, enum.EnumType))
    given = read(objects(list(cast(Any, levels))) if is_listed else levels, "levels")
    is_float32 = column.labels is None and column.values.dtype == np.float32
    if is_float32 and given.labels is None and given.values.dtype == np.float64:
        # Written as 0.1, a level means the float32 nearest to that.
        with np.errstate(all="ignore"):
            given = given._replace(values=given.values.astype(np.float32))
    order: list[Any] = given.decoded().tolist() if given.values.ndim == 1 else []
    if not order or np.isnan(given.values).any() or len(set(given.values)) < len(order):
        raise InputError(f"levels is {levels!r}; list each level once, from lowest to highest")
    if given.order == "declared" and (np.diff(ordered(given).values.astype(np.intp)) < 0).any():
        raise InputError(
            f"levels is {shown(order)}, which contradicts the order of its own categories; leave "
            "levels out, or pass a plain list from lowest to highest"
        )
    if column.labels is None:
        if given.labels is None and all(low < high for low, high in pairwise(order)):
            # The core reports the levels that it meets, which saves a pass to look for strays.
            return column, order
        codes, distinct = factorize(column.values, workers)
        column = column._replace(values=codes, labels=column.labels_of(distinct))
    place_of = {comparable(level): place for place, level in enumerate(order)}
    places = [place_of.get(comparable(label), -1) for label in column.label_list()]
    if -1 in places:
        check_levels_met(column, factorize(column.values, workers)[1], order)
    labels = given.labels_of(given.values)
    column = Column(column.name, recode(column.values, places), labels, "declared", column.axes)
    return column, range(len(order))


def check_levels_met(outcome: Column, met: Array, declared: Sequence[object]) -> None:
    """Refuse an outcome if any of the values that were `met` is beyond its declared levels."""
    known, levels = set(map(comparable, declared)), listed(outcome.labels_of(met))
    if strays := [at for at, level in enumerate(levels) if comparable(level) not in known]:
        place = first_place(unbroadcast(outcome.values) == met[strays[0]])
        raise InputError(
            f"outcome holds {shown([levels[at] for at in strays])}, which "
            f"levels=[{shown(declared)}] lacks; correct the outcome, from {place}, or add to "
            "levels="
        )
