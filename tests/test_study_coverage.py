"""Default 95% intervals cover with strata, weights, many raters and shared patients."""

import pytest
import study_designs as designs
from random_designs import FRESH


@pytest.mark.parametrize("family", designs.FAMILIES)
def test_the_default_interval_covers(family):
    for seed in FRESH[:5]:
        design = designs.design(family, seed)
        (found,) = design.run(1000)
        assert found.coverage >= designs.LEAST - found.allowance(designs.LEAST), design.description
