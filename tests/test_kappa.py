"""Free-response kappa against its definitions."""

import numpy as np
import pytest
import reference
from hypothesis import assume, given
from hypothesis import strategies as st
from samples import allow_undefined, assert_close
from scipy import stats

import agreement as ag


@given(st.integers(0, 500), st.integers(0, 500), st.integers(1, 500), st.integers(0, 500))
def test_against_the_formulas(b, c, d, a):
    assume(b + c)
    result, kappa = ag.free_response_kappa(b, c, d), reference.kappa(b, c, d)
    assert_close(
        [result.estimate, result.se], [kappa, kappa * (1 - kappa) * np.sqrt(1 / d + 1 / (b + c))]
    )
    assert (result.jackknife_estimate, result.df, result.n) == (result.estimate, np.inf, b + c + d)
    total = a + b + c + d
    chance = ((a + b) * (a + c) + (d + b) * (d + c)) / total**2
    assert_close(result.cohen_kappa(a), ((a + d) / total - chance) / (1 - chance))
    assert_close(result.cohen_kappa(10**14), kappa, 1e-8)


@allow_undefined
@given(st.lists(st.tuples(*[st.integers(0, 4)] * 3, st.integers(0, 6)), min_size=1, max_size=20))
def test_clusters_against_literal_deletion(rows):
    *counts, cluster = np.array(rows).T
    has_findings = sum(counts) > 0
    assume(has_findings.any())
    result = ag.free_response_kappa(*counts, cluster=cluster)
    counts, cluster = [count[has_findings] for count in counts], cluster[has_findings]
    pseudovalues, se = reference.jackknife(reference.kappa, counts, cluster)
    assert_close(
        [result.estimate, result.se, result.jackknife_estimate],
        [reference.kappa(*counts), se, pseudovalues.mean()],
    )
    assert (result.se == 0) == (se < 1e-12)
    assert result.cluster_labels.tolist() == sorted(set(cluster))
    sizes = [int(sum(counts)[cluster == label].sum()) for label in set(cluster)]
    kish = sum(sizes) ** 2 // sum(size**2 for size in sizes)
    assert (result.n_clusters, result.df) == (len(pseudovalues), max(kish - 1, 1))
    own = [
        reference.kappa(*(c[cluster == label] for c in counts)) for label in result.cluster_labels
    ]
    assert_close(result.cluster_kappas, own)
    assert_close([result.cluster_weights.sum(), result.cluster_weights @ own], [1, result.estimate])


@pytest.mark.parametrize("clustered", [False, True])
def test_findings_equal_their_counts(clustered):
    rng = np.random.default_rng(0)
    first, second = rng.random((2, 3, 80)) < 0.5
    cluster = rng.integers(0, 12, 80) if clustered else None
    counts = [first & ~second, second & ~first, first & second]
    options = {"cluster": cluster, "n_resamples": 20, "rng": 1}
    expected = ag.free_response_kappa(
        *(c if clustered else c.sum(axis=-1) for c in counts), **options
    )
    assert ag.free_response_kappa_findings(first, 1.0 * second, **options) == expected


def test_column_vectors_are_not_a_batch_of_single_findings():
    flags = np.c_[[1, 0, 1]]
    for call in (
        lambda: ag.free_response_kappa_findings(flags, flags),
        lambda: ag.free_response_kappa_findings(flags, flags.ravel()),
        lambda: ag.free_response_kappa(flags, flags, flags, cluster=flags),
    ):
        with pytest.raises(ag.InputError, match="column vector"):
            call()


def test_edges():
    for counts, expected in (((10, 0, 0), (0, 0.4715)), ((0, 0, 10), (0.8176, 1))):
        result = ag.free_response_kappa(*counts)
        assert result.status == ag.Status.DEGENERATE
        for method in ("clopper-pearson", "logit"):
            assert_close(result.confidence_interval(method=method), expected, 5e-5)
    with pytest.raises(ag.UndefinedError, match="neither rater has a finding"):
        ag.free_response_kappa(0, 0, 0)
    with pytest.raises(ag.UndefinedError):
        ag.free_response_kappa_findings([], [])


@pytest.mark.parametrize("method", ["agresti-coull", "logit", "clopper-pearson"])
@pytest.mark.parametrize(
    "counts",
    [
        (1, 0, 0),
        (0, 0, 1),
        (20, 0, 0),
        (0, 0, 20),
        (10**9, 0, 10**9),
        (1, 0, 2**53),
        (2**53, 2**53, 1),
        (2**53, 2**53, 2**53),
    ],
    ids=str,
)
def test_intervals_lie_in_the_range_and_hold_the_estimate(method, counts):
    result = ag.free_response_kappa(*counts)
    low, high = result.confidence_interval(method=method)
    assert 0 <= low <= result.estimate <= high <= 1
    assert low < high


def test_clopper_pearson_against_binomial_tails_where_scipys_inverse_fails():
    others = np.arange(1, 20_000, 13)
    for both, single in ((999, others), (1000, others), (others, 999), (others, 1000)):
        interval = ag.free_response_kappa(single, 0, both).confidence_interval(
            method="clopper-pearson"
        )
        low, high = (kappa / (2 - kappa) for kappa in interval)
        assert_close(stats.binom.sf(both - 1, both + single, low), 0.025, 1e-8)
        assert_close(stats.binom.cdf(both, both + single, high), 0.025, 1e-8)


def test_agresti_coull_by_hand():
    z = stats.norm.ppf(0.975)
    centre = (35 + z**2 / 2) / (72 + z**2)
    shares = centre + np.array([-z, z]) * np.sqrt(centre * (1 - centre) / (72 + z**2))
    assert_close(ag.free_response_kappa(6, 31, 35).confidence_interval(), 2 * shares / (1 + shares))


def test_clusters_refuse_binomial_intervals_and_count_patients_when_degenerate():
    result = ag.free_response_kappa([0, 0, 0], [0, 0, 0], [9, 4, 7], cluster=[1, 2, 3])
    share = 0.025 ** (1 / 3)
    assert_close(result.confidence_interval(method="logit"), (2 * share / (1 + share), 1))
    with pytest.raises(ag.InputError, match="too narrow"):
        result.confidence_interval(method="agresti-coull")


def test_a_batch_equals_its_single_calls():
    b, d = np.arange(6).reshape(3, 2), np.array([0, 7])
    with pytest.warns(ag.UndefinedWarning, match="1 of 6 datasets"):
        batch = ag.free_response_kappa(b, 0, d)
    for method in ("agresti-coull", "logit", "clopper-pearson"):
        ends = np.stack(batch.confidence_interval(method=method), axis=-1)
        assert np.isnan(ends[0, 0]).all()
        for place in list(np.ndindex(3, 2))[1:]:
            single = ag.free_response_kappa(b[place], 0, d[place[1]])
            assert (batch.estimate[place], batch.se[place]) == (single.estimate, single.se)
            assert_close(ends[place], single.confidence_interval(method=method), 1e-15)


def test_a_clustered_batch_equals_its_single_calls():
    rng = np.random.default_rng(3)
    counts, cluster = rng.integers(1, 4, (3, 5, 12)), rng.integers(0, 9, (5, 12))
    batch = ag.free_response_kappa(*counts, cluster=cluster)
    for at in range(5):
        single = ag.free_response_kappa(*counts[:, at], cluster=cluster[at])
        own = np.isin(batch.cluster_labels, single.cluster_labels)
        assert (batch.se[at], batch.n_clusters[at]) == (single.se, single.n_clusters)
        assert_close(batch.cluster_kappas[at, own], single.cluster_kappas)
        assert np.isnan(batch.cluster_kappas[at, ~own]).all()
        assert not batch.cluster_weights[at, ~own].any()


@allow_undefined
@given(st.integers(2, 6), st.integers(0, 2**32), st.booleans(), st.sampled_from([0, 0.3]))
def test_many_raters_against_literal_deletion(raters, seed, clustered, unread):
    rng = np.random.default_rng(seed)
    marks = np.where(rng.random((raters, 25)) < unread, np.nan, rng.random((raters, 25)) < 0.4)
    is_read = np.sum(~np.isnan(marks), axis=0) > 1
    found = is_read & (np.nansum(marks, axis=0) > 0)
    assume(found.any())
    cluster = rng.integers(0, 8, 25) if clustered else None
    result = ag.free_response_kappa_findings(
        *marks, cluster=cluster, nan_policy="omit", pseudovalues=True
    )
    pseudovalues, se = reference.jackknife(
        reference.pooled_kappa, marks[:, found], cluster[found] if clustered else None
    )
    assert_close(result.estimate, reference.pooled_kappa(*marks))
    assert_close(result.pseudovalues if clustered else result.pseudovalues[found], pseudovalues)
    assert (result.n, result.n_omitted, result.both is None) == (
        found.sum(),
        np.sum(~is_read),
        raters > 2,
    )
    if clustered or raters > 2:
        assert_close(result.se, se)
        assert result.to_dict()["confidence_interval"]["method"] == "guarded"


def test_many_raters_findings_are_like_clusters_of_one():
    marks, options = np.random.default_rng(0).random((4, 50)) < 0.5, {"n_resamples": 40, "rng": 0}
    rows, clusters = (
        ag.free_response_kappa_findings(*marks, cluster=own, **options) for own in (None, range(50))
    )
    assert (rows.confidence_interval(), rows.test(0.4)) == (
        clusters.confidence_interval(),
        clusters.test(0.4),
    )
    np.testing.assert_array_equal(rows.bootstrap_distribution, clusters.bootstrap_distribution)
    for call, message in (
        (lambda: rows.cohen_kappa(9), "more than two raters"),
        (lambda: rows.confidence_interval(method="clopper-pearson"), "too narrow"),
        (lambda: ag.free_response_kappa_findings([1, 0], [1, 1], [1, 2]), r"others\[0\] holds 2"),
        (lambda: ag.free_response_kappa(1, 2, 3, pseudovalues=True), "pass cluster="),
    ):
        with pytest.raises(ag.InputError, match=message):
            call()


def test_the_exact_test_against_scipy():
    for alternative in ("greater", "less"):
        found = ag.free_response_kappa(6, 31, 35).test(0.5, alternative, "clopper-pearson")
        assert_close(found.pvalue, stats.binomtest(35, 72, 1 / 3, alternative).pvalue)


@pytest.mark.parametrize("dtype", [np.int64, np.uint8, np.float32])
def test_a_long_batch_of_counts_equals_the_same_counts_with_resamples(dtype):
    b, c, d = np.random.default_rng(0).integers(1, 40, (3, 2, 1500)).astype(dtype)
    for counts in ((b, c, d), (b.T, 0, d.T), (b[:, ::2], c[0, ::2], d[:, :1])):
        bare = ag.free_response_kappa(*counts)
        resampled = ag.free_response_kappa(*counts, n_resamples=2, rng=0)
        first, second, both = (np.asarray(count, float) for count in counts)
        np.testing.assert_allclose(bare.estimate, 2 * both / (first + second + 2 * both))
        for field in ("estimate", "se", "n", "df", "only_first", "only_second", "both"):
            np.testing.assert_array_equal(getattr(bare, field), getattr(resampled, field))
