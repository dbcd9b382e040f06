"""The call: checks its options, runs its batches in order, and adds them up."""

import collections
import contextlib
import functools
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypedDict, Unpack, get_args, overload

import numpy as np

from agreement._core import choice, integer
from agreement._errors import InputError, generator, real, shown
from agreement._inference.methods import METHODS
from agreement._result import Result
from agreement._simulation.batch import Batch, Plan, run_batch
from agreement._simulation.progress import progress_bar
from agreement._simulation.summary import Simulation, Simulations
from agreement._simulation.tally import OwnInterval
from agreement._types import Alternative, Seed, TestName

if TYPE_CHECKING:
    from concurrent.futures import Future

_Trial: TypeAlias = Callable[["np.random.Generator", int], Result]
_NamedTrial: TypeAlias = Callable[["np.random.Generator", int], Mapping[Any, Result]]
_Value: TypeAlias = float | Mapping[Any, float | None] | None
_Method: TypeAlias = TestName | OwnInterval | None
_Methods: TypeAlias = Sequence[_Method] | Mapping[Any, _Method | Sequence[_Method]]


class _Executor(Protocol):
    """As in `concurrent.futures`, which is slow to import."""

    def submit(self, function: Callable[..., Batch], /, *args: Any) -> "Future[Batch]": ...


class _Options(TypedDict, total=False):
    truth: _Value
    confidence_level: float
    null: _Value
    alternative: Alternative
    keep: bool
    rng: Seed
    batch_size: int
    executor: _Executor | None
    max_pending: int
    progress: bool | None


# To mypy a string is a sequence too, though never one of methods.
@overload
def simulate(  # type: ignore[overload-overlap]
    trial: _Trial, n_replicates: int, *, method: _Method = None, **options: Unpack[_Options]
) -> Simulation: ...
@overload
def simulate(
    trial: _Trial, n_replicates: int, *, method: _Methods, **options: Unpack[_Options]
) -> Simulations: ...
@overload
def simulate(
    trial: _NamedTrial,
    n_replicates: int,
    *,
    method: _Method | _Methods = None,
    **options: Unpack[_Options],
) -> Simulations: ...
def simulate(
    trial: "_Trial | _NamedTrial",
    n_replicates: int,
    *,
    truth: _Value = None,
    method: _Method | _Methods = None,
    confidence_level: float = 0.95,
    null: _Value = None,
    alternative: Alternative = "two-sided",
    keep: bool = False,
    rng: Seed = None,
    batch_size: int = 1000,
    executor: _Executor | None = None,
    max_pending: int = 32,
    progress: bool | None = None,
) -> Simulation | Simulations:
    """Measure the bias, coverage and power of a design by simulation, a batch at a time.

    `truth`, `method` and `null` may each be a mapping by the results' names. A result that it
    leaves out has the default.

    Parameters
    ----------
    trial : callable
        ``trial(rng, size)`` draws `size` datasets from the generator `rng`, and returns their
        batched result: that of any measure, a `Difference`, or a mapping of such results by name.
    n_replicates
        Datasets to simulate in all.
    truth : optional
        The true value of what is estimated.
    method, confidence_level
        The interval to judge, as for `Result.confidence_interval`, or a list of methods. The test
        ``"independence"`` is judged by its rejections. A function ``(result, confidence_level)``
        that returns ``(low, high)`` for the batch is an interval of your own, listed under its
        ``__name__``.
    null : optional
        A value whose rejection rate is wanted, in a test of size ``1 - confidence_level``.
    alternative : {"two-sided", "greater", "less"}
        The side of that test. The intervals stay two-sided.
    keep
        Whether to keep each replicate's figures, in `Simulation.replicates`.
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
    Simulation or Simulations
        `Simulations` if `trial` returns a mapping, or `method` is a list or a mapping.

    Examples
    --------
    >>> def trial(rng, size):
    ...     y = rng.integers(1, 5, (size, 240))
    ...     return ag.bsa(y + rng.normal(0, 0.4, y.shape), y, levels=[1, 2, 3, 4])
    >>> round(ag.simulate(trial, 2000, truth=0.9767072, rng=1).mean_se, 3)
    0.005
    """
    if not callable(trial):
        raise TypeError(f"trial is {trial!r}; pass a function of a generator and a size")
    if executor is not None and not hasattr(executor, "submit"):
        raise TypeError(f"executor is {executor!r}; pass a concurrent.futures.Executor")
    n_replicates = integer(n_replicates, "n_replicates", 1)
    batch_size = integer(batch_size, "batch_size", 1)
    max_pending = integer(max_pending, "max_pending", 1)
    level = real(confidence_level, "confidence_level", 0, 1, closed=False)
    by_name = {
        "truth": _each(_value, truth, "truth"),
        "null": _each(_value, null, "null"),
        "method": _each(_methods, method, "method"),
    }
    if choice(alternative, "alternative", get_args(Alternative)) != "two-sided":
        real(level, "confidence_level of a one-sided test", 0.5, 1, closed=False)
        if null is None:
            raise InputError(f"alternative is {alternative!r}, but null is None; pass both")
    entropy = generator(rng).integers(2**32, size=4).tolist()
    run = functools.partial(run_batch, Plan(trial, entropy, by_name, level, alternative, keep))
    sizes = (min(batch_size, n_replicates - done) for done in range(0, n_replicates, batch_size))

    with (
        progress_bar(n_replicates, progress) as advance,
        contextlib.closing(_in_order(run, enumerate(sizes), executor, max_pending)) as batches,
    ):
        first = next(batches)
        advance(first.size)
        for batch in batches:
            _add(first, batch)
            advance(batch.size)
    studies = {key: tally.summary(n_replicates) for key, tally in first.tallies.items()}
    if first.is_named or _is_list(method) or isinstance(method, Mapping):
        return Simulations(studies)
    return studies.popitem()[1]


def _each(check: Callable[[Any, str], object], given: object, option: str) -> object:
    if isinstance(given, Mapping):
        return {name: check(value, f"{option}[{name!r}]") for name, value in given.items()}
    return check(given, option)


def _value(given: object, option: str) -> float | None:
    # No measure or difference goes beyond 2.
    return None if given is None else real(given, option, -2, 2)


def _is_list(given: object) -> bool:
    return isinstance(given, Sequence) and not isinstance(given, (str, bytes))


def _methods(given: Any, option: str) -> list[_Method]:
    if not (methods := given if _is_list(given) else [given]):
        raise InputError(f"{option} is {given!r}; list at least one method, or pass None")
    for method in methods:
        if not callable(method):
            choice(method, option, ("guarded", *METHODS, None))
        elif not hasattr(method, "__name__"):
            raise TypeError(f"{option} holds {method!r}, which has no name; set its __name__")
    return list(methods)


def _add(first: Batch, later: Batch) -> None:
    if later.tallies.keys() != first.tallies.keys():
        raise InputError(
            f"trial gave {shown(list(first.tallies))} in its first batch but "
            f"{shown(list(later.tallies))} in another; return the same names and designs each time"
        )
    for key, tally in first.tallies.items():
        tally.add(later.tallies[key])


def _in_order(
    run: Callable[[int, int], Batch],
    batches: Iterable[tuple[int, int]],
    executor: _Executor | None,
    max_pending: int,
) -> Generator[Batch, None, None]:
    if executor is None:
        yield from (run(*batch) for batch in batches)
        return
    pending: collections.deque[Future[Batch]] = collections.deque()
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
