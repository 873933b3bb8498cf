"""An analysis as rows of the warehouse."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from irt_adapters.parameters import items_table
from irt_adapters.warehouse.runs import Table
from irt_pipeline.flags import flags_frame
from irt_pipeline.steps.analysis import Analysis
from irt_pipeline.steps.reported import SCALE_COLUMNS
from irt_pipeline.steps.score import SCORE_COLUMNS, ScoreSheet


def warehouse_rows(analysis: Analysis) -> Iterator[tuple[Table, pl.DataFrame]]:
    """A run that is held leaves only the evidence: no estimates of it can be read by mistake."""
    yield "flags", flags_frame(analysis.flags)
    yield "rejects", analysis.sitting.rejects.select("file", "line", "id", "rule", "reason")
    if analysis.sheet:
        yield from _item_rows(analysis)
        yield from _score_rows(analysis.sheet)


def _item_rows(analysis: Analysis) -> Iterator[tuple[Table, pl.DataFrame]]:
    calibration = analysis.calibration
    table = items_table(calibration, analysis.settings.output.D, analysis.errors is not None)
    collapse = [
        " ".join(map(str, calibration.items.collapse.get(name, ()))) or None for name in table["item"]
    ]
    described = table.select("item", "model", "n", "status", collapse=pl.Series(collapse, dtype=pl.String))
    yield "items", described.with_row_index("item_number", 1)
    for name in (name for name in calibration.items.columns if name in table):
        se = table.get_column(f"se_{name}", default=pl.Series(np.full(len(table), np.nan)))
        cells = table.select("item", parameter=pl.lit(name), d="D", estimate=name, se=se.fill_nan(None))
        yield "item_parameters", cells.filter(pl.col("estimate").is_finite())
    groups = [
        {"name": group.name, "mean": group.mean, "variance": group.variance} for group in calibration.groups
    ]
    yield "populations", pl.DataFrame(groups)


def _score_rows(sheet: ScoreSheet) -> Iterator[tuple[Table, pl.DataFrame]]:
    rows = sheet.rows.with_row_index("row_number", 1)
    plain = ("row_number", "file", "line", *SCORE_COLUMNS, *(name for name in SCALE_COLUMNS if name in rows))
    yield "scores", rows.select(plain)
    for name in rows.drop(plain).select(pl.selectors.numeric()).columns:
        measure = rows.select("row_number", measure=pl.lit(name), value=rows[name].cast(pl.Float64))
        yield "score_measures", measure.drop_nulls()
