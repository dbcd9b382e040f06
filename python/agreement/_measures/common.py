"""What the results of every measure take from a call's columns."""

from collections.abc import Hashable, Mapping
from typing import Any

from agreement._core import Request
from agreement._input import Column
from agreement._input.arrays import typed
from agreement._types import Array, Key, Shape
from agreement._values import frozen


def design_fields(
    request: Request,
    design: Mapping[str, Column],
    fields: Mapping[str, Any],
    notes: Mapping[str, Any],
) -> dict[str, Any]:
    """Return the fields that name the clusters and the groups."""
    named: dict[str, Any] = {"_has_pseudovalues": request.pseudovalues}
    if clusters := design.get("cluster"):
        named["n_clusters"] = fields["_units"]
        named["cluster_labels"] = labels_of(clusters, notes["clusters"])
        named["_cluster_keys"] = _keys(clusters, lists_categories=False)
    if groups := design.get("by"):
        named["labels"] = labels_of(groups, notes["groups"])
        named["_group_keys"] = _keys(groups, lists_categories=True)
        named["_are_groups"] = True
    return named


def _keys(column: Column, *, lists_categories: bool) -> tuple[Key, ...]:
    """Describe the columns that make up a label."""
    keys = []
    for part in column.parts or [column]:
        held = part.values if part.labels is None else part.labels
        categories = part.label_list() if lists_categories and part.is_categorical else []
        keys.append(
            Key(
                # polars names a column without a name "".
                name=part.title if isinstance(part.title, Hashable) and str(part.title) else None,
                dtype=(held.dtype if part.dtype is None else part.dtype).str,
                categories=categories if part.is_categorical else None,
                is_ordered=part.order == "declared",
            )
        )
    return tuple(keys)


def labels_of(column: Column, values: Array) -> Array:
    """Return what some of a column's values stand for, as a result holds it."""
    is_plain = column.labels is None
    return frozen(column.labels_of(values.astype(column.values.dtype) if is_plain else values))


def datasets_of(frame: Column, axis: int, shape: Shape) -> Array | None:
    """Return the labels of a data frame's datasets, if they are those of a batch of this shape."""
    names = frame.names if axis in (0, -2) else list(frame.axes[0]) if frame.axes else None
    return frozen(typed(list(names))) if names is not None and shape == (len(names),) else None
