"""covariance.csv: a row for each pair of parameters whose estimates covary."""

from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse

from irt_adapters.parameters.metric import check_metric, read_metric
from irt_adapters.tables import Sheet, Table, write_table
from irt_core import ItemCovariance, Items
from irt_core.items import is_slope


def write_covariance(path: Path | str, covariance: ItemCovariance, items: Items, D: float = 1.0) -> None:
    """Write the upper triangle, in the metric D. D1 and D2 are those of the two items, as in items.csv."""
    metric = dict(zip(items.names, items.metric(check_metric(D)), strict=True))
    labels = pl.DataFrame(
        [(item, column, metric[item]) for item, column in covariance.labels],
        schema={"item": pl.String, "parameter": pl.String, "D": pl.Float64},
        orient="row",
    )
    scale = np.array([metric[item] if is_slope(column) else 1.0 for item, column in covariance.labels])
    size = len(scale)
    above = sparse.triu(covariance.matrix, k=1, format="coo")
    rows, columns = (np.concatenate([np.arange(size), side]) for side in (above.row, above.col))
    values = np.concatenate([covariance.matrix.diagonal(), above.data]) / (scale[rows] * scale[columns])
    sides = [labels[at].select(pl.all().name.suffix(side)) for side, at in (("1", rows), ("2", columns))]
    write_table(path, sides[0].hstack(sides[1]).with_columns(covariance=values))


def read_covariance(path: Path | str, encoding: str = "utf-8") -> ItemCovariance:
    """The covariances with D = 1. A pair that is not listed has none; an empty cell is unknown, NaN."""
    sheet = Sheet(Table.open(path, encoding, {"item1"}))
    table, places, sides = sheet.table, dict[tuple[str, str], int](), []
    values = sheet.numbers(table.require("covariance"))
    for side in "12":
        parameters = [name.lower() for name in sheet.text(table.require(f"parameter{side}"))]
        labels = zip(sheet.text(table.require(f"item{side}")), parameters, strict=True)
        sides.append(np.array([places.setdefault(label, len(places)) for label in labels]))
        values *= np.where([is_slope(name) for name in parameters], read_metric(sheet, f"D{side}"), 1)
    rows, columns = np.sort(sides, axis=0)
    _, first, pair = np.unique(rows * len(places) + columns, return_index=True, return_inverse=True)
    for row in np.flatnonzero(~np.isclose(values, values[first][pair], atol=0, equal_nan=True))[:1]:
        raise sheet.fault(
            row, f"line {sheet.lines[first[pair[row]]]} gives this pair another value. Keep one"
        )
    variances = np.full(len(places), -1.0)
    variances[rows[rows == columns]] = values[rows == columns]
    for row in np.flatnonzero((variances[rows] < 0) | (variances[columns] < 0))[:1]:
        raise sheet.fault(
            row, "each parameter needs a line that pairs it with itself, with a variance from 0 up"
        )
    for row in np.flatnonzero(values**2 > 1.01 * variances[rows] * variances[columns])[:1]:
        raise sheet.fault(row, "the covariance is larger than the two variances allow. Check all three")
    upper = sparse.coo_array((values[first], (rows[first], columns[first])), shape=(len(places),) * 2)
    return ItemCovariance(tuple(places), upper + sparse.triu(upper, k=1).T)
