"""How well a measurement agrees with an ordinal outcome, or one rater with another.

The examples in the docstrings assume ``import agreement as ag`` and ``import numpy as np``.
"""

from agreement import _stored
from agreement._core import __version__
from agreement._errors import InputError, LabelWarning, UndefinedError, UndefinedWarning
from agreement._inference.comparison import Comparison
from agreement._inference.difference import Difference
from agreement._inference.summary import HypothesisTest, Interval, Status
from agreement._measures.bsa import BSAResult, bsa, bsa_table
from agreement._measures.compare import compare
from agreement._measures.cuts import CutPoints, cut_points
from agreement._measures.independent import compare_independent
from agreement._measures.kappa import KappaResult, free_response_kappa, free_response_kappa_findings
from agreement._measures.paired import compare_paired
from agreement._measures.pk import Pairs, PKResult, level_areas, pk, pk_table
from agreement._result import Result
from agreement._simulation.draws import draw_findings, draw_ordinal
from agreement._simulation.planning import sample_size
from agreement._simulation.simulate import simulate
from agreement._simulation.summary import Simulation, Simulations

__all__ = [
    "BSAResult",
    "Comparison",
    "CutPoints",
    "Difference",
    "HypothesisTest",
    "InputError",
    "Interval",
    "KappaResult",
    "LabelWarning",
    "PKResult",
    "Pairs",
    "Result",
    "Simulation",
    "Simulations",
    "Status",
    "UndefinedError",
    "UndefinedWarning",
    "__version__",
    "bsa",
    "bsa_table",
    "compare",
    "compare_independent",
    "compare_paired",
    "cut_points",
    "draw_findings",
    "draw_ordinal",
    "free_response_kappa",
    "free_response_kappa_findings",
    "level_areas",
    "pk",
    "pk_table",
    "sample_size",
    "simulate",
]

_stored.register({name: globals()[name] for name in __all__})
# Pickles name only this, so that files are free to move.
_restore = _stored._restore
