"""The results table of a paired comparison, as a paper would show it."""

from typing import Any, NamedTuple

from agreement._results import HypothesisTest, Result


class Entry(NamedTuple):
    """One line of the table."""

    name: Any
    result: Result
    pvalue: float
    adjusted_pvalue: float


def results_table(
    own: list[Entry], pairs: list[Entry], overall: HypothesisTest, adjust: str | None
) -> str:
    """Lay out the indicators, their differences and the overall test."""
    first, spec = own[0].result, max(entry.result._format() for entry in own)
    intervals: dict[str, str | None] = {"95% CI": None}
    if first.bootstrap_distribution is not None:
        intervals["BCa 95% CI"] = "bca"
    p_headings = ["p", f"p ({adjust.capitalize()})"] if adjust else ["p"]
    table: list[list[str]] = []
    for heading, entries in ((["Indicator", first._name], own), (["Pair", "Difference"], pairs)):
        if entries:
            table += [[], [*heading, "se", *intervals, *p_headings]]
        table += [
            [str(name), f"{result.estimate:{spec}}", f"{result.se:{spec}}"]
            + [result._interval_text(method, spec) for method in intervals.values()]
            + [_p_text(pvalue) for pvalue in (plain, adjusted)[: len(p_headings)]]
            for name, result, plain, adjusted in entries
        ]
    lines = [f"{first._name} on {first.n} rows{first._clusters_text()}", *_aligned(table)]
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
