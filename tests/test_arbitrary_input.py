"""Whatever is passed, the answer is a result, an `InputError`, or a `TypeError` of ours."""

import collections
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from samples import allow_undefined

import agreement as ag
from agreement import plot

pytestmark = [allow_undefined, pytest.mark.filterwarnings("ignore:first and second share")]
ROWS = 6

scalars = st.one_of(
    st.none(), st.booleans(), st.integers(-2, 4), st.integers(), st.floats(),
    st.text("ab1", max_size=2), st.complex_numbers(), st.fractions(), st.decimals(), st.dates(),
    st.binary(max_size=2), st.sampled_from([pd.NA, pd.NaT, np.ma.masked, 10**400, {}, object()]),
)  # fmt: skip
shapes = st.sampled_from(
    [(ROWS,), (ROWS,), (2, ROWS), (ROWS, 2), (2, 1, ROWS), (0, ROWS), (0,), ()]
)
tame = arrays.arrays(st.sampled_from("bqdf"), shapes, elements=st.integers(0, 2), fill=st.nothing())
wild = arrays.arrays(
    arrays.scalar_dtypes() | arrays.unicode_string_dtypes() | arrays.array_dtypes(), shapes
)
lists = st.lists(scalars, min_size=ROWS, max_size=ROWS)
numbers = st.lists(st.none() | st.integers(0, 2), min_size=ROWS, max_size=ROWS)


def masked(values):
    return np.ma.masked_array(values, np.arange(values.size).reshape(values.shape) % 5 == 4)


columns = st.one_of(
    tame, tame.map(np.array), wild, lists, scalars, numbers,
    st.recursive(scalars, lambda inner: st.lists(inner, max_size=3), max_leaves=8),
    st.one_of(tame, wild).filter(lambda v: not v.dtype.names).map(masked),
    lists.map(lambda v: pd.Series(np.fromiter(v, object), dtype=object)),
    numbers.map(pl.Series), numbers.map(pd.array), numbers.map(pd.Categorical),
    st.lists(numbers, max_size=3).map(pd.DataFrame),
)  # fmt: skip


def mostly(usual, other):
    return st.integers(0, 7).flatmap(lambda draw: other if draw == 7 else usual)


def option(*usual):
    return mostly(st.sampled_from(usual), scalars | tame)


column = mostly(st.integers(0, 1).flatmap(lambda draw: columns if draw else tame), columns)
usual_column = mostly(st.permutations([0, 0, 1, 1, 2, 2]), columns)
table = column | arrays.arrays("q", (3, 3), elements=st.integers(0, 4), fill=st.nothing())
COMMON = {"n_resamples": option(0, 1, 9), "rng": option(None, 1), "workers": option(None, 1, 2)}
COMMON["n_resamples"] = COMMON["n_resamples"].filter(
    lambda n: not (isinstance(n, int) and 10**4 < n <= 10**9)
)
DIRECTION = {"direction": option("increasing", "decreasing")}
TIES = {"ties": option("half", "strict")}
CLUSTER = {"cluster": usual_column, "by": mostly(st.sampled_from([None, [0, 1] * 3]), columns)}
ON_COLUMNS = COMMON | DIRECTION | CLUSTER | {
    "levels": mostly(st.sampled_from([None, [0, 1, 2], [2, 0, 1, 3]]), columns),
    "nan_policy": option("raise", "omit", "omit"),
    "weights": usual_column, "strata": mostly(st.sampled_from([None, None, [0, 1] * 3]), columns),
    "pseudovalues": option(True, False), "axis": option(-1, -1, 0),
}  # fmt: skip
PAIRED = {"measure": option("pk", "bsa"), "adjust": option("holm", "bonferroni", None)}
AFTERWARDS = {
    "confidence_level": option(0.9, 1e-300, 1 - 1e-16),
    "method": option(None, "t", "logit", "bca", "percentile", "clopper-pearson"),
}
indicators = mostly(
    st.dictionaries(st.sampled_from(["a", "b", 3]), usual_column, min_size=1), columns
)
SIGNATURES = {
    ag.pk: ([column, usual_column], {}, ON_COLUMNS),
    ag.bsa: ([usual_column, column], {}, ON_COLUMNS | TIES),
    ag.pk_table: ([table], {"outcome": option("rows", "columns")}, COMMON | DIRECTION),
    ag.bsa_table: ([table], {"outcome": option("rows", "columns")}, COMMON | DIRECTION | TIES),
    ag.free_response_kappa: ([column, usual_column, usual_column], {}, COMMON | CLUSTER),
    ag.free_response_kappa_findings: (
        [column, mostly(st.just([0, 1] * 3), columns)],
        {},
        COMMON | CLUSTER,
    ),
    ag.level_areas: (
        [column, usual_column],
        {},
        {k: v for k, v in ON_COLUMNS.items() if k not in ("by", "axis")},
    ),
    ag.cut_points: (
        [column, usual_column],
        {},
        {k: ON_COLUMNS[k] for k in ("cluster", "levels", "direction", "nan_policy")},
    ),
    ag.compare_paired: ([indicators, usual_column], {}, ON_COLUMNS | PAIRED),
}


def attempt(function, *arguments, **options):
    try:
        return function(*arguments, **options)
    except ag.InputError:
        return None
    except TypeError as error:
        # One of ours, not one that leaked from inside.
        if "; pass " not in str(error) and "; return " not in str(error):
            raise
        return None


@pytest.mark.parametrize("function", SIGNATURES)
def test_every_measure(function):
    calls, answers = collections.Counter(), collections.Counter()

    def counted(called, *arguments, **options):
        answer = attempt(called, *arguments, **options)
        calls[called.__name__] += 1
        answers[called.__name__] += answer is not None
        return answer

    @settings(max_examples=400)
    @given(st.data())
    def run(data):
        check_measure(function, data, counted)

    run()
    if function in (ag.pk_table, ag.bsa_table):
        # A table has no clusters, which `compare` needs.
        del calls["compare"]
    # Any one call may be refused, so a library that refused them all would otherwise pass.
    for name, count in calls.items():
        assert answers[name] >= count / 20, f"{name} refused nearly every call"


def check_measure(function, data, counted):
    arguments, required, optional = SIGNATURES[function]
    options = data.draw(st.fixed_dictionaries(required, optional=optional))
    result = counted(function, *map(data.draw, arguments), **options)
    if result is None:
        return
    assert str(result)
    json.dumps(result.to_dict(), allow_nan=False)
    if isinstance(result, ag.CutPoints):
        counted(result.classify, data.draw(columns))
        return
    assert "se" in result.to_frame(backend=data.draw(st.sampled_from(["pandas", "polars"]))).columns
    if isinstance(result, ag.Comparison):
        return
    if comparison := counted(
        ag.compare, result if result.labels is not None else {1: result, 2: result}
    ):
        assert str(comparison)
    interval = counted(
        result.confidence_interval, **data.draw(st.fixed_dictionaries({}, optional=AFTERWARDS))
    )
    assert interval is None or not np.any(interval.low > interval.high)
    if isinstance(result, ag.KappaResult):
        counted(result.cohen_kappa, data.draw(columns))
    else:
        test = counted(
            result.test, data.draw(option(None, 0, 1)), data.draw(option("less", "two-sided"))
        )
        assert test is None or not np.any((test.pvalue < 0) | (test.pvalue > 1))
    method = data.draw(option("welch", "pooled", "normal"))
    if difference := counted(
        ag.compare_independent, result, data.draw(mostly(st.just(result), scalars)), method=method
    ):
        json.dumps(difference.to_dict(), allow_nan=False)


def test_simulate():
    options = {"truth": option(0.5), "null": option(0.5), "batch_size": option(2), "rng": option(1)}
    method = {"confidence_level": option(0.9), "method": option(None, "t", "logit")}
    studies = []

    @given(usual_column, usual_column, st.fixed_dictionaries({}, optional=options | method))
    def run(x, y, options):
        def trial(_, size):
            return ag.pk([x] * size, y)

        if study := attempt(ag.simulate, trial, 3, **{"truth": 0.5} | options):
            assert study.n_replicates == 3 >= study.n_undefined
            studies.append(json.dumps(study.to_dict(), allow_nan=False))

    run()
    assert len(studies) > 20


def test_plots():
    drawn = collections.Counter()

    @settings(max_examples=60)
    @given(usual_column, usual_column, option("raise", "omit"))
    def run(x, y, nan_policy):
        result = attempt(ag.pk, x, y, nan_policy=nan_policy)
        for name, ax in {
            "levels": attempt(plot.levels, x, y, nan_policy=nan_policy),
            "forest": attempt(plot.forest, x if result is None else {"x": result}),
        }.items():
            if ax is not None:
                assert ax.get_xlabel()
                plot.plt.close(ax.figure)
                drawn[name] += 1

    run()
    assert min(drawn["levels"], drawn["forest"]) > 15
