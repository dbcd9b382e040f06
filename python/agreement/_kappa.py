"""Free-response kappa."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from agreement import _batch, _core, _intervals, _roles
from agreement._arrays import unbroadcast
from agreement._columns import Column, read
from agreement._errors import InputError
from agreement._intervals import Limits, Values
from agreement._results import Result, unwrapped

_BINOMIAL = {
    "agresti-coull": _intervals.agresti_coull,
    "clopper-pearson": _intervals.clopper_pearson,
}


@dataclass(frozen=True, eq=False, kw_only=True)
class KappaResult(Result):
    """Free-response kappa: a `Result`.

    For independent findings its methods are ``"agresti-coull"``, ``"logit"`` and
    ``"clopper-pearson"``. With clusters they are ``"logit"`` and ``"t"``.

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
    cluster_kappas: Values = field(default=None, repr=False)
    cluster_weights: Values = field(default=None, repr=False)

    _measure = "kappa"
    _name = "kappa"
    _reported = ("only_first", "only_second", "both", "cluster_kappas", "cluster_weights")

    def cohen_kappa(self, double_negatives: Any) -> Values:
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
        _batch.broadcast([column, Column("the result", np.asarray(self.n))], None)
        a = _roles.counts(column, _core.MAX_FINDINGS).astype(float)
        b, c, d = 1.0 * self.only_first, 1.0 * self.only_second, 1.0 * self.both
        with np.errstate(all="ignore"):
            beyond_chance = 2 * (a * d - b * c)
            return unwrapped(beyond_chance / ((b + c) * (a + self.n) + beyond_chance))

    def _methods(self) -> tuple[str, ...]:
        return (
            ("agresti-coull", "logit", "clopper-pearson")
            if self.n_clusters is None
            else ("logit", "t")
        )

    def _checked(self, method: str | None, resampling: tuple[str, ...] = ()) -> str:
        if self.n_clusters is not None and isinstance(method, str) and method in _BINOMIAL:
            raise InputError(
                f"method is {method!r}, which would be too narrow for clustered findings; "
                "pass 'logit' or 't'"
            )
        return super()._checked(method, resampling)

    def _interval(self, method: str, tail: float) -> Limits:
        if method not in _BINOMIAL:
            return super()._interval(method, tail)
        low, high = _as_kappas(_BINOMIAL[method](self.both, self.n, tail))
        # This also passes on the NaN of a dataset without findings.
        return np.minimum(low, self.estimate), np.maximum(high, self.estimate)

    def _conservative(self, tail: float) -> Limits:
        shared = np.divide(self.both, self.n)
        return _as_kappas(_intervals.conservative_interval(shared, self._comparisons, tail))


def _as_kappas(shares: Limits) -> Limits:
    """Map limits for the share of findings that both raters reported."""
    low, high = shares
    return 2 * low / (1 + low), 2 * high / (1 + high)


def free_response_kappa(
    only_first: Any,
    only_second: Any,
    both: Any,
    *,
    cluster: Any = None,
    n_resamples: int = 0,
    rng: Any = None,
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
    columns = [read(only_first, "only_first"), read(only_second, "only_second"), read(both, "both")]
    if cluster is None:
        _batch.check_aligned(columns)
        shape = _batch.broadcast(columns, None)
    else:
        cluster = read(cluster, "cluster")
        shape = _batch.arrange([*columns, cluster], -1, 0)
    plan = _batch.plan(shape, n_resamples, rng, workers)
    counts = [_roles.counts(column, _core.MAX_FINDINGS) for column in columns]
    return _kappa(
        [c[..., None] for c in counts] if cluster is None else counts, cluster, shape, plan
    )


def free_response_kappa_findings(
    first: Any,
    second: Any,
    *,
    cluster: Any = None,
    n_resamples: int = 0,
    rng: Any = None,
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
    columns = [read(first, "first"), read(second, "second")]
    if cluster is not None:
        columns.append(cluster := read(cluster, "cluster"))
    shape = _batch.arrange(columns, -1, 0)
    plan = _batch.plan(shape, n_resamples, rng, workers)
    remedy = "pass True or 1 where the rater reported the finding, else False or 0"
    one, two = (
        unbroadcast(_roles.whole_numbers(column, 1, remedy), -1) != 0 for column in columns[:2]
    )
    kinds = [one & ~two, two & ~one, one & two]
    if cluster is None:
        return _kappa(
            [np.count_nonzero(k, axis=-1, keepdims=True) for k in kinds], None, shape, plan
        )
    return _kappa([kind.view(np.uint8) for kind in kinds], cluster, shape, plan)


def _kappa(
    counts: list[Any], cluster: Column | None, shape: _batch.Shape, plan: "_core.Plan"
) -> KappaResult:
    labels, clusters = None, None
    if cluster is not None:
        labels = _roles.code_clusters(cluster, workers=plan[-1])
        clusters = _batch.lines(cluster.values, shape), len(labels)
    try:
        returned = _core.findings(
            plan, [_batch.lines(values, shape) for values in counts], clusters
        )
    except _core.MissingValue:
        raise _roles.missing_error([cluster] if cluster else [], "drop such rows") from None
    made = _batch.result(KappaResult, returned, 0, shape, labels)
    if cluster is not None:
        for line, name in enumerate(["cluster_kappas", "cluster_weights"]):
            made.__dict__[name] = _batch.by_unit(returned[2], line, shape)
    if _batch.has_gaps(made):
        why_undefined = "neither rater has a finding; it needs at least one"
        why_no_se = "cluster puts all findings in one cluster; it needs findings in two or more"
        _batch.report(made, why_undefined, why_no_se, stacklevel=3)
    return made
