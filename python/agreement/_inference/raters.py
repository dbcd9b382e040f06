"""The variance of a kappa, or of a difference, whose raters are a sample too."""

from typing import Any, NamedTuple

import numpy as np

from agreement._inference.summary import Status
from agreement._types import Array, Floats, Values

FEWEST_RATERS = 3


class RaterTerms(NamedTuple):
    """The terms of the jackknife over units and raters. A result keeps them along a last axis."""

    # The variance over units, and its degrees of freedom: those of fixed raters.
    units: Floats
    units_df: Floats
    # The variance over raters. The first variance also has its part `interaction`.
    raters: Floats
    interaction: Floats
    # The raters who are in a pair; of a difference, the fewer, and those in both panels.
    count: Values
    shared: Floats

    @classmethod
    def of(cls, stored: Array) -> "RaterTerms":
        """Take apart what a result keeps."""
        return cls(*(stored[..., at] for at in range(len(cls._fields))))

    @np.errstate(all="ignore")
    def se_and_df(self) -> tuple[Array, Array]:
        """Return the standard error, and its whole degrees of freedom."""
        variance = self.units + np.maximum(self.raters - self.interaction, 0)
        # A few raters may be alike by chance. Uncapped, four who differ a lot covered down to 0.91.
        ratio = np.fmin(np.maximum(variance / self.raters, 1) ** 2, 2)
        df = np.floor((self.count - 1) * ratio + 1e-9)
        is_enough = self.count >= FEWEST_RATERS
        return (
            np.where(is_enough, np.sqrt(variance), np.nan),
            np.where(is_enough & (df < self.units_df), df, self.units_df),
        )

    def fields(self, status: int | Array) -> dict[str, Any]:
        """Return the fields that differ from those of fixed raters, which have this `status`."""
        se, df = self.se_and_df()
        stored = np.empty((*se.shape, len(self)))
        for at, term in enumerate(self):
            stored[..., at] = term
        # Raters who differ end a standard error of 0, and too few of them leave none.
        status = np.where(se > 0, Status.OK, np.maximum(status, Status.NO_SE * np.isnan(se)))
        return {"se": se, "df": df, "status": status, "_rater_terms": stored}

    def words(self) -> str:
        """Say who the raters of a single result are."""
        if self.shared < self.count:
            return f"random raters, {self.shared:.0f} in common"
        return f"{self.count:.0f} random raters"
