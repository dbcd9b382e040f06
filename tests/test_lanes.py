"""Short datasets that share the lanes of a vector have the bits of their single calls."""

from unittest import mock

import numpy as np
import pytest
import reference
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import MEASURES, allow_undefined, assert_close, each_measure, noisy

import agreement as ag
from agreement import _core

pytestmark = allow_undefined
INDICATORS = {
    "continuous": lambda x: x,
    "rounded": lambda x: x.round(1),
    "tied in some datasets": lambda x: np.where(x[:, :1] > x[:, 1:2], x.round(1), x),
    "bunched beside an outlier": lambda x: np.where(x == x.max(), 1e12, 1 + 1e-9 * x),
    "coarse": lambda x: (x > 1).astype(np.int8),
    "wide integers": lambda x: (x * 2.0**56).astype(np.int64),
    "constant": lambda x: 0 * x,
    "all but equal": lambda x: np.where(x > 2, 1e300, 1 + x.round() * 2e-16),
    "infinite": lambda x: np.where(abs(x) > 2, x * np.inf, x).astype(np.float32),
}
OUTCOMES = {"codes": lambda y: y, "floats": lambda y: y + 1.0, "spaced": lambda y: y * y - 3}


MOST_ROWS, MOST_LEVELS = _core.MOST_BATCHED


def in_lanes(call, *columns, **options):
    """The result of a call, and how many of its datasets shared the lanes."""
    replies, core = [], _core.columns

    def spy(*arguments, **keywords):
        replies.append(core(*arguments, **keywords))
        return replies[0]

    with mock.patch.object(_core, "columns", spy):
        return call(*columns, **options), replies[0][1].get("batched", 0)


def assert_equals_single_calls(name, x, y, **options):
    batch, batched = in_lanes(MEASURES[name], x, y, **options)
    for at, (own, outcome) in enumerate(zip(*np.broadcast_arrays(x, y), strict=True)):
        single = {key: value[at] if np.ndim(value) > 1 else value for key, value in options.items()}
        if batch.status[at] != ag.Status.UNDEFINED:
            assert batch[at] == MEASURES[name](own, outcome, **single)
            continue
        alone = MEASURES[name]([own], outcome, **single)
        assert alone.status[0] == ag.Status.UNDEFINED or alone.n_levels[0] < len(batch.levels)
    return batch, batched


@each_measure
@settings(max_examples=150)
@given(
    st.integers(2, 40) | st.integers(2, MOST_ROWS + 2),
    st.integers(2, MOST_LEVELS + 1),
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
    batch, _ = assert_equals_single_calls(name, x, OUTCOMES[outcome](y))
    first = y if shared else y[0]
    assert_close(batch.estimate[0], reference.measure(name, y)(x[0], first))


@st.composite
def designs(draw, name):
    """Sixteen datasets with any mixture of options."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = 16, draw(st.integers(8, 70))
    y = rng.integers(0, draw(st.sampled_from([2, 3, 5, 11])), shape)
    x = (draw(st.sampled_from([0, 1, 50])) * y + rng.normal(size=shape)).round(
        draw(st.sampled_from([0, 1, 9]))
    )
    size = draw(st.sampled_from([1, 2, 7, 30]))
    labels = [np.arange(shape[1]) // size, rng.integers(0, 1 + shape[1] // size, shape)]
    options = {"pseudovalues": draw(st.booleans()), "nan_policy": "omit"}
    if draw(st.booleans()):
        x[:, 2:][rng.random(shape)[:, 2:] < 0.1] = np.nan
    if draw(st.booleans()):
        options["weights"] = rng.lognormal(0, draw(st.sampled_from([1, 5])), shape)
        options["weights"][::3, -1] = 0
    if draw(st.booleans()):
        options["cluster"] = draw(st.sampled_from(labels))
    if name == "pk" and draw(st.booleans()):
        options["strata"] = draw(st.sampled_from([*labels, np.arange(shape[1]) % 2]))
        if options.get("cluster", options["strata"]) is options["strata"]:
            options["average"] = draw(st.sampled_from(["pairs", "strata", "rows"]))
    return x, y, options


@each_measure
@settings(max_examples=120)
@given(data=st.data())
def test_every_design_shares_the_lanes_and_has_the_bits_of_single_calls(name, data):
    x, y, options = data.draw(designs(name))
    _, batched = assert_equals_single_calls(name, x, y, **options)
    # Eight must agree on whether their strata are the units.
    assert batched == 16 or ("strata" in options and "cluster" not in options)


@each_measure
@settings(max_examples=40)
@given(data=st.data())
def test_several_indicators_have_the_bits_of_single_calls(name, data):
    x, y, options = data.draw(designs(name))
    three = {"x": x, "rounded": x.round(), "backward": x[:, ::-1]}
    batch, batched = in_lanes(ag.compare_paired, three, y, measure=name, **options)
    assert batched == 16 or ("strata" in options and "cluster" not in options)
    for at in np.flatnonzero(batch.results["x"].status < ag.Status.UNDEFINED)[::3]:
        single = {key: value[at] if np.ndim(value) > 1 else value for key, value in options.items()}
        columns = {key: value[at] for key, value in three.items()}
        alone = ag.compare_paired(columns, y[at], measure=name, **single)
        assert {key: result[at] for key, result in batch.results.items()} == dict(alone.results)
        np.testing.assert_array_equal(batch.covariance[at], alone.covariance)


@each_measure
@pytest.mark.parametrize("in_order", [True, False])
def test_groups_of_unequal_lengths_have_the_bits_of_single_calls(name, in_order):
    rng = np.random.default_rng(0)
    by = np.arange(24).repeat(rng.integers(20, 60, 24))
    by = by if in_order else rng.permutation(by)
    (x, y), cluster = noisy(len(by), 2), rng.integers(0, 9, len(by))
    for design in ({}, {"cluster": cluster}, {"weights": 1 + cluster}):
        batch, batched = in_lanes(MEASURES[name], x, y, by=by, pseudovalues=True, **design)
        assert batched == 24
        for group, result in batch.split().items():
            rows = {key: value[by == group] for key, value in design.items()}
            assert result == MEASURES[name](
                x[by == group], y[by == group], pseudovalues=True, **rows
            )


@each_measure
@pytest.mark.parametrize("rows", [MOST_ROWS, MOST_ROWS + 1])
@pytest.mark.parametrize("levels", [2, MOST_LEVELS, MOST_LEVELS + 1])
def test_both_sides_of_the_limits(name, rows, levels):
    y = np.array(
        [np.roll(np.minimum(np.arange(rows) // 2, levels - 1), 31 * at) for at in range(8)]
    )
    for x in (noisy(y.shape)[0], y, -y, 0 * y):
        for design in ({}, {"cluster": np.arange(rows)}):
            _, batched = assert_equals_single_calls(name, x, y, direction="decreasing", **design)
            assert (batched == 8) == (rows <= MOST_ROWS and levels <= MOST_LEVELS)


@each_measure
def test_a_refusal_in_one_of_eight(name):
    x, y = noisy((24, 30))
    for bad, message in (
        (np.nan, "is missing at"),
        (-1, "holds -1.0 at"),
        (np.inf, "holds inf at"),
    ):
        weights = np.ones(x.shape)
        weights[11, 4] = bad
        with pytest.raises(ag.InputError, match=rf"weights {message} row 4 of dataset \(11,\)"):
            MEASURES[name](x, y, weights=weights)
