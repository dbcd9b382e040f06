"""Free-response kappa."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agreement import _core
from agreement._errors import InputError
from agreement._inference.evidence import Evidence, KappaScale, Scale
from agreement._inference.guarded import GuardedFindings
from agreement._inference.methods import Method
from agreement._input import Column, counts, read, roles
from agreement._measures import gaps
from agreement._result import Result, finished
from agreement._types import Arguments, Array, Data, MethodName, Seed, TestName, Values
from agreement._values import unwrapped

_SCALE = KappaScale(0, 1, None)


@dataclass(frozen=True, eq=False, kw_only=True)
class KappaResult(Result):
    """Free-response kappa: a `Result`.

    For independent findings its methods are ``"agresti-coull"``, ``"logit"`` and
    ``"clopper-pearson"``. With clusters they are ``"guarded"``, ``"logit"`` and ``"t"``.

    Attributes
    ----------
    only_first, only_second, both
        The pooled counts of findings.
    cluster_kappas, cluster_weights
        Each cluster's own kappa and its weight in the estimate, by `cluster_labels` along the last
        axis. A cluster without findings is left out; if another dataset of the batch gives it
        some, it has the kappa NaN and the weight 0. None without `cluster`.

    Examples
    --------
    >>> result = ag.free_response_kappa([1, 0, 2], [0, 1, 1], [2, 3, 1], cluster=["a", "b", "c"])
    >>> result.cluster_kappas.round(2), result.both
    (array([0.8 , 0.86, 0.4 ]), 6)
    """

    only_first: Values
    only_second: Values
    both: Values

    _measure = _name = "kappa"
    _reported = ("only_first", "only_second", "both", "cluster_kappas", "cluster_weights")
    _guarded = GuardedFindings()
    _lacks_a_null = "kappa has no value under chance; pass null="

    @cached_property
    def cluster_kappas(self) -> Array | None:
        """Each cluster's own kappa."""
        return self._along_units("cluster_kappas")

    @cached_property
    def cluster_weights(self) -> Array | None:
        """Each cluster's weight in the estimate."""
        return self._along_units("cluster_weights", absent=0.0)

    def cohen_kappa(self, double_negatives: Data) -> Values:
        """Compute Cohen's kappa for a known number of sites that neither rater reported.

        Parameters
        ----------
        double_negatives : array_like
            Counts, which broadcast with the batch.

        Examples
        --------
        >>> ag.free_response_kappa(6, 31, 35).cohen_kappa([83, 10**6]).round(3)
        array([0.487, 0.654])
        """
        column = read(double_negatives, "double_negatives")
        _core.broadcast_shape([column, ("the result", np.asarray(self.n))])
        a = counts.counts(column, _core.MAX_FINDINGS).astype(float)
        b, c, d = 1.0 * self.only_first, 1.0 * self.only_second, 1.0 * self.both
        with np.errstate(all="ignore"):
            beyond_chance = 2 * (a * d - b * c)
            return unwrapped(beyond_chance / ((b + c) * (a + self.n) + beyond_chance))

    def _scale(self) -> Scale:
        return _SCALE

    def _evidence(self, **own: Values) -> Evidence:
        return super()._evidence(successes=self.both)

    def _unseen_variance(self) -> Values:
        share = _SCALE.to_share(self.estimate)
        return (3 * self._unit_share * _SCALE.slope(share) * (share - 0.5)) ** 2

    def _methods(self) -> tuple[MethodName, ...]:
        if self.n_clusters is None:
            return "agresti-coull", "logit", "clopper-pearson"
        return ("logit", "t") if self._unit_share is None else ("guarded", "logit", "t")

    def _method(self, name: TestName | None, others: tuple[TestName, ...]) -> Method:
        if self.n_clusters is not None and str(name) in ("agresti-coull", "clopper-pearson"):
            raise InputError(
                f"method is {name!r}, which would be too narrow for clustered findings; "
                "leave it out, or pass 'logit' or 't'"
            )
        return super()._method(name, others)


def free_response_kappa(
    only_first: Data,
    only_second: Data,
    both: Data,
    *,
    cluster: "Data | None" = None,
    n_resamples: int = 0,
    rng: Seed = None,
    workers: int | None = None,
) -> KappaResult:
    """Compute the agreement of two raters who report only what they find.

    Free-response kappa is what Cohen's kappa tends to as the sites that neither rater reported
    grow in number. The two raters' findings must already be matched.

    Parameters
    ----------
    only_first, only_second, both : array_like
        Counts of the findings that only the first rater reported, only the second, and both.
        Without `cluster`, every element is a dataset.
    cluster : array_like, optional
        The patient of each element along the last axis, which the result pools. Pass it whenever
        a patient can have several findings.
    n_resamples, rng, workers
        As for `pk`. Clusters are resampled if given, else findings.

    Returns
    -------
    KappaResult

    Raises
    ------
    InputError
        If an argument is malformed.
    UndefinedError
        If a single dataset has no findings. In a batch, such a dataset gives NaN.

    References
    ----------
    Carpentier et al. (2017). Kappa statistic to measure agreement beyond chance in free-response
    assessments.

    Examples
    --------
    >>> print(ag.free_response_kappa(6, 31, 35))
    kappa = 0.654 (95% CI 0.545 to 0.749, agresti-coull), se 0.053, n = 72
    """
    arguments = dict(locals())
    columns = [read(arguments[name], name) for name in ("only_first", "only_second", "both")]
    return _kappa(
        arguments,
        columns,
        lambda: [counts.counts(own, _core.MAX_FINDINGS) for own in columns],
        pooled=cluster is not None,
    )


def free_response_kappa_findings(
    first: Data,
    second: Data,
    *,
    cluster: "Data | None" = None,
    n_resamples: int = 0,
    rng: Seed = None,
    workers: int | None = None,
) -> KappaResult:
    """Compute `free_response_kappa` from one row for each finding.

    Parameters
    ----------
    first, second : array_like
        Whether each rater reported the finding: True or 1, False or 0. Findings run along the last
        axis, and those that neither reported are ignored.
    cluster : array_like, optional
        The patient of each finding.
    n_resamples, rng, workers
        As for `free_response_kappa`.

    Returns
    -------
    KappaResult

    Examples
    --------
    >>> result = ag.free_response_kappa_findings([1, 1, 0, 1, 0], [1, 0, 1, 1, 0])
    >>> result.n, round(result.estimate, 3)
    (4, 0.667)
    """
    arguments, columns = dict(locals()), [read(first, "first"), read(second, "second")]

    def kinds() -> list[Array]:
        _core.batch_shape(columns, 0)
        if roles.count_missing(columns):
            raise roles.missing_error(columns, remedy="drop the cases that a rater did not read")
        remedy = "pass True or 1 where the rater reported the finding, else False or 0"
        one, two = (counts.whole_numbers(column, 1, remedy) != 0 for column in columns)
        return [kind.view(np.uint8) for kind in (one & ~two, two & ~one, one & two)]

    return _kappa(arguments, columns, kinds, pooled=True)


def _kappa(
    arguments: Arguments, columns: list[Column], kinds: Callable[[], list[Array]], *, pooled: bool
) -> KappaResult:
    cluster = roles.units(arguments["cluster"], "cluster")
    roles.check_aligned([*columns, *filter(None, [cluster])])
    named = list(zip([columns[0].name, columns[1].name, columns[-1].name], kinds(), strict=True))
    try:
        (fields,), notes = _core.findings(arguments, named, pooled=pooled, cluster=cluster)
    except _core.MissingValue:
        raise roles.missing_error(
            [cluster] if cluster else columns, remedy="drop such rows"
        ) from None
    if cluster:
        fields["n_clusters"] = fields["_units"]
        fields["cluster_labels"] = roles.labels_of(cluster, notes["clusters"])
    made = finished(KappaResult, fields)
    if gaps.has_gaps(made):
        why_undefined = "neither rater has a finding; it needs at least one"
        why_no_se = "cluster puts all findings in one cluster; it needs findings in two or more"
        gaps.report(made, why_undefined, why_no_se, stacklevel=3)
    return made
