"""The test that all results are equal: against Welch's formula, and its size and power."""

import numpy as np
import pytest
from samples import allow_undefined, assert_close
from scipy import stats

import agreement as ag

pytestmark = allow_undefined
STUDIES = 1000


def rejections(results, **options):
    pvalues = ag.compare(dict(enumerate(results)), **options).overall.pvalue
    assert not np.isnan(pvalues).any()
    return np.mean(pvalues < 0.05)


def test_independent_groups_get_welchs_anova():
    """Within patients of two rows, each group's P_K is the mean of its patients' 0, 1/2 or 1."""
    rng, sizes = np.random.default_rng(0), (30, 12, 50)
    scores = [rng.integers(0, 3, size) / 2 for size in sizes]
    x = np.column_stack([np.full(92, 0.5), np.concatenate(scores)]).ravel()
    patient, group = np.arange(92).repeat(2), np.repeat(range(3), sizes).repeat(2)
    groups = ag.pk(x, [0, 1] * 92, cluster=patient, strata=patient, by=group)
    weights = np.array([len(own) / own.var(ddof=1) for own in scores])
    means, shares = np.array([own.mean() for own in scores]), weights / weights.sum()
    noise = np.sum((1 - shares) ** 2 / (np.array(sizes) - 1)) / 8
    f = weights @ (means - shares @ means) ** 2 / 2 / (1 + 2 * noise)
    statistic, df, pvalue = ag.compare(groups, method="logit").overall
    assert_close([statistic, *df, pvalue], [f, 2, 1 / (3 * noise), stats.f.sf(f, 2, df[1])], 1e-9)


@pytest.mark.parametrize("small", [12, 8, 4])
def test_a_small_site_spoils_neither_size_nor_power(small):
    rng = np.random.default_rng(small)

    def site(at, rows, shift):
        y = np.arange(rows) % 2
        x = rng.normal(shift * y, size=(STUDIES, rows))
        return ag.pk(x, y, cluster=400 * at + np.arange(rows))

    others = [site(at, rows, 1.2) for at, rows in enumerate([400] * 7 + [small])]
    assert rejections([site(8, 400, 1.2), *others]) < 0.06
    assert rejections([site(8, 400, 0.6), *others]) > 0.9


def test_a_phase_that_few_patients_reach_spoils_neither_size_nor_power():
    rng = np.random.default_rng(0)
    responses = rng.normal(0, 0.3, (STUDIES, 30))

    def phase(patients, shift):
        patient, y = np.arange(patients).repeat(14), np.arange(14 * patients) % 2
        return ag.pk(rng.normal((shift + responses[:, patient]) * y), y, cluster=patient)

    others = [phase(patients, 1.2) for patients in (30, 30, 30, 3)]
    assert rejections([phase(30, 1.2), *others]) < 0.06
    assert rejections([phase(30, 0.6), *others]) > 0.85


@pytest.mark.parametrize("shares_patients", [False, True])
def test_a_result_without_a_standard_error_is_left_out_of_its_dataset_only(shares_patients):
    rng = np.random.default_rng(1)
    y = np.tile(np.arange(40) % 2, (4, 2, 1))
    y[3, 0, 1:] = 1
    x = rng.normal(y)
    results = {
        at: ag.pk(x[at], y[at], cluster=np.arange(40) // 2 + (0 if shares_patients else 20 * at))
        for at in range(4)
    }
    pvalues = ag.compare(results).overall.pvalue
    without = ag.compare({at: results[at][0] for at in range(3)})
    whole = ag.compare({at: results[at][1] for at in range(4)})
    assert_close(pvalues, [without.overall.pvalue, whole.overall.pvalue], 1e-9)


def test_kappas_of_independent_findings_have_infinite_degrees_of_freedom():
    counts = [60, 200, 50], [60, 200, 70], [400, 100, 380]
    groups = ag.free_response_kappa(*counts, by=list("ABC"))
    comparison, alone = ag.compare(groups), ag.compare_independent(groups[0], groups[1])
    difference = comparison.differences["A", "B"]
    assert difference.df == np.inf
    assert_close(difference.confidence_interval(), alone.confidence_interval())
    assert_close(comparison.differences.to_frame().loc[0, ["low", "high"]], [0.48, 0.59], 0.005)
    weights = groups.se**-2
    q = weights @ (groups.estimate - np.average(groups.estimate, weights=weights)) ** 2
    statistic, df, pvalue = ag.compare(groups, method="logit").overall
    assert df == (2, np.inf)
    assert_close([statistic, pvalue / stats.chi2.sf(q, 2)], [q / 2, 1], 1e-9)
    assert comparison.overall.pvalue < 1e-20
