"""The cut points that broad sense agreement speaks of."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from agreement import _core, _text
from agreement._errors import InputError, UndefinedError, UndefinedWarning, shown, warn
from agreement._input import Column, arrays, design, read, roles
from agreement._input.column import is_number
from agreement._measures.gaps import TOO_FEW_LEVELS
from agreement._types import Array, Data, Direction, NanPolicy, OptionalData, Values
from agreement._values import frozen, name_text, plain, same, unwrapped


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
        The mean, over levels, of the share of rows that are classified rightly. It flatters the
        cuts, which were fitted to these rows.
    validated_accuracy
        The same mean on rows that the cuts were not fitted to, by ten-fold cross-validation. NaN if
        a level lies in one fold.
    levels, direction, n, n_omitted, n_clusters
        As in `PKResult`.

    Examples
    --------
    >>> found = ag.cut_points([1, 2, 4, 6, 8, 9], list("aabbcc"), levels=["a", "b", "c"])
    >>> found.cuts, found.classify([0, 5, 7.5]).tolist()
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

    def classify(self, values: Data) -> Values:
        """Return the level of each value of the indicator. One on a cut has the lower level."""
        column = _floats(read(values, "values"))
        if (missing := np.isnan(column.values)).any():
            raise InputError(f"values is missing at {arrays.first_place(missing)}; drop such rows")
        sign = -1 if self.direction == "decreasing" else 1
        return unwrapped(self.levels[np.searchsorted(sign * self.cuts, sign * column.values)])

    def to_dict(self) -> dict[str, Any]:
        """Return plain values that are strict JSON, with None for what is not finite."""
        return dict(plain({item.name: getattr(self, item.name) for item in fields(self)}))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(frozen(state))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CutPoints) and same(vars(self), vars(other))

    def __repr__(self) -> str:
        names, sign = (
            list(map(name_text, arrays.listed(self.levels))),
            ">" if self.direction == "decreasing" else "<",
        )
        ends = np.r_[-np.inf, self.cuts * (1 if sign == "<" else -1), np.inf]
        rules = np.where(
            ends[1:] > ends[:-1], [*(f"{sign}= {cut:.6g}" for cut in self.cuts), "else"], "never"
        ).tolist()
        lines = [
            [name, rule, *map(str, row)]
            for name, rule, row in zip(names, rules, self.table, strict=True)
        ]
        title = (
            f"Validated accuracy {self.validated_accuracy:.3f} (fitted {self.accuracy:.3f}, chance "
            f"{1 / len(names):.3f}), n = {self.n}{_text.of_units(self.n_clusters, self.n_omitted)}"
        )
        return "\n".join([title, "", *_text.aligned([["Level", "Assigned if", *names], *lines])])


def _floats(column: Column) -> Column:
    """Return an indicator that must be numbers, between which a cut can lie."""
    remedy = "pass numbers, such as its codes"
    if column.labels is None:
        return column._replace(values=column.values.astype(float, copy=False))
    if roles.ordered(column, remedy).order == "declared" or not all(
        is_number(x) and -1e308 < x < 1e308 for x in column.label_list()
    ):
        raise InputError(
            f"{column.name} holds {shown(column.label_list())}, between which no cut lies; {remedy}"
        )
    return column._replace(values=column.decoded().astype(float), labels=None)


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

    They maximise the mean, over levels, of the share of rows that are classified rightly.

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
    Validated accuracy 0.505 (fitted 0.618, chance 0.333), n = 100
    <BLANKLINE>
    Level  Assigned if   0   1   2
    0          <= 43.5  21   8   0
    1          <= 55.5   7  17  12
    2             else   3   9  23
    """
    arguments = dict(locals())
    x, (y, declared) = (
        _floats(read(indicator, "indicator")),
        roles.outcome(outcome, levels, workers),
    )
    roled = design.columns_of(arguments, [x, y])
    try:
        found = _core.cut_points(arguments, x, y, **roled)
    except _core.BadValue:
        raise roles.missing_error([x, y, *roled.values()]) from None
    met, validated = found.pop("levels"), found.pop("validated")
    if declared and y.labels is None:
        roles.check_levels_met(y, met, declared)
    if len(met) < 2:
        raise UndefinedError(f"outcome {TOO_FEW_LEVELS}")
    if empty := sorted(set(declared).difference(met.tolist())):
        raise UndefinedError(
            f"outcome has no rows at level {shown(arrays.listed(y.labels_of(np.array(empty))))}; "
            "drop or merge it"
        )
    table = found.pop("table").reshape(len(met), len(met))
    if validated is None:
        message = (
            "validated_accuracy is undefined: one fold holds a whole level; merge it with a "
            "neighbouring level, or collect more data"
        )
        warn(message, UndefinedWarning)
    sizes = table.sum(axis=1)
    return CutPoints(
        table=frozen(table),
        accuracy=float(np.mean(table.diagonal() / sizes)),
        validated_accuracy=np.nan if validated is None else float(np.mean(validated / sizes)),
        levels=roles.labels_of(y, met),
        direction=direction,
        n=int(sizes.sum()),
        **frozen(found),
    )
