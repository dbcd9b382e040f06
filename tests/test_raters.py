"""Panels of raters: as one table, against an outside rater, and as a sample of raters."""

import itertools

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import agreement as ag

kappa = ag.free_response_kappa_findings

# Five pathologists' marks of mitotic figures under the microscope, in the 32 regions that have any.
# A number is one cell, with a bit for each pathologist. Derived from Tabata et al. 2019, Diagnostic
# Pathology 14:65, whose data are in the public domain (CC0).
REGIONS = [
    [1], [1], [1], [1, 2, 4, 7, 9, 11, 15, 31, 31], [1, 2, 14, 24, 30], [1, 10, 31],
    [1, 14, 15, 15], [1, 19], [2, 3, 3, 7, 31, 31, 31], [2, 8, 15, 31, 31], [2, 31], [2, 31],
    [4, 31, 31], [6, 31, 31], [7, 8, 8, 9, 16], [7, 8, 31], [8, 8, 9, 31, 31], [8, 10, 11, 31],
    [8, 10, 19, 31], [8, 10, 23, 23], [8, 26, 31], [8, 31], [9, 14], [12, 31, 31], [13, 21], [14],
    [25], [26], [30], [31], [31, 31], [31, 31, 31],
]  # fmt: skip
REGION = np.repeat(range(32), list(map(len, REGIONS)))
PATHOLOGISTS = np.concatenate(REGIONS) >> np.arange(5)[::-1, None] & 1


def study(seed, raters=4, rows=40, patients=9, unread=0.15):
    """The marks of a panel and of one more rater, and each row's patient."""
    rng = np.random.default_rng(seed)
    visibility = rng.normal(-0.3, 1.5, rows) + rng.normal(0, 0.8, (raters + 1, 1))
    marks = 1.0 * (visibility > rng.normal(size=visibility.shape))
    marks[rng.random(marks.shape) < unread] = np.nan
    return marks[1:], marks[0], rng.integers(0, patients, rows)


def pairs_of(panel, against):
    """By row, over each pair of raters who read it: twice the agreements, and the reports."""
    pairs = itertools.combinations(panel, 2) if against is None else ((against, r) for r in panel)
    return np.nansum([[2 * one * other, one + other] for one, other in pairs], axis=0)


def pooled(pairs):
    return pairs[0].sum() / pairs[1].sum()


def jackknife(pairs, unit):
    """Kappa without each unit that has a finding, by its label."""
    return pd.Series({own: pooled(pairs[:, unit != own]) for own in np.unique(unit[pairs[1] > 0])})


def influences(values):
    return (values - values.mean()) * np.sqrt(1 - 1 / len(values))


def test_known_values_against_a_panel():
    outside = kappa(*PATHOLOGISTS[1:], against=PATHOLOGISTS[0], cluster=REGION)
    assert_allclose([outside.estimate, outside.se], [0.696296, 0.047123], atol=5e-7)
    assert kappa(*PATHOLOGISTS[1:], cluster=REGION).estimate == pytest.approx(0.721992, abs=5e-7)


@pytest.mark.parametrize("has_clusters", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_against_by_brute_force(seed, has_clusters):
    panel, outside, patient = study(seed, raters=2 + seed % 4, rows=[40, 2500][seed == 7])
    cluster = patient if has_clusters else None
    result = kappa(*panel, against=outside, cluster=cluster, nan_policy="omit")
    pairs = pairs_of(panel, outside)
    deleted = jackknife(pairs, patient if has_clusters else np.arange(len(patient)))
    assert_allclose(
        [result.estimate, result.se], [pooled(pairs), np.hypot.reduce(influences(deleted))]
    )
    assert result.n == np.count_nonzero(pairs[1])
    assert result.n_omitted == np.sum(np.isnan(outside) | np.isnan(panel).all(axis=0))
    assert result.both is None


def test_against_one_rater_is_the_kappa_of_the_two():
    assert kappa(PATHOLOGISTS[0], against=PATHOLOGISTS[1]) == kappa(*PATHOLOGISTS[:2])


def test_resamples_against_a_panel_spread_as_the_jackknife_says():
    result = kappa(
        *PATHOLOGISTS[1:], against=PATHOLOGISTS[0], cluster=REGION, n_resamples=4000, rng=0
    )
    assert result.bootstrap_distribution.mean() == pytest.approx(result.estimate, abs=0.005)
    assert result.bootstrap_se == pytest.approx(result.se, rel=0.07)


@pytest.mark.parametrize("table", [dict, pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("raters", [2, 5])
def test_a_table_of_raters_is_its_columns(table, raters):
    marks = PATHOLOGISTS[:raters] == 1
    frame = table(dict(zip("ABCDE", marks, strict=False)))
    assert kappa(frame, cluster=REGION) == kappa(*marks, cluster=REGION)


def test_two_data_frames_are_still_two_raters_batches():
    first, second = PATHOLOGISTS[:2], PATHOLOGISTS[2:4]
    assert kappa(pd.DataFrame(first), pd.DataFrame(second)) == kappa(first, second)


FRAME = pd.DataFrame(PATHOLOGISTS.T, columns=list("ABCDE"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: kappa(FRAME.A), "fewer than two raters"),
        (lambda: kappa(PATHOLOGISTS), "fewer than two raters"),
        (lambda: kappa(FRAME[["A"]]), "fewer than two raters"),
        (lambda: kappa({}, against=FRAME.A), "fewer than two raters"),
        (lambda: kappa(FRAME.assign(region=REGION)), r"first\['region'\] holds 2"),
        (lambda: kappa(FRAME, against=FRAME.B), r"against is also in the panel, as first\['B'\]"),
        (lambda: kappa(FRAME, against=REGION), "against holds 2"),
        (lambda: kappa(FRAME, against=[0, 1]), "against has 2 rows"),
        (lambda: kappa(FRAME, against=np.where(REGION, 1, np.nan)), "against is missing"),
        (lambda: kappa(FRAME[["A", "B"]], against=FRAME.C[::-1]), "different indexes"),
    ],
)
def test_malformed_panels_are_refused(call, message):
    with pytest.raises(ag.InputError, match=message):
        call()
