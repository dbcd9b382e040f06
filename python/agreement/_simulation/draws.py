"""Random datasets whose true measure is known."""

import functools
import itertools
import math
import numbers
from collections.abc import Mapping
from typing import Any, Generic, Literal, NamedTuple, TypedDict, TypeVar, Unpack, overload

import numpy as np

from agreement import _core
from agreement._errors import InputError, real, stream_key
from agreement._lazy import special
from agreement._types import Array, Data, Seed, Shape

T = TypeVar("T")

# 8 GB in all.
MAX_VALUES = 10**9
MAX_LEVELS = 1000


class OrdinalDraw(NamedTuple, Generic[T]):
    """The arguments of `pk`, `bsa` or `compare_paired`."""

    indicator: T
    outcome: Array
    cluster: Array | None


class FindingsDraw(NamedTuple):
    """The arguments of `free_response_kappa`."""

    only_first: Array
    only_second: Array
    both: Array
    cluster: Array


class _Options(TypedDict, total=False):
    measure: Literal["pk", "bsa"]
    levels: Data
    rows: Data
    icc: float
    outcome_icc: float
    correlation: float
    size: int | None
    rng: Seed
    workers: int | None


@overload
def draw_ordinal(truth: float, units: int, **options: Unpack[_Options]) -> OrdinalDraw[Array]: ...
@overload
def draw_ordinal(
    truth: Mapping[T, float], units: int, **options: Unpack[_Options]
) -> OrdinalDraw[dict[T, Array]]: ...
def draw_ordinal(
    truth: float | Mapping[Any, float],
    units: int,
    *,
    measure: Literal["pk", "bsa"] = "pk",
    levels: Data = 2,
    rows: Data = 1,
    icc: float = 0,
    outcome_icc: float = 0,
    correlation: float = 0,
    size: int | None = None,
    rng: Seed = None,
    workers: int | None = None,
) -> OrdinalDraw[Any]:
    """Draw indicators and an ordinal outcome from a population with a given P_K or BSA.

    A row's level cuts a standard normal. An indicator is ``slope * level`` plus standard normal
    noise, with the slope that gives `truth` among rows of different units.

    Parameters
    ----------
    truth : float or mapping
        The population's P_K or BSA. A mapping by name gives a dict of indicators.
    units
        The patients, or other independent units, of each dataset.
    measure : {"pk", "bsa"}
        Which of them `truth` is.
    levels : int or array_like
        The number of equally likely levels, or their relative frequencies.
    rows : int or array_like
        The rows of every unit, or of each.
    icc, outcome_icc
        The intraclass correlations of the noise, and of the normal behind the outcome. With an
        `outcome_icc` of 1, each unit has one level.
    correlation
        Between the noises of any two indicators.
    size : optional
        The datasets of a batch. By default one, as single columns.
    rng : optional
        Anything that `numpy.random.default_rng` takes.
    workers : optional
        Threads. The numbers do not depend on them.

    Returns
    -------
    indicator : numpy.ndarray or dict
    outcome : numpy.ndarray
        Levels from 0 up. Rows lie along the last axis.
    cluster : numpy.ndarray or None
        Each row's unit, in one column for all datasets. None if each unit has one row.

    Examples
    --------
    >>> x, y, patient = ag.draw_ordinal(0.8, 50_000, levels=4, rows=8, icc=0.5, rng=0)
    >>> round(ag.pk(x, y, cluster=patient).estimate, 2)
    0.8
    """
    least = 0 if _core.choice(measure, "measure", ("pk", "bsa")) == "pk" else -1
    named = {"truth": truth}
    if isinstance(truth, Mapping):
        named = {f"truth[{name!r}]": value for name, value in truth.items()}
    if not named:
        raise InputError("truth is empty; name at least one indicator")
    truths = [real(value, name, least, 1, closed=False) for name, value in named.items()]
    icc, outcome_icc = real(icc, "icc", 0, 1), real(outcome_icc, "outcome_icc", 0, 1)
    correlation = real(correlation, "correlation", -1 / max(len(truths) - 1, 1), 1)
    units, frequencies = _core.integer(units, "units", 1), _frequencies(levels)
    lengths, total = _lengths(rows, units)
    shape = _shape(size, total, len(truths) + 1, "units and rows")
    cluster, ends = None, np.empty(0, np.int64)
    if total == units:
        icc = outcome_icc = 0
    else:
        cluster, ends = np.arange(units).repeat(lengths), np.full(units, lengths).cumsum()
    cuts = [min(cut, 1.0) for cut in itertools.accumulate(frequencies[:-1])]
    values = _empty(len(truths) + 1, shape)
    indicators, outcome = values[1:], values[0].view(np.int64)
    _core.draw_ordinal(
        indicators,
        outcome,
        key=stream_key(rng),
        slopes=[_slope((value - least) / (1 - least), measure, frequencies) for value in truths],
        cuts=special.ndtri(cuts).tolist() if outcome_icc else cuts,
        ends=ends,
        icc=icc,
        outcome_icc=outcome_icc,
        correlation=correlation,
        workers=workers,
    )
    columns = indicators.reshape(-1, *shape)
    indicator = dict(zip(truth, columns, strict=True)) if isinstance(truth, Mapping) else columns[0]
    return OrdinalDraw(indicator, outcome.reshape(shape), cluster)


def draw_findings(
    truth: float,
    units: int,
    *,
    findings: float = 1,
    icc: float = 0,
    size: int | None = None,
    rng: Seed = None,
    workers: int | None = None,
) -> FindingsDraw:
    """Draw two raters' counts of findings from a population with a given free-response kappa.

    Parameters
    ----------
    truth
        The population's kappa.
    findings
        The mean of a unit's Poisson number of findings, which either rater reported.
    icc
        The intraclass correlation of whether both did, whose count is beta-binomial.
    units, size, rng, workers
        As for `draw_ordinal`.

    Returns
    -------
    only_first, only_second, both : numpy.ndarray
        A count for each unit, along the last axis. The two raters are alike.
    cluster : numpy.ndarray
        The units' numbers.

    Examples
    --------
    >>> *counts, patient = ag.draw_findings(0.7, 50_000, findings=3, icc=0.2, rng=0)
    >>> round(ag.free_response_kappa(*counts, cluster=patient).estimate, 2)
    0.7
    """
    truth, icc = real(truth, "truth", 0, 1), real(icc, "icc", 0, 1)
    findings = real(findings, "findings", 0, 1e9, closed=False)
    shape = _shape(size, _core.integer(units, "units", 1), 3, "units")
    counts = _empty(3, shape).view(np.int64)
    _core.draw_findings(counts, stream_key(rng), findings, truth / (2 - truth), icc, workers)
    only_first, only_second, both = counts.reshape(3, *shape)
    return FindingsDraw(only_first, only_second, both, np.arange(units))


def _array(data: Any) -> Array:
    try:
        return np.asarray(data)
    except ValueError:
        return np.asarray(data, object)


def _frequencies(levels: Any) -> tuple[float, ...]:
    if isinstance(levels, numbers.Number) or not np.iterable(levels):
        count = _level_count(_core.integer(levels, "levels", 2))
        return (1 / count,) * count
    given = _array(levels)
    if (
        given.dtype.kind not in "iuf"
        or given.ndim != 1
        or not np.all((given > 0) & (given < 1e300))
    ):
        raise InputError(
            f"levels is {levels!r}; pass their number, or a frequency above 0 for each level"
        )
    _level_count(len(given))
    return tuple((given / given.sum(dtype=float)).tolist())


def _level_count(count: int) -> int:
    if not 2 <= count <= MAX_LEVELS:
        raise InputError(f"levels must give from 2 to {MAX_LEVELS} levels; pass that many")
    return count


def _lengths(rows: Any, units: int) -> tuple[int | Array, int]:
    """Return the rows of every unit or of each, and those of a dataset."""
    if not np.iterable(rows):
        rows = _core.integer(rows, "rows", 1)
        return rows, rows * units
    each = _array(rows)
    if each.shape != (units,):
        raise InputError(
            f"rows has the shape {each.shape} but units is {units}; pass one number, or one for "
            "each unit"
        )
    if each.dtype.kind not in "iu" or each.min() < 1:
        raise InputError("rows holds something other than integers of 1 or more; pass only those")
    return each.astype(np.int64), int(each.sum(dtype=float))


def _shape(size: int | None, rows: int, columns: int, names: str) -> Shape:
    shape = (rows,) if size is None else (_core.integer(size, "size", 1), rows)
    if (count := columns * math.prod(shape)) > MAX_VALUES:
        raise InputError(
            f"{names if size is None else 'size, ' + names} would take {count:.3g} values, above "
            f"the limit of {MAX_VALUES:.0e}; draw fewer at a time, as simulate does"
        )
    return shape


def _empty(columns: int, shape: Shape) -> Array:
    """Ask for all columns at once, so that a system without the memory refuses at once."""
    try:
        return np.empty((columns, math.prod(shape)))
    except MemoryError:
        raise MemoryError(
            f"no memory for columns of shape {shape}; pass a smaller size, or fewer units"
        ) from None


@functools.lru_cache(maxsize=256)
def _slope(area: float, measure: str, frequencies: tuple[float, ...]) -> float:
    """Solve for the slope. Either measure is a weighted mean of the areas between two levels."""
    count = len(frequencies)
    gaps = np.arange(1, count)
    pairs = np.correlate(frequencies, frequencies, "full")[count:]
    weights = pairs if measure == "pk" else gaps * (count - gaps)
    slope = 0.0
    for step in 32 * 0.5 ** np.arange(56):
        areas = special.ndtr(gaps * -(slope + step) / math.sqrt(2))
        slope += step * (weights @ areas >= min(area, 1 - area) * weights.sum())
    return math.copysign(slope, area - 0.5)
