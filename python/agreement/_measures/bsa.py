"""Broad sense agreement."""

from dataclasses import dataclass

from agreement import _core
from agreement._inference.summary import Scale
from agreement._measures.ordinal import OrdinalResult, on_indicator, on_tables
from agreement._types import Data, Direction, NanPolicy, OptionalData, Seed, TableAxis, Ties

_SCALES = {"half": Scale(-1.0, 1.0, 0.0), "strict": Scale(-1.0, 1.0, None)}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BSAResult(OrdinalResult):
    """Broad sense agreement: a `Result`.

    Its methods are ``"guarded"``, ``"fisher-z"``, Wei's ``"fisher-z-normal"``, and ``"t"``.

    Attributes
    ----------
    n_levels, levels, direction
        As in `PKResult`.
    ties
        The rule for ties, as declared.

    Examples
    --------
    >>> print(ag.bsa([1, 3, 2, 5, 4, 6], [0, 0, 1, 1, 2, 2]))
    BSA = 0.750 (95% CI -0.854 to 1.000, guarded), se 0.228, n = 6
    Note: widened: few rows differ from the rest; df 2: level 0 has 2 rows
    """

    ties: Ties = "half"

    _measure = "bsa"
    _name = "BSA"
    _reported = (*OrdinalResult._reported, "ties")
    _classic_methods = ("fisher-z", "fisher-z-normal", "t")
    _lacks_a_null = "with ties='strict' no association is not 0; pass null=, or use ties='half'"

    def _scale(self) -> Scale:
        return _SCALES[self.ties]

    def _options(self) -> tuple[str, ...]:
        return super()._options() + (("strict ties",) if self.ties == "strict" else ())


def bsa(
    indicator: Data,
    outcome: Data,
    *,
    ties: Ties = "half",
    cluster: OptionalData = None,
    strata: None = None,
    weights: OptionalData = None,
    by: OptionalData = None,
    levels: OptionalData = None,
    direction: Direction = "increasing",
    nan_policy: NanPolicy = "raise",
    n_resamples: int = 0,
    rng: Seed = None,
    pseudovalues: bool = False,
    axis: int = -1,
    workers: int | None = None,
) -> BSAResult:
    """Compute broad sense agreement, with its jackknife standard error.

    It tells how well cut points on the indicator can reproduce the outcome's levels: 1 is
    perfectly, 0 is chance, and -1 is perfectly in reverse. Every level weighs the same.

    Parameters
    ----------
    indicator, outcome : array_like
        As for `pk`. The levels are those declared, else all that the call meets, and every dataset
        must hold them all.
    ties : {"half", "strict"}
        Whether a tie in the indicator counts half, or as disagreement as in Wei's Equation 4.
    strata
        Refused: only `pk` takes strata.
    cluster, weights, by, levels, direction, nan_policy, pseudovalues, axis, workers
        As for `pk`.
    n_resamples, rng
        As for `pk`, except that rows are resampled within their levels.

    Returns
    -------
    BSAResult

    Raises
    ------
    InputError
        If an argument is malformed.
    UndefinedError
        If a single dataset has only one level or lacks one. In a batch, such a dataset gives NaN.

    References
    ----------
    Wei et al. A new functional representation of broad sense agreement.

    Examples
    --------
    >>> grade = ["none", "none", "mild", "mild", "severe", "severe"]
    >>> ag.bsa([1, 3, 2, 5, 4, 6], grade, levels=["none", "mild", "severe"]).estimate
    0.75
    """
    request = _core.request(
        direction,
        cluster=cluster,
        strata=strata,
        weights=weights,
        by=by,
        levels=levels,
        nan_policy=nan_policy,
        n_resamples=n_resamples,
        rng=rng,
        pseudovalues=pseudovalues,
        axis=axis,
        workers=workers,
        ties=ties,
    )
    return on_indicator(BSAResult, indicator, outcome, request)


def bsa_table(
    counts: Data,
    *,
    outcome: TableAxis,
    ties: Ties = "half",
    direction: Direction = "increasing",
    n_resamples: int = 0,
    rng: Seed = None,
    workers: int | None = None,
) -> BSAResult:
    """Compute `bsa` from a table of counts, each of whose outcome levels must have rows.

    Parameters
    ----------
    counts, outcome
        As for `pk_table`.
    ties, direction, n_resamples, rng, workers
        As for `bsa`.

    Returns
    -------
    BSAResult

    Examples
    --------
    >>> round(ag.bsa_table([[8, 2, 0], [3, 6, 1], [0, 2, 8]], outcome="rows").estimate, 3)
    0.8
    """
    request = _core.request(direction, n_resamples=n_resamples, rng=rng, workers=workers, ties=ties)
    return on_tables(BSAResult, counts, outcome, request)
