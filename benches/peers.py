"""Times the library beside its peers, and writes the figures of docs/performance.md."""

import compileall
import os
import platform
from functools import partial
from importlib.metadata import version
from pathlib import Path

import matplotlib.pyplot as plt
import workloads
from pages import DOCS, publish, table
from timing import best_times, duration

import agreement as ag

PAGE = "performance.md"


def times(ratio):
    return f"{ratio:,.0f}x" if ratio >= 100 else f"{ratio:.3g}x"


def verdict(is_met):
    return "met" if is_met else "**missed**"


def run_races():
    rows, bars = [], []
    for race in workloads.races():
        calls = [call for own in race.ours.values() for call in (own, partial(own, workers=1))]
        peer, *ours = best_times(race.peer, *calls)
        for measure, default, single in zip(race.ours, ours[::2], ours[1::2], strict=True):
            target = (
                f"{times(race.target)}, {verdict(peer / default >= race.target)}"
                if race.target
                else ""
            )
            timings = [
                duration(peer),
                duration(default),
                times(peer / default),
                times(peer / single),
            ]
            rows.append([race.workload, measure, race.peer_name, *timings, target])
            print(*rows[-1], sep="  ", flush=True)
        if race.target:
            bars.append(
                (
                    f"{race.workload}\n{race.peer_name}",
                    peer / max(ours[::2]),
                    peer / max(ours[1::2]),
                    race.target,
                )
            )
    heading = [
        "workload",
        "measure",
        "peer",
        "its time",
        "ours",
        "speed-up",
        "on one thread",
        "target",
    ]
    publish(PAGE, "peers", table(heading, rows))
    draw(*zip(*bars, strict=True))


def draw(names, default, single, targets):
    figure, ax = plt.subplots(figsize=(8, 5.6), layout="constrained")
    ax.axvline(1, color="0.6", linewidth=1)
    ax.hlines(names, 1, default, color="#9dbdda", zorder=1)
    ax.plot(default, names, "o", color="#1f5f9b", label="default threads")
    ax.plot(single, names, "o", color="#1f5f9b", markerfacecolor="white", label="one thread")
    ax.plot(targets, names, "|", color="#c0392b", markersize=14, label="target")
    for name, ratio in zip(names, default, strict=True):
        ax.annotate(
            times(ratio), (max(ratio, 1), name), (8, 0), textcoords="offset points", va="center"
        )
    ax.set(
        xscale="log", xlabel="Speed-up over the peer (the slower of P_K and BSA)", xlim=(0.3, 500)
    )
    ax.xaxis.set_major_formatter("{x:g}x")
    ax.tick_params(axis="y", labelsize=8.5)
    ax.invert_yaxis()
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False, loc="upper right")
    figure.savefig(DOCS / "performance.png", dpi=110)


def run_overheads():
    rows = []
    for item in workloads.overheads():
        ratios = []
        for measure in (ag.pk, ag.bsa):
            plain, other = best_times(partial(item.plain, measure), partial(item.call, measure))
            ratios.append(other / plain)
        target = f"{times(item.target)}, {verdict(max(ratios) <= item.target)}"
        rows.append([item.workload, *map(times, ratios), target])
    publish(PAGE, "options", table(["relative to the plain call", "P_K", "BSA", "at most"], rows))


def run_others():
    # As pip does when it installs.
    compileall.compile_dir(Path(ag.__file__).parent, quiet=1)
    runs = [[workloads.import_seconds(name) for name in ("numpy", "agreement")] for _ in range(15)]
    numpy, ours = map(min, zip(*runs, strict=True))
    overhead = workloads.simulation_overhead()

    def memory(rows, resamples):
        return max(workloads.extra_bytes_per_row(name, rows, resamples) for name in ("pk", "bsa"))

    plain = memory(10**7, 0)
    rows = [
        [
            "`import agreement`, against `import numpy`",
            f"{times(ours / numpy)} ({duration(ours)})",
            f"1.5x, {verdict(ours <= 1.5 * numpy)}",
        ],
        [
            "time that `simulate` adds to Wei's design",
            f"{overhead:.1%}",
            f"10%, {verdict(overhead < 0.1)}",
        ],
        [
            "extra memory, n = 10⁷, 5 levels",
            f"{plain:.1f} bytes a row",
            f"24, {verdict(plain <= 24)}",
        ],
        *(
            [
                f"extra memory, n = 10⁶, {count:,} resamples",
                f"{memory(10**6, count):.1f} bytes a row",
                "",
            ]
            for count in (100, 1000)
        ),
    ]
    publish(PAGE, "others", table(["", "measured", "at most"], rows))


def describe_machine():
    details = Path("/proc/cpuinfo").read_text()
    processor = details.split("model name")[-1].splitlines()[0].strip("\t :")
    vectors = " with AVX-512" if "avx512f" in details else ""
    packages = ("numpy", "scipy", "scors", "hyper-corr", "fast-cindex", "statsmodels", "pk4adi")
    versions = ", ".join(f"{name} {version(name)}" for name in packages)
    cores = len(os.sched_getaffinity(0))
    system = f"Linux, Python {platform.python_version()}"
    publish(PAGE, "machine", f"{cores} cores, {processor}{vectors}; {system}; {versions}.")


if __name__ == "__main__":
    run_races()
    run_overheads()
    run_others()
    describe_machine()
