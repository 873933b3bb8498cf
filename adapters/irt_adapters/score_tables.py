"""Tables of scores: summed scores to equate, a base form's conversion table, and abilities to link."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from irt_adapters.tables import Sheet, Table
from irt_adapters.tables.cells import SUMMARY
from irt_core.arrays import Floats

_MOST_EXAMINEES = 10**10
# Columns that mean the same on every scale.
_UNSCALED = ("id", "group", "n_items", "status", "true_score", "domain_score", "file", "line")


class Totals(NamedTuple):
    totals: Floats
    anchors: Floats | None
    # The examinees that each row stands for.
    counts: Floats | None


class Abilities(NamedTuple):
    # Abilities and their errors as numbers, and the rest as the text that it was.
    table: pl.DataFrame
    abilities: list[str]
    errors: list[str]
    # Columns that may depend on the scale in some other way, and so are not in `table`.
    others: list[str]


def read_totals(path: Path, highest: int, highest_anchor: int | None, encoding: str = "utf-8") -> Totals:
    """`total`, `anchor` if its highest score is given, and optionally `count`."""
    sheet = _open(path, encoding, "total")
    table = sheet.table
    # Passing over a column of frequencies would count each row once, unnoticed.
    for name in ("n", "freq", "frequency", "counts", "weight"):
        if table.find(name) is not None and table.find("count") is None:
            raise table.fault(f"the column {name} would not be read. Call it count, or remove it")
    return Totals(
        _whole(sheet, "total", highest),
        None if highest_anchor is None else _whole(sheet, "anchor", highest_anchor),
        None if table.find("count") is None else _whole(sheet, "count", _MOST_EXAMINEES),
    )


def read_conversion(path: Path, encoding: str = "utf-8") -> tuple[Floats, Floats]:
    """For each raw score 0, 1, 2, ...: `unrounded`, or else `scale_score`; and `scale_score`."""
    sheet = _open(path, encoding, "raw")
    table = sheet.table
    if len(set(sheet.text(table.find("form")))) > 1:
        raise table.fault("the table is for several forms. Keep only the base form's rows")
    raw, reported = (sheet.numbers(table.require(name)) for name in ("raw", "scale_score"))
    scores = reported if (column := table.find("unrounded")) is None else sheet.numbers(column)
    for row in np.flatnonzero(np.isnan(raw + scores + reported))[:1]:
        raise sheet.fault(row, "a cell is empty. Give a raw score and its scale score on every line")
    if all(re.fullmatch(r"[1-9]\d?,\d{3}", cell) for cell in sheet.text(table.find("scale_score"))):
        raise sheet.fault(
            0, "the comma in scale_score may mark thousands or decimals. Write a point, or none"
        )
    order = np.argsort(raw, kind="stable")
    for due in np.flatnonzero(raw[order] != np.arange(len(raw)))[:1]:
        row = order[due]
        raise sheet.fault(row, f"raw is {raw[row]:g} where {due} is due. List each raw score from 0 up, once")
    for row in order[1:][np.diff(scores[order]) < 0][:1]:
        raise sheet.fault(row, f"a raw score of {raw[row]:g} earns less than the one below it. Correct it")
    return scores[order], reported[order]


def read_abilities(path: Path, encoding: str = "utf-8") -> Abilities:
    """A scores.csv, or any table with `theta`."""
    sheet = _open(path, encoding, "theta")
    table = sheet.table
    names = [name.lower() for name in table.names]
    parts = ["", *(name.removeprefix("status") for name in names if name.startswith("status_"))]
    kinds = {f"{kind}{part}": kind for part in parts for kind in ("theta", "se", "n_items", "status")}
    kinds |= {name: "theta" for name in names if re.fullmatch(r"pv\d+", name)}
    abilities, errors = (
        [written for name, written in zip(names, table.names, strict=True) if kinds.get(name) == kind]
        for kind in ("theta", "se")
    )
    # Not `sheet.text`, which would trim the ids.
    cells = pl.concat(block.cells for block in table.blocks())
    kept = {
        written: sheet.numbers(at) if written in (*abilities, *errors) else cells.to_series(at)
        for at, (name, written) in enumerate(zip(names, table.names, strict=True))
        if name in (*kinds, *_UNSCALED)
    }
    return Abilities(
        pl.DataFrame(kept), abilities, errors, [name for name in table.names if name not in kept]
    )


def _open(path: Path, encoding: str, column: str) -> Sheet:
    sheet = Sheet(Table.open(path, encoding, {column}))
    sheet.table.require(column)
    if re.match(SUMMARY, first := sheet.text(0)[-1]):
        raise sheet.fault(-1, f"{first} looks like a summary row. Remove it")
    return sheet


def _whole(sheet: Sheet, name: str, highest: int) -> Floats:
    column = sheet.table.require(name)
    values = sheet.numbers(column)
    for row in np.flatnonzero(~((values >= 0) & (values <= highest) & (values == np.floor(values))))[:1]:
        raise sheet.fault(
            row,
            f"{name} is {sheet.text(column)[row]!r}, not a whole number from 0 to {highest:,}. "
            "Correct it, or remove the line",
        )
    # 1,000 with a thousands separator would be read as 1 with a decimal comma.
    grouped = pl.Series(sheet.text(column)).str.contains(r"^[1-9]\d{0,2}[.,]000$")
    for row in grouped.arg_true().head(1):
        raise sheet.fault(
            row, f"{name} is {sheet.text(column)[row]!r}, which is ambiguous. Write digits only"
        )
    return values
