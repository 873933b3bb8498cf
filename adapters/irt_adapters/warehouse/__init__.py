"""The warehouse: input files as the record, and the runs derived from them."""

from irt_adapters.warehouse.runs import Run, Table, Warehouse, open_warehouse
from irt_adapters.warehouse.sources import Source, content_hash

__all__ = ["Run", "Source", "Table", "Warehouse", "content_hash", "open_warehouse"]
