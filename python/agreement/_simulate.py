"""Monte Carlo studies of an estimate and its interval."""

import collections
import contextlib
import dataclasses
import functools
import math
import sys
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from agreement._core import integer
from agreement._errors import InputError, generator, real
from agreement._inference.evidence import Status
from agreement._measures.gaps import warn_undefined
from agreement._result import Result
from agreement._types import Array, MethodName, Seed
from agreement._values import plain

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future


@dataclass(frozen=True)
class Simulation:
    """The summary of a simulation. Figures are over the defined replicates, degenerate ones too.

    Attributes
    ----------
    n_replicates, n_undefined, n_degenerate
        All replicates, those without an estimate or an interval, and those with an se of 0.
    bias, empirical_se
        The mean error of the estimates, and their standard deviation.
    mean_se
        The mean of their standard errors.
    coverage, mean_width
        The share of intervals that hold the truth, and their mean width.
    rejection_rate
        The share of intervals that exclude `null`. None without it.
    mcse : dict
        The Monte Carlo standard error of each figure, by name.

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
    bias: float
    empirical_se: float
    mean_se: float
    coverage: float
    mean_width: float
    rejection_rate: float | None
    mcse: dict[str, float]

    def to_dict(self) -> dict[str, Any]:
        """Return plain values that are strict JSON, with None for what is not finite."""
        return dict(plain(dataclasses.asdict(self)))

    def __str__(self) -> str:
        counts = f"{self.n_undefined} undefined, {self.n_degenerate} degenerate"
        lines = [
            f"{name:<15}{getattr(self, name):9.5f} +/- {error:.5f}"
            for name, error in self.mcse.items()
        ]
        return "\n".join([f"{self.n_replicates} replicates ({counts})", *lines])


_MEANS = ("bias", "mean_se", "coverage", "mean_width", "rejection_rate")


class _Sums(NamedTuple):
    """For each quantity behind `_MEANS`: its count, its sum, and its squares about its mean."""

    degenerate: int
    counts: Array
    totals: Array
    squares: Array

    @property
    def means(self) -> Any:
        return self.totals / self.counts.clip(1)

    def merged(self, other: "_Sums") -> "_Sums":
        counts = self.counts + other.counts
        between = (self.means - other.means) ** 2 * self.counts * other.counts / counts.clip(1)
        squares = self.squares + other.squares + between
        return _Sums(
            self.degenerate + other.degenerate, counts, self.totals + other.totals, squares
        )


def simulate(
    trial: "Callable[[np.random.Generator, int], Result]",
    n_replicates: int,
    *,
    truth: float,
    method: MethodName | None = None,
    confidence_level: float = 0.95,
    null: float | None = None,
    rng: Seed = None,
    batch_size: int = 1000,
    executor: "Executor | None" = None,
    max_pending: int = 32,
    progress: bool | None = None,
) -> Simulation:
    """Measure the bias, coverage and power of a design by simulation, a batch at a time.

    Parameters
    ----------
    trial : callable
        ``trial(rng, size)`` draws `size` datasets from the generator `rng`, and returns their
        batched result: that of any measure, or a `Difference`.
    n_replicates
        Datasets to simulate in all.
    truth
        The true value of what is estimated.
    method, confidence_level
        The interval to judge, as for `Result.confidence_interval`.
    null : optional
        A value whose rejection rate is wanted.
    rng : optional
        Anything that `numpy.random.default_rng` takes. The same seed and `batch_size` give the
        same summary to the last bit, on any executor.
    batch_size
        Datasets in each call of `trial`.
    executor : concurrent.futures.Executor, optional
        Runs the batches. An exception in `trial` reaches the caller and cancels the rest.
    max_pending
        The most batches submitted at a time. Keep it above the executor's number of workers.
    progress
        Whether to show a bar. By default, only on a terminal.

    Returns
    -------
    Simulation

    Examples
    --------
    >>> def trial(rng, size):
    ...     y = rng.integers(1, 5, (size, 240))
    ...     return ag.bsa(y + rng.normal(0, 0.4, y.shape), y, levels=[1, 2, 3, 4])
    >>> round(ag.simulate(trial, 2000, truth=0.9767072, rng=1).mean_se, 3)
    0.005
    """
    from tqdm import tqdm

    if not callable(trial):
        raise TypeError(f"trial is {trial!r}; pass a function of a generator and a size")
    if executor is not None and not hasattr(executor, "submit"):
        raise TypeError(f"executor is {executor!r}; pass a concurrent.futures.Executor")
    n_replicates = integer(n_replicates, "n_replicates", 1)
    batch_size = integer(batch_size, "batch_size", 1)
    max_pending = integer(max_pending, "max_pending", 1)
    real(confidence_level, "confidence_level", 0, 1, closed=False)
    # No measure or difference goes beyond 2.
    truth = real(truth, "truth", -2, 2)
    excluded = math.nan if null is None else real(null, "null", -2, 2)
    entropy = generator(rng).integers(2**32, size=4).tolist()
    run = functools.partial(_run_batch, trial, truth, excluded, confidence_level, method, entropy)
    batches = enumerate(
        min(batch_size, n_replicates - done) for done in range(0, n_replicates, batch_size)
    )

    sums = _Sums(0, *np.zeros((3, len(_MEANS))))
    hidden = None if progress is None else not progress
    bar = tqdm(
        total=n_replicates,
        disable=hidden,
        file=sys.stderr,
        unit=" replicates",
        delay=0 if progress else 1,
    )
    with bar, contextlib.closing(_in_order(run, batches, executor, max_pending)) as answers:
        for answer in answers:
            sums = sums.merged(answer)
            bar.update(min(batch_size, n_replicates - bar.n))
    return _summary(sums, n_replicates, has_null=null is not None)


def _in_order(
    run: Callable[[int, int], _Sums],
    batches: Iterable[tuple[int, int]],
    executor: "Executor | None",
    max_pending: int,
) -> Generator[_Sums, None, None]:
    if executor is None:
        yield from (run(*batch) for batch in batches)
        return
    pending: collections.deque[Future[_Sums]] = collections.deque()
    try:
        for batch in batches:
            if len(pending) == max_pending:
                yield pending.popleft().result()
            pending.append(executor.submit(run, *batch))
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def _run_batch(
    trial: "Callable[[np.random.Generator, int], Result]",
    truth: float,
    null: float,
    confidence_level: float,
    method: MethodName | None,
    entropy: list[int],
    index: int,
    size: int,
) -> _Sums:
    rng = np.random.default_rng(np.random.SeedSequence(entropy, spawn_key=(index,)))
    previous = warn_undefined.set(False)
    try:
        result = trial(rng, size)
    finally:
        warn_undefined.reset(previous)
    if not isinstance(result, Result):
        raise TypeError(
            f"trial returned a {type(result).__name__}; return a measure's result or a Difference"
        )
    if np.shape(result.estimate) != (size,):
        raise InputError(
            f"trial returned results of shape {np.shape(result.estimate)} when size was {size}; "
            "simulate a batch of that many datasets"
        )
    low, high = result.confidence_interval(confidence_level, method)
    covers, rejects = (low <= truth) & (truth <= high), (null < low) | (high < null)
    values = np.stack([result.estimate - truth, result.se, covers, high - low, rejects])
    # A percentile interval can exist where the standard error does not.
    counted = np.isfinite(result.estimate + low + high) & np.isfinite(values)
    counts, totals = counted.sum(axis=1), values.sum(axis=1, where=counted)
    squares = np.square(values - (totals / counts.clip(1))[:, None]).sum(axis=1, where=counted)
    return _Sums(int(np.count_nonzero(result.status == Status.DEGENERATE)), counts, totals, squares)


def _summary(sums: _Sums, n_replicates: int, *, has_null: bool) -> Simulation:
    with np.errstate(all="ignore"):
        means = sums.totals / sums.counts
        deviations = np.sqrt(sums.squares / (sums.counts - 1).clip(0))
        errors = deviations / np.sqrt(sums.counts)
        spread_error = float(deviations[0] / np.sqrt(2 * (sums.counts[0] - 1)))
    figures: dict[str, Any] = dict(zip(_MEANS, means.tolist(), strict=True))
    mcse = {"bias": math.nan, "empirical_se": spread_error} | dict(
        zip(_MEANS, errors.tolist(), strict=True)
    )
    if not has_null:
        figures["rejection_rate"] = None
        del mcse["rejection_rate"]
    return Simulation(
        n_replicates=n_replicates,
        n_undefined=n_replicates - int(sums.counts[0]),
        n_degenerate=sums.degenerate,
        empirical_se=float(deviations[0]),
        mcse=mcse,
        **figures,
    )
