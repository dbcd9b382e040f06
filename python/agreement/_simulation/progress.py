"""The progress bar."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any

from agreement._lazy import importing, tqdm


@contextlib.contextmanager
def progress_bar(total: int, progress: bool | None) -> Iterator[Callable[[int], object]]:
    """Give a function to call with each number of replicates done."""
    if sys.stderr is None or not (_is_terminal() if progress is None else progress):
        yield lambda _: None
        return
    with importing:
        # By default tqdm starts a thread, and its lock fixes multiprocessing's start method.
        kind: Any = type("Bar", (tqdm.tqdm,), {"monitor_interval": 0})
        kind.set_lock(tqdm.TqdmDefaultWriteLock.th_lock)
        delay = 0 if progress else 1
        bar = kind(total=total, file=sys.stderr, unit=" replicates", miniters=1, delay=delay)
    with bar:
        yield bar.update


def _is_terminal() -> bool:
    try:
        return sys.stderr.isatty()
    except (AttributeError, ValueError):
        return False
