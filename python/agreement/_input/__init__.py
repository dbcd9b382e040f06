"""From whatever users pass to the arrays that the core reads."""

from agreement._input import arrays, counts, roles
from agreement._input.column import Column
from agreement._input.read import is_from_frame_library, read

__all__ = ["Column", "arrays", "counts", "is_from_frame_library", "read", "roles"]
