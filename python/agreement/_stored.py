"""How results are pickled, and how the pickles of earlier versions open.

Those of 0.1.0 name that version's modules. A field that was added since a result was stored has a
default, and without the fields of today's default method a result has the usual one.
"""

import copyreg
import dataclasses
import sys
from enum import Enum
from types import ModuleType
from typing import Any

import numpy as np

_MODULES = ("_results", "_ordinal_results", "_kappa", "_difference", "_paired", "_simulate")
_CLASSES: dict[str, type] = {}


class Differences(dict[tuple[Any, Any], Any]):
    """A comparison's differences, stored without the comparison."""

    __module__ = "agreement._paired"

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.update(state["_by_pair"])

    def __missing__(self, pair: tuple[Any, Any]) -> Any:
        if pair[::-1] not in self:
            raise KeyError(pair)
        signed = ("estimate", "jackknife_estimate", "bootstrap_distribution", "_acceleration")
        values = {name: getattr(self[pair[::-1]], name) for name in signed}
        negated = {name: 0 - value for name, value in values.items() if value is not None}
        return dataclasses.replace(self[pair[::-1]], **negated)


def register(public: dict[str, object]) -> None:
    """Have the public classes pickled by name alone, and found under 0.1.0's modules too."""
    _CLASSES.update({name: kind for name, kind in public.items() if isinstance(kind, type)})
    for kind in _CLASSES.values():
        if issubclass(kind, Exception):
            # A traceback then shows the name by which to catch it.
            kind.__module__ = "agreement"
        else:
            copyreg.pickle(kind, _reduce)
    module = ModuleType(__name__)
    vars(module).update(_CLASSES, Differences=Differences)
    for name in _MODULES:
        sys.modules.setdefault(f"agreement.{name}", module)


def _reduce(item: Any) -> tuple[Any, ...]:
    if isinstance(item, Enum):
        return _restore, (type(item).__name__, item.value)
    _, (kind, *arguments), *state = item.__reduce_ex__(2)
    return _restore, (kind.__name__, *arguments), *state


def _restore(name: str, *arguments: object) -> object:
    kind: Any = _CLASSES[name]
    return kind.__new__(kind, *arguments)


_restore.__module__ = "agreement"


def comparison_fields(state: dict[str, Any]) -> dict[str, Any]:
    """Return the fields of a stored comparison."""
    if "_pairs" not in state:
        return state
    se, acceleration = np.moveaxis(state["_pairs"], 0, -1)
    kept = {name: state[name] for name in ("results", "covariance", "adjust")}
    covariance = state["covariance"][..., *np.triu_indices(len(state["results"]), 1)]
    return kept | {"_contrasts": {"se": se, "acceleration": acceleration, "covariance": covariance}}
