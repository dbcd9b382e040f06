"""Results as text and as plain values."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from agreement._inference.evidence import HypothesisTest, Status
from agreement._types import MethodName
from agreement._values import plain

if TYPE_CHECKING:
    from agreement._result import Result


def as_dict(result: "Result") -> dict[str, Any]:
    """Return a result as strict JSON."""
    names = [
        "estimate",
        "se",
        "jackknife_estimate",
        "df",
        "n",
        "n_omitted",
        "n_clusters",
        "cluster_labels",
    ]
    summary = {"measure": result._measure}
    summary |= {name: getattr(result, name) for name in (*names, *result._reported)}
    summary["status"] = np.array([status.name for status in Status])[np.asarray(result.status)]
    intervals = {"confidence_interval": result._methods()[0]}
    if result.bootstrap_distribution is not None:
        intervals["bca_interval"] = "bca"
        summary["bootstrap_se"] = result.bootstrap_se
        summary["n_undefined_resamples"] = result.n_undefined_resamples
    return dict(plain(summary)) | {
        name: plain(result.confidence_interval(method=method)._asdict())
        | {"confidence_level": 0.95, "method": method}
        for name, method in intervals.items()
    }


def text(result: "Result") -> str:
    """Return a result's printed form."""
    if np.ndim(result.status):
        counts = [(np.count_nonzero(result.status == status), status.name) for status in Status]
        statuses = "".join(f", {count} {name}" for count, name in counts if count)
        return f"{result._name} of a batch of shape {result.status.shape}{statuses}"
    spec = _format(result)
    intervals = f"95% CI {interval_text(result, None, spec)}, {result._methods()[0]}"
    if result.bootstrap_distribution is not None:
        intervals += f"; {interval_text(result, 'bca', spec)}, BCa"
    status = f" [{result.status.name}]" if result.status else ""
    return (
        f"{result._name} = {result.estimate:{spec}} ({intervals}), "
        f"se {result.se:{spec}}, n = {result.n}{_rows_text(result)}{status}{_levels_text(result)}"
    )


def interval_text(result: "Result", method: MethodName | None, spec: str) -> str:
    """Return the ends of a 95% interval."""
    return " to ".join(format(end, spec) for end in result.confidence_interval(method=method))


def _format(result: "Result") -> str:
    """Three decimals, or as many as show two digits of the standard error."""
    digits = 1 - math.floor(math.log10(result.se)) if result.se > 0 else 3
    return f".{min(max(digits, 3), 9)}f"


def _rows_text(result: "Result", gaps: dict[str, int] | None = None) -> str:
    clusters = "" if result.n_clusters is None else f" in {result.n_clusters} clusters"
    causes = ", ".join(f"{count} in {_one_line(name)}" for name, count in (gaps or {}).items())
    omitted = f", {result.n_omitted} omitted" if result.n_omitted else ""
    return clusters + omitted + (f" (missing: {causes})" if causes else "")


def _levels_text(result: "Result") -> str:
    """Show the order of the levels, unless it is that of numbers or times."""
    levels = getattr(result, "levels", None)
    if levels is None or levels.dtype != object or not isinstance(levels[0], (str, bytes)):
        return ""
    names = levels if len(levels) <= 7 else [*levels[:3], "...", *levels[-2:]]
    return "\nLevels: " + " < ".join(map(_one_line, names))


def _one_line(name: object) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in str(name))


class Entry(NamedTuple):
    """One line of the table."""

    name: object
    result: "Result"
    pvalue: float
    adjusted_pvalue: float


def results_table(
    own: list[Entry],
    pairs: list[Entry],
    overall: HypothesisTest,
    adjust: str | None,
    gaps: dict[str, int] | None,
) -> str:
    """Lay out the indicators, their differences and the overall test."""
    first, spec = own[0].result, max(_format(entry.result) for entry in own)
    intervals: dict[str, MethodName | None] = {"95% CI": None}
    if first.bootstrap_distribution is not None:
        intervals["BCa 95% CI"] = "bca"
    p_headings = ["p", f"p ({adjust.capitalize()})"] if adjust else ["p"]
    table: list[list[str]] = []
    for heading, entries in ((["Indicator", first._name], own), (["Pair", "Difference"], pairs)):
        if entries:
            table += [[], [*heading, "se", *intervals, *p_headings]]
        table += [
            [_one_line(name), f"{result.estimate:{spec}}", f"{result.se:{spec}}"]
            + [interval_text(result, method, spec) for method in intervals.values()]
            + [_p_text(pvalue) for pvalue in (own, adjusted)[: len(p_headings)]]
            for name, result, own, adjusted in entries
        ]
    lines = [
        f"{first._name} on {first.n} rows{_rows_text(first, gaps)}{_levels_text(first)}",
        *_aligned(table),
    ]
    if pairs:
        statistic, df, pvalue = overall
        f_test = f"F({df[0]:.0f}, {df[1]:.0f}) = {statistic:.2f}, " if statistic >= 0 else ""
        lines += ["", f"All equal: {f_test}p {_p_text(pvalue, '= ')}"]
    return "\n".join(lines)


def _p_text(pvalue: float, equals: str = "") -> str:
    return "< 0.001" if pvalue < 0.001 else f"{equals}{pvalue:.3f}"


def _aligned(table: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*filter(None, table), strict=True)]
    return [
        "  ".join((cell.rjust if at else cell.ljust)(widths[at]) for at, cell in enumerate(row))
        for row in table
    ]
