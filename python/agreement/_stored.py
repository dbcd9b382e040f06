"""Opens the pickles of 0.1.0, which name that version's modules and hold its fields.

A field that was added since has a default, which leaves such a result the methods that it had.
"""

import dataclasses
import sys
from types import ModuleType
from typing import Any

import numpy as np

_MODULES = ("_results", "_ordinal_results", "_kappa", "_difference", "_paired", "_simulate")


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


def register(classes: dict[str, type]) -> None:
    """Let pickle find the public classes under the names of 0.1.0's modules."""
    module = ModuleType(__name__)
    vars(module).update(classes, Differences=Differences)
    for name in _MODULES:
        sys.modules.setdefault(f"agreement.{name}", module)


def comparison_fields(state: dict[str, Any]) -> dict[str, Any]:
    """Return the fields of a stored comparison."""
    if "_pairs" not in state:
        return state
    se, acceleration = np.moveaxis(state["_pairs"], 0, -1)
    kept = {name: state[name] for name in ("results", "covariance", "adjust")}
    return kept | {"_contrasts": {"se": se, "acceleration": acceleration}}
