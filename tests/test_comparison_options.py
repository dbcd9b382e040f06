"""A comparison has one method throughout, cannot be changed, and costs what is asked of it."""

import copy
import pickle
import tracemalloc

import numpy as np
import pytest
from samples import assert_close, each_measure, noisy

import agreement as ag

x, y = noisy(96)
PATIENT = np.arange(96) // 8
THREE = {"a": x, "b": (x + noisy(96, seed=1)[0]).round(), "c": x + noisy(96, seed=2)[0] / 2}


@each_measure
@pytest.mark.parametrize("is_paired", [True, False])
def test_one_method_serves_a_whole_comparison(name, is_paired):
    def compared(method):
        if is_paired:
            return ag.compare_paired(THREE, y, measure=name, adjust="bonferroni", method=method)
        groups = getattr(ag, name)(x, y, by=np.repeat(list("abc"), 32))
        return ag.compare(groups, adjust="bonferroni", method=method)

    usual = "logit" if name == "pk" else "fisher-z"
    default, chosen = compared(None), compared(usual)
    assert default == compared("guarded") != chosen == compared("t-adjusted")
    assert default.to_dict(method="t-adjusted") == chosen.to_dict() != default.to_dict()
    assert chosen.to_dict(method="guarded") == default.to_dict()
    assert pickle.loads(pickle.dumps(chosen)).to_dict() == chosen.to_dict()
    for later, sooner, items, method in (
        (default, chosen, default.results, usual),
        (default.differences, chosen.differences, default.differences, "t-adjusted"),
    ):
        frame = later.to_frame(method=usual)
        assert frame.equals(sooner.to_frame())
        assert_close(frame.pvalue, [item.test(method=method).pvalue for item in items.values()])
        assert_close(
            frame.low, [item.confidence_interval(0.95, method).low for item in items.values()]
        )
        assert_close(frame.adjusted_pvalue, np.minimum(3 * frame.pvalue, 1))
    difference = chosen.differences["a", "b"]
    assert difference.test() == default.differences["a", "b"].test(method="t-adjusted")
    assert difference.to_dict(method="guarded")["adjusted_pvalue"] is None
    assert f"{usual} and t-adjusted intervals" in str(chosen)


def test_the_other_methods_of_a_comparison():
    smith = ag.compare_paired(THREE, y, cluster=PATIENT, method="t")
    assert (smith.differences["a", "b"].test().df, smith.overall.df) == (11, (2, 10))
    resampled = ag.compare_paired(THREE, y, n_resamples=200, rng=0, method="bca")
    default = ag.compare_paired(THREE, y, n_resamples=200, rng=0)
    expected = [item.confidence_interval(method="bca") for item in default.differences.values()]
    assert_close(resampled.differences.to_frame()[["low", "high"]], expected)
    assert resampled.overall == default.overall
    with pytest.raises(ag.InputError, match="needs resamples"):
        ag.compare_paired(THREE, y, method="bca")
    for method in ("fisher-z", "independence", "usual"):
        with pytest.raises(ag.InputError, match=f"method is '{method}'.*'t-adjusted'"):
            ag.compare_paired(THREE, y, method=method)


def test_the_results_of_a_comparison_cannot_be_changed():
    given = ag.pk(x, y, by=np.repeat(list("abc"), 32), cluster=PATIENT).split()
    comparison = ag.compare(given)
    before = comparison.to_dict()
    given.pop("a")
    for each in (comparison, pickle.loads(pickle.dumps(comparison)), copy.deepcopy(comparison)):
        for mapping in (each.results, each.adjusted_pvalues):
            for change, *arguments in (
                ("pop", "a"), ("popitem",), ("clear",), ("update", {"z": 1}), ("setdefault", "z"),
                ("__setitem__", "a", 1), ("__delitem__", "a"), ("__ior__", {"z": 1}),
            ):  # fmt: skip
                with pytest.raises(TypeError, match="cannot be changed"):
                    getattr(mapping, change)(*arguments)
            assert pickle.loads(pickle.dumps(mapping)) == mapping.copy() == mapping
        assert each.to_dict() == before


@pytest.mark.parametrize(
    "options",
    [{}, {"cluster": PATIENT}, {"strata": PATIENT}, {"by": np.arange(96) // 60}],
    ids=lambda options: "".join(options),
)
def test_many_indicators_against_a_reference_are_as_among_all_pairs(options):
    columns = dict(enumerate(np.random.default_rng(0).normal(y, 1, (120, 96))))
    few, every = (ag.compare_paired(columns, y, reference=at, **options) for at in (7, None))
    assert few.results[3].pseudovalues is None
    for pair in ((3, 7), (7, 3), (119, 7), (7, 119)):
        one, other = few.differences[pair], every.differences[pair]
        assert_close(one.confidence_interval(), other.confidence_interval())
        assert_close(one._acceleration, other._acceleration)
    assert_close(pickle.loads(pickle.dumps(few)).covariance, every.covariance)


def test_a_reference_takes_memory_in_proportion_to_its_differences():
    columns = dict(enumerate(np.random.default_rng(0).normal(y, 1, (4000, 96))))
    ag.pk(x, y).to_frame()
    tracemalloc.start()
    comparison = ag.compare_paired(columns, y, reference=0)
    frame, printed = comparison.differences.to_frame(), str(comparison)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    # One number for each pair would take 64 MB.
    assert peak < 40e6
    assert comparison.overall.pvalue == frame.adjusted_pvalue.min()
    assert printed.endswith("the least of the pairs' by Holm")
    with pytest.raises(ag.InputError, match="at most 5000, or reference="):
        ag.compare_paired(dict.fromkeys(range(5001), x), y)
