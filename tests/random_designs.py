"""Studies drawn at random, each with its truth, for the coverage tests and docs/coverage.md.

A population's truth is the measure on endlessly many patients. It is computed from `COPIES` or more
copies of the study, pooled, in which every row comes from a patient of its own. That keeps the
study's mix of levels, and its error is about a twentieth of the study's standard error, or less.
"""

import warnings
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import optimize
from scipy.special import ndtr, ndtri

import agreement as ag

# Choose formulas and constants on the first seeds only; the second are for judging them.
TUNING, FRESH = range(1000), range(1000, 2000)
COPIES = 400
MOST_ROWS = 6000
ROWS_AT_ONCE = 200_000
# In standard deviations, for a normal estimate with a known variance: the distance at which its
# power is 0.8, and the mean score of its 95% interval.
NEAR, PERFECT_SCORE = 2.8, 4.676

NAMES = {"pk": "P_K", "bsa": "BSA", "kappa": "kappa"}
CHANCE = {"pk": 0.5, "bsa": 0, "kappa": 0.5}  # Kappa has none, so its power is against 0.5.
# Each has mean 0 and variance 1.
NOISES = {
    "normal": lambda rng, shape: rng.standard_normal(shape),
    "t3": lambda rng, shape: rng.standard_t(3, shape) / np.sqrt(3),
    "skewed": lambda rng, shape: rng.standard_exponential(shape) - 1,
}


class Design(NamedTuple):
    description: str
    measure: str
    trial: Callable  # (rng, size, n_resamples) -> a batch of `size` results
    truth: float
    null: float
    rows: int
    clusters: int | None

    def run(self, replicates, methods=(None,), n_resamples=0):
        """Return each method's `Figures`, all from the same datasets."""
        rng = np.random.default_rng(zlib.crc32(self.description.encode()))
        step, estimates, limits = max(ROWS_AT_ONCE // self.rows, 1), [], []
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ag.UndefinedWarning)
            for done in range(0, replicates, step):
                batch = self.trial(rng, min(step, replicates - done), n_resamples)
                estimates.append(batch.estimate)
                limits.append([batch.confidence_interval(method=method) for method in methods])
        deviation = np.nanstd(np.concatenate(estimates)).round(12)
        return [self._figures(*ends, deviation) for ends in np.concatenate(limits, axis=-1)]

    def _figures(self, low, high, deviation):
        defined = ~np.isnan(low + high)
        low, high = low[defined], high[defined]
        sides = np.mean(low > self.truth), np.mean(high < self.truth)
        margins = low - self.truth if self.truth >= self.null else self.truth - high
        misses = np.maximum(low - self.truth, 0) + np.maximum(self.truth - high, 0)
        return Figures(
            coverage=1 - sum(sides),
            worse_side=max(sides),
            width=np.median(high - low),
            power=np.mean(margins > -NEAR * deviation) if deviation else np.nan,
            rejection=np.mean((low > self.null) | (high < self.null)),
            score=np.mean(high - low + 40 * misses) / (PERFECT_SCORE * deviation or np.nan),
            count=len(low),
        )


class Figures(NamedTuple):
    """Over the `count` datasets that have an interval.

    `power` is against a null `NEAR` true standard deviations from the truth, on the side of chance,
    and `rejection` against chance itself. `score` is Winkler's interval score, over that of a
    normal estimate with a known variance.
    """

    coverage: float
    worse_side: float
    width: float
    power: float
    rejection: float
    score: float
    count: int

    def allowance(self, share):
        """Return three Monte Carlo errors of a figure whose true value is `share`."""
        return 3 * np.sqrt(share * (1 - share) / self.count)


def pick(rng, *options):
    return options[rng.integers(len(options))]


def log_uniform(rng, low, high):
    return round(np.exp(rng.uniform(np.log(low), np.log(high))))


def mix(shared, own, share):
    """Add two sources of variance 1, so that the first has `share` of the sum's."""
    return np.sqrt(share) * shared + np.sqrt(1 - share) * own if share else own


def listed(*parts):
    return ", ".join(part for part in parts if part)


@dataclass(frozen=True)
class Indicator:
    """A step times the row's depth, plus noise; then perhaps coarsened."""

    step: float
    noise: str
    spread: float  # the noise at the top of the scale, over that at the bottom
    offsets: float  # the patient's share of the noise's variance
    slopes: float  # the standard deviation of the logarithm of a patient's step
    dead: float  # the share of patients whose monitor shows only noise
    form: str
    cut: float  # in standard deviations of the indicator

    def read(self, depth, noise, by_patient):
        step = self.step
        if self.slopes:
            step = step * np.exp(self.slopes * by_patient(NOISES["normal"]))
        if self.dead:
            step = step * (by_patient(uniform) > self.dead)
        x = (step * depth + noise * self.spread ** (depth / 4)) / np.hypot(self.step, 1)
        if self.form == "rounded":
            return np.round(x / self.cut)
        if self.form == "zero-inflated":
            return np.maximum(x - self.cut, 0)
        return x if self.form == "continuous" else x > self.cut

    def __str__(self):
        return listed(
            f"{self.form} indicator with {self.noise} noise",
            self.spread != 1 and "unequal spreads",
            self.offsets and f"{self.offsets:.0%} of the noise the patient's",
            self.slopes and "own slopes",
            self.dead and f"{self.dead:.0%} dead monitors",
        )


def uniform(rng, shape):
    return rng.random(shape)


@dataclass(frozen=True)
class Population:
    """Patients and their outcomes. Without clusters, a patient is a row."""

    measure: str
    sizes: np.ndarray
    is_clustered: bool
    outcome: str
    shares: np.ndarray | None  # of the levels; None for a continuous outcome
    mislabelled: float

    @property
    def patient(self):
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @property
    def cluster(self):
        return self.patient if self.is_clustered else None

    @property
    def rows(self):
        return int(self.sizes.sum())

    @property
    def copies(self):
        return max(COPIES, 200_000 // self.rows)

    def level(self, quantile):
        if self.shares is None:
            return quantile
        return np.searchsorted(np.cumsum(self.shares[:-1]), quantile)

    def depth(self, y):
        """Put the outcome on a scale with mean 0 and variance 1."""
        if self.shares is None:
            return ndtri(y)
        centred = np.arange(len(self.shares)) - self.shares @ np.arange(len(self.shares))
        return (centred / np.sqrt(self.shares @ centred**2))[y]

    def draw(self, rng, size, indicators, correlation=0, patient=None):
        """Return `size` datasets: the outcome, and a list with each indicator's values."""
        patient = self.patient if patient is None else patient
        shape = size, self.rows

        def by_patient(source):
            return source(rng, (size, patient.max() + 1)).take(patient, axis=1)

        def noise(indicator):
            source = NOISES[indicator.noise]
            offset = by_patient(source) if indicator.offsets else 0
            return mix(offset, source(rng, shape), indicator.offsets)

        y = self.level(self._quantiles(rng, shape, by_patient))
        depth = self.depth(y)
        if self.mislabelled:
            wrong = rng.random(shape) < self.mislabelled
            depth = np.broadcast_to(depth, shape).copy()
            depth[wrong] = self.depth(self.level(rng.random(wrong.sum())))
        shared = noise(indicators[0]) if correlation else 0
        return y, [
            each.read(depth, mix(shared, noise(each), correlation), by_patient)
            for each in indicators
        ]

    def _quantiles(self, rng, shape, by_patient):
        if self.outcome == "fixed":
            return (self.patient + 0.5) / len(self.sizes)
        if self.outcome == "drifting":
            return ndtr(mix(by_patient(NOISES["normal"]), rng.standard_normal(shape), 0.5))
        if self.outcome == "stepped":
            place = np.concatenate([np.arange(rows) for rows in self.sizes])
            return (place + by_patient(uniform)) / self.sizes[self.patient]
        return by_patient(uniform)

    def analyse(self, x, y, **options):
        if self.measure == "bsa":
            options["levels"] = list(range(len(self.shares)))
        return getattr(ag, self.measure)(x, y, **options)

    def census(self, rng, indicators, correlation=0):
        """Draw the copies of the study, with a patient for each row."""
        y, xs = self.draw(rng, self.copies, indicators, correlation, np.arange(self.rows))
        return np.broadcast_to(y, xs[0].shape).ravel(), [x.ravel() for x in xs]

    def design(self, description, trial, truth, null=None):
        null = CHANCE[self.measure] if null is None else null
        clusters = len(self.sizes) if self.is_clustered else None
        description = f"{NAMES[self.measure]} {truth:.3f}: {self}, {description}"
        return Design(description, self.measure, trial, truth, null, self.rows, clusters)

    def __str__(self):
        units, outcome = f"{self.rows} rows", self.outcome
        if self.is_clustered:
            rows = " to ".join(map(str, sorted({self.sizes.min(), self.sizes.max()})))
            units = f"{len(self.sizes)} patients of {rows} rows"
            outcome += " by patient" * (outcome in ("fixed", "random"))
        if self.shares is None:
            levels = "continuous outcome"
        else:
            levels = "levels of " + "/".join(f"{100 * share:.0f}" for share in self.shares) + "%"
        mislabelled = self.mislabelled and f"{self.mislabelled:.0%} mislabelled"
        return listed(units, f"{levels} ({outcome})", mislabelled)


def random_sizes(rng, patients):
    """Rows for each patient: equal, or lognormal with a sigma of up to 1.5."""
    usual = log_uniform(rng, 2, min(400, MOST_ROWS / patients))
    sigma = pick(rng, 0, rng.uniform(0.5, 1.5))
    sizes = usual * rng.lognormal(-(sigma**2) / 2, sigma, patients)
    return sizes.round().clip(2, 400).astype(int)


def random_population(rng, is_clustered, measure=None, outcomes=None):
    measure = measure or pick(rng, "pk", "bsa")
    if is_clustered:
        sizes = random_sizes(rng, log_uniform(rng, 6, 100))
        outcomes = outcomes or ("drifting", "drifting", "stepped", "stepped", "fixed", "random")
    else:
        sizes = np.ones(log_uniform(rng, 20, 1000), int)
        outcomes = outcomes or ("fixed", "random")
    outcome, shares = pick(rng, *outcomes), None
    if measure == "bsa" or rng.random() > 0.15:
        # A level needs two units for a standard error, so it gets three, or expects four.
        units = len(sizes) if outcome in ("fixed", "random") else sizes.sum()
        least = (3 if outcome == "fixed" else 4) / units
        levels = int(np.clip(pick(rng, 2, 2, 3, 4, 5, 6), 2, max(1 / least, 2)))
        shares = pick(rng, np.full(levels, 1 / levels), rng.dirichlet(np.full(levels, 3)))
        if rng.random() < 1 / 3:
            shares[rng.integers(levels)] = 0
        least = min(max(least, 0.02), 1 / levels)
        shares = least + (1 - least * levels) * shares / shares.sum()
    mislabelled = pick(rng, 0, 0, 0, 0, 0.02, 0.05)
    return Population(measure, sizes, is_clustered, outcome, shares, mislabelled)


def random_indicator(rng, population):
    """Its step would give a P_K from 0.5 to 0.99 if nothing but normal noise disturbed it."""
    depth = population.depth(population.level((np.arange(100) + 0.5) / 100))
    gaps = np.subtract.outer(depth, depth)
    gaps, pk = gaps[gaps > 0] / np.sqrt(2), pick(rng, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99)
    form = pick(rng, *["continuous"] * 4, "rounded", "binary", "rare binary", "zero-inflated")
    cuts = {"rounded": (0.3, 1.2), "rare binary": (1.6, 2.4), "zero-inflated": (0, 1.3)}
    return Indicator(
        step=optimize.brentq(lambda step: ndtr(step * gaps).mean() - pk, -1, 1000),
        noise=pick(rng, "normal", *NOISES),
        spread=pick(rng, 1, 1, 1, 1, 1 / 3, 3),
        offsets=population.is_clustered * pick(rng, 0, 0.3, 0.6, 0.8),
        slopes=population.is_clustered * pick(rng, 0, 0, 0.3),
        dead=population.is_clustered * pick(rng, 0, 0, 0, 0.05),
        form=form,
        cut=rng.uniform(*cuts.get(form, (-1, 1))),
    )


def single(rng, population):
    indicator = random_indicator(rng, population)

    def trial(rng, size, n_resamples):
        y, (x,) = population.draw(rng, size, [indicator])
        options = {"cluster": population.cluster, "n_resamples": n_resamples, "rng": rng}
        return population.analyse(x, y, **options)

    y, (x,) = population.census(rng, [indicator])
    return population.design(str(indicator), trial, population.analyse(x, y).estimate)


def paired(rng, population):
    """Two indicators that are alike, differ in their step, or differ in every way."""
    first, other = (random_indicator(rng, population) for _ in range(2))
    second = pick(rng, first, replace(first, step=other.step), other)
    pair, correlation = [first, second], pick(rng, 0, 0.5, 0.8, 0.95)

    def trial(rng, size, n_resamples):
        y, (a, b) = population.draw(rng, size, pair, correlation)
        options = {"cluster": population.cluster, "n_resamples": n_resamples, "rng": rng}
        if population.measure == "bsa":
            options |= {"measure": "bsa", "levels": list(range(len(population.shares)))}
        return ag.compare_paired({"a": a, "b": b}, y, **options).differences["a", "b"]

    y, xs = population.census(rng, pair, correlation)
    a, b = (population.analyse(x, y).estimate for x in xs)
    less = "its like" if str(first) == str(second) else second
    description = f"{first} ({a:.2f}), less {less} ({b:.2f}), {correlation:.0%} of noise shared"
    return population.design(description, trial, 0 if first == second else a - b, null=0)


@dataclass(frozen=True)
class Findings:
    """Two raters' findings, whose number and chance of being shared vary by patient."""

    patients: int
    usual: int
    sigma: float
    share: float
    correlation: float
    failed: float  # the share of patients in whom the raters share nothing

    @property
    def kappa(self):
        share = self.share * (1 - self.failed)
        return 2 * share / (1 + share)

    def chances(self, rng, shape):
        chance = np.full(shape, self.share)
        if self.correlation:
            total = 1 / self.correlation - 1
            chance = rng.beta(total * self.share, total * (1 - self.share), shape)
        return chance * (rng.random(shape) >= self.failed)

    def analyse(self, rng, chances, cluster, n_resamples=0):
        expected = rng.lognormal(-(self.sigma**2) / 2, self.sigma, chances.shape)
        found = 1 + rng.poisson((self.usual - 1) * expected)
        both = rng.binomial(found, chances)
        return ag.free_response_kappa(
            found - both, 0 * both, both, cluster=cluster, n_resamples=n_resamples, rng=rng
        )

    def design(self):
        def trial(rng, size, n_resamples):
            chances = self.chances(rng, (size, self.patients))
            return self.analyse(rng, chances, np.arange(self.patients), n_resamples)

        description = listed(
            f"kappa {self.kappa:.3f}: {self.patients} patients with about {self.usual} findings",
            self.sigma and f"lognormal (sigma {self.sigma})",
            f"intraclass correlation {self.correlation}",
            self.failed and f"no agreement in {self.failed:.0%} of patients",
        )
        size = self.patients
        return Design(description, "kappa", trial, self.kappa, CHANCE["kappa"], size, size)


def random_kappa(rng):
    return pick(rng, 0.2, 0.4, 0.6, 0.7, 0.8, 0.9, 0.93, 0.97)


def random_findings(rng):
    kappa = random_kappa(rng)
    return Findings(
        patients=log_uniform(rng, 6, 100),
        usual=log_uniform(rng, 2, 40),
        sigma=pick(rng, 0, 0, 0.6, 1.2),
        share=kappa / (2 - kappa),
        correlation=pick(rng, 0, 0.1, 0.3, 0.5),
        failed=pick(rng, 0, 0, 0, 0.05),
    )


def independent_findings(rng):
    found, kappa = log_uniform(rng, 10, 1000), random_kappa(rng)

    def trial(rng, size, n_resamples):
        both = rng.binomial(found, kappa / (2 - kappa), size)
        return ag.free_response_kappa(found - both, 0, both)

    description = f"kappa {kappa:.3f}: {found} findings"
    return Design(description, "kappa", trial, kappa, CHANCE["kappa"], 1, None)


def independent(rng, first, other):
    """Two groups, which in a third of the designs come from one population."""
    second = pick(rng, first, other, other)

    def trial(rng, size, n_resamples):
        return ag.compare_independent(first.trial(rng, size, 0), second.trial(rng, size, 0))

    description = f"{first.description}; less {second.description}"
    truth, rows = first.truth - second.truth, first.rows + second.rows
    clusters = first.clusters and first.clusters + second.clusters
    return Design(description, first.measure, trial, truth, 0, rows, clusters)


def two_groups(rng):
    first = random_population(rng, pick(rng, False, True))
    levels = len(first.shares) if first.measure == "bsa" else None
    second = random_population(rng, first.is_clustered, first.measure)
    while levels and len(second.shares) != levels:
        second = random_population(rng, first.is_clustered, first.measure)
    return independent(rng, single(rng, first), single(rng, second))


def two_kappas(rng):
    make = pick(rng, independent_findings, lambda rng: random_findings(rng).design())
    return independent(rng, make(rng), make(rng))


FAMILIES = {
    "rows": lambda rng: single(rng, random_population(rng, False)),
    "clusters": lambda rng: single(rng, random_population(rng, True)),
    "kappa": lambda rng: random_findings(rng).design(),
    "paired rows": lambda rng: paired(rng, random_population(rng, False)),
    "paired clusters": lambda rng: paired(rng, random_population(rng, True)),
    "two groups": two_groups,
    "two kappas": two_kappas,
}
DIFFERENCES = ("paired rows", "paired clusters", "two groups", "two kappas")


def generator(family, seed):
    return np.random.default_rng([zlib.crc32(family.encode()), seed])


@cache
def design(family, seed):
    return FAMILIES[family](generator(family, seed))


def bounds(family, design):
    """Return the least coverage allowed, and the most that either side may miss."""
    is_small = design.clusters is not None and design.clusters < 10
    least = 0.92 if family in DIFFERENCES else 0.91 if is_small else 0.93
    return least, 0.09 if is_small else 0.07


def usual_method(family, design):
    """Return the method that the default's width is measured against."""
    if family in DIFFERENCES:
        return "t-adjusted"
    return "fisher-z" if design.measure == "bsa" else "logit"
