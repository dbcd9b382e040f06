from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

# A dataset on each line, or that and the line of each dataset.
Lines: TypeAlias = NDArray[Any] | tuple[NDArray[Any], NDArray[np.uintp]]
# Datasets (None for a single one), resamples, their random key, workers.
Plan: TypeAlias = tuple[int | None, int, int, int | None]
# Real fields, integer fields, and whatever else the call has to report.
Returned: TypeAlias = tuple[Any, Any, dict[str, Any]]

__version__: str
FIELDS: dict[str, tuple[list[str], list[str]]]
MAX_FINDINGS: int
MAX_ROWS: int

class MissingValue(Exception): ...  # noqa: N818

def columns(
    plan: Plan,
    measure: str,
    indicators: list[Lines],
    decreasing: list[bool],
    outcome: Lines,
    cluster: tuple[Lines, int] | None,
    declared_levels: int,
    omit_missing: bool,
    strict_ties: bool,
    pseudovalues: bool,
) -> Returned: ...
def tables(plan: Plan, measure: str, counts: NDArray[np.int64], strict_ties: bool) -> Returned: ...
def findings(plan: Plan, counts: list[Lines], cluster: tuple[Lines, int] | None) -> Returned: ...
def factorize(
    values: NDArray[Any], workers: int | None
) -> tuple[NDArray[np.uint32], NDArray[Any]]: ...
def factorize_text(
    bytes: NDArray[np.uint8], width: int
) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]: ...
