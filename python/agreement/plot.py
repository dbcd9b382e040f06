"""Plots for a paper. They need matplotlib, which the ``plot`` extra installs."""

import textwrap
from collections.abc import Mapping
from typing import Any, get_args

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from agreement import _core
from agreement._errors import InputError
from agreement._inference.comparison import Comparison
from agreement._inference.difference import Difference
from agreement._input import arrays, counts, read, roles
from agreement._input.column import is_number
from agreement._measures.cuts import CutPoints
from agreement._result import Result
from agreement._types import Array, Data, NanPolicy, OptionalData
from agreement._values import name_text

__all__ = ["forest", "levels"]

_INK, _POINTS, _GUIDES, _CUTS = "0.1", "#3b78b0", "0.55", "#b0452f"
_MOST_LINES = 200
_MOST_LEVELS = 50
_MOST_POINTS_PER_LEVEL = 500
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
    ax: Axes | None = None,
) -> Axes:
    """Draw each result's estimate and default interval, one to a line.

    Parameters
    ----------
    results : Comparison, mapping or Result
        Results by name, such as a comparison's `differences`. A labelled batch, alone or among
        them, gets a line for each dataset. At most 200 lines.
    confidence_level
        That of the intervals.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure, sized for the results.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from agreement import plot
    >>> counts = {"A and B": (6, 31, 35), "A and C": (9, 8, 32)}
    >>> readers = {pair: ag.free_response_kappa(*own) for pair, own in counts.items()}
    >>> plot.forest(readers).get_xlabel()
    'Free-response kappa (95% CI)'
    """
    named = _lines(results)
    if not named or any(np.ndim(result.estimate) for result in named.values()):
        raise InputError("results is empty or holds a batch without labels; pass single results")
    names = [_label(text, 34) for _, _, text in named]
    lows, highs = zip(
        *(result.confidence_interval(confidence_level) for result in named.values()), strict=True
    )
    if ax is None:
        line_height = 0.14 + 0.18 * max(name.count("\n") + 1 for name in names)
        _, ax = plt.subplots(figsize=(7.5, 0.9 + line_height * len(names)), layout="constrained")

    items, lines = list(named.values()), range(len(names))
    ax.hlines(lines, lows, highs, color=_INK, linewidth=1.3)
    ax.plot(
        [result.estimate for result in items], lines, "s", color=_INK, markersize=5, clip_on=False
    )
    titles = {_AXIS_TITLES[result._measure] for result in items}
    null, *other_nulls = {result._scale().chance for result in items}
    if len(titles) == 1 and null is not None and not other_nulls:
        ax.axvline(null, color=_GUIDES, linestyle="--", linewidth=0.9, zorder=0)
    ax.set_xlabel(
        f"{titles.pop() if len(titles) == 1 else 'Estimate'} ({100 * confidence_level:g}% CI)"
    )
    ax.set_yticks(lines, names)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.tick_params(axis="y", length=0)
    for line, result in enumerate(items):
        text = f"{result.estimate:.3f} ({lows[line]:.3f} to {highs[line]:.3f})"
        place = ax.get_yaxis_transform()
        ax.annotate(
            text.replace("-", "\N{MINUS SIGN}"),
            (1, line),
            (8, 0),
            xycoords=place,
            textcoords="offset points",
            va="center",
        )
    return ax


def _lines(results: object) -> dict[Any, Result]:
    """Return results by name, label and the text of both, with labelled batches taken apart."""
    named = results.results if isinstance(results, Comparison) else results
    if isinstance(named, Result) and named.labels is not None:
        named = {(): named}
    if not isinstance(named, Mapping):
        raise TypeError("results is no Comparison; pass one, a labelled batch or a dict of results")
    lines: dict[Any, Result] = {}
    for name, result in named.items():
        if not isinstance(result, Result):
            raise TypeError(f"results[{name!r}] is no result; pass that of a measure")
        if len(lines) + np.size(result.n) > _MOST_LINES:
            raise InputError(f"results has over {_MOST_LINES} results; pass a part of them")
        text = name_text(name, " \N{MINUS SIGN} " if isinstance(result, Difference) else ", ")
        parts = {(): result} if result.labels is None else result.split()
        lines |= {
            (name, label, ", ".join(filter(None, [text, name_text(label)]))): own
            for label, own in parts.items()
        }
    return lines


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
    omit = _core.choice(nan_policy, "nan_policy", get_args(NanPolicy)) == "omit"
    x, (y, declared) = (
        roles.ordered(read(indicator, "indicator")),
        roles.outcome(outcome, levels, 1),
    )
    roles.check_aligned([x, y])
    if _core.batch_shape([x, y], 2):
        raise InputError("indicator and outcome form a batch; pass the 1-D columns of one dataset")
    try:
        is_drawable = x.order == "declared" or x.labels is None
        if not (is_drawable or all(map(is_number, x.label_list()))):
            raise InputError("indicator holds times, which are not drawn; pass numbers")
        values = x.values if is_drawable else x.decoded().astype(float)
    except OverflowError as error:
        raise InputError("indicator holds a number too large to draw; rescale it") from error
    given = cuts.cuts if isinstance(cuts, CutPoints) else [] if cuts is None else cuts
    lines = np.unique(counts.numbers(read(given, "cuts"), "pass numbers, or a CutPoints").values)
    complete = ~(np.isnan(values) | np.isnan(y.values))
    if not (omit or complete.all()):
        raise roles.missing_error([x, y])
    met = arrays.factorize(y.values[complete])[1]
    shown = declared or met.tolist()
    if y.labels is None:
        roles.check_levels_met(y, met, shown)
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
    for cut in lines[np.isfinite(lines)]:
        ax.axhline(cut, color=_CUTS, linestyle="--", linewidth=1)
        beside: dict[str, Any] = {
            "xycoords": ax.get_yaxis_transform(),
            "textcoords": "offset points",
        }
        ax.annotate(f"{cut:.4g}", (1, cut), (4, 0), color=_CUTS, va="center", **beside)
    ax.set_xticks(range(len(shown)), ticks)
    if x.order == "declared" and x.labels is not None:
        ax.set_yticks(range(len(x.labels)), [_label(label, 20) for label in x.labels])
    ax.set_xlim(-0.6, len(shown) - 0.4)
    ax.set_xlabel(_label(getattr(outcome, "name", None) or "Outcome", 60))
    ax.set_ylabel(_label(getattr(indicator, "name", None) or "Indicator", 40))
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _distinct_texts(levels: list[object]) -> list[str]:
    """Write floats with six digits, or with as many more as tell them apart."""
    for digits in range(6, 18):
        texts = [f"{own:.{digits}g}" if isinstance(own, float) else str(own) for own in levels]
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
    # Between dollar signs matplotlib would read a formula.
    return textwrap.fill(str(name), width).replace("$", r"\$")
