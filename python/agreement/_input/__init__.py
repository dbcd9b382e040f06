"""From whatever users pass to the arrays that the core reads: read, code, then give a role."""

from agreement._input import arrays, counts, design, roles
from agreement._input.column import Column
from agreement._input.containers import named_columns
from agreement._input.read import read

__all__ = ["Column", "arrays", "counts", "design", "named_columns", "read", "roles"]
