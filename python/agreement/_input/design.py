"""The columns that describe a study's design: clusters, strata, groups and weights."""

from collections.abc import Mapping, Sequence
from typing import Any

from agreement import _core
from agreement._errors import InputError
from agreement._input import coding, roles, spelling
from agreement._input.column import Column
from agreement._input.containers import container_of, named_columns, unwrapped
from agreement._input.counts import numbers
from agreement._input.read import read


def columns_of(request: _core.Request, others: Sequence[Column]) -> dict[str, Column]:
    """Read those of these columns that a call has, and check that they align with the `others`."""
    design: dict[str, Column] = {}
    given = request.design
    for name in ("cluster", "strata", "by"):
        if name == "strata" and given.get(name, ...) is given.get("cluster"):
            design[name] = design["cluster"]._replace(name=name)
        elif name in given:
            design[name] = _labels(given[name], name, others)
    if "cluster" in design:
        spelling.check_clusters(design["cluster"])
    if "weights" in given:
        design["weights"] = numbers(read(given["weights"], "weights"), "pass numbers of 0 or more")
    roles.check_aligned([*others, *design.values()], request.axis)
    return design


def _labels(data: object, name: str, others: Sequence[Column]) -> Column:
    """Read one column of labels, a batch of them, or the columns that make up a compound label."""
    keys = _keys(data, name)
    if len(keys) > 1 and name != "by" and any(column.values.ndim > 1 for column in others):
        # Only a data frame that names the same datasets is surely a batch of labels.
        if all(column.names != [title for title, _ in keys] for column in others):
            raise InputError(
                f"{name} has {len(keys)} columns beside a batch, which may be one compound label "
                "or one for each dataset; pass list(zip(...)) of them for the first, or a NumPy "
                "array for the second"
            )
        keys = []
    if not keys:
        return _key(data, name, None)
    roles.check_aligned(parts := [_key(column, name, title) for title, column in keys])
    if _core.batch_shape(parts, 0):
        raise InputError(f"{name} holds a batch; pass single columns of labels")
    return coding.compound(parts) if len(parts) > 1 else parts[0]


def _keys(data: Any, name: str) -> list[tuple[object, object]]:
    """Return the names and columns of a compound label; none if the labels are one array."""
    if isinstance(data, (list, tuple)):
        if not (data and hasattr(data[0], "__array__") and getattr(data[0], "ndim", True)):
            return []
        # A list of arrays is a batch of clusters or strata, but `by` has no batches.
        are_keys = name == "by" or any(container_of(unwrapped(x).__class__) for x in data)
        return [(None, column) for column in data] if are_keys else []
    return list((data if isinstance(data, Mapping) else named_columns(data, name) or {}).items())


def _key(data: Any, name: str, title: object) -> Column:
    """Read labels so that the codes ascend with them, or follow the categories of groups."""
    column = read(data, name, compound=True)
    if column.is_categorical and name != "by" and not column.parts:
        column = coding.ascending(column)
    if getattr(data, "nlevels", 0) == len(column.parts) > 1:
        titled = zip(column.parts, data.names, strict=True)
        column = column._replace(parts=[part._replace(title=title) for part, title in titled])
    return column._replace(title=getattr(data, "name", None) if title is None else title)
