"""The raters of a call, from any of the forms in which they can be passed."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from agreement._errors import InputError
from agreement._input import Column, counts, named_columns, read

MARK_REMEDY = "pass True or 1 where the rater reported the finding, else False or 0"


class Panel(NamedTuple):
    """The raters' marks, their names if all have one, and the marks of a rater set against them."""

    marks: list[Column]
    names: tuple[Hashable, ...] | None
    against: Column | None


def read_panel(given: Sequence[Any], against: Any) -> Panel:
    """Read one column or batch for each rater, or one data frame or mapping of them all."""
    table = None
    if len(given) == 1:
        table = given[0] if isinstance(given[0], Mapping) else named_columns(given[0], "first")
    if table is None:
        arguments = ["first", "second", *(f"others[{at}]" for at in range(len(given) - 2))]
        names = [getattr(data, "name", None) for data in given]
    else:
        arguments = [f"first[{name!r}]" for name in table]
        names, given = list(table), list(table.values())
    marks = list(map(_marks, given, arguments))
    if len(given) + (against is not None) < 2:
        raise InputError(
            "first holds fewer than two raters; pass second too, or a data frame or dict with a "
            "column for each rater"
        )
    outside = None if against is None else _marks(against, "against")
    if outside is not None and (name := getattr(against, "name", None)) in names:
        inside = marks[names.index(name)]
        if name is not None and np.array_equal(inside.values, outside.values, equal_nan=True):
            raise InputError(f"against is also in the panel, as {inside.name}; leave it out there")
    are_named = None not in names and len(set(names)) == len(names)
    return Panel(marks, tuple(names) if are_named else None, outside)


def _marks(data: object, name: str) -> Column:
    return counts.numbers(read(data, name), MARK_REMEDY, 1)
