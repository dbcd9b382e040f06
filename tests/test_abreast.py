"""Short datasets that share the lanes of a vector have the bits of their single calls."""

import numpy as np
import pytest
import reference
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import MEASURES, allow_undefined, assert_close, each_measure, noisy

import agreement as ag

pytestmark = allow_undefined
INDICATORS = {
    "continuous": lambda x: x,
    "rounded": lambda x: x.round(1),
    "coarse": lambda x: (x > 1).astype(np.int8),
    "wide integers": lambda x: (x * 2.0**58).astype(np.int64),
    "constant": lambda x: 0 * x,
    "all but equal": lambda x: np.where(x > 2, 1e300, 1 + x.round() * 2e-16),
    "infinite": lambda x: np.where(abs(x) > 2, x * np.inf, x).astype(np.float32),
}
OUTCOMES = {"codes": lambda y: y, "floats": lambda y: y + 1.0, "spaced": lambda y: y * y - 3}


def assert_equals_single_calls(name, x, y, **options):
    batch = MEASURES[name](x, y, **options)
    for at, (own, outcome) in enumerate(zip(*np.broadcast_arrays(x, y), strict=True)):
        if batch.status[at] == ag.Status.UNDEFINED:
            assert (
                len(set(outcome)) < (len(np.unique(y)) if name == "bsa" else 2)
                or len(set(outcome)) == 1
            )
        else:
            assert batch[at] == MEASURES[name](own, outcome, **options)
    return batch


@each_measure
@settings(max_examples=150)
@given(
    st.integers(2, 40) | st.integers(2, 257),
    st.integers(2, 9),
    st.sampled_from(list(INDICATORS)),
    st.sampled_from(list(OUTCOMES)),
    st.booleans(),
    st.integers(0, 2**32),
)
def test_against_single_calls_and_the_definition(
    name, rows, levels, indicator, outcome, shared, seed
):
    rng = np.random.default_rng(seed)
    y = rng.integers(0, levels, rows if shared else (19, rows))
    x = INDICATORS[indicator](rng.choice([0, 1, -3]) * y + rng.normal(size=(19, rows)))
    batch = assert_equals_single_calls(name, x, OUTCOMES[outcome](y))
    first = y if shared else y[0]
    assert_close(batch.estimate[0], reference.measure(name, y)(x[0], first))


@each_measure
@pytest.mark.parametrize("rows", [254, 255, 256])
@pytest.mark.parametrize("levels", [2, 8])
def test_a_level_that_fills_its_byte(name, rows, levels):
    y = np.array([np.roll(np.minimum(np.arange(rows), levels - 1), 31 * at) for at in range(8)])
    for outcome in (y, levels - 1 - y):
        for x in (noisy(y.shape)[0], y, -y, 0 * y):
            assert_equals_single_calls(name, x, outcome, direction="decreasing")


@each_measure
def test_a_gap_in_one_of_eight(name):
    x, y = noisy((24, 30))
    x[11, 4] = np.nan
    assert assert_equals_single_calls(name, x, y, nan_policy="omit").n_omitted.sum() == 1
    with pytest.raises(ag.InputError, match=r"row 4 of dataset \(11,\)"):
        MEASURES[name](x, y)
