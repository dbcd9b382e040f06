"""From whatever users pass to the arrays that the core reads."""

from agreement._input import arrays, counts, roles
from agreement._input.column import Column
from agreement._input.read import named_columns, read

__all__ = ["Column", "arrays", "counts", "named_columns", "read", "roles"]
