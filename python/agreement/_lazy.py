"""Imports that are too slow for start-up, made so that a fork cannot catch one half done."""

import importlib
import os
import sys
import threading
from typing import TYPE_CHECKING, Any

# A child would wait for ever on an import that another thread had begun, so a fork waits for this.
# Hold it also around calls into libraries that import on first use.
importing = threading.RLock()
if sys.platform != "win32":
    os.register_at_fork(
        before=importing.acquire,
        after_in_parent=importing.release,
        after_in_child=importing.release,
    )


class _Module:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, member: str) -> Any:
        if member.startswith("__"):
            raise AttributeError(member)
        with importing:
            setattr(self, member, found := getattr(importlib.import_module(self._name), member))
        return found


if TYPE_CHECKING:
    from numpy import random
    from scipy import special

    from agreement._input import frames
else:
    random, special, frames = map(
        _Module, ["numpy.random", "scipy.special", "agreement._input.frames"]
    )
tqdm = _Module("tqdm.std")

__all__ = ["frames", "importing", "random", "special", "tqdm"]
