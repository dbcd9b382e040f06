"""Reproduces the three papers with their own methods, beside the figures that they print."""

import itertools
import time
from functools import partial

import agreement as ag

SMITH_TABLE_2 = [[2, 3, 2, 0, 1, 0], [0, 1, 0, 5, 0, 0], [0, 0, 2, 0, 3, 5]]

# By levels: the true BSA. By levels and rows: the paper's mean se and coverage.
WEI_TRUTH = {3: 0.9612466, 4: 0.9767072}
WEI_TABLE_1 = {
    (3, 80): (0.016, 0.958),
    (3, 120): (0.014, 0.953),
    (3, 240): (0.009, 0.943),
    (4, 80): (0.009, 0.965),
    (4, 120): (0.007, 0.965),
    (4, 240): (0.005, 0.945),
}


def smith():
    print("Smith, Dutton and Smith 1996, Table 2")
    result = ag.pk_table(SMITH_TABLE_2, outcome="rows")
    print(f"{'':20}{'here':>7}{'paper':>7}")
    for name, here, paper in [
        ("P_K", result.estimate, 0.867),
        ("jackknife estimate", result.jackknife_estimate, 0.866),
        ("jackknife se", result.se, 0.070),
        ("se1", result.se1, 0.066),
        ("se0", result.se0, 0.065),
        ("t, by the jackknife", result.test(method="t").statistic, 5.227),
        ("t, by se0", (result.estimate - 0.5) / result.se0, 5.643),
    ]:
        print(f"{name:20}{here:7.3f}{paper:7.3f}")


def wei_trial(levels, rows, rng, size):
    y = rng.integers(1, levels + 1, (size, rows))
    return ag.bsa(y + rng.normal(0, 0.4, y.shape), y, levels=range(1, levels + 1))


def wei():
    print("Wei et al., Table 1: 10,000 simulated datasets a row (the paper has 400)")
    print("levels  rows     bias   mean se (paper)   coverage (paper)")
    for (levels, rows), (se, coverage) in WEI_TABLE_1.items():
        trial = partial(wei_trial, levels, rows)
        study = ag.simulate(trial, 10_000, truth=WEI_TRUTH[levels], method="fisher-z-normal", rng=1)
        print(
            f"{levels:6}{rows:6}{study.bias:9.4f}{study.mean_se:10.4f} ({se:.3f})"
            f"{study.coverage:11.3f} ({coverage:.3f})"
        )


def carpentier_trial(kappa, findings, rng, size):
    both = rng.binomial(findings, kappa / (2 - kappa), size)
    return ag.free_response_kappa(findings - both, 0, both)


def carpentier():
    print("Carpentier et al. 2017: 50,000 simulated samples a row; coverage / mean width")
    methods = ["logit", "agresti-coull", "clopper-pearson"]
    print("findings  kappa   mean", *(f"{method:>16}" for method in methods))
    for findings, kappa in itertools.product([20, 50, 100, 200], [0.3, 0.5, 0.7, 0.9]):
        trial = partial(carpentier_trial, kappa, findings)
        studies = ag.simulate(trial, 50_000, truth=kappa, method=methods, rng=1, batch_size=25_000)
        cells = (f"{study.coverage:8.3f} / {study.mean_width:.3f}" for study in studies.values())
        print(f"{findings:8}{kappa:7}{kappa + studies['kappa', 'logit'].bias:7.3f}", *cells)
    print("The paper's text gives 0.932 for the logit's coverage in the first row.")


if __name__ == "__main__":
    for paper in (smith, wei, carpentier):
        start = time.perf_counter()
        paper()
        print(f"[{time.perf_counter() - start:.2f} s]\n")
