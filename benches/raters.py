"""Coverage, width, power and cost of random raters. All marks are simulated."""

import itertools
from functools import partial
from typing import NamedTuple

import numpy as np
from pages import publish, table
from scipy.special import ndtr, ndtri
from timing import best_times
from tqdm import tqdm

import agreement as ag

PANELS = (3, 4, 6, 10)
# The standard deviation of the raters' readiness to mark, in units of a reading's noise.
SPREADS = {"by nothing": 0.0, "a little": 0.2, "a lot": 0.6}
DESIGNS, REPLICATES, LEAST = 10, 2000, 0.92
TARGETS = ("kappa", "difference", "against less panel")
QUANTILES = (np.arange(1000) + 0.5) / 1000


class Design(NamedTuple):
    """A rater marks a site if its visibility, their readiness and normal noise sum to over 0."""

    raters: int
    spread: float
    patient: np.ndarray
    visibility: float
    variation: float
    icc: float
    is_skewed: bool
    # What the second modality, and the outside rater, add to every site's visibility.
    gain: float

    @classmethod
    def drawn(cls, raters, spread, seed):
        rng = np.random.default_rng([raters, round(10 * spread), seed])
        patients = int(np.exp(rng.uniform(np.log(20), np.log(150))))
        patient = np.arange(patients).repeat(rng.geometric(1 / rng.uniform(1, 5), patients))
        sites = rng.uniform([-0.8, 0.7, 0], [1, 2, 0.6])
        return cls(raters, spread, patient, *sites, seed % 2 == 1, rng.uniform(-0.6, 0.6))

    def readiness(self, quantiles):
        return self.spread * (-np.log(quantiles) - 1 if self.is_skewed else ndtri(quantiles))

    def truths(self):
        sites = self.visibility + self.variation * ndtri(QUANTILES)
        first, second = (
            ndtr(sites[:, None] + gain + self.readiness(QUANTILES)).mean(axis=1)
            for gain in (0, self.gain)
        )

        def kappa(one, other):
            return 2 * (one @ other) / (one + other).sum()

        own, outside = kappa(first, first), ndtr(sites + self.gain)
        values = own, kappa(second, second) - own, kappa(outside, first) - own
        return dict(zip(TARGETS, values, strict=True))

    def trial(self, rng, size):
        shape = (size, len(self.patient))
        sites = self.icc**0.5 * rng.normal(size=(size, self.patient[-1] + 1))[:, self.patient]
        sites += (1 - self.icc) ** 0.5 * rng.normal(size=shape)
        sites = self.visibility + self.variation * sites
        first, other = self.readiness(1 - rng.random((2, self.raters, size, 1)))
        # Half of the raters read the second modality as another rater would.
        second = np.where(rng.random(first.shape) < 0.5, first, other) + self.gain

        def marks(readiness):
            return sites + readiness > rng.standard_normal(shape, np.float32)

        one, two = ([marks(own) for own in panel] for panel in (first, second))
        outside, results = marks(self.gain), {}
        for raters in ("fixed", "random"):
            options = {"cluster": self.patient, "raters": raters}
            kappas = (
                ag.free_response_kappa_findings(*one, **options),
                ag.free_response_kappa_findings(*two, **options),
                ag.free_response_kappa_findings(*one, against=outside, **options),
            )
            differences = ag.compare(dict(enumerate(kappas)), reference=0).differences.values()
            for target, result in zip(TARGETS, (kappas[0], *differences), strict=True):
                results[target, raters] = result
        return results

    def run(self, replicates):
        """By target and kind of raters: the coverage, the mean width, and the rejections of 0."""
        truths = self.truths()
        truth = {key: truths[key[0]] for key in itertools.product(TARGETS, ("fixed", "random"))}
        studies = ag.simulate(self.trial, replicates, truth=truth, null=0, rng=0, progress=False)
        return {
            name: (study.coverage, study.mean_width, study.rejection_rate)
            for (name, _), study in studies.items()
        }


def reader_studies(designs=DESIGNS, replicates=REPLICATES):
    """Return the table's rows, and the least coverage of four or more random raters."""
    cases = list(itertools.product(PANELS, SPREADS.values(), range(100, 100 + designs)))
    runs = [Design.drawn(*case).run(replicates) for case in tqdm(cases, leave=False)]
    fixed, random = (
        np.reshape(
            [[run[target, raters] for target in TARGETS] for run in runs],
            (len(PANELS), len(SPREADS), designs, len(TARGETS), 3),
        )
        for raters in ("fixed", "random")
    )
    rows = []
    for (name, panels), (at, spread) in itertools.product(
        {"3": np.s_[:1], "4 to 10": np.s_[1:]}.items(), enumerate(SPREADS)
    ):
        usual, own = (
            figures[panels, at].reshape(-1, len(TARGETS), 3) for figures in (fixed, random)
        )
        rows.append(
            [
                f"{name}, {spread}",
                f"{usual[..., 0].min():.2f}",
                *(f"{np.median(each):.3f}/{each.min():.3f}" for each in own[..., 0].T),
                f"{np.median(own[..., 1] / usual[..., 1]):.2f}",
                f"{usual[:, 1, 2].mean():.2f}/{own[:, 1, 2].mean():.2f}",
            ]
        )
    return rows, random[1:, ..., 0].min()


def cost():
    """The time of random raters over that of fixed ones, for 10⁶ findings in clusters of four."""
    marks = np.random.default_rng(0).random((5, 10**6)) < 0.5
    call = partial(ag.free_response_kappa_findings, *marks, cluster=np.arange(10**6) // 4)
    fixed, random = best_times(call, partial(call, raters="random"))
    return random / fixed


def main():
    rows, least = reader_studies()
    heading = ["raters, who differ", "fixed", *TARGETS, "width", "power"]
    publish("coverage.md", "raters", table(heading, rows))
    print(f"{'met   ' if least >= LEAST else 'MISSED'} random raters cover {LEAST}: {least:.3f}")


if __name__ == "__main__":
    main()
