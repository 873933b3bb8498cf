"""What the checks found. Each table is written as a CSV of its name, and the report is drawn from them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import polars as pl

from irt_core import classical
from irt_core.fit import results
from irt_pipeline.flags import Flag


@dataclass(frozen=True, eq=False)
class Diagnostics:
    """A table is None where its check was not made."""

    flags: Sequence[Flag] = ()
    # Sentences on subsamples and approximations.
    notes: Sequence[str] = ()
    # Before calibration.
    item_statistics: pl.DataFrame | None = None
    option_analysis: pl.DataFrame | None = None
    form_statistics: pl.DataFrame | None = None
    key_check: pl.DataFrame | None = None
    score_dif: pl.DataFrame | None = None
    # After it.
    item_fit: pl.DataFrame | None = None
    observed_points: pl.DataFrame | None = None
    item_pairs: pl.DataFrame | None = None
    curve_dif: pl.DataFrame | None = None
    model_fit: pl.DataFrame | None = None
    # A row for each accepted examinee. The report never reads it.
    person_fit: pl.DataFrame | None = None

    @property
    def tables(self) -> dict[str, pl.DataFrame]:
        """By file name."""
        return {f"{name}.csv": table for name, table in vars(self).items() if isinstance(table, pl.DataFrame)}


DIAGNOSTIC_FILES = tuple(f"{field.name}.csv" for field in fields(Diagnostics) if field.default is None)


def frame(table: classical.Table | results.Table) -> pl.DataFrame:
    """A table of the core, with null for NaN."""
    return pl.DataFrame(dict(table.columns), nan_to_null=True)
