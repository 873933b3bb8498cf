"""The special values and the limits of a table of scores."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from irt_core.arrays import Bools, Ints
from irt_core.errors import InputError

# Any negative number means the same; this is the one that irtflow writes.
NOT_PRESENTED = -1
# An omit on a right-or-wrong item that counts as 1 / options of a right answer (Lord, 1974).
CREDITED_OMIT = 127

MAX_CATEGORIES = 64
MAX_ITEMS = 100_000


def as_scores(values: NDArray[Any]) -> Ints:
    """Whole numbers as int8, with NaN or any negative number left negative."""
    if values.dtype == np.int8:
        return values
    if values.dtype.kind not in "biuf":
        raise InputError(
            f"Responses must be scores 0, 1, 2, ..., not {values.dtype}. Apply the answer key first."
        )
    if values.dtype.kind == "f":
        values = np.where(values >= 0, values, NOT_PRESENTED)
        _refuse(
            values, values != np.floor(values), "is not a whole number. Double half points to make them whole"
        )
    if values.max(initial=0) > CREDITED_OMIT:
        _refuse(values, values > CREDITED_OMIT, "is too high for a score. Mark missing responses with -1")
    return (values if values.min(initial=0) >= -128 else np.maximum(values, NOT_PRESENTED)).astype(np.int8)


def _refuse(values: NDArray[Any], faulty: Bools, problem: str) -> None:
    if faulty.any():
        cell = np.unravel_index(faulty.argmax(), faulty.shape)
        place = f"row {cell[0] + 1}" + (f" of item {cell[1] + 1}" if len(cell) > 1 else "")
        raise InputError(f"The response {values[cell]:g} in {place} {problem}.")
