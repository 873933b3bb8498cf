"""Rounding as it is done on paper, whatever the binary representation."""

from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from irt_core.arrays import Floats

# A value within this share of a step of a half is that half: 1.005 is stored as 1.00499999999999989.
_SLACK = 1e-9
_DECIMALS = 10


def round_half_up(values: ArrayLike, step: float | None) -> Floats:
    """The nearest multiple of `step`. A half goes to the higher one, so -2.5 becomes -2."""
    if step is None:
        # Unrounded, 660 must still reach a cut of 660 where the arithmetic left 659.9999999999999.
        return np.asarray(np.round(np.asarray(values, dtype=float), _DECIMALS) + 0.0)
    return _multiple(np.floor(np.asarray(values, dtype=float) / step + (0.5 + _SLACK)), step)


def round_up(values: ArrayLike, step: float) -> Floats:
    """The lowest multiple of `step` that is not below the value."""
    return _multiple(np.ceil(np.asarray(values, dtype=float) / step - _SLACK), step)


def _multiple(count: Floats, step: float) -> Floats:
    # 3 * 0.1 is not 0.3, but 3 / 10 is, so a score equals a cut that was typed with the same digits.
    exact = Fraction(str(step))
    return count * float(exact.numerator) / float(exact.denominator)
