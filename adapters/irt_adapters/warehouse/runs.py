"""Storing a run, and making it a programme's current one."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import polars as pl

from irt_adapters.warehouse.database import Database, connect
from irt_adapters.warehouse.migrations import migrate
from irt_adapters.warehouse.record import keep_file
from irt_adapters.warehouse.sources import Source
from irt_core.errors import InputError

Table = Literal["items", "item_parameters", "populations", "flags", "scores", "score_measures", "rejects"]


@dataclass(frozen=True)
class Run:
    # Derived from all the inputs, so that equal identifiers mean equal results.
    run_id: str
    programme: str
    version: str
    # A run that did not pass its checks is kept as evidence, and never becomes current.
    passed: bool
    log_likelihood: float
    # A JSON document.
    summary: str
    sources: Sequence[Source]


@dataclass(frozen=True)
class Warehouse:
    database: Database

    def current_run(self, programme: str) -> str | None:
        rows = self.database.execute("SELECT run_id FROM current_runs WHERE programme = $1", programme)
        return rows[0][0] if rows else None

    def store(self, run: Run, tables: Iterable[tuple[Table, pl.DataFrame]]) -> None:
        """Add a run with its rows and publish it if it passed, all in one transaction.

        A run that is stored already adds no rows; if another has superseded it, it is published again.
        """
        with self.database.transaction():
            stored = self.database.execute(
                "SELECT outcome = 'passed' FROM runs WHERE run_id = $1", run.run_id
            )
            if stored and stored[0][0] != run.passed:
                raise InputError(
                    f"Run {run.run_id} had another outcome when it was stored, so its convergence is too "
                    "delicate to trust. Change the tolerance, the priors or the model."
                )
            if not stored:
                self._add(run)
                for table, rows in tables:
                    self.database.append(table, rows.with_columns(run_id=pl.lit(run.run_id)))
            if run.passed and self.current_run(run.programme) != run.run_id:
                self.database.execute(
                    "INSERT INTO publications (programme, number, run_id) "
                    "SELECT $1, count(*) + 1, $2 FROM publications WHERE programme = $1",
                    run.programme,
                    run.run_id,
                )

    def _add(self, run: Run) -> None:
        self.database.execute(
            "INSERT INTO runs (run_id, programme, version, outcome, log_likelihood, summary) "
            "VALUES ($1, $2, $3, $4, $5, $6)",
            run.run_id,
            run.programme,
            run.version,
            "passed" if run.passed else "held",
            run.log_likelihood,
            run.summary,
        )
        for source in run.sources:
            keep_file(self.database, source)
            self.database.execute(
                "INSERT INTO run_files (run_id, role, name, sha256) VALUES ($1, $2, $3, $4)",
                run.run_id,
                source.role,
                source.name,
                source.sha256,
            )


@contextmanager
def open_warehouse(path: Path) -> Iterator[Warehouse]:
    """The warehouse in that DuckDB file, up to date and locked against other runs."""
    with connect(path) as database:
        migrate(database)
        yield Warehouse(database)
