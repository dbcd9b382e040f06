"""One argument, as numbers or as codes into labels. A missing value is always NaN."""

import numbers
import sys
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from agreement._input.arrays import listed, objects, recode
from agreement._types import Array

# That of the values themselves, one that the user declared for the labels, or none.
Order: TypeAlias = Literal["natural", "declared"] | None


class Column(NamedTuple):
    """Numbers, or codes into `labels`.

    `axes` are the pandas labels along each axis, and `names` those of a data frame's columns.
    """

    name: str
    values: Array
    labels: Array | None = None
    order: Order = "natural"
    axes: Sequence[Any] = ()
    names: Sequence[object] | None = None

    def label_list(self) -> list[Any]:
        """Return the labels; none for numbers."""
        return [] if self.labels is None else listed(self.labels)

    def decoded(self) -> Array:
        """Return the values or labels as objects, with None for a missing label."""
        if self.labels is None:
            return self.values.astype(object)
        codes = np.nan_to_num(self.values, nan=len(self.labels)).astype(np.intp)
        return objects([*self.label_list(), None])[codes, ...]

    def labels_of(self, values: Array) -> Array:
        """Return what some of the column's values stand for."""
        return values if self.labels is None else self.labels[values.astype(np.intp)]

    def ascending(self) -> "Column":
        """Put the labels in ascending order; by type and text, if they cannot be compared."""
        if self.labels is None or self.order == "natural":
            return self
        labels = self.label_list()
        try:
            order = sorted(range(len(labels)), key=labels.__getitem__)
        except TypeError:
            keys = [(type(label).__name__, str(label)) for label in labels]
            order = sorted(range(len(labels)), key=keys.__getitem__)
        values = recode(self.values, np.argsort(order).tolist())
        return self._replace(values=values, labels=self.labels[order], order="natural")


def labelled(
    name: str, codes: Array, missing: Array | None, labels: list[Any], order: Order
) -> Column:
    """Make a column of codes, whose labels may repeat or stand for a missing value."""
    if missing is not None and missing.any():
        codes = np.where(missing, np.nan, codes)
    distinct = list(dict.fromkeys(label for label in labels if not _is_missing(label)))
    if not distinct and not order:
        return Column(name, np.broadcast_to(np.nan, codes.shape))
    if len(distinct) < len(labels):
        code_of = {label: code for code, label in enumerate(distinct)}
        codes = recode(codes, [code_of.get(label, np.nan) for label in labels])
    return Column(name, codes, objects(distinct), order)


def is_number(value: object) -> bool:
    """Tell a real number of any type. `Decimal` is a `Number` but neither real nor complex."""
    is_complex = isinstance(value, numbers.Complex) and not isinstance(value, numbers.Real)
    return isinstance(value, numbers.Number) and not (
        is_complex or isinstance(value, np.timedelta64)
    )


def _is_missing(label: object) -> bool:
    if isinstance(label, (str, bytes)):
        return not label.strip()
    if isinstance(label, tuple):
        return any(map(_is_missing, label))
    if label is None or label is getattr(sys.modules.get("pandas"), "NA", None):
        return True
    return bool(label != label)
