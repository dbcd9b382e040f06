"""Default 95% intervals cover, on a sample of the designs of docs/coverage.md."""

import hard_designs
import numpy as np
import pytest
import random_designs as designs

import agreement as ag

SEEDS = designs.FRESH[:12]
REPLICATES = 1000


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("family", designs.FAMILIES)
def test_the_default_interval_covers(family, seed):
    design = designs.design(family, seed)
    least, most = designs.bounds(family, design)
    (found,) = design.run(REPLICATES)
    assert found.coverage >= least - found.allowance(least), design.description
    assert found.worse_side <= most + found.allowance(most), design.description


@pytest.mark.parametrize(
    ("families", "most"),
    [(["rows"], 1.08), (["clusters", "kappa"], 1.25), (designs.DIFFERENCES, 1.12)],
)
def test_the_default_interval_is_not_much_wider(families, most):
    ratios = []
    for family in families:
        for seed in SEEDS:
            design = designs.design(family, seed)
            default, usual = design.run(100, [None, designs.usual_method(family, design)])
            ratios.append(default.width / usual.width)
    # At a median of `most`, half the designs are wider; allow two standard errors of that count.
    wider = np.count_nonzero(np.array(ratios) > most)
    assert wider <= len(ratios) / 2 + np.sqrt(len(ratios))


@pytest.mark.parametrize("family", ["rows", "clusters", "paired rows", "paired clusters"])
def test_the_sample_holds_both_measures(family):
    assert {designs.design(family, seed).measure for seed in SEEDS} == {"pk", "bsa"}


@pytest.mark.parametrize("design", hard_designs.PLAIN, ids=lambda design: design.description[:12])
def test_plain_findings_have_the_usual_power(design):
    usual = "logit" if design.null else "t-adjusted"
    default, usual = design.run(min(4_000_000 // design.rows, 2000), [None, usual])
    assert default.coverage >= 0.92
    assert default.rejection >= usual.rejection - 0.02 > 0.7


@pytest.mark.parametrize("design", hard_designs.SPARSE, ids=lambda design: design.description[:12])
def test_sparse_evidence_is_covered(design):
    assert design.run(REPLICATES)[0].coverage >= 0.95


@pytest.mark.parametrize("controls", [1, 4])
def test_matched_sets_have_the_true_standard_error(controls):
    y = np.tile([1] + [0] * controls, 60)
    x = np.random.default_rng(0).normal(0.7 * y, size=(4000, len(y)))
    batch = ag.pk(x, y, strata=np.arange(60).repeat(controls + 1))
    assert np.sqrt(np.mean(batch.se**2)) == pytest.approx(batch.estimate.std(), rel=0.04)
