"""Errors, the warning, and the checks of plain options."""

import numbers
import sys
import warnings
from collections.abc import Sequence
from itertools import takewhile
from traceback import walk_stack
from typing import Any

import numpy as np

from agreement._lazy import random
from agreement._types import Seed


class InputError(ValueError):
    """An argument is malformed. The message names it, the offending value and the remedy.

    Examples
    --------
    >>> ag.pk([1, 2, 3], [0, 1])
    Traceback (most recent call last):
    agreement.InputError: outcome has 2 rows but indicator has 3; pass columns of equal length
    """


class UndefinedError(InputError):
    """The input is well formed, but the measure is not defined on it.

    Examples
    --------
    >>> ag.free_response_kappa(0, 0, 0)
    Traceback (most recent call last):
    agreement.UndefinedError: kappa is undefined: neither rater has a finding; it needs at least one
    """


class UndefinedWarning(RuntimeWarning):
    """A result holds NaN: a standard error is undefined, or some dataset of a batch is.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings(action="ignore", category=ag.UndefinedWarning):
    ...     ag.bsa([1, 2, 3, 4, 5], [0, 0, 1, 1, 2]).se
    nan
    """


class LabelWarning(UserWarning):
    """A categorical of clusters holds two spellings of one id, or a word for missing, it seems.

    Examples
    --------
    >>> import warnings
    >>> import pandas as pd
    >>> ids = pd.Categorical(["ab", "AB", "cd"] * 2)
    >>> with warnings.catch_warnings(action="ignore", category=ag.LabelWarning):
    ...     ag.pk([1, 3, 2, 5, 4, 6], [0, 0, 1, 1, 2, 2], cluster=ids).n_clusters
    3
    """


def shown(values: Sequence[object]) -> str:
    """List the first few values for a message."""
    return ", ".join(map(repr, values[:8])) + (", ..." if len(values) > 8 else "")


def real(value: object, name: str, low: float, high: float, *, closed: bool = True) -> float:
    """Return an option that must be a number from `low` to `high`."""
    if not isinstance(value, (float, int, numbers.Real)):
        raise TypeError(f"{name} is {value!r}; pass a number")
    number: Any = value
    if not (low <= number <= high if closed else low < number < high):
        ends = "" if closed else "strictly "
        raise InputError(f"{name} is {value!r}; pass a number {ends}between {low:g} and {high:g}")
    return float(number)


def generator(rng: Seed) -> "np.random.Generator":
    """Return the generator that an `rng` option stands for."""
    try:
        return random.default_rng(rng)
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else InputError
        raise kind(f"rng is {rng!r}; pass a seed of 0 or more, a Generator or None") from error


def stream_key(rng: Seed) -> int:
    """Draw the key of a call's resamples. The core calls this."""
    return int(generator(rng).integers(2**64, dtype=np.uint64))


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the line that called the library."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(sys._getframe()))
    depth = len(list(takewhile(lambda module: module.startswith("agreement."), modules)))
    warnings.warn(message, category, stacklevel=depth + 1)
