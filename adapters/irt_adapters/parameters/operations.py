"""The operations table of the linear logistic test model."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from irt_adapters.tables import Sheet, Table
from irt_adapters.tables.names import folded, positions
from irt_core.arrays import Floats
from irt_core.errors import listed


def read_operations(
    path: Path | str, item_names: Sequence[str], encoding: str = "utf-8"
) -> dict[str, Floats]:
    """`Constraints.operations`, from a table of `item` and a column per cognitive operation.

    A cell says how often the item needs the operation; an empty one is 0.
    """
    sheet = Sheet(Table.open(path, encoding, {"item"}))
    rows = positions(item_names, sheet.item_names())
    if absent := [name for name, row in zip(item_names, rows, strict=True) if row is None]:
        raise sheet.table.fault(f"there is no line for {listed(absent)}. Add one for every item")
    columns = {
        name: column for column, name in enumerate(sheet.table.names) if folded(name) not in ("", "item")
    }
    if not columns:
        raise sheet.table.fault("there are no operations. Add a column for each")
    return {name: np.nan_to_num(sheet.numbers(column))[np.array(rows)] for name, column in columns.items()}
