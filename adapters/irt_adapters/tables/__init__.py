"""Text files and tables, read and written in one way for every kind of file."""

from irt_adapters.tables.reading import Sheet, Table
from irt_adapters.tables.writing import atomic, write_table

__all__ = ["Sheet", "Table", "atomic", "write_table"]
