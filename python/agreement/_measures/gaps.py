"""Tells of datasets that have no estimate, or no standard error."""

from contextvars import ContextVar

import numpy as np

from agreement._errors import UndefinedError, UndefinedWarning, warn
from agreement._inference.summary import Status
from agreement._result import Result

TOO_FEW_LEVELS = "has fewer than two levels; it needs complete rows at two or more"

# A simulation counts undefined replicates, so it turns off the warning about them.
warn_undefined = ContextVar("warn_undefined", default=True)


def has_gaps(result: Result) -> bool:
    """Tell whether any dataset lacks an estimate or a standard error."""
    status = result.status
    return bool((status if type(status) is Status else status.max(initial=0)) > 1)


def report(result: Result, why_undefined: str, why_no_se: str) -> None:
    """Raise for a single undefined dataset; otherwise warn, once."""
    if result.status is Status.UNDEFINED:
        raise UndefinedError(f"{result._name} is undefined: {why_undefined}")
    sentences = []
    for status, what, why in (
        (Status.UNDEFINED, "is undefined", why_undefined),
        (Status.NO_SE, "has no standard error", why_no_se),
    ):
        if count := np.count_nonzero(result.status == status):
            where = (
                f" in {count} of {result.status.size} datasets" if np.ndim(result.status) else ""
            )
            sentences.append(f"{result._name} {what}{where}: {why}")
    if warn_undefined.get():
        warn(". ".join(sentences), UndefinedWarning)
