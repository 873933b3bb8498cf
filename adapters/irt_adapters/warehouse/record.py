"""Input files, known by their content and kept byte for byte."""

from hashlib import sha256

import polars as pl

from irt_adapters.warehouse.database import Database
from irt_adapters.warehouse.sources import Source
from irt_core.errors import InputError

_BATCH_BYTES = 1 << 22


def keep_file(database: Database, source: Source) -> None:
    """Store a file unless the same content is there already. Call inside a transaction."""
    if database.execute("SELECT 1 FROM files WHERE sha256 = $1", source.sha256):
        return
    digest, first_line = sha256(), 1
    with source.path.open("rb") as file:
        while lines := file.readlines(_BATCH_BYTES):
            digest.update(b"".join(lines))
            batch = pl.DataFrame({"content": lines}, schema={"content": pl.Binary})
            numbered = batch.with_row_index("line", first_line)
            database.append("file_lines", numbered.with_columns(sha256=pl.lit(source.sha256)))
            first_line += len(lines)
        size = file.tell()
    if digest.hexdigest() != source.sha256:
        raise InputError(f"{source.path} changed during the run. Run again when it is complete.")
    database.execute("INSERT INTO files (sha256, size) VALUES ($1, $2)", source.sha256, size)
