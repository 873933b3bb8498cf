"""Parameter files: items.csv, covariance.csv and the operations table of the lltm."""

from irt_adapters.parameters.covariance import read_covariance, write_covariance
from irt_adapters.parameters.items import items_table, read_items, write_items
from irt_adapters.parameters.operations import read_operations

__all__ = [
    "items_table",
    "read_covariance",
    "read_items",
    "read_operations",
    "write_covariance",
    "write_items",
]
