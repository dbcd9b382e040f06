"""Prediction probability."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from agreement import _core
from agreement._inference.summary import Scale
from agreement._measures.ordinal import OrdinalResult, on_columns, on_indicator, on_tables
from agreement._types import (
    Average,
    Data,
    Direction,
    Floats,
    MethodName,
    NanPolicy,
    OptionalData,
    Seed,
    TableAxis,
    Values,
)
from agreement._values import plain, same, unwrapped

_SCALE = Scale(0.0, 1.0, 0.5)
_AVERAGES = {"pairs": "within strata", "strata": "mean of strata", "rows": "mean of strata by rows"}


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

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pairs) and same(vars(self), vars(other))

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

    def _net_over(self, pairs: Floats) -> Values:
        with np.errstate(all="ignore"):
            return unwrapped(np.divide(self.concordant - self.discordant, pairs))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PKResult(OrdinalResult):
    """Prediction probability: a `Result`.

    Its methods are ``"guarded"``, ``"logit"`` and ``"t"``, which is Smith's.

    Attributes
    ----------
    n_levels
        The outcome levels that the dataset holds.
    levels
        Those that the call met, lowest first. None for a table without labels, and for more than
        1,000 undeclared ones.
    direction, average
        As declared.
    se1, se0
        The asymptotic standard errors of Goodman and Kruskal, and of Brown and Benedetti under no
        association. None with clusters, strata or weights.

    Examples
    --------
    >>> result = ag.pk([1, 3, 2, 5, 4, 6], [0, 0, 1, 1, 2, 2])
    >>> round(result.estimate, 3), round(result.kim_d, 3), result.n_levels
    (0.833, 0.667, 3)
    """

    se1: Values
    se0: Values
    average: Average = "pairs"
    _concordant: Floats
    _discordant: Floats
    _tied_indicator: Floats
    _tied_outcome: Floats
    _tied_both: Floats

    _measure = "pk"
    _name = "P_K"
    _reported = (*OrdinalResult._reported, "average", "kim_d", "se1", "se0")
    _of_plain_rows = (*OrdinalResult._of_plain_rows, "se1", "se0")
    _takes_strata = True
    _classic_methods = ("logit", "t")

    @property
    def kim_d(self) -> Values:
        """Kim's d, which is Somers' D of the indicator given the outcome: 2 P_K - 1."""
        # The weights of pairs may be too large or too small for a float.
        if np.asarray(self._concordant).dtype.kind == "f":
            return 2 * self.estimate - 1
        return self.pairs._net_over(self.pairs._untied + self._tied_indicator)

    @property
    def pairs(self) -> Pairs:
        """The counts or weights of the five kinds of pairs; with strata, of those inside one."""
        ties = self._tied_indicator, self._tied_outcome, self._tied_both
        return Pairs(self._concordant, self._discordant, *ties)

    def to_dict(
        self, confidence_level: float = 0.95, method: MethodName | None = None
    ) -> dict[str, Any]:
        """Return what `Result.to_dict` does, and the pair counts."""
        return super().to_dict(confidence_level, method) | {"pairs": plain(vars(self.pairs))}

    def _scale(self) -> Scale:
        return _SCALE

    def _options(self) -> tuple[str, ...]:
        return tuple(
            _AVERAGES[self.average] if word == "within strata" else word
            for word in super()._options()
        )


def pk(
    indicator: Data,
    outcome: Data,
    *,
    cluster: OptionalData = None,
    strata: OptionalData = None,
    average: Average = "pairs",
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
    strata : array_like, optional
        Each row's stratum, such as its site or patient. Only pairs inside a stratum count.
        Without `cluster`, strata are the units if they are at least as many as the rows of an
        average one.
    average : {"pairs", "strata", "rows"}
        What a stratum counts by. ``"strata"`` is the mean of the strata's own P_K, over those that
        have one, and ``"rows"`` weighs that mean by their rows, or by the sum of their `weights`.
        For both, strata are the units, or must lie inside clusters.
    weights : array_like, optional
        Sampling weights, finite and not negative. A pair counts the product of its rows' weights,
        whose scale is irrelevant. Frequencies belong in `pk_table`.
    by : array_like or data frame, optional
        Each row's group, which makes a labelled batch of a long table. Tuples, a data frame or a
        list of columns give compound labels.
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
    request = _core.request(
        direction,
        cluster=cluster,
        strata=strata,
        average=average,
        weights=weights,
        by=by,
        levels=levels,
        nan_policy=nan_policy,
        n_resamples=n_resamples,
        rng=rng,
        pseudovalues=pseudovalues,
        axis=axis,
        workers=workers,
    )
    return on_indicator(PKResult, indicator, outcome, request)


def pk_table(
    counts: Data,
    *,
    outcome: TableAxis,
    direction: Direction = "increasing",
    n_resamples: int = 0,
    rng: Seed = None,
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
    P_K = 0.811 (95% CI 0.680 to 0.897, guarded), se 0.051, n = 75
    """
    request = _core.request(direction, n_resamples=n_resamples, rng=rng, workers=workers)
    return on_tables(PKResult, counts, outcome, request)


def level_areas(
    indicator: Data,
    outcome: Data,
    *,
    cluster: OptionalData = None,
    strata: OptionalData = None,
    weights: OptionalData = None,
    levels: OptionalData = None,
    direction: Direction = "increasing",
    nan_policy: NanPolicy = "raise",
    n_resamples: int = 0,
    rng: Seed = None,
    pseudovalues: bool = False,
    workers: int | None = None,
) -> PKResult:
    """Compute the area under the ROC curve between each two levels.

    These are the terms of broad sense agreement, and show which levels an indicator confuses.

    Parameters
    ----------
    indicator, outcome : array_like
        The columns of one dataset, of at most 500 levels.
    cluster, strata, weights, levels, direction, nan_policy, n_resamples, rng, pseudovalues, workers
        As for `pk`.

    Returns
    -------
    PKResult
        A batch, labelled ``(lower, higher)``, over the levels that have rows.

    Examples
    --------
    >>> areas = ag.level_areas([1, 3, 2, 5, 4, 6], [0, 0, 1, 1, 2, 2])
    >>> areas.labels.tolist(), areas.estimate
    ([(0, 1), (0, 2), (1, 2)], array([0.75, 1.  , 0.75]))
    """
    request = _core.request(
        direction,
        cluster=cluster,
        strata=strata,
        weights=weights,
        levels=levels,
        nan_policy=nan_policy,
        n_resamples=n_resamples,
        rng=rng,
        pseudovalues=pseudovalues,
        workers=workers,
    )
    return on_columns(PKResult, {"indicator": indicator}, outcome, request, level_pairs=True)[0][0]
