"""Measures the coverage of the intervals, and writes the tables of docs/coverage.md."""

from functools import partial

import designs
from pages import publish, table

REPLICATES = 20_000
PAGE = "coverage.md"


def spread(values, decimals=3):
    low, high = (f"{end(values):.{decimals}f}" for end in (min, max))
    return low if low == high else f"{low} to {high}"


def coverage(studies, method=None):
    return spread([design.run(REPLICATES, method=method).coverage for design in studies])


def as_printed(studies, method):
    """The papers have no rule for a standard error of 0: their interval is then one point."""
    shares = []
    for design in studies:
        hits = []

        def trial(rng, size, design=design, hits=hits):
            result = design.trial(rng, size)
            low, high = result.confidence_interval(method=method)
            hits.append(((low <= design.truth) & (design.truth <= high) & (result.se > 0)).mean())
            return result

        design._replace(trial=trial).run(REPLICATES)
        shares.append(sum(hits) / len(hits))
    return spread(shares)


def coverage_rows():
    unclustered = partial(designs.one_indicator, clustered=False)
    for name, label, method in (("pk", "P_K", "t"), ("bsa", "BSA", "fisher-z-normal")):
        for setting, studies in (
            ("balanced", designs.balanced),
            ("rare level", designs.rare_level),
        ):
            yield [
                label,
                setting,
                f"`{method}`",
                as_printed(studies(name), method),
                coverage(studies(name)),
            ]
        paper = as_printed(designs.patients(name, unclustered), method)
        yield [
            label,
            "patients",
            f"`{method}`, rows as independent",
            paper,
            coverage(designs.patients(name)),
        ]
    paper = as_printed(designs.patients_with_findings(n_resamples=1000), "percentile")
    yield ["kappa", "findings", "`percentile`", paper, coverage(designs.patients_with_findings())]
    yield [
        "P_K, two groups",
        "nearly perfect",
        "",
        "",
        coverage([designs.a_nearly_perfect_group()]),
    ]


def level_rows():
    equal = designs.equal_indicators
    settings = {
        "balanced": partial(designs.balanced, make=equal),
        "balanced, n = 100, P_K up to 0.8": partial(
            designs.balanced, make=equal, rows=[100], pks=(0.5, 0.7, 0.8)
        ),
        "patients": partial(designs.patients, make=equal),
    }
    for setting, studies in settings.items():
        rates = [
            [d.run(REPLICATES, null=0).rejection_rate for d in studies(name)]
            for name in ("pk", "bsa")
        ]
        yield [setting, *map(spread, rates)]


if __name__ == "__main__":
    heading = ["measure", "design", "the paper's way", "its coverage", "default here"]
    publish(PAGE, "coverage", table(heading, coverage_rows()))
    publish(PAGE, "level", table(["design", "P_K", "BSA"], level_rows()))
