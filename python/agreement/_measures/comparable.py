"""Which results measure the same thing."""

from collections.abc import Mapping

import numpy as np

from agreement._errors import InputError, shown
from agreement._inference.difference import Difference
from agreement._inference.summary import Status
from agreement._input import arrays
from agreement._measures.bsa import BSAResult
from agreement._result import Result
from agreement._types import Array, Shape


def check_one_measure(results: Mapping[str, Result]) -> None:
    """Refuse results of different measures, or of BSA with different levels or rules for ties."""
    for name, result in results.items():
        if not isinstance(result, Result) or isinstance(result, Difference):
            raise TypeError(f"{name} is a {type(result).__name__}; pass the result of a measure")
    (first, one), *others = results.items()
    for second, other in others:
        if type(one) is not type(other):
            raise InputError(
                f"{first} is {one._name} but {second} is {other._name}; pass results of one measure"
            )
        if isinstance(one, BSAResult) and isinstance(other, BSAResult) and one.ties != other.ties:
            raise InputError(
                f"{first} has ties={one.ties!r} but {second} {other.ties!r}; use one rule for both"
            )
    defined = {
        name: result
        for name, result in results.items()
        if isinstance(result, BSAResult) and np.any(result.status != Status.UNDEFINED)
    }
    _check_levels(
        {name: int(np.max(result.n_levels)) for name, result in defined.items()}, "{} levels"
    )
    lists = {
        name: arrays.listed(result.levels)
        for name, result in defined.items()
        if result.levels is not None
    }
    _check_levels(lists, "the levels {}")


def shared_labels(results: Mapping[str, Result], shape: Shape) -> Array | None:
    """Return the labels of batches that are paired by position, and refuse any that differ."""
    labelled = {
        name: (result, arrays.listed(result.labels))
        for name, result in results.items()
        if result.labels is not None and result.labels.shape == shape
    }
    if not labelled:
        return None
    first, (one, expected) = next(iter(labelled.items()))
    for name, (other, labels) in labelled.items():
        # Data frames with no label in common may well name the same datasets otherwise.
        if labels != expected and (
            one._are_groups or other._are_groups or set(labels) & set(expected)
        ):
            raise InputError(
                f"{first} has the labels {shown(expected)} but {name} {shown(labels)}; index "
                "both so that they hold the same labels in the same order, or take single results "
                "from split()"
            )
    return one.labels if all(labels == expected for _, labels in labelled.values()) else None


def _check_levels(levels: Mapping[str, int | list[object]], phrase: str) -> None:
    first = next(iter(levels), "")
    for second, held in levels.items():
        if held != levels[first]:
            one, other = (shown(at) if isinstance(at, list) else at for at in (levels[first], held))
            raise InputError(
                f"{first} has {phrase.format(one)} but {second} {other}, so they are different "
                "measures; give both the same levels, under the same names"
            )
