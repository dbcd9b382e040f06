"""One argument, as numbers or as codes into labels. A missing value is always NaN."""

import numbers
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from agreement._input.arrays import listed, objects
from agreement._types import Array

# That of the values themselves, one that the user declared for the labels, or none.
Order: TypeAlias = Literal["natural", "declared"] | None


class Column(NamedTuple):
    """Numbers, or codes into `labels`, which ascend unless they are a categorical's."""

    name: str
    values: Array
    labels: Array | None = None
    order: Order = "natural"
    # The pandas labels along each axis, and the names of a data frame's columns.
    axes: Sequence[Any] = ()
    names: Sequence[object] | None = None
    # The type that the numbers had, if `values` do not show it.
    dtype: np.dtype[Any] | None = None
    # Gives times their zone or their library's type, which is too slow to do for all.
    restore: Callable[[Array], list[Any]] | None = None
    is_categorical: bool = False
    # The column's name in its data frame, and the columns that make up a compound label.
    title: object = None
    parts: Sequence[Any] = ()

    def label_list(self) -> list[Any]:
        """Return the labels; none for numbers."""
        return [] if self.labels is None else listed(self.labels_of(np.arange(len(self.labels))))

    def decoded(self) -> Array:
        """Return the values or labels as objects, with None for a missing label."""
        if self.labels is None:
            return self.values.astype(object)
        codes = np.nan_to_num(self.values, nan=len(self.labels)).astype(np.intp)
        return objects([*self.label_list(), None])[codes, ...]

    def labels_of(self, values: Array) -> Array:
        """Return what some of the column's values stand for."""
        if self.labels is None:
            return values if self.dtype is None else values.astype(self.dtype, copy=False)
        labels = self.labels[values.astype(np.intp, copy=False)]
        return labels if self.restore is None else objects(self.restore(labels))


def is_number(value: object) -> bool:
    """Tell a real number of any type. `Decimal` is a `Number` but neither real nor complex."""
    is_complex = isinstance(value, numbers.Complex) and not isinstance(value, numbers.Real)
    return isinstance(value, numbers.Number) and not (
        is_complex or isinstance(value, np.timedelta64)
    )
