"""Plots for a paper. They need matplotlib, which the ``plot`` extra installs."""

import textwrap
from collections.abc import Mapping, Sequence
from itertools import repeat
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from agreement import _core, _text
from agreement._errors import InputError, real
from agreement._inference.comparison import Comparison, Differences
from agreement._inference.contrasts import method_of_result
from agreement._inference.difference import Difference
from agreement._input import arrays, counts, read
from agreement._measures.cuts import CutPoints
from agreement._measures.inputs import as_numbers, read_ordinal
from agreement._result import Result
from agreement._types import Array, Data, MethodName, NanPolicy, OptionalData
from agreement._values import name_text

__all__ = ["forest", "levels"]

_INK, _POINTS, _GUIDES, _CUTS = "0.1", "#3b78b0", "0.55", "#b0452f"
_MOST_LINES = 200
_MOST_LEVELS = 50
_MOST_POINTS_PER_LEVEL = 500
_TEX = str.maketrans(
    {sign: "\\" + sign for sign in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}"}
    | {sign: f"${sign}$" for sign in "<>|"}
)
_AXIS_TITLES = {
    "pk": "Prediction probability $P_K$",
    "bsa": "Broad sense agreement",
    "kappa": "Free-response kappa",
    "difference": "Difference",
}


def forest(
    results: Comparison[Result] | Mapping[Any, Result] | Result,
    *,
    confidence_level: float = 0.95,
    method: MethodName | None = None,
    margin: float | Sequence[float] = (),
    ax: Axes | None = None,
) -> Axes:
    """Draw each result's estimate and confidence interval, one to a line.

    Parameters
    ----------
    results : Comparison, mapping or Result
        Results by name, such as a comparison's `differences`. A labelled batch, alone or among
        them, gets a line for each dataset. At most 200 lines.
    confidence_level, method
        Those of the intervals. `method` is read as by `agreement.compare_paired`.
    margin
        Where to draw a margin, such as -0.1 for non-inferiority or (-0.1, 0.1) for equivalence.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure, sized for the results.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from agreement import plot
    >>> readers = ag.free_response_kappa([6, 9], [31, 8], [35, 32], by=["old", "new"])
    >>> plot.forest(readers).get_xlabel()
    'Free-response kappa (95% CI)'
    >>> plot.forest(ag.compare(readers, reference="old").differences, margin=-0.1).get_xlabel()
    'Difference in kappa (95% CI)'
    """
    names, items = _lines(results)
    ends = [margin] if isinstance(margin, str) or not np.iterable(margin) else margin
    margins = [real(end, "margin", -2, 2) for end in ends]
    methods = [_method_of(result, method) for result in items]
    lows, highs = zip(
        *map(Result.confidence_interval, items, repeat(confidence_level), methods), strict=True
    )
    if ax is None:
        line_height = 0.14 + 0.18 * max(name.count("\n") + 1 for name in names)
        height = 0.9 + 0.2 * bool(margins) + line_height * len(names)
        _, ax = plt.subplots(figsize=(7.5, height), layout="constrained")

    lines, estimates = range(len(names)), [result.estimate for result in items]
    ax.hlines(lines, lows, highs, color=_INK, linewidth=1.3)
    ax.plot(estimates, lines, "s", color=_INK, markersize=5, clip_on=False)
    titles = {_AXIS_TITLES[result._measure] for result in items}
    null, *other_nulls = {result._scale().chance for result in items}
    if len(titles) == 1 and null is not None and not other_nulls:
        ax.axvline(null, color=_GUIDES, linestyle="--", linewidth=0.9, zorder=0)
    for end in margins:
        ax.axvline(end, color=_CUTS, linestyle=":", linewidth=1.3, zorder=0)
        above: dict[str, Any] = {
            "xycoords": ax.get_xaxis_transform(),
            "textcoords": "offset points",
        }
        ax.annotate("margin", (end, 1), (0, 3), color=_CUTS, ha="center", **above)
    title = titles.pop() if len(titles) == 1 else "Estimate"
    if isinstance(results, Differences):
        title += " in " + results._name.replace("P_K", "$P_K$")
    chosen = {name or result._chosen_method for name, result in zip(methods, items, strict=True)}
    interval = ", ".join([f"{100 * confidence_level:g}% CI", *sorted(filter(None, chosen))])
    ax.set_xlabel(f"{title} ({_label(interval, 80)})")
    ax.locator_params(axis="x", nbins=6)
    ax.set_yticks(lines, names)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.tick_params(axis="y", length=0)
    spec = _text.number_format(result.se for result in items)
    beside: dict[str, Any] = {"xycoords": ax.get_yaxis_transform(), "textcoords": "offset points"}
    for line, estimate, low, high in zip(lines, estimates, lows, highs, strict=True):
        limits = "no interval" if np.isnan(low + high) else f"{low:{spec}} to {high:{spec}}"
        text = "undefined" if np.isnan(estimate) else f"{estimate:{spec}} ({limits})"
        ax.annotate(text.replace("-", "\N{MINUS SIGN}"), (1, line), (8, 0), va="center", **beside)
    return ax


def _lines(results: object) -> tuple[list[str], list[Result]]:
    """Return the names and the results of a forest, with labelled batches taken apart."""
    named = results.results if isinstance(results, Comparison) else results
    if isinstance(named, Result) and named.labels is not None:
        named = {(): named}
    if not isinstance(named, Mapping):
        raise TypeError("results is no Comparison; pass one, a labelled batch or a dict of results")
    names: list[str] = []
    items: list[Result] = []
    for name, result in named.items():
        if not isinstance(result, Result):
            raise TypeError(f"results[{name!r}] is no result; pass that of a measure")
        if len(items) + np.size(result.n) > _MOST_LINES:
            raise InputError(f"results has over {_MOST_LINES} results; pass a part of them")
        text = name_text(name)
        if isinstance(result, Difference) and isinstance(name, tuple):
            text = _text.of_pair(name, " \N{MINUS SIGN} ")
        parts = {(): result} if result.labels is None else result.split()
        names += (_label(", ".join(filter(None, [text, name_text(label)])), 34) for label in parts)
        items += parts.values()
    if not items or any(np.ndim(result.estimate) for result in items):
        raise InputError("results is empty or holds a batch without labels; pass single results")
    return names, items


def _method_of(result: Result, method: MethodName | None) -> MethodName | None:
    if method is None:
        return None
    if isinstance(result, Difference):
        return "t-adjusted" if method in ("logit", "fisher-z") else method
    return method_of_result(result, method) or result._methods()[0]


def levels(
    indicator: Data,
    outcome: Data,
    *,
    levels: OptionalData = None,
    nan_policy: NanPolicy = "raise",
    cuts: "CutPoints | OptionalData" = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the indicator's distribution at each outcome level: quartiles, range and the points.

    Parameters
    ----------
    indicator, outcome, levels, nan_policy
        As for `agreement.pk`, for one dataset of at most 50 levels. Of a level with more than 500
        rows, an even sample is drawn as points. Infinite values are counted but not drawn.
    cuts : CutPoints or array_like, optional
        Values of the indicator at which to draw a line.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from agreement import plot
    >>> plot.levels([1, 3, 2, 5, 4, 6], [0, 0, 1, 1, 2, 2]).get_xlabel()
    'Outcome'
    """
    request = _core.request(levels=levels, nan_policy=nan_policy)
    (x,), y, declared, _ = given = read_ordinal({"indicator": indicator}, outcome, request)
    if _core.batch_shape([x, y], 2):
        raise InputError("indicator and outcome form a batch; pass the 1-D columns of one dataset")
    values = (x if x.order == "declared" else as_numbers(x, "which are not drawn")).values
    lines = _named_cuts(cuts)
    complete = ~(np.isnan(values) | np.isnan(y.values))
    if nan_policy == "raise" and not complete.all():
        raise given.bad_value()
    given.check_levels(met := arrays.factorize(y.values[complete])[1])
    shown = declared or met.tolist()
    if not 0 < len(shown) <= _MOST_LEVELS:
        raise InputError(f"outcome has {len(shown)} levels; pass one with 1 to {_MOST_LEVELS}")
    if ax is None:
        _, ax = plt.subplots(
            figsize=(max(5, 1 + 1.1 * min(len(shown), 12)), 3.8), layout="constrained"
        )

    ticks, names = [], _distinct_texts(arrays.listed(y.labels_of(np.array(shown))))
    for place, (level, name) in enumerate(zip(shown, names, strict=True)):
        group = values[complete & (y.values == level)].astype(float)
        ticks.append(f"{_label(name, 12)}\nn = {len(group)}")
        _draw_level(ax, place, group[np.isfinite(group)])
    ax.set_xticks(range(len(shown)), ticks)
    if x.order == "declared" and x.labels is not None:
        ax.set_yticks(range(len(x.labels)), [_label(label, 20) for label in x.label_list()])
    ax.set_xlim(-0.6, len(shown) - 0.4)
    ax.set_xlabel(_label(getattr(outcome, "name", None) or "Outcome", 60))
    ax.set_ylabel(_label(getattr(indicator, "name", None) or "Indicator", 40))
    ax.spines[["top", "right"]].set_visible(False)
    _draw_cuts(ax, lines)
    return ax


def _named_cuts(cuts: "CutPoints | OptionalData") -> dict[float, str]:
    """Return the label of each finite cut. That of a fitted one is its printed rule's number."""
    if isinstance(cuts, CutPoints):
        values, texts = cuts.cuts.tolist(), cuts._cut_texts()
    else:
        column = read([] if cuts is None else cuts, "cuts")
        values = np.unique(counts.numbers(column, "pass numbers, or a CutPoints").values).tolist()
        texts = _distinct_texts(values)
    return {cut: text for cut, text in zip(values, texts, strict=True) if np.isfinite(cut)}


def _draw_cuts(ax: Axes, texts: dict[float, str]) -> None:
    """Draw cuts, with their labels moved apart where they would overprint."""
    if not (cuts := sorted(texts)):
        return
    for cut in cuts:
        ax.axhline(cut, color=_CUTS, linestyle="--", linewidth=1)
    ax.autoscale_view()
    pixels = ax.transData.transform([(0, cut) for cut in cuts])[:, 1]
    heights = pixels * 72 / ax.figure.dpi
    # The nearest heights that keep a line apart, with room for a layout that shrinks the axes.
    gaps = 1.5 * plt.rcParams["font.size"] * np.arange(len(cuts))
    upwards = np.maximum.accumulate(heights - gaps)
    downwards = np.minimum.accumulate((heights - gaps)[::-1])[::-1]
    shifts = (upwards + downwards) / 2 + gaps - heights
    beside: dict[str, Any] = {"xycoords": ax.get_yaxis_transform(), "textcoords": "offset points"}
    for cut, shift in zip(cuts, shifts, strict=True):
        ax.annotate(texts[cut], (1, cut), (4, shift), color=_CUTS, va="center", **beside)


def _distinct_texts(levels: list[object]) -> list[str]:
    """Write floats with six digits, or with as many more as tell them apart."""
    for digits in range(6, 18):
        texts = [f"{x:.{digits}g}" if isinstance(x, float) else str(x) for x in levels]
        if len(set(texts)) == len(texts):
            break
    return texts


def _draw_level(ax: Axes, place: int, values: Array) -> None:
    if not len(values):
        return
    line = {"color": _INK, "linewidth": 1}
    styles: dict[str, Any] = {f"{part}props": line for part in ("box", "whisker", "cap")}
    ax.boxplot(
        values,
        positions=[place],
        widths=0.6,
        whis=(0, 100),
        manage_ticks=False,
        medianprops=line | {"linewidth": 2},
        **styles,
    )
    points = np.sort(values)[:: -(-len(values) // _MOST_POINTS_PER_LEVEL)]
    # A fixed seed, so that the same data always give the same picture.
    jitter = np.random.default_rng(0).uniform(-0.22, 0.22, len(points))
    ax.scatter(place + jitter, points, s=10, color=_POINTS, alpha=0.45, linewidths=0, zorder=1)


def _label(name: object, width: int) -> str:
    text = textwrap.fill(str(name), width)
    # Between dollar signs matplotlib would read a formula, and LaTeX has more such signs.
    return text.translate(_TEX) if plt.rcParams["text.usetex"] else text.replace("$", r"\$")
