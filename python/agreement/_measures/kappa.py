"""Free-response kappa."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from agreement import _core
from agreement._errors import InputError
from agreement._inference.methods import Method
from agreement._inference.raters import FEWEST_RATERS, RaterTerms
from agreement._inference.summary import KappaScale, Scale, Summary
from agreement._input import counts, design, read
from agreement._lazy import cached_property
from agreement._measures import gaps
from agreement._measures.common import design_fields
from agreement._measures.inputs import count_missing, missing_error
from agreement._measures.panel import MARK_REMEDY, Panel, read_panel
from agreement._result import Result, finished
from agreement._types import (
    Array,
    Data,
    Floats,
    MethodName,
    NanPolicy,
    OptionalData,
    Seed,
    TestName,
    Values,
)
from agreement._values import frozen, unwrapped

_SCALE = KappaScale(0.0, 1.0, None)
_COUNTS = ("only_first", "only_second", "both")
_COUNT_REMEDY = f"pass whole numbers from 0 to {_core.MAX_FINDINGS}"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class KappaResult(Result):
    """Free-response kappa: a `Result`.

    For independent findings its methods are ``"agresti-coull"``, ``"logit"`` and
    ``"clopper-pearson"``. With clusters or more than two raters they are ``"guarded"``,
    ``"logit"`` and, for fixed raters, ``"t"``.

    Attributes
    ----------
    only_first, only_second, both
        The pooled counts of findings. None with more than two raters.
    n_raters, raters
        The size of a panel whose counts are None, and whether it is ``"fixed"`` or ``"random"``.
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
    n_raters: int | None = field(default=None, compare=False)
    _is_against: bool = field(default=False, compare=False)
    # Of random raters: their names, and their scaled influences along a last axis.
    _rater_names: tuple[Hashable, ...] | None = field(default=None, compare=False)
    _rater_influences: Array | None = None

    _measure = _name = "kappa"
    _reported = (*_COUNTS, "n_raters", "raters", "cluster_kappas", "cluster_weights")
    _lacks_a_null = "kappa has no value under chance; pass null="

    @property
    def raters(self) -> Literal["fixed", "random"]:
        """Whether the interval speaks of these raters only, or of others like them too."""
        return "fixed" if self._rater_terms is None else "random"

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
        if self.both is None:
            raise InputError(
                "the result has more than two raters; compute the kappa of two of them"
            )
        column = read(double_negatives, "double_negatives")
        _core.broadcast_shape([column, ("the result", np.asarray(self.n))])
        a = counts.counts(column, _core.MAX_FINDINGS).astype(float)
        b, c, d = 1.0 * self.only_first, 1.0 * self.only_second, 1.0 * self.both
        with np.errstate(all="ignore"):
            beyond_chance = 2 * (a * d - b * c)
            return unwrapped(beyond_chance / ((b + c) * (a + self.n) + beyond_chance))

    def _scale(self) -> Scale:
        return _SCALE

    def _summary(self, **figures: Floats) -> Summary:
        return super()._summary(successes=self.both)

    def _methods(self) -> tuple[MethodName, ...]:
        if self.n_clusters is None and self.both is not None:
            return "agresti-coull", "logit", "clopper-pearson"
        if self.raters == "random":
            return "guarded", "logit"
        return ("logit", "t") if self._cluster_share is None else ("guarded", "logit", "t")

    def _method(self, name: TestName | None, others: tuple[TestName, ...]) -> Method:
        if str(name) in ("agresti-coull", "clopper-pearson") and name not in self._methods():
            raise InputError(
                f"method is {name!r}, which would be too narrow for clusters or many raters; "
                "leave it out, or pass 'logit'"
            )
        return super()._method(name, others)

    def _resampled_methods(self) -> tuple[MethodName, ...]:
        return () if self.raters == "random" else super()._resampled_methods()

    def _options(self) -> tuple[str, ...]:
        fixed = () if self.n_raters is None else (f"{self.n_raters} fixed raters",)
        return ("against the panel",) * self._is_against + (super()._options() or fixed)

    def _terms(self) -> RaterTerms:
        assert self._rater_terms is not None
        return RaterTerms.of(self._rater_terms)

    def _with_fixed_raters(self) -> "KappaResult":
        terms = self._terms()
        fixed = {"se": np.sqrt(terms.units), "df": terms.units_df, "_rater_terms": None}
        return finished(KappaResult, vars(self) | fixed)


def free_response_kappa(
    only_first: Data,
    only_second: Data,
    both: Data,
    *,
    cluster: OptionalData = None,
    by: OptionalData = None,
    pseudovalues: bool = False,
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
        Without `cluster` or `by`, every element is a dataset.
    cluster : array_like, optional
        The patient of each element along the last axis, which the result pools. Pass it whenever
        a patient can have several findings.
    by : array_like, optional
        The group of each element. Each group is pooled, and is a dataset of a labelled batch.
    pseudovalues
        Whether to return each cluster's.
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
    request = _core.request(
        cluster=cluster,
        by=by,
        n_resamples=n_resamples,
        rng=rng,
        pseudovalues=pseudovalues,
        workers=workers,
    )
    if request.pseudovalues and cluster is None:
        raise InputError(
            "pseudovalues needs units; pass cluster=, or use free_response_kappa_findings"
        )
    columns = [
        counts.numbers(read(data, name), _COUNT_REMEDY, _core.MAX_FINDINGS)
        for name, data in zip(_COUNTS, (only_first, only_second, both), strict=True)
    ]
    return _result(_fields(request, Panel(columns, None, None), are_marks=False))


def free_response_kappa_findings(
    first: "Data | Mapping[Any, Data]",
    second: OptionalData = None,
    *others: Data,
    against: OptionalData = None,
    raters: Literal["fixed", "random"] = "fixed",
    cluster: OptionalData = None,
    by: OptionalData = None,
    nan_policy: NanPolicy = "raise",
    pseudovalues: bool = False,
    n_resamples: int = 0,
    rng: Seed = None,
    workers: int | None = None,
) -> KappaResult:
    """Compute `free_response_kappa` from one row for each finding, for any number of raters.

    More than two raters are pooled over all their pairs.

    Parameters
    ----------
    first, second, *others : array_like
        Whether each rater reported the finding: True or 1, False or 0. Findings run along the last
        axis, and those that none reported are ignored. Or `first` alone is the whole panel: a data
        frame or a dict, with a column for each rater.
    against : array_like, optional
        The marks of one more rater, such as an algorithm. Only that rater's pairs with the panel
        are pooled. To ask whether it can stand in for one of them, `compare` this with the panel's
        own kappa.
    raters : {"fixed", "random"}
        Whether the interval speaks of this panel only, or of the population of raters from which
        it is a sample of three or more. The rater `against` it is always fixed.
    cluster : array_like, optional
        The patient of each finding.
    nan_policy : {"raise", "omit"}
        Whether a missing mark is an error, or means that this rater did not read that case.
    pseudovalues
        Whether to return each cluster's, or each finding's.
    by, n_resamples, rng, workers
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
    request = _core.request(
        cluster=cluster,
        by=by,
        nan_policy=nan_policy,
        n_resamples=n_resamples,
        rng=rng,
        pseudovalues=pseudovalues,
        workers=workers,
    )
    panel = read_panel(
        [first] if second is None and not others else [first, second, *others], against
    )
    are_random = _core.choice(raters, "raters", ("fixed", "random")) == "random"
    if are_random and len(panel.marks) < FEWEST_RATERS:
        raise InputError(
            f"raters is 'random', but the panel has {len(panel.marks)} raters; it needs three"
        )
    if are_random and n_resamples:
        raise InputError(
            "n_resamples would resample patients only, but raters is 'random'; leave one out"
        )
    if panel.against is not None and len(panel.marks) == 1:
        panel = Panel([*panel.marks, panel.against], None, None)
    fields = _fields(request, panel, are_marks=True, random_raters=are_random)
    if len(panel.marks) > 2 or panel.against is not None:
        fields |= dict.fromkeys(_COUNTS)
        fields |= {"n_raters": len(panel.marks), "_is_against": panel.against is not None}
    return _result(fields | _of_random_raters(fields, panel) if are_random else fields)


def _of_random_raters(fixed: dict[str, Any], panel: Panel) -> dict[str, Any]:
    """Return the fields that differ from the `fixed` ones, among which the core lists its terms."""
    by_unit, count = dict(fixed["_by_unit"]), len(panel.marks)
    shape = by_unit["sizes"].shape
    rater_terms = by_unit.pop("rater_terms").reshape(*shape, 3)
    raters, interaction, present = rater_terms[..., 0], rater_terms[..., 1], rater_terms[..., 2]
    terms = RaterTerms(fixed["se"] ** 2, fixed["df"], raters, interaction, present, present)
    fields = terms.fields(fixed["status"])
    # The default's step for skew is this times the standard error, and is the units' alone.
    fields["_acceleration"] = (
        fixed["_acceleration"] * fixed["se"] / np.maximum(fields["se"], 1e-300)
    )
    fields["_rater_influences"] = by_unit.pop("rater_influences").reshape(*shape, count)
    if "interactions" in by_unit:
        by_unit["interactions"] = by_unit["interactions"].reshape(-1, count)
    return {name: frozen(unwrapped(value)) for name, value in fields.items()} | {
        "_by_unit": by_unit if "pseudovalues" in by_unit else None,
        "_rater_names": panel.names,
    }


def _fields(
    request: _core.Request, panel: Panel, *, are_marks: bool, random_raters: bool = False
) -> dict[str, Any]:
    """Return what the core finds of a panel's marks, or of three columns of counts."""
    columns = panel.marks if panel.against is None else [*panel.marks, panel.against]
    design_columns = design.columns_of(request, columns)
    try:
        (fields,), notes = _core.findings(
            request,
            panel.marks,
            are_marks=are_marks,
            random_raters=random_raters,
            against=panel.against,
            **design_columns,
        )
    except _core.BadValue:
        most, remedy = (1, MARK_REMEDY) if are_marks else (_core.MAX_FINDINGS, _COUNT_REMEDY)
        for column in columns:
            counts.check_whole(column, most, remedy, may_be_missing=are_marks)
        if count_missing(columns):
            remedy = "pass nan_policy='omit' if that rater did not read that case"
            raise missing_error(columns, remedy=remedy) from None
        remedy = "pass nan_policy='omit' to drop such rows" if are_marks else "drop such rows"
        raise missing_error([*columns, *design_columns.values()], remedy=remedy) from None
    return fields | design_fields(request, design_columns, fields, notes)


def _result(fields: dict[str, Any]) -> KappaResult:
    result = finished(KappaResult, fields)
    if gaps.has_gaps(result):
        raters = "no" if result.both is None else "neither"
        why_no_se = "cluster puts all findings in one cluster; it needs findings in two or more"
        if result.n_clusters is None:
            why_no_se = "there is only one finding; it needs two or more"
        if result.raters == "random":
            why_no_se = (
                "it needs three raters in pairs, and a finding that is left without any one rater "
                "and unit"
            )
        gaps.report(result, f"{raters} rater has a finding; it needs at least one", why_no_se)
    return result
