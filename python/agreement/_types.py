"""The types of arguments and fields."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ForwardRef, Literal, TypeAlias, TypedDict

import numpy as np
from numpy.typing import ArrayLike

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
# A number for one dataset, and an array for a batch.
Floats: TypeAlias = float | Array
Limits: TypeAlias = tuple[Floats, Floats]
# The same in public: callers know which they have, and a union would make each of them say so.
Values: TypeAlias = Any
Shape: TypeAlias = tuple[int, ...]
Data: TypeAlias = ArrayLike | Sequence[object]
OptionalData: TypeAlias = Data | Mapping[Any, Data] | None
Seed: TypeAlias = (
    "int | Sequence[int] | np.integer[Any] | np.random.SeedSequence | np.random.BitGenerator"
    " | np.random.Generator | None"
)
if not TYPE_CHECKING:
    # It stays text, since numpy.random is slow to import, and is read here wherever it is used.
    Seed = ForwardRef(Seed, module=__name__)

Direction: TypeAlias = Literal["increasing", "decreasing"]
Average: TypeAlias = Literal["pairs", "strata", "rows"]
Ties: TypeAlias = Literal["half", "strict"]
NanPolicy: TypeAlias = Literal["raise", "omit"]
Backend: TypeAlias = Literal["pandas", "polars", "pyarrow"]
TableAxis: TypeAlias = Literal["rows", "columns"]
Adjust: TypeAlias = Literal["holm", "bonferroni"] | None
Alternative: TypeAlias = Literal["two-sided", "greater", "less"]
MethodName: TypeAlias = Literal[
    "guarded", "logit", "fisher-z", "fisher-z-normal", "t", "t-adjusted", "agresti-coull",
    "clopper-pearson", "percentile", "bca",
]  # fmt: skip
TestName: TypeAlias = MethodName | Literal["independence"]


class Key(TypedDict):
    """One column of a label, in plain values that need no other library to unpickle."""

    name: Any
    # NumPy's, of its numbers or times.
    dtype: str
    # None unless it was categorical. Those of clusters are not kept.
    categories: list[Any] | None
    is_ordered: bool
