"""The responses of several files as one table."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irt_core import NOT_PRESENTED, SparseResponses
from irt_core.arrays import Floats, Ints
from irt_core.responses import ResponseMatrix

Responses = Ints | Floats | SparseResponses


def joined(parts: Sequence[Responses], columns: Sequence[Ints], width: int) -> Responses:
    """The parts one below another, each in its `columns` of the whole. Sparse if any part is."""
    if len(parts) == 1:
        return parts[0]
    tables = [part for part in parts if isinstance(part, np.ndarray)]
    if len(tables) == len(parts):
        return _joined_tables(tables, columns, width)
    lists = [
        part if isinstance(part, SparseResponses) else ResponseMatrix(np.asarray(part, np.int8)).to_sparse()
        for part in parts
    ]
    answered = np.concatenate([part.answered for part in lists])
    return SparseResponses.from_long(
        np.repeat(np.arange(len(answered), dtype=np.int32), answered),
        np.concatenate([places[part.items] for part, places in zip(lists, columns, strict=True)]),
        np.concatenate([part.scores for part in lists]),
        (len(answered), width),
    )


def _joined_tables(tables: Sequence[Ints | Floats], columns: Sequence[Ints], width: int) -> Ints | Floats:
    absent = np.nan if tables[0].dtype.kind == "f" else NOT_PRESENTED
    whole: NDArray[Any] = np.full((sum(map(len, tables)), width), absent, tables[0].dtype)
    start = 0
    for table, places in zip(tables, columns, strict=True):
        whole[start : start + len(table), places] = table
        start += len(table)
    return whole
