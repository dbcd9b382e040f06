"""Simulates the sizes that `sample_size` plans, and writes the figures of docs/simulations.md."""

import dataclasses
import functools
import itertools
import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import real_designs
from pages import publish, table
from random_designs import generator, log_uniform, pick
from tqdm import tqdm

import agreement as ag

SEEDS, REPLICATES = range(1000, 1030), 2000
LARGE, SMALL = 200_000, 30
FEWEST, MOST = 20, 600


class Design(NamedTuple):
    """`study(units, rng, size)` gives a batch of results. `pilot` stands for their population."""

    study: Callable
    pilot: ag.Result
    units: int


def drawn(study, rng):
    return Design(study, study(LARGE, rng, 1)[0], LARGE)


def model(rng):
    """The arguments of `draw_ordinal`, with clusters in half of the designs."""
    options = {
        "measure": pick(rng, "pk", "pk", "bsa"),
        "levels": rng.dirichlet(np.full(pick(rng, 2, 2, 3, 4, 6), 6)),
    }
    if rng.random() < 0.5:
        options |= {"rows": log_uniform(rng, 2, 12), "icc": rng.uniform(0, 0.8)}
        options |= {"outcome_icc": pick(rng, 0, 0.5, 1)}
    area = rng.uniform(0.6, 0.95)
    return options, area if options["measure"] == "pk" else 2 * area - 1


def measured(options, truth, units, rng, size, *, within=False, weighted=False):
    x, y, cluster = ag.draw_ordinal(truth, units, size=size, rng=rng, **options)
    design = {"cluster": cluster, "levels": range(len(options["levels"]))}
    design |= {"strata": cluster} if within else {}
    design |= {"weights": rng.gamma(3, size=y.shape)} if weighted else {}
    if isinstance(x, dict):
        return ag.compare_paired(x, y, measure=options["measure"], **design).differences["a", "b"]
    return getattr(ag, options["measure"])(x, y, **design)


def single(rng):
    options, truth = model(rng)
    within = options["measure"] == "pk" and options.get("outcome_icc", 1) < 1 and rng.random() < 0.7
    weighted = rng.random() < 0.3
    return drawn(functools.partial(measured, options, truth, within=within, weighted=weighted), rng)


def paired(rng):
    options, truth = model(rng)
    options["correlation"] = rng.uniform(0, 0.9)
    truths = {"a": truth, "b": truth - rng.uniform(0.02, 0.15)}
    return drawn(functools.partial(measured, options, truths), rng)


def independent(rng):
    (options, truth), gap, part = model(rng), rng.uniform(0.05, 0.25), rng.uniform(0.3, 0.7)

    def study(units, rng, size):
        first = round(part * units)
        return ag.compare_independent(
            measured(options, truth, first, rng, size),
            measured(options, truth - gap, units - first, rng, size),
        )

    return drawn(study, rng)


def kappa(rng):
    truth, are_independent = rng.uniform(0.3, 0.9), rng.random() < 0.3
    options = {"findings": rng.uniform(0.5, 6), "icc": rng.uniform(0, 0.5)}

    def study(units, rng, size):
        if are_independent:
            both = rng.binomial(units, truth / (2 - truth), size)
            return ag.free_response_kappa(units - both, 0, both)
        *counts, patient = ag.draw_findings(truth, units, size=size, rng=rng, **options)
        return ag.free_response_kappa(*counts, cluster=patient)

    return drawn(study, rng)


def resampled(rng, samplings, *, is_pair):
    """The whole of a real data set is the pilot, and studies draw their patients from it."""
    source = real_designs.random_source(rng, pick(rng, *samplings))
    terms = real_designs.random_terms(rng, source, 2)
    models = (
        (terms, pick(rng, terms[:-1], terms[:1])) if is_pair else (terms[: pick(rng, 1, None)],)
    )
    columns = dict(zip("ab", map(source.fitted, models), strict=False))

    def result(rows, options):
        x, y = {name: values[rows] for name, values in columns.items()}, source.y[rows]
        comparison = ag.compare_paired(x, y, measure=source.measure, **options)
        return comparison.differences["a", "b"] if is_pair else comparison.results["a"]

    def study(units, rng, size):
        return result(*dataclasses.replace(source, units=units).draw(rng, size))

    return Design(study, result(np.s_[:], source.options(source.unit)), source.unit.max() + 1)


CLUSTERS = real_designs.CLUSTERS
FAMILIES = {
    "drawn: P_K and BSA": single,
    "drawn: kappa": kappa,
    "drawn: paired differences": paired,
    "drawn: independent differences": independent,
    "real: rows": functools.partial(resampled, samplings=["rows"], is_pair=False),
    "real: patients": functools.partial(resampled, samplings=CLUSTERS, is_pair=False),
    "real: differences": functools.partial(resampled, samplings=["rows", *CLUSTERS], is_pair=True),
}


def question(design, rng):
    """No association or difference if that takes a usual size, else a null that does."""
    pilot, alternative = design.pilot, pick(rng, "two-sided", "two-sided", None)
    se = pilot.se * (design.units / log_uniform(rng, FEWEST, MOST)) ** 0.5
    nulls = {"pk": [0.5], "kappa": []}.get(pilot.to_dict()["measure"], [0])
    for null in [*nulls, pilot.estimate + pick(rng, -3, -3, 3) * se]:
        side = alternative or ("greater" if null < pilot.estimate else "less")
        try:
            units = ag.sample_size(pilot, power=0.8, null=null, alternative=side)
        except ag.InputError:
            continue
        if FEWEST <= units <= MOST:
            return units, {"null": null, "alternative": side}
    return None, None


def judged(family, seed, replicates=REPLICATES):
    """The power and the width of planned studies, and what small pilots would have planned."""
    rng = generator(f"plan {family}", seed)
    while True:
        design = FAMILIES[family](rng)
        units, test = question(design, rng)
        if units is not None:
            break

    def simulated(units, **options):
        trial = functools.partial(design.study, units)
        return ag.simulate(trial, replicates, batch_size=250, rng=rng, progress=False, **options)

    study = simulated(units, **test)
    width = study.mean_width * rng.uniform(0.7, 1)
    ratio = simulated(ag.sample_size(design.pilot, width=width)).mean_width / width
    pilots = design.study(SMALL, rng, 10).split().values()
    options = {"power": 0.8, "truth": design.pilot.estimate, **test}
    rough = [ag.sample_size(pilot, **options) / units for pilot in pilots if pilot.se > 0]
    return study.rejection_rate, ratio, rough


def main():
    rows, every = [], []
    for family in FAMILIES:
        every += (runs := [judged(family, seed) for seed in tqdm(SEEDS, family, leave=False)])
        rows.append([family, *figures(runs)])
    rows.append([f"all {len(every)} designs", *figures(every)])
    heading = ["designs", "median power", "least", "0.75 to 0.87", "width within 7%"]
    publish("simulations.md", "planning", table([*heading, f"from a pilot of {SMALL}"], rows))


def figures(runs):
    powers, ratios, rough = zip(*runs, strict=True)
    powers, (low, high) = np.array(powers), np.quantile(list(itertools.chain(*rough)), [0.1, 0.9])
    return [
        f"{np.median(powers):.2f}",
        f"{powers.min():.2f}",
        f"{np.mean((powers >= 0.75) & (powers <= 0.87)):.0%}",
        f"{np.mean(abs(np.array(ratios) - 1) <= 0.07):.0%}",
        f"{low:.2f} to {high:.2f}",
    ]


if __name__ == "__main__":
    warnings.simplefilter("ignore", ag.UndefinedWarning)
    main()
