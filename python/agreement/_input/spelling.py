"""Refuses labels that cannot mean what they seem to. Checks see only the distinct labels."""

import contextlib
import re
import unicodedata
from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from agreement._errors import InputError, LabelWarning, shown, warn
from agreement._input.arrays import factorize, first_place, unbroadcast
from agreement._input.column import Column, is_number

_NUMBER = r"(?:^[-+\N{MINUS SIGN}])?\d+(?:[.,]\d+)?"
_NUMBER_AS_TYPED = r"[\s<>=≤≥~$€£(+\-\N{MINUS SIGN}.,]*\d[\s\d.,'’eE+\-%$€£)]*"  # noqa: RUF001
_WORDS_FOR_MISSING = frozenset(["na", "n/a", "#n/a", "nan", "null", "none", "<na>", "-", ".", "?"])
# With those of no width.
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\u200b\u200e\u200f\ufeff"
_PADDING_ZEROS = re.compile(r"0(?<![\d.,]0)0*(?=\d+[\x00\x01])")
_CLOSING_STOP = re.compile(r"(?:(?<=[\x00\x01])(\d+)\.0+|(?<=\w)\.)(?=[\x00\x01])")
# Nobody typed more ids than this, and among random ones some differ only in case by chance.
_MOST_TYPED = 10_000


def stripped(label: object) -> str:
    """Return a label's text without the spaces around it."""
    return (label.decode("latin-1") if isinstance(label, bytes) else str(label)).strip(_SPACES)


def check_distinct(column: Column) -> None:
    """Refuse two labels that differ only in the spaces around them, or as a value and its text."""
    labels = column.label_list()
    numbers = {label for label in labels if type(label) is not str and is_number(label)}
    parsed = map(_as_number, labels) if numbers else labels
    meanings = [x if x in numbers else stripped(y) for x, y in zip(parsed, labels, strict=True)]
    codes = _used(column) if len(set(meanings)) < len(labels) else []
    if pair := _alike(column, codes, [meanings[code] for code in codes]):
        are_text = all(isinstance(label, str) for label in labels)
        remedy = "strip the spaces around them" if are_text else "give them one type, unpadded"
        raise InputError(f"{column.name} has both {pair}; {remedy}")


def check_clusters(column: Column) -> None:
    """Object to ids that look like two spellings of one, or like a word for missing."""
    if column.labels is None or all(part.order == "natural" for part in column.parts or [column]):
        return
    codes = _used(column) if column.is_categorical else range(len(column.labels))
    if not 0 < len(codes) <= _MOST_TYPED:
        return
    meanings = _as_read((column.labels[codes] if column.is_categorical else column.labels).tolist())
    words = _WORDS_FOR_MISSING.intersection(meanings)
    if column.parts:
        words = frozenset(x for x in meanings if _WORDS_FOR_MISSING.issuperset(x.split("\1")))
    if pair := _alike(column, codes, meanings):
        message = f"has both {pair}, which may be one subject; if so, spell them alike"
    elif words:
        cell = _cell(column, codes[meanings.index(min(words))])
        message = f"holds {cell}, which seems to mean missing; if so, replace it by None"
    else:
        return
    if not column.is_categorical:
        raise InputError(f"{column.name} {message}, and if not, make its text categorical")
    warn(f"{column.name} {message}", LabelWarning)


def _as_read(labels: list[Any]) -> list[str]:
    """Return each label without case, a closing stop or padding zeros."""
    # One long text is many times quicker to work on than each label by itself.
    texts = labels if set(map(type, labels)) == {str} else list(map(_joined, labels))
    if (text := "\0".join(texts)).count("\0") >= len(labels):
        text = "\0".join(part.replace("\0", "\2") for part in texts)
    text = unicodedata.normalize("NFKC", f"\0{text}\0").casefold()
    text = _CLOSING_STOP.sub(r"\1", text) if "." in text else text
    return _PADDING_ZEROS.sub("", text)[1:-1].split("\0")


def _joined(label: object) -> str:
    return "\1".join(map(stripped, label)) if isinstance(label, tuple) else stripped(label)


def _alike(column: Column, codes: Sequence[int], meanings: Sequence[Hashable]) -> str:
    """Name two labels that have one meaning, if there are any."""
    first_of: dict[Hashable, int] = {}
    for at, meaning in enumerate(meanings if len(set(meanings)) < len(meanings) else ()):
        if (other := first_of.setdefault(meaning, at)) != at:
            return f"{_cell(column, codes[other])} and {_cell(column, codes[at])}"
    return ""


def _used(column: Column) -> list[int]:
    """Return the codes that some row has. A category that none has does no harm."""
    return list(factorize(column.values)[1].astype(int).tolist())


def _cell(column: Column, code: int) -> str:
    return f"{column.label_list()[code]!r} at {first_place(unbroadcast(column.values) == code)}"


def check_declared_order(column: Column) -> None:
    """Refuse an order of categories that is the alphabet's, and contradicts their numbers."""
    labels = column.label_list()
    if not all(type(label) is str for label in labels) or labels != sorted(labels):
        return
    alike: dict[str, list[tuple[float, str]]] = {}
    for label in labels:
        if match := re.search(_NUMBER, label.strip()):
            number = float(match[0].replace(",", ".").replace("\N{MINUS SIGN}", "-"))
            alike.setdefault(re.sub(_NUMBER, "#", label.strip()), []).append((number, label))
    for (one, first), (other, second) in (pair for run in alike.values() for pair in pairwise(run)):
        if one > other:
            raise InputError(
                f"{column.name} orders {first!r} before {second!r}, as the alphabet does; convert "
                "it to numbers, or reorder its categories"
            )


def check_no_numbers_as_text(column: Column) -> None:
    """Refuse a column that is mostly numbers but was read as text, and name the cell to blame."""
    labels = column.label_list()
    if all(map(is_number, labels)):
        return
    numeric = sum(
        is_number(label) or bool(re.fullmatch(_NUMBER_AS_TYPED, stripped(label)))
        for label in labels
    )
    if 2 * numeric < len(labels):
        return
    is_odd = np.array([*(_as_number(label) is None for label in labels), False])
    codes = np.nan_to_num(unbroadcast(column.values), nan=-1).astype(np.intp)
    if len(odd := codes[is_odd[codes]]):
        raise InputError(
            f"{column.name} holds {_cell(column, odd[0])}, which is no number; correct such cells "
            "or make them missing, and convert the column to numbers"
        )
    raise InputError(
        f"{column.name} holds numbers as text ({shown(sorted(labels, key=is_number))}); convert "
        "the column, and pass numbers"
    )


def _as_number(label: object) -> object:
    """Return the number that a label is or spells, if any."""
    for parse in () if is_number(label) else (int, float):
        with contextlib.suppress(ValueError):
            return parse(stripped(label))
    return label if is_number(label) else None
