from collections.abc import Sequence
from typing import Any, TypeAlias, TypeVar

from agreement._input import Column
from agreement._types import Array, Average, Direction, NanPolicy, Seed, Shape, Ties

T = TypeVar("T")
# An array and its name.
Named: TypeAlias = Column | tuple[str, Array]
# The fields of each indicator, and what the call found besides.
Reply: TypeAlias = tuple[list[dict[str, Any]], dict[str, Any]]

__version__: str
FEW_DF: float
MAX_FINDINGS: int
MAX_ROWS: int

class BadValue(Exception): ...  # noqa: N818

class Request:
    design: dict[str, object]
    levels: object
    pseudovalues: bool
    axis: int
    workers: int | None

def request(
    *directions: Direction,
    cluster: object = ...,
    strata: object = ...,
    weights: object = ...,
    by: object = ...,
    levels: object = ...,
    nan_policy: NanPolicy = ...,
    n_resamples: int = ...,
    rng: Seed = ...,
    pseudovalues: bool = ...,
    axis: int = ...,
    workers: int | None = ...,
    ties: Ties = ...,
    average: Average = ...,
    reference: int | None = ...,
) -> Request: ...
def choice(value: T, name: str, allowed: Sequence[str | None]) -> T: ...
def integer(value: object, name: str, least: int) -> int: ...
def batch_shape(columns: Sequence[Named], fewest_rows: int) -> list[int]: ...
def broadcast_shape(arguments: Sequence[Named]) -> list[int]: ...
def columns(
    measure: str,
    request: Request,
    indicators: Sequence[Named],
    outcome: Named,
    *,
    declared_levels: int = ...,
    level_pairs: bool = ...,
    **design: Named,
) -> Reply: ...
def short_columns(
    measure: str, request: Request, indicator: object, outcome: object
) -> dict[str, Any] | None: ...
def tables(measure: str, request: Request, counts: Array, *, shape: Shape) -> Reply: ...
def findings(
    request: Request,
    columns: Sequence[Named],
    *,
    are_marks: bool,
    random_raters: bool,
    against: Named | None,
    **design: Named,
) -> Reply: ...
def cut_points(
    request: Request, indicator: Named, outcome: Named, **design: Named
) -> dict[str, Any]: ...
def draw_ordinal(
    indicators: Array,
    outcome: Array,
    key: int,
    slopes: list[float],
    cuts: list[float],
    ends: Array,
    icc: float,
    outcome_icc: float,
    correlation: float,
    workers: int | None,
) -> None: ...
def draw_findings(
    counts: Array, key: int, findings: float, agreement: float, icc: float, workers: int | None
) -> None: ...
def contrasts(results: list[dict[str, Array]], *, shape: Shape) -> dict[str, Array]: ...
def factorize(values: Named, workers: int | None) -> tuple[Array, Array]: ...
def factorize_text(
    text: list[Any] | Array | tuple[Array, Array],
) -> tuple[Array, Array, list[int]] | None: ...
