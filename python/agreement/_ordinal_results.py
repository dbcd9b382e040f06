"""The results of P_K and broad sense agreement."""

from dataclasses import asdict, dataclass, field
from typing import Any, ClassVar

import numpy as np

from agreement._intervals import Values
from agreement._results import Testable, plain, unwrapped


@dataclass(frozen=True)
class Pairs:
    """The five kinds of pairs of rows, and the measures of association that follow from them.

    Attributes
    ----------
    concordant, discordant
        Pairs that indicator and outcome order alike, and oppositely, in the declared direction.
    tied_indicator, tied_outcome, tied_both
        Pairs tied in the indicator only, the outcome only, and both.

    Examples
    --------
    >>> pairs = ag.pk([1, 3, 2, 5, 4, 6], [0, 0, 1, 1, 2, 2]).pairs
    >>> pairs.concordant, pairs.discordant, round(pairs.tau_b, 3)
    (10, 2, 0.596)
    """

    concordant: Values
    discordant: Values
    tied_indicator: Values
    tied_outcome: Values
    tied_both: Values

    @property
    def gamma(self) -> Values:
        """Goodman and Kruskal's gamma, which leaves out all ties."""
        return self._net_over(self._untied)

    @property
    def somers_d_yx(self) -> Values:
        """Somers' D of the outcome given the indicator."""
        return self._net_over(self._untied + self.tied_outcome)

    @property
    def tau_b(self) -> Values:
        """Kendall's tau-b."""
        untied = 1.0 * self._untied
        return self._net_over(
            np.sqrt((untied + self.tied_indicator) * (untied + self.tied_outcome))
        )

    @property
    def wilson_e(self) -> Values:
        """Wilson's e, which leaves out only the pairs tied in both."""
        return self._net_over(self._untied + self.tied_indicator + self.tied_outcome)

    @property
    def _untied(self) -> Values:
        return self.concordant + self.discordant

    def _net_over(self, pairs: Values) -> Values:
        with np.errstate(all="ignore"):
            return unwrapped(np.divide(self.concordant - self.discordant, pairs))


@dataclass(frozen=True, eq=False, kw_only=True)
class OrdinalResult(Testable):
    """What P_K and broad sense agreement have in common."""

    n_levels: Values
    direction: str = "increasing"
    pseudovalues: Values = field(default=None, repr=False)

    _reported: ClassVar[tuple[str, ...]] = ("n_levels", "direction", "pseudovalues")


@dataclass(frozen=True, eq=False, kw_only=True)
class PKResult(OrdinalResult):
    """Prediction probability: a `Result` with a `test`.

    Its methods are ``"logit"`` and ``"t"``, which is Smith's.

    Attributes
    ----------
    n_levels
        The outcome levels that the dataset holds.
    direction
        As declared.
    pseudovalues
        Along the last axis, in row order or by `cluster_labels`, with NaN for an omitted row or an
        absent cluster. None unless asked for.
    se1, se0
        The asymptotic standard errors of Goodman and Kruskal, and of Brown and Benedetti under no
        association. None with clusters.

    Examples
    --------
    >>> result = ag.pk([1, 3, 2, 5, 4, 6], [0, 0, 1, 1, 2, 2])
    >>> round(result.estimate, 3), round(result.kim_d, 3), result.n_levels
    (0.833, 0.667, 3)
    """

    se1: Values
    se0: Values
    _concordant: Values = field(repr=False)
    _discordant: Values = field(repr=False)
    _tied_indicator: Values = field(repr=False)
    _tied_outcome: Values = field(repr=False)
    _tied_both: Values = field(repr=False)

    _measure = "pk"
    _name = "P_K"
    _reported = (*OrdinalResult._reported, "kim_d", "se1", "se0")

    @property
    def kim_d(self) -> Values:
        """Kim's d, which is Somers' D of the indicator given the outcome: 2 P_K - 1."""
        return self.pairs._net_over(self.pairs._untied + self._tied_indicator)

    @property
    def pairs(self) -> Pairs:
        """The counts of the five kinds of pairs."""
        ties = self._tied_indicator, self._tied_outcome, self._tied_both
        return Pairs(self._concordant, self._discordant, *ties)

    def to_dict(self) -> dict[str, Any]:
        """Return what `Result.to_dict` does, and the pair counts."""
        return super().to_dict() | {"pairs": plain(asdict(self.pairs))}

    def _methods(self) -> tuple[str, ...]:
        return "logit", "t"


@dataclass(frozen=True, eq=False, kw_only=True)
class BSAResult(OrdinalResult):
    """Broad sense agreement: a `Result` with a `test`.

    Its methods are ``"fisher-z"``, ``"fisher-z-normal"``, which is Wei's, and ``"t"``.

    Attributes
    ----------
    n_levels, direction, pseudovalues
        As in `PKResult`.
    ties
        The rule for ties, as declared.

    Examples
    --------
    >>> print(ag.bsa([1, 3, 2, 5, 4, 6], [0, 0, 1, 1, 2, 2]))
    BSA = 0.750 (95% CI -0.854 to 0.997, fisher-z), se 0.228, n = 6
    """

    ties: str = "half"

    _measure = "bsa"
    _name = "BSA"
    _bounds = (-1, 1)
    _reported = (*OrdinalResult._reported, "ties")

    def _methods(self) -> tuple[str, ...]:
        return "fisher-z", "fisher-z-normal", "t"

    @property
    def _no_association(self) -> float | None:
        return None if self.ties == "strict" else super()._no_association
