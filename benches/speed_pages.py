"""Writes the timings into docs/performance.md, its chart and the README.

`runs` holds what run.py measured with each instruction set, by name and widest first.
"""

import machine
import matplotlib.pyplot as plt
from pages import DOCS, publish, table
from short_batches import LENGTHS
from timing import duration, times

PAGE = "performance.md"


def write(runs):
    write_races({name: run["races"] for name, run in runs.items()})
    batches = [run["short_batches"] for run in runs.values()]
    rows = [
        [design, *("/".join(own[design][str(rows)] for own in batches) for rows in LENGTHS)]
        for design in batches[0]
    ]
    publish(PAGE, "batches", table([f"rows a dataset, {'/'.join(runs)}", *map(str, LENGTHS)], rows))
    publish(PAGE, "options", side_by_side(runs, "options", "P_K/BSA"))
    publish(PAGE, "others", side_by_side(runs, "others", "task"))
    widest = next(iter(runs.values()))
    publish(PAGE, "memory", table(list(widest["memory"]), [widest["memory"].values()]))
    publish(PAGE, "machine", machine.describe())


def side_by_side(runs, part, corner):
    columns = [run[part] for run in runs.values()]
    return table([corner, *runs], [[what, *(own[what] for own in columns)] for what in columns[0]])


def speed_up(race, threads="default"):
    return race["peer"] / max(race[threads])


def write_races(runs):
    widest, races = next(iter(runs.items()))
    speed_ups = {f"speed-up, {name}": list(map(speed_up, own)) for name, own in runs.items()}
    speed_ups[f"one thread, {widest}"] = [speed_up(race, "single") for race in races]
    rows = [
        [
            race["workload"],
            race["peer_name"],
            duration(race["peer"]),
            ", ".join(map(duration, race["default"])),
            *map(times, ratios),
        ]
        for race, *ratios in zip(races, *speed_ups.values(), strict=True)
    ]
    publish(PAGE, "peers", table(["workload", "peer", "its time", "P_K, BSA", *speed_ups], rows))
    headlines = [
        [race["headline"], duration(max(race["default"])), times(speed_up(race))]
        for race in races
        if race["headline"]
    ]
    heading = ["workload", f"time, {widest}", "speed-up over the fastest package found"]
    publish("../README.md", "speed", table(heading, headlines))
    shown = [
        at
        for at, race in enumerate(races)
        if race["peer_name"] != "numpy.sort" and speed_up(race) < 1000
    ]
    draw(
        [f"{races[at]['workload']}\n{races[at]['peer_name']}" for at in shown],
        {label: [ratios[at] for at in shown] for label, ratios in speed_ups.items()},
    )


def draw(names, speed_ups):
    figure, ax = plt.subplots(figsize=(8, 1 + 0.4 * len(names)), layout="constrained")
    default, *narrower, single = speed_ups
    ax.axvline(1, color="0.6", linewidth=1)
    ax.hlines(names, 1, speed_ups[default], color="#9dbdda", zorder=1)
    ax.plot(speed_ups[default], names, "o", color="#1f5f9b", label=default)
    for label in narrower:
        ax.plot(speed_ups[label], names, "|", color="#c0392b", markersize=12, label=label)
    ax.plot(speed_ups[single], names, "o", color="#1f5f9b", markerfacecolor="white", label=single)
    for name, *ratios in zip(names, *speed_ups.values(), strict=True):
        place = max(*ratios, 1), name
        ax.annotate(times(ratios[0]), place, (8, 0), textcoords="offset points", va="center")
    ax.set(xscale="log", xlabel="Speed-up over the peer (the slower of P_K and BSA)")
    ax.set_xlim(right=2.5 * max(speed_ups[default]))
    ax.xaxis.set_major_formatter("{x:g}x")
    ax.tick_params(axis="y", labelsize=8.5)
    ax.invert_yaxis()
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False, loc="upper right")
    figure.savefig(DOCS / "performance.png", dpi=110)
