"""Numbers in every type and layout, missing values, and malformed input, in every function."""

import array
import collections
import tracemalloc
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from samples import TABLES, X, Y, assert_close, each_measure, each_on_columns, noisy

import agreement as ag


def packed(values):
    records = np.zeros(values.shape, [("flag", "u1"), ("value", values.dtype)])
    records["value"] = values
    return records["value"]


def unaligned(values):
    return np.frombuffer(b"." + values.tobytes(), values.dtype, offset=1).reshape(values.shape)


LAYOUTS = {
    "strided": lambda v: v.repeat(3, axis=-1)[..., ::3],
    "reversed": lambda v: np.flip(np.flip(v).copy()),
    "Fortran": np.asfortranarray,
    "big-endian": lambda v: v.astype(v.dtype.newbyteorder(">")),
    "unaligned": unaligned,
    "read-only": lambda v: np.broadcast_to(v, v.shape),
    "packed record": packed,
    "masked, without a mask": np.ma.masked_array,
    "objects": lambda v: v.astype(object),
    "lists": np.ndarray.tolist,
    "list of arrays": list,
    **{
        np.dtype(code).name + code: lambda v, code=code: v.astype(code) for code in "bBhHiIlLqQefdg"
    },
}
COLUMNS = {
    "tuple": tuple,
    "deque": collections.deque,
    "array.array": lambda v: array.array("d", v),
    "fractions": lambda v: list(map(Fraction, v)),
    "decimals": lambda v: list(map(Decimal, v)),
    "pandas": pd.Series,
    "pandas index": pd.Index,
    "pandas bare nullable": pd.array,
    **{
        f"pandas {kind}": lambda v, kind=kind: pd.Series(v, dtype=kind)
        for kind in ("Int64", "UInt8", "Float32", "object", "int32[pyarrow]", "Sparse[int]")
    },
    **{
        f"polars {kind}": lambda v, kind=kind: pl.Series(v).cast(kind)
        for kind in (pl.Int64, pl.UInt8, pl.Float32, pl.Int128, pl.Decimal(10, 2))
    },
    "polars chunked": lambda v: pl.concat([pl.Series(v[:2]), pl.Series(v[2:])], rechunk=False),
    "arrow": pa.array,
    "arrow sliced": lambda v: pa.array([9, *v])[1:],
    "arrow chunked": lambda v: pa.chunked_array([v[:2], v[2:]]),
}


@each_on_columns
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_or_dtype_equals_the_plain_copy(call, layout):
    x, y = noisy((3, 40))
    columns = (3 * x + 20).astype(int), y, np.broadcast_to(np.arange(40) % 7, (3, 40)).copy()
    x, y, cluster = map(LAYOUTS[layout], columns)
    assert call(x, y, cluster=cluster) == call(*columns[:2], cluster=columns[2])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_of_counts(layout):
    counts, lay = np.arange(1, 13).reshape(3, 4), LAYOUTS[layout]
    for measure in TABLES.values():
        assert measure(lay(counts), outcome="rows") == measure(counts, outcome="rows")
    assert ag.free_response_kappa(lay(counts), 2, lay(counts)) == ag.free_response_kappa(
        counts, 2, counts
    )
    flags = counts % 2, counts % 3 % 2
    assert ag.free_response_kappa_findings(*map(lay, flags)) == ag.free_response_kappa_findings(
        *flags
    )


@each_on_columns
@pytest.mark.parametrize("holder", COLUMNS)
def test_a_column_equals_its_values(call, holder):
    hold, cluster = COLUMNS[holder], [0, 1, 2, 0, 1, 2]
    assert call(hold(X), hold(Y), cluster=hold(cluster)) == call(X, Y, cluster=cluster)
    assert ag.free_response_kappa(hold(X), hold(Y), 1) == ag.free_response_kappa(X, Y, 1)


@pytest.mark.parametrize("hold", [np.array, list, pd.Series, pd.array, pl.Series, pa.array])
def test_booleans(hold):
    first, second = [True, False, True, True, False, False], [True, False, False, True, True, False]
    numbers = np.array([first, second], int)
    assert ag.pk(hold(first), hold(second)) == ag.pk(*numbers)
    assert ag.free_response_kappa_findings(
        hold(first), hold(second)
    ) == ag.free_response_kappa_findings(*numbers)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_data_frame_is_a_batch(frame):
    columns = {"whole": X, "half": [value / 2 for value in X[::-1]]}
    assert ag.pk(frame(columns), Y, axis=0) == ag.pk(list(columns.values()), Y)


def test_columns_named_nan():
    with pytest.raises(ag.InputError, match="columns of the same name; rename them"):
        ag.pk(pd.DataFrame(np.c_[X, Y], columns=[np.nan, np.nan]), Y, axis=0)
    frame = pd.DataFrame({np.nan: X, "half": np.divide(X, 2)})
    assert ag.pk(frame, Y, axis=0) == ag.pk([X, X], Y)
    assert ag.pk(X, Y, cluster=frame).n_clusters == 6


def test_example_a_in_both_directions():
    assert_close([ag.pk(X, Y).estimate, ag.pk(X, Y).se], [5 / 6, 0.1317615692], 1e-10)
    assert_close([ag.bsa(X, Y).estimate, ag.bsa(X, Y).se], [0.75, 0.2282177323], 1e-10)
    assert ag.pk(np.negative(X), Y).estimate == 1 / 6
    assert ag.pk(np.negative(X), Y, direction="decreasing").estimate == 5 / 6


@each_on_columns
def test_large_counts_do_not_overflow(call):
    halves = np.repeat([0, 1], 70_000)
    assert call(halves, halves).estimate == 1
    assert ag.pk(np.arange(10**5), np.arange(10**5)).estimate == 1


NEIGHBOURS = {
    "tiny": [0, 1e-300],
    "subnormal": [0, 5e-324],
    "floats": [1.0, np.nextafter(1.0, 2)],
    "infinite": [np.finfo(float).max, np.inf],
    "int64": np.array([2**53, 2**53 + 1]),
    "lowest int64": np.array([-(2**63), 1 - 2**63]),
    "uint64": np.array([2**64 - 2, 2**64 - 1], np.uint64),
    "across uint64's top bit": np.array([2**63 - 1, 2**63], np.uint64),
    "long doubles": np.array([1, 1 + np.finfo(np.longdouble).eps], np.longdouble),
    "an integer among floats": [2.0**53, 2**53 + 1],
    "huge integers": [10**400, 10**400 + 1],
    "decimals": [Decimal("0.1"), Decimal("0.1000000000000000000001")],
}


@each_on_columns
@pytest.mark.parametrize("kind", NEIGHBOURS)
def test_close_values_are_not_merged(call, kind):
    pair, halves = NEIGHBOURS[kind], [0, 0, 1, 1]
    values = pair[halves] if isinstance(pair, np.ndarray) else [pair[at] for at in halves]
    assert call(values, halves).estimate == call(halves, values).estimate == 1
    assert call([1, 2, 3, 4], [0, 1, 0, 1], cluster=values).n_clusters == 2


@pytest.mark.parametrize(
    "hold",
    [
        list,
        lambda v: pd.array(v, "Int64"),
        pl.Series,
        pa.array,
        lambda v: np.ma.masked_equal([x or 0 for x in v], 0),
    ],
)
def test_large_integers_stay_apart_beside_a_missing_value(hold):
    x = hold([2**53, 2**53, None, 2**53 + 1, 2**53 + 1])
    assert ag.pk(x, [0, 0, 0, 1, 1], nan_policy="omit").estimate == 1


@each_on_columns
def test_signed_zeros_tie(call):
    assert call([-0.0, -0.0, 0.0, 0.0], [0, 0, 1, 1]) == call([7] * 4, [0, 0, 1, 1])
    assert call(X, [-0.0, 0.0, 1, 1, 2, 2]) == call(X, Y)


class Masked(np.ndarray):
    """Like astropy's, which is no `numpy.ma`."""


def masked_otherwise(values):
    array = np.array([-9 if x is None else x for x in values]).view(Masked)
    array.mask = np.array([x is None for x in values])
    return array


class Variable:
    """Like netCDF4's, which turns into a masked array."""

    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return GAPS["masked"](self.values)


GAPS = {
    "masked otherwise": masked_otherwise,
    "masked once read": Variable,
    "NaN": lambda v: np.array(v, float),
    "float32 NaN": lambda v: np.array(v, np.float32),
    "None": list,
    "masked": lambda v: np.ma.masked_equal([-9 if x is None else x for x in v], -9),
    "masked constant": lambda v: [np.ma.masked if x is None else x for x in v],
    "pd.NA": lambda v: [pd.NA if x is None else x for x in v],
    **{
        f"pandas {kind}": lambda v, kind=kind: pd.Series(v, dtype=kind)
        for kind in ("Int64", "Float64", "object", "int64[pyarrow]")
    },
    "pandas categorical": lambda v: pd.Categorical(v, ordered=True),
    "polars": pl.Series,
    "polars float": lambda v: pl.Series(v, dtype=pl.Float64),
    "arrow": pa.array,
}


@each_on_columns
@pytest.mark.parametrize("gap", GAPS)
@pytest.mark.parametrize("role", ["indicator", "outcome", "cluster"])
def test_missing_values_raise_or_are_omitted(call, gap, role):
    complete = {"indicator": X, "outcome": Y, "cluster": [0, 1, 2, 0, 1, 2]}
    longer = {
        key: [values[0], None if key == role else 1, *values[1:]]
        for key, values in complete.items()
    }
    x, y, cluster = (GAPS[gap](values) if key == role else values for key, values in longer.items())
    with pytest.raises(ag.InputError, match=f"{role}.* is missing at row 1.*nan_policy='omit'"):
        call(x, y, cluster=cluster)
    assert call(x, y, cluster=cluster, nan_policy="omit") == call(X, Y, cluster=complete["cluster"])


@pytest.mark.parametrize("gap", GAPS)
def test_missing_counts_findings_and_their_clusters(gap):
    column = GAPS[gap]([1, None, 0])
    for call, name in (
        (lambda: ag.free_response_kappa(1, column, 1), "only_second"),
        (lambda: ag.free_response_kappa_findings([1, 1, 0], column), "second"),
        (lambda: ag.free_response_kappa(*[[1, 2, 3]] * 3, cluster=column), "cluster"),
        (lambda: ag.pk_table([column, column], outcome="rows"), "counts"),
    ):
        with pytest.raises(ag.InputError, match=name):
            call()


@pytest.mark.filterwarnings("ignore::agreement.UndefinedWarning")
def test_omitting_leaves_three_rows_of_four():
    result = ag.pk([1, np.nan, 3, 4], [0, 0, 1, 1], nan_policy="omit")
    assert (result.estimate, result.n) == (1, 3)


@each_on_columns
@pytest.mark.parametrize("rows", [40, 40_000])
def test_omitting_is_per_dataset(call, rows):
    x, y = noisy((3, rows))
    x[np.random.default_rng(0).random(x.shape) < [[0.2], [0], [0.1]]] = np.nan
    batch = call(list(np.ma.masked_invalid(x)), y, nan_policy="omit", pseudovalues=True)
    for at, kept in enumerate(~np.isnan(x)):
        single = call(x[at, kept], y[at, kept], pseudovalues=True)
        assert (batch.n[at], batch.se[at]) == (kept.sum(), single.se)
        np.testing.assert_array_equal(batch.pseudovalues[at, kept], single.pseudovalues)
        assert np.isnan(batch.pseudovalues[at, ~kept]).all()


@each_on_columns
@pytest.mark.parametrize("cluster", [None, Y])
def test_nothing_left_after_omitting(call, cluster):
    with pytest.raises(ag.UndefinedError):
        call([np.nan] * 6, Y, cluster=cluster, nan_policy="omit", n_resamples=3, pseudovalues=True)


@each_on_columns
@pytest.mark.parametrize(
    ("x", "y", "options", "message"),
    [
        (np.c_[X], Y, {}, "outcome has 6 rows but indicator.* has 1.*column vector"),
        (X, np.c_[Y], {}, "outcome has 1 rows"),
        (np.c_[X], np.c_[Y], {}, "has 1 rows.*column vector"),
        (X, Y[:5], {}, "outcome has 5 rows"),
        (X, Y, {"cluster": [1]}, "cluster has 1 rows"),
        ([], [], {}, "has 0 rows"),
        (1, 1, {}, "single value"),
        ([X, X], [Y, Y, Y], {}, "do not broadcast"),
        ([X, X[:5]], Y, {}, "same length"),
        (np.array(X) * 1j, Y, {}, "complex"),
        (X, Y, {"axis": 1}, "axis is 1"),
        (X, Y, {"direction": "auto"}, "direction is 'auto'"),
        (X, Y, {"nan_policy": "propagate"}, "nan_policy is 'propagate'"),
        (X, Y, {"workers": 0}, "workers is 0"),
        (X, Y, {"n_resamples": -1}, "n_resamples is -1"),
        (X, Y, {"n_resamples": 9, "rng": -1}, "rng is -1"),
    ],
)
def test_malformed_columns_and_options(call, x, y, options, message):
    with pytest.raises(ag.InputError, match=message):
        call(x, y, **options)


@each_on_columns
@pytest.mark.parametrize(
    "options",
    [
        {"axis": 0.0},
        {"workers": "2"},
        {"n_resamples": True},
        {"pseudovalues": "no"},
        {"cluster": "patient"},
        {"levels": {0, 1, 2}},
    ],
    ids=str,
)
def test_options_of_the_wrong_type(call, options):
    with pytest.raises(TypeError, match=next(iter(options))):
        call(X, Y, **options)


@each_measure
@pytest.mark.parametrize(
    ("count", "shown"),
    [
        (3.5, "3.5"),
        (-1, "-1"),
        (np.nan, "a missing value"),
        (np.inf, "inf"),
        (2**70, str(2**70)),
        ("3", "'3'"),
    ],
)
def test_bad_counts(name, count, shown):
    assert TABLES[name]([[3.0, 1], [1, 2]], outcome="rows") == TABLES[name](
        [[3, 1], [1, 2]], outcome="rows"
    )
    with pytest.raises(ag.InputError, match=f"counts holds .*{shown}"):
        TABLES[name]([[count, 1], [1, 2]], outcome="rows")
    with pytest.raises(ag.InputError, match=f"both holds .*{shown}"):
        ag.free_response_kappa(1, 2, [count])
    with pytest.raises(ag.InputError, match=f"double_negatives holds .*{shown}"):
        ag.free_response_kappa(1.0, 2, 3).cohen_kappa([count])
    with pytest.raises(ag.InputError, match=f"first (holds .*{shown}|is missing)"):
        ag.free_response_kappa_findings([count, 1], [1, 1])


def huge(value, *shape):
    return np.broadcast_to(value, shape)


@pytest.mark.parametrize(
    "call",
    [
        lambda: ag.pk(huge(1.0, 2**31), huge(1, 2**31)),
        lambda: ag.bsa(
            huge(np.float16(1), 10**12), huge("a", 10**12), levels=["a"], cluster=huge(1, 10**12)
        ),
        lambda: ag.compare_paired({"a": huge(True, 5, 2**40)}, huge(1, 2**40)),
        lambda: ag.pk(X, Y, n_resamples=10**12),
        lambda: ag.bsa(huge(X, 10**6, 6), Y, n_resamples=501),
        lambda: ag.pk_table(huge(1, 10**6, 10**6), outcome="rows"),
        lambda: ag.pk_table(huge(1, 10**9, 2, 2), outcome="rows", n_resamples=1),
        lambda: ag.bsa_table([[2**30, 1], [1, 2**30]], outcome="rows"),
        lambda: ag.free_response_kappa(2**53 + 1, 0, 1),
        lambda: ag.free_response_kappa([2**53, 1], [0, 0], [1, 1], cluster=[0, 1]),
        lambda: ag.free_response_kappa(1, 1, 1, n_resamples=10**12),
        lambda: ag.free_response_kappa(10**14, 1, 1, n_resamples=9),
        lambda: ag.free_response_kappa_findings(huge(1, 2**40), huge(1, 2**40)),
    ],
)
def test_sizes_past_the_limits_are_refused_before_any_allocation(call):
    tracemalloc.start()
    try:
        with pytest.raises(ag.InputError):
            call()
        assert tracemalloc.get_traced_memory()[1] < 10**6
    finally:
        tracemalloc.stop()


@each_on_columns
def test_plain_input_is_neither_copied_nor_changed_nor_kept(call):
    x, y = noisy((50, 20_000))[0], noisy(20_000)[1]
    before = x.copy()
    tracemalloc.start()
    result = call(x, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < y.nbytes / 2
    np.testing.assert_array_equal(x, before)
    x[:] = 0
    assert result == call(before, y)


def test_constant_views_of_one_array():
    value = np.ones(1)
    assert ag.pk(huge(value, 6), Y, cluster=X).estimate == 0.5
    with pytest.raises(ag.UndefinedError):
        ag.pk(huge(value, 2, 6)[0], huge(value, 6))
    assert (
        ag.free_response_kappa(huge(value, 2, 3), huge(value, 3), value).estimate.tolist()
        == [[0.5] * 3] * 2
    )


def test_one_buffer_seen_as_two_types():
    buffer = np.zeros(4, np.int64)
    pair = {"wide": huge(buffer[:1], 6), "narrow": huge(buffer.view(np.int32)[1:2], 6)}
    assert ag.compare_paired(pair, Y).differences["wide", "narrow"].estimate == 0


def test_a_container_is_not_masked_by_whatever_it_calls_mask():
    class Gridded:
        """Like xarray's, whose coordinates are attributes."""

        mask, name = np.ones(6, bool), pd.Series(["no name"])

        def __array__(self, dtype=None, copy=None):
            return np.array(Y)

    assert ag.pk(X, Gridded(), by=Variable([0] * 6))[0] == ag.pk(X, Y)
    assert ag.pk(X, [0, 1] * 3, cluster=Gridded()) == ag.pk(X, [0, 1] * 3, cluster=Y)
