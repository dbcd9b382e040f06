"""Errors, the warning, and the checks of plain options."""

import numbers
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np


class InputError(ValueError):
    """An argument is malformed. The message names it, the offending value and the remedy.

    Examples
    --------
    >>> ag.pk([1, 2, 3], [0, 1])
    Traceback (most recent call last):
    agreement.InputError: outcome has 2 rows but indicator has 3; pass columns of equal length
    """

    __module__ = "agreement"


class UndefinedError(InputError):
    """The input is well formed, but the measure is not defined on it.

    Examples
    --------
    >>> ag.free_response_kappa(0, 0, 0)
    Traceback (most recent call last):
    agreement.UndefinedError: kappa is undefined: neither rater has a finding; it needs at least one
    """

    __module__ = "agreement"


class UndefinedWarning(RuntimeWarning):
    """A result holds NaN: a standard error is undefined, or some dataset of a batch is.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings(action="ignore", category=ag.UndefinedWarning):
    ...     ag.bsa([1, 2, 3, 4, 5], [0, 0, 1, 1, 2]).se
    nan
    """

    __module__ = "agreement"


def shown(values: Sequence[Any]) -> str:
    """List the first few values for a message."""
    return ", ".join(map(repr, values[:8])) + (", ..." if len(values) > 8 else "")


def choice(value: Any, name: str, allowed: Sequence[str | None]) -> Any:
    """Return an option that must be one of a few words."""
    if (value is None or isinstance(value, str)) and value in allowed:
        return value
    raise InputError(f"{name} is {value!r}; pass one of {shown(allowed)}")


def integer(value: Any, name: str, least: int | None = None) -> int:
    """Return an option that must be an integer."""
    if type(value) is not int:
        if isinstance(value, (bool, np.timedelta64)) or not isinstance(value, (int, np.integer)):
            raise TypeError(f"{name} is {value!r}; pass an integer")
        value = operator.index(value)
    if least is not None and value < least:
        raise InputError(f"{name} is {value}; pass {least} or more")
    return value  # type: ignore[no-any-return]


def real(value: Any, name: str, low: float, high: float, *, closed: bool = True) -> float:
    """Return an option that must be a number from `low` to `high`."""
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{name} is {value!r}; pass a number")
    number: Any = value
    if not (low <= number <= high if closed else low < number < high):
        ends = "" if closed else "strictly "
        raise InputError(f"{name} is {value!r}; pass a number {ends}between {low:g} and {high:g}")
    return float(number)


def generator(rng: Any) -> "np.random.Generator":
    """Return the generator that an `rng` option stands for."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else InputError
        raise kind(f"rng is {rng!r}; pass a seed of 0 or more, a Generator or None") from error
