"""Times the library against its targets, and writes the figures of docs/performance.md.

Name `short_batches`, `memory` or groups of races.py, overheads.py or tasks.py to time only those,
and write nothing: ``python benches/run.py short_batches patients``.
"""

import json
import subprocess
import sys
import warnings
from functools import partial

import machine
import overheads
import races
import short_batches
import speed_pages
import tasks
from timing import Prepared, best_times, duration, times

import agreement as ag

# For each call that takes turns.
SECONDS = 0.15


def judge(what, found, target, is_met):
    """Targets are for the terminal, and stay out of the manual."""
    verdict = "" if target is None else f"{'met' if is_met else 'MISSED'} ({target})"
    print(f"{what:<78}{found:<52}{verdict}", file=sys.stderr, flush=True)


def run_race(race):
    """The peer's time, and ours by measure on the default threads and on one."""
    calls = [call for own in race.ours.values() for call in (own, partial(own, workers=1))]
    peer, *ours = best_times(race.peer, *calls, seconds=SECONDS)
    found = ", ".join(f"{duration(own)} {times(peer / own)}" for own in ours[::2])
    judge(
        f"{race.workload}: {race.peer_name}",
        f"{duration(peer)}; {found}",
        race.target and times(race.target),
        peer / max(ours[::2]) >= (race.target or 0),
    )
    names = {"workload": race.workload, "peer_name": race.peer_name, "headline": race.headline}
    return names | {"peer": peer, "default": ours[::2], "single": ours[1::2]}


def run_ratios(what, pairs, most):
    """The cost of the second call of each pair, in units of the first."""
    spent = [best_times(*pair, seconds=SECONDS) for pair in pairs]
    ratios = [ours / yardstick for yardstick, ours in spent]
    found = ", ".join(f"{duration(ours)} {times(ours / yardstick)}" for yardstick, ours in spent)
    judge(what, found, most and f"at most {times(most)}", max(ratios) <= (most or 0))
    return "/".join(map(times, ratios))


def run_overhead(item):
    def timed(measure):
        if item.prepare:
            return Prepared(partial(item.prepare, measure), item.call)
        return partial(item.call, measure)

    pairs = [(partial(item.plain, measure), timed(measure)) for measure in item.measures]
    return item.workload, run_ratios(item.workload, pairs, item.target)


def run_short_batches():
    found = {}
    for rows in sorted(short_batches.LENGTHS + short_batches.PLAIN_LENGTHS):
        for name, sort, call, most in short_batches.designs(rows):
            what = f"datasets of {rows}, {name}: numpy.sort"
            found.setdefault(name, {})[rows] = run_ratios(what, [(sort, call)], most)
    return found


def run_figure(figure):
    judge(*figure)
    return figure.what, figure.found


def run(is_wanted):
    def items(*groups):
        return (item for group in groups if is_wanted(group.__name__) for item in group())

    warnings.simplefilter("ignore", ag.UndefinedWarning)
    return {
        "races": list(map(run_race, items(*races.GROUPS))),
        "short_batches": run_short_batches() if is_wanted("short_batches") else {},
        "options": dict(map(run_overhead, items(*overheads.GROUPS))),
        "others": dict(map(run_figure, items(*tasks.GROUPS))),
        "memory": dict(map(run_figure, items(tasks.memory))),
    }


def run_with(name, environment):
    """Instructions are chosen once in a process, so each set needs its own."""
    print(f"With {name}:", file=sys.stderr)
    command = [sys.executable, __file__, "--json"]
    return json.loads(subprocess.check_output(command, env=environment))


if __name__ == "__main__":
    if "--json" in sys.argv:
        print(json.dumps(run(lambda _: True)))
    elif len(sys.argv) > 1:
        if not any(run(lambda name: name in sys.argv).values()):
            sys.exit(__doc__)
    else:
        sets = machine.instruction_sets()
        speed_pages.write({name: run_with(name, own) for name, own in sets.items()})
