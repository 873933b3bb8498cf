"""How much easier each item is for some examinees than for others, apart from their general level."""

from typing import NamedTuple

import numpy as np

from irt_core.arrays import Bools, Floats
from irt_core.classical.tables import ratio


class Easiness(NamedTuple):
    """Log odds of the share of points earned, and their sampling variance. NaN where nobody answered."""

    log_odds: Floats
    variance: Floats

    @classmethod
    def of(cls, share: Floats, size: Floats) -> "Easiness":
        # Half a point each way keeps the odds finite.
        right = np.clip(share, 0, 1) * size + 0.5
        wrong = size + 1 - right
        return cls(np.log(right / wrong), 1 / right + 1 / wrong)

    def beyond(self, others: "Easiness", among: Bools | bool = True) -> "Easiness":
        """The difference from the others, less its mean along the last axis over the items `among`."""
        difference = np.where(among, self.log_odds - others.log_odds, np.nan)
        level = ratio(np.nansum(difference, axis=-1), np.isfinite(difference).sum(axis=-1))
        return Easiness(difference - level[..., None], self.variance + others.variance)
