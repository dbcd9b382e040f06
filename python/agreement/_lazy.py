"""Imports and attributes that are made on first use, so that no fork catches one half done."""

import contextlib
import importlib

# Imports take logging's lock. Its fork hook, being registered first, then runs after the one below.
import logging  # noqa: F401
import os
import sys
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

# Some other hook may hold what an import needs, so a fork waits no longer than so many seconds.
_PATIENCE = 5


class _Imports:
    """A lock that a fork waits for, since a child would wait for ever on a half-done import."""

    def __init__(self) -> None:
        self._renew()
        if sys.platform != "win32":
            os.register_at_fork(
                before=lambda: self._lock.acquire(timeout=_PATIENCE),
                after_in_parent=self._release_if_held,
                after_in_child=self._renew,
            )

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._release_if_held()

    def _renew(self) -> None:
        self._lock = threading.RLock()

    def _release_if_held(self) -> None:
        with contextlib.suppress(RuntimeError):
            self._lock.release()


# Hold it also around calls into libraries that import on first use.
importing = _Imports()


class _Module:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, member: str) -> Any:
        if member.startswith("__"):
            raise AttributeError(member)
        with importing:
            value = getattr(importlib.import_module(self._name), member)
        setattr(self, member, value)
        return value


class _CachedProperty:
    """That of functools has, in Python 3.11, one lock for all instances, which a child inherits."""

    def __init__(self, compute: Callable[[Any], Any]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: object, _: object = None) -> Any:
        if instance is None:
            return self
        return vars(instance).setdefault(self._compute.__name__, self._compute(instance))


if TYPE_CHECKING:
    from functools import cached_property  # noqa: TID251

    from numpy import random
    from scipy import special
else:
    cached_property = _CachedProperty
    random, special = _Module("numpy.random"), _Module("scipy.special")
tqdm = _Module("tqdm.std")

__all__ = ["cached_property", "importing", "random", "special", "tqdm"]
