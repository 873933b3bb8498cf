"""Linear transformations of the ability scale (Hambleton and Swaminathan, 4.2)."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType

import numpy as np
from numpy.typing import ArrayLike

from irt_core.arrays import Floats
from irt_core.errors import InputError


@dataclass(frozen=True)
class LinearScale:
    """score = slope * theta + intercept."""

    slope: float = 1.0
    intercept: float = 0.0

    def __post_init__(self) -> None:
        if not (0 < self.slope < math.inf and math.isfinite(self.intercept)):
            raise InputError(
                f"A scale needs a positive slope and a finite intercept, not {self.slope} and "
                f"{self.intercept}. Make the score rise with ability."
            )

    @classmethod
    def through(cls, first: tuple[float, float], second: tuple[float, float]) -> "LinearScale":
        """The scale through two fixed points, each (theta, score)."""
        if first[0] == second[0]:
            raise InputError(f"Both fixed points are at theta = {first[0]}. Give two different abilities.")
        slope = (second[1] - first[1]) / (second[0] - first[0])
        return cls(slope, first[1] - slope * first[0])

    def apply(self, theta: ArrayLike) -> Floats:
        """Abilities or difficulties on this scale."""
        return np.asarray(self.slope * np.asarray(theta, dtype=float) + self.intercept)

    def apply_to_se(self, se: ArrayLike) -> Floats:
        """Standard errors or standard deviations on this scale."""
        return np.asarray(self.slope * np.asarray(se, dtype=float))

    def ability(self, score: ArrayLike) -> Floats:
        """The inverse of `apply`."""
        return np.asarray((np.asarray(score, dtype=float) - self.intercept) / self.slope)


# The book rounds this to 9.1. Unrounded, 10 points treble the odds of success on a Rasch item exactly.
_POINTS_PER_LOGIT = 10 / math.log(3)

NAMED_SCALES: Mapping[str, LinearScale] = MappingProxyType(
    {
        "logit": LinearScale(),
        "W": LinearScale(_POINTS_PER_LOGIT, 500.0),
        "WITs": LinearScale(_POINTS_PER_LOGIT, 100.0),
    }
)
