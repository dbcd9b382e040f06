"""What the results of every measure take from a call's design."""

from collections.abc import Mapping
from typing import Any

from agreement._core import Request
from agreement._input import Column, roles


def design_fields(
    request: Request,
    design: Mapping[str, Column],
    fields: Mapping[str, Any],
    notes: Mapping[str, Any],
) -> dict[str, Any]:
    """Return the fields that name the clusters and the groups."""
    own: dict[str, Any] = {"_has_pseudovalues": request.pseudovalues}
    if "cluster" in design:
        own["n_clusters"] = fields["_units"]
        own["cluster_labels"] = roles.labels_of(design["cluster"], notes["clusters"])
    if "by" in design:
        own |= {"labels": roles.labels_of(design["by"], notes["groups"]), "_are_groups": True}
    return own
