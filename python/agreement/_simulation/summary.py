"""What a simulation returns."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any, TypeAlias

from agreement._report import frame
from agreement._text import aligned
from agreement._types import Array, Backend
from agreement._values import frozen, plain, same

# A result's name, and a method's.
Key: TypeAlias = tuple[Any, str]

_COUNTS = ("n_replicates", "n_undefined", "n_degenerate")
FIGURES = (
    "bias", "empirical_se", "rmse", "mean_se", "model_se", "coverage", "mean_width",
    "rejection_rate",
)  # fmt: skip
_PRINTED = tuple(name for name in FIGURES if name not in ("rmse", "mean_se"))


@dataclass(frozen=True, eq=False, repr=False)
class Simulation:
    """The summary of a simulation of one result and one method. Degenerate replicates count.

    Attributes
    ----------
    n_replicates, n_undefined, n_degenerate
        All replicates, those without an estimate or an interval, and those with an se of 0.
    bias, rmse
        The mean error of all the estimates, and the root of their mean squared error. None
        without `truth`.
    empirical_se
        The standard deviation of all the estimates.
    mean_se, model_se
        The mean of the defined replicates' standard errors, and the root of their mean square.
    coverage, mean_width
        The share of the defined replicates' intervals that hold `truth` (None without it), and
        their mean width. Both are None for the test of independence.
    rejection_rate
        The share of all replicates that reject `null`, which an undefined one does not. None
        without `null`.
    mcse : dict
        The Monte Carlo standard error of each figure that is not None, by name.
    replicates : dict
        With ``keep=True``, read-only arrays with a value for each replicate: ``"estimate"``,
        ``"se"``, ``"low"``, ``"high"``, ``"status"`` and ``"pvalue"``. Otherwise None. The p-value
        tests `null`, or else the default null, and is NaN where there is no such test.

    Examples
    --------
    >>> def trial(rng, size):
    ...     both = rng.binomial(50, 1 / 3, size)
    ...     return ag.free_response_kappa(50 - both, 0, both)
    >>> study = ag.simulate(trial, 10_000, truth=0.5, rng=1)
    >>> round(study.coverage, 2), round(study.mcse["coverage"], 3)
    (0.95, 0.002)
    """

    n_replicates: int
    n_undefined: int
    n_degenerate: int
    bias: float | None
    empirical_se: float
    mean_se: float
    coverage: float | None
    mean_width: float | None
    rejection_rate: float | None
    mcse: dict[str, float]
    rmse: float | None = None
    model_se: float | None = None
    replicates: dict[str, Array] | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return all but `replicates` as strict JSON, with None for what is not finite."""
        return {name: plain(getattr(self, name)) for name in (*_COUNTS, *FIGURES, "mcse")}

    def to_frame(self, backend: Backend = "pandas") -> Any:
        """Return a data frame of one row, as `Simulations.to_frame` but without name and method.

        Examples
        --------
        >>> def trial(rng, size):
        ...     return ag.free_response_kappa(20, 0, rng.poisson(20, size))
        >>> ag.simulate(trial, 1000, rng=1).to_frame()[["n_replicates", "mean_width"]].round(1)
           n_replicates  mean_width
        0          1000         0.3
        """
        return frame(_columns([self]), backend)

    def __repr__(self) -> str:
        counts = f"{self.n_undefined} undefined, {self.n_degenerate} degenerate"
        lines = [
            f"{name:<15}{getattr(self, name):9.5f} +/- {error:.5f}"
            for name, error in self.mcse.items()
        ]
        return "\n".join([f"{self.n_replicates} replicates ({counts})", *lines])

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and all(
            same(getattr(self, member.name), getattr(other, member.name)) for member in fields(self)
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(frozen(state))


class Simulations(Mapping[Key, Simulation]):
    """A `Simulation` for each ``(name, method)``, all from the same draws.

    A default method appears under its own name, and a lone result under its measure's.

    Examples
    --------
    >>> def trial(rng, size):
    ...     both = rng.binomial(20, 0.3 / 1.7, size)
    ...     return ag.free_response_kappa(20 - both, 0, both)
    >>> studies = ag.simulate(trial, 10_000, truth=0.3, method=[None, "logit"], rng=1)
    >>> list(studies)
    [('kappa', 'agresti-coull'), ('kappa', 'logit')]
    >>> round(studies["kappa", "logit"].coverage, 2)
    0.94
    """

    def __init__(self, studies: Mapping[Key, Simulation]) -> None:
        self._studies = dict(studies)

    def __getitem__(self, key: Key) -> Simulation:
        return self._studies[key]

    def __iter__(self) -> Iterator[Key]:
        return iter(self._studies)

    def __len__(self) -> int:
        return len(self._studies)

    def to_frame(self, backend: Backend = "pandas") -> Any:
        """Return a data frame with a row for each result and method.

        Parameters
        ----------
        backend : {"pandas", "polars", "pyarrow"}

        Returns
        -------
        data frame
            `name` as text, `method`, the three counts, and each figure followed by its Monte
            Carlo error, such as `bias` and `bias_mcse`. A figure that is None is NaN.

        Examples
        --------
        >>> def trial(rng, size):
        ...     return {n: ag.free_response_kappa(n, 0, rng.poisson(n, size)) for n in (20, 80)}
        >>> ag.simulate(trial, 1000, rng=1).to_frame()[["name", "method", "mean_width"]].round(1)
          name         method  mean_width
        0   20  agresti-coull         0.3
        1   80  agresti-coull         0.1
        """
        labels = {"name": [str(name) for name, _ in self], "method": [method for _, method in self]}
        return frame(labels | _columns(self.values()), backend)

    def __repr__(self) -> str:
        studies, width = self.values(), max((len(method) for _, method in self), default=0)
        columns = [
            ["name", *(str(name) for name, _ in self), ""],
            [cell.ljust(max(width, 6)) for cell in ("method", *(method for _, method in self), "")],
            ["undefined", *(str(study.n_undefined) for study in studies), "mcse <="],
        ]
        for name in _PRINTED:
            if errors := [study.mcse[name] for study in studies if name in study.mcse]:
                worst = max((error for error in errors if not math.isnan(error)), default=math.nan)
                values = [*(getattr(study, name) for study in studies), worst]
                columns.append(
                    [name, *("-" if value is None else f"{value:.4f}" for value in values)]
                )
        title = f"{max((study.n_replicates for study in studies), default=0)} replicates"
        return "\n".join([title, *aligned(list(map(list, zip(*columns, strict=True))))])


def _columns(studies: Collection[Simulation]) -> dict[str, list[Any]]:
    columns = {name: [getattr(study, name) for study in studies] for name in _COUNTS}
    for name in FIGURES:
        values = (getattr(study, name) for study in studies)
        columns[name] = [math.nan if value is None else value for value in values]
        columns[f"{name}_mcse"] = [study.mcse.get(name, math.nan) for study in studies]
    return columns
