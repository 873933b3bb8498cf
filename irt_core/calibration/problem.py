"""The checked inputs of one calibration."""

from dataclasses import dataclass

import numpy as np

from irt_core.arrays import Floats, Ints
from irt_core.calibration.options import Constraints, Sample
from irt_core.calibration.priors import Priors
from irt_core.likelihood.design import Design

# No item is left with fewer responses than this in a sample.
_FEWEST_RESPONSES = 200


@dataclass(frozen=True, eq=False)
class Problem:
    design: Design
    # Per row. Sampling weights are scaled to a mean of 1, so that the priors keep their due weight.
    weights: Floats
    sandwich: bool
    # Per item.
    presented: Ints
    options: Floats
    sample: Sample
    priors: Priors
    constraints: Constraints

    def thinning(self, responses_per_item: int) -> int:
        """The factor by which the examinees can be thinned to leave a typical item so many responses."""
        presented = self.presented[self.presented > 0]
        # Unequal weights make a sample less telling than its size.
        efficiency = self.weights.mean() ** 2 / (self.weights**2).mean()
        factor = efficiency * min(
            np.median(presented) / responses_per_item, presented.min() / _FEWEST_RESPONSES
        )
        return max(1, int(factor))
