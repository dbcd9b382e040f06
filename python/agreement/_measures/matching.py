"""Which clusters of finished results are the same, or why that cannot be told."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from agreement._errors import InputError
from agreement._input import arrays, coding, spelling
from agreement._input.column import is_number
from agreement._times import Time, comparable
from agreement._types import Array, Key

_NAME = "the results' cluster_labels, end to end,"


def common_codes(
    clusters: Mapping[str, tuple[Array, Sequence[Key]]], *, checked: bool
) -> list[Array]:
    """Number alike the cluster labels of several results, which are given with their keys."""
    parts = [labels for labels, _ in clusters.values()]
    dtypes = {part.dtype for part in parts}
    if checked:
        _check_keys({name: keys for name, (_, keys) in clusters.items()})
    if checked and (len(dtypes) > 1 or np.dtype(object) in dtypes):
        _check_kinds({name: _kind(*pair) for name, pair in clusters.items() if len(pair[0])})
    if len(dtypes) == 1 and all(np.array_equal(part, parts[0]) for part in parts[1:]):
        return [np.arange(len(parts[0]), dtype=np.uint32)] * len(parts)
    are_numbers = all(dtype.kind in "biuf" for dtype in dtypes)
    labels = np.concatenate(parts) if are_numbers or len(dtypes) == 1 else None
    if labels is None or (are_numbers and not coding.is_exact(labels, dtypes)):
        labels = arrays.objects([label for part in parts for label in arrays.listed(part)])
    column = coding.from_array(labels, None, _NAME)
    if checked:
        keys = [key for _, keys in clusters.values() for key in keys]
        is_categorical = any(key["categories"] is not None for key in keys)
        spelling.check_clusters(column._replace(is_categorical=is_categorical))
    codes = arrays.factorize(column.values)[0]
    return np.split(codes, np.cumsum([len(part) for part in parts[:-1]], dtype=np.intp))


def count_shared(first: Array, second: Array) -> int:
    """Count the labels that both have."""
    one, other = (
        set(labels.tolist() if labels.dtype.kind in "biuf" else map(_plain, labels))
        for labels in (first, second)
    )
    return len(one & other)


def _plain(label: object) -> object:
    return tuple(map(_plain, label)) if isinstance(label, tuple) else comparable(label)


def _check_keys(keys: Mapping[str, Sequence[Key]]) -> None:
    """Refuse compound labels in which a column of one name stands in two places."""
    first_with: dict[object, tuple[int, str]] = {}
    for name, columns in keys.items():
        titles = [key["name"] for key in columns]
        for place, title in enumerate(titles):
            if title is None or titles.count(title) > 1:
                continue
            other_place, other = first_with.setdefault(title, (place, name))
            if other_place != place:
                raise InputError(
                    f"{other} has clusters by {[key['name'] for key in keys[other]]} but {name} by "
                    f"{titles}, so their labels cannot be matched; pass the columns in one order"
                )


def _check_kinds(kinds: Mapping[str, str]) -> None:
    # Numbers beside text are different subjects, unless some text is one of the numbers.
    plain = ("text", "numbers", "numbers and text")
    first = next(iter(kinds), "")
    for name, kind in kinds.items():
        if kind != kinds[first] and not (kind in plain and kinds[first] in plain):
            raise InputError(
                f"{first} labels its clusters with {kinds[first]} but {name} with {kind}, so they "
                "cannot be matched; convert the ids to one type, or use compare_independent if "
                "no subject is in both"
            )


def _kind(labels: Array, keys: Sequence[Key] = ()) -> str:
    """Describe labels. Those that are described alike are equal wherever they mean the same."""
    if labels.dtype.kind == "f":
        dtype = np.dtype(keys[0]["dtype"]) if keys else labels.dtype
        if dtype.kind != "f":
            return "numbers"
        # Other floats may have been rounded from what the others hold.
        is_exact = abs(labels) < np.float64(2.0 ** (np.finfo(dtype).nmant + 1))
        is_exact &= (labels == np.floor(labels)) | (dtype == np.float64)
        return "numbers" if is_exact.all() else f"{dtype} numbers"
    if labels.dtype != object:
        return _kind_of_one(arrays.listed(labels[:1])[0])
    items = labels.tolist()
    kinds = set(map(type, items))
    if kinds == {tuple} and len(set(map(len, items))) == 1:
        parts = (arrays.typed(list(part)) for part in zip(*items, strict=True))
        return f"({', '.join(_kind(part, keys[at : at + 1]) for at, part in enumerate(parts))})"
    return "text" if kinds == {str} else " and ".join(sorted(set(map(_kind_of_one, items))))


def _kind_of_one(label: Any) -> str:
    if isinstance(label, str):
        return "text"
    if is_number(label):
        is_plain = isinstance(label, (int, float))
        return "numbers" if is_plain else f"{type(label).__name__} numbers"
    if type(time := comparable(label)) is Time:
        return time.kind
    return " ".join(
        [type(label).__name__, "objects", *filter(None, [getattr(label, "freqstr", "")])]
    )
