"""Results as named columns, in which NaN marks what is undefined."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from irt_core.arrays import Floats, frozen

Columns = Mapping[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class Table:
    """Arrays of one length: `polars.DataFrame(table.columns)` makes a frame of them."""

    columns: Columns

    def __post_init__(self) -> None:
        for values in self.columns.values():
            frozen(values)

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))


def stacked(parts: Sequence[Columns]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def ratio(numerator: ArrayLike, denominator: ArrayLike, otherwise: float = np.nan) -> Floats:
    """The quotient where the denominator is positive."""
    shape = np.broadcast_shapes(np.shape(numerator), np.shape(denominator))
    quotient: Floats = np.full(shape, otherwise, float)
    np.divide(numerator, denominator, out=quotient, where=np.greater(denominator, 0))
    return quotient
