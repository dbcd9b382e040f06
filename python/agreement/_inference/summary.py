"""What intervals, tests and comparisons know of a result."""

import enum
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, ClassVar, NamedTuple

import numpy as np

from agreement._types import Array, Floats, Limits, Values

_PIECE = 16384


class Status(enum.IntEnum):
    """How far a dataset supports its result. A batch has an integer array of these.

    Attributes
    ----------
    OK
        Estimate and standard error are as usual.
    DEGENERATE
        The standard error is 0, which every interval and test allows for.
    NO_SE
        Deleting some unit leaves the measure undefined: there is an estimate, and `se` is NaN.
    UNDEFINED
        There is no estimate. A single dataset raises `UndefinedError` instead.

    Examples
    --------
    >>> ag.pk([1, 2, 3, 4], [0, 0, 1, 1]).status
    <Status.DEGENERATE: 1>
    """

    OK = 0
    DEGENERATE = 1
    NO_SE = 2
    UNDEFINED = 3


class Interval(NamedTuple):
    """The ends of a confidence interval: floats, or arrays for a batch.

    Examples
    --------
    >>> low, high = ag.free_response_kappa(6, 31, 35).confidence_interval()
    >>> print(f"{low:.3f} {high:.3f}")
    0.545 0.749
    """

    low: Values
    high: Values


class HypothesisTest(NamedTuple):
    """A test's statistic, degrees of freedom and p-value: floats, or arrays for a batch.

    The statistic is NaN where the p-value comes from a binomial method, from the default's steps
    or from the rule for a standard error of 0. An F test has a pair of `df`.

    Examples
    --------
    >>> test = ag.pk(range(20), [0] * 10 + [1] * 10).test(method="logit")
    >>> test.pvalue
    0.001953125
    """

    statistic: Values
    df: Values
    pvalue: Values


@dataclass(frozen=True)
class Scale:
    """The range of a measure, and its value under no association if that is fixed."""

    low: float
    high: float
    chance: float | None

    # Rows that the sample missed pull its proportion down to the first, or up to the second.
    strays: ClassVar = (0.5, 0.5)
    # The part of a cluster that such rows make up.
    stray_part: ClassVar = 1 / 6
    # What a sample has few of, if they set its lower or its upper limit.
    lacks: ClassVar = ("few discordant pairs", "few concordant pairs")

    @property
    def width(self) -> float:
        """The length of the range."""
        return self.high - self.low

    def to_unit(self, value: Floats) -> Floats:
        """Put a value on [0, 1]."""
        return (value - self.low) / self.width if self.low else value

    def from_unit(self, low: Floats, high: Floats) -> Limits:
        """Bring limits back from [0, 1]."""
        if not self.low:
            return low, high
        return self.low + low * self.width, self.low + high * self.width

    def to_proportion(self, value: Floats) -> Floats:
        """Return the proportion of successes that a value stands for."""
        return self.to_unit(value)

    def from_proportion(self, low: Floats, high: Floats) -> Limits:
        """Return the values that two proportions stand for."""
        return self.from_unit(low, high)

    def slope(self, proportion: Floats) -> Floats:
        """Return how fast the value grows with the proportion that it stands for."""
        return self.width


class KappaScale(Scale):
    """Kappa is no proportion, but a function of one: the findings that both raters reported."""

    strays = (0.0, 1.0)
    stray_part = 1 / 3
    lacks = ("few disagreements for so few {units}", "few agreements for so few {units}")

    def to_proportion(self, value: Floats) -> Floats:
        """Return the proportion behind a kappa."""
        return value / (2 - value)

    def from_proportion(self, low: Floats, high: Floats) -> Limits:
        """Return the kappas of two proportions."""
        return 2 * low / (1 + low), 2 * high / (1 + high)

    def slope(self, proportion: Floats) -> Floats:
        """Return how fast kappa grows with the proportion."""
        return 2 / ((1 + proportion) * (1 + proportion))


class Summary(NamedTuple):
    """A result's summary statistics, whatever its measure."""

    scale: Scale
    resamples: Array | None
    # Whether the default method has what it needs, which results stored before 0.3.0 lack.
    has_shares: bool
    estimate: Floats
    se: Floats
    jackknife_estimate: Floats
    df: Floats
    n: Floats
    status: Floats
    units: Floats
    comparisons: Floats
    acceleration: Floats
    # A typical row's and cluster's fraction of the pairs, or of the findings.
    row_share: Floats = math.nan
    cluster_share: Floats = math.nan
    # The least, over levels, fraction of the clusters at a level that have no other.
    confined_share: Floats = 0.0
    # The fraction of the pairs that tie in the indicator.
    tie_share: Floats = 0.0
    # Of the estimate over all permutations of the indicator. They need independent rows.
    permutation_variance: Floats | None = None
    permutation_skewness: Floats = 0.0
    permutation_kurtosis: Floats = 0.0
    # The findings that both raters reported.
    successes: Floats = math.nan
    # A difference's `Guard`.
    step_down: Floats = math.nan
    step_up: Floats = math.nan
    growth_down: Floats = math.nan
    growth_up: Floats = math.nan

    @property
    def proportion(self) -> Floats:
        """The estimate as a proportion."""
        return self.scale.to_proportion(self.estimate)

    @staticmethod
    def stacked(parts: Sequence["Summary"]) -> "Summary":
        """Lay several results side by side along a new last axis, without their resamples."""
        shape = np.broadcast_shapes(*(np.shape(part.n) for part in parts))

        def stack(values: tuple[Any, ...]) -> Any:
            if any(value is None for value in values):
                return None
            return np.stack(
                [np.broadcast_to(value, shape) for value in values] if shape else values, -1
            )

        columns = list(zip(*parts, strict=True))
        return Summary(parts[0].scale, None, all(columns[2]), *map(stack, columns[3:]))

    def at(self, places: Array | int) -> "Summary":
        """Take some places along the last axis."""
        return self._each_array(lambda values: values[..., places])

    def in_pieces(self, formula: Callable[["Summary"], Limits]) -> Limits:
        """Apply a formula to pieces of a batch that stay in cache, which saves 40% of the time."""
        if type(self.estimate) is not np.ndarray or (size := self.estimate.size) <= _PIECE:
            return formula(self)
        shape, both = self.estimate.shape, np.empty((2, size))
        flat = self._each_array(lambda values: np.broadcast_to(values, shape).reshape(-1))
        for start in range(0, size, _PIECE):
            piece = slice(start, start + _PIECE)
            both[0, piece], both[1, piece] = formula(flat._each_array(itemgetter(piece)))
        return both[0].reshape(shape), both[1].reshape(shape)

    def _each_array(self, change: Callable[[Array], Array]) -> "Summary":
        figures: list[Any] = [
            change(values) if type(values) is np.ndarray else values for values in self[3:]
        ]
        return Summary(self.scale, None, self.has_shares, *figures)
