"""Measures the intervals on random designs, and writes the figures of docs/coverage.md."""

from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import random_designs as designs
import study_designs
from pages import DOCS, publish, table
from tqdm import tqdm

PAGE = "coverage.md"
SEEDS, REPLICATES = designs.FRESH[:40], 4000
STUDY_SEEDS = designs.FRESH[:15]
BOOTSTRAP_REPLICATES, RESAMPLES = 400, 500

# Each group's families, and the most that its median width may be over the usual method's.
GROUPS = {
    "independent rows": (["rows"], 1.08),
    "clusters": (["clusters", "kappa"], 1.25),
    "differences": (designs.DIFFERENCES, 1.12),
}
METHODS = DEFAULT, USUAL, PAPERS, *BOOTSTRAPS = "default", "usual", "papers'", "percentile", "BCa"


class Measured(NamedTuple):
    family: str
    design: designs.Design
    figures: dict


def measure(family, seed):
    design = designs.design(family, seed)
    usual = designs.usual_method(family, design)
    paper = "fisher-z-normal" if design.measure == "bsa" else "t"
    if family in designs.DIFFERENCES:
        paper = "t" if family.startswith("paired") else usual
    found = design.run(REPLICATES, [None, usual, paper])
    figures = dict(zip(METHODS[:3], found, strict=True))
    if not family.startswith("two"):  # Independent groups have no joint resamples.
        found = design.run(BOOTSTRAP_REPLICATES, ["percentile", "bca"], RESAMPLES)
        figures |= dict(zip(BOOTSTRAPS, found, strict=True))
    if family == "kappa":
        figures[PAPERS] = figures["percentile"]
    return Measured(family, design, figures)


def column(group, method, name):
    return np.array([getattr(m.figures[method], name) for m in group if method in m.figures])


def width(group, method):
    both = [m for m in group if method in m.figures]
    return np.median(column(both, method, "width") / column(both, USUAL, "width"))


def summary(group, method):
    coverage = column(group, method, "coverage")
    has_effect = [m for m in group if abs(m.design.truth - m.design.null) > 0.02]
    return [
        f"{np.median(coverage):.3f}",
        f"{coverage.min():.3f}",
        f"{column(group, method, 'worse_side').max():.3f}",
        f"{width(group, method):.2f}",
        f"{column(has_effect, method, 'power').mean():.2f}",
    ]


def draw(groups):
    figure, panels = plt.subplots(1, 3, figsize=(10, 3.6), sharey=True, layout="constrained")
    rng = np.random.default_rng(0)
    for panel, (name, group) in zip(panels, groups.items(), strict=True):
        for place, method in enumerate(METHODS):
            coverage = column(group, method, "coverage").clip(0.6)
            places = place + rng.uniform(-0.3, 0.3, len(coverage))
            colour = "tab:blue" if method == DEFAULT else "grey"
            panel.scatter(places, coverage, s=10, color=colour, alpha=0.6, linewidths=0)
        panel.axhline(0.95, color="black", linewidth=0.8)
        panel.set_xticks(range(len(METHODS)), METHODS, fontsize=9)
        panel.set_title(f"{name} ({len(group)} designs)")
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("coverage (less than 0.6 is drawn at 0.6)")
    figure.savefig(DOCS / "coverage.png", dpi=110)


def verdict(bound, value, is_met):
    print(f"{'met   ' if is_met else 'MISSED'} {bound}: {value:.3f}")


def check(name, group):
    by_bounds = {}
    for each in group:
        by_bounds.setdefault(designs.bounds(each.family, each.design), []).append(each)
    for (least, most), own in by_bounds.items():
        label = name + ", under 10 clusters" * (most > 0.07)
        coverage, side = column(own, DEFAULT, "coverage"), column(own, DEFAULT, "worse_side")
        verdict(f"{label}: coverage at least {least}", coverage.min(), coverage.min() >= least)
        verdict(f"{label}: neither side over {most}", side.max(), side.max() <= most)
        for at in np.flatnonzero((coverage < least) | (side > most)):
            print(f"       {coverage[at]:.3f}, {side[at]:.3f}: {own[at].design.description}")
    ratio, most = width(group, DEFAULT), GROUPS[name][1]
    verdict(f"{name}: median width at most {most}", ratio, ratio <= most)


def measures_and_differences():
    cases = [(family, seed) for family in designs.FAMILIES for seed in SEEDS]
    measured = [measure(*case) for case in tqdm(cases, leave=False)]
    groups = {
        name: [m for m in measured if m.family in families]
        for name, (families, _) in GROUPS.items()
    }
    heading = ["designs", "method", "median coverage", "least", "worse side", "width", "power"]
    rows = [
        [name if method == DEFAULT else "", method, *summary(group, method)]
        for name, group in groups.items()
        for method in METHODS
    ]
    publish(PAGE, "coverage", table(heading, rows))
    worst = min(measured, key=lambda m: m.figures[DEFAULT].coverage)
    coverage, description = worst.figures[DEFAULT].coverage, worst.design.description
    publish(PAGE, "worst", f"The default's worst design covers {coverage:.3f}. {description}.")
    draw(groups)
    for name, group in groups.items():
        check(name, group)


def studies():
    found = {
        family: [study_designs.design(family, seed).run(REPLICATES)[0] for seed in STUDY_SEEDS]
        for family in tqdm(study_designs.FAMILIES, leave=False)
    }
    rows, least = [], {}
    for family, figures in found.items():
        coverage, side = np.array([(f.coverage, f.worse_side) for f in figures]).T
        least[family] = coverage.min()
        rows.append(
            [family, *(f"{v:.3f}" for v in (np.median(coverage), min(coverage), max(side)))]
        )
    publish(PAGE, "studies", table(["designs", "median coverage", "least", "worse side"], rows))
    for family, value in least.items():
        bound = study_designs.LEAST
        verdict(f"{family}: coverage at least {bound}", value, value >= bound)


if __name__ == "__main__":
    measures_and_differences()
    studies()
