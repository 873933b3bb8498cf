"""All that is particular to DuckDB: connecting, locking, transactions and bulk loads."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
from filelock import FileLock, Timeout

from irt_core.errors import InputError

_LOCK_WAIT_SECONDS = 600
_CONFIGURATION: dict[str, Any] = {
    # Without extensions, a file of another kind is refused and nothing is downloaded.
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    # Loads only stream through. Left alone, DuckDB would keep every row of them in memory.
    "memory_limit": "192MB",
    "threads": 1,
}


@dataclass(frozen=True)
class _Stream:
    """Hides a frame's type, which would make DuckDB ask for pyarrow."""

    frame: pl.DataFrame

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.frame.__arrow_c_stream__(requested_schema)


@dataclass(frozen=True)
class Database:
    connection: duckdb.DuckDBPyConnection

    def execute(self, statement: str, *values: object) -> list[tuple[Any, ...]]:
        """Run a statement with its values bound to $1, $2, ..., and return its rows."""
        return self.connection.execute(statement, values or None).fetchall()

    def append(self, table: str, rows: pl.DataFrame) -> None:
        """Add rows to a table, matching columns by name."""
        self.connection.register("incoming", _Stream(rows))
        self.connection.execute(f'INSERT INTO "{table}" BY NAME SELECT * FROM incoming')
        self.connection.unregister("incoming")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.connection.begin()
        try:
            yield
        except BaseException:
            self.connection.rollback()
            raise
        self.connection.commit()


@contextmanager
def connect(path: Path) -> Iterator[Database]:
    """The database in that file, made if need be. DuckDB admits one writer, so others wait for a lock."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(f"{path}.lock").acquire(timeout=_LOCK_WAIT_SECONDS)
    except Timeout:
        raise InputError(f"Another irtflow run is holding {path}. Run again when it has ended.") from None
    with lock:
        try:
            connection = duckdb.connect(f"duckdb:{path.absolute()}", config=_CONFIGURATION)
        except duckdb.Error as error:
            raise InputError(
                f"The warehouse {path} cannot be opened. Close any program that has it open, and check that "
                f"it is a DuckDB file. DuckDB says: {error}"
            ) from None
        try:
            with connection:
                connection.execute("SET enable_progress_bar = false")
                yield Database(connection)
        except duckdb.IOException as error:
            raise OSError(f"The warehouse {path} cannot be written: {error}") from error
