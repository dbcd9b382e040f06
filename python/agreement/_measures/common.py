"""What the results of every measure take from a call's design."""

from collections.abc import Hashable, Mapping
from typing import Any

from agreement._core import Request
from agreement._input import Column, roles
from agreement._types import Key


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
        named["cluster_labels"] = roles.labels_of(clusters, notes["clusters"])
        named["_cluster_keys"] = _keys(clusters, lists_categories=False)
    if groups := design.get("by"):
        named["labels"] = roles.labels_of(groups, notes["groups"])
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
