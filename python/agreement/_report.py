"""One flat description of a result, and the dicts and data frames that are made of it."""

from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from agreement._inference.summary import HypothesisTest, Interval, Status
from agreement._input.arrays import listed
from agreement._lazy import frames, importing
from agreement._types import Backend, MethodName, Values
from agreement._values import plain

if TYPE_CHECKING:
    from agreement._result import Result

# Columns by name. Those of labels are a pair: the labels, and each row's code.
Rows: TypeAlias = dict[str, Any]

_STATUS_NAMES = [status.name for status in Status]
_PRIVATE = ("cluster_labels", "pseudovalues", "cluster_kappas", "cluster_weights")
_MOST_LEVELS = 100


def default_test(result: "Result", method: MethodName | None = None) -> HypothesisTest | None:
    """Test for no association or no difference, if the measure has a value for that."""
    if result._scale().chance is None:
        return None
    return result.test(method=None if method in ("percentile", "bca") else method)


def rows_of(
    result: "Result", confidence_level: float = 0.95, method: MethodName | None = None
) -> Rows:
    """Describe each dataset of a result in a row."""
    low, high = result.confidence_interval(confidence_level, method)
    test, nothing = default_test(result, method), np.full(np.shape(result.n), np.nan)
    figures: dict[str, Values] = {
        "estimate": result.estimate,
        "se": result.se,
        "low": low,
        "high": high,
        "pvalue": nothing if test is None else test.pvalue,
        "df": result.df if test is None else test.df,
        "n": result.n,
        "n_clusters": nothing if result.n_clusters is None else result.n_clusters,
    }
    # A copy, since the frame is the user's to change.
    rows: Rows = {name: np.array(values).ravel() for name, values in figures.items()}
    if result.labels is not None:
        rows = {"label": (listed(result.labels), np.arange(result.labels.size))} | rows
    return rows | {"status": (_STATUS_NAMES, np.ravel(result.status))}


def frame(rows: Rows, backend: Backend) -> Any:
    """Return the rows as a data frame."""
    with importing:
        return frames.frame_of(rows, backend)


def as_dict(result: "Result", confidence_level: float, method: MethodName | None) -> dict[str, Any]:
    """Return a result as strict JSON."""

    def interval(method: MethodName) -> dict[str, object]:
        limits: Interval = result.confidence_interval(confidence_level, method)
        return limits._asdict() | {"confidence_level": float(confidence_level), "method": method}

    names = [
        "estimate",
        "se",
        "jackknife_estimate",
        "df",
        "n",
        "n_omitted",
        "labels",
        "n_clusters",
        "cluster_labels",
        "pseudovalues",
    ]
    hidden = _PRIVATE if result.pseudovalues is None else ()
    summary: dict[str, Values] = {"measure": result._measure}
    summary |= {
        name: None if name in hidden else getattr(result, name)
        for name in (*names, *result._reported)
    }
    if np.size(summary.get("levels", 0)) > _MOST_LEVELS:
        summary["levels"] = None
    summary["status"] = np.take(_STATUS_NAMES, result.status)
    summary["confidence_interval"] = interval(result._methods()[0] if method is None else method)
    summary["test"] = test._asdict() if (test := default_test(result, method)) else None
    if result.bootstrap_distribution is not None:
        summary["bca_interval"] = interval("bca")
        summary["bootstrap_se"] = result.bootstrap_se
        summary["n_undefined_resamples"] = result.n_undefined_resamples
    return dict(plain(summary))
