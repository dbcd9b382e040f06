"""Times the library against its targets, and writes the figures of docs/performance.md.

Name groups of races.py or overheads.py to time only those, and write nothing:
``python benches/run.py short_datasets patients``.
"""

import compileall
import json
import os
import platform
import subprocess
import sys
import warnings
from functools import partial
from importlib.metadata import version
from pathlib import Path

import matplotlib.pyplot as plt
import overheads
import power_study
import process
import races
import raters
from pages import DOCS, publish, table
from timing import best_times, duration, sample

import agreement as ag

PAGE = "performance.md"
# NumPy's sort is held to the same instructions as we are.
WITH_AVX2 = {"AGREEMENT_SIMD": "avx2", "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR"}


def times(ratio):
    return f"{ratio:,.0f}x" if ratio >= 100 else f"{ratio:.3g}x"


def judge(what, found, target, is_met):
    """Targets are for the terminal, and stay out of the manual."""
    verdict = "" if target is None else f"{'met' if is_met else 'MISSED'} ({target})"
    print(f"{what:<74}{found:<52}{verdict}", file=sys.stderr, flush=True)


def run_races(groups):
    """Each race's names, the peer's time, and ours by measure on the default threads and on one."""
    for race in (race for group in groups for race in group()):
        calls = [call for own in race.ours.values() for call in (own, partial(own, workers=1))]
        peer, *ours = best_times(race.peer, *calls, seconds=0.5)
        found = ", ".join(f"{duration(own)} {times(peer / own)}" for own in ours[::2])
        is_met = peer / max(ours[::2]) >= (race.target or 0)
        judge(
            f"{race.workload}: {race.peer_name}",
            f"{duration(peer)}; {found}",
            race.target and times(race.target),
            is_met,
        )
        yield race.workload, race.peer_name, peer, ours[::2], ours[1::2]


def run_overheads(groups):
    for item in (item for group in groups for item in group()):
        ratios, spent = {}, []
        for measure in item.measures:
            plain, other = best_times(
                partial(item.plain, measure), partial(item.call, measure), seconds=0.5
            )
            ratios[measure] = other / plain
            spent.append(f"{duration(other)} {times(other / plain)}")
        judge(
            item.workload,
            ", ".join(spent),
            f"at most {times(item.target)}",
            max(ratios.values()) <= item.target,
        )
        yield [
            item.workload,
            *(times(ratios[own]) if own in ratios else "" for own in (ag.pk, ag.bsa)),
        ]


def publish_races():
    found = list(run_races(races.GROUPS))
    print("With AVX2:", file=sys.stderr)
    narrow = json.loads(
        subprocess.check_output([sys.executable, __file__, "--json"], env=os.environ | WITH_AVX2)
    )
    rows, bars = [], []
    for (workload, name, peer, default, single), (*_, narrow_peer, narrow_ours, _) in zip(
        found, narrow, strict=True
    ):
        ratios = peer / max(default), peer / max(single), narrow_peer / max(narrow_ours)
        rows.append(
            [workload, name, duration(peer), ", ".join(map(duration, default)), *map(times, ratios)]
        )
        if name != "numpy.sort" and ratios[0] < 1000:
            bars.append((f"{workload}\n{name}", *ratios))
    heading = ["workload", "peer", "its time", "P_K, BSA", "speed-up", "one thread", "AVX2"]
    publish(PAGE, "peers", table(heading, rows))
    draw(*zip(*bars, strict=True))


def draw(names, default, single, narrow):
    figure, ax = plt.subplots(figsize=(8, 6.4), layout="constrained")
    ax.axvline(1, color="0.6", linewidth=1)
    ax.hlines(names, 1, default, color="#9dbdda", zorder=1)
    ax.plot(default, names, "o", color="#1f5f9b", label="two threads, AVX-512")
    ax.plot(narrow, names, "|", color="#c0392b", markersize=12, label="two threads, AVX2")
    ax.plot(
        single, names, "o", color="#1f5f9b", markerfacecolor="white", label="one thread, AVX-512"
    )
    for name, *ratios in zip(names, default, single, narrow, strict=True):
        ax.annotate(
            times(ratios[0]),
            (max(*ratios, 1), name),
            (8, 0),
            textcoords="offset points",
            va="center",
        )
    ax.set(
        xscale="log", xlabel="Speed-up over the peer (the slower of P_K and BSA)", xlim=(0.7, 500)
    )
    ax.xaxis.set_major_formatter("{x:g}x")
    ax.tick_params(axis="y", labelsize=8.5)
    ax.invert_yaxis()
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False, loc="upper right")
    figure.savefig(DOCS / "performance.png", dpi=110)


def run_others():
    # As pip does when it installs.
    compileall.compile_dir(Path(ag.__file__).parent, quiet=1)
    runs = [[process.import_seconds(name) for name in ("numpy", "agreement")] for _ in range(15)]
    numpy, ours = map(min, zip(*runs, strict=True))
    overhead, (interval,) = (
        process.simulation_overhead(),
        best_times(ag.pk(*sample(20, 3)).confidence_interval),
    )
    drawing, _, study = power_study.times()
    random_raters = raters.cost()
    figures = [
        (
            "a power study with its draws and intervals, against NumPy only drawing its data",
            f"{times(study / drawing)} ({duration(study)})",
            "0.5x",
            study <= drawing / 2,
        ),
        ("five random raters, against fixed ones", times(random_raters), "3x", random_raters <= 3),
        (
            "`import agreement`, against `import numpy`",
            f"{times(ours / numpy)} ({duration(ours)})",
            "1.5x",
            ours <= 1.5 * numpy,
        ),
        ("time that `simulate` adds to Wei's design", f"{overhead:.1%}", "10%", overhead < 0.1),
        ("the default interval of one result", duration(interval), "12 µs", interval <= 12e-6),
    ]
    for name, call, most in (
        ("the plain call", "{}(x, y)", 24),
        ("16 resamples", "{}(x, y, n_resamples=16)", None),
        ("clusters", "{}(x, y, cluster=patient)", None),
        ("groups", "{}(x, y, by=patient)", None),
        ("weights", "{}(x, y, weights=weights)", None),
        ("within patients", "pk(x, y, strata=patient, cluster=patient)", None),
        ("`cut_points`", "cut_points(x, y)", None),
    ):
        used = max(
            process.extra_bytes_per_row(own, 10**7)
            for own in {call.format("pk"), call.format("bsa")}
        )
        figures.append(
            (
                f"extra memory at n = 10⁷, {name}",
                f"{used:.0f} bytes a row",
                most,
                used <= (most or 0),
            )
        )
    for figure in figures:
        judge(*figure)
    return [figure[:2] for figure in figures]


def describe_machine():
    details = Path("/proc/cpuinfo").read_text()
    processor = details.split("model name")[-1].splitlines()[0].strip("\t :")
    vectors = " with AVX-512" if "avx512f" in details else ""
    packages = (
        "numpy",
        "scipy",
        "scors",
        "hyper-corr",
        "fast-cindex",
        "polars",
        "pandas",
        "statsmodels",
        "pk4adi",
    )
    versions = ", ".join(f"{name} {version(name)}" for name in packages)
    cores = len(os.sched_getaffinity(0))
    system = f"Linux, Python {platform.python_version()}"
    publish(PAGE, "machine", f"{cores} cores, {processor}{vectors}; {system}; {versions}.")


if __name__ == "__main__":
    warnings.simplefilter("ignore", ag.UndefinedWarning)
    if "--json" in sys.argv:
        print(json.dumps(list(run_races(races.GROUPS))))
    elif len(sys.argv) > 1:
        list(run_races(group for group in races.GROUPS if group.__name__ in sys.argv))
        list(run_overheads(group for group in overheads.GROUPS if group.__name__ in sys.argv))
    else:
        publish_races()
        heading = ["against the plain call", "P_K", "BSA"]
        publish(PAGE, "options", table(heading, list(run_overheads(overheads.GROUPS))))
        publish(PAGE, "others", table(["", "measured"], run_others()))
        describe_machine()
