"""Results as plain columns, and the data frames that are made of them."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from agreement._frames import Labels, frame
from agreement._inference.summary import Status
from agreement._input.arrays import listed
from agreement._types import Array, Key

__all__ = ["STATUS_NAMES", "Rows", "frame", "labelled", "rows_of"]

# Columns by name. Those of labels are a pair, the labels and each row's code, or `Labels`.
Rows: TypeAlias = dict[Any, Any]

STATUS_NAMES = [status.name for status in Status]


def rows_of(columns: dict[str, Array]) -> Rows:
    """Return the columns of some results, with their statuses by name."""
    return columns | {"status": (STATUS_NAMES, columns["status"])}


def labelled(rows: Rows, heading: str, labels: Array, codes: Array, keys: Sequence[Key]) -> Rows:
    """Put in front a column of the datasets' labels, and one for each of their named keys."""
    items = listed(labels.ravel())
    columns: Rows = {heading: Labels(items, codes, keys[0]["dtype"] if len(keys) == 1 else "O")}
    for place, key in enumerate(keys):
        if (name := key["name"]) is None:
            continue
        if len(keys) > 1 or name != heading:
            while name in rows or name in columns:
                name = f"{name}_key"
        parts = [item[place] for item in items] if len(keys) > 1 else items
        columns[name] = Labels(parts, codes, key["dtype"], key["categories"], key["is_ordered"])
    return columns | rows
