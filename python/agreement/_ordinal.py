"""Prediction probability and broad sense agreement, from columns or tables."""

from typing import Any, Literal, TypeAlias

from agreement._errors import choice
from agreement._ordinal_results import BSAResult, PKResult
from agreement._study import TIES, on_columns, on_tables

Direction: TypeAlias = Literal["increasing", "decreasing"]
Ties: TypeAlias = Literal["half", "strict"]
NanPolicy: TypeAlias = Literal["raise", "omit"]


def pk(
    indicator: Any,
    outcome: Any,
    *,
    cluster: Any = None,
    levels: Any = None,
    direction: Direction = "increasing",
    nan_policy: NanPolicy = "raise",
    n_resamples: int = 0,
    rng: Any = None,
    pseudovalues: bool = False,
    axis: int = -1,
    workers: int | None = None,
) -> PKResult:
    """Compute the prediction probability P_K, with its jackknife standard error.

    P_K is the chance that the indicator orders two rows as their outcomes do, given that the
    outcomes differ. A tie in the indicator counts half. So 1 is perfect and 0.5 is chance.

    Parameters
    ----------
    indicator : array_like
        The measurement: numbers, or an ordered categorical.
    outcome : array_like
        The ordinal outcome, from two levels to continuous. Labels need an order, from an ordered
        categorical or from `levels`.
    cluster : array_like, optional
        The patient, or other independent unit, of each row. Pass it whenever a unit has several
        rows, or the interval will be too narrow.
    levels : sequence, optional
        The outcome's values from lowest to highest.
    direction : {"increasing", "decreasing"}
        How the indicator is meant to move as the outcome rises. It is never guessed.
    nan_policy : {"raise", "omit"}
        Whether a missing value is an error, or drops its row from its dataset.
    n_resamples
        Bootstrap resamples to draw, of clusters if given, else of rows.
    rng : optional
        Seeds the bootstrap: anything that `numpy.random.default_rng` takes.
    pseudovalues
        Whether to return each unit's jackknife pseudovalue.
    axis
        The axis of the rows. All other axes are datasets, and broadcast. A 1-D argument always
        runs along the rows, and serves every dataset.
    workers
        Threads to use. By default the available cores, capped by ``RAYON_NUM_THREADS``, or else
        by ``OMP_NUM_THREADS``. No result depends on it.

    Returns
    -------
    PKResult

    Raises
    ------
    InputError
        If an argument is malformed.
    UndefinedError
        If a single dataset has only one outcome level. In a batch, such a dataset gives NaN.

    References
    ----------
    Smith, Dutton and Smith (1996). Measuring the performance of anesthetic depth indicators.
    Anesthesiology 84, 38-51.

    Examples
    --------
    >>> result = ag.pk([62, 71, 55, 48, 58, 40], [0, 0, 1, 1, 2, 2], direction="decreasing")
    >>> round(result.estimate, 3), round(result.se, 3)
    (0.833, 0.208)
    >>> ag.pk([[1, 2, 3, 4], [1, 3, 2, 4]], [0, 0, 1, 1]).estimate
    array([1.  , 0.75])
    """
    return on_columns(
        PKResult,
        {"indicator": indicator},
        (direction,),
        outcome,
        ties=None,
        cluster=cluster,
        levels=levels,
        nan_policy=nan_policy,
        n_resamples=n_resamples,
        rng=rng,
        pseudovalues=pseudovalues,
        axis=axis,
        workers=workers,
    )[0][0]


def bsa(
    indicator: Any,
    outcome: Any,
    *,
    ties: Ties = "half",
    cluster: Any = None,
    levels: Any = None,
    direction: Direction = "increasing",
    nan_policy: NanPolicy = "raise",
    n_resamples: int = 0,
    rng: Any = None,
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
    cluster, levels, direction, nan_policy, n_resamples, rng, pseudovalues, axis, workers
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
    return on_columns(
        BSAResult,
        {"indicator": indicator},
        (direction,),
        outcome,
        ties=choice(ties, "ties", TIES),
        cluster=cluster,
        levels=levels,
        nan_policy=nan_policy,
        n_resamples=n_resamples,
        rng=rng,
        pseudovalues=pseudovalues,
        axis=axis,
        workers=workers,
    )[0][0]


def pk_table(
    counts: Any,
    *,
    outcome: Literal["rows", "columns"],
    direction: Direction = "increasing",
    n_resamples: int = 0,
    rng: Any = None,
    workers: int | None = None,
) -> PKResult:
    """Compute `pk` from a table of counts.

    Parameters
    ----------
    counts : array_like
        A table in the last two axes, both ascending; any other axes are datasets. The labels of a
        data frame must be ascending numbers or ordered categories.
    outcome : {"rows", "columns"}
        Which way the outcome's levels run. P_K is not symmetric, so there is no default.
    direction, n_resamples, rng, workers
        As for `pk`.

    Returns
    -------
    PKResult

    Examples
    --------
    >>> print(ag.pk_table([[25, 25, 12], [0, 4, 9]], outcome="rows"))
    P_K = 0.811 (95% CI 0.680 to 0.897, logit), se 0.051, n = 75
    """
    return on_tables(PKResult, counts, outcome, None, direction, n_resamples, rng, workers)


def bsa_table(
    counts: Any,
    *,
    outcome: Literal["rows", "columns"],
    ties: Ties = "half",
    direction: Direction = "increasing",
    n_resamples: int = 0,
    rng: Any = None,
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
    choice(ties, "ties", TIES)
    return on_tables(BSAResult, counts, outcome, ties, direction, n_resamples, rng, workers)
