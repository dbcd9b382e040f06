"""Default 95% intervals cover, and default tests keep their level, in seeded simulations."""

import designs
from samples import each_measure


def coverages(studies):
    return [design.run(4000).coverage for design in studies]


@each_measure
def test_balanced_independent_rows(name):
    assert min(coverages(designs.balanced(name))) >= 0.93


@each_measure
def test_a_rare_level(name):
    assert min(coverages(designs.rare_level(name))) >= 0.91


@each_measure
def test_patients_with_ten_rows(name):
    assert min(coverages(designs.patients(name))) >= 0.91


def test_kappa_over_patients():
    assert min(coverages(designs.patients_with_findings())) >= 0.93


@each_measure
def test_the_paired_test_keeps_its_level(name):
    studies = [
        *designs.balanced(name, designs.equal_indicators),
        *designs.patients(name, designs.equal_indicators),
    ]
    assert max(design.run(4000, null=0).rejection_rate for design in studies) <= 0.07


@each_measure
def test_the_paired_test_is_not_too_cautious(name):
    studies = designs.balanced(name, designs.equal_indicators, rows=[100], pks=(0.5, 0.7, 0.8))
    assert min(design.run(4000, null=0).rejection_rate for design in studies) >= 0.03


def test_independent_groups_of_which_one_is_degenerate():
    study = designs.a_nearly_perfect_group().run(4000)
    assert study.n_degenerate > 3000
    assert study.coverage >= 0.93
