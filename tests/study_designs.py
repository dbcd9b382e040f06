"""Random studies with strata, weights, many raters, or groups that share patients."""

from dataclasses import replace
from functools import partial

import numpy as np
from random_designs import (
    CHANCE,
    Design,
    generator,
    listed,
    log_uniform,
    mix,
    pick,
    random_findings,
    random_indicator,
    random_population,
)
from scipy.special import ndtri

import agreement as ag


def cohort(rng, is_clustered, measure=None, outcomes=None):
    """A population of rows, or of ten patients or more."""
    while True:
        population = random_population(rng, is_clustered, measure, outcomes)
        if len(population.sizes) >= 10:
            return population


def strata(rng):
    """Sites that read the indicator with their own offset and precision."""
    population = cohort(rng, pick(rng, False, True), "pk")
    indicator = random_indicator(rng, population)
    is_crossed = population.is_clustered and pick(rng, False, True)
    unit = np.arange(population.rows) if is_crossed else population.patient
    sites = min(rng.integers(2, 9), (unit.max() + 1) // 5)
    site = rng.permutation(unit.max() + 1)[unit] % sites
    offset, blur = rng.normal(size=sites), pick(rng, 0, 0.5) * rng.random(sites)

    def at_sites(rng, x, site):
        return x + offset[site] + blur[site] * rng.standard_normal(x.shape)

    def trial(rng, size, n_resamples):
        y, (x,) = population.draw(rng, size, [indicator])
        return ag.pk(at_sites(rng, x, site), y, cluster=population.cluster, strata=site)

    y, (x,) = population.census(rng, [indicator])
    sites_of_all = np.tile(site, population.copies)
    truth = ag.pk(at_sites(rng, x, sites_of_all), y, strata=sites_of_all).estimate
    description = listed(str(indicator), f"{sites} strata", is_crossed and "across patients")
    return population.design(description, trial, truth)


def within_patients(rng):
    population = cohort(rng, True, "pk", ("drifting", "stepped"))
    indicator, patient = random_indicator(rng, population), population.patient

    def trial(rng, size, n_resamples):
        y, (x,) = population.draw(rng, size, [indicator])
        return ag.pk(x, y, cluster=patient, strata=patient)

    # Here the truth is about pairs inside a patient, so the copies keep their patients whole.
    y, (x,) = population.draw(rng, population.copies, [indicator])
    everyone = patient + len(population.sizes) * np.arange(population.copies)[:, None]
    truth = ag.pk(x.ravel(), y.ravel(), strata=everyone.ravel()).estimate
    return population.design(f"{indicator}, within patients", trial, truth)


def weights(rng):
    """Lognormal weights by row or by patient, which may also rise with the outcome."""
    population = cohort(rng, pick(rng, False, True))
    indicator, patient = random_indicator(rng, population), population.patient
    sigma, tilt = pick(rng, 0.4, 0.8, 1.2, 1.2), pick(rng, 0, 0, 0.25)
    by_patient = population.is_clustered and pick(rng, False, True)
    unit = patient if by_patient else np.arange(population.rows)

    def weigh(y, chance):
        height = np.sqrt(12) * (y if population.shares is None else y / y.max())
        return np.exp(sigma * mix(height, chance, tilt))

    def trial(rng, size, n_resamples):
        y, (x,) = population.draw(rng, size, [indicator])
        chance = rng.standard_normal((size, unit.max() + 1))[:, unit]
        return population.analyse(x, y, cluster=population.cluster, weights=weigh(y, chance))

    # The part of a weight that is pure chance does not move the truth.
    y, (x,) = population.census(rng, [indicator])
    truth = population.analyse(x, y, weights=weigh(y, np.zeros(len(y)))).estimate
    description = listed(
        str(indicator),
        f"weights by {'patient' if by_patient else 'row'} (sigma {sigma})",
        tilt and "rising with the outcome",
    )
    return population.design(description, trial, truth)


def raters(rng):
    """Each rater reports the sites that look plainer to them than their own threshold."""
    count, alike = rng.integers(3, 11), pick(rng, 0.3, 0.6, 0.8, 0.95, 0.99)
    thresholds = ndtri(rng.uniform(0.3, 0.7)) + pick(rng, 0, 0.3) * rng.normal(size=count)
    unread, is_clustered = pick(rng, 0, 0, 0.2), pick(rng, False, True)
    sizes = np.ones(log_uniform(rng, 30, 500), int)
    if is_clustered:
        spread = rng.lognormal(0, pick(rng, 0, 1), log_uniform(rng, 12, 60))
        sizes = np.ceil(log_uniform(rng, 3, 15) * spread).astype(int)
    patient, own = np.repeat(np.arange(len(sizes)), sizes), is_clustered * pick(rng, 0, 0.3, 0.6)

    def marks(rng, plainness):
        seen = mix(plainness, rng.standard_normal((count, *plainness.shape)), alike)
        return np.array([own > limit for own, limit in zip(seen, thresholds, strict=True)])

    def trial(rng, size, n_resamples):
        by_patient = rng.standard_normal((size, len(sizes)))[:, patient]
        reported = marks(rng, mix(by_patient, rng.standard_normal(by_patient.shape), own))
        if unread:
            is_unread = rng.random((count, size, len(sizes))) < unread
            reported = np.where(is_unread[..., patient], np.nan, reported)
        cluster = patient if is_clustered else None
        return ag.free_response_kappa_findings(*reported, cluster=cluster, nan_policy="omit")

    m = marks(rng, rng.standard_normal(400_000)).sum(axis=0)
    truth = np.sum(m * (m - 1)) / np.sum(m * (count - 1))
    description = listed(
        f"kappa {truth:.3f}: {count} raters, {len(patient)} sites",
        is_clustered and f"{len(sizes)} patients",
        unread and f"{unread:.0%} of cases unread",
    )
    clusters = len(sizes) if is_clustered else None
    return Design(description, "kappa", trial, truth, CHANCE["kappa"], len(patient), clusters)


def two_visits(rng, shared):
    """One population seen twice, on other rows; `shared` of the patients come both times."""
    population = cohort(rng, True, outcomes=("drifting", "stepped", "random"))
    indicator, patients = random_indicator(rng, population), len(population.sizes)
    labels = population.patient, population.patient + round((1 - shared) * patients)
    both = replace(population, sizes=np.tile(population.sizes, 2))

    def trial(rng, size, n_resamples):
        y, (x,) = both.draw(rng, size, [indicator], patient=np.concatenate(labels))
        visits = zip("ab", np.hsplit(x, 2), np.hsplit(y, 2), labels, strict=True)
        results = {name: population.analyse(x, y, cluster=own) for name, x, y, own in visits}
        return ag.compare(results).differences["a", "b"]

    return population.design(f"{indicator}, {shared:.0%} of patients shared", trial, 0, null=0)


def two_readings(rng, shared):
    """The same for kappa: a patient keeps their chance of agreement."""
    findings = random_findings(rng)
    findings = replace(findings, patients=max(findings.patients, 10))
    first = np.arange(findings.patients)
    labels = {"a": first, "b": first + round((1 - shared) * findings.patients)}

    def trial(rng, size, n_resamples):
        chances = findings.chances(rng, (size, 2 * findings.patients))
        results = {k: findings.analyse(rng, chances[:, own], own) for k, own in labels.items()}
        return ag.compare(results).differences["a", "b"]

    alone = findings.design()
    description = f"{alone.description}, {shared:.0%} of patients shared"
    return alone._replace(description=description, trial=trial, truth=0, null=0)


def comparison(rng, shared):
    return pick(rng, two_visits, two_visits, two_readings)(rng, shared)


# A comparison's truth is 0, so to cover 0.93 is to reject a true null 7% of the time.
LEAST = 0.93
FAMILIES = {
    "strata": strata,
    "within patients": within_patients,
    "weights": weights,
    "3 to 10 raters": raters,
    "compare, all patients shared": partial(comparison, shared=1),
    "compare, half shared": partial(comparison, shared=0.5),
    "compare, none shared": partial(comparison, shared=0),
}


def design(family, seed):
    return FAMILIES[family](generator(family, seed))
