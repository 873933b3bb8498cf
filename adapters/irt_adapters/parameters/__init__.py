"""Parameter files: items.csv, covariance.csv and the operations table of the lltm."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from irt_core import Calibration, ItemCovariance, Items
from irt_core.arrays import Floats


def items_table(source: Items | Calibration, D: float = 1.0, errors: bool = True) -> pl.DataFrame:
    """The rows of items.csv. A calibration adds n, status, reason and, with `errors`, standard errors."""
    raise NotImplementedError


def write_items(path: Path | str, source: Items | Calibration, D: float = 1.0, errors: bool = True) -> None:
    """Write `items_table` as CSV."""
    raise NotImplementedError


def read_items(path: Path | str, encoding: str = "utf-8") -> Items:
    """Items with D = 1, from items.csv or a hand-typed table with as little as item, a, b."""
    raise NotImplementedError


def write_covariance(path: Path | str, covariance: ItemCovariance, items: Items, D: float = 1.0) -> None:
    """Write one row per pair of parameters, in the metric D."""
    raise NotImplementedError


def read_covariance(path: Path | str, encoding: str = "utf-8") -> ItemCovariance:
    """The covariances with D = 1."""
    raise NotImplementedError


def read_operations(
    path: Path | str, item_names: Sequence[str], encoding: str = "utf-8"
) -> dict[str, Floats]:
    """`Constraints.operations`, from a table of `item` and a column per cognitive operation."""
    raise NotImplementedError
