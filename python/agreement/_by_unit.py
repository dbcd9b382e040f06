"""Values by row or cluster, laid end to end so that they take memory in proportion to the rows.

They are a dict of arrays. `sizes` tells how many units each dataset has, `places` where each
cluster stands in `cluster_labels`, and every other entry has a value for each unit.
"""

from typing import Any, TypeAlias

import numpy as np

from agreement._input.arrays import factorize
from agreement._types import Array

ByUnit: TypeAlias = dict[str, Array]


def starts_of(sizes: Array) -> Array:
    """Return where each dataset's units start."""
    starts: Array = np.asarray(sizes.cumsum().reshape(sizes.shape) - sizes)
    return starts


def _offsets(sizes: Array) -> Array:
    """Return each unit's number within its dataset."""
    offsets: Array = np.arange(sizes.sum()) - starts_of(sizes).ravel().repeat(sizes.ravel())
    return offsets


def dense(by_unit: ByUnit, name: str, labels: Array | None, absent: float) -> Array:
    """Lay one entry along a last axis of the cluster `labels`, or of the rows."""
    sizes, values = by_unit["sizes"], by_unit[name]
    width = sizes.max(initial=0) if labels is None else len(labels)
    if values.size < sizes.size * width:
        places = _offsets(sizes) if labels is None else by_unit["places"]
        sheet = np.full((sizes.size, width), absent)
        sheet[np.arange(sizes.size).repeat(sizes.ravel()), places] = values
        values = sheet
    return values.reshape(*sizes.shape, width)


def taken(
    by_unit: ByUnit, starts: Array, labels: Array | None, index: Any
) -> tuple[ByUnit, Array | None]:
    """Return the units of some datasets, and the labels that they use."""
    sizes = np.asarray(by_unit["sizes"][index])
    units = np.repeat(starts[index], sizes.ravel()) + _offsets(sizes)
    part = {name: sizes if name == "sizes" else values[units] for name, values in by_unit.items()}
    if labels is None:
        return part, None
    part["places"], used = factorize(part["places"])
    return part, labels[used]
