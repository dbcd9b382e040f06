"""The cut points that broad sense agreement speaks of."""

import decimal
import itertools
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from agreement import _core, _text
from agreement._errors import InputError, UndefinedError, UndefinedWarning, shown, warn
from agreement._input import Column, arrays, read, roles
from agreement._measures.common import labels_of
from agreement._measures.gaps import TOO_FEW_LEVELS
from agreement._measures.inputs import as_numbers, read_ordinal
from agreement._types import Array, Data, Direction, NanPolicy, OptionalData, Values
from agreement._values import frozen, name_text, plain, same, unwrapped

# By how much the other direction must fit better for the printed result to name it.
_CLEARLY_BETTER = 0.1


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CutPoints:
    """Cuts on an indicator that assign each row an outcome level.

    Attributes
    ----------
    cuts : numpy.ndarray
        Between each level and the next, midway between neighbouring values; they descend if the
        direction does. A level between equal cuts, or beyond an infinite one, is never chosen.
    table : numpy.ndarray
        The rows by true level, down, and by assigned level, across.
    accuracy
        The mean, over levels, of the proportion of rows classified rightly. It flatters the
        cuts, which were fitted to these rows.
    validated_accuracy
        The same mean on rows that the cuts were not fitted to, by ten-fold cross-validation,
        repeated for small samples. NaN if a level lies in one fold.
    levels, direction, n, n_omitted, n_clusters
        As in `PKResult`.

    Examples
    --------
    >>> points = ag.cut_points([1, 2, 4, 6, 8, 9], list("aabbcc"), levels=["a", "b", "c"])
    >>> points.cuts, points.classify([0, 5, 7.5]).tolist()
    (array([3., 7.]), ['a', 'b', 'c'])
    """

    cuts: Array
    table: Array
    accuracy: float
    validated_accuracy: float
    levels: Array
    direction: Direction
    n: int
    n_omitted: int
    n_clusters: int | None
    # The values next to each cut, in the indicator's type: the lower level's, then the higher's.
    _neighbours: Array | None = field(default=None, compare=False)
    _opposite_accuracy: float = field(default=0.0, compare=False)

    def classify(self, values: Data) -> Values:
        """Return the level of each value of the indicator. One on a cut has the lower level."""
        column = as_numbers(roles.ordered(read(values, "values")), "between which no cut lies")
        if (missing := np.isnan(column.values)).any():
            raise InputError(f"values is missing at {arrays.first_place(missing)}; drop such rows")
        sign = -1 if self.direction == "decreasing" else 1
        places = np.searchsorted(sign * self.cuts, sign * column.values.astype(float, copy=False))
        return unwrapped(self.levels[places])

    def to_dict(self) -> dict[str, Any]:
        """Return plain values that are strict JSON, with None for what is not finite."""
        return dict(plain(self._figures()))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(frozen(state))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CutPoints) and same(self._figures(), other._figures())

    def __repr__(self) -> str:
        names = list(map(name_text, arrays.listed(self.levels)))
        title = (
            f"Validated accuracy {self.validated_accuracy:.3f} (fitted {self.accuracy:.3f}, chance "
            f"{1 / len(names):.3f}), n = {self.n}{_text.of_units(self.n_clusters, self.n_omitted)}"
        )
        is_rising = self.direction == "increasing"
        if self._opposite_accuracy > self.accuracy + _CLEARLY_BETTER:
            title += (
                f"\nThe indicator seems to {'fall' if is_rising else 'rise'} with the outcome: "
                f'direction="{"decreasing" if is_rising else "increasing"}" fits '
                f"{self._opposite_accuracy:.3f}"
            )
        rules, cuts = ["never"] * len(names), self._cut_texts()
        *lower, highest = np.flatnonzero(self.table.any(axis=0))
        for level in lower:
            rules[level] = f"{'<=' if is_rising else '>='} {cuts[level]}"
        rules[highest] = "else" if lower else "always"
        rule_table = _text.aligned(
            [["Level", "Assigned if"], *map(list, zip(names, rules, strict=True))]
        )
        counts = [[name, *map(str, row)] for name, row in zip(names, self.table, strict=True)]
        count_table = _text.aligned([["True level", *names], *counts])
        heading = " " * (max(map(len, ["True level", *names])) + 2) + "Assigned level"
        return "\n".join([title, "", *rule_table, "", heading, *count_table])

    def _figures(self) -> dict[str, Any]:
        return {item.name: getattr(self, item.name) for item in fields(self) if item.compare}

    def _cut_texts(self) -> list[str]:
        """Write each cut as the shortest number that classifies the fitted rows as it does."""
        cuts = self.cuts.tolist()
        if self._neighbours is not None:
            cuts = list(map(_shortest, cuts, self._neighbours))
        return [repr(cut + 0.0).removesuffix(".0") for cut in cuts]


def _shortest(cut: float, neighbours: Array) -> float:
    """Round a cut as far as its neighbours allow. It may lie on the first, never on the second."""
    if not np.isfinite(neighbours).all():
        return cut
    lower, higher = neighbours.tolist()
    sign = 1 if lower < higher else -1
    roundings = (decimal.ROUND_HALF_EVEN, decimal.ROUND_FLOOR, decimal.ROUND_CEILING)
    candidates = (
        float(decimal.Context(digits, rounding, traps=[]).create_decimal_from_float(cut))
        for digits in range(1, 17)
        for rounding in roundings
    )
    for number in itertools.chain([0.0], candidates):
        # As a float32, the 0.2 that lies below a float32's 0.2 is on it.
        with np.errstate(over="ignore"):
            if sign * lower <= sign * number < sign * higher and number != neighbours[1]:
                return number
    return cut


def _check_apart_as_floats(column: Column) -> None:
    """Refuse two numbers that round to one float, since a cut is a float."""
    values = arrays.unbroadcast(column.values)
    if column.labels is not None:
        distinct = column.labels
    elif (
        values.dtype.kind != "f" and max(values.max(initial=0), -int(values.min(initial=0))) > 2**53
    ):
        distinct = arrays.factorize(values)[1]
    else:
        return
    if len(merged := np.flatnonzero(distinct[1:].astype(float) == distinct[:-1].astype(float))):
        raise InputError(
            f"{column.name} holds {shown(distinct[merged[0] :][:2].tolist())}, between which no "
            "float lies; subtract a constant from it"
        )


def cut_points(
    indicator: Data,
    outcome: Data,
    *,
    cluster: OptionalData = None,
    levels: OptionalData = None,
    direction: Direction = "increasing",
    nan_policy: NanPolicy = "raise",
    workers: int | None = None,
) -> CutPoints:
    """Find the ordered cuts on an indicator that best reproduce the outcome's levels.

    They maximise the mean, over levels, of the proportion of rows that are classified rightly.

    Parameters
    ----------
    indicator, outcome : array_like
        The columns of one dataset: numbers, and at most 500 levels.
    cluster : array_like, optional
        Each row's patient. The cross-validation keeps patients whole, and needs no seed.
    levels, direction, nan_policy, workers
        As for `bsa`.

    Returns
    -------
    CutPoints

    Examples
    --------
    On simulated data:

    >>> rng = np.random.default_rng(0)
    >>> grade = rng.integers(0, 3, 100)
    >>> ag.cut_points(np.round(40 + 9 * grade + rng.normal(0, 8, 100)), grade)
    Validated accuracy 0.506 (fitted 0.618, chance 0.333), n = 100
    <BLANKLINE>
    Level  Assigned if
    0            <= 43
    1            <= 55
    2             else
    <BLANKLINE>
                Assigned level
    True level   0   1   2
    0           21   8   0
    1            7  17  12
    2            3   9  23
    """
    request = _core.request(
        direction, cluster=cluster, levels=levels, nan_policy=nan_policy, workers=workers
    )
    (exact,), y, declared, design = given = read_ordinal({"indicator": indicator}, outcome, request)
    x = as_numbers(exact, "between which no cut lies")
    _check_apart_as_floats(exact)
    try:
        figures = _core.cut_points(request, x, y, **design)
    except _core.BadValue:
        raise given.bad_value() from None
    given.check_levels(met := figures.pop("levels"))
    if len(met) < 2:
        raise UndefinedError(f"outcome {TOO_FEW_LEVELS}")
    if empty := sorted(set(declared).difference(met.tolist())):
        raise UndefinedError(
            f"outcome has no rows at level {shown(arrays.listed(y.labels_of(np.array(empty))))}; "
            "drop or merge it"
        )
    figures["table"] = table = figures["table"].reshape(len(met), len(met))
    kind = x.values.dtype if x.values.dtype.kind == "f" else float
    figures["_neighbours"] = np.array(figures["_neighbours"], kind)
    if np.isnan(figures["validated_accuracy"]):
        message = (
            "validated_accuracy is undefined: one fold holds a whole level; merge it with a "
            "neighbouring level, or collect more data"
        )
        warn(message, UndefinedWarning)
    sizes = table.sum(axis=1)
    return CutPoints(
        accuracy=float(np.mean(table.diagonal() / sizes)),
        levels=labels_of(y, met),
        direction=direction,
        n=int(sizes.sum()),
        **frozen(figures),
    )
