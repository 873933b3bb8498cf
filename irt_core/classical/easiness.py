"""How much easier each item is for some examinees than for others, apart from their general level."""

from typing import NamedTuple

import numpy as np

from irt_core.arrays import Floats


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

    def minus(self, others: "Easiness") -> "Easiness":
        return Easiness(self.log_odds - others.log_odds, self.variance + others.variance)


def level(differences: Floats) -> Floats:
    """The median along the last axis, which is kept, of what is not NaN."""
    # Unlike nanmedian, this has no loop over rows and no warning for an empty one.
    ordered, known = np.sort(differences), np.isfinite(differences).sum(axis=-1, keepdims=True)
    middle = (np.take_along_axis(ordered, place, -1) for place in ((known - 1) // 2, known // 2))
    return np.asarray(sum(middle) / 2)
