"""What every equating returns."""

from dataclasses import dataclass

import numpy as np

from irt_core.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Equated:
    """The base-form equivalent of each summed score 0, 1, 2, ... on the new form, unrounded and unclipped."""

    method: str
    equivalents: Floats
    highest_base_score: int

    @property
    def scores(self) -> Ints:
        return np.arange(len(self.equivalents))
