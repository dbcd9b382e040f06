"""Calls whose results are recorded from each release, and the figures that are kept of them.

With the latest release installed, ``python tests/recorded/calls.py`` writes that release's file.
"""

import contextlib
import dataclasses
import pickle
import warnings
from functools import partial
from pathlib import Path

import numpy as np

import agreement as ag

METHODS = [
    "logit",
    "t",
    "t-adjusted",
    "fisher-z",
    "fisher-z-normal",
    "agresti-coull",
    "clopper-pearson",
    "percentile",
    "bca",
]
DERIVED = (
    "kim_d pseudovalues cluster_kappas cluster_weights bootstrap_se n_undefined_resamples "
    "covariance"
)


def integers(seed, high, *shape):
    """Scrambled by arithmetic alone, since NumPy's random streams may change."""
    state = (np.arange(np.prod(shape), dtype=np.uint64) + (seed << 32)) * 0x9E3779B97F4A7C15
    for _ in range(2):
        state = (state ^ state >> 31) * 0xBF58476D1CE4E5B9
    return ((state >> 33) % high).astype(np.int64).reshape(shape)


def sample(levels, values, *shape):
    y = integers(1, levels, *shape)
    return integers(2, values, *shape) / values + y / levels, y


def trial(rng, size):
    return ag.pk(*sample(3, 99, size, 12))


def ordinal_calls(name, measure, table, rule):
    resampled = rule | {"n_resamples": 12, "rng": 1}
    for shape in ((23,), (700,), (40_000,), (19, 9), (19, 37), (2, 9, 130)):
        for levels, values in ((2, 10**6), (5, 10**6), (4, 6), (19, 500)):
            x, y = sample(levels, values, *shape)
            cluster, where = integers(3, 9, shape[-1]), f"{name} {shape} {levels} {values}"
            yield where, partial(measure, x, y, **rule)
            yield f"{where} integers", partial(measure, (9 * x).astype(int), y, **rule)
            rows = {"pseudovalues": x.size < 800, "direction": "decreasing"}
            yield f"{where} rows", partial(measure, x, y, **rows, **resampled)
            units = {"cluster": cluster, "pseudovalues": True}
            yield f"{where} clusters", partial(measure, x, y, **units, **resampled)
    x, y = sample(3, 50, 4, 60)
    gaps, text = np.where(integers(4, 9, 4, 60), x, np.nan), np.array(list("abcdefghijkl") * 5)
    omitting = {"nan_policy": "omit", "pseudovalues": True} | resampled
    yield f"{name} omit", partial(measure, gaps, y, **omitting)
    yield f"{name} omit text", partial(measure, gaps[0], y[0], cluster=text, **omitting)
    yield f"{name} perfect", partial(measure, y[0], y[0], levels=[0, 1, 2], **resampled)
    for shape in ((3, 6), (5, 4, 3)):
        counts = integers(5, 9, *shape)
        yield f"{name} table {shape}", partial(table, counts, outcome="rows", **resampled)
    three = {"a": x, "b": x + integers(6, 3, 4, 60), 3: -x.round()}
    for cluster in (None, text):
        options = {"measure": measure.__name__, "cluster": cluster} | resampled
        where = f"{name} paired {cluster is None}"
        yield f"{where} batch", partial(ag.compare_paired, three, y, **options)
        single = {key: values[0] for key, values in three.items()}
        yield where, partial(ag.compare_paired, single, y[0], **options)
    groups = measure(x[0], y[0], **rule), measure(x[1:], y[1:], **rule)
    for method in ("welch", "pooled", "normal"):
        yield f"{name} {method}", partial(ag.compare_independent, *groups, method=method)


def first_calls():
    """Those that 0.1.0 could make."""
    yield from ordinal_calls("pk", ag.pk, ag.pk_table, {})
    yield from ordinal_calls("bsa", ag.bsa, ag.bsa_table, {})
    yield from ordinal_calls("strict", ag.bsa, ag.bsa_table, {"ties": "strict"})
    yield "continuous", partial(ag.pk, *sample(10**6, 10**6, 9000), n_resamples=9, rng=1)
    counts, resampled = integers(7, 3, 3, 4, 30), {"n_resamples": 50, "rng": 1}
    yield "kappa", partial(ag.free_response_kappa, 6, 31, 35, **resampled)
    for at, cluster in enumerate((None, integers(8, 12, 30), integers(8, 40, 4, 30))):
        options = {"cluster": cluster} | resampled
        yield f"kappa {at}", partial(ag.free_response_kappa, *counts, **options)
        yield f"findings {at}", partial(ag.free_response_kappa_findings, *counts[:2] % 2, **options)
    yield "kappa single", partial(ag.free_response_kappa, *counts[:, 0], cluster=range(30))
    kappas = ag.free_response_kappa(6, 31, 35), ag.free_response_kappa(9, 8, 32)
    yield "kappa welch", partial(ag.compare_independent, *kappas)
    yield "simulate", partial(ag.simulate, trial, 300, truth=0.8, null=0.5, method="logit", rng=1)


def design_calls(measure):
    name, resampled = measure.__name__, {"n_resamples": 12, "rng": 1}
    for shape in ((60,), (3000,), (5, 48)):
        x, y = sample(3, 40, *shape)
        patient, group = (
            integers(3, 11, shape[-1]),
            np.array(list("uvw"))[integers(9, 3, shape[-1])],
        )
        designs = {
            "weights": {"weights": 1 + integers(10, 7, *shape) / 4},
            "level weights": {"weights": 3.0 - y},
        }
        if measure is ag.pk:
            designs["strata"] = {"strata": integers(11, 3, shape[-1])}
            designs["small strata"] = {"strata": patient}
        if len(shape) == 1:
            designs["by"] = {"by": group}
        for design, options in designs.items():
            where = f"{name} {shape} {design}"
            options |= {"pseudovalues": x.size < 800}
            yield where, partial(measure, x, y, **options, **resampled)
            yield f"{where} clusters", partial(measure, x, y, cluster=patient, **options)
    x, y = sample(3, 50, 120)
    patient, group = integers(3, 15, 120), np.array(list("uvw"))[integers(9, 3, 120)]
    three = {"a": x, "b": x + integers(6, 3, 120), 3: -x.round()}
    paired = partial(ag.compare_paired, three, y, measure=name)
    yield f"{name} reference", partial(paired, reference="b", adjust="bonferroni", **resampled)
    yield f"{name} paired by", partial(paired, by=group, cluster=patient, reference=3)
    yield f"{name} paired weights", partial(paired, weights=1 + integers(10, 7, 120), adjust=None)
    yield f"{name} groups", partial(ag.compare, measure(x, y, by=group))
    yield f"{name} shared", partial(ag.compare, measure(x, y, by=group, cluster=patient))
    visits = {
        visit: measure(x[own], y[own], cluster=patient[own] + 5 * visit)
        for visit, own in enumerate(np.split(np.arange(120), 3))
    }
    yield f"{name} visits", partial(ag.compare, visits, reference=0)


def two_trials(rng, size):
    return {"short": trial(rng, size), "long": ag.bsa(*sample(3, 99, size, 40))}


def second_calls():
    """Those that 0.2.0 added."""
    yield from design_calls(ag.pk)
    yield from design_calls(ag.bsa)
    x, y = sample(4, 50, 200)
    patient, names = integers(3, 20, 200), ["none", "mild", "moderate", "severe"]
    for cluster in (None, patient):
        where = f"{cluster is None}"
        yield f"areas {where}", partial(ag.level_areas, x, y, cluster=cluster)
        yield f"cuts {where}", partial(ag.cut_points, x, y, cluster=cluster)
    yield (
        "named levels",
        partial(ag.pk, -x, np.take(names, y), levels=names, direction="decreasing"),
    )
    marks, group = integers(12, 2, 5, 200), integers(13, 2, 200)
    unread = np.where(integers(14, 6, 5, 20)[:, patient], marks, np.nan)
    findings = partial(ag.free_response_kappa_findings, pseudovalues=True)
    yield "raters", partial(findings, *marks, n_resamples=50, rng=1)
    yield "raters unread", partial(findings, *unread, cluster=patient, nan_policy="omit")
    yield "raters by", partial(findings, *marks[:3], cluster=patient, by=group)
    yield "kappa by", partial(ag.free_response_kappa, *marks[:3], by=group)
    yield "kappa shared", partial(ag.compare, findings(*marks, cluster=patient, by=group))
    options = {"truth": 0.7, "null": 0.5, "method": "t", "keep": True, "rng": 1}
    yield "simulations", partial(ag.simulate, two_trials, 200, **options)


def third_calls():
    """Those that 0.3.0 added."""
    x, y = sample(3, 50, 16, 90)
    patient = np.arange(90) // 6
    for average in ("strata", "rows"):
        yield f"average {average}", partial(ag.pk, x, y, strata=patient, average=average)
    two = {"a": x, "b": x + integers(6, 3, 16, 90)}
    yield "runs", partial(ag.compare_paired, two, y, cluster=patient)
    yield "own method", partial(ag.compare_paired, two, y, method="logit")
    marks, patient = integers(12, 2, 9, 200), integers(3, 20, 200)
    findings = partial(ag.free_response_kappa_findings, cluster=patient)
    for raters in ("fixed", "random"):
        panel = partial(findings, *marks[:4], raters=raters)
        yield f"panel {raters}", panel
        yield f"against {raters}", partial(panel, against=marks[8])
        both = {"first": panel(), "second": findings(*marks[4:8], raters=raters)}
        yield f"modalities {raters}", partial(ag.compare, both)


CALLS = {"0.1.0": first_calls, "0.2.0": second_calls, "0.3.0": third_calls}


def figures(result):
    """Every public number of a result, by name."""
    if not dataclasses.is_dataclass(result):
        return {
            f"{key}: {name}": value
            for key, item in result.items()
            for name, value in figures(item).items()
        }
    names = [field.name for field in dataclasses.fields(result)] + DERIVED.split()
    found = {name: getattr(result, name) for name in names if hasattr(result, name)}
    found = {name: value for name, value in found.items() if name[0] != "_"}
    if isinstance(result, ag.Comparison):
        del found["results"]
        for key, item in {**result.results, **result.differences}.items():
            found |= {f"{key}: {name}": value for name, value in figures(item).items()}
        found["default adjusted"] = list(result.adjusted_pvalues.values())
        found["default overall"] = [result.overall.statistic, result.overall.pvalue]
    if isinstance(result, ag.PKResult):
        found["pairs"] = dataclasses.astuple(result.pairs)
    for method in [None, *METHODS] if isinstance(result, ag.Result) else []:
        try:
            found[f"{method or 'default'} interval"] = [*result.confidence_interval(0.8, method)]
            if not isinstance(result, ag.KappaResult):
                found[f"{method or 'default'} test"] = [*result.test(0.25, method=method)]
        except ag.InputError:
            continue
    if isinstance(result, (ag.PKResult, ag.BSAResult)):
        with contextlib.suppress(ag.InputError):
            found["independence statistic"] = result.test(method="independence").statistic
    return found


def results():
    with warnings.catch_warnings(action="ignore", category=ag.UndefinedWarning):
        for name, call in (each for calls in CALLS.values() for each in calls()):
            try:
                yield name, call()
            except ag.UndefinedError:
                continue


if __name__ == "__main__":
    import lzma

    # Each result is stored fresh, and again once its lazy members have been read.
    recorded = {
        name: (pickle.dumps(result), figures(result), pickle.dumps(result))
        for name, result in results()
    }
    pk = ag.pk(*sample(3, 50, 30))
    small = [pk.pairs, pk.status, pk.confidence_interval(), pk.test()]
    path = Path(__file__).with_name(f"{ag.__version__}.pickle.xz")
    path.write_bytes(lzma.compress(pickle.dumps((recorded, pickle.dumps(small)))))
