"""Results as a paper would print them."""

import itertools
import math
from typing import TYPE_CHECKING

import numpy as np

from agreement._inference.summary import HypothesisTest, Status
from agreement._input.arrays import listed
from agreement._report import Rows, rows_of
from agreement._types import Array
from agreement._values import name_text

if TYPE_CHECKING:
    from agreement._result import Result

_MOST_DATASETS = 10


def of_result(result: "Result") -> str:
    """Return a line for one dataset, or a table of the first and last of a batch."""
    levels = of_levels(getattr(result, "levels", None))
    if np.ndim(result.n):
        counts = [(np.count_nonzero(result.status == status), status.name) for status in Status]
        statuses = "".join(f", {count} {name}" for count, name in counts if count)
        omitted = f"; {total} rows omitted" if (total := np.sum(result.n_omitted)) else ""
        title = f"{result._name} of a batch of shape {result.n.shape}{statuses}{omitted}{levels}"
        places = np.unravel_index(shown := ends(result.n.size, _MOST_DATASETS), result.n.shape)
        names = (
            list(zip(*places, strict=True))
            if result.labels is None
            else listed(result.labels[shown])
        )
        section = (
            ["", result._name],
            list(map(name_text, names)),
            rows_of(result[places]),
            result.n.size,
        )
        return "\n".join([title, *tables([section], with_n=True)]) if result.n.size else title
    rows = rows_of(result)
    spec = _format(rows["se"])
    parts = [
        f"{result._name} = {result.estimate:{spec}} (95% CI {_interval(rows, 0, spec)}, "
        f"{result._methods()[0]})",
        f"se {result.se:{spec}}",
    ]
    if result.bootstrap_distribution is not None:
        undefined = (
            f" ({count} resamples undefined)" if (count := result.n_undefined_resamples) else ""
        )
        parts.append(f"bootstrap se {result.bootstrap_se:{spec}}{undefined}")
    if result._measure == "difference":
        parts.append(f"p {_p(rows['pvalue'][0], '= ')}")
    status = f" [{result.status.name}]" if result.status else ""
    parts.append(f"n = {result.n}{of_units(result.n_clusters, result.n_omitted)}")
    return ", ".join(parts) + status + levels


def of_units(clusters: int | None, omitted: int | None) -> str:
    """Return what follows the number of rows."""
    return ("" if clusters is None else f" in {clusters} clusters") + (
        f", {omitted} omitted" if omitted else ""
    )


def of_levels(levels: Array | None) -> str:
    """Return a new line with the order of the levels, unless it is that of numbers or times."""
    if levels is None or levels.dtype != object or not isinstance(levels[0], (str, bytes)):
        return ""
    names = levels if len(levels) <= 7 else [*levels[:3], "...", *levels[-2:]]
    return "\nLevels: " + " < ".join(map(name_text, names))


def of_overall(test: HypothesisTest) -> str:
    """Return the line of the test that all results are equal."""
    statistic, df, pvalue = test
    f_test = f"F({df[0]:.0f}, {df[1]:.0f}) = {statistic:.2f}, " if statistic >= 0 else ""
    return f"All equal: {f_test}p {_p(pvalue, '= ')}"


def ends(count: int, most: int) -> Array:
    """Return the places of so many rows, or of the first and last that make up `most`."""
    return np.arange(count) if count <= most else np.r_[: most // 2, count - most // 2 : count]


def tables(
    sections: list[tuple[list[str], list[str], Rows, int]],
    *,
    with_n: bool,
    adjust: str | None = None,
) -> list[str]:
    """Lay out sections: two headings, the names and figures shown, and the rows in all."""
    spec, lines = _format(np.concatenate([rows["se"] for _, _, rows, _ in sections])), []
    for headings, names, rows, count in sections:
        columns = [
            [headings[0], *names],
            [headings[1], *(format(own, spec) for own in rows["estimate"])],
        ]
        columns.append(["se", *(format(own, spec) for own in rows["se"])])
        if "bootstrap_se" in rows:
            columns.append(["bootstrap se", *(format(own, spec) for own in rows["bootstrap_se"])])
        columns.append(["95% CI", *(_interval(rows, at, spec) for at in range(len(names)))])
        has_p = not np.isnan(rows["pvalue"]).all()
        for heading, name in [
            ("p", "pvalue"),
            (f"p ({str(adjust).capitalize()})", "adjusted_pvalue"),
        ][: 2 if adjust else 1]:
            columns.append([heading, *map(_p, rows[name])] if has_p else [""] * len(columns[0]))
        if with_n and "first" not in rows:
            columns.append(["n", *map(str, rows["n"])])
            if not np.isnan(rows["n_clusters"]).all():
                columns.append(["clusters", *map(str, rows["n_clusters"])])
        own = [list(row) for row in zip(*columns, strict=True)]
        if count > len(names):
            own.insert(1 + len(names) // 2, ["..."])
        lines += [[], *own]
    return aligned(lines)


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


def _format(errors: Array) -> str:
    """Three decimals, or as many as show two digits of a middling standard error."""
    ordered = np.sort(errors[errors > 0])
    digits = 1 - math.floor(math.log10(ordered[len(ordered) // 2])) if len(ordered) else 3
    return f".{min(max(digits, 3), 9)}f"


def _interval(rows: Rows, at: int, spec: str) -> str:
    return f"{rows['low'][at]:{spec}} to {rows['high'][at]:{spec}}"


def _p(pvalue: float, equals: str = "") -> str:
    return "< 0.001" if pvalue < 0.001 else f"{equals}{pvalue:.3f}"
