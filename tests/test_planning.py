"""`sample_size`, against simulations of the size that it returns and against closed forms."""

import functools

import numpy as np
import pytest
from scipy import stats

import agreement as ag


def rows(units, rng, size):
    return ag.pk(*ag.draw_ordinal(0.8, units, levels=[3, 1], size=size, rng=rng)[:2])


def weighted_bsa(units, rng, size):
    x, y, _ = ag.draw_ordinal(0.7, units, measure="bsa", levels=3, size=size, rng=rng)
    return ag.bsa(x, y, weights=rng.uniform(1, 4, y.shape), levels=range(3))


def within(units, rng, size):
    x, y, patient = ag.draw_ordinal(0.7, units, levels=3, rows=5, icc=0.5, size=size, rng=rng)
    return ag.pk(x, y, cluster=patient, strata=patient)


def paired(units, rng, size):
    model = {"levels": 4, "rows": 8, "icc": 0.5, "correlation": 0.5, "size": size, "rng": rng}
    x, y, patient = ag.draw_ordinal({"new": 0.9, "old": 0.85}, units, **model)
    return ag.compare_paired(x, y, cluster=patient).differences["new", "old"]


def independent(units, rng, size):
    other = ag.pk(*ag.draw_ordinal(0.6, units - units // 3, size=size, rng=rng)[:2])
    return ag.compare_independent(rows(units // 3, rng, size), other)


def findings(units, rng, size):
    both = rng.binomial(units, 0.6, size)
    return ag.free_response_kappa(units - both, 0, both)


def patients(units, rng, size):
    *counts, patient = ag.draw_findings(0.7, units, findings=1, icc=0.3, size=size, rng=rng)
    return ag.free_response_kappa(*counts, cluster=patient)


def pilot_of(study, units=30_000):
    return study(units, np.random.default_rng(0), None)


@pytest.mark.parametrize(
    ("study", "null", "alternative"),
    [
        (rows, 0.7, "two-sided"),
        (rows, 0.88, "less"),
        (weighted_bsa, 0.5, "greater"),
        (within, 0.6, "two-sided"),
        (paired, 0, "two-sided"),
        (independent, 0, "two-sided"),
        (findings, 0.6, "two-sided"),
        (patients, 0.5, "two-sided"),
    ],
)
def test_the_planned_size_has_the_power_or_the_width(study, null, alternative):
    pilot, test = pilot_of(study), {"null": null, "alternative": alternative}
    units = ag.sample_size(pilot, power=0.8, **test)
    simulated = ag.simulate(functools.partial(study, units), 2000, rng=1, **test)
    assert 0.75 <= simulated.rejection_rate <= 0.87
    units = ag.sample_size(pilot, width=0.12, confidence_level=0.9)
    simulated = ag.simulate(functools.partial(study, units), 500, confidence_level=0.9, rng=1)
    assert simulated.mean_width == pytest.approx(0.12, rel=0.05)


def test_large_sizes_are_those_of_the_normal_formulas():
    pilot, z = pilot_of(paired), stats.norm.ppf([0.975, 0.95, 0.9])
    variance = pilot.se**2 * 30_000
    assert ag.sample_size(pilot, width=0.001) == pytest.approx(
        variance * (2000 * z[0]) ** 2, rel=0.01
    )
    one_sided = ag.sample_size(pilot, power=0.9, truth=0.001, alternative="greater")
    assert one_sided == pytest.approx(variance * (1000 * z[1:].sum()) ** 2, rel=0.02)


def test_another_truth_brings_its_own_variance():
    sizes = [
        ag.sample_size(ag.free_response_kappa(100 - both, 0, both), width=0.05, truth=0.7)
        for both in (20, 90)
    ]
    p = 0.7 / 1.3
    expected = p * (1 - p) * (2 / (1 + p) ** 2 * 2 * 1.96 / 0.05) ** 2
    assert sizes == pytest.approx([expected] * 2, rel=0.01)


def test_a_study_as_wide_as_the_pilot_has_its_size_even_where_the_steps_set_the_width():
    pilot = ag.pk(np.r_[0:59, 60, 59, 61:120], np.arange(120) >= 60)
    low, high = pilot.confidence_interval()
    assert high - low > 1.5 * np.ptp(pilot.confidence_interval(method="logit"))
    assert ag.sample_size(pilot, width=high - low) == pytest.approx(120, rel=0.05)


def test_more_patients_do_not_make_up_for_few_random_raters():
    def panel(units, rng, size):
        shape = (units,) if size is None else (size, units)
        visibility = rng.normal(size=shape)
        marks = [rng.normal(visibility + readiness) > 0 for readiness in np.linspace(-0.4, 0.4, 6)]
        return ag.free_response_kappa_findings(*marks, cluster=np.arange(units), raters="random")

    pilot = pilot_of(panel)
    least = np.ptp(pilot.confidence_interval())
    units = ag.sample_size(pilot, width=1.3 * least)
    simulated = ag.simulate(functools.partial(panel, units), 1000, rng=1)
    assert simulated.mean_width == pytest.approx(1.3 * least, rel=0.07)
    with pytest.raises(ag.InputError, match="more raters"):
        ag.sample_size(pilot, width=0.9 * least)


@pytest.mark.parametrize("are_shared", [False, True])
def test_patients_without_findings_count_in_the_size_of_a_comparison(are_shared):
    def gain(units, rng, size):
        results = {}
        for at, truth in enumerate([0.8, 0.6]):
            own = units if are_shared else units // 2
            *counts, patient = ag.draw_findings(truth, own, findings=0.4, size=size, rng=rng)
            results[at] = ag.free_response_kappa(
                *counts, cluster=patient + at * own * (not are_shared)
            )
        return ag.compare(results).differences[0, 1]

    units = ag.sample_size(pilot_of(gain), width=0.3)
    simulated = ag.simulate(functools.partial(gain, units), 500, rng=1)
    assert simulated.mean_width == pytest.approx(0.3, rel=0.05)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "exactly one"),
        ({"power": 0.8, "width": 0.1}, "exactly one"),
        ({"power": 80}, "power is 80"),
        ({"power": 0.9999}, "power is 0.9999"),
        ({"power": 0.05}, "power is 0.05"),
        ({"width": 0}, "width is 0"),
        ({"width": 1e-9}, "width is 1e-09, but even"),
        ({"width": 0.1, "null": 0.5}, "leave them out"),
        ({"power": 0.8, "truth": 1}, "truth is 1"),
        ({"power": 0.8, "null": 1.5}, "null is 1.5"),
        ({"power": 0.8, "truth": 0.5}, "null and truth are both 0.5"),
        ({"power": 0.8, "truth": 0.5 + 1e-9}, "power is 0.8, but even"),
        ({"power": 0.8, "alternative": "less"}, "alternative is 'less'"),
        ({"power": 0.8, "alternative": "greater", "confidence_level": 0.4}, "confidence_level"),
        ({"power": 0.8, "pilot": ag.free_response_kappa(5, 5, 20)}, "null is None"),
        ({"power": 0.8, "pilot": ag.pk([1, 2, 3, 4], [0, 0, 1, 1])}, "standard error of 0"),
        ({"power": 0.8, "pilot": ag.free_response_kappa([5, 6], 5, 20)}, "pilot is a batch"),
    ],
)
def test_impossible_plans_are_refused(options, message):
    with pytest.raises(ag.InputError, match=message):
        ag.sample_size(**{"pilot": pilot_of(rows, 100)} | options)


def test_a_comparison_is_no_pilot():
    with pytest.raises(TypeError, match=r"differences\[a, b\]"):
        ag.sample_size(ag.compare_paired(*ag.draw_ordinal({"a": 0.8}, 50, rng=0)[:2]), power=0.8)
