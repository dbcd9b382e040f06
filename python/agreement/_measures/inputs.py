"""The columns of a call, each in its role, and the refusal of what the core finds in them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from agreement._core import Request
from agreement._errors import InputError, shown
from agreement._input import design, roles
from agreement._input.arrays import first_place, unbroadcast
from agreement._input.column import Column, is_number
from agreement._input.read import read
from agreement._types import Array

_LABELS = ("cluster", "strata", "by")


class OrdinalInput(NamedTuple):
    """`declared` are the values that the outcome may hold, if the call names its levels."""

    indicators: list[Column]
    outcome: Column
    declared: Sequence[Any]
    design: dict[str, Column]

    def columns(self) -> list[Column]:
        """Return all of them."""
        return [*self.indicators, self.outcome, *self.design.values()]

    def bad_value(self, axis: int = -1) -> InputError:
        """Refuse the value that the core found to be missing, or no weight."""
        if "weights" in self.design:
            values = unbroadcast(self.design["weights"].values)
            if (is_bad := (values < 0) | np.isinf(values)).any():
                place = first_place(is_bad, axis if values.ndim > 1 else 0)
                return InputError(
                    f"weights holds {values[is_bad][0]} at {place}; pass finite numbers of "
                    "0 or more"
                )
        return missing_error(self.columns(), axis)

    def check_levels(self, met: Array) -> None:
        """Refuse the numbers that the core met in the outcome, if any is no declared level."""
        if self.declared and self.outcome.labels is None:
            roles.check_levels_met(self.outcome, met, self.declared)


def read_ordinal(
    indicators: Mapping[str, object], outcome: object, request: Request
) -> OrdinalInput:
    """Read the indicators, which are given by their names in messages, and all else."""
    columns = [roles.ordered(read(data, name)) for name, data in indicators.items()]
    levels, declared = roles.outcome(outcome, request.levels, request.workers)
    return OrdinalInput(columns, levels, declared, design.columns_of(request, [*columns, levels]))


def as_numbers(column: Column, why: str) -> Column:
    """Return an indicator that must be numbers, and not only have an order."""
    if column.labels is None:
        return column
    labels = column.label_list()
    if column.order == "declared" or not all(
        is_number(label) and not 1e308 < abs(label) < np.inf for label in labels
    ):
        raise InputError(
            f"{column.name} holds {shown(labels)}, {why}; pass numbers, such as its codes"
        )
    return Column(column.name, column.decoded().astype(float))


def count_missing(columns: Sequence[Column]) -> dict[str, int]:
    """Count the missing values of each column that has any."""
    floats = (column for column in columns if column.values.dtype.kind == "f")
    counts = {column.name: int(np.isnan(unbroadcast(column.values)).sum()) for column in floats}
    return {name: count for name, count in counts.items() if count}


def missing_error(
    columns: Sequence[Column],
    axis: int = -1,
    remedy: str = "pass nan_policy='omit' to drop such rows",
) -> InputError:
    """Refuse the first missing value."""
    axes = max(column.values.ndim for column in columns)
    for column in columns:
        if (missing := np.isnan(unbroadcast(column.values))).any():
            if column.name in _LABELS and not missing.flat[0] and _heads_blocks(column.values):
                remedy = f"fill it down if a label stands on its first row only, or else {remedy}"
            place = first_place(missing, axis % axes - axes)
            return InputError(f"{column.name} is missing at {place}; {remedy}")
    return InputError(f"a value was missing, and has since been overwritten; {remedy}")


def _heads_blocks(values: Array) -> bool:
    """Tell whether no label stands on two rows in turn."""
    return not (values[..., 1:] == values[..., :-1]).any()
