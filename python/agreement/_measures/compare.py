"""The comparison of results from different rows, which may share patients."""

from collections.abc import Hashable, Mapping
from typing import Any, TypeVar

import numpy as np

from agreement import _core
from agreement._errors import InputError
from agreement._inference.comparison import MAX_RESULTS, Comparison, check_options, comparison
from agreement._inference.contrasts import independent_contrasts
from agreement._measures.comparable import check_one_measure, shared_labels
from agreement._measures.matching import common_codes
from agreement._measures.random_raters import random_contrasts, random_kappas
from agreement._result import Result
from agreement._types import Adjust, Array, MethodName, Shape

R = TypeVar("R", bound=Result)


def compare(
    results: Mapping[Any, R] | R,
    *,
    reference: Hashable | None = None,
    adjust: Adjust = "holm",
    method: MethodName | None = None,
) -> Comparison[R]:
    """Compare results of one measure that share all, some or none of their patients.

    Clusters that have the same label are the same patient. Random raters are matched by name, or
    by position if they have none.

    Parameters
    ----------
    results : mapping or Result
        Results by name, single or batches that broadcast, or a labelled batch. All need `cluster`,
        except the groups of one `by`, which are then independent.
    reference : optional
        A result's name. Only each other one's difference from it is kept and adjusted.
    adjust : {"holm", "bonferroni", None}
        How p-values are adjusted: over the differences, and apart from that over the results.
    method : optional
        As for `compare_paired`.

    Returns
    -------
    Comparison

    Examples
    --------
    On simulated data, in which each patient goes through both phases:

    >>> rng = np.random.default_rng(0)
    >>> patient, depth = np.arange(30).repeat(20), rng.integers(0, 4, 600)
    >>> phase = np.tile(["induction", "emergence"], 300)
    >>> index = depth + rng.normal(0, np.where(phase == "induction", 0.7, 1.4))
    >>> phases = ag.pk(index, depth, cluster=patient, by=phase)
    >>> ag.compare(phases).differences["induction", "emergence"]
    difference = 0.123 (95% CI 0.085 to 0.162, guarded), se 0.019, p < 0.001, n = 600 in 30 clusters
    """
    are_groups = isinstance(results, Result) and results._are_groups
    if isinstance(results, Result) and results.labels is None:
        raise InputError(
            "results has no labels; pass a dict of results by name, or a batch from by= or "
            "level_areas"
        )
    if not isinstance(results, (Mapping, Result)):
        raise TypeError(
            f"results is a {type(results).__name__}; pass a dict of results by name, or a "
            "labelled batch"
        )
    if (
        not 0
        < (count := np.size(results.n) if isinstance(results, Result) else len(results))
        <= MAX_RESULTS
    ):
        raise InputError(f"results has {count} results; pass from 1 to {MAX_RESULTS}")
    named: dict[Any, R] = results.split() if isinstance(results, Result) else dict(results)
    check_options(named, "results", adjust, reference)
    check_one_measure(quoted := {f"results[{name!r}]": result for name, result in named.items()})
    shape = tuple(
        _core.broadcast_shape([(name, np.asarray(result.n)) for name, result in quoted.items()])
    )
    shared_labels(quoted, shape)
    are_separate = are_groups and next(iter(named.values())).n_clusters is None
    clusters = None if are_separate else _by_cluster(quoted, shape, isinstance(results, Result))
    if kappas := random_kappas(quoted):
        contrasts = random_contrasts(kappas, clusters, shape)
    elif clusters is None:
        contrasts = independent_contrasts(named.values())
    else:
        contrasts = _core.contrasts(clusters, shape=shape)
    return comparison(
        named, contrasts, adjust, reference=reference, method=method, _on_same_rows=False
    )


def _by_cluster(
    results: Mapping[str, Result], shape: Shape, are_of_one_call: bool
) -> list[dict[str, Array]]:
    """Return each result's pseudovalues, with the clusters numbered alike in all."""
    clusters, parts = {}, []
    for name, result in results.items():
        if result.cluster_labels is None:
            raise InputError(
                f"{name} has no clusters, so what it shares with the others is unknown; pass "
                "cluster= (row numbers, if rows are independent), or use compare_paired for the "
                "same rows, or by= or compare_independent for separate groups or tables"
            )
        if result._by_unit is None:
            raise InputError(
                f"{name} was stored without its clusters' pseudovalues; compute it again"
            )
        parts.append((result._by_unit, result._starts))
        clusters[name] = result.cluster_labels, result._cluster_keys
    all_codes = common_codes(clusters, checked=not are_of_one_call)
    return [
        {
            "starts": np.broadcast_to(starts, shape).flatten(),
            "sizes": np.broadcast_to(by_unit["sizes"], shape).flatten(),
            "labels": codes[by_unit["places"]],
            "pseudovalues": by_unit["pseudovalues"],
        }
        for codes, (by_unit, starts) in zip(all_codes, parts, strict=True)
    ]
