"""The draws follow their definitions."""

import _thread
import itertools
import signal
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import agreement as ag


def noise_of(x, y):
    return x - np.polyfit(y.ravel(), x.ravel(), 1)[0] * y


def correlation(first, second):
    return np.corrcoef(np.ravel(first), np.ravel(second))[0, 1]


@pytest.mark.parametrize("seed", range(12))
def test_the_measure_of_a_large_draw_is_the_truth(seed):
    rng = np.random.default_rng(seed)
    measure, least = [("pk", 0), ("bsa", -1)][seed % 2]
    truth, frequencies = rng.uniform(least, 1), rng.uniform(1, 5, [2, 3, 7, 20][seed // 3])
    icc, outcome_icc = rng.choice([0, 0.4, 1], 2)
    options = {"levels": frequencies, "rows": 3, "icc": icc, "outcome_icc": outcome_icc}
    x, y, unit = ag.draw_ordinal(truth, 40_000, measure=measure, rng=rng, **options)
    result = getattr(ag, measure)(x, y, cluster=unit)
    assert abs(result.estimate - truth) < 4 * result.se < 0.04
    assert stats.chisquare(np.bincount(y[::3]), frequencies / frequencies.sum() * 40_000)[1] > 1e-4


def test_the_slope_is_that_of_weis_design_and_the_noise_is_standard_normal():
    x, y, unit = ag.draw_ordinal(0.9767072, 200_000, measure="bsa", levels=4, rng=0)
    assert unit is None
    assert stats.kstest(x - y / 0.4, "norm").pvalue > 0.01


@pytest.mark.parametrize(("icc", "between"), [(0, 0.5), (0.3, -0.5), (0.8, 0), (1, 0.9)])
def test_the_noises_have_their_correlations(icc, between):
    truth = {"a": 0.9, "b": 0.7, "c": 0.4}
    x, y, _ = ag.draw_ordinal(truth, 7, rows=3, icc=icc, correlation=between, size=10_000, rng=1)
    noises = [noise_of(x[name], y).reshape(-1, 3) for name in truth]
    for noise in noises:
        assert noise.std() == pytest.approx(1, abs=0.01)
        assert correlation(noise[:, 0], noise[:, 2]) == pytest.approx(icc, abs=0.015)
        assert correlation(noise[:-1, 2], noise[1:, 0]) == pytest.approx(0, abs=0.015)
    for one, other in itertools.combinations(noises, 2):
        assert correlation(one, other) == pytest.approx(between, abs=0.015)
        assert correlation(one[:, 0], other[:, 1]) == pytest.approx(icc * between, abs=0.015)


@pytest.mark.parametrize("outcome_icc", [0, 0.3, 0.8, 1])
def test_two_rows_of_a_unit_share_a_level_as_the_halves_of_a_bivariate_normal_do(outcome_icc):
    _, y, _ = ag.draw_ordinal(0.8, 100_000, rows=2, outcome_icc=outcome_icc, rng=2)
    expected = 0.5 + np.arcsin(outcome_icc) / np.pi
    assert np.mean(y[::2] == y[1::2]) == pytest.approx(expected, abs=0.006)


@pytest.mark.parametrize("rows", [[1, 5, 2, 1, 9], [3000, 1, 2047, 9000, 2048], [2048] * 5])
def test_each_unit_has_one_effect_of_its_own_however_long_it_is(rows):
    x, y, unit = ag.draw_ordinal(0.5, 5, rows=rows, icc=1, outcome_icc=1, size=40, rng=3)
    assert_array_equal(unit, np.repeat(range(5), rows))
    first = np.searchsorted(unit, range(5))
    assert_array_equal(x, x[:, first][:, unit])
    assert_array_equal(y, y[:, first][:, unit])
    assert len(np.unique(x)) == 5 * len(x)


def test_a_seed_gives_the_same_numbers_on_any_threads_and_a_generator_moves_on():
    def draws(rng, workers):
        options = {"size": 500, "icc": 0.3, "rng": rng, "workers": workers}
        x, y, _ = ag.draw_ordinal(0.8, 50, rows=7, outcome_icc=0.5, **options)
        return x, y, *ag.draw_findings(0.6, 350, findings=30, **options)[:3]

    for workers in (2, 5):
        assert_array_equal(draws(4, workers), draws(4, 1))
    rng = np.random.default_rng(0)
    x, later = draws(rng, None)[0], draws(rng, None)[0]
    assert len(np.unique([x, later])) == 2 * x.size


@pytest.mark.parametrize(("findings", "icc"), [(0.5, 0), (4, 0.3), (40, 0), (40, 0.95), (3, 1)])
def test_findings_are_poisson_and_their_agreement_beta_binomial(findings, icc):
    first, second, both, unit = ag.draw_findings(0.6, 200_000, findings=findings, icc=icc, rng=5)
    result, n, p = ag.free_response_kappa(first, second, both, cluster=unit), first + second, 3 / 7
    assert abs(result.estimate - 0.6) < 4 * result.se < 0.01
    assert_allclose([(n + both).mean(), (n + both).var()], findings, rtol=0.02)
    assert abs((first - second).sum()) < 4 * n.sum() ** 0.5
    assert np.mean((first - second) ** 2) == pytest.approx(n.mean(), rel=0.03)
    n = n + both
    variance = n * p * (1 - p) * (1 + (n - 1) * icc)
    assert np.mean((both - n * p) ** 2) == pytest.approx(variance.mean(), rel=0.02)


@pytest.mark.parametrize("icc", [0, 1e-300, 0.5, 1 - 1e-15, 1])
@pytest.mark.parametrize("truth", [0, 1e-300, 0.5, 1])
def test_findings_at_the_ends_of_their_ranges(truth, icc):
    *counts, unit = ag.draw_findings(truth, 5000, findings=33, icc=icc, rng=6)
    estimate = ag.free_response_kappa(*counts, cluster=unit).estimate
    assert estimate == pytest.approx(truth, abs=0.03 * (truth == 0.5) + 1e-9)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"truth": 1}, "truth is 1"),
        ({"truth": -0.2}, "truth is -0.2"),
        ({"truth": {"a": 0.8, "b": np.nan}}, r"truth\['b'\]"),
        ({"truth": {}}, "truth is empty"),
        ({"units": 0}, "units is 0"),
        ({"units": 10**30}, "units and rows would take"),
        ({"size": 10**9}, "size, units and rows would take"),
        ({"rows": [2**62] * 10}, "units and rows would take"),
        ({"rows": [1, 2]}, "rows has the shape"),
        ({"rows": [0] + [2] * 9}, "rows holds"),
        ({"rows": [1.5] * 10}, "rows holds"),
        ({"rows": [[1]] + [[1, 2]] * 9}, "rows holds"),
        ({"levels": 1}, "levels is 1"),
        ({"levels": 10**12}, "levels must give"),
        ({"levels": [0, 1, 2]}, "levels is"),
        ({"levels": ["mild", "severe"]}, "levels is"),
        ({"icc": -0.1}, "icc is"),
        ({"outcome_icc": 2}, "outcome_icc is"),
        ({"truth": dict.fromkeys("abc", 0.8), "correlation": -0.6}, "between -0.5 and 1"),
        ({"measure": "kappa"}, "measure is"),
        ({"workers": 0}, "workers is"),
        ({"rng": -1}, "rng is"),
    ],
)
def test_impossible_ordinal_draws_are_refused(options, message):
    with pytest.raises(ag.InputError, match=message):
        ag.draw_ordinal(**{"truth": 0.8, "units": 10} | options)


@pytest.mark.parametrize(
    "options", [{"truth": 1.1}, {"findings": 0}, {"findings": np.inf}, {"icc": 2}, {"size": 10**9}]
)
def test_impossible_findings_are_refused(options):
    with pytest.raises(ag.InputError, match=next(iter(options))):
        ag.draw_findings(**{"truth": 0.8, "units": 10} | options)


@pytest.mark.parametrize("name", ["draw_ordinal", "draw_findings"])
def test_an_interrupt_stops_the_drawing(name, monkeypatch, request):
    # A shell leaves SIGINT ignored in a job that it starts in the background.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, handler))
    native, arrays = getattr(ag._core, name), []

    def interrupted(values, *others, **options):
        values[:, -1] = -99
        arrays.append(values)
        threading.Timer(0.01, _thread.interrupt_main).start()
        native(values, *others, **options)

    monkeypatch.setattr(ag._core, name, interrupted)
    with pytest.raises(KeyboardInterrupt):
        getattr(ag, name)(0.8, 1000, size=60_000, workers=1)
    assert arrays[0][0, -1] == -99
