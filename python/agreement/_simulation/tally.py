"""Judges one result by one method, and adds that up over batches."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from agreement._errors import InputError
from agreement._inference.summary import Status
from agreement._result import Result
from agreement._simulation.moments import Moments
from agreement._simulation.summary import FIGURES, Simulation
from agreement._types import Alternative, Array, TestName
from agreement._values import frozen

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
        found: dict[str, Any] = dict.fromkeys(FIGURES)
        mcse = {}
        with np.errstate(all="ignore"):
            for at, name in enumerate(self.figures):
                values, errors = _STATISTICS.get(name, Moments.mean)(self.moments)
                found[name], mcse[name] = float(values[at]), float(errors[at])
        if kept := self.kept:
            joined = {name: np.concatenate([batch[name] for batch in kept]) for name in kept[0]}
            found["replicates"] = frozen(joined)
        return Simulation(n_replicates, self.n_undefined, self.n_degenerate, mcse=mcse, **found)


def judged(result: Result, method: TestName, criteria: Criteria, *, keep: bool) -> Tally:
    """Tally a batch."""
    estimate, se, truth = result.estimate, result.se, criteria.truth
    low, high, defined, rejects = _inference(result, method, criteria)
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
        quantities["rejection_rate"] = rejects & defined, np.ones_like(defined)
    figures = tuple(name for name in FIGURES if name in quantities)
    values, counted = zip(*(quantities[name] for name in figures), strict=True)
    replicates = {"estimate": estimate, "se": se, "low": low, "high": high, "status": result.status}
    return Tally(
        figures,
        Moments.of(np.array(values), np.array(counted)),
        n_undefined=int(np.count_nonzero(~defined)),
        n_degenerate=int(np.count_nonzero(result.status == Status.DEGENERATE)),
        kept=[replicates] if keep else [],
    )


def _inference(
    result: Result, method: TestName, criteria: Criteria
) -> tuple[Array, Array, Array, Array | None]:
    """Return the limits, which replicates are defined, and which reject the null."""
    _, null, level, alternative = criteria
    if method == "independence":
        if null is None:
            raise InputError(
                "method is 'independence', which is a test only, but null is None; "
                "pass the value under no association: 0.5 for P_K, 0 for BSA"
            )
        pvalue = result.test(null, alternative, method).pvalue
        no_limit = np.full_like(pvalue, np.nan)
        return no_limit, no_limit, np.isfinite(result.estimate + pvalue), pvalue < 1 - level
    low, high = result.confidence_interval(level, method)
    if null is None:
        rejects = None
    elif alternative == "two-sided":
        rejects = (null < low) | (high < null)
    else:
        # A limit with the whole error rate beyond it, which a bootstrap has too, unlike a test.
        least, most = result.confidence_interval(2 * level - 1, method)
        rejects = null < least if alternative == "greater" else most < null
    return low, high, np.isfinite(result.estimate + low + high), rejects
