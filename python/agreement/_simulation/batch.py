"""Draws and judges one batch. This is what runs on a worker."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from agreement._errors import InputError, shown
from agreement._lazy import random
from agreement._measures.gaps import warn_undefined
from agreement._result import Result
from agreement._simulation.summary import Key
from agreement._simulation.tally import Criteria, Tally, judged
from agreement._types import Alternative


@dataclass(frozen=True)
class Plan:
    """What all batches of a call share. `by_name` options are one value for all, or a dict."""

    trial: Callable[[Any, int], object]
    entropy: list[int]
    by_name: dict[str, Any]
    confidence_level: float
    alternative: Alternative
    keep: bool
    # Dask names a task by its arguments, and would give a rerun the tasks of a cancelled call.
    call_id: bytes = field(default_factory=lambda: os.urandom(16))


class Batch(NamedTuple):
    """A batch's tallies, and whether `trial` named its results."""

    size: int
    is_named: bool
    tallies: dict[Key, Tally]


def run_batch(plan: Plan, index: int, size: int) -> Batch:
    """Draw the batch at `index`, and judge each result by each of its methods."""
    drawn = _draw(plan, index, size)
    results, tallies = _results(drawn, size), {}
    methods: dict[Key, object] = {}
    for name, options in _options(plan.by_name, list(results)).items():
        result = results[name]
        criteria = Criteria(
            options["truth"], options["null"], plan.confidence_level, plan.alternative
        )
        for asked in options["method"] or [None]:
            method = asked or result._default_method
            key: Any = name, getattr(method, "__name__", method)
            if methods.setdefault(key, method) != method:
                raise InputError(f"method lists two methods named {key[1]!r}; rename the function")
            try:
                tallies[key] = judged(result, method, criteria, size, keep=plan.keep)
            except InputError as error:
                error.add_note(f"This is about the result {name!r} of trial.")
                raise
    return Batch(size, isinstance(drawn, Mapping), tallies)


def _draw(plan: Plan, index: int, size: int) -> object:
    rng = random.default_rng(random.SeedSequence(plan.entropy, spawn_key=(index,)))
    previous = warn_undefined.set(False)
    try:
        return plan.trial(rng, size)
    except Exception as error:
        seed = f"np.random.SeedSequence({plan.entropy}, spawn_key=({index},))"
        error.add_note(
            f"trial raised this in batch {index}, counting from 0. To draw that batch again:\n"
            f"trial(np.random.default_rng({seed}), {size})"
        )
        raise
    finally:
        warn_undefined.reset(previous)


def _results(drawn: object, size: int) -> dict[Any, Result]:
    is_named = isinstance(drawn, Mapping)
    results = dict(drawn) if isinstance(drawn, Mapping) else {getattr(drawn, "_measure", ""): drawn}
    if not results:
        raise InputError("trial returned an empty mapping; return at least one result")
    checked = {}
    for name, result in results.items():
        where = f" for {name!r}" if is_named else ""
        if not isinstance(result, Result):
            raise TypeError(
                f"trial returned a {type(result).__name__}{where}; "
                "return a measure's result, a Difference, or a mapping of them by name"
            )
        if (shape := np.shape(result.estimate)) != (size,) and not _are_replicates(result, size):
            raise InputError(
                f"trial returned results of shape {shape}{where} when size was {size}; "
                "simulate a batch of that many datasets, or number them from 0 in by="
            )
        checked[name] = result
    return checked


def _are_replicates(result: Result, size: int) -> bool:
    """Tell whether a batch's labels are the numbers of those replicates that have rows."""
    labels = result.labels
    if labels is None or labels.ndim != 1 or labels.dtype.kind not in "iu":
        return False
    return bool(np.all(np.diff(labels.astype(np.int64), prepend=-1, append=size) > 0))


def _options(by_name: dict[str, Any], names: list[Any]) -> dict[Any, dict[str, Any]]:
    """Return each result's own options."""
    options: dict[Any, dict[str, Any]] = {name: {} for name in names}
    for option, given in by_name.items():
        values = given if isinstance(given, dict) else dict.fromkeys(names, given)
        if unknown := [name for name in values if name not in options]:
            raise InputError(
                f"{option} names {shown(unknown)}, which trial did not return; "
                f"use the names of its results: {shown(names)}"
            )
        for name in names:
            options[name][option] = values.get(name)
    return options
