"""Differences between kappas whose raters are a sample, and may be the same people."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from agreement import _core
from agreement._errors import InputError
from agreement._inference.contrasts import Contrasts, independent_contrasts, of_pairs
from agreement._inference.raters import RaterTerms
from agreement._measures.kappa import KappaResult
from agreement._result import Result
from agreement._types import Array, Shape


def random_kappas(results: Mapping[str, Result]) -> dict[str, KappaResult]:
    """Return the results if their raters are random, and none if they are fixed."""
    kappas = {
        name: result
        for name, result in results.items()
        if isinstance(result, KappaResult) and result.raters == "random"
    }
    if kappas and (fixed := [name for name in results if name not in kappas]):
        raise InputError(
            f"{next(iter(kappas))} has raters='random' but {fixed[0]} 'fixed'; use one for both"
        )
    return kappas


def random_contrasts(
    kappas: Mapping[str, KappaResult], clusters: list[dict[str, Array]] | None, shape: Shape
) -> dict[str, Array]:
    """Return the contrasts of all pairs, given their `clusters`, or None if they share no units."""
    fixed: list[Result] = [kappa._with_fixed_raters() for kappa in kappas.values()]
    if clusters is None:
        contrasts = independent_contrasts(fixed)
    else:
        contrasts = _core.contrasts(clusters, shape=shape)
    pairs = Contrasts(fixed, contrasts, None, None, on_same_rows=False).every()
    fields = _terms(kappas, pairs.se, pairs.df, clusters).fields(pairs.status)
    first, second = of_pairs([kappa.se**2 for kappa in kappas.values()])
    covariance = (first + second - fields["se"] ** 2) / 2
    return contrasts | {"covariance": covariance, "rater_terms": fields["_rater_terms"]}


def _terms(
    kappas: Mapping[str, KappaResult], se: Array, df: Array, clusters: list[dict[str, Array]] | None
) -> RaterTerms:
    """Return those of all pairs along a last axis, given their figures with fixed raters."""
    results, places = list(kappas.values()), _places(kappas)
    # A rater who is not in a panel has no influence on it.
    influences = np.full((*se.shape[:-1], len(results), max(map(max, places)) + 1), np.nan)
    for at, result in enumerate(results):
        influences[..., at, places[at]] = result._rater_influences
    is_present, influences = 1.0 * ~np.isnan(influences), np.nan_to_num(influences)
    products, shared = influences @ influences.mT, is_present @ is_present.mT
    a, b = np.triu_indices(len(results), 1)
    terms = [result._terms() for result in results]
    interaction = sum(of_pairs([term.interaction for term in terms]))
    if clusters is not None and len(results) > 1:
        interaction = interaction - 2 * _covariance(results, places, clusters, se.shape[:-1])
    return RaterTerms(
        units=se * se,
        units_df=df,
        raters=np.maximum(products[..., a, a] + products[..., b, b] - 2 * products[..., a, b], 0),
        interaction=np.maximum(interaction, 0),
        count=np.minimum(*of_pairs([term.count for term in terms])),
        shared=shared[..., a, b],
    )


def _places(kappas: Mapping[str, KappaResult]) -> list[list[int]]:
    """Number the raters alike in all results: by name, or by position if some result has none."""
    panels = {name: kappa._rater_names for name, kappa in kappas.items()}
    if not (unnamed := [name for name, names in panels.items() if names is None]):
        numbers: dict[Hashable, int] = {}
        return [
            [numbers.setdefault(rater, len(numbers)) for rater in names or ()]
            for names in panels.values()
        ]
    size, *other_sizes = {kappa.n_raters or 0 for kappa in kappas.values()}
    if other_sizes or len(set(panels.values())) > 2:
        raise InputError(
            f"{unnamed[0]} has raters without names, and the panels differ, so which raters are "
            "the same is unknown; pass each panel as a data frame or a dict"
        )
    return [list(range(size))] * len(kappas)


def _covariance(
    results: list[KappaResult],
    places: list[list[int]],
    clusters: list[dict[str, Array]],
    shape: Shape,
) -> Array:
    """Return that of the pairs' interactions, as if each rater in each cluster were a unit."""
    raters, cells = max(map(max, places)) + 1, []
    for result, rater_places, part in zip(results, places, clusters, strict=True):
        by_unit: Any = result._by_unit
        sizes, count = by_unit["sizes"].ravel(), len(rater_places)
        labels = part["labels"][:, None].astype(np.int64) * raters + rater_places
        if labels.max(initial=0) >= 2**32:
            raise InputError("results has over 2**32 clusters times raters; compare fewer at once")
        # The core takes pseudovalues, whose variance it divides by their number.
        scale = np.sqrt(sizes * count * (sizes * count - 1.0)).repeat(sizes)
        cells.append(
            {
                "starts": part["starts"] * count,
                "sizes": part["sizes"] * count,
                "labels": labels.astype(np.uint32).ravel(),
                "pseudovalues": (by_unit["interactions"] * scale[:, None]).ravel(),
            }
        )
    return _core.contrasts(cells, shape=shape)["covariance"]
