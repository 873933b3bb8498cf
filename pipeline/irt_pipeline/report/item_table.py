"""What the report says of each item: its row of the table, and its card among the curves."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from irt_core.items import is_slope
from irt_pipeline.flags import Flag, most_serious_first
from irt_pipeline.report.content import ReportContent
from irt_pipeline.report.wording import decimal


class Statistic(NamedTuple):
    heading: str
    meaning: str
    # A printed value for each item.
    cells: list[str]


class Estimate(NamedTuple):
    """Printed numbers, each empty where there is none."""

    column: str
    value: str
    error: str


@dataclass(frozen=True)
class ItemRow:
    name: str
    model: str
    status: str
    n: int
    estimates: tuple[Estimate, ...]
    statistics: tuple[str, ...]
    flags: list[Flag]


def item_rows(content: ReportContent, statistics: Sequence[Statistic]) -> list[ItemRow]:
    calibration, items = content.calibration, content.calibration.items
    flags: dict[str | None, list[Flag]] = defaultdict(list)
    for flag in most_serious_first(content.flags):
        flags[flag.item].append(flag)
    columns = _estimates(content)
    return [
        ItemRow(
            name,
            items.models[j],
            calibration.status[j],
            int(calibration.n[j]),
            tuple(column[j] for column in columns),
            tuple(statistic.cells[j] for statistic in statistics),
            flags[name],
        )
        for j, name in enumerate(items.names)
    ]


def item_statistics(content: ReportContent) -> list[Statistic]:
    """The few statistics worth a column. One that is 0 throughout is left out."""
    found, names = content.diagnostics, content.calibration.items.names
    statistics = []
    for table, column, heading, meaning in (
        (found.item_statistics, "proportion_correct", "p", "the share of its points earned"),
        (found.item_statistics, "item_rest", "r", "its correlation with the rest score"),
        (found.item_statistics, "omitted", "Omit", "the share who omitted it"),
        (found.item_statistics, "not_reached", "NR", "the share who did not reach it"),
        (found.item_fit, "rmsd", "RMSD", "the gap between observed and fitted curves"),
        (found.item_fit, "infit", "Infit", "the weighted mean square"),
    ):
        if table is not None and (table[column] != 0).any():
            values = pl.Series(names).replace_strict(table["item"], table[column], default=None)
            places = 3 if column == "rmsd" else 2
            statistics.append(Statistic(heading, meaning, [decimal(value, places) for value in values]))
    return statistics


def _estimates(content: ReportContent) -> list[list[Estimate]]:
    """Column by column, the parameters that define each item, in the metric of the output."""
    items = content.calibration.items
    metric = items.metric(content.D)
    columns = []
    for column, values in items.columns.items():
        defining = np.zeros(len(items), dtype=bool)
        for family in items.families:
            defining[family.positions] = column in family.model.columns
        if defining.any():
            scale = np.where(defining, metric if is_slope(column) else 1, np.nan)
            errors = content.errors.columns[column] if content.errors else np.nan
            pairs = zip((values / scale).tolist(), (errors / scale).tolist(), strict=True)
            columns.append([Estimate(column, decimal(value), decimal(error)) for value, error in pairs])
    return columns
