"""Columns as files really hold them give the clean result, or a message whose remedy does."""

import dataclasses
import datetime
import io

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pytest
from samples import TABLES, X, Y, assert_close, each_measure, each_on_columns, noisy
from test_labels import GRADES, ORDER, ORDERED, UNORDERED

import agreement as ag

PATIENTS = ["P1", "P2", "P3"] * 2
LABEL_HOLDERS = UNORDERED | {
    "tuples": lambda labels: [("site", label) for label in labels],
    "multi-index": lambda labels: pd.MultiIndex.from_arrays([labels, [1] * len(labels)]),
}
CATEGORICAL = ("pandas categorical", "polars categorical", "arrow dictionary")
ON_LABELS = {
    "pk": lambda labels, **options: ag.pk(X, Y, cluster=labels, **options),
    "bsa": lambda labels, **options: ag.bsa(X, Y, cluster=labels, **options),
    "paired": lambda labels, **options: ag.compare_paired({"x": X}, Y, cluster=labels, **options),
    "kappa": lambda labels: ag.free_response_kappa(X, Y, X, cluster=labels),
    "findings": lambda labels: ag.free_response_kappa_findings([1] * 6, [0, 1] * 3, cluster=labels),
}
each_holder = pytest.mark.parametrize("hold", LABEL_HOLDERS.values(), ids=LABEL_HOLDERS)
each_call = pytest.mark.parametrize("call", ON_LABELS.values(), ids=ON_LABELS)


@each_holder
@pytest.mark.parametrize("blank", ["", "  ", "\N{NO-BREAK SPACE}"])
def test_a_blank_label_is_missing(hold, blank):
    for call in ON_LABELS.values():
        with pytest.raises(ag.InputError, match="is missing at row 2"):
            call(hold(["P1", "P1", blank, "P2", "P2", "P3"]))
    found = ag.pk([*X, 0], [*Y, 2], cluster=hold([*PATIENTS, blank]), nan_policy="omit")
    assert (found.se, found.n_omitted) == (ag.pk(X, Y, cluster=PATIENTS).se, 1)


@each_holder
@pytest.mark.parametrize("stray", ["P1 ", "\tP1", "\ufeffP1", "P1\N{NO-BREAK SPACE}"], ids=ascii)
def test_spaces_around_a_label_are_refused_in_every_role(hold, stray):
    labels = hold(["P1", "b", "c", stray, "b", "c"])
    for call in (
        *ON_LABELS.values(),
        lambda labels: ag.pk(X, Y, by=labels),
        lambda labels: ag.pk(X, Y, strata=labels),
    ):
        with pytest.raises(ag.InputError, match=r"has both .* strip the spaces") as refusal:
            call(labels)
        assert "'P1' at row 0" in str(refusal.value)
        assert f"{stray!r} at row 3" in str(refusal.value)


@pytest.mark.parametrize("role", ["cluster", "strata", "by"])
@pytest.mark.parametrize(("number", "text"), [(1, "1"), (1.0, "1"), (1, "1.0"), (0.1, " 0.1")])
def test_a_number_beside_its_text(role, number, text):
    with pytest.raises(ag.InputError, match=f"both {number} at row 0 and {text!r} at row 3"):
        ag.pk(X, Y, **{role: [number, 2, 3, text, 2, 3]})


MANY = [f"id{at}" for at in range(20_000)]


@pytest.mark.parametrize("hold", [list, np.array, pd.Series, pd.Categorical, pl.Series, pa.array])
def test_spaces_are_refused_at_any_size(hold):
    with pytest.raises(ag.InputError, match="'id7' at row 7 and 'id7 ' at row 20000"):
        ag.pk(*noisy(20_001), cluster=hold([*MANY, "id7 "]))


@pytest.mark.parametrize("holder", LABEL_HOLDERS)
@pytest.mark.parametrize(
    "pair",
    [("P1", "p1"), ("007", "7"), ("P01", "P1"), ("7", "7.0"), ("P1", "P1."), ("\xe9", "e\u0301")],
    ids=ascii,
)
def test_ids_that_were_meant_as_one(holder, pair):
    labels = LABEL_HOLDERS[holder]([pair[0], "b", "c", pair[1], "b", "c"])
    for call in ON_LABELS.values():
        with objection(holder, "has both .* may be one subject") as caught:
            call(labels)
        message = str(caught[0].message if holder in CATEGORICAL else caught.value)
        assert all(repr(label) in message for label in pair)


def objection(holder, message):
    if holder in CATEGORICAL:
        return pytest.warns(ag.LabelWarning, match=message)
    return pytest.raises(ag.InputError, match=f"{message}.*make its text categorical")


@pytest.mark.parametrize("holder", UNORDERED)
def test_a_word_for_missing_is_no_patient(holder):
    with objection(holder, "'NA' at row 5, which seems to mean missing"):
        ag.pk(X, Y, cluster=UNORDERED[holder]([*PATIENTS[:5], "NA"]), nan_policy="omit")


def test_the_remedy_keeps_the_labels():
    ids = pd.DataFrame({"site": 1, "id": ["ab", "AB", "NA"] * 2})
    with pytest.raises(ag.InputError, match="make its text categorical"):
        ag.pk(X, Y, cluster=ids)
    with pytest.warns(ag.LabelWarning):
        result = ag.pk(X, Y, cluster=ids.astype({"id": "category"}))
    assert result.cluster_labels.tolist() == [(1, "AB"), (1, "NA"), (1, "ab")]
    assert ag.compare({1: result, 2: result}).differences[1, 2].n_clusters == 3


@pytest.mark.parametrize("hold", UNORDERED.values(), ids=UNORDERED)
@pytest.mark.parametrize(
    "labels", [["aa", "Aa", "AA"], ["+", "-", "?"], ["NA", "EU", "na"], ["E11", "E11.0", "E011"]]
)
def test_ordinary_levels_groups_and_strata(hold, labels):
    (x, y), codes = noisy(90, 3), np.arange(90) // 30
    column = hold([labels[code] for code in codes])
    assert ag.bsa(x, column, levels=labels) == ag.bsa(x, codes)
    assert_close(ag.pk(x, y, strata=column).se, ag.pk(x, y, strata=codes).se)
    groups = ag.pk(x, y, by=column, cluster=np.arange(90) % 9)
    assert groups.split()[labels[1]].estimate == ag.pk(x[30:60], y[30:60]).estimate
    assert set(ag.compare(groups).results) == set(labels)


@pytest.mark.parametrize(
    "ids",
    [
        ["Li Na", "Lina", "Li"],
        [("A", "P07"), ("B", "P7"), ("B", "P8")],
        [("NA", 1), ("EU", 1), ("NA", 2)],
    ],
)
def test_ordinary_ids(ids):
    for column in (ids * 2, pd.DataFrame(ids * 2)):
        assert ag.pk(X, Y, cluster=column).n_clusters == 3


@pytest.mark.parametrize("holder", UNORDERED)
def test_many_random_ids_are_sorted_and_resampled_as_their_ranks(holder):
    rng, letters = np.random.default_rng(0), list("abcdefABCDEF0é漢")
    stems = ["".join(word) for word in rng.choice(letters, (60_000, 5))]
    ids = [f"{'a shared and rather long start ' * (at % 3)}{x}" for at, x in enumerate(stems)]
    labels, ranks = np.unique(ids, return_inverse=True)
    assert len({label.lower() for label in labels}) < len(labels)
    (x, y), options = noisy(60_000), {"n_resamples": 3, "rng": 0}
    result = ag.pk(x, y, cluster=UNORDERED[holder](ids), **options)
    expected = ag.pk(x, y, cluster=ranks, **options)
    assert result.cluster_labels.tolist() == labels.tolist()
    assert dataclasses.replace(result, cluster_labels=expected.cluster_labels) == expected
    halves = {at: ag.pk(x[at::2], y[at::2], cluster=ids[at::2]) for at in (0, 1)}
    assert ag.compare(halves).differences[0, 1].n_clusters == len(labels)


@pytest.mark.parametrize("hold", [list, pd.Series, pl.Series, pa.array])
def test_a_long_column_of_text_with_gaps(hold):
    ids, (x, y) = [None, "", *MANY[:2500] * 2], noisy(5002)
    column = hold(["cut off", *ids])[1:]
    result = ag.pk(x, y, cluster=column, nan_policy="omit")
    assert (result.n_omitted, result.se) == (2, ag.pk(x[2:], y[2:], cluster=ids[2:]).se)


def test_labels_that_only_look_a_little_alike():
    for labels in (
        ["1.1", "1.10", "11"],
        ["10", "1", "100"],
        ["1 23", "12 3", "123"],
        ["A101", "A11", "0"],
        ["1.01", "1.1", "0.1"],
        ["a01b1", "a1b01", "00"],
        [(1, 23), (12, 3), (1, 2)],
    ):
        assert ag.pk(X, Y, cluster=labels * 2).n_clusters == 3
    assert (
        ag.pk(X, Y, cluster=pd.Categorical(PATIENTS, [*PATIENTS[:3], "p1", "NA"])).n_clusters == 3
    )


@each_on_columns
@pytest.mark.parametrize("holder", ORDERED)
def test_categories_that_were_meant_as_one(call, holder):
    with pytest.raises(ag.InputError, match="both 'mild' at row 2 and 'mild '"):
        call(X, ORDERED[holder]([*GRADES[:5], "mild "], ["none", "mild", "mild ", "severe"]))


@each_on_columns
@pytest.mark.parametrize("holder", ORDERED)
@pytest.mark.parametrize(
    "order",
    [["1", "2", "10"], ["-2", "-1", "0"], ["2,5", "3,5", "10,5"], ["day 1", "day 2", "day 10"]],
    ids=str,
)
def test_numbers_in_the_order_of_the_alphabet(call, holder, order):
    values = [order[level] for level in Y]
    column = ORDERED[holder](values, sorted(order))
    for arguments in ((X, column), (column, Y)):
        with pytest.raises(ag.InputError, match="as the alphabet does; convert it to numbers"):
            call(*arguments)
    assert call(X, column, levels=order) == call(X, ORDERED[holder](values, order)) == call(X, Y)


def test_a_table_in_the_order_of_the_alphabet():
    table = pd.crosstab(pd.Categorical(["1", "2", "10"] * 2, ordered=True), np.array(X))
    with pytest.raises(ag.InputError, match="as the alphabet does"):
        ag.pk_table(table, outcome="rows")


@each_on_columns
@pytest.mark.parametrize("holder", ["pandas", "polars", "arrow"])
def test_levels_in_order_of_appearance(call, holder):
    hold = ORDERED[holder]
    with pytest.raises(ag.InputError, match="contradicts the order of its own categories"):
        call(X, hold(GRADES, ORDER), levels=hold(["mild", "none", "severe"], ORDER))
    assert call(X, hold(GRADES, ORDER), levels=hold(ORDER, ORDER)) == call(X, Y)


def test_true_as_255():
    plain = np.array([[1, 1, 0, 1, 0, 0], [1, 0, 0, 1, 1, 0]], bool)
    odd = (plain * np.array([255, 1, 1, 1, 255, 1], np.uint8)).view(bool)
    assert ag.bsa(*odd) == ag.bsa(*plain) == ag.bsa(*map(pd.Series, odd))
    assert ag.pk(X, Y, cluster=odd[0]) == ag.pk(X, Y, cluster=plain[0])
    assert ag.free_response_kappa_findings(*odd) == ag.free_response_kappa_findings(*plain)


START = datetime.datetime(2027, 1, 1)
KINDS_OF_TIME = {
    "moment": lambda step: START + datetime.timedelta(days=step),
    "in a zone": lambda step: START.replace(tzinfo=datetime.UTC) + datetime.timedelta(days=step),
    "date": lambda step: START.date() + datetime.timedelta(days=step),
    "time": lambda step: datetime.time(step),
    "duration": lambda step: datetime.timedelta(seconds=step),
}


@each_on_columns
@pytest.mark.parametrize("kind", KINDS_OF_TIME)
@pytest.mark.parametrize("hold", [list, pd.Series, pl.Series, pa.array])
def test_times_have_their_natural_order(call, kind, hold):
    x, y = (hold([None, *map(KINDS_OF_TIME[kind], own[::-1])]) for own in (X, Y))
    assert call(x, y, nan_policy="omit") == call(X[::-1], Y[::-1])


@pytest.mark.parametrize("dtype", ["M8[D]", "M8[ns]", "m8[s]", ">M8[s]"])
def test_numpy_times(dtype):
    x, y = (np.array(["NaT", *np.array(own).astype(dtype)], dtype) for own in (X, Y))
    assert ag.bsa(x, y, nan_policy="omit") == ag.bsa(list(x[1:]), y[1:]) == ag.bsa(X, Y)
    np.testing.assert_array_equal(ag.bsa(X, y[1:]).levels, y[1::2])
    with pytest.raises(ag.InputError, match="indicator is missing at row 0"):
        ag.bsa(x, [0, *Y])


def test_times_that_cannot_be_compared():
    with pytest.raises(ag.InputError, match="without a declared order"):
        ag.pk([START, START.replace(tzinfo=datetime.UTC)] * 3, Y)


@pytest.mark.parametrize(
    "hold", [lambda v: pl.Series(v).cast(pl.Time), lambda v: pa.array(v, pa.time64("ns"))]
)
def test_times_of_day_a_nanosecond_apart(hold):
    assert ag.pk(hold(X), Y, cluster=hold([1, 2, 3] * 2)).se == ag.pk(X, Y, cluster=PATIENTS).se


@each_on_columns
@pytest.mark.parametrize("holder", ["pandas", "polars", "arrow chunked"])
def test_narwhals_objects(call, holder):
    grades = nw.from_native(ORDERED[holder](GRADES, ORDER), series_only=True)
    frame = nw.from_native(pd.DataFrame({"x": X}))
    assert call(frame["x"], grades) == call(X, Y)
    assert ag.compare_paired(frame, Y) == ag.compare_paired({"x": X}, Y)


@each_on_columns
@pytest.mark.parametrize("holder", UNORDERED)
@pytest.mark.parametrize("cell", ["<10", "n.d.", "3,5"])
def test_one_cell_that_makes_a_column_text(call, holder, cell):
    text, y = [*map(str, range(17)), cell, "18", "19"], [0, 1] * 10
    for arguments in ((UNORDERED[holder](text), y), (y, UNORDERED[holder](text))):
        with pytest.raises(
            ag.InputError, match=f"holds '{cell}' at row 17.*convert the column to numbers"
        ) as refusal:
            call(*arguments)
        assert "categorical" not in str(refusal.value)
    converted = pd.to_numeric(pd.Series(text), errors="coerce")
    assert call(converted, y, nan_policy="omit") == call(np.delete(range(20), 17), np.delete(y, 17))


@each_call
@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv, pyarrow.csv.read_csv])
def test_a_label_on_its_first_row_only(call, read):
    labels = read(io.BytesIO(b"id,x\nP1,1\n,2\nP2,3\n,4\nP3,5\n,6\n"))["id"]
    with pytest.raises(ag.InputError, match="missing at row 1; fill it down"):
        call(labels)


def test_a_missing_mark_is_no_zero():
    with pytest.raises(ag.InputError, match="second is missing at row 1") as refusal:
        ag.free_response_kappa_findings([1, 1, 0], [1, None, 1])
    assert "0" not in str(refusal.value)


@each_measure
@pytest.mark.parametrize("outcome", [np.array(Y), pd.Categorical(GRADES, ORDER, ordered=True)])
def test_a_table_with_its_totals(name, outcome):
    table = pd.crosstab(outcome, np.array(X), margins=True)
    with pytest.raises(ag.InputError, match="drop the totals"):
        TABLES[name](table, outcome="rows")
    found = TABLES[name](pd.crosstab(outcome, np.array(X)), outcome="rows")
    assert found.estimate == getattr(ag, name)(X, Y).estimate


def test_indicators_whose_names_read_alike():
    with pytest.raises(ag.InputError, match="the names 1 and '1'"):
        ag.compare_paired({1: X, "1": Y}, Y)


def test_a_data_frame_along_the_wrong_axis():
    frame = pd.DataFrame({"a": X, "b": Y})
    with pytest.raises(ag.InputError, match="pass axis=0"):
        ag.pk(frame, frame["b"])


@pytest.mark.parametrize("empty", [pl.Series([None] * 6, dtype=pl.String), [""] * 6])
def test_a_column_of_text_without_any(empty):
    with pytest.raises(ag.InputError, match="outcome is missing at row 0"):
        ag.pk(X, empty)


@each_on_columns
def test_a_stray_level_is_found(call):
    for outcome, levels in (
        ([*GRADES[:4], "Mild", "severe"], ORDER),
        ([0, 0, 1, 1, 9, 2], [0, 1, 2]),
    ):
        with pytest.raises(ag.InputError, match="from row 4"):
            call(X, outcome, levels=levels)
