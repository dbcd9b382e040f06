"""Dates, moments and durations of every library, on one scale."""

import datetime
from typing import Any, NamedTuple

import numpy as np

_EPOCH = datetime.datetime(1970, 1, 1)
_MICROSECOND = datetime.timedelta(microseconds=1)
ATTOSECONDS = {
    **{unit: 1000**power for power, unit in enumerate(["as", "fs", "ps", "ns", "us", "ms", "s"])},
    **{unit: seconds * 10**18 for unit, seconds in {"m": 60, "h": 3600, "D": 86400}.items()},
}


class Time(NamedTuple):
    """A time that equals and hashes as the same time of any other type or unit does."""

    kind: str
    attoseconds: int


def comparable(label: Any) -> Any:
    """Return a time as a `Time`, and any other label as it is. A date is its midnight."""
    if type(label) in (int, float, str):
        return label
    if isinstance(label, (np.datetime64, np.timedelta64)):
        unit = np.datetime_data(label.dtype)[0]
        unit = unit if unit in ATTOSECONDS else "D" if label.dtype.kind == "M" else "s"
        ticks = int(label.astype(f"{label.dtype.kind}8[{unit}]").view(np.int64))
        return Time("durations" if label.dtype.kind == "m" else "times", ticks * ATTOSECONDS[unit])
    if isinstance(label, datetime.timedelta):
        kind, span = "durations", label
    elif isinstance(label, datetime.datetime) and label.utcoffset() is not None:
        kind, span = "times in a zone", label - _EPOCH.replace(tzinfo=datetime.UTC)
    elif isinstance(label, datetime.date):
        kind, span = "times", label - (_EPOCH if hasattr(label, "hour") else _EPOCH.date())
    else:
        return label
    # Only pandas has nanoseconds.
    nanoseconds = 1000 * (span // _MICROSECOND) + getattr(span, "nanoseconds", 0)
    return Time(kind, nanoseconds * ATTOSECONDS["ns"])
