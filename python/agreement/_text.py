"""Results as a paper would print them."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from agreement._inference.summary import HypothesisTest, Status
from agreement._types import Adjust, Array
from agreement._values import name_text

MOST_DATASETS = 10
_UNUSUAL = {
    Status.DEGENERATE: "with a standard error of 0",
    Status.NO_SE: "without a standard error",
    Status.UNDEFINED: "undefined",
}


class Printed(NamedTuple):
    """What is printed of one dataset's result. A figure that it lacks is NaN or None."""

    name: str
    method: str
    estimate: float
    se: float
    low: float
    high: float
    pvalue: float
    bootstrap_se: float | None
    n_undefined_resamples: int | None
    n: int
    n_clusters: int | None
    cluster_word: str
    n_omitted: int | None
    status: Status
    # The options that make it another measure, and why its interval is wide.
    options: tuple[str, ...]
    cautions: tuple[str, ...]
    adjusted_pvalue: float = math.nan


class Table(NamedTuple):
    """Some of `total` results, by name. `has_sizes` shows the rows of each."""

    heading: str
    rows: list[tuple[str, Printed]]
    total: int
    has_sizes: bool = False
    adjust: Adjust = None


def of_single(result: Printed, *, with_pvalue: bool) -> str:
    """Return a line for one dataset, and another if its interval is wide."""
    spec = number_format([result.se])
    if math.isnan(result.estimate):
        parts = [f"{result.name} is undefined"]
    elif math.isnan(result.low + result.high):
        parts = [f"{result.name} = {result.estimate:{spec}} (no interval)"]
    else:
        interval = f"95% CI {_interval(result, spec)}, {result.method}"
        parts = [f"{result.name} = {result.estimate:{spec}} ({interval})"]
    if not math.isnan(result.se):
        parts.append(f"se {result.se:{spec}}")
    if result.bootstrap_se is not None:
        count = result.n_undefined_resamples
        undefined = f" ({count} resamples undefined)" if count else ""
        parts.append(f"bootstrap se {_number(result.bootstrap_se, spec)}{undefined}")
    if with_pvalue and not math.isnan(result.pvalue):
        parts.append(f"p {_p(result.pvalue, '= ')}")
    parts.append(
        f"n = {result.n}{of_units(result.n_clusters, result.n_omitted, result.cluster_word)}"
    )
    status = f" [{result.status.name}]" if result.status else ""
    note = f"\nNote: {'; '.join(result.cautions)}" if result.cautions else ""
    return ", ".join([*parts, *result.options]) + status + note


def of_batch(name: str, noun: str, status: Array, n_omitted: Array | None) -> str:
    """Return the title of a batch of datasets or groups, with the count of those that lack much."""
    counts = [(np.count_nonzero(status == kind), words) for kind, words in _UNUSUAL.items()]
    if n_omitted is not None:
        counts.append((np.count_nonzero(n_omitted), "with rows omitted"))
    unusual = ", ".join(f"{count} {words}" for count, words in counts if count)
    size = f"{' x '.join(map(str, status.shape))} {noun}{'s' * (status.shape != (1,))}"
    return f"{_capitalized(name)} in {size}" + (f" ({unusual})" if unusual else "")


def of_units(clusters: int | None, omitted: int | None, word: str = "clusters") -> str:
    """Return what follows the number of rows."""
    return ("" if clusters is None else f" in {clusters} {word}") + (
        f", {omitted} omitted" if omitted else ""
    )


def of_levels(levels: Array | None) -> str:
    """Return a new line with the order of the levels, unless it is that of numbers or times."""
    if levels is None or levels.dtype != object or not isinstance(levels[0], (str, bytes)):
        return ""
    names = levels if len(levels) <= 7 else [*levels[:3], "...", *levels[-2:]]
    return "\nLevels: " + " < ".join(map(name_text, names))


def of_pair(pair: tuple[object, ...], minus: str = " - ") -> str:
    """Return the name of a difference."""
    return minus.join(
        f"({name_text(name)})" if isinstance(name, tuple) else name_text(name) for name in pair
    )


def of_overall(test: HypothesisTest) -> str:
    """Return the line of the test that all results are equal."""
    statistic, df, pvalue = test
    if math.isnan(pvalue):
        return "All equal: no test, since no two results have a standard error"
    if math.isnan(statistic):
        return f"All equal: p {_p(pvalue, '= ')}, the least of the pairs' by Holm"
    return f"All equal: F({df[0]:.0f}, {df[1]:.0f}) = {statistic:.2f}, p {_p(pvalue, '= ')}"


def ends(count: int, most: int) -> Array:
    """Return the places of so many rows, or of the first and last that make up `most`."""
    return np.arange(count) if count <= most else np.r_[: most // 2, count - most // 2 : count]


def of_tables(title: str, tables: Sequence[Table], levels: Array | None = None) -> str:
    """Lay out tables in common columns. What all rows of the first have goes in the title."""
    first = [result for _, result in tables[0].rows]
    common = [word for word in first[0].options if all(word in result.options for result in first)]
    methods = dict.fromkeys(result.method for table in tables for _, result in table.rows)
    named = [] if list(methods) == ["guarded"] else [f"{' and '.join(methods)} intervals"]
    spec = number_format(result.se for table in tables for _, result in table.rows)
    cells: list[list[str]] = []
    notes: list[str] = []
    for table in tables:
        lines = [list(line) for line in zip(*_columns(table, spec), strict=True)]
        remarks = [""] + [
            "; ".join(word for word in (*result.options, *result.cautions) if word not in common)
            for _, result in table.rows
        ]
        if table.total > len(table.rows):
            lines.insert(middle := 1 + len(table.rows) // 2, ["..."])
            remarks.insert(middle, "")
        cells += [[], *lines]
        notes += ["", *remarks]
    body = [f"{line}  {note}".rstrip() for line, note in zip(aligned(cells), notes, strict=True)]
    return "\n".join([", ".join([title, *common, *named]) + of_levels(levels), *body])


def aligned(lines: list[list[str]]) -> list[str]:
    """Pad cells into columns, the first to the left and the others to the right."""
    widths = [max(map(len, column)) for column in itertools.zip_longest(*lines, fillvalue="")]
    return [
        "  ".join(
            (cell.rjust if at else cell.ljust)(widths[at])
            for at, cell in enumerate(row)
            if widths[at]
        ).rstrip()
        for row in lines
    ]


def _columns(table: Table, spec: str) -> list[list[str]]:
    """Return the columns that have something to show, each under its heading."""
    names, results = zip(*table.rows, strict=True)
    columns = [
        [table.heading, *names],
        [_capitalized(results[0].name), *(_number(result.estimate, spec) for result in results)],
        ["se", *(_number(result.se, spec) for result in results)],
    ]
    if any(result.bootstrap_se is not None for result in results):
        columns.append(
            ["bootstrap se", *(_number(result.bootstrap_se, spec) for result in results)]
        )
    columns.append(["95% CI", *(_interval(result, spec) for result in results)])
    if not all(math.isnan(result.pvalue) for result in results):
        columns.append(["p", *(_p(result.pvalue) for result in results)])
        if table.adjust and table.total > 1:
            heading = f"p ({table.adjust.capitalize()})"
            columns.append([heading, *(_p(result.adjusted_pvalue) for result in results)])
    if table.has_sizes:
        columns.append(["n", *(str(result.n) for result in results)])
        if any(result.n_clusters is not None for result in results):
            columns.append(
                [results[0].cluster_word, *(_number(result.n_clusters) for result in results)]
            )
        if any(result.n_omitted for result in results):
            columns.append(["omitted", *(_number(result.n_omitted) for result in results)])
    return columns


def _capitalized(name: str) -> str:
    return name[0].upper() + name[1:]


def number_format(errors: Iterable[float]) -> str:
    """Return three decimals, or as many as show two digits of a middling standard error."""
    ordered = sorted(error for error in errors if error > 0)
    digits = 1 - math.floor(math.log10(ordered[len(ordered) // 2])) if ordered else 3
    return f".{min(max(digits, 3), 9)}f"


def _number(value: float | None, spec: str = "") -> str:
    return "-" if value is None or math.isnan(value) else format(value, spec)


def _interval(result: Printed, spec: str) -> str:
    if math.isnan(result.low + result.high):
        return "-"
    return f"{result.low:{spec}} to {result.high:{spec}}"


def _p(pvalue: float, equals: str = "") -> str:
    return "< 0.001" if pvalue < 0.001 else equals + _number(pvalue, ".3f")
