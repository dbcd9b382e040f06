"""From whatever users pass to the arrays that the core reads."""

from agreement._input import arrays, counts, design, roles
from agreement._input.column import Column
from agreement._input.read import named_columns, read

__all__ = ["Column", "arrays", "counts", "design", "named_columns", "read", "roles"]
