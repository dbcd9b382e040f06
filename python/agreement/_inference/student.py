"""The tail of Student's t, which SciPy computes more slowly than the core does a short dataset.

Short datasets have few and whole degrees of freedom. For those, SciPy's tail is interpolated by
pieces, to 12 digits. A single value takes the same way, so that it equals its place in a batch.
"""

from collections.abc import Iterable
from functools import cache

import numpy as np

from agreement._lazy import special
from agreement._types import Array, Floats

_LEAST_DF, _MOST_DF = 2, 256
_PIECES, _PIECES_IN_ONE, _DEGREE = 128, 4, 8


def t_tail(df: Floats, statistic: Floats) -> Floats:
    """Return the chance that Student's t exceeds a statistic that is not negative."""
    place = statistic * _PIECES_IN_ONE
    if not isinstance(place, np.ndarray) or not place.ndim:
        if not (place < _PIECES and _LEAST_DF <= df <= _MOST_DF and df % 1 == 0):
            return float(special.stdtr(df, -float(statistic)))
        terms = _polynomials(int(df))[:, int(place)].tolist()
        return _evaluated(terms, float(place) - int(place))

    df = np.broadcast_to(df, place.shape)
    whole = np.fmin(np.fmax(df, _LEAST_DF), _MOST_DF).astype(np.intp)
    is_other = ~((whole == df) & (place < _PIECES))
    place[is_other], whole[is_other] = 0, _LEAST_DF
    is_met = np.bincount(whole.ravel(), minlength=_LEAST_DF + 1) > 0
    is_met[_LEAST_DF] = True
    table = np.hstack([_polynomials(each) for each in np.flatnonzero(is_met).tolist()])
    piece = place.astype(np.intp)
    columns = ((is_met.cumsum() - 1) * _PIECES).take(whole) + piece
    tail = np.asarray(_evaluated((row.take(columns) for row in table), place - piece))
    tail[is_other] = special.stdtr(df[is_other], -np.asarray(statistic)[is_other])
    return tail


def _evaluated(terms: Iterable[Floats], offset: Floats) -> Floats:
    logarithm, *others = terms
    for term in others:
        logarithm *= offset
        logarithm += term
    tail: Floats = np.exp(logarithm)
    return tail


@cache
def _polynomials(df: int) -> Array:
    """Return those of the tail's logarithm: the highest power first, a column for each piece."""
    # Chebyshev's points, with both ends, so that neighbouring pieces meet.
    offsets = (1 - np.cos(np.linspace(0, np.pi, _DEGREE + 1))) / 2
    logarithms = np.log(special.stdtr(df, -np.add.outer(offsets, range(_PIECES)) / _PIECES_IN_ONE))
    powers = np.vander(offsets[1:], _DEGREE + 1)[:, :-1]
    return np.vstack([np.linalg.solve(powers, logarithms[1:] - logarithms[0]), logarithms[0]])
