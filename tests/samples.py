"""Data and small helpers that several test files use."""

import numpy as np
import pytest
from hypothesis import strategies as st

import agreement as ag

X, Y = [1, 3, 2, 5, 4, 6], [0, 0, 1, 1, 2, 2]

MEASURES = {"pk": ag.pk, "bsa": ag.bsa}
TABLES = {"pk": ag.pk_table, "bsa": ag.bsa_table}

each_measure = pytest.mark.parametrize("name", MEASURES)
each_rule = pytest.mark.parametrize(
    ("name", "options"), [("pk", {}), ("bsa", {}), ("bsa", {"ties": "strict"})], ids=str
)
allow_undefined = pytest.mark.filterwarnings("ignore::agreement.UndefinedWarning")


def assert_close(found, expected, tolerance=1e-11):
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)


def noisy(shape, levels=4, seed=0):
    """An indicator and an outcome in which all levels are equally common."""
    rng = np.random.default_rng(seed)
    y = rng.permuted(np.broadcast_to(np.arange(np.atleast_1d(shape)[-1]) % levels, shape), axis=-1)
    return y + rng.normal(0, levels / 4, shape), y


@st.composite
def datasets(draw, most_rows=40):
    """Small datasets, from heavily tied to continuous in either column, with two levels or more."""
    rows = draw(st.integers(2, most_rows))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    y = rng.integers(0, draw(st.sampled_from([2, 3, 5, 9, 20, 1000])), rows)
    y[:2] = 0, 1
    x = draw(st.sampled_from([0, 0.3, 3, -3])) * y + rng.normal(size=rows)
    return np.round(x * draw(st.sampled_from([0, 0.3, 1, 5, 1e6]))), y


@st.composite
def clustered_datasets(draw):
    """With unequal, unsorted and single-row clusters."""
    x, y = draw(datasets())
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    return x, y, 7 * rng.geometric(draw(st.sampled_from([0.03, 0.2, 0.5])), len(x))


def pk_within_a_comparison(x, y, **options):
    return ag.compare_paired({"x": x, "again": x}, y, **options).results["x"]


each_on_columns = pytest.mark.parametrize("call", [ag.pk, ag.bsa, pk_within_a_comparison])
