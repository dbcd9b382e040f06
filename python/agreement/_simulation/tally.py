"""Judges one result by one method, and adds that up over batches."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from agreement._errors import InputError
from agreement._inference.summary import Status
from agreement._result import RESAMPLED, Result
from agreement._simulation.moments import Moments
from agreement._simulation.summary import FIGURES, Simulation
from agreement._types import Alternative, Array, TestName
from agreement._values import frozen

# An interval of the user's own: the limits of a batch at a confidence level.
OwnInterval: TypeAlias = Callable[[Any, float], tuple[Any, Any]]

# Any other figure is a mean.
_STATISTICS = {
    "empirical_se": Moments.deviation,
    "rmse": Moments.root_mean,
    "model_se": Moments.root_mean,
}


class Criteria(NamedTuple):
    """What a result is judged by."""

    truth: float | None
    null: float | None
    confidence_level: float
    alternative: Alternative


@dataclass
class Tally:
    """The replicates so far. `moments` has a quantity for each of `figures`."""

    figures: tuple[str, ...]
    moments: Moments
    n_undefined: int
    n_degenerate: int
    kept: list[dict[str, Array]]

    def add(self, later: "Tally") -> None:
        """Take in the next batch."""
        self.moments = self.moments.merged(later.moments)
        self.n_undefined += later.n_undefined
        self.n_degenerate += later.n_degenerate
        self.kept += later.kept

    def summary(self, n_replicates: int) -> Simulation:
        """Return the figures."""
        fields: dict[str, Any] = dict.fromkeys(FIGURES)
        mcse = {}
        with np.errstate(all="ignore"):
            for at, name in enumerate(self.figures):
                values, errors = _STATISTICS.get(name, Moments.mean)(self.moments)
                fields[name], mcse[name] = float(values[at]), float(errors[at])
        if kept := self.kept:
            joined = {name: np.concatenate([batch[name] for batch in kept]) for name in kept[0]}
            fields["replicates"] = frozen(joined)
        return Simulation(n_replicates, self.n_undefined, self.n_degenerate, mcse=mcse, **fields)


def judged(
    result: Result, method: TestName | OwnInterval, criteria: Criteria, size: int, *, keep: bool
) -> Tally:
    """Tally a batch of `size` replicates. If `result` has fewer, its labels tell which."""

    def spread(values: Array, absent: float = np.nan) -> Array:
        if len(values) == size:
            return values
        whole = np.full(size, absent, values.dtype)
        whole[result.labels] = values
        return whole

    low, high, defined, rejects = _inference(result, method, criteria)
    estimate, se, low, high = map(spread, (result.estimate, result.se, low, high))
    defined, status = spread(defined, False), spread(result.status, Status.UNDEFINED)
    truth = criteria.truth
    error, has_estimate = estimate - (truth or 0), np.isfinite(estimate)
    # A percentile interval can exist where the standard error does not.
    has_se = defined & np.isfinite(se)
    quantities: dict[str, tuple[Array, Array]] = {
        "empirical_se": (error, has_estimate),
        "mean_se": (se, has_se),
        "model_se": (se * se, has_se),
    }
    if truth is not None:
        quantities |= {"bias": (error, has_estimate), "rmse": (error * error, has_estimate)}
    if method != "independence":
        quantities["mean_width"] = high - low, defined
        if truth is not None:
            quantities["coverage"] = (low <= truth) & (truth <= high), defined
    if rejects is not None:
        quantities["rejection_rate"] = spread(rejects, False) & defined, np.ones_like(defined)
    figures = tuple(name for name in FIGURES if name in quantities)
    values, counted = zip(*(quantities[name] for name in figures), strict=True)
    kept = []
    if keep:
        replicates = {"estimate": estimate, "se": se, "low": low, "high": high, "status": status}
        kept.append(replicates | {"pvalue": spread(_pvalues(result, method, criteria))})
    return Tally(
        figures,
        Moments.of(np.array(values), np.array(counted)),
        n_undefined=int(np.count_nonzero(~defined)),
        n_degenerate=int(np.count_nonzero(status == Status.DEGENERATE)),
        kept=kept,
    )


def _inference(
    result: Result, method: TestName | OwnInterval, criteria: Criteria
) -> tuple[Array, Array, Array, Array | None]:
    """Return the limits, which replicates are defined, and which reject the null."""
    _, null, level, alternative = criteria
    if method == "independence":
        if null is None:
            raise InputError(
                "method is 'independence', which is a test only, but null is None; "
                "pass the value under no association: 0.5 for P_K, 0 for BSA"
            )
        pvalue = _pvalues(result, method, criteria)
        no_limit = np.full_like(pvalue, np.nan)
        return no_limit, no_limit, np.isfinite(result.estimate + pvalue), pvalue < 1 - level
    low, high = _limits(result, method, level)
    if null is None:
        rejects = None
    elif alternative == "two-sided":
        rejects = (null < low) | (high < null)
    else:
        # A limit with the whole error rate beyond it, which a bootstrap has too, unlike a test.
        least, most = _limits(result, method, 2 * level - 1)
        rejects = null < least if alternative == "greater" else most < null
    return low, high, np.isfinite(result.estimate) & (low <= high), rejects


def _limits(result: Result, method: Any, level: float) -> tuple[Array, Array]:
    if not callable(method):
        return result.confidence_interval(level, method)
    limits = method(result, level)
    try:
        low, high = (np.array(limit, float) for limit in limits)
        low, high = (np.broadcast_to(limit, result.estimate.shape) for limit in (low, high))
    except (TypeError, ValueError):
        raise InputError(
            f"the method {method.__name__!r} returned {limits!r:.80}; return (low, high), each "
            "with a number for each dataset"
        ) from None
    if np.any(low > high):
        raise InputError(
            f"the method {method.__name__!r} returned a low limit above the high one; return "
            "(low, high), with NaN where there is no interval"
        )
    return low, high


def _pvalues(result: Result, method: TestName | OwnInterval, criteria: Criteria) -> Array:
    null = result._scale().chance if criteria.null is None else criteria.null
    if null is None or callable(method) or method in RESAMPLED:
        return np.full(len(result.estimate), np.nan)
    pvalues: Array = result.test(null, criteria.alternative, method).pvalue
    return pvalues
