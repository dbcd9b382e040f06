"""Moments that merge from batch to batch, and the figures that follow from them."""

from typing import Any, NamedTuple

import numpy as np

from agreement._types import Array


class Moments(NamedTuple):
    """For each of some quantities: its count, its sum, and its sums of powers about its mean."""

    counts: Array
    totals: Array
    squares: Array
    cubes: Array
    fourths: Array

    # An interval without an end has an infinite width, whose spread is NaN.
    @staticmethod
    @np.errstate(invalid="ignore")
    def of(values: Array, counted: Array) -> "Moments":
        """Sum the counted values of each row. This overwrites `values`."""
        # Sums with a mask are several times slower.
        where: Any = bool(counted.all()) or counted
        counts = np.array([np.count_nonzero(row) for row in counted])
        totals = values.sum(axis=1, where=where)
        values -= (totals / np.maximum(counts, 1))[:, None]
        powers, sums = values.copy(), []
        for _ in range(3):
            powers *= values
            sums.append(powers.sum(axis=1, where=where))
        return Moments(counts, totals, *sums)

    @np.errstate(invalid="ignore")
    def merged(self, other: "Moments") -> "Moments":
        """Return the moments of both sets of values together."""
        counts, totals = self.counts + other.counts, self.totals + other.totals
        gap, divisor = self._centres() - other._centres(), np.maximum(counts, 1)
        squares = self.squares + other.squares + gap**2 * self.counts * other.counts / divisor
        higher = self._higher(gap * other.counts / divisor)
        higher += other._higher(-gap * self.counts / divisor)
        return Moments(counts, totals, squares, *higher)

    def _centres(self) -> Any:
        return self.totals / np.maximum(self.counts, 1)

    def _higher(self, shift: Array) -> Array:
        """Return the cubes and fourths about a point that is `shift` below the mean."""
        moved = shift * shift * self.counts
        cubes = self.cubes + shift * (3 * self.squares + moved)
        fourths = self.fourths + shift * (4 * self.cubes + shift * (6 * self.squares + moved))
        return np.array([cubes, fourths])

    # These return a figure and its Monte Carlo error for each quantity, and may divide by 0.

    def mean(self) -> tuple[Array, Array]:
        """Return the means."""
        return self.totals / self.counts, np.sqrt(self._variance()) / np.sqrt(self.counts)

    def root_mean(self) -> tuple[Array, Array]:
        """Return the roots of the means."""
        return _root(*self.mean())

    def deviation(self) -> tuple[Array, Array]:
        """Return the standard deviations. Their errors do not assume normal values."""
        n, variance = self.counts, self._variance()
        excess = self.fourths / n - variance**2 * (n - 3) / (n - 1)
        return _root(variance, np.sqrt(excess.clip(0) / n))

    def _variance(self) -> Any:
        return self.squares / (self.counts - 1).clip(0)


def _root(value: Array, error: Array) -> tuple[Array, Array]:
    root = np.sqrt(value)
    return root, np.where(error == 0, 0, error / (2 * root))
