"""A label of any type goes in through any container, and comes back as it was."""

import collections
import datetime
import enum
import json
import pickle
import uuid
from decimal import Decimal
from zoneinfo import ZoneInfo

import dateutil.tz
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from samples import X, Y, assert_close, each_on_columns, noisy

import agreement as ag

x, y = noisy(120, 2)
y = np.arange(120) % 2
TOKYO = ZoneInfo("Asia/Tokyo")
BACKENDS = ["pandas", "polars", "pyarrow"]
Grade = enum.Enum("Grade", ["NONE", "MILD", "SEVERE"])


def moments(zone=None):
    naive = st.datetimes(datetime.datetime(1980, 1, 1), datetime.datetime(2030, 1, 1))
    if zone is None:
        return naive.map(lambda time: time.replace(fold=0))
    # Python never takes an ambiguous time for equal to one of another zone.
    zoned = naive.map(lambda time: time.replace(tzinfo=datetime.UTC).astimezone(zone))
    return zoned.filter(lambda time: time == time.astimezone(datetime.UTC))


def offset(hours):
    return datetime.timezone(datetime.timedelta(hours=hours))


# Each kind's labels, its type in NumPy, and how to read one back from its JSON.
KINDS = {
    "text": (st.text("aéZ漢+\N{GRINNING FACE}", min_size=1, max_size=20), str, str),
    "bytes": (st.text("abc", min_size=1).map(str.encode), bytes, lambda text: text[2:-1].encode()),
    "booleans": (st.booleans(), bool, None),
    "integers": (st.integers(-(2**63), 2**63 - 1), np.int64, None),
    "small integers": (st.integers(0, 100), np.int8, None),
    "hashes": (st.integers(2**63, 2**64 - 1) | st.integers(0, 9), np.uint64, None),
    "floats": (st.floats(allow_nan=False, allow_infinity=False), float, None),
    "decimals": (st.decimals(-99, 99, places=2), None, Decimal),
    "dates": (
        st.dates(datetime.date(1900, 1, 1), datetime.date(2100, 1, 1)),
        None,
        datetime.date.fromisoformat,
    ),
    "moments": (moments(), "M8[us]", datetime.datetime.fromisoformat),
    **{
        f"moments in {zone}": (moments(zone), None, datetime.datetime.fromisoformat)
        for zone in (TOKYO, ZoneInfo("America/New_York"), datetime.UTC, offset(-3))
    },
    "times": (st.times().map(lambda time: time.replace(fold=0)), None, datetime.time.fromisoformat),
    "durations": (
        st.timedeltas(datetime.timedelta(-99), datetime.timedelta(99)),
        "m8[us]",
        pd.Timedelta,
    ),
    "UUIDs": (st.uuids(), None, uuid.UUID),
    "members": (st.sampled_from(Grade), None, lambda text: Grade[text.removeprefix("Grade.")]),
    "tuples": (st.tuples(st.sampled_from("AB"), st.integers(0, 9)), None, tuple),
}
ONLY_IN_PANDAS = ("UUIDs", "members", "tuples")


def objects(labels, _=None):
    return np.fromiter(labels, object)


def masked(labels, dtype):
    filler = next(label for label in labels if label is not None)
    values = np.array([filler if label is None else label for label in labels], dtype)
    return np.ma.masked_array(values, [label is None for label in labels])


def arrow(labels, dtype):
    return pa.array(labels, pa.from_numpy_dtype(dtype) if dtype in (np.uint64, np.int8) else None)


CONTAINERS = {
    "list": lambda labels, _: labels,
    "objects": objects,
    "pandas objects": lambda labels, _: pd.Series(objects(labels), dtype=object),
    "pandas categorical": lambda labels, _: pd.Categorical(pd.Index(objects(labels), object)),
}
TYPED_CONTAINERS = {
    "pandas": lambda labels, dtype: arrow(labels, dtype).to_pandas(integer_object_nulls=True),
    "pandas on arrow": lambda labels, dtype: pd.arrays.ArrowExtensionArray(arrow(labels, dtype)),
    "polars": lambda labels, dtype: pl.from_arrow(arrow(labels, dtype)),
    "arrow": arrow,
    "arrow chunked": lambda labels, dtype: pa.chunked_array(
        [arrow(labels, dtype)[:7], arrow(labels, dtype)[7:]]
    ),
    "arrow dictionary": lambda labels, dtype: arrow(labels, dtype).dictionary_encode(),
}
NUMPY_CONTAINERS = {
    "masked": masked,
    "NumPy's scalars": lambda labels, dtype: list(masked(labels, dtype)),
}


def containers_of(kind):
    typed = {} if kind in ONLY_IN_PANDAS else TYPED_CONTAINERS
    return CONTAINERS | typed | (NUMPY_CONTAINERS if KINDS[kind][1] else {})


def as_python(label):
    is_time = isinstance(label, (np.datetime64, np.timedelta64))
    return label.astype(f"{label.dtype.kind}8[us]").item() if is_time else label


def assert_same_labels(labels, expected):
    """They are equal, of one kind, and show the same time of day."""
    labels = list(map(as_python, labels))
    assert collections.Counter(labels) == collections.Counter(expected)
    for label in labels:
        original = expected[expected.index(label)]
        assert isinstance(label, type(original))
        assert isinstance(label, bool) == isinstance(original, bool)
        if isinstance(original, datetime.datetime):
            assert label.utcoffset() == original.utcoffset()


def column_of(frame, name):
    return frame[name].to_pylist() if isinstance(frame, pa.Table) else frame[name].to_list()


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=5, phases=[Phase.generate])
@given(data=st.data(), has_gap=st.booleans())
def test_a_label_comes_back_from_every_output(kind, data, has_gap):
    strategy, dtype, parse = KINDS[kind]
    labels = data.draw(st.lists(strategy, min_size=2, max_size=4, unique=True))
    codes = np.arange(120) // 2 % len(labels)
    rows = [labels[code] for code in codes[:-1]] + [None if has_gap else labels[codes[-1]]]
    for hold in containers_of(kind).values():
        batch = pickle.loads(pickle.dumps(ag.pk(x, y, by=hold(rows, dtype), nan_policy="omit")))
        assert_same_labels(list(groups := batch.split()), labels)
        assert list(map(as_python, batch.labels)) == list(map(as_python, groups))
        for label, group in groups.items():
            kept = [row == as_python(label) for row in rows]
            assert group == ag.pk(x[kept], y[kept])
        plain = json.loads(json.dumps(batch.to_dict()))["labels"]
        assert_same_labels(plain if parse is None else list(map(parse, plain)), labels)
        for backend in ["pandas"] if kind in ONLY_IN_PANDAS else BACKENDS:
            column = column_of(batch.to_frame(backend=backend), "label")
            assert_same_labels(column, labels)
            assert column == list(map(as_python, groups))
        clustered = ag.pk(x, y, cluster=hold(rows, dtype), nan_policy="omit")
        assert_same_labels(pd.Series(clustered.cluster_labels).tolist(), labels)


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=5, phases=[Phase.generate])
@given(data=st.data())
def test_compare_matches_a_label_from_any_two_containers(kind, data):
    strategy, dtype, _ = KINDS[kind]
    labels = data.draw(st.lists(strategy, min_size=2, max_size=6, unique=True))
    codes = np.arange(120) // 2 % len(labels)
    # The second result lacks a cluster, if one can be spared.
    rows, kept = [labels[code] for code in codes], (codes > 0) | (len(labels) < 3)
    part = [row for row, is_kept in zip(rows, kept, strict=True) if is_kept]

    def covariance(first, second):
        results = {1: ag.pk(x, y, cluster=first), 2: ag.pk(-x[kept], y[kept], cluster=second)}
        return ag.compare(results).covariance

    holders, expected = list(containers_of(kind).values()), covariance(codes, codes[kept])
    for first, second in zip(holders, data.draw(st.permutations(holders)), strict=True):
        assert_close(covariance(first(rows, dtype), second(part, dtype)), expected)


PATIENT = np.arange(120) // 6
DAY = pd.Series(pd.date_range("2027-01-01", periods=20).repeat(6))
IDS = pd.DataFrame({"site": PATIENT % 4, "id": PATIENT // 4})
INDEX = pd.MultiIndex.from_frame(IDS)
UUIDS = [uuid.UUID(int=int(at)) for at in PATIENT]
SAME_PATIENTS = {
    "moments and dates": (DAY, DAY.dt.date),
    "units": (DAY.dt.as_unit("s"), DAY.dt.as_unit("ns")),
    "NumPy's days": (DAY.to_numpy("M8[D]"), list(DAY)),
    "zones": (DAY.dt.tz_localize(TOKYO), pl.Series(DAY.dt.tz_localize(TOKYO).dt.tz_convert("UTC"))),
    "durations": (DAY - DAY[0], [datetime.timedelta(int(at)) for at in PATIENT]),
    "whole floats": (PATIENT.astype(np.float32), PATIENT.astype(np.uint8)),
    "signed and unsigned": (PATIENT + 2**62, PATIENT.astype(np.uint64) + 2**62),
    "a frame and tuples": (IDS, list(IDS.itertuples(index=False))),
    "times in a key": (IDS.assign(id=DAY), IDS.assign(id=DAY.dt.date)),
}
UNMATCHED = {
    "keys in another order": (IDS, IDS[["id", "site"]], "columns in one order"),
    "Series in another order": ([IDS.site, IDS.id], [IDS.id, IDS.site], "columns in one order"),
    "levels in another order": (INDEX, INDEX.swaplevel(), "columns in one order"),
    "a part of the key": (IDS, PATIENT, "one type"),
    "a key as text": (IDS, IDS.astype({"id": str}), "one type"),
    "float32": (PATIENT / 10, np.float32(PATIENT / 10), "with numbers but .* float32"),
    "float32 in a key": (IDS / 10, (IDS / 10).astype("float32"), "float32"),
    "float32 with nulls": (PATIENT / 10, pd.array(PATIENT / 10, "Float32"), "float32"),
    "rounded integers": (PATIENT * 4 + 2**24 + 1, np.float32(PATIENT * 4 + 2**24 + 1), "float32"),
    "decimals": (PATIENT / 10, [Decimal(int(at)) / 10 for at in PATIENT], "Decimal"),
    "a zone and none": (DAY, DAY.dt.tz_localize(TOKYO), "times in a zone"),
    "dates as text": (DAY, DAY.astype(str), "times but .* text"),
    "periods": (DAY, DAY.dt.to_period("D"), "Period"),
    "bytes": (PATIENT.astype(str), PATIENT.astype(bytes), "bytes"),
    "UUIDs as text": (UUIDS, list(map(str, UUIDS)), "UUID"),
    "numbers as text": (PATIENT * 1.0, [f"{at:03}" for at in PATIENT], "both 0.0 .* and '000'"),
    "case": ([f"p{at}" for at in PATIENT], [f"P{at}" for at in PATIENT], "one subject"),
    "spaces": ([f"P{at}" for at in PATIENT], [f"P{at} " for at in PATIENT], "strip the spaces"),
}  # fmt: skip


def difference(first, second):
    results = {"a": ag.pk(x, y, cluster=first), "b": ag.pk(x.round(), y, cluster=second)}
    return ag.compare(results).differences["a", "b"]


@pytest.mark.parametrize("case", SAME_PATIENTS)
def test_the_same_patients_in_another_type(case):
    matched = difference(*SAME_PATIENTS[case])
    assert matched.n_clusters == 20
    assert_close(matched.se, difference(PATIENT, PATIENT).se)
    with pytest.warns(UserWarning, match="share 20 cluster labels"):
        ag.compare_independent(*(ag.pk(x, y, cluster=ids) for ids in SAME_PATIENTS[case]))


@pytest.mark.parametrize("case", UNMATCHED)
def test_labels_that_cannot_be_matched_are_refused(case):
    first, second, message = UNMATCHED[case]
    with pytest.raises(ag.InputError, match=message):
        difference(first, second)


def test_numbers_and_other_text_are_different_patients():
    assert difference(PATIENT, [f"P{at}" for at in PATIENT]).n_clusters == 40


NEW_YEAR = pd.Series(pd.to_datetime(["2027-01-01", "2027-01-02"]).repeat(60).tz_localize(TOKYO))


@pytest.mark.parametrize("hold", [list, pd.Series, pd.Index, pl.Series, pa.array])
def test_midnight_in_tokyo_stays_the_first_of_january(hold):
    batch = ag.pk(x, y, by=hold(NEW_YEAR))
    outputs = [batch, batch.to_dict(), ag.compare(batch), ag.level_areas(x, hold(NEW_YEAR))]
    outputs += [
        column_of(batch.to_frame(backend=backend), "label")[0].date() for backend in BACKENDS
    ]
    assert all("2027-01-01" in str(output) and "12-31" not in str(output) for output in outputs)
    assert batch.split()[NEW_YEAR[0]].n == 60


@pytest.mark.parametrize("hold", [list, pd.Series, pl.Series, pa.array])
def test_the_hour_that_a_clock_shows_twice(hold):
    start = datetime.datetime(2027, 10, 30, 23, tzinfo=datetime.UTC)
    hours = [
        (start + datetime.timedelta(hours=int(at))).astimezone(ZoneInfo("Europe/Berlin"))
        for at in PATIENT % 4
    ]
    assert ag.pk(x, y, cluster=hold(hours)).se == ag.pk(x, y, cluster=PATIENT % 4).se
    assert (
        difference(hold(hours), [hour.astimezone(datetime.UTC) for hour in hours]).n_clusters == 4
    )


@pytest.mark.parametrize("hold", [pl.Series, pa.array])
def test_times_that_python_would_round_keep_their_zone_as_text(hold):
    labels = ag.pk(x, y, by=hold(NEW_YEAR + pd.Timedelta(1, "ns"))).labels
    assert labels[0].startswith("2027-01-01 00:00:00.000000001+09")


def test_float32_labels_print_as_they_were_written():
    for by in (
        np.float32([0.1, 0.2]).repeat(60),
        {"a": np.float32([0.1, 0.2]).repeat(60), "b": y * 0},
    ):
        assert str(ag.pk(x, y, by=by)).splitlines()[-1].split()[0].rstrip(",") == "0.2"


def test_periods_stay_periods_in_pandas():
    months = pd.Series(pd.period_range("2027-01", periods=2, freq="M").repeat(60), name="month")
    assert ag.pk(x, y, by=months).to_frame()["month"].dtype == months.dtype


@pytest.mark.parametrize("zone", [offset(5.5), dateutil.tz.tzoffset(None, 19800)])
def test_an_offset_for_which_polars_has_no_zone(zone):
    batch = ag.pk(x, y, by=NEW_YEAR.dt.tz_localize(None).dt.tz_localize(zone))
    for backend in BACKENDS:
        label = column_of(batch.to_frame(backend=backend), "label")[0]
        assert str(label) == "2027-01-01 00:00:00+05:30"


@each_on_columns
@pytest.mark.parametrize("zone", [None, TOKYO])
@pytest.mark.parametrize("hold", [list, pd.Series, pl.Series, pa.array])
def test_levels_that_are_times(call, zone, hold):
    days = [datetime.datetime(2027, 1, day, tzinfo=zone) for day in (3, 1, 2)]
    outcome = hold(pd.Series([days[level] for level in Y]).dt.as_unit("ns"))
    kinds = [days, pd.Series(days), *([] if zone else [[day.date() for day in days]])]
    for levels in kinds:
        assert call(X, outcome, levels=levels) == call(X, Y)
    with pytest.raises(ag.InputError, match="lacks"):
        call(X, outcome, levels=days[:2])


@each_on_columns
def test_members_of_an_enum(call):
    grades = [list(Grade)[level] for level in Y]
    for levels in (Grade, list(Grade)):
        assert call(X, grades, levels=levels) == call(X, Y)
        assert call(X, grades, levels=levels).levels.tolist() == list(Grade)
    with pytest.raises(ag.InputError, match="pass levels="):
        call(X, grades)


@pytest.mark.parametrize("hold", [list, pd.array, pl.Series, pa.array])
def test_a_boolean_outcome_keeps_its_type(hold):
    result = ag.pk([*x, 0], hold([*map(bool, y), None]), nan_policy="omit")
    assert repr(result.to_dict()["levels"]) == "[False, True]"


KEYS = pl.DataFrame(
    {
        "site": pl.Series(["north", "south"] * 60).sort(),
        "arm": pl.Series(["placebo", "drug"], dtype=pl.Enum(["placebo", "unused", "drug"]))[
            PATIENT % 2
        ],
        "ward": pl.Series(["a", "b"], dtype=pl.Categorical)[PATIENT % 2],
        "visit": pl.Series(PATIENT % 2, dtype=pl.Int8),
        "dose": pl.Series(PATIENT % 2 / 10, dtype=pl.Float32),
        "treated": PATIENT % 2 > 0,
        "day": pl.Series(PATIENT % 2).cast(pl.Date),
        "seen": pl.Series(PATIENT % 2).cast(pl.Datetime("ms", "Asia/Tokyo")),
        "sampled": pl.Series(PATIENT % 2).cast(pl.Datetime("ns")),
        "delay": pl.Series(PATIENT % 2).cast(pl.Duration("ms")),
    }
)


@pytest.mark.parametrize("backend", BACKENDS)
def test_each_key_is_a_column_of_its_name_and_type(backend):
    keys = {"pandas": KEYS.to_pandas(), "polars": KEYS, "pyarrow": KEYS.to_arrow()}[backend]
    batch, paired = ag.pk(x, y, by=keys), ag.compare_paired({"a": x, "b": -x}, y, by=keys)
    sources = [batch, paired, paired.differences, paired.differences["a", "b"], batch[::-1]]
    for source in [*sources, ag.compare_independent(batch, batch)]:
        frame = source.to_frame(backend=backend)
        frame = pl.DataFrame(frame[KEYS.columns] if backend == "pandas" else frame)
        frame = frame.select(KEYS.columns).cast({"ward": pl.Categorical, "arm": KEYS["arm"].dtype})
        original = pl.DataFrame(keys).cast({"arm": KEYS["arm"].dtype}).unique()
        assert frame.schema == original.schema
        assert len(frame.join(original, on=KEYS.columns)) == len(frame) >= 4
    frame = batch.to_frame(backend=backend)
    if backend != "pyarrow":
        assert [frame[name].dtype for name in KEYS.columns] == list(keys.dtypes)
    for site, visit, n in zip(
        *(column_of(frame, at) for at in ("site", "visit", "n")), strict=True
    ):
        assert n == len(KEYS.filter(site=site, visit=visit))


@pytest.mark.parametrize(
    ("by", "names"),
    [
        (IDS.site, ["label", "site"]),
        (INDEX, ["label", "site", "id"]),
        ([IDS.site, PATIENT % 2], ["label", "site"]),
        ({"site": PATIENT % 4, "sex": PATIENT % 2}, ["label", "site", "sex"]),
        (pd.DataFrame({"status": IDS.site, "label": 1}), ["label", "status_key", "label_key"]),
        (IDS.site.rename("label"), ["label"]),
        (pl.Series(PATIENT % 4), ["label"]),
    ],
)
def test_the_names_of_key_columns(by, names):
    assert list(ag.pk(x, y, by=by).to_frame())[:-9] == names
