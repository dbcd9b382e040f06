"""Results as plain columns, and the data frames that are made of them."""

from typing import Any, TypeAlias

from agreement._inference.summary import Status
from agreement._lazy import frames, importing
from agreement._types import Array, Backend

# Columns by name. Those of labels are a pair: the labels, and each row's code.
Rows: TypeAlias = dict[str, Any]

STATUS_NAMES = [status.name for status in Status]


def rows_of(columns: dict[str, Array]) -> Rows:
    """Return the columns of some results, with their statuses by name."""
    return columns | {"status": (STATUS_NAMES, columns["status"])}


def frame(rows: Rows, backend: Backend) -> Any:
    """Return the rows as a data frame."""
    with importing:
        return frames.frame_of(rows, backend)
