"""Tries the one optional library that an environment holds. `.ci/check-optional` runs this."""

import datetime
import importlib
import importlib.util
import io
import sys
from zoneinfo import ZoneInfo

import numpy as np

import agreement as ag

BACKENDS = ("pandas", "polars", "pyarrow")
ROWS = 6000
y = np.arange(ROWS) % 3
x = y + np.random.default_rng(0).normal(size=ROWS)
patient, group = np.arange(ROWS) // 6, np.arange(ROWS) // 3 % 2
NEW_YEAR = datetime.datetime(2027, 1, 1, tzinfo=ZoneInfo("Asia/Tokyo"))
LABELS = {
    "text": ["a", "b"],
    "flag": [False, True],
    "number": [1, 2],
    "day": [NEW_YEAR.date(), datetime.date(2027, 1, 2)],
    "moment": [NEW_YEAR, NEW_YEAR + datetime.timedelta(1)],
    "duration": [datetime.timedelta(1), datetime.timedelta(2)],
}


def try_backend(backend):
    library = importlib.import_module(backend)
    make = library.table if backend == "pyarrow" else library.DataFrame

    def values(frame, name):
        return frame[name].to_pylist() if backend == "pyarrow" else frame[name].to_list()

    columns = {name: [labels[at] for at in group] for name, labels in LABELS.items()}
    columns |= {
        "x": x,
        "y": y,
        "id": [f"P{at:04}" for at in patient],
        "hash": 2**63 + np.uint64(group),
    }
    data = make(
        {
            name: [*column[:-1], None] if name in LABELS else column
            for name, column in columns.items()
        }
    )
    expected = ag.pk(x[:-1], y[:-1], cluster=patient[:-1], by=group[:-1])
    for name, labels in LABELS.items():
        batch = ag.pk(data["x"], data["y"], cluster=data["id"], by=data[name], nan_policy="omit")
        frame = batch.to_frame(backend=backend)
        assert values(frame, "label") == labels, name
        assert values(frame, "se") == expected.se.tolist(), name
        assert (
            values(ag.compare(batch).differences.to_frame(backend=backend), "first") == labels[:1]
        )
    keys = make({name: columns[name] for name in ("moment", "hash")})
    frame = ag.compare_paired(make({"a": x}), y, by=keys).to_frame(backend=backend)
    assert values(frame, "hash") == [2**63, 2**63 + 1]
    assert values(frame, "moment")[0].date() == NEW_YEAR.date()
    study = ag.simulate(lambda rng, size: ag.pk(rng.random((size, 30)), y[:30]), 20, truth=0.5)
    assert len(study.to_frame(backend=backend)) == 1


def try_matplotlib():
    from agreement import plot

    for ax in (plot.levels(x, y, cuts=ag.cut_points(x, y)), plot.forest(ag.level_areas(x, y))):
        ax.figure.savefig(picture := io.BytesIO(), format="png")
        assert picture.getvalue().startswith(b"\x89PNG")


def main(libraries):
    optional = (*BACKENDS, "matplotlib", "narwhals")
    assert list(filter(importlib.util.find_spec, optional)) == libraries
    batch = ag.pk(x, y, cluster=[f"P{at}" for at in patient], by=group, n_resamples=9, rng=0)
    assert "P_K" in str(ag.compare(batch))
    assert batch.to_dict()["labels"] == [0, 1]
    for backend in BACKENDS:
        if backend in libraries:
            try_backend(backend)
            continue
        try:
            batch.to_frame(backend=backend)
        except ModuleNotFoundError as error:
            message = "".join(error.__notes__)
        else:
            message = ""
        assert f"install {backend}" in message
    if "matplotlib" in libraries:
        try_matplotlib()


if __name__ == "__main__":
    main(sys.argv[1:])
