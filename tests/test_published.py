"""Values from the papers and from other programs."""

import dataclasses

import numpy as np
import pytest
import reference
from pytest import approx  # noqa: PT013
from scipy import stats

import agreement as ag

SMITH = [[2, 3, 2, 0, 1, 0], [0, 1, 0, 5, 0, 0], [0, 0, 2, 0, 3, 5]]


def in_full(*values):
    return approx(values, abs=1e-10)


@pytest.mark.parametrize(
    "result", [ag.pk_table(SMITH, outcome="rows"), ag.pk(*reference.rows_of(SMITH))]
)
def test_smith_table_2(result):
    assert result.pairs == ag.Pairs(158, 20, 10, 59, 29)
    assert (result.estimate, result.jackknife_estimate, result.se) == in_full(
        0.8670212766, 0.8664848417, 0.0701182149
    )
    assert (result.se1, result.se0) == in_full(0.0658710888, 0.0650373365)
    assert (result.estimate - 0.5) / result.se0 == approx(5.643, abs=5e-4)
    assert result.test(method="t")[:2] == in_full(5.2266710202, 23)
    assert result.test(method="t").pvalue == approx(2.6631712e-05, abs=1e-12)
    assert (result.df, *result.confidence_interval(method="logit")) == in_full(
        19, 0.6461086399, 0.9588208056
    )


def test_bsa_of_smith_table_2():
    result = ag.bsa_table(SMITH, outcome="rows")
    strict = ag.bsa_table(SMITH, outcome="rows", ties="strict")
    assert (result.estimate, result.se, strict.estimate) == in_full(
        0.7489583333, 0.1396987440, 0.6895833333
    )
    assert (result.df, *result.confidence_interval(method="fisher-z")) == in_full(
        20, 0.2975916367, 0.9266689091
    )
    assert result.confidence_interval(method="fisher-z-normal") == in_full(
        0.3336813252, 0.9207895358
    )


@pytest.mark.parametrize(
    ("table", "expected", "precision"),
    [
        ([[25, 25, 12], [0, 1, 3]], (0.6573, 0.1417, 1.9920), 5e-5),
        ([[3, 6, 28, 61], [4, 5, 21, 20]], (-0.237, 0.089, -2.641), 5e-4),
    ],
)
def test_gnu_pspp_crosstabs(table, expected, precision):
    result = ag.pk_table(table, outcome="rows")
    found = result.kim_d, 2 * result.se1, (result.estimate - 0.5) / result.se0
    assert found == approx(expected, abs=precision)


@pytest.mark.parametrize(
    ("levels", "rows", "truth", "mean_se", "coverage"),
    [
        (3, 80, 0.9612466, 0.016, 0.958),
        (3, 120, 0.9612466, 0.014, 0.953),
        (3, 240, 0.9612466, 0.009, 0.943),
        (4, 80, 0.9767072, 0.009, 0.965),
        (4, 120, 0.9767072, 0.007, 0.965),
        (4, 240, 0.9767072, 0.005, 0.945),
    ],
)
def test_wei_table_1(levels, rows, truth, mean_se, coverage):
    rng = np.random.default_rng(rows)
    y = rng.integers(1, levels + 1, (10_000, rows))
    result = ag.bsa(y + rng.normal(0, 0.4, y.shape), y)
    low, high = result.confidence_interval(method="fisher-z-normal")
    assert result.estimate.mean() == approx(truth, abs=5e-4)
    assert result.se.mean() == approx(mean_se, abs=0.0015)
    assert np.mean((low <= truth) & (truth <= high)) == approx(coverage, abs=0.033)


def test_wei_example_interval():
    result = dataclasses.replace(ag.bsa_table(SMITH, outcome="rows"), estimate=0.663, se=0.022)
    assert result.confidence_interval(method="fisher-z-normal") == approx(
        (0.617, 0.704), abs=0.0015
    )


def enumerate_kappa(kappa, method):
    """Every sample of 20 findings, its chance, and whether its interval covers."""
    both = np.arange(21)
    result = ag.free_response_kappa(20 - both, 0, both)
    low, high = result.confidence_interval(method=method)
    return (
        result,
        stats.binom.pmf(both, 20, kappa / (2 - kappa)),
        (low <= kappa) & (kappa <= high),
        high - low,
    )


@pytest.mark.parametrize(
    ("kappa", "mean", "coverages", "widths"),
    [
        (0.3, 0.2912, (0.9305, 0.9511, 0.9636), (0.446, 0.441, 0.473)),
        (0.5, 0.4906, (0.9448, 0.9448, 0.9694), (0.426, 0.419, 0.471)),
        (0.7, 0.6931, (0.9580, 0.9580, 0.9768), (0.354, 0.345, 0.392)),
        (0.9, 0.8975, (0.9632, 0.9812, 0.9632), (0.224, 0.217, 0.235)),
    ],
)
def test_carpentier_by_enumeration(kappa, mean, coverages, widths):
    for method, coverage, width in zip(
        ["logit", "agresti-coull", "clopper-pearson"], coverages, widths, strict=True
    ):
        result, chance, covers, lengths = enumerate_kappa(kappa, method)
        kept = slice(1, 20) if method == "logit" else slice(None)
        assert (chance @ result.estimate, chance @ covers) == approx((mean, coverage), abs=5e-5)
        assert np.average(lengths[kept], weights=chance[kept]) == approx(width, abs=5e-4)


def test_carpentier_text():
    result, chance, covers, _ = enumerate_kappa(0.3, "logit")
    usual = result.status == ag.Status.OK
    # The paper's figures come from 50,000 draws, so they have a standard error of 0.001.
    assert chance @ covers == approx(0.932, abs=0.002)
    assert np.average(covers[usual], weights=chance[usual]) == approx(0.951, abs=0.002)
    assert chance[~usual].sum() == approx(0.02, abs=0.005)


@pytest.mark.parametrize(
    ("both", "findings", "expected", "precision"),
    [
        (81, 263, (0.2527, 0.3676), 5e-5),
        (15, 148, (0.0578, 0.1617), 5e-5),
        (0, 20, (0, 0.1684), 5e-5),
        (1, 29, (0.0009, 0.1776), 5e-5),
        (999, 10089, (0.0932572376, 0.1050128448), 1e-10),
    ],
)
def test_clopper_pearson_of_newcombe_and_where_scipy_fails(both, findings, expected, precision):
    interval = ag.free_response_kappa(findings - both, 0, both).confidence_interval(
        method="clopper-pearson"
    )
    assert [kappa / (2 - kappa) for kappa in interval] == approx(expected, abs=precision)
