"""Refuses labels that cannot mean what they seem to. Checks see only the distinct labels."""

import re
import unicodedata
from itertools import pairwise

import numpy as np

from agreement._errors import InputError, shown
from agreement._input.arrays import factorize, first_place, unbroadcast
from agreement._input.column import Column, is_number

_NUMBER = r"(?:^[-+\N{MINUS SIGN}])?\d+(?:[.,]\d+)?"
_NUMBER_AS_TYPED = r"[\s<>=≤≥~$€£(+\-\N{MINUS SIGN}.,]*\d[\s\d.,'’eE+\-%$€£)]*"  # noqa: RUF001
_WORDS_FOR_MISSING = frozenset(["na", "n/a", "#n/a", "nan", "null", "none", "<na>", "-", ".", "?"])


def _as_read(labels: list[object]) -> list[str]:
    """Return what a reader sees in each label: no case, spaces, closing stop or padding zeros."""
    # One long text is many times quicker to work on than each label by itself.
    texts = [label if type(label) is str else _text(label) for label in labels]
    if (text := "\0".join(texts)).count("\0") >= len(labels):
        text = "\0".join(own.replace("\0", "") for own in texts)
    if not text.isascii():
        text = re.sub("[\u200b-\u200f\ufeff]", "", unicodedata.normalize("NFKC", text))
    # Only between two digits does a space tell labels apart.
    text = re.sub(r" (?:(?!\d)|(?<!\d ))", "", " ".join(f"\0{text}\0".casefold().split()))
    text = re.sub(r"[.,;](?:(?<=\.)0*|)(?=[\x00\x01])(?<![\x00\x01]\.)", "", text)
    text = re.sub(r"0(?<![\d.,]0)0*(?=\d+[\x00\x01])", "", text)
    return text[1:-1].split("\0")


def _text(label: object) -> str:
    if isinstance(label, tuple):
        return "\1".join(map(_text, label))
    return label.decode("latin-1") if isinstance(label, bytes) else str(label)


def check_distinct(column: Column, *, are_units: bool = False) -> None:
    """Refuse two labels that were most likely meant as one, and words for a missing unit."""
    labels = (
        column.label_list() if column.labels is not None and column.labels.dtype == object else []
    )
    if not labels:
        return
    seen = set(keys := _as_read(labels))
    words = _WORDS_FOR_MISSING if are_units else frozenset()
    parts = set("\1".join(keys).split("\1")) if type(labels[0]) is tuple else seen
    if len(seen) == len(labels) and not words & parts:
        return
    first_of: dict[str, int] = {}
    # A category that no row has does no harm.
    for code in factorize(column.values)[1].astype(int).tolist():
        if (other := first_of.setdefault(keys[code], code)) != code:
            raise InputError(
                f"{column.name} has both {_cell(column, other)} and {_cell(column, code)}; clean "
                "the labels, or pass integer codes if they really differ"
            )
        if not words.isdisjoint(keys[code].split("\1")):
            raise InputError(
                f"{column.name} holds {_cell(column, code)}, which seems to mean missing; replace "
                "it by None, or pass integer codes if it really is a label"
            )


def _cell(column: Column, code: int) -> str:
    return f"{column.label_list()[code]!r} at {first_place(unbroadcast(column.values) == code)}"


def check_declared_order(column: Column) -> None:
    """Refuse an order of categories that is the alphabet's, and contradicts their numbers."""
    labels = column.label_list()
    if not all(type(label) is str for label in labels) or labels != sorted(labels):
        return
    alike: dict[str, list[tuple[float, str]]] = {}
    for label in labels:
        if found := re.search(_NUMBER, label.strip()):
            number = float(found[0].replace(",", ".").replace("\N{MINUS SIGN}", "-"))
            alike.setdefault(re.sub(_NUMBER, "#", label.strip()), []).append((number, label))
    for (one, first), (other, second) in (pair for own in alike.values() for pair in pairwise(own)):
        if one > other:
            order = ", or pass levels=[lowest, ..., highest]" if column.name == "outcome" else ""
            raise InputError(
                f"{column.name} orders {first!r} before {second!r}, as the alphabet does; convert "
                f"it to numbers{order}"
            )


def check_no_numbers_as_text(column: Column) -> None:
    """Refuse a column that is mostly numbers but was read as text, and name the cell to blame."""
    labels = column.label_list()
    if all(map(is_number, labels)):
        return
    numeric = sum(
        is_number(label) or bool(re.fullmatch(_NUMBER_AS_TYPED, _text(label))) for label in labels
    )
    if 2 * numeric < len(labels):
        return
    is_odd = np.array([*(not _converts(label) for label in labels), False])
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


def _converts(label: object) -> bool:
    try:
        float(_text(label))
    except ValueError:
        return is_number(label)
    return True
