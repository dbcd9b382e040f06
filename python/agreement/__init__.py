"""How well a measurement agrees with an ordinal outcome, or one rater with another.

The examples in the docstrings assume ``import agreement as ag`` and ``import numpy as np``.
"""

from agreement._core import __version__
from agreement._difference import Difference, compare_independent
from agreement._errors import InputError, UndefinedError, UndefinedWarning
from agreement._kappa import KappaResult, free_response_kappa, free_response_kappa_findings
from agreement._ordinal import bsa, bsa_table, pk, pk_table
from agreement._ordinal_results import BSAResult, Pairs, PKResult
from agreement._paired import Comparison, compare_paired
from agreement._results import HypothesisTest, Interval, Result, Status
from agreement._simulate import Simulation, simulate

__all__ = [
    "BSAResult",
    "Comparison",
    "Difference",
    "HypothesisTest",
    "InputError",
    "Interval",
    "KappaResult",
    "PKResult",
    "Pairs",
    "Result",
    "Simulation",
    "Status",
    "UndefinedError",
    "UndefinedWarning",
    "__version__",
    "bsa",
    "bsa_table",
    "compare_independent",
    "compare_paired",
    "free_response_kappa",
    "free_response_kappa_findings",
    "pk",
    "pk_table",
    "simulate",
]
