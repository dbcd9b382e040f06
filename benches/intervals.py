"""Measures the intervals on real and simulated designs, and writes docs/coverage.md's figures."""

import warnings
from typing import NamedTuple

import hard_designs
import matplotlib.pyplot as plt
import numpy as np
import planning
import random_designs
import raters
import real_designs
import study_designs
from pages import DOCS, publish, table
from random_designs import FRESH
from tqdm import tqdm

import agreement as ag

PAGE = "coverage.md"
REPLICATES = 2000
# The first 200 fresh seeds have informed the formula too.
REAL_SEEDS, RANDOM_SEEDS, STUDY_SEEDS, BOOTSTRAP_SEEDS = (
    FRESH[200:][:n] for n in (300, 40, 20, 15)
)
BOOTSTRAP_REPLICATES, RESAMPLES = 200, 400
METHODS = DEFAULT, USUAL, PAPERS = "default", "usual", "papers'"
LOW_COVERAGE, MOST_POWER_LOST = 0.92, 0.06

# The real designs' families by kind, and the largest share of them that may have a low coverage.
KINDS = {
    "rows": (["rows"], 0.01),
    "clusters, and within them": (["clusters", "within clusters"], 0.04),
    "differences, rows": (["similar pairs, rows", "dissimilar pairs, rows"], 0.04),
    "differences, clusters": (["similar pairs, clusters", "dissimilar pairs, clusters"], 0.04),
}
# Simulated families that share a row, by their first word.
SIMULATED_KINDS = {
    "paired": "paired differences",
    "two": "two groups",
    "compare,": "shared patients",
    **dict.fromkeys(["kappa", "3"], "kappa, 2 to 10 raters"),
}


class Measured(NamedTuple):
    design: random_designs.Design
    figures: dict


def measure(design, *, is_paired=True):
    """Only a measure's result has the logit interval, and only a paired difference Smith's t."""
    sample = design.trial(np.random.default_rng(0), 1, 0)
    usual, paper = ("fisher-z", "fisher-z-normal") if design.measure == "bsa" else ("logit", "t")
    if isinstance(sample, ag.Difference):
        usual, paper = "t-adjusted", "t" if is_paired else "t-adjusted"
    figures = design.run(REPLICATES, [None, usual, paper])
    return Measured(design, dict(zip(METHODS, figures, strict=True)))


def families(module, seeds):
    return {
        family: [
            measure(
                module.design(family, seed), is_paired=not family.startswith(("two", "compare"))
            )
            for seed in tqdm(seeds, family, leave=False)
        ]
        for family in module.FAMILIES
    }


def column(group, method, name):
    return np.array([getattr(each.figures[method], name) for each in group])


def low_share(group, method):
    return np.mean(column(group, method, "coverage") < LOW_COVERAGE)


def power(group, method):
    return np.nanmean(column(group, method, "power"))


def summary_table(groups):
    cells = {
        "under 0.92, %": lambda *part: f"{100 * low_share(*part):.1f}",
        "median coverage": lambda *part: f"{np.median(column(*part, 'coverage')):.3f}",
        "power": lambda *part: f"{power(*part):.2f}",
        "score": lambda *part: f"{np.exp(np.nanmean(np.log(column(*part, 'score')))):.2f}",
    }
    rows = [
        [name, *("/".join(cell(group, method) for method in METHODS) for cell in cells.values())]
        for name, group in groups.items()
    ]
    return table(["designs", *cells], rows)


def worst_table(group):
    coverage = column(group, DEFAULT, "coverage")
    gain = np.nan_to_num(column(group, DEFAULT, "power") - column(group, USUAL, "power"))
    worst = [group[at] for order in (coverage, gain) for at in np.argsort(order)[:2]]
    return designs_table(worst, "power")


def designs_table(group, power_name):
    def cell(each, name):
        return "/".join(f"{getattr(each.figures[method], name):.2f}" for method in METHODS)

    rows = [
        [each.design.description, cell(each, "coverage"), cell(each, power_name)] for each in group
    ]
    return table(["design", "coverage", power_name], rows)


def draw(groups):
    figure, panels = plt.subplots(
        2, len(groups), figsize=(11, 5.6), sharey="row", layout="constrained"
    )
    for (name, group), pair in zip(groups.items(), panels.T, strict=True):
        for panel, figure_name, least in zip(pair, ("coverage", "power"), (0.7, 0), strict=True):
            points = (column(group, method, figure_name).clip(least) for method in (USUAL, DEFAULT))
            panel.scatter(*points, s=9, alpha=0.5, linewidths=0, clip_on=False)
            panel.axline((1, 1), slope=1, color="0.6", linewidth=0.8, zorder=0)
            panel.set(xlim=(least, 1), ylim=(least, 1), xlabel=f"usual method's {figure_name}")
            panel.spines[["top", "right"]].set_visible(False)
        pair[0].axhline(0.95, color="black", linewidth=0.8, linestyle="--", zorder=0)
        pair[0].set_title(f"{name} ({len(group)})", fontsize=10, pad=10)
    panels[0, 0].set_ylabel("default's coverage (from 0.7)")
    panels[1, 0].set_ylabel("default's power")
    figure.savefig(DOCS / "coverage.png", dpi=100)


def verdict(bound, value, most):
    print(f"{'met   ' if value <= most else 'MISSED'} {bound} at most {most}: {value:.3f}")


def real_data():
    measured = families(real_designs, REAL_SEEDS)
    kinds = {
        kind: [each for name in names for each in measured[name]]
        for kind, (names, _) in KINDS.items()
    }
    publish(PAGE, "real", summary_table(measured))
    publish(PAGE, "worst", worst_table([each for group in kinds.values() for each in group]))
    draw(kinds)
    for kind, group in kinds.items():
        verdict(f"{kind}: share under {LOW_COVERAGE}", low_share(group, DEFAULT), KINDS[kind][1])
        verdict(f"{kind}: power lost", power(group, USUAL) - power(group, DEFAULT), MOST_POWER_LOST)


def hard_cases():
    designs = [*hard_designs.PLAIN, *hard_designs.SPARSE, *hard_designs.UNSEEN]
    publish(PAGE, "hard", designs_table(list(map(measure, designs)), "rejection"))


def simulated_data():
    measured = families(random_designs, RANDOM_SEEDS) | families(study_designs, STUDY_SEEDS)
    kinds = {}
    for family, group in measured.items():
        kinds.setdefault(SIMULATED_KINDS.get(family.split()[0], family), []).extend(group)
    publish(PAGE, "simulated", summary_table(kinds))


def bootstrap():
    parts = []
    for family in ("rows", "clusters", "kappa", "paired clusters"):
        figures = [
            random_designs.design(family, seed).run(
                BOOTSTRAP_REPLICATES, ["percentile", "bca"], RESAMPLES
            )
            for seed in tqdm(BOOTSTRAP_SEEDS, f"bootstrap, {family}", leave=False)
        ]
        percentile, bca = np.median([[each.coverage for each in both] for both in figures], axis=0)
        parts.append(f"{family} {percentile:.2f}/{bca:.2f}")
    publish(
        PAGE, "bootstrap", f"The bootstrap's median coverage, percentile/BCa: {'; '.join(parts)}."
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore", ag.UndefinedWarning)
    real_data()
    hard_cases()
    simulated_data()
    bootstrap()
    raters.main()
    planning.main()
