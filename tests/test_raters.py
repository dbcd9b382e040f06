"""Panels of raters: as one table, against an outside rater, and as a sample of raters."""

import itertools
import pickle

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


def deletions(panel, against, unit):
    """The influences of units, of raters, and of both, from deleting each and every two."""
    without = {name: pairs_of(panel.drop(index=name).values, against) for name in panel.index}
    pairs = pairs_of(panel.values, against)
    without = {name: rest for name, rest in without.items() if rest[1].sum() < pairs[1].sum()}
    units = jackknife(pairs, unit)
    both = pd.DataFrame(
        {
            name: [pooled(rest[:, unit != own]) for own in units.index]
            for name, rest in without.items()
        },
        units.index,
    )
    raters = pd.Series({name: pooled(rest) for name, rest in without.items()})
    return influences(units), influences(raters), influences(influences(both).T).stack()


def assert_random(result, fixed, terms, raters):
    over_units, over_raters, interaction = (np.sum(values**2) for values in terms)
    variance = over_units + max(over_raters - interaction, 0)
    df = min((raters - 1) * np.clip(variance**2 / over_raters**2, 1, 2) // 1, fixed.df)
    assert_allclose([result.estimate, result.se, result.df], [fixed.estimate, variance**0.5, df])


def test_known_values_of_random_raters():
    result = kappa(*PATHOLOGISTS, cluster=REGION, raters="random")
    terms = result._terms()
    assert_allclose([result.estimate, result.se], [0.712766, 0.038875], atol=5e-7)
    assert_allclose(
        np.sqrt([terms.units, terms.raters, terms.interaction]),
        [0.033166, 0.033152, 0.026226],
        atol=5e-7,
    )
    assert 4 * (result.se**2 / terms.raters) ** 2 == pytest.approx(7.56, abs=0.005)
    assert result.df == 7


@pytest.mark.parametrize("has_clusters", [False, True])
@pytest.mark.parametrize("is_against", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_random_raters_by_brute_force(seed, is_against, has_clusters):
    rows = 1500 if seed == 7 and has_clusters else 40
    panel, outside, patient = study(seed, raters=3 + seed % 5, rows=rows, patients=20)
    against = outside if is_against else None
    if seed == 3:
        panel[2] = np.nan
    options = {
        "against": against,
        "cluster": patient if has_clusters else None,
        "nan_policy": "omit",
    }
    terms = deletions(pd.DataFrame(panel), against, patient if has_clusters else np.arange(rows))
    result = kappa(*panel, raters="random", pseudovalues=seed % 2 == 0, **options)
    fixed = kappa(*panel, pseudovalues=seed % 2 == 0, **options)
    assert_random(result, fixed, terms, len(terms[1]))
    np.testing.assert_array_equal(result.pseudovalues, fixed.pseudovalues)


def less(first, second):
    return [one.sub(other, fill_value=0) for one, other in zip(first, second, strict=True)]


@pytest.mark.parametrize("names", ["ABCDE", "EACBD", "ABC", "CDEFGH", "VWXYZ"])
@pytest.mark.parametrize("shift", [0, 4, 100])
def test_differences_by_brute_force(names, shift):
    """The two results share all, some or none of their raters, and of their patients."""
    results, terms = {"fixed": {}, "random": {}}, []
    for seed, own in enumerate(["ABCDE", names]):
        marks, outside, patient = study(seed + shift, raters=len(own), rows=60)
        panel, patient = pd.DataFrame(marks, list(own)), patient + seed * shift
        options = {"against": outside if seed else None, "cluster": patient, "nan_policy": "omit"}
        terms.append(deletions(panel, options["against"], patient))
        for raters, named in results.items():
            named[seed] = kappa(panel.T, raters=raters, **options)
    fixed, result = (ag.compare(named).differences[0, 1] for named in results.values())
    assert_random(result, fixed, less(*terms), min(5, len(names)))
    covariance = ag.compare(results["random"]).covariance
    assert [1, -1] @ covariance @ [1, -1] == pytest.approx(result.se**2)
    if shift == 100:
        separate = ag.compare_independent(*results["random"].values())
        assert_allclose([separate.se, separate.df], [result.se, result.df])
        assert_allclose(separate.confidence_interval(), result.confidence_interval())


@pytest.mark.parametrize("has_clusters", [False, True])
def test_groups_share_their_raters(has_clusters):
    panel, _, patient = study(0, raters=5, rows=150)
    group = np.arange(150) % 3
    panel[4, group == 1] = np.nan
    options = {"cluster": patient if has_clusters else None, "by": group, "nan_policy": "omit"}
    unit = patient if has_clusters else np.arange(150)
    terms = [
        deletions(pd.DataFrame(panel[:, group == at]), None, unit[group == at]) for at in (0, 1)
    ]
    fixed, random = (kappa(*panel, raters=raters, **options) for raters in ("fixed", "random"))
    assert_random(random[1], fixed[1], terms[1], 4)
    fixed, random = (ag.compare(groups, reference=1) for groups in (fixed, random))
    assert_random(random.differences[0, 1], fixed.differences[0, 1], less(*terms), 4)
    assert random.overall.df[1] < 10


@pytest.mark.filterwarnings("ignore::agreement.UndefinedWarning")
@pytest.mark.parametrize("workers", [1, 2])
def test_a_batch_is_its_datasets(workers):
    rng = np.random.default_rng(0)
    marks = rng.random((2, 4, 30, 40, 30)) < rng.uniform(0, 0.5, (4, 30, 40, 1)) ** 2
    marks[0, :, 3, 3] = False

    def compared(first, second):
        options = {"cluster": np.arange(30) // 2, "raters": "random", "workers": workers}
        return ag.compare({"a": kappa(*first, **options), "b": kappa(*second, **options)})

    batch = compared(*marks)
    assert {0, 2, 3} <= set(batch.results["a"].status.ravel())
    for at in zip(*np.nonzero(batch.differences["a", "b"].status[::6] < 3), strict=True):
        at = (6 * at[0], at[1])
        single = compared(*marks[:, :, *at])
        assert batch.results["a"][at] == single.results["a"]
        one, other = batch.differences["a", "b"][at], single.differences["a", "b"]
        assert_allclose([one.se, one.df, one.status], [other.se, other.df, other.status])


def test_raters_are_matched_by_the_names_of_their_columns_or_else_by_position():
    def difference(first, second):
        options = {"cluster": REGION, "raters": "random"}
        results = {"a": kappa(*first, **options), "b": kappa(*second, **options)}
        return ag.compare(results).differences["a", "b"]

    assert difference([FRAME], [FRAME[name] for name in "EDCBA"]).se < 1e-8
    assert difference([FRAME], PATHOLOGISTS).se < 1e-8
    assert difference(PATHOLOGISTS, PATHOLOGISTS[::-1]).se > 0.01
    assert "random raters, 0 in common" in str(difference([FRAME], [FRAME.add_prefix("other ")]))
    with pytest.raises(ag.InputError, match="raters without names"):
        difference(PATHOLOGISTS, PATHOLOGISTS[1:])


def test_results_say_who_their_raters_are_and_survive_a_pickle():
    random = kappa(FRAME[list("BCDE")], against=FRAME.A, cluster=REGION, raters="random")
    assert "against the panel, 4 random raters" in str(random)
    assert "5 fixed raters" in str(kappa(FRAME))
    assert "raters" not in str(kappa(FRAME.A, FRAME.B))
    assert [random.to_dict()[name] for name in ("raters", "n_raters")] == ["random", 4]
    comparison = ag.compare({"a": random, "b": kappa(FRAME, cluster=REGION, raters="random")})
    assert pickle.loads(pickle.dumps(comparison)) == comparison


def test_too_few_raters_in_pairs_leave_no_standard_error():
    with pytest.warns(ag.UndefinedWarning, match="three raters"):
        result = kappa(FRAME[["A", "B"]].assign(C=np.nan), nan_policy="omit", raters="random")
    assert result.status is ag.Status.NO_SE


def test_raters_who_differ_alike_in_every_patient_have_a_standard_error():
    marks = np.tile([[1, 1, 1], [1, 1, 0], [1, 0, 0], [1, 1, 1]], 10)
    fixed, random = (
        kappa(*marks, cluster=np.arange(30) // 3, raters=r) for r in ("fixed", "random")
    )
    assert (fixed.status, random.status, random.df) == (ag.Status.DEGENERATE, ag.Status.OK, 3)


def sampled():
    return kappa(FRAME, cluster=REGION, raters="random")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: kappa(FRAME, raters="mixed"), "raters is 'mixed'"),
        (lambda: kappa(FRAME.A, FRAME.B, against=FRAME.C, raters="random"), "has 2 raters"),
        (lambda: kappa(FRAME, raters="random", n_resamples=99), "n_resamples"),
        (lambda: sampled().confidence_interval(method="t"), "method is 't'"),
        (lambda: sampled().confidence_interval(method="bca"), "method is 'bca'"),
        (lambda: ag.compare({"a": sampled(), "b": sampled()}, method="t"), "method is 't'"),
        (
            lambda: ag.compare(dict(enumerate([sampled()] * 2))).differences[0, 1].test(method="t"),
            "'t'",
        ),
        (
            lambda: ag.compare({"a": sampled(), "b": kappa(FRAME, cluster=REGION)}),
            "use one for both",
        ),
        (lambda: ag.compare_independent(kappa(FRAME), sampled()), "use one for both"),
        (lambda: ag.compare_independent(sampled(), sampled(), method="pooled"), "random raters"),
    ],
)
def test_what_has_no_meaning_with_random_raters_is_refused(call, message):
    with pytest.raises(ag.InputError, match=message):
        call()


def test_a_numpy_flag_for_pseudovalues_needs_clusters_too():
    with pytest.raises(ag.InputError, match="pseudovalues needs units"):
        ag.free_response_kappa(6, 31, 35, pseudovalues=np.True_)


def test_equal_modalities_differ_only_for_fixed_raters():
    def trial(rng, size):
        visibility = rng.normal(0.5, 1.5, (size, 300))
        marks = rng.normal(visibility + rng.normal(0, 0.6, (2, 4, size, 1))) > 0
        differences = {}
        for raters in ("fixed", "random"):
            a, b = (kappa(*panel, cluster=np.arange(300) // 3, raters=raters) for panel in marks)
            differences[raters] = ag.compare({"a": a, "b": b}).differences["a", "b"]
        return differences

    fixed, random = ag.simulate(trial, 1000, null=0, rng=0).values()
    assert fixed.rejection_rate > 0.3
    assert 0.005 < random.rejection_rate < 1 - 0.92
