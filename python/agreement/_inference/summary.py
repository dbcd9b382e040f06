"""What intervals, tests and comparisons know of a result."""

import enum
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from agreement._types import Array, Limits, Values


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

    The statistic is NaN where a binomial method or the conservative rule gives the p-value.
    An F test has a pair of `df`.

    Examples
    --------
    >>> test = ag.pk(range(20), [0] * 10 + [1] * 10).test(method="logit")
    >>> test.pvalue
    0.001953125
    """

    statistic: Values
    df: Values
    pvalue: Values


class Scale(NamedTuple):
    """The range of a measure, and its value under no association if that is fixed."""

    low: float
    high: float
    chance: float | None

    @property
    def unseen_pull(self) -> float:
        """How far an unseen unit may move a difference, in units of the distance from a half."""
        return 2

    @property
    def width(self) -> float:
        """The length of the range."""
        return self.high - self.low

    def to_unit(self, value: Values) -> Values:
        """Put a value on [0, 1]."""
        return (value - self.low) / self.width if self.low else value

    def from_unit(self, low: Values, high: Values) -> Limits:
        """Bring limits back from [0, 1]."""
        return self.low + low * self.width, self.low + high * self.width

    def to_share(self, value: Values) -> Values:
        """Return the proportion of successes that a value stands for."""
        return self.to_unit(value)

    def from_share(self, low: Values, high: Values) -> Limits:
        """Return the values that two proportions stand for."""
        return self.from_unit(low, high)

    def slope(self, share: Values) -> Values:
        """Return how fast the value grows with the proportion that it stands for."""
        return self.width


class KappaScale(Scale):
    """Kappa is no proportion, but a function of one: the findings that both raters reported."""

    unseen_pull = 3

    def to_share(self, value: Values) -> Values:
        """Return the proportion behind a kappa."""
        return value / (2 - value)

    def from_share(self, low: Values, high: Values) -> Limits:
        """Return the kappas of two proportions."""
        return 2 * low / (1 + low), 2 * high / (1 + high)

    def slope(self, share: Values) -> Values:
        """Return how fast kappa grows with the proportion."""
        return 2 / (1 + share) ** 2


class Summary(NamedTuple):
    """A result's figures, whatever its measure. One that does not apply to it is None.

    `unit_share` and `row_share` are a typical unit's and row's share of the pairs or findings, and
    `tie_share` that of the pairs which tie in the indicator. Only a difference has a `guard`.
    """

    scale: Scale
    estimate: Values
    se: Values
    jackknife_estimate: Values
    df: Values
    n: Values
    status: Values
    units: Values
    comparisons: Values
    acceleration: Values
    resamples: Array | None
    unit_share: Values = None
    row_share: Values = None
    tie_share: Values = 0.0
    permutation_variance: Values = None
    successes: Values = None
    guard: Values = None

    @property
    def share(self) -> Values:
        """The estimate as a proportion."""
        return self.scale.to_share(self.estimate)

    @staticmethod
    def stacked(parts: Sequence["Summary"]) -> "Summary":
        """Lay several results side by side along a new last axis, without their resamples."""
        columns = list(zip(*(part._replace(resamples=None) for part in parts), strict=True))[1:]
        shape = np.broadcast_shapes(*(np.shape(part.n) for part in parts))
        stacks: list[Values] = [
            None
            if any(value is None for value in own)
            else np.stack([np.broadcast_to(value, shape) for value in own] if shape else own, -1)
            for own in columns
        ]
        return Summary(parts[0].scale, *stacks)

    def at(self, places: Array | int) -> "Summary":
        """Take some places along the last axis."""
        parts: list[Values] = [None if own is None else own[..., places] for own in self[1:]]
        return Summary(self.scale, *parts)
