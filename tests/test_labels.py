"""Labels keep their declared order, and are refused when they have none."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from samples import MEASURES, TABLES, X, Y, each_measure, each_on_columns

import agreement as ag

ORDER = ["none", "mild", "severe"]
GRADES = [ORDER[level] for level in Y]


def dictionary(values, order, *, ordered=True):
    codes = pa.array([None if value is None else order.index(value) for value in values], pa.int8())
    return pa.DictionaryArray.from_arrays(codes, order, ordered=ordered)


ORDERED = {
    "pandas": lambda v, order: pd.Series(pd.Categorical(v, order, ordered=True)),
    "pandas bare": lambda v, order: pd.Categorical(v, order, ordered=True),
    "pandas index": lambda v, order: pd.CategoricalIndex(v, order, ordered=True),
    "pandas on arrow": lambda v, order: pd.Series(
        pd.arrays.ArrowExtensionArray(dictionary(v, order))
    ),
    "polars": lambda v, order: pl.Series([x and str(x) for x in v], dtype=pl.Enum(map(str, order))),
    "arrow": dictionary,
    "arrow chunked": lambda v, order: pa.chunked_array(
        [dictionary(v[:1], order), dictionary(v[1:], order)]
    ),
}
UNORDERED = {
    "list": list,
    "NumPy text": np.array,
    "NumPy strings": lambda v: np.array(v, np.dtypes.StringDType()),
    "NumPy objects": lambda v: np.array(v, object),
    "pandas": pd.Series,
    "pandas objects": lambda v: pd.Series(v, dtype=object),
    "pandas categorical": pd.Categorical,
    "polars": pl.Series,
    "polars categorical": lambda v: pl.Series(v, dtype=pl.Categorical),
    "arrow": pa.array,
    "arrow chunked": lambda v: pa.chunked_array([v[:3], v[3:]]),
    "arrow dictionary": lambda v: pa.array(v).dictionary_encode(),
}


@each_on_columns
@pytest.mark.parametrize("holder", ORDERED)
@pytest.mark.parametrize("order", [ORDER, [3, 2, 1]], ids=str)
def test_an_ordered_categorical_brings_its_order(call, holder, order):
    values = [order[level] for level in Y]
    column = ORDERED[holder](values, order)
    assert call(X, column) == call(X, Y)
    assert call([X, X], [column, column]) == call([X, X], Y)
    assert call(column, [0, 1, 0, 1, 1, 1]) == call(Y, [0, 1, 0, 1, 1, 1])
    assert call([9, *X], ORDERED[holder]([None, *values], order), nan_policy="omit") == call(X, Y)


@pytest.mark.parametrize("holder", ORDERED)
def test_an_unused_category_is_a_level_of_bsa_only(holder):
    column = ORDERED[holder](GRADES, ["none", "mild", "moderate", "severe"])
    assert ag.pk(X, column) == ag.pk(X, Y)
    assert ag.bsa(X, column, levels=ORDER) == ag.bsa(X, Y)
    with pytest.raises(ag.UndefinedError, match="level 'moderate'"):
        ag.bsa(X, column)


def test_arrow_chunks_that_disagree_on_the_order():
    for first, second in ((ORDER, ORDER[::-1]), (["mild", "severe"], ["none", "mild"])):
        column = pa.chunked_array([dictionary(order[:2], order) for order in (first, second)])
        with pytest.raises(ag.InputError, match="chunks"):
            ag.pk(X[:4], column)


@each_on_columns
@pytest.mark.parametrize("holder", UNORDERED)
def test_text_needs_levels(call, holder):
    hold = UNORDERED[holder]
    assert call(X, hold(GRADES), levels=ORDER) == call(X, Y)
    with pytest.raises(ag.InputError, match=r"outcome .*'mild'.*levels="):
        call(X, hold(GRADES))
    with pytest.raises(ag.InputError, match=r"outcome holds 'Mild ', which levels="):
        call(X, hold([*GRADES[:5], "Mild "]), levels=ORDER)
    with pytest.raises(ag.InputError, match=r"indicator.*'10'.*pass numbers"):
        call(hold(["1", "10", "2"] * 2), Y)


@each_on_columns
def test_unordered_categories_of_numbers_need_levels(call):
    with pytest.raises(ag.InputError, match="levels="):
        call(X, pd.Categorical(Y))
    assert call(X, pd.Categorical(Y), levels=[0, 1, 2]) == call(X, Y)


@each_on_columns
@pytest.mark.parametrize("hold", [list, tuple, np.array, pd.Series, pl.Series])
def test_levels_reorder_numbers(call, hold):
    assert call(X, [5, 5, 9, 9, 0, 0], levels=hold([5, 9, 0])) == call(X, Y)
    assert call(
        [*X, 0], [5, 5, 9, 9, 0, 0, np.nan], levels=hold([5, 9, 0]), nan_policy="omit"
    ) == call(X, Y)
    for levels in ([0, 1], [1, 0], [0, 1, 2.5]):
        with pytest.raises(ag.InputError, match="outcome holds 2, which levels="):
            call(X, Y, levels=hold([float(level) for level in levels]))


@each_on_columns
@pytest.mark.parametrize("levels", [[], [0, 1, 1, 2], [0, 1, 2, None], np.eye(3)], ids=str)
def test_malformed_levels(call, levels):
    with pytest.raises(ag.InputError, match="list each level once"):
        call(X, Y, levels=levels)


DAYS = [datetime.date(2027, 1, day) for day in (3, 1, 2, 3, 1, 2)]
CLUSTERS = {
    **{name: hold(list("cabcab")) for name, hold in UNORDERED.items()},
    **{f"ordered {name}": hold(list("cabcab"), list("zcba")) for name, hold in ORDERED.items()},
    "bytes": np.array(list("cabcab"), "S"),
    "floats": [0.3, 0.1, 0.2] * 2,
    "mixed": ["a", 1, 2] * 2,
    "tuples": [("b", 1), ("a", 1), ("a", 2)] * 2,
    "multi-index": pd.MultiIndex.from_tuples([("b", 1), ("a", 1), ("a", 2)] * 2),
    "dates": DAYS,
    "NumPy dates": np.array(DAYS, "M8[D]"),
    "pandas dates": pd.Series(pd.to_datetime(DAYS)),
    "pandas dates in a zone": pd.Series(pd.to_datetime(DAYS, utc=True)),
    "polars dates": pl.Series(DAYS),
    "arrow dates": pa.array(DAYS),
}


@pytest.mark.parametrize("kind", CLUSTERS)
def test_any_labels_serve_as_clusters(kind):
    cluster, codes = CLUSTERS[kind], [2, 0, 1] * 2
    for measure in MEASURES.values():
        found, expected = (measure(X, Y, cluster=c, pseudovalues=True) for c in (cluster, codes))
        np.testing.assert_array_equal(found.pseudovalues, expected.pseudovalues)
        assert len(found.to_dict()["cluster_labels"]) == found.n_clusters == 3
    found, expected = (ag.free_response_kappa(X, Y, X, cluster=c) for c in (cluster, codes))
    np.testing.assert_array_equal(found.cluster_kappas, expected.cluster_kappas)


@pytest.mark.parametrize(
    "hold",
    [
        list,
        pd.Series,
        pd.Categorical,
        pl.Series,
        pa.array,
        lambda v: np.ma.masked_equal([x or "?" for x in v], "?"),
    ],
)
def test_missing_text(hold):
    result = ag.pk(
        [*X, 0, 0],
        hold([*GRADES, None, "none"]),
        levels=ORDER,
        cluster=hold([*"cabcab", "d", None]),
        nan_policy="omit",
    )
    assert result == ag.pk(X, Y, cluster=list("cabcab"))
    assert result.cluster_labels.tolist() == ["a", "b", "c"]


def test_series_whose_indexes_differ():
    values, flags = pd.Series(X), pd.Series([1, 0, 1, 1, 0, 1])
    shuffled = pd.Series(Y)[::-1]
    for call in (
        lambda: ag.pk(values, shuffled),
        lambda: ag.bsa(values, Y, cluster=shuffled),
        lambda: ag.pk(values.to_frame(), shuffled, axis=0),
        lambda: ag.pk([values, shuffled], Y),
        lambda: ag.compare_paired({"a": values, "b": shuffled}, Y),
        lambda: ag.compare_paired(values.to_frame(), shuffled),
        lambda: ag.free_response_kappa(values, 0, shuffled),
        lambda: ag.free_response_kappa_findings(flags, flags[::-1]),
    ):
        with pytest.raises(ag.InputError, match=r"align them, or pass arrays"):
            call()
    assert ag.pk(values[::-1], shuffled) == ag.pk(X, Y)


@each_measure
def test_tables_as_data_frames(name):
    table, expected = (
        TABLES[name],
        TABLES[name](pd.crosstab(np.array(Y), np.array(X)).to_numpy(), outcome="rows"),
    )
    ordered = pd.crosstab(pd.Categorical(GRADES, ORDER, ordered=True), np.array(X))
    numbers = pd.crosstab(np.array(Y), np.array(X))
    for frame in (numbers, ordered, ordered.iloc[[2, 0, 1]]):
        assert table(frame, outcome="rows") == table(frame.T, outcome="columns") == expected
    text = pd.crosstab(np.array(GRADES), np.array(X))
    for frame in (
        text,
        text.T,
        numbers[::-1],
        pl.DataFrame({"1": [1, 2], "2": [3, 4]}),
    ):
        with pytest.raises(ag.InputError, match="pass an array"):
            table(frame, outcome="rows")


def test_a_category_that_crosstab_dropped_is_still_a_level():
    grade = pd.Categorical(GRADES, ["none", "mild", "moderate", "severe"], ordered=True)
    table = pd.crosstab(np.array(X), grade)
    assert ag.pk_table(table, outcome="columns").pairs == ag.pk(X, grade).pairs
    with pytest.raises(ag.UndefinedError, match="level 'moderate'"):
        ag.bsa_table(table, outcome="columns")


@pytest.mark.parametrize("gap", [np.nan, None, pd.NA])
def test_a_compound_label_with_a_missing_part_is_missing(gap):
    labels = [(1, part) for part in (1, 2, gap, gap, 1, 2)]
    for cluster in (labels, pd.MultiIndex.from_tuples(labels)):
        with pytest.raises(ag.InputError, match="cluster is missing at row 2"):
            ag.pk(X, Y, cluster=cluster)


def test_arrow_dictionaries_that_repeat_or_outgrow_their_codes():
    repeated = pa.DictionaryArray.from_arrays([0, 1, 2, 3, 1, 2], list("abca"))
    assert ag.pk(X, Y, cluster=repeated) == ag.pk(X, Y, cluster=list("abcabc"))
    sites = [[f"{site}{patient}" for patient in range(100)] for site in "ab"]
    x, y = np.sin(np.arange(200)), np.arange(200) % 2
    cluster = pa.chunked_array([dictionary(own, own, ordered=False) for own in sites])
    assert ag.pk(x, y, cluster=cluster) == ag.pk(x, y, cluster=sites[0] + sites[1])
    part = pa.chunked_array([dictionary(GRADES[:2], ORDER[::2]), dictionary(GRADES[2:], ORDER)])
    assert ag.bsa(X, part) == ag.bsa(X, Y)


def test_times_a_nanosecond_apart_are_different_clusters():
    times = pl.Series([1, 2, 3] * 2).cast(pl.Datetime("ns"))
    assert ag.pk(X, Y, cluster=times).n_clusters == 3


def test_a_stray_text_among_numbers_is_shown():
    with pytest.raises(ag.InputError, match="'n/a'"):
        ag.pk([*range(19), "n/a"], [0, 1] * 10)


def test_categoricals_of_numbers_serve_as_counts_and_table_labels():
    flags = [1, 0, 1], [1, 1, 0]
    assert ag.free_response_kappa_findings(
        *map(pd.Categorical, flags)
    ) == ag.free_response_kappa_findings(*flags)
    table = pd.crosstab(pd.Categorical(Y), pd.Categorical(X))
    assert ag.pk_table(table, outcome="rows").pairs == ag.pk(X, Y).pairs


def test_levels_of_a_float32_outcome():
    assert ag.bsa(X, np.float32([0.1, 0.2, 0.3])[Y], levels=[0.1, 0.2, 0.3]) == ag.bsa(X, Y)
