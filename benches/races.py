"""Races against other packages. Each checks its peer's value before it is timed."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import fast_cindex
import hyper_corr
import numpy as np
import polars as pl
import scors
from checks import survival_call
from numpy.testing import assert_allclose
from pk4adi.pk import calculate_pk
from statsmodels.stats.proportion import proportion_confint
from timing import MILLION, sample

import agreement as ag


class Race(NamedTuple):
    """Our calls by measure, each taking `workers`, and the least speed-up over the peer.

    A race with a `headline` stands in the README under that name.
    """

    workload: str
    peer_name: str
    peer: Callable
    ours: dict[str, Callable]
    target: float | None
    headline: str | None = None


def both(x, y, **options):
    return {"P_K": partial(ag.pk, x, y, **options), "BSA": partial(ag.bsa, x, y, **options)}


def single_datasets():
    x, y = sample(MILLION, 2)
    peer = partial(scors.roc_auc, y.astype(np.uint8), x)
    assert_allclose(peer(), ag.pk(x, y).estimate)
    yield Race("n = 10⁶, 2 levels", "scors.roc_auc", peer, both(x, y), 7)

    for name, levels, target in (("5 levels", 5, 14), ("continuous outcome", None, 6)):
        x, y = sample(MILLION, levels)
        peer = partial(hyper_corr.kendalltau, x, y, pvals=False)
        assert_allclose(peer().statistic, ag.pk(x, y).pairs.tau_b)
        ours = both(x, y) if levels else {"P_K": partial(ag.pk, x, y)}
        headline = levels and f"one dataset of 10⁶ rows, {name}"
        yield Race(f"n = 10⁶, {name}", "hyper_corr.kendalltau", peer, ours, target, headline)

    x, y = sample(MILLION, 5)
    yield Race("n = 10⁶, 5 levels", "numpy.sort", partial(np.sort, x), both(x, y), 1.1)

    x = np.clip(30 + 10 * x, 0, 100).astype(np.int64)
    peer = partial(hyper_corr.somersd, y, x, pvals=False)
    assert_allclose(peer().statistic, ag.pk(x, y).kim_d)
    yield Race("n = 10⁶, integers 0 to 100, 5 levels", "hyper_corr.somersd", peer, both(x, y), 10)

    x, y = sample(10 * MILLION, 5)
    yield Race("n = 10⁷, 5 levels", "numpy.argsort", partial(np.argsort, x), both(x, y), 7)


def batches():
    x, y = sample((10_000, 100), 4)

    def loop():
        return [hyper_corr.somersd(*dataset, pvals=False) for dataset in zip(y, x, strict=True)]

    assert_allclose([result.statistic for result in loop()], ag.pk(x, y).kim_d)
    name = "10,000 datasets of 100"
    yield Race(f"{name}, 4 levels", "hyper_corr.somersd", loop, both(x, y), 42, f"{name} rows")


def standard_errors():
    x, y = sample(MILLION, 5)
    rng = np.random.default_rng(1)
    patient = rng.integers(0, 10**4, MILLION)
    for name, options in {
        "5 levels": {},
        "10⁴ strata": {"strata": patient},
        "weights": {"weights": rng.lognormal(size=MILLION)},
        "10⁴ clusters": {"cluster": patient},
    }.items():
        peer, result = survival_call(x, y, **options), ag.pk(x, y, **options)
        fit = peer()
        assert_allclose(fit.concordance[0], result.estimate)
        # Its jackknife is infinitesimal, and deletes rows where ours deletes small strata.
        tolerance = 0.1 if "strata" in options else 0.01
        assert_allclose(fit.var[0][0] ** 0.5, result.se, rtol=tolerance)
        ours = both(x, y, **options)
        if "strata" in options:
            del ours["BSA"]
        yield Race(f"n = 10⁶, {name}", "survival", peer, ours, None)


def groups():
    rng = np.random.default_rng(0)
    chances = rng.lognormal(0, 0.5, 10**4)
    shuffled = rng.choice(10**4, MILLION, p=chances / chances.sum())
    x, y = sample(MILLION, 2)
    # Mann and Whitney's formula, the quickest way that we found to the area of each group.
    high, count = pl.col("y").sum(), pl.len()
    area = ((pl.col("x").rank() * pl.col("y")).sum() - high * (high + 1) / 2) / (
        high * (count - high)
    )
    for name, by, target in (("in order", np.sort(shuffled), 5), ("shuffled", shuffled, 3)):
        frame = pl.DataFrame({"x": x, "y": y, "by": by})

        def peer(frame=frame):
            return frame.group_by("by").agg(area=area)

        assert_allclose(peer().sort("by")["area"], ag.pk(x, y, by=by).estimate)
        yield Race(
            f"10⁶ rows in 10⁴ groups, {name}",
            "polars group_by, rank",
            peer,
            both(x, y, by=by),
            target,
        )


def weights():
    x, y = sample(MILLION, 2)
    own = np.random.default_rng(1).lognormal(size=MILLION)
    peer = partial(scors.roc_auc, y.astype(np.uint8), x, weights=own)
    assert_allclose(peer(), ag.pk(x, y, weights=own).estimate)
    yield Race("n = 10⁶, 2 levels, weights", "scors.roc_auc", peer, both(x, y, weights=own), 3)


def bootstraps():
    for name, rows, target in (("1,000", 1000, 60), ("10⁵", 10**5, 100)):
        x, y = sample(rows, 5)

        def peer(resamples=2000, x=x, y=y):
            values = fast_cindex.bootstrap_cindex(1.0 * y, x, np.ones(len(x)), resamples)
            return np.percentile(values, [2.5, 97.5])

        def ours(measure, workers=None, x=x, y=y):
            result = measure(x, y, n_resamples=2000, rng=1, workers=workers)
            return result.confidence_interval(method="percentile")

        assert_allclose(peer(200), ours(ag.pk), atol=ag.pk(x, y).se)
        calls = {"P_K": partial(ours, ag.pk), "BSA": partial(ours, ag.bsa)}
        workload = f"2,000 resamples, n = {name}"
        headline = f"2,000 bootstrap resamples of {name} rows" if rows > 1000 else None
        yield Race(workload, "fast_cindex.bootstrap_cindex", peer, calls, target, headline)


def exact_intervals():
    findings = np.repeat([20, 50, 100, 200], 200_000)
    kappas = np.resize([0.3, 0.5, 0.7, 0.9], len(findings))
    shared = np.random.default_rng(0).binomial(findings, kappas / (2 - kappas))
    single = findings - shared

    def ours(workers=None):
        result = ag.free_response_kappa(single, 0, shared, workers=workers)
        return result.confidence_interval(method="clopper-pearson")

    peer = partial(proportion_confint, shared, findings, method="beta")
    assert_allclose([2 * share / (1 + share) for share in peer()], ours())
    name = "statsmodels proportion_confint"
    yield Race("800,000 Clopper-Pearson intervals", name, peer, {"kappa": ours}, 15)


def small_calls():
    x, y = sample(20, 3)
    peer = partial(hyper_corr.somersd, y, x, pvals=False)
    assert_allclose(peer().statistic, ag.pk(x, y).kim_d)
    yield Race("one call, n = 20", "hyper_corr.somersd", peer, both(x, y), 1, "one call on 20 rows")


def wei(x, y):
    """Equation 4 of Wei et al. as printed, with its jackknife by n deletions."""

    def estimate(x, y):
        groups = [x[y == level] for level in range(4)]
        pairs = [(low, high) for high in range(4) for low in range(high)]
        total = sum(
            (high - low) * np.mean(groups[high][:, None] > groups[low]) for low, high in pairs
        )
        return 2 * total / ((4**3 - 4) / 6) - 1

    deleted = [estimate(np.delete(x, row), np.delete(y, row)) for row in range(len(x))]
    return estimate(x, y), np.sqrt((len(x) - 1) * np.var(deleted))


def what_readers_of_the_papers_have():
    warnings.filterwarnings("ignore", category=FutureWarning, module="pk4adi")
    x, y = sample(100, 4)
    peer, result = partial(calculate_pk, x.tolist(), y.tolist(), False), ag.pk(x, y)
    assert_allclose([peer()[name] for name in ("PK", "SEj")], [result.estimate, result.se])
    yield Race("one call, n = 100", "pk4adi", peer, {"P_K": partial(ag.pk, x, y)}, None)

    x, y = sample(240, 4)
    assert_allclose(wei(x, y), [ag.bsa(x, y).estimate, ag.bsa(x, y).se])
    ours = {"BSA": partial(ag.bsa, x, y)}
    yield Race("one call, n = 240", "Wei's Eq. 4 in NumPy", partial(wei, x, y), ours, None)


GROUPS = (
    single_datasets,
    batches,
    groups,
    weights,
    standard_errors,
    bootstraps,
    exact_intervals,
    small_calls,
    what_readers_of_the_papers_have,
)
